//! The dialects of IREE and XLA.

use super::effects::Effects;
use super::kinds::Needs::NonNegative;
use super::kinds::{Flow, Kind, Operator, Sign, ViewKind};
use super::row::{OpRow, binary, index, row};

/// A binding is indexed like a tensor, but it is memory, which the model of dependences does not follow.
const fn on_binding(row: OpRow) -> OpRow {
    OpRow { effects: Effects::Unknown, ..row }
}

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    binary("util.align", Operator::AlignUp, NonNegative, "`(a ceildiv b) * b`."),
    index("hal.interface.workgroup.id", Kind::Processor { least: 0 }, "An id: at least 0, and below its `upper_bound`."),
    index("hal.interface.workgroup.count hal.interface.workgroup.size", Kind::Processor { least: 1 }, "A count: at least 1, and at most its `upper_bound`."),
    index("util.assume.int", Kind::Assume, "Its operand, known to lie in `umin..=umax` and to be a multiple of `udiv`."),
    index("iree_tensor_ext.dispatch.workload.ordinal flow.dispatch.workload.ordinal", Kind::Cast(Sign::Signed), "Its operand, marked as a part of the workload."),
    on_binding(row("iree_tensor_ext.dispatch.tensor.load flow.dispatch.tensor.load", Kind::View(ViewKind::Slice), Flow::Part, "Index `i` is `offset + i * stride` of the binding.")),
    on_binding(index("iree_tensor_ext.dispatch.tensor.store flow.dispatch.tensor.store", Kind::InsertSlice, "Index `i` of the tensor goes to `offset + i * stride` of the binding.")),
    index("xla.apply_indexing xla_gpu.apply_indexing", Kind::ApplyIndexing, "The results of an indexing map, whose `domain` bounds the operands."),
];
