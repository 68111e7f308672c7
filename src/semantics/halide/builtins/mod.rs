//! The one table of Halide's built-in functions. `.affine` files and host languages both call them through it.

mod arithmetic;
mod borders;
mod call;
mod functions;
mod reductions;
mod types;

use arithmetic::Made;
pub(crate) use arithmetic::{base_case, binary, coerce, read, selected, unary};
pub(crate) use borders::{BORDERS, border};
use call::BuiltinCall;
use functions::{of_first, of_floats, of_matched, passed_on};
pub(crate) use types::{TYPES, constant, type_named};

use super::operand::{Argument, Operand};
use crate::schedule::{Pipeline, Type, Value};

/// Functions that differ only in name, as far as reads and bounds go.
pub(crate) struct Builtin {
    pub(crate) names: &'static [&'static str],
    /// A last `...` allows more arguments, and a `?` marks one that may be left out.
    pub(crate) parameters: &'static str,
    pub(crate) documentation: &'static str,
    run: fn(&mut BuiltinCall<'_>) -> Made<Vec<Value>>,
}

const fn builtin(
    names: &'static [&'static str],
    parameters: &'static str,
    documentation: &'static str,
    run: fn(&mut BuiltinCall<'_>) -> Made<Vec<Value>>,
) -> Builtin {
    Builtin { names, parameters, documentation, run }
}

#[rustfmt::skip]
pub(crate) const BUILTINS: &[Builtin] = &[
    builtin(&["min", "max"], "a, b, ...", "The least or greatest operand.", functions::extreme),
    builtin(&["clamp", "unsafe_promise_clamped"], "value, low, high", "The value, kept within both ends. It bounds an index that depends on data.", functions::clamp),
    builtin(&["select"], "condition, value, otherwise, ...", "The value after the first condition that holds, or else the last.", functions::select),
    builtin(&["mux"], "index, values, ...", "The value at that position of the list.", functions::mux),
    builtin(&["cast", "saturating_cast", "reinterpret"], "type?, value", "`cast<float>(e)` or `cast(UInt(16), e)`. A type narrower than 32 bits bounds an index.",
        functions::conversion),
    builtin(&["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64",
        "u8_sat", "u16_sat", "u32_sat", "u64_sat", "i8_sat", "i16_sat", "i32_sat", "i64_sat", "int", "float", "double"],
        "value", "Short for a cast to that type.", functions::conversion),
    builtin(&["sum", "product", "maximum", "minimum", "saturating_sum"], "rdom?, value, name?",
        "Reduces the value over its reduction domain, as a func of its own in the innermost loop.", reductions::reduction),
    builtin(&["argmax", "argmin"], "rdom?, value, name?", "A tuple of where the value is greatest or least, and of that value.", reductions::position),
    builtin(BORDERS, "source, value?, bounds?",
        "As in `g = repeat_edge(src)`: a func that reads `source` only inside its shape, or inside `{{min, extent}, ...}`.",
        |c| Err(c.wrong_type(format!("this is a func: name it first, as in `g = {}(src)`", c.name)))),
    builtin(&["likely", "likely_if_innermost", "strict_float", "print", "memoize_tag", "Expr"], "value, ...", "The first operand.", |c| passed_on(c, 0)),
    builtin(&["print_when", "require"], "condition, value, ...", "The second operand.", |c| passed_on(c, 1)),
    builtin(&["Tuple"], "values, ...", "Several values at each point, as `{a, b}` is.", |c| c.operands()),
    builtin(&["undef"], "type?", "No value: a store of it is left out, so the buffer keeps what it holds.", |c| Ok(vec![Value::undefined(c.given_type()?)])),
    builtin(&["scatter", "gather"], "values, ...", "Each of the values in its turn, so that one update stores to several elements at once.", functions::any_of),
    builtin(&["abs"], "value", "The magnitude. That of an integer is unsigned, so an index needs `cast<int>` around it.", functions::magnitude),
    builtin(&["absd"], "a, b", "The distance between two values. That of integers is unsigned.", |c| of_matched(c, Type::unsigned)),
    builtin(&["floor", "ceil", "round", "sqrt", "exp", "log"], "value", "A rising function of one float. It has bounds if its operand has.", of_floats),
    builtin(&["trunc", "fract", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf",
        "fast_exp", "fast_log", "fast_sin", "fast_cos", "fast_inverse", "fast_inverse_sqrt", "sqrtf", "expf", "logf", "fabs"],
        "value", "A function of one float, for which Halide knows no bounds.", of_floats),
    builtin(&["pow", "fast_pow"], "a, b", "A power. With a constant integer for `b` it is a product, in the type of `a`.", functions::power),
    builtin(&["powf", "atan2", "hypot"], "a, b", "A function of two floats.", of_floats),
    builtin(&["lerp"], "from, to, weight", "Interpolates between two values of one type. The weight is a float or unsigned.", functions::lerp),
    builtin(&["saturating_add", "saturating_sub", "halving_add", "halving_sub", "rounding_halving_add"], "a, b",
        "A sum or a difference that cannot overflow.", |c| of_matched(c, |ty| ty)),
    builtin(&["widening_add", "widening_mul"], "a, b", "Arithmetic in a type of twice the width.", |c| of_matched(c, Type::widened)),
    builtin(&["widening_sub"], "a, b", "A difference in a signed type of twice the width.",
        |c| of_matched(c, |ty| if ty.is_uint() { Type::Int(ty.widened().bits()) } else { ty.widened() })),
    builtin(&["widening_shift_left", "widening_shift_right"], "a, bits", "A shift in a type of twice the width.", |c| of_first(c, Type::widened)),
    builtin(&["widen_right_add", "widen_right_sub", "widen_right_mul"], "a, b", "Arithmetic in the type of `a`, which is twice as wide as `b`.", |c| of_first(c, |ty| ty)),
    builtin(&["rounding_shift_left", "rounding_shift_right"], "a, bits", "A shift that rounds to the nearest.", |c| of_first(c, |ty| ty)),
    builtin(&["mul_shift_right", "rounding_mul_shift_right"], "a, b, bits", "The wide product, shifted right and saturated.", |c| of_matched(c, |ty| ty)),
    builtin(&["div_round_to_zero", "mod_round_to_zero"], "a, b", "Division as in C. For signed operands, Halide knows no bounds for it.", functions::towards_zero),
    builtin(&["fast_integer_divide", "fast_integer_modulo"], "a, b", "Division by a `uint8`, through a table.", functions::by_table),
    builtin(&["popcount", "count_leading_zeros", "count_trailing_zeros"], "value", "Counts bits.", |c| of_first(c, |ty| ty)),
    builtin(&["extract_bits"], "type?, value, lowest_bit", "As many bits of the value as the type has.", |c| c.result(c.operands()?, c.given_type()?)),
    builtin(&["concat_bits"], "parts, ...", "One wide integer of narrow ones, least significant first.", functions::concatenated),
    builtin(&["is_nan", "is_inf", "is_finite"], "value", "Tests a float.", |c| of_first(c, |_| Type::Bool)),
    builtin(&["random_float", "random_int", "random_uint"], "seed?", "A random value at each point.",
        |c| Ok(vec![Value::random(c.name, match c.name { "random_float" => Type::Float, "random_int" => Type::INDEX, _ => Type::UInt(32) })])),
    builtin(&["target_bits", "target_natural_vector_size", "target_arch_is", "target_os_is", "target_has_feature"], "what?",
        "A fact about the target, which counts as unknown here.", functions::of_target),
];

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.names.contains(&name))
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().flat_map(|builtin| builtin.names).copied()
}

impl Builtin {
    /// Calls the function of this row that has that name. `ty` is its template argument.
    ///
    /// `sum` and its like add a func to the pipeline.
    pub(crate) fn apply(
        &self,
        pipeline: &mut Pipeline,
        name: &str,
        ty: Option<Type>,
        arguments: &[Argument],
        tag: usize,
    ) -> Made<Vec<Value>> {
        let all = self.parameters.split(", ");
        let least = all.clone().filter(|name| !name.ends_with(['?', '.'])).count();
        let most = if self.parameters.ends_with("...") { usize::MAX } else { all.count() };
        let name = self.names.iter().find(|own| **own == name).unwrap_or(&self.names[0]);
        let mut call = BuiltinCall { pipeline, name, ty, arguments, tag };
        if !(least..=most).contains(&arguments.len()) {
            return Err(call.misfit(self.parameters));
        }
        if let [Argument { operand: Operand::Type(ty), .. }, rest @ ..] = arguments {
            (call.ty, call.arguments) = (Some(*ty), rest);
        }
        (self.run)(&mut call)
    }

    pub(super) fn has_parameter(&self, name: &str) -> bool {
        self.parameters.split(", ").any(|own| own.trim_end_matches('?') == name)
    }
}
