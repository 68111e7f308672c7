//! One row of the op table, and short ways to write one.

use super::effects::Effects;
use super::kinds::{AccessKind, Flow, IntegerOp, Kind, Needs, Operator, TritonOp, Width};

pub(super) struct OpRow {
    /// Separated by spaces. `*.func` and `linalg.*` stand for every op of that form that has no row of its own.
    pub(super) names: &'static str,
    pub(super) kind: Kind,
    pub(super) flow: Flow,
    pub(super) effects: Effects,
    pub(super) triton: Option<TritonOp>,
    /// The sentence of a hover, in Markdown; it may be empty.
    pub(super) summary: &'static str,
}

pub(super) const fn row(names: &'static str, kind: Kind, flow: Flow, summary: &'static str) -> OpRow {
    OpRow { names, kind, flow, effects: Effects::implied_by(kind, flow), triton: None, summary }
}

/// An op of which it is not known how buffers flow through it. Index arithmetic has none.
pub(super) const fn index(names: &'static str, kind: Kind, summary: &'static str) -> OpRow {
    row(names, kind, Flow::Unknown, summary)
}

pub(super) const fn binary(
    names: &'static str,
    operator: Operator,
    needs: Needs,
    summary: &'static str,
) -> OpRow {
    index(names, Kind::Binary(IntegerOp(operator, needs)), summary)
}

pub(super) const fn access(names: &'static str, is_affine: bool, writes: bool, width: Width) -> OpRow {
    let summary = match (writes, width) {
        (false, Width::Element) => "Reads one element.",
        (true, Width::Element) => "Writes one element.",
        (false, Width::Vector) => "Reads a vector of elements, starting at the indices.",
        (true, Width::Vector) => "Writes a vector of elements, starting at the indices.",
        (false, Width::Masked) => "Reads the elements that the mask lets through.",
        (true, Width::Masked) => "Writes the elements that the mask lets through.",
        (false, Width::Transfer) => "Reads a vector, padded wherever a dimension is not `in_bounds`.",
        (true, Width::Transfer) => "Writes a vector, cut short wherever a dimension is not `in_bounds`.",
    };
    let flow = if writes { Flow::Destination } else { Flow::Fresh };
    row(names, Kind::Access(AccessKind { is_affine, writes, width }), flow, summary)
}
