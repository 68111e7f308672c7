//! A tail that reaches back into what the window keeps. That is harmless only if every stage computes the element again,
//! from good inputs.

use std::cell::LazyCell;

use itertools::Itertools;

use super::{EARLIER, OTHER_STAGE, Window, first_read, is_inside};
use crate::schedule::definition::Role;
use crate::schedule::index::{Index, Region, VarId};
use crate::schedule::loops::Split;
use crate::schedule::lowered::Lowered;
use crate::schedule::lowered::question::{DATA, Question, Witness, all_of, any_of, is_before};
use crate::schedule::nest::{InstanceId, Production};
use crate::schedule::{Buffer, Tail};
use crate::solve::{Answer, Solver, Unknown};

/// Why a store leaves a wrong value.
enum Damage {
    LoadsSkipped,
    /// It reads this element of a producer, which is not computed in this iteration.
    StaleRead(Buffer, Vec<Index>),
    /// This stage does not run at the element again.
    StageMissing(InstanceId),
}

impl Lowered {
    /// The split that may carry this stage outside the fresh part of its window, if that could matter.
    pub(in crate::schedule::lowered) fn overcomputing_split(&self, id: InstanceId) -> Option<&Split> {
        let production = &self.nest.productions[self.nest.instances[id].production];
        // Halide widens the last stage to what any stage stores.
        let others = production.stages.clone().filter(|_| id + 1 == production.stages.end);
        let own = self.slid_splits(id).filter(|split| overcomputes(split.tail));
        let split = own.chain(others.flat_map(|other| self.slid_splits(other))).next()?;
        let matters = production.stages.len() > 1
            || self.slid_splits(id).any(|split| split.tail == Tail::PredicateLoads)
            || self.fresh_producers(id).next().is_some();
        matters.then_some(split)
    }

    /// The stage's splits of slid dimensions whose boxes may pass the end.
    fn slid_splits(&self, id: InstanceId) -> impl Iterator<Item = &Split> {
        let instance = &self.nest.instances[id];
        let (loops, definition) =
            (self.schedule.loops(instance.stage), self.pipeline.definition(instance.stage));
        let slides = self.nest.productions[instance.production].slides.iter();
        let slid = slides.filter_map(|slide| definition.pure_variable(slide.dimension));
        let roots = loops.family(slid.fold(0, |roots, var| roots | 1 << var));
        loops
            .uneven_splits(&instance.steps.even)
            .filter(move |split| loops.vars[split.old].roots & roots != 0 && !split.tail.guards())
    }

    /// What is computed at the stage's own site and read in its loops, but stored inside a loop that it slides over.
    fn fresh_producers(&self, id: InstanceId) -> impl Iterator<Item = &Production> {
        let (nest, instance) = (&self.nest, &self.nest.instances[id]);
        let production = &nest.productions[instance.production];
        let is_inside = |reader: &InstanceId| {
            nest.is_within(Some(nest.instances[*reader].innermost()), Some(instance.loops.start))
        };
        let neighbours = production.site.into_iter().flat_map(|site| &nest.loops[site].productions);
        neighbours.map(|other| &nest.productions[*other]).filter(move |other| {
            production.slides.iter().any(|slide| other.store_site >= Some(slide.over))
                && nest.readers(Buffer::Func(other.func)).iter().any(is_inside)
        })
    }

    /// Describes a kept element that the stage spoils, and that is read afterwards.
    pub(in crate::schedule::lowered) fn spoilt_window(
        &self,
        id: InstanceId,
        solver: &Solver,
    ) -> Answer<Option<String>> {
        let window = Window::new(self, id);
        let overwrites = window.overwrites_kept();
        if overwrites.is_impossible(solver) == Ok(true) {
            return Ok(None);
        }
        let reads = LazyCell::new(|| window.later_reads(&window.store.site));
        let mut outcome = Ok(None);
        for (damage, condition) in window.damages() {
            let spoils = overwrites.clone().and(condition);
            if spoils.is_impossible(solver) == Ok(true) {
                continue;
            }
            let is_doubted = matches!(damage, Damage::StageMissing(_)) && window.is_doubly_uneven();
            let ask = |read: Question| match read.answer(solver)? {
                Some(_) if is_doubted => Err(Unknown::NoClosedForm),
                found => Ok(found),
            };
            match first_read(&reads, &spoils, ask) {
                Ok(Some((_, witness))) => return Ok(Some(window.describe(&damage, &witness))),
                Ok(None) => {}
                Err(why) => outcome = Err(why),
            }
        }
        outcome
    }
}

/// Whether it stores new values outside the range that is asked for.
fn overcomputes(tail: Tail) -> bool {
    matches!(tail, Tail::ShiftInwards | Tail::RoundUp | Tail::PredicateLoads)
}

impl Window<'_> {
    /// The store lands on an element that is not fresh now, but was in an earlier iteration.
    fn overwrites_kept(&self) -> Question {
        let earlier = |index: &Index| {
            index.substituted(&|var| self.slid_loops.contains(&var).then(|| Index::var(var + EARLIER)))
        };
        let fresh = self.slid_ranges(self.production.stages.start);
        let fresh_before: Region = fresh.iter().map(|range| range.map(earlier)).collect();
        let ran = self.site();
        let runs = self.lowered.iterations(self.instance).and(self.store.masks());
        Question::default()
            .all(runs.constraints().chain(ran.constraints().map(|own| earlier(&own))).filter(Index::is_known))
            .and(is_before(&self.position(EARLIER), &self.position(0)))
            .and(is_inside(&self.slid_indices(&self.store.site), &fresh_before))
            .and(is_inside(&self.slid_indices(&self.store.site), &fresh).not())
    }

    /// Behind a consumer whose window is uneven too, what Halide takes to be fresh depends on its simplifier.
    fn is_doubly_uneven(&self) -> bool {
        let nest = &self.lowered.nest;
        let is_uneven = |production: &Production| production.slides.iter().any(|slide| !slide.is_even);
        let readers = nest.readers(Buffer::Func(self.production.func)).iter();
        let mut consumers = readers.map(|id| &nest.productions[nest.instances[*id].production]);
        is_uneven(self.production) && consumers.any(|own| own.func != self.production.func && is_uneven(own))
    }

    /// Each with the condition under which it happens.
    fn damages(&self) -> Vec<(Damage, Index)> {
        let lowered = self.lowered;
        let stages = self.production.stages.clone();
        let first = stages.clone().rfind(|id| self.definition(*id).replaces_all()).unwrap_or(stages.start);
        let may_repeat = self.instance > first
            && (self.instance..stages.end).all(|id| self.definition(id).combination.may_repeat());
        let others = (first..stages.end).filter(|other| *other != self.instance && !may_repeat);
        let mut found = others.map(|other| (Damage::StageMissing(other), self.misses(other))).collect_vec();
        if self.instance < first {
            return found;
        }
        if !self.definition(self.instance).reads.is_empty() {
            let skips = self.store.load_conditions.iter().map(|(condition, _)| condition.not());
            found.push((Damage::LoadsSkipped, any_of(skips)));
        }
        let stage = lowered.nest.instances[self.instance].stage;
        let (loads, _) = lowered.loads(stage);
        for producer in lowered.fresh_producers(self.instance) {
            let buffer = Buffer::Func(producer.func);
            let direct = loads.get(&buffer).into_iter().flatten().map(|(index, _)| index.clone());
            let nested = lowered.nest.reach(&lowered.pipeline, self.instance, buffer).into_iter();
            let corners = nested.flat_map(|region| {
                let (least, most): (Vec<_>, Vec<_>) =
                    region.into_iter().map(|range| (range.min, range.max)).unzip();
                [least, most]
            });
            for index in direct.chain(corners) {
                let read = index.iter().map(|index| lowered.at_loops(&self.store, index)).collect_vec();
                let is_stale = self.lacks(producer, &read);
                found.push((Damage::StaleRead(buffer, read), is_stale));
            }
        }
        found
    }

    /// The element is outside what the producer computes, in a dimension that stands still while its buffer lives.
    fn lacks(&self, producer: &Production, element: &[Index]) -> Index {
        let shared = self.lowered.nest.between(producer.store_site, producer.site);
        let computed = self.stored_box(producer.stages.start);
        let still =
            element.iter().zip(&computed).filter(|(_, range)| !shared.iter().any(|id| range.mentions(*id)));
        any_of(still.map(|(index, range)| (&range.min - index - 1).max(index - &range.max - 1)))
    }

    fn stored_box(&self, instance: InstanceId) -> Region {
        self.lowered.sized_region(&self.lowered.nest.stored(&self.lowered.pipeline, instance, None))
    }

    /// The other stage's definition covers the element, but its loops leave it out in this iteration.
    fn misses(&self, other: InstanceId) -> Index {
        let (lowered, definition) = (self.lowered, self.definition(other));
        let own = |index: &Index| {
            let variable = |var: VarId| match definition.variables[var].role {
                Role::Pure(dimension) => Some(self.store.site[dimension].clone()),
                Role::Reduction { .. } => Some(Index::var(var + OTHER_STAGE)),
            };
            lowered.with_sizes(index).substituted(&variable).with_data_as(&|id| DATA + id)
        };
        let reductions = definition.reductions().map(Index::var).collect_vec();
        let domain = is_inside(&reductions, &lowered.nest.instances[other].steps.ranges);
        let meets = definition.site.iter().zip(&self.store.site).map(|(index, at)| own(index).equals(at));
        let covers = definition.guards.iter().chain([&domain]).map(own).chain(meets).filter(Index::is_known);
        let mut reached = self.slid_ranges(other);
        let has_iterations = all_of(reached.iter().map(|range| &range.max - &range.min));
        if lowered.slid_splits(other).any(|split| overcomputes(split.tail)) {
            let stored = self.stored_box(other);
            reached = self.production.slides.iter().map(|slide| stored[slide.dimension].clone()).collect();
        }
        all_of(covers)
            .min(has_iterations.min(is_inside(&self.slid_indices(&self.store.site), &reached)).not())
    }

    fn describe(&self, damage: &Damage, witness: &Witness) -> String {
        let lowered = self.lowered;
        let element = lowered.element_text(Buffer::Func(self.production.func), &witness.at(&self.store.site));
        let stage_name = |id: InstanceId| lowered.pipeline.stage_name(lowered.nest.instances[id].stage);
        let reason = match damage {
            Damage::LoadsSkipped => "`PredicateLoads` skips the loads there but not the store".to_owned(),
            Damage::StaleRead(buffer, read) => format!(
                "it is computed again from {}, but only what the fresh part of the window needs is computed there",
                lowered.element_text(*buffer, &witness.at(read))
            ),
            Damage::StageMissing(other) => {
                format!(
                    "`{}` runs on it again, but `{}` does not",
                    stage_name(self.instance),
                    stage_name(*other)
                )
            }
        };
        format!(
            "{element} is computed at {} and kept in the sliding window, then spoilt at {}: {reason}{}",
            self.position_text(witness, EARLIER, self.instance),
            lowered.iteration_text(self.instance, &|var| witness.var(var).to_string()),
            witness.sizes_text()
        )
    }
}
