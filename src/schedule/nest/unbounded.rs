//! Indices without bounds that reach a buffer through an inlined func.
//!
//! `g(idx(x))` with an `int32` input could be anywhere. That is fine if `g` is inlined and reads nothing at that index,
//! or clamps it first, as `repeat_edge` does. So only the nest can tell whether it is an error.

use rustc_hash::FxHashSet;

use super::tree::Nest;
use crate::schedule::definition::{BufferRead, unbounded_index};
use crate::schedule::index::Interval;
use crate::schedule::plan::LimitKind;
use crate::schedule::{Buffer, Finding, FindingKind, FuncId, Pipeline, Place, Schedule};

fn unbounded_reads<'a>(
    pipeline: &'a Pipeline,
    nest: &Nest,
) -> impl Iterator<Item = (FuncId, &'a BufferRead)> {
    let reads = |&func: &FuncId| {
        pipeline.funcs[func].stages.iter().flat_map(|stage| &stage.reads).map(move |read| (func, read))
    };
    nest.order.iter().rev().flat_map(reads).filter(|(_, read)| read.is_unbounded)
}

/// Whether Halide may know the func's region as constants while it compiles.
fn may_have_constant_region(pipeline: &Pipeline, schedule: &Schedule, func: FuncId) -> bool {
    let is_bound =
        schedule.funcs[func].limits.iter().any(|limit| matches!(limit.kind, LimitKind::Bound { .. }));
    is_bound || !pipeline.funcs[func].is_output() || !pipeline.constraints.is_empty()
}

/// The error for a buffer whose box has no bounds, at a read that is to blame.
pub(super) fn finding(
    pipeline: &Pipeline,
    schedule: &Schedule,
    nest: &Nest,
    buffer: Buffer,
) -> Option<Finding> {
    let reads_any = |func: FuncId, targets: &FxHashSet<Buffer>| {
        pipeline.funcs[func]
            .stages
            .iter()
            .flat_map(|stage| &stage.reads)
            .any(|read| targets.contains(&read.buffer))
    };
    let mut leads_there = FxHashSet::from_iter([buffer]);
    for &func in &nest.order {
        if reads_any(func, &leads_there) {
            leads_there.insert(Buffer::Func(func));
        }
    }
    let (reader, read) =
        unbounded_reads(pipeline, nest).find(|(_, read)| leads_there.contains(&read.buffer))?;
    let (name, place) = (pipeline.name(buffer), Place::Read(read.tag));
    if read.has_wrapping_cast && may_have_constant_region(pipeline, schedule, reader) {
        let message = format!(
            "Halide can bound this index of `{name}` only if what is cast to an unsigned type has constant bounds, so `{name}` is not checked; compute the index in `int32`"
        );
        return Some(Finding::new(FindingKind::MayNotCompile, place, message));
    }
    Some(unbounded_index(name, place))
}

pub(super) fn check_inputs(pipeline: &Pipeline, schedule: &Schedule, nest: &mut Nest) {
    if unbounded_reads(pipeline, nest).next().is_none() {
        return;
    }
    for input in (0..pipeline.inputs.len()).map(Buffer::Input) {
        let mut boxes =
            nest.readers(input).iter().filter_map(|reader| nest.loaded(pipeline, *reader, None, input));
        if !boxes.all(|region| region.iter().all(Interval::is_bounded)) {
            drop(boxes);
            nest.findings.extend(finding(pipeline, schedule, nest, input));
            nest.uncertain.insert(input);
        }
    }
}
