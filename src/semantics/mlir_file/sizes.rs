//! The sizes, offset and strides of buffers: from their types, or else from the ops that made them.

use super::analysis::Analysis;
use super::row_major::{combined, suffix_products};
use super::variables::Hidden;
use crate::affine::{Expr, Op};
use crate::syntax::mlir_file::{
    IndexOperand, Kind, Layout, Reading, RelayoutKind, Shaped, Slice, Structured, ValueId, ViewKind,
};

/// The dimensions of a slice that its type still has. Only those of size 1 can be dropped.
pub(super) fn kept_dims(slice: &Slice, result: &Shaped) -> Option<Vec<usize>> {
    let mut kept = Vec::new();
    for (dim, &size) in slice.sizes.iter().enumerate() {
        let written = if let IndexOperand::Constant(size) = size { Some(size) } else { None };
        if result.sizes.get(kept.len()) == Some(&written) || result.rank() == slice.sizes.len() {
            kept.push(dim);
        } else if written != Some(1) {
            return None;
        }
    }
    (kept.len() == result.rank()).then_some(kept)
}

/// The dimensions in each group of a reassociation.
pub(super) fn groups(reading: &Reading) -> Option<Vec<std::ops::Range<usize>>> {
    let sizes = reading.reassociation()?.into_iter();
    Some(sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end)).collect())
}

impl<'a> Analysis<'_, 'a> {
    pub(crate) fn shape(&self, buffer: ValueId) -> Option<Shaped<'a>> {
        self.shapes.borrow_mut().entry(buffer).or_insert_with(|| self.body.type_of(buffer)?.shaped).clone()
    }

    pub(crate) fn sizes(&mut self, buffer: ValueId, shape: &Shaped) -> Option<Vec<Expr>> {
        (0..shape.rank()).map(|dim| self.size(buffer, shape, dim)).collect()
    }

    /// The size of a dimension: from the type, or else from the op that made the buffer.
    pub(crate) fn size(&mut self, buffer: ValueId, shape: &Shaped, dim: usize) -> Option<Expr> {
        if let Some(size) = *shape.sizes.get(dim)? {
            return Some(Expr::Const(size));
        }
        if let Some(known) = self.sizes.get(&(buffer, dim)) {
            return Some(known.clone());
        }
        let unknown = self.variables.hidden(Hidden::Size(buffer, dim));
        self.sizes.insert((buffer, dim), unknown.clone());
        let size = self.deeper(|analysis| analysis.dynamic_size(buffer, shape, dim)).unwrap_or(unknown);
        self.sizes.insert((buffer, dim), size.clone());
        Some(size)
    }

    fn dynamic_size(&mut self, buffer: ValueId, shape: &Shaped, dim: usize) -> Option<Expr> {
        if let Some(same) = self.body.unchanged_from(buffer).or_else(|| self.body.written_into(buffer)) {
            return self.size(same, shape, dim);
        }
        let op = self.body.defining_op(buffer)?;
        let reading = self.body.read(op);
        let dynamic = |sizes: &[Option<i64>]| sizes.iter().filter(|size| size.is_none()).count();
        let source = || Some((*reading.operands.first()?, reading.source_and_result().0?));
        let size = match reading.kind {
            Kind::Allocate => {
                let sizes = reading.operands.get(..dynamic(&shape.sizes));
                let is_copy = reading.rest().after("copy").is_some()
                    || reading.segments().is_some_and(|segments| matches!(segments[..], [[], ..]));
                IndexOperand::Value(*sizes.filter(|_| !is_copy)?.get(dynamic(&shape.sizes[..dim]))?)
            }
            Kind::View(ViewKind::Slice | ViewKind::Reinterpret) => {
                let slice = reading.slice()?;
                slice.sizes[*kept_dims(&slice, shape)?.get(dim)?]
            }
            Kind::View(ViewKind::Expand) => *reading.output_shape()?.get(dim)?,
            Kind::View(ViewKind::Same) => {
                return source().and_then(|(source, shape)| self.size(source, &shape, dim));
            }
            Kind::View(ViewKind::Transpose) => {
                let ((source, shape), from) = (source()?, *self.permutation(&reading)?.get(dim)?);
                return self.size(source, &shape, from);
            }
            Kind::View(ViewKind::Collapse) => {
                let ((source, shape), group) = (source()?, groups(&reading)?.get(dim)?.clone());
                return combined(Op::Mul, self.sizes(source, &shape)?.get(group)?.to_vec());
            }
            Kind::Relayout(RelayoutKind::Pad) => {
                let ((source, shape), [low, high]) = (source()?, reading.padding()?);
                let [low, high] = [low.get(dim)?, high.get(dim)?].map(|&own| self.index(own));
                return combined(Op::Add, [self.size(source, &shape, dim)?, low, high]);
            }
            Kind::Relayout(RelayoutKind::Concat) => {
                let parts = if reading.concatenated_dim()? == dim { reading.operands.len() } else { 1 };
                let size = |(&part, shape): (&ValueId, Option<Shaped>)| self.size(part, &shape?, dim);
                let sizes = reading.operands.iter().zip(reading.shaped_types()).take(parts).map(size);
                return combined(Op::Add, sizes.collect::<Option<Vec<_>>>()?);
            }
            _ => {
                let sizes = reading.binding_sizes().filter(|sizes| sizes.len() == dynamic(&shape.sizes))?;
                IndexOperand::Value(sizes[dynamic(&shape.sizes[..dim])])
            }
        };
        Some(self.index(size))
    }

    /// For each dimension of a transposed view, the dimension of its source.
    pub(super) fn permutation(&mut self, transpose: &Reading) -> Option<Vec<usize>> {
        let literal = self.literal_of(&transpose.permutation()?);
        literal.map().filter(|map| map.is_permutation())?.results().iter().map(Expr::as_dim).collect()
    }

    /// The extent of one loop of a `linalg` op: the size of a dimension that the loop alone indexes.
    pub(crate) fn extent(&mut self, nest: &Structured, dim: usize) -> Option<Expr> {
        self.extents(nest, dim).into_iter().min_by_key(|size| size.as_const().is_none())
    }

    /// How far that loop may run if the sizes disagree: lowering takes the first operand's, and folding a constant one.
    pub(super) fn longest_extent(&mut self, nest: &Structured, dim: usize) -> Option<Expr> {
        let sizes = self.extents(nest, dim);
        match (sizes.first()?, sizes.iter().find(|size| size.as_const().is_some())) {
            (first, Some(constant)) if first != constant => first.max(constant).ok(),
            (first, _) => Some(first.clone()),
        }
    }

    fn extents(&mut self, nest: &Structured, dim: usize) -> Vec<Expr> {
        let mut sizes = Vec::new();
        for ((map, _), (operand, shape)) in nest.maps.iter().zip(&nest.operands) {
            let position =
                self.literal(map).and_then(|literal| literal.map()?.result_position(&Expr::dim(dim)));
            sizes.extend(shape.as_ref().zip(position).and_then(|(shape, at)| self.size(*operand, shape, at)));
        }
        sizes
    }

    /// The offset and strides of a memref.
    pub(super) fn strided(&mut self, buffer: ValueId, shape: &Shaped) -> Option<(Expr, Vec<Expr>)> {
        match &shape.layout {
            Layout::RowMajor if shape.rank() == 0 => Some((Expr::Const(0), Vec::new())),
            Layout::RowMajor => Some((Expr::Const(0), suffix_products(&self.sizes(buffer, shape)?[1..])?)),
            Layout::Strided { offset, strides } if strides.len() == shape.rank() => {
                let mut entry =
                    |known: Option<i64>, what| known.map_or_else(|| self.variables.hidden(what), Expr::Const);
                let strides =
                    strides.iter().enumerate().map(|(dim, &n)| entry(n, Hidden::Stride(buffer, dim)));
                let strides = strides.collect();
                Some((entry(*offset, Hidden::Offset(buffer)), strides))
            }
            _ => None,
        }
    }

    /// Result `position` of `memref.extract_strided_metadata`.
    pub(super) fn metadata(&mut self, buffer: ValueId, shape: &Shaped, position: usize) -> Option<Expr> {
        match position.checked_sub(2) {
            None => self.strided(buffer, shape).filter(|_| position == 1).map(|(offset, _)| offset),
            Some(dim) if dim < shape.rank() => self.size(buffer, shape, dim),
            Some(dim) => self.strided(buffer, shape)?.1.into_iter().nth(dim - shape.rank()),
        }
    }
}
