//! What is wrong with single ops.

use itertools::Itertools;

use super::analysis::Analysis;
use super::literals::Value;
use crate::affine::{Constraint, Space, counted};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::mlir_file::{
    Access, Applied, Bound, Combine, Kind, MapText, OpRef, Reading, Subscripts, View,
};
use crate::text::Span;

/// A misspelt alias is compared with this many of those before it.
const MAX_SUGGESTIONS: usize = 256;

/// A mistake, or `None` for one that is reported elsewhere.
type Checked<T> = Result<T, Option<Box<Diagnostic>>>;

fn mistake<T>(code: Code, span: Span, message: String) -> Checked<T> {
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
            | Kind::View(View::Slice)
    )
}

impl<'a> Analysis<'_, 'a> {
    /// At most one finding an op, since the first mistake makes the rest unreadable.
    pub(super) fn finding(&mut self, op: OpRef) -> Option<Diagnostic> {
        let reading = self.body.read(op);
        if !reading.is_whole() {
            return None;
        }
        let checked = match reading.kind {
            Kind::Apply(combine) => self.check_apply(&reading, combine),
            Kind::AffineFor | Kind::AffineParallel => self.check_bounds(&reading),
            Kind::AffineIf => self.check_condition(op, &reading),
            Kind::Access(access) => self.check_access(op, &reading, access),
            Kind::Structured => self.check_nest(&reading),
            _ => return self.slice_out_of_bounds(op, &reading),
        };
        checked.err().flatten().map(|diagnostic| *diagnostic)
    }

    /// The inputs of a map or set that is of the wanted kind, and the number of a map's results.
    fn arity(&mut self, text: &MapText, span: Span, wants_set: bool) -> Checked<(Space, usize)> {
        let Some(literal) = self.literal(text) else { return Err(self.undefined(text, span).map(Box::new)) };
        match (&literal.value, wants_set) {
            (Ok(Value::Map(map)), false) => Ok((map.space().clone(), map.results().len())),
            (Ok(Value::Set(set)), true) => Ok((set.space().clone(), 0)),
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

    fn undefined(&self, text: &MapText, span: Span) -> Option<Diagnostic> {
        let MapText::Undefined(name) = text else { return None };
        let file = self.body.file;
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
        let diagnostic =
            Diagnostic::new(Code::UndefinedName, span, format!("`{name}` is not defined{scope}"));
        let known = aliases.within(start.max(before.saturating_sub(MAX_SUGGESTIONS))..before);
        Some(suggesting(
            diagnostic,
            closest(name, known.filter(|(_, a)| a.is_literal).map(|(_, a)| &*a.name)),
        ))
    }

    /// The number of the map's results, if it fits its operands.
    fn check_applied(&mut self, applied: &Applied, wants_set: bool) -> Checked<usize> {
        let (space, results) = self.arity(&applied.map, applied.map_span, wants_set)?;
        if applied.fits(space.dims(), space.symbols()) {
            return Ok(results);
        }
        let given = match applied.dims {
            Some(dims) => format!("{dims} in `(...)` and {} in `[...]`", applied.operands.len() - dims),
            None => counted(applied.operands.len(), "operand"),
        };
        let what = if wants_set { "set" } else { "map" };
        mistake(
            Code::Arity,
            applied.span,
            format!("the {what} takes {}, but is given {given}", space.describe()),
        )
    }

    fn check_apply(&mut self, reading: &Reading, combine: Combine) -> Checked<()> {
        let applied = reading.applied().ok_or(None)?;
        let (results, name) = (self.check_applied(&applied, false)?, reading.name());
        let needed = match combine {
            Combine::Only if results != 1 => "exactly one",
            _ if results == 0 => "at least one",
            _ => return Ok(()),
        };
        let message = format!("the map has {}, but `{name}` needs {needed}", counted(results, "result"));
        mistake(Code::Arity, applied.map_span, message)
    }

    fn check_bounds(&mut self, reading: &Reading) -> Checked<()> {
        for bound in reading.loops().ok_or(None)?.iter().flat_map(|own| [&own.lower, &own.upper]) {
            if let Bound::Map(applied, _) = bound
                && self.check_applied(applied, false)? == 0
            {
                return mistake(
                    Code::Arity,
                    applied.map_span,
                    "the map of a loop bound needs a result".into(),
                );
            }
        }
        Ok(())
    }

    fn check_condition(&mut self, op: OpRef, reading: &Reading) -> Checked<()> {
        let applied = reading.applied().ok_or(None)?;
        self.check_applied(&applied, true)?;
        let is_taken =
            self.is_reached_exactly(op).then(|| self.is_taken(op, &applied)).flatten().ok_or(None)?;
        let written = self.constraints_as_written(&applied).ok_or(None)?;
        let condition = written.iter().map(|constraint| self.show_constraint(constraint)).join(" and ");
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
    pub(crate) fn is_taken(&mut self, op: OpRef, applied: &Applied) -> Option<bool> {
        let (condition, region) = (self.set_constraints(applied)?, self.body.parent_region(op));
        if condition.iter().any(|constraint| constraint.expr.has_variable_divisor()) {
            return None;
        }
        let is_never = self.rules_out(&condition, region);
        let is_always = self.rules_out(&[Constraint::all(&condition).ok()?.negated().ok()?], region);
        // Both are true of an op that never runs.
        (is_never != is_always).then_some(is_always)
    }

    fn check_access(&mut self, op: OpRef, reading: &Reading<'a>, access: Access) -> Checked<()> {
        let accessed = reading.accessed(access).ok_or(None)?;
        let count = match &accessed.subscripts {
            Subscripts::Values(values) => values.len(),
            Subscripts::Map(applied) => self.check_applied(applied, false)?,
        };
        let rank = accessed.shape.as_ref().ok_or(None)?.rank();
        if count != rank {
            let (name, given) = (self.body.name(accessed.buffer), counted(count, "subscript"));
            return mistake(
                Code::Arity,
                accessed.span,
                format!("`{name}` has rank {rank}, but is given {given}"),
            );
        }
        self.access_out_of_bounds(op, reading, access, &accessed)
            .map_or(Ok(()), |found| Err(Some(Box::new(found))))
    }

    fn check_nest(&mut self, reading: &Reading) -> Checked<()> {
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
            let (space, results) = self.arity(map, *span, false)?;
            let name = || self.body.name(*operand);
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
}
