//! Calls: their arguments, and the functions, lambdas and macros that the program defines.

use std::rc::Rc;

use super::statements::Flow;
use crate::semantics::host::machine::{HostMachine, REPORTED};
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{Formal, Function, Passing, Term, TermKind};
use crate::text::Span;

const MAX_CALL_DEPTH: usize = 200;

impl<'t> HostMachine<'t> {
    pub(super) fn argument(&mut self, term: &'t Term) -> Passed<'t> {
        let (keyword, term) = match &term.kind {
            TermKind::Keyword(name, value) => (Some((*name.text).into()), &**value),
            _ => (None, term),
        };
        let place = self.place(term);
        let slot = if let Thing::Reference(slot) = place { Some(slot) } else { None };
        Passed { thing: self.value_of(place), slot, span: term.span, term: Some(term), keyword }
    }

    /// With `*values` spread out.
    pub(super) fn arguments(&mut self, terms: &'t [Term]) -> Vec<Passed<'t>> {
        let mut arguments = Vec::with_capacity(terms.len());
        for term in terms {
            let TermKind::Spread(inner) = &term.kind else {
                arguments.push(self.argument(term));
                continue;
            };
            let whole = self.evaluate(inner);
            let is_map = matches!(whole, Thing::List(list) if self.lists[list].kind == ListKind::Map);
            let items = self.elements(&whole);
            let passed =
                |item: Thing<'t>| match &self.elements(&item).filter(|_| is_map).unwrap_or_default()[..] {
                    [Thing::Text(name), value] => {
                        Some(Passed { keyword: Some(name.clone()), ..Passed::new(value.clone(), term.span) })
                    }
                    _ => (!is_map).then(|| Passed::new(item, term.span)),
                };
            match items.and_then(|items| items.into_iter().map(passed).collect::<Option<Vec<_>>>()) {
                Some(items) => arguments.extend(items),
                None => arguments.push(Passed::new(self.unknown_from(&[whole], term.span), term.span)),
            }
        }
        arguments
    }

    pub(super) fn call_term(&mut self, callee: &'t Term, arguments: &'t [Term], span: Span) -> Thing<'t> {
        let naming = self.naming;
        let (written, generics) = match &callee.kind {
            TermKind::Generic(base, generics) => (&**base, self.generics(generics)),
            _ => (callee, Vec::new()),
        };
        let mut call = LibraryCall {
            generics: &generics,
            name_span: written.span,
            ..LibraryCall::new(written.last_name().unwrap_or_default(), &[], span)
        };
        let function = match &written.kind {
            TermKind::Member(owner, name) => {
                let receiver = self.argument(owner);
                let thing = self.pointee(receiver.thing.clone());
                (call.name_span, call.receiver_end) = (name.span, owner.span.end);
                match self.defined_member(&thing, name) {
                    Some(member) => {
                        self.note(&member, written.span);
                        self.value_of(member)
                    }
                    None if matches!(thing, Thing::Library(_) | Thing::Scope(_)) => {
                        self.library_member(&thing, &name.text, written.span)
                    }
                    None => {
                        let arguments = self.arguments(arguments);
                        self.naming = naming;
                        return self.library_method(
                            &Passed { thing, ..receiver },
                            &LibraryCall { arguments: &arguments, ..call },
                        );
                    }
                }
            }
            _ => self.evaluate(written),
        };
        let arguments = match function {
            Thing::Macro(_, _, true) if generics.is_empty() => {
                arguments.iter().map(|own| Passed::new(Thing::Deferred(own, self.frame), own.span)).collect()
            }
            _ => self.arguments(arguments),
        };
        self.naming = naming;
        let function = if generics.is_empty() {
            function
        } else {
            self.specialized(function, generics.clone(), callee.span)
        };
        self.call(function, LibraryCall { arguments: &arguments, ..call })
    }

    pub(in crate::semantics::host) fn call(
        &mut self,
        function: Thing<'t>,
        call: LibraryCall<'_, 't>,
    ) -> Thing<'t> {
        let LibraryCall { arguments, span, .. } = call;
        match function {
            Thing::Functions(overloads) => {
                // A program may add overloads to one of Halide's functions, such as `select` for its own complex numbers.
                let library = self.known_library_name(call.name).filter(|_| !self.is_python());
                match (self.best_overload(&overloads, arguments), library) {
                    (Some((closure, is_exact)), library) if is_exact || library.is_none() => {
                        self.call_closure(&closure, arguments, span)
                    }
                    (_, Some(library)) => {
                        let library = self.specialized(library, call.generics.to_vec(), span);
                        self.call(library, call)
                    }
                    _ => {
                        let cause = self.new_cause(span, "fits no definition that is at hand");
                        self.unknown_call(cause, arguments)
                    }
                }
            }
            Thing::Macro(function, file, _) => self.expand(function, file, arguments, span),
            Thing::Func(handle) => self.access(handle, arguments, span),
            Thing::Instance(scope)
                if let Some(method) =
                    self.own_member(scope, if self.is_python() { "__call__" } else { "operator()" }) =>
            {
                self.call(self.value_of(method), call)
            }
            Thing::Library(library) => self.library_call(
                &library,
                &LibraryCall { name: library.name, generics: &library.generics, ..call },
            ),
            Thing::Class(_) | Thing::Template(..) | Thing::Type(_) | Thing::Scope(_) => {
                self.construct(&function, arguments, false, span)
            }
            other => {
                let cause = self.cause_of(&[other], span);
                self.spoil_out_parameters(cause, &call);
                self.unknown_call(cause, arguments)
            }
        }
    }

    /// Counts a level of calls, and stops the run past the limit.
    pub(in crate::semantics::host) fn deeper(
        &mut self,
        span: Span,
        run: impl FnOnce(&mut Self) -> Thing<'t>,
    ) -> Thing<'t> {
        if self.call_depth >= MAX_CALL_DEPTH {
            self.stop_at_limit(span, &format!("calls nest more than {MAX_CALL_DEPTH} deep"));
        }
        if !self.spend(1) {
            return Thing::Unknown(REPORTED);
        }
        self.call_depth += 1;
        let result = stacker::maybe_grow(256 << 10, 4 << 20, || run(self));
        self.call_depth -= 1;
        result
    }

    pub(in crate::semantics::host) fn call_closure(
        &mut self,
        closure: &Closure<'t>,
        arguments: &[Passed<'t>],
        span: Span,
    ) -> Thing<'t> {
        self.call_with(closure, arguments, span, |_| {})
    }

    /// `prepare` runs once the parameters are bound, and before the body.
    pub(super) fn call_with(
        &mut self,
        closure: &Closure<'t>,
        arguments: &[Passed<'t>],
        span: Span,
        prepare: impl FnOnce(&mut Self),
    ) -> Thing<'t> {
        let function = closure.function;
        let identity = (closure.file, function.name.span);
        // With an unknown condition for its end, or an unknown argument to pick an overload by, a recursion never ends.
        let is_endless = |own: &&Passed<'t>| self.doubt.is_some() || matches!(own.thing, Thing::Unknown(_));
        if let Some(cause) = arguments.iter().filter(is_endless).find_map(|own| own.thing.cause())
            && self.running.iter().filter(|own| **own == identity).count() >= 2
        {
            return self.unknown_call(cause, arguments);
        }
        self.called.insert(identity);
        let receiver = closure.receiver.clone().map(|receiver| Passed::new(receiver, span));
        let scope = self.new_scope(closure.scope);
        let frame = self.frame_for(scope, closure.file, span);
        // The parameters are converted in the callee's file, where the caller's spans mean nothing.
        let is_elsewhere = frame.file != self.frame.file;
        let placed = |own: Passed<'t>| {
            if is_elsewhere { Passed { span: function.name.span, term: None, ..own } } else { own }
        };
        let arguments: Vec<Passed<'t>> =
            receiver.into_iter().chain(arguments.iter().cloned()).map(placed).collect();
        self.running.push(identity);
        let result = self.deeper(span, |machine| {
            machine.within(frame, |machine| {
                machine.bind_generics(closure, &arguments);
                machine.bind_parameters(function, &arguments);
                prepare(machine);
                let flow = machine.run_all(&function.body);
                machine.result(function, flow)
            })
        });
        self.running.pop();
        result
    }

    fn result(&mut self, function: &'t Function, flow: Flow<'t>) -> Thing<'t> {
        let mut thing = if let Flow::Return(thing) = flow { thing } else { Thing::Nothing };
        if self.halt.is_some() {
            return Thing::Unknown(REPORTED);
        }
        if let Some(cause) = self.frame.may_have_returned {
            self.absorb(cause, &thing);
            thing = Thing::Unknown(cause);
        }
        if function.returns_reference || self.is_python() && !matches!(thing, Thing::Reference(_)) {
            return thing;
        }
        let thing = self.value_of(thing);
        match &function.result {
            Some(ty) => self.converted(ty, Passed::new(thing, function.name.span)),
            None => self.copied(thing),
        }
    }

    fn bind_parameters(&mut self, function: &'t Function, arguments: &[Passed<'t>]) {
        let mut positional = arguments.iter().filter(|argument| argument.keyword.is_none());
        for (position, parameter) in function.parameters.iter().enumerate() {
            let name = &*parameter.name.text;
            let thing = match parameter.passing {
                Passing::Rest => {
                    self.new_list(ListKind::Sequence, positional.by_ref().map(|own| own.thing.clone()))
                }
                Passing::Keywords => {
                    let is_other =
                        |keyword: &Rc<str>| function.parameters.iter().all(|own| *own.name.text != **keyword);
                    self.new_map(arguments.iter().filter_map(|own| {
                        Some((Thing::Text(own.keyword.clone().filter(is_other)?), own.thing.clone()))
                    }))
                }
                Passing::Value | Passing::Reference | Passing::Changeable => {
                    let given = positional
                        .next()
                        .or_else(|| arguments.iter().find(|own| own.keyword.as_deref() == Some(name)))
                        .cloned();
                    let given = given.or_else(|| {
                        let (default, around) =
                            (self.default_of(function, position)?, self.scopes[self.frame.scope].parent?);
                        Some(match self.scopes[around].names.get(name).filter(|_| self.is_python()) {
                            Some(slot) => Passed::new(self.load(*slot), default.span),
                            None => self.argument(default),
                        })
                    });
                    match given {
                        Some(given) => self.parameter(parameter, given),
                        None => self.unknown(parameter.name.span, "is given no value"),
                    }
                }
            };
            self.note(&thing, parameter.name.span);
            self.define(name, thing);
        }
    }

    fn parameter(&mut self, parameter: &'t Formal, given: Passed<'t>) -> Thing<'t> {
        let Some(ty) = parameter.ty.as_ref().filter(|_| !self.is_python()) else { return given.thing };
        match given.slot {
            Some(slot)
                if matches!(parameter.passing, Passing::Reference | Passing::Changeable)
                    && !self.needs_conversion(ty, &given.thing) =>
            {
                Thing::Reference(slot)
            }
            _ => self.converted(ty, given),
        }
    }

    /// A macro's body sees the variables of its use.
    pub(super) fn expand(
        &mut self,
        function: &'t Function,
        file: FileId,
        arguments: &[Passed<'t>],
        span: Span,
    ) -> Thing<'t> {
        let scope = self.new_scope(self.frame.scope);
        let frame: Frame = self.frame_for(scope, file, span);
        let result = self.deeper(span, |machine| {
            machine.within(frame, |machine| {
                // Within its own body, a macro's name is not expanded again.
                let itself = machine
                    .known_library_name(&function.name.text)
                    .unwrap_or_else(|| machine.unknown(function.name.span, "is not defined"));
                machine.define(&function.name.text, itself);
                for (parameter, argument) in function.parameters.iter().zip(arguments) {
                    machine.define(
                        &parameter.name.text,
                        argument.slot.map_or(argument.thing.clone(), Thing::Reference),
                    );
                }
                if let Flow::Return(thing) = machine.run_all(&function.body) { thing } else { Thing::Nothing }
            })
        });
        let is_own = |name: &str| {
            *function.name.text == *name || function.parameters.iter().any(|own| *own.name.text == *name)
        };
        let declared: Vec<_> = self.scopes[scope]
            .names
            .iter()
            .filter(|(name, _)| !is_own(name))
            .map(|(name, slot)| (*name, *slot))
            .collect();
        self.scopes[self.frame.scope].names.extend(declared);
        result
    }

    /// The scope that a new function sees. It holds what a C++ lambda captures by name, and Python's default arguments.
    fn scope_around(&mut self, function: &'t Function, outer: ScopeId) -> ScopeId {
        let is_python = self.is_python();
        let defaults = function
            .parameters
            .iter()
            .filter_map(|own| Some((&own.name, own.default.as_ref().filter(|_| is_python)?, false)));
        let captures = function.captures.iter().map(|own| (&own.name, &own.value, own.is_reference));
        let mut scope = outer;
        for (name, value, is_reference) in defaults.chain(captures) {
            let given = self.argument(value);
            let slot = given.slot.filter(|_| is_reference).unwrap_or_else(|| {
                let copy = self.copied(given.thing);
                self.new_slot(copy)
            });
            if scope == outer {
                scope = self.new_scope(outer);
            }
            self.scopes[scope].names.insert(&name.text, slot);
        }
        scope
    }

    pub(super) fn lambda(&mut self, function: &'t Function) -> Thing<'t> {
        let mut scope = self.frame.scope;
        if function.copies_captures {
            let is_local =
                |scope: &ScopeId| self.scopes[*scope].class.is_none() && self.scopes[*scope].parent.is_some();
            let locals: Vec<ScopeId> = std::iter::successors(Some(scope), |own| self.scopes[*own].parent)
                .take_while(is_local)
                .collect();
            let variables: Vec<_> =
                locals.iter().rev().flat_map(|own| self.scopes[*own].names.clone()).collect();
            scope = self.new_scope(scope);
            for (name, slot) in variables {
                let copy = self.new_slot(self.load(slot));
                self.scopes[scope].names.insert(name, copy);
            }
        }
        Thing::Functions(Rc::new([Closure {
            function,
            scope: self.scope_around(function, scope),
            file: self.frame.file,
            generics: Vec::new(),
            receiver: None,
        }]))
    }

    pub(super) fn define_function(&mut self, function: &'t Function) {
        let is_namespace = |machine: &mut Self, name: &str| {
            matches!(machine.lookup(name).map(|found| machine.value_of(found)), Some(Thing::Scope(_)))
        };
        if let Some(owner) = function.owner.as_ref().filter(|owner| !is_namespace(self, &owner.text)) {
            return self.outlined.entry(&owner.text).or_default().push((function, self.frame.file));
        }
        let (name, scope) = (&*function.name.text, self.frame.scope);
        let mut overloads = match self.scopes[scope].names.get(name).map(|slot| &self.slots[*slot]) {
            Some(Thing::Functions(earlier)) if !self.is_python() => earlier.to_vec(),
            _ => Vec::new(),
        };
        self.steps += overloads.len() as u64;
        overloads.push(Closure {
            function,
            scope: self.scope_around(function, scope),
            file: self.frame.file,
            generics: Vec::new(),
            receiver: None,
        });
        let mut thing = Thing::Functions(overloads.into());
        // A decorator of a library, such as `functools.wraps(f)`, is taken to leave the function as it is.
        for decorator in function.decorators.iter().rev() {
            if let own @ Thing::Functions(_) = self.evaluate(decorator) {
                thing = self
                    .call(own, LibraryCall::new("", &[Passed::new(thing, decorator.span)], decorator.span));
            }
        }
        self.define(name, thing);
    }
}
