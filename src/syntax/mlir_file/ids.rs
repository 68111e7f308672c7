//! How the values, ops, regions and blocks of one body are referred to.

use crate::text::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ValueId(pub(super) u32);

impl ValueId {
    /// Values are numbered in the order of the text.
    pub(crate) fn number(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct OpRef(pub(super) u32);

impl OpRef {
    /// Ops are numbered in the order of the text.
    pub(crate) fn number(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RegionRef(pub(super) u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct BlockRef(pub(super) u32);

/// A value's name where it is written.
#[derive(Clone, Copy)]
pub(crate) struct Occurrence {
    pub(crate) span: Span,
    pub(crate) value: ValueId,
    pub(crate) defines: bool,
}
