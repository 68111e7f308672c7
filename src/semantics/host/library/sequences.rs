//! Running over lists and ranges, slicing them, and the standard functions that take or make them.

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;
use crate::text::Span;

impl<'t> HostMachine<'t> {
    /// What a `for` runs over: a list, or a range, which is not written out.
    pub(in crate::semantics::host) fn iterable(&mut self, whole: Thing<'t>, span: Span) -> Thing<'t> {
        match &whole {
            Thing::List(map) if self.is_python() && self.lists[*map].kind == ListKind::Map => {
                self.list_method(*map, &LibraryCall::new("keys", &[], span)).unwrap_or(whole)
            }
            Thing::Text(text) if self.is_python() => self.new_list(
                ListKind::Sequence,
                text.chars().map(|letter| Thing::Text(letter.to_string().into())),
            ),
            Thing::Library(_) if !whole.is_library("range") => self.unknown_from(&[whole], span),
            _ => whole,
        }
    }

    pub(in crate::semantics::host) fn range_item(
        &self,
        range: &LibraryName<'t>,
        position: usize,
    ) -> Option<Thing<'t>> {
        let ("range", [Thing::Int(start, _), Thing::Int(end, _), Thing::Int(step, _)]) =
            (range.name, &range.generics[..])
        else {
            return None;
        };
        let value = start.checked_add(step.checked_mul(position as i64)?)?;
        (if *step > 0 { value < *end } else { value > *end }).then_some(Thing::int(value))
    }

    /// The items of a list or of a range.
    pub(in crate::semantics::host) fn elements(&mut self, whole: &Thing<'t>) -> Option<Vec<Thing<'t>>> {
        match whole {
            Thing::List(list) => Some(self.items(*list)).filter(|_| self.spend(0)),
            Thing::Library(range) if range.name == "range" => {
                let items: Vec<_> = (0..)
                    .map_while(|position| self.range_item(range, position).filter(|_| self.spend(1)))
                    .collect();
                Some(items).filter(|_| self.halt.is_none())
            }
            _ => None,
        }
    }

    pub(in crate::semantics::host) fn slice(
        &mut self,
        whole: &Thing<'t>,
        [start, end, step]: &[Thing<'t>; 3],
    ) -> Option<Thing<'t>> {
        let mut items = self.elements(whole)?;
        let length = items.len() as i64;
        let position = |end: &Thing<'t>, default: i64| {
            let at = if matches!(end, Thing::Nothing) { default } else { end.as_int()? };
            Some((if at < 0 { at + length } else { at }).clamp(0, length) as usize)
        };
        let step =
            if matches!(step, Thing::Nothing) { 1 } else { step.as_int().filter(|step| *step != 0)? };
        if step < 0 {
            matches!((start, end), (Thing::Nothing, Thing::Nothing)).then(|| items.reverse())?;
        }
        let taken = items.into_iter().take(position(end, length)?).skip(position(start, 0)?);
        Some(self.new_list(ListKind::Sequence, taken.step_by(usize::try_from(step.unsigned_abs()).ok()?)))
    }

    /// The standard functions that take or make lists.
    pub(super) fn sequence_call(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (things, span) = (call.things(), call.span);
        let items = match (call.name, &things[..]) {
            ("range", _) => {
                let ends = match things.iter().map(Thing::as_int).collect::<Option<Vec<_>>>()?[..] {
                    [end] => [0, end, 1],
                    [start, end] => [start, end, 1],
                    [start, end, step] if step != 0 => [start, end, step],
                    _ => return None,
                };
                return Some(Thing::library(Origin::Standard, "range", ends.map(Thing::int).to_vec()));
            }
            ("len" | "size", [whole]) => return Some(Thing::count(self.elements(whole)?.len())),
            ("begin" | "end", [Thing::List(list)]) => {
                return self.list_method(*list, &LibraryCall { arguments: &[], ..*call });
            }
            ("reverse", [Thing::Iterator(list, 0), Thing::Iterator(_, end)])
                if *end as usize == self.lists[*list].items.len() =>
            {
                return self.list_method(*list, &LibraryCall { arguments: &[], ..*call });
            }
            ("get", [Thing::List(list)]) => {
                return self.item_slot(*list, call.generics.first()?.as_int()?).map(Thing::Reference);
            }
            ("tie", _) => {
                let slots = call
                    .arguments
                    .iter()
                    .map(|own| own.slot.unwrap_or_else(|| self.new_slot(Thing::Nothing)))
                    .collect();
                return Some(self.list_of_slots(ListKind::Sequence, slots, None));
            }
            ("<in>", [key, Thing::List(map)]) if self.lists[*map].kind == ListKind::Map => {
                return Some(Thing::Bool(self.find_entry(*map, key)?.is_some()));
            }
            ("<in>", [item, whole]) => {
                return self
                    .elements(whole)?
                    .iter()
                    .try_fold(false, |any, own| Some(any || item.equals(own)?))
                    .map(Thing::Bool);
            }
            ("any" | "all", [whole]) => {
                let truths: Vec<bool> = self
                    .elements(whole)?
                    .iter()
                    .map(|item| self.truth(item, span).ok())
                    .collect::<Option<_>>()?;
                return Some(Thing::Bool(if call.name == "any" {
                    truths.contains(&true)
                } else {
                    !truths.contains(&false)
                }));
            }
            ("sum", [whole, start @ ..]) => {
                let start = start.first().cloned().unwrap_or(Thing::int(0));
                let items = self.elements(whole)?;
                return Some(items.into_iter().fold(start, |sum, item| {
                    self.binary(BinaryOp::Add, [sum, item].map(|own| Passed::new(own, span)), span)
                }));
            }
            ("reduce", [function, whole, start @ ..]) => {
                let items = [start.to_vec(), self.elements(whole)?].concat();
                return items.into_iter().reduce(|a, b| {
                    self.call(
                        function.clone(),
                        LibraryCall::new("", &[a, b].map(|own| Passed::new(own, span)), span),
                    )
                });
            }
            ("dict", [pairs]) if call.arguments[0].keyword.is_none() => {
                let pairs = self.elements(pairs)?;
                return Some(self.new_list(ListKind::Map, pairs));
            }
            ("dict", _) => {
                let entries: Option<Vec<_>> = call
                    .arguments
                    .iter()
                    .map(|own| Some((Thing::Text(own.keyword.clone()?), own.thing.clone())))
                    .collect();
                return Some(self.new_map(entries?));
            }
            ("make_pair" | "make_tuple", _) => things,
            _ if !self.is_python() => return None,
            ("list" | "tuple", []) => Vec::new(),
            ("list" | "tuple", [whole]) => {
                let whole = self.iterable(whole.clone(), span);
                self.elements(&whole)?
            }
            ("reversed", [whole]) => self.elements(whole)?.into_iter().rev().collect(),
            ("map", [function, whole]) => {
                let items = self.elements(whole)?;
                items
                    .into_iter()
                    .map(|item| {
                        self.call(function.clone(), LibraryCall::new("", &[Passed::new(item, span)], span))
                    })
                    .collect()
            }
            ("enumerate", [whole, start @ ..]) => {
                let first = start.first().map_or(Some(0), |start| i32::try_from(start.as_int()?).ok())?;
                let pairs = (i64::from(first)..).zip(self.elements(whole)?);
                pairs
                    .map(|(number, item)| self.new_list(ListKind::Sequence, [Thing::int(number), item]))
                    .collect()
            }
            ("zip", _) => {
                let columns: Vec<_> =
                    things.iter().map(|whole| self.elements(whole)).collect::<Option<_>>()?;
                let rows = 0..columns.iter().map(Vec::len).min()?;
                rows.map(|row| {
                    self.new_list(ListKind::Sequence, columns.iter().map(|column| column[row].clone()))
                })
                .collect()
            }
            _ => return None,
        };
        Some(self.new_list(ListKind::Sequence, items))
    }
}
