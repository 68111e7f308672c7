//! Converts between byte offsets and the protocol's lines and columns. A place past the end means the end.

use ropey::Rope;
use tower_lsp::lsp_types::{self as lsp, Position, PositionEncodingKind};

use crate::ide::findings::with_line_ends;
use crate::text::{Span, TextEdit, line_end};

/// What the columns of a position count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first of the client's encodings that we support, or else UTF-16.
    pub(super) fn choose(offered: &[PositionEncodingKind]) -> Encoding {
        let known = |kind| {
            [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32].into_iter().find(|one| one.kind() == kind)
        };
        offered.iter().cloned().find_map(known).unwrap_or_default()
    }

    pub(super) fn kind(self) -> PositionEncodingKind {
        match self {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
            Encoding::Utf32 => PositionEncodingKind::UTF32,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Positions<'a> {
    pub(super) text: &'a Rope,
    pub(super) encoding: Encoding,
}

impl Positions<'_> {
    /// A column inside a character means its start.
    pub(super) fn offset(self, position: Position) -> usize {
        let Some(span) = Span::of_line(self.text, position.line as usize) else {
            return self.text.len_bytes();
        };
        let (line, column) = (self.text.byte_slice(span.range()), position.character as usize);
        let chars = match self.encoding {
            Encoding::Utf8 => line.byte_to_char(column.min(line.len_bytes())),
            Encoding::Utf16 => line.utf16_cu_to_char(column.min(line.len_utf16_cu())),
            Encoding::Utf32 => column.min(line.len_chars()),
        };
        span.start as usize + line.char_to_byte(chars)
    }

    pub(super) fn span(self, range: lsp::Range) -> Span {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        Span::new(start.min(end), start.max(end))
    }

    pub(super) fn position(self, offset: usize) -> Position {
        let offset = offset.min(self.text.len_bytes());
        let line = self.text.byte_to_line(offset);
        Position::new(line as u32, self.width(self.text.line_to_byte(line), offset))
    }

    pub(super) fn range(self, span: Span) -> lsp::Range {
        lsp::Range::new(self.position(span.start as usize), self.position(span.end as usize))
    }

    /// In a file with CRLF, the line feeds that the edits insert become CRLF too.
    pub(super) fn edits(self, edits: &[TextEdit]) -> Vec<lsp::TextEdit> {
        let line_end = line_end(self.text.bytes());
        let convert =
            |edit: &TextEdit| lsp::TextEdit::new(self.range(edit.span), with_line_ends(&edit.text, line_end));
        edits.iter().map(convert).collect()
    }

    fn width(self, start: usize, end: usize) -> u32 {
        let text = self.text;
        if self.encoding == Encoding::Utf8 || text.len_bytes() == text.len_chars() {
            return (end - start) as u32;
        }
        let (start, end) = (text.byte_to_char(start), text.byte_to_char(end));
        match self.encoding {
            Encoding::Utf16 => (text.char_to_utf16_cu(end) - text.char_to_utf16_cu(start)) as u32,
            _ => (end - start) as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_in_the_chosen_encoding() {
        let text = Rope::from("a\r\né😀x\rb");
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3), (Encoding::Utf32, 2)] {
            let positions = Positions { text: &text, encoding };
            assert_eq!(positions.position(9), Position::new(1, column));
            assert_eq!(positions.offset(Position::new(1, column)), 9);
            assert_eq!(
                positions.offset(Position::new(1, column - 1)),
                5,
                "inside the emoji, or at its start"
            );
            assert_eq!(positions.offset(Position::new(0, 99)), 1, "before the line end");
            assert_eq!(positions.offset(Position::new(99, 0)), 12);
        }
    }

    /// Another dependency could switch on ropey's `unicode_lines`.
    #[test]
    fn only_the_protocols_line_ends_end_lines() {
        assert_eq!(Rope::from("a\u{b}\u{c}\u{85}\u{2028}\u{2029}b").len_lines(), 1);
        assert_eq!(Rope::from("a\nb\r\nc\rd").len_lines(), 4);
    }
}
