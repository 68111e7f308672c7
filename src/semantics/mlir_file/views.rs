//! View chains: from an element of a view to the element of the buffer behind it.
//!
//! A *step* goes back through one op, and the *root* is the buffer at which no further step is possible. With
//! `%rows = subview %a[8, 0]` and `%flat = collapse_shape %rows` over rows of 64, `%flat[70]` is `%rows[1, 6]`, and that is
//! `%a[9, 6]`. `reinterpret_cast` forgets the indices, so behind it an element is a linear position until it is *settled*.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::analysis::{Analysis, MAX_CHAIN};
use super::relayouts;
use super::row_major::{combined, delinearize, linearize};
use super::sizes::{groups, kept_dims};
use super::unflatten::unflatten;
use crate::affine::{Expr, Op};
use crate::syntax::mlir_file::{
    Container, Flow, Kind, Layout, Reading, Shaped, Slice, UseDefWalk, ValueId, ViewKind,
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

fn strided_position(offset: Expr, indices: &[Expr], strides: &[Expr]) -> Option<Expr> {
    let terms = indices.iter().zip(strides).map(|(index, stride)| index.times(stride).ok());
    let terms = terms.collect::<Option<Vec<_>>>().filter(|_| indices.len() == strides.len())?;
    combined(Op::Add, terms.into_iter().chain([offset]))
}

/// How far from the start of its allocation an element of a memref lies.
pub(crate) fn linear(analysis: &mut Analysis, buffer: ValueId, element: &Element) -> Option<Expr> {
    let indices = match element {
        Element::Linear(position) => return Some(position.clone()),
        Element::At(indices) => indices,
    };
    let shape = analysis.shape(buffer).filter(|shape| shape.container == Container::Memref)?;
    if let Layout::Map(text) = shape.layout {
        let literal = analysis.literal_of(text);
        let map = literal.map().filter(|map| (map.dims(), map.symbols()) == (indices.len(), 0))?;
        return map.results().iter().exactly_one().ok()?.substitute(indices, &[]).ok();
    }
    let (offset, strides) = analysis.strided(buffer, &shape)?;
    strided_position(offset, indices, &strides)
}

/// Indices where the layout of `buffer` allows them.
pub(crate) fn settled(analysis: &mut Analysis, buffer: ValueId, element: Element) -> Element {
    let Element::Linear(position) = &element else { return element };
    unflatten(analysis, buffer, position).map_or(element, Element::At)
}

/// If `view` is one, the buffer that it is a view of, and the same element there.
pub(super) fn step(analysis: &mut Analysis, view: ValueId, element: &Element) -> Option<(ValueId, Element)> {
    // A loop that yields the memref that it was given only passes it on. A tensor changes on the way.
    if let Some(initial) = analysis.body.unchanged_from(view) {
        return (analysis.shape(view)?.container == Container::Memref).then(|| (initial, element.clone()));
    }
    let op = analysis
        .body
        .defining_op(view)
        .filter(|&op| matches!(analysis.body.kind(op), Kind::View(_) | Kind::Metadata))?;
    let reading = analysis.body.read(op);
    let source = *reading.operands.first()?;
    let element = match (reading.kind, element) {
        (Kind::View(kind), Element::At(indices)) => through(analysis, kind, &reading, indices)?,
        (Kind::View(_), Element::Linear(_)) => element.clone(),
        (_, Element::At(_)) => Element::Linear(Expr::Const(0)),
        (_, Element::Linear(_)) => {
            let has_unknowns = |shape: Shaped| matches!(shape.layout, Layout::Strided { offset: None, .. });
            let is_relative = analysis.shape(source).is_some_and(has_unknowns);
            if is_relative { settled(analysis, source, element.clone()) } else { element.clone() }
        }
    };
    let nodes: usize = element.exprs().iter().map(Expr::node_count).sum();
    (nodes <= MAX_VIEW_NODES).then_some((source, element))
}

fn through(analysis: &mut Analysis, kind: ViewKind, reading: &Reading, indices: &[Expr]) -> Option<Element> {
    let (source, result) = reading.source_and_result();
    if kind == ViewKind::Same {
        return Some(Element::At(indices.to_vec()));
    }
    let result = result.filter(|result| result.rank() == indices.len())?;
    let moved = match kind {
        ViewKind::Reinterpret => {
            let slice = reading.slice()?;
            let (offset, strides) =
                (analysis.index(*slice.offsets.first()?), analysis.indices(&slice.strides));
            return strided_position(offset, indices, &strides).map(Element::Linear);
        }
        ViewKind::Slice => sliced(analysis, &reading.slice()?, &result, indices)?,
        ViewKind::Transpose => {
            let order = analysis.permutation(reading).filter(|order| order.len() == indices.len())?;
            order.iter().zip(indices).sorted_by_key(|(from, _)| **from).map(|(_, i)| i.clone()).collect()
        }
        ViewKind::Expand => {
            let written = reading.output_shape().map(|sizes| analysis.indices(&sizes));
            let sizes =
                written.or_else(|| result.sizes.iter().map(|size| size.map(Expr::Const)).collect())?;
            let merge = |group: std::ops::Range<usize>| {
                linearize(indices.get(group.clone())?, sizes.get(group)?.get(1..)?)
            };
            groups(reading)?.into_iter().map(merge).collect::<Option<_>>()?
        }
        ViewKind::Reshape => {
            let sizes: Vec<_> =
                result.sizes.iter().skip(1).map(|size| size.map(Expr::Const)).collect::<Option<_>>()?;
            let source = source.as_ref().filter(|source| source.layout == Layout::RowMajor)?;
            delinearize(
                &linearize(indices, &sizes)?,
                analysis.sizes(*reading.operands.first()?, source)?.get(1..)?,
            )?
        }
        ViewKind::Collapse if indices.is_empty() => vec![Expr::Const(0); source.as_ref()?.rank()],
        ViewKind::Collapse | ViewKind::Same => {
            let sizes = analysis.sizes(*reading.operands.first()?, source.as_ref()?)?;
            let split = |(group, index)| {
                delinearize(index, <[Expr]>::get(&sizes, group).and_then(|s: &[Expr]| s.get(1..))?)
            };
            groups(reading)?.into_iter().zip(indices).map(split).collect::<Option<Vec<_>>>()?.concat()
        }
    };
    (moved.len() == source?.rank()).then_some(Element::At(moved))
}

/// Where the element at `indices` of a slice of type `shape` lies in the buffer that is sliced.
pub(crate) fn sliced(
    analysis: &mut Analysis,
    slice: &Slice,
    shape: &Shaped,
    indices: &[Expr],
) -> Option<Vec<Expr>> {
    let kept = kept_dims(slice, shape)?;
    let own = |dim| kept.iter().position(|&kept| kept == dim).and_then(|at| indices.get(at));
    let moved = |(dim, offset, stride): (usize, Expr, Expr)| match own(dim) {
        Some(index) => offset.plus(index.times(stride).ok()?).ok(),
        None => Some(offset),
    };
    izip!(0.., analysis.indices(&slice.offsets), analysis.indices(&slice.strides)).map(moved).collect()
}

/// The buffer at the start of a chain of views, and the element there.
pub(crate) fn root(analysis: &mut Analysis, buffer: ValueId, indices: Vec<Expr>) -> (ValueId, Element) {
    let mut place = (buffer, Element::At(indices));
    for _ in 0..MAX_CHAIN {
        let Some(next) = step(analysis, place.0, &place.1) else { break };
        place = next;
    }
    place
}

/// For each origin of a walk, its element at `indices` of the start, if every path to it agrees on one.
pub(crate) fn elements(
    analysis: &mut Analysis,
    walk: &UseDefWalk,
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
                .and_then(|element| across(analysis, value, element, operand, is_equivalent));
            let merged =
                moved.filter(|moved| found.get(&operand).is_none_or(|old| old.as_ref() == Some(moved)));
            if found.insert(operand, merged.clone()) != Some(merged) {
                pending.push(operand);
            }
        }
    }
    walk.origins.iter().map(|origin| Some(settled(analysis, *origin, found.remove(origin)??))).collect()
}

fn across(
    analysis: &mut Analysis,
    value: ValueId,
    element: Element,
    operand: ValueId,
    is_equivalent: bool,
) -> Option<Element> {
    let id = analysis.body.op(analysis.body.owner(value)?).id;
    if matches!(id.kind(), Kind::View(_) | Kind::Metadata) {
        return step(analysis, value, &element).map(|(_, element)| element);
    }
    if let (Some(_), Element::At(indices)) =
        (analysis.body.moved_from(value).filter(|_| !is_equivalent), &element)
    {
        return relayouts::source_indices(analysis, analysis.body.defining_op(value)?, indices)
            .map(Element::At);
    }
    let sizes = |value| analysis.shape(value).map(|shape| shape.sizes);
    (is_equivalent && id.flow() != Flow::Whole && sizes(value)? == sizes(operand)?).then_some(element)
}
