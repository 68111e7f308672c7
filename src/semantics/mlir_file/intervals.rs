//! Bounds from the loops alone, by interval arithmetic. They settle most questions before the solver is asked.
//!
//! With `%i` in `0..8` and `%j` in `0..4`, `%i * 4 + %j` is within `0..32`. They are loose where a variable comes twice:
//! `%i - %i floordiv 2` gets `-3..8`, though it stays in `0..5`.

use super::analysis::Analysis;
use super::blocks::induction_of;
use super::leaf_facts::range_of_type;
use crate::affine::{Expr, Op};
use crate::solve::Interval;

fn combined(op: Op, a: Interval, b: Interval) -> Interval {
    match op {
        Op::Add => a.plus(b),
        Op::Mul => b.as_point().map_or_else(|| a.times(b), |factor| a.scaled(factor)),
        Op::FloorDiv => a.quotient(b),
        Op::CeilDiv => a.scaled(-1).quotient(b).scaled(-1),
        Op::Mod => {
            let remainders = Interval { low: Some(0), high: b.plus(Interval::point(-1)).high };
            if a.is_at_least(0) { remainders.meet(Interval { low: None, ..a }) } else { remainders }
        }
        Op::Min => a.least(b),
        Op::Max => a.greatest(b),
        Op::Xor => a.xor(b),
    }
}

impl Analysis<'_, '_> {
    pub(super) fn interval(&mut self, expr: &Expr) -> Interval {
        match expr {
            Expr::Const(number) => Interval::point((*number).into()),
            Expr::Binary(node) => combined(node.op, self.interval(&node.lhs), self.interval(&node.rhs)),
            variable => {
                if let Some(&known) = self.intervals.get(variable) {
                    return known;
                }
                self.intervals.insert(variable.clone(), Interval::ALL);
                let interval =
                    self.deeper(|analysis| analysis.interval_of_leaf(variable)).unwrap_or(Interval::ALL);
                self.intervals.insert(variable.clone(), interval);
                interval
            }
        }
    }

    pub(super) fn lies_within(&mut self, expr: &Expr, least: i64, most: i64) -> bool {
        let interval = self.interval(expr);
        interval.is_at_least(least.into()) && interval.is_at_most(most.into())
    }

    fn interval_of_leaf(&mut self, variable: &Expr) -> Option<Interval> {
        if !self
            .variables
            .value_behind(variable)
            .is_some_and(|value| self.variables.is_induction_variable(value))
        {
            return Some(self.interval_of_facts(variable));
        }
        let induction = induction_of(self, variable)?;
        let last = self.interval(&induction.upper).plus(Interval::point(-1)).high;
        let on_step = || {
            let (first, step) = (induction.lower.as_const()?, induction.step.as_const()?);
            last?.checked_sub(last?.checked_sub(first.into())?.rem_euclid(step.into()))
        };
        Some(Interval { low: self.interval(&induction.lower).low, high: on_step().or(last) })
    }

    fn interval_of_facts(&mut self, variable: &Expr) -> Interval {
        let value = self
            .variables
            .value_behind(variable)
            .filter(|_| self.variables.hidden_behind(variable).is_none());
        let of_type = value.and_then(|value| range_of_type(self, value));
        let mut interval = of_type
            .map_or(Interval::ALL, |range| Interval::between(range.start.into(), (range.end - 1).into()));
        for fact in self.facts(variable).iter().filter(|fact| !fact.is_equality) {
            let (term, constant) = fact.expr.as_op_const(Op::Add).unwrap_or((&fact.expr, 0));
            if term == variable {
                interval = interval.meet(Interval::at_least(-i128::from(constant)));
            } else if term.as_op_const(Op::Mul) == Some((variable, -1)) {
                interval = interval.meet(Interval::at_most(constant.into()));
            }
        }
        interval
    }
}
