//! When a mask, a `min` or a branch makes a difference.
//!
//! All three are *guards*: each is there for the iterations in which a tile is cut short. A guard *acts* where its mask is
//! not full, its `min` is below its constant, or its condition is false. With `%k in 0..70 step 4`, `min(70 - %k, 4)`
//! acts only at `%k = 68`. With `%k in 0..64 step 4`, `min(64 - %k, 4)` never does.

use itertools::Itertools;

use super::leaves::{Freedom, freedom};
use super::limits::is_plainly_non_negative;
use super::surroundings::{Surroundings, with};
use crate::accesses::WeightedSum;
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::conditions::condition;
use crate::semantics::mlir_file::numbering::{Numbering, variables};
use crate::semantics::mlir_file::problem::exprs_of;
use crate::syntax::mlir_file::{Combine, IntegerOp, Kind, OpRef, Operator, Reading};

pub(crate) enum Guard {
    /// How many lanes it sets in each dimension, and how many there are.
    Mask(Vec<(Expr, i64)>),
    Extreme {
        is_min: bool,
        choices: Vec<Expr>,
    },
    Branch(Vec<Constraint>),
}

/// Where a guard that is not redundant acts.
pub(crate) enum Occasion {
    Always,
    /// At these values of its loops and no others: `%k = 68`.
    OnlyAt(String),
    /// In the last iteration of this loop, for some inputs.
    OnlyInLast(Expr),
    /// At these values, and at others.
    FirstAt(String),
}

pub(crate) fn is_guard(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Mask
            | Kind::If
            | Kind::Apply(Combine::Min | Combine::Max)
            | Kind::Binary(IntegerOp(Operator::Min | Operator::Max, _))
    )
}

impl Guard {
    pub(crate) fn of(analysis: &mut Analysis, op: OpRef) -> Option<Guard> {
        let body = analysis.body;
        let read = || Some(body.read(op)).filter(Reading::is_whole);
        match body.kind(op) {
            Kind::If => condition(analysis, *body.operands(op).first()?).map(Guard::Branch),
            Kind::Mask => {
                let reading = read().filter(|reading| !reading.operands.is_empty())?;
                let widths = reading.shaped_types().last()??.sizes.into_iter().collect::<Option<Vec<_>>>()?;
                let counts = analysis.indices(&reading.mask_sizes()?);
                (counts.len() == widths.len()).then(|| Guard::Mask(counts.into_iter().zip(widths).collect()))
            }
            Kind::Apply(combine @ (Combine::Min | Combine::Max)) => {
                let choices = analysis.apply(&read()?.applied()?).filter(|choices| choices.len() > 1)?;
                Some(Guard::Extreme { is_min: combine == Combine::Min, choices })
            }
            Kind::Binary(IntegerOp(operator @ (Operator::Min | Operator::Max), _)) => {
                let (result, choices) = (body.results(op).next()?, analysis.exprs_of(&body.operands(op)));
                // An unsigned one, or one of vectors, ends the chain unless it is the plain `min`.
                let is_read = choices.len() == 2 && analysis.expr(result) != analysis.variables.leaf(result);
                is_read.then_some(Guard::Extreme { is_min: operator == Operator::Min, choices })
            }
            _ => None,
        }
    }

    /// What holds where the guard is idle. For a `min`, that is where the choice at `position` is the least.
    fn idle(&self, position: usize) -> Option<Vec<Constraint>> {
        match self {
            Guard::Mask(lanes) => {
                lanes.iter().map(|(count, width)| Constraint::at_least(count, *width).ok()).collect()
            }
            Guard::Branch(condition) => Some(condition.clone()),
            Guard::Extreme { is_min, choices } => {
                let (own, relation) =
                    (choices.get(position)?, |a: &Expr, b: &Expr| Constraint::at_most(a, b).ok());
                let others = choices.iter().filter(|other| *other != own);
                others
                    .map(|other| if *is_min { relation(own, other) } else { relation(other, own) })
                    .collect()
            }
        }
    }

    /// If the guard never acts, the position of the choice that it always makes; 0 for a mask or a branch.
    pub(crate) fn constant_choice(&self, analysis: &mut Analysis, op: OpRef) -> Option<usize> {
        let choices = if let Guard::Extreme { choices, .. } = self { choices.len() } else { 1 };
        let region = analysis.body.parent_region(op);
        let mut holds = |own: &Constraint| {
            let sum = WeightedSum::of(&own.expr).filter(|_| !own.is_equality);
            sum.is_some_and(|sum| is_plainly_non_negative(analysis, &sum, &[]))
                || own.expr.as_const().is_none()
                    && !own.expr.has_variable_divisor()
                    && own.negated().is_ok_and(|fails| analysis.rules_out(&[fails], region))
                || own.expr.as_const().is_some_and(|value| own.accepts(value.into()))
        };
        let position =
            (0..choices).rev().find(|&at| self.idle(at).is_some_and(|idle| idle.iter().all(&mut holds)))?;
        // Where nothing runs, everything holds.
        let around = Surroundings::of(analysis, op, &[], &[]);
        (!analysis.is_impossible(&around.known)).then_some(position)
    }

    /// The position of the constant in a `min`: the size of a whole tile.
    pub(crate) fn whole_tile(&self) -> Option<usize> {
        let Guard::Extreme { choices, .. } = self else { return Some(0) };
        choices.iter().positions(|choice| choice.as_const().is_some()).exactly_one().ok()
    }

    /// Where it acts, and at a single place, its value there: the lanes that are set, or the `min`.
    pub(crate) fn occasion(&self, analysis: &mut Analysis, op: OpRef) -> Option<(Occasion, Option<i128>)> {
        let idle = self.idle(self.whole_tile()?)?;
        let (about, acts) =
            (exprs_of(&idle).cloned().collect_vec(), Constraint::all(&idle).ok()?.negated().ok()?);
        let around = Surroundings::of(analysis, op, &[], &about);
        let (near, own) = (around.near(&about).all(), Numbering::of(&about));
        let involved = Numbering::of(exprs_of(&near).chain(&about));
        if analysis.is_impossible(&[&near[..], &idle].concat()) {
            return Some((Occasion::Always, None));
        }
        if involved.inputs().any(|variable| freedom(analysis, variable) >= Freedom::Changing)
            || own.dims.is_empty()
        {
            return None;
        }
        let acting = with(&near, &acts);
        let witness = analysis.witness(&acting, &about).ok()??;
        let is_only = |analysis: &Analysis, other: Option<Constraint>| {
            other.is_some_and(|other| analysis.is_impossible(&with(&acting, &other)))
        };
        let setting =
            |variable| Some(format!("{} = {}", analysis.variables.name(variable), witness.value(variable)?));
        let is_fixed = |variable: &&Expr| {
            let value = witness.value(variable).and_then(|value| i64::try_from(value).ok());
            is_only(analysis, value.and_then(|value| Constraint::equal(variable, value).ok()?.negated().ok()))
        };
        let fixed = own.dims.iter().filter(is_fixed).collect_vec();
        if !fixed.is_empty() {
            let value =
                self.value_at(|expr| witness.value(expr)).filter(|_| fixed.len() == variables(&about).len());
            return Some((Occasion::OnlyAt(fixed.into_iter().filter_map(setting).join(", ")), value));
        }
        let last =
            around.loops.iter().filter(|induction| own.dims.contains(&induction.variable)).find(|own| {
                is_only(
                    analysis,
                    own.variable.plus(&own.step).and_then(|next| Constraint::less(&next, &own.upper)).ok(),
                )
            });
        Some(match last {
            Some(induction) => (Occasion::OnlyInLast(induction.variable.clone()), None),
            None => (Occasion::FirstAt(own.inputs().filter_map(setting).join(", ")), None),
        })
    }

    fn value_at(&self, value: impl Fn(&Expr) -> Option<i128>) -> Option<i128> {
        match self {
            Guard::Mask(lanes) => lanes.iter().try_fold(1_i128, |all, (count, width)| {
                all.checked_mul(value(count)?.min((*width).into()).max(0))
            }),
            Guard::Extreme { is_min, choices } => {
                let values = choices.iter().map(value).collect::<Option<Vec<_>>>()?.into_iter();
                if *is_min { values.min() } else { values.max() }
            }
            Guard::Branch(_) => None,
        }
    }
}
