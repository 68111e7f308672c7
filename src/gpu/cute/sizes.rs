//! Arithmetic on sizes and strides that may hold params.

use itertools::Itertools;

use super::{NoLayout, Result};
use crate::affine::{self, Constraint, Expr, Op};

/// Compares sizes. Constants never reach `is_proved`.
#[derive(Clone, Copy)]
pub(super) struct Sizes<'a> {
    /// Whether a constraint holds for all values of the params.
    pub(super) is_proved: &'a dyn Fn(&Constraint) -> bool,
}

impl Sizes<'_> {
    fn holds(self, constraint: &Constraint) -> bool {
        match constraint.expr.as_const() {
            Some(value) => constraint.accepts(value.into()),
            None => (self.is_proved)(constraint),
        }
    }

    /// `question` puts the constraint into words, for when neither it nor its opposite is proved.
    fn decide(self, constraint: &Constraint, question: impl FnOnce() -> String) -> Result<bool> {
        if self.holds(constraint) {
            Ok(true)
        } else if constraint.expr.as_const().is_some() || self.holds(&constraint.negated()?) {
            Ok(false)
        } else {
            Err(NoLayout::DependsOn(question()))
        }
    }

    pub(super) fn always_equal(self, a: &Expr, b: &Expr) -> Result<bool> {
        Ok(a == b || self.holds(&Constraint::equal(a, b)?))
    }

    pub(super) fn equal(self, a: &Expr, b: &Expr) -> Result<bool> {
        Ok(a == b || self.decide(&Constraint::equal(a, b)?, || format!("`{a} == {b}`"))?)
    }

    pub(super) fn always_at_most(self, a: &Expr, b: &Expr) -> Result<bool> {
        Ok(a == b || self.holds(&Constraint::at_most(a, b)?))
    }

    /// Whether `a` may come before `b` in ascending order. If not, `b` may come before `a`.
    pub(super) fn in_order(self, a: &Expr, b: &Expr) -> Result<bool> {
        if self.always_at_most(a, b)? {
            Ok(true)
        } else if self.always_at_most(b, a)? {
            Ok(false)
        } else {
            Err(NoLayout::DependsOn(format!("`{a} <= {b}`")))
        }
    }

    pub(super) fn divides(self, divisor: &Expr, number: &Expr) -> Result<bool> {
        let (rest, by) = cancelled(number, divisor)?;
        self.decide(&Constraint::equal(&rest.modulo(by)?, 0)?, || format!("`{number} mod {divisor} == 0`"))
    }

    pub(super) fn always_divides(self, divisor: &Expr, number: &Expr) -> bool {
        self.divides(divisor, number) == Ok(true)
    }

    /// For a positive `number`, rounded up.
    pub(super) fn ceil_quotient(self, number: &Expr, divisor: &Expr) -> Result<Expr> {
        if self.always_at_most(number, divisor)? {
            return Ok(Expr::Const(1));
        }
        let (rest, by) = cancelled(number, divisor)?;
        Ok(if self.always_divides(&by, &rest) { rest.floordiv(by) } else { rest.ceildiv(by) }?)
    }

    pub(super) fn magnitude(self, stride: &Expr) -> Result<Expr> {
        Ok(if self.in_order(&Expr::Const(0), stride)? { stride.clone() } else { stride.negated()? })
    }
}

/// Rounded down.
pub(super) fn quotient(number: &Expr, divisor: &Expr) -> affine::Result<Expr> {
    let (rest, by) = cancelled(number, divisor)?;
    rest.floordiv(by)
}

/// With its factors in one order, so that `M * N` and `N * M` are the same tree.
pub(super) fn product<'a>(sizes: impl IntoIterator<Item = &'a Expr>) -> affine::Result<Expr> {
    let mut all = Factors { constant: 1, others: Vec::new() };
    sizes.into_iter().try_for_each(|size| all.multiply(size))?;
    all.joined()
}

/// A fraction without the factors that its two sides share: `M * 8` over `M * 6` is 4 over 3.
fn cancelled(number: &Expr, divisor: &Expr) -> affine::Result<(Expr, Expr)> {
    let (mut above, mut below) = (Factors::of(number)?, Factors::of(divisor)?);
    below.others.retain(|factor| {
        let shared = above.others.iter().position(|other| other == factor);
        shared.map(|position| above.others.remove(position)).is_none()
    });
    let common = num_integer::gcd(above.constant.unsigned_abs(), below.constant.unsigned_abs());
    let common = i64::try_from(common).unwrap_or(1).max(1);
    above.constant /= common;
    below.constant /= common;
    Ok((above.joined()?, below.joined()?))
}

struct Factors {
    constant: i64,
    others: Vec<Expr>,
}

impl Factors {
    fn of(size: &Expr) -> affine::Result<Factors> {
        let mut factors = Factors { constant: 1, others: Vec::new() };
        factors.multiply(size)?;
        Ok(factors)
    }

    fn multiply(&mut self, size: &Expr) -> affine::Result<()> {
        match (size.as_const(), size.as_op(Op::Mul)) {
            (Some(value), _) => {
                self.constant = self.constant.checked_mul(value).ok_or(affine::Error::Overflow)?
            }
            (_, Some((a, b))) => [a, b].into_iter().try_for_each(|side| self.multiply(side))?,
            _ => self.others.push(size.clone()),
        }
        Ok(())
    }

    fn joined(self) -> affine::Result<Expr> {
        let mut sorted = self.others.into_iter().sorted_by_cached_key(Expr::to_string);
        let first = sorted.next().unwrap_or(Expr::Const(1));
        sorted.try_fold(first, |product, factor| product.times(factor))?.times(self.constant)
    }
}
