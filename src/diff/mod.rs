//! Whether two programs mean the same: proved, refuted by a run, or unknown.
//!
//! Small static shapes are run once with symbolic data (`run`). Dynamic and large ones are proved (`prove`). A
//! difference is reported only where real numbers showed it, at the smallest sizes that were found (`search`).

mod decide;
mod history;
mod inputs;
mod operation;
mod outcome;
mod pair;
mod program;
mod prove;
mod reorder;
mod run;
mod scalar;
mod search;
mod slice;
mod terms;
mod value;

pub(crate) use decide::{always_undefined, compare};
pub(crate) use history::Step;
pub(crate) use inputs::{Fill, Inputs};
pub(crate) use operation::Operation;
pub(crate) use outcome::*;
pub(crate) use program::*;
pub(crate) use scalar::Scalar;
