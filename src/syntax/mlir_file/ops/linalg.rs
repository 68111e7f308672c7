//! The `linalg` dialect.

use super::kinds::{Flow, Kind};
use super::row::{OpRow, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    index("linalg.index", Kind::LoopIndex, "The index of one loop of the `linalg` op around it."),
    row("linalg.generic", Kind::Structured, Flow::Outs, "A nest of loops that reaches each operand through its indexing map."),
    // Stands for each op of `named_linalg.rs`.
    row("linalg.named", Kind::Structured, Flow::Outs, ""),
    row("linalg.pack linalg.unpack", Kind::Opaque, Flow::Destination, ""),
    row("linalg.*", Kind::Opaque, Flow::Outs, ""),
];
