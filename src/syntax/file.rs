//! A file as a list of units, and how an edit changes that list.

use std::sync::Arc;

use ropey::Rope;

use super::lexer::Lexeme;
use super::scanner::{Extent, scan};
use super::statement;
use super::unit::Unit;
use crate::text::TextEdit;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct File {
    units: Vec<Placed>,
}

/// A unit and where it is. Versions of a file share the units that their edits leave alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Placed {
    pub(crate) unit: Arc<Unit>,
    start: u32,
    len: u32,
    /// How much text, from `start` on, decided what the unit is.
    reach: u32,
}

impl Placed {
    pub(crate) fn start(&self) -> usize {
        self.start as usize
    }

    pub(crate) fn end(&self) -> usize {
        (self.start + self.len) as usize
    }

    fn read(text: &str, start: usize, lexemes: &[Lexeme], extent: &Extent) -> Placed {
        let unit = Arc::new(statement::parse(text.get(..extent.len).unwrap_or(text), lexemes, extent));
        Placed { unit, start: start as u32, len: extent.len as u32, reach: extent.reach as u32 }
    }

    fn moved_to(&self, start: usize) -> Placed {
        Placed { start: start as u32, ..self.clone() }
    }
}

impl File {
    pub(crate) fn parse(text: &str) -> File {
        let (mut units, mut lexemes, mut start) = (Vec::new(), Vec::new(), 0);
        while let Some(rest) = text.get(start..).filter(|rest| !rest.is_empty()) {
            let extent = scan(rest, &mut lexemes);
            units.push(Placed::read(rest, start, &lexemes, &extent));
            start += extent.len;
        }
        File { units }
    }

    /// In order. Their texts make up the file.
    pub(crate) fn units(&self) -> &[Placed] {
        &self.units
    }

    /// The index of the unit that holds `offset`. Between two on one line it is the one whose statement ends there.
    pub(crate) fn index_at(&self, offset: usize) -> Option<usize> {
        let index = self.units.partition_point(|placed| placed.start() <= offset).checked_sub(1)?;
        let ends_here = |before: &usize| {
            let placed = &self.units[*before];
            placed.start() + placed.unit.span().end as usize == offset
        };
        Some(index.checked_sub(1).filter(ends_here).unwrap_or(index))
    }

    /// The file after `edit`, which gave `text`.
    pub(crate) fn edited(&self, edit: &TextEdit, text: &Rope) -> File {
        let (from, old_end) = (edit.span.start as usize, edit.span.end as usize);
        let new_end = from + edit.text.len();
        let mut units = Vec::with_capacity(self.units.len() + 1);
        let mut window = Window { rope: text, start: 0, text: String::new() };
        let (mut old, mut start, mut lexemes) = (&self.units[..], 0, Vec::new());
        while start < text.len_bytes() {
            // Where this place was before the edit. Inside the new text there is none.
            let was = if start >= new_end {
                Some(start - new_end + old_end)
            } else {
                (start < from).then_some(start)
            };
            while let (Some(was), [first, rest @ ..]) = (was, old)
                && first.start() < was
            {
                old = rest;
            }
            let twin = old.first().filter(|twin| Some(twin.start()) == was);
            if let Some(twin) = twin.filter(|_| start >= new_end) {
                units.extend(old.iter().map(|placed| placed.moved_to(placed.start() - twin.start() + start)));
                break;
            }
            let placed = match twin {
                Some(twin) if twin.start() + (twin.reach as usize) <= from => twin.clone(),
                _ => {
                    let mut placed = window.read(start, &mut lexemes);
                    if let Some(twin) = twin.filter(|twin| twin.unit == placed.unit) {
                        placed.unit = twin.unit.clone();
                    }
                    placed
                }
            };
            start = placed.end();
            units.push(placed);
        }
        File { units }
    }
}

/// A part of the rope as one string, widened whenever the scanner looks past its end.
struct Window<'a> {
    rope: &'a Rope,
    start: usize,
    text: String,
}

impl Window<'_> {
    const SMALLEST: usize = 1024;

    fn read(&mut self, start: usize, lexemes: &mut Vec<Lexeme>) -> Placed {
        loop {
            let rest = self.text.get(start - self.start..).unwrap_or_default();
            let is_whole = self.start + self.text.len() >= self.rope.len_bytes();
            let extent = scan(rest, lexemes);
            if is_whole || extent.reach <= rest.len() {
                return Placed::read(rest, start, lexemes, &extent);
            }
            let end = (start + Self::SMALLEST + 4 * rest.len()).min(self.rope.len_bytes());
            let chars = self.rope.byte_to_char(start)..self.rope.byte_to_char(end);
            (self.start, self.text) = (start, self.rope.slice(chars).to_string());
        }
    }
}
