//! The two ways in which a sliding window comes to hold a wrong value.
//!
//! A tail may reach back into what the window keeps, which is harmless only if every stage computes the element again,
//! from good inputs. Or a guard may skip the one iteration in which an element is fresh.

use itertools::Itertools;

use super::domain::Domain;
use super::question::{DATA, Question, Witness, all_of, any_of, is_before};
use super::{Lowered, Store};
use crate::schedule::definition::{Definition, Role};
use crate::schedule::index::{Index, Interval, Region, VarId};
use crate::schedule::loops::Split;
use crate::schedule::nest::{InstanceId, LoopId, Production};
use crate::schedule::{Buffer, Tail};
use crate::solve::{Answer, Solver, Unknown};

/// Where the numbers begin for the iteration that computed an element, for one that reads it, for the variables of
/// another stage, and for the indices of an element.
const EARLIER: VarId = 1 << 26;
const LATER: VarId = 2 << 26;
const OTHER_STAGE: VarId = 3 << 26;
const ELEMENT: VarId = 4 << 26;
/// How many skipped elements are tried that a tail turns out to compute.
const MAX_TRIES: usize = 16;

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
    pub(super) fn overcomputing_split(&self, id: InstanceId) -> Option<&Split> {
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

    /// What the stage reads that is computed and stored at its own site.
    fn fresh_producers(&self, id: InstanceId) -> impl Iterator<Item = &Production> {
        let site = self.nest.site_of(id);
        let neighbours = site.into_iter().flat_map(|site| &self.nest.loops[site].productions);
        neighbours.map(|other| &self.nest.productions[*other]).filter(move |other| {
            other.store_site == site && self.nest.readers(Buffer::Func(other.func)).contains(&id)
        })
    }

    /// Describes a kept element that the stage spoils, and that is read afterwards.
    pub(super) fn spoilt_window(&self, id: InstanceId, solver: &Solver) -> Answer<Option<String>> {
        let window = Window::new(self, id);
        let overwrites = window.overwrites_kept();
        if overwrites.is_impossible(solver) == Ok(true) {
            return Ok(None);
        }
        let mut outcome = Ok(None);
        for (damage, condition) in window.damages() {
            let spoils = overwrites.clone().and(condition);
            if spoils.is_impossible(solver) == Ok(true) {
                continue;
            }
            for (_, read) in window.later_reads(&window.store.site) {
                match spoils.clone().with(read).answer(solver) {
                    Ok(Some(witness)) => return Ok(Some(window.describe(&damage, &witness))),
                    Ok(None) => {}
                    Err(why) => outcome = Err(why),
                }
            }
        }
        outcome
    }

    /// Whether a guard could skip an iteration on which later ones rely. Those of tails skip only the last ones.
    pub(super) fn may_skip_window(&self, id: InstanceId) -> bool {
        let production = &self.nest.productions[self.nest.instances[id].production];
        let may_rise = |guard: &Index| production.slides.iter().any(|slide| !guard.never_rises(slide.over));
        let is_skipped = |over: LoopId| {
            self.nest.outwards(production.site).take_while(|id| *id >= over).any(|id| {
                let mut guards = self.bounds[id].guards.iter().take_while(|guard| guard.after == 0);
                guards.any(|guard| may_rise(&guard.condition) || !guard.condition.is_known())
            })
        };
        let outermost = production.slides.first().filter(|_| id == production.stages.start);
        outermost.is_some_and(|slide| production.overtaken_by.is_some() || is_skipped(slide.over))
    }

    /// Describes an element that is read, though the iteration in which it is fresh is skipped.
    pub(super) fn skipped_window(&self, id: InstanceId, solver: &Solver) -> Answer<Option<String>> {
        let window = Window::new(self, id);
        let element = (0..window.store.site.len()).map(|at| Index::var(ELEMENT + at)).collect_vec();
        let skips = window.skips(&element);
        let mut outcome = Ok(None);
        for (reader, read) in window.later_reads(&element) {
            match window.never_stored(skips.clone().with(read), &element, solver) {
                Ok(Some(witness)) => return Ok(Some(window.describe_skip(reader, &element, &witness))),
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

fn is_inside(element: &[Index], region: &[Interval]) -> Index {
    all_of(element.iter().zip(region).map(|(index, range)| (index - &range.min).min(&range.max - index)))
}

/// One store of a sliding func.
struct Window<'a> {
    lowered: &'a Lowered,
    instance: InstanceId,
    production: &'a Production,
    store: Store,
    /// Outermost first.
    slid_loops: Vec<LoopId>,
}

impl<'a> Window<'a> {
    fn new(lowered: &'a Lowered, instance: InstanceId) -> Window<'a> {
        let production = &lowered.nest.productions[lowered.nest.instances[instance].production];
        let mut store = lowered.store(instance);
        store.site = store.site.iter().map(|index| index.with_data_as(&|id| DATA + id)).collect();
        let slid_loops = production.slides.iter().map(|slide| slide.over).collect();
        Window { lowered, instance, production, store, slid_loops }
    }

    fn definition(&self, instance: InstanceId) -> &'a Definition {
        self.lowered.pipeline.definition(self.lowered.nest.instances[instance].stage)
    }

    /// The iterations in which the func is computed.
    fn site(&self) -> Domain {
        let (nest, production) = (&self.lowered.nest, self.production);
        Domain::new(nest, &self.lowered.bounds, production.site, nest.rank[production.func], None)
    }

    /// Whether two iterations that share a window may differ in it.
    fn is_free(&self, var: VarId) -> bool {
        var >= DATA || Some(var) > self.production.site || self.slid_loops.contains(&var)
    }

    fn position_text(&self, witness: &Witness, offset: VarId, from: InstanceId) -> String {
        let value =
            |id: &LoopId| format!("{} = {}", self.lowered.loop_name(*id, from), witness.var(id + offset));
        format!("`{}`", self.slid_loops.iter().map(value).join(", "))
    }

    fn position(&self, offset: VarId) -> Vec<Index> {
        self.slid_loops.iter().map(|id| Index::var(id + offset)).collect()
    }

    /// The element's indices along the dimensions that slide.
    fn slid_indices(&self, element: &[Index]) -> Vec<Index> {
        self.production.slides.iter().map(|slide| element[slide.dimension].clone()).collect()
    }

    /// What a stage is asked for along the dimensions that slide.
    fn slid_ranges(&self, instance: InstanceId) -> Region {
        let ranges = &self.lowered.nest.instances[instance].steps.ranges;
        let slides = self.production.slides.iter();
        let vars = slides.filter_map(|slide| self.definition(instance).pure_variable(slide.dimension));
        vars.map(|var| self.lowered.sized_range(&ranges[var])).collect()
    }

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
        let (loads, _) = lowered.loads(lowered.nest.instances[self.instance].stage);
        for producer in lowered.fresh_producers(self.instance) {
            let (buffer, computed) = (Buffer::Func(producer.func), self.stored_box(producer.stages.start));
            for (index, _) in loads.get(&buffer).into_iter().flatten() {
                let read = index.iter().map(|index| lowered.at_loops(&self.store, index)).collect_vec();
                let is_stale = is_inside(&read, &computed).not();
                found.push((Damage::StaleRead(buffer, read), is_stale));
            }
        }
        found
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

    /// For each read of the func: that it takes the element in this iteration or a later one, for a value that is needed.
    fn later_reads(&self, element: &[Index]) -> Vec<(InstanceId, Question)> {
        let (lowered, buffer) = (self.lowered, Buffer::Func(self.production.func));
        let later =
            |index: &Index| index.substituted(&|var| self.is_free(var).then(|| Index::var(var + LATER)));
        let is_here = |id: &&InstanceId| {
            lowered.nest.is_within(Some(lowered.nest.instances[**id].innermost()), self.production.site)
        };
        let mut questions = Vec::new();
        for &reader in lowered.nest.readers(buffer).iter().filter(is_here) {
            let (own, store) = (&lowered.nest.instances[reader], lowered.store(reader));
            let runs = lowered.iterations(reader).and(store.masks());
            let asked = lowered.sized_region(&lowered.nest.productions[own.production].asked);
            let needed = lowered.needed(Buffer::Func(own.stage.func), own.stage.stage).unwrap_or_default();
            let pure = (0..asked.len()).filter(|dimension| self.definition(reader).is_pure_in(*dimension));
            let is_wanted = pure.flat_map(|at| {
                [&asked, &needed]
                    .map(|region| is_inside(&store.site[at..=at], region.get(at..).unwrap_or(&[])))
            });
            let conditions = runs.constraints().chain(is_wanted).filter(Index::is_known);
            let matters = Question::default()
                .all(conditions.map(|condition| later(&condition)))
                .and(is_before(&self.position(LATER), &self.position(0)).not());
            for (index, _) in lowered.loads(own.stage).0.remove(&buffer).unwrap_or_default() {
                let read = index.iter().map(|index| later(&lowered.at_loops(&store, index))).collect_vec();
                questions.push((reader, matters.clone().equal(&read, element)));
            }
        }
        questions
    }

    /// The element is fresh in an iteration in which the func is not computed.
    fn skips(&self, element: &[Index]) -> Question {
        let mut site = self.site();
        let guards = std::mem::take(&mut site.conditions);
        Question::from(&site)
            .and(all_of(guards.into_iter()).with_data_as(&|id| DATA + id).not())
            .and(is_inside(&self.slid_indices(element), &self.slid_ranges(self.instance)))
    }

    /// An answer for which no tail stores the element before it is read.
    fn never_stored(
        &self,
        mut question: Question,
        element: &[Index],
        solver: &Solver,
    ) -> Answer<Option<Witness>> {
        let (lowered, nest) = (self.lowered, &self.lowered.nest);
        let stores = |id: InstanceId| {
            let store = lowered.store(id);
            let runs = lowered.iterations(id).and(store.masks());
            let conditions = runs.constraints().map(|condition| condition.with_data_as(&|id| DATA + id));
            Question::default().all(conditions).equal(&store.site, element)
        };
        let in_time = stores(self.instance).and(is_before(&self.position(LATER), &self.position(0)).not());
        // An earlier stage of the consumer may have computed it into the same buffer, where folding may or may not keep it.
        let copies = nest.productions_of[self.production.func].iter().map(|copy| &nest.productions[*copy]);
        let earlier = copies.filter(|copy| copy.store_site == self.production.store_site);
        let earlier = earlier.map(|copy| copy.stages.start).filter(|id| *id < self.instance);
        let earlier = earlier.map(stores).collect_vec();
        for _ in 0..MAX_TRIES {
            let Some(witness) = question.answer(solver)? else { return Ok(None) };
            let is_fixed = |var| {
                (EARLIER..DATA).contains(&var)
                    || (!self.is_free(var) && nest.is_within(self.production.site, Some(var)))
            };
            let never = |stores: &Question| {
                stores.rewritten(|index| witness.fix(index, is_fixed)).is_impossible(solver)
            };
            if never(&in_time)? {
                let is_new = earlier.iter().all(|stores| never(stores) == Ok(true));
                return if is_new { Ok(Some(witness)) } else { Err(Unknown::NoClosedForm) };
            }
            let indices = self.slid_indices(element);
            let is_same = all_of(indices.iter().zip(witness.at(&indices)).map(|(a, b)| a.equals(&b)));
            question = question.and(is_same.not());
        }
        Err(Unknown::Budget)
    }

    fn describe_skip(&self, reader: InstanceId, element: &[Index], witness: &Witness) -> String {
        let lowered = self.lowered;
        let value = |var| witness.var(if self.is_free(var) { var + LATER } else { var }).to_string();
        let reason = match self.production.overtaken_by.map(|func| lowered.pipeline.name(Buffer::Func(func)))
        {
            Some(first) => format!(
                "Halide skips to warm up `{first}`, since that is stored further in; store the two at one level"
            ),
            None => "`where` skips".to_owned(),
        };
        format!(
            "{} is read at {}, but never computed{}: the sliding window takes it in at {}, which {reason}",
            lowered.element_text(Buffer::Func(self.production.func), &witness.at(element)),
            lowered.iteration_text(reader, &value),
            witness.sizes_text(),
            self.position_text(witness, 0, reader),
        )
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
