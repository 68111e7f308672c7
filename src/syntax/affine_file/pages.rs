//! The units of a file in pages, which its versions share until an edit touches them.

use std::ops::Range;
use std::sync::Arc;

use super::rank::Rank;
use super::scanner;
use super::unit::{Form, Unit};

/// The most units on a page. An edit copies one page, and the list of pages.
const PAGE: usize = if cfg!(test) { 4 } else { 256 };

/// A unit, and how much text from its start on decided what it is.
#[derive(Clone, Debug)]
pub(super) struct ScannedUnit {
    pub(super) unit: Arc<Unit>,
    pub(super) reach: u32,
}

impl ScannedUnit {
    pub(super) fn new(unit: Unit, extent: &scanner::UnitExtent) -> ScannedUnit {
        ScannedUnit {
            unit: Arc::new(unit),
            reach: if extent.awaits_comment_end { u32::MAX } else { extent.reach as u32 },
        }
    }
}

/// A run of units, never empty. Its offsets count from its own start, so an edit above it leaves it as it is.
#[derive(Debug)]
pub(crate) struct Page {
    units: Box<[ScannedUnit]>,
    ranks: Box<[Rank]>,
    ends: Box<[u32]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Pages {
    pages: Vec<Arc<Page>>,
    /// One for each page, so that a search follows no pointer.
    extents: Vec<PageExtent>,
}

#[derive(Clone, Copy, Debug, Default)]
struct PageExtent {
    first_index: u32,
    start: u32,
    first_rank: Rank,
    units: u32,
    bytes: u32,
    /// The furthest reach of a unit, from the start of the page.
    reach: u32,
    has_import: bool,
}

/// A unit and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placed<'a> {
    pub(crate) unit: &'a Arc<Unit>,
    start: u32,
    end: u32,
    pub(super) reach: u32,
}

impl Placed<'_> {
    pub(crate) fn start(&self) -> usize {
        self.start as usize
    }

    pub(crate) fn end(&self) -> usize {
        self.end as usize
    }
}

impl Page {
    fn new(ranked: &[(Rank, ScannedUnit)]) -> (Arc<Page>, PageExtent) {
        let mut extent =
            PageExtent { first_rank: ranked[0].0, units: ranked.len() as u32, ..PageExtent::default() };
        let ends = ranked.iter().map(|(_, read)| {
            extent.reach = extent.reach.max(extent.bytes.saturating_add(read.reach));
            extent.has_import |= read.unit.form() == Form::Import;
            extent.bytes += read.unit.text().len() as u32;
            extent.bytes
        });
        let page = Page {
            ends: ends.collect(),
            ranks: ranked.iter().map(|(rank, _)| *rank).collect(),
            units: ranked.iter().map(|(_, read)| read.clone()).collect(),
        };
        (Arc::new(page), extent)
    }

    pub(crate) fn ranks(&self) -> &[Rank] {
        &self.ranks
    }

    pub(crate) fn units(&self) -> impl Iterator<Item = (Rank, &Arc<Unit>)> {
        self.ranks.iter().zip(&self.units).map(|(rank, read)| (*rank, &read.unit))
    }
}

impl Pages {
    pub(super) fn all(&self) -> &[Arc<Page>] {
        &self.pages
    }

    pub(super) fn len(&self) -> usize {
        self.extents.last().map_or(0, |last| (last.first_index + last.units) as usize)
    }

    /// The page of a unit, and its position there.
    #[inline]
    pub(super) fn locate(&self, index: usize) -> (usize, usize) {
        let page = self.extents.partition_point(|page| page.first_index as usize <= index).saturating_sub(1);
        (page, index - self.extents.get(page).map_or(0, |page| page.first_index as usize))
    }

    pub(super) fn placed(&self, index: usize) -> Placed<'_> {
        let (number, position) = self.locate(index);
        let (page, base) = (&self.pages[number], self.extents[number].start);
        let start = position.checked_sub(1).map_or(0, |before| page.ends[before]);
        let ScannedUnit { unit, reach } = &page.units[position];
        Placed { unit, start: base + start, end: base + page.ends[position], reach: *reach }
    }

    pub(super) fn imports(&self) -> impl Iterator<Item = Placed<'_>> {
        let pages = self.extents.iter().filter(|page| page.has_import);
        let units = pages.flat_map(|page| page.first_index..page.first_index + page.units);
        units.map(|index| self.placed(index as usize)).filter(|placed| placed.unit.form() == Form::Import)
    }

    pub(super) fn rank(&self, index: usize) -> Rank {
        let (page, position) = self.locate(index);
        self.pages[page].ranks[position]
    }

    pub(super) fn index_of(&self, rank: Rank) -> Option<usize> {
        let page = self.extents.partition_point(|page| page.first_rank <= rank).checked_sub(1)?;
        Some(self.extents[page].first_index as usize + self.pages[page].ranks.binary_search(&rank).ok()?)
    }

    /// The last unit that starts at `offset` or before it.
    pub(super) fn index_at(&self, offset: usize) -> Option<usize> {
        let page = self.extents.partition_point(|page| page.start as usize <= offset).checked_sub(1)?;
        let (PageExtent { first_index, start, .. }, ends) = (self.extents[page], &self.pages[page].ends);
        let position = ends.partition_point(|&end| (start + end) as usize <= offset).min(ends.len() - 1);
        Some(first_index as usize + position)
    }

    /// The first unit, from the one at `index` on, that depends on any text from `offset` on.
    pub(super) fn first_reaching(&self, index: usize, offset: usize) -> Option<usize> {
        let reaches = |start: usize, reach: u32| start.saturating_add(reach as usize) > offset;
        let pages = self.extents.iter().skip(self.locate(index).0);
        pages
            .filter(|page| reaches(page.start as usize, page.reach))
            .flat_map(|page| index.max(page.first_index as usize)..(page.first_index + page.units) as usize)
            .find(|&index| {
                let placed = self.placed(index);
                reaches(placed.start(), placed.reach)
            })
    }

    pub(super) fn splice(&mut self, replaced: Range<usize>, new: Vec<ScannedUnit>) {
        let (reranked, ranks) =
            Rank::assign(replaced.clone(), new.len(), self.len(), |index| self.rank(index));
        let first = self.locate(reranked.start).0;
        let mut end = self.pages.len().min(self.locate(reranked.end).0 + 1);
        let mut all: Vec<(Rank, ScannedUnit)> = (first..end).flat_map(|page| self.contents(page)).collect();
        let base = self.extents.get(first).map_or(0, |page| page.first_index as usize);
        all.splice(
            replaced.start - base..replaced.end - base,
            new.into_iter().map(|read| (Rank::START, read)),
        );
        all[reranked.start - base..].iter_mut().zip(ranks).for_each(|((old, _), rank)| *old = rank);
        if all.len() < PAGE / 2 && end < self.pages.len() {
            all.extend(self.contents(end));
            end += 1;
        }

        let size = all.len().div_ceil(all.len().div_ceil(PAGE).max(1)).max(1);
        let (pages, extents): (Vec<_>, Vec<_>) = all.chunks(size).map(Page::new).unzip();
        self.pages.splice(first..end, pages);
        self.extents.splice(first..end, extents);
        let mut next = (0, 0);
        for page in &mut self.extents {
            (page.first_index, page.start) = next;
            next = (page.first_index + page.units, page.start + page.bytes);
        }
    }

    fn contents(&self, page: usize) -> impl Iterator<Item = (Rank, ScannedUnit)> {
        self.pages[page].ranks.iter().copied().zip(self.pages[page].units.iter().cloned())
    }
}
