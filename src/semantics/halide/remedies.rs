//! Turns the library's findings into diagnostics, and its remedies into edits.

use super::call::Call;
use super::directives::Concern;
use super::operand::code_of;
use super::program::{Change, Item, Location, Program, Report};
use crate::schedule::{Buffer, Finding, Pipeline, Place, Remedy, Tail};
use crate::semantics::diagnostic::Diagnostic;
use crate::semantics::spelling::closest;
use crate::syntax::affine_file::Form;
use crate::text::Span;

/// The most loops that are offered in the place of an unknown one.
const MAX_OFFERED_LOOPS: usize = 4;

fn change(title: String, location: Location, text: impl Into<String>) -> Change {
    Change { title, edits: vec![(location, text.into())] }
}

impl Call {
    pub(crate) fn with_tail(&self, tail: Tail) -> Option<Change> {
        let span = self.tail?;
        let text = if span.is_empty() { format!(", {}", tail.name()) } else { tail.name().to_owned() };
        Some(change(format!("Use `{}`", tail.name()), Location { item: self.item, span }, text))
    }

    fn at(&self, span: Span) -> Location {
        Location { item: self.item, span }
    }
}

impl Program {
    /// The items and the pipeline are passed in, since this also runs while the program is being read.
    pub(super) fn report_of(&self, finding: &Finding, items: &[Item], pipeline: &Pipeline) -> Report {
        let location = self.finding_location(finding);
        let call = if let Place::Directive(call, _) = finding.place { self.calls.get(call) } else { None };
        let changes =
            finding.remedies.iter().flat_map(|remedy| self.changes(remedy, location, call, items, pipeline));
        let diagnostic = Diagnostic::new(code_of(finding.kind), location.span, finding.message.clone());
        Report { item: location.item, diagnostic, related: None, changes: changes.collect() }
    }

    fn changes(
        &self,
        remedy: &Remedy,
        location: Location,
        call: Option<&Call>,
        items: &[Item],
        pipeline: &Pipeline,
    ) -> Vec<Change> {
        let text = self.host_text.as_deref().unwrap_or_else(|| items[location.item].unit.text());
        let written = text.get(location.span.range()).unwrap_or_default();
        let one = match (remedy, call) {
            (Remedy::UseTail(call, tail), _) => self.calls[*call].with_tail(*tail),
            (Remedy::UseLoop(loops), _) => {
                let writable = || loops.iter().map(|name| &**name);
                let begins_alike = |name: &&str| name.chars().next() == written.chars().next();
                let meant = closest(written, writable());
                let offered = meant
                    .into_iter()
                    .chain(writable().filter(|name| begins_alike(name) && Some(*name) != meant));
                return offered
                    .take(MAX_OFFERED_LOOPS)
                    .map(|name| change(format!("Change to `{name}`"), location, name))
                    .collect();
            }
            (Remedy::UseNumber(number), _) => {
                Some(change(format!("Change to `{number}`"), location, number.to_string()))
            }
            (Remedy::Assume(condition), _) => assumption(items, condition),
            (Remedy::CallFirst(directive), Some(call)) => Some(change(
                format!("Add `{directive}`"),
                call.at(Span::empty_at(call.name.start as usize)),
                format!("{directive}."),
            )),
            (Remedy::ComputeAt(site), Some(call)) => {
                let text = match site {
                    Some((func, name)) => {
                        format!("compute_at({}, {name})", pipeline.name(Buffer::Func(*func)))
                    }
                    None => "compute_root()".to_owned(),
                };
                let (start, end) = (call.name.start as usize, call.span.end as usize);
                let edit = if call.entry.concern == Concern::Computation {
                    (Span::new(start, end), text.clone())
                } else {
                    (Span::empty_at(end), format!(".{text}"))
                };
                Some(change(format!("Use `{text}`"), call.at(edit.0), edit.1))
            }
            (Remedy::Remove, Some(call)) => {
                let span = call.statement.unwrap_or(call.span);
                let has_comment = text
                    .get(span.range())
                    .is_none_or(|own| ["//", "/*", "#"].iter().any(|start| own.contains(start)));
                (!has_comment).then(|| change(format!("Remove `{}`", call.entry.name), call.at(span), ""))
            }
            _ => None,
        };
        one.into_iter().collect()
    }
}

/// A line after the last definition, where every size that it may name is known.
fn assumption(items: &[Item], condition: &str) -> Option<Change> {
    let defines = |own: &Item| {
        matches!(
            own.unit.form(),
            Form::Param | Form::Input | Form::Output | Form::Define(_) | Form::Declare | Form::Assume
        )
    };
    let item = items.iter().rposition(defines)?;
    let text = items[item].unit.text();
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| text.ends_with(end));
    let line =
        line_end.map_or_else(|| format!("\nassume {condition}\n"), |end| format!("assume {condition}{end}"));
    Some(change(
        format!("Add `assume {condition}`"),
        Location { item, span: Span::empty_at(text.len()) },
        line,
    ))
}
