//! Vectors, arrays, pairs and maps, and Python's lists, ranges and dictionaries. All are lists here.

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::text::Span;

impl<'t> HostMachine<'t> {
    pub(super) fn new_container(&mut self, call: &LibraryCall<'_, 't>, is_braced: bool) -> Option<Thing<'t>> {
        let (things, span) = (call.things(), call.span);
        let range = Thing::library(Origin::Halide, "Range", Vec::new());
        let element = call.generics.first().cloned().or((call.name == "Region").then_some(range));
        let mut items = match (call.name, &things[..]) {
            (_, [unknown @ Thing::Unknown(_)]) if !is_braced => return Some(unknown.clone()),
            ("auto" | "function" | "unique_ptr" | "shared_ptr" | "string", [only]) => {
                return Some(only.clone());
            }
            ("auto" | "function" | "unique_ptr" | "shared_ptr", []) => return Some(Thing::Nothing),
            ("Realization", [only]) => return Some(only.clone()),
            ("Realization", _) => return Some(self.new_list(ListKind::Sequence, things)),
            ("string", []) => return Some(self.text("")),
            ("auto", _) => return Some(self.new_list(ListKind::Braces, things)),
            ("pair" | "tuple" | "Range", [Thing::List(_)]) if !is_braced => {
                return Some(self.copied(things[0].clone()));
            }
            ("Range", []) => {
                return Some(self.new_list(ListKind::Sequence, [Thing::UndefinedExpr, Thing::UndefinedExpr]));
            }
            ("pair" | "tuple" | "Range", _) => return Some(self.new_tuple(call)),
            ("map" | "unordered_map", _) => return self.new_typed_map(call, is_braced),
            ("vector" | "deque" | "list" | "initializer_list" | "array" | "Region", _) => match &things[..] {
                // `std::array<int, 2> a{{1, 2}}`
                [Thing::List(inner)]
                    if !is_braced
                        || (call.name == "array"
                            && element.as_ref().is_some_and(|own| own.as_type().is_some())) =>
                {
                    self.passed_items(*inner, &call.arguments[0])
                }
                [start @ Thing::Iterator(..), end] => {
                    self.between(start, end)?.into_iter().map(|item| Passed::new(item, span)).collect()
                }
                _ if is_braced || things.is_empty() => call.arguments.to_vec(),
                [_] => Vec::new(),
                [count, _] => {
                    vec![call.arguments[1].clone(); count.as_index().filter(|count| self.spend(*count))?]
                }
                _ => return None,
            },
            _ => return None,
        };
        let length = match (call.generics.get(1).filter(|_| call.name == "array"), &things[..]) {
            (Some(Thing::Unknown(cause) | Thing::Opaque(cause, _)), _) => {
                return Some(Thing::Unknown(*cause));
            }
            (Some(size), _) => size.as_index()?,
            (_, [count]) if !is_braced && !matches!(count, Thing::List(_)) => count.as_index()?,
            _ => items.len(),
        };
        items.truncate(length);
        let Thing::List(list) = self.list_of_slots(ListKind::Sequence, Vec::new(), element) else {
            return None;
        };
        items.into_iter().for_each(|item| self.push(list, item));
        self.resize(list, length, span)?;
        Some(Thing::List(list))
    }

    fn new_tuple(&mut self, call: &LibraryCall<'_, 't>) -> Thing<'t> {
        let count = call.arguments.len().max(call.generics.len());
        let item = |position: usize| match (call.generics.get(position), call.arguments.get(position)) {
            (Some(ty), Some(given)) => self.convert(ty, given.clone()),
            (Some(ty), None) => self.construct(ty, &[], true, call.span),
            (None, given) => given.map_or(Thing::Nothing, |given| given.thing.clone()),
        };
        let items: Vec<_> = (0..count).map(item).collect();
        self.new_list(ListKind::Sequence, items)
    }

    fn new_typed_map(&mut self, call: &LibraryCall<'_, 't>, is_braced: bool) -> Option<Thing<'t>> {
        let entries = if is_braced || call.arguments.is_empty() {
            call.things()
        } else {
            self.elements(call.first()?)?
        };
        let pair = Thing::library(Origin::Standard, "pair", call.generics.to_vec());
        let entries: Vec<_> =
            entries.into_iter().map(|entry| self.convert(&pair, Passed::new(entry, call.span))).collect();
        let slots = entries.into_iter().map(|entry| self.new_slot(entry)).collect();
        Some(self.list_of_slots(ListKind::Map, slots, Some(pair)))
    }

    pub(in crate::semantics::host) fn new_map(
        &mut self,
        entries: impl IntoIterator<Item = (Thing<'t>, Thing<'t>)>,
    ) -> Thing<'t> {
        let pairs: Vec<_> =
            entries.into_iter().map(|(key, value)| self.new_list(ListKind::Sequence, [key, value])).collect();
        self.new_list(ListKind::Map, pairs)
    }

    /// The slot of the key's value, if the map has the key. `None` if that is not known.
    pub(in crate::semantics::host) fn find_entry(
        &mut self,
        map: ListId,
        key: &Thing<'t>,
    ) -> Option<Option<SlotId>> {
        for entry in self.items(map) {
            let Thing::List(pair) = entry else { return None };
            if self.equal(&self.load(self.item_slot(pair, 0)?), key)? {
                return Some(self.item_slot(pair, 1));
            }
        }
        Some(None).filter(|_| key.cause().is_none())
    }

    /// `map[key]`, which adds the key if it is new.
    pub(in crate::semantics::host) fn entry(
        &mut self,
        map: ListId,
        key: &Thing<'t>,
        span: Span,
    ) -> Thing<'t> {
        if self.find_entry(map, key) == Some(None) && self.may_resize(map, &[]) {
            let pair = match self.lists[map].element.clone() {
                Some(pair) => self.construct(&pair, &[Passed::new(key.clone(), span)], true, span),
                None => self.new_list(ListKind::Sequence, [key.clone(), Thing::Nothing]),
            };
            let slot = self.new_slot(pair);
            self.lists[map].items.push(slot);
        }
        self.find_entry(map, key).flatten().map(Thing::Reference).unwrap_or_else(|| {
            let unknown = self.unknown_from(&[key.clone(), Thing::List(map)], span);
            self.lists[map].spoilt = unknown.cause();
            unknown
        })
    }

    fn push(&mut self, list: ListId, item: Passed<'t>) {
        let thing = match self.lists[list].element.clone() {
            Some(element) => self.convert(&element, item),
            None => self.copied(item.thing),
        };
        let slot = self.new_slot(thing);
        self.lists[list].items.push(slot);
    }

    fn resize(&mut self, list: ListId, length: usize, span: Span) -> Option<()> {
        /// A longer one holds pixels, and no funcs.
        const LONGEST: usize = 10_000;
        self.lists[list].items.truncate(Some(length).filter(|length| *length <= LONGEST)?);
        while self.lists[list].items.len() < length && self.spend(1) {
            let element = self.lists[list].element.clone()?;
            self.naming = self.naming.filter(|_| !element.is_library("Func"));
            let item = self.construct(&element, &[], true, span);
            let slot = self.new_slot(item);
            self.lists[list].items.push(slot);
        }
        Some(())
    }

    pub(super) fn between(&mut self, start: &Thing<'t>, end: &Thing<'t>) -> Option<Vec<Thing<'t>>> {
        let (Thing::Iterator(list, start), Thing::Iterator(_, end)) = (start, end) else { return None };
        let items = Some(self.items(*list)).filter(|_| self.lists[*list].spoilt.is_none())?;
        Some(items.get(usize::try_from(*start).ok()?..usize::try_from(*end).ok()?)?.to_vec())
    }

    pub(in crate::semantics::host) fn list_method(
        &mut self,
        list: ListId,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let (things, length, is_map) =
            (call.things(), self.lists[list].items.len(), self.lists[list].kind == ListKind::Map);
        let at = |machine: &Self, position: i64| machine.item_slot(list, position).map(Thing::Reference);
        Some(match (call.name, &things[..]) {
            ("size", []) => Thing::count(length),
            ("empty", []) => Thing::Bool(length == 0),
            ("reserve", _) => Thing::Nothing,
            ("begin" | "cbegin", []) => Thing::Iterator(list, 0),
            ("end" | "cend", []) => Thing::Iterator(list, length as i64),
            ("front", []) => at(self, 0)?,
            ("back", []) => at(self, length as i64 - 1)?,
            ("at", [key]) if is_map => Thing::Reference(self.find_entry(list, key)??),
            ("at", [index]) => at(self, index.as_int()?)?,
            ("count" | "contains", [key]) if is_map => Thing::Bool(self.find_entry(list, key)?.is_some()),
            ("get", [key, default @ ..]) => self
                .find_entry(list, key)?
                .map(|slot| self.load(slot))
                .or(default.first().cloned())
                .unwrap_or(Thing::Nothing),
            ("keys" | "values", []) => {
                let column = |pair| {
                    if let Thing::List(pair) = pair {
                        self.item_slot(pair, (call.name == "values").into())
                    } else {
                        None
                    }
                };
                let slots = self.lists[list]
                    .items
                    .iter()
                    .map(|slot| self.load(*slot))
                    .map(column)
                    .collect::<Option<_>>()?;
                self.list_of_slots(ListKind::Sequence, slots, None)
            }
            ("as_vector" | "copy" | "items", []) => {
                let items = self.items(list);
                self.new_list(
                    if is_map && call.name == "copy" { ListKind::Map } else { ListKind::Sequence },
                    items,
                )
            }
            _ if is_map => return None,
            _ if !self.may_resize(list, &things) => Thing::Nothing,
            _ => self.change_list(list, call)?,
        })
    }

    fn change_list(&mut self, list: ListId, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (things, length, span) = (call.things(), self.lists[list].items.len(), call.span);
        let position = |at: &Thing<'t>| {
            if let Thing::Iterator(_, at) = at { usize::try_from(*at).ok() } else { at.as_index() }
                .filter(|at| *at <= length)
        };
        let (at, added) = match (call.name, &things[..]) {
            ("push_back" | "append", [item]) => (length, vec![item.clone()]),
            ("emplace_back", _) => (
                length,
                vec![self.construct(&self.lists[list].element.clone()?, call.arguments, false, span)],
            ),
            ("extend", [more]) => (length, self.elements(more)?),
            ("insert", [at, start @ Thing::Iterator(..), end]) => (position(at)?, self.between(start, end)?),
            ("insert", [at, Thing::List(more)]) if self.lists[*more].kind == ListKind::Braces => {
                (position(at)?, self.items(*more))
            }
            ("insert", [at, item]) => (position(at)?, vec![item.clone()]),
            ("pop_back" | "pop", []) => return self.lists[list].items.pop().map(|slot| self.load(slot)),
            ("erase" | "pop", [at]) => {
                let slot = self.lists[list].items.remove(position(at).filter(|at| *at < length)?);
                return Some(self.load(slot));
            }
            ("clear", []) => return self.resize(list, 0, span).map(|_| Thing::Nothing),
            ("resize", [count]) => return self.resize(list, count.as_index()?, span).map(|_| Thing::Nothing),
            ("reverse", []) => {
                self.lists[list].items.reverse();
                return Some(Thing::Nothing);
            }
            _ => return None,
        };
        let count = added.len();
        added.into_iter().for_each(|item| self.push(list, Passed::new(item, span)));
        self.steps += (length - at) as u64 / 16;
        self.lists[list].items.get_mut(at..).filter(|moved| moved.len() >= count)?.rotate_right(count);
        Some(self.item_slot(list, at as i64).map_or(Thing::Nothing, Thing::Reference))
    }
}
