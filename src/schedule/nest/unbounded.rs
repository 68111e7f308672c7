//! Indices without bounds that reach a buffer through an inlined func.
//!
//! `g(idx(x))` with an `int32` input could be anywhere. That is fine if `g` is inlined and reads nothing at that index,
//! or clamps it first, as `repeat_edge` does. So only the nest can tell whether it is an error.

use rustc_hash::FxHashSet;

use super::tree::Nest;
use crate::schedule::definition::{BufferRead, unbounded_index};
use crate::schedule::index::Interval;
use crate::schedule::{Buffer, Finding, FuncId, Pipeline, Place};

fn unbounded_reads<'a>(pipeline: &'a Pipeline, nest: &Nest) -> impl Iterator<Item = &'a BufferRead> {
    let stages = nest.order.iter().rev().flat_map(|func| &pipeline.funcs[*func].stages);
    stages.flat_map(|stage| &stage.reads).filter(|read| read.is_unbounded)
}

/// The error for a buffer whose box has no bounds, at a read that is to blame.
pub(super) fn finding(pipeline: &Pipeline, nest: &Nest, buffer: Buffer) -> Option<Finding> {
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
    let read = unbounded_reads(pipeline, nest).find(|read| leads_there.contains(&read.buffer))?;
    Some(unbounded_index(pipeline.name(buffer), Place::Read(read.tag)))
}

pub(super) fn check_inputs(pipeline: &Pipeline, nest: &mut Nest) {
    if unbounded_reads(pipeline, nest).next().is_none() {
        return;
    }
    for input in (0..pipeline.inputs.len()).map(Buffer::Input) {
        let mut boxes =
            nest.readers(input).iter().filter_map(|reader| nest.loaded(pipeline, *reader, None, input));
        if !boxes.all(|region| region.iter().all(Interval::is_bounded)) {
            drop(boxes);
            nest.findings.extend(finding(pipeline, nest, input));
            nest.uncertain.insert(input);
        }
    }
}
