//! Triton in `.mlir` files: the encodings and the shapes that use them, and what pointer and index tensors hold.

mod contents;
mod encodings;
mod findings;
mod loops;
mod moves;
mod strides;
mod types;

pub(crate) use contents::{Content, Contents};
pub(crate) use encodings::{Encodings, used_shape};
pub(super) use findings::findings;
pub(crate) use moves::{Move, move_of};
pub(crate) use strides::ElementStep;
pub(crate) use types::TensorType;
