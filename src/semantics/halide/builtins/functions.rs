//! The built-in functions that only compute: their operands, and the type of their result.

use itertools::Itertools;

use super::arithmetic::{Made, apply, binary, cast, check_fits, clamped, matched, selected};
use super::call::BuiltinCall;
use super::types::type_named;
use crate::affine::{Expr, Param};
use crate::schedule::{Operator, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};
use crate::syntax::affine_file::BinaryOp;

type Values = Made<Vec<Value>>;

/// The operand at that position. The others still count as read.
pub(super) fn passed_on(call: &BuiltinCall<'_>, position: usize) -> Values {
    let mut others = call.operands()?;
    if others.len() <= position {
        return Err(call.wrong_type(format!("`{}` needs a value, not text", call.name)));
    }
    let value = others.remove(position);
    if call.name.starts_with("likely") && is_wide_unsigned_cast(&value) {
        return call.result(vec![value.clone()], value.ty());
    }
    if others.is_empty() {
        return Ok(vec![value]);
    }
    let others = call.result(others, value.ty())?;
    Ok(vec![apply(Operator::Select, [vec![Value::int(1), value], others].concat(), call.tag)?])
}

pub(super) fn extreme(call: &mut BuiltinCall<'_>) -> Values {
    let operator = if call.name == "min" { Operator::Min } else { Operator::Max };
    let pair = |a: Argument, b: Argument| {
        let value = apply(operator, matched(&a, &b)?, call.tag)?;
        let are_literals = matches!((&a.operand, &b.operand), (Operand::Literal(_), Operand::Literal(_)));
        let literal = value.as_int().filter(|_| are_literals);
        Ok(literal.map_or(a.with(value), |number| Argument { operand: Operand::Literal(number), ..a }))
    };
    call.flat().into_iter().map(Ok).reduce(|a, b| pair(a?, b?)).into_iter().map(|own| own?.value()).collect()
}

/// Both ends take the type of the value, and have to stay the same in it.
pub(super) fn clamp(call: &mut BuiltinCall<'_>) -> Values {
    let [value, low, high] = call.exactly("value, low, high")?;
    let ty = value.ty();
    let end = |end: Value| {
        end.as_int().map_or(Ok(()), |number| check_fits(number, ty, call.tag))?;
        if end.ty().is_float() && !ty.is_float() && end.as_number().is_none_or(|number| number.fract() != 0.0)
        {
            return Err(call.wrong_type(format!(
                "`clamp` of `{}` cannot have a float for an end; `cast` one of them",
                ty.name()
            )));
        }
        if end.as_int().is_some() && (ty.is_float() || value.as_size().is_some()) {
            Ok(end)
        } else {
            cast(end, ty, call.tag)
        }
    };
    Ok(vec![clamped(value.clone(), end(low)?, end(high)?, call.tag)?])
}

pub(super) fn magnitude(call: &mut BuiltinCall<'_>) -> Values {
    let [value] = call.exactly("value")?;
    match value.as_int().and_then(i64::checked_abs) {
        Some(number) if matches!(call.arguments[0].operand, Operand::Literal(_)) => {
            Ok(vec![Value::int(number)])
        }
        _ if value.ty().is_uint() => Ok(vec![value]),
        _ => Ok(vec![apply(Operator::Abs, vec![value], call.tag)?]),
    }
}

pub(super) fn select(call: &mut BuiltinCall<'_>) -> Values {
    let (last, cases) = call
        .arguments
        .split_last()
        .filter(|(_, cases)| cases.len().is_multiple_of(2))
        .ok_or_else(|| call.misfit("condition, value, otherwise"))?;
    let chosen = cases.iter().rev().tuples().try_fold(last.elements(), |otherwise, (value, condition)| {
        let values = value.elements();
        if values.len() != otherwise.len() {
            return Err(Refusal::new(
                Code::Arity,
                call.tag,
                "the arms of this `select` have different numbers of values",
            ));
        }
        let arms = condition.elements().into_iter().cycle().zip(values).zip(otherwise);
        arms.map(|((condition, a), b)| Ok(a.with(selected(&condition, &a, &b, call.tag)?))).collect()
    });
    chosen?.iter().map(Argument::value).collect()
}

pub(super) fn mux(call: &mut BuiltinCall<'_>) -> Values {
    let (index, listed) = call.arguments.split_first().ok_or_else(|| call.misfit("index, values"))?;
    let arms: Vec<Vec<Argument>> = match listed {
        [Argument { operand: Operand::List(items), .. }] => items.iter().map(Argument::elements).collect(),
        [only] => only.elements().into_iter().map(|own| vec![own]).collect(),
        _ => listed.iter().map(Argument::elements).collect(),
    };
    let width = arms.iter().map(Vec::len).all_equal_value().map_err(|_| call.misfit("index, values"))?;
    let element = |element: usize| {
        let mut values = arms.iter().map(|arm| arm[element].value()).enumerate().rev();
        let last = values.next().map_or_else(|| Err(call.misfit("index, values")), |(_, last)| last)?;
        values.try_fold(last, |otherwise, (position, value)| {
            let condition =
                apply(Operator::Equal, vec![index.value()?, Value::int(position as i64)], call.tag)?;
            apply(Operator::Select, vec![condition, value?, otherwise], call.tag)
        })
    };
    (0..width).map(element).collect()
}

/// One of the values, without saying which: each is stored or loaded in its turn.
pub(super) fn any_of(call: &mut BuiltinCall<'_>) -> Values {
    let either = |a: Made, b: Made| {
        apply(Operator::Select, vec![Value::random(call.name, Type::Bool), a?, b?], call.tag)
    };
    call.operands()?.into_iter().map(Ok).reduce(either).into_iter().collect()
}

/// A call that does not change such a value still matters: Halide's simplifier turns `i32(u32(x))` into `x`, but
/// `i32(likely(u32(x)))` stays, and has no bounds.
fn is_wide_unsigned_cast(value: &Value) -> bool {
    value.is_cast() && value.ty().is_uint() && value.ty().bits() >= 32
}

pub(super) fn conversion(call: &mut BuiltinCall<'_>) -> Values {
    let ty = call
        .ty
        .or_else(|| type_named(call.name.trim_end_matches("_sat")))
        .map_or_else(|| call.given_type(), Ok)?;
    let [value] = call.exactly("type, value")?;
    match call.name {
        "reinterpret" if value.ty().bits() != ty.bits() => Err(call.wrong_type(format!(
            "`reinterpret` keeps the bits, but `{}` and `{}` differ in width",
            value.ty().name(),
            ty.name()
        ))),
        "reinterpret" => call.result(vec![value], ty),
        name if name.contains("sat") && (value.ty() != ty || is_wide_unsigned_cast(&value)) => {
            BuiltinCall { name: "saturating_cast", pipeline: call.pipeline, ..*call }.result(vec![value], ty)
        }
        _ => Ok(vec![cast(value, ty, call.tag)?]),
    }
}

/// A function of floats. Any other operand becomes a `float`.
pub(super) fn of_floats(call: &mut BuiltinCall<'_>) -> Values {
    let operands = call.operands()?;
    let ty = operands
        .first()
        .map(Value::ty)
        .filter(|ty| matches!(ty, Type::Double | Type::Float16))
        .unwrap_or(Type::Float);
    call.result(call.all_as(operands, ty)?, ty)
}

/// A constant whole power is a product, in the type of the base.
pub(super) fn power(call: &mut BuiltinCall<'_>) -> Values {
    let [base, exponent] = call.exactly("a, b")?;
    match exponent.as_int() {
        Some(count @ 1..=16) => Ok(vec![(1..count).try_fold(base.clone(), |product, _| {
            apply(Operator::Mul, vec![product, base.clone()], call.tag)
        })?]),
        Some(_) => call.result(vec![base.clone(), exponent], base.ty()),
        None => of_floats(call),
    }
}

pub(super) fn lerp(call: &mut BuiltinCall<'_>) -> Values {
    let [from, to, weight] = call.exactly("from, to, weight")?;
    let is_adaptable = |value: &Value| value.ty().is_int() && value.as_number().is_some();
    let ty = if is_adaptable(&from) { to.ty() } else { from.ty() };
    let reason = if to.ty() != ty && !is_adaptable(&to) {
        format!(
            "needs both values in one type, but they are `{}` and `{}`; `cast` one",
            ty.name(),
            to.ty().name()
        )
    } else if weight.ty().is_int() {
        format!("needs a weight that is a float or unsigned, but this is `{}`", weight.ty().name())
    } else if !ty.is_float()
        && weight.ty().is_float()
        && weight.as_number().is_some_and(|own| !(0.0..=1.0).contains(&own))
    {
        "of integers needs a weight from 0 to 1".to_owned()
    } else {
        return call.result([call.all_as(vec![from, to], ty)?, vec![weight]].concat(), ty);
    };
    Err(call.wrong_type(format!("`lerp` {reason}")))
}

/// A function whose first two operands are brought to one type. `result` gives its own type from that.
pub(super) fn of_matched(call: &BuiltinCall<'_>, result: fn(Type) -> Type) -> Values {
    let arguments = call.flat();
    let [a, b, rest @ ..] = &arguments[..] else { return Err(call.misfit("a, b")) };
    let operands = vec![a.value()?, b.value()?];
    let typed = operands.iter().filter(|own| own.as_int().is_none()).map(Value::ty);
    let ty = typed.reduce(Type::joined).unwrap_or(Type::INDEX);
    // The product of a signed and an unsigned value is taken before either is converted.
    let mut operands = if call.name == "widening_mul" { operands } else { call.all_as(operands, ty)? };
    operands.extend(rest.iter().map(Argument::value).collect::<Made<Vec<_>>>()?);
    call.result(operands, result(ty))
}

/// A function whose type follows from its first operand alone.
pub(super) fn of_first(call: &BuiltinCall<'_>, result: fn(Type) -> Type) -> Values {
    let operands = call.operands()?;
    let ty = operands.first().map(Value::ty).ok_or_else(|| call.misfit("value"))?;
    call.result(operands, result(ty))
}

/// Unsigned operands cannot be negative, so for them it is plain division.
pub(super) fn towards_zero(call: &mut BuiltinCall<'_>) -> Values {
    let [a, b] = call.exactly("a, b")?;
    let operator = if call.name == "div_round_to_zero" { Operator::Div } else { Operator::Mod };
    if a.ty().joined(b.ty()).is_uint() {
        Ok(vec![apply(operator, vec![a, b], call.tag)?])
    } else {
        of_matched(call, |ty| ty)
    }
}

pub(super) fn by_table(call: &mut BuiltinCall<'_>) -> Values {
    let [a, b] = call.exactly("a, b")?;
    let op = if call.name == "fast_integer_modulo" { BinaryOp::Rem } else { BinaryOp::Div };
    let (first, ty) = (&call.arguments[0], a.ty());
    Ok(vec![binary(op, &first.with(a), &first.with(cast(b, ty, call.tag)?), call.tag)?])
}

pub(super) fn concatenated(call: &mut BuiltinCall<'_>) -> Values {
    let parts = call.operands()?;
    let ty = parts.first().map(Value::ty).ok_or_else(|| call.misfit("parts"))?;
    let bits = u32::try_from(parts.len()).unwrap_or(u32::MAX).saturating_mul(ty.bits()).min(64);
    call.result(parts, ty.with_bits(bits))
}

/// What Halide fills in when it compiles for a target: one value for the whole run.
pub(super) fn of_target(call: &mut BuiltinCall<'_>) -> Values {
    let asked = call
        .arguments
        .iter()
        .filter_map(Argument::word)
        .map(str::to_owned)
        .chain(call.ty.map(Type::name))
        .join(", ");
    let name = format!("{}({asked})", call.name);
    let is_number = matches!(call.name, "target_bits" | "target_natural_vector_size");
    Ok(vec![if is_number {
        Value::size(Expr::Param(Param::new(name)))
    } else {
        Value::scalar(&name, Type::Bool)
    }])
}
