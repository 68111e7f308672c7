//! The origins of a tensor or memref, each with the element that it gives.

use super::wording::{context, simplified};
use crate::affine::Expr;
use crate::semantics::mlir_file::{Analysis, Element, Site, views};
use crate::syntax::mlir_file::{Occurrence, UseDefWalk, ValueId};

/// The origins of a tensor or memref, each with its element at `indices` of the value.
pub(super) struct Sources {
    pub(super) indices: Vec<Expr>,
    pub(super) origins: Vec<(ValueId, Option<Element>)>,
    pub(super) context: Site,
    /// Why the walk has no end.
    pub(super) endless: Option<String>,
}

pub(super) fn sources(analysis: &mut Analysis, occurrence: &Occurrence, walk: &UseDefWalk) -> Sources {
    let (body, value) = (analysis.body, occurrence.value);
    let sizes = analysis.shape(value).and_then(|shape| analysis.sizes(value, &shape));
    let (indices, supposing) = analysis.variables.any_element(sizes.as_deref().unwrap_or_default());
    let outer = context(analysis, occurrence);
    let context = Site { supposing: [outer.supposing, supposing].concat(), region: outer.region };
    let elements = views::elements(analysis, walk, value, sizes.map(|_| indices.clone()));
    let elements = elements.into_iter().map(|element| Some(simplified(analysis, element?, &context)));
    let origins = walk.origins.iter().copied().zip(elements).collect();
    let endless = walk.endless.map(|value| {
        format!(
            "with revisiting on, the walk never ends: it comes back to `{}` again and again",
            body.name(value)
        )
    });
    Sources { indices, origins, context, endless }
}
