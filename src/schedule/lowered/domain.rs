//! The iterations that reach a place in the nest: the greatest value of an index over them, and their number.
//!
//! Loops are eliminated from the inside out by putting one of their ends in, which takes the same time at any size.
//! Only what that cannot settle is enumerated, or given to the prover.

use itertools::Itertools;

use super::conditions::Conditions;
use crate::schedule::index::{Index, Interval, Limit};
use crate::schedule::nest::{Bounds, LoopId, Nest};
use crate::solve::Solver;

/// The most iterations that are visited for one answer.
const MAX_VISITS: u64 = 50_000;

#[derive(Clone)]
pub(super) struct Domain {
    /// Innermost first.
    pub(super) loops: Vec<(LoopId, Interval)>,
    pub(super) conditions: Vec<Index>,
}

/// A loop's range under the conditions, and whether the goal rises with it, if it only rises or falls.
type Narrowed = (Interval, Option<bool>);

pub(super) struct Peak {
    pub(super) value: Index,
    /// If not, `value` is an upper bound.
    pub(super) is_exact: bool,
    /// An iteration that reaches it, by loop, where sizes are known.
    pub(super) point: Option<Vec<i64>>,
}

impl From<&Domain> for Conditions {
    fn from(domain: &Domain) -> Conditions {
        Conditions::default().all(domain.constraints())
    }
}

impl Domain {
    /// The loops from `site` out to just inside `until`, with the guards that cover a func of that rank there.
    pub(super) fn new(
        nest: &Nest,
        bounds: &[Bounds],
        site: Option<LoopId>,
        mut rank: usize,
        until: Option<LoopId>,
    ) -> Domain {
        let mut domain = Domain { loops: Vec::new(), conditions: Vec::new() };
        for id in nest.outwards(site).take_while(|id| Some(*id) != until) {
            domain.loops.push((id, bounds[id].range.clone()));
            domain.conditions.extend(
                bounds[id]
                    .guards
                    .iter()
                    .filter(|guard| guard.after < rank)
                    .map(|guard| guard.condition.clone()),
            );
            rank = nest.rank[nest.owner(id)];
        }
        domain
    }

    pub(super) fn and<'a>(mut self, conditions: impl IntoIterator<Item = &'a Index>) -> Domain {
        self.conditions.extend(conditions.into_iter().cloned());
        self
    }

    /// The iterations that Halide's boxes take to run.
    pub(super) fn with_promises(mut self, bounds: &[Bounds]) -> Domain {
        self.conditions.extend(self.loops.iter().flat_map(|(id, _)| &bounds[*id].promises).cloned());
        self
    }

    /// The loops' own bounds, then the conditions.
    pub(super) fn constraints(&self) -> impl Iterator<Item = Index> {
        let ends = self
            .loops
            .iter()
            .rev()
            .flat_map(|(id, range)| [Index::var(*id) - &range.min, &range.max - Index::var(*id)]);
        ends.chain(self.conditions.iter().cloned())
    }

    /// The least interval that holds `range` in every iteration, and whether that is exact. `None` if none runs.
    pub(super) fn hull(&self, range: &Interval, solver: &Solver) -> Option<(Interval, bool)> {
        let (low, high) = (self.highest(&-&range.min, solver)?, self.highest(&range.max, solver)?);
        Some((Interval::new(-low.value, high.value), low.is_exact && high.is_exact))
    }

    /// `None` if no iteration runs.
    pub(super) fn highest(&self, goal: &Index, solver: &Solver) -> Option<Peak> {
        let (mut peak, narrowed) = self.eliminate(goal)?;
        let Some(value) = peak.value.as_const() else { return Some(peak) };
        let mut witnesses = [true, false].into_iter().filter_map(|high| self.corner(&narrowed, high));
        peak.point = witnesses.find(|point| goal.evaluate(point) == Some(value));
        peak.is_exact |= peak.point.is_some();
        if peak.is_exact {
            return Some(peak);
        }
        let related = self.groups(goal).into_iter().next().unwrap_or_else(|| self.clone());
        related
            .highest_by_visits(goal)
            .unwrap_or_else(|| Some(related.highest_by_proof(goal, solver).unwrap_or(peak)))
    }

    fn eliminate(&self, goal: &Index) -> Option<(Peak, Vec<Narrowed>)> {
        let mut is_exact = self.conditions.iter().all(Index::is_known);
        let mut pending: Vec<Index> =
            self.conditions.iter().filter(|c| c.is_known()).flat_map(Index::conjuncts).collect();
        let (mut goal, mut narrowed) = (goal.clone(), Vec::new());
        for (id, range) in &self.loops {
            let (range, unsolved) =
                narrow(*id, range, pending.extract_if(.., |condition| condition.mentions(*id)));
            pending.extend((&range.max - &range.min).conjuncts());
            is_exact &= unsolved.is_empty();
            let mut direction = None;
            if goal.mentions(*id) {
                let is_monotone = |goal: &Index| goal.never_falls(*id) || goal.never_rises(*id);
                if !is_monotone(&goal) {
                    is_exact = false;
                    goal = Some(goal.without_rounding()).filter(is_monotone).unwrap_or(goal);
                }
                direction = is_monotone(&goal).then(|| goal.never_falls(*id));
                goal = match direction {
                    Some(high) => goal.with(*id, if high { &range.max } else { &range.min }),
                    None => {
                        goal.interval(&|var| (var == *id).then(|| Interval::new(&range.min, &range.max))).max
                    }
                };
            }
            narrowed.push((range, direction));
        }
        let never_runs = pending.iter().any(|condition| condition.as_const().is_some());
        let is_exact = is_exact && goal.is_known();
        (!never_runs).then_some((Peak { value: goal, is_exact, point: None }, narrowed))
    }

    /// The iteration with each loop at the end that the goal prefers, or else at the given end, if it runs.
    fn corner(&self, narrowed: &[Narrowed], high: bool) -> Option<Vec<i64>> {
        let mut point = self.origin();
        for ((id, _), (range, direction)) in self.loops.iter().zip(narrowed).rev() {
            let (min, max) = (range.min.evaluate(&point)?, range.max.evaluate(&point)?);
            point[*id] = Some(if direction.unwrap_or(!high) { max } else { min }).filter(|_| min <= max)?;
        }
        self.conditions.iter().all(|condition| condition.evaluate(&point) >= Some(0)).then_some(point)
    }

    fn origin(&self) -> Vec<i64> {
        vec![0; self.loops.first().map_or(0, |(innermost, _)| innermost + 1)]
    }

    /// The domain as independent parts. The first holds the loops of `goal`, if it has any.
    fn groups(&self, goal: &Index) -> Vec<Domain> {
        let position = |id: LoopId| self.loops.iter().position(|(own, _)| *own == id);
        let mut group: Vec<usize> = (1..=self.loops.len()).collect();
        let of_loops =
            self.loops.iter().map(|(id, range)| [vec![*id], range.min.vars(), range.max.vars()].concat());
        for (tie, vars) in [goal.vars()]
            .into_iter()
            .chain(of_loops)
            .chain(self.conditions.iter().map(Index::vars))
            .enumerate()
        {
            let joined: Vec<usize> = vars.into_iter().filter_map(position).map(|at| group[at]).collect();
            let label = if tie == 0 { 0 } else { joined.iter().copied().min().unwrap_or(0) };
            group.iter_mut().filter(|own| joined.contains(own)).for_each(|own| *own = label);
        }
        let part = |label: &usize| {
            let loops: Vec<_> = self
                .loops
                .iter()
                .zip(&group)
                .filter(|(_, own)| *own == label)
                .map(|(own, _)| own.clone())
                .collect();
            let conditions = self
                .conditions
                .iter()
                .filter(|condition| loops.iter().any(|(id, _)| condition.mentions(*id)));
            Domain { conditions: conditions.cloned().collect(), loops }
        };
        group.iter().sorted().dedup().map(part).collect()
    }

    /// Calls `visit` for each run of the innermost loop, with its first and last value. `None` if there are too many.
    fn visit_rows(
        &self,
        one_at_a_time: bool,
        mut visit: impl FnMut(&mut [i64], i64, i64) -> Option<()>,
    ) -> Option<()> {
        let mut pending: Vec<Index> = self.conditions.iter().flat_map(Index::conjuncts).collect();
        let own = |(id, range): &(LoopId, Interval)| {
            (*id, narrow(*id, range, pending.extract_if(.., |c| c.mentions(*id))))
        };
        let mut levels: Vec<(LoopId, (Interval, Vec<Index>))> = self.loops.iter().map(own).collect();
        levels.reverse();
        let (mut point, mut visits) = (self.origin(), 0);
        let ends =
            |range: &Interval, point: &[i64]| Some((range.min.evaluate(point)?, range.max.evaluate(point)?));
        let mut open = vec![ends(&levels.first()?.1.0, &point)?];
        while let Some((next, last)) = open.pop() {
            let (id, (_, unsolved)) = &levels[open.len()];
            let inner = levels.get(open.len() + 1);
            visits += 1;
            if visits > MAX_VISITS {
                return None;
            } else if next > last {
                continue;
            } else if inner.is_none() && unsolved.is_empty() && !one_at_a_time {
                visit(&mut point, next, last)?;
                continue;
            }
            open.push((next.checked_add(1)?, last));
            point[*id] = next;
            if unsolved.iter().map(|condition| condition.evaluate(&point)).fold_options(0, i64::min)? >= 0 {
                match inner {
                    Some((_, (range, _))) => open.push(ends(range, &point)?),
                    None => visit(&mut point, next, next)?,
                }
            }
        }
        Some(())
    }

    fn highest_by_visits(&self, goal: &Index) -> Option<Option<Peak>> {
        let mut best: Option<(i64, Vec<i64>)> = None;
        self.visit_rows(true, |point, _, _| {
            let value = goal.evaluate(point)?;
            if best.as_ref().is_none_or(|(most, _)| value > *most) {
                best = Some((value, point.to_vec()));
            }
            Some(())
        })?;
        Some(best.map(|(value, point)| Peak { value: value.into(), is_exact: true, point: Some(point) }))
    }

    fn highest_by_proof(&self, goal: &Index, solver: &Solver) -> Option<Peak> {
        let value = Conditions::from(self).highest(goal, solver)?;
        let witness = Conditions::from(self).and(goal - value).answer(solver).ok().flatten();
        let point = witness.map(|witness| (0..self.origin().len()).map(|id| witness.var(id)).collect());
        Some(Peak { value: value.into(), is_exact: true, point })
    }

    /// `None` if a size is unknown, or counting would take too long.
    pub(super) fn count(&self, solver: &Solver) -> Option<u128> {
        for fixed in self.conditions.iter().filter(|condition| !condition.has_vars()) {
            if fixed.as_const()? < 0 {
                return Some(0);
            }
        }
        self.groups(&Index::default()).iter().try_fold(1u128, |product, group| {
            let mut count = 0;
            let visited = group.visit_rows(false, |_, first, last| {
                count += u128::from(last.abs_diff(first)) + 1;
                Some(())
            });
            product.checked_mul(visited.map(|()| count).or_else(|| Conditions::from(group).count(solver))?)
        })
    }
}

/// The range under those conditions that are limits on the loop, and the other conditions.
pub(super) fn narrow(
    id: LoopId,
    range: &Interval,
    conditions: impl Iterator<Item = Index>,
) -> (Interval, Vec<Index>) {
    let (mut range, mut unsolved) = (range.clone(), Vec::new());
    for condition in conditions {
        match condition.solved_for(id) {
            Some(Limit::AtLeast(end)) => range.min = range.min.max(end),
            Some(Limit::AtMost(end)) => range.max = range.max.min(end),
            None => unsolved.push(condition),
        }
    }
    (range, unsolved)
}
