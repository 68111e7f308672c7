//! A sliding func whose tail recomputes old values from a producer that was computed only for the fresh ones.

use itertools::Itertools;

use super::Lowered;
use super::hazards::{any_of, sizes};
use super::question::Question;
use crate::schedule::index::{Index, Interval};
use crate::schedule::loops::Split;
use crate::schedule::nest::{InstanceId, ProductionId};
use crate::schedule::{Buffer, Finding, FindingKind, Place, Remedy, Tail};
use crate::solve::Solver;

impl Lowered {
    /// A split of a slid dimension that may store outside the fresh part, if a producer starts afresh in each iteration.
    pub(super) fn overcomputing_split(&self, id: InstanceId) -> Option<&Split> {
        let instance = &self.nest.instances[id];
        let slides = &self.nest.productions[instance.production].slides;
        let loops = Some(self.schedule.loops(instance.stage)).filter(|_| instance.stage.stage == 0)?;
        let is_slid = |split: &Split| {
            slides.iter().any(|(_, dimension)| loops.vars[split.old].roots >> dimension & 1 == 1)
        };
        let split = loops
            .splits()
            .find(|split| is_slid(split) && matches!(split.tail, Tail::ShiftInwards | Tail::RoundUp))?;
        self.fresh_producers(id).next().map(|_| split)
    }

    /// What is computed and stored at the stage's own site.
    fn fresh_producers(&self, id: InstanceId) -> impl Iterator<Item = ProductionId> {
        let site = self.nest.site_of(id);
        let neighbours = site.into_iter().flat_map(|site| &self.nest.loops[site].productions).copied();
        neighbours.filter(move |other| {
            let other = &self.nest.productions[*other];
            other.store_site == site && self.nest.readers(Buffer::Func(other.func)).contains(&id)
        })
    }

    pub(super) fn stale_read(&self, id: InstanceId, split: &Split, solver: &Solver) -> Option<Finding> {
        let (instance, store) = (&self.nest.instances[id], self.store(id));
        let production = &self.nest.productions[instance.production];
        let outside =
            |(index, range): (&Index, &Interval)| (&range.min - index - 1).max(index - &range.max - 1);
        let is_live = any_of(store.site.iter().zip(&self.sized_region(&production.asked)).map(outside)).not();
        // The consumer runs too, so this is no iteration of the warm-up.
        let guards = self.bounds[production.site?].guards.iter().map(|guard| &guard.condition);
        let runs = Question::from(&self.iterations(id).and(store.masks()).and(guards)).and(is_live);
        let (loads, _) = self.loads(instance.stage);
        self.fresh_producers(id).find_map(|producer| {
            let producer = &self.nest.productions[producer];
            let computed = self.sized_region(&self.nest.stored(&self.pipeline, producer.stages.start, None));
            let (witness, read) = loads.get(&Buffer::Func(producer.func))?.iter().find_map(|(index, _)| {
                let read = index.iter().map(|index| store.of(&self.with_sizes(index))).collect_vec();
                let witness = runs.clone().and(any_of(read.iter().zip(&computed).map(outside))).answer(solver).ok()??;
                Some((witness, read))
            })?;
            let element = |func, index: &[Index]| {
                format!("`{}({})`", self.pipeline.name(Buffer::Func(func)), witness.at(index).iter().map(Index::size_text).join(", "))
            };
            let message = format!(
                "{} is overwritten with junk at {}: `{}` computes it again from {}, but the window slides, so only what its fresh part needs is computed there{}",
                element(production.func, &store.site),
                self.iteration_text(id, &|var| witness.var(var).to_string()),
                split.tail.name(),
                element(producer.func, &read),
                sizes(&witness)
            );
            let finding = Finding::new(FindingKind::ChangesResult, Place::Directive(split.directive, None), message);
            Some(finding.with(Remedy::UseTail(split.directive, Tail::GuardWithIf)))
        })
    }
}
