//! What the loops and conditions of one region say.

use crate::affine::{Constraint, Expr};

/// Only this many regions around an op are read.
pub(super) const MAX_NESTING: usize = 128;

/// A loop: `variable` runs from `lower` up to, but not including, `upper`.
#[derive(Debug, Clone)]
pub(crate) struct Induction {
    pub(crate) variable: Expr,
    pub(crate) lower: Expr,
    pub(crate) upper: Expr,
    pub(crate) step: Expr,
}

/// What entering one region adds to what is known.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub(crate) loops: Vec<Induction>,
    pub(super) constraints: Vec<Constraint>,
    /// `(%i - lower) mod %step == 0` for a step that is no constant. A witness needs it, but it slows every proof, so it is kept apart.
    pub(super) strides: Vec<Constraint>,
    /// Whether the region runs exactly where the constraints hold, for given inputs of the function.
    pub(super) is_exact: bool,
}
