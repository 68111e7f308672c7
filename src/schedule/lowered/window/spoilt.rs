//! A tail that reaches back into what the window keeps. That is harmless only if every stage computes the element again,
//! from good inputs.

use std::cell::LazyCell;

use itertools::Itertools;

use super::sliding_store::{SlidingStore, first_read, is_inside};
use crate::schedule::definition::VariableRole;
use crate::schedule::index::{Index, Region, VarId, VarKind};
use crate::schedule::loops::Split;
use crate::schedule::lowered::conditions::{Conditions, Solution, all_of, any_of};
use crate::schedule::lowered::loads::loads;
use crate::schedule::lowered::variant::Variant;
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

/// The split that may carry this stage outside the fresh part of its window, if that could matter.
pub(in crate::schedule::lowered) fn overcomputing_split(variant: &Variant, id: InstanceId) -> Option<&Split> {
    let production = &variant.nest.productions[variant.nest.instances[id].production];
    // Halide widens the last stage to what any stage stores.
    let others = production.stages.clone().filter(|_| id + 1 == production.stages.end);
    let own = slid_splits(variant, id).filter(|split| overcomputes(split.tail));
    let split = own.chain(others.flat_map(|other| slid_splits(variant, other))).next()?;
    let matters = production.stages.len() > 1
        || slid_splits(variant, id).any(|split| split.tail == Tail::PredicateLoads)
        || fresh_producers(variant, id).next().is_some();
    matters.then_some(split)
}

/// The stage's splits of slid dimensions whose boxes may pass the end.
fn slid_splits(variant: &Variant, id: InstanceId) -> impl Iterator<Item = &Split> {
    let instance = &variant.nest.instances[id];
    let (loops, definition) =
        (variant.schedule.loops(instance.stage), variant.pipeline.definition(instance.stage));
    let slides = variant.nest.productions[instance.production].slides.iter();
    let slid = slides.filter_map(|slide| definition.pure_variable(slide.dimension));
    let roots = loops.family(slid.fold(0, |roots, var| roots | 1 << var));
    loops
        .uneven_splits(&instance.steps.even)
        .filter(move |split| loops.vars[split.old].roots & roots != 0 && !split.tail.guards())
}

/// What is computed at the stage's own site and read in its loops, but stored inside a loop that it slides over.
fn fresh_producers(variant: &Variant, id: InstanceId) -> impl Iterator<Item = &Production> {
    let (nest, instance) = (&variant.nest, &variant.nest.instances[id]);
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
    variant: &Variant,
    id: InstanceId,
    solver: &Solver,
) -> Answer<Option<String>> {
    let window = SlidingStore::new(variant, id);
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
        let ask = |read: Conditions| match read.answer(solver)? {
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

/// Whether it stores new values outside the range that is asked for.
fn overcomputes(tail: Tail) -> bool {
    matches!(tail, Tail::ShiftInwards | Tail::RoundUp | Tail::PredicateLoads)
}

impl SlidingStore<'_> {
    /// The store lands on an element that is not fresh now, but was in an earlier iteration.
    fn overwrites_kept(&self) -> Conditions {
        let earlier = |index: &Index| {
            index.substituted(&|var| self.slid_loops.contains(&var).then(|| VarKind::Earlier(var).into()))
        };
        let fresh = self.slid_ranges(self.production.stages.start);
        let fresh_before: Region = fresh.iter().map(|range| range.map(earlier)).collect();
        let ran = self.site();
        let runs = self.variant.iterations(self.instance).and(self.store.masks());
        Conditions::default()
            .all(runs.constraints().chain(ran.constraints().map(|own| earlier(&own))).filter(Index::is_known))
            .before(self.position(VarKind::Earlier), self.position(VarKind::Plain))
            .and(is_inside(&self.slid_indices(&self.store.site), &fresh_before))
            .and(is_inside(&self.slid_indices(&self.store.site), &fresh).not())
    }

    /// Behind a consumer whose window is uneven too, what Halide takes to be fresh depends on its simplifier.
    fn is_doubly_uneven(&self) -> bool {
        let nest = &self.variant.nest;
        let is_uneven = |production: &Production| production.slides.iter().any(|slide| !slide.is_even);
        let readers = nest.readers(Buffer::Func(self.production.func)).iter();
        let mut consumers = readers.map(|id| &nest.productions[nest.instances[*id].production]);
        is_uneven(self.production) && consumers.any(|own| own.func != self.production.func && is_uneven(own))
    }

    /// Each with the condition under which it happens.
    fn damages(&self) -> Vec<(Damage, Index)> {
        let variant = self.variant;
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
        let stage = variant.nest.instances[self.instance].stage;
        let (loads, _) = loads(variant, stage);
        for producer in fresh_producers(variant, self.instance) {
            let buffer = Buffer::Func(producer.func);
            let direct = loads.get(&buffer).into_iter().flatten().map(|(index, _)| index.clone());
            let nested = variant.nest.reach(&variant.pipeline, self.instance, buffer).into_iter();
            let corners = nested.flat_map(|region| {
                let (least, most): (Vec<_>, Vec<_>) =
                    region.into_iter().map(|range| (range.min, range.max)).unzip();
                [least, most]
            });
            for index in direct.chain(corners) {
                let read = index.iter().map(|index| variant.at_loops(&self.store, index)).collect_vec();
                let is_stale = self.lacks(producer, &read);
                found.push((Damage::StaleRead(buffer, read), is_stale));
            }
        }
        found
    }

    /// The element is outside what the producer computes, in a dimension that stands still while its buffer lives.
    fn lacks(&self, producer: &Production, element: &[Index]) -> Index {
        let shared = self.variant.nest.between(producer.store_site, producer.site);
        let computed = self.stored_box(producer.stages.start);
        let still =
            element.iter().zip(&computed).filter(|(_, range)| !shared.iter().any(|id| range.mentions(*id)));
        any_of(still.map(|(index, range)| (&range.min - index - 1).max(index - &range.max - 1)))
    }

    fn stored_box(&self, instance: InstanceId) -> Region {
        self.variant.sized_region(&self.variant.nest.stored(&self.variant.pipeline, instance, None))
    }

    /// The other stage's definition covers the element, but its loops leave it out in this iteration.
    fn misses(&self, other: InstanceId) -> Index {
        let (variant, definition) = (self.variant, self.definition(other));
        let own = |index: &Index| {
            let variable = |var: VarId| match definition.variables[var].role {
                VariableRole::Pure(dimension) => Some(self.store.site[dimension].clone()),
                VariableRole::Reduction { .. } => Some(VarKind::OtherStage(var).into()),
            };
            variant.with_sizes(index).substituted(&variable).with_data_as_vars()
        };
        let reductions = definition.reductions().map(Index::var).collect_vec();
        let domain = is_inside(&reductions, &variant.nest.instances[other].steps.ranges);
        let meets = definition.site.iter().zip(&self.store.site).map(|(index, at)| own(index).equals(at));
        let covers = definition.guards.iter().chain([&domain]).map(own).chain(meets).filter(Index::is_known);
        let mut reached = self.slid_ranges(other);
        let has_iterations = all_of(reached.iter().map(|range| &range.max - &range.min));
        if slid_splits(variant, other).any(|split| overcomputes(split.tail)) {
            let stored = self.stored_box(other);
            reached = self.production.slides.iter().map(|slide| stored[slide.dimension].clone()).collect();
        }
        all_of(covers)
            .min(has_iterations.min(is_inside(&self.slid_indices(&self.store.site), &reached)).not())
    }

    fn describe(&self, damage: &Damage, witness: &Solution) -> String {
        let variant = self.variant;
        let element = variant.element_text(Buffer::Func(self.production.func), &witness.at(&self.store.site));
        let stage_name = |id: InstanceId| variant.pipeline.stage_name(variant.nest.instances[id].stage);
        let reason = match damage {
            Damage::LoadsSkipped => "`PredicateLoads` skips the loads there but not the store".to_owned(),
            Damage::StaleRead(buffer, read) => format!(
                "it is computed again from {}, but only what the fresh part of the window needs is computed there",
                variant.element_text(*buffer, &witness.at(read))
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
            self.position_text(witness, VarKind::Earlier, self.instance),
            variant.iteration_text(self.instance, &|var| witness.var(var).to_string()),
            witness.sizes_text()
        )
    }
}
