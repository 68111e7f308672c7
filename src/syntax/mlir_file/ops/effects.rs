//! What a row of the op table says about memory.

use super::kinds::{Flow, Kind};

/// What an op does to memory by itself. The ops in its regions have effects of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effects {
    None,
    /// It reads or writes the elements that its subscripts, slice or indexing maps name.
    Indexed,
    /// It reads all of its first operand, and writes all of its second.
    Copies,
    /// It reads and writes one element in one step. With `has_value`, the buffer is its second operand.
    Atomic {
        has_value: bool,
    },
    /// Each lane of a vector reads or writes an element of its first operand, at an index that is data.
    Scattered {
        writes: bool,
    },
    /// Every thread of a block waits here for the others.
    Barrier,
    /// The program goes on only if its operand is true.
    Asserts,
    Unknown,
}

impl Effects {
    /// For a row that does not state them.
    pub(super) const fn implied_by(kind: Kind, flow: Flow) -> Effects {
        match (kind, flow) {
            (Kind::Access(_) | Kind::Structured | Kind::InsertSlice, _) => Effects::Indexed,
            (Kind::Opaque, Flow::Part | Flow::Whole | Flow::Yielded | Flow::Carried) => Effects::None,
            (Kind::Opaque | Kind::Call, _) | (_, Flow::Destination | Flow::Outs) => Effects::Unknown,
            _ => Effects::None,
        }
    }
}
