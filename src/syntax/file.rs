//! A file as a list of units, and how an edit changes that list.

use std::ops::Range;
use std::sync::Arc;

use ropey::Rope;

use super::lexer::Lexeme;
use super::scanner::{Extent, scan};
use super::shared_list::SharedList;
use super::statement;
use super::unit::Unit;
use crate::text::TextEdit;

#[derive(Debug, Default)]
pub(crate) struct File {
    /// Versions of a file share the units that their edits leave alone.
    units: SharedList<Arc<Unit>>,
    places: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    start: u32,
    end: u32,
    /// How much text, from `start` on, decided what the unit is.
    reach: u32,
}

/// A unit and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placed<'a> {
    pub(crate) unit: &'a Arc<Unit>,
    place: Place,
}

impl Placed<'_> {
    pub(crate) fn start(&self) -> usize {
        self.place.start as usize
    }

    pub(crate) fn end(&self) -> usize {
        self.place.end as usize
    }
}

impl File {
    pub(crate) fn parse(text: &str) -> File {
        let (mut file, mut lexemes) = (File::default(), Vec::new());
        while let Some(rest) = text.get(file.end()..).filter(|rest| !rest.is_empty()) {
            let extent = scan(rest, &mut lexemes);
            file.push(Arc::new(statement::parse(rest, &lexemes, &extent)), &extent);
        }
        file.units.tidy();
        file
    }

    /// In order. Their texts make up the file.
    pub(crate) fn units(&self) -> impl DoubleEndedIterator<Item = Placed<'_>> + ExactSizeIterator {
        self.units.iter().zip(&self.places).map(|(unit, &place)| Placed { unit, place })
    }

    pub(crate) fn placed(&self, index: usize) -> Placed<'_> {
        Placed { unit: &self.units[index], place: self.places[index] }
    }

    /// The index of the unit that holds `offset`. Between two on one line it is the one whose statement ends there.
    pub(crate) fn index_at(&self, offset: usize) -> Option<usize> {
        let index = self.places.partition_point(|place| place.start as usize <= offset).checked_sub(1)?;
        let ends_here =
            |&before: &usize| (self.places[before].start + self.units[before].span().end) as usize == offset;
        Some(index.checked_sub(1).filter(ends_here).unwrap_or(index))
    }

    /// The file after `edit`, which gave `text`.
    pub(crate) fn edited(&self, edit: &TextEdit, text: &Rope) -> File {
        let (from, old_end) = (edit.span.start as usize, edit.span.end as usize);
        let new_end = from + edit.text.len();
        let mut file =
            File { units: self.units.successor(), places: Vec::with_capacity(self.places.len() + 1) };
        let (mut window, mut lexemes) = (Window { rope: text, start: 0, text: String::new() }, Vec::new());
        while file.end() < text.len_bytes() {
            let start = file.end();
            // Where this place was before the edit. Inside the new text there is none.
            let was = if start >= new_end {
                Some(start - new_end + old_end)
            } else {
                (start < from).then_some(start)
            };
            let twin =
                was.and_then(|was| self.places.binary_search_by_key(&was, |place| place.start as usize).ok());
            let is_untouched =
                |place: &&Place| start >= new_end || place.start as usize + place.reach as usize <= from;
            let untouched =
                twin.map(|twin| twin..twin + self.places[twin..].iter().take_while(is_untouched).count());
            if let Some(untouched) = untouched.filter(|untouched| !untouched.is_empty()) {
                file.take_over(self, untouched);
                continue;
            }
            let (unit, extent) = window.read(start, &mut lexemes);
            let same = twin.map(|twin| &self.units[twin]).filter(|old| ***old == unit);
            file.push(same.cloned().unwrap_or_else(|| Arc::new(unit)), &extent);
        }
        file.units.tidy();
        file
    }

    fn end(&self) -> usize {
        self.places.last().map_or(0, |last| last.end as usize)
    }

    fn push(&mut self, unit: Arc<Unit>, extent: &Extent) {
        let start = self.end() as u32;
        self.places.push(Place { start, end: start + extent.len as u32, reach: extent.reach as u32 });
        self.units.push(unit);
    }

    /// Appends a run, which is not empty, of the units of the version before.
    fn take_over(&mut self, old: &File, indices: Range<usize>) {
        let (from, to) = (old.places[indices.start].start, self.end() as u32);
        let moved =
            |place: &Place| Place { start: place.start - from + to, end: place.end - from + to, ..*place };
        self.places.extend(old.places[indices.clone()].iter().map(moved));
        self.units.take_over(&old.units, indices);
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

    fn read(&mut self, start: usize, lexemes: &mut Vec<Lexeme>) -> (Unit, Extent) {
        loop {
            let rest = self.text.get(start - self.start..).unwrap_or_default();
            let is_whole = self.start + self.text.len() >= self.rope.len_bytes();
            let extent = scan(rest, lexemes);
            if is_whole || extent.reach <= rest.len() {
                return (statement::parse(rest, lexemes, &extent), extent);
            }
            let end = (start + Self::SMALLEST + 4 * rest.len()).min(self.rope.len_bytes());
            let chars = self.rope.byte_to_char(start)..self.rope.byte_to_char(end);
            (self.start, self.text) = (start, self.rope.slice(chars).to_string());
        }
    }
}
