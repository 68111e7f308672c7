//! From the model of one version to that of the next.
//!
//! It starts at the statements that are new or gone, and follows their names to the statements that they affect. It
//! evaluates nothing but the context, and that only when one of the context's statements has changed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::context::{Binding, Context};
use super::entries::{Slot, Status};
use super::entry::{Entry, Mention, Stamp, hash_of};
use super::evaluate::is_built_in;
use super::model::Model;
use crate::syntax::affine_file::{File, Rank};

impl Model {
    pub(super) fn new(file: Arc<File>, base: Option<&Model>) -> Model {
        let entries = base.map_or(&Default::default(), |base| &base.entries).carried_over(&file);
        let items: Vec<usize> =
            entries.pages().flat_map(|(first, page)| page.items.iter().map(move |at| first + at)).collect();
        let context_units = || items.iter().map(|&index| file.placed(index).unit);
        let context = match base.map(|base| &base.context) {
            Some(context) if context.units.iter().map(Arc::as_ptr).eq(context_units().map(Arc::as_ptr)) => {
                context.clone()
            }
            earlier => {
                Arc::new(Context::new(context_units().cloned().collect(), earlier.map(|context| &**context)))
            }
        };
        let same_assumptions = base.filter(|base| context.assumes_as(&base.context));
        let sees_structure = entries.pages().any(|(_, page)| page.sees_structure);
        let model = Model {
            names: base.map(|base| base.names.clone()).unwrap_or_default(),
            with_undefined_names: base.map(|base| base.with_undefined_names.clone()).unwrap_or_default(),
            allowed: entries.pages().fold(Default::default(), |all, (_, page)| all | page.allowed),
            sees_structure,
            repeats: Mutex::new(same_assumptions.and_then(|base| base.repeats.lock().clone())),
            stamp: Stamp::fresh(),
            file,
            entries,
            context,
            items,
        };
        let mut update = Update { model, base, pending: BinaryHeap::new() };
        update.index_statements();
        update.follow_context();
        update.resolve_pending();
        update.model
    }
}

struct Update<'a> {
    model: Model,
    base: Option<&'a Model>,
    /// The statements that may be affected. Each depends only on those above it, so they are taken from the top.
    pending: BinaryHeap<Reverse<Rank>>,
}

impl Update<'_> {
    fn index_statements(&mut self) {
        let (entries, nothing) = (self.model.entries.clone(), Default::default());
        let (mut defined, mut used) = (FxHashSet::default(), FxHashSet::default());
        for difference in entries.differences_from(self.base.map_or(&nothing, |base| &base.entries)) {
            if let Some(old) = difference.old {
                self.model.names.remove(difference.rank, &old.entry);
                self.model.with_undefined_names.remove(&difference.rank);
            }
            if let Some(new) = difference.new {
                self.model.names.add(difference.rank, &new.entry);
                self.pending.push(Reverse(difference.rank));
            }
            for Slot { entry, .. } in
                difference.old.into_iter().chain(difference.new).filter(|_| self.base.is_some())
            {
                defined.extend(entry.defines.iter().map(|name| entry.name(name).text));
                used.extend(entry.uses.iter().filter(|name| name.is_alias).map(|name| entry.name(name).text));
            }
        }
        let Some(base) = self.base else { return };
        let first = |model: &Model, name| model.alias(name).map_or(Rank::END, |index| model.file.rank(index));
        for name in defined {
            let (old, new) = (first(base, name), first(&self.model, name));
            self.pending.extend([old, new].map(Reverse));
            self.revisit_uses(hash_of(name), old.min(new)..old.max(new).next());
        }
        self.pending.extend(used.into_iter().map(|name| Reverse(first(&self.model, name))));
    }

    fn follow_context(&mut self) {
        let context = self.model.context.clone();
        let Some(base) = self.base else { return };
        let state =
            |model: &Model, binding: &Binding| (binding.stamp, model.file.rank(model.items[binding.item]));
        // A statement that was kept has not moved past another.
        if Arc::ptr_eq(&context, &base.context) {
            return;
        }
        for binding in &context.bindings {
            if base.binding(&binding.name).map(|old| state(base, old)) != Some(state(&self.model, binding)) {
                self.revisit_uses(hash_of(&binding.name), Rank::ALL);
            }
        }
        for gone in base.bindings().iter().filter(|old| context.binding(&old.name).is_none()) {
            self.revisit_uses(hash_of(&gone.name), Rank::ALL);
        }
        self.pending.extend(self.model.with_undefined_names.iter().copied().map(Reverse));
        if !context.assumes_as(&base.context) {
            self.model.entries.revise_all(|entry| *entry = Arc::new(entry.without_keys()));
        } else if context.has_broken_assumption != base.context.has_broken_assumption {
            self.model.entries.revise_all(|_| {});
        }
    }

    fn revisit_uses(&mut self, hash: u64, within: Range<Rank>) {
        self.pending.extend(self.model.names.uses(hash, within).map(|(rank, _)| Reverse(rank)));
    }

    fn resolve_pending(&mut self) {
        let mut last = Rank::START;
        while let Some(Reverse(rank)) = self.pending.pop() {
            if std::mem::replace(&mut last, rank) != rank
                && let Some(index) = self.model.file.index_of(rank)
            {
                self.resolve(index, rank);
            }
        }
    }

    /// Renews the entry if anything that it uses has changed, and then asks the same of those that use it.
    fn resolve(&mut self, index: usize, rank: Rank) {
        let model = &self.model;
        let Some(slot) = model.entries.get(index) else { return };
        let (entry, mut status, mut has_undefined_name) = (&slot.entry, Status::default(), false);
        let stamp_of = |mention: &Mention| {
            let stamp = stamp_of(model, index, mention);
            status.has_unresolved_alias |= stamp.is_none() && mention.is_alias;
            has_undefined_name |= stamp.is_none() && !mention.is_alias;
            // The suggestion for an undefined bare name depends on all the others.
            stamp.unwrap_or(if mention.is_alias { Stamp::NOTHING } else { model.context.stamp })
        };
        let stamps: SmallVec<[Stamp; 8]> = entry.uses.iter().map(stamp_of).collect();
        let name = entry.defines.map(|mention| (mention.hash, entry.name(&mention).text));
        status.is_redefinition = name.is_some_and(|(hash, name)| model.find_alias(hash, name) != Some(index));
        let name = name.filter(|_| !status.is_redefinition);
        status.is_used = name.is_some_and(|(_, name)| model.uses_from(name, rank.next()).next().is_some());

        let old = self
            .base
            .zip(name)
            .and_then(|(base, (hash, name))| Some(&base.entries[base.find_alias(hash, name)?]));
        // A change to the comments around a definition leaves its users alone.
        let inherited =
            old.filter(|old| entry.is_written_as(old) && old.uses_values(&stamps)).map(|old| old.stamp);
        let is_current = entry.uses_values(&stamps) && inherited.is_none_or(|stamp| stamp == entry.stamp);
        let entry = if is_current { entry.clone() } else { Arc::new(renewed(entry, &stamps, inherited)) };
        let changed_name =
            name.filter(|_| self.base.is_some() && old.is_none_or(|old| old.stamp != entry.stamp));
        let changed_name = changed_name.map(|(hash, _)| hash);

        if !is_current || status != slot.status {
            self.model.entries.set(index, Slot { entry, status });
        }
        if has_undefined_name {
            self.model.with_undefined_names.insert(rank);
        } else {
            self.model.with_undefined_names.remove(&rank);
        }
        if let Some(hash) = changed_name {
            self.revisit_uses(hash, rank.next()..Rank::END);
        }
    }
}

/// What a name stands for in the statement at `index`, if anything.
fn stamp_of(model: &Model, index: usize, mention: &Mention) -> Option<Stamp> {
    let name = model.entries[index].name(mention).text;
    if mention.is_alias {
        return model
            .find_alias(mention.hash, name)
            .filter(|&at| at < index)
            .map(|at| model.entries[at].stamp);
    }
    match model.binding(name) {
        Some(binding) => Some(if model.items[binding.item] < index { binding.stamp } else { Stamp::LATER }),
        None => is_built_in(name).then_some(Stamp::NOTHING),
    }
}

fn renewed(entry: &Entry, stamps: &[Stamp], own: Option<Stamp>) -> Entry {
    let mut entry = entry.renewed();
    entry.uses.iter_mut().zip(stamps).for_each(|(mention, &stamp)| mention.stamp = stamp);
    entry.stamp = own.unwrap_or(entry.stamp);
    entry
}
