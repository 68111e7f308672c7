//! Pointers and indices that a loop carries and advances.
//!
//! In `scf.for %k = 0 to %K step 32 iter_args(%p = %first)`, which yields `addptr %p, 64`, the argument is
//! `%first + (%k floordiv 32) * 64`, and the result has `max(%K ceildiv 32, 0)` in the place of that count.

use itertools::Itertools;

use super::contents::{Content, Contents, MAX_DEPTH};
use super::types::Sort;
use crate::affine::{Expr, Op};
use crate::semantics::mlir_file::integers::bits;
use crate::semantics::mlir_file::variables;
use crate::semantics::mlir_file::variables::Hidden;
use crate::syntax::mlir_file::{
    Bound, Definition, IntegerOp, Kind, OpRef, Operator, TritonOp, TritonType, ValueId,
};

impl Contents<'_, '_, '_> {
    /// An argument or a result of an `scf.for` that adds the same to it in every iteration.
    pub(super) fn carried(
        &mut self,
        value: ValueId,
        op: OpRef,
        sort: Sort,
        shape: &[i64],
    ) -> Option<Content> {
        let body = self.analysis.body;
        let (reading, arguments) = (body.read(op), body.entry_arguments(op));
        let (slot, is_result) = match body.value(value).definition {
            Definition::Argument { position, .. } => (position.checked_sub(1)?, false),
            Definition::Result { position, .. } => (position, true),
            Definition::Missing => return None,
        };
        let (&induction, carried) = arguments.split_first()?;
        let first = *reading.operands.get(reading.operands.len().checked_sub(carried.len())? + slot)?;
        let block = body.region(*body.op(op).regions.first()?).blocks[0];
        let yielded = body.block(block).last.filter(|last| body.read(*last).name() == "scf.yield")?;
        let step = self.added(*body.operands(yielded).get(slot)?, *carried.get(slot)?, shape)?;
        if variables([&step]).iter().any(|variable| self.changes_in(variable, op)) {
            return None;
        }
        let bounds = reading.loops()?.pop()?;
        let (Bound::Index(lower), Bound::Index(upper)) = (bounds.lower, bounds.upper) else { return None };
        let [lower, upper, stride] = [lower, upper, bounds.step].map(|index| self.analysis.index(index));
        let count = match is_result {
            true => upper.minus(lower).and_then(|length| Expr::affine(Op::CeilDiv, length, stride)?.max(0)),
            false => Expr::affine(Op::FloorDiv, self.analysis.expr(induction).minus(lower).ok()?, stride),
        };
        self.of(first, sort, shape).advanced(Expr::affine(Op::Mul, count.ok()?, step).ok()?)
    }

    /// What a run of `addptr` or `addi` adds to `start` to make `end`.
    fn added(&mut self, mut end: ValueId, start: ValueId, shape: &[i64]) -> Option<Expr> {
        let (body, mut sum) = (self.analysis.body, Expr::Const(0));
        for _ in 0..MAX_DEPTH {
            if end == start {
                return Some(sum);
            }
            let op = body.defining_op(end)?;
            let (rest, term) = match (body.op(op).id.triton(), body.kind(op), &body.operands(op)[..]) {
                (Some(TritonOp::ConvertLayout), _, &[source]) => (source, None),
                (Some(TritonOp::AddPointer), _, &[pointer, offset]) => (pointer, Some(offset)),
                (_, Kind::Binary(IntegerOp(Operator::Add, _)), &[a, b]) => {
                    let signature = body.read(op).signature();
                    let width = bits(Some(&signature[TritonType::all_in(&signature).next()?.element]))?;
                    (width == 64 || self.analysis.takes_as_exact(&sum, width)).then_some(())?;
                    if b == start { (b, Some(a)) } else { (a, Some(b)) }
                }
                _ => return None,
            };
            if let Some(term) = term {
                sum = self.integer(term, shape)?.plus(sum).ok()?;
            }
            end = rest;
        }
        None
    }

    fn changes_in(&self, variable: &Expr, op: OpRef) -> bool {
        let (body, variables) = (self.analysis.body, &self.analysis.variables);
        let value = match variables.hidden_behind(variable) {
            Some((Hidden::Coordinate { .. }, _)) => return false,
            Some((Hidden::Element(tensor, _), _)) => Some(tensor),
            _ => variables.value_behind(variable),
        };
        value.and_then(|value| body.owner(value)).is_none_or(|owner| body.ancestors(owner).contains(&op))
    }
}
