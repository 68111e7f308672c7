//! Accesses and slices that are proved to leave their buffer.
//!
//! A finding holds for all inputs with which the op runs at all: an index that is out of bounds only for
//! some `%n` is the caller's business.

use itertools::{Itertools, izip};

use super::analysis::Analysis;
use super::chains::nested_divisions;
use super::frame::Induction;
use super::lanes::{lanes, subscripts, vector_dims};
use super::numbering::{Numbering, variables};
use super::problem::{Assignment, Site, connected, exprs_of};
use crate::affine::{Constraint, Expr, Op};
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::syntax::mlir_file::{AccessKind, Accessed, Kind, OpRef, Reading, Shaped, ValueId, Width};
use crate::text::Span;

/// An index with more divisions inside each other is not checked.
const MAX_NESTED_DIVISIONS: usize = 12;

/// The indices that an op touches in one dimension, from `first` to `last`.
struct Reach {
    dim: usize,
    first: Expr,
    last: Expr,
}

/// All that an op touches of one buffer, wherever `provided` holds.
struct Footprint<'a> {
    buffer: ValueId,
    shape: Shaped<'a>,
    reaches: Vec<Reach>,
    provided: Vec<Constraint>,
    span: Span,
}

fn access_footprint<'a>(
    analysis: &mut Analysis<'_, 'a>,
    reading: &Reading<'a>,
    access: AccessKind,
    accessed: &Accessed<'a>,
) -> Option<Footprint<'a>> {
    let shape = accessed.shape.clone()?;
    let indices = subscripts(analysis, accessed).filter(|indices| indices.len() == shape.rank())?;
    let mut reaches =
        izip!(0.., indices).map(|(dim, first)| Some(Reach { dim, last: first.clone(), first })).collect_vec();
    let (lanes, promised) = (lanes(analysis, reading, accessed)?, reading.in_bounds());
    for (position, dim, count) in izip!(0.., vector_dims(analysis, reading, accessed)?, &lanes) {
        let Some(reach) = dim.and_then(|dim| reaches.get_mut(dim)) else { continue };
        if access.width == Width::Transfer && promised.get(position) != Some(&true) {
            *reach = None;
        } else if let Some(reach) = reach {
            reach.last = reach.first.plus(count.minus(1).ok()?).ok()?;
        }
    }
    let provided = lanes.iter().map(|count| Constraint::at_least(count, 1).ok()).collect::<Option<_>>()?;
    let reaches = reaches.into_iter().flatten().collect();
    Some(Footprint { buffer: accessed.buffer, shape, reaches, provided, span: accessed.span })
}

fn slice_footprint<'a>(analysis: &mut Analysis<'_, 'a>, reading: &Reading<'a>) -> Option<Footprint<'a>> {
    let (slice, (source, result)) = (reading.slice()?, reading.source_and_result());
    let shape = if reading.kind == Kind::InsertSlice { result } else { source }?;
    if [slice.offsets.len(), slice.sizes.len()] != [shape.rank(); 2] {
        return None;
    }
    let sizes = analysis.indices(&slice.sizes);
    let reach = |(dim, first, size, stride): (usize, Expr, &Expr, Expr)| {
        Some(Reach { dim, last: first.plus(size.minus(1).ok()?.times(stride).ok()?).ok()?, first })
    };
    let reaches = izip!(0.., analysis.indices(&slice.offsets), &sizes, analysis.indices(&slice.strides))
        .filter_map(reach)
        .collect();
    let provided = sizes.iter().map(|size| Constraint::at_least(size, 1).ok()).collect::<Option<_>>()?;
    Some(Footprint { buffer: slice.buffer, shape, reaches, provided, span: reading.name_span() })
}

pub(super) fn access_out_of_bounds<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
    access: AccessKind,
    accessed: &Accessed<'a>,
) -> Option<Diagnostic> {
    let footprint = access_footprint(analysis, reading, access, accessed)?;
    out_of_bounds(analysis, op, &footprint, if access.writes { "store" } else { "load" })
}

pub(super) fn slice_out_of_bounds<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
) -> Option<Diagnostic> {
    let footprint = slice_footprint(analysis, reading)?;
    out_of_bounds(analysis, op, &footprint, "slice")
}

fn out_of_bounds(
    analysis: &mut Analysis,
    op: OpRef,
    footprint: &Footprint,
    what: &str,
) -> Option<Diagnostic> {
    let provided =
        footprint.provided.iter().filter(|c| c.expr.as_const().is_none_or(|n| n < 0)).cloned().collect_vec();
    for reach in &footprint.reaches {
        let size = analysis.size(footprint.buffer, &footprint.shape, reach.dim)?;
        for index in [&reach.first, &reach.last].into_iter().dedup() {
            let (own, least_size) = (analysis.interval(index), analysis.interval(&size).low);
            if own.is_at_least(0) && own.high.zip(least_size).is_some_and(|(high, size)| high < size) {
                continue;
            }
            for outside in
                [Constraint::less(index, 0), Constraint::at_least(index, &size)].into_iter().flatten()
            {
                let about = [index.clone(), size.clone()];
                let Some((witness, shown)) = violation(analysis, op, &outside, &provided, &about) else {
                    continue;
                };
                let found = format!(
                    "reaches index {} in dimension {} of `{}`, whose size is {}",
                    witness.value(index)?,
                    reach.dim,
                    analysis.body.name(footprint.buffer),
                    witness.value(&size)?,
                );
                let message = format!("this {what} {found}{}", iteration(analysis, &witness, &shown)?);
                let warning = Diagnostic::new(Code::OutOfBounds, footprint.span, message);
                return Some(Diagnostic { severity: Severity::Warning, ..warning });
            }
        }
    }
    None
}

fn iteration(analysis: &Analysis, witness: &Assignment, shown: &[Expr]) -> Option<String> {
    let setting =
        |variable| Some(format!("{} = {}", analysis.variables.name(variable), witness.value(variable)?));
    let settings = shown.iter().map(setting).collect::<Option<Vec<_>>>()?.join(", ");
    let inputs = shown
        .iter()
        .filter(|variable| !variable.has_dims())
        .map(|v| analysis.variables.name(v))
        .collect_vec();
    Some(match (shown, &inputs[..]) {
        ([], _) => String::new(),
        (_, []) => format!(", when `{settings}`"),
        _ => format!(", when `{settings}`; no other `{}` avoids that", inputs.join("` or `")),
    })
}

/// An iteration in which `outside` holds, and the variables that matter to it.
fn violation(
    analysis: &mut Analysis,
    op: OpRef,
    outside: &Constraint,
    provided: &[Constraint],
    about: &[Expr],
) -> Option<(Assignment, Vec<Expr>)> {
    if analysis.interval(&outside.expr).is_at_most(-1) || has_free_input(analysis, op, outside) {
        return None;
    }
    if nested_divisions(&outside.expr) > MAX_NESTED_DIVISIONS || !analysis.is_reached_exactly(op) {
        return None;
    }
    let region = analysis.body.parent_region(op);
    let frames = analysis.frames(region);
    let known = analysis.known(&Site { region, supposing: provided.to_vec() }, about);
    let strides = frames.iter().flat_map(|frame| frame.strides.iter().cloned());
    let exact = known.iter().cloned().chain(strides).collect_vec();
    let near = connected(exact.clone(), variables([&outside.expr]));
    let involved = Numbering::of(exprs_of(&near).chain([&outside.expr]));
    let near_known = near.iter().filter(|constraint| known.contains(constraint)).cloned().collect_vec();
    let pins = if involved.symbols.is_empty() {
        (!analysis.is_impossible(&with(&near_known, outside))).then(Vec::new)?
    } else {
        let loops = frames.iter().flat_map(|frame| &frame.loops);
        let loops = loops.filter(|own| involved.dims.contains(&own.variable)).collect_vec();
        let branches = frames.iter().filter(|frame| frame.loops.is_empty());
        let conditions = branches.flat_map(|frame| &frame.constraints).chain(provided).collect_vec();
        unavoidable(
            analysis,
            &near_known,
            outside,
            Pinning::new(&loops, &near, &conditions).unwrap_or_default(),
        )?
    };
    let witness = analysis.witness(&with(&[exact, pins].concat(), outside), about)?;
    Some((witness, Numbering::of(involved.inputs().chain(about)).inputs().cloned().collect()))
}

/// Constraints that single out iterations in which `outside` holds, whatever the inputs are.
fn unavoidable(
    analysis: &Analysis,
    known: &[Constraint],
    outside: &Constraint,
    pinning: Pinning,
) -> Option<Vec<Constraint>> {
    if !exprs_of(known).chain([&outside.expr]).all(is_linear) {
        return None;
    }
    let mut fixed = Vec::new();
    if !pinning.fixed.is_empty() {
        let witness = analysis.witness(&with(known, outside), &pinning.fixed)?;
        for variable in &pinning.fixed {
            fixed.push(Constraint::equal(variable, i64::try_from(witness.value(variable)?).ok()?).ok()?);
        }
    }
    let inside = with(known, &outside.negated().ok()?);
    let mut choices =
        [pinning.firsts, pinning.lasts].into_iter().dedup().map(|ends| [&fixed[..], &ends].concat());
    choices.find(|pins| analysis.is_impossible(&[&inside[..], pins].concat()))
}

/// Whether an input of which nothing is known, but perhaps its sign, can alone make `outside` false.
fn has_free_input(analysis: &mut Analysis, op: OpRef, outside: &Constraint) -> bool {
    let frames = analysis.frames(analysis.body.parent_region(op));
    let terms = outside.expr.terms();
    terms.iter().any(|term| {
        let (input, factor) = term.as_op_const(Op::Mul).unwrap_or((term, 1));
        matches!(input, Expr::Symbol(_))
            && terms.iter().filter(|other| other.contains(input)).count() == 1
            && !frames.iter().any(|frame| exprs_of(&frame.constraints).any(|expr| expr.contains(input)))
            && if factor < 0 { analysis.interval(input).high } else { analysis.interval(input).low }.is_none()
    })
}

fn with(constraints: &[Constraint], one_more: &Constraint) -> Vec<Constraint> {
    constraints.iter().chain([one_more]).cloned().collect()
}

/// Whether all factors and divisors are constant. With others a proof is rare, and the search for one is slow.
fn is_linear(expr: &Expr) -> bool {
    let mut holds = !expr.has_variable_divisor();
    expr.walk(&mut |part| holds &= part.as_op(Op::Mul).is_none_or(|(_, factor)| factor.as_const().is_some()));
    holds
}

/// Iterations that exist for all inputs with which the loops run at all.
#[derive(Default)]
struct Pinning {
    /// The loops that no input bears on: any of their iterations will do.
    fixed: Vec<Expr>,
    /// The first iteration of each other loop, and the last.
    firsts: Vec<Constraint>,
    lasts: Vec<Constraint>,
}

impl Pinning {
    /// `None` if an input can cut iterations out of a loop, by way of another loop or of a condition.
    fn new(loops: &[&Induction], near: &[Constraint], conditions: &[&Constraint]) -> Option<Pinning> {
        let loops_in =
            |constraint: &Constraint| variables([&constraint.expr]).iter().filter(|v| v.has_dims()).count();
        let mut pinning = Pinning::default();
        for Induction { variable, lower, upper, step } in loops {
            let own = near.iter().filter(|constraint| constraint.expr.contains(variable)).collect_vec();
            if own.iter().all(|constraint| constraint.expr.symbols_needed() == 0) {
                pinning.fixed.push(variable.clone());
            } else if own.iter().any(|constraint| loops_in(constraint) > 1 || conditions.contains(constraint))
            {
                return None;
            } else {
                pinning.firsts.push(Constraint::equal(variable, lower).ok()?);
                pinning.lasts.push(Constraint::at_least(&variable.plus(step).ok()?, upper).ok()?);
            }
        }
        Some(pinning)
    }
}
