//! Spells a sum as digits, each with its stride.
//!
//! A *cut* is a division that occurs in a sum. The cuts of one dividend whose divisors divide each other split it into
//! *digits*: the cuts of `t` at 4 and 32 give `t mod 4`, `(t floordiv 4) mod 8` and `t floordiv 32`. The canonical form
//! has only the quotients, as in `t * 8 - (t floordiv 4) * 31 + (t floordiv 32) * 24`. The lowest digit's stride is the
//! dividend's coefficient, 8. Each further stride is the one before it times that digit's size, plus the coefficient of
//! the cut: `8 * 4 - 31 = 1`, and `1 * 8 + 24 = 32`. Sizes and strides may be symbolic.

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;

use super::digit_choice::{ChosenDigits, DigitUse, WrittenCut};
use super::reading::distinct_divisions;
use super::speller::Speller;
use super::sum::{Part, Sum};
use crate::affine::{Expr, Op};
use crate::solve::budget::Answer;
use crate::solve::canonical::linear::gcd;
use crate::solve::canonical::{Id, Linear};

/// Spelling a dividend or a stride in digits can lead to more of the same.
const DEEPEST_NESTING: usize = 8;

/// `(dividend floordiv place) mod size * stride`. The top digit has no size.
struct Digit {
    place: Linear,
    size: Option<Linear>,
    stride: Linear,
}

impl Speller<'_> {
    /// `(t floordiv 4) mod 8` cuts `t` at 32, and `(t mod 32) floordiv 4` cuts it at 4.
    pub fn note_cut(&mut self, dividend: &Expr, divisor: Linear, is_remainder: bool) -> Answer<()> {
        if let Some((inner, by)) = dividend.as_op(Op::FloorDiv) {
            let by = self.question.lower(by)?;
            let merged = self.question.terms.product(&by, &divisor)?;
            return self.note_cut(inner, merged, is_remainder);
        }
        if let Some((inner, size)) = dividend.as_op(Op::Mod) {
            let size = self.question.lower(size)?;
            if self.question.terms.exact_quotient(&size, &divisor)?.is_some() {
                return self.note_cut(inner, divisor, is_remainder);
            }
        }
        let dividend = self.question.lower(dividend)?;
        let quotient = self.question.terms.apply(Op::FloorDiv, dividend.clone(), divisor.clone())?;
        self.cuts.push(WrittenCut { atom: own_atom(&quotient, &dividend), dividend, divisor, is_remainder });
        Ok(())
    }

    /// `terse` is the spelling with the fewest operators.
    pub fn in_digits_if_better(&mut self, terse: Sum) -> Answer<Sum> {
        let has_divisions = terse.parts.iter().any(|(part, _)| part.cost.divisions > 0);
        if self.digit_use == DigitUse::Never || self.nesting == DEEPEST_NESTING || !has_divisions {
            return Ok(terse);
        }
        self.nesting += 1;
        let found = self.spell_in_digits(terse.value()?);
        self.nesting -= 1;
        let Some((digits, kinds)) = found? else { return Ok(terse) };
        let divisions = |sum: &Sum| distinct_divisions(sum.parts.iter().map(|(part, _)| &part.expr));
        let is_better = match self.digit_use {
            DigitUse::Always => true,
            _ if divisions(&digits) > divisions(&terse) => false,
            DigitUse::InLayouts if kinds.written_layout => true,
            _ => digits.subtractions() < terse.subtractions() || self.effort(&digits) < self.effort(&terse),
        };
        if !is_better {
            return Ok(terse);
        }
        self.chosen.any = true;
        self.chosen.written_layout |= kinds.written_layout;
        self.chosen.bounded_layout |= kinds.bounded_layout;
        Ok(digits)
    }

    /// `None` if no digit needs a `mod`.
    fn spell_in_digits(&mut self, mut rest: Linear) -> Answer<Option<(Sum, ChosenDigits)>> {
        let mut parts = Vec::new();
        let mut kinds = ChosenDigits { any: true, written_layout: true, bounded_layout: true };
        for (dividend, divisors) in self.cuts_by_dividend(&rest) {
            let digits = self.digits_of(&dividend, &divisors, &rest)?;
            let sized = digits.iter().filter(|digit| digit.size.is_some()).count();
            if sized == 0 {
                continue;
            }
            let first = parts.len();
            for digit in &digits {
                let Some((part, times)) = self.spell_digit(&dividend, digit)? else { return Ok(None) };
                rest.add_scaled(&part.value, -times)?;
                let place = if self.digit_use == DigitUse::Always { 0 } else { part.place };
                parts.push((Rc::new(Part { place, ..part }), times));
            }
            let remainders = self.cuts.iter().filter(|cut| cut.is_remainder && cut.dividend == dividend);
            let written =
                remainders.map(|cut| &cut.divisor).filter(|by| divisors.contains(by)).unique().count();
            let is_symbolic = digits.iter().any(|digit| digit.stride.as_constant().is_none());
            let is_layout = digits.len() > 1
                && gcd(dividend.content(), divisors[0].constant) == 1
                && (is_symbolic || self.lie_apart(&parts[first..]));
            kinds.written_layout &= is_layout && written >= sized;
            kinds.bounded_layout &= is_layout && self.question.terms.range(&dividend).size().is_some();
        }
        if parts.is_empty() {
            return Ok(None);
        }
        parts.reverse();
        parts.sort_by_key(|(_, stride)| Reverse(stride.abs()));
        let rest = self.search(&rest)?;
        Ok(rest.map(|rest| (Sum { parts: [parts, rest.parts].concat(), ..rest }, kinds)))
    }

    /// Whether each stride is greater than all that the digits with smaller strides can add up to.
    fn lie_apart(&self, digits: &[(Rc<Part>, i128)]) -> bool {
        let mut reach = Some(0);
        digits.iter().sorted_by_key(|(_, stride)| stride.abs()).all(|(digit, stride)| {
            let is_apart = reach.is_some_and(|reach| reach < stride.abs());
            let span = self.question.terms.range(&digit.value).scaled(*stride).ends();
            reach =
                reach.zip(span).and_then(|(reach, (low, high))| high.checked_sub(low)?.checked_add(reach));
            is_apart
        })
    }

    /// The user's cuts and those of the canonical form. Dividends with more cuts come first, and smaller divisors.
    fn cuts_by_dividend(&self, value: &Linear) -> Vec<(Linear, Vec<Linear>)> {
        let terms = &self.question.terms;
        let atoms =
            value.atoms().flat_map(|id| terms.factors(id)).filter(|id| terms.is_division(*id)).collect_vec();
        let written = self.cuts.iter().filter(|cut| cut.atom.is_some_and(|id| atoms.contains(&id)));
        let written = written.map(|cut| (cut.dividend.clone(), cut.divisor.clone()));
        let own = atoms.iter().filter_map(|id| terms.as_division(*id));
        let mut groups: Vec<(Linear, Vec<Linear>)> = Vec::new();
        for (dividend, divisor) in written.chain(own) {
            match groups.iter_mut().find(|(known, _)| *known == dividend) {
                Some((_, divisors)) if divisors.contains(&divisor) => {}
                Some((_, divisors)) => divisors.push(divisor),
                None => groups.push((dividend, vec![divisor])),
            }
        }
        let degree = |a: &Linear| a.atoms().map(|id| terms.factors(id).len()).max();
        for (_, divisors) in &mut groups {
            divisors.sort_by_key(|divisor| (degree(divisor), divisor.content(), divisor.constant));
        }
        let divisions_in = |a: &Linear| a.atoms().filter(|id| terms.is_division(*id)).count();
        groups.sort_by_key(|(dividend, divisors)| (Reverse(divisors.len()), divisions_in(dividend)));
        groups
    }

    /// The digits of the dividend that have a stride in `sum`, lowest first.
    fn digits_of(&mut self, dividend: &Linear, divisors: &[Linear], sum: &Linear) -> Answer<Vec<Digit>> {
        // At first each stride is the coefficient of its cut alone. A cut that is not in the sum makes no digit.
        let (mut rest, mut digits) = (sum.clone(), Vec::<Digit>::new());
        for place in divisors.iter().rev().cloned().chain([Linear::constant(1)]) {
            let terms = &mut self.question.terms;
            let size = match digits.last() {
                None => None,
                Some(above) => match terms.exact_quotient(&above.place, &place)? {
                    None => continue,
                    size => size,
                },
            };
            let stride = self.take_quotient(dividend, &place, &mut rest)?;
            digits.extend((!stride.is_zero()).then_some(Digit { place, size, stride }));
        }
        digits.reverse();
        let mut carried = Linear::default();
        for digit in &mut digits {
            digit.stride.add_scaled(&carried, 1)?;
            carried = self.question.terms.product(&digit.stride, &digit.size.clone().unwrap_or_default())?;
        }
        digits.retain(|digit| !digit.stride.is_zero());
        Ok(digits)
    }

    /// Takes `dividend floordiv place` out of the sum as often as it occurs there, and says how often.
    fn take_quotient(&mut self, dividend: &Linear, place: &Linear, sum: &mut Linear) -> Answer<Linear> {
        let terms = &mut self.question.terms;
        let quotient = terms.apply(Op::FloorDiv, dividend.clone(), place.clone())?;
        let is_whole = place.as_constant() == Some(1);
        let (marker, _) = quotient.partition(|id, _| is_whole || Some(id) == own_atom(&quotient, dividend));
        let (times, _) = terms.long_division(sum.clone(), &marker)?;
        let without = sum.minus(&terms.product(&times, &quotient)?)?;
        let inside = terms.variables_of(dividend);
        let is_stride = terms.variables_of(&times).iter().all(|id| !inside.contains(id));
        if !is_stride || (is_whole && without.terms.len() >= sum.terms.len()) {
            return Ok(Linear::default());
        }
        *sum = without;
        Ok(times)
    }

    /// The digit, times as much of its stride as is no constant, and that constant.
    fn spell_digit(&mut self, dividend: &Linear, digit: &Digit) -> Answer<Option<(Part, i128)>> {
        let (times, stride) = digit.stride.clone().factored();
        let steps =
            [(Op::FloorDiv, Some(&digit.place)), (Op::Mod, digit.size.as_ref()), (Op::Mul, Some(&stride))];
        let (mut operand, mut part) = (self.spell(dividend)?, None);
        for (op, by) in steps {
            let Some(by) = by.filter(|by| op == Op::Mod || by.as_constant() != Some(1)) else { continue };
            let lhs = part.map(Sum::of).or(operand.take());
            let Some((lhs, rhs)) = lhs.zip(self.spell(by)?) else { return Ok(None) };
            part = self.operation(op, &lhs, &rhs)?;
        }
        Ok(part.map(|part| (part, times)))
    }
}

/// The atom by which a quotient is recognised in a sum.
fn own_atom(quotient: &Linear, dividend: &Linear) -> Option<Id> {
    quotient.atoms().filter(|id| dividend.coefficient(*id) == 0).last()
}
