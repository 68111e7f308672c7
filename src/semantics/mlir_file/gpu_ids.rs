//! The expressions and ranges of a GPU's ids and counts.

use super::analysis::Analysis;
use super::frame::{Frame, Induction};
use super::kernel::kernel_around;
use crate::affine::{Constraint, Expr, Range};
use crate::syntax::mlir_file::{GpuAxis, GpuLevel, GpuQuantity, Kind, OpRef};

/// What a quantity is at `op`. `None` if the function around it never asks for it.
pub(crate) fn gpu_quantity_at(analysis: &mut Analysis, op: OpRef, quantity: GpuQuantity) -> Option<Expr> {
    let (body, kernel) = (analysis.body, kernel_around(analysis.body, op)?);
    let kernels = analysis.variables.kernels();
    match (body.kind(kernel), quantity) {
        (Kind::Launch, _) => Some(analysis.expr(body.launch_argument(kernel, quantity)?)),
        (_, GpuQuantity::Count(axis)) if let Some(count) = kernels.known_count(kernel, axis) => {
            Some(count.into())
        }
        _ => Some(analysis.variables.leaf(kernels.shared(kernel, quantity)?.first)),
    }
}

/// The result of an op of the kind `Processor`, in the variables that all ops of its function share.
pub(super) fn composed(analysis: &mut Analysis, op: OpRef) -> Option<Expr> {
    let reading = analysis.body.read(op);
    if reading.name() != "gpu.global_id" {
        let (_, quantity) = analysis.variables.kernels().member(analysis.body.results(op).next()?)?;
        return gpu_quantity_at(analysis, op, quantity);
    }
    let dimension = reading.gpu_dimension()?;
    let [block, thread] = [GpuLevel::Block, GpuLevel::Thread].map(|level| GpuAxis { level, dimension });
    let [block, count, thread] =
        [GpuQuantity::Id(block), GpuQuantity::Count(thread), GpuQuantity::Id(thread)]
            .map(|quantity| gpu_quantity_at(analysis, op, quantity));
    block?.times(count?).ok()?.plus(thread?).ok()
}

/// What holds of such a result where it is a leaf. `least` is 0 for an id, and 1 for a count.
pub(super) fn facts(
    analysis: &mut Analysis,
    variable: &Expr,
    op: OpRef,
    least: i64,
) -> Option<Vec<Constraint>> {
    let (body, kernels) = (analysis.body, analysis.variables.kernels());
    let (reading, member) = (body.read(op), kernels.member(body.results(op).next()?));
    let shared = member.and_then(|(kernel, quantity)| kernels.shared(kernel, quantity));
    let bound = shared.map_or(reading.upper_bound(), |shared| shared.upper_bound);
    let mut ends = Vec::from_iter(bound.and_then(|bound| bound.checked_add(least)).map(Expr::Const));
    if let Some(GpuQuantity::Id(axis)) = reading.gpu_quantity() {
        ends.extend(gpu_quantity_at(analysis, op, GpuQuantity::Count(axis)));
    } else if reading.name() == "gpu.global_id" {
        ends.extend(global_count(analysis, op, reading.gpu_dimension()));
    }
    let upper = ends.into_iter().map(|end| Constraint::less(variable, end));
    [Constraint::at_least(variable, least)].into_iter().chain(upper).map(Result::ok).collect()
}

fn global_count(analysis: &mut Analysis, op: OpRef, dimension: Option<usize>) -> Option<Expr> {
    let mut count =
        |level| gpu_quantity_at(analysis, op, GpuQuantity::Count(GpuAxis { level, dimension: dimension? }));
    count(GpuLevel::Block)?.times(count(GpuLevel::Thread)?).ok()
}

/// The six loops of `gpu.launch`: blocks x, y, z, then threads x, y, z.
pub(super) fn launch_frame(analysis: &mut Analysis, launch: OpRef) -> Option<Frame> {
    let (reading, mut frame) = (analysis.body.read(launch), Frame { is_exact: true, ..Frame::default() });
    for axis in GpuAxis::all() {
        let variable = analysis.variables.leaf(analysis.body.launch_argument(launch, GpuQuantity::Id(axis))?);
        let upper = analysis.expr(reading.launched_count(axis)?);
        frame.constraints.extend(Range::new(0, &upper).constraints_on(&variable).ok()?);
        frame.loops.push(Induction { variable, lower: Expr::Const(0), upper, step: Expr::Const(1) });
    }
    Some(frame)
}
