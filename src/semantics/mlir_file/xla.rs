//! What the `domain:` of XLA's indexing maps promises of the operands of `xla.apply_indexing`.

use itertools::Itertools;

use super::analysis::Analysis;
use crate::affine::{Constraint, Expr};
use crate::syntax::mlir_file::{Kind, OpRef, RegionRef, ValueId};

/// Only this many ops of a region are asked.
const MAX_OPS: usize = 64;

/// Such an op runs whenever its region does, so its promise holds throughout the region.
pub(super) fn promised_in(analysis: &mut Analysis, region: RegionRef) -> Vec<Constraint> {
    let body = analysis.body;
    let by_region = analysis.xla_ops.get_or_init(|| {
        let ops = body.ops().filter(|&op| body.kind(op) == Kind::ApplyIndexing);
        let first_blocks =
            ops.filter_map(|op| Some((body.op(op).block.filter(|&block| body.is_entry(block))?, op)));
        first_blocks.map(|(block, op)| (body.block(block).region, op)).into_group_map().into_iter().collect()
    });
    let ops = by_region.get(&region).into_iter().flatten().take(MAX_OPS).copied().collect_vec();
    ops.into_iter().filter_map(|op| promised_by(analysis, op)).flatten().unique().collect()
}

fn promised_by(analysis: &mut Analysis, op: OpRef) -> Option<Vec<Constraint>> {
    let applied = analysis.body.read(op).xla_map()?;
    let literal = analysis.literal(&applied.map)?;
    let map = literal.map().filter(|map| applied.fits(map.dims(), map.symbols()))?;
    let inputs = applied.operands.iter().map(|&operand| input(analysis, operand)).collect_vec();
    let written = inputs.iter().map(|own| own.clone().unwrap_or(Expr::Const(0))).collect_vec();
    let (dims, symbols) = written.split_at(map.dims());
    let position = |at: usize| at.checked_sub(map.dims()).map_or(Expr::dim(at), Expr::symbol);
    let is_on_inputs = |own: &&Constraint| {
        inputs.iter().positions(Option::is_none).all(|at| !own.expr.contains(&position(at)))
    };
    let kept = map.domain().constraints().iter().filter(is_on_inputs);
    Some(kept.filter_map(|own| own.rewritten(|expr| expr.substitute(dims, symbols)).ok()).collect())
}

/// The leaf of an operand that comes from outside. A loop's range, or a computed one, is known better than any promise says.
fn input(analysis: &mut Analysis, operand: ValueId) -> Option<Expr> {
    let expr = match analysis.body.defining_op(operand).map(|op| analysis.body.kind(op)) {
        None | Some(Kind::Opaque | Kind::Processor { .. } | Kind::Access(_) | Kind::Call) => {
            analysis.expr(operand)
        }
        Some(_) => return None,
    };
    matches!(expr, Expr::Symbol(_)).then_some(expr)
}
