//! The `vector` dialect.

use super::kinds::{Kind, Width};
use super::row::{OpRow, access, index};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    access("vector.load", false, false, Width::Vector),
    access("vector.store", false, true, Width::Vector),
    access("vector.maskedload", false, false, Width::Masked),
    access("vector.maskedstore", false, true, Width::Masked),
    access("vector.transfer_read", false, false, Width::Transfer),
    access("vector.transfer_write", false, true, Width::Transfer),
    index("vector.create_mask vector.constant_mask", Kind::Mask, ""),
];
