//! The ways in which a sliding window comes to hold a wrong value, and the terms in which they are put to the prover.

mod gaps;
mod spoilt;

use itertools::Itertools;

use super::domain::Domain;
use super::question::{DATA, Question, Witness, all_of, is_before};
use super::{Lowered, Store};
use crate::schedule::Buffer;
use crate::schedule::definition::Definition;
use crate::schedule::index::{Index, Interval, Region, VarId};
use crate::schedule::nest::{InstanceId, LoopId, Production};
use crate::solve::Answer;

/// Where the numbers begin for the iteration that computed an element, for one that reads it, for the variables of
/// another stage, and for the indices of an element.
const EARLIER: VarId = 1 << 26;
const LATER: VarId = 2 << 26;
const OTHER_STAGE: VarId = 3 << 26;
const ELEMENT: VarId = 4 << 26;

fn is_inside(element: &[Index], region: &[Interval]) -> Index {
    all_of(element.iter().zip(region).map(|(index, range)| (index - &range.min).min(&range.max - index)))
}

/// The first of the reads for which `ask` has a witness among those elements.
fn first_read(
    reads: &[(InstanceId, Question)],
    elements: &Question,
    ask: impl Fn(Question) -> Answer<Option<Witness>>,
) -> Answer<Option<(InstanceId, Witness)>> {
    let mut outcome = Ok(None);
    for (reader, read) in reads {
        match ask(elements.clone().with(read.clone())) {
            Ok(Some(witness)) => return Ok(Some((*reader, witness))),
            Ok(None) => {}
            Err(why) => outcome = Err(why),
        }
    }
    outcome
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
        let store = lowered.store_with_data(instance);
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
}
