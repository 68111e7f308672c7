//! Values of type `i1` as constraints.

use super::analysis::Analysis;
use super::integers::bits;
use crate::affine::{Constraint, Expr};
use crate::syntax::mlir_file::{IntegerOp, Kind, OpRef, Operator, RegionRef, ValueId};

/// The constraints that hold exactly where an `i1` is true.
pub(super) fn condition(analysis: &mut Analysis, value: ValueId) -> Option<Vec<Constraint>> {
    condition_within(analysis, value, &mut 64)
}

fn condition_within(analysis: &mut Analysis, value: ValueId, steps: &mut usize) -> Option<Vec<Constraint>> {
    *steps = steps.checked_sub(1)?;
    let op = analysis.body.defining_op(value)?;
    let &[a, b] = &analysis.body.operands(op)[..] else { return None };
    match analysis.body.kind(op) {
        Kind::Compare => comparison(analysis, op, [a, b]).map(|constraint| vec![constraint]),
        Kind::Binary(IntegerOp(Operator::And, _)) => {
            Some([condition_within(analysis, a, steps)?, condition_within(analysis, b, steps)?].concat())
        }
        Kind::Binary(IntegerOp(Operator::Or, _)) => {
            let (a, b) = (condition_within(analysis, a, steps)?, condition_within(analysis, b, steps)?);
            Some(vec![Constraint::all(&a).ok()?.or(&Constraint::all(&b).ok()?).ok()?])
        }
        Kind::Binary(IntegerOp(Operator::Xor, _)) => {
            let is_true =
                |value| analysis.body.defining_op(value).is_some_and(|op| analysis.body.read(op).is_true());
            let negated = if is_true(b) { a } else { is_true(a).then_some(b)? };
            Some(vec![Constraint::all(&condition_within(analysis, negated, steps)?).ok()?.negated().ok()?])
        }
        _ => None,
    }
}

fn comparison(analysis: &mut Analysis, op: OpRef, operands: [ValueId; 2]) -> Option<Constraint> {
    let (reading, region) = (analysis.body.read(op), analysis.body.parent_region(op));
    bits(reading.operand_type_name(0))?;
    let operands = operands.map(|operand| analysis.expr(operand));
    compared(analysis, operands, reading.predicate()?, region)
}

pub(super) fn compared(
    analysis: &mut Analysis,
    [a, b]: [Expr; 2],
    predicate: &str,
    region: Option<RegionRef>,
) -> Option<Constraint> {
    if predicate.starts_with('u')
        && !(analysis.is_at_least(&a, 0, region) && analysis.is_at_least(&b, 0, region))
    {
        return None;
    }
    match predicate.trim_start_matches(['s', 'u']) {
        "eq" => Constraint::equal(&a, b).ok(),
        "ne" => Constraint::equal(&a, b).and_then(|equal| equal.negated()).ok(),
        "lt" => Constraint::less(&a, b).ok(),
        "le" => Constraint::at_most(&a, b).ok(),
        "gt" => Constraint::less(&b, a).ok(),
        "ge" => Constraint::at_least(&a, b).ok(),
        _ => None,
    }
}
