//! Brings a file's [`Repeats`] up to date after an edit, and reads the repetitions off them.

use std::sync::Arc;

use itertools::Itertools;

use super::inquiry::{Attempt, Inquiry, QUICK_STATEMENTS};
use super::lints::linted_literals;
use super::memo::Keys;
use super::model::Model;
use super::repeats::{Members, Repeats, Repetition, RepetitionCounts};
use super::value::Value;
use crate::semantics::effort::Effort;
use crate::semantics::equal_maps::{MapKey, Member, Sameness};
use crate::solve::Solver;
use crate::syntax::affine_file::{Form, Kind, Node, Rank, Statement};
use crate::text::Span;

impl Repeats {
    /// The number of repetitions that their statements do not silence, and those in order.
    pub(super) fn reported(
        &self,
        model: &Model,
        sameness: Sameness,
    ) -> (usize, impl Iterator<Item = Repetition>) {
        let RepetitionCounts { counts, total } = &self.reported[sameness as usize];
        (
            *total,
            counts.keys().flat_map(|&rank| self.at(model, rank)).filter(move |one| one.sameness == sameness),
        )
    }

    /// The repetitions in one statement: its whole value, or else the literals inside it.
    fn at(&self, model: &Model, rank: Rank) -> impl Iterator<Item = Repetition> {
        let repetition = move |inline, member, (earlier, sameness)| {
            let (earlier, original) = self.names_equal_to(model, member, earlier).next()?;
            Some(Repetition { index: model.file.index_of(rank)?, inline, earlier, original, sameness })
        };
        let members = self.maps.statements.get(&rank);
        let named = members.filter(|members| !members.is_deliberate).and_then(|members| members.named);
        let whole = named
            .and_then(|named| repetition(None, named, self.maps.named.repeated(named, Rank::START..rank)?));
        let literals = members.filter(|_| whole.is_none()).into_iter().flat_map(|members| &members.inline);
        let inside = literals.filter_map(move |&(span, member)| {
            repetition(Some(span), member, self.maps.named.first_equal(member, Rank::START..rank)?)
        });
        let start = |one: &Repetition| one.inline.map(|span| span.start);
        whole.into_iter().chain(inside.dedup_by(move |a, b| start(a) == start(b)))
    }

    /// The names at a rank whose values equal a member, as a unit and a span. Those of its structure come first.
    fn names_equal_to(
        &self,
        model: &Model,
        member: Member,
        rank: Rank,
    ) -> impl Iterator<Item = (usize, Span)> {
        let imported = self.maps.statements.get(&rank).map_or(&[][..], |members| &members.imported);
        let in_group = move |group| imported.iter().filter(move |(_, other)| other.groups().contains(&group));
        let index = model.file.index_of(rank);
        let own = index.and_then(|index| model.alias_name(index)).map(|name| name.span);
        let spans = own.into_iter().chain(member.groups().flat_map(in_group).map(|&(span, _)| span).unique());
        spans.filter_map(move |span| Some((index?, span)))
    }

    fn recount(&mut self, model: &Model, rank: Rank) {
        let mut counts = [0; 2];
        for one in self.at(model, rank) {
            let allowances = model.memos[one.index].allowances.as_ref();
            let is_silenced = allowances.is_some_and(|own| own.here.contains(one.sameness.code()));
            counts[one.sameness as usize] += usize::from(!is_silenced);
        }
        for (tally, count) in self.reported.iter_mut().zip(counts) {
            let old = if count > 0 { tally.counts.insert(rank, count) } else { tally.counts.remove(&rank) };
            tally.total = tally.total + count - old.unwrap_or(0);
        }
    }
}

impl<'a> Inquiry<'a> {
    pub(super) fn repeats(&self) -> Arc<Repeats> {
        let is_final = |repeats: &Repeats| repeats.model == Some(self.model.stamp) && repeats.is_complete();
        let known = self.model.repeats.known();
        if is_final(&known) {
            known
        } else {
            self.model.repeats.offer(self.updated(&known), self.solver(), is_final)
        }
    }

    fn updated(&self, known: &Repeats) -> Repeats {
        let model = self.model;
        let (memos, maps) = (model.memos.clone(), known.maps.successor());
        let mut repeats = Repeats { model: Some(model.stamp), memos, maps, ..known.clone() };
        let changed = model.memos.differences_from(&known.memos).map(|difference| difference.rank);
        let mut ranks = changed.merge(known.maps.open.iter().copied()).dedup().collect_vec();
        // Many small proofs would hold up a keystroke as one hard proof does.
        let is_unseen = |&index: &usize| {
            model.memos[index].may_hold_maps() && model.memos[index].lints.settled.get().is_none()
        };
        let mut unseen = ranks.iter().filter_map(|&rank| model.file.index_of(rank)).filter(is_unseen);
        let is_busy = self.effort == Effort::Quick && unseen.nth(QUICK_STATEMENTS).is_some();
        let solver = &if is_busy { self.solver().clone().with_budget(0) } else { self.solver().clone() };

        let mut touched = Vec::new();
        for &rank in &ranks {
            if solver.is_cancelled() {
                let mut unfinished = Repeats::default();
                unfinished.maps.open.insert(rank);
                return unfinished;
            }
            let (members, is_settled) =
                model.file.index_of(rank).map_or((None, true), |at| self.members(at, solver));
            repeats.maps.open.extend((!is_settled).then_some(rank));
            touched.extend(repeats.replace(rank, members));
        }
        // Looking up many groups would cost more than counting everything again.
        if touched.len() > repeats.maps.statements.len() {
            touched.clear();
            ranks.extend(repeats.maps.statements.keys());
        }
        // Only the first of a group bears on any other statement.
        for group in touched.into_iter().sorted_unstable().dedup() {
            let firsts = [known, &repeats].map(|repeats| repeats.maps.named.ranks(group, Rank::ALL).next());
            if firsts[0] != firsts[1] {
                ranks.extend(firsts.into_iter().flatten().chain(repeats.inline.ranks(group, Rank::ALL)));
            }
        }
        ranks.into_iter().sorted_unstable().dedup().for_each(|rank| repeats.recount(model, rank));
        repeats
    }

    /// The groups of a statement's maps, and whether the full budget would give the same.
    fn members(&self, index: usize, solver: &Solver) -> (Option<Members>, bool) {
        let (memo, equal_maps) = (&self.model.memos[index], &self.model.globals.equal_maps);
        if !memo.may_hold_maps() {
            return (None, true);
        }
        let Some(keys) = self.keys(index) else { return (None, false) };
        let named = keys.named.as_ref().filter(|_| !self.model.memos.status(index).is_redefinition);
        let named = named.map(|key| equal_maps.member(key, solver));
        let [imported, inline]: [Box<[_]>; 2] = [&keys.imported, &keys.inline]
            .map(|keys| keys.iter().map(|(span, key)| (*span, equal_maps.member(key, solver))).collect());
        let is_settled = memo.keys.has_settled_on(Some(keys))
            && named
                .iter()
                .chain(imported.iter().chain(&inline).map(|(_, member)| member))
                .all(|member| member.is_settled());
        let is_empty = named.is_none() && imported.is_empty() && inline.is_empty();
        (
            (!is_empty).then_some(Members { named, is_deliberate: keys.is_deliberate, imported, inline }),
            is_settled,
        )
    }

    #[inline]
    fn keys(&self, index: usize) -> Option<&'a Keys> {
        let memo = &self.model.memos[index];
        self.known(&memo.keys).unwrap_or_else(|| self.make_keys(index))
    }

    fn make_keys(&self, index: usize) -> Option<&'a Keys> {
        let memo = &self.model.memos[index];
        let meaning = self.meaning(index)?;
        let (value, mut is_provisional) = (&meaning.value, !memo.meaning.has_settled_on(Some(meaning)));
        let mut keys = Keys::default();
        for used in memo.uses.iter().filter(|_| memo.form == Form::Import) {
            let Some(binding) = self.model.binding(memo.name(used).text) else { continue };
            let imported = self.imported_value(binding)?;
            is_provisional |= !imported.is_settled;
            let is_first = self.model.unit_of_item(binding.item) == index;
            keys.imported.extend(
                imported
                    .value
                    .ok()
                    .filter(|_| is_first)
                    .and_then(|value| Some((used.span, self.key_of(&value)?))),
            );
        }
        if let (Ok(value), Statement::Bind { value: root, .. } | Statement::Show(root)) =
            (value, memo.unit.statement())
        {
            let is_named = memo.defines.is_some();
            keys.named = self.key_of(value).filter(|_| is_named);
            keys.is_deliberate = is_deliberate(root);
            let literals =
                linted_literals(root).into_iter().flat_map(|written| [written.restricted, written.node]);
            let literals = literals
                .filter(|node| !is_named || node.span() != root.span())
                .dedup_by(|a, b| a.span() == b.span());
            keys.inline.extend(
                literals.filter_map(|node| Some((node.span(), self.key_of(&self.value_of(index, node)?)?))),
            );
        }
        self.keep(&memo.keys, Attempt { result: keys, is_provisional, has_asked: false, is_put_off: false });
        self.known(&memo.keys).flatten()
    }

    fn key_of(&self, value: &Value) -> Option<MapKey> {
        let index = &self.model.globals.equal_maps;
        match value {
            Value::Map(map) => Some(index.key(map)),
            Value::Set(set) => Some(index.key_of_set(set)),
            _ => None,
        }
    }

    /// The names of the maps or sets that equal this one, each as a unit and a span.
    pub(crate) fn equals(&self, value: &Value) -> Vec<(usize, Span)> {
        let Some(key) = self.key_of(value) else { return Vec::new() };
        let (repeats, solver) = (self.repeats(), self.solver().clone().with_budget(Solver::QUICK_BUDGET));
        let member = self.model.globals.equal_maps.member(&key, &solver);
        repeats
            .maps
            .named
            .all_equal(member, Rank::ALL)
            .flat_map(|rank| repeats.names_equal_to(self.model, member, rank))
            .collect()
    }

    pub(crate) fn repetitions(&self, index: usize) -> Vec<Repetition> {
        self.repeats().at(self.model, self.model.file.rank(index)).collect()
    }
}

fn is_deliberate(root: Node<'_>) -> bool {
    match root.without_parens().kind() {
        Kind::Alias(_) | Kind::Index { .. } => true,
        Kind::Method { name, .. } => name.text == "simplify",
        _ => false,
    }
}
