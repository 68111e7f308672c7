//! The loops and conditions under which an op runs.

use itertools::Itertools;

use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::blocks;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::numbering::variables;
use crate::semantics::mlir_file::problem::{Site, connected, exprs_of};
use crate::syntax::mlir_file::OpRef;

#[derive(Clone)]
pub(super) struct Surroundings {
    /// Outermost first.
    pub(super) loops: Vec<Induction>,
    /// All that holds at the op, but for `strides`.
    pub(super) known: Vec<Constraint>,
    /// That a loop with a step of unknown size is on one of its steps. A witness needs it, and a proof seldom does.
    pub(super) strides: Vec<Constraint>,
    /// The part of `known` that comes from branches.
    pub(super) branches: Vec<Constraint>,
    /// Whether the op runs wherever all that holds.
    pub(super) is_exact: bool,
}

impl Surroundings {
    /// `provided` counts as one more branch. The facts about the leaves of `about` are among what is known.
    pub(super) fn of(
        analysis: &mut Analysis,
        op: OpRef,
        provided: &[Constraint],
        about: &[Expr],
    ) -> Surroundings {
        let region = analysis.body.parent_region(op);
        let frames = [blocks::frames_of_blocks(analysis, op), analysis.frames(region)].concat();
        let supposing = [&blocks::holding_at(analysis, op)[..], provided].concat();
        let outside_in = || frames.iter().rev();
        let branches =
            outside_in().filter(|frame| frame.loops.is_empty()).flat_map(|frame| &frame.constraints);
        Surroundings {
            loops: outside_in().flat_map(|frame| frame.loops.iter().cloned()).collect(),
            known: analysis.known(&Site { region, supposing }, about),
            strides: outside_in().flat_map(|frame| frame.strides.iter().cloned()).collect(),
            branches: branches.chain(provided).cloned().collect(),
            is_exact: analysis.is_reached_exactly(op),
        }
    }

    pub(super) fn all(&self) -> Vec<Constraint> {
        [&self.known[..], &self.strides].concat()
    }

    /// Only what bears on `about`, directly or through other constraints.
    pub(super) fn near<'e>(&self, about: impl IntoIterator<Item = &'e Expr> + Clone) -> Surroundings {
        let near = connected(self.all(), variables(about.clone()));
        let mut involved = variables(exprs_of(&near));
        involved.extend(variables(about));
        let kept = |list: &[Constraint]| list.iter().filter(|own| near.contains(own)).cloned().collect_vec();
        Surroundings {
            loops: self.loops.iter().filter(|own| involved.contains(&own.variable)).cloned().collect(),
            known: kept(&self.known),
            strides: kept(&self.strides),
            branches: kept(&self.branches),
            is_exact: self.is_exact,
        }
    }
}

pub(super) fn with(constraints: &[Constraint], one_more: &Constraint) -> Vec<Constraint> {
    constraints.iter().chain([one_more]).cloned().collect()
}

/// The last value that a loop's variable takes, if the loop runs at all.
pub(super) fn last_value(Induction { lower, upper, step, .. }: &Induction) -> Option<Expr> {
    let before_end = upper.minus(1).ok()?;
    if *step == Expr::Const(1) {
        return Some(before_end);
    }
    before_end.minus(lower).ok()?.floordiv(step).ok()?.times(step).ok()?.plus(lower).ok()
}
