//! What ops compute, bit for bit: from their row's [`Kind`], or for ops on floats, which have no row, by name. Only
//! `diff` needs that much.

use std::cmp::Ordering;

use super::OpId;
use super::kinds::Sign::{self, Signed, Unsigned};
use super::kinds::{IntegerOp, Kind, Needs, Operator};

/// A function of single numbers. On vectors and tensors it works element by element.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Sub,
    Mul,
    /// Rounds towards zero.
    Div(Sign),
    Rem(Sign),
    FloorDiv,
    CeilDiv(Sign),
    AffineFloorDiv,
    AffineCeilDiv,
    AffineMod,
    Min(Sign),
    Max(Sign),
    Abs,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight(Sign),
    Equal,
    Less(Sign),
    Select,
    /// To an integer of another width.
    Resize(Sign),
    ToFloat(Sign),
    ToInteger(Sign),
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatNeg,
    Fma,
    FloatMin {
        keeps_nan: bool,
    },
    FloatMax {
        keeps_nan: bool,
    },
    FloatCompare(Orderings),
    FloatResize,
    /// A function of the `math` dialect, by its name there.
    Math(&'static str),
    /// Some function without effects.
    Unknown,
}

/// For which orders of two floats a comparison is true. With a NaN it is false.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Orderings {
    pub(crate) less: bool,
    pub(crate) equal: bool,
    pub(crate) greater: bool,
}

impl Orderings {
    pub(crate) fn hold(self, order: Option<Ordering>) -> bool {
        order.is_some_and(|order| [self.less, self.equal, self.greater][(order as i8 + 1) as usize])
    }
}

impl Sign {
    pub(crate) fn is_signed(self) -> bool {
        self == Signed
    }
}

const MATH: [&str; 23] = [
    "absf",
    "ceil",
    "floor",
    "round",
    "roundeven",
    "trunc",
    "sqrt",
    "rsqrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "atan",
    "tanh",
    "powf",
    "atan2",
    "copysign",
];

impl Arithmetic {
    fn of_kind(kind: Kind) -> Option<Arithmetic> {
        let (operator, needs) = match kind {
            Kind::Binary(IntegerOp(operator, needs)) => (operator, needs),
            Kind::Cast(sign) => return Some(Arithmetic::Resize(sign)),
            Kind::Select => return Some(Arithmetic::Select),
            Kind::Constant | Kind::Compare => return None,
            _ => return Some(Arithmetic::Unknown),
        };
        let sign = if matches!(needs, Needs::Nothing | Needs::NoSign) { Signed } else { Unsigned };
        Some(match operator {
            Operator::Add => Arithmetic::Add,
            Operator::Sub => Arithmetic::Sub,
            Operator::Mul => Arithmetic::Mul,
            Operator::FloorDiv if needs == Needs::Nothing => Arithmetic::FloorDiv,
            Operator::FloorDiv => Arithmetic::Div(sign),
            Operator::CeilDiv => Arithmetic::CeilDiv(sign),
            Operator::Mod => Arithmetic::Rem(sign),
            Operator::Min => Arithmetic::Min(sign),
            Operator::Max => Arithmetic::Max(sign),
            Operator::ShiftLeft => Arithmetic::ShiftLeft,
            Operator::ShiftRight => Arithmetic::ShiftRight(sign),
            Operator::And => Arithmetic::And,
            Operator::Or => Arithmetic::Or,
            Operator::Xor => Arithmetic::Xor,
            Operator::AlignUp => Arithmetic::Unknown,
        })
    }

    /// `None` for an op that may have effects, and for comparisons and constants.
    pub(crate) fn of_op(name: &str) -> Option<Arithmetic> {
        use Arithmetic::*;
        Some(match name {
            "math.absi" => Abs,
            "arith.sitofp" => ToFloat(Signed),
            "arith.uitofp" => ToFloat(Unsigned),
            "arith.fptosi" => ToInteger(Signed),
            "arith.fptoui" => ToInteger(Unsigned),
            "arith.addf" => FloatAdd,
            "arith.subf" => FloatSub,
            "arith.mulf" => FloatMul,
            "arith.divf" => FloatDiv,
            "arith.negf" => FloatNeg,
            "math.fma" | "vector.fma" => Fma,
            "arith.minimumf" => FloatMin { keeps_nan: true },
            "arith.minnumf" => FloatMin { keeps_nan: false },
            "arith.maximumf" => FloatMax { keeps_nan: true },
            "arith.maxnumf" => FloatMax { keeps_nan: false },
            "arith.extf" | "arith.truncf" => FloatResize,
            "arith.cmpf" => return None,
            _ => match name.split_once('.')? {
                ("arith" | "index", _) => return Arithmetic::of_kind(OpId::named(name).kind()),
                ("math", function) => MATH.into_iter().find(|known| *known == function).map_or(Unknown, Math),
                ("complex", _) => Unknown,
                _ => return None,
            },
        })
    }

    /// The combiner of a reduction or an atomic update: `addf`, `maxs`, or the `vector` dialect's `add` and `maxsi`.
    pub(crate) fn of_reduction(kind: &str, is_float: bool) -> Option<Arithmetic> {
        let suffix = match kind {
            "add" | "mul" if is_float => "f",
            "add" | "mul" | "and" | "or" | "xor" | "maxs" | "maxu" | "mins" | "minu" => "i",
            _ => "",
        };
        Arithmetic::of_op(&format!("arith.{kind}{suffix}"))
            .filter(|function| *function != Arithmetic::Unknown)
    }

    /// Whether the op writes the type of its result, which may differ from its operands'.
    pub(crate) fn converts(self) -> bool {
        use Arithmetic::*;
        matches!(self, Resize(_) | ToFloat(_) | ToInteger(_) | FloatResize | Unknown)
    }
}
