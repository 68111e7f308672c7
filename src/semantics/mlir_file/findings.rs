//! What is wrong with single ops.

use itertools::Itertools;

use super::analysis::Analysis;
use super::literals::LiteralValue;
use super::verdicts::quick_finding;
use super::{unread, view_types};
use crate::affine::{Constraint, Space, counted};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::mlir_file::{
    AccessKind, Applied, Bound, Combine, Kind, MapText, OpRef, Reading, Subscripts, ViewKind,
};
use crate::text::Span;

/// A misspelt alias is compared with this many of those before it.
const MAX_SUGGESTIONS: usize = 256;

/// A mistake, or `None` for one that is reported elsewhere.
type OrMistake<T> = Result<T, Option<Box<Diagnostic>>>;

fn mistake<T>(code: Code, span: Span, message: String) -> OrMistake<T> {
    Err(Some(Box::new(Diagnostic::new(code, span, message))))
}

/// Whether an op of this kind can have a finding.
pub(super) fn is_checked(kind: Kind) -> bool {
    use Kind::{AffineFor, AffineIf, AffineParallel, Apply, InsertSlice, Structured};
    matches!(
        kind,
        Apply(_)
            | AffineFor
            | AffineParallel
            | AffineIf
            | Structured
            | InsertSlice
            | Kind::Access(_)
            | Kind::View(_)
    )
}

/// At most one finding an op, since the first mistake makes the rest unreadable.
pub(super) fn finding(analysis: &mut Analysis, op: OpRef) -> Option<Diagnostic> {
    let reading = analysis.body.read(op);
    if !reading.is_whole() {
        return None;
    }
    if let Kind::View(kind) = reading.kind {
        let mismatch = view_types::mismatch(analysis, op, &reading);
        if mismatch.is_some() || kind != ViewKind::Slice {
            return mismatch;
        }
    }
    let checked = match reading.kind {
        Kind::Apply(combine) => check_apply(analysis, &reading, combine),
        Kind::AffineFor | Kind::AffineParallel => check_bounds(analysis, op, &reading),
        Kind::AffineIf => check_condition(analysis, op, &reading),
        Kind::Access(access) => check_access(analysis, op, &reading, access),
        Kind::Structured => check_nest(analysis, &reading),
        _ => return quick_finding(analysis, op, &reading),
    };
    checked.err().flatten().map(|diagnostic| *diagnostic)
}

/// The warning for an op that is not written as MLIR writes it. Until it has its region or its types, it may be half typed.
fn unread_form(analysis: &Analysis, op: OpRef, reading: &Reading) -> Option<Box<Diagnostic>> {
    let is_finished =
        !analysis.body.op(op).regions.is_empty() || reading.shaped_types().next().flatten().is_some();
    is_finished.then(|| Box::new(unread::at(reading.name_span().start as usize)))
}

/// The inputs of a map or set that is of the wanted kind, and the number of a map's results.
fn arity(analysis: &mut Analysis, text: &MapText, span: Span, wants_set: bool) -> OrMistake<(Space, usize)> {
    let Some(literal) = analysis.literal(text) else {
        return Err(undefined(analysis, text, span).map(Box::new));
    };
    match (&literal.value, wants_set) {
        (Ok(LiteralValue::Map(map)), false) => Ok((map.space().clone(), map.results().len())),
        (Ok(LiteralValue::Set(set)), true) => Ok((set.space().clone(), 0)),
        (Ok(_), true) => mistake(Code::Type, span, "this is a map, but `affine.if` needs a set".into()),
        (Ok(_), false) => mistake(Code::Type, span, "this is a set, but the op needs a map".into()),
        (Err(error), _) => match (text, error.code) {
            (MapText::Subscripts(_), Code::NotAffine) => {
                let advice = "write `symbol(%n)` for a factor or divisor that no loop changes";
                mistake(error.code, span, format!("these subscripts are not affine: {advice}"))
            }
            (MapText::Subscripts(_), Code::BadDivisor | Code::Overflow) => {
                mistake(error.code, span, error.message.clone())
            }
            _ => Err(None),
        },
    }
}

fn undefined(analysis: &Analysis, text: &MapText, span: Span) -> Option<Diagnostic> {
    let MapText::Undefined(name) = text else { return None };
    let file = analysis.body.file;
    let (aliases, before) = (file.aliases(), file.pages.entries_before(span.start as usize));
    if aliases.visible(name, before).is_some() {
        return None;
    }
    if aliases.meant(name, before).is_some() {
        let message = format!("`{name}` is used before it is defined: move its definition up");
        return Some(Diagnostic::new(Code::UndefinedName, span, message));
    }
    let start = aliases.chunk(before).start;
    let scope = if start > 0 { " since the last `// -----`" } else { "" };
    let diagnostic = Diagnostic::new(Code::UndefinedName, span, format!("`{name}` is not defined{scope}"));
    let known = aliases.within(start.max(before.saturating_sub(MAX_SUGGESTIONS))..before);
    Some(suggesting(diagnostic, closest(name, known.filter(|(_, a)| a.is_literal).map(|(_, a)| &*a.name))))
}

/// The number of the map's results, if it fits its operands.
fn check_applied(analysis: &mut Analysis, applied: &Applied, wants_set: bool) -> OrMistake<usize> {
    let (space, results) = arity(analysis, &applied.map, applied.map_span, wants_set)?;
    if applied.fits(space.dims(), space.symbols()) {
        return Ok(results);
    }
    let given = match applied.dims {
        Some(dims) => format!("{dims} in `(...)` and {} in `[...]`", applied.operands.len() - dims),
        None => counted(applied.operands.len(), "operand"),
    };
    let what = if wants_set { "set" } else { "map" };
    mistake(Code::Arity, applied.span, format!("the {what} takes {}, but is given {given}", space.describe()))
}

fn check_apply(analysis: &mut Analysis, reading: &Reading, combine: Combine) -> OrMistake<()> {
    let applied = reading.applied().ok_or(None)?;
    let (results, name) = (check_applied(analysis, &applied, false)?, reading.name());
    let needed = match combine {
        Combine::Only if results != 1 => "exactly one",
        _ if results == 0 => "at least one",
        _ => return Ok(()),
    };
    let message = format!("the map has {}, but `{name}` needs {needed}", counted(results, "result"));
    mistake(Code::Arity, applied.map_span, message)
}

fn check_bounds(analysis: &mut Analysis, op: OpRef, reading: &Reading) -> OrMistake<()> {
    let loops = reading.loops().ok_or_else(|| unread_form(analysis, op, reading))?;
    for bound in loops.iter().flat_map(|own| [&own.lower, &own.upper]) {
        if let Bound::Map(applied, _) = bound
            && check_applied(analysis, applied, false)? == 0
        {
            return mistake(Code::Arity, applied.map_span, "the map of a loop bound needs a result".into());
        }
    }
    Ok(())
}

fn check_condition(analysis: &mut Analysis, op: OpRef, reading: &Reading) -> OrMistake<()> {
    let applied = reading.applied().ok_or_else(|| unread_form(analysis, op, reading))?;
    check_applied(analysis, &applied, true)?;
    let is_taken =
        analysis.is_reached_exactly(op).then(|| is_taken(analysis, op, &applied)).flatten().ok_or(None)?;
    let written = analysis.constraints_as_written(&applied).ok_or(None)?;
    let condition =
        written.iter().map(|constraint| analysis.variables.show_constraint(constraint)).join(" and ");
    let message = match (is_taken, condition.is_empty()) {
        (true, true) => "this `affine.if` is always taken: its set has no constraint".to_owned(),
        (true, false) => {
            format!("this `affine.if` is always taken: `{condition}` holds wherever it runs")
        }
        (false, _) => {
            format!("this `affine.if` is never taken: `{condition}` holds nowhere that it runs")
        }
    };
    mistake(Code::ConstantCondition, applied.span, message)
}

/// Whether an `affine.if` is proved to be always or never taken.
pub(crate) fn is_taken(analysis: &mut Analysis, op: OpRef, applied: &Applied) -> Option<bool> {
    let (condition, region) = (analysis.set_constraints(applied)?, analysis.body.parent_region(op));
    if condition.iter().any(|constraint| constraint.expr.has_variable_divisor()) {
        return None;
    }
    let is_never = analysis.rules_out(&condition, region);
    let is_always = analysis.rules_out(&[Constraint::all(&condition).ok()?.negated().ok()?], region);
    // Both are true of an op that never runs.
    (is_never != is_always).then_some(is_always)
}

fn check_access<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
    access: AccessKind,
) -> OrMistake<()> {
    let accessed = reading.accessed(access).ok_or_else(|| unread_form(analysis, op, reading))?;
    let count = match &accessed.subscripts {
        Subscripts::Values(values) => values.len(),
        Subscripts::Map(applied) => check_applied(analysis, applied, false)?,
    };
    let rank = accessed.shape.as_ref().ok_or(None)?.rank();
    if count != rank {
        let (name, given) = (analysis.body.name(accessed.buffer), counted(count, "subscript"));
        return mistake(
            Code::Arity,
            accessed.span,
            format!("`{name}` has rank {rank}, but is given {given}"),
        );
    }
    quick_finding(analysis, op, reading).map_or(Ok(()), |found| Err(Some(Box::new(found))))
}

fn check_nest(analysis: &mut Analysis, reading: &Reading) -> OrMistake<()> {
    let nest = reading.structured().ok_or(None)?;
    if nest.maps.len() != nest.operands.len() {
        let (maps, operands) =
            (counted(nest.maps.len(), "indexing map"), counted(nest.operands.len(), "operand"));
        return mistake(
            Code::Arity,
            nest.maps_span,
            format!("{maps} for {operands}: each operand needs one"),
        );
    }
    // xDSL's variant of the op has `bounds`, and leaves the reductions out of the maps of its outputs.
    let loops = nest.iterators.as_ref().map(Vec::len).filter(|_| reading.attribute("bounds").is_none());
    for ((map, span), (operand, shape)) in nest.maps.iter().zip(&nest.operands) {
        let (space, results) = arity(analysis, map, *span, false)?;
        let name = || analysis.body.name(*operand);
        if let Some(loops) = loops.filter(|&loops| loops != space.dims()) {
            let (dims, loops) = (counted(space.dims(), "dim"), counted(loops, "loop"));
            return mistake(
                Code::Arity,
                *span,
                format!("the map of `{}` has {dims}, but the op has {loops}", name()),
            );
        }
        let rank = shape
            .as_ref()
            .filter(|shape| shape.container != crate::syntax::mlir_file::Container::Vector)
            .map(|shape| shape.rank());
        if let Some(rank) = rank.filter(|&rank| rank != results) {
            let results = counted(results, "result");
            return mistake(
                Code::Arity,
                *span,
                format!("the map has {results}, but `{}` has rank {rank}", name()),
            );
        }
    }
    Ok(())
}
