//! CuTe's layouts and their algebra, by the rules of CUTLASS's `cute/layout.hpp`.
//!
//! A *mode* is a size with a stride, or a tuple of modes. An index is split over a tuple from the left, and each digit is
//! multiplied by its stride: `(4,2):(1,10)` takes 6, which is the coordinate (2, 1), to 12. A *layout* is a mode, with a
//! swizzle of the offsets if it has one. A *tiler* is a mode too, or a list with a tiler for each mode of a layout.

mod algebra;
mod claims;
mod layout;
mod recognise;
mod sizes;
mod swizzle;
mod tiling;

pub(crate) use algebra::Algebra;
pub(crate) use claims::Claim;
pub(crate) use layout::{CuteLayout, Mode};
pub(crate) use recognise::layout_of;
pub(crate) use swizzle::Swizzle;
pub(crate) use tiling::{Grouping, Tiler, Tiling};

use crate::affine;

/// Why an operation gives no layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum NoLayout {
    /// One of CuTe's conditions does not hold.
    Broken(String),
    /// The result is not the same for all values of the params. The text is the question, such as `4 divides M`.
    DependsOn(String),
    Arithmetic(affine::Error),
}

impl From<affine::Error> for NoLayout {
    fn from(error: affine::Error) -> NoLayout {
        NoLayout::Arithmetic(error)
    }
}

type Result<T> = std::result::Result<T, NoLayout>;
