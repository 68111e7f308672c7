//! Interval arithmetic. An end that would overflow becomes open.

use super::linear::{add, ceil_div, floor_div, multiply};

/// Both ends are inclusive, and `None` is an open one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub low: Option<i128>,
    pub high: Option<i128>,
}

impl Interval {
    pub const ALL: Interval = Interval { low: None, high: None };

    pub fn between(low: i128, high: i128) -> Interval {
        Interval { low: Some(low), high: Some(high) }
    }

    pub fn point(value: i128) -> Interval {
        Interval::between(value, value)
    }

    pub fn at_least(low: i128) -> Interval {
        Interval { low: Some(low), high: None }
    }

    pub fn at_most(high: i128) -> Interval {
        Interval { low: None, high: Some(high) }
    }

    pub fn ends(self) -> Option<(i128, i128)> {
        self.low.zip(self.high)
    }

    pub fn as_point(self) -> Option<i128> {
        self.low.filter(|_| self.low == self.high)
    }

    pub fn size(self) -> Option<u128> {
        self.ends().map(|(low, high)| if low > high { 0 } else { high.abs_diff(low).saturating_add(1) })
    }

    pub fn is_empty(self) -> bool {
        self.size() == Some(0)
    }

    pub fn is_at_least(self, bound: i128) -> bool {
        self.low.is_some_and(|low| low >= bound)
    }

    pub fn is_at_most(self, bound: i128) -> bool {
        self.high.is_some_and(|high| high <= bound)
    }

    /// The member nearest to `value`.
    pub fn nearest(self, value: i128) -> i128 {
        value.max(self.low.unwrap_or(value)).min(self.high.unwrap_or(i128::MAX))
    }

    pub fn contains(self, value: i128) -> bool {
        self.nearest(value) == value
    }

    pub fn meet(self, other: Interval) -> Interval {
        Interval { low: self.low.max(other.low), high: self.high.into_iter().chain(other.high).min() }
    }

    pub fn plus(self, other: Interval) -> Interval {
        let sum = |a: Option<i128>, b: Option<i128>| add(a?, b?).ok();
        Interval { low: sum(self.low, other.low), high: sum(self.high, other.high) }
    }

    pub fn scaled(self, factor: i128) -> Interval {
        let scale = |end: Option<i128>| multiply(end?, factor).ok();
        match factor.signum() {
            0 => Interval::point(0),
            1 => Interval { low: scale(self.low), high: scale(self.high) },
            _ => Interval { low: scale(self.high), high: scale(self.low) },
        }
    }

    /// The values of `x floordiv divisor`.
    pub fn floor_div(self, divisor: i128) -> Interval {
        Interval {
            low: self.low.map(|x| floor_div(x, divisor)),
            high: self.high.map(|x| floor_div(x, divisor)),
        }
    }

    /// The integers whose product with a non-zero `factor` is in the interval.
    pub fn unscaled(self, factor: i128) -> Interval {
        let (Interval { low, high }, factor) = (self.scaled(factor.signum()), factor.abs());
        Interval { low: low.map(|x| ceil_div(x, factor)), high: high.map(|x| floor_div(x, factor)) }
    }

    /// The values of `min(x, y)`.
    pub fn least(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.meet(other).high }
    }

    pub fn greatest(self, other: Interval) -> Interval {
        self.scaled(-1).least(other.scaled(-1)).scaled(-1)
    }

    fn hull(self, other: Interval) -> Interval {
        Interval { low: self.least(other).low, high: self.greatest(other).high }
    }

    pub fn times(self, other: Interval) -> Interval {
        match (self.ends(), other.ends()) {
            (Some((low, high)), _) => other.scaled(low).hull(other.scaled(high)),
            (_, Some(_)) => other.times(self),
            _ if self.is_at_most(0) => self.scaled(-1).times(other).scaled(-1),
            _ if other.is_at_most(0) => self.times(other.scaled(-1)).scaled(-1),
            _ if self.is_at_least(0) && other.is_at_least(0) => {
                Interval { low: self.low.zip(other.low).and_then(|(a, b)| multiply(a, b).ok()), high: None }
            }
            _ => Interval::ALL,
        }
    }

    /// The values of `x floordiv y` for the positive `y` in `divisor`.
    pub fn quotient(self, divisor: Interval) -> Interval {
        let largest = match divisor.high {
            Some(high) => self.floor_div(high.max(1)),
            None => Interval::between(
                if self.is_at_least(0) { 0 } else { -1 },
                if self.is_at_most(-1) { -1 } else { 0 },
            ),
        };
        self.floor_div(divisor.low.unwrap_or(1).max(1)).hull(largest)
    }

    /// How many bits below the sign its members need.
    pub fn bits(self) -> Option<u32> {
        let magnitude = |x: i128| i128::BITS - (if x < 0 { !x } else { x }).leading_zeros();
        self.ends().map(|(low, high)| magnitude(low).max(magnitude(high))).filter(|bits| *bits < 100)
    }

    pub fn xor(self, other: Interval) -> Interval {
        let sign =
            if self.is_at_least(0) && other.is_at_least(0) { Interval::at_least(0) } else { Interval::ALL };
        let bits = self.bits().zip(other.bits()).map(|(a, b)| a.max(b));
        bits.map_or(sign, |bits| sign.meet(Interval::between(-(1 << bits), (1 << bits) - 1)))
    }
}
