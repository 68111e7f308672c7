//! Elements that a sliding window never takes in: a guard skips the one iteration in which they are fresh, or the warm-up
//! starts past them.

use itertools::Itertools;

use super::sliding_store::{SlidingStore, first_read, is_inside};
use crate::schedule::Buffer;
use crate::schedule::index::{Index, VarKind};
use crate::schedule::lowered::conditions::{Conditions, Solution, all_of};
use crate::schedule::lowered::variant::Variant;
use crate::schedule::nest::{FloorCause, InstanceId, LoopId, Slide};
use crate::solve::{Answer, Solver, Unknown};

/// How many missed elements are tried that a tail turns out to compute.
const MAX_TRIES: usize = 16;

/// Whether a guard could skip an iteration on which later ones rely. Those of tails skip only the last ones.
pub(in crate::schedule::lowered) fn may_skip_window(variant: &Variant, id: InstanceId) -> bool {
    let production = &variant.nest.productions[variant.nest.instances[id].production];
    let may_rise = |guard: &Index| production.slides.iter().any(|slide| !guard.never_rises(slide.over));
    let is_skipped = |over: LoopId| {
        variant.nest.outwards(production.site).take_while(|id| *id >= over).any(|id| {
            let mut guards = variant.bounds[id].guards.iter().take_while(|guard| guard.after == 0);
            guards.any(|guard| may_rise(&guard.condition) || !guard.condition.is_known())
        })
    };
    let outermost = production.slides.first().filter(|_| id == production.stages.start);
    outermost.is_some_and(|slide| production.overtaken_by.is_some() || is_skipped(slide.over))
}

/// Describes an element that is read, though the iteration in which it is fresh is skipped.
pub(in crate::schedule::lowered) fn skipped_window(
    variant: &Variant,
    id: InstanceId,
    solver: &Solver,
) -> Answer<Option<String>> {
    let window = SlidingStore::new(variant, id);
    let element = window.any_element();
    let (reads, skips) = (window.later_reads(&element), window.skips(&element));
    let found = first_read(&reads, &skips, |read| window.never_stored(read, &element, solver))?;
    let cause = match window.production.overtaken_by.map(|func| variant.pipeline.name(Buffer::Func(func))) {
        Some(first) => format!(
            "Halide skips to warm up `{first}`, since that is stored further in; store the two at one level"
        ),
        None => "`where` skips".to_owned(),
    };
    Ok(found.map(|(reader, witness)| {
        let (read, fresh) =
            (window.read_text(reader, &witness), window.position_text(&witness, VarKind::Plain, reader));
        format!("{read}, but never computed: the sliding window takes it in at {fresh}, which {cause}")
    }))
}

/// Describes an element that is read, though it lies at or under the slide's floor.
pub(in crate::schedule::lowered) fn cold_window(
    variant: &Variant,
    id: InstanceId,
    slide: &Slide,
    solver: &Solver,
) -> Answer<Option<String>> {
    let (window, Some(floor)) = (SlidingStore::new(variant, id), &slide.floor) else { return Ok(None) };
    let element = window.any_element();
    let height = &element[slide.dimension] * if slide.moves_up { 1 } else { -1 };
    let is_under = Conditions::from(&window.site()).and(variant.sized(&floor.level) - height);
    let found = first_read(&window.later_reads(&element), &is_under, |read| {
        if floor.is_sure { window.never_stored(read, &element, solver) } else { read.answer(solver) }
    })?;
    let verdict = if floor.is_sure { "is never" } else { "may never be" };
    let cause = match floor.cause {
FloorCause::Clamp(_) => "Halide 21 warms a sliding window up too late where only some of its reads are clamped; clamp all of them on both sides, as `repeat_edge` does".to_owned(),
FloorCause::SkippedStart(other) => format!(
"Halide 21 fills this window in the loop's first iteration, then starts the loop earlier to warm up `{}` and skips this func there; let only one of the two slide over this loop",
variant.pipeline.funcs[other].name),
};
    Ok(found.map(|(reader, witness)| {
        format!("{}, but {verdict} computed: {cause}", window.read_text(reader, &witness))
    }))
}

impl SlidingStore<'_> {
    fn any_element(&self) -> Vec<Index> {
        (0..self.store.site.len()).map(|dimension| VarKind::Element(dimension).into()).collect()
    }

    /// The element is fresh in an iteration in which the func is not computed.
    fn skips(&self, element: &[Index]) -> Conditions {
        let mut site = self.site();
        let guards = std::mem::take(&mut site.conditions);
        Conditions::from(&site)
            .and(all_of(guards.into_iter()).with_data_as_vars().not())
            .and(is_inside(&self.slid_indices(element), &self.slid_ranges(self.instance)))
    }

    /// An answer for which no tail stores the element before it is read.
    fn never_stored(
        &self,
        mut question: Conditions,
        element: &[Index],
        solver: &Solver,
    ) -> Answer<Option<Solution>> {
        let (variant, nest) = (self.variant, &self.variant.nest);
        let stores = |id: InstanceId| {
            let store = variant.store(id);
            let runs = variant.iterations(id).and(store.masks());
            let conditions = runs.constraints().map(|condition| condition.with_data_as_vars());
            Conditions::default().all(conditions).equal(&store.site, element)
        };
        let in_time =
            stores(self.instance).not_before(self.position(VarKind::Later), self.position(VarKind::Plain));
        // An earlier stage of the consumer may have computed it into the same buffer, where folding may or may not keep it.
        let earlier = nest
            .sharing_buffer(self.production)
            .map(|copy| copy.stages.start)
            .filter(|id| *id < self.instance);
        let earlier = earlier.map(stores).collect_vec();
        for _ in 0..MAX_TRIES {
            let Some(witness) = question.answer(solver)? else { return Ok(None) };
            let is_fixed = |var| match VarKind::of(var) {
                VarKind::Plain(id) => !self.is_free(id) && nest.is_within(self.production.site, Some(id)),
                other => !other.is_data(),
            };
            let never = |stores: &Conditions| {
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

    fn read_text(&self, reader: InstanceId, witness: &Solution) -> String {
        let value = |var| {
            witness.var(if self.is_free(var) { VarKind::of(var).later().id() } else { var }).to_string()
        };
        format!(
            "{} is read at {}{}",
            self.variant.element_text(Buffer::Func(self.production.func), &witness.at(&self.any_element())),
            self.variant.iteration_text(reader, &value),
            witness.sizes_text(),
        )
    }
}
