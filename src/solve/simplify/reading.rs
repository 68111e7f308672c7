//! What makes a spelling hard to read, beyond its length.

use itertools::Itertools;

use crate::affine::{Expr, Op};

/// How many minus signs it prints with.
pub fn subtractions(expr: &Expr) -> usize {
    let mut count = 0;
    expr.walk(&mut |part| count += usize::from(part.as_const().is_some_and(|constant| constant < 0)));
    count
}

/// A quotient and a remainder of the same operands are one division, so `t mod 4`, `(t floordiv 4) mod 8` and
/// `t floordiv 32` have two between them: `t` by 4 and by 32.
pub fn distinct_divisions<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> usize {
    let mut divisions = Vec::new();
    for expr in exprs {
        expr.walk(&mut |part| match part {
            Expr::Binary(node) if node.op.is_division() => {
                divisions.push(merged(&node.lhs, node.rhs.clone()))
            }
            _ => {}
        });
    }
    divisions.into_iter().unique().count()
}

/// Dividing `t floordiv 4` by 8 is dividing `t` by 32, and dividing `t mod 32` by 4 is dividing `t` by 4.
fn merged(dividend: &Expr, divisor: Expr) -> (&Expr, Expr) {
    if let Some((inner, by)) = dividend.as_op(Op::FloorDiv)
        && let Ok(both) = by.times(&divisor)
    {
        return merged(inner, both);
    }
    match dividend.as_op_const(Op::Mod).zip(divisor.as_const()) {
        Some(((inner, size), by)) if size % by == 0 => merged(inner, divisor),
        _ => (dividend, divisor),
    }
}
