//! Which aliases of a chunk equal each other, and which of them a literal equals.

use std::ops::Range;
use std::sync::Arc;

use imbl::OrdMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::literals::Literal;
use super::pace::Pace;
use super::source::CachedFile;
use crate::semantics::equal_maps::{Grouping, Member, Sameness};
use crate::solve::Solver;
use crate::syntax::affine_file::Rank;
use crate::syntax::mlir_file::Aliases;

/// An alias that equals an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Twin {
    pub(super) alias: usize,
    pub(super) earlier: usize,
    pub(super) sameness: Sameness,
}

/// The groups of equal aliases in one version. The next version copies them, and regroups only the aliases that differ.
#[derive(Clone, Default)]
pub(super) struct EqualAliases {
    aliases: Arc<Aliases>,
    /// For each entry.
    ranks: Vec<Rank>,
    /// For each entry, whether it is a map or set without a mistake.
    pub(super) is_sound: Vec<bool>,
    /// The sound ones. The literal keeps its groups alive.
    members: OrdMap<Rank, (Arc<Literal>, Member)>,
    grouping: Grouping,
    /// The members about which a larger budget could find more.
    open: Vec<Rank>,
    /// Each member that repeats an earlier one of its chunk.
    repeats: OrdMap<Rank, (Rank, Sameness)>,
    /// In the order of the file.
    pub(super) twins: Vec<Twin>,
}

impl EqualAliases {
    pub(super) fn is_complete(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether the chunk that holds the place before entry `before` has an alias that a literal could equal.
    pub(super) fn has_member_around(&self, before: usize) -> bool {
        let chunk = self.chunk(before);
        self.members.get_next(&chunk.start).is_some_and(|(rank, _)| chunk.contains(rank))
    }

    fn number(&self, rank: Rank) -> usize {
        self.ranks.partition_point(|&other| other < rank)
    }

    /// The ranks of the chunk that holds the place before entry `before`.
    fn chunk(&self, before: usize) -> Range<Rank> {
        let rank = |number: usize| self.ranks.get(number).copied().unwrap_or(Rank::END);
        let numbers = self.aliases.chunk(before);
        rank(numbers.start)..rank(numbers.end)
    }

    /// Gives the members that have gone and come.
    fn replace(
        &mut self,
        rank: Rank,
        new: Option<(Arc<Literal>, Member)>,
    ) -> impl Iterator<Item = Member> + use<> {
        let member = new.as_ref().map(|(_, member)| *member);
        let old = match new {
            Some(new) => self.members.insert(rank, new),
            None => {
                self.repeats.remove(&rank);
                self.members.remove(&rank)
            }
        };
        let old = old.map(|(_, member)| member);
        self.grouping.replace(rank, old.as_slice(), member.as_slice());
        self.open.extend(member.filter(|member| !member.is_settled()).map(|_| rank));
        old.into_iter().chain(member).filter(move |_| old != member)
    }

    fn find_repeat(&mut self, rank: Rank) {
        let above = self.chunk(self.number(rank)).start..rank;
        match self.members.get(&rank).and_then(|&(_, member)| self.grouping.repeated(member, above)) {
            Some(repeat) => self.repeats.insert(rank, repeat),
            None => self.repeats.remove(&rank),
        };
    }

    fn regrouped(&self, source: CachedFile, solver: &Solver) -> EqualAliases {
        let aliases = source.file.aliases();
        let change = aliases.change_from(&self.aliases);
        let mut equal = EqualAliases { aliases: aliases.clone(), open: Vec::new(), ..self.clone() };
        let (old, ranks) = Rank::assign(change.old, change.new.len(), self.ranks.len(), |at| self.ranks[at]);
        let mut touched = Vec::new();
        for &rank in &self.ranks[old.clone()] {
            touched.extend(equal.replace(rank, None));
        }
        equal.is_sound.splice(old.clone(), ranks.iter().map(|_| false));
        equal.ranks.splice(old, ranks.iter().copied());
        for &rank in ranks.iter().merge(&self.open).dedup() {
            let Ok(number) = equal.ranks.binary_search(&rank) else { continue };
            let literal = aliases
                .get(number)
                .filter(|alias| alias.is_literal)
                .map(|alias| source.literal(&alias.value));
            let new = literal.and_then(|literal| Some((literal.clone(), source.member(&literal, solver)?)));
            equal.is_sound[number] = new.is_some();
            touched.extend(equal.replace(rank, new));
        }

        let affected = if change.has_marker {
            equal.members.keys().copied().collect_vec()
        } else {
            let groups = touched.into_iter().flat_map(Member::groups).sorted_unstable().dedup();
            groups
                .flat_map(|group| equal.grouping.ranks(group, Rank::ALL))
                .sorted_unstable()
                .dedup()
                .collect()
        };
        affected.into_iter().for_each(|rank| equal.find_repeat(rank));
        let twins = equal.repeats.iter().map(|(&rank, &(earlier, sameness))| Twin {
            alias: equal.number(rank),
            earlier: equal.number(earlier),
            sameness,
        });
        equal.twins = twins.filter(|twin| source.is_still_named(twin.earlier, twin.alias + 1)).collect();
        equal
    }

    /// The first alias that could stand for a literal before entry `before`.
    pub(super) fn alias_equal_to(
        &self,
        source: CachedFile,
        member: Member,
        before: usize,
    ) -> Option<(usize, Sameness)> {
        let (first, sameness) = self.grouping.first_equal(member, self.chunk(before))?;
        Some((self.number(first), sameness)).filter(|&(number, _)| source.is_still_named(number, before))
    }

    /// The aliases in the chunk around `offset` that equal a literal.
    pub(super) fn aliases_equal_to(
        &self,
        source: CachedFile,
        literal: &Literal,
        offset: usize,
        pace: Pace,
    ) -> Vec<usize> {
        let before = source.file.pages.entries_before(offset);
        let member = self.has_member_around(before).then(|| source.member(literal, &pace.solver())).flatten();
        let ranks = member.into_iter().flat_map(|member| self.grouping.all_equal(member, self.chunk(before)));
        ranks.map(|rank| self.number(rank)).collect()
    }
}

/// The groups that were worked out last: for today's aliases, or else for those of an earlier version.
#[derive(Default)]
pub(super) struct LatestGroups(Mutex<Arc<EqualAliases>>);

impl LatestGroups {
    pub(super) fn successor(&self) -> LatestGroups {
        LatestGroups(Mutex::new(self.0.lock().clone()))
    }

    pub(super) fn get(&self, source: CachedFile, pace: Pace) -> Arc<EqualAliases> {
        let is_current = |equal: &EqualAliases| Arc::ptr_eq(&equal.aliases, source.file.aliases());
        let known = self.0.lock().clone();
        if is_current(&known) && (pace.is_quick() || known.is_complete()) {
            return known;
        }
        let equal = Arc::new(known.regrouped(source, &pace.solver()));
        let mut latest = self.0.lock();
        if !(pace.cancel.is_cancelled() || is_current(&latest) && latest.is_complete()) {
            *latest = equal.clone();
        }
        equal
    }
}
