//! Where an access starts, and how far its vector reaches from there.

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
pub(crate) fn vector_dims(
    analysis: &mut Analysis,
    reading: &Reading,
    accessed: &Accessed,
) -> Option<Vec<Option<usize>>> {
    let (Some(vector), shape) = (&accessed.vector, accessed.shape.as_ref()?) else {
        return Some(Vec::new());
    };
    if shape.holds_vectors {
        return Some(Vec::new());
    }
    if reading.attribute("permutation_map").is_none() {
        return Some((shape.rank().checked_sub(vector.rank())?..shape.rank()).map(Some).collect());
    }
    let literal = analysis.literal_of(reading.attribute_literal("permutation_map")?);
    let map =
        literal.map().filter(|map| (map.dims(), map.results().len()) == (shape.rank(), vector.rank()))?;
    Some(map.results().iter().map(Expr::as_dim).collect())
}

/// How many lanes are touched in each dimension of the vector, from the first on.
pub(crate) fn lanes(analysis: &mut Analysis, reading: &Reading, accessed: &Accessed) -> Option<Vec<Expr>> {
    let Some(vector) = &accessed.vector else { return Some(Vec::new()) };
    let widths: Vec<Expr> = vector.sizes.iter().map(|size| size.map(Expr::Const)).collect::<Option<_>>()?;
    let Some(mask) = accessed.mask else { return Some(widths) };
    // The mask of a permuted transfer is in the order of the buffer, not of the vector.
    let is_in_order = reading.attribute("permutation_map").is_none();
    let mask =
        analysis.body.defining_op(mask).filter(|&op| is_in_order && analysis.body.kind(op) == Kind::Mask)?;
    let set =
        analysis.indices(&analysis.body.read(mask).mask_sizes().filter(|set| set.len() == widths.len())?);
    set.iter().zip(widths).map(|(set, width)| set.min(width).ok()).collect()
}
