//! Which maps and sets of a file repeat an earlier one, for both kinds of file.
//!
//! A *group* is all maps of one structure, or all that are proved to be one function. A map is a *member* of one group of
//! each kind, and is known here by the *rank* of its statement, which gives its order in the file.
//!
//! ```text
//! rank 10   #a = (i) -> (i ceildiv 4)            structure S1, function F1
//! rank 20   #b = (k) -> (k ceildiv 4)            S1, F1    a `duplicate-map` of rank 10
//! rank 30   #c = (i) -> ((i + 3) floordiv 4)     S2, F1    an `equivalent-map` of rank 10
//! ```
//!
//! The index is the sorted set `(F1, 10), (F1, 20), (F1, 30), (S1, 10), (S1, 20), (S2, 30)`, so the first map of a group is
//! one lookup, and no two maps are ever compared here. Deleting `#a` removes two pairs and *touches* S1 and F1: only their
//! members are looked at again. A map whose function a quick pass could not settle stays *open* until a full one does.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use itertools::Itertools;
use parking_lot::Mutex;

use super::diagnostic::Code;
use crate::affine::{Map, Set};
use crate::solve::{Classes, Key, Solver};
use crate::syntax::affine_file::Rank;

/// Puts maps into groups. It serves every version of a file that has the same assumptions, and clones share everything.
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
        let group = |id: u64| MapGroup(NonZeroU64::MIN.saturating_add(id << 1 | u64::from(key.is_set)));
        Member { structure: group(key.key.id()), class: self.0.class(&key.key, solver).map(group) }
    }
}

/// All maps of one structure, or all that are equal. The number is valid only while a [`MapKey`] of one of them is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct MapGroup(NonZeroU64);

/// The groups that a map or set is known to be in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Member {
    structure: MapGroup,
    class: Option<MapGroup>,
}

impl Member {
    /// Whether the full budget would find no more about it.
    pub(crate) fn is_settled(self) -> bool {
        self.class.is_some()
    }

    pub(crate) fn groups(self) -> impl Iterator<Item = MapGroup> {
        std::iter::once(self.structure).chain(self.class)
    }
}

/// Where in a file the members of each group are. A clone shares all that neither changes.
#[derive(Clone, Default)]
pub(crate) struct GroupPlaces(OrdSet<(MapGroup, Rank)>);

impl GroupPlaces {
    /// `old` is all that was at this rank.
    pub(crate) fn replace(&mut self, rank: Rank, old: &[Member], new: &[Member]) {
        for group in old.iter().flat_map(|member| member.groups()) {
            self.0.remove(&(group, rank));
        }
        self.0.extend(new.iter().flat_map(|member| member.groups()).map(|group| (group, rank)));
    }

    /// In order.
    pub(crate) fn ranks(&self, group: MapGroup, within: Range<Rank>) -> impl Iterator<Item = Rank> {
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

/// What a kind of file keeps about the maps of one statement.
pub(crate) trait HoldsMaps: Clone {
    /// Those that have a name, which later maps could use in their own place.
    fn named(&self) -> Vec<Member>;
}

/// The statements of one version that hold maps. The next version starts as a clone, and replaces those that differ.
#[derive(Clone)]
pub(crate) struct RankedMaps<T> {
    pub(crate) statements: OrdMap<Rank, T>,
    pub(crate) named: GroupPlaces,
    /// The statements about which a larger budget could find more.
    pub(crate) open: OrdSet<Rank>,
}

impl<T> Default for RankedMaps<T> {
    fn default() -> Self {
        RankedMaps { statements: OrdMap::new(), named: GroupPlaces::default(), open: OrdSet::new() }
    }
}

impl<T: HoldsMaps> RankedMaps<T> {
    /// A clone in which nothing is open, for a caller that is about to replace all that is open here.
    pub(crate) fn successor(&self) -> Self {
        RankedMaps { open: OrdSet::new(), ..self.clone() }
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.open.is_empty()
    }

    /// Gives the groups that a named map has left or joined.
    pub(crate) fn replace(&mut self, rank: Rank, new: Option<T>) -> Vec<MapGroup> {
        let after = new.as_ref().map(T::named).unwrap_or_default();
        let old = match new {
            Some(new) => self.statements.insert(rank, new),
            None => self.statements.remove(&rank),
        };
        let before = old.as_ref().map(T::named).unwrap_or_default();
        if before == after {
            return Vec::new();
        }
        self.named.replace(rank, &before, &after);
        before.into_iter().chain(after).flat_map(Member::groups).collect()
    }
}

/// The groups that were worked out last: for this version of a file, or else for an earlier one.
#[derive(Default)]
pub(crate) struct Latest<T>(Mutex<Arc<T>>);

impl<T> Latest<T> {
    pub(crate) fn successor(&self) -> Self {
        Latest(Mutex::new(self.known()))
    }

    pub(crate) fn known(&self) -> Arc<T> {
        self.0.lock().clone()
    }

    /// Keeps an update, unless it was cancelled or another request has meanwhile left one that `is_final`.
    pub(crate) fn offer(&self, update: T, solver: &Solver, is_final: impl Fn(&T) -> bool) -> Arc<T> {
        let (update, mut latest) = (Arc::new(update), self.0.lock());
        if !solver.is_cancelled() && !is_final(&latest) {
            *latest = update.clone();
        }
        update
    }
}
