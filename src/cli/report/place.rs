//! Where a finding is, as reports give it.

use ropey::Rope;
use serde::Serialize;

use crate::text::Span;

#[derive(Clone, Copy)]
pub(in crate::cli) struct NamedText<'a> {
    pub(in crate::cli) name: &'a str,
    pub(in crate::cli) text: &'a Rope,
}

/// Lines and columns count from 1, columns in characters. The end is just after the last character.
#[derive(Clone, Copy, Serialize)]
pub(in crate::cli) struct Region {
    pub(in crate::cli) line: usize,
    pub(in crate::cli) column: usize,
    pub(super) end_line: usize,
    pub(super) end_column: usize,
}

impl Region {
    pub(in crate::cli) fn of(text: &Rope, span: Span) -> Region {
        let place = |offset: u32| {
            let character = text.byte_to_char((offset as usize).min(text.len_bytes()));
            let line = text.char_to_line(character);
            (line + 1, character - text.line_to_char(line) + 1)
        };
        let ((line, column), (end_line, end_column)) = (place(span.start), place(span.end));
        Region { line, column, end_line, end_column }
    }
}
