//! The one table of Halide's built-in functions, and its types.

use itertools::Itertools;

use super::borders::Border;
use super::expression::{apply, binary, cast, clamped};
use super::reader::{Read, Reader, flattened};
use crate::schedule::{Buffer, Operator, Type, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{BinaryOp, Kind, Name, Node, Nodes};
use crate::text::Span;

/// Functions that differ only in name, as far as reads and bounds go.
pub(crate) struct Builtin {
    pub(crate) names: &'static [&'static str],
    /// A last `...` allows more arguments, and a `?` marks one that may be left out.
    pub(crate) parameters: &'static str,
    pub(crate) documentation: &'static str,
    run: fn(&mut Reader<'_>, &Call<'_>) -> Read<Vec<Value>>,
}

pub(super) struct Call<'a> {
    pub(super) name: Name<'a>,
    pub(super) types: Option<Name<'a>>,
    pub(super) arguments: Nodes<'a>,
    pub(super) span: Span,
}

const fn builtin(
    names: &'static [&'static str],
    parameters: &'static str,
    documentation: &'static str,
    run: fn(&mut Reader<'_>, &Call<'_>) -> Read<Vec<Value>>,
) -> Builtin {
    Builtin { names, parameters, documentation, run }
}

#[rustfmt::skip]
pub(crate) const BUILTINS: &[Builtin] = &[
    builtin(&["min", "max"], "a, b, ...", "The least or greatest operand.", extreme),
    builtin(&["clamp", "unsafe_promise_clamped"], "value, low, high", "The value, kept within both ends. It bounds an index that depends on data.", clamp),
    builtin(&["select"], "condition, value, otherwise, ...", "The value after the first condition that holds, or else the last.", select),
    builtin(&["mux"], "index, values, ...", "The value at that position of the list.", mux),
    builtin(&["cast", "saturating_cast", "reinterpret"], "type?, value", "`cast<float>(e)` or `cast(UInt(16), e)`. A type narrower than 32 bits bounds an index.", conversion),
    builtin(&["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64", "u8_sat", "u16_sat", "u32_sat", "i8_sat", "i16_sat", "i32_sat", "int", "float", "double"],
        "value", "Short for a cast to that type.", conversion),
    builtin(&["sum", "product", "maximum", "minimum", "saturating_sum"], "rdom?, value",
        "Reduces the value over its reduction domain, as a func of its own in the innermost loop.", reduction),
    builtin(&["argmax", "argmin"], "rdom?, value", "A tuple of where the value is greatest or least, and of that value.", position),
    builtin(&["repeat_edge", "constant_exterior", "repeat_image"], "source, value?, bounds?",
        "As in `g = repeat_edge(src)`: a func that reads `source` only inside its shape, or inside `{{min, extent}, ...}`.",
        |_, c| Err(Stop::new(Code::Type, c.span, format!("this is a func: name it first, as in `g = {}(src)`", c.name.text)))),
    builtin(&["likely", "likely_if_innermost", "strict_float", "print", "memoize_tag", "Expr"], "value, ...", "The first operand.", |r, c| operand(r, c, 0)),
    builtin(&["print_when", "require"], "condition, value, ...", "The second operand.", |r, c| operand(r, c, 1)),
    builtin(&["Tuple"], "values, ...", "Several values at each point, as `{a, b}` is.", |r, c| c.operands(r)),
    builtin(&["abs"], "value", "The magnitude.", |r, c| Ok(vec![apply(Operator::Abs, c.operands(r)?, c.span)?])),
    builtin(&["absd"], "a, b", "The distance between two values.",
        distance),
    builtin(&["floor", "ceil", "round", "trunc", "fract", "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
        "asinh", "acosh", "atanh", "erf", "fast_exp", "fast_log", "fast_sin", "fast_cos", "fast_inverse", "fast_inverse_sqrt", "sqrtf", "expf", "logf", "fabs"],
        "value", "A function of one float.", |r, c| function(r, c, Some(Type::Float))),
    builtin(&["pow", "powf", "fast_pow", "atan2", "hypot"], "a, b", "A function of two floats.", |r, c| function(r, c, Some(Type::Float))),
    builtin(&["lerp"], "from, to, weight", "Interpolates between two values.", |r, c| function(r, c, None)),
    builtin(&["saturating_add", "saturating_sub", "halving_add", "halving_sub", "rounding_halving_add", "rounding_shift_left", "rounding_shift_right",
        "div_round_to_zero", "mod_round_to_zero"], "a, b", "Integer arithmetic that is not followed in an index.", |r, c| function(r, c, None)),
    builtin(&["widening_add", "widening_sub", "widening_mul"], "a, b", "Arithmetic in a type of twice the width.", |r, c| function(r, c, Some(Type::INDEX))),
    builtin(&["popcount", "count_leading_zeros", "count_trailing_zeros"], "value", "Counts bits.", |r, c| function(r, c, None)),
    builtin(&["is_nan", "is_inf", "is_finite"], "value", "Tests a float.", |r, c| function(r, c, Some(Type::Bool))),
    builtin(&["random_float", "random_int", "random_uint"], "seed?", "A random value at each point.",
        |_, c| Ok(vec![Value::random(c.name.text, if c.name.text == "random_float" { Type::Float } else { Type::INDEX })])),
];

/// Halide's functions that have no meaning here. A statement that calls one is skipped, and is no mistake.
#[rustfmt::skip]
pub(super) const UNSUPPORTED: &[&str] = &[
    "undef", "scatter", "gather", "extract_bits", "concat_bits", "mul_shift_right", "rounding_mul_shift_right",
    "widen_right_add", "widen_right_sub", "widen_right_mul", "widening_shift_left", "widening_shift_right",
    "target_bits", "target_arch_is", "target_os_is", "target_has_feature", "target_natural_vector_size",
];

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.names.contains(&name))
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().flat_map(|builtin| builtin.names).copied()
}

impl Builtin {
    pub(super) fn call(&self, reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
        let all = self.parameters.split(", ");
        let least = all.clone().filter(|name| !name.ends_with(['?', '.'])).count();
        let most = if self.parameters.ends_with("...") { usize::MAX } else { all.count() };
        if !(least..=most).contains(&call.arguments.len()) {
            return Err(call.misfit(self.parameters));
        }
        (self.run)(reader, call)
    }
}

impl Call<'_> {
    fn misfit(&self, parameters: &str) -> Stop {
        let given = crate::affine::counted(self.arguments.len(), "argument");
        Stop::new(
            Code::Arity,
            self.span,
            format!("`{0}` does not take {given}: write `{0}({parameters})`", self.name.text),
        )
    }

    fn operands(&self, reader: &mut Reader<'_>) -> Read<Vec<Value>> {
        self.arguments.flat_map(flattened).map(|operand| reader.value(operand)).collect()
    }

    fn last(&self, reader: &mut Reader<'_>) -> Read<Value> {
        reader.value(self.arguments.last().ok_or_else(|| self.misfit("value"))?)
    }
}

/// The other operands still count as read.
fn operand(reader: &mut Reader<'_>, call: &Call<'_>, position: usize) -> Read<Vec<Value>> {
    let nodes = call.arguments.filter(|node| !matches!(node.kind(), Kind::Str));
    let mut others: Vec<Value> = nodes.map(|node| reader.value(node)).try_collect()?;
    if others.len() <= position {
        return Err(Stop::new(
            Code::Type,
            call.span,
            format!("`{}` needs a value, not text", call.name.text),
        ));
    }
    let value = others.remove(position);
    if others.is_empty() {
        return Ok(vec![value]);
    }
    let others = cast(apply(Operator::Function("print"), others, call.span)?, value.ty(), call.span)?;
    Ok(vec![apply(Operator::Select, vec![Value::int(1), value, others], call.span)?])
}

fn extreme(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let operator = if call.name.text == "min" { Operator::Min } else { Operator::Max };
    let folded =
        call.operands(reader)?.into_iter().map(Ok).reduce(|a, b| apply(operator, vec![a?, b?], call.span));
    folded.into_iter().collect()
}

fn clamp(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let [value, low, high] =
        call.operands(reader)?.try_into().map_err(|_| call.misfit("value, low, high"))?;
    let (low, high) = if value.ty() == Type::Float || value.as_size().is_some() {
        (low, high)
    } else {
        (cast(low, value.ty(), call.span)?, cast(high, value.ty(), call.span)?)
    };
    Ok(vec![clamped(value, low, high, call.span)?])
}

/// The difference of two narrow values may not fit their type, though its magnitude fits the unsigned one.
fn distance(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let operands = call.operands(reader)?;
    let magnitude =
        |operands| apply(Operator::Abs, vec![apply(Operator::Sub, operands, call.span)?], call.span);
    let ty = magnitude(operands.clone())?.ty();
    let wide = if ty.range().is_some() { Type::INDEX } else { ty };
    let operands = operands.into_iter().map(|operand| cast(operand, wide, call.span)).try_collect()?;
    Ok(vec![cast(magnitude(operands)?, ty, call.span)?])
}

fn select(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let mut operands: Vec<Vec<Value>> = call.arguments.map(|operand| reader.values(operand)).try_collect()?;
    let otherwise = operands
        .pop()
        .filter(|_| operands.len().is_multiple_of(2))
        .ok_or_else(|| call.misfit("condition, value, otherwise"))?;
    operands.into_iter().rev().tuples().try_fold(otherwise, |otherwise, (value, condition)| {
        if value.len() != otherwise.len() {
            return Err(Stop::new(
                Code::Arity,
                call.span,
                "the arms of this `select` have different numbers of values",
            ));
        }
        let arms = condition.into_iter().cycle().zip(value).zip(otherwise);
        arms.map(|((condition, a), b)| apply(Operator::Select, vec![condition, a, b], call.span)).collect()
    })
}

fn mux(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let operands = call.operands(reader)?;
    let [index, values @ .., last] = &operands[..] else { return Err(call.misfit("index, values")) };
    let chosen = values.iter().enumerate().try_rfold(last.clone(), |otherwise, (position, value)| {
        let condition = binary(BinaryOp::Eq, index.clone(), Value::int(position as i64), call.span)?;
        apply(Operator::Select, vec![condition, value.clone(), otherwise], call.span)
    });
    Ok(vec![chosen?])
}

fn conversion(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let written = call.arguments.get(0).filter(|_| call.arguments.len() == 2);
    let ty = match (call.types, written.map(|node| (node, node.kind()))) {
        (Some(ty), _) => element_type(ty)?,
        (_, Some((_, Kind::Method { receiver, .. }))) => match reader.buffer(receiver) {
            Some(Buffer::Input(input)) => reader.pipeline.inputs[input].element,
            _ => return Err(reader.skipped()),
        },
        (_, Some((node, _))) => element_type(node.as_name())?,
        _ => type_named(call.name.text.trim_end_matches("_sat")).ok_or_else(|| call.misfit("type, value"))?,
    };
    // What the type alone does not tell apart is kept as a function.
    let spelling = [Some(call.name), call.types, written.map(Node::as_name)]
        .into_iter()
        .flatten()
        .map(|name| name.text)
        .join(" ");
    let value = call.last(reader)?;
    let marked = |name, value| apply(Operator::Function(name), vec![value], call.span);
    Ok(vec![match call.name.text {
        "reinterpret" => cast(marked("reinterpret", value)?, ty, call.span)?,
        name if name.contains("sat") => {
            let saturated = match ty.range() {
                Some((low, high)) => clamped(value, Value::int(low), Value::int(high), call.span)?,
                None => marked("saturate", value)?,
            };
            cast(saturated, ty, call.span)?
        }
        _ if ty == Type::Float && (spelling.contains("double") || spelling.contains("64")) => {
            marked("double", cast(value, ty, call.span)?)?
        }
        _ => cast(value, ty, call.span)?,
    }])
}

fn reduction(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let operator = match call.name.text {
        "product" => Operator::Mul,
        "saturating_sum" => Operator::Function("saturating_add"),
        "maximum" | "argmax" => Operator::Max,
        "minimum" | "argmin" => Operator::Min,
        _ => Operator::Add,
    };
    // A last argument may be the name that Halide gives the func.
    let operands = call.arguments.filter(|node| !matches!(node.kind(), Kind::Str)).collect_vec();
    let (over, value) = match operands[..] {
        [value] => (None, value),
        [rdom, value] => (Some(reader.rdom_named(rdom)?.ok_or_else(|| call.misfit("rdom, value"))?), value),
        _ => return Err(call.misfit("value")),
    };
    let (value, tag) = (reader.value(value)?, reader.program.tag(reader.item, call.span));
    let (func, reduced) = reader
        .pipeline
        .reduce(call.name.text, operator, over, &value, tag)
        .map_err(|finding| reader.refusal(&finding, call.span))?;
    let location = reader.program.tags[tag];
    reader
        .program
        .definitions
        .extend([0, 1].map(|stage| (crate::schedule::StageId { func, stage }, location)));
    Ok(vec![reduced])
}

/// The coordinates are unknown data within the domain.
fn position(reader: &mut Reader<'_>, call: &Call<'_>) -> Read<Vec<Value>> {
    let mut values = reduction(reader, call)?;
    let rdom = reader.pipeline.funcs.last().and_then(|func| func.stages.last()?.rdom);
    let unknown = apply(Operator::Function("argmax"), values.clone(), call.span)?
        .cast(Type::INDEX)
        .map_err(at(call.span))?;
    let extents = rdom.map_or(&[][..], |rdom| &reader.pipeline.rdoms[rdom].extents);
    let coordinates: Vec<Value> =
        extents.iter().map(|extent| Border::Clamp.index(&unknown, extent, call.span)).try_collect()?;
    values.splice(..0, coordinates);
    Ok(values)
}

fn function(reader: &mut Reader<'_>, call: &Call<'_>, ty: Option<Type>) -> Read<Vec<Value>> {
    let name = names().find(|name| *name == call.name.text).unwrap_or_default();
    let mut operands = call.operands(reader)?;
    let ty = ty.or(operands.first().map(Value::ty)).unwrap_or(Type::INDEX);
    if ty != Type::Bool {
        operands = operands.into_iter().map(|operand| cast(operand, ty, call.span)).try_collect()?;
    }
    Ok(vec![cast(apply(Operator::Function(name), operands, call.span)?, ty, call.span)?])
}

/// The usual spellings of element types.
pub(crate) const TYPES: [&str; 9] =
    ["uint8", "uint16", "uint32", "int8", "int16", "int32", "float", "double", "bool"];

pub(super) fn constant(name: &str) -> Option<Value> {
    match name {
        "true" | "false" => Value::int((name == "true").into()).cast(Type::Bool).ok(),
        "M_PI" => Some(Value::float(std::f64::consts::PI)),
        _ => None,
    }
}

/// `uint8`, `uint8_t`, `u8`, `UInt(8)`, `float` and their like.
pub(super) fn type_named(text: &str) -> Option<Type> {
    let last = text
        .rsplit([':', '.'])
        .next()
        .unwrap_or(text)
        .trim()
        .trim_start_matches("const ")
        .to_ascii_lowercase();
    let (stem, bits) =
        last.split_at(last.find(|c: char| !c.is_ascii_alphabetic() && c != ' ').unwrap_or(last.len()));
    let bits = bits.trim_matches(|c: char| !c.is_ascii_digit());
    let bits = if bits.is_empty() {
        32
    } else {
        bits.parse().ok().filter(|bits| [1, 8, 16, 32, 64].contains(bits))?
    };
    match stem.trim() {
        "int" | "i" | "long" => Some(Type::Int(bits)),
        "uint" | "u" | "unsigned" | "unsigned int" | "size" => Some(Type::UInt(bits)),
        "float" | "f" | "double" | "bfloat" => Some(Type::Float),
        "short" => Some(Type::Int(16)),
        "unsigned char" => Some(Type::UInt(8)),
        "bool" => Some(Type::Bool),
        _ => None,
    }
}

pub(super) fn element_type(name: Name<'_>) -> Read<Type> {
    type_named(name.text).ok_or_else(|| {
        let message = format!("`{}` is not a type such as `uint8`, `int32` or `float`", name.text);
        suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), closest(name.text, TYPES)).into()
    })
}
