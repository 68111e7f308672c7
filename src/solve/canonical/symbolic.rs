//! Products of variables, and division by them. A linear combination of products is a polynomial.

use itertools::Itertools;

use super::linear::{divides, gcd, multiply};
use super::{Atom, Fact, Factors, Id, Interval, Linear, Terms};
use crate::solve::budget::{Answer, Unknown};

const HIGHEST_DEGREE: usize = 12;

impl Terms<'_> {
    pub fn factors(&self, id: Id) -> Factors {
        if let Atom::Product(factors) = self.atom(id) { factors.clone() } else { smallvec::smallvec![id] }
    }

    pub fn monomial(&mut self, mut factors: Factors) -> Linear {
        factors.sort_unstable();
        match factors[..] {
            [] => Linear::constant(1),
            [only] => Linear::atom(only),
            _ => {
                let range =
                    factors.iter().fold(Interval::point(1), |range, id| range.times(self.atom_range(*id)));
                let is_square = factors.iter().dedup_with_count().all(|(count, _)| count % 2 == 0);
                let range = if is_square { range.meet(Interval::at_least(0)) } else { range };
                Linear::atom(self.intern(Atom::Product(factors), range))
            }
        }
    }

    pub fn product(&mut self, a: &Linear, b: &Linear) -> Answer<Linear> {
        let mut product = a.clone().scaled(b.constant)?;
        for &(right, by) in &b.terms {
            self.budget.spend(30 * (a.terms.len() + 1) + product.terms.len())?;
            product.add_term(right, multiply(a.constant, by)?)?;
            for &(left, coefficient) in &a.terms {
                let factors: Factors = self.factors(left).into_iter().chain(self.factors(right)).collect();
                if factors.len() > HIGHEST_DEGREE {
                    return Err(Unknown::Symbolic);
                }
                product.add_scaled(&self.monomial(factors), multiply(coefficient, by)?)?;
            }
        }
        Ok(product)
    }

    /// `a floordiv b`. Where `b` is not positive the facts do not hold, so any value will do.
    pub(super) fn quotient(&mut self, mut a: Linear, mut b: Linear) -> Answer<Linear> {
        let mut whole = Linear::default();
        loop {
            if let Some(divisor) = b.as_constant() {
                return self.floor(a, divisor.max(1))?.plus(&whole, 1);
            }
            let (times, rest) = self.long_division(a, &b)?;
            whole.add_scaled(&times, 1)?;
            a = rest;
            if let Some(constant) = self.settled_quotient(&a, &b)? {
                return whole.offset(constant);
            }
            if let Some(smaller) = self.without_common_factor(&a, &b)? {
                (a, b) = smaller;
            } else if let Some(merged) = self.merged_quotient(&a, &b)? {
                (a, b) = merged;
            } else {
                return self.quotient_atom(a, b)?.plus(&whole, 1);
            }
        }
    }

    /// `(times, rest)` with `a = times * b + rest`, where the highest term of `b` divides no term of `rest`.
    pub fn long_division(&mut self, mut a: Linear, b: &Linear) -> Answer<(Linear, Linear)> {
        let order = |id: Id| {
            let ranks = self.factors(id).iter().map(|factor| self.rank(*factor)).sorted().rev().collect_vec();
            (ranks.len(), ranks)
        };
        let mut times = Linear::default();
        let Some(&(highest, by)) = b.terms.iter().max_by_key(|(id, _)| order(*id)) else {
            return Ok((times, a));
        };
        let highest = self.factors(highest);
        loop {
            let mut divisible = a.terms.iter().filter(|(_, coefficient)| divides(by, *coefficient));
            let next = divisible.find_map(|(id, k)| Some((cofactor(self.factors(*id), &highest)?, k / by)));
            let Some((factors, coefficient)) = next else { return Ok((times, a)) };
            let step = self.monomial(factors).scaled(coefficient)?;
            a.add_scaled(&self.product(&step, b)?, -1)?;
            times.add_scaled(&step, 1)?;
        }
    }

    /// `a / b`, if that is a polynomial.
    pub fn exact_quotient(&mut self, a: &Linear, b: &Linear) -> Answer<Option<Linear>> {
        if let Some(divisor) = b.as_constant() {
            let is_exact = divisor > 0 && divides(divisor, gcd(a.content(), a.constant));
            return Ok(is_exact.then(|| a.clone().divided(divisor)));
        }
        let (times, rest) = self.long_division(a.clone(), b)?;
        Ok(rest.is_zero().then_some(times))
    }

    /// The quotient, if the facts leave it one value.
    fn settled_quotient(&mut self, a: &Linear, b: &Linear) -> Answer<Option<i128>> {
        let range = self.range(a).quotient(self.range(b));
        if let Some(constant) = range.as_point() {
            return Ok(Some(constant));
        }
        for guess in [0, -1].into_iter().filter(|guess| range.contains(*guess)) {
            let rest = a.clone().plus(b, -guess)?;
            if self.entails_non_negative(&rest)? && self.entails_non_negative(&b.minus(&rest)?.offset(-1)?)? {
                return Ok(Some(guess));
            }
        }
        Ok(None)
    }

    fn entails_non_negative(&mut self, a: &Linear) -> Answer<bool> {
        if self.range(a).is_at_least(0) {
            return Ok(true);
        }
        Ok(!self.facts.is_empty() && self.plainly_excludes(Fact::at_most(a, -1)?)?)
    }

    /// `(k * high + low) floordiv (k * n)` is `high floordiv n` if `low` lies in `0..k`.
    fn without_common_factor(&mut self, a: &Linear, b: &Linear) -> Answer<Option<(Linear, Linear)>> {
        let content = gcd(b.content(), b.constant);
        if content > 1 {
            let (high, low) = a.partition(|_, coefficient| divides(content, coefficient));
            if let Some(carry) = self.range(&low).floor_div(content).as_point() {
                return Ok(Some((high.divided(content).offset(carry)?, b.clone().divided(content))));
            }
        }
        let factors = b.atoms().next().map(|id| self.factors(id)).unwrap_or_default();
        for id in factors.into_iter().sorted_by_key(|id| self.rank(*id)) {
            let base = Linear::atom(id);
            let (smaller, rest) = self.long_division(b.clone(), &base)?;
            if !rest.is_zero() || !self.atom_range(id).is_at_least(1) || smaller.as_constant() == Some(1) {
                continue;
            }
            let (high, low) = self.long_division(a.clone(), &base)?;
            if let Some(carry) = self.settled_quotient(&low, &base)? {
                return Ok(Some((high.offset(carry)?, smaller)));
            }
        }
        Ok(None)
    }

    /// `(x floordiv m + y) floordiv n` is `(x + m * y) floordiv (m * n)`.
    fn merged_quotient(&mut self, a: &Linear, b: &Linear) -> Answer<Option<(Linear, Linear)>> {
        let in_divisor = self.reachable([b]);
        let inner = a.terms.iter().filter(|(id, sign)| sign.abs() == 1 && !in_divisor.contains(id));
        let inner = inner.filter_map(|&(id, sign)| Some((id, sign, self.as_division(id)?)));
        let Some((id, sign, (x, m))) = inner.max_by_key(|(id, ..)| self.rank(*id)) else { return Ok(None) };
        let x = if sign < 0 { m.minus(&x)?.offset(-1)? } else { x };
        let (_, y) = a.partition(|other, _| other == id);
        Ok(Some((self.product(&y, &m)?.plus(&x, 1)?, self.product(&m, b)?)))
    }

    pub fn is_division(&self, id: Id) -> bool {
        matches!(self.atom(id), Atom::Floor(..) | Atom::Quotient(..))
    }

    /// The dividend and the divisor.
    pub fn as_division(&self, id: Id) -> Option<(Linear, Linear)> {
        match self.atom(id) {
            Atom::Floor(a, divisor) => Some((a.clone(), Linear::constant(*divisor))),
            Atom::Quotient(a, b) => Some((a.clone(), b.clone())),
            _ => None,
        }
    }

    /// `(x floordiv n + y) floordiv c` for a symbolic `n`, in the spelling of [`Terms::quotient`].
    pub(super) fn floor_of_quotient(&mut self, a: &Linear, divisor: i128) -> Answer<Option<Linear>> {
        if !a.terms.iter().any(|(id, sign)| sign.abs() == 1 && matches!(self.atom(*id), Atom::Quotient(..))) {
            return Ok(None);
        }
        let merged =
            self.merged_quotient(a, &Linear::constant(divisor))?.filter(|(_, b)| b.as_constant().is_none());
        merged.map(|(a, b)| self.quotient_atom(a, b)).transpose()
    }

    /// Chooses between `a floordiv b` and its equal `-1 - (-1 - a) floordiv b`.
    fn quotient_atom(&mut self, a: Linear, b: Linear) -> Answer<Linear> {
        let is_flipped = self.leading(&a).map_or(a.constant, |(_, coefficient)| coefficient) < 0;
        let flipped = |x: Linear| if is_flipped { x.negated().offset(-1) } else { Ok(x) };
        let a = flipped(a)?;
        let range = self.range(&a).quotient(self.range(&b));
        flipped(Linear::atom(self.intern(Atom::Quotient(a, b), range)))
    }
}

/// What is left of `factors` after dividing by `divisor`.
fn cofactor(mut factors: Factors, divisor: &[Id]) -> Option<Factors> {
    for id in divisor {
        factors.remove(factors.iter().position(|factor| factor == id)?);
    }
    Some(factors)
}
