//! What a func costs under a schedule: points computed against points needed, memory, and strides.

use super::loads::loads;
use super::regions::overall;
use super::storage::allocation;
use itertools::Itertools;

use super::print::{extents_text, region_text};
use super::variant::Variant;
use crate::schedule::index::{Index, Interval};
use crate::schedule::nest::{InstanceId, LoopId};
use crate::schedule::{Buffer, FuncId, Name, StageId};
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
                .map(|copy| variant.iterations(copy).count(solver))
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
        .map(|own| Allocated {
            extents: extents_text(&own.extents),
            elements: volume(own.extents.iter().cloned()),
            is_exact: own.is_exact,
            folded: own.folded.iter().map(|dimension| arguments[*dimension].clone()).collect(),
            per: production.store_site.map(outside),
        });
    costs
}

/// Once for each read that is written differently, in each iteration of what reads it.
fn inlined_points(variant: &Variant, func: FuncId, solver: &Solver) -> Option<u128> {
    let mut points = vec![Some(0u128); variant.pipeline.funcs.len()];
    let mut reaches = vec![false; points.len()];
    reaches[func] = true;
    let consumers = &variant.nest.order[variant.nest.rank[func]..];
    for &other in consumers {
        reaches[other] = variant.nest.is_inlined[other]
            && variant.pipeline.producers(other).any(|producer| reaches[producer]);
    }
    let add = |points: &mut [Option<u128>], stage: StageId, times: Option<u128>| {
        for read in
            variant.pipeline.definition(stage).reads.iter().unique_by(|read| (read.buffer, &read.index))
        {
            if let Buffer::Func(producer) = read.buffer {
                points[producer] =
                    points[producer].zip(times).and_then(|(sum, times)| sum.checked_add(times));
            }
        }
    };
    for reader in variant.nest.readers(Buffer::Func(func)) {
        add(&mut points, variant.nest.instances[*reader].stage, variant.iterations(*reader).count(solver));
    }
    for &other in consumers.iter().rev().filter(|other| reaches[**other]) {
        let times = points[other];
        add(&mut points, StageId { func: other, stage: 0 }, times);
    }
    points[func]
}

fn strides(variant: &Variant, instance: InstanceId, solver: &Solver) -> Option<Strides> {
    let (own, store) = (&variant.nest.instances[instance], variant.store(instance));
    let has_trips = |id: &LoopId| variant.bounds[*id].range.min != variant.bounds[*id].range.max;
    let innermost = own.loops.clone().rfind(has_trips)?;
    let definition = variant.pipeline.definition(own.stage);
    let (loads, _) = loads(variant, own.stage);
    let reads =
        loads.iter().flat_map(|(buffer, accesses)| accesses.iter().map(|(index, _)| (*buffer, index)));
    let is_stored = |(buffer, _): &(Buffer, _)| !matches!(buffer, Buffer::Func(func) if variant.pipeline.funcs[*func].is_anonymous);
    let accesses = std::iter::once((Buffer::Func(own.stage.func), &definition.site))
        .chain(reads)
        .unique()
        .filter(is_stored)
        .collect_vec();
    let layouts: Vec<(Buffer, _)> = accesses
        .iter()
        .map(|(buffer, _)| *buffer)
        .unique()
        .map(|buffer| (buffer, layout(variant, buffer, solver)))
        .collect();
    let describe = |(buffer, index): &(Buffer, &Vec<Index>)| {
        let index = index.iter().map(|index| variant.with_sizes(index)).collect_vec();
        let names = &|var: usize| definition.variables[var].name.to_string();
        let text = format!(
            "{}({})",
            variant.pipeline.name(*buffer),
            index.iter().map(|index| index.text(names)).join(", ")
        );
        let step = |index: &Index| {
            let index = store.of(index).with(innermost, &Index::var(innermost));
            let step = index.with(innermost, &(Index::var(innermost) + 1)) - &index;
            (index.is_known() && !step.has_vars()).then_some(step)
        };
        let layout = layouts.iter().find(|(own, _)| own == buffer).and_then(|(_, layout)| layout.as_ref());
        let stride = layout.and_then(|layout: &Vec<Index>| {
            index
                .iter()
                .zip(layout)
                .try_fold(Index::default(), |sum, (index, stride)| Some(sum + step(index)?.times(stride)))
        });
        (text, stride.filter(Index::is_known).map(|stride| stride.size_text()))
    };
    Some(Strides {
        stage: own.stage,
        innermost: variant.nest.loops[innermost].name.clone(),
        accesses: accesses.iter().map(describe).collect(),
    })
}

/// The stride of each dimension, taking inputs and outputs to be dense.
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
    let (mut strides, mut next) = (vec![Index::default(); extents.len()], Index::from(1));
    for dimension in order {
        strides[dimension] = next.clone();
        next = next.times(&extents[dimension]);
    }
    Some(strides)
}

fn volume(mut extents: impl Iterator<Item = Index>) -> Option<u128> {
    extents.try_fold(1u128, |product, extent| {
        product.checked_mul(extent.as_const()?.max(0).cast_unsigned().into())
    })
}
