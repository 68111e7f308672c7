//! `diff`: whether each function means the same in two files, or from one dump of a log to the next.

mod functions;
mod log;
mod message;
mod reproducer;
mod row;

pub(crate) use functions::{Wants, compare_files};
pub(crate) use log::{LogVerdicts, PassVerdicts};
pub use row::{Comparison, Verdict};
