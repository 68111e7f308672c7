//! Triton's encodings, by the rules of its `LinearLayoutConversions.cpp`.
//!
//! An encoding and a tensor's shape give a *placement*: a matrix over GF(2) from the hardware to the tensor's indices.
//! For a *distributed* encoding the inputs are register, lane, warp and block, and for a *shared* one offset and block.
//! The images of 1, 2, 4, ... of an input are its *bases*. `sizePerThread = [2]` and `threadsPerWarp = [32]` on 16
//! elements give the register the basis 1, and the lane 2, 4, 8, 0, 0: a basis of 0 means that lanes hold copies.

mod bases;
mod distributed;
mod encoding;
mod movement;
mod placement;
mod shared;

pub(crate) use encoding::{Blocked, Encoding, Fault, Mfma, Mma, NvmmaShared, Scheme, SwizzledShared};
pub(crate) use movement::{Movement, SharedAccess};
pub(crate) use placement::{Level, Placement};
