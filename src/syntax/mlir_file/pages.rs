//! A file as a list of *pages*: runs of whole statements that versions share until an edit touches them.
//!
//! After an edit, reading starts one page before it, since a statement's end depends on what follows. It stops at the first
//! old boundary between pages at which a statement ends again, in the same [`Preamble`]. So a digit typed into page 7 of 100
//! reads pages 6 and 7, and the other 98 are shared. An edit that changes how later text reads, as a new `RUN:` line does,
//! goes on through 1, 2, 4, ... more pages.
//!
//! A *unit* is a function with what follows it up to the next, and a *chunk* is what lies between two `// -----`.

use std::ops::Range;
use std::sync::Arc;

use super::entries::{AliasEntry, PageEntries, read_alias};
use super::lexer::Scanner;
use super::preamble::Preamble;
use super::statement::{self, Mention, Role, Statement, StatementKind};
use super::triton::PageEncodings;
use crate::text::Span;

/// A page ends before the first function or alias after this many bytes, or inside a function after twice
/// as many. Few pages make a version cheap to copy...
const FRESH_PAGE: usize = if cfg!(test) { 1 << 9 } else { 1 << 15 };
/// ...and small ones where the user types make it cheap to check, since a keystroke checks its whole page again.
const EDITED_PAGE: usize = if cfg!(test) { 1 << 6 } else { 1 << 10 };
/// The reader looks two statements ahead. With more than that on a page, it never looks past the next page.
const MIN_STATEMENTS: usize = 4;

/// Offsets in a page count from its start.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Page {
    pub(crate) text: Box<str>,
    pub(crate) statements: Box<[Statement]>,
    pub(crate) mentions: Box<[Mention]>,
    /// What the page adds to the file's table of aliases, and where.
    pub(crate) entries: PageEntries,
    pub(crate) starts_unit: bool,
    pub(super) encodings: PageEncodings,
    /// The state of the reader at the end of the page.
    preamble: Preamble,
}

/// The position of a statement in the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StatementId {
    pub(crate) page: usize,
    pub(crate) index: usize,
}

impl StatementId {
    pub(crate) fn start_of(page: usize) -> StatementId {
        StatementId { page, index: 0 }
    }
}

/// A statement together with its page.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    page: &'a Page,
    /// The offset of the page in the file.
    base: usize,
    pub(crate) place: StatementId,
}

/// A mention together with its text.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Name<'a> {
    pub(crate) role: Role,
    pub(crate) text: &'a str,
    pub(crate) start: usize,
    pub(crate) is_in_type: bool,
}

impl Name<'_> {
    pub(crate) fn span(&self) -> Span {
        Span::new(self.start, self.start + self.text.len())
    }
}

impl Page {
    fn new(text: &str, statements: Box<[Statement]>, mentions: Box<[Mention]>, preamble: Preamble) -> Page {
        let starts_unit = statements.first().is_some_and(Statement::starts_unit);
        let page = Page {
            text: text.into(),
            statements,
            mentions,
            entries: PageEntries::default(),
            starts_unit,
            encodings: PageEncodings::default(),
            preamble,
        };
        let line = |index| Line { page: &page, base: 0, place: StatementId { page: 0, index } };
        let mut entries = Vec::new();
        if page.mentions.iter().any(|mention| matches!(mention.role, Role::AliasName | Role::Ruler))
            || page.statements.iter().any(|statement| statement.kind == StatementKind::Marker)
        {
            (0..page.statements.len()).for_each(|index| line(index).add_entries(&mut entries));
        }
        Page { entries: entries.into(), ..page }
    }
}

impl<'a> Line<'a> {
    fn add_entries(&self, entries: &mut Vec<(usize, AliasEntry)>) {
        match self.kind() {
            StatementKind::Marker => entries.push((self.start(), AliasEntry::Marker)),
            StatementKind::Alias => {
                entries.push((self.start(), AliasEntry::Alias(Arc::new(read_alias(self.text())))))
            }
            _ => {}
        }
        let rulers = self.names().filter(|name| name.role == Role::Ruler);
        entries.extend(rulers.map(|ruler| (ruler.start, AliasEntry::Ruler)));
    }

    pub(crate) fn statement(&self) -> &'a Statement {
        &self.page.statements[self.place.index]
    }

    pub(crate) fn kind(&self) -> StatementKind {
        self.statement().kind
    }

    pub(crate) fn start(&self) -> usize {
        self.base + self.statement().start as usize
    }

    /// The statement with the comments and space that follow it.
    pub(crate) fn text(&self) -> &'a str {
        let next = self.page.statements.get(self.place.index + 1);
        let end = next.map_or(self.page.text.len(), |next| next.start as usize);
        &self.page.text[self.statement().start as usize..end]
    }

    /// The statement without the comments and space that follow it.
    pub(crate) fn span(&self) -> Span {
        let (mut scanner, mut end) = (Scanner::new(self.text()), 0);
        while scanner.next_solid().is_some() {
            end = scanner.start() + scanner.slice().len();
        }
        Span::new(0, end).shifted(self.start())
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = Name<'a>> + use<'a> {
        let (page, base) = (self.page, self.base);
        let next = page.statements.get(self.place.index + 1);
        let end = next.map_or(page.mentions.len(), |next| next.first_mention as usize);
        page.mentions[self.statement().first_mention as usize..end].iter().map(move |mention| Name {
            role: mention.role,
            is_in_type: mention.is_in_type,
            text: &page.text[mention.range()],
            start: base + mention.range().start,
        })
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Pages {
    pages: Vec<Arc<Page>>,
    ends: Vec<Totals>,
}

/// How much comes before a place between two pages.
#[derive(Debug, Clone, Copy, Default)]
struct Totals {
    bytes: usize,
    entries: usize,
}

/// What an edit did to the list of pages: those in `old` became those in `new`.
pub(crate) struct Splice {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

impl Pages {
    pub(crate) fn new(text: &str) -> Pages {
        let mut pages = Pages::default();
        pages.extend(paginate(text, Preamble::default(), FRESH_PAGE, &[]).0);
        pages
    }

    fn extend(&mut self, pages: impl IntoIterator<Item = Arc<Page>>) {
        for page in pages {
            let Totals { bytes, entries } = self.before(self.pages.len());
            self.ends.push(Totals { bytes: bytes + page.text.len(), entries: entries + page.entries.len() });
            self.pages.push(page);
        }
    }

    /// The file after `range` is replaced by `text`.
    pub(crate) fn edited(&self, range: Range<usize>, text: &str) -> (Pages, Splice) {
        let first = self.page_at(range.start).saturating_sub(1);
        let untouched = (self.page_at(range.end) + 1).min(self.pages.len());
        let mut window = self.slice(self.base(first)..range.start) + text;
        window += &self.slice(range.end..self.base(untouched));
        let (mut boundaries, mut reach) = (Vec::new(), 1);
        let (fresh, resume) = loop {
            for (number, page) in self.pages.iter().enumerate().skip(untouched + boundaries.len()).take(reach)
            {
                boundaries.push((window.len(), self.preamble_before(number)));
                window += &page.text;
            }
            match paginate(&window, self.preamble_before(first), EDITED_PAGE, &boundaries) {
                (fresh, Some(agreed)) => break (fresh, untouched + agreed),
                (fresh, None) if untouched + boundaries.len() == self.pages.len() => {
                    break (fresh, self.pages.len());
                }
                _ => reach *= 2,
            }
        };
        let kept = fresh.iter().zip(&self.pages[first..resume]).take_while(|(new, old)| new == old).count();
        let start = first + kept;
        let splice = Splice { old: start..resume, new: start..first + fresh.len() };
        let mut pages = Pages { pages: self.pages[..start].to_vec(), ends: self.ends[..start].to_vec() };
        pages.extend(fresh.into_iter().skip(kept));
        let (old_end, new_end) = (self.before(resume), pages.before(splice.new.end));
        pages.pages.extend_from_slice(&self.pages[resume..]);
        pages.ends.extend(self.ends[resume..].iter().map(|end| Totals {
            bytes: end.bytes - old_end.bytes + new_end.bytes,
            entries: end.entries - old_end.entries + new_end.entries,
        }));
        (pages, splice)
    }

    pub(crate) fn all(&self) -> &[Arc<Page>] {
        &self.pages
    }

    fn preamble_before(&self, page: usize) -> Preamble {
        page.checked_sub(1).map_or(Preamble::default(), |previous| self.pages[previous].preamble)
    }

    /// Whether the file has a `RUN:` or `CHECK` line.
    pub(crate) fn is_test(&self) -> bool {
        self.preamble_before(self.pages.len()).is_test
    }

    fn before(&self, page: usize) -> Totals {
        page.checked_sub(1).map_or(Totals::default(), |previous| self.ends[previous])
    }

    /// Where a page starts; for one past the last, the end of the file.
    pub(crate) fn base(&self, page: usize) -> usize {
        self.before(page).bytes
    }

    /// How many entries of the table of aliases come before a page.
    pub(crate) fn first_entry(&self, page: usize) -> usize {
        self.before(page).entries
    }

    /// How many entries of the table of aliases come before `offset`.
    pub(crate) fn entries_before(&self, offset: usize) -> usize {
        let page = self.page_at(offset);
        let Totals { bytes, entries } = self.before(page);
        entries
            + self.pages.get(page).map_or(0, |page| page.entries.partition_point(|e| bytes + e.0 < offset))
    }

    /// The statement that holds an entry of the table of aliases.
    pub(crate) fn entry_line(&self, entry: usize) -> Option<Line<'_>> {
        let page = self.ends.partition_point(|end| end.entries <= entry);
        let before = self.before(page);
        self.line_at(before.bytes + self.pages.get(page)?.entries.get(entry - before.entries)?.0)
    }

    pub(crate) fn page_at(&self, offset: usize) -> usize {
        self.ends.partition_point(|end| end.bytes <= offset).min(self.pages.len().saturating_sub(1))
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> String {
        let pages = (self.page_at(range.start)..self.pages.len()).take_while(|&p| self.base(p) < range.end);
        let piece = |page: usize| {
            let (base, text) = (self.base(page), &self.pages[page].text);
            text.get(range.start.saturating_sub(base)..(range.end - base).min(text.len()))
        };
        pages.filter_map(piece).collect()
    }

    pub(crate) fn line(&self, place: StatementId) -> Line<'_> {
        Line { page: &self.pages[place.page], base: self.base(place.page), place }
    }

    pub(crate) fn line_at(&self, offset: usize) -> Option<Line<'_>> {
        let page = self.page_at(offset);
        let statements = &self.pages.get(page)?.statements;
        let after = statements.partition_point(|s| self.base(page) + s.start as usize <= offset);
        Some(self.line(StatementId { page, index: after.checked_sub(1)? }))
    }

    /// The line of text around `offset` and where it starts, as far as it lies within `reach` bytes.
    pub(crate) fn text_line_at(&self, offset: usize, reach: usize) -> (usize, String) {
        let boundary = |offset: usize| {
            let page = self.page_at(offset);
            self.base(page)
                + self.pages.get(page).map_or(0, |own| own.text.floor_char_boundary(offset - self.base(page)))
        };
        let (before, after) = (
            self.slice(boundary(offset.saturating_sub(reach))..offset),
            self.slice(offset..boundary(offset + reach)),
        );
        let before = before.rsplit(['\n', '\r']).next().unwrap_or("");
        (offset - before.len(), before.to_owned() + after.split(['\n', '\r']).next().unwrap_or(""))
    }

    /// The mention that holds `offset` or ends at it.
    pub(crate) fn name_at(&self, offset: usize) -> Option<Name<'_>> {
        self.line_at(offset)?.names().filter(|name| name.span().touches(offset)).last()
    }

    /// What to delete to remove a statement: its whole lines, unless something else is on them.
    pub(crate) fn removal(&self, line: Line) -> Span {
        let span = line.span();
        let after = &line.text()[span.len()..];
        let rest = after.trim_start_matches([' ', '\t']);
        let before =
            line.start().checked_sub(1).and_then(|at| self.line_at(at)).map_or("", |line| line.text());
        let indent = before.len() - before.trim_end_matches([' ', '\t']).len();
        let starts_line = indent == before.len() || before[..before.len() - indent].ends_with(['\n', '\r']);
        let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| starts_line && rest.starts_with(end));
        let end = span.end as usize + after.len() - rest.len() + line_end.map_or(0, str::len);
        Span::new(line.start() - if line_end.is_some() { indent } else { 0 }, end)
    }

    pub(crate) fn next(&self, line: Line) -> Option<Line<'_>> {
        self.lines(StatementId { index: line.place.index + 1, ..line.place }..self.everything().end).next()
    }

    /// Cuts a stretch before each statement that starts a unit.
    pub(crate) fn units(&self, stretch: Range<StatementId>) -> impl Iterator<Item = Range<StatementId>> {
        let starts = self.lines(stretch.clone()).skip(1).filter(|line| line.statement().starts_unit());
        let cuts = starts.map(|line| line.place).chain([stretch.end]);
        cuts.scan(stretch.start, |start, end| Some(std::mem::replace(start, end)..end))
    }

    pub(crate) fn everything(&self) -> Range<StatementId> {
        StatementId::start_of(0)..StatementId::start_of(self.pages.len())
    }

    pub(crate) fn lines(&self, range: Range<StatementId>) -> impl DoubleEndedIterator<Item = Line<'_>> {
        let Range { start, end } = range;
        (start.page..self.pages.len().min(end.page + 1)).flat_map(move |page| {
            let first = if page == start.page { start.index } else { 0 };
            let last = if page == end.page { end.index } else { self.pages[page].statements.len() };
            (first..last).map(move |index| self.line(StatementId { page, index }))
        })
    }

    /// The statements around `place`, from one that `starts` a stretch up to the next that does.
    fn stretch(&self, place: StatementId, starts: impl Fn(&Statement) -> bool) -> Range<StatementId> {
        let (all, after) = (self.everything(), StatementId { index: place.index + 1, ..place });
        let start = self.lines(all.start..after).rfind(|line| starts(line.statement()));
        let end = self.lines(after..all.end).find(|line| starts(line.statement()));
        start.map_or(all.start, |line| line.place)..end.map_or(all.end, |line| line.place)
    }

    /// The function around a statement, with whatever follows it up to the next function.
    pub(crate) fn unit(&self, place: StatementId) -> Range<StatementId> {
        self.stretch(place, Statement::starts_unit)
    }

    /// The stretches between `// -----` markers, in order.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = Range<StatementId>> {
        let all = self.everything();
        let markers = self.lines(all.clone()).filter(|line| line.kind() == StatementKind::Marker);
        let cuts = markers.map(|line| line.place).chain([all.end]);
        cuts.scan(all.start, |start, end| Some(std::mem::replace(start, end)..end))
    }

    /// The statements between the `// -----` markers around one.
    pub(crate) fn chunk(&self, place: StatementId) -> Range<StatementId> {
        self.stretch(place, |statement| statement.kind == StatementKind::Marker)
    }
}

/// Reads pages until one ends at one of `boundaries` in the state given there, and says at which; or else to the end of the text.
fn paginate(
    text: &str,
    mut preamble: Preamble,
    size: usize,
    boundaries: &[(usize, Preamble)],
) -> (Vec<Arc<Page>>, Option<usize>) {
    let (mut pages, mut statements, mut mentions) = (Vec::new(), Vec::new(), Vec::new());
    let (mut base, mut at) = (0, 0);
    while base < text.len() {
        let is_long_enough = statements.len() >= MIN_STATEMENTS;
        let boundary = boundaries.binary_search_by_key(&(base + at), |(offset, _)| *offset).ok();
        let agreed = boundary.filter(|&number| is_long_enough && boundaries[number].1 == preamble);
        if agreed.is_none() && base + at < text.len() {
            let mut after = preamble;
            let (next, end) = statement::read(&text[base..], at, &mut mentions, &mut after);
            if !is_long_enough || at < if next.starts_unit() { size } else { 2 * size } {
                statements.push(next);
                (at, preamble) = (end, after);
                continue;
            }
            mentions.truncate(next.first_mention as usize);
        }
        let (statements, mentions) = (statements.drain(..).collect(), mentions.drain(..).collect());
        pages.push(Arc::new(Page::new(&text[base..base + at], statements, mentions, preamble)));
        if agreed.is_some() {
            return (pages, agreed);
        }
        (base, at) = (base + at, 0);
    }
    (pages, None)
}
