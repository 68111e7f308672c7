//! The names of one version of a file, and which of the last version's results still hold.
//!
//! Making a model is a few passes over the list of statements that compare pointers and numbers. It evaluates
//! nothing but the context, and that only when one of the context's statements has changed.

use std::sync::{Arc, OnceLock};

use hashbrown::HashTable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::{Binding, Context};
use super::entry::{Entry, Mention, Stamp, hash_of, is_free_standing};
use super::methods;
use super::repeats::Repeats;
use super::value::Value;
use crate::semantics::allow::Codes;
use crate::semantics::diagnostic::{Code, Fix};
use crate::semantics::funcs::{Change, Location, Program};
use crate::syntax::{File, Form, Name, Placed, SharedList, Unit};
use crate::text::{Span, TextEdit};

pub(crate) struct Model {
    pub(super) file: Arc<File>,
    /// One for each unit of the file.
    pub(super) entries: SharedList<Arc<Entry>>,
    /// The unit of the first definition of each `#name`.
    aliases: HashTable<(u64, u32)>,
    pub(super) context: Arc<Context>,
    /// The unit of each of the context's items.
    pub(super) items: Vec<usize>,
    pub(super) status: Vec<Status>,
    /// The bare names that are used outside the context, by the place of their definition.
    pub(super) used_bindings: Vec<bool>,
    pub(super) allowed: Codes,
    pub(super) sees_structure: bool,
    pub(super) repeats: OnceLock<Arc<Repeats>>,
}

/// What the other statements make of one.
#[derive(Clone, Copy, Default)]
pub(super) struct Status {
    pub(super) is_used: bool,
    pub(super) is_redefinition: bool,
    pub(super) has_unresolved_alias: bool,
}

impl Model {
    pub(super) fn new(file: Arc<File>, base: Option<&Model>) -> Model {
        let (mut entries, replaced) = carried_over(&file, base);
        let count = entries.len();
        let items: Vec<usize> = (0..count).filter(|&index| !is_free_standing(entries[index].form)).collect();
        let context_units = || items.iter().map(|&index| file.placed(index).unit);
        let context = match base.map(|base| &base.context) {
            Some(context) if context.units.iter().map(Arc::as_ptr).eq(context_units().map(Arc::as_ptr)) => {
                context.clone()
            }
            earlier => {
                Arc::new(Context::new(context_units().cloned().collect(), earlier.map(|context| &**context)))
            }
        };
        if base.is_some_and(|base| !context.assumes_as(&base.context)) {
            (0..count).for_each(|index| entries.set(index, Arc::new(entries[index].without_keys())));
        }
        let mut model = Model {
            aliases: HashTable::with_capacity(count),
            status: vec![Status::default(); count],
            used_bindings: vec![false; context.bindings.len()],
            allowed: Codes::default(),
            sees_structure: false,
            repeats: OnceLock::new(),
            file,
            entries,
            context,
            items,
        };
        let mut replaced = replaced.into_iter().peekable();
        for index in 0..count {
            model.resolve(index, replaced.next_if(|(at, _)| *at == index).map(|(_, old)| old));
            model.define(index);
        }
        model.entries.tidy();
        model
    }

    /// Renews the entry if anything that it uses has changed. `replaced` is what stood here, if the text is new.
    fn resolve(&mut self, index: usize, replaced: Option<&Entry>) {
        let (mut stamps, mut is_current) = (SmallVec::<[Stamp; 8]>::new(), true);
        for position in 0..self.entries[index].uses.len() {
            let mention = self.entries[index].uses[position];
            let stamp = self.note_use(index, &mention);
            is_current &= stamp == mention.stamp;
            stamps.push(stamp);
        }
        if is_current && replaced.is_none() {
            return;
        }
        let mut entry = self.entries[index].renewed();
        entry.uses.iter_mut().zip(stamps).for_each(|(mention, stamp)| mention.stamp = stamp);
        // A change to the comments around a definition leaves its users alone.
        if let Some(old) = replaced.filter(|old| entry.means_as(old)) {
            entry.stamp = old.stamp;
        }
        self.entries.set(index, Arc::new(entry));
    }

    fn note_use(&mut self, index: usize, mention: &Mention) -> Stamp {
        let name = self.entries[index].name(mention).text;
        if mention.is_alias {
            let Some(definition) = self.find_alias(mention.hash, name) else {
                self.status[index].has_unresolved_alias = true;
                return Stamp::NOTHING;
            };
            self.status[definition].is_used = true;
            return self.entries[definition].stamp;
        }
        match self.context.position_of(name) {
            Some(position) => {
                self.used_bindings[position] = true;
                let binding = &self.context.bindings[position];
                if self.items[binding.item] < index { binding.stamp } else { Stamp::LATER }
            }
            None if Value::built_in(name).is_some() || methods::find(None, name).is_some() => Stamp::NOTHING,
            // The suggestion for an undefined name depends on all the others.
            None => self.context.stamp,
        }
    }

    fn define(&mut self, index: usize) {
        let entry = &self.entries[index];
        self.sees_structure |= entry.sees_structure;
        if let Some(allowances) = &entry.allowances {
            self.allowed = self.allowed | allowances.in_file;
        }
        let Some(mention) = &entry.defines else { return };
        let is_same = |&(hash, other): &(u64, u32)| {
            hash == mention.hash
                && self.alias_name(other as usize).map(|name| name.text) == Some(entry.name(mention).text)
        };
        if self.aliases.find(mention.hash, is_same).is_some() {
            self.status[index].is_redefinition = true;
        } else {
            self.aliases.insert_unique(mention.hash, (mention.hash, index as u32), |&(hash, _)| hash);
        }
    }

    fn find_alias(&self, hash: u64, name: &str) -> Option<usize> {
        let is_it = |&(other, index): &(u64, u32)| {
            other == hash && self.alias_name(index as usize).is_some_and(|defined| defined.text == name)
        };
        self.aliases.find(hash, is_it).map(|&(_, index)| index as usize)
    }

    /// Whether an `allow` comment silences a code for a statement.
    pub(crate) fn silences(&self, index: usize, code: Code) -> bool {
        self.allowed.contains(code)
            || self.entries[index].allowances.as_ref().is_some_and(|own| own.here.contains(code))
    }

    pub(crate) fn units(&self) -> impl DoubleEndedIterator<Item = Placed<'_>> + ExactSizeIterator {
        self.file.units()
    }

    pub(crate) fn unit(&self, index: usize) -> &Unit {
        &self.entries[index].unit
    }

    /// Turns a span of a unit into one of the file.
    pub(crate) fn place(&self, index: usize, span: Span) -> Span {
        span.shifted(self.file.placed(index).start())
    }

    /// The unit that first defines `#name`, wherever it is.
    pub(crate) fn alias(&self, name: &str) -> Option<usize> {
        self.find_alias(hash_of(name), name)
    }

    /// The `#name` that a unit defines.
    pub(crate) fn alias_name(&self, index: usize) -> Option<Name<'_>> {
        let entry = self.entries.get(index)?;
        entry.defines.as_ref().map(|mention| entry.name(mention))
    }

    /// The units that define the aliases which a statement at `index` can see.
    pub(crate) fn aliases_before(&self, index: usize) -> impl DoubleEndedIterator<Item = (usize, Name<'_>)> {
        (0..index)
            .filter(|&at| !self.status[at].is_redefinition)
            .filter_map(|at| Some((at, self.alias_name(at)?)))
    }

    /// Each use of an alias, or of a bare name outside the context, as a unit and a span of it.
    pub(crate) fn uses_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (usize, Span)> {
        let hash = hash_of(name);
        self.entries.iter().enumerate().flat_map(move |(index, entry)| {
            let is_it = move |mention: &&Mention| mention.hash == hash && entry.name(mention).text == name;
            entry.uses.iter().filter(is_it).map(move |mention| (index, mention.span))
        })
    }

    /// A param, input, func or other name without `#`.
    pub(crate) fn binding(&self, name: &str) -> Option<&Binding> {
        self.context.binding(name)
    }

    /// The funcs and schedules.
    pub(crate) fn program(&self) -> &Arc<Program> {
        &self.context.program
    }

    pub(crate) fn locate(&self, location: Location) -> Span {
        self.place(self.unit_of_item(location.item), location.span)
    }

    /// A change to a schedule is never applied unasked.
    pub(crate) fn fix(&self, change: &Change) -> Fix {
        let edits =
            change.edits.iter().map(|(location, text)| TextEdit::replace(self.locate(*location), text));
        Fix { title: change.title.clone(), edits: edits.collect(), keeps_meaning: false }
    }

    pub(crate) fn bindings(&self) -> &[Binding] {
        &self.context.bindings
    }

    pub(crate) fn unit_of_item(&self, item: usize) -> usize {
        self.items.get(item).copied().unwrap_or_default()
    }

    /// The unit of each item of the context.
    pub(crate) fn item_units(&self) -> &[usize] {
        &self.items
    }

    pub(crate) fn item_of_unit(&self, index: usize) -> Option<usize> {
        self.items.binary_search(&index).ok()
    }

    /// The units that open and close each block in braces.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        self.context
            .braces
            .pairs
            .iter()
            .map(|&(open, close)| (self.unit_of_item(open), self.unit_of_item(close)))
    }

    /// The assumptions that are in force and use a param, as written.
    pub(crate) fn assumptions_about<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let mentions = move |unit: &Unit| unit.words().skip(1).any(|word| word.text == name);
        let assumptions =
            self.context.units.iter().filter(|unit| unit.form() == Form::Assume && unit.error().is_none());
        assumptions.filter(move |unit| mentions(unit)).map(|unit| unit.name_at(unit.span()).text)
    }
}

/// An entry for each unit: the base's where it has the same unit, and else a new one. For a new one that took
/// another's place, that other.
fn carried_over<'a>(
    file: &File,
    base: Option<&'a Model>,
) -> (SharedList<Arc<Entry>>, Vec<(usize, &'a Entry)>) {
    let (mut entries, mut replaced) = (SharedList::default(), Vec::new());
    let Some(base) = base else {
        file.units().for_each(|placed| entries.push(Arc::new(Entry::new(placed.unit))));
        return (entries, replaced);
    };
    let (old, count) = (&base.entries, file.units().len());
    let is_same = |(a, b): &(Placed<'_>, Placed<'_>)| Arc::ptr_eq(a.unit, b.unit);
    let prefix = file.units().zip(base.units()).take_while(is_same).count();
    let suffix = file
        .units()
        .rev()
        .zip(base.units().rev())
        .take(count.min(old.len()) - prefix)
        .take_while(is_same)
        .count();

    let between = || (prefix..old.len() - suffix).map(|index| (index, &*old[index]));
    let by_unit: FxHashMap<_, _> =
        between().map(|(index, _)| (Arc::as_ptr(base.file.placed(index).unit), index)).collect();
    let by_name: FxHashMap<_, _> =
        between().filter_map(|(_, entry)| Some((entry.defines?.hash, entry))).collect();
    entries = old.successor();
    entries.take_over(old, 0..prefix);
    for index in prefix..count - suffix {
        let unit = file.placed(index).unit;
        if let Some(&was) = by_unit.get(&Arc::as_ptr(unit)) {
            entries.take_over(old, was..was + 1);
            continue;
        }
        let entry = Entry::new(unit);
        replaced.extend(entry.defines.and_then(|name| by_name.get(&name.hash)).map(|&old| (index, old)));
        entries.push(Arc::new(entry));
    }
    entries.take_over(old, old.len() - suffix..old.len());
    (entries, replaced)
}
