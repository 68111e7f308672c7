//! Declarations, and the conversions and copies that C++ makes where a value meets a type.

use crate::schedule::Type;
use crate::semantics::host::machine::{HostMachine, Port};
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;
use crate::syntax::host::tree::{Declaration, Identifier, Initializer, Term, TermKind};
use crate::text::Span;

impl<'t> HostMachine<'t> {
    pub(super) fn declare(&mut self, declaration: &'t Declaration) {
        let place = (self.frame.file, declaration.target.span);
        let is_kept = declaration.is_static && !self.running.is_empty();
        let thing = match self.statics.get(&place).filter(|_| is_kept) {
            Some(slot) => Thing::Reference(*slot),
            None => self.initial_value(declaration, &declaration.initializer),
        };
        self.declare_as(declaration, thing);
        if let Some(Thing::Reference(slot)) =
            declaration.target.last_name().filter(|_| is_kept).and_then(|name| self.lookup(name))
        {
            self.statics.insert(place, slot);
        }
    }

    pub(super) fn declare_as(&mut self, declaration: &'t Declaration, thing: Thing<'t>) {
        let TermKind::Name(name) = &declaration.target.kind else {
            return self.bind_target(&declaration.target, thing, declaration.is_reference);
        };
        self.note(&thing, declaration.target.span);
        if let Thing::Opaque(cause, _) = thing {
            self.causes[cause].variable.get_or_insert_with(|| (**name).into());
        }
        let slot = self.define(name, thing);
        if let Some(is_output) = self.new_port.take() {
            self.ports.push(Port { generator: self.frame.scope, slot, is_output });
        }
    }

    pub(super) fn initial_value(
        &mut self,
        declaration: &'t Declaration,
        initializer: &'t Initializer,
    ) -> Thing<'t> {
        self.new_port = None;
        let (name, span) = (declaration.target.last_name().unwrap_or_default(), declaration.target.span);
        let arguments = match initializer {
            Initializer::Default => Vec::new(),
            Initializer::Arguments(terms) => self.arguments(terms),
            Initializer::Value(term) => {
                self.naming = Some((name, term.span));
                let given = self.argument(term);
                self.naming = Some((name, term.span));
                return match given.slot {
                    Some(slot)
                        if declaration.is_reference
                            && !self.needs_conversion(&declaration.ty, &given.thing) =>
                    {
                        Thing::Reference(slot)
                    }
                    _ => self.converted(&declaration.ty, given),
                };
            }
        };
        let ty = self.evaluate(&declaration.ty);
        self.naming = Some((name, span));
        self.construct(&ty, &arguments, false, span)
    }

    /// Gives the names of a loop's variable, a structured binding or a Python target their values.
    pub(super) fn bind_target(&mut self, target: &'t Term, thing: Thing<'t>, is_reference: bool) {
        match &target.kind {
            TermKind::List(targets) => {
                let whole = self.value_of(thing);
                let parts = match whole {
                    Thing::List(list) => {
                        Some(self.lists[list].items.iter().map(|slot| Thing::Reference(*slot)).collect())
                    }
                    _ => self.elements(&whole),
                };
                let is_spread = |target: &Term| matches!(target.kind, TermKind::Spread(_));
                let parts =
                    parts.filter(|parts| parts.len() == targets.len() && !targets.iter().any(is_spread));
                let parts =
                    parts.unwrap_or_else(|| vec![self.unknown_from(&[whole], target.span); targets.len()]);
                targets
                    .iter()
                    .zip(parts)
                    .for_each(|(target, part)| self.bind_target(target, part, is_reference));
            }
            TermKind::Spread(inner) => self.bind_target(inner, thing, is_reference),
            TermKind::Name(name) if !self.is_python() => {
                let thing = if is_reference { thing } else { self.copied(self.value_of(thing)) };
                self.note(&thing, target.span);
                self.define(name, thing);
            }
            _ => _ = self.assign(target, None, Passed::new(self.value_of(thing), target.span), target.span),
        }
    }

    pub(super) fn define_enumeration(
        &mut self,
        name: Option<&'t Identifier>,
        enumerators: &'t [(Identifier, Option<Term>)],
    ) {
        let (own, mut next) = (self.new_scope(self.frame.scope), Thing::int(0));
        for (enumerator, value) in enumerators {
            let value = value.as_ref().map_or(next, |value| self.evaluate(value));
            let slot = self.new_slot(value.clone());
            self.scopes[own].names.insert(&enumerator.text, slot);
            // An `enum class` may repeat a name that is in use.
            self.scopes[self.frame.scope].names.entry(&enumerator.text).or_insert(slot);
            let operands = [value, Thing::int(1)].map(|thing| Passed::new(thing, enumerator.span));
            next = self.binary(BinaryOp::Add, operands, enumerator.span);
        }
        name.into_iter().for_each(|name| _ = self.define(&name.text, Thing::Scope(own)));
    }

    pub(super) fn converted(&mut self, ty: &'t Term, given: Passed<'t>) -> Thing<'t> {
        let naming = self.naming;
        let ty = self.evaluate(ty);
        self.naming = naming;
        self.convert(&ty, given)
    }

    /// What `T name = given;` makes.
    pub(in crate::semantics::host) fn convert(&mut self, ty: &Thing<'t>, given: Passed<'t>) -> Thing<'t> {
        match given.thing {
            Thing::List(list) if self.lists[list].kind == ListKind::Braces => {
                let items = self.passed_items(list, &given);
                self.construct(ty, &items, true, given.span)
            }
            // A type that is not at hand, such as a `typedef` in a missing header, most likely leaves the value as it is.
            _ if ty.cause().is_some() || ty.is_library("auto") => self.copied(given.thing),
            _ => self.construct(ty, std::slice::from_ref(&given), false, given.span),
        }
    }

    /// The items of a list, each at its own place if the list is written out.
    pub(in crate::semantics::host) fn passed_items(
        &mut self,
        list: ListId,
        whole: &Passed<'t>,
    ) -> Vec<Passed<'t>> {
        let items = self.items(list);
        let terms = match whole.term.map(|term| &term.kind) {
            Some(TermKind::List(terms)) if terms.len() == items.len() => &terms[..],
            _ => &[],
        };
        let passed = |(position, thing)| {
            let term: Option<&'t Term> = terms.get(position);
            Passed { term, ..Passed::new(thing, term.map_or(whole.span, |term| term.span)) }
        };
        items.into_iter().enumerate().map(passed).collect()
    }

    /// What a C++ variable that holds `old` holds after `= new`.
    pub(in crate::semantics::host) fn converted_like(
        &mut self,
        old: &Thing<'t>,
        new: Thing<'t>,
        span: Span,
    ) -> Thing<'t> {
        if let (Thing::Func(old), Thing::Func(new)) = (old, &new) {
            self.replace_output(*old, *new);
        }
        let ty = match old {
            Thing::Func(_) if !matches!(new, Thing::Func(_)) => {
                self.type_of(old).or(self.known_library_name("Func"))
            }
            Thing::Level(_) => self.known_library_name("LoopLevel"),
            Thing::Rdom(_) | Thing::UndefinedRdom => self.known_library_name("RDom"),
            _ => self.type_of(old),
        };
        match ty {
            Some(ty) => self.convert(&ty, Passed::new(new, span)),
            None => self.copied(new),
        }
    }

    /// `T(arguments)`, or with `is_braced` `T{arguments}`.
    pub(in crate::semantics::host) fn construct(
        &mut self,
        ty: &Thing<'t>,
        arguments: &[Passed<'t>],
        is_braced: bool,
        span: Span,
    ) -> Thing<'t> {
        if let [only @ Passed { thing: Thing::Instance(scope), .. }] = arguments
            && let Some(converted) = self.conversion_of(*scope, ty, only.span)
        {
            return converted;
        }
        match (ty, arguments) {
            (Thing::Class(class), _) => {
                self.deeper(span, |machine| machine.instance(*class, arguments, is_braced, span))
            }
            (Thing::Type(ty), []) if is_braced => self.number(*ty, &Thing::int(0), span),
            (Thing::Type(ty), []) => self.opaque(span, *ty),
            (Thing::Type(ty), [only]) => self.number(*ty, &only.thing, span),
            (Thing::Scope(_), [only]) => only.thing.clone(),
            (Thing::Library(library), _) => {
                let call = LibraryCall {
                    generics: &library.generics,
                    ..LibraryCall::new(library.name, arguments, span)
                };
                self.deeper(span, |machine| machine.library_construct(library, &call, is_braced))
            }
            _ => {
                let cause = self.cause_of(std::slice::from_ref(ty), span);
                self.unknown_call(cause, arguments)
            }
        }
    }

    /// A cast between the host's numbers. A narrow integer wraps, as in C++.
    pub(in crate::semantics::host) fn number(
        &mut self,
        ty: Type,
        thing: &Thing<'t>,
        span: Span,
    ) -> Thing<'t> {
        let whole = thing
            .as_int()
            .or_else(|| thing.as_float().filter(|value| value.abs() < 9e18).map(|value| value as i64));
        match (ty, thing, whole) {
            (_, Thing::Opaque(_, own), _) if *own == ty => thing.clone(),
            (_, Thing::Opaque(cause, _) | Thing::Unknown(cause), _) => self.opaque_like(*cause, ty),
            (_, Thing::Word(_) | Thing::Text(_), _) if !self.is_python() => thing.clone(),
            (Type::Bool, ..) => self.truth(thing, span).map_or_else(Thing::Unknown, Thing::Bool),
            _ if let Some(value) = thing.as_float().filter(|_| ty.is_float()) => Thing::Float(value, ty),
            (Type::Int(bits @ 1..64) | Type::UInt(bits @ 1..64), _, Some(value)) if !self.is_python() => {
                let low = if ty.is_int() { -(1i128 << (bits - 1)) } else { 0 };
                Thing::Int(((i128::from(value) - low).rem_euclid(1 << bits) + low) as i64, ty)
            }
            (.., Some(value)) => Thing::Int(value, ty),
            _ => self.opaque(span, ty),
        }
    }

    /// C++ copies containers and instances; Python shares them.
    pub(in crate::semantics::host) fn copied(&mut self, thing: Thing<'t>) -> Thing<'t> {
        let span = self.statement;
        let copy_slot = |machine: &mut Self, slot: SlotId| {
            let copy = machine.copied(machine.load(slot));
            machine.new_slot(copy)
        };
        match thing {
            _ if self.is_python() => thing,
            Thing::List(list) => self.deeper(span, |machine| {
                let items = machine.lists[list]
                    .items
                    .clone()
                    .into_iter()
                    .map(|slot| copy_slot(machine, slot))
                    .collect();
                machine.list_of_slots(machine.lists[list].kind, items, machine.lists[list].element.clone())
            }),
            Thing::Instance(scope) => self.deeper(span, |machine| {
                let names = machine.scopes[scope]
                    .names
                    .clone()
                    .into_iter()
                    .map(|(name, slot)| (name, copy_slot(machine, slot)))
                    .collect();
                machine.scopes.push(Scope { names, ..machine.scopes[scope] });
                Thing::Instance(machine.scopes.len() - 1)
            }),
            other => other,
        }
    }
}
