//! What a func costs under a schedule: points computed against points needed, memory, and strides.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::loads::loads;
use super::operations::operations;
use super::print::{extents_text, region_text};
use super::regions::overall;
use super::storage::{Allocation, allocation};
use super::variant::Variant;
use crate::schedule::index::{Index, Interval};
use crate::schedule::nest::{InstanceId, LoopId};
use crate::schedule::{Buffer, FuncId, Measure, Name, StageId};
use crate::solve::Solver;

/// Each part is `None` where it is not known. Boxes and sizes are printed.
#[derive(Debug, Default)]
pub(crate) struct Costs {
    /// What the outputs need by the definitions alone, and its volume.
    pub(crate) required: Option<String>,
    pub(crate) points_needed: Option<u128>,
    /// What is computed, or read if the buffer is not stored, and whether that is exact or an upper bound.
    pub(crate) region: Option<(String, bool)>,
    /// How many times the body of each stage runs.
    pub(crate) points: Vec<Option<u128>>,
    pub(crate) memory: Option<Allocated>,
    /// The loops that a window slides over, each with the dimension that moves.
    pub(crate) slides: Vec<(String, Name)>,
    pub(crate) strides: Vec<Strides>,
}

#[derive(Debug)]
pub(crate) struct Allocated {
    pub(crate) extents: String,
    pub(crate) dimensions: usize,
    pub(crate) elements: Option<u128>,
    pub(crate) is_exact: bool,
    pub(crate) folded: Vec<Name>,
    /// The loop that has an allocation in each iteration.
    pub(crate) per: Option<String>,
}

/// How far each access of a stage moves in memory when its innermost loop steps.
#[derive(Debug)]
pub(crate) struct Strides {
    pub(crate) stage: StageId,
    pub(crate) innermost: Name,
    /// The store, then the reads, each with its stride in elements if that is the same in every iteration.
    pub(crate) accesses: Vec<(String, Option<String>)>,
}

pub(super) fn costs(variant: &Variant, buffer: Buffer, solver: &Solver) -> Costs {
    let required = variant.needed(buffer, 0).filter(|region| region.iter().all(Interval::is_known));
    let region = overall(variant, buffer, solver).filter(|(region, _)| region.iter().all(Interval::is_known));
    let mut costs = Costs {
        points_needed: required.as_ref().and_then(|region| volume(region.iter().map(Interval::extent))),
        required: required.as_deref().map(region_text),
        region: region.map(|(region, is_exact)| (region_text(&region), is_exact)),
        ..Costs::default()
    };
    let (Buffer::Func(func), true) = (buffer, variant.is_certain(buffer)) else { return costs };
    let Some(&first) = variant.nest.productions_of[func].first() else {
        costs.points.push(inlined_points(variant, func, solver));
        return costs;
    };
    let (production, arguments) = (&variant.nest.productions[first], &variant.pipeline.funcs[func].arguments);
    for (stage, instance) in production.stages.clone().enumerate() {
        let copies = variant.nest.productions_of[func]
            .iter()
            .map(|id| variant.nest.productions[*id].stages.start + stage);
        costs.points.push(
            copies
                .map(|copy| {
                    variant
                        .iterations(copy)
                        .count(solver)
                        .filter(|_| !variant.nest.counted_twice.contains(&func))
                })
                .try_fold(0u128, |sum, count| sum.checked_add(count?)),
        );
        costs.strides.extend(strides(variant, instance, solver));
    }
    let outside = |id: LoopId| variant.loop_name(id, production.stages.start);
    costs.slides = production
        .slides
        .iter()
        .map(|slide| (outside(slide.over), arguments[slide.dimension].clone()))
        .collect();
    costs.memory = allocation(variant, first, solver)
        .filter(|own| own.extents.iter().all(Index::is_known))
        .map(|own| Allocation {
            extents: own.extents.into_iter().chain(own.ring).collect(),
            ring: None,
            ..own
        })
        .map(|own| Allocated {
            extents: extents_text(&own.extents),
            dimensions: own.extents.len(),
            elements: volume(own.extents.iter().cloned()),
            is_exact: own.is_exact,
            folded: own.folded.iter().map(|dimension| arguments[*dimension].clone()).collect(),
            per: production.hoist_site.map(outside),
        });
    costs
}

/// Once for each different point, in each iteration of the stages that it is written into.
fn inlined_points(variant: &Variant, func: FuncId, solver: &Solver) -> Option<u128> {
    variant.nest.readers(Buffer::Func(func)).iter().try_fold(0u128, |sum, reader| {
        let points = operations(variant, variant.nest.instances[*reader].stage)?
            .evaluations
            .remove(&func)
            .unwrap_or(0);
        sum.checked_add(points.checked_mul(variant.iterations(*reader).count(solver)?)?)
    })
}

fn strides(variant: &Variant, instance: InstanceId, solver: &Solver) -> Option<Strides> {
    let own = &variant.nest.instances[instance];
    let has_trips = |id: &LoopId| variant.bounds[*id].range.min != variant.bounds[*id].range.max;
    let innermost = own.loops.clone().rfind(has_trips)?;
    let names = &|var: usize| variant.pipeline.definition(own.stage).variables[var].name.to_string();
    let describe = |(buffer, index, stride): (Buffer, Vec<Index>, Option<Index>)| {
        let text = format!(
            "{}({})",
            variant.pipeline.name(buffer),
            index.iter().map(|index| index.text(names)).join(", ")
        );
        (text, stride.map(|stride| stride.size_text()))
    };
    let accesses = strides_along(variant, instance, innermost, solver).into_iter().map(describe).collect();
    Some(Strides { stage: own.stage, innermost: variant.nest.loops[innermost].name.clone(), accesses })
}

/// How much an index over loops grows when one of them steps, if that is always the same.
pub(super) fn step_along(index: &Index, id: LoopId) -> Option<Index> {
    let index = index.with(id, &Index::var(id));
    let step = index.with(id, &(Index::var(id) + 1)) - &index;
    (index.is_known() && !step.has_vars()).then_some(step)
}

/// The store and the reads of a stage, over its variables, each with how many elements it moves when the loop steps.
pub(super) fn strides_along(
    variant: &Variant,
    instance: InstanceId,
    over: LoopId,
    solver: &Solver,
) -> Vec<(Buffer, Vec<Index>, Option<Index>)> {
    let (stage, store) = (variant.nest.instances[instance].stage, variant.store(instance));
    let (loads, _) = loads(variant, stage);
    let reads =
        loads.iter().flat_map(|(buffer, accesses)| accesses.iter().map(|(index, _)| (*buffer, index)));
    let is_stored = |(buffer, _): &(Buffer, _)| !matches!(buffer, Buffer::Func(func) if variant.pipeline.funcs[*func].is_anonymous);
    let accesses =
        std::iter::once((Buffer::Func(stage.func), &variant.pipeline.definition(stage).site)).chain(reads);
    let mut layouts = FxHashMap::default();
    let with_stride = |(buffer, index): (Buffer, &Vec<Index>)| {
        let index = index.iter().map(|index| variant.with_sizes(index)).collect_vec();
        let stride =
            layouts.entry(buffer).or_insert_with(|| layout(variant, buffer, solver)).as_ref().and_then(
                |layout| {
                    let mut parts = index.iter().zip(layout);
                    parts.try_fold(Index::default(), |sum, (index, stride)| {
                        Some(sum + step_along(&store.of(index), over)?.times(stride))
                    })
                },
            );
        (buffer, index, stride.filter(Index::is_known))
    };
    accesses.unique().filter(is_stored).map(with_stride).collect()
}

/// The stride of each dimension. Inputs and outputs are taken to be dense, around what `set_stride` says of them.
fn layout(variant: &Variant, buffer: Buffer, solver: &Solver) -> Option<Vec<Index>> {
    let given = || {
        variant
            .sized_region(&variant.pipeline.unsized_region(buffer))
            .iter()
            .map(Interval::extent)
            .collect_vec()
    };
    let (extents, order) = match buffer {
        Buffer::Func(func) if !variant.pipeline.funcs[func].is_output() => {
            let allocation = allocation(variant, *variant.nest.productions_of[func].first()?, solver)?;
            (allocation.extents, variant.schedule.funcs[func].storage.clone())
        }
        _ => (given(), (0..variant.pipeline.dimensions(buffer)?).collect()),
    };
    let constrained =
        |dimension| variant.sizes.get(&variant.pipeline.measure(buffer, dimension, Measure::Stride));
    let (mut strides, mut next) = (vec![Index::default(); extents.len()], Index::from(1));
    for dimension in order {
        strides[dimension] = constrained(dimension).unwrap_or(&next).clone();
        next = strides[dimension].times(&extents[dimension]);
    }
    Some(strides)
}

pub(super) fn volume(mut extents: impl Iterator<Item = Index>) -> Option<u128> {
    extents.try_fold(1u128, |product, extent| {
        product.checked_mul(extent.as_const()?.max(0).cast_unsigned().into())
    })
}
