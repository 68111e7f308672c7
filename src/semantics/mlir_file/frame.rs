//! What the loops and conditions of one region say.

use crate::affine::{Constraint, Expr};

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
    /// Steps of unknown size: needed to find an iteration that runs, and a burden to any other proof.
    pub(super) strides: Vec<Constraint>,
    /// Whether the region runs exactly where the constraints hold, for given inputs of the function.
    pub(super) is_exact: bool,
}
