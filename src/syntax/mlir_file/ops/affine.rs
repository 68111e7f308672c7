//! The `affine` dialect.

use super::kinds::{Combine, Flow, Kind, Width};
use super::row::{OpRow, access, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    row("affine.yield", Kind::Yield, Flow::Fresh, ""),

    index("affine.apply", Kind::Apply(Combine::Only), "The one result of the map."),
    index("affine.min", Kind::Apply(Combine::Min), "The least result of the map."),
    index("affine.max", Kind::Apply(Combine::Max), "The greatest result of the map."),
    index("affine.linearize_index", Kind::Linearize, "The row-major position of the indices in the basis."),
    index("affine.delinearize_index", Kind::Delinearize, "The row-major indices of a position; the outermost one does not wrap."),

    index("affine.for", Kind::AffineFor, "A loop from the greatest lower bound up to the least upper bound."),
    index("affine.parallel", Kind::AffineParallel, "A band of parallel loops with affine bounds."),
    index("affine.if", Kind::AffineIf, "Runs its first region where the operands lie in the set."),

    access("affine.load", true, false, Width::Element),
    access("affine.store", true, true, Width::Element),
    access("affine.vector_load", true, false, Width::Vector),
    access("affine.vector_store", true, true, Width::Vector),
];
