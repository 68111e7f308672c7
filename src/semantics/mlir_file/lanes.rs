//! Where an access starts, and how far its vector reaches from there.

use itertools::Itertools;

use super::analysis::Analysis;
use crate::affine::Expr;
use crate::syntax::mlir_file::{Accessed, Kind, Reading, Subscripts};

pub(crate) fn subscripts(analysis: &mut Analysis, accessed: &Accessed) -> Option<Vec<Expr>> {
    match &accessed.subscripts {
        Subscripts::Values(values) => Some(analysis.exprs_of(values)),
        Subscripts::Map(applied) => analysis.apply(applied),
    }
}

/// For each dimension of an access's vector, the dimension of the buffer that it runs along.
///
/// In a buffer of vectors, the last dimensions of the vector lie inside one element, and are left out.
pub(crate) fn vector_dims(
    analysis: &mut Analysis,
    reading: &Reading,
    accessed: &Accessed,
) -> Option<Vec<Option<usize>>> {
    let (Some(vector), shape) = (&accessed.vector, accessed.shape.as_ref()?) else {
        return Some(Vec::new());
    };
    let rank = vector.rank().checked_sub(if shape.holds_vectors {
        shape.element.matches('x').count()
    } else {
        0
    })?;
    if reading.attribute("permutation_map").is_none() {
        return Some((shape.rank().checked_sub(rank)?..shape.rank()).map(Some).collect());
    }
    let literal = analysis.literal_of(reading.attribute_literal("permutation_map")?);
    let map = literal.map().filter(|map| (map.dims(), map.results().len()) == (shape.rank(), rank))?;
    Some(map.results().iter().map(Expr::as_dim).collect())
}

/// How many lanes are touched in each dimension of the vector, from the first on.
pub(crate) fn lanes(analysis: &mut Analysis, reading: &Reading, accessed: &Accessed) -> Option<Vec<Expr>> {
    let Some(vector) = &accessed.vector else { return Some(Vec::new()) };
    let mut widths: Vec<Expr> =
        vector.sizes.iter().map(|size| size.map(Expr::Const)).collect::<Option<_>>()?;
    let Some(mask) = accessed.mask else { return Some(widths) };
    let mask = analysis.body.defining_op(mask).filter(|&op| analysis.body.kind(op) == Kind::Mask)?;
    let set = analysis.indices(&analysis.body.read(mask).mask_sizes()?);
    // The mask of a permuted transfer is in the order of the buffer, and has no dimension for a broadcast.
    let dims = vector_dims(analysis, reading, accessed)?;
    let masked = dims.iter().enumerate().filter(|(_, dim)| dim.is_some()).sorted_by_key(|(_, dim)| **dim);
    if masked.len() != set.len() {
        return None;
    }
    for ((position, _), count) in masked.zip(set) {
        widths[position] = count.min(&widths[position]).ok()?;
    }
    Some(widths)
}
