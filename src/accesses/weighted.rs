//! An expression as a sum of weighted terms, so that what two indices share can be told from where they differ.

use smallvec::SmallVec;

use crate::affine::{Expr, Op};

/// `(i + 1) * 8 + j mod 4` is the terms `i` and `j mod 4`, with the weights 8 and 1, and the constant 8.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct WeightedSum {
    /// In order of first use. No weight is 0, and no term is a sum or has a constant factor.
    pub(crate) terms: SmallVec<[(Expr, i64); 4]>,
    pub(crate) constant: i64,
}

impl WeightedSum {
    /// `None` if a weight does not fit in 64 bits.
    pub(crate) fn of(expr: &Expr) -> Option<WeightedSum> {
        let mut sum = WeightedSum::default();
        sum.add(expr, 1)?;
        Some(sum)
    }

    pub(crate) fn add(&mut self, expr: &Expr, weight: i64) -> Option<()> {
        if let Some(number) = expr.as_const() {
            self.constant = self.constant.checked_add(number.checked_mul(weight)?)?;
        } else if let Some((a, b)) = expr.as_op(Op::Add) {
            self.add(a, weight)?;
            self.add(b, weight)?;
        } else if let Some((term, factor)) = expr.as_op_const(Op::Mul) {
            self.add(term, weight.checked_mul(factor)?)?;
        } else {
            let total = weight.checked_add(self.take(expr))?;
            self.terms.extend((total != 0).then(|| (expr.clone(), total)));
        }
        Some(())
    }

    pub(crate) fn negated(mut self) -> Option<WeightedSum> {
        for weight in self.terms.iter_mut().map(|(_, weight)| weight).chain([&mut self.constant]) {
            *weight = weight.checked_neg()?;
        }
        Some(self)
    }

    /// Removes a term, and gives the weight that it had.
    pub(crate) fn take(&mut self, term: &Expr) -> i64 {
        let position = self.terms.iter().position(|(own, _)| own == term);
        position.map_or(0, |position| self.terms.remove(position).1)
    }

    /// Terms that are added come before those that are subtracted: `n - i`, not `-i + n`.
    pub(crate) fn expr(&self) -> Option<Expr> {
        let added = self.terms.iter().filter(|(_, weight)| *weight > 0);
        let mut terms = added.chain(self.terms.iter().filter(|(_, weight)| *weight < 0));
        let sum = terms.try_fold(Expr::Const(0), |sum, (term, weight)| sum.plus(term.times(*weight)?));
        sum.ok()?.plus(self.constant).ok()
    }

    /// The same expression with its like terms gathered: `i + (n - i)` is `n`.
    pub(crate) fn gathered(expr: &Expr) -> Expr {
        WeightedSum::of(expr).and_then(|sum| sum.expr()).unwrap_or_else(|| expr.clone())
    }
}
