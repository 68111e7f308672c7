//! The statements and names of one version of a file.

use std::sync::{Arc, OnceLock};

use imbl::OrdSet;
use rustc_hash::FxHashSet;

use super::globals::{Binding, Globals};
use super::memo::{ValueStamp, hash_of};
use super::memos::Memos;
use super::names::NameIndex;
use super::repeats::Repeats;
use crate::semantics::allow::Codes;
use crate::semantics::diagnostic::{Code, Fix};
use crate::semantics::equal_maps::Latest;
use crate::semantics::halide::{Change, Location, Program};
use crate::syntax::affine_file::{File, Form, Name, Placed, Rank, Unit};
use crate::text::{Span, TextEdit};

pub(crate) struct Model {
    pub(super) stamp: ValueStamp,
    pub(super) file: Arc<File>,
    pub(super) memos: Memos,
    pub(super) names: NameIndex,
    /// The statements that use a bare name which nothing defines.
    pub(super) with_undefined_names: OrdSet<Rank>,
    pub(super) globals: Arc<Globals>,
    /// The unit of each of the globals' items.
    pub(super) items: Vec<usize>,
    pub(super) allowed: Codes,
    /// Whether any statement asks how a map is spelled, and the units whose spelling is asked about.
    pub(super) sees_structure: bool,
    pub(super) asked_spellings: OnceLock<FxHashSet<usize>>,
    pub(super) repeats: Latest<Repeats>,
}

impl Model {
    pub(super) fn find_alias(&self, hash: u64, name: &str) -> Option<usize> {
        if self.binding(name).is_some() {
            return None;
        }
        let mut candidates = self.names.definitions(hash).filter_map(|rank| self.file.index_of(rank));
        candidates.find(|&index| self.alias_name(index).is_some_and(|defined| defined.text == name))
    }

    /// Whether an `allow` comment silences a code for a statement.
    pub(crate) fn silences(&self, index: usize, code: Code) -> bool {
        self.allowed.contains(code)
            || self.memos[index].allowances.as_ref().is_some_and(|own| own.here.contains(code))
    }

    pub(crate) fn units(&self) -> impl DoubleEndedIterator<Item = Placed<'_>> + ExactSizeIterator {
        self.file.units()
    }

    pub(crate) fn unit(&self, index: usize) -> &Unit {
        &self.memos[index].unit
    }

    /// Turns a span of a unit into one of the file.
    pub(crate) fn place(&self, index: usize, span: Span) -> Span {
        span.shifted(self.file.placed(index).start())
    }

    /// The unit that defines or imports a name of any kind, and the name's span in it.
    pub(crate) fn definition(&self, name: &str) -> Option<(usize, Span)> {
        match self.binding(name) {
            Some(binding) => Some((self.unit_of_item(binding.item), binding.span)),
            None => self.alias(name).and_then(|index| Some((index, self.alias_name(index)?.span))),
        }
    }

    /// The unit that first defines `#name`, wherever it is, unless the name is imported.
    pub(crate) fn alias(&self, name: &str) -> Option<usize> {
        self.find_alias(hash_of(name), name)
    }

    /// The `#name` that a unit defines.
    pub(crate) fn alias_name(&self, index: usize) -> Option<Name<'_>> {
        let memo = &self.memos.get(index)?.memo;
        memo.defines.as_ref().map(|mention| memo.name(mention))
    }

    /// The units that define the aliases which a statement at `index` can see.
    pub(crate) fn aliases_before(&self, index: usize) -> impl DoubleEndedIterator<Item = (usize, Name<'_>)> {
        (0..index)
            .filter(|&at| !self.memos.status(at).is_redefinition)
            .filter_map(|at| Some((at, self.alias_name(at)?)))
    }

    /// Each use of an alias, or of a bare name outside the globals, as a unit and a span of it.
    pub(crate) fn uses_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (usize, Span)> {
        self.uses_from(name, Rank::START)
    }

    pub(super) fn uses_from<'a>(&'a self, name: &'a str, from: Rank) -> impl Iterator<Item = (usize, Span)> {
        self.names.uses(hash_of(name), from..Rank::END).filter_map(move |(rank, position)| {
            let index = self.file.index_of(rank)?;
            let memo = &self.memos[index];
            let used = memo.name(memo.uses.get(position)?);
            (used.text == name).then_some((index, used.span))
        })
    }

    /// A param, input, func or other name without `#`, or an imported `#name`.
    pub(crate) fn binding(&self, name: &str) -> Option<&Binding> {
        self.globals.binding(name)
    }

    /// The funcs and schedules.
    pub(crate) fn program(&self) -> &Arc<Program> {
        &self.globals.program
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
        &self.globals.bindings
    }

    pub(crate) fn unit_of_item(&self, item: usize) -> usize {
        self.items.get(item).copied().unwrap_or_default()
    }

    /// The unit of each item of the globals.
    pub(crate) fn item_units(&self) -> &[usize] {
        &self.items
    }

    pub(crate) fn item_of_unit(&self, index: usize) -> Option<usize> {
        self.items.binary_search(&index).ok()
    }

    /// The units that open and close each block in braces.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (usize, usize)> {
        self.globals
            .braces
            .pairs
            .iter()
            .map(|&(open, close)| (self.unit_of_item(open), self.unit_of_item(close)))
    }

    /// The assumptions that are in force and use a param, as written.
    pub(crate) fn assumptions_about<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let mentions = move |unit: &Unit| unit.words().skip(1).any(|word| word.text == name);
        let assumptions =
            self.globals.units.iter().filter(|unit| unit.form() == Form::Assume && unit.error().is_none());
        assumptions.filter(move |unit| mentions(unit)).map(|unit| unit.name_at(unit.span()).text)
    }
}
