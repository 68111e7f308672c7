//! A file as a list of units, and how an edit changes that list.
//!
//! A *unit* is one statement with its comments. Its *reach* is how much text the scanner looked at to find its end, which
//! includes the start of the next line: that might have been `.on([4])`. After an edit, a unit is kept if it starts where
//! a unit is expected, and the edit lies before it or beyond its reach. Anything else is read again.
//!
//! ```text
//! bytes  0..7    #a = 1    looks into the next line, but not as far as the `4` at byte 25
//! bytes  7..20   #b = (2 + 3)
//! bytes 20..27   show 4
//! ```
//!
//! Changing the `4` leaves `#a` alone. `#b` looked at that line, so it is read again, but comes out the same and the old
//! unit is kept, with all that is known of it. Only `show` is new. Reading stops at the first unit after the edit that
//! starts where an old one did, and all from there on are kept: their spans count from their own start.

use std::sync::Arc;

use ropey::Rope;

use super::pages::{Page, Pages, Placed, ScannedUnit};
use super::rank::Rank;
use super::scanner::scan;
use super::statement;
use super::window::Window;
use crate::text::TextEdit;

/// Versions of a file share the units that their edits leave alone.
#[derive(Debug, Default)]
pub(crate) struct File(Pages);

impl File {
    pub(crate) fn parse(text: &str) -> File {
        let (mut units, mut lexemes, mut start) = (Vec::new(), Vec::new(), 0);
        while let Some(rest) = text.get(start..).filter(|rest| !rest.is_empty()) {
            let extent = scan(rest, &mut lexemes);
            if extent.awaits_comment_end {
                // Every later comment would search to the end of the text again.
                let rope = Rope::from_str(text);
                let mut window = Window::new(&rope);
                while start < text.len() {
                    units.push(window.read(start));
                    start += units.last().map_or(text.len(), |read| read.unit.text().len());
                }
                break;
            }
            units.push(ScannedUnit::new(statement::parse(rest, &lexemes, &extent), &extent));
            start += extent.len;
        }
        let mut pages = Pages::default();
        pages.splice(0..0, units);
        File(pages)
    }

    /// In order. Their texts make up the file.
    pub(crate) fn units(&self) -> impl DoubleEndedIterator<Item = Placed<'_>> + ExactSizeIterator {
        (0..self.0.len()).map(|index| self.placed(index))
    }

    /// Without a look at the pages that have none, since it is asked after every edit.
    pub(crate) fn imports(&self) -> impl Iterator<Item = Placed<'_>> {
        self.0.imports()
    }

    pub(crate) fn placed(&self, index: usize) -> Placed<'_> {
        self.0.placed(index)
    }

    pub(crate) fn pages(&self) -> &[Arc<Page>] {
        self.0.all()
    }

    /// The page of a unit, and its position there.
    #[inline]
    pub(crate) fn locate(&self, index: usize) -> (usize, usize) {
        self.0.locate(index)
    }

    pub(crate) fn rank(&self, index: usize) -> Rank {
        self.0.rank(index)
    }

    pub(crate) fn index_of(&self, rank: Rank) -> Option<usize> {
        self.0.index_of(rank)
    }

    /// The index of the unit that holds `offset`. Between two on one line it is the one whose statement ends there.
    pub(crate) fn index_at(&self, offset: usize) -> Option<usize> {
        let index = self.0.index_at(offset)?;
        let ends_here = |&before: &usize| {
            let before = self.placed(before);
            before.start() + before.unit.span().end as usize == offset
        };
        Some(index.checked_sub(1).filter(ends_here).unwrap_or(index))
    }

    /// The file after `edit`, which gave `text`.
    pub(crate) fn edited(&self, edit: &TextEdit, text: &Rope) -> File {
        let (from, old_end) = (edit.span.start as usize, edit.span.end as usize);
        let (new_end, count) = (from + edit.text.len(), self.0.len());
        let mut window = Window::new(text);
        // The units in `fresh` replace the old ones from `kept` on.
        let (mut splices, mut fresh, mut kept, mut start) = (Vec::new(), Vec::new(), 0, 0);
        while start < text.len_bytes() {
            // Where this place was before the edit. Inside the new text there is none.
            let was = if start >= new_end {
                Some(start - new_end + old_end)
            } else {
                (start < from).then_some(start)
            };
            let twin = was.and_then(|was| self.0.index_at(was).filter(|&at| self.placed(at).start() == was));
            let untouched = twin.map(|twin| {
                twin..if start >= new_end {
                    count
                } else {
                    self.0.first_reaching(twin, from).unwrap_or(count)
                }
            });
            let untouched = match untouched.filter(|untouched| !untouched.is_empty()) {
                Some(untouched) => untouched,
                None => {
                    let mut read = window.read(start);
                    let same = twin.filter(|&twin| *self.placed(twin).unit == read.unit);
                    match same {
                        Some(twin) if self.placed(twin).reach == read.reach => twin..twin + 1,
                        _ => {
                            read.unit = same.map_or(read.unit, |twin| self.placed(twin).unit.clone());
                            start += read.unit.text().len();
                            fresh.push(read);
                            continue;
                        }
                    }
                }
            };
            splices.push((kept..untouched.start, std::mem::take(&mut fresh)));
            start += self.placed(untouched.end - 1).end() - self.placed(untouched.start).start();
            kept = untouched.end;
        }
        splices.push((kept..count, fresh));
        let mut pages = self.0.clone();
        for (replaced, units) in splices.into_iter().rev() {
            if !(replaced.is_empty() && units.is_empty()) {
                pages.splice(replaced, units);
            }
        }
        File(pages)
    }
}
