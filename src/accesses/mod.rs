//! Ordered accesses to buffers: which two runs of statements touch one element, and in what order?
//!
//! - A *statement* is a piece of a program inside some loops, with the *accesses* that it makes.
//! - An *instance* is one run of a statement: a point of its *domain*.
//! - An instance's *time* is a list of numbers, compared from the left as words are. Each position is a *level*.
//! - A *dependence* is a pair of instances that touch one element, at least one of them to write it.
//!
//! ```text
//! for i in 0..4:
//!   for j in 0..N:
//!     a[i + 1, j] = a[i, j + 2]
//! ```
//!
//! This is one statement with the domain `0 <= i < 4, 0 <= j < N` and the time `(i, j)`. It writes `(i + 1, j)` and
//! reads `(i, j + 2)`. To ask whether `i` can run in parallel, take the [`Pairs`] that are ordered at level 0. They hold
//! a dependence: with `N = 3`, the instance `(0, 2)` writes `a[1, 2]`, and `(1, 0)` reads it. For `j`, take those that
//! are equal at level 0 and ordered at level 1. They hold none at any `N`, so `j` can run in parallel.

mod pairs;
mod reorder;
mod search;
#[cfg(test)]
mod tests;
mod weighted;

pub(crate) use pairs::{Dependence, Pairs, Side, Witness, is_before};
pub(crate) use search::{Allowance, Conflict, Narrowing, Relation, Search};
pub(crate) use weighted::WeightedSum;

use crate::affine::{Expr, Set};

/// All of a statement's expressions are over the space of its domain.
///
/// The dims are its loops. The symbols are values that it loads, so each instance has its own. What is the same for all
/// instances, such as a size, is a param.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub(crate) domain: Set,
    /// Outermost level first. A constant level orders the statements within one loop body.
    pub(crate) time: Vec<Expr>,
    pub(crate) accesses: Vec<Access>,
}

#[derive(Clone, Debug)]
pub(crate) struct Access {
    /// The caller's number for the buffer. Buffers with different numbers share no element.
    pub(crate) buffer: usize,
    pub(crate) effect: Effect,
    /// One index for each dimension. With no index at all, it meets every access to the buffer.
    pub(crate) element: Vec<Expr>,
    /// If not, it covers the real access and more: say, a condition around the statement was not understood.
    pub(crate) is_exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effect {
    Read,
    Write,
}
