//! From a linear position back to indices.
//!
//! A stride that is no constant takes the terms that are multiples of it. With the strides `[%n * 6, 6, 1]`, the
//! position `(%i * 4 + d0) * (%n * 6) + d1 * 6 + d2` gives `%i * 4 + d0` to the first. The rest is divided as usual.

use std::cmp::Reverse;

use itertools::Itertools;

use super::analysis::Analysis;
use super::row_major::{combined, delinearize};
use crate::affine::{Expr, Op};
use crate::syntax::mlir_file::{Layout, Shaped, ValueId};

/// A position of more terms, once multiplied out, is not taken apart.
const MAX_TERMS: usize = 256;

/// A constant times some factors that are neither sums nor products.
#[derive(Clone)]
struct Monomial {
    constant: i64,
    factors: Vec<Expr>,
}

impl Monomial {
    fn all_in(expr: &Expr) -> Option<Vec<Monomial>> {
        let terms = if let Some(constant) = expr.as_const() {
            Vec::from_iter((constant != 0).then(|| Monomial { constant, factors: Vec::new() }))
        } else if let Some((a, b)) = expr.as_op(Op::Add) {
            [Monomial::all_in(a)?, Monomial::all_in(b)?].concat()
        } else if let Some((a, b)) = expr.as_op(Op::Mul) {
            let pairs = Monomial::all_in(a)?.into_iter().cartesian_product(Monomial::all_in(b)?);
            let product = |(a, b): (Monomial, Monomial)| {
                Some(Monomial {
                    constant: a.constant.checked_mul(b.constant)?,
                    factors: [a.factors, b.factors].concat(),
                })
            };
            pairs.take(MAX_TERMS + 1).map(product).collect::<Option<_>>()?
        } else {
            vec![Monomial { constant: 1, factors: vec![expr.clone()] }]
        };
        (terms.len() <= MAX_TERMS).then_some(terms)
    }

    fn divided_by(&self, divisor: &Monomial) -> Option<Monomial> {
        let mut factors = self.factors.clone();
        for factor in &divisor.factors {
            factors.remove(factors.iter().position(|own| own == factor)?);
        }
        let is_exact = self.constant.checked_rem(divisor.constant)? == 0;
        is_exact.then(|| Monomial { constant: self.constant / divisor.constant, factors })
    }

    fn sum(terms: Vec<Monomial>) -> Option<Expr> {
        let product =
            |term: Monomial| combined(Op::Mul, term.factors.into_iter().chain([term.constant.into()]));
        terms.into_iter().try_fold(Expr::Const(0), |sum, term| sum.plus(product(term)?).ok())
    }
}

/// Indices of `buffer` that have this linear position.
pub(super) fn unflatten(analysis: &mut Analysis, buffer: ValueId, position: &Expr) -> Option<Vec<Expr>> {
    let shape = analysis.shape(buffer).filter(|shape| shape.rank() > 0)?;
    let (offset, strides) = analysis.strided(buffer, &shape)?;
    let by_strides = || by_strides(&shape, position, &offset, &strides);
    if shape.layout != Layout::RowMajor {
        return by_strides();
    }
    // A dimension that no term went to may be one that a collapsed view runs across.
    let is_spread = |indices: &Vec<Expr>| {
        let is_used = |dim: usize| indices[dim] != Expr::Const(0) || shape.sizes[dim] == Some(1);
        (0..shape.rank()).all(|dim| strides[dim].as_const().is_some() || is_used(dim))
    };
    let is_static = strides.iter().all(|stride| stride.as_const().is_some());
    let spread = if is_static { None } else { by_strides().filter(is_spread) };
    spread.or_else(|| delinearize(position, &analysis.sizes(buffer, &shape)?[1..]))
}

fn by_strides(shape: &Shaped, position: &Expr, offset: &Expr, strides: &[Expr]) -> Option<Vec<Expr>> {
    let mut indices = vec![Expr::Const(0); shape.rank()];
    let (constant, unknown): (Vec<_>, Vec<_>) =
        (0..shape.rank()).partition(|&dim| strides[dim].as_const().is_some());
    let mut rest = position.minus(offset.as_const().unwrap_or(0)).ok()?;
    if offset.as_const().is_none() || !unknown.is_empty() {
        let mut terms = Monomial::all_in(&rest)?;
        if offset.as_const().is_none() {
            terms.remove(
                terms.iter().position(|term| term.constant == 1 && term.factors == [offset.clone()])?,
            );
        }
        // In a row-major buffer each stride is a multiple of the next, so the outer ones choose first.
        for dim in
            unknown.into_iter().filter(|&dim| shape.sizes[dim] != Some(1) || shape.layout != Layout::RowMajor)
        {
            let stride = Monomial::all_in(&strides[dim])?.into_iter().exactly_one().ok()?;
            let taken = terms.extract_if(.., |term| term.divided_by(&stride).is_some());
            indices[dim] = Monomial::sum(taken.filter_map(|term| term.divided_by(&stride)).collect())?;
        }
        rest = Monomial::sum(terms)?;
    }
    let steps = constant.into_iter().filter(|&dim| shape.sizes[dim] != Some(1));
    for dim in steps.sorted_by_key(|&dim| Reverse(strides[dim].as_const())) {
        (indices[dim], rest) = (rest.floordiv(&strides[dim]).ok()?, rest.modulo(&strides[dim]).ok()?);
    }
    (rest == Expr::Const(0)).then_some(indices)
}
