//! Which named maps and sets repeat an earlier one, and which literals could be a name.

use std::sync::Arc;

use itertools::Itertools;

use super::review::{Written, reviewed_literals};
use super::session::{Attempt, Depth, QUICK_STATEMENTS, Session};
use super::value::Value;
use crate::semantics::diagnostic::{Diagnostic, Fix};
use crate::semantics::equal_maps::{Grouping, MapKey, Sameness};
use crate::solve::Solver;
use crate::syntax::{Kind, Node, Statement};
use crate::text::Span;

/// The maps and sets of one statement, as the index knows them.
#[derive(Default)]
pub(super) struct Keys {
    /// The value that it names.
    named: Option<MapKey>,
    /// Whether that is meant to equal another: it is a plain alias, or the outcome of `simplify`.
    is_deliberate: bool,
    /// Literals inside it. Of several at one place, the widest is first.
    inline: Vec<(Span, MapKey)>,
}

pub(super) struct Repeats {
    grouping: Grouping,
    /// The unit of each key that was grouped.
    named: Vec<usize>,
    /// In order.
    pub(super) found: Vec<Repetition>,
    pub(super) complete: bool,
}

/// Something in the unit `index` that equals the value which the unit `earlier` names.
#[derive(Clone, Copy)]
pub(crate) struct Repetition {
    pub(crate) index: usize,
    /// A literal, or else it is the statement's whole value.
    pub(crate) inline: Option<Span>,
    pub(crate) earlier: usize,
    pub(super) sameness: Sameness,
}

impl<'a> Session<'a> {
    pub(super) fn repeats(&self) -> Arc<Repeats> {
        if let Some(known) = self.model.repeats.get() {
            return known.clone();
        }
        let repeats = Arc::new(self.find_repeats());
        if (repeats.complete || self.depth == Depth::Full) && !self.solver().is_cancelled() {
            self.model.repeats.get_or_init(|| repeats.clone());
        }
        repeats
    }

    fn find_repeats(&self) -> Repeats {
        let count = self.model.entries.len();
        let (mut named, mut keys, mut inline) =
            (Vec::with_capacity(count), Vec::with_capacity(count), Vec::new());
        let (mut complete, mut unseen) = (true, 0);
        for (index, entry) in self.model.entries.iter().enumerate().filter(|(_, entry)| entry.may_hold_maps())
        {
            unseen += usize::from(!entry.is_clean() && entry.review.settled.get().is_none());
            let found = self.keys(index);
            complete &= entry.keys.has_settled_on(found);
            let Some(found) = found else { continue };
            if let Some(key) = found.named.as_ref().filter(|_| !self.model.status[index].is_redefinition) {
                named.push(index);
                keys.push((key, found.is_deliberate));
            }
            inline.extend(found.inline.iter().map(|(span, key)| (index, *span, key)));
        }
        // Many small proofs would hold up a keystroke as one hard proof does.
        let is_busy = self.depth == Depth::Quick && unseen > QUICK_STATEMENTS;
        let solver = &if is_busy { self.solver().clone().with_budget(0) } else { self.solver().clone() };
        let grouping = self.model.context.equal_maps.group(keys.iter().map(|(key, _)| *key), solver);
        let whole =
            grouping.repeats.iter().filter(|repeat| !keys[repeat.position].1).map(|repeat| Repetition {
                index: named[repeat.position],
                inline: None,
                earlier: named[repeat.earlier],
                sameness: repeat.sameness,
            });
        let inside = inline.iter().filter(|_| !named.is_empty()).filter_map(|&(index, span, key)| {
            complete &= grouping.has_settled(key, solver);
            let (position, sameness) = grouping.first_equal(key, solver)?;
            (named[position] < index).then_some(Repetition {
                index,
                inline: Some(span),
                earlier: named[position],
                sameness,
            })
        });
        let is_covered = |a: &Repetition, b: &Repetition| {
            a.index == b.index && a.inline.is_none_or(|a| b.inline.is_some_and(|b| a.start == b.start))
        };
        let found = whole.merge_by(inside, |a, b| a.index <= b.index).dedup_by(is_covered).collect();
        Repeats { complete: complete && grouping.complete, grouping, named, found }
    }

    #[inline]
    fn keys(&self, index: usize) -> Option<&'a Keys> {
        let entry = &self.model.entries[index];
        self.known(&entry.keys).unwrap_or_else(|| self.make_keys(index))
    }

    fn make_keys(&self, index: usize) -> Option<&'a Keys> {
        let entry = &self.model.entries[index];
        let meaning = self.meaning(index)?;
        let (value, is_provisional) = (&meaning.value, !entry.meaning.has_settled_on(Some(meaning)));
        let mut keys = Keys::default();
        if let (Ok(value), Statement::Bind { value: root, .. } | Statement::Show(root)) =
            (value, entry.unit.statement())
        {
            let is_named = entry.defines.is_some();
            keys.named = self.key_of(value).filter(|_| is_named);
            keys.is_deliberate = is_deliberate(root);
            let literals =
                reviewed_literals(root).into_iter().flat_map(|written| [written.restricted, written.node]);
            let literals = literals
                .filter(|node| !is_named || node.span() != root.span())
                .dedup_by(|a, b| a.span() == b.span());
            keys.inline.extend(
                literals.filter_map(|node| Some((node.span(), self.key_of(&self.value_of(index, node)?)?))),
            );
        }
        self.keep(&entry.keys, Attempt { result: keys, is_provisional, has_asked: false, is_put_off: false });
        self.known(&entry.keys).flatten()
    }

    fn key_of(&self, value: &Value) -> Option<MapKey> {
        let index = &self.model.context.equal_maps;
        match value {
            Value::Map(map) => Some(index.key(map)),
            Value::Set(set) => Some(index.key_of_set(set)),
            _ => None,
        }
    }

    /// The units that name a map or set equal to this one.
    pub(crate) fn equals(&self, value: &Value) -> Vec<usize> {
        let Some(key) = self.key_of(value) else { return Vec::new() };
        let (repeats, solver) = (self.repeats(), self.solver().clone().with_budget(Solver::QUICK_BUDGET));
        repeats
            .grouping
            .all_equal(&key, &solver)
            .into_iter()
            .map(|position| repeats.named[position])
            .collect()
    }

    pub(crate) fn repetitions(&self, index: usize) -> Vec<Repetition> {
        let found = &self.repeats().found;
        found[found.partition_point(|one| one.index < index)..]
            .iter()
            .take_while(|one| one.index == index)
            .copied()
            .collect()
    }

    /// `None` only if the repetition is of another version of the file.
    pub(crate) fn repetition_diagnostic(&self, repetition: Repetition) -> Option<Diagnostic> {
        let Repetition { index, inline, earlier, sameness } = repetition;
        let (model, original) = (self.model, self.model.alias_name(earlier)?);
        let is_set = matches!(self.value(earlier)?, Ok(Value::Set(_)));
        let (place, replaced, subject, is_literal) = match (inline, model.unit(index).statement()) {
            (Some(span), _) => (span, span, format!("this {}", if is_set { "set" } else { "map" }), true),
            (None, Statement::Bind { name, value }) => {
                (name.span, value.span(), format!("`{}`", name.text), Written::of(value).is_some())
            }
            _ => return None,
        };
        let relation = sameness.relation();
        // What is computed, or follows a param, is equal only for now.
        let is_fixed = |index: usize| model.entries[index].uses.is_empty();
        let fix = Fix {
            title: format!("Use `{}`", original.text),
            edits: model.replacement(index, replaced, original.text.to_owned()),
            keeps_meaning: is_literal
                && is_fixed(earlier)
                && model.entries[index].uses.iter().all(|used| !used.span.meets(replaced)),
        };
        let message = format!("{subject} {relation} `{}`", original.text);
        let related = format!("`{}` is defined here", original.text);
        let mut diagnostic = Diagnostic::new(sameness.code(), model.place(index, place), message);
        // Another spelling could change the answer of `isIdentity` and its like.
        diagnostic.fixes.extend((sameness == Sameness::Structure || !model.sees_structure).then_some(fix));
        Some(diagnostic.with_related(model.place(earlier, original.span), related))
    }
}

fn is_deliberate(root: Node<'_>) -> bool {
    match root.without_parens().kind() {
        Kind::Alias(_) | Kind::Index { .. } => true,
        Kind::Method { name, .. } => name.text == "simplify",
        _ => false,
    }
}
