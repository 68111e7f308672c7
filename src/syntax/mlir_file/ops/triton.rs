//! Triton's dialects: `tt` and `ttg`, which was `triton_gpu`. To all but the Triton hovers, most of these ops are opaque.

use super::kinds::{Kind, TritonOp};
use super::row::{OpRow, index};

use TritonOp::*;

#[rustfmt::skip]
const OPS: &[(&str, TritonOp, &str)] = &[
    ("tt.get_program_id", Program { least: 0 }, "This program's place in the grid, along one axis."),
    ("tt.get_num_programs", Program { least: 1 }, "The size of the grid along one axis."),
    ("tt.make_range", MakeRange, "The integers from `start` up to, but without, `end`."),
    ("tt.splat", Splat, "One value in every element."),
    ("tt.expand_dims", ExpandDims, "The same elements, with a new dim of size 1 at `axis`."),
    ("tt.broadcast", Broadcast, "Repeats the elements along each dim of size 1."),
    ("tt.trans", Transpose, "Dim `n` of the result is dim `order[n]` of the operand."),
    ("tt.addptr", AddPointer, "Moves pointers by offsets, which count elements."),
    ("tt.load", Global { mask: Some(1) }, "Reads at each pointer that the mask lets through."),
    ("tt.store", Global { mask: Some(2) }, "Writes at each pointer that the mask lets through."),
    ("tt.atomic_rmw", Global { mask: Some(2) }, "Updates atomically at each pointer that the mask lets through."),
    ("tt.atomic_cas", Global { mask: None }, "Compares and swaps atomically at each pointer."),
    ("ttg.async_copy_global_to_local triton_gpu.async_copy_global_to_local", Global { mask: None }, "Starts a copy to shared memory from each pointer that the mask lets through."),
    ("ttg.convert_layout triton_gpu.convert_layout", ConvertLayout, "The same tensor in another encoding."),
    ("ttg.local_load triton_gpu.local_load", Local, "Reads a tensor from shared memory into registers."),
    ("ttg.local_store triton_gpu.local_store", Local, "Writes a tensor from registers to shared memory."),
    ("ttg.local_alloc triton_gpu.local_alloc", Local, "Allocates shared memory, and writes its operand there if it has one."),
    ("tt.dot", Other, "`a * b + c`, on matrices or batches of them."),
    ("tt.reduce", Other, "Combines the elements along `axis`, by its region."),
    ("tt.reshape", Other, "The same elements in another shape, in row-major order unless `allow_reorder` is set."),
];

pub(super) const ROWS: &[OpRow] = &{
    let mut rows = [const { index("", Kind::Opaque, "") }; OPS.len()];
    let mut row = 0;
    while row < OPS.len() {
        let (names, op, summary) = OPS[row];
        let kind = if let Program { least } = op { Kind::Processor { least } } else { Kind::Opaque };
        rows[row] = OpRow { triton: Some(op), ..index(names, kind, summary) };
        row += 1;
    }
    rows
};
