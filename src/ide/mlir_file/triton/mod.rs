//! Hovers, hints and pictures for Triton's encodings and ops.

pub(super) mod encodings;
mod moves;
mod tensors;
#[cfg(test)]
mod tests;

use itertools::Itertools;
pub(super) use moves::hint;

use crate::ide::markdown::code;
use crate::semantics::mlir_file::Analysis;
use crate::syntax::mlir_file::{Occurrence, OpRef};

/// Lets the index chains of a Triton kernel go through `i32` arithmetic.
pub(super) fn prepare(analysis: &mut Analysis) {
    let body = analysis.body;
    analysis.trusts_i32 = body.ops().any(|op| body.op(op).id.triton().is_some());
}

/// A hover's text, and what it took for granted.
pub(super) fn with_assumption(analysis: &Analysis, markdown: String) -> String {
    match analysis.has_trusted_i32 {
        true => format!("{markdown}\n\n{} index arithmetic is taken not to overflow.", code("i32")),
        false => markdown,
    }
}

/// What an op accesses or moves, or else what its result holds.
pub(super) fn op(analysis: &mut Analysis, op: OpRef) -> Option<String> {
    analysis.trusts_i32.then_some(())?;
    let body = analysis.body;
    moves::describe(body, op).or_else(|| tensors::access(analysis, op)).or_else(|| {
        tensors::value(analysis, body.results(op).exactly_one().ok()?, &body.parent_region(op).into())
    })
}

pub(super) fn value(analysis: &mut Analysis, occurrence: &Occurrence) -> Option<String> {
    analysis.trusts_i32.then_some(())?;
    let (body, value) = (analysis.body, occurrence.value);
    let op = body.defining_op(value).filter(|_| occurrence.defines);
    let effect = op.and_then(|op| moves::describe(body, op).or_else(|| tensors::access(analysis, op)));
    let site = super::wording::context(analysis, occurrence);
    let content = tensors::value(analysis, value, &site);
    let text = effect.into_iter().chain(content).join("\n\n");
    // What is said of any other tensor does not rest on the assumption, and so is not to mention it.
    if text.is_empty() && body.is_buffer(value) {
        (analysis.trusts_i32, analysis.has_trusted_i32) = (false, false);
    }
    Some(text).filter(|text| !text.is_empty())
}
