//! One store of a sliding func, and the conditions that every question about it is built from.

use itertools::Itertools;

use crate::schedule::Buffer;
use crate::schedule::definition::Definition;
use crate::schedule::index::{Index, Interval, Region, VarId, VarKind};
use crate::schedule::lowered::conditions::{Conditions, Solution, all_of};
use crate::schedule::lowered::domain::Domain;
use crate::schedule::lowered::loads::loads;
use crate::schedule::lowered::variant::{Store, Variant};
use crate::schedule::nest::{InstanceId, LoopId, Production};
use crate::solve::Answer;

/// Which of the iterations in a question is meant: `VarKind::Earlier`, `VarKind::Plain` or `VarKind::Later`.
pub(super) type When = fn(LoopId) -> VarKind;

pub(super) fn is_inside(element: &[Index], region: &[Interval]) -> Index {
    all_of(element.iter().zip(region).map(|(index, range)| (index - &range.min).min(&range.max - index)))
}

/// The first of the reads for which `ask` has a witness among those elements.
pub(super) fn first_read(
    reads: &[(InstanceId, Conditions)],
    elements: &Conditions,
    ask: impl Fn(Conditions) -> Answer<Option<Solution>>,
) -> Answer<Option<(InstanceId, Solution)>> {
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
pub(super) struct SlidingStore<'a> {
    pub(super) variant: &'a Variant,
    pub(super) instance: InstanceId,
    pub(super) production: &'a Production,
    pub(super) store: Store,
    /// Outermost first.
    pub(super) slid_loops: Vec<LoopId>,
}

impl<'a> SlidingStore<'a> {
    pub(super) fn new(variant: &'a Variant, instance: InstanceId) -> SlidingStore<'a> {
        let production = &variant.nest.productions[variant.nest.instances[instance].production];
        let store = variant.store_with_data(instance);
        let slid_loops = production.slides.iter().map(|slide| slide.over).collect();
        SlidingStore { variant, instance, production, store, slid_loops }
    }

    pub(super) fn definition(&self, instance: InstanceId) -> &'a Definition {
        self.variant.pipeline.definition(self.variant.nest.instances[instance].stage)
    }

    /// The iterations in which the func is computed.
    pub(super) fn site(&self) -> Domain {
        let (nest, production) = (&self.variant.nest, self.production);
        Domain::new(nest, &self.variant.bounds, production.site, nest.rank[production.func], None)
    }

    /// Whether two iterations that share a window may differ in it.
    pub(super) fn is_free(&self, var: VarId) -> bool {
        VarKind::of(var).is_data() || Some(var) > self.production.site || self.slid_loops.contains(&var)
    }

    pub(super) fn position_text(&self, witness: &Solution, when: When, from: InstanceId) -> String {
        let value =
            |id: &LoopId| format!("{} = {}", self.variant.loop_name(*id, from), witness.var(when(*id).id()));
        format!("`{}`", self.slid_loops.iter().map(value).join(", "))
    }

    pub(super) fn position(&self, when: When) -> Vec<Index> {
        self.slid_loops.iter().map(|id| when(*id).into()).collect()
    }

    /// The element's indices along the dimensions that slide.
    pub(super) fn slid_indices(&self, element: &[Index]) -> Vec<Index> {
        self.production.slides.iter().map(|slide| element[slide.dimension].clone()).collect()
    }

    /// What a stage is asked for along the dimensions that slide.
    pub(super) fn slid_ranges(&self, instance: InstanceId) -> Region {
        let ranges = &self.variant.nest.instances[instance].steps.ranges;
        let slides = self.production.slides.iter();
        let vars = slides.filter_map(|slide| self.definition(instance).pure_variable(slide.dimension));
        vars.map(|var| self.variant.sized_range(&ranges[var])).collect()
    }

    /// For each read of the func: that it takes the element in this iteration or a later one, for a value that is needed.
    pub(super) fn later_reads(&self, element: &[Index]) -> Vec<(InstanceId, Conditions)> {
        let (variant, buffer) = (self.variant, Buffer::Func(self.production.func));
        let later = |index: &Index| {
            index.substituted(&|var| self.is_free(var).then(|| VarKind::of(var).later().into()))
        };
        let is_here = |id: &&InstanceId| {
            variant.nest.is_within(Some(variant.nest.instances[**id].innermost()), self.production.site)
        };
        let mut questions = Vec::new();
        for &reader in variant.nest.readers(buffer).iter().filter(is_here) {
            let (own, store) = (&variant.nest.instances[reader], variant.store(reader));
            let runs = variant.iterations(reader).and(store.masks());
            let asked = variant.sized_region(&variant.nest.productions[own.production].asked);
            let needed = variant.needed(Buffer::Func(own.stage.func), own.stage.stage).unwrap_or_default();
            let pure = (0..asked.len()).filter(|dimension| self.definition(reader).is_pure_in(*dimension));
            let is_wanted = pure.flat_map(|at| {
                [&asked, &needed]
                    .map(|region| is_inside(&store.site[at..=at], region.get(at..).unwrap_or(&[])))
            });
            let conditions = runs.constraints().chain(is_wanted).filter(Index::is_known);
            let matters = Conditions::default()
                .all(conditions.map(|condition| later(&condition)))
                .not_before(self.position(VarKind::Later), self.position(VarKind::Plain));
            for (index, _) in loads(variant, own.stage).0.remove(&buffer).unwrap_or_default() {
                let read = index.iter().map(|index| later(&variant.at_loops(&store, index))).collect_vec();
                questions.push((reader, matters.clone().equal(&read, element)));
            }
        }
        questions
    }
}
