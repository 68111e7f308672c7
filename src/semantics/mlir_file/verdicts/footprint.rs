//! What one op touches of each of its buffers.
//!
//! A *lane* is a loop that the op runs by itself: along a vector, over a slice, or one of a `linalg` op's. So
//! `vector.load %a[%i, %j] : memref<8x8xf32>, vector<4xf32>` has the indices `%i, %j + d0` and the lane `d0` in `0..4`.

use itertools::{Itertools, izip};

use crate::accesses::Effect;
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::lanes;
use crate::semantics::mlir_file::variables::Hidden;
use crate::syntax::mlir_file::{
    AccessKind, Container, Effects, Kind, OpId, OpRef, Reading, Shaped, ValueId, ViewKind, Width,
};
use crate::text::Span;

#[derive(Clone)]
pub(super) struct Footprint<'a> {
    pub(super) buffer: ValueId,
    pub(super) shape: Shaped<'a>,
    pub(super) indices: Vec<Expr>,
    /// Each starts at 0 and has the step 1.
    pub(super) lanes: Vec<Induction>,
    /// `None` for a view, which only names the elements.
    pub(super) effect: Option<Effect>,
    /// If not, some of the lanes may be off, under a mask that is not read.
    pub(super) is_exact: bool,
    pub(super) span: Span,
}

impl Footprint<'_> {
    pub(super) fn lane_constraints(&self) -> Option<Vec<Constraint>> {
        let ends = |lane: &Induction| {
            [Constraint::at_least(&lane.variable, 0).ok(), Constraint::less(&lane.variable, &lane.upper).ok()]
        };
        self.lanes.iter().flat_map(ends).collect()
    }
}

/// Whether an op gets a verdict on its bounds.
pub(crate) fn is_access(id: OpId) -> bool {
    matches!(id.kind(), Kind::Access(_) | Kind::InsertSlice | Kind::View(ViewKind::Slice) | Kind::Structured)
        || matches!(id.effects(), Effects::Copies | Effects::Atomic { .. } | Effects::Scattered { .. })
}

/// The error is the reason for an `unknown`.
pub(super) fn footprints<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
) -> Result<Vec<Footprint<'a>>, &'static str> {
    let one = |footprint| vec![footprint];
    let found = match (reading.kind, analysis.body.op(op).id.effects()) {
        _ if !reading.is_whole() => None,
        (Kind::Access(access), _) => of_access(analysis, reading, access)?.map(one),
        (Kind::InsertSlice | Kind::View(ViewKind::Slice), _) => of_slice(analysis, reading).map(one),
        (Kind::Structured, _) => of_nest(analysis, op, reading),
        (_, Effects::Copies) => of_copy(analysis, reading),
        (_, Effects::Atomic { has_value }) => {
            let access = AccessKind { is_affine: false, writes: has_value, width: Width::Element };
            let found = of_access(analysis, reading, access)?;
            found.map(|found| one(Footprint { effect: Some(Effect::Write), ..found }))
        }
        (_, Effects::Scattered { .. }) => return Err("each lane has an index of its own"),
        _ => None,
    };
    found.ok_or("the op's indices or types could not be read")
}

fn lane(analysis: &mut Analysis, position: usize, count: Expr) -> Induction {
    let variable = analysis.variables.hidden(Hidden::Position(position));
    Induction { variable, lower: Expr::Const(0), upper: count, step: Expr::Const(1) }
}

fn of_access<'a>(
    analysis: &mut Analysis<'_, 'a>,
    reading: &Reading<'a>,
    access: AccessKind,
) -> Result<Option<Footprint<'a>>, &'static str> {
    let Some(accessed) = reading.accessed(access) else { return Ok(None) };
    let widths = accessed.vector.as_ref().map_or(&[][..], |vector| &vector.sizes);
    let (counts, promised) = match widths {
        [] => (Some(Vec::new()), Vec::new()),
        _ => (lanes::lanes(analysis, reading, &accessed), reading.in_bounds()),
    };
    let is_clipped = |position| access.width == Width::Transfer && promised.get(position) != Some(&true);
    if counts.is_none()
        && izip!(0.., widths).any(|(position, width)| width.is_none() && !is_clipped(position))
    {
        return Err("the length of a scalable vector is not known");
    }
    let mut read = || {
        let shape = accessed.shape.clone()?;
        let mut indices = lanes::subscripts(analysis, &accessed).filter(|own| own.len() == shape.rank())?;
        let mut own_lanes = Vec::new();
        for (position, dim) in lanes::vector_dims(analysis, reading, &accessed)?.into_iter().enumerate() {
            let Some(dim) = dim else { continue };
            let known = counts.as_ref().and_then(|counts| counts.get(position).cloned());
            let mut count = known.or(widths.get(position)?.map(Expr::Const));
            if is_clipped(position) {
                let left = analysis.size(accessed.buffer, &shape, dim)?.minus(indices.get(dim)?).ok()?;
                count = Some(count.map_or(Ok(left.clone()), |count| count.min(left)).ok()?);
            }
            let lane = lane(analysis, position, count?);
            *indices.get_mut(dim)? = indices.get(dim)?.plus(&lane.variable).ok()?;
            own_lanes.push(lane);
        }
        Some(Footprint {
            buffer: accessed.buffer,
            shape,
            indices,
            lanes: own_lanes,
            effect: Some(if access.writes { Effect::Write } else { Effect::Read }),
            is_exact: counts.is_some(),
            span: accessed.span,
        })
    };
    Ok(read())
}

pub(super) fn of_slice<'a>(analysis: &mut Analysis<'_, 'a>, reading: &Reading<'a>) -> Option<Footprint<'a>> {
    let (slice, (source, result)) = (reading.slice()?, reading.source_and_result());
    let is_insertion = reading.kind == Kind::InsertSlice;
    let shape = if is_insertion { result } else { source }?;
    if [slice.offsets.len(), slice.sizes.len()] != [shape.rank(); 2] {
        return None;
    }
    let (mut indices, mut lanes) = (analysis.indices(&slice.offsets), Vec::new());
    for (dim, size, stride) in izip!(0.., analysis.indices(&slice.sizes), analysis.indices(&slice.strides)) {
        if size != Expr::Const(1) {
            let lane = lane(analysis, dim, size);
            indices[dim] = indices[dim].plus(lane.variable.times(stride).ok()?).ok()?;
            lanes.push(lane);
        }
    }
    let (effect, span) = (is_insertion.then_some(Effect::Write), reading.name_span());
    Some(Footprint { buffer: slice.buffer, shape, indices, lanes, effect, is_exact: true, span })
}

/// Every element of a buffer.
pub(super) fn whole<'a>(
    analysis: &mut Analysis<'_, 'a>,
    buffer: ValueId,
    shape: Shaped<'a>,
    span: Span,
) -> Option<Footprint<'a>> {
    let sizes = analysis.sizes(buffer, &shape)?;
    let lanes = izip!(0.., sizes).map(|(dim, size)| lane(analysis, dim, size)).collect_vec();
    let indices = lanes.iter().map(|lane| lane.variable.clone()).collect();
    Some(Footprint { buffer, shape, indices, lanes, effect: None, is_exact: true, span })
}

fn of_copy<'a>(analysis: &mut Analysis<'_, 'a>, reading: &Reading<'a>) -> Option<Vec<Footprint<'a>>> {
    let (&[source, target], (from, to)) = (&reading.operands[..], reading.source_and_result()) else {
        return None;
    };
    let read =
        Footprint { effect: Some(Effect::Read), ..whole(analysis, source, from?, reading.name_span())? };
    let shape = to.filter(|shape| shape.rank() == read.shape.rank())?;
    let written = Footprint { buffer: target, shape, effect: Some(Effect::Write), ..read.clone() };
    Some(vec![read, written])
}

/// One footprint for each tensor or memref of a `linalg` op. All have the op's loops as their lanes.
fn of_nest<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
) -> Option<Vec<Footprint<'a>>> {
    let nest = analysis.nest(op, reading).filter(|nest| nest.maps.len() == nest.operands.len())?;
    let maps = nest.maps.iter().map(|(map, _)| analysis.literal(map)).collect::<Option<Vec<_>>>()?;
    let maps = maps.iter().map(|literal| literal.map()).collect::<Option<Vec<_>>>()?;
    let mut lanes = Vec::new();
    for dim in 0..maps.first().map_or(0, |map| map.dims()) {
        let extent = analysis.longest_extent(&nest, dim)?;
        lanes.push(lane(analysis, dim, extent));
    }
    let loops = lanes.iter().map(|lane| lane.variable.clone()).collect_vec();
    let mut found = Vec::new();
    for (position, map, (buffer, shape)) in izip!(0.., maps, &nest.operands) {
        if map.results().is_empty() && shape.is_none() {
            continue;
        }
        let shape = shape.clone().filter(|shape| shape.rank() == map.results().len())?;
        if (map.dims(), map.symbols()) != (loops.len(), 0) {
            return None;
        }
        let indices = map.results().iter().map(|result| result.substitute(&loops, &[]).ok());
        found.extend((shape.container != Container::Vector).then_some(Footprint {
            buffer: *buffer,
            shape,
            indices: indices.collect::<Option<_>>()?,
            lanes: lanes.clone(),
            effect: Some(if position < nest.inputs { Effect::Read } else { Effect::Write }),
            is_exact: true,
            span: reading.name_span(),
        }));
    }
    Some(found)
}
