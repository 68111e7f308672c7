//! Places in a text, and changes to it. Every offset counts UTF-8 bytes.

mod file;
mod shorten;

use std::ops::Range;

pub use file::{FilePath, FileSpan, FileText};
use itertools::Itertools;
use ropey::Rope;
pub(crate) use shorten::{one_line, shortened};

/// A half-open run of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Files are limited to far less than 4 GiB, so offsets fit.
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    pub fn empty_at(offset: usize) -> Span {
        Span::new(offset, offset)
    }

    /// A line that counts from 0, without its line end.
    pub fn of_line(text: &Rope, line: usize) -> Option<Span> {
        let content = text.get_line(line)?;
        let backwards = content.bytes_at(content.len_bytes()).reversed();
        let line_end = backwards.take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let start = text.line_to_byte(line);
        Some(Span::new(start, start + content.len_bytes() - line_end))
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        self.end.saturating_sub(self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Turns a span relative to a unit into one relative to what holds the unit at `base`.
    pub fn shifted(self, base: usize) -> Span {
        Span::new(self.start as usize + base, self.end as usize + base)
    }

    /// A cursor just after the last character still touches the span.
    pub fn touches(self, offset: usize) -> bool {
        self.start as usize <= offset && offset <= self.end as usize
    }

    pub fn meets(self, other: Span) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    pub fn cover(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span::new(range.start, range.end)
    }
}

/// Puts `text` in the place of `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEdit {
    pub span: Span,
    pub text: String,
}

impl TextEdit {
    pub fn replace(span: Span, text: impl Into<String>) -> TextEdit {
        TextEdit { span, text: text.into() }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> TextEdit {
        TextEdit::replace(Span::empty_at(offset), text)
    }

    pub fn delete(span: Span) -> TextEdit {
        TextEdit::replace(span, "")
    }

    /// The one edit that turns `old` into `new`, and leaves alone what they start and end with.
    pub fn between(old: &str, new: &str) -> TextEdit {
        let can_cut = |text: &str, at: usize| {
            text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
        };
        let same_start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let start = (0..=same_start).rfind(|&at| can_cut(old, at) && can_cut(new, at)).unwrap_or(0);
        let ends = old[start..].bytes().rev().zip(new[start..].bytes().rev());
        let kept = (0..=ends.take_while(|(a, b)| a == b).count())
            .rfind(|&kept| can_cut(old, old.len() - kept) && can_cut(new, new.len() - kept))
            .unwrap_or(0);
        TextEdit::replace(Span::new(start, old.len() - kept), &new[start..new.len() - kept])
    }

    /// The span is clamped to the text.
    pub fn applied_to(&self, text: &Rope) -> Rope {
        let char_at = |offset: u32| text.byte_to_char((offset as usize).min(text.len_bytes()));
        let start = char_at(self.span.start);
        let mut edited = text.clone();
        edited.remove(start..char_at(self.span.end).max(start));
        edited.insert(start, &self.text);
        edited
    }
}

/// The text after edits that do not overlap. The lines that they add end as the text's own do.
pub fn apply(text: &Rope, edits: &[TextEdit]) -> String {
    let line_end = line_end(text.bytes());
    let text = text.to_string();
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for edit in edits.iter().sorted_by_key(|edit| edit.span) {
        result += text.get(done..edit.span.start as usize).unwrap_or_default();
        result += &with_line_ends(&edit.text, line_end);
        done = done.max(edit.span.end as usize);
    }
    result + text.get(done..).unwrap_or_default()
}

pub fn with_line_ends(text: &str, line_end: &str) -> String {
    text.replace("\r\n", "\n").replace(['\r', '\n'], line_end)
}

/// How a text ends its lines: as its first line that is not blank does, since formatting drops blank ones above it.
pub(crate) fn line_end(text: impl Iterator<Item = u8> + Clone) -> &'static str {
    fn first(bytes: impl Iterator<Item = u8>) -> Option<&'static str> {
        let mut rest = bytes.skip_while(|byte| !matches!(byte, b'\r' | b'\n'));
        Some(match (rest.next()?, rest.next()) {
            (b'\r', Some(b'\n')) => "\r\n",
            (b'\r', _) => "\r",
            _ => "\n",
        })
    }
    let is_blank = |byte: &u8| byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(byte);
    first(text.clone().skip_while(is_blank)).or_else(|| first(text)).unwrap_or("\n")
}

pub(crate) fn count_line_ends(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_lines_end_as_the_others_do() {
        for end in ["\n", "\r\n", "\r"] {
            let edited = apply(&Rope::from(format!("a{end}b")), &[TextEdit::insert(0, "x\ny\r\n")]);
            assert_eq!(edited, ["x", "y", "a", "b"].join(end));
        }
    }
}
