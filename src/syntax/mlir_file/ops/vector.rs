//! The `vector` dialect.

use super::kinds::{Flow, Kind, Width};
use super::row::{OpRow, access, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    access("vector.load", false, false, Width::Vector),
    access("vector.store", false, true, Width::Vector),
    access("vector.maskedload", false, false, Width::Masked),
    access("vector.maskedstore", false, true, Width::Masked),
    access("vector.transfer_read", false, false, Width::Transfer),
    access("vector.transfer_write", false, true, Width::Transfer),
    index("vector.create_mask vector.constant_mask", Kind::Mask, "Sets the first lanes of each dimension."),
    row("vector.mask", Kind::Masking, Flow::Yielded, "Runs the op in its region on the lanes that the mask sets."),
    row("vector.yield", Kind::Yield, Flow::Fresh, ""),
];
