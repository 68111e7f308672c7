//! `arith.select` as an expression: a minimum, a maximum, a step, or what `--lower-affine` makes of a division.
//!
//! `divsi` and `remsi` round towards zero, so that pass corrects them where `a` is negative:
//!
//! | Was | Becomes |
//! | --- | --- |
//! | `a mod b` | `r = remsi(a, b)`, then `r < 0 ? r + b : r` |
//! | `a floordiv b` | `q = divsi(a < 0 ? -1 - a : a, b)`, then `a < 0 ? -1 - q : q` |
//! | `a ceildiv b` | `q = divsi(a <= 0 ? -a : a - 1, b)`, then `a <= 0 ? -q : q + 1` |
//!
//! For `-7 floordiv 4`, `q` is `divsi(6, 4) = 1`, and the result is -2.

use rustc_hash::FxHashMap;

use super::analysis::Analysis;
use super::conditions::condition;
use super::integers::is_positive_divisor;
use crate::affine::{Constraint, Expr, Op};
use crate::syntax::mlir_file::{Body, IntegerOp, Kind, Needs, Operator, RegionRef, ValueId};

/// `operands` are the condition, the value where it holds, and the value where it does not.
pub(super) fn select(
    analysis: &mut Analysis,
    operands: [ValueId; 3],
    region: Option<RegionRef>,
) -> Option<Expr> {
    if let Some(division) =
        lowered_mod(analysis, operands, region).or_else(|| lowered_quotient(analysis, operands, region))
    {
        return Some(division);
    }
    let [a, b] = [operands[1], operands[2]].map(|choice| analysis.expr(choice));
    let tests = condition(analysis, operands[0])?;
    let test = Constraint::all(&tests).ok()?;
    let (margin, gap) = (&test.expr, a.minus(&b).ok()?);
    if !test.is_equality {
        // `a >= b ? a : b` has the margin `a - b`, and `a > b ? a : b` has one less.
        let is_margin = |gap: &Expr| matches!(constant_difference(gap, margin), Some(0 | 1));
        if is_margin(&gap) {
            return a.max(b).ok();
        } else if is_margin(&gap.negated().ok()?) {
            return a.min(b).ok();
        } else if analysis.is_at_least(margin, 0, region) {
            return Some(a);
        }
    }
    if analysis.rules_out(&tests, region) {
        return Some(b);
    }
    // A step: 1 where the test holds, and else 0.
    let margin = if test.is_equality { margin.min(margin.negated().ok()?).ok()? } else { margin.clone() };
    let step = margin.plus(1).ok()?.max(0).ok()?.min(1).ok()?;
    b.plus(step.times(constant_difference(&a, &b)?).ok()?).ok()
}

/// `a - b`, if all else cancels once sums and constant factors are multiplied out.
fn constant_difference(a: &Expr, b: &Expr) -> Option<i64> {
    let (mut pending, mut constant) = (vec![(a, 1_i64), (b, -1)], 0_i64);
    let mut factors = FxHashMap::<&Expr, i64>::default();
    while let Some((expr, factor)) = pending.pop() {
        if let Some(number) = expr.as_const() {
            constant = constant.checked_add(number.checked_mul(factor)?)?;
        } else if let Some((left, right)) = expr.as_op(Op::Add) {
            pending.extend([(left, factor), (right, factor)]);
        } else if let Some((scaled, by)) = expr.as_op_const(Op::Mul) {
            pending.push((scaled, factor.checked_mul(by)?));
        } else {
            let total = factors.entry(expr).or_default();
            *total = total.checked_add(factor)?;
        }
    }
    factors.values().all(|&factor| factor == 0).then_some(constant)
}

fn operands_of<const N: usize>(body: &Body, value: ValueId, kind: Kind) -> Option<[ValueId; N]> {
    body.operands(body.defining_op(value).filter(|&op| body.kind(op) == kind)?)[..].try_into().ok()
}

const fn binary(operator: Operator, needs: Needs) -> Kind {
    Kind::Binary(IntegerOp(operator, needs))
}

/// The `k` of a value that is written as `base + k`.
fn addend(analysis: &mut Analysis, value: ValueId, base: ValueId) -> Option<Expr> {
    let [left, right] = operands_of(analysis.body, value, binary(Operator::Add, Needs::Nothing))?;
    Some(analysis.expr(if left == base { right } else { (right == base).then_some(left)? }))
}

/// Whether `test` is true exactly where `a < limit`.
fn tests_below(analysis: &mut Analysis, test: ValueId, a: &Expr, limit: i64) -> bool {
    let (Some([test]), Ok(wanted)) =
        (condition(analysis, test).and_then(|all| <[_; 1]>::try_from(all).ok()), Constraint::less(a, limit))
    else {
        return false;
    };
    !test.is_equality && constant_difference(&test.expr, &wanted.expr) == Some(0)
}

fn lowered_mod(
    analysis: &mut Analysis,
    [test, raised, remainder]: [ValueId; 3],
    region: Option<RegionRef>,
) -> Option<Expr> {
    let [a, b] = operands_of(analysis.body, remainder, binary(Operator::Mod, Needs::NoSign))?
        .map(|own| analysis.expr(own));
    let own = analysis.expr(remainder);
    let is_pattern = addend(analysis, raised, remainder)? == b && tests_below(analysis, test, &own, 0);
    (is_pattern && is_positive_divisor(analysis, &b, region)).then(|| Expr::affine(Op::Mod, a, b).ok())?
}

fn lowered_quotient(
    analysis: &mut Analysis,
    [test, negated, plain]: [ValueId; 3],
    region: Option<RegionRef>,
) -> Option<Expr> {
    let body = analysis.body;
    let [minuend, quotient] = operands_of(body, negated, binary(Operator::Sub, Needs::Nothing))?;
    let [dividend, divisor] = operands_of(body, quotient, binary(Operator::FloorDiv, Needs::NoSign))?;
    let [inner_test, mirrored, shifted] = operands_of(body, dividend, Kind::Select)?;
    // The two patterns differ by this shift: `a ceildiv b` is `(a - 1) floordiv b + 1`.
    let shift = if plain == quotient {
        0
    } else {
        addend(analysis, plain, quotient)?.as_const().filter(|&n| n == 1)?
    };
    let [minuend, mirrored, shifted, b] = [minuend, mirrored, shifted, divisor].map(|own| analysis.expr(own));
    let is_pattern = minuend.as_const() == Some(shift - 1)
        && constant_difference(&mirrored, &shifted.negated().ok()?) == Some(-1)
        && [test, inner_test].into_iter().all(|test| tests_below(analysis, test, &shifted, 0))
        && is_positive_divisor(analysis, &b, region);
    let op = if shift == 0 { Op::FloorDiv } else { Op::CeilDiv };
    Expr::affine(op, shifted.plus(shift).ok()?, b).ok().filter(|_| is_pattern)
}
