//! Ops on two integers, and casts, as expressions. Each gives `None` where that is not proved to be exact.

use super::analysis::Analysis;
use crate::affine::{Expr, Op};
use crate::syntax::mlir_file::{IntegerOp, Needs, Operator, Reading, RegionRef, Sign, ValueId};

/// `index` is taken to be this wide, and arithmetic of this width not to overflow.
pub(super) const INDEX_BITS: u32 = 64;
/// A factor this large is no stride but a hash's multiplier or a shift that drops bits, so it has to be proved to fit.
const LEAST_WRAPPING_FACTOR: u64 = 1 << 32;

/// The width of `index` or `iN`. The ops of the `index` dialect write no type.
pub(super) fn bits(type_name: Option<&str>) -> Option<u32> {
    match type_name {
        None | Some("index") => Some(INDEX_BITS),
        Some(name) => name.strip_prefix('i')?.parse().ok().filter(|bits| (2..=INDEX_BITS).contains(bits)),
    }
}

pub(super) fn binary(
    analysis: &mut Analysis,
    op: IntegerOp,
    operands: [ValueId; 2],
    reading: &Reading,
    region: Option<RegionRef>,
) -> Option<Expr> {
    let bits = bits(reading.result_type_name())?;
    let operands = operands.map(|operand| analysis.expr(operand));
    binary_of_exprs(analysis, op, operands, bits, reading, region)
}

pub(super) fn binary_of_exprs(
    analysis: &mut Analysis,
    IntegerOp(operator, needs): IntegerOp,
    [a, b]: [Expr; 2],
    bits: u32,
    reading: &Reading,
    region: Option<RegionRef>,
) -> Option<Expr> {
    if needs == Needs::NoSign {
        let op = if operator == Operator::Mod { Op::Mod } else { Op::FloorDiv };
        return truncated(analysis, op, &a, &b, region);
    }
    let divides =
        matches!(operator, Operator::FloorDiv | Operator::CeilDiv | Operator::Mod | Operator::AlignUp);
    if divides && !is_positive_divisor(analysis, &b, region) {
        return None;
    }
    let is_power_of_two = b.as_const().is_some_and(|divisor| divisor.count_ones() == 1);
    let is_met = match needs {
        Needs::Nothing => true,
        Needs::PowerOfTwoOrNonNegative if is_power_of_two => true,
        _ => analysis.is_at_least(&a, 0, region) && analysis.is_at_least(&b, 0, region),
    };
    let power = || b.as_const().filter(|&n| (0..i64::from(bits) - 1).contains(&n)).map(|n| 1_i64 << n);
    let result = match operator {
        _ if !is_met => return None,
        Operator::Add => a.plus(b),
        Operator::Sub => a.minus(b),
        Operator::Mul => Expr::affine(Op::Mul, a, b),
        Operator::FloorDiv => Expr::affine(Op::FloorDiv, a, b),
        Operator::CeilDiv => Expr::affine(Op::CeilDiv, a, b),
        Operator::Mod => Expr::affine(Op::Mod, a, b),
        Operator::Min => a.min(b),
        Operator::Max => a.max(b),
        Operator::ShiftLeft => a.times(power()?),
        Operator::ShiftRight => a.floordiv(power()?),
        Operator::AlignUp => a.ceildiv(&b).and_then(|n| n.times(&b)).ok().filter(is_affine).map(Ok)?,
        Operator::And => return masked(&a, &b).or_else(|| masked(&b, &a)),
        Operator::Or if share_no_bit(analysis, &a, &b) || share_no_bit(analysis, &b, &a) => a.plus(b),
        Operator::Or => return None,
        Operator::Xor if b.as_const() == Some(-1) => b.minus(a),
        Operator::Xor => Expr::binary(Op::Xor, a, b),
    };
    let grows = matches!(
        operator,
        Operator::Add | Operator::Sub | Operator::Mul | Operator::ShiftLeft | Operator::AlignUp
    );
    let is_promised = reading.rest().words().iter().any(|word| word.text == "nsw");
    result.ok().filter(|result| {
        !grows || is_promised || fits(analysis, result, bits) || analysis.takes_as_exact(result, bits)
    })
}

/// Whether `low` lies below the lowest bit that `high` can have, as `0..8` does for `%i * 8`.
fn share_no_bit(analysis: &mut Analysis, high: &Expr, low: &Expr) -> bool {
    let lowest_bit = 1_i64 << high.known_divisor().trailing_zeros().min(62);
    analysis.lies_within(low, 0, lowest_bit - 1)
}

pub(super) fn fits(analysis: &mut Analysis, expr: &Expr, bits: u32) -> bool {
    let unused = INDEX_BITS - bits;
    unused == 0 && !has_wrapping_factor(expr)
        || analysis.lies_within(expr, i64::MIN >> unused, i64::MAX >> unused)
}

pub(super) fn cast(
    analysis: &mut Analysis,
    sign: Sign,
    source: ValueId,
    reading: &Reading,
    region: Option<RegionRef>,
) -> Option<Expr> {
    let (from, to) = (bits(Some(reading.operand_type_name(0)?))?, bits(Some(reading.result_type_name()?))?);
    let expr = analysis.expr(source);
    let is_kept = if to <= from {
        to == from || fits(analysis, &expr, to)
    } else {
        sign == Sign::Signed || analysis.is_at_least(&expr, 0, region)
    };
    is_kept.then_some(expr)
}

/// `value & mask`, where the bits of the mask are in one run: `a & 12` is `((a floordiv 4) mod 4) * 4`.
fn masked(value: &Expr, mask: &Expr) -> Option<Expr> {
    let mask = mask.as_const().filter(|&mask| mask != 0 && mask != i64::MIN)?;
    let unit = 1_i64 << mask.trailing_zeros();
    let run = (mask / unit).checked_add(1)?;
    let kept = match run {
        0 => value.floordiv(unit),
        _ if run > 0 && run.count_ones() == 1 => value.floordiv(unit).and_then(|high| high.modulo(run)),
        _ => return None,
    };
    kept.and_then(|kept| kept.times(unit)).ok()
}

fn has_wrapping_factor(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        found |= part
            .as_op_const(Op::Mul)
            .is_some_and(|(_, factor)| factor.unsigned_abs() >= LEAST_WRAPPING_FACTOR);
    });
    found
}

/// Whether no two loops are multiplied, and no divisor depends on one.
pub(super) fn is_affine(expr: &Expr) -> bool {
    let mut holds = true;
    expr.walk(&mut |part| {
        if let Expr::Binary(node) = part {
            holds &=
                !node.rhs.has_dims() || !(node.op.is_division() || node.op == Op::Mul && node.lhs.has_dims());
        }
    });
    holds
}

/// Whether dividing by `b` is dividing by a positive number. A size may be 0, but a division by 0 is undefined anyway.
pub(super) fn is_positive_divisor(analysis: &mut Analysis, b: &Expr, region: Option<RegionRef>) -> bool {
    analysis.is_at_least(b, b.as_const().is_some().into(), region)
}

/// `divsi` or `remsi`, which round towards zero: -7 and 4 give -1 and -3.
///
/// Of `max(a, 0)` and `max(-a, 0)` one is 0, and on the other the op is `floordiv` or `mod`.
fn truncated(analysis: &mut Analysis, op: Op, a: &Expr, b: &Expr, region: Option<RegionRef>) -> Option<Expr> {
    if !is_positive_divisor(analysis, b, region) {
        let size = b.negated().ok().filter(|size| is_positive_divisor(analysis, size, region))?;
        let result = truncated(analysis, op, a, &size, region)?;
        return if op == Op::Mod { Some(result) } else { result.negated().ok() };
    }
    let divided = |a: Expr| Expr::affine(op, a, b.clone()).ok();
    if analysis.is_at_least(a, 0, region) {
        return divided(a.clone());
    }
    let is_negative = analysis.is_at_least(&a.negated().ok()?, 0, region);
    let below = match (op, is_negative) {
        (Op::FloorDiv, true) => return Expr::affine(Op::CeilDiv, a.clone(), b.clone()).ok(),
        (_, true) => return divided(a.negated().ok()?)?.negated().ok(),
        (Op::FloorDiv, false) => Expr::affine(Op::CeilDiv, a.min(0).ok()?, b.clone()).ok()?,
        (_, false) => divided(a.negated().ok()?.max(0).ok()?)?.negated().ok()?,
    };
    divided(a.max(0).ok()?)?.plus(below).ok()
}

/// The expression with its signed divisions rounding down, which is shorter and means the same for dividends that are
/// not negative. `None` if it has none.
pub(super) fn with_floor_divisions(expr: &Expr) -> Option<Expr> {
    let mut replacement = |part: &Expr| {
        if let Some((dividend, _)) = part.as_op(Op::CeilDiv) {
            return matches!(dividend.as_op_const(Op::Min), Some((_, 0))).then_some(Expr::Const(0));
        }
        let (dividend, divisor) = part.as_op(Op::FloorDiv)?;
        dividend.as_op_const(Op::Max).filter(|(_, least)| *least == 0)?.0.floordiv(divisor).ok()
    };
    expr.rewrite(&mut replacement).ok().filter(|floored| floored != expr)
}

impl Analysis<'_, '_> {
    /// [`with_floor_divisions`], if it is proved equal in a region, as it is inside a loop from 0 up to such a quotient.
    pub(crate) fn without_signed_divisions(
        &mut self,
        expr: &Expr,
        region: Option<RegionRef>,
    ) -> Option<Expr> {
        let floored = with_floor_divisions(expr)?;
        let gaps = [expr.minus(&floored).ok()?, floored.minus(expr).ok()?];
        gaps.iter().all(|gap| self.is_at_least(gap, 0, region)).then_some(floored)
    }
}
