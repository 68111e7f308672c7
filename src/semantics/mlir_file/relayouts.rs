//! Where an element of a packed, padded, joined or transposed tensor is in the tensor that it was made from.

use itertools::izip;

use super::analysis::Analysis;
use crate::affine::{Constraint, Expr, Range};
use crate::syntax::mlir_file::{Kind, OpRef, Reading, RelayoutKind, ValueId};

/// One of the tensors that an element of the result may be taken from.
pub(crate) struct TakenFrom {
    pub(crate) source: ValueId,
    pub(crate) indices: Vec<Expr>,
    /// Where the source has those indices, as far as that can fail.
    pub(crate) conditions: Vec<Constraint>,
}

/// For an op of the kind `Relayout`.
pub(crate) fn taken_from(analysis: &mut Analysis, op: OpRef, indices: &[Expr]) -> Option<Vec<TakenFrom>> {
    let (reading, mut start, mut found) = (analysis.body.read(op), Expr::Const(0), Vec::new());
    let joins = reading.kind == Kind::Relayout(RelayoutKind::Concat);
    for (&source, shape) in
        reading.operands.iter().zip(reading.shaped_types()).take(if joins { usize::MAX } else { 1 })
    {
        let sizes = analysis.sizes(source, &shape?)?;
        let own = if joins {
            let (dim, mut own) = (reading.concatenated_dim()?, indices.to_vec());
            *own.get_mut(dim)? = indices.get(dim)?.minus(&start).ok()?;
            start = start.plus(sizes.get(dim)?).ok()?;
            own
        } else {
            source_indices(analysis, op, indices)?
        };
        let ends = own.iter().zip(&sizes).map(|(index, size)| Range::new(0, size).constraints_on(index).ok());
        let conditions = ends.collect::<Option<Vec<_>>>().filter(|_| own.len() == sizes.len())?.concat();
        found.push(TakenFrom { source, indices: own, conditions });
    }
    Some(found)
}

/// The indices in an op's first operand of the element that it puts at `indices` of its result.
pub(super) fn source_indices(analysis: &mut Analysis, op: OpRef, indices: &[Expr]) -> Option<Vec<Expr>> {
    let reading = analysis.body.read(op);
    match reading.kind {
        Kind::Relayout(RelayoutKind::Pack) => before_packing(analysis, &reading, indices),
        Kind::Relayout(RelayoutKind::Unpack) => after_packing(analysis, &reading, indices),
        Kind::Relayout(RelayoutKind::Pad) => {
            let [low, _] = reading.padding().filter(|[low, _]| low.len() == indices.len())?;
            izip!(indices, analysis.indices(&low)).map(|(index, low)| index.minus(low).ok()).collect()
        }
        // The output of a copy, a transpose or a broadcast is at the loops' own indices.
        Kind::Structured => {
            let literal = analysis.literal(&reading.structured()?.maps.first()?.0)?;
            let map = literal.map().filter(|map| (map.dims(), map.symbols()) == (indices.len(), 0))?;
            map.results().iter().map(|result| result.substitute(indices, &[]).ok()).collect()
        }
        _ => None,
    }
}

/// With tiles of 8 on the last dimension, `[a, b, c]` was `[a, b * 8 + c]`.
fn before_packing(analysis: &mut Analysis, reading: &Reading, packed: &[Expr]) -> Option<Vec<Expr>> {
    let rank = reading.source_and_result().0?.rank();
    let packing = reading.packing(rank).filter(|own| rank + own.tiles.len() == packed.len())?;
    let mut plain = vec![Expr::Const(0); rank];
    for (&dim, number) in packing.outer.iter().zip(packed) {
        plain[dim] = number.clone();
    }
    for (&(dim, size), inside) in packing.tiles.iter().zip(&packed[rank..]) {
        plain[dim] = plain[dim].times(analysis.index(size)).ok()?.plus(inside).ok()?;
    }
    Some(plain)
}

/// The inverse of [`before_packing`].
fn after_packing(analysis: &mut Analysis, reading: &Reading, plain: &[Expr]) -> Option<Vec<Expr>> {
    let (packing, mut numbers, mut inside) = (reading.packing(plain.len())?, plain.to_vec(), Vec::new());
    for &(dim, size) in &packing.tiles {
        let size = analysis.index(size);
        numbers[dim] = plain[dim].floordiv(&size).ok()?;
        inside.push(plain[dim].modulo(size).ok()?);
    }
    Some(packing.outer.iter().map(|&dim| numbers[dim].clone()).chain(inside).collect())
}

/// The conditions that can fail for an element of the result, which `known` bounds.
pub(crate) fn open_conditions(
    analysis: &mut Analysis,
    op: OpRef,
    conditions: &[Constraint],
    known: &[Constraint],
) -> Vec<Constraint> {
    let region = analysis.body.parent_region(op);
    let can_fail = |own: &&Constraint| {
        !own.negated().is_ok_and(|fails| analysis.rules_out(&[known, &[fails]].concat(), region))
    };
    conditions.iter().filter(can_fail).cloned().collect()
}
