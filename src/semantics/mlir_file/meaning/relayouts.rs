//! Ops that put the elements of tensors in other places: `tensor.pad`, `tensor.concat`, `linalg.pack` and `unpack`.

use itertools::izip;

use super::arrays::{Array, Held};
use super::builder::{Lowered, MALFORMED, Nesting, TRUE};
use super::lowering::Lowering;
use crate::affine::Expr;
use crate::syntax::mlir_file::{Container, OpRef, Reading};

impl<'a> Lowering<'_, 'a> {
    pub(super) fn relayout_op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Vec<Held>>> {
        Ok(Some(Self::written(match reading.name() {
            "tensor.pad" => self.padded(op, reading)?,
            "tensor.concat" => self.concatenated(op, reading)?,
            "linalg.pack" | "tensor.pack" => self.packed(op, reading, true)?,
            "linalg.unpack" | "tensor.unpack" => self.packed(op, reading, false)?,
            _ => return Ok(None),
        })))
    }

    fn padded(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Array> {
        let (source, [low, high]) =
            (self.array(Self::operand(reading, 0)?)?, reading.padding().ok_or(MALFORMED)?);
        let (low, high) = (self.exprs(&low)?, self.exprs(&high)?);
        let sizes = izip!(&low, &source.sizes, &high).map(|(low, size, high)| low.plus(size)?.plus(high));
        let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
        let result =
            self.builder.allocate(&self.result_name(op), Container::Tensor, source.element, &sizes)?;
        self.for_each(&sizes, |this, at| this.generate(op, &result, at))?;
        self.copy_at(&source, &result, &low)?;
        Ok(result)
    }

    fn copy_at(&mut self, part: &Array, whole: &Array, offsets: &[Expr]) -> Lowered<()> {
        let at = offsets.iter().enumerate().map(|(dim, offset)| offset.plus(Expr::dim(dim)));
        self.builder.copy_into(part, &whole.view(part.sizes.clone(), &at.collect::<Result<Vec<_>, _>>()?)?)
    }

    fn concatenated(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Array> {
        let parts = reading.operands.iter().map(|part| self.array(*part)).collect::<Lowered<Vec<_>>>()?;
        let first = parts.first().ok_or(MALFORMED)?;
        let is_fit =
            |dim: &usize| *dim < first.rank() && parts.iter().all(|part| part.rank() == first.rank());
        let dim = reading.concatenated_dim().filter(is_fit).ok_or(MALFORMED)?;
        let mut sizes = first.sizes.clone();
        sizes[dim] = parts.iter().try_fold(Expr::Const(0), |sum, part| sum.plus(&part.sizes[dim]))?;
        let result =
            self.builder.allocate(&self.result_name(op), Container::Tensor, first.element, &sizes)?;
        let mut offsets = vec![Expr::Const(0); sizes.len()];
        for part in &parts {
            for other in (0..sizes.len()).filter(|other| *other != dim) {
                self.builder.require_same(&sizes[other], &part.sizes[other])?;
            }
            self.copy_at(part, &result, &offsets)?;
            offsets[dim] = offsets[dim].plus(&part.sizes[dim])?;
        }
        Ok(result)
    }

    /// Both ops are read as loops over the packed tensor, whose last tiles may reach past the plain one.
    fn packed(&mut self, op: OpRef, reading: &Reading<'a>, packs: bool) -> Lowered<Array> {
        let source = self.array(Self::operand(reading, 0)?)?;
        let result = self.writable(reading.destination().ok_or(MALFORMED)?, op)?;
        let (plain, tiled) = if packs { (&source, &result) } else { (&result, &source) };
        let packing = reading
            .packing(plain.rank())
            .filter(|it| plain.rank() + it.tiles.len() == tiled.rank())
            .ok_or(MALFORMED)?;
        let padding = packing.padding.map(|padding| self.number(padding)).transpose()?;
        let mut path = vec![Expr::Const(0); plain.rank()];
        packing.outer.iter().enumerate().for_each(|(own, dim)| path[*dim] = Expr::dim(own));
        let mut counts = plain.sizes.clone();
        for (own, (dim, size)) in (plain.rank()..).zip(&packing.tiles) {
            let size = self.expr(*size)?;
            self.builder.require_same(&size, &tiled.sizes[own])?;
            path[*dim] = path[*dim].times(&size)?.plus(Expr::dim(own))?;
            counts[*dim] = counts[*dim].ceildiv(size)?;
        }
        packing
            .outer
            .iter()
            .zip(&tiled.sizes)
            .try_for_each(|(dim, size)| self.builder.require_same(&counts[*dim], size))?;
        self.builder.for_each(&tiled.sizes, |builder, own| {
            let at = path.iter().map(|index| index.substitute(own, &[])).collect::<Result<Vec<_>, _>>()?;
            let mut is_inside = TRUE;
            for (dim, _) in packing.tiles.iter().filter(|_| !packs || padding.is_some()) {
                let is_below = builder.is_less(&at[*dim], &plain.sizes[*dim])?;
                is_inside = builder.and(is_inside, is_below);
            }
            let (from, to) = if packs { (&at[..], own) } else { (own, &at[..]) };
            builder.branch(is_inside, |builder, is_inside| {
                let value = if is_inside { Some(builder.load(&source, from)?) } else { padding };
                value.map_or(Ok(()), |value| builder.store(value, &result, to))
            })
        })?;
        Ok(result)
    }
}
