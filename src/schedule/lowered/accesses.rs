//! Says who goes out of bounds: the iteration that does it, and the directive that is to blame.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Lowered;
use super::regions::Touch;
use crate::schedule::definition::Read;
use crate::schedule::index::{Index, Interval, Names};
use crate::schedule::loops::Split;
use crate::schedule::nest::{InstanceId, Source};

use crate::schedule::{Buffer, Place, Remedy, StageId, Tail};
use crate::solve::Solver;

/// The most reads of one inlined func that are followed.
const MAX_PATHS: usize = 128;

/// One side of one dimension of a buffer.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) buffer: Buffer,
    pub(super) dimension: usize,
    pub(super) is_upper: bool,
}

impl Edge {
    /// How far `range` goes past `limit` on this side.
    pub(super) fn excess(self, range: &Interval, limit: &Interval) -> Index {
        if self.is_upper { &range.max - &limit.max } else { &limit.min - &range.min }
    }
}

/// An index of an access, and the tag of the read that it ends in.
pub(super) type Access = (Vec<Index>, Option<usize>);

pub(super) enum Culprit {
    /// A real access: the element and the iteration, in words, and the tag of its read.
    Access(String, Option<usize>),
    /// The box is wider than the accesses, which all stay inside.
    BoxOnly,
    Unknown,
}

impl Lowered {
    pub(super) fn culprit(&self, touch: &Touch, edge: Edge, limit: &Interval, solver: &Solver) -> Culprit {
        let store = self.store(touch.instance);
        let conditions = if touch.is_store { &store.store_conditions } else { &store.load_conditions };
        let domain = self.iterations(touch.instance).and(conditions.iter().map(|(condition, _)| condition));
        let (accesses, mut is_complete) = self.accesses(touch, edge.buffer);
        for (index, tag) in accesses {
            let index: Vec<Index> = index.iter().map(|index| store.of(&self.with_sizes(index))).collect();
            let excess = edge.excess(&Interval::point(index[edge.dimension].clone()), limit);
            let Some(peak) = domain.highest(&excess, solver) else { continue };
            let stays_inside = peak.value.as_const().is_some_and(|excess| excess <= 0);
            match peak.point.filter(|_| !stays_inside) {
                Some(point) => {
                    let value = |index: &Index| {
                        index.evaluate(&point).map_or("?".to_owned(), |value| value.to_string())
                    };
                    let element = format!(
                        "`{}({})`",
                        self.pipeline.name(edge.buffer),
                        index.iter().map(value).join(", ")
                    );
                    let iteration = self.iteration_text(touch.instance, &|id| {
                        point.get(id).map_or(0, |value| *value).to_string()
                    });
                    return Culprit::Access(
                        if iteration.is_empty() { element } else { format!("{element} at {iteration}") },
                        tag,
                    );
                }
                None => is_complete &= stays_inside,
            }
        }
        if is_complete { Culprit::BoxOnly } else { Culprit::Unknown }
    }

    /// `` `f(3, 4)` ``
    pub(super) fn element_text(&self, buffer: Buffer, index: &[Index]) -> String {
        format!("`{}({})`", self.pipeline.name(buffer), index.iter().map(Index::size_text).join(", "))
    }

    /// `` `yo = 1, yi = 3` ``, outermost first.
    pub(super) fn iteration_text(&self, instance: InstanceId, value: Names) -> String {
        let loops = self.nest.between(None, Some(self.nest.instances[instance].innermost()));
        let text =
            loops.iter().map(|id| format!("{} = {}", self.loop_name(*id, instance), value(*id))).join(", ");
        if text.is_empty() { text } else { format!("`{text}`") }
    }

    /// The accesses behind a touch, over the stage's variables, and whether those are all.
    fn accesses(&self, touch: &Touch, buffer: Buffer) -> (Vec<Access>, bool) {
        let instance = &self.nest.instances[touch.instance];
        let (mut loads, is_complete) =
            if touch.is_store { (BTreeMap::new(), true) } else { self.loads(instance.stage) };
        let mut accesses = loads.remove(&buffer).unwrap_or_default();
        if buffer == Buffer::Func(instance.stage.func)
            && (touch.is_store || !instance.body.in_blends.is_empty())
        {
            accesses.push((self.pipeline.definition(instance.stage).site.clone(), None));
        }
        (accesses, is_complete)
    }

    /// What a stage reads of each buffer that is stored, with inlined funcs written in, and whether that is all.
    pub(super) fn loads(&self, stage: StageId) -> (BTreeMap<Buffer, Vec<Access>>, bool) {
        let (mut pending, mut found) = (BTreeMap::<(usize, Source), Vec<Access>>::new(), BTreeMap::new());
        // Consumers go first, so that each inlined func is opened once.
        let source = |read: &Read| (self.nest.rank_of(read.buffer), self.nest.source(&self.pipeline, read));
        for read in &self.pipeline.definition(stage).reads {
            pending.entry(source(read)).or_default().push((read.index.clone(), Some(read.tag)));
        }
        let mut is_complete = true;
        while let Some(((_, (buffer, element)), accesses)) = pending.pop_last() {
            let mut accesses: Vec<Access> =
                accesses.into_iter().unique_by(|(index, _)| index.clone()).collect();
            if accesses.len() > MAX_PATHS {
                // The first and last reads of a stencil are those that go furthest.
                accesses.drain(MAX_PATHS / 2..accesses.len() - MAX_PATHS / 2);
                is_complete = false;
            }
            match buffer {
                Buffer::Func(func) if self.nest.is_inlined[func] => {
                    let reads =
                        self.pipeline.funcs[func].stages[0].reads.iter().filter(|read| read.is_in(element));
                    for ((outer, _), read) in accesses.iter().cartesian_product(reads) {
                        let index =
                            read.index.iter().map(|index| index.substituted(&|var| outer.get(var).cloned()));
                        pending.entry(source(read)).or_default().push((index.collect(), Some(read.tag)));
                    }
                }
                _ => drop(found.insert(buffer, accesses)),
            }
        }
        (found, is_complete)
    }

    /// The directive that makes a stage go further than the definitions need, with the reason and a cure.
    pub(super) fn blame(&self, touch: &Touch, edge: Edge) -> Option<(Place, String, Option<Remedy>)> {
        let (accesses, _) = self.accesses(touch, edge.buffer);
        let moved = accesses
            .iter()
            .flat_map(|(index, _)| index[edge.dimension].vars())
            .fold(0u64, |roots, var| roots | 1 << var);
        let consumers = self
            .nest
            .outwards(self.nest.site_of(touch.instance))
            .map(|id| (self.nest.loops[id].instance, u64::MAX));
        let later = (0..touch.instance).rev().map(|instance| (instance, u64::MAX));
        let suspects = [(touch.instance, moved)].into_iter().chain(consumers.dedup());
        let of_split = |(instance, roots)| self.overrun(instance, roots, touch.is_store, edge.is_upper);
        let of_limit = |(instance, _): (InstanceId, u64)| {
            let func = self.nest.instances[instance].stage.func;
            let limit = self.schedule.funcs[func].limits.iter().find(|limit| limit.kind.widens())?;
            let reason = format!("this widens what `{}` computes", self.pipeline.funcs[func].name);
            Some((Place::Directive(limit.directive, None), reason, None))
        };
        suspects.clone().find_map(of_split).or_else(|| suspects.chain(later).find_map(of_limit))
    }

    fn overrun(
        &self,
        instance: InstanceId,
        roots: u64,
        is_store: bool,
        is_upper: bool,
    ) -> Option<(Place, String, Option<Remedy>)> {
        let instance = &self.nest.instances[instance];
        let loops = self.schedule.loops(instance.stage);
        let reason = |split: &Split| {
            let (extent, factor) =
                (self.sized(&instance.steps.ranges[split.old].extent()), self.sized(&split.factor));
            let is_own = split.old < self.pipeline.definition(instance.stage).variables.len();
            let is_masked =
                is_own && split.tail == if is_store { Tail::PredicateStores } else { Tail::PredicateLoads };
            let (name, tail, size) = (&loops.vars[split.old].name, split.tail.name(), factor.size_text());
            if split.tail.shifts() {
                let starts_early = !(&extent - &factor).is_non_negative();
                starts_early.then(|| {
                    (
                        !is_upper,
                        format!("`{tail}` starts before the first `{name}` when there are fewer than {size}"),
                    )
                })
            } else {
                let overruns =
                    !split.tail.guards() && !is_masked && extent.modulo(&factor).as_const() != Some(0);
                overruns.then(|| (is_upper, format!("`{tail}` rounds `{name}` up to a multiple of {size}")))
            }
        };
        let suspects = loops
            .uneven_splits(&instance.steps.even)
            .filter(|split| loops.vars[split.old].roots & roots != 0)
            .filter_map(|split| Some((split.directive, reason(split)?)));
        let (directive, (_, reason)) = suspects.min_by_key(|(_, (fits_side, _))| !fits_side)?;
        Some((Place::Directive(directive, None), reason, Some(Remedy::UseTail(directive, Tail::GuardWithIf))))
    }
}
