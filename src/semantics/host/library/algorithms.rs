//! The functions of `<algorithm>` and `<numeric>` that generators use on their lists of funcs and sizes.

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;

impl<'t> HostMachine<'t> {
    pub(super) fn algorithm(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (things, span) = (call.things(), call.span);
        let passed = |thing| Passed::new(thing, span);
        let (list, start, items, rest) = match (call.name, &things[..]) {
            ("back_inserter", [list @ Thing::List(_)]) => return Some(list.clone()),
            (_, [first @ Thing::Iterator(list, start), last, rest @ ..]) => {
                (*list, *start, self.between(first, last)?, rest)
            }
            _ => return None,
        };
        Some(match (call.name, rest) {
            ("distance", []) => Thing::count(items.len()),
            ("find", [wanted]) => {
                let matches: Vec<bool> =
                    items.iter().map(|item| item.equals(wanted)).collect::<Option<_>>()?;
                Thing::Iterator(
                    list,
                    start + matches.iter().position(|is_it| *is_it).unwrap_or(items.len()) as i64,
                )
            }
            ("copy" | "transform", [Thing::List(target), function @ ..]) => {
                for item in items {
                    let item = function.iter().fold(item, |item, function| {
                        self.call(function.clone(), LibraryCall::new("", &[passed(item)], span))
                    });
                    self.list_method(*target, &LibraryCall::new("push_back", &[passed(item)], span));
                }
                Thing::Nothing
            }
            ("for_each", [function]) => {
                for (offset, item) in (start..).zip(items) {
                    let item = Passed { slot: self.item_slot(list, offset), ..passed(item) };
                    self.call(function.clone(), LibraryCall::new("", &[item], span));
                }
                Thing::Nothing
            }
            ("accumulate", [first, function @ ..]) => {
                items.into_iter().fold(first.clone(), |sum, item| match function.first() {
                    Some(function) => {
                        self.call(function.clone(), LibraryCall::new("", &[sum, item].map(passed), span))
                    }
                    None => self.binary(BinaryOp::Add, [sum, item].map(passed), span),
                })
            }
            ("fill" | "iota", [first]) => {
                for offset in 0..items.len() as i64 {
                    let value = if call.name == "fill" {
                        first.clone()
                    } else {
                        Thing::int(first.as_int()?.checked_add(offset)?)
                    };
                    self.assign_to(
                        Thing::Reference(self.item_slot(list, start + offset)?),
                        None,
                        passed(value),
                        span,
                        span,
                    );
                }
                Thing::Nothing
            }
            _ => return None,
        })
    }
}
