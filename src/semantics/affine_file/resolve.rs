//! From the model of one version to that of the next.
//!
//! Each statement's memo has a *stamp*, a number that stands for its value, and remembers the stamps of the names that it
//! uses. If one of those differs, the memo is *renewed*: it forgets its results and takes a fresh stamp.
//!
//! ```text
//! #a = 1        stamp 5               edited to `#a = 2`: stamp 9
//! #b = #a + 1   stamp 6, saw 5        sees 9, so it is renewed: stamp 10
//! #c = 3        stamp 7               not visited
//! show #b       stamp 8, saw 6        sees 10, so it is renewed
//! ```
//!
//! So the work starts at the statements that are new or gone, and follows their names to the statements that they affect.
//! It evaluates nothing but the globals, and those only when one of them has changed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::evaluate::is_built_in;
use super::export::Imports;
use super::globals::{Binding, Globals};
use super::memo::{HashedName, Memo, ValueStamp, hash_of};
use super::memos::{MemoSlot, NameStatus};
use super::model::Model;
use crate::syntax::affine_file::{File, Rank};

impl Model {
    pub(super) fn new(file: Arc<File>, imports: &Arc<Imports>, base: Option<&Model>) -> Model {
        let memos = base.map_or(&Default::default(), |base| &base.memos).carried_over(&file);
        let items: Vec<usize> =
            memos.pages().flat_map(|(first, page)| page.items.iter().map(move |at| first + at)).collect();
        let global_units = || items.iter().map(|&index| file.placed(index).unit);
        let globals = match base.map(|base| &base.globals) {
            Some(globals)
                if Arc::ptr_eq(&globals.imports, imports)
                    && globals.units.iter().map(Arc::as_ptr).eq(global_units().map(Arc::as_ptr)) =>
            {
                globals.clone()
            }
            earlier => Arc::new(Globals::new(
                global_units().cloned().collect(),
                imports,
                earlier.map(|globals| &**globals),
            )),
        };
        let same_assumptions = base.filter(|base| globals.assumes_as(&base.globals));
        let sees_structure = memos.pages().any(|(_, page)| page.sees_structure);
        let model = Model {
            names: base.map(|base| base.names.clone()).unwrap_or_default(),
            with_undefined_names: base.map(|base| base.with_undefined_names.clone()).unwrap_or_default(),
            allowed: memos.pages().fold(Default::default(), |all, (_, page)| all | page.allowed),
            sees_structure,
            asked_spellings: Default::default(),
            repeats: same_assumptions.map(|base| base.repeats.successor()).unwrap_or_default(),
            stamp: ValueStamp::fresh(),
            file,
            memos,
            globals,
            items,
        };
        let mut update = Update { model, base, pending: BinaryHeap::new() };
        update.index_statements();
        update.follow_globals();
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
        let (memos, nothing) = (self.model.memos.clone(), Default::default());
        let (mut defined, mut used) = (FxHashSet::default(), FxHashSet::default());
        for difference in memos.differences_from(self.base.map_or(&nothing, |base| &base.memos)) {
            if let Some(old) = difference.old {
                self.model.names.remove(difference.rank, &old.memo);
                self.model.with_undefined_names.remove(&difference.rank);
            }
            if let Some(new) = difference.new {
                self.model.names.add(difference.rank, &new.memo);
                self.pending.push(Reverse(difference.rank));
            }
            for MemoSlot { memo, .. } in
                difference.old.into_iter().chain(difference.new).filter(|_| self.base.is_some())
            {
                defined.extend(memo.defines.iter().map(|name| memo.name(name).text));
                used.extend(memo.uses.iter().filter(|name| name.is_alias).map(|name| memo.name(name).text));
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

    fn follow_globals(&mut self) {
        let globals = self.model.globals.clone();
        let Some(base) = self.base else { return };
        let state =
            |model: &Model, binding: &Binding| (binding.stamp, model.file.rank(model.items[binding.item]));
        // A statement that was kept has not moved past another.
        if Arc::ptr_eq(&globals, &base.globals) {
            return;
        }
        for binding in &globals.bindings {
            if base.binding(&binding.name).map(|old| state(base, old)) != Some(state(&self.model, binding)) {
                self.revisit_name(hash_of(&binding.name));
            }
        }
        for gone in base.bindings().iter().filter(|old| globals.binding(&old.name).is_none()) {
            self.revisit_name(hash_of(&gone.name));
        }
        self.pending.extend(self.model.with_undefined_names.iter().copied().map(Reverse));
        if !globals.assumes_as(&base.globals) {
            self.model.memos.revise_all(|memo| *memo = Arc::new(memo.without_keys()));
        } else if globals.has_broken_assumption != base.globals.has_broken_assumption {
            self.model.memos.revise_all(|_| {});
        }
    }

    /// An import of a `#name` turns the file's own definition of it into a second one.
    fn revisit_name(&mut self, hash: u64) {
        self.pending.extend(self.model.names.definitions(hash).map(Reverse));
        self.revisit_uses(hash, Rank::ALL);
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

    /// Renews the memo if anything that it uses has changed, and then asks the same of those that use it.
    fn resolve(&mut self, index: usize, rank: Rank) {
        let model = &self.model;
        let Some(slot) = model.memos.get(index) else { return };
        let (memo, mut status, mut has_undefined_name) = (&slot.memo, NameStatus::default(), false);
        let stamp_of = |mention: &HashedName| {
            let stamp = stamp_of(model, index, mention);
            status.has_unresolved_alias |= stamp.is_none() && mention.is_alias;
            has_undefined_name |= stamp.is_none() && !mention.is_alias;
            // The suggestion for an undefined bare name depends on all the others.
            stamp.unwrap_or(if mention.is_alias { ValueStamp::NOTHING } else { model.globals.stamp })
        };
        let stamps: SmallVec<[ValueStamp; 8]> = memo.uses.iter().map(stamp_of).collect();
        let name = memo.defines.map(|mention| (mention.hash, memo.name(&mention).text));
        status.is_redefinition = name.is_some_and(|(hash, name)| model.find_alias(hash, name) != Some(index));
        let name = name.filter(|_| !status.is_redefinition);
        status.is_used = name.is_some_and(|(_, name)| model.uses_from(name, rank.next()).next().is_some());

        let old = self
            .base
            .zip(name)
            .and_then(|(base, (hash, name))| Some(&base.memos[base.find_alias(hash, name)?]));
        // A change to the comments around a definition leaves its users alone.
        let inherited =
            old.filter(|old| memo.is_written_as(old) && old.uses_values(&stamps)).map(|old| old.stamp);
        let is_current = memo.uses_values(&stamps) && inherited.is_none_or(|stamp| stamp == memo.stamp);
        let memo = if is_current { memo.clone() } else { Arc::new(renewed(memo, &stamps, inherited)) };
        let changed_name =
            name.filter(|_| self.base.is_some() && old.is_none_or(|old| old.stamp != memo.stamp));
        let changed_name = changed_name.map(|(hash, _)| hash);

        if !is_current || status != slot.status {
            self.model.memos.set(index, MemoSlot { memo, status });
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
fn stamp_of(model: &Model, index: usize, mention: &HashedName) -> Option<ValueStamp> {
    let name = model.memos[index].name(mention).text;
    if mention.is_alias {
        if let Some(imported) = model.binding(name) {
            return (model.items[imported.item] <= index).then_some(imported.stamp);
        }
        return model.find_alias(mention.hash, name).filter(|&at| at < index).map(|at| model.memos[at].stamp);
    }
    match model.binding(name) {
        Some(binding) => {
            Some(if model.items[binding.item] < index { binding.stamp } else { ValueStamp::LATER })
        }
        None => is_built_in(name).then_some(ValueStamp::NOTHING),
    }
}

fn renewed(memo: &Memo, stamps: &[ValueStamp], own: Option<ValueStamp>) -> Memo {
    let mut memo = memo.renewed();
    memo.uses.iter_mut().zip(stamps).for_each(|(mention, &stamp)| mention.stamp = stamp);
    memo.stamp = own.unwrap_or(memo.stamp);
    memo
}
