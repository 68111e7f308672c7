//! Where a map may be replaced by an equal one that is spelled otherwise.

use super::literals::Literal;
use crate::affine::Expr;
use crate::syntax::mlir_file::{Kind, Line, Name};

/// What a place does with a map, from the one that cares least about its spelling to the one that cares most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// An op of the affine dialect, which goes by the map's values alone.
    Applied,
    /// Any other op. `vector.transfer_read`, for one, takes a permutation only if it is spelled as one.
    Attribute,
    /// A result that is a dim alone gives that loop its extent, so `(d0 floordiv 2) * 2 + d0 mod 2` is not `d0`.
    Indexing,
    /// Two types are equal only if their maps are spelled alike.
    Type,
}

impl Usage {
    /// For the maps of a statement that are no part of a type.
    pub(super) fn in_statement(line: Line) -> Usage {
        match line.statement().op.kind() {
            kind if kind.applies_its_maps() => Usage::Applied,
            kind if kind == Kind::Structured || line.text().contains("indexing_map") => Usage::Indexing,
            _ => Usage::Attribute,
        }
    }

    pub(super) fn for_name(self, name: Name) -> Usage {
        if name.is_in_type { Usage::Type } else { self }
    }

    /// The most caring usage under which `new` can stand for `old`, which it equals.
    pub(super) fn tolerating(old: &Literal, new: &Literal) -> Usage {
        let Some((old, new)) = old.map().zip(new.map()) else { return Usage::Indexing };
        let results = || old.results().iter().zip(new.results());
        if results().any(|(old, new)| new.cost().operators > old.cost().operators) {
            Usage::Applied
        } else if results().any(|(old, new)| Expr::as_dim(old) != Expr::as_dim(new)) {
            Usage::Attribute
        } else {
            Usage::Indexing
        }
    }
}
