//! Verdicts in words: the end of a hover, and the rows of `analyze`.

mod accesses;
mod hover;
mod loops;
mod rows;

pub(super) use hover::{at_op, at_value};
pub(super) use rows::analyze;
