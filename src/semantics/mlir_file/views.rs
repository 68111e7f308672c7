//! View chains: from an element of a view to the element of the buffer behind it.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::analysis::{Analysis, Hidden, MAX_CHAIN};
use super::chains::{combined, delinearize, linearize, suffix_products};
use crate::affine::{Expr, Op};
use crate::syntax::mlir_file::{
    Container, Flow, Index, Kind, Layout, Reading, Shaped, Slice, Structured, ValueId, View, Walk,
};

/// A chain of views is not followed past indices of this many nodes.
const MAX_VIEW_NODES: usize = 4096;

/// An element of a buffer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Element {
    At(Vec<Expr>),
    /// Counted in elements from the start of the allocation.
    Linear(Expr),
}

impl Element {
    pub(crate) fn exprs(&self) -> &[Expr] {
        match self {
            Element::At(indices) => indices,
            Element::Linear(position) => std::slice::from_ref(position),
        }
    }
}

/// The dimensions of a slice that its type still has. Only those of size 1 can be dropped.
fn kept_dims(slice: &Slice, result: &Shaped) -> Option<Vec<usize>> {
    let mut kept = Vec::new();
    for (dim, &size) in slice.sizes.iter().enumerate() {
        let written = if let Index::Constant(size) = size { Some(size) } else { None };
        if result.sizes.get(kept.len()) == Some(&written) || result.rank() == slice.sizes.len() {
            kept.push(dim);
        } else if written != Some(1) {
            return None;
        }
    }
    (kept.len() == result.rank()).then_some(kept)
}

/// The dimensions in each group of a reassociation.
fn groups(reading: &Reading) -> Option<Vec<std::ops::Range<usize>>> {
    let sizes = reading.reassociation()?.into_iter();
    Some(sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end)).collect())
}

/// `expr` as `factor * variable + rest`, where neither part holds the variable.
fn split_off(expr: &Expr, variable: &Expr) -> Option<(Expr, Expr)> {
    let Expr::Binary(node) = expr else {
        let is_it = expr == variable;
        return Some((Expr::Const(is_it.into()), if is_it { Expr::Const(0) } else { expr.clone() }));
    };
    let ((a, x), (b, y)) = (split_off(&node.lhs, variable)?, split_off(&node.rhs, variable)?);
    match (node.op, a == Expr::Const(0), b == Expr::Const(0)) {
        (_, true, true) => Some((a, expr.clone())),
        (Op::Add, ..) => Some((a.plus(b).ok()?, x.plus(y).ok()?)),
        (Op::Mul, _, true) => Some((a.times(&y).ok()?, x.times(y).ok()?)),
        (Op::Mul, true, _) => Some((b.times(&x).ok()?, x.times(y).ok()?)),
        _ => None,
    }
}

fn strided_position(offset: Expr, indices: &[Expr], strides: &[Expr]) -> Option<Expr> {
    let terms = indices.iter().zip(strides).map(|(index, stride)| index.times(stride).ok());
    let terms = terms.collect::<Option<Vec<_>>>().filter(|_| indices.len() == strides.len())?;
    combined(Op::Add, terms.into_iter().chain([offset]))
}

impl<'a> Analysis<'_, 'a> {
    pub(crate) fn shape(&self, buffer: ValueId) -> Option<Shaped<'a>> {
        self.body.type_of(buffer)?.shaped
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
        let unknown = self.hidden(Hidden::Size(buffer, dim));
        self.sizes.insert((buffer, dim), unknown.clone());
        let size = self.deeper(|analysis| analysis.dynamic_size(buffer, shape, dim)).unwrap_or(unknown);
        self.sizes.insert((buffer, dim), size.clone());
        Some(size)
    }

    fn dynamic_size(&mut self, buffer: ValueId, shape: &Shaped, dim: usize) -> Option<Expr> {
        let op = self.body.defining_op(buffer).filter(|&op| self.body.op(op).id.flow() != Flow::Unknown)?;
        let reading = self.body.read(op);
        let source = || Some((*reading.operands.first()?, reading.source_and_result().0?));
        let size = match reading.kind {
            Kind::Allocate => {
                let dynamic = |sizes: &[Option<i64>]| sizes.iter().filter(|size| size.is_none()).count();
                let sizes = reading.operands.get(..dynamic(&shape.sizes));
                let is_copy = reading.rest().after("copy").is_some()
                    || reading.segments().is_some_and(|segments| matches!(segments[..], [[], ..]));
                Index::Value(*sizes.filter(|_| !is_copy)?.get(dynamic(&shape.sizes[..dim]))?)
            }
            Kind::View(View::Slice | View::Reinterpret) => {
                let slice = reading.slice()?;
                slice.sizes[*kept_dims(&slice, shape)?.get(dim)?]
            }
            Kind::View(View::Expand) => *reading.output_shape()?.get(dim)?,
            Kind::View(View::Same) => {
                return source().and_then(|(source, shape)| self.size(source, &shape, dim));
            }
            Kind::View(View::Transpose) => {
                let ((source, shape), from) = (source()?, *self.permutation(&reading)?.get(dim)?);
                return self.size(source, &shape, from);
            }
            Kind::View(View::Collapse) => {
                let ((source, shape), group) = (source()?, groups(&reading)?.get(dim)?.clone());
                return combined(Op::Mul, self.sizes(source, &shape)?.get(group)?.to_vec());
            }
            _ if self.body.op(op).id.flow() == Flow::Destination && reading.kind != Kind::Opaque => {
                return self.size(*reading.operands.get(1)?, shape, dim);
            }
            _ => return None,
        };
        Some(self.index(size))
    }

    /// For each dimension of a transposed view, the dimension of its source.
    fn permutation(&mut self, transpose: &Reading) -> Option<Vec<usize>> {
        let literal = self.literal_of(&transpose.permutation()?);
        literal.map().filter(|map| map.is_permutation())?.results().iter().map(Expr::as_dim).collect()
    }

    /// The extent of one loop of a `linalg` op: the size of a dimension that the loop alone indexes.
    pub(crate) fn extent(&mut self, nest: &Structured, dim: usize) -> Option<Expr> {
        let mut sizes = Vec::new();
        for ((map, _), (operand, shape)) in nest.maps.iter().zip(&nest.operands) {
            let position =
                self.literal(map).and_then(|literal| literal.map()?.result_position(&Expr::dim(dim)));
            sizes.extend(shape.as_ref().zip(position).and_then(|(shape, at)| self.size(*operand, shape, at)));
        }
        sizes.into_iter().min_by_key(|size| size.as_const().is_none())
    }

    /// The offset and strides of a memref.
    fn strided(&mut self, buffer: ValueId, shape: &Shaped) -> Option<(Expr, Vec<Expr>)> {
        match &shape.layout {
            Layout::RowMajor if shape.rank() == 0 => Some((Expr::Const(0), Vec::new())),
            Layout::RowMajor => Some((Expr::Const(0), suffix_products(&self.sizes(buffer, shape)?[1..])?)),
            Layout::Strided { offset, strides } if strides.len() == shape.rank() => {
                let mut entry =
                    |known: Option<i64>, what| known.map_or_else(|| self.hidden(what), Expr::Const);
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

    /// How far from the start of its allocation an element of a memref lies.
    pub(crate) fn linear(&mut self, buffer: ValueId, element: &Element) -> Option<Expr> {
        let indices = match element {
            Element::Linear(position) => return Some(position.clone()),
            Element::At(indices) => indices,
        };
        let shape = self.shape(buffer).filter(|shape| shape.container == Container::Memref)?;
        if let Layout::Map(text) = shape.layout {
            let literal = self.literal_of(text);
            let map = literal.map().filter(|map| (map.dims(), map.symbols()) == (indices.len(), 0))?;
            return map.results().iter().exactly_one().ok()?.substitute(indices, &[]).ok();
        }
        let (offset, strides) = self.strided(buffer, &shape)?;
        strided_position(offset, indices, &strides)
    }

    /// Indices of `buffer` that have this linear position.
    fn unflatten(&mut self, buffer: ValueId, position: &Expr) -> Option<Vec<Expr>> {
        let shape = self.shape(buffer).filter(|shape| shape.rank() > 0)?;
        if shape.layout == Layout::RowMajor {
            return delinearize(position, &self.sizes(buffer, &shape)?[1..]);
        }
        let (offset, strides) = self.strided(buffer, &shape)?;
        let mut rest = match offset.as_const() {
            Some(offset) => position.minus(offset).ok()?,
            None => split_off(position, &offset).filter(|(factor, _)| *factor == Expr::Const(1))?.1,
        };
        let mut indices = vec![Expr::Const(0); shape.rank()];
        // Unknown strides first, and then from the largest down.
        let order =
            strides.iter().enumerate().sorted_by_key(|(_, stride)| stride.as_const().map(std::cmp::Reverse));
        for (dim, stride) in order {
            (indices[dim], rest) = match stride.as_const() {
                None => split_off(&rest, stride)?,
                Some(_) if shape.sizes[dim] == Some(1) => continue,
                Some(stride) => (rest.floordiv(stride).ok()?, rest.modulo(stride).ok()?),
            };
        }
        (rest == Expr::Const(0)).then_some(indices)
    }

    /// Indices where the layout of `buffer` allows them.
    pub(crate) fn settled(&mut self, buffer: ValueId, element: Element) -> Element {
        let Element::Linear(position) = &element else { return element };
        self.unflatten(buffer, position).map_or(element, Element::At)
    }

    /// If `view` is one, the buffer that it is a view of, and the same element there.
    fn step(&mut self, view: ValueId, element: &Element) -> Option<(ValueId, Element)> {
        let op = self
            .body
            .defining_op(view)
            .filter(|&op| matches!(self.body.kind(op), Kind::View(_) | Kind::Metadata))?;
        let reading = self.body.read(op);
        let source = *reading.operands.first()?;
        let element = match (reading.kind, element) {
            (Kind::View(kind), Element::At(indices)) => self.through(kind, &reading, indices)?,
            (Kind::View(_), Element::Linear(_)) => element.clone(),
            (_, Element::At(_)) => Element::Linear(Expr::Const(0)),
            (_, Element::Linear(_)) => {
                let has_unknowns =
                    |shape: Shaped| matches!(shape.layout, Layout::Strided { offset: None, .. });
                let is_relative = self.shape(source).is_some_and(has_unknowns);
                if is_relative { self.settled(source, element.clone()) } else { element.clone() }
            }
        };
        let nodes: usize = element.exprs().iter().map(Expr::node_count).sum();
        (nodes <= MAX_VIEW_NODES).then_some((source, element))
    }

    fn through(&mut self, kind: View, reading: &Reading, indices: &[Expr]) -> Option<Element> {
        let (source, result) = reading.source_and_result();
        if kind == View::Same {
            return Some(Element::At(indices.to_vec()));
        }
        let result = result.filter(|result| result.rank() == indices.len())?;
        let moved = match kind {
            View::Reinterpret => {
                let slice = reading.slice()?;
                let (offset, strides) = (self.index(*slice.offsets.first()?), self.indices(&slice.strides));
                return strided_position(offset, indices, &strides).map(Element::Linear);
            }
            View::Slice => self.sliced(&reading.slice()?, &result, indices)?,
            View::Transpose => {
                let order = self.permutation(reading).filter(|order| order.len() == indices.len())?;
                order.iter().zip(indices).sorted_by_key(|(from, _)| **from).map(|(_, i)| i.clone()).collect()
            }
            View::Expand => {
                let written = reading.output_shape().map(|sizes| self.indices(&sizes));
                let sizes =
                    written.or_else(|| result.sizes.iter().map(|size| size.map(Expr::Const)).collect())?;
                let merge = |group: std::ops::Range<usize>| {
                    linearize(indices.get(group.clone())?, sizes.get(group)?.get(1..)?)
                };
                groups(reading)?.into_iter().map(merge).collect::<Option<_>>()?
            }
            View::Collapse if indices.is_empty() => vec![Expr::Const(0); source.as_ref()?.rank()],
            View::Collapse | View::Same => {
                let sizes = self.sizes(*reading.operands.first()?, source.as_ref()?)?;
                let split = |(group, index)| {
                    delinearize(index, <[Expr]>::get(&sizes, group).and_then(|s: &[Expr]| s.get(1..))?)
                };
                groups(reading)?.into_iter().zip(indices).map(split).collect::<Option<Vec<_>>>()?.concat()
            }
        };
        (moved.len() == source?.rank()).then_some(Element::At(moved))
    }

    /// Where the element at `indices` of a slice of type `shape` lies in the buffer that is sliced.
    pub(crate) fn sliced(&mut self, slice: &Slice, shape: &Shaped, indices: &[Expr]) -> Option<Vec<Expr>> {
        let kept = kept_dims(slice, shape)?;
        let own = |dim| kept.iter().position(|&kept| kept == dim).and_then(|at| indices.get(at));
        let moved = |(dim, offset, stride): (usize, Expr, Expr)| match own(dim) {
            Some(index) => offset.plus(index.times(stride).ok()?).ok(),
            None => Some(offset),
        };
        izip!(0.., self.indices(&slice.offsets), self.indices(&slice.strides)).map(moved).collect()
    }

    /// The buffer at the start of a chain of views, and the element there.
    pub(crate) fn root(&mut self, buffer: ValueId, indices: Vec<Expr>) -> (ValueId, Element) {
        let mut place = (buffer, Element::At(indices));
        for _ in 0..MAX_CHAIN {
            let Some(next) = self.step(place.0, &place.1) else { break };
            place = next;
        }
        place
    }

    /// For each origin of a walk, its element at `indices` of the start, if every path to it agrees on one.
    pub(crate) fn elements(
        &mut self,
        walk: &Walk,
        start: ValueId,
        indices: Option<Vec<Expr>>,
    ) -> Vec<Option<Element>> {
        let steps = walk.steps.iter().into_group_map_by(|(from, ..)| *from);
        let mut found = FxHashMap::from_iter([(start, indices.map(Element::At))]);
        let mut pending = vec![start];
        while let Some(value) = pending.pop() {
            for &&(_, operand, is_equivalent) in steps.get(&value).into_iter().flatten() {
                let moved = found[&value]
                    .clone()
                    .and_then(|element| self.across(value, element, operand, is_equivalent));
                let merged =
                    moved.filter(|moved| found.get(&operand).is_none_or(|old| old.as_ref() == Some(moved)));
                if found.insert(operand, merged.clone()) != Some(merged) {
                    pending.push(operand);
                }
            }
        }
        walk.origins.iter().map(|origin| Some(self.settled(*origin, found.remove(origin)??))).collect()
    }

    fn across(
        &mut self,
        value: ValueId,
        element: Element,
        operand: ValueId,
        is_equivalent: bool,
    ) -> Option<Element> {
        let id = self.body.op(self.body.owner(value)?).id;
        if matches!(id.kind(), Kind::View(_) | Kind::Metadata) {
            return self.step(value, &element).map(|(_, element)| element);
        }
        let sizes = |value| self.shape(value).map(|shape| shape.sizes);
        (is_equivalent && id.flow() != Flow::Whole && sizes(value)? == sizes(operand)?).then_some(element)
    }
}
