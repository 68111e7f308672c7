//! The real arguments of one run. Each buffer's numbers come from a formula, so a large one costs nothing until it is
//! read, and a reproducer can make the same numbers in a few ops.

use super::scalar::Scalar;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inputs {
    /// For each argument. A number has the empty shape.
    pub(crate) shapes: Vec<Vec<i64>>,
    pub(crate) fills: Vec<Fill>,
}

/// The element at row-major position `k` is `low + (k * STRIDE + salt)^2 mod PRIME mod period`. A float is that
/// number divided by `denominator`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fill {
    pub(crate) low: i64,
    pub(crate) period: i64,
    pub(crate) salt: i64,
    pub(crate) denominator: i64,
}

impl Fill {
    pub(crate) const STRIDE: i64 = 7919;
    pub(crate) const PRIME: i64 = 65521;

    pub(super) fn constant(value: i64) -> Fill {
        Fill { low: value, period: 1, salt: 0, denominator: 1 }
    }

    /// Sums and products of such numbers are seldom rounded. The first set is easy to check by hand, and has no zero
    /// to divide by. The second has both signs, for `max` and `select`. The third keeps long products finite.
    pub(super) fn data(set: usize, argument: usize) -> Fill {
        let (low, period, denominator) = [(1, 9, 1), (-40, 83, 4), (1, 61, 1024)][set % 3];
        Fill { low, period, salt: (1009 * (argument + 1) + 331 * set) as i64 % Fill::PRIME, denominator }
    }

    pub(crate) fn number(&self, position: i64, element: Scalar) -> i64 {
        let mixed = (position.rem_euclid(Fill::PRIME) * Fill::STRIDE + self.salt) % Fill::PRIME;
        element.number(self.low.saturating_add(mixed * mixed % Fill::PRIME % self.period), self.denominator)
    }
}

/// The row-major position of an element; `None` if it lies outside the shape.
pub(super) fn position(at: &[i64], shape: &[i64]) -> Option<i64> {
    at.iter().zip(shape).try_fold(0_i64, |position, (&index, &size)| {
        (0..size).contains(&index).then(|| position.checked_mul(size)?.checked_add(index))?
    })
}

/// The inverse of [`position`].
pub(super) fn element_at(mut position: i64, shape: &[i64]) -> Vec<i64> {
    let mut at = vec![0; shape.len()];
    for (index, &size) in at.iter_mut().zip(shape).rev() {
        (*index, position) = (position % size.max(1), position / size.max(1));
    }
    at
}
