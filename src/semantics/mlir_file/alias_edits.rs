//! Which sections an edit to the aliases leaves standing, so that they need not be read again.
//!
//! A section records its *topics*: the names of the aliases that it uses, and the groups of equal maps that its literals
//! are in. An edit has the topics of the aliases that it changes. If `#a = affine_map<(i) -> (i)>` becomes `(i + 1)`, only
//! sections that use `#a`, or hold a literal equal to either map, are checked again.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::pace::Pace;
use super::source::CachedFile;
use crate::semantics::equal_maps::{MapGroup, Member};
use crate::syntax::mlir_file::{AliasChange, Aliases};

/// The aliases and groups of equal maps that a section depends on, or that an edit has changed.
#[derive(Default)]
pub(super) struct Topics {
    /// Hashes. Two names that share one only cost a section a second reading.
    names: FxHashSet<u64>,
    groups: FxHashSet<MapGroup>,
    /// Whether a section also depends on aliases that are not listed, as it does if it uses one that is undefined.
    pub(super) is_open_ended: bool,
}

impl Topics {
    pub(super) fn add_name(&mut self, name: &str) {
        self.names.insert(FxBuildHasher.hash_one(name));
    }

    pub(super) fn add_member(&mut self, member: Member) {
        self.groups.extend(member.groups());
    }

    fn meets(&self, other: &Topics) -> bool {
        self.is_open_ended
            || !(self.names.is_disjoint(&other.names) && self.groups.is_disjoint(&other.groups))
    }
}

/// How today's aliases differ from those of an earlier version.
pub(super) struct Impact {
    change: AliasChange,
    /// Today's entries of the chunk that holds the change.
    chunk: Range<usize>,
    topics: Topics,
    /// Whether a larger budget could find no more groups.
    pub(super) is_settled: bool,
}

impl Impact {
    fn new(old: &Aliases, source: CachedFile, pace: Pace) -> Impact {
        let (aliases, solver) = (source.file.aliases(), pace.solver());
        let change = aliases.change_from(old);
        let (chunk, mut topics, mut is_settled) = (aliases.chunk(change.new.start), Topics::default(), true);
        let changed = old.within(change.old.clone()).chain(aliases.within(change.new.clone()));
        let changed = changed.take_while(|_| !change.has_marker).map(|(_, alias)| alias).collect_vec();
        let names = changed.iter().map(|alias| &*alias.name).unique().collect_vec();
        names.iter().for_each(|name| topics.add_name(name));
        // An alias can stand for a literal only until another takes its name.
        let namesakes =
            names.iter().flat_map(|name| aliases.named(name, chunk.clone())).map(|(_, alias)| alias);
        for alias in namesakes.chain(changed).filter(|alias| alias.is_literal) {
            if let Some(member) = source.member(&source.literal(&alias.value), &solver) {
                topics.add_member(member);
                is_settled &= member.is_settled();
            }
        }
        Impact { change, chunk, topics, is_settled }
    }

    /// Whether a section's findings stand, once renumbered. It held the entries `old`, and now starts at `first`.
    pub(super) fn spares(&self, old: &Range<usize>, first: usize, needs: &Topics) -> bool {
        let AliasChange { old: gone, new: come, has_marker } = &self.change;
        let is_above = old.end <= gone.start && first == old.start;
        let is_below = old.start >= gone.end && first + gone.end == old.start + come.end;
        let is_in_chunk = first <= self.chunk.end && first + old.len() >= self.chunk.start;
        (is_above || is_below) && !has_marker && !(is_in_chunk && needs.meets(&self.topics))
    }

    pub(super) fn renumbers(&self) -> bool {
        self.change.old.len() != self.change.new.len()
    }

    /// Today's number of an entry that has not changed.
    pub(super) fn renumbered(&self, number: usize) -> usize {
        let AliasChange { old, new, .. } = &self.change;
        if number < old.end { number } else { number - old.end + new.end }
    }
}

/// The impacts that one pass over the sections has needed, by the old aliases. Nearly always all sections were last checked against the same aliases.
#[derive(Default)]
pub(super) struct Impacts(Vec<(Arc<Aliases>, Impact)>);

impl Impacts {
    pub(super) fn since(&mut self, old: &Arc<Aliases>, source: CachedFile, pace: Pace) -> &Impact {
        let known = self.0.iter().position(|(aliases, _)| Arc::ptr_eq(aliases, old));
        let position = known.unwrap_or_else(|| {
            self.0.push((old.clone(), Impact::new(old, source, pace)));
            self.0.len() - 1
        });
        &self.0[position].1
    }
}
