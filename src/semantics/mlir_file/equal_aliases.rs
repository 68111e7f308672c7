//! Which aliases of a chunk equal each other, and which of them a literal equals.

use std::ops::Range;
use std::sync::Arc;

use imbl::OrdMap;
use itertools::Itertools;

use super::literals::Literal;
use super::pace::Pace;
use super::source::CachedFile;
use crate::semantics::equal_maps::{HoldsMaps, Latest, MapGroup, Member, RankedMaps, Sameness};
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
    maps: RankedMaps<(Arc<Literal>, Member)>,
    /// Each member that repeats an earlier one of its chunk.
    repeats: OrdMap<Rank, (Rank, Sameness)>,
    /// In the order of the file.
    pub(super) twins: Vec<Twin>,
}

impl HoldsMaps for (Arc<Literal>, Member) {
    fn named(&self) -> Vec<Member> {
        vec![self.1]
    }
}

impl EqualAliases {
    pub(super) fn is_complete(&self) -> bool {
        self.maps.is_complete()
    }

    /// Whether the chunk that holds the place before entry `before` has an alias that a literal could equal.
    pub(super) fn has_member_around(&self, before: usize) -> bool {
        let chunk = self.chunk(before);
        self.maps.statements.get_next(&chunk.start).is_some_and(|(rank, _)| chunk.contains(rank))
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

    /// Gives the groups that the alias has left or joined.
    fn replace(&mut self, rank: Rank, new: Option<(Arc<Literal>, Member)>) -> Vec<MapGroup> {
        match &new {
            Some((_, member)) => self.maps.open.extend((!member.is_settled()).then_some(rank)),
            None => _ = self.repeats.remove(&rank),
        }
        self.maps.replace(rank, new)
    }

    fn find_repeat(&mut self, rank: Rank) {
        let above = self.chunk(self.number(rank)).start..rank;
        match self.maps.statements.get(&rank).and_then(|&(_, member)| self.maps.named.repeated(member, above))
        {
            Some(repeat) => self.repeats.insert(rank, repeat),
            None => self.repeats.remove(&rank),
        };
    }

    fn regrouped(&self, source: CachedFile, solver: &Solver) -> EqualAliases {
        let aliases = source.file.aliases();
        let change = aliases.change_from(&self.aliases);
        let mut equal =
            EqualAliases { aliases: aliases.clone(), maps: self.maps.successor(), ..self.clone() };
        let (old, ranks) = Rank::assign(change.old, change.new.len(), self.ranks.len(), |at| self.ranks[at]);
        let mut touched = Vec::new();
        for &rank in &self.ranks[old.clone()] {
            touched.extend(equal.replace(rank, None));
        }
        equal.is_sound.splice(old.clone(), ranks.iter().map(|_| false));
        equal.ranks.splice(old, ranks.iter().copied());
        for &rank in ranks.iter().merge(&self.maps.open).dedup() {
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
            equal.maps.statements.keys().copied().collect_vec()
        } else {
            let groups = touched.into_iter().sorted_unstable().dedup();
            groups
                .flat_map(|group| equal.maps.named.ranks(group, Rank::ALL))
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
        let (first, sameness) = self.maps.named.first_equal(member, self.chunk(before))?;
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
        let ranks =
            member.into_iter().flat_map(|member| self.maps.named.all_equal(member, self.chunk(before)));
        ranks.map(|rank| self.number(rank)).collect()
    }
}

pub(super) type LatestGroups = Latest<EqualAliases>;

impl LatestGroups {
    pub(super) fn get(&self, source: CachedFile, pace: Pace) -> Arc<EqualAliases> {
        let is_current = |equal: &EqualAliases| Arc::ptr_eq(&equal.aliases, source.file.aliases());
        let known = self.known();
        if is_current(&known) && (pace.is_quick() || known.is_complete()) {
            return known;
        }
        let solver = pace.solver();
        self.offer(known.regrouped(source, &solver), &solver, |latest| {
            is_current(latest) && latest.is_complete()
        })
    }
}
