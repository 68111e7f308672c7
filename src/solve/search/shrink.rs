//! Moves a witness towards zero, earlier variables first and negative values last.

use super::Problem;
use crate::solve::budget::Answer;
use crate::solve::canonical::{Fact, Id, Interval, Linear, Terms};
use crate::solve::question::Values;

/// The steps spent on making a witness the smallest. If they run out, a larger one is shown, which is just as true.
const EXACT_SHRINKING_STEPS: u64 = 300_000;
/// Indices are seldom negative, so a witness without negative values is better, up to this size.
const LARGEST_PREFERRED: i128 = 1 << 24;

impl Terms<'_> {
    pub fn shrink(&mut self, goal: &[Fact], mut values: Values) -> Answer<Values> {
        let problem = Problem::with_goal(self, goal);
        values.resize(self.atom_count(), 0);
        for _ in 0..2 {
            (0..self.variables).for_each(|id| self.slide(&problem, id, &mut values));
        }
        values.truncate(self.variables);
        // However far this gets, `values` is a witness.
        let _ = self.budget.attempt(EXACT_SHRINKING_STEPS, || self.minimize(&problem, goal, &mut values));
        Ok(values)
    }

    /// By evaluation alone: tries small values, then ever smaller steps towards zero.
    fn slide(&self, problem: &Problem, id: Id, values: &mut [i128]) {
        let range = self.atom_range(id);
        let (mut at, least) = (values[id], range.nearest(0));
        let mut moves_to = |from: i128, to: i128| {
            values[id] = to;
            let is_better = to.abs() < from.abs() || (from < 0 && to >= 0);
            let holds = is_better && range.contains(to) && problem.holds(self, values) == Ok(true);
            values[id] = if holds { to } else { from };
            holds
        };
        if (0..8).any(|step| moves_to(at, least.saturating_add(step))) {
            return;
        }
        let mut step = (at - least) / 2;
        while step != 0 {
            if moves_to(at, at - step) {
                at -= step;
            }
            step /= 2;
        }
    }

    /// Gives each variable in turn its least value, without letting a later one grow much.
    fn minimize(&self, problem: &Problem, goal: &[Fact], values: &mut Values) -> Answer<()> {
        let mut terms = self.clone();
        if values.iter().any(|value| *value < 0) {
            let mut natural = self.clone();
            (0..self.variables).for_each(|id| natural.narrow(id, Interval::between(0, LARGEST_PREFERRED)));
            if let Some(found) = natural.find(goal)? {
                (terms, *values) = (natural, found);
            }
        }
        let reach = values.iter().map(|value| value.abs()).max().unwrap_or(0).max(64);
        (0..self.variables).for_each(|id| terms.narrow(id, Interval::between(-reach, reach)));
        for &id in problem.variables(self) {
            let mut find = |sign: i128, low: i128, high: i128| {
                let magnitude = Linear::atom(id).scaled(sign)?;
                terms.find(
                    &[goal, &[Fact::at_least(&magnitude, low)?, Fact::at_most(&magnitude, high)?]].concat(),
                )
            };
            if values[id] < 0
                && let Some(found) = find(1, 0, reach)?
            {
                *values = found;
            }
            let sign = if values[id] < 0 { -1 } else { 1 };
            let mut low = self.atom_range(id).nearest(0).abs();
            for turn in 0.. {
                let high = values[id].abs() - 1;
                if low > high {
                    break;
                }
                let middle = if turn % 4 == 0 { high } else { low + (high - low) / 2 };
                match find(sign, low, middle)? {
                    Some(found) => *values = found,
                    None => low = middle + 1,
                }
            }
            terms.narrow(id, Interval::point(values[id]));
        }
        Ok(())
    }
}
