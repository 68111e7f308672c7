//! The range of a linear combination.

use itertools::Itertools;

use super::linear::{divides, gcd, multiply};
use super::{Atom, Fact, Interval, Linear, Relation, Terms};
use crate::solve::budget::Answer;

/// Each `min` that is looked into doubles the work.
const MOST_SPLITS: u32 = 3;
const MOST_EXPANSIONS: usize = 24;
const MOST_TERMS: usize = 16;

impl Terms<'_> {
    pub fn range(&self, a: &Linear) -> Interval {
        let plain = self.range_by_terms(a);
        if !(2..=MOST_TERMS).contains(&a.terms.len()) || a.atoms().all(|id| id < self.variables) {
            return plain;
        }
        // Rounding to integers is tighter without a common factor: `x mod 8 * 8` stops at 56, not at 63.
        let content = a.content();
        let unit = Linear { constant: 0, ..a.clone() }.divided(content);
        let close = self.range_by_definitions(unit, MOST_SPLITS);
        close.map_or(plain, |range| plain.meet(range.scaled(content).plus(Interval::point(a.constant))))
    }

    fn range_by_terms(&self, a: &Linear) -> Interval {
        let terms = a.terms.iter().map(|(id, coefficient)| self.atom_range(*id).scaled(*coefficient));
        terms.fold(Interval::point(a.constant), Interval::plus)
    }

    /// Looks into the atoms that share variables with the rest, so that `x - (x floordiv 4) * 4` is in `0..4`.
    fn range_by_definitions(&self, mut rest: Linear, splits: u32) -> Answer<Interval> {
        // What is measured is `(rest + settled) / scale`.
        let (mut settled, mut scale, mut expansions) = (Interval::point(0), 1, 0);
        while let Some(&(id, coefficient)) = rest.terms.last().filter(|(id, _)| *id >= self.variables) {
            rest.terms.pop();
            self.budget.spend(4 + rest.terms.len())?;
            let is_entangled = self.entries[id].variables & self.variables_in(&rest) != 0;
            match self.atom(id) {
                Atom::Floor(a, divisor) if is_entangled && expansions < MOST_EXPANSIONS => {
                    let common = gcd(coefficient, *divisor);
                    let (times, widening) = (coefficient / common, divisor / common);
                    rest = rest.scaled(widening)?.plus(a, times)?;
                    settled = settled.scaled(widening).plus(Interval::between(0, divisor - 1).scaled(-times));
                    scale = multiply(scale, widening)?;
                    expansions += 1;
                }
                Atom::Negative(a) if is_entangled && splits > 0 => {
                    let with = self.range_by_definitions(rest.clone().plus(a, coefficient)?, splits - 1)?;
                    let without = self.range_by_definitions(rest, splits - 1)?;
                    let range = if coefficient > 0 { with.least(without) } else { with.greatest(without) };
                    return Ok(range.plus(settled).unscaled(scale));
                }
                _ => settled = settled.plus(self.atom_range(id).scaled(coefficient)),
            }
        }
        Ok(self.range_by_terms(&rest).plus(settled).unscaled(scale))
    }

    /// Makes a fact known. One such as `i >= 3` only narrows its variable's range, and is not kept beside it.
    pub fn assert(&mut self, fact: Fact) -> Answer<()> {
        self.propagate(&fact)?;
        // If `s * t >= 1` and `s >= 0`, then both are at least 1.
        if let ([(id, 1..)], ..0, Relation::NonNegative | Relation::Zero) =
            (&fact.0.terms[..], fact.0.constant, fact.1)
        {
            let factors = self.factors(*id);
            if factors.iter().filter(|factor| !self.atom_range(**factor).is_at_least(0)).count() <= 1 {
                for factor in factors.into_iter().filter(|factor| *factor < self.variables).collect_vec() {
                    self.narrow(factor, Interval::at_least(1));
                }
            }
        }
        let is_a_range =
            fact.1 != Relation::NonZero && matches!(fact.0.terms[..], [(id, _)] if id < self.variables);
        if !is_a_range && self.verdict(&fact) != Some(true) {
            self.facts.push(fact);
        }
        Ok(())
    }

    /// Whether the fact holds everywhere or nowhere, if ranges and divisibility show it.
    pub fn verdict(&self, fact: &Fact) -> Option<bool> {
        let range = self.range(&fact.0);
        if fact.1 == Relation::NonNegative {
            return if range.is_at_most(-1) { Some(false) } else { range.is_at_least(0).then_some(true) };
        }
        let is_off_grid = !fact.0.terms.is_empty() && !divides(fact.0.content(), fact.0.constant);
        let is_zero =
            if is_off_grid || !range.contains(0) { Some(false) } else { range.as_point().map(|_| true) };
        is_zero.map(|is_zero| is_zero == (fact.1 == Relation::Zero))
    }

    /// Narrows each variable of a fact by the ranges of the other terms.
    pub fn propagate(&mut self, fact: &Fact) -> Answer<()> {
        self.budget.spend(fact.0.terms.len().pow(2))?;
        for &(id, coefficient) in &fact.0.terms {
            let others = fact.0.terms.iter().filter(|(other, _)| *other != id);
            let others = others.map(|(other, factor)| self.atom_range(*other).scaled(-factor));
            let share = others.fold(fact.target().plus(Interval::point(-fact.0.constant)), Interval::plus);
            if id < self.variables {
                self.narrow(id, share.unscaled(coefficient));
            }
        }
        Ok(())
    }
}
