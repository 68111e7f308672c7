//! A real number in a run, together with what it would be if nothing were ever rounded.
//!
//! The unrounded number is kept modulo the prime 2^61 - 1, so it stays small. `(0.1 + 0.2) + 0.3` and
//! `0.1 + (0.2 + 0.3)` differ as floats and have one residue, so that difference is never reported as a fault.

use super::inputs::Fill;
use super::operation::{Arithmetic, NoNumber, Operation};
use super::scalar::{Scalar, float};
use crate::hash::portable_hash;

const PRIME: u64 = (1 << 61) - 1;
/// Floats count as different only if they are this many steps apart, since libraries differ in the last digit.
const LEAST_DISTANCE: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    /// The residue is `None` for an integer, and for a float that nothing has rounded.
    Known { number: i64, residue: Option<u64> },
    /// It comes from a function or a buffer whose numbers we do not know.
    Opaque,
    /// Uninitialized, or a copy of that.
    Blank,
    /// Computed from something uninitialized.
    Spoilt,
}

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    ((product as u64 & PRIME) + (product >> 61) as u64) % PRIME
}

fn negated(a: u64) -> u64 {
    (PRIME - a) % PRIME
}

fn inverse(a: u64) -> u64 {
    (0..61)
        .rev()
        .fold(1, |power, bit| times(times(power, power), if (PRIME - 2) >> bit & 1 == 1 { a } else { 1 }))
}

/// A float is `mantissa * 2^exponent`, and 2^61 leaves the residue 1.
fn residue_of(number: i64) -> u64 {
    let (mantissa, exponent, sign) = num_traits::Float::integer_decode(float(number));
    let magnitude = times(mantissa, 1 << exponent.rem_euclid(61));
    if sign < 0 { negated(magnitude) } else { magnitude }
}

impl Number {
    pub(super) fn exact(number: i64) -> Number {
        Number::Known { number, residue: None }
    }

    /// An element of an input. The fill is `None` where its numbers are not known.
    pub(super) fn input(fill: Option<Fill>, position: i64, element: Scalar) -> Number {
        fill.filter(|_| element != Scalar::Other)
            .map_or(Number::Opaque, |fill| Number::exact(fill.number(position, element)))
    }

    pub(super) fn known(self) -> Option<i64> {
        if let Number::Known { number, .. } = self { Some(number) } else { None }
    }

    pub(super) fn is_poison(self) -> bool {
        matches!(self, Number::Blank | Number::Spoilt)
    }

    fn residue(self) -> u64 {
        match self {
            Number::Known { number, residue } => residue.unwrap_or_else(|| residue_of(number)),
            _ => 0,
        }
    }

    /// `None` is a trap.
    pub(super) fn compute(operation: &Operation, operands: &[Number]) -> Option<Number> {
        if let (Arithmetic::Select, &[Number::Known { number, .. }, a, b]) = (operation.function, operands) {
            return Some(if number != 0 { a } else { b });
        }
        let absorbs = |own: &Number| own.known().is_some_and(|number| operation.is_absorbing(number));
        if operands.contains(&Number::Blank) && operands.iter().any(absorbs)
            || is_decided_by_rounding(operation, operands)
        {
            return Some(Number::Opaque);
        }
        let mut numbers = [0; 3];
        for (at, operand) in operands.iter().enumerate() {
            match (operand.known(), numbers.get_mut(at)) {
                (Some(number), Some(slot)) => *slot = number,
                _ if operands.iter().any(|operand| operand.is_poison()) => return Some(Number::Spoilt),
                _ => return Some(Number::Opaque),
            }
        }
        match operation.evaluate(&numbers[..operands.len()]) {
            Ok(number) if operation.to.is_float() && operation.from.is_float() => {
                Some(Number::Known { number, residue: Some(unrounded(operation, operands, number)) })
            }
            Ok(number) => Some(Number::exact(number)),
            Err(NoNumber::Unknown) => Some(Number::Opaque),
            Err(NoNumber::Trap) => None,
        }
    }

    /// Whether both are known, and differ by more than rounding.
    pub(super) fn differs_from(self, other: Number, element: Scalar) -> bool {
        let Some((a, b)) = self.known().zip(other.known()).filter(|(a, b)| a != b) else { return false };
        let Scalar::Float(format) = element else { return true };
        let (a, b) = (float(a), float(b));
        let is_near = (a - b).abs() <= LEAST_DISTANCE * format.epsilon() * a.abs().min(b.abs());
        !is_near && self.residue() != other.residue()
    }
}

/// `(x * 0.7) * 10` may come out just below 63 and `(x * 10) * 0.7` just above, so neither integer part is evidence.
fn is_decided_by_rounding(operation: &Operation, operands: &[Number]) -> bool {
    let (Scalar::Float(format), Some(Number::Known { number, .. })) = (operation.from, operands.first())
    else {
        return false;
    };
    let edge = match (operation.function, operands) {
        (Arithmetic::ToInteger(_) | Arithmetic::Math("floor" | "ceil" | "trunc"), _) => {
            float(*number).round()
        }
        (Arithmetic::FloatCompare(_), &[a, b @ Number::Known { number, .. }])
            if a.residue() != b.residue() =>
        {
            float(number)
        }
        _ => return false,
    };
    let is_rounded = |own: &Number| own.known().is_some_and(|number| own.residue() != residue_of(number));
    (float(*number) - edge).abs() <= 4.0 * LEAST_DISTANCE * format.epsilon() * edge.abs()
        && operands.iter().any(is_rounded)
}

fn unrounded(operation: &Operation, operands: &[Number], result: i64) -> u64 {
    let of = |at: usize| operands.get(at).map_or(0, |operand| operand.residue());
    match operation.function {
        Arithmetic::FloatAdd => (of(0) + of(1)) % PRIME,
        Arithmetic::FloatSub => (of(0) + negated(of(1))) % PRIME,
        Arithmetic::FloatMul => times(of(0), of(1)),
        Arithmetic::FloatDiv => times(of(0), inverse(of(1))),
        Arithmetic::Fma => (times(of(0), of(1)) + of(2)) % PRIME,
        Arithmetic::FloatNeg => negated(of(0)),
        Arithmetic::FloatResize => of(0),
        Arithmetic::FloatMin { .. } | Arithmetic::FloatMax { .. } => {
            of(usize::from(operands.first().and_then(|first| first.known()) != Some(result)))
        }
        function => portable_hash((function, of(0), of(1))) % PRIME,
    }
}
