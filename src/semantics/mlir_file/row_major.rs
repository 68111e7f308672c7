//! Row-major positions: `[i, j]` in a buffer of `4x8` is element `i * 8 + j`.

use crate::affine::{Expr, Op};

/// The row-major position of `indices`; `inner` holds every size but the outermost.
pub(super) fn linearize(indices: &[Expr], inner: &[Expr]) -> Option<Expr> {
    let strides = suffix_products(inner)?;
    let mut terms = indices.iter().zip(&strides).map(|(index, stride)| index.times(stride));
    terms.try_fold(Expr::Const(0), |sum, term| sum.plus(term?)).ok()
}

/// The inverse of [`linearize`].
pub(super) fn delinearize(position: &Expr, inner: &[Expr]) -> Option<Vec<Expr>> {
    let index = |(dim, stride): (usize, &Expr)| {
        let quotient = position.floordiv(stride).ok()?;
        dim.checked_sub(1).map_or(Some(quotient.clone()), |outer| quotient.modulo(&inner[outer]).ok())
    };
    suffix_products(inner)?.iter().enumerate().map(index).collect()
}

/// `[a * b, b, 1]` for `[a, b]`.
pub(super) fn suffix_products(sizes: &[Expr]) -> Option<Vec<Expr>> {
    let mut products = vec![Expr::Const(1)];
    for size in sizes.iter().rev() {
        products.push(size.times(products.last()?).ok()?);
    }
    products.reverse();
    Some(products)
}

pub(super) fn combined(op: Op, exprs: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    let mut exprs = exprs.into_iter();
    let first = exprs.next()?;
    exprs.try_fold(first, |a, b| Expr::binary(op, a, b).ok())
}
