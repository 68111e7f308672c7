//! A tolerant reader of `.mlir` text, in custom and generic form, that needs no dialect.
//!
//! A [`File`] keeps only statements and the names in them. Scopes ([`Body`]) and the parts of single ops
//! ([`Reading`]) are worked out when they are asked for.

mod aliases;
mod body;
mod forms;
mod lexer;
mod ops;
mod pages;
mod reading;
mod statement;
#[cfg(test)]
mod tests;
mod types;
mod walk;

use std::sync::Arc;

use itertools::Itertools;

pub(crate) use aliases::{Alias, AliasChange, Aliases};
pub(crate) use body::{Body, Definition, Occurrence, OpRef, RegionRef, ValueId};
pub(crate) use forms::{Accessed, Applied, Bound, Index, Loop, MapText, Slice, Structured, Subscripts};
pub(crate) use lexer::{Scanner, Token};
pub(crate) use ops::{Access, Binary, Combine, Flow, Kind, Needs, Operator, Sign, View, Width};
pub(crate) use pages::{Line, Name, Page, Pages, Place};
pub(crate) use reading::Reading;
pub(crate) use statement::{Role, Shape};
pub(crate) use types::{Container, Layout, Shaped};
pub use walk::TraversalSettings;
pub(crate) use walk::Walk;

use self::pages::Splice;
use crate::text::TextEdit;

/// One version of a file.
#[derive(Debug)]
pub(crate) struct File {
    pub(crate) pages: Pages,
    /// Shared by the versions whose aliases and markers are the same.
    aliases: Arc<Aliases>,
}

impl File {
    pub(crate) fn new(text: &str) -> File {
        let pages = Pages::new(text);
        File { aliases: Arc::new(Aliases::new(pages.all(), None)), pages }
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
        (File { pages, aliases }, splice)
    }

    pub(crate) fn aliases(&self) -> &Arc<Aliases> {
        &self.aliases
    }

    /// The alias that `name` stands for at `offset`, and its number.
    pub(crate) fn alias(&self, name: &str, offset: usize) -> Option<(usize, &Arc<Alias>)> {
        self.aliases().visible(name, self.pages.entries_before(offset))
    }
}
