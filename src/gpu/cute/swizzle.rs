//! CuTe's `Swizzle<B, M, S>`.

use std::fmt;

use super::{NoLayout, Result};
use crate::affine::{self, Expr, Op};

/// Xors `bits` bits of an offset into those that lie `shift` places lower, and leaves the lowest `base` bits alone.
/// `S<3,3,3>` xors bits 6 to 8 into bits 3 to 5, so 64 becomes 72.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Swizzle {
    bits: i64,
    base: i64,
    shift: i64,
}

impl Swizzle {
    pub(crate) fn new(bits: i64, base: i64, shift: i64) -> Result<Swizzle> {
        let swizzle = Swizzle { bits, base, shift };
        let fault = if bits < 0 || base < 0 {
            "its number of bits and its base cannot be negative".to_owned()
        } else if shift.saturating_abs() < bits {
            format!(
                "a shift of {shift} is less than its {bits} bits, so the bits that it reads and writes overlap"
            )
        } else if bits.saturating_add(base).saturating_add(shift.saturating_abs()) > 62 {
            "it reaches past bit 62".to_owned()
        } else {
            return Ok(swizzle);
        };
        Err(NoLayout::Broken(format!("`{swizzle}` is no swizzle: {fault}")))
    }

    /// Those that stay within the lowest `span` bits and keep runs of `2^least_base` offsets, fewest bits first.
    pub(crate) fn all_within(span: i64, least_base: i64) -> impl Iterator<Item = Swizzle> {
        /// Five bits reach all 32 banks, and a word has at most two bits more.
        const MOST_BITS: i64 = 5;
        const MOST_BASE: i64 = 7;
        itertools::iproduct!(1..=MOST_BITS, least_base..=MOST_BASE, 1..span)
            .filter(move |(bits, base, shift)| bits + base + shift <= span)
            .filter_map(|(bits, base, shift)| Swizzle::new(bits, base, shift).ok())
    }

    /// The lowest bit that is read, and the lowest that is written.
    fn places(self) -> (i64, i64) {
        (self.base + self.shift.max(0), self.base - self.shift.min(0))
    }

    pub(crate) fn of_expr(self, offset: &Expr) -> affine::Result<Expr> {
        if self.bits == 0 {
            return Ok(offset.clone());
        }
        let (read, written) = self.places();
        let moved = offset.floordiv(1i64 << read)?.modulo(1i64 << self.bits)?.times(1i64 << written)?;
        Expr::binary(Op::Xor, offset.clone(), moved)
    }

    pub(super) fn of_number(self, offset: i64) -> i64 {
        let (read, written) = self.places();
        offset ^ (((offset >> read) & ((1 << self.bits) - 1)) << written)
    }
}

impl fmt::Display for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "S<{},{},{}>", self.bits, self.base, self.shift)
    }
}
