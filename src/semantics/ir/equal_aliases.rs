//! Which aliases of a chunk equal each other, and which of them a literal equals.

use std::sync::Arc;

use itertools::Itertools;

use super::{Ir, Literal, Pace};
use crate::semantics::equal_maps::{Grouping, Sameness};

/// An alias that equals an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Twin {
    pub(super) alias: usize,
    pub(super) earlier: usize,
    pub(super) sameness: Sameness,
}

pub(super) struct EqualAliases {
    /// In the order of the file.
    pub(super) twins: Vec<Twin>,
    pub(super) is_complete: bool,
    /// Only those that have a map or set alias.
    chunks: Vec<Chunk>,
}

struct Chunk {
    first_entry: usize,
    /// The aliases that were grouped, with their literals.
    members: Vec<(usize, Arc<Literal>)>,
    grouping: Grouping,
}

impl EqualAliases {
    fn chunk(&self, first_entry: usize) -> Option<&Chunk> {
        self.chunks.get(self.chunks.binary_search_by_key(&first_entry, |chunk| chunk.first_entry).ok()?)
    }
}

impl Ir {
    pub(super) fn equal_aliases(&self, pace: Pace) -> Arc<EqualAliases> {
        let slot = || self.alias_facts.equal.lock();
        if let Some(known) = slot().clone().filter(|known| pace.is_quick || known.is_complete) {
            return known;
        }
        let equal = Arc::new(self.group_aliases(pace));
        if !pace.cancel.is_cancelled() {
            *slot() = Some(equal.clone());
        }
        equal
    }

    fn group_aliases(&self, pace: Pace) -> EqualAliases {
        let (aliases, index, solver) = (self.file.aliases(), &self.shared.equal_maps, pace.solver());
        let literals = aliases.within(0..aliases.len()).filter(|(_, alias)| alias.is_literal);
        let literals = literals.map(|(number, alias)| (number, self.literal(&alias.value)));
        let sound = literals.filter(|(_, literal)| literal.value.is_ok());
        let mut equal = EqualAliases { twins: Vec::new(), is_complete: true, chunks: Vec::new() };
        for (first_entry, members) in &sound.chunk_by(|(number, _)| aliases.chunk(*number).start) {
            let members = members.collect_vec();
            let grouping = index.group(members.iter().filter_map(|(_, literal)| literal.key(index)), &solver);
            let twins = grouping.repeats.iter().map(|repeat| Twin {
                alias: members[repeat.position].0,
                earlier: members[repeat.earlier].0,
                sameness: repeat.sameness,
            });
            equal.twins.extend(twins.filter(|twin| self.is_still_named(twin.earlier, twin.alias + 1)));
            equal.is_complete &= grouping.complete || !pace.is_quick;
            equal.chunks.push(Chunk { first_entry, members, grouping });
        }
        equal
    }

    /// Whether an alias can be used before entry `before`: it comes earlier, and no other has taken its name.
    fn is_still_named(&self, number: usize, before: usize) -> bool {
        let aliases = self.file.aliases();
        aliases
            .get(number)
            .and_then(|alias| aliases.visible(&alias.name, before))
            .is_some_and(|(n, _)| n == number)
    }

    /// The first alias that could stand for a literal before entry `before`, and whether that is settled.
    pub(super) fn alias_equal_to(
        &self,
        literal: &Literal,
        before: usize,
        pace: Pace,
    ) -> (Option<(usize, Sameness)>, bool) {
        let equal = self.equal_aliases(pace);
        let chunk = equal.chunk(self.file.aliases().chunk(before).start);
        let Some((chunk, key)) = chunk.and_then(|chunk| Some((chunk, literal.key(&self.shared.equal_maps)?)))
        else {
            return (None, true);
        };
        let solver = pace.solver();
        let first =
            chunk.grouping.first_equal(key, &solver).map(|(at, sameness)| (chunk.members[at].0, sameness));
        let is_settled =
            !pace.is_quick || chunk.grouping.complete && chunk.grouping.has_settled(key, &solver);
        (first.filter(|&(number, _)| self.is_still_named(number, before)), is_settled)
    }

    /// The aliases in the chunk around `offset` that equal a literal.
    pub(crate) fn aliases_equal_to(&self, literal: &Literal, offset: usize, pace: Pace) -> Vec<usize> {
        let equal = self.equal_aliases(pace);
        let chunk = equal.chunk(self.file.aliases().chunk(self.file.pages.entries_before(offset)).start);
        let Some((chunk, key)) = chunk.zip(literal.key(&self.shared.equal_maps)) else { return Vec::new() };
        chunk.grouping.all_equal(key, &pace.solver()).into_iter().map(|at| chunk.members[at].0).collect()
    }
}
