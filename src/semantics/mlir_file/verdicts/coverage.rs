//! Which part of its output a loop never writes.
//!
//! With `%i in 0..96 step 32` and a tile of 32 rows at `%i`, the rows that are written are `0..96`. If the output has 100,
//! the rest is a *slab* that is never written: `[96..100, :]`. Where the ends are reached, there may still be holes
//! between the tiles, and the solver looks for one.

use itertools::{Itertools, izip};

use super::examiner::Examiner;
use super::leaves::{is_defined_in, may_change};
use super::loops::is_loop;
use super::model::ScopeEffects;
use super::origins::origins;
use super::surroundings::Surroundings;
use super::touches::{OpMemory, Touch, memory_of, ops_inside};
use crate::accesses::Effect;
use crate::affine::{Constraint, Expr, Map, Param, Point, Range, Set, Space};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::numbering::{Numbering, variables};
use crate::semantics::mlir_file::problem::{Site, exprs_of};
use crate::semantics::mlir_file::views::{self, Element};
use crate::syntax::mlir_file::{Body, Kind, OpRef, ValueId};

/// The most outputs of one loop, and the most writes to each, that are looked at.
const MAX_OUTPUTS: usize = 4;
const MAX_WRITES: usize = 64;
/// So many of the writes are searched for a hole, which is then checked against all.
const MAX_SEARCHED_WRITES: usize = 4;

pub(crate) enum Coverage {
    Whole,
    /// Each is a range of one dimension, across all of the others.
    Slabs(Vec<(usize, std::ops::Range<i64>)>),
    /// One element that is never written, and the inputs for which that is so, as in `%n = 1`.
    Hole(Vec<i64>, String),
}

/// For each output of which something is proved: its name, its rank, and what the loop leaves out.
pub(crate) fn coverage(examiner: &mut Examiner, op: OpRef) -> Vec<(ValueId, usize, Coverage)> {
    let (contents, body) = (ScopeEffects::of(examiner, op), examiner.analysis.body);
    let analysis = &mut examiner.analysis;
    let is_output = |touch: &&Touch| {
        touch.effect == Effect::Write
            && (touch.is_tensor || !is_defined_in(body, touch.root, op) && contents.hidden.is_empty())
    };
    let written = contents.touches.iter().filter(is_output).cloned().into_group_map_by(|touch| touch.root);
    let mut outputs = written.into_iter().sorted_by_key(|(root, _)| *root).collect_vec();
    if contents.has_unread_line {
        return Vec::new();
    }
    // Where two names may be one buffer, the writes through either say too little.
    let of_root = |(root, writes): &(ValueId, Vec<Touch>)| {
        origins(body, *root).filter(|_| !writes[0].is_tensor).unwrap_or_default()
    };
    let shared = outputs.iter().flat_map(of_root).duplicates().collect_vec();
    outputs.retain(|output| of_root(output).iter().all(|origin| !shared.contains(origin)));
    if matches!(body.kind(op), Kind::For | Kind::AffineFor) {
        for (position, carried) in body.entry_arguments(op).into_iter().skip(1).enumerate() {
            let writes = insertions(body, op, position, &mut { MAX_WRITES }).unwrap_or_default().into_iter();
            let touches = writes.flat_map(|own| match memory_of(analysis, own) {
                OpMemory::Touches(touches) => touches,
                _ => Vec::new(),
            });
            outputs.push((carried, touches.filter(|touch| touch.effect == Effect::Write).collect()));
        }
    }
    outputs.retain(|(_, writes)| (1..=MAX_WRITES).contains(&writes.len()));
    let mut of_output = |(output, writes): (ValueId, Vec<Touch>)| {
        let shape = analysis.shape(output).filter(|shape| shape.rank() > 0)?;
        let sizes = analysis.sizes(output, &shape)?;
        let images = writes.iter().map(|write| Image::of(analysis, op, write)).collect::<Option<Vec<_>>>()?;
        let is_alike = images.iter().all(|image| image.indices.len() == sizes.len());
        let found =
            is_alike.then(|| slabs(analysis, &images, &sizes).or_else(|| hole(analysis, &images, &sizes)))?;
        Some((output, shape.rank(), found?))
    };
    outputs.into_iter().take(MAX_OUTPUTS).filter_map(&mut of_output).collect()
}

/// The ops that write the tensor that a loop carries at `position`; `None` if anything else goes into what it yields.
fn insertions(body: &Body, op: OpRef, position: usize, steps: &mut usize) -> Option<Vec<OpRef>> {
    let carried = *body.entry_arguments(op).get(position + 1)?;
    let block = *body.region(*body.op(op).regions.first()?).blocks.first()?;
    let (mut value, mut found) = (*body.operands(body.block(block).last?).get(position)?, Vec::new());
    while value != carried {
        *steps = steps.checked_sub(1)?;
        let (own, operands) = body.defining_op(value).map(|own| (own, body.operands(own)))?;
        let result = body.results(own).position(|result| result == value)?;
        let first_initial = operands.len().checked_sub(body.results(own).len())?;
        value = match body.kind(own) {
            Kind::InsertSlice | Kind::Access(_) => {
                found.push(own);
                *operands.get(1)?
            }
            Kind::Forall => {
                let arguments = body.entry_arguments(own);
                let shared = arguments.get(arguments.len().checked_sub(body.results(own).len())? + result)?;
                let is_write = |&inner: &OpRef| {
                    body.kind(inner) == Kind::InsertSlice && body.operands(inner).get(1) == Some(shared)
                };
                found.extend(ops_inside(body, own).filter(is_write));
                operands[first_initial + result]
            }
            kind if is_loop(kind) => {
                found.extend(insertions(body, own, result, steps)?);
                operands[first_initial + result]
            }
            _ => return None,
        };
    }
    Some(found)
}

/// The elements that one op writes in the whole loop.
struct Image {
    indices: Vec<Expr>,
    constraints: Vec<Constraint>,
    is_exact: bool,
}

impl Image {
    /// `None` if it moves with a loop around `scope`, or with data.
    fn of(analysis: &mut Analysis, scope: OpRef, write: &Touch) -> Option<Image> {
        let Element::At(indices) = views::settled(analysis, write.root, write.element.clone()?) else {
            return None;
        };
        let around = Surroundings::of(analysis, write.op, &write.lanes, &indices);
        let near = around.near(&indices).all();
        let is_plain = |own: Expr| may_change(analysis, &own, scope, false) == own.has_dims();
        let is_plain = variables(exprs_of(&near).chain(&indices)).into_iter().all(is_plain);
        // A branch or a loop that the indices do not name may still keep the op from running.
        let mut others = around.all().into_iter().filter(|own| !near.contains(own));
        let runs = others.all(|own| !around.branches.contains(&own) || write.lanes.contains(&own))
            && analysis.is_empty(&around.all()) == Ok(false)
            && around.loops.iter().all(|own| {
                near.iter().any(|known| known.expr.contains(&own.variable))
                    || !may_change(analysis, &own.variable, scope, false)
                    || own.upper.minus(&own.lower).is_ok_and(|length| {
                        analysis.is_at_least(&length, 1, analysis.body.parent_region(scope))
                    })
            });
        is_plain.then_some(Image {
            indices,
            constraints: near,
            is_exact: write.is_exact && around.is_exact && runs,
        })
    }
}

fn slabs(analysis: &mut Analysis, images: &[Image], sizes: &[Expr]) -> Option<Coverage> {
    let mut slabs = Vec::new();
    for (dim, size) in izip!(0.., sizes).filter_map(|(dim, size)| Some((dim, size.as_const()?))) {
        let mut range = |image: &Image| {
            let site = Site { supposing: image.constraints.clone(), ..None.into() };
            analysis.range(&image.indices[dim], &site)?.as_const()
        };
        let Some(mut ranges) = images.iter().map(&mut range).collect::<Option<Vec<_>>>() else { continue };
        ranges.sort_by_key(|range| range.start);
        let mut reached = 0;
        for range in ranges.into_iter().chain(std::iter::once(size..size)) {
            slabs.extend(Some((dim, reached..range.start.min(size))).filter(|(_, gap)| !gap.is_empty()));
            reached = reached.max(range.end);
        }
    }
    (!slabs.is_empty()).then_some(Coverage::Slabs(slabs))
}

fn hole(analysis: &mut Analysis, images: &[Image], sizes: &[Expr]) -> Option<Coverage> {
    let all = images.iter().flat_map(|image| exprs_of(&image.constraints).chain(&image.indices));
    let inputs =
        Numbering::of(all.chain(sizes)).inputs().filter(|own| !own.has_dims()).cloned().collect_vec();
    if sizes.iter().any(Expr::has_dims) {
        return None;
    }
    let param = |input: &Expr| {
        if sizes.contains(input) { Param::new(input.to_string()) } else { Param::signed(input.to_string()) }
    };
    let with_params =
        |expr: &Expr| expr.rewrite(&mut |part| inputs.contains(part).then(|| Expr::Param(param(part))));
    let shape: Vec<Range> =
        sizes.iter().map(|size| with_params(size).map(|size| Range::new(0, size))).try_collect().ok()?;
    for image in images.iter().take(MAX_SEARCHED_WRITES) {
        let numbering = Numbering {
            symbols: Vec::new(),
            ..Numbering::of(exprs_of(&image.constraints).chain(&image.indices))
        };
        let local = |expr: &Expr| numbering.local(&with_params(expr).ok()?);
        let constraints =
            image.constraints.iter().map(|own| Some(Constraint { expr: local(&own.expr)?, ..*own }));
        let domain =
            Set::new(Space::new(numbering.dims.len(), 0).ok()?, constraints.collect::<Option<_>>()?).ok()?;
        let map = Map::on_domain(domain, image.indices.iter().map(local).collect::<Option<_>>()?).ok()?;
        let map = map.on_set(&map.results_within(&shape).ok()?).ok()?;
        let Some(Point { dims: element, params, .. }) =
            analysis.prover.solver.missed_point(&map, &shape).ok()?
        else {
            return image.is_exact.then_some(Coverage::Whole);
        };
        let value =
            |input: &Expr| params.iter().find(|(own, _)| *own == param(input)).map(|(_, value)| *value);
        let given = inputs.iter().filter_map(|input| Some((input, value(input)?))).collect_vec();
        let misses = |image: &Image| {
            let pins = izip!(&image.indices, element.iter().copied()).chain(given.iter().copied());
            let pins = pins.filter_map(|(expr, value)| Constraint::equal(expr, value).ok());
            analysis.is_impossible(&image.constraints.iter().cloned().chain(pins).collect_vec())
        };
        if images.iter().all(misses) {
            let given = given
                .iter()
                .map(|(input, value)| format!("{} = {value}", analysis.variables.name(input)))
                .join(", ");
            return Some(Coverage::Hole(element, given));
        }
    }
    None
}
