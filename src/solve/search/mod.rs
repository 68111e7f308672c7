//! Looks for a point that satisfies some facts, by the cheapest means that settles it.
//!
//! The *goal* is what the caller asks of the point, beyond the facts of the domain. For `i mod 8 != i` with `i` in
//! `0..1000`, the steps are: the goal's range, which could show that it never holds; a few evaluations, of which the one
//! at 999 succeeds; every point, if the box is small; and only then the exact procedure (`system`), or with symbolic sizes
//! `nonlinear`.

mod extremes;
mod nonlinear;
mod refutation;
mod shrink;
mod substitution;
mod system;

pub use system::first_found;

use super::budget::{Answer, Unknown};
use super::canonical::{Atom, Fact, Id, Interval, Terms};
use super::question::Values;

const SAMPLES: usize = 10;
/// Up to this many evaluated atoms, enumeration beats the exact procedure.
const SMALL_BOX_WORK: u128 = 600;
const LEAST_REASONING_STEPS: u64 = 50_000;

/// Facts, with the atoms that they need.
#[derive(Clone)]
pub struct Problem {
    facts: Vec<Fact>,
    atoms: Vec<Id>,
}

impl Problem {
    pub fn new(terms: &Terms, facts: Vec<Fact>) -> Problem {
        Problem { atoms: terms.reachable(facts.iter().map(|fact| &fact.0)), facts }
    }

    fn with_goal(terms: &Terms, goal: &[Fact]) -> Problem {
        Problem::new(terms, goal.iter().chain(&terms.facts).cloned().collect())
    }

    fn variables(&self, terms: &Terms) -> &[Id] {
        &self.atoms[..self.atoms.partition_point(|id| *id < terms.variables)]
    }

    /// `values` has room for every atom, and holds the variables. A point whose values overflow is an error.
    pub fn holds(&self, terms: &Terms, values: &mut [i128]) -> Answer<bool> {
        terms.budget.spend(self.atoms.len() + self.facts.len())?;
        if !terms.evaluate(&self.atoms, values)? {
            return Ok(false);
        }
        self.facts.iter().try_fold(true, |all, fact| Ok(all && fact.holds(values)?))
    }

    fn has(&self, terms: &Terms, test: fn(&Atom) -> bool) -> bool {
        self.atoms.iter().any(|id| test(terms.atom(*id)))
    }

    pub fn is_symbolic(&self, terms: &Terms) -> bool {
        self.has(terms, |atom| matches!(atom, Atom::Product(_) | Atom::Quotient(..)))
    }

    pub fn has_xor(&self, terms: &Terms) -> bool {
        self.has(terms, |atom| matches!(atom, Atom::Xor(..)))
    }
}

impl Terms<'_> {
    /// A point that satisfies the facts and the goal.
    pub fn find(&mut self, goal: &[Fact]) -> Answer<Option<Values>> {
        if self.has_empty_range() || goal.iter().any(|fact| self.verdict(fact) == Some(false)) {
            return Ok(None);
        }
        let problem = Problem::with_goal(self, goal);
        let found = self.solve(problem)?;
        Ok(found.map(|mut values| {
            values.truncate(self.variables);
            values
        }))
    }

    /// As [`Terms::find`], without trying scattered points first. The point is then near zero, and a set that is
    /// seldom met by chance is settled sooner.
    pub fn find_by_reasoning(&mut self, goal: &[Fact]) -> Answer<Option<Values>> {
        let problem = Problem::with_goal(self, goal);
        if problem.is_symbolic(self) {
            return self.find(goal);
        }
        let mut origin = self.origin();
        let found =
            if problem.holds(self, &mut origin)? { Some(origin) } else { self.solve_exactly(problem)? };
        Ok(found.map(|values| values[..self.variables].to_vec()))
    }

    fn solve(&mut self, problem: Problem) -> Answer<Option<Values>> {
        let (is_symbolic, has_xor) = (problem.is_symbolic(self), problem.has_xor(self));
        let samples = if is_symbolic || has_xor { 20 * SAMPLES } else { SAMPLES };
        let size = self.box_size(problem.variables(self));
        let work =
            size.and_then(|size| size.checked_mul((problem.atoms.len() + problem.facts.len()) as u128));
        if work.is_none_or(|work| work > SMALL_BOX_WORK)
            && let Some(values) = self.sample_for(&problem, samples)?
        {
            return Ok(Some(values));
        }
        // The exact procedure is slow on the bits of `xor`, and incomplete on products.
        let enumerates = |work: u128| match (has_xor, is_symbolic) {
            (true, _) => self.budget.affords(work.saturating_mul(2)),
            (_, true) => work <= 100 * SMALL_BOX_WORK,
            _ => work <= SMALL_BOX_WORK,
        };
        if work.is_some_and(enumerates) {
            match self.enumerate_for(&problem) {
                Err(Unknown::TooLarge) => {}
                settled => return settled,
            }
        }
        let budget = self.budget;
        let mut reason =
            |problem| if is_symbolic { self.solve_symbolic(problem) } else { self.solve_exactly(problem) };
        // Reasoning may take as long as enumeration would, but no longer.
        let Some(work) = work.filter(|work| budget.affords(work.saturating_mul(4))) else {
            return reason(problem);
        };
        let steps = u64::try_from(work).unwrap_or(u64::MAX).max(LEAST_REASONING_STEPS);
        budget.attempt(steps, || reason(problem.clone()))?.map_or_else(|| self.enumerate_for(&problem), Ok)
    }

    pub fn has_empty_range(&self) -> bool {
        (0..self.variables).any(|id| self.atom_range(id).is_empty())
    }

    /// Room for the value of every atom, with each variable as near to 0 as its range allows.
    pub fn origin(&self) -> Values {
        let mut values: Values = (0..self.variables).map(|id| self.atom_range(id).nearest(0)).collect();
        values.resize(self.atom_count(), 0);
        values
    }

    /// A value in its range for each variable.
    pub fn sample_point(&self, turn: usize) -> Values {
        (0..self.variables).map(|id| sample(self.atom_range(id), turn, id)).collect()
    }

    pub fn box_size(&self, variables: &[Id]) -> Option<u128> {
        variables.iter().try_fold(1u128, |size, id| size.checked_mul(self.atom_range(*id).size()?))
    }

    fn sample_for(&self, problem: &Problem, samples: usize) -> Answer<Option<Values>> {
        let mut values = self.origin();
        for turn in 0..samples {
            for &id in problem.variables(self) {
                values[id] = sample(self.atom_range(id), turn, id);
            }
            if problem.holds(self, &mut values) == Ok(true) {
                return Ok(Some(values));
            }
        }
        self.budget.spend(1).map(|()| None)
    }

    fn enumerate_for(&self, problem: &Problem) -> Answer<Option<Values>> {
        let mut values = self.origin();
        let is_found =
            self.any_in_box(problem.variables(self), &mut values, |values| problem.holds(self, values))?;
        Ok(is_found.then_some(values))
    }

    /// Steps bounded variables through their box, the last one fastest, until the test passes.
    pub fn any_in_box(
        &self,
        variables: &[Id],
        values: &mut [i128],
        mut test: impl FnMut(&mut [i128]) -> Answer<bool>,
    ) -> Answer<bool> {
        let ends: Option<Vec<(i128, i128)>> =
            variables.iter().map(|id| self.atom_range(*id).ends()).collect();
        let ends = ends.ok_or(Unknown::Unbounded)?;
        if ends.iter().any(|(low, high)| low > high) {
            return Ok(false);
        }
        variables.iter().zip(&ends).for_each(|(id, (low, _))| values[*id] = *low);
        while !test(values)? {
            let Some(turning) = variables.iter().zip(&ends).rposition(|(id, (_, high))| values[*id] < *high)
            else {
                return Ok(false);
            };
            values[variables[turning]] += 1;
            variables.iter().zip(&ends).skip(turning + 1).for_each(|(id, (low, _))| values[*id] = *low);
        }
        Ok(true)
    }
}

/// A fixed sequence of values in a range: the one nearest to 0, the top, then scattered ones of growing reach.
pub fn sample(range: Interval, turn: usize, variable: usize) -> i128 {
    let start = range.nearest(0);
    let seed = (turn as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        ^ (variable as u64).wrapping_mul(0xd1b5_4a32_d192_ed03);
    let noise = (seed ^ seed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32;
    let reach = [4, 16, 9, 200, 5000][turn % 5];
    let offset = match turn {
        0 => return start,
        1 => return range.high.unwrap_or(start.saturating_add(1)),
        _ if turn % 4 == 3 || range.high == Some(start) => {
            i128::from(noise % (2 * reach)) - i128::from(reach)
        }
        _ => i128::from(noise % reach),
    };
    match (range.low, range.size().and_then(|size| i128::try_from(size).ok())) {
        (Some(low), Some(size @ 1..)) => low + (start - low).wrapping_add(offset).rem_euclid(size),
        _ => range.nearest(start.saturating_add(offset)),
    }
}
