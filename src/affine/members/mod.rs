//! The members of `mlir::AffineMap`, with MLIR's answers. They look at the shape of the folded trees, never
//! at values. A precondition that MLIR only asserts is an [`Error`] here.

mod construct;
mod query;
mod rewrite;
mod select;

use super::{Error, Result, counted};

fn broken(argument: Option<usize>, message: String) -> Error {
    Error::Precondition { argument, message }
}

fn check_position(argument: usize, position: usize, count: usize, noun: &str) -> Result<()> {
    if position < count {
        return Ok(());
    }
    let has = counted(count, noun);
    Err(broken(Some(argument), format!("there is no {noun} {position}: the map has {has}, counted from 0")))
}

/// For a position that may also be just past the end.
fn check_gap(argument: usize, position: usize, count: usize, noun: &str) -> Result<()> {
    if position <= count {
        return Ok(());
    }
    Err(broken(Some(argument), format!("{position} is past the end: the map has {}", counted(count, noun))))
}
