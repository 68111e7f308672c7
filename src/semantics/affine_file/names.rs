//! Where each name of a file is defined and used. Versions share all that their edits leave alone.

use std::ops::Range;

use imbl::OrdSet;

use super::memo::Memo;
use crate::syntax::affine_file::Rank;

/// The ranks of the statements that define or use each name. A name is known by its hash alone, so the caller compares
/// the text.
#[derive(Clone, Default)]
pub(super) struct NameIndex {
    definitions: OrdSet<(u64, Rank)>,
    /// The last field is the name's position among the statement's uses.
    uses: OrdSet<(u64, Rank, usize)>,
}

impl NameIndex {
    pub(super) fn add(&mut self, rank: Rank, memo: &Memo) {
        self.definitions.extend(memo.defines.map(|name| (name.hash, rank)));
        self.uses.extend(memo.uses.iter().enumerate().map(|(position, name)| (name.hash, rank, position)));
    }

    pub(super) fn remove(&mut self, rank: Rank, memo: &Memo) {
        if let Some(name) = memo.defines {
            self.definitions.remove(&(name.hash, rank));
        }
        for (position, name) in memo.uses.iter().enumerate() {
            self.uses.remove(&(name.hash, rank, position));
        }
    }

    /// The statements that define a name, in order.
    pub(super) fn definitions(&self, hash: u64) -> impl Iterator<Item = Rank> {
        self.definitions
            .range((hash, Rank::START)..)
            .take_while(move |found| found.0 == hash)
            .map(|&(_, rank)| rank)
    }

    /// In order, each as a statement and a position among its uses.
    pub(super) fn uses(&self, hash: u64, within: Range<Rank>) -> impl Iterator<Item = (Rank, usize)> {
        let uses = self
            .uses
            .range((hash, within.start, 0)..)
            .take_while(move |&&found| found < (hash, within.end, 0));
        uses.map(|&(_, rank, position)| (rank, position))
    }
}
