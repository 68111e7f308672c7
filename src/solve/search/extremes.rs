//! The greatest value of a linear combination.

use itertools::Itertools;

use super::{Problem, SAMPLES, sample};
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::linear::{add, floor_div};
use crate::solve::canonical::{Atom, Fact, Id, Linear, Terms};
use crate::solve::integer::Int;
use crate::solve::question::Values;

impl Terms<'_> {
    /// The greatest value of the objective; `None` if it has no bound. `start` is a point that satisfies the facts.
    pub fn maximum(&mut self, objective: &Linear, start: &[i128]) -> Answer<Option<i128>> {
        let problem = self.problem_about(objective);
        let mut best = self.best_sample(&problem, objective, start)?;
        let high = match self.range(objective).high {
            None if problem.is_symbolic(self) => return self.symbolic_maximum(objective, best),
            None => self.ceiling(objective)?,
            known => known,
        };
        let Some(mut high) = high else { return Ok(None) };
        // Either end is usually the answer, so both are tried before the range is halved.
        for turn in 0.. {
            if best >= high {
                break;
            }
            let target = match turn {
                0 => high,
                _ if turn % 3 == 1 => best + 1,
                _ => best + 1 + floor_div(add(high, -best - 1)?, 2),
            };
            match self.find(&[Fact::at_least(objective, target)?])? {
                Some(values) => best = self.value_at(objective, &values)?,
                None => high = target - 1,
            }
        }
        Ok(Some(best))
    }

    /// With products, only a maximum that the samples reach can be proved.
    fn symbolic_maximum(&mut self, objective: &Linear, best: i128) -> Answer<Option<i128>> {
        match self.find(&[Fact::at_least(objective, add(best, 1)?)?])? {
            None => Ok(Some(best)),
            Some(_) if self.grows_when_linear(objective)? => Ok(None),
            Some(_) => Err(Unknown::Symbolic),
        }
    }

    /// Whether it has no bound even with enough variables fixed to make it linear: the sizes, or all but one.
    fn grows_when_linear(&mut self, objective: &Linear) -> Answer<bool> {
        let problem = self.problem_about(objective);
        let variables = problem.variables(self);
        let all_but = |free: &Id| variables.iter().copied().filter(|id| id != free).collect();
        let choices: Vec<Vec<Id>> =
            [self.sizes_in(&problem)].into_iter().chain(variables.iter().map(all_but)).collect();
        let minus_one = (0..self.variables).map(|id| self.atom_range(id).nearest(-1)).collect();
        let points: Vec<Values> =
            (0..SAMPLES).map(|turn| self.sample_point(turn)).chain([minus_one]).collect();
        for (pinned, values) in choices.iter().cartesian_product(&points) {
            let (mut fixed, images) = self.with_fixed(pinned, values)?;
            let objective = images.of(objective)?;
            if !fixed.problem_about(&objective).is_symbolic(&fixed)
                && fixed.find(&[])?.is_some()
                && fixed.ceiling(&objective)?.is_none()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn problem_about(&self, objective: &Linear) -> Problem {
        let atoms = self.reachable(self.facts.iter().map(|fact| &fact.0).chain([objective]));
        Problem { facts: self.facts.clone(), atoms }
    }

    pub fn value_at(&self, a: &Linear, variables: &[i128]) -> Answer<i128> {
        let mut values = variables.to_vec();
        values.resize(self.atom_count(), 0);
        self.budget.spend(values.len())?;
        if self.evaluate(&self.reachable([a]), &mut values)? {
            a.value(&values)
        } else {
            Err(Unknown::Unconfirmed)
        }
    }

    /// Climbs from `start`, one variable at a time, by the ends of its range and a few points between.
    fn best_sample(&self, problem: &Problem, objective: &Linear, start: &[i128]) -> Answer<i128> {
        let mut best = self.value_at(objective, start)?;
        let mut values = start.to_vec();
        values.resize(self.atom_count(), 0);
        for &id in problem.variables(self) {
            let range = self.atom_range(id);
            for candidate in range.low.into_iter().chain((0..4).map(|turn| sample(range, turn, id))) {
                let before = std::mem::replace(&mut values[id], candidate);
                let is_inside = problem.holds(self, &mut values) == Ok(true);
                match objective.value(&values) {
                    Ok(value) if is_inside && value > best => best = value,
                    _ => values[id] = before,
                }
            }
        }
        Ok(best)
    }

    /// Some upper bound, or `None` if there is none. The facts have a point, and no products.
    fn ceiling(&mut self, objective: &Linear) -> Answer<Option<i128>> {
        let problem = self.with_xor_bits(self.problem_about(objective))?;
        let mut open = vec![(problem, 0)];
        let mut ceiling = None;
        while let Some((case, split)) = open.pop() {
            match case.relaxed_maximum(self, objective)? {
                None => continue,
                Some(Some(bound)) => ceiling = ceiling.max(Some(bound)),
                Some(None) => {
                    let mut unsplit = case.atoms.iter().enumerate().skip(split);
                    let next = unsplit.find_map(|(at, id)| match self.atom(*id) {
                        Atom::Negative(a) => Some((at, case.split_minimum(*id, a))),
                        _ => None,
                    });
                    match next {
                        Some((at, cases)) => open.extend(cases?.map(|case| (case, at + 1))),
                        // A rational ray from an integer point passes through integer points without end.
                        None if case.relaxed_point(self)?.is_none() => {}
                        None if case.atoms.iter().any(|id| self.is_open_xor(*id)) => {
                            return Err(Unknown::UnboundedXor);
                        }
                        None => return Ok(None),
                    }
                }
            }
        }
        ceiling.as_ref().and_then(Int::to_i128).map(Some).ok_or(Unknown::TooLarge)
    }

    fn is_open_xor(&self, id: Id) -> bool {
        matches!(self.atom(id), Atom::Xor(a, b) if self.xor_width(a, b).is_none())
    }
}
