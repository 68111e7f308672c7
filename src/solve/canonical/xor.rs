//! `xor` among the other operations. Maps that only move and `xor` bits have a quicker way, in `solve::bits`.

use super::{Atom, Linear, Terms};
use crate::solve::budget::Answer;

impl Terms<'_> {
    pub(super) fn xor(&mut self, a: Linear, b: Linear) -> Answer<Linear> {
        // `xor(xor(x, y), y)` is `x`.
        for (this, other) in [(&a, &b), (&b, &a)] {
            let Some(Atom::Xor(x, y)) = this.atoms().last().map(|id| self.atom(id).clone()) else { continue };
            for operand in [x, y] {
                if self.xor_of_low_bits(operand.clone(), other.clone())? == *this {
                    return Ok(operand);
                }
            }
        }
        self.xor_of_low_bits(a, b)
    }

    /// A mask in `0..64` changes no higher bit: `xor(x, mask)` is `(x floordiv 64) * 64 + xor(x mod 64, mask)`.
    fn xor_of_low_bits(&mut self, a: Linear, b: Linear) -> Answer<Linear> {
        let width = |a: &Linear| {
            Some(self.range(a)).filter(|range| range.is_at_least(0)).and_then(|range| range.bits())
        };
        let (wide, mask, bits) =
            match [&a, &b].map(|operand| width(operand).filter(|bits| *bits < i64::BITS - 1)) {
                [Some(ours), theirs] if theirs.is_none_or(|theirs| ours < theirs) => (b, a, ours),
                [ours, Some(theirs)] if ours != Some(theirs) => (a, b, theirs),
                _ => return Ok(self.xor_atom(a, b)),
            };
        let high = self.floor(wide.clone(), 1 << bits)?.scaled(1 << bits)?;
        let low = self.xor_atom(wide.minus(&high)?, mask);
        low.plus(&high, 1)
    }

    fn xor_atom(&mut self, a: Linear, b: Linear) -> Linear {
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
            return Linear::constant(a ^ b);
        }
        if a == b {
            return Linear::default();
        }
        for (this, other) in [(&a, &b), (&b, &a)] {
            if other.is_zero() {
                return this.clone();
            }
            if let ([(id, 1)], 0) = (&this.terms[..], this.constant) {
                match self.atom(*id) {
                    Atom::Xor(kept, undone) | Atom::Xor(undone, kept) if undone == other => {
                        return kept.clone();
                    }
                    _ => {}
                }
            }
        }
        let range = self.range(&a).xor(self.range(&b));
        let atom = if self.hash(&a) <= self.hash(&b) { Atom::Xor(a, b) } else { Atom::Xor(b, a) };
        Linear::atom(self.intern(atom, range))
    }

    /// How many bits `a & b` has, and whether the last is a sign.
    pub fn xor_width(&self, a: &Linear, b: &Linear) -> Option<(u32, bool)> {
        let ranges = [self.range(a), self.range(b)];
        let unsigned =
            ranges.iter().filter(|range| range.is_at_least(0)).filter_map(|range| range.bits()).min();
        unsigned
            .map(|bits| (bits, false))
            .or_else(|| Some((ranges[0].bits()?.max(ranges[1].bits()?) + 1, true)))
    }

    /// `xor(a, b)` in divisions by powers of two, if the ranges allow: `a + b - 2 * (a & b)`.
    pub fn xor_by_bits(&mut self, a: &Linear, b: &Linear) -> Answer<Option<Linear>> {
        let Some((bits, is_signed)) = self.xor_width(a, b) else { return Ok(None) };
        let mut xor = a.clone().plus(b, 1)?;
        for bit in 0..bits {
            let mut ones = Linear::default();
            for operand in [a, b] {
                ones.add_scaled(&self.floor(operand.clone(), 1 << bit)?, 1)?;
                ones.add_scaled(&self.floor(operand.clone(), 2 << bit)?, -2)?;
            }
            let is_sign = is_signed && bit + 1 == bits;
            xor.add_scaled(&self.floor(ones, 2)?, if is_sign { 2 << bit } else { -2 << bit })?;
        }
        Ok(Some(xor))
    }
}
