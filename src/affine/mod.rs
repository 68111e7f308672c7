//! Affine expressions, maps and sets, folded and printed as MLIR does.
//!
//! Arithmetic is over the integers: what does not fit in 64 bits is an [`Error`], and never wraps.

#![warn(missing_docs)]

mod error;
mod evaluate;
mod expr;
mod fold;
mod map;
mod members;
mod print;
mod set;
mod space;
mod structure;

pub(crate) use error::counted;
pub use error::{Error, Result};
pub use evaluate::{NoValue, Point};
pub use expr::{Binary, Cost, Expr, Op, Param, Shared};
pub use map::Map;
pub(crate) use map::params_in;
pub use set::{Constraint, Range, Set};
pub use space::Space;

/// The most levels that an expression may have; `a + a + ...` has one for each term.
pub const MAX_DEPTH: usize = 512;
/// The most nodes that an expression may have, with shared parts counted each time.
pub const MAX_NODES: usize = 50_000;
/// The most dims, symbols or results that a map may have.
pub const MAX_RANK: usize = 1024;

#[cfg(test)]
mod tests;
