//! Reads units from a rope, and copies no more of it than they need.

use ropey::Rope;

use super::lexer::Lexeme;
use super::pages::ScannedUnit;
use super::scanner::scan;
use super::statement;

const SMALLEST: usize = 1024;

/// A part of the rope as one string, widened whenever the scanner looks past its end.
pub(super) struct Window<'a> {
    rope: &'a Rope,
    start: usize,
    text: String,
    lexemes: Vec<Lexeme>,
    /// Whether it is known that no `*/` lies beyond the window.
    is_past_comment_ends: bool,
}

impl<'a> Window<'a> {
    pub(super) fn new(rope: &'a Rope) -> Self {
        Window { rope, start: 0, text: String::new(), lexemes: Vec::new(), is_past_comment_ends: false }
    }

    /// The unit at `start`, which is after all that were read before.
    pub(super) fn read(&mut self, start: usize) -> ScannedUnit {
        loop {
            let rest = self.text.get(start - self.start..).unwrap_or_default();
            let (extent, end) = (scan(rest, &mut self.lexemes), start + rest.len());
            let mut needed = (extent.reach > rest.len()).then_some(start + SMALLEST + 4 * rest.len());
            if extent.awaits_comment_end && !self.is_past_comment_ends {
                let comment_end = comment_end(self.rope, end.saturating_sub(1));
                self.is_past_comment_ends = comment_end.is_none();
                needed = needed.max(comment_end.map(|end| end + SMALLEST + rest.len()));
            }
            let Some(needed) = needed.filter(|_| end < self.rope.len_bytes()) else {
                return ScannedUnit::new(statement::parse(rest, &self.lexemes, &extent), &extent);
            };
            let chars =
                self.rope.byte_to_char(start)..self.rope.byte_to_char(needed.min(self.rope.len_bytes()));
            (self.start, self.text) = (start, self.rope.slice(chars).into());
        }
    }
}

/// Where the first `*/` from `from` on is.
fn comment_end(rope: &Rope, from: usize) -> Option<usize> {
    let (chunks, mut base, ..) = rope.chunks_at_byte(from);
    let (finder, mut ended_in_star) = (memchr::memmem::Finder::new("*/"), false);
    for chunk in chunks {
        if ended_in_star && chunk.starts_with('/') {
            return Some(base - 1);
        }
        let skipped = from.saturating_sub(base);
        if let Some(at) = finder.find(&chunk.as_bytes()[skipped..]) {
            return Some(base + skipped + at);
        }
        (base, ended_in_star) = (base + chunk.len(), chunk.ends_with('*'));
    }
    None
}

#[test]
fn a_comment_ends_at_any_distance_or_not_at_all() {
    for distance in 900..2100 {
        let text = format!("/*{}*/ show 1\n/*\nshow 2", "\n".repeat(distance));
        let (rope, first) = (Rope::from_str(&text), distance + "/**/ show 1\n".len());
        let mut window = Window::new(&rope);
        assert_eq!(window.read(0).unit.text().len(), first);
        assert_eq!(window.read(first).reach, u32::MAX);
    }
}
