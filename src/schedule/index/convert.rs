//! Substitution, evaluation, and the way to and from affine expressions.

use super::{Atom, AtomOp, Index, Kind, PARAM, PROMISE, VarId, VarKind};
use crate::affine::{self, Expr, Param};

impl Index {
    pub(super) fn apply(op: AtomOp, a: &Index, b: &Index) -> Index {
        match op {
            AtomOp::Mul => a.times(b),
            AtomOp::Div => a.divided(b),
            AtomOp::Mod => a.modulo(b),
            AtomOp::Min => a.min(b),
            AtomOp::Max => a.max(b),
            AtomOp::Promise => a.promised_at_most(b),
        }
    }

    /// Replaces each atom that `replacement` has an answer for, and folds again above it.
    pub(super) fn rewritten(&self, replacement: &impl Fn(&Atom) -> Option<Index>) -> Index {
        self.terms.iter().fold(Index::from(self.constant), |sum, (atom, factor)| {
            let inner = |operand: &Index| operand.rewritten(replacement);
            let part = replacement(atom).unwrap_or_else(|| match &atom.0.kind {
                Kind::Binary(op, a, b) => Index::apply(*op, &inner(a), &inner(b)),
                Kind::Select(condition, a, b) => inner(condition).select(&inner(a), &inner(b)),
                _ => atom.into(),
            });
            sum.combined(&part, *factor)
        })
    }

    /// Replaces variables, all at once.
    pub(crate) fn substituted(&self, value: &impl Fn(VarId) -> Option<Index>) -> Index {
        self.rewritten(&|atom| match atom.0.kind {
            Kind::Var(var) => value(var),
            _ => (atom.0.vars.0 == VarId::MAX).then(|| atom.into()),
        })
    }

    pub(crate) fn with(&self, var: VarId, value: &Index) -> Index {
        self.rewritten(&|atom| match atom.0.kind {
            _ if !atom.mentions(var) => Some(atom.into()),
            Kind::Var(_) => Some(value.clone()),
            _ => None,
        })
    }

    /// Replaces variables and params, and drops promises.
    pub(crate) fn bound(
        &self,
        var: &impl Fn(VarId) -> Option<Index>,
        param: &impl Fn(&Param) -> Option<Index>,
    ) -> Index {
        self.rewritten(&|atom| match &atom.0.kind {
            Kind::Var(id) => var(*id),
            Kind::Param(name) => param(name),
            Kind::Binary(AtomOp::Promise, value, _) => Some(value.bound(var, param)),
            _ => (atom.0.vars.0 == VarId::MAX && atom.0.holds & (PARAM | PROMISE) == 0).then(|| atom.into()),
        })
    }

    /// Turns each piece of data into a variable, kept within its range.
    pub(crate) fn with_data_as_vars(&self) -> Index {
        self.rewritten(&|atom| {
            let Kind::Data(id) = atom.0.kind else { return None };
            let (free, (low, high)) = (Index::from(VarKind::Data(id)), atom.0.range);
            let above = low.map_or(free.clone(), |low| free.max(low));
            Some(high.map_or(above.clone(), |high| above.min(high)))
        })
    }

    /// `point` gives the variables by number. `None` if anything else is left, or on overflow.
    pub(crate) fn evaluate(&self, point: &[i64]) -> Option<i64> {
        self.terms.iter().try_fold(self.constant, |sum, (atom, factor)| {
            let value = match &atom.0.kind {
                Kind::Var(var) => *point.get(*var)?,
                Kind::Binary(op, a, b) => evaluate(*op, a.evaluate(point)?, b.evaluate(point)?)?,
                Kind::Select(condition, a, b) => {
                    if condition.evaluate(point)? >= 0 { a } else { b }.evaluate(point)?
                }
                _ => return None,
            };
            sum.checked_add(value.checked_mul(*factor)?)
        })
    }

    /// For an expression over params.
    pub(crate) fn from_expr(expr: &Expr) -> Index {
        let node = match expr {
            Expr::Const(value) => return Index::default() + *value,
            Expr::Param(param) => return Index::param(param.clone()),
            Expr::Dim(_) | Expr::Symbol(_) => return Index::invalid(),
            Expr::Binary(node) => node,
        };
        Index::apply_affine(node.op, &Index::from_expr(&node.lhs), &Index::from_expr(&node.rhs))
    }

    fn apply_affine(op: affine::Op, a: &Index, b: &Index) -> Index {
        match op {
            affine::Op::Add => a + b,
            affine::Op::Mul => a.times(b),
            affine::Op::FloorDiv => a.divided(b),
            affine::Op::CeilDiv => (a + b - 1).divided(b),
            affine::Op::Mod => a.modulo(b),
            affine::Op::Min => a.min(b),
            affine::Op::Max => a.max(b),
            affine::Op::Xor => Index::invalid(),
        }
    }

    /// `None` if it depends on data, or has a `select` that `min` and `max` cannot express.
    pub(crate) fn to_expr(&self, var: &impl Fn(VarId) -> Option<Expr>) -> Option<Expr> {
        if let ([(atom, 1)], true) = (&self.terms[..], self.constant != 0)
            && let Kind::Binary(op @ (AtomOp::Min | AtomOp::Max), a, b) = &atom.0.kind
        {
            return binary_expr(*op, &(a + self.constant), &(b + self.constant), var);
        }
        let mut sum = Expr::Const(0);
        for (atom, factor) in self.positive_first() {
            let term = match &atom.0.kind {
                Kind::Var(id) => var(*id)?,
                Kind::Param(param) => Expr::Param(param.clone()),
                Kind::Binary(op, a, b) => binary_expr(*op, a, b, var)?,
                Kind::Select(condition, a, b) => select_as_arithmetic(condition, a, b).to_expr(var)?,
                Kind::Data(_) | Kind::Opaque(_) | Kind::Invalid => return None,
            };
            sum = sum.plus(term.times(*factor).ok()?).ok()?;
        }
        sum.plus(self.constant).ok()
    }

    pub(super) fn positive_first(&self) -> impl Iterator<Item = &(Atom, i64)> {
        let with_sign =
            |positive: bool| self.terms.iter().filter(move |(_, factor)| (*factor > 0) == positive);
        with_sign(true).chain(with_sign(false))
    }

    /// Whether a variable from `first` on is in a remainder, or is multiplied or divided by something other than a constant.
    pub(crate) fn is_irregular_from(&self, first: VarId) -> bool {
        let mut found = false;
        self.leaves(&mut |kind| {
            if let Kind::Binary(op @ (AtomOp::Mul | AtomOp::Div | AtomOp::Mod), a, b) = kind
                && (*op == AtomOp::Mod || b.as_const().is_none())
            {
                found |= a.vars().into_iter().chain(b.vars()).any(|var| var >= first);
            }
        });
        found
    }

    pub(crate) fn has_select(&self) -> bool {
        let mut found = false;
        self.leaves(&mut |kind| found |= matches!(kind, Kind::Select(..)));
        found
    }

    /// The condition of its first `select`, and what the index is where that holds.
    pub(crate) fn first_case(&self) -> Option<(Index, Index)> {
        let mut first = None;
        self.leaves(&mut |kind| {
            if let Kind::Select(condition, ..) = kind {
                first.get_or_insert_with(|| condition.clone());
            }
        });
        let case = first?;
        let chosen = self.rewritten(&|atom| match &atom.0.kind {
            Kind::Select(condition, chosen, _) if *condition == case => Some(chosen.clone()),
            _ => None,
        });
        Some((case, chosen))
    }

    pub(crate) fn has_remainder(&self) -> bool {
        self.terms.iter().any(|(atom, _)| matches!(atom.0.kind, Kind::Binary(AtomOp::Mod, ..)))
    }

    pub(crate) fn has_promise(&self) -> bool {
        self.holds(PROMISE)
    }

    /// Whether it multiplies two variables or divides by one.
    pub(crate) fn is_nonlinear(&self) -> bool {
        let mut found = false;
        self.leaves(&mut |kind| {
            found |= match kind {
                Kind::Binary(AtomOp::Mul, a, b) => a.has_vars() && b.has_vars(),
                Kind::Binary(AtomOp::Div | AtomOp::Mod, _, divisor) => divisor.has_vars(),
                Kind::Select(condition, a, b) => select_as_arithmetic(condition, a, b).is_nonlinear(),
                _ => false,
            }
        });
        found
    }
}

fn binary_expr(op: AtomOp, a: &Index, b: &Index, var: &impl Fn(VarId) -> Option<Expr>) -> Option<Expr> {
    let op = match op {
        AtomOp::Promise => return a.to_expr(var),
        AtomOp::Mul => affine::Op::Mul,
        AtomOp::Div => affine::Op::FloorDiv,
        AtomOp::Mod => affine::Op::Mod,
        AtomOp::Min => affine::Op::Min,
        AtomOp::Max => affine::Op::Max,
    };
    Expr::binary(op, a.to_expr(var)?, b.to_expr(var)?).ok()
}

/// `b + (a - b) * flag`, where the flag is 1 or 0. If the arms differ by a bounded amount, that needs no product.
fn select_as_arithmetic(condition: &Index, a: &Index, b: &Index) -> Index {
    let (flag, step) = ((condition + 1).min(1).max(0), a - b);
    match (step.as_const(), step.upper_bound(), (-&step).upper_bound()) {
        (None, Some(up), Some(down)) => b + step.min(&flag * up.max(0)).max(-&flag * down.max(0)),
        _ => b + step.times(&flag),
    }
}

fn evaluate(op: AtomOp, a: i64, b: i64) -> Option<i64> {
    match op {
        AtomOp::Mul => a.checked_mul(b),
        AtomOp::Div | AtomOp::Mod if b == 0 => Some(0),
        AtomOp::Div => a.checked_div_euclid(b),
        AtomOp::Mod => a.checked_rem_euclid(b),
        AtomOp::Min => Some(a.min(b)),
        AtomOp::Max => Some(a.max(b)),
        AtomOp::Promise => Some(a),
    }
}
