//! The limits of the machine that a schedule runs on: lanes in a vector, and threads in a GPU block.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::variant::Variant;
use crate::schedule::nest::LoopId;
use crate::schedule::{Finding, FindingKind, LoopKind, Place};

/// Halide keeps the number of lanes in 16 bits.
const MAX_LANES: i64 = 65_535;
/// What CUDA, Metal and Direct3D allow.
const MAX_THREADS: i64 = 1024;

pub(super) fn findings(variant: &Variant) -> Vec<Finding> {
    lanes(variant).chain(threads(variant)).unique_by(|finding| finding.place).collect()
}

fn of_kind(variant: &Variant, is_wanted: fn(LoopKind) -> bool) -> impl Iterator<Item = LoopId> {
    variant.nest.loops.iter().positions(move |own| is_wanted(own.kind))
}

fn product(extents: impl Iterator<Item = i64>) -> i64 {
    extents.fold(1, i64::saturating_mul)
}

fn lanes(variant: &Variant) -> impl Iterator<Item = Finding> {
    let nest = &variant.nest;
    let count = move |from| {
        let vectors = nest.outwards(from).filter(|id| nest.loops[*id].kind == LoopKind::Vectorized);
        product(vectors.filter_map(|id| nest.bounds[id].range.extent().as_const()))
    };
    let is_first_past =
        move |id: &LoopId| count(Some(*id)) > MAX_LANES && count(nest.loops[*id].parent) <= MAX_LANES;
    of_kind(variant, |kind| kind == LoopKind::Vectorized).filter(is_first_past).filter_map(move |id| {
        let message = format!("with `{}`, a vector has {} lanes, and Halide allows {MAX_LANES}; vectorize fewer or shorter loops", nest.loops[id].name, count(Some(id)));
        Some(Finding::new(FindingKind::IllegalLoopKind, Place::Directive(nest.loops[id].marked_by?, None), message))
    })
}

/// Along each axis, a block is as wide as the widest loop of any func in the kernel. The innermost loop is the first axis.
fn threads(variant: &Variant) -> impl Iterator<Item = Finding> {
    let nest = &variant.nest;
    let is_thread = |kind| matches!(kind, LoopKind::GpuThread | LoopKind::GpuLane);
    let (mut axes, mut kernels) =
        (FxHashMap::<LoopId, usize>::default(), FxHashMap::<LoopId, [(i64, LoopId); 3]>::default());
    for id in of_kind(variant, is_thread).collect_vec().into_iter().rev() {
        let (axis, around) = (axes.get(&id).copied().unwrap_or(0), nest.outwards(nest.loops[id].parent));
        if let Some(outer) = around.clone().find(|outer| is_thread(nest.loops[*outer].kind)) {
            axes.entry(outer).and_modify(|own| *own = (axis + 1).max(*own)).or_insert(axis + 1);
        }
        let kernel = around.filter(|outer| nest.loops[*outer].kind == LoopKind::GpuBlock).last();
        if let Some((kernel, extent)) = kernel.zip(variant.most_trips(id)).filter(|_| axis < 3) {
            let widest = &mut kernels.entry(kernel).or_insert([(1, id); 3])[axis];
            *widest = (extent, id).max(*widest);
        }
    }
    kernels.into_iter().sorted_by_key(|(kernel, _)| *kernel).filter_map(|(kernel, axes)| {
        let count = Some(product(axes.iter().map(|(extent, _)| *extent))).filter(|count| *count > MAX_THREADS)?;
        let (name, shape) = (&variant.pipeline.funcs[nest.owner(kernel)].name, axes.iter().map(|(extent, _)| extent).filter(|extent| **extent > 1).join(" x "));
        let total = if axes.iter().any(|(extent, _)| *extent == count) { String::new() } else { format!(" = {count}") };
        let message = format!("a block of the kernel `{name}` has {shape}{total} threads, and most GPUs launch at most {MAX_THREADS}; use smaller tiles");
        Some(Finding::new(FindingKind::TooManyThreads, Place::Directive(nest.loops[axes.iter().max()?.1].marked_by?, None), message))
    })
}
