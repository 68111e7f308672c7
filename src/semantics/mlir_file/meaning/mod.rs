//! The meaning of a function, as a [`Program`] that `diff` can run and reason about.
//!
//! | Files | About |
//! | --- | --- |
//! | `module`, `sameness` | the functions of one chunk of a file, and whether two are written alike |
//! | `builder`, `arrays`, `carriers` | statements, buffers and views of the program, with no knowledge of ops |
//! | `lowering` | the walk over a function's ops, which sends each to one of the files below |
//! | `numbers`, `control`, `buffers`, `relayouts`, `linalg`, `vectors` | one family of ops each |

mod arrays;
mod buffers;
mod builder;
mod carriers;
mod control;
mod function;
mod layouts;
mod linalg;
mod lowering;
mod module;
mod numbers;
mod relayouts;
mod sameness;
mod vectors;

pub(crate) use builder::Unsupported;
pub(crate) use function::lower;
pub(crate) use module::{Function, FunctionRef, Module};
pub(crate) use sameness::{named_ops, spelling};
