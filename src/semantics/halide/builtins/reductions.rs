//! `sum`, `argmax` and their like, each of which adds a func to the pipeline.

use itertools::Itertools;

use super::arithmetic::{Made, apply, clamped};
use super::call::BuiltinCall;
use crate::schedule::{Operator, Type, Value};
use crate::semantics::halide::operand::{Argument, Operand, Refusal};

/// A last argument that is text names the func.
pub(super) fn reduction(call: &mut BuiltinCall<'_>) -> Made<Vec<Value>> {
    let operator = match call.name {
        "product" => Operator::Mul,
        "saturating_sum" => Operator::Function("saturating_add"),
        "maximum" | "argmax" => Operator::Max,
        "minimum" | "argmin" => Operator::Min,
        _ => Operator::Add,
    };
    let (name, operands) = match call.arguments {
        [operands @ .., Argument { operand: Operand::Text(name), .. }] => (&**name, operands),
        operands => (call.name, operands),
    };
    let value = |argument: &Argument| match argument.operand {
        Operand::Rdom(rdom) if call.pipeline.rdoms[rdom].extents.len() == 1 => Ok(Value::rvar(rdom, 0)),
        _ => argument.value(),
    };
    let (over, value) = match operands {
        [only] => (None, value(only)?),
        [Argument { operand: Operand::Rdom(rdom), .. }, second] => (Some(*rdom), value(second)?),
        [Argument { operand: Operand::Value(first), .. }, second]
            if let Some((rdom, _)) = first.as_rvar() =>
        {
            (Some(rdom), value(second)?)
        }
        _ => return Err(call.misfit("rdom, value")),
    };
    let made = call.pipeline.reduce(name, operator, over, &value, call.tag);
    Ok(vec![made.map_err(Refusal::of_finding(call.tag))?.1])
}

/// The coordinates are unknown data within the domain.
pub(super) fn position(call: &mut BuiltinCall<'_>) -> Made<Vec<Value>> {
    let (mut values, tag) = (reduction(call)?, call.tag);
    let rdom = call.pipeline.funcs.last().and_then(|func| func.stages.last()?.rdom);
    let unknown = call.result(values.clone(), Type::INDEX)?.swap_remove(0);
    let extents = rdom.map_or(&[][..], |rdom| &call.pipeline.rdoms[rdom].extents);
    let coordinates = extents.iter().map(|extent| {
        let (min, size) = (Value::size(extent.min.clone()), Value::size(extent.extent.clone()));
        let max = apply(
            Operator::Sub,
            vec![apply(Operator::Add, vec![min.clone(), size], tag)?, Value::int(1)],
            tag,
        )?;
        clamped(unknown.clone(), min, max, tag)
    });
    values.splice(..0, coordinates.try_collect::<_, Vec<_>, _>()?);
    Ok(values)
}
