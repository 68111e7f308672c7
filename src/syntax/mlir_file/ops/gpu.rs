//! The `gpu` dialect.

use super::kinds::{Flow, Kind};
use super::row::{OpRow, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    index("gpu.module", Kind::Module, ""),
    row("gpu.launch", Kind::Launch, Flow::Fresh, "Runs its region once for each thread of each block."),
    index("gpu.thread_id gpu.block_id gpu.global_id gpu.cluster_id gpu.cluster_block_id gpu.lane_id gpu.subgroup_id", Kind::Processor { least: 0 }, "An id: at least 0, and below its `upper_bound`."),
    index("gpu.block_dim gpu.grid_dim gpu.cluster_dim gpu.cluster_dim_blocks gpu.subgroup_size gpu.num_subgroups", Kind::Processor { least: 1 }, "A count: at least 1, and at most its `upper_bound`."),
];
