//! The operations in a right-hand side.

/// What a value does with its operands. Arithmetic is Halide's: division rounds down, and dividing by 0 gives 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// `a % b`, which is never negative.
    Mod,
    /// `min(a, b)`
    Min,
    /// `max(a, b)`
    Max,
    /// `a << b`
    ShiftLeft,
    /// `a >> b`
    ShiftRight,
    /// `a & b`
    BitAnd,
    /// `a | b`
    BitOr,
    /// `a ^ b`
    BitXor,
    /// `a < b`
    Less,
    /// `a <= b`
    AtMost,
    /// `a == b`
    Equal,
    /// `a && b`
    And,
    /// `a || b`
    Or,
    /// `!a`
    Not,
    /// Condition, value if true, value if false.
    Select,
    /// `abs(a)`, which is unsigned if `a` is an integer.
    Abs,
    /// One of Halide's built-in functions, by name. One that it has no bounds for may give any value of its type.
    Function(&'static str),
}

impl Operator {
    /// Its first operand, with the promise that this is at most the second. Bounds rely on that, and nothing checks it.
    pub(crate) const PROMISE: Operator = Operator::Function("promise_at_most");

    pub(super) fn spelling(self) -> &'static str {
        match self {
            Operator::Add => "+",
            Operator::Sub => "-",
            Operator::Mul => "*",
            Operator::Div => "/",
            Operator::Mod => "%",
            Operator::Min => "min",
            Operator::Max => "max",
            Operator::ShiftLeft => "<<",
            Operator::ShiftRight => ">>",
            Operator::BitAnd => "&",
            Operator::BitOr => "|",
            Operator::BitXor => "^",
            Operator::Less => "<",
            Operator::AtMost => "<=",
            Operator::Equal => "==",
            Operator::And => "&&",
            Operator::Or => "||",
            Operator::Not => "!",
            Operator::Select => "select",
            Operator::Abs => "abs",
            Operator::Function(name) => name,
        }
    }

    pub(crate) fn gives_bool(self) -> bool {
        use Operator::{And, AtMost, Equal, Less, Not, Or};
        matches!(self, Less | AtMost | Equal | And | Or | Not)
    }
}
