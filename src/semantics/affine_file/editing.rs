//! Edits that remove or replace code, and leave comments and layout as they are.

use super::model::Model;
use crate::syntax::affine_file::Statement;
use crate::text::{Span, TextEdit};

const LINE_ENDS: [char; 2] = ['\n', '\r'];
const BLANKS: [char; 3] = [' ', '\t', '\u{feff}'];

impl Model {
    /// The blanks before a place in a unit, if nothing else is before it on its line.
    pub(crate) fn indentation(&self, index: usize, offset: usize) -> Option<&str> {
        let text = self.unit(index).text().get(..offset)?;
        let before = text.trim_end_matches(BLANKS);
        let starts_line = match (before, index.checked_sub(1)) {
            ("", Some(previous)) => self.unit(previous).text().ends_with(LINE_ENDS),
            ("", None) => true,
            _ => before.ends_with(LINE_ENDS),
        };
        starts_line.then(|| text[before.len()..].trim_start_matches('\u{feff}'))
    }

    /// Writes `text` in the place of a span of a unit. Comments inside that move above the statement.
    pub(crate) fn replacement(&self, index: usize, span: Span, text: String) -> Vec<TextEdit> {
        let unit = self.unit(index);
        let start = unit.span().range().start;
        let indent = self.indentation(index, start).unwrap_or_default();
        let inside =
            unit.comments().filter(|comment| span.start < comment.span.start && comment.span.end < span.end);
        let comments: String = inside.map(|comment| format!("{}\n{indent}", comment.text)).collect();
        let moved = (!comments.is_empty())
            .then(|| TextEdit::replace(self.place(index, Span::empty_at(start)), comments));
        moved.into_iter().chain([TextEdit::replace(self.place(index, span), text)]).collect()
    }

    /// A statement with the `///` lines right above it. The span is the unit's.
    pub(super) fn documented_statement(&self, index: usize) -> Span {
        let unit = self.unit(index);
        let above: Vec<_> = unit.comments().filter(|comment| comment.span.end <= unit.span().start).collect();
        let documentation = above.iter().rev().take_while(|comment| comment.text.starts_with("///"));
        documentation.fold(unit.span(), |all, comment| all.cover(comment.span))
    }

    /// A statement with its documentation, and with its lines if nothing else is on them. The span is the file's.
    pub(crate) fn statement_removal(&self, index: usize) -> Span {
        let (text, statement) = (self.unit(index).text(), self.documented_statement(index).range());
        let start = statement.start;
        let before = text[..start].trim_end_matches(BLANKS);
        let after = text[statement.end..].trim_start_matches([' ', '\t', ';']);
        let starts_line = self.indentation(index, start).is_some();
        let ends_line = after.chars().all(|c| LINE_ENDS.contains(&c))
            && (!after.is_empty() || index + 1 == self.units().len());
        let span = match (starts_line, ends_line) {
            (true, true) => Span::new(before.len(), text.len()),
            (false, true) => Span::new(before.len(), text.len() - after.len()),
            (_, false) => Span::new(start, text.len() - after.len()),
        };
        self.place(index, span)
    }

    /// The definition of the name at `name`: one of several params or imports, or else the whole statement.
    pub(super) fn definition_removal(&self, index: usize, name: Span) -> Span {
        let (Statement::Param(params) | Statement::Import { names: params, .. }) =
            self.unit(index).statement()
        else {
            return self.statement_removal(index);
        };
        match params.around(name) {
            (_, Some(own), Some(next)) => self.place(index, Span { start: own.start, end: next.start }),
            (Some(before), Some(own), None) => self.place(index, Span { start: before.end, end: own.end }),
            _ => self.statement_removal(index),
        }
    }
}
