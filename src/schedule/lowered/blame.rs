//! Says who goes out of bounds: the iteration that does it, and the directive that is to blame.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::loads::{Load, loads};
use super::regions::Touch;
use super::variant::Variant;
use crate::schedule::index::{Index, Interval};
use crate::schedule::loops::Split;
use crate::schedule::nest::InstanceId;
use crate::schedule::{Buffer, Place, Remedy, Tail};
use crate::solve::Solver;

/// One side of one dimension of a buffer.
#[derive(Clone, Copy)]
pub(super) struct BufferEdge {
    pub(super) buffer: Buffer,
    pub(super) dimension: usize,
    pub(super) is_upper: bool,
}

impl BufferEdge {
    /// How far `range` goes past `limit` on this side.
    pub(super) fn excess(self, range: &Interval, limit: &Interval) -> Index {
        if self.is_upper { &range.max - &limit.max } else { &limit.min - &range.min }
    }
}

pub(super) enum Culprit {
    /// A real access: the element and the iteration, in words, and the tag of its read.
    Access(String, Option<usize>),
    /// The box is wider than the accesses, which all stay inside.
    BoxOnly,
    Unknown,
}

pub(super) fn culprit(
    variant: &Variant,
    touch: &Touch,
    edge: BufferEdge,
    limit: &Interval,
    solver: &Solver,
) -> Culprit {
    let store = variant.store(touch.instance);
    let conditions = if touch.is_store { &store.store_conditions } else { &store.load_conditions };
    let domain = variant.iterations(touch.instance).and(conditions.iter().map(|(condition, _)| condition));
    let (accesses, mut is_complete) = accesses(variant, touch, edge.buffer);
    for (index, tag) in accesses {
        let index: Vec<Index> = index.iter().map(|index| store.of(&variant.with_sizes(index))).collect();
        let excess = edge.excess(&Interval::point(index[edge.dimension].clone()), limit);
        let Some(peak) = domain.highest(&excess, solver) else { continue };
        let stays_inside = peak.value.as_const().is_some_and(|excess| excess <= 0);
        match peak.point.filter(|_| !stays_inside) {
            Some(point) => {
                let value =
                    |index: &Index| index.evaluate(&point).map_or("?".to_owned(), |value| value.to_string());
                let element = format!(
                    "`{}({})`",
                    variant.pipeline.name(edge.buffer),
                    index.iter().map(value).join(", ")
                );
                let iteration = variant.iteration_text(touch.instance, &|id| {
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

/// The accesses behind a touch, over the stage's variables, and whether those are all.
fn accesses(variant: &Variant, touch: &Touch, buffer: Buffer) -> (Vec<Load>, bool) {
    let instance = &variant.nest.instances[touch.instance];
    let (mut loads, is_complete) =
        if touch.is_store { (BTreeMap::new(), true) } else { loads(variant, instance.stage) };
    let mut accesses = loads.remove(&buffer).unwrap_or_default();
    if buffer == Buffer::Func(instance.stage.func) && (touch.is_store || !instance.body.in_blends.is_empty())
    {
        accesses.push((variant.pipeline.definition(instance.stage).site.clone(), None));
    }
    (accesses, is_complete)
}

/// The directive that makes a stage go further than the definitions need, with the reason and a cure.
pub(super) fn blame(
    variant: &Variant,
    touch: &Touch,
    edge: BufferEdge,
) -> Option<(Place, String, Option<Remedy>)> {
    let (accesses, _) = accesses(variant, touch, edge.buffer);
    let moved = accesses
        .iter()
        .flat_map(|(index, _)| index[edge.dimension].vars())
        .fold(0u64, |roots, var| roots | 1 << var);
    let consumers = variant
        .nest
        .outwards(variant.nest.site_of(touch.instance))
        .map(|id| (variant.nest.loops[id].instance, u64::MAX));
    let later = (0..touch.instance).rev().map(|instance| (instance, u64::MAX));
    let suspects = [(touch.instance, moved)].into_iter().chain(consumers.dedup());
    let of_split = |(instance, roots)| overrun(variant, instance, roots, touch.is_store, edge.is_upper);
    let of_limit = |(instance, _): (InstanceId, u64)| {
        let func = variant.nest.instances[instance].stage.func;
        let limit = variant.schedule.funcs[func].limits.iter().find(|limit| limit.kind.widens())?;
        let reason = format!(
            "this directive makes `{}` compute more than is needed",
            variant.pipeline.funcs[func].name
        );
        Some((Place::Directive(limit.directive, None), reason, None))
    };
    suspects.clone().find_map(of_split).or_else(|| suspects.chain(later).find_map(of_limit))
}

fn overrun(
    variant: &Variant,
    instance: InstanceId,
    roots: u64,
    is_store: bool,
    is_upper: bool,
) -> Option<(Place, String, Option<Remedy>)> {
    let instance = &variant.nest.instances[instance];
    let loops = variant.schedule.loops(instance.stage);
    let reason = |split: &Split| {
        let (extent, factor) =
            (variant.sized(&instance.steps.ranges[split.old].extent()), variant.sized(&split.factor));
        let is_own = split.old < variant.pipeline.definition(instance.stage).variables.len();
        let is_masked =
            is_own && split.tail == if is_store { Tail::PredicateStores } else { Tail::PredicateLoads };
        let (name, tail, size) = (&loops.vars[split.old].name, split.tail.name(), factor.size_text());
        if split.tail.shifts() {
            let starts_early = !(&extent - &factor).is_non_negative();
            starts_early.then(|| {
                (
                    !is_upper,
                    format!("`{tail}` starts its tile before the first `{name}` when that loop has fewer than {size} values"),
                )
            })
        } else {
            let overruns = !split.tail.guards() && !is_masked && extent.modulo(&factor).as_const() != Some(0);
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
