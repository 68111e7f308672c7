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

use std::sync::{Arc, OnceLock};

pub(crate) use aliases::{Alias, Aliases};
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
    aliases: Arc<OnceLock<Aliases>>,
}

impl File {
    pub(crate) fn new(text: &str) -> File {
        File { pages: Pages::new(text), aliases: Arc::default() }
    }

    pub(crate) fn edited(&self, edit: &TextEdit) -> (File, Splice) {
        let (pages, splice) = self.pages.edited(edit.span.range(), &edit.text);
        let (old, new) = (&self.pages.all()[splice.old.clone()], &pages.all()[splice.new.clone()]);
        let is_same = aliases::entries_of(old).eq(aliases::entries_of(new));
        (File { pages, aliases: if is_same { self.aliases.clone() } else { Arc::default() } }, splice)
    }

    pub(crate) fn aliases(&self) -> &Aliases {
        self.aliases.get_or_init(|| Aliases::new(aliases::entries_of(self.pages.all())))
    }

    pub(crate) fn has_aliases_of(&self, other: &File) -> bool {
        Arc::ptr_eq(&self.aliases, &other.aliases)
    }

    /// The alias that `name` stands for at `offset`, and its number.
    pub(crate) fn alias(&self, name: &str, offset: usize) -> Option<(usize, &Arc<Alias>)> {
        self.aliases().visible(name, self.pages.entries_before(offset))
    }
}
