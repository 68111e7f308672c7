//! The text to delete so that a statement or a param goes, and comments and layout stay.

use super::model::Model;
use crate::syntax::Statement;
use crate::text::Span;

const LINE_ENDS: [char; 2] = ['\n', '\r'];
const BLANKS: [char; 3] = [' ', '\t', '\u{feff}'];

impl Model {
    /// A statement with its documentation, and with its lines if nothing else is on them. The span is the file's.
    pub(crate) fn statement_removal(&self, index: usize) -> Span {
        let unit = self.unit(index);
        let (text, statement) = (unit.text(), unit.span().range());
        let mut start = statement.start;
        for comment in unit.comments().collect::<Vec<_>>().iter().rev().filter(|c| c.span.range().end <= statement.start) {
            if !comment.text.starts_with("///") {
                break;
            }
            start = comment.span.range().start;
        }
        let before = text[..start].trim_end_matches(BLANKS);
        let after = text[statement.end..].trim_start_matches([' ', '\t', ';']);
        let starts_line = match (before, index.checked_sub(1)) {
            ("", Some(previous)) => self.unit(previous).text().ends_with(LINE_ENDS),
            ("", None) => true,
            _ => before.ends_with(LINE_ENDS),
        };
        let ends_line = after.chars().all(|c| LINE_ENDS.contains(&c)) && (!after.is_empty() || index + 1 == self.units().len());
        let span = match (starts_line, ends_line) {
            (true, true) => Span::new(before.len(), text.len()),
            (false, true) => Span::new(before.len(), text.len() - after.len()),
            (_, false) => Span::new(start, text.len() - after.len()),
        };
        self.place(index, span)
    }

    /// The definition of the name at `name`: one of several params, or else the whole statement.
    pub(super) fn definition_removal(&self, index: usize, name: Span) -> Span {
        let Statement::Param(params) = self.unit(index).statement() else { return self.statement_removal(index) };
        let before = params.take_while(|param| param.name.span != name).last();
        let mut rest = params.skip_while(|param| param.name.span != name);
        match (before, rest.next(), rest.next()) {
            (_, Some(own), Some(next)) => self.place(index, Span { start: own.span.start, end: next.span.start }),
            (Some(before), Some(own), None) => self.place(index, Span { start: before.span.end, end: own.span.end }),
            _ => self.statement_removal(index),
        }
    }
}
