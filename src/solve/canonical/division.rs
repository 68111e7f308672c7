//! Division by a constant, brought to one spelling.

use smallvec::SmallVec;

use super::linear::{LARGEST_CONSTANT, add, divides, floor_div, gcd, multiply};
use super::{Atom, Id, Interval, Linear, Terms};
use crate::solve::budget::Answer;

const MOST_DIGIT_BASES: usize = 12;
const MOST_MODS_TRIED: usize = 3;

impl Terms<'_> {
    /// `a floordiv divisor`, for a positive divisor.
    pub fn floor(&mut self, mut a: Linear, mut divisor: i128) -> Answer<Linear> {
        // The answer is `whole + a floordiv divisor` throughout, and lies in `known`.
        let (mut whole, mut known) = (Linear::default(), Interval::ALL);
        loop {
            self.budget.spend(10 + 4 * a.terms.len())?;
            let (multiples, rest) = a.partition(|_, coefficient| divides(divisor, coefficient));
            whole.add_scaled(&multiples.divided(divisor), 1)?;
            a = rest;
            if let Some(constant) = self.range(&a).floor_div(divisor).as_point() {
                return whole.offset(constant);
            }
            if let Some((digits, base)) = self.without_low_digit(&a, divisor)? {
                (a, divisor) = (digits, divisor / base);
                continue;
            }
            if whole.terms.is_empty() {
                known = known.meet(self.range(&a).floor_div(divisor).plus(Interval::point(whole.constant)));
            }
            if let Some(merged) = self.floor_of_quotient(&a, divisor)? {
                return merged.plus(&whole, 1);
            }
            if let Some(merged) = self.merged_with_inner(&a, divisor)? {
                (a, divisor) = merged;
            } else if !reduce_coefficients(&mut a, &mut whole, divisor)? {
                let known = known.plus(self.range(&whole).scaled(-1));
                return self.floor_atom(a, divisor, known)?.plus(&whole, 1);
            }
        }
    }

    /// `(4 * high + low) floordiv 8` is `high floordiv 2` if `low` lies in `0..4`. Gives `high` and the base.
    fn without_low_digit(&self, a: &Linear, divisor: i128) -> Answer<Option<(Linear, i128)>> {
        let mut bases: SmallVec<[i128; MOST_DIGIT_BASES]> = smallvec::smallvec![divisor];
        for (_, coefficient) in &a.terms {
            for at in 0..bases.len() {
                let base = gcd(bases[at], *coefficient);
                if base > 1 && bases.len() < MOST_DIGIT_BASES && !bases.contains(&base) {
                    bases.push(base);
                }
            }
        }
        bases.sort_unstable();
        for base in bases.into_iter().rev().skip(1) {
            let (high, low) = a.partition(|_, coefficient| divides(base, coefficient));
            // In `x mod 4`, which is `x - 4 * (x floordiv 4)`, the second term belongs to the low digit too.
            let completes_a_mod = |(id, by): &(Id, i128)| match self.atom(*id) {
                Atom::Floor(inner, own) => {
                    divides(*own, *by) && inner.atoms().any(|atom| low.coefficient(atom) != 0)
                }
                _ => false,
            };
            let moves =
                high.terms.iter().copied().filter(completes_a_mod).map(|(id, by)| (Linear::atom(id), by));
            for (moved, by) in [(Linear::default(), 0)].into_iter().chain(moves.take(MOST_MODS_TRIED)) {
                if let Some(carry) = self.range(&low.clone().plus(&moved, by)?).floor_div(base).as_point() {
                    return Ok(Some((high.clone().plus(&moved, -by)?.divided(base).offset(carry)?, base)));
                }
            }
        }
        Ok(None)
    }

    /// `(x floordiv 3 + y) floordiv 5` is `(x + 3 * y) floordiv 15`.
    fn merged_with_inner(&self, a: &Linear, divisor: i128) -> Answer<Option<(Linear, i128)>> {
        let mergeable = a.terms.iter().filter_map(|&(id, sign)| match self.atom(id) {
            Atom::Floor(inner, by) if sign.abs() == 1 && *by <= LARGEST_CONSTANT / divisor => {
                Some((id, sign, inner, *by))
            }
            _ => None,
        });
        let Some((id, sign, inner, by)) = mergeable.max_by_key(|(id, ..)| self.rank(*id)) else {
            return Ok(None);
        };
        let (_, rest) = a.partition(|other, _| other == id);
        let merged = rest.scaled(by)?.plus(inner, sign)?.offset(if sign < 0 { by - 1 } else { 0 })?;
        Ok(Some((merged, by * divisor)))
    }

    /// Chooses between `a floordiv c` and its equal `-((c - 1 - a) floordiv c)`.
    fn floor_atom(&mut self, a: Linear, divisor: i128, known: Interval) -> Answer<Linear> {
        // Half the divisor is its own opposite, so such a coefficient cannot decide; the constant then does.
        let (deciding, _) = a.partition(|_, coefficient| coefficient != divisor - coefficient);
        let sign =
            self.leading(&deciding).map_or(1 - 2 * (a.constant & 1), |(_, coefficient)| coefficient.signum());
        let mut a = if sign < 0 { a.negated().offset(divisor - 1)? } else { a };
        let mut whole = Linear::constant(floor_div(a.constant, divisor));
        a.constant = a.constant.rem_euclid(divisor);
        reduce_coefficients(&mut a, &mut whole, divisor)?;
        let range =
            self.range(&a).floor_div(divisor).meet(known.scaled(sign).plus(self.range(&whole).scaled(-1)));
        whole.add_term(self.intern(Atom::Floor(a, divisor), range), 1)?;
        whole.scaled(sign)
    }

    /// Applies Hermite's identity: `x floordiv 4 + (x + 2) floordiv 4` is `x floordiv 2`.
    pub fn regrouped(&mut self, mut sum: Linear) -> Answer<Linear> {
        while let Some((members, times)) = self.hermite_family(&sum)? {
            let Atom::Floor(a, divisor) = self.atom(members[0]).clone() else { break };
            members.iter().try_for_each(|id| sum.add_term(*id, -times))?;
            sum.add_scaled(&self.floor(a, divisor / members.len() as i128)?, times)?;
        }
        Ok(sum)
    }

    /// Divisions whose offsets are spread evenly over their divisor, the least first, and a coefficient that all have.
    fn hermite_family(&self, sum: &Linear) -> Answer<Option<(SmallVec<[Id; 4]>, i128)>> {
        if sum.atoms().filter(|id| *id >= self.variables).count() < 2 {
            return Ok(None);
        }
        let floors = || {
            sum.terms.iter().filter_map(|&(id, coefficient)| match self.atom(id) {
                Atom::Floor(a, divisor) => Some((id, coefficient, a, *divisor)),
                _ => None,
            })
        };
        for (_, coefficient, first, divisor) in floors() {
            self.budget.spend(sum.terms.len())?;
            let kin = || {
                floors().filter(|(_, k, a, by)| {
                    *by == divisor && (*k > 0) == (coefficient > 0) && a.terms == first.terms
                })
            };
            for size in (2..=kin().count() as i128).rev().filter(|size| divides(*size, divisor)) {
                self.budget.spend(sum.terms.len())?;
                let member = |at: i128| {
                    let offset = add(first.constant, multiply(at, divisor / size).ok()?).ok()?;
                    kin().find(|(_, _, a, _)| a.constant == offset).map(|(id, ..)| id)
                };
                if let Some(members) = (0..size).map(member).collect::<Option<SmallVec<[Id; 4]>>>() {
                    let least = members.iter().map(|id| sum.coefficient(*id).abs()).min().unwrap_or(0);
                    return Ok(Some((members, least * coefficient.signum())));
                }
            }
        }
        Ok(None)
    }
}

/// Moves multiples of the divisor from `a` to `whole`, leaving the smallest coefficients. True if any moved.
fn reduce_coefficients(a: &mut Linear, whole: &mut Linear, divisor: i128) -> Answer<bool> {
    let mut any_moved = false;
    for (id, coefficient) in &mut a.terms {
        let times = floor_div(add(*coefficient, (divisor - 1) / 2)?, divisor);
        if times != 0 {
            *coefficient = add(*coefficient, -multiply(times, divisor)?)?;
            whole.add_term(*id, times)?;
            any_moved = true;
        }
    }
    Ok(any_moved)
}
