//! Which maps and sets of a file repeat an earlier one, for both kinds of file.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use imbl::OrdSet;
use itertools::Itertools;

use super::diagnostic::Code;
use crate::affine::{Map, Set};
use crate::solve::{Classes, Key, Solver};
use crate::syntax::affine_file::Rank;

/// Lives as long as the file's assumptions do, across its versions. Clones share everything.
#[derive(Clone)]
pub(crate) struct EqualMaps(Arc<Classes>);

/// A map or set, as one [`EqualMaps`] knows it. Keeping it keeps what was proved of it.
#[derive(Clone)]
pub(crate) struct MapKey {
    key: Arc<Key>,
    is_set: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sameness {
    Structure,
    Function,
}

impl Sameness {
    /// What stands between the two in a message.
    pub(crate) fn relation(self) -> &'static str {
        match self {
            Sameness::Structure => "is the same as",
            Sameness::Function => "is another spelling of",
        }
    }

    pub(crate) fn code(self) -> Code {
        match self {
            Sameness::Structure => Code::DuplicateMap,
            Sameness::Function => Code::EquivalentMap,
        }
    }
}

impl EqualMaps {
    /// Only the solver's assumptions matter, and every solver that is passed later has the same.
    pub(crate) fn new(solver: &Solver) -> EqualMaps {
        EqualMaps(Arc::new(Classes::new(solver)))
    }

    pub(crate) fn key(&self, map: &Arc<Map>) -> MapKey {
        MapKey { key: self.0.key(map), is_set: false }
    }

    pub(crate) fn key_of_set(&self, set: &Set) -> MapKey {
        MapKey { key: self.0.key(&Arc::new(Map::of_domain(set.clone()))), is_set: true }
    }

    /// A solver with a small budget leaves hard proofs for later.
    pub(crate) fn member(&self, key: &MapKey, solver: &Solver) -> Member {
        let group = |id: u64| Group(NonZeroU64::MIN.saturating_add(id << 1 | u64::from(key.is_set)));
        Member { structure: group(key.key.id()), class: self.0.class(&key.key, solver).map(group) }
    }
}

/// All maps of one structure, or all that are equal. It means that for as long as a key of one of them is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Group(NonZeroU64);

/// The groups that a map or set is known to be in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Member {
    structure: Group,
    class: Option<Group>,
}

impl Member {
    /// Whether the full budget would find no more about it.
    pub(crate) fn is_settled(self) -> bool {
        self.class.is_some()
    }

    pub(crate) fn groups(self) -> impl Iterator<Item = Group> {
        std::iter::once(self.structure).chain(self.class)
    }
}

/// Where in a file the members of each group are. A clone shares all that neither changes.
#[derive(Clone, Default)]
pub(crate) struct Grouping(OrdSet<(Group, Rank)>);

impl Grouping {
    /// `old` is all that was at this rank.
    pub(crate) fn replace(&mut self, rank: Rank, old: &[Member], new: &[Member]) {
        for group in old.iter().flat_map(|member| member.groups()) {
            self.0.remove(&(group, rank));
        }
        self.0.extend(new.iter().flat_map(|member| member.groups()).map(|group| (group, rank)));
    }

    /// In order.
    pub(crate) fn ranks(&self, group: Group, within: Range<Rank>) -> impl Iterator<Item = Rank> {
        // A range with two ends would search the tree twice.
        let from_start = self.0.range((group, within.start)..);
        from_start.take_while(move |&&found| found < (group, within.end)).map(|&(_, rank)| rank)
    }

    /// The first of the same structure if there is one, and otherwise the first equal one.
    pub(crate) fn repeated(&self, member: Member, within: Range<Rank>) -> Option<(Rank, Sameness)> {
        self.firsts(member, within).next()
    }

    /// The first equal one, whatever its structure.
    pub(crate) fn first_equal(&self, member: Member, within: Range<Rank>) -> Option<(Rank, Sameness)> {
        self.firsts(member, within).min_by_key(|&(rank, _)| rank)
    }

    /// In order.
    pub(crate) fn all_equal(&self, member: Member, within: Range<Rank>) -> impl Iterator<Item = Rank> {
        member.groups().map(|group| self.ranks(group, within.clone())).kmerge().dedup()
    }

    fn firsts(&self, member: Member, within: Range<Rank>) -> impl Iterator<Item = (Rank, Sameness)> {
        let groups = member.groups().zip([Sameness::Structure, Sameness::Function]);
        groups
            .filter_map(move |(group, sameness)| Some((self.ranks(group, within.clone()).next()?, sameness)))
    }
}
