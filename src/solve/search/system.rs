//! From facts to rows of the integer procedure. Each atom is a column, and rows say what it means.

use super::Problem;
use crate::solve::budget::{Answer, Unknown, with_stack};
use crate::solve::canonical::{Atom, Fact, Id, Interval, Linear, Relation, Terms};
use crate::solve::integer::{Int, Row, integer_point, rational_maximum};
use crate::solve::question::Values;

/// Each open case holds a copy of the problem.
const DEEPEST_SPLIT: usize = 200;

impl Problem {
    pub(super) fn and(&self, facts: impl IntoIterator<Item = Fact>) -> Problem {
        let mut narrower = self.clone();
        narrower.facts.extend(facts);
        narrower
    }

    fn coefficients(&self, a: &Linear) -> Vec<Int> {
        let mut coefficients = vec![Int::ZERO; self.atoms.len()];
        for (id, coefficient) in &a.terms {
            if let Ok(column) = self.atoms.binary_search(id) {
                coefficients[column] = (*coefficient).into();
            }
        }
        coefficients
    }

    fn row(&self, a: &Linear, range: Interval) -> Row {
        let bound = |end: Option<i128>| end.map(|end| &Int::from(end) - &Int::from(a.constant));
        Row { coefficients: self.coefficients(a), low: bound(range.low), high: bound(range.high) }
    }

    /// Exact for `floordiv`. A `min` is only bounded from above, and other atoms only by their ranges.
    fn rows(&self, terms: &Terms) -> Answer<Vec<Row>> {
        terms.budget.spend(self.atoms.len() * (self.atoms.len() + self.facts.len()))?;
        let mut rows: Vec<Row> = self.facts.iter().map(|fact| self.row(&fact.0, fact.target())).collect();
        for &id in &self.atoms {
            let own = Linear::atom(id);
            match terms.atom(id) {
                Atom::Floor(a, divisor) => {
                    rows.push(self.row(&a.clone().plus(&own, -divisor)?, Interval::between(0, divisor - 1)));
                    continue;
                }
                Atom::Negative(a) => rows.push(self.row(&a.minus(&own)?, Interval::at_least(0))),
                _ => {}
            }
            rows.push(self.row(&own, terms.atom_range(id)));
        }
        Ok(rows)
    }

    /// Values for the atoms that satisfy the rows, though perhaps not the atoms' meanings.
    pub(super) fn relaxed_point(&self, terms: &Terms) -> Answer<Option<Values>> {
        let Some(point) = integer_point(self.atoms.len(), self.rows(terms)?, terms.budget)? else {
            return Ok(None);
        };
        let mut values = terms.origin();
        for (id, value) in self.atoms.iter().zip(point) {
            values[*id] = value.to_i128().filter(|value| *value != i128::MIN).ok_or(Unknown::TooLarge)?;
        }
        Ok(Some(values))
    }

    /// See [`rational_maximum`].
    pub(super) fn relaxed_maximum(&self, terms: &Terms, objective: &Linear) -> Answer<Option<Option<Int>>> {
        let maximum = rational_maximum(self.rows(terms)?, self.coefficients(objective), terms.budget)?;
        Ok(maximum.map(|bound| bound.map(|bound| &bound + &objective.constant.into())))
    }

    /// The two signs of the first `!= 0`, if there is one.
    pub(super) fn split_disequality(&self) -> Answer<Option<[Problem; 2]>> {
        let Some(at) = self.facts.iter().position(|fact| fact.1 == Relation::NonZero) else {
            return Ok(None);
        };
        let mut rest = self.clone();
        let Fact(a, _) = rest.facts.remove(at);
        Ok(Some([rest.and([Fact::at_least(&a, 1)?]), rest.and([Fact::at_most(&a, -1)?])]))
    }

    /// The two cases of `min(a, 0)`.
    pub(super) fn split_minimum(&self, id: Id, a: &Linear) -> Answer<[Problem; 2]> {
        let own = Linear::atom(id);
        Ok([
            self.and([Fact::equal(&own, 0)?]),
            self.and([Fact::equal(&a.minus(&own)?, 0)?, Fact::at_most(a, -1)?]),
        ])
    }

    /// The cases of the first `min` among the atoms that the relaxed point gets wrong.
    pub(super) fn split_at<'i>(
        &self,
        terms: &Terms,
        atoms: impl IntoIterator<Item = &'i Id>,
        relaxed: &[i128],
    ) -> Answer<Option<[Problem; 2]>> {
        for &id in atoms {
            if let Atom::Negative(a) = terms.atom(id)
                && a.value(relaxed)?.min(0) != relaxed[id]
            {
                return self.split_minimum(id, a).map(Some);
            }
        }
        Ok(None)
    }
}

impl Terms<'_> {
    /// Complete for constant multipliers and divisors.
    pub(super) fn solve_exactly(&mut self, problem: Problem) -> Answer<Option<Values>> {
        let problem = self.with_xor_bits(problem)?;
        self.solve_cases(&problem, 0)
    }

    fn solve_cases(&self, problem: &Problem, depth: usize) -> Answer<Option<Values>> {
        if depth > DEEPEST_SPLIT {
            return Err(Unknown::Budget);
        }
        let cases = match problem.split_disequality()? {
            Some(cases) => cases,
            None => {
                let Some(relaxed) = problem.relaxed_point(self)? else { return Ok(None) };
                let mut values = relaxed.clone();
                if problem.holds(self, &mut values)? {
                    return Ok(Some(values));
                }
                // A `min` that only satisfied facts depend on may stay wrong for now, and splitting it doubles the work.
                let broken = problem.facts.iter().find(|fact| fact.holds(&values) != Ok(true));
                let suspects = self.reachable(broken.map(|fact| &fact.0));
                problem
                    .split_at(self, suspects.iter().chain(&problem.atoms), &relaxed)?
                    .ok_or(Unknown::UnboundedXor)?
            }
        };
        first_found(cases.iter().map(|case| with_stack(|| self.solve_cases(case, depth + 1))))
    }

    /// Adds the meaning of each `xor` whose operands are bounded.
    pub(super) fn with_xor_bits(&mut self, problem: Problem) -> Answer<Problem> {
        let Problem { mut facts, atoms } = problem;
        let mut roots = Linear::default();
        for id in atoms {
            roots.add_term(id, 1)?;
            if let Atom::Xor(a, b) = self.atom(id).clone()
                && let Some(bits) = self.xor_by_bits(&a, &b)?
            {
                facts.push(Fact::equal(&bits.minus(&Linear::atom(id))?, 0)?);
            }
        }
        Ok(Problem { atoms: self.reachable(facts.iter().map(|fact| &fact.0).chain([&roots])), facts })
    }
}

/// A point from any case settles the question, even after a case that was left open.
pub fn first_found<T>(cases: impl IntoIterator<Item = Answer<Option<T>>>) -> Answer<Option<T>> {
    let mut outcome = Ok(None);
    for case in cases {
        match case {
            Ok(None) => {}
            Ok(Some(_)) | Err(Unknown::Budget | Unknown::Cancelled) => return case,
            Err(_) => outcome = case,
        }
    }
    outcome
}
