//! The ids and counts of a GPU's blocks and threads.

use crate::syntax::mlir_file::body::{Body, Definition};
use crate::syntax::mlir_file::ids::{OpRef, ValueId};
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::Kind;
use crate::syntax::mlir_file::reading::Reading;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum GpuLevel {
    Block,
    Thread,
}

/// One of the six axes of a launch: `thread_id y` and `block_dim y` are the id and the count of `Thread`, 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GpuAxis {
    pub(crate) level: GpuLevel,
    /// 0 for x, 1 for y, 2 for z.
    pub(crate) dimension: usize,
}

impl GpuAxis {
    /// Blocks x, y, z, then threads x, y, z.
    pub(crate) fn all() -> impl Iterator<Item = GpuAxis> {
        [GpuLevel::Block, GpuLevel::Thread]
            .into_iter()
            .flat_map(|level| (0..3).map(move |dimension| GpuAxis { level, dimension }))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum GpuQuantity {
    Id(GpuAxis),
    Count(GpuAxis),
}

impl Reading<'_> {
    /// What an op such as `gpu.thread_id x` gives.
    pub(crate) fn gpu_quantity(&self) -> Option<GpuQuantity> {
        let (quantity, level): (fn(GpuAxis) -> GpuQuantity, _) = match self.name() {
            "gpu.thread_id" => (GpuQuantity::Id, GpuLevel::Thread),
            "gpu.block_id" | "hal.interface.workgroup.id" => (GpuQuantity::Id, GpuLevel::Block),
            "gpu.block_dim" | "hal.interface.workgroup.size" => (GpuQuantity::Count, GpuLevel::Thread),
            "gpu.grid_dim" | "hal.interface.workgroup.count" => (GpuQuantity::Count, GpuLevel::Block),
            _ => return None,
        };
        Some(quantity(GpuAxis { level, dimension: self.gpu_dimension()? }))
    }

    /// The `y` of `gpu.global_id y`, or the `[1]` of IREE's ops, as 1.
    pub(crate) fn gpu_dimension(&self) -> Option<usize> {
        let words = self.attribute("dimension").unwrap_or(self.rest()).words();
        let word = words
            .iter()
            .find(|word| word.token == Token::Integer || word.text.len() == 1 && word.token == Token::Word)?;
        [["x", "0"], ["y", "1"], ["z", "2"]].iter().position(|names| names.contains(&word.text))
    }

    /// How many blocks or threads a function's attributes say that there are along an axis.
    pub(crate) fn known_count(&self, axis: GpuAxis) -> Option<i64> {
        let keys: &[&str] = match axis.level {
            GpuLevel::Block => &["known_grid_size", "gpu.known_grid_size"],
            GpuLevel::Thread => &["known_block_size", "gpu.known_block_size", "workgroup_size"],
        };
        let counts = keys.iter().find_map(|key| self.attribute(key))?.integers()?;
        counts.get(axis.dimension).copied().filter(|&count| count > 0)
    }

    /// The operand of `gpu.launch` that gives the count along an axis.
    pub(crate) fn launched_count(&self, axis: GpuAxis) -> Option<ValueId> {
        let is_thread = axis.level == GpuLevel::Thread;
        if self.is_generic() {
            // The first segment holds the tokens that the launch waits for.
            return self.segments()?.get(1 + 3 * usize::from(is_thread) + axis.dimension)?.first().copied();
        }
        let counts = self.rest().after(if is_thread { "threads" } else { "blocks" })?.after("in")?.inside();
        counts.list().nth(axis.dimension)?.values().nth(1)
    }
}

impl Body<'_> {
    /// The argument of the region of `gpu.launch` that holds a quantity.
    pub(crate) fn launch_argument(&self, launch: OpRef, quantity: GpuQuantity) -> Option<ValueId> {
        let (GpuQuantity::Id(axis) | GpuQuantity::Count(axis)) = quantity;
        let (is_thread, is_count) =
            (usize::from(axis.level == GpuLevel::Thread), usize::from(quantity == GpuQuantity::Count(axis)));
        let head = self.head(launch).text();
        let first = if head.contains("\"gpu.launch\"") {
            3 * is_thread + 6 * is_count
        } else {
            6 * usize::from(head.contains("clusters(") || head.contains("clusters ("))
                + 6 * is_thread
                + 3 * is_count
        };
        self.arguments(self.region(*self.op(launch).regions.first()?).blocks[0]).nth(first + axis.dimension)
    }

    /// The inverse of [`Body::launch_argument`].
    pub(crate) fn launch_quantity(&self, value: ValueId) -> Option<GpuQuantity> {
        let Definition::Argument { block, .. } = self.value(value).definition else { return None };
        let launch =
            Some(self.region(self.block(block).region).op).filter(|&op| self.kind(op) == Kind::Launch)?;
        let mut all = GpuAxis::all().map(GpuQuantity::Id).chain(GpuAxis::all().map(GpuQuantity::Count));
        all.find(|&quantity| self.launch_argument(launch, quantity) == Some(value))
    }
}
