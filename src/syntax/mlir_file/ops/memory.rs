//! Ops of any dialect of which only the effects on memory are known.

use super::effects::Effects;
use super::kinds::Kind;
use super::row::{OpRow, index};

const fn with_effects(names: &'static str, effects: Effects, summary: &'static str) -> OpRow {
    OpRow { effects, ..index(names, Kind::Opaque, summary) }
}

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    with_effects("memref.copy", Effects::Copies, "Copies every element into a memref of the same shape."),
    with_effects("memref.atomic_rmw", Effects::Atomic { has_value: true }, "Reads and writes one element in one step."),
    with_effects("memref.generic_atomic_rmw", Effects::Atomic { has_value: false }, "Reads and writes one element in one step."),
    with_effects("vector.gather vector.expandload gpu.subgroup_mma_load_matrix nvgpu.ldmatrix", Effects::Scattered { writes: false }, ""),
    with_effects("vector.scatter vector.compressstore gpu.subgroup_mma_store_matrix", Effects::Scattered { writes: true }, ""),
    with_effects("gpu.barrier amdgpu.lds_barrier nvvm.barrier0 rocdl.barrier", Effects::Barrier, "Every thread of a block waits here for the others."),
    with_effects("cf.assert", Effects::Asserts, ""),
    with_effects("memref.prefetch affine.prefetch memref.rank memref.extract_aligned_pointer_as_index amdgpu.fat_raw_buffer_cast", Effects::None, ""),
    with_effects("gpu.terminator gpu.return gpu.yield gpu.printf", Effects::None, ""),
];
