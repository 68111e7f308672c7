//! Linear combinations of atoms, in checked 128-bit arithmetic.

use num_integer::Integer;
use smallvec::SmallVec;

use crate::solve::budget::{Answer, Unknown};

/// An atom's place in its arena. What an atom is built from has a lower one.
pub type Id = usize;

/// The largest constant that an expression can hold.
pub const LARGEST_CONSTANT: i128 = i64::MAX as i128;

/// Sorted by atom, with no zero coefficient. No number in it is `i128::MIN`, so each can be negated.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub terms: SmallVec<[(Id, i128); 4]>,
    pub constant: i128,
}

pub fn add(a: i128, b: i128) -> Answer<i128> {
    a.checked_add(b).filter(|sum| *sum != i128::MIN).ok_or(Unknown::TooLarge)
}

#[inline]
pub fn multiply(a: i128, b: i128) -> Answer<i128> {
    if let (Ok(a), Ok(b)) = (i64::try_from(a), i64::try_from(b)) {
        return Ok(i128::from(a) * i128::from(b));
    }
    a.checked_mul(b).filter(|product| *product != i128::MIN).ok_or(Unknown::TooLarge)
}

/// The quotient by a positive divisor, rounded down. Dividing in 64 bits is several times as fast.
#[inline]
pub fn floor_div(a: i128, divisor: i128) -> i128 {
    match (i64::try_from(a), i64::try_from(divisor)) {
        (Ok(a), Ok(divisor)) => a.div_euclid(divisor).into(),
        _ => a.div_euclid(divisor),
    }
}

pub fn ceil_div(a: i128, divisor: i128) -> i128 {
    -floor_div(-a, divisor)
}

/// Whether `a` is a multiple of the divisor, which is not 0.
#[inline]
pub fn divides(divisor: i128, a: i128) -> bool {
    match (u64::try_from(a.unsigned_abs()), u64::try_from(divisor.unsigned_abs())) {
        (Ok(a), Ok(divisor)) => a.is_multiple_of(divisor),
        _ => a % divisor == 0,
    }
}

pub fn gcd(a: i128, b: i128) -> i128 {
    match (u64::try_from(a.unsigned_abs()), u64::try_from(b.unsigned_abs())) {
        (Ok(a), Ok(b)) => a.gcd(&b).into(),
        _ => a.gcd(&b),
    }
}

impl Linear {
    pub fn constant(constant: i128) -> Linear {
        Linear { terms: SmallVec::new(), constant }
    }

    pub fn atom(id: Id) -> Linear {
        Linear { terms: smallvec::smallvec![(id, 1)], constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Id> + Clone {
        self.terms.iter().map(|(id, _)| *id)
    }

    pub fn coefficient(&self, id: Id) -> i128 {
        self.terms.iter().find(|(other, _)| *other == id).map_or(0, |(_, coefficient)| *coefficient)
    }

    /// The gcd of the coefficients.
    pub fn content(&self) -> i128 {
        self.terms.iter().fold(0, |content, (_, coefficient)| gcd(content, *coefficient))
    }

    /// `(-2, x - 3)` for `-2 * x + 6`: a constant, and a sum with no common factor whose last term is positive.
    pub fn factored(self) -> (i128, Linear) {
        let common = gcd(self.content(), self.constant).max(1);
        let is_negative = self.terms.last().map_or(self.constant, |(_, coefficient)| *coefficient) < 0;
        if is_negative { (-common, self.negated().divided(common)) } else { (common, self.divided(common)) }
    }

    pub fn add_term(&mut self, id: Id, coefficient: i128) -> Answer<()> {
        match self.terms.binary_search_by_key(&id, |(id, _)| *id) {
            Ok(at) => match add(self.terms[at].1, coefficient)? {
                0 => drop(self.terms.remove(at)),
                sum => self.terms[at].1 = sum,
            },
            Err(at) if coefficient != 0 => self.terms.insert(at, (id, coefficient)),
            Err(_) => {}
        }
        Ok(())
    }

    pub fn add_constant(&mut self, constant: i128, factor: i128) -> Answer<()> {
        self.constant = add(self.constant, multiply(constant, factor)?)?;
        Ok(())
    }

    pub fn add_scaled(&mut self, other: &Linear, factor: i128) -> Answer<()> {
        self.add_constant(other.constant, factor)?;
        other
            .terms
            .iter()
            .try_for_each(|(id, coefficient)| self.add_term(*id, multiply(*coefficient, factor)?))
    }

    pub fn plus(mut self, other: &Linear, factor: i128) -> Answer<Linear> {
        self.add_scaled(other, factor)?;
        Ok(self)
    }

    pub fn minus(&self, other: &Linear) -> Answer<Linear> {
        self.clone().plus(other, -1)
    }

    pub fn offset(mut self, amount: i128) -> Answer<Linear> {
        self.constant = add(self.constant, amount)?;
        Ok(self)
    }

    pub fn scaled(mut self, factor: i128) -> Answer<Linear> {
        if factor == 0 {
            return Ok(Linear::default());
        }
        for number in self.numbers() {
            *number = multiply(*number, factor)?;
        }
        Ok(self)
    }

    pub fn negated(mut self) -> Linear {
        self.numbers().for_each(|number| *number = -*number);
        self
    }

    /// The positive divisor divides every coefficient; the constant is rounded down.
    pub fn divided(mut self, divisor: i128) -> Linear {
        self.numbers().for_each(|number| *number = floor_div(*number, divisor));
        self
    }

    /// The terms that pass the test, and the others with the constant.
    pub fn partition(&self, mut test: impl FnMut(Id, i128) -> bool) -> (Linear, Linear) {
        let (passed, others) =
            self.terms.iter().copied().partition(|(id, coefficient)| test(*id, *coefficient));
        (Linear { terms: passed, constant: 0 }, Linear { terms: others, constant: self.constant })
    }

    pub fn value(&self, values: &[i128]) -> Answer<i128> {
        self.terms
            .iter()
            .try_fold(self.constant, |sum, (id, coefficient)| add(sum, multiply(*coefficient, values[*id])?))
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut i128> {
        self.terms.iter_mut().map(|(_, coefficient)| coefficient).chain([&mut self.constant])
    }
}
