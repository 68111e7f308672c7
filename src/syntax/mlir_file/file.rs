//! One version of a file: its pages, and its table of aliases.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::aliases::{self, Aliases};
use super::entries::Alias;
use super::pages::{Pages, Splice};
use crate::text::{TextEdit, count_line_ends};

/// One version of a file.
#[derive(Debug)]
pub(crate) struct File {
    pub(crate) pages: Pages,
    /// Shared by the versions whose aliases and markers are the same.
    aliases: Arc<Aliases>,
    /// How many lines end before each page.
    lines_before: OnceLock<Vec<usize>>,
}

impl File {
    pub(crate) fn new(text: &str) -> File {
        let pages = Pages::new(text);
        File { aliases: Arc::new(Aliases::new(pages.all(), None)), pages, lines_before: OnceLock::new() }
    }

    pub(crate) fn edited(&self, edit: &TextEdit) -> (File, Splice) {
        let (pages, splice) = self.pages.edited(edit.span.range(), &edit.text);
        let (old, new) = (&self.pages.all()[splice.old.clone()], &pages.all()[splice.new.clone()]);
        let pairs = || aliases::entries_of(old).zip_longest(aliases::entries_of(new)).map(|pair| pair.both());
        let aliases = if pairs().all(|pair| pair.is_some_and(|(old, new)| old == new)) {
            self.aliases.clone()
        } else {
            let keeps_names = pairs().all(|pair| pair.is_some_and(|(old, new)| old.is_named_as(new)));
            Arc::new(Aliases::new(pages.all(), keeps_names.then_some(&self.aliases)))
        };
        (File { pages, aliases, lines_before: OnceLock::new() }, splice)
    }

    pub(crate) fn aliases(&self) -> &Arc<Aliases> {
        &self.aliases
    }

    /// The line that holds an offset, counted from 1.
    pub(crate) fn line_number(&self, offset: usize) -> usize {
        let before = self.lines_before.get_or_init(|| {
            let counts = self.pages.all().iter().map(|page| count_line_ends(&page.text));
            counts.scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))).collect()
        });
        let page = self.pages.page_at(offset);
        1 + before.get(page).unwrap_or(&0) + count_line_ends(&self.pages.slice(self.pages.base(page)..offset))
    }

    /// The alias that `name` stands for at `offset`, and its number.
    pub(crate) fn alias(&self, name: &str, offset: usize) -> Option<(usize, &Arc<Alias>)> {
        self.aliases().visible(name, self.pages.entries_before(offset))
    }
}
