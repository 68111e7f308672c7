//! Elements that a sliding window never takes in: a guard skips the one iteration in which they are fresh, or the warm-up
//! starts past them.

use itertools::Itertools;

use super::{EARLIER, ELEMENT, LATER, Window, first_read, is_inside};
use crate::schedule::Buffer;
use crate::schedule::index::Index;
use crate::schedule::lowered::Lowered;
use crate::schedule::lowered::question::{DATA, Question, Witness, all_of, is_before};
use crate::schedule::nest::{InstanceId, LoopId, Slide};
use crate::solve::{Answer, Solver, Unknown};

/// How many missed elements are tried that a tail turns out to compute.
const MAX_TRIES: usize = 16;

impl Lowered {
    /// Whether a guard could skip an iteration on which later ones rely. Those of tails skip only the last ones.
    pub(in crate::schedule::lowered) fn may_skip_window(&self, id: InstanceId) -> bool {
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
    pub(in crate::schedule::lowered) fn skipped_window(
        &self,
        id: InstanceId,
        solver: &Solver,
    ) -> Answer<Option<String>> {
        let window = Window::new(self, id);
        let element = window.any_element();
        let (reads, skips) = (window.later_reads(&element), window.skips(&element));
        let found = first_read(&reads, &skips, |read| window.never_stored(read, &element, solver))?;
        let cause = match window.production.overtaken_by.map(|func| self.pipeline.name(Buffer::Func(func))) {
            Some(first) => format!(
                "Halide skips to warm up `{first}`, since that is stored further in; store the two at one level"
            ),
            None => "`where` skips".to_owned(),
        };
        Ok(found.map(|(reader, witness)| {
            let (read, fresh) =
                (window.read_text(reader, &witness), window.position_text(&witness, 0, reader));
            format!("{read}, but never computed: the sliding window takes it in at {fresh}, which {cause}")
        }))
    }

    /// Describes an element that is read, though it lies at or under the slide's floor.
    pub(in crate::schedule::lowered) fn cold_window(
        &self,
        id: InstanceId,
        slide: &Slide,
        solver: &Solver,
    ) -> Answer<Option<String>> {
        let (window, Some(floor)) = (Window::new(self, id), &slide.floor) else { return Ok(None) };
        let element = window.any_element();
        let height = &element[slide.dimension] * if slide.moves_up { 1 } else { -1 };
        let is_under = Question::from(&window.site()).and(self.sized(&floor.level) - height);
        let found = first_read(&window.later_reads(&element), &is_under, |read| {
            if floor.is_sure { window.never_stored(read, &element, solver) } else { read.answer(solver) }
        })?;
        let verdict = if floor.is_sure { "is never" } else { "may never be" };
        Ok(found.map(|(reader, witness)| {
            format!(
                "{}, but {verdict} computed: Halide 21 warms a sliding window up too late where only some of its reads are clamped; clamp all of them on both sides, as `repeat_edge` does",
                window.read_text(reader, &witness)
            )
        }))
    }
}

impl Window<'_> {
    fn any_element(&self) -> Vec<Index> {
        (0..self.store.site.len()).map(|dimension| Index::var(ELEMENT + dimension)).collect()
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
        let earlier = nest
            .sharing_buffer(self.production)
            .map(|copy| copy.stages.start)
            .filter(|id| *id < self.instance);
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

    fn read_text(&self, reader: InstanceId, witness: &Witness) -> String {
        let value = |var| witness.var(if self.is_free(var) { var + LATER } else { var }).to_string();
        format!(
            "{} is read at {}{}",
            self.lowered.element_text(Buffer::Func(self.production.func), &witness.at(&self.any_element())),
            self.lowered.iteration_text(reader, &value),
            witness.sizes_text(),
        )
    }
}
