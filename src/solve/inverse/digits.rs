//! Splits an equation such as `4 * a + b = y` into one for its high digit and one for its low digit.

use itertools::Itertools;
use num_integer::Integer;

use super::peeler::{Equation, Peeler};
use crate::affine::{Constraint, Expr, Op, Set};
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::Linear;

impl Peeler<'_> {
    /// Splits an equation into a high and a low digit.
    pub fn peel(&mut self) -> Answer<bool> {
        for at in 0..self.equations.len() {
            let equation = self.equations[at].clone();
            let digits = match self.constant_digits(&equation)? {
                Some(digits) => Some(digits),
                None => self.symbolic_digits(&equation)?,
            };
            if let Some(digits) = digits {
                self.equations.splice(at..=at, digits);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn constant_digits(&self, equation: &Equation) -> Answer<Option<[Equation; 2]>> {
        let sizes =
            equation.pieces.iter().filter_map(|(_, coefficient)| coefficient.checked_abs()).sorted().rev();
        let shared = sizes.clone().scan(0, |gcd, size| {
            *gcd = size.gcd(gcd);
            Some(*gcd)
        });
        let bases = shared.chain(sizes).filter(|base| *base > 1).unique().collect_vec();
        let residues: [fn(i64, i64) -> i64; 3] = [
            |k, base| if k % base == 0 { 0 } else { k },
            i64::rem_euclid,
            |k, base| k % base - k % base / (base / 2 + 1) * base,
        ];
        for (residue, &base) in residues.into_iter().cartesian_product(&bases) {
            if let Some(digits) = self.digits(equation, base, residue)? {
                return Ok(Some(digits));
            }
        }
        // `3 * a + 8 * b = y` with `a` in `0..8` gives `a = 3 * y mod 8`.
        for &base in &bases {
            let mut left = equation.pieces.iter().filter(|(_, coefficient)| coefficient % base != 0);
            let (Some((_, coefficient)), None) = (left.next(), left.next()) else { continue };
            let inverse = coefficient.rem_euclid(base).extended_gcd(&base).x;
            let scaled = Equation::of_value(Expr::Const(0)).plus(equation, inverse)?;
            if let Some([_, low]) = self.digits(&scaled, base, i64::rem_euclid)? {
                return Ok(Some([low, equation.clone()]));
            }
        }
        Ok(None)
    }

    /// The high digit and the low one, if the residues of the coefficients span fewer values than the base.
    fn digits(
        &self,
        equation: &Equation,
        base: i64,
        residue: fn(i64, i64) -> i64,
    ) -> Answer<Option<[Equation; 2]>> {
        let with = |coefficient: &dyn Fn(i64) -> i64| {
            equation
                .pieces
                .iter()
                .map(|(piece, k)| (*piece, coefficient(*k)))
                .filter(|(_, k)| *k != 0)
                .collect_vec()
        };
        let (low, high) = (with(&|k| residue(k, base)), with(&|k| k.saturating_sub(residue(k, base)) / base));
        let sum = low
            .iter()
            .try_fold(Linear::default(), |sum, (at, k)| sum.plus(&self.pieces[*at].canonical, (*k).into()))?;
        let range = self.question.terms.range(&sum);
        let fits = range.size().is_some_and(|size| size <= base.unsigned_abs().into());
        let Some(least) = range.low.filter(|_| fits && !low.is_empty() && !high.is_empty()) else {
            return Ok(None);
        };
        let least = i64::try_from(least).map_err(|_| Unknown::TooLarge)?;
        let shifted = equation.value.minus(least)?;
        Ok(Some([
            Equation { pieces: high, value: shifted.floordiv(base)? },
            Equation { pieces: low, value: shifted.modulo(base)?.plus(least)? },
        ]))
    }

    /// From `i * n + j = y` with `j` in `0..n`.
    fn symbolic_digits(&mut self, equation: &Equation) -> Answer<Option<[Equation; 2]>> {
        let terms = equation.pieces.iter().map(|(at, k)| (self.pieces[*at].expr.clone(), *k)).collect_vec();
        let bases =
            terms.iter().flat_map(|(term, _)| factors(term)).filter(|factor| !factor.has_dims()).unique();
        for base in bases {
            let (mut high, mut low) = (Expr::Const(0), Expr::Const(0));
            for (term, coefficient) in &terms {
                let mut factors = factors(term);
                let side = if factors.contains(&base) { &mut high } else { &mut low };
                if let Some(at) = factors.iter().position(|factor| *factor == base) {
                    factors.remove(at);
                }
                *side = side
                    .plus(factors.into_iter().try_fold(Expr::Const(*coefficient), |all, f| all.times(f))?)?;
            }
            let fits = Set::new(
                self.map.space().clone(),
                vec![Constraint::at_least(&low, 0)?, Constraint::less(&low, base)?],
            )?;
            if low.has_dims() && self.prover.holds(|| self.prover.is_subset(self.map.domain(), &fits))? {
                let mut digits =
                    [equation.value.floordiv(base)?, equation.value.modulo(base)?].map(Equation::of_value);
                self.gather(&high, 1, &mut digits[0])?;
                self.gather(&low, 1, &mut digits[1])?;
                return Ok(Some(digits));
            }
        }
        Ok(None)
    }
}

fn factors(expr: &Expr) -> Vec<&Expr> {
    expr.as_op(Op::Mul).map_or_else(|| vec![expr], |(a, b)| [factors(a), factors(b)].concat())
}
