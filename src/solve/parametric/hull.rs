//! The linear equations that hold at all of some points.
//!
//! The point `(1, 2, 7)` alone gives `x = 1, y = 2, z = 7`. With `(3, 4, 7)` too, `y = x + 1` and `z = 7` are left.
//! Each point that breaks an equation costs one, so a hull of `n` coordinates changes at most `n` times.

use crate::solve::budget::Answer;
use crate::solve::canonical::Linear;
use crate::solve::canonical::linear::gcd;

/// The atoms of its equations are the positions of coordinates.
#[derive(Clone, Debug)]
pub(crate) struct AffineHull(Vec<Linear>);

/// `a` with as many times `b` as makes `weight` zero, and without a common factor.
fn cancelled(a: &Linear, weight: i128, b: &Linear, weight_of_b: i128) -> Answer<Linear> {
    let common = gcd(weight, weight_of_b);
    let sum = a.clone().scaled(weight_of_b / common)?.plus(b, -weight / common)?;
    let common = gcd(sum.content(), sum.constant).max(1);
    Ok(sum.divided(common))
}

impl AffineHull {
    pub(crate) fn of_point(point: &[i128]) -> Answer<AffineHull> {
        let equations = point.iter().enumerate().map(|(at, value)| Linear::atom(at).offset(-value));
        equations.collect::<Answer<_>>().map(AffineHull)
    }

    /// Each is zero on the hull. No other one holds the first coordinate of each.
    pub(crate) fn equations(&self) -> &[Linear] {
        &self.0
    }

    pub(crate) fn include(&mut self, point: &[i128]) -> Answer<()> {
        let errors: Vec<i128> = self.0.iter().map(|equation| equation.value(point)).collect::<Answer<_>>()?;
        // Giving up the last broken equation keeps the first coordinate of each other one in that one alone.
        let Some(last) = errors.iter().rposition(|error| *error != 0) else { return Ok(()) };
        let broken = self.0.remove(last);
        for (equation, error) in self.0.iter_mut().zip(&errors[..last]).filter(|(_, error)| **error != 0) {
            *equation = cancelled(equation, *error, &broken, errors[last])?;
        }
        Ok(())
    }
}
