//! The table of `#name = ...` and `!name = ...` definitions. It holds no offsets, so it outlives every edit
//! that leaves the definitions alone; an entry is known by its number in the file.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entries::{Alias, AliasEntry, PageEntries};
use super::pages::Page;

pub(super) fn entries_of(pages: &[Arc<Page>]) -> impl Iterator<Item = &AliasEntry> {
    pages.iter().flat_map(|page| page.entries.iter()).map(|(_, entry)| entry)
}

#[derive(Debug, Default)]
pub(crate) struct Aliases {
    /// The entries of each page that has any, with how many entries the file has up to that page's end.
    runs: Vec<(usize, PageEntries)>,
    /// Shared by the versions that differ only in values.
    names: Arc<OnceLock<Names>>,
}

#[derive(Debug, Default)]
struct Names {
    by_name: FxHashMap<Arc<str>, SmallVec<[u32; 4]>>,
    /// Each alias that takes the name of an earlier one in its chunk, with that one.
    retaken: Vec<(usize, usize)>,
    markers: Vec<usize>,
    rulers: Vec<usize>,
}

/// Two tables are the same, except that the entries `old` of one are the entries `new` of the other.
pub(crate) struct AliasChange {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
    pub(crate) has_marker: bool,
}

impl Aliases {
    /// `namesake` is an earlier table that differs only in the aliases' values, and whose index of names is reused.
    pub(super) fn new(pages: &[Arc<Page>], namesake: Option<&Aliases>) -> Aliases {
        let runs = pages.iter().filter(|page| !page.entries.is_empty()).scan(0, |end, page| {
            *end += page.entries.len();
            Some((*end, page.entries.clone()))
        });
        Aliases { runs: runs.collect(), names: namesake.map(|other| other.names.clone()).unwrap_or_default() }
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| {
            let mut names = Names::default();
            names.by_name.reserve(self.len());
            for (number, (_, entry)) in self.runs.iter().flat_map(|(_, run)| run.iter()).enumerate() {
                match entry {
                    AliasEntry::Alias(alias) => {
                        let numbers = names.by_name.entry(alias.name.clone()).or_default();
                        let earlier = numbers.last().map(|&earlier| earlier as usize);
                        let earlier = earlier.filter(|earlier| names.markers.last() < Some(earlier));
                        names.retaken.extend(earlier.map(|earlier| (number, earlier)));
                        numbers.push(number as u32);
                    }
                    AliasEntry::Marker => names.markers.push(number),
                    AliasEntry::Ruler => names.rulers.push(number),
                }
            }
            names
        })
    }

    pub(crate) fn change_from(&self, old: &Aliases) -> AliasChange {
        let is_shared = |(a, b): &(&(usize, PageEntries), &(usize, PageEntries))| Arc::ptr_eq(&a.1, &b.1);
        let length = |((_, run), _): (&(usize, PageEntries), _)| run.len();
        let mut prefix: usize = old.runs.iter().zip(&self.runs).take_while(is_shared).map(length).sum();
        let shorter = old.len().min(self.len());
        prefix += (prefix..shorter).take_while(|&number| old.entry(number) == self.entry(number)).count();
        let shared = old.runs.iter().rev().zip(self.runs.iter().rev()).take_while(is_shared);
        let mut suffix = shared.map(length).sum::<usize>().min(shorter - prefix);
        let is_same = |back: &usize| old.entry(old.len() - 1 - back) == self.entry(self.len() - 1 - back);
        suffix += (suffix..shorter - prefix).take_while(is_same).count();
        let has_marker = [old, self].iter().any(|table| {
            (prefix..table.len() - suffix).any(|number| table.entry(number) == Some(&AliasEntry::Marker))
        });
        AliasChange { old: prefix..old.len() - suffix, new: prefix..self.len() - suffix, has_marker }
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.last().map_or(0, |(end, _)| *end)
    }

    fn entry(&self, number: usize) -> Option<&AliasEntry> {
        let (end, run) = self.runs.get(self.runs.partition_point(|(end, _)| *end <= number))?;
        Some(&run[number + run.len() - end].1)
    }

    pub(crate) fn get(&self, number: usize) -> Option<&Arc<Alias>> {
        match self.entry(number)? {
            AliasEntry::Alias(alias) => Some(alias),
            AliasEntry::Marker | AliasEntry::Ruler => None,
        }
    }

    /// Each alias that takes the name of an earlier one in its chunk, with that one.
    pub(crate) fn retaken(&self) -> &[(usize, usize)] {
        &self.names().retaken
    }

    /// The definitions of `name` among some entries.
    pub(crate) fn named(
        &self,
        name: &str,
        numbers: Range<usize>,
    ) -> impl Iterator<Item = (usize, &Arc<Alias>)> {
        let all = self.names().by_name.get(name).map_or(&[][..], |all| all);
        let from_start =
            all[all.partition_point(|&n| (n as usize) < numbers.start)..].iter().map(|&n| n as usize);
        from_start.take_while(move |&n| n < numbers.end).filter_map(|n| Some((n, self.get(n)?)))
    }

    pub(crate) fn within(&self, numbers: Range<usize>) -> impl Iterator<Item = (usize, &Arc<Alias>)> {
        numbers.filter_map(|number| Some((number, self.get(number)?)))
    }

    /// The entries that are markers.
    pub(super) fn markers(&self) -> &[usize] {
        &self.names().markers
    }

    /// The entries of the chunk that holds the place before entry `before`.
    pub(crate) fn chunk(&self, before: usize) -> Range<usize> {
        let markers = &self.names().markers;
        let next = markers.partition_point(|&marker| marker < before);
        let start = next.checked_sub(1).map_or(0, |last| markers[last] + 1);
        start..markers.get(next).copied().unwrap_or(self.len())
    }

    /// The latest definition of `name` before entry `before`, in its chunk.
    pub(crate) fn visible(&self, name: &str, before: usize) -> Option<(usize, &Arc<Alias>)> {
        let numbers = self.names().by_name.get(name)?;
        let number = numbers[numbers.partition_point(|&n| (n as usize) < before).checked_sub(1)?] as usize;
        (number >= self.chunk(before).start).then_some((number, self.get(number)?))
    }

    /// As [`Aliases::visible`], or else the next definition in the chunk: locations are defined after their uses.
    pub(crate) fn meant(&self, name: &str, before: usize) -> Option<usize> {
        self.visible(name, before).map(|(number, _)| number).or_else(|| {
            let numbers = self.names().by_name.get(name)?;
            let next = *numbers.get(numbers.partition_point(|&n| (n as usize) < before))? as usize;
            (next < self.chunk(before).end).then_some(next)
        })
    }

    /// Whether a ruler, which may be meant as a marker, lies between two entries.
    pub(crate) fn are_ruled_apart(&self, earlier: usize, later: usize) -> bool {
        let rulers = &self.names().rulers;
        let next = rulers.get(rulers.partition_point(|&ruler| ruler < earlier));
        next.is_some_and(|&ruler| ruler < later)
    }
}
