//! The op table: the form, the effects and the hover of each op. An op without a row is opaque, and never an error.
//!
//! To add an op, add a row to the file of its dialect. The row's [`Kind`] says which reader of `forms` takes the
//! op apart, so an op that is written like a known one needs no new reader. A new dialect's file goes into `FAMILIES`.

mod affine;
mod arith;
mod buffers;
mod control;
mod effects;
mod gpu;
mod iree;
mod kinds;
mod linalg;
mod meanings;
mod memory;
mod named_linalg;
mod row;
mod triton;
mod vector;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub(crate) use self::effects::Effects;
pub(crate) use self::kinds::{
    AccessKind, Combine, Flow, IntegerOp, Kind, Needs, Operator, RelayoutKind, Sign, TritonOp, ViewKind,
    Width,
};
pub(crate) use self::meanings::{Arithmetic, Orderings};
pub(super) use self::named_linalg::{Formula, Indexing, named_op};
use self::row::OpRow;

/// Each family has at most 256 rows.
const FAMILIES: &[&[OpRow]] = &[
    &[row::index("", Kind::Opaque, "")],
    triton::ROWS,
    affine::ROWS,
    arith::ROWS,
    buffers::ROWS,
    control::ROWS,
    gpu::ROWS,
    iree::ROWS,
    linalg::ROWS,
    memory::ROWS,
    vector::ROWS,
];

static BY_NAME: LazyLock<FxHashMap<&str, OpId>> = LazyLock::new(|| {
    let ids = (0..)
        .zip(FAMILIES)
        .flat_map(|(family, rows)| (0..=u8::MAX).take(rows.len()).map(move |row| OpId { family, row }));
    ids.flat_map(|id| id.row().names.split_whitespace().map(move |name| (name, id))).collect()
});

/// A row of the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OpId {
    family: u8,
    row: u8,
}

impl OpId {
    pub(crate) const UNKNOWN: OpId = OpId { family: 0, row: 0 };

    pub(crate) fn named(name: &str) -> OpId {
        let family = || match name {
            _ if name.ends_with(".func") => BY_NAME.get("*.func"),
            _ if named_op(name).is_some() => BY_NAME.get("linalg.named"),
            _ if name.starts_with("linalg.") => BY_NAME.get("linalg.*"),
            _ => None,
        };
        BY_NAME.get(name).or_else(family).copied().unwrap_or(OpId::UNKNOWN)
    }

    fn row(self) -> &'static OpRow {
        &FAMILIES[usize::from(self.family)][usize::from(self.row)]
    }

    pub(crate) fn kind(self) -> Kind {
        self.row().kind
    }

    pub(crate) fn flow(self) -> Flow {
        self.row().flow
    }

    pub(crate) fn effects(self) -> Effects {
        self.row().effects
    }

    pub(crate) fn triton(self) -> Option<TritonOp> {
        self.row().triton
    }

    /// What the op means, in Markdown.
    pub(crate) fn summary(self) -> Option<&'static str> {
        Some(self.row().summary).filter(|summary| !summary.is_empty())
    }
}

#[test]
fn every_name_leads_to_its_own_row() {
    let names = FAMILIES.iter().copied().flatten().flat_map(|row| row.names.split_whitespace());
    assert_eq!(names.count(), BY_NAME.len(), "a name has two rows, or a family has too many");
}
