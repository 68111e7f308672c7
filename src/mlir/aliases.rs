//! The table of `#name = ...` and `!name = ...` definitions. It holds no offsets, so it outlives every edit
//! that leaves the definitions alone; an entry is known by its number in the file.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lexer::{Scanner, Token};
use super::pages::{Line, Page};
use super::statement::{Role, Shape};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Alias {
    pub(crate) name: Arc<str>,
    /// The text after the `=`.
    pub(crate) value: Arc<str>,
    /// Whether the value is one map or set literal.
    pub(crate) is_literal: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Entry {
    Alias(Arc<Alias>),
    /// No alias before it is visible after it.
    Marker,
    /// An alias before it may be defined again after it.
    Ruler,
}

pub(super) fn add_entries(line: Line, entries: &mut Vec<(usize, Entry)>) {
    match line.shape() {
        Shape::Marker => entries.push((line.start(), Entry::Marker)),
        Shape::Alias => entries.push((line.start(), Entry::Alias(Arc::new(read_alias(line.text()))))),
        _ => {}
    }
    let rulers = line.names().filter(|name| name.role == Role::Ruler);
    entries.extend(rulers.map(|ruler| (ruler.start, Entry::Ruler)));
}

fn read_alias(text: &str) -> Alias {
    let mut scanner = Scanner::new(text);
    scanner.next();
    let name = scanner.slice().into();
    scanner.next();
    let mut is_literal = scanner.next_solid() == Some(Token::Literal);
    let mut value = scanner.start()..scanner.start() + scanner.slice().len();
    while scanner.next_solid().is_some() {
        (is_literal, value.end) = (false, scanner.start() + scanner.slice().len());
    }
    Alias { name, value: text.get(value).unwrap_or_default().into(), is_literal }
}

pub(super) fn entries_of(pages: &[Arc<Page>]) -> impl Iterator<Item = &Entry> {
    pages.iter().flat_map(|page| &page.entries).map(|(_, entry)| entry)
}

#[derive(Debug, Default)]
pub(crate) struct Aliases {
    entries: Vec<Entry>,
    by_name: FxHashMap<Arc<str>, SmallVec<[u32; 4]>>,
    markers: Vec<usize>,
    rulers: Vec<usize>,
}

impl Aliases {
    pub(super) fn new<'a>(entries: impl Iterator<Item = &'a Entry>) -> Aliases {
        let mut aliases = Aliases { entries: entries.cloned().collect(), ..Aliases::default() };
        aliases.by_name.reserve(aliases.entries.len());
        for (number, entry) in aliases.entries.iter().enumerate() {
            match entry {
                Entry::Alias(alias) => {
                    aliases.by_name.entry(alias.name.clone()).or_default().push(number as u32)
                }
                Entry::Marker => aliases.markers.push(number),
                Entry::Ruler => aliases.rulers.push(number),
            }
        }
        aliases
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn get(&self, number: usize) -> Option<&Arc<Alias>> {
        match self.entries.get(number)? {
            Entry::Alias(alias) => Some(alias),
            Entry::Marker | Entry::Ruler => None,
        }
    }

    pub(crate) fn within(&self, numbers: Range<usize>) -> impl Iterator<Item = (usize, &Arc<Alias>)> {
        numbers.filter_map(|number| Some((number, self.get(number)?)))
    }

    /// The entries of the chunk that holds the place before entry `before`.
    pub(crate) fn chunk(&self, before: usize) -> Range<usize> {
        let next = self.markers.partition_point(|&marker| marker < before);
        let start = next.checked_sub(1).map_or(0, |last| self.markers[last] + 1);
        start..self.markers.get(next).copied().unwrap_or(self.entries.len())
    }

    /// The latest definition of `name` before entry `before`, in its chunk.
    pub(crate) fn visible(&self, name: &str, before: usize) -> Option<(usize, &Arc<Alias>)> {
        let numbers = self.by_name.get(name)?;
        let number = numbers[numbers.partition_point(|&n| (n as usize) < before).checked_sub(1)?] as usize;
        (number >= self.chunk(before).start).then_some((number, self.get(number)?))
    }

    /// As [`Aliases::visible`], or else the next definition in the chunk: locations are defined after their uses.
    pub(crate) fn meant(&self, name: &str, before: usize) -> Option<usize> {
        self.visible(name, before).map(|(number, _)| number).or_else(|| {
            let numbers = self.by_name.get(name)?;
            let next = *numbers.get(numbers.partition_point(|&n| (n as usize) < before))? as usize;
            (next < self.chunk(before).end).then_some(next)
        })
    }

    /// Whether a ruler, which may be meant as a marker, lies between two entries.
    pub(crate) fn are_ruled_apart(&self, earlier: usize, later: usize) -> bool {
        let next = self.rulers.get(self.rulers.partition_point(|&ruler| ruler < earlier));
        next.is_some_and(|&ruler| ruler < later)
    }
}
