//! Values at a point.

use num_integer::Integer;

use super::{Constraint, Expr, Map, Op, Param};

/// A value for each variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Point {
    /// By position.
    pub dims: Vec<i64>,
    /// By position.
    pub symbols: Vec<i64>,
    /// In any order.
    pub params: Vec<(Param, i64)>,
}

/// Why an expression has no value at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoValue {
    /// The point says nothing of a variable.
    Unbound,
    /// A divisor is not positive.
    Undefined,
    /// A value does not fit in 128 bits.
    Overflow,
}

impl Point {
    /// A point without symbols and params.
    pub fn of_dims(dims: Vec<i64>) -> Point {
        Point { dims, ..Point::default() }
    }

    pub(crate) fn value_of(&self, variable: &Expr) -> Option<i64> {
        match variable {
            Expr::Dim(position) => self.dims.get(*position as usize).copied(),
            Expr::Symbol(position) => self.symbols.get(*position as usize).copied(),
            Expr::Param(param) => {
                self.params.iter().find(|(known, _)| known == param).map(|(_, value)| *value)
            }
            Expr::Const(_) | Expr::Binary(_) => None,
        }
    }
}

impl Expr {
    /// The value at a point, in 128 bits.
    pub fn evaluate(&self, point: &Point) -> Result<i128, NoValue> {
        self.evaluate_with(&|variable| point.value_of(variable).map(i128::from), false)
    }

    /// MLIR's evaluating members also divide by a negative number, though they take no remainder by one.
    pub(crate) fn evaluate_with(
        &self,
        value_of: &impl Fn(&Expr) -> Option<i128>,
        negative_divisors: bool,
    ) -> Result<i128, NoValue> {
        let node = match self {
            Expr::Const(value) => return Ok((*value).into()),
            Expr::Binary(node) => node,
            variable => return value_of(variable).ok_or(NoValue::Unbound),
        };
        let a = node.lhs.evaluate_with(value_of, negative_divisors)?;
        let b = node.rhs.evaluate_with(value_of, negative_divisors)?;
        if node.op.is_division() && (b == 0 || (b < 0 && (node.op == Op::Mod || !negative_divisors))) {
            return Err(NoValue::Undefined);
        }
        match node.op {
            Op::Add => a.checked_add(b),
            Op::Mul => a.checked_mul(b),
            Op::FloorDiv | Op::CeilDiv if b == -1 => a.checked_neg(),
            Op::FloorDiv => Some(Integer::div_floor(&a, &b)),
            Op::CeilDiv => Some(Integer::div_ceil(&a, &b)),
            Op::Mod => Some(a.rem_euclid(b)),
            Op::Min => Some(a.min(b)),
            Op::Max => Some(a.max(b)),
            Op::Xor => Some(a ^ b),
        }
        .ok_or(NoValue::Overflow)
    }
}

impl Constraint {
    /// Whether the point meets it.
    pub fn holds_at(&self, point: &Point) -> Result<bool, NoValue> {
        self.expr.evaluate(point).map(|value| self.accepts(value))
    }

    pub(crate) fn accepts(&self, value: i128) -> bool {
        if self.is_equality { value == 0 } else { value >= 0 }
    }
}

impl Map {
    /// The results at a point, whether or not it is in the domain.
    pub fn evaluate(&self, point: &Point) -> Result<Vec<i128>, NoValue> {
        self.results().iter().map(|result| result.evaluate(point)).collect()
    }
}
