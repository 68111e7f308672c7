//! The names of Halide's types and constants.

use crate::schedule::{Type, Value};

/// The usual spellings of element types.
pub(crate) const TYPES: [&str; 9] =
    ["uint8", "uint16", "uint32", "int8", "int16", "int32", "float", "double", "bool"];

pub(crate) fn constant(name: &str) -> Option<Value> {
    match name {
        "true" | "false" => Value::int((name == "true").into()).cast(Type::Bool).ok(),
        "M_PI" => Some(Value::float(std::f64::consts::PI)),
        _ => None,
    }
}

/// `uint8`, `uint8_t`, `u8`, `UInt(8)`, `float` and their like.
pub(crate) fn type_named(text: &str) -> Option<Type> {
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
        "float" | "f" => Some(Type::Float.with_bits(bits)),
        "double" => Some(Type::Double),
        "bfloat" | "bf" => Some(Type::BFloat16),
        "short" => Some(Type::Int(16)),
        "unsigned char" => Some(Type::UInt(8)),
        "bool" => Some(Type::Bool),
        _ => None,
    }
}
