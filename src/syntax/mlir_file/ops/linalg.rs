//! The `linalg` dialect.

use super::kinds::{Flow, Kind, RelayoutKind};
use super::row::{OpRow, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    index("linalg.index", Kind::LoopIndex, "The index of one loop of the `linalg` op around it."),
    row("linalg.generic", Kind::Structured, Flow::Outs, "A nest of loops that reaches each operand through its indexing map."),
    // Stands for each op of `named_linalg.rs`.
    row("linalg.named", Kind::Structured, Flow::Outs, ""),
    row("linalg.pack tensor.pack", Kind::Relayout(RelayoutKind::Pack), Flow::Destination, "Cuts dimensions into tiles: the tiles' numbers come first, then the indices inside one."),
    row("linalg.unpack tensor.unpack", Kind::Relayout(RelayoutKind::Unpack), Flow::Destination, "Joins tiles again: the inverse of `linalg.pack`."),
    row("linalg.*", Kind::Opaque, Flow::Outs, ""),
];
