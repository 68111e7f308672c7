//! Halide's `Type`.

use crate::schedule::{Type, Value};
use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::target::plain;
use crate::semantics::host::thing::*;

/// `code` is `int`, `uint`, `float` or `bfloat`, in any case.
fn type_with(code: &str, bits: i64) -> Option<Type> {
    let bits = u32::try_from(bits).ok().filter(|bits| *bits <= 64)?;
    match &*plain(code) {
        "int" => Some(Type::Int(bits)),
        "uint" => Some(Type::UInt(8).with_bits(bits)),
        "float" => Some(Type::Float.with_bits(bits)),
        "bfloat" => Some(Type::BFloat16),
        _ => None,
    }
}

fn code_of(ty: Type) -> &'static str {
    match ty {
        Type::BFloat16 => "bfloat",
        _ if ty.is_float() => "float",
        _ if ty.is_int() => "int",
        _ => "uint",
    }
}

impl<'t> HostMachine<'t> {
    /// A type with several lanes is not modelled.
    pub(super) fn new_type(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        Some(Thing::Type(match (call.name, &call.things()[..]) {
            ("Bool", []) => Type::Bool,
            ("Type", []) => Type::Int(0),
            ("Type", [Thing::Type(ty)]) => *ty,
            ("Type", [Thing::Word(code), bits] | [Thing::Word(code), bits, Thing::Int(1, _)]) => {
                type_with(code, bits.as_int()?)?
            }
            (code, [bits] | [bits, Thing::Int(1, _)]) => type_with(code, bits.as_int()?)?,
            _ => return None,
        }))
    }

    pub(super) fn type_method(&mut self, ty: Type, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let bits = i64::from(ty.bits());
        Some(match (call.name, call.first()) {
            ("bits", _) => Thing::int(bits),
            ("bytes", _) => Thing::int((bits + 7) / 8),
            ("lanes", _) => Thing::int(1),
            ("code", _) => Thing::Word(code_of(ty).into()),
            ("is_float", _) => Thing::Bool(ty.is_float()),
            ("is_int", _) => Thing::Bool(ty.is_int()),
            ("is_uint", _) => Thing::Bool(ty.is_uint()),
            ("is_int_or_uint", _) => Thing::Bool(!ty.is_float()),
            ("is_bool", _) => Thing::Bool(ty == Type::Bool),
            ("is_bfloat", _) => Thing::Bool(ty == Type::BFloat16),
            ("is_scalar" | "is_vector" | "is_handle", _) => Thing::Bool(call.name == "is_scalar"),
            ("element_of", _) => Thing::Type(ty),
            ("with_bits", Some(bits)) => Thing::Type(type_with(code_of(ty), bits.as_int()?)?),
            ("with_code", Some(Thing::Word(code))) => Thing::Type(type_with(code, bits)?),
            ("widen", _) => Thing::Type(ty.widened()),
            ("narrow", _) => Thing::Type(type_with(code_of(ty), bits / 2)?),
            ("min" | "max", _) => {
                let is_min = call.name == "min";
                let end = ty.limits().map(|(low, high)| Value::int(if is_min { low } else { high }));
                Thing::Expr(
                    end.unwrap_or(Value::float(if is_min { f64::NEG_INFINITY } else { f64::INFINITY }))
                        .cast(ty)
                        .ok()?,
                )
            }
            _ => return None,
        })
    }
}
