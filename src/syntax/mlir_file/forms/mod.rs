//! Takes apart the ops that the table knows, the same for custom and generic form. There is a file for each
//! family of ops, which adds methods to `Reading`.
//!
//! Each method gives `None` for an op that is not written as it expects.

mod accesses;
mod control;
mod data;
mod effects;
mod integers;
mod launch;
mod linalg;
mod named_linalg;
mod parts;
mod relayout;
mod scalar_body;
mod views;

pub(crate) use accesses::{Accessed, Subscripts};
pub(crate) use control::{Bound, LoopBounds};
pub(crate) use data::DataType;
pub(crate) use launch::{GpuAxis, GpuLevel, GpuQuantity};
pub(crate) use linalg::Structured;
pub(crate) use parts::{Applied, IndexOperand, MapText};
pub(crate) use scalar_body::{ScalarBody, ScalarTerm};
pub(crate) use views::Slice;
