//! Functions of single numbers, and their values as the hardware computes them.

use std::sync::Arc;

use num_integer::Integer;

use super::scalar::{Scalar, float, from_float};
pub(crate) use crate::syntax::mlir_file::Arithmetic;

/// A function at its types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operation {
    pub(crate) function: Arithmetic,
    /// The type of the last operand.
    pub(crate) from: Scalar,
    pub(crate) to: Scalar,
    /// For [`Arithmetic::Unknown`], the op without its operands' names. Equal texts are one function.
    pub(crate) text: Option<Arc<str>>,
}

/// Why an operation gives no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoNumber {
    /// We do not know the function, or MLIR leaves the result open, as for a shift by 70 bits.
    Unknown,
    /// An integer division by zero, or one that overflows.
    Trap,
}

impl Operation {
    pub(crate) fn new(function: Arithmetic, from: Scalar, to: Scalar) -> Operation {
        Operation { function, from, to, text: None }
    }

    pub(crate) fn is_commutative(&self) -> bool {
        use Arithmetic::*;
        matches!(self.function, Add | Mul | Min(_) | Max(_) | And | Or | Xor | Equal)
            || matches!(self.function, FloatAdd | FloatMul | FloatMin { .. } | FloatMax { .. })
    }

    pub(super) fn is_integer_division(&self) -> bool {
        use Arithmetic::*;
        matches!(self.function, Div(_) | Rem(_) | FloorDiv | CeilDiv(_))
            || matches!(self.function, AffineFloorDiv | AffineCeilDiv | AffineMod)
    }

    /// Whether `x op constant` is `x` for every `x`. `x + 0.0` is not: it turns -0.0 into 0.0.
    pub(crate) fn is_neutral(&self, constant: i64) -> bool {
        use Arithmetic::*;
        match self.function {
            Add | Sub | Or | Xor | ShiftLeft | ShiftRight(_) => constant == 0,
            Mul | Div(_) | FloorDiv | CeilDiv(_) | AffineFloorDiv | AffineCeilDiv => constant == 1,
            And => constant == -1,
            FloatMul | FloatDiv => constant == from_float(1.0),
            FloatAdd => constant == from_float(-0.0),
            FloatSub => constant == from_float(0.0),
            FloatMax { keeps_nan: true } => constant == from_float(f64::NEG_INFINITY),
            FloatMin { keeps_nan: true } => constant == from_float(f64::INFINITY),
            _ => false,
        }
    }

    /// Whether `x op constant` is the constant for every `x`.
    pub(crate) fn is_absorbing(&self, constant: i64) -> bool {
        matches!((self.function, constant), (Arithmetic::Mul | Arithmetic::And, 0) | (Arithmetic::Or, -1))
    }

    pub(crate) fn evaluate(&self, operands: &[i64]) -> Result<i64, NoNumber> {
        match (self.function, self.from, operands) {
            (Arithmetic::Select, _, &[condition, a, b]) => Ok(if condition != 0 { a } else { b }),
            _ if self.to == Scalar::Other => Err(NoNumber::Unknown),
            (_, Scalar::Index | Scalar::Integer(_), &[a, b]) => self.of_integers(a, b),
            (_, Scalar::Index | Scalar::Integer(_), &[a]) => self.of_integer(a).ok_or(NoNumber::Unknown),
            (_, Scalar::Float(_), _) => self.of_floats(operands).ok_or(NoNumber::Unknown),
            _ => Err(NoNumber::Unknown),
        }
    }

    fn of_integers(&self, a: i64, b: i64) -> Result<i64, NoNumber> {
        use Arithmetic::*;
        let widened = |number, is_signed| -> i128 {
            if is_signed { i128::from(number) } else { self.from.unsigned(number).into() }
        };
        let both = |is_signed| (widened(a, is_signed), widened(b, is_signed));
        let (x, y) = match self.function {
            Div(sign) | Rem(sign) | CeilDiv(sign) | Min(sign) | Max(sign) | Less(sign) | ShiftRight(sign) => {
                both(sign.is_signed())
            }
            _ => both(true),
        };
        if self.is_integer_division() && (y == 0 || (y == -1 && x == -1 << (self.from.bits() - 1))) {
            return Err(NoNumber::Trap);
        }
        let result = match self.function {
            Add => x + y,
            Sub => x - y,
            Mul => x * y,
            Div(_) => x / y,
            Rem(_) => x % y,
            FloorDiv => Integer::div_floor(&x, &y),
            CeilDiv(_) => Integer::div_ceil(&x, &y),
            // These three follow `--lower-affine`, which matters only for a negative divisor.
            AffineFloorDiv if x < 0 => -1 - (-1 - x) / y,
            AffineFloorDiv => x / y,
            AffineCeilDiv if x <= 0 => -(-x / y),
            AffineCeilDiv => (x - 1) / y + 1,
            AffineMod => x % y + if x % y < 0 { y } else { 0 },
            Min(_) => x.min(y),
            Max(_) => x.max(y),
            And => x & y,
            Or => x | y,
            Xor => x ^ y,
            ShiftLeft if (0..self.from.bits().into()).contains(&y) => x << y,
            ShiftRight(_) if (0..self.from.bits().into()).contains(&y) => x >> y,
            Equal => -i128::from(x == y),
            Less(_) => -i128::from(x < y),
            _ => return Err(NoNumber::Unknown),
        };
        Ok(self.to.wrap(result as i64))
    }

    fn of_integer(&self, a: i64) -> Option<i64> {
        let value = |is_signed| if is_signed { i128::from(a) } else { self.from.unsigned(a).into() };
        match (self.function, self.to) {
            (Arithmetic::Resize(sign), _) => Some(self.to.wrap(value(sign.is_signed()) as i64)),
            (Arithmetic::Abs, _) => Some(self.to.wrap(a.wrapping_abs())),
            // Through `f64`, a larger integer would be rounded twice.
            (Arithmetic::ToFloat(sign), Scalar::Float(format)) if value(sign.is_signed()).abs() < 1 << 53 => {
                Some(format.round(value(sign.is_signed()) as f64))
            }
            _ => None,
        }
    }

    fn of_floats(&self, operands: &[i64]) -> Option<i64> {
        use Arithmetic::*;
        let operand = |at: usize| operands.get(at).copied().map(float);
        let a = operand(0)?;
        let result = match self.function {
            FloatAdd => a + operand(1)?,
            FloatSub => a - operand(1)?,
            FloatMul => a * operand(1)?,
            FloatDiv => a / operand(1)?,
            FloatNeg => -a,
            FloatResize => a,
            Fma if self.to.bits() == 64 => a.mul_add(operand(1)?, operand(2)?),
            Fma if self.to.bits() == 32 => (a as f32).mul_add(operand(1)? as f32, operand(2)? as f32).into(),
            Fma => a * operand(1)? + operand(2)?,
            FloatMin { keeps_nan } | FloatMax { keeps_nan } => match (a, operand(1)?) {
                (a, b) if keeps_nan && (a.is_nan() || b.is_nan()) => f64::NAN,
                (number, nan) | (nan, number) if nan.is_nan() => number,
                (a, b) if a.total_cmp(&b).is_lt() == matches!(self.function, FloatMin { .. }) => a,
                (_, b) => b,
            },
            FloatCompare(outcomes) => return Some(-i64::from(outcomes.hold(a.partial_cmp(&operand(1)?)))),
            ToInteger(sign) => {
                let size = 2_f64.powi(self.to.bits().cast_signed());
                let range = if sign.is_signed() { -size / 2.0..size / 2.0 } else { 0.0..size };
                return range.contains(&a.trunc()).then(|| self.to.wrap(a as i128 as i64));
            }
            Math(name) => library_function(name, a, operand(1))?,
            _ => return None,
        };
        if let Scalar::Float(format) = self.to { Some(format.round(result)) } else { None }
    }
}

/// A function of the `math` dialect. Another machine's library may round its last digit otherwise.
fn library_function(name: &str, a: f64, b: Option<f64>) -> Option<f64> {
    Some(match name {
        "absf" => a.abs(),
        "ceil" => a.ceil(),
        "floor" => a.floor(),
        "round" => a.round(),
        "roundeven" => a.round_ties_even(),
        "trunc" => a.trunc(),
        "sqrt" => a.sqrt(),
        "rsqrt" => a.sqrt().recip(),
        "exp" => a.exp(),
        "exp2" => a.exp2(),
        "expm1" => a.exp_m1(),
        "log" => a.ln(),
        "log2" => a.log2(),
        "log10" => a.log10(),
        "log1p" => a.ln_1p(),
        "sin" => a.sin(),
        "cos" => a.cos(),
        "tan" => a.tan(),
        "atan" => a.atan(),
        "tanh" => a.tanh(),
        "powf" => a.powf(b?),
        "atan2" => a.atan2(b?),
        "copysign" => a.copysign(b?),
        _ => return None,
    })
}
