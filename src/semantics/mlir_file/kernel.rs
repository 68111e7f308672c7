//! Which ops of a function give the same id or count of a GPU, and what the function says of those.
//!
//! Every `gpu.thread_id x` of a function is one variable, named after the first. With `known_block_size = [64, 1, 1]`
//! it takes each value of `0..64`, as a loop's variable does. Inside `gpu.launch` it is the region's argument.

use rustc_hash::FxHashMap;

use super::frame::MAX_NESTING;
use crate::syntax::mlir_file::{Body, GpuAxis, GpuQuantity, Kind, OpRef, ValueId};

#[derive(Clone, Copy)]
pub(super) struct SharedQuantity {
    /// The value that stands for all.
    pub(super) first: ValueId,
    /// The least `upper_bound` of the ops that no condition guards.
    pub(super) upper_bound: Option<i64>,
}

#[derive(Default)]
pub(super) struct Kernels {
    /// The function or launch, and the quantity, of each value that is one with others.
    members: FxHashMap<ValueId, (OpRef, GpuQuantity)>,
    shared: FxHashMap<(OpRef, GpuQuantity), SharedQuantity>,
    known_counts: FxHashMap<(OpRef, GpuAxis), i64>,
}

/// The function or `gpu.launch` around an op.
pub(super) fn kernel_around(body: &Body, op: OpRef) -> Option<OpRef> {
    body.ancestors(op)
        .skip(1)
        .take(MAX_NESTING)
        .find(|&own| matches!(body.kind(own), Kind::Function | Kind::Launch))
}

impl Kernels {
    pub(super) fn new(body: &Body) -> Kernels {
        let mut kernels = Kernels::default();
        let mut seen = None;
        for op in body.ops().filter(|&op| matches!(body.kind(op), Kind::Processor { .. })) {
            let Some(kernel) = kernel_around(body, op) else { continue };
            if seen.replace(kernel) != Some(kernel) && body.kind(kernel) == Kind::Function {
                let function = body.read(kernel);
                let counts =
                    GpuAxis::all().filter_map(|axis| Some(((kernel, axis), function.known_count(axis)?)));
                kernels.known_counts.extend(counts);
            }
            kernels.add(body, kernel, op);
        }
        kernels
    }

    fn add(&mut self, body: &Body, kernel: OpRef, op: OpRef) -> Option<()> {
        let (reading, value) = (body.read(op), body.results(op).next()?);
        let (key, bound) = ((kernel, reading.gpu_quantity()?), reading.upper_bound());
        let always_runs =
            body.op(op).block == body.op(kernel).regions.first().map(|&own| body.region(own).blocks[0]);
        let (GpuQuantity::Id(axis) | GpuQuantity::Count(axis)) = key.1;
        let is_fixed = body.kind(kernel) == Kind::Launch || self.known_count(kernel, axis).is_some();
        let known = self.shared.get(&key).and_then(|shared| shared.upper_bound);
        let is_tighter = bound.is_some_and(|bound| known.is_none_or(|known| bound < known));
        // A promise under a condition says nothing of the ops outside it, so this one stays a variable of its own.
        if is_tighter && !always_runs && !is_fixed {
            return None;
        }
        let shared = self.shared.entry(key).or_insert(SharedQuantity { first: value, upper_bound: None });
        if is_tighter && always_runs {
            shared.upper_bound = bound;
        }
        self.members.insert(value, key);
        Some(())
    }

    pub(super) fn member(&self, value: ValueId) -> Option<(OpRef, GpuQuantity)> {
        self.members.get(&value).copied()
    }

    pub(super) fn shared(&self, kernel: OpRef, quantity: GpuQuantity) -> Option<SharedQuantity> {
        self.shared.get(&(kernel, quantity)).copied()
    }

    pub(super) fn known_count(&self, kernel: OpRef, axis: GpuAxis) -> Option<i64> {
        self.known_counts.get(&(kernel, axis)).copied()
    }

    /// Whether a value is an id that takes every value below a known count.
    pub(super) fn is_counted_id(&self, value: ValueId) -> bool {
        matches!(self.member(value), Some((kernel, GpuQuantity::Id(axis))) if self.known_count(kernel, axis).is_some())
    }
}
