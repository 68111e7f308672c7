//! Buffers, their views and their elements: `memref`, `tensor` and `bufferization`.

use super::kinds::{Flow, Kind, RelayoutKind, ViewKind, Width};
use super::row::{OpRow, access, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    row("memref.alloca_scope", Kind::Scope, Flow::Yielded, ""),
    row("memref.alloca_scope.return", Kind::Yield, Flow::Fresh, ""),

    row("memref.dim tensor.dim", Kind::Dim, Flow::Fresh, "The size of one dimension."),

    row("memref.alloc memref.alloca tensor.empty bufferization.alloc_tensor", Kind::Allocate, Flow::Fresh, ""),
    row("tensor.pad", Kind::Relayout(RelayoutKind::Pad), Flow::Fresh, "The source, with `low` more elements before it and `high` after it."),
    row("tensor.concat", Kind::Relayout(RelayoutKind::Concat), Flow::Fresh, "The operands, one after the other along `dim`."),
    row("tensor.splat tensor.generate tensor.from_elements bufferization.to_tensor memref.get_global", Kind::Opaque, Flow::Fresh, ""),
    row("memref.subview tensor.extract_slice", Kind::View(ViewKind::Slice), Flow::Part, "Index `i` is `offset + i * stride` of the source."),
    row("memref.expand_shape tensor.expand_shape", Kind::View(ViewKind::Expand), Flow::Whole, "Splits dimensions of the source, row-major."),
    row("memref.collapse_shape tensor.collapse_shape", Kind::View(ViewKind::Collapse), Flow::Whole, "Merges dimensions of the source, row-major."),
    row("memref.transpose", Kind::View(ViewKind::Transpose), Flow::Whole, "Permutes the dimensions of the source."),
    row("memref.cast tensor.cast memref.memory_space_cast", Kind::View(ViewKind::Same), Flow::Cast, "The same elements under another type."),
    row("memref.assume_alignment", Kind::View(ViewKind::Same), Flow::Whole, ""),
    row("tensor.bitcast", Kind::View(ViewKind::Same), Flow::Unknown, ""),
    row("memref.reinterpret_cast", Kind::View(ViewKind::Reinterpret), Flow::Part, "A new offset, sizes and strides, counted from the start of the source's allocation."),
    row("memref.extract_strided_metadata", Kind::Metadata, Flow::Part, "The allocation, offset, sizes and strides of a memref."),
    row("memref.view", Kind::Opaque, Flow::Part, "A buffer of bytes, from an offset on, as a row-major memref."),
    row("tensor.reshape memref.reshape", Kind::View(ViewKind::Reshape), Flow::Whole, "The same elements in the same row-major order."),
    row("tensor.insert_slice tensor.parallel_insert_slice", Kind::InsertSlice, Flow::Destination, "Index `i` of the source goes to `offset + i * stride` of the destination."),
    row("bufferization.materialize_in_destination", Kind::Opaque, Flow::Destination, ""),

    access("memref.load tensor.extract", false, false, Width::Element),
    access("memref.store tensor.insert", false, true, Width::Element),
];
