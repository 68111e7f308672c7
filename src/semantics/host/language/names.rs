//! Finds what a name, a member or an index stands for.

use crate::semantics::host::machine::{HostMachine, Noted};
use crate::semantics::host::outcome::Mention;
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{Identifier, Term};
use crate::text::Span;

impl<'t> HostMachine<'t> {
    /// A variable as a reference, or a method as bound to its instance.
    pub(in crate::semantics::host) fn lookup(&mut self, name: &str) -> Option<Thing<'t>> {
        let mut next = Some(self.frame.scope);
        while let Some(scope) = next {
            if let Some(found) = self.own_member(scope, name) {
                return Some(found);
            }
            next = self.scopes[scope].parent;
        }
        None
    }

    pub(in crate::semantics::host) fn own_member(&mut self, scope: ScopeId, name: &str) -> Option<Thing<'t>> {
        let own = &self.scopes[scope];
        match (own.names.get(name), own.class) {
            (Some(slot), _) => Some(Thing::Reference(*slot)),
            (None, Some(class)) => self.class_member(class, name, Some(scope)),
            (None, None) => None,
        }
    }

    pub(super) fn name(&mut self, name: &'t str, span: Span) -> Thing<'t> {
        match self.lookup(name) {
            Some(Thing::Reference(slot)) if let Thing::Macro(function, file, false) = self.slots[slot] => {
                self.expand(function, file, &[], span)
            }
            Some(Thing::Reference(slot)) if let Thing::Deferred(term, frame) = self.slots[slot] => {
                self.deeper(span, |machine| machine.within(frame, |machine| machine.place(term)))
            }
            Some(found) => found,
            None if let Some(unknown) = self.this().and_then(|this| self.miss_method(this, name, span)) => {
                unknown
            }
            None => self.library_name(name, span),
        }
    }

    /// `owner.name`, where that is no call of a library's method.
    pub(in crate::semantics::host) fn member(
        &mut self,
        owner: Thing<'t>,
        name: &'t Identifier,
        span: Span,
    ) -> Thing<'t> {
        let owner = self.pointee(owner);
        self.defined_member(&owner, name).unwrap_or_else(|| self.library_member(&owner, &name.text, span))
    }

    /// A member that the program itself defines.
    pub(super) fn defined_member(&mut self, owner: &Thing<'t>, name: &'t Identifier) -> Option<Thing<'t>> {
        match *owner {
            Thing::Scope(scope) => self.own_member(scope, &name.text),
            Thing::Instance(scope) => {
                let found = self.own_member(scope, &name.text)?;
                let is_property = |own: &Closure<'t>| {
                    own.function.decorators.iter().any(|own| own.last_name() == Some("property"))
                };
                Some(match &found {
                    Thing::Functions(overloads) if overloads.iter().any(is_property) => {
                        self.call_closure(&overloads[0], &[], name.span)
                    }
                    _ => found,
                })
            }
            // `Base::method()` runs on the instance whose method is running.
            Thing::Class(class) => {
                let this = self.this().filter(|_| !self.is_python());
                self.class_member(class, &name.text, this)
            }
            _ => None,
        }
    }

    /// The instance whose C++ method is running.
    pub(in crate::semantics::host) fn this(&self) -> Option<ScopeId> {
        std::iter::successors(Some(self.frame.scope), |scope| self.scopes[*scope].parent)
            .find(|scope| self.scopes[*scope].class.is_some())
    }

    /// `a->b` is read as `a.b`.
    pub(super) fn pointee(&self, thing: Thing<'t>) -> Thing<'t> {
        match self.value_of(thing) {
            Thing::Pointer(slot) => self.load(slot),
            Thing::Iterator(list, at) if let Some(slot) = self.item_slot(list, at) => self.load(slot),
            other => other,
        }
    }

    pub(in crate::semantics::host) fn item_slot(&self, list: ListId, position: i64) -> Option<SlotId> {
        let items = &self.lists[list].items;
        let position =
            if position < 0 && self.is_python() { position + items.len() as i64 } else { position };
        items.get(usize::try_from(position).ok()?).copied()
    }

    pub(super) fn index(
        &mut self,
        written: &'t Term,
        indices: &[Passed<'t>],
        is_assigned: bool,
        span: Span,
    ) -> Thing<'t> {
        let whole = self.evaluate(written);
        match (&whole, indices) {
            (Thing::List(list), [key]) if self.lists[*list].kind == ListKind::Map => {
                self.entry(*list, &key.thing, span)
            }
            (Thing::List(list), [index])
                if let Some(slot) = index.thing.as_int().and_then(|at| self.item_slot(*list, at)) =>
            {
                // The funcs of `Func levels[8]` are called `levels[0]` and so on.
                if let (Thing::Func(handle), Some(name)) = (&self.slots[slot], written.last_name())
                    && self.handles[*handle].name.is_none()
                {
                    self.handles[*handle].name =
                        Some(format!("{name}[{}]", index.thing.as_int().unwrap_or(0)).into());
                }
                Thing::Reference(slot)
            }
            (Thing::List(list), [index]) if let Some(cause) = index.thing.cause() => {
                self.absorb(cause, &whole);
                if is_assigned {
                    self.lists[*list].spoilt = Some(cause);
                }
                Thing::Unknown(cause)
            }
            (Thing::Pointer(slot), [index]) if index.thing.as_int() == Some(0) => Thing::Reference(*slot),
            (Thing::Instance(scope), _)
                if let Some(method) =
                    self.own_member(*scope, if self.is_python() { "__getitem__" } else { "operator[]" }) =>
            {
                self.call(self.value_of(method), LibraryCall::new("[]", indices, span))
            }
            _ => self.library_index(&whole, indices, span),
        }
    }

    /// Notes the func or loop that a term of the file names, for hovers and fixes.
    pub(super) fn note(&mut self, thing: &Thing<'t>, span: Span) {
        let named = match if let Thing::Reference(slot) = thing { &self.slots[*slot] } else { thing } {
            Thing::Func(handle) => Noted::Handle(*handle),
            Thing::Var(name, _) => Noted::Other(Mention::Loop(name.clone())),
            Thing::Rdom(rdom) => {
                Noted::Other(Mention::Loop(self.recording.pipeline.rdoms[*rdom].name.clone()))
            }
            Thing::Expr(value) if let Some((rdom, dimension)) = value.as_rvar() => {
                Noted::Other(Mention::Loop(self.recording.pipeline.rdoms[rdom].variable_name(dimension)))
            }
            _ => return,
        };
        self.mention(span, named);
    }
}
