//! Operators and reads, with the types that Halide gives them and the operands that it refuses.

use crate::affine::{self, Expr, Op, counted};
use crate::schedule::{Buffer, MAX_DIMENSIONS, Operator, Pipeline, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};
use crate::syntax::affine_file::{BinaryOp, UnaryOp};

pub(super) type Made<T = Value> = Result<T, Refusal>;

/// Arithmetic on sizes alone gives a size.
pub(super) fn apply(operator: Operator, operands: Vec<Value>, tag: usize) -> Made {
    let sizes = if let [a, b] = &operands[..] { a.as_size().zip(b.as_size()) } else { None };
    let power = |bits: &Expr| bits.as_const().filter(|bits| (0..63).contains(bits)).map(|bits| 1i64 << bits);
    let constants =
        |a: &Expr, b: &Expr, op: fn(i64, i64) -> i64| Some(Ok(Expr::Const(op(a.as_const()?, b.as_const()?))));
    let size = sizes.and_then(|(a, b)| match operator {
        Operator::Add => Some(a.plus(b)),
        Operator::Sub => Some(a.minus(b)),
        Operator::Mul => Some(a.times(b)),
        Operator::Div | Operator::Mod if b.as_const().is_some_and(|divisor| divisor < 0) => None,
        Operator::Div => Some(a.floordiv(b)),
        Operator::Mod => Some(a.modulo(b)),
        Operator::Min => Some(Expr::binary(Op::Min, a, b)),
        Operator::Max => Some(Expr::binary(Op::Max, a, b)),
        Operator::ShiftLeft => Some(a.times(power(&b)?)),
        Operator::ShiftRight => Some(a.floordiv(power(&b)?)),
        Operator::BitAnd => constants(&a, &b, |a, b| a & b),
        Operator::BitOr => constants(&a, &b, |a, b| a | b),
        Operator::BitXor => constants(&a, &b, |a, b| a ^ b),
        _ => None,
    });
    if let (Operator::Div | Operator::Mod, Some(0)) = (operator, operands.get(1).and_then(Value::as_int)) {
        return Err(Refusal::of_error(tag)(affine::Error::BadDivisor(0)));
    }
    size.map_or_else(|| Value::apply(operator, operands), |size| size.map(Value::size))
        .map_err(Refusal::of_error(tag))
}

pub(super) fn cast(value: Value, ty: Type, tag: usize) -> Made {
    if value.ty() == ty { Ok(value) } else { value.cast(ty).map_err(Refusal::of_error(tag)) }
}

pub(super) fn clamped(value: Value, low: Value, high: Value, tag: usize) -> Made {
    apply(Operator::Max, vec![apply(Operator::Min, vec![value, high], tag)?, low], tag)
}

/// Halide refuses a number that would change in the type which it is given, as 300 does in `uint8`.
pub(super) fn check_fits(number: i64, ty: Type, tag: usize) -> Made<()> {
    let fits = |(low, high): (i64, i64)| {
        (low..=high).contains(&number) || (ty.bits() >= 32 && (number > 0 || ty.is_int()))
    };
    if ty.limits().is_none_or(fits) {
        return Ok(());
    }
    let message = format!(
        "{number} does not fit the `{}` that it meets here; `cast` that to a wider or a signed type first",
        ty.name()
    );
    Err(Refusal::new(Code::Type, tag, message))
}

/// Two operands, ready for `apply`. There a bare number takes the other's type, so one that is an `Expr` widens the other.
pub(super) fn matched(a: &Argument, b: &Argument) -> Made<Vec<Value>> {
    let mut values = vec![a.value()?, b.value()?];
    for (own, argument) in [a, b].into_iter().enumerate() {
        let other = values[1 - own].clone();
        match argument.operand {
            Operand::Literal(number) => check_fits(number, other.ty(), argument.tag)?,
            _ if values[own].as_int().is_some() => {
                values[1 - own] = cast(other.clone(), other.ty().joined(Type::INDEX), argument.tag)?
            }
            _ => {}
        }
    }
    Ok(values)
}

fn check_bitwise(op: BinaryOp, [a, b]: [&Argument; 2], tag: usize) -> Made<()> {
    let typed = [a, b].into_iter().filter(|own| !matches!(own.operand, Operand::Literal(_)));
    let types: Vec<Type> = typed.map(|own| Ok(own.value()?.ty())).collect::<Made<_>>()?;
    let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
    let message = match types[..] {
        _ if types.iter().any(|ty| ty.is_float()) => {
            format!("`{}` takes integers, and this has a float; `cast` it", op.spelling())
        }
        [a, b] if a.is_int() != b.is_int() && !is_shift => {
            format!(
                "`{}` needs both operands signed or both unsigned, but they are `{}` and `{}`; `cast` one",
                op.spelling(),
                a.name(),
                b.name()
            )
        }
        _ => return Ok(()),
    };
    Err(Refusal::new(Code::Type, tag, message))
}

pub(crate) fn unary(op: UnaryOp, operand: &Argument, tag: usize) -> Made {
    let value = operand.value()?;
    match (op, value.ty()) {
        (UnaryOp::Plus, _) => Ok(value),
        (UnaryOp::Neg, _) => apply(Operator::Sub, vec![Value::int(0), value], tag),
        (UnaryOp::Not, _) | (UnaryOp::BitNot, Type::Bool) => apply(Operator::Not, vec![value], tag),
        (UnaryOp::BitNot, ty) => {
            let all_ones = ty.limits().filter(|_| ty.is_uint()).map_or(-1, |(_, high)| high);
            apply(Operator::Sub, vec![Value::int(all_ones), value], tag)
        }
    }
}

pub(crate) fn binary(op: BinaryOp, a: &Argument, b: &Argument, tag: usize) -> Made {
    let is_bool = || a.value().is_ok_and(|value| value.ty() == Type::Bool);
    let operator = match op {
        BinaryOp::Gt => return binary(BinaryOp::Lt, b, a, tag),
        BinaryOp::Ge => return binary(BinaryOp::Le, b, a, tag),
        BinaryOp::Ne => return apply(Operator::Not, vec![binary(BinaryOp::Eq, a, b, tag)?], tag),
        BinaryOp::CeilDiv => {
            let dividend = apply(Operator::Sub, vec![binary(BinaryOp::Add, a, b, tag)?, Value::int(1)], tag)?;
            return binary(BinaryOp::Div, &a.with(dividend), b, tag);
        }
        BinaryOp::Shl | BinaryOp::Shr => {
            check_bitwise(op, [a, b], tag)?;
            let operator = if op == BinaryOp::Shl { Operator::ShiftLeft } else { Operator::ShiftRight };
            let (value, bits) = (a.value()?, b.value()?);
            // Shifts have no overload for a number on the left, so that is an `int32`.
            let bits = if value.as_int().is_some() {
                cast(bits.clone(), bits.ty().joined(Type::INDEX), tag)?
            } else {
                bits
            };
            return apply(operator, vec![value, bits], tag);
        }
        BinaryOp::Add => Operator::Add,
        BinaryOp::Sub => Operator::Sub,
        BinaryOp::Mul => Operator::Mul,
        BinaryOp::Div | BinaryOp::FloorDiv => Operator::Div,
        BinaryOp::Rem | BinaryOp::Mod => Operator::Mod,
        BinaryOp::BitAnd if is_bool() => Operator::And,
        BinaryOp::BitOr if is_bool() => Operator::Or,
        BinaryOp::BitAnd => Operator::BitAnd,
        BinaryOp::BitOr => Operator::BitOr,
        BinaryOp::BitXor => Operator::BitXor,
        BinaryOp::Eq => Operator::Equal,
        BinaryOp::Lt => Operator::Less,
        BinaryOp::Le => Operator::AtMost,
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
    };
    if matches!(operator, Operator::BitAnd | Operator::BitOr | Operator::BitXor) {
        check_bitwise(op, [a, b], tag)?;
    }
    let value = apply(operator, matched(a, b)?, tag)?;
    let are_exprs = [a, b].iter().all(|own| matches!(&own.operand, Operand::Value(value) if value.as_int().is_some_and(|number| i32::try_from(number).is_ok())));
    match value.as_int().filter(|number| are_exprs && i32::try_from(*number).is_err()) {
        Some(number) => Err(Refusal::new(
            Code::Overflow,
            tag,
            format!("this is {number}, which overflows an `int32`; `cast` an operand to `int64`"),
        )),
        None => Ok(value),
    }
}

/// Halide's `select` of two single values. Only a constant integer takes the type of the other.
pub(crate) fn selected(condition: &Argument, a: &Argument, b: &Argument, tag: usize) -> Made {
    let (test, a, b) = (condition.value()?, a.value()?, b.value()?);
    if test.ty() != Type::Bool && test.as_int().is_none() {
        let message = format!(
            "the condition of a `select` has to be a `bool`, but this is `{}`; compare it, as with `!= 0`",
            test.ty().name()
        );
        return Err(Refusal::new(Code::Type, condition.tag, message));
    }
    let adapted = |value: &Value, ty| match value.as_int() {
        None if value.ty().is_int() && value.as_number().is_some() => cast(value.clone(), ty, tag),
        _ => Ok(value.clone()),
    };
    let a = adapted(&a, b.ty())?;
    let b = adapted(&b, a.ty())?;
    if a.ty() != b.ty() && a.as_int().is_none() && b.as_int().is_none() {
        let message = format!(
            "the values of a `select` need one type, but these are `{}` and `{}`; `cast` one",
            a.ty().name(),
            b.ty().name()
        );
        return Err(Refusal::new(Code::Type, tag, message));
    }
    apply(Operator::Select, vec![test, a, b], tag)
}

/// Every value of the buffer at those indices.
pub(crate) fn read(
    pipeline: &mut Pipeline,
    buffer: Buffer,
    indices: &[Argument],
    tag: usize,
) -> Made<Vec<Value>> {
    let dimensions = pipeline.dimensions(buffer).unwrap_or(indices.len().min(MAX_DIMENSIONS));
    let name = pipeline.name(buffer);
    if dimensions != indices.len() {
        let message =
            format!("`{name}` has {}, but this gives it {}", counted(dimensions, "dimension"), indices.len());
        return Err(Refusal::new(Code::Arity, tag, message));
    }
    let indices: Vec<Value> = indices.iter().map(Argument::value).collect::<Made<_>>()?;
    if let Some(ty) = indices.iter().map(Value::ty).find(|ty| ty.range().is_none() && *ty != Type::INDEX) {
        let what = if ty.is_float() {
            "a float".to_owned()
        } else {
            format!("`{}`, which an `int32` may not hold", ty.name())
        };
        return Err(Refusal::new(
            Code::Type,
            tag,
            format!("an index of `{name}` is {what}; convert it with `cast<int>(...)`"),
        ));
    }
    let elements = if let Buffer::Func(func) = buffer { pipeline.elements(func) } else { 1 };
    (0..elements)
        .map(|element| pipeline.read(buffer, element, indices.clone(), tag).map_err(Refusal::of_error(tag)))
        .collect()
}

/// The new value in an update of a func that holds `ty`.
pub(crate) fn coerce(argument: &Argument, ty: Type) -> Made {
    let value = argument.value()?;
    if value.ty() == ty || matches!(argument.operand, Operand::Literal(_)) {
        return Ok(value);
    }
    let (new, old) = (value.ty().name(), ty.name());
    let message =
        format!("this update gives `{new}`, but the first definition gives `{old}`; `cast` one of them");
    Err(Refusal::new(Code::Type, argument.tag, message))
}

/// The variables and values of the pure definition that Halide supplies when a func begins with `+=`, or with `*=`.
pub(crate) fn base_case(
    multiplies: bool,
    left: &[Value],
    types: impl Iterator<Item = Type>,
) -> crate::affine::Result<(Vec<Value>, Vec<Value>)> {
    let variable = |(position, index): (usize, &Value)| {
        index.as_var().map_or_else(|| Value::var(&format!("_{position}")), |_| index.clone())
    };
    let values = types.map(|ty| Value::int(multiplies.into()).cast(ty)).collect::<Result<_, _>>()?;
    Ok((left.iter().enumerate().map(variable).collect(), values))
}
