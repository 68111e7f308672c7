//! IREE's dialects: `hal` and `util`.

use super::kinds::Needs::NonNegative;
use super::kinds::{Kind, Operator};
use super::row::{OpRow, binary, index};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    binary("util.align", Operator::AlignUp, NonNegative, "`(a ceildiv b) * b`."),
    index("hal.interface.workgroup.id", Kind::Processor { least: 0 }, "An id: at least 0, and below its `upper_bound`."),
    index("hal.interface.workgroup.count hal.interface.workgroup.size", Kind::Processor { least: 1 }, "A count: at least 1, and at most its `upper_bound`."),
    index("util.assume.int", Kind::Assume, "Its operand, known to lie in `umin..=umax` and to be a multiple of `udiv`."),
];
