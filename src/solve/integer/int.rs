//! Integers of any size that cost little while they fit in a machine word.

use std::cmp::Ordering;
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;

/// `Big` holds only what `Small` cannot, so each number has one form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Int {
    Small(i64),
    Big(Box<BigInt>),
}

use Int::{Big, Small};

impl Int {
    pub const ZERO: Int = Small(0);
    pub const ONE: Int = Small(1);

    #[inline]
    fn combine(
        &self,
        other: &Int,
        small: impl FnOnce(i64, i64) -> Option<i64>,
        big: fn(&BigInt, &BigInt) -> BigInt,
    ) -> Int {
        if let (Small(a), Small(b)) = (self, other)
            && let Some(value) = small(*a, *b)
        {
            return Small(value);
        }
        self.combine_big(other, big)
    }

    #[cold]
    fn combine_big(&self, other: &Int, big: fn(&BigInt, &BigInt) -> BigInt) -> Int {
        let widen = |int: &Int| match int {
            Small(value) => BigInt::from(*value),
            Big(value) => (**value).clone(),
        };
        big(&widen(self), &widen(other)).into()
    }

    pub fn is_zero(&self) -> bool {
        matches!(self, Small(0))
    }

    pub fn is_one(&self) -> bool {
        matches!(self, Small(1))
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Small(value) => *value < 0,
            Big(value) => **value < BigInt::ZERO,
        }
    }

    pub fn abs(&self) -> Int {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The divisor is not 0.
    pub fn div_floor(&self, divisor: &Int) -> Int {
        self.combine(divisor, |a, b| a.checked_div(b).map(|_| Integer::div_floor(&a, &b)), Integer::div_floor)
    }

    pub fn div_ceil(&self, divisor: &Int) -> Int {
        self.combine(divisor, |a, b| a.checked_div(b).map(|_| Integer::div_ceil(&a, &b)), Integer::div_ceil)
    }

    /// The quotient that leaves the smallest remainder.
    pub fn div_nearest(&self, divisor: &Int) -> Int {
        (&(self + self) + divisor).div_floor(&(divisor + divisor))
    }

    pub fn gcd(&self, other: &Int) -> Int {
        self.combine(other, |a, b| a.unsigned_abs().gcd(&b.unsigned_abs()).try_into().ok(), Integer::gcd)
    }

    pub fn gcd_of<'a>(values: impl IntoIterator<Item = &'a Int>) -> Int {
        let mut gcd = Int::ZERO;
        for value in values.into_iter().filter(|value| !value.is_zero()) {
            gcd = gcd.gcd(value);
            if gcd.is_one() {
                break;
            }
        }
        gcd
    }

    pub fn dot(a: &[Int], b: &[Int]) -> Int {
        a.iter().zip(b).filter(|(a, _)| !a.is_zero()).fold(Int::ZERO, |sum, (a, b)| &sum + &(a * b))
    }

    /// The steps that one operation on it costs.
    pub fn weight(&self) -> usize {
        match self {
            Small(_) => 1,
            Big(value) => 20 + value.bits() as usize / 8,
        }
    }

    pub fn to_i128(&self) -> Option<i128> {
        match self {
            Small(value) => Some((*value).into()),
            Big(value) => value.to_i128(),
        }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Small(value) => *value as f64,
            Big(value) => value.to_f64().unwrap_or(f64::NAN),
        }
    }
}

impl From<BigInt> for Int {
    fn from(value: BigInt) -> Int {
        value.to_i64().map_or_else(|| Big(Box::new(value)), Small)
    }
}

impl From<i128> for Int {
    fn from(value: i128) -> Int {
        i64::try_from(value).map_or_else(|_| Big(Box::new(value.into())), Small)
    }
}

impl Ord for Int {
    #[inline]
    fn cmp(&self, other: &Int) -> Ordering {
        match (self, other) {
            (Small(a), Small(b)) => a.cmp(b),
            (Big(a), Big(b)) => a.cmp(b),
            (Big(a), Small(_)) => (**a).cmp(&BigInt::ZERO),
            (Small(_), Big(b)) => BigInt::ZERO.cmp(b),
        }
    }
}

impl PartialOrd for Int {
    fn partial_cmp(&self, other: &Int) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Add for &Int {
    type Output = Int;

    #[inline]
    fn add(self, other: &Int) -> Int {
        self.combine(other, i64::checked_add, |a, b| a + b)
    }
}

impl Sub for &Int {
    type Output = Int;

    #[inline]
    fn sub(self, other: &Int) -> Int {
        self.combine(other, i64::checked_sub, |a, b| a - b)
    }
}

impl Mul for &Int {
    type Output = Int;

    #[inline]
    fn mul(self, other: &Int) -> Int {
        self.combine(other, i64::checked_mul, |a, b| a * b)
    }
}

impl Neg for &Int {
    type Output = Int;

    fn neg(self) -> Int {
        &Int::ZERO - self
    }
}
