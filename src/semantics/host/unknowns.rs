//! What cannot be evaluated.
//!
//! An unknown value carries its *cause*: the call, name or condition where it began. Nothing is said about a cause until
//! it is *blamed*, which is when a definition or a directive turns out to depend on it. In
//!
//! ```text
//! int width = config.width();    // unknown, and passed over
//! if (config.tiled()) f.tile(x, y, xi, yi, 8, 8);
//! ```
//!
//! the condition is blamed, once, and nothing more is claimed about `f`. Code under an unknown condition runs *in doubt*:
//! what it assigns to older variables becomes unknown, and an older func that it defines or schedules is given up.

use rustc_hash::FxHashSet;

use super::machine::{Cause, Doubt, HostMachine, REPORTED};
use super::thing::*;
use crate::schedule::{Buffer, Type};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::text::Span;

impl<'t> HostMachine<'t> {
    /// `reason` completes a sentence that starts with the text at `span`.
    pub(super) fn new_cause(&mut self, span: Span, reason: &str) -> CauseId {
        self.steps += 8;
        let file = self.project.files[self.frame.file]
            .name
            .as_deref()
            .map_or(String::new(), |name| format!(" in `{name}`"));
        let reason = format!("`{}`{file} {reason}", self.excerpt(span));
        self.causes.push(Cause { location: self.here(span), reason, ..Cause::default() });
        self.causes.len() - 1
    }

    pub(super) fn unknown(&mut self, span: Span, reason: &str) -> Thing<'t> {
        Thing::Unknown(self.new_cause(span, reason))
    }

    pub(super) fn opaque(&mut self, span: Span, ty: Type) -> Thing<'t> {
        Thing::Opaque(self.new_cause(span, "is known only when the program runs"), ty)
    }

    /// The result of an operation that is not followed. If an operand is unknown, that is the cause.
    pub(super) fn unknown_from(&mut self, operands: &[Thing<'t>], span: Span) -> Thing<'t> {
        let cause = self.cause_among(operands).unwrap_or_else(|| self.new_cause(span, "cannot be evaluated"));
        operands.iter().for_each(|operand| self.absorb(cause, operand));
        Thing::Unknown(cause)
    }

    pub(super) fn cause_among(&mut self, things: &[Thing<'t>]) -> Option<CauseId> {
        let all = things.iter().flat_map(|thing| self.contents(thing)).collect::<Vec<_>>();
        all.iter().filter_map(Thing::cause).min_by_key(|cause| *cause != REPORTED)
    }

    /// The thing, and all that it holds or points to.
    pub(super) fn contents(&mut self, thing: &Thing<'t>) -> Vec<Thing<'t>> {
        let (mut found, mut seen, mut next) = (vec![thing.clone()], FxHashSet::default(), 0);
        while let Some(own) = found.get(next).cloned() {
            let slots = match own {
                Thing::List(list) | Thing::Iterator(list, _) => self.lists[list].items.clone(),
                Thing::Instance(scope) => self.scopes[scope].names.values().copied().collect(),
                Thing::Pointer(slot) | Thing::Reference(slot) | Thing::Level(slot) => vec![slot],
                Thing::Pipeline(outputs) => {
                    found.extend(outputs.iter().map(|output| Thing::Func(*output)));
                    Vec::new()
                }
                _ => Vec::new(),
            };
            found.extend(slots.into_iter().filter(|slot| seen.insert(*slot)).map(|slot| self.load(slot)));
            next += 1;
        }
        self.steps += found.len() as u64;
        found
    }

    /// Notes that the thing has gone into an unknown value.
    pub(super) fn absorb(&mut self, cause: CauseId, thing: &Thing<'t>) {
        let mut pending = self.contents(thing);
        while let Some(part) = pending.pop().filter(|_| self.spend(1)) {
            match part {
                Thing::Expr(value) => {
                    let (buffers, visited) = value.buffers_read();
                    self.steps += visited as u64 / 4;
                    self.causes[cause].reads.extend(buffers);
                }
                Thing::Access(access) => {
                    self.causes[cause].reads.extend(self.handles[access.handle].buffer);
                    pending.extend(access.indices.iter().map(|index| index.thing.clone()));
                }
                Thing::Func(handle) | Thing::Stage(handle, _)
                    if self.handles[handle].role != HandleRole::Image =>
                {
                    self.causes[cause].funcs.push(handle);
                }
                Thing::Unknown(other) if other != cause && !self.causes[cause].others.ends_with(&[other]) => {
                    self.causes[cause].others.push(other);
                }
                _ => {}
            }
        }
        if self.causes[cause].is_blamed {
            self.blame(cause);
        }
    }

    /// Reports the cause unless it has been, and gives up on all that has gone into it.
    pub(super) fn blame(&mut self, cause: CauseId) {
        let own = &mut self.causes[cause];
        if !std::mem::replace(&mut own.is_blamed, true) && self.halt.is_none() {
            let message = format!("{}, so nothing is said about the funcs that depend on it", own.reason);
            self.recording.report(
                own.location.item,
                Diagnostic::new(Code::UnsupportedDirective, own.location.span, message),
            );
        }
        let mut pending = vec![cause];
        while let Some(own) = pending.pop() {
            pending.append(&mut self.causes[own].others);
            std::mem::take(&mut self.causes[own].reads)
                .into_iter()
                .for_each(|buffer| self.recording.pipeline.doubt(buffer));
            for handle in std::mem::take(&mut self.causes[own].funcs) {
                self.give_up_on(handle, cause);
                if let Some(Buffer::Func(func)) = self.handles[handle].buffer {
                    self.recording.silence(func);
                }
            }
        }
    }

    /// Something unknown may have defined, updated or read the func.
    pub(super) fn give_up_on(&mut self, handle: HandleId, cause: CauseId) {
        let own = &mut self.handles[handle];
        match own.buffer {
            Some(buffer @ Buffer::Func(func)) => {
                own.unread_updates.get_or_insert(cause);
                self.recording.pipeline.doubt(buffer);
                self.recording.give_up_on(func);
            }
            _ if matches!(own.role, HandleRole::Func | HandleRole::Output) => {
                _ = own.unread_values.get_or_insert(cause)
            }
            _ => {
                let buffer = self.input_of(handle);
                self.recording.pipeline.doubt(buffer);
            }
        }
    }

    /// A call of a function that is not at hand. It may do anything with what it is given.
    pub(super) fn unknown_call(&mut self, cause: CauseId, arguments: &[Passed<'t>]) -> Thing<'t> {
        let funcs_before = self.causes[cause].funcs.len();
        for argument in arguments {
            self.absorb(cause, &argument.thing);
            match argument.thing {
                Thing::Pointer(slot) => self.spoil(slot, cause),
                Thing::Iterator(list, _) => self.lists[list].spoilt = Some(cause),
                Thing::List(list) if argument.slot.is_some() => self.lists[list].spoilt = Some(cause),
                Thing::Functions(ref overloads) if overloads.len() == 1 => {
                    let parameters = &overloads[0].function.parameters;
                    let unknowns = vec![Passed::new(Thing::Unknown(cause), argument.span); parameters.len()];
                    self.in_doubt(cause, |machine| {
                        machine.call_closure(&overloads[0], &unknowns, argument.span)
                    });
                }
                _ => {}
            }
        }
        if self.causes[cause].funcs.len() > funcs_before {
            self.blame(cause);
        }
        Thing::Unknown(cause)
    }

    pub(super) fn in_doubt<T>(&mut self, cause: CauseId, run: impl FnOnce(&mut Self) -> T) -> T {
        let (slots, lists, handles) = (self.slots.len(), self.lists.len(), self.handles.len());
        let outer = self.doubt.replace(Doubt {
            cause,
            slots,
            lists,
            handles,
            rdoms: self.recording.pipeline.rdoms.len(),
        });
        let result = run(self);
        self.doubt = outer;
        result
    }

    pub(super) fn store(&mut self, slot: SlotId, thing: Thing<'t>) {
        match self.doubt.filter(|doubt| slot < doubt.slots) {
            Some(_) if self.slots[slot].equals(&thing) == Some(true) => {}
            Some(Doubt { cause, .. }) => {
                self.absorb(cause, &thing);
                self.spoil(slot, cause);
            }
            None => self.slots[slot] = thing,
        }
    }

    /// Makes the variable unknown. A number stays a number, and a buffer in memory a buffer.
    pub(super) fn spoil(&mut self, slot: SlotId, cause: CauseId) {
        let old = self.load(slot);
        self.absorb(cause, &old);
        self.slots[slot] = match (old.number_type(), &old) {
            (Some(ty), _) => self.opaque_like(cause, ty),
            (_, Thing::Func(handle)) if self.handles[*handle].role == HandleRole::Image => {
                self.new_handle(Handle { buffer: None, shape: None, ..self.handles[*handle].clone() })
            }
            _ => Thing::Unknown(cause),
        };
    }

    /// Another unknown number, which is reported as `cause` is.
    pub(super) fn opaque_like(&mut self, cause: CauseId, ty: Type) -> Thing<'t> {
        self.steps += 4;
        let Cause { location, ref reason, is_blamed, .. } = self.causes[cause];
        self.causes.push(Cause { location, reason: reason.clone(), is_blamed, ..Cause::default() });
        Thing::Opaque(self.causes.len() - 1, ty)
    }

    /// Whether the list's length may change here. In doubt, it becomes unknown instead.
    pub(super) fn may_resize(&mut self, list: ListId, added: &[Thing<'t>]) -> bool {
        let Some(Doubt { cause, .. }) = self.doubt.filter(|doubt| list < doubt.lists) else { return true };
        added.iter().chain([&Thing::List(list)]).for_each(|thing| self.absorb(cause, thing));
        self.lists[list].spoilt = Some(cause);
        false
    }

    /// Why a change to the func may not happen, if it may not.
    pub(super) fn doubt_about(&self, handle: HandleId) -> Option<CauseId> {
        let is_older =
            |count| matches!(self.handles[handle].buffer, Some(Buffer::Func(func)) if func < count);
        let given_up =
            self.frame.may_have_given_up.filter(|(_, funcs)| is_older(*funcs)).map(|(cause, _)| cause);
        self.doubt.filter(|doubt| handle < doubt.handles).map(|doubt| doubt.cause).or(given_up)
    }
}
