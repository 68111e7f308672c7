//! The local folding that MLIR 22 applies to each node as it is built, without its unsound rule.

use num_integer::Integer;

use super::{Error, Expr, Op, Result};

/// Each rule set gives `None` where no rule applies.
type Folded = Option<Result<Expr>>;

pub(super) fn binary(op: Op, lhs: Expr, rhs: Expr) -> Result<Expr> {
    match (lhs.as_const(), rhs.as_const()) {
        (_, Some(divisor)) if op.is_division() && divisor < 1 => return Err(Error::BadDivisor(divisor)),
        (Some(a), Some(b)) => return constant(op, a, b).map(Expr::Const).ok_or(Error::Overflow),
        _ => {}
    }
    let folded = match (op, rhs.as_const()) {
        (Op::Add, _) => sum(&lhs, &rhs),
        (Op::Mul, _) => product(&lhs, &rhs),
        (Op::FloorDiv | Op::CeilDiv, Some(divisor)) => quotient(op, &lhs, divisor),
        (Op::Mod, Some(divisor)) => remainder(&lhs, divisor),
        (Op::Min | Op::Max, _) if lhs == rhs => return Ok(lhs),
        _ => None,
    };
    match folded {
        Some(expr) => expr,
        None if matches!(op, Op::Add | Op::Mul) && sorts_before(&rhs, &lhs) => Expr::node(op, rhs, lhs),
        None => Expr::node(op, lhs, rhs),
    }
}

fn constant(op: Op, a: i64, b: i64) -> Option<i64> {
    match op {
        Op::Add => a.checked_add(b),
        Op::Mul => a.checked_mul(b),
        Op::FloorDiv => Some(a.div_euclid(b)),
        Op::CeilDiv => Some(Integer::div_ceil(&a, &b)),
        Op::Mod => Some(a.rem_euclid(b)),
        Op::Min => Some(a.min(b)),
        Op::Max => Some(a.max(b)),
        Op::Xor => Some(a ^ b),
    }
}

/// Params stay unsorted, so that structure does not depend on their names.
fn sorts_before(a: &Expr, b: &Expr) -> bool {
    match (a, b) {
        (Expr::Dim(a), Expr::Dim(b)) | (Expr::Symbol(a), Expr::Symbol(b)) => a < b,
        _ => false,
    }
}

fn belongs_on_the_right(a: &Expr, b: &Expr) -> bool {
    a.as_const().is_some() || (!a.has_dims() && b.has_dims())
}

fn scaled(expr: &Expr) -> (&Expr, i64) {
    expr.as_op_const(Op::Mul).unwrap_or((expr, 1))
}

fn sum(a: &Expr, b: &Expr) -> Folded {
    if belongs_on_the_right(a, b) {
        return Some(b.plus(a));
    }
    if b.as_const() == Some(0) {
        return Some(Ok(a.clone()));
    }
    let offset = a.as_op_const(Op::Add);
    if let (Some((x, c)), Expr::Const(_)) = (offset, b) {
        return Some(b.plus(c).and_then(|constant| x.plus(constant)));
    }
    let ((x, c), (y, k)) = (scaled(a), scaled(b));
    if x == y {
        return Some(Expr::Const(c).plus(k).and_then(|factor| x.times(factor)));
    }
    if let Some((x, c)) = offset {
        return Some(x.plus(b).and_then(|rest| rest.plus(c)));
    }
    expanded_remainder(a, b)
}

/// `a - (a floordiv q) * q` is `a mod q`.
fn expanded_remainder(a: &Expr, b: &Expr) -> Folded {
    let (multiple, factor) = b.as_op(Op::Mul)?;
    if let (Some((quotient, q)), Some(-1)) = (multiple.as_op(Op::Mul), factor.as_const()) {
        return (quotient.as_op(Op::FloorDiv)? == (a, q)).then(|| a.modulo(q));
    }
    let (dividend, divisor) = multiple.as_op(Op::FloorDiv)?;
    if dividend == a && divisor.as_const().is_some_and(|c| factor.as_const() == Some(-c)) {
        return Some(a.modulo(divisor));
    }
    let (x, y) = a.as_op(Op::Add)?;
    Some(sum(y, b)?.and_then(|last| x.plus(last)))
}

fn product(a: &Expr, b: &Expr) -> Folded {
    if belongs_on_the_right(a, b) {
        return Some(b.times(a));
    }
    match (a.as_op_const(Op::Mul), b.as_const()) {
        (_, Some(1)) => Some(Ok(a.clone())),
        (_, Some(0)) => Some(Ok(Expr::Const(0))),
        (Some((x, c)), Some(_)) => Some(b.times(c).and_then(|factor| x.times(factor))),
        (Some((x, c)), None) => Some(x.times(b).and_then(|rest| rest.times(c))),
        (None, _) => None,
    }
}

fn divides(divisor: i64, expr: &Expr) -> bool {
    expr.known_divisor().is_multiple_of(divisor.unsigned_abs())
}

fn quotient(op: Op, a: &Expr, divisor: i64) -> Folded {
    if divisor == 1 {
        return Some(Ok(a.clone()));
    }
    if let Some((x, k)) = a.as_op_const(Op::Mul) {
        return (k % divisor == 0).then(|| x.times(k / divisor));
    }
    let (x, y) = a.as_op(Op::Add).filter(|_| op == Op::FloorDiv)?;
    (divides(divisor, x) || divides(divisor, y)).then(|| x.floordiv(divisor)?.plus(y.floordiv(divisor)?))
}

fn remainder(a: &Expr, divisor: i64) -> Folded {
    if divides(divisor, a) {
        return Some(Ok(Expr::Const(0)));
    }
    match a.as_op(Op::Add) {
        Some((x, y)) if divides(divisor, x) => Some(y.modulo(divisor)),
        Some((x, y)) if divides(divisor, y) => Some(x.modulo(divisor)),
        _ => a.as_op_const(Op::Mod).filter(|(_, k)| k % divisor == 0).map(|(x, _)| x.modulo(divisor)),
    }
}
