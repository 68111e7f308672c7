//! How far a value can range, by the rules of Halide's `Bounds.cpp`.
//!
//! These rules decide whether Halide accepts an index, so they keep its losses. With a `uint8` input, `src(x) / 2 + 1`
//! lies in `1..=128`. But `x ^ 1` and `sin(x)` have no bounds at all, since Halide has no rule for either.

use super::operator::Operator;
use crate::schedule::Type;

/// One end of the values that an expression can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::schedule) enum End {
    At(f64),
    /// There is a bound, but it depends on loops or arguments.
    Somewhere,
    Open,
}

const INT32_VALUES: f64 = (1_u64 << 32) as f64;

/// The lower end, then the upper.
pub(in crate::schedule) type Ends = [End; 2];

impl End {
    fn with(self, other: End, op: impl Fn(f64, f64) -> f64) -> End {
        match (self, other) {
            (End::At(a), End::At(b)) if op(a, b).is_finite() => End::At(op(a, b)),
            (End::Open, _) | (_, End::Open) => End::Open,
            _ => End::Somewhere,
        }
    }

    fn map(self, op: impl Fn(f64) -> f64) -> End {
        self.with(self, |value, _| op(value))
    }

    /// For the side on which either bound alone is enough.
    fn tighter(self, other: End, op: impl Fn(f64, f64) -> f64) -> End {
        match (self, other) {
            (End::Open, end) | (end, End::Open) => end,
            _ => self.with(other, op),
        }
    }
}

pub(in crate::schedule) fn of_type(ty: Type) -> Ends {
    ty.range().map_or([End::Open; 2], |(low, high)| [End::At(low as f64), End::At(high as f64)])
}

/// A narrow type wraps around, so a value that may leave its range may be anywhere in it.
pub(super) fn wrapped(ends: Ends, ty: Type) -> Ends {
    match (ty.range(), ends) {
        (Some((low, high)), [End::At(least), End::At(most)])
            if least >= low as f64 && most <= high as f64 =>
        {
            ends
        }
        (None, [End::At(..0.0), _]) if ty.is_uint() => of_type(ty),
        (None, _) => ends,
        _ => of_type(ty),
    }
}

pub(super) fn of_cast(ends: Ends, ty: Type) -> Ends {
    let wrap = if is_past_signed(ends, ty) { INT32_VALUES } else { 0.0 };
    if ty.is_float() { ends } else { ends.map(|end| end.map(|at| at.trunc() - wrap)) }
}

/// Whether all values turn negative in a cast to `int32`, as those of `~(u % 3)` do for a `uint32`.
pub(in crate::schedule) fn is_past_signed(ends: Ends, ty: Type) -> bool {
    let upper_half = INT32_VALUES / 2.0..INT32_VALUES;
    ty == Type::Int(32) && ends.iter().all(|end| matches!(end, End::At(at) if upper_half.contains(at)))
}

fn hull(a: Ends, b: Ends) -> Ends {
    [a[0].with(b[0], f64::min), a[1].with(b[1], f64::max)]
}

fn corners(a: Ends, b: Ends, op: &dyn Fn(f64, f64) -> f64) -> Ends {
    let row = |end: End| hull([end.with(b[0], op); 2], [end.with(b[1], op); 2]);
    hull(row(a[0]), row(a[1]))
}

/// As `corners`, but one open end of `a` spoils only one end of the result, if `b` is a single number.
fn scaled(a: Ends, b: Ends, op: &dyn Fn(f64, f64) -> f64, keeps_order: bool) -> Ends {
    match b {
        [End::At(low), End::At(high)] if low == high => {
            let [first, second] = a.map(|end| end.map(|value| op(value, low)));
            if keeps_order { [first, second] } else { [second, first] }
        }
        _ => corners(a, b, op),
    }
}

fn is_bounded(ends: &Ends) -> bool {
    !ends.contains(&End::Open)
}

fn is_natural(ends: &Ends) -> bool {
    matches!(ends[0], End::At(0.0..))
}

/// The ends of an operation whose result has the type `ty`.
pub(super) fn of_operator(operator: Operator, operands: &[Ends], ty: Type) -> Ends {
    let round = |value: f64| if ty.is_float() { value } else { value.floor() };
    match (operator, operands) {
        (Operator::Add, [a, b]) => [a[0].with(b[0], |a, b| a + b), a[1].with(b[1], |a, b| a + b)],
        (Operator::Sub, [a, b]) => [a[0].with(b[1], |a, b| a - b), a[1].with(b[0], |a, b| a - b)],
        (Operator::Mul, [a @ [End::At(low), End::At(high)], b]) if low == high => {
            scaled(*b, *a, &|a, b| a * b, *low >= 0.0)
        }
        (Operator::Mul, [a, b]) => scaled(*a, *b, &|a, b| a * b, is_natural(b)),
        (Operator::Div, [a, b @ [End::At(low), End::At(high)]]) if low * high > 0.0 => {
            scaled(*a, *b, &|a, b| round(a / b), *low > 0.0)
        }
        (Operator::Div, [a, b]) if ty.is_float() && is_bounded(a) && is_bounded(b) => [End::Somewhere; 2],
        (Operator::Div, [a, b]) if !ty.is_float() && is_natural(a) && is_natural(b) => [End::At(0.0), a[1]],
        (Operator::Div, [a, _]) if !ty.is_float() && is_bounded(a) => {
            hull(*a, [a[1], a[0]].map(|end| end.map(|at| -at)))
        }
        (Operator::Mod, [a, b]) if !is_bounded(b) => {
            [End::At(0.0), if is_natural(a) { a[1] } else { End::Open }]
        }
        (Operator::Mod, [_, b]) => {
            let gap = if ty.is_float() { 0.0 } else { 1.0 };
            [End::At(0.0), b[0].with(b[1], |low, high| (high.max(-low) - gap).max(0.0))]
        }
        (Operator::ShiftLeft, [a, b]) => scaled(*a, *b, &|a, b| round(a * b.exp2()), true),
        (Operator::ShiftRight, [a, b]) => scaled(*a, *b, &|a, b| round(a / b.exp2()), true),
        (Operator::Min, [a, b]) => [a[0].with(b[0], f64::min), a[1].tighter(b[1], f64::min)],
        (Operator::Max, [a, b]) => [a[0].tighter(b[0], f64::max), a[1].with(b[1], f64::max)],
        (Operator::BitAnd, [a, b]) => of_mask(*a, *b, ty),
        (Operator::BitOr, [a, b]) if ty.is_uint() => [a[0].with(b[0], f64::max), of_type(ty)[1]],
        (Operator::BitOr, [a, b]) => [a[0].with(b[0], f64::min), of_type(ty)[1]],
        (Operator::Select, [_, a, b]) => hull(*a, *b),
        (Operator::Abs, [[low, high]]) => {
            let least = low.with(*high, |low, high| low.max(-high).max(0.0));
            [
                if let End::At(_) = least { least } else { End::At(0.0) },
                high.with(*low, |high, low| high.max(-low)),
            ]
        }
        (Operator::Function(name), [a]) => of_function(name, *a, ty),
        _ => of_type(ty),
    }
}

fn of_mask(a: Ends, b: Ends, ty: Type) -> Ends {
    // Halide's simplifier turns `a & 7` into `a % 8`, which needs no bound on `a`.
    let is_remainder = |ends: Ends| matches!(ends, [End::At(low), End::At(high)] if low == high && (high + 1.0).log2().fract() == 0.0);
    match (is_natural(&a), is_natural(&b)) {
        _ if (a[1] == End::Open || b[1] == End::Open) && !is_remainder(a) && !is_remainder(b) => {
            [End::Open; 2]
        }
        (true, true) => [End::At(0.0), a[1].tighter(b[1], f64::min)],
        (true, false) => [End::At(0.0), a[1]],
        (false, true) => [End::At(0.0), b[1]],
        (false, false) => [of_type(ty)[0], a[1].with(b[1], f64::max)],
    }
}

fn of_function(name: &str, operand: Ends, ty: Type) -> Ends {
    let rising: fn(f64) -> f64 = match name {
        "popcount" | "count_trailing_zeros" => return [End::At(0.0), End::At(ty.bits().into())],
        "count_leading_zeros" => {
            let zeros = |value: f64| f64::from(ty.bits()) - (value + 1.0).log2().ceil();
            return match operand {
                [End::At(low @ 0.0..), End::At(high)] => [End::At(zeros(high)), End::At(zeros(low))],
                _ => [End::At(0.0), End::At(ty.bits().into())],
            };
        }
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "round" => f64::round_ties_even,
        "sqrt" => f64::sqrt,
        "exp" => f64::exp,
        "log" => f64::ln,
        _ => return of_type(ty),
    };
    if is_bounded(&operand) { operand.map(|end| end.map(rising)) } else { of_type(ty) }
}
