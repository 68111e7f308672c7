//! Proves that a limit is broken for all inputs with which the op runs at all.
//!
//! The solver cannot ask "for all inputs there is an iteration". So the iteration is named beforehand: a *pin* fixes each
//! loop at its first or its last iteration, or at a constant. In `for %i in 0..%n: %a[%i - 1]` the pin is `%i = 0`, and
//! the solver shows that no `%n` has that iteration in bounds.

use itertools::Itertools;

use super::surroundings::{Surroundings, with};
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::numbering::variables;
use crate::semantics::mlir_file::problem::exprs_of;
use crate::semantics::mlir_file::prover::is_linear;

/// Pins at which `broken` holds, whatever the inputs are. `near` is what bears on it.
pub(super) fn pins(analysis: &Analysis, near: &Surroundings, broken: &Constraint) -> Option<Vec<Constraint>> {
    if !exprs_of(&near.known).chain([&broken.expr]).all(is_linear) {
        return None;
    }
    let (pinning, mut fixed) = (Pinning::new(near).unwrap_or_default(), Vec::new());
    if !pinning.fixed.is_empty() {
        let witness = analysis.witness(&with(&near.known, broken), &pinning.fixed).ok()??;
        for variable in &pinning.fixed {
            fixed.push(Constraint::equal(variable, i64::try_from(witness.value(variable)?).ok()?).ok()?);
        }
    }
    let inside = with(&near.known, &broken.negated().ok()?);
    let mut choices =
        [pinning.firsts, pinning.lasts].into_iter().dedup().map(|ends| [&fixed[..], &ends].concat());
    choices.find(|pins| analysis.is_impossible(&[&inside[..], pins].concat()))
}

/// Iterations that exist for all inputs with which the loops run at all.
#[derive(Default)]
struct Pinning {
    /// The loops that no input bears on: any of their iterations will do.
    fixed: Vec<Expr>,
    /// The first iteration of each other loop, and the last.
    firsts: Vec<Constraint>,
    lasts: Vec<Constraint>,
}

impl Pinning {
    /// `None` if an input can cut iterations out of a loop, by way of another loop or of a condition.
    fn new(near: &Surroundings) -> Option<Pinning> {
        let loops_in = |own: &Constraint| variables([&own.expr]).iter().filter(|own| own.has_dims()).count();
        let (all, mut pinning) = (near.all(), Pinning::default());
        for Induction { variable, lower, upper, step } in &near.loops {
            let own = all.iter().filter(|constraint| constraint.expr.contains(variable)).collect_vec();
            if own.iter().all(|constraint| constraint.expr.symbols_needed() == 0) {
                pinning.fixed.push(variable.clone());
            } else if own.iter().any(|own| loops_in(own) > 1 || near.branches.contains(own)) {
                return None;
            } else {
                pinning.firsts.push(Constraint::equal(variable, lower).ok()?);
                pinning.lasts.push(Constraint::at_least(&variable.plus(step).ok()?, upper).ok()?);
            }
        }
        Some(pinning)
    }
}
