//! Classes and their instances.
//!
//! An instance is a scope that holds its fields. A C++ method runs in a scope below it, so it sees them by name, and
//! finds other methods in the instance's own class first, as if all were virtual.

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{
    Class, Declaration, Function, Identifier, Initializer, Step, StepKind, TermKind,
};
use crate::text::Span;

/// The most classes that one inherits from, directly or not, which are searched.
const MAX_ANCESTORS: usize = 32;

impl<'t> HostMachine<'t> {
    pub(super) fn define_class(&mut self, class: &'t Class) {
        let (scope, file) = (self.frame.scope, self.frame.file);
        if !class.specialized_for.is_empty() {
            self.specializations.push((class, scope, file));
            // The template itself may be only declared.
            if self.lookup(&class.name.text).is_some() {
                return;
            }
        }
        let thing = match class.generics.is_empty() && class.specialized_for.is_empty() {
            true => self.instantiate_template(class, scope, file, Vec::new(), class.name.span),
            false => Thing::Template(class, scope, file),
        };
        self.define(&class.name.text, thing);
    }

    /// Makes the class that a template gives for these arguments. A plain class is a template of none.
    pub(super) fn instantiate_template(
        &mut self,
        definition: &'t Class,
        outer: ScopeId,
        file: FileId,
        generics: Vec<Thing<'t>>,
        span: Span,
    ) -> Thing<'t> {
        self.steps += self.classes.len() as u64 / 8;
        let is_same = |own: &DefinedClass<'t>| {
            std::ptr::eq(own.definition, definition)
                && !generics.is_empty()
                && own.generics.len() == generics.len()
                && own.generics.iter().zip(&generics).all(|(a, b)| a.equals(b) == Some(true))
        };
        if let Some(class) = self.classes.iter().position(is_same) {
            return Thing::Class(class);
        }
        let (class, scope) = (self.classes.len(), self.new_scope(outer));
        let is_generator = definition.decorators.iter().any(
            |own| matches!(&own.kind, TermKind::Call(callee, _) if callee.last_name() == Some("generator")),
        );
        self.classes.push(DefinedClass {
            definition,
            scope,
            file,
            bases: Vec::new(),
            generics: generics.clone(),
            is_generator,
            is_used: false,
        });
        let frame = self.frame_for(scope, file, span);
        self.deeper(span, |machine| {
            machine.within(frame, |machine| {
                machine.define(&definition.name.text, Thing::Class(class));
                for (position, parameter) in definition.generics.iter().enumerate() {
                    let given = generics
                        .get(position)
                        .cloned()
                        .or_else(|| Some(machine.evaluate(parameter.default.as_ref()?)));
                    let given =
                        given.unwrap_or_else(|| machine.unknown(parameter.name.span, "is given no value"));
                    machine.define(&parameter.name.text, given);
                }
                machine.inherit(class);
                machine.define_members(&definition.members);
            });
            Thing::Class(class)
        })
    }

    fn inherit(&mut self, class: ClassId) {
        for base in &self.classes[class].definition.bases {
            let base = self.evaluate(base);
            self.classes[class].is_generator |= match base {
                Thing::Class(base) => {
                    self.classes[base].is_used = true;
                    self.classes[base].is_generator
                }
                // A base that is not at hand is taken for a generator if the class looks like one.
                Thing::Unknown(_) => self.classes[class].definition.members.iter().any(
                    |member| matches!(&member.kind, StepKind::Function(own) if &*own.name.text == "generate"),
                ),
                _ => base.is_library("Generator"),
            };
            self.classes[class].bases.push(base);
        }
    }

    /// All but the fields of C++, which each instance declares for itself.
    fn define_members(&mut self, members: &'t [Step]) {
        for member in self.active_members(members) {
            if !matches!(&member.kind, StepKind::Declare(field) if !field.is_static) {
                self.run(member);
            }
        }
    }

    /// With each `#if` decided.
    fn active_members(&mut self, members: &'t [Step]) -> Vec<&'t Step> {
        let (mut pending, mut active): (Vec<&'t Step>, _) = (members.iter().rev().collect(), Vec::new());
        while let Some(member) = pending.pop() {
            match &member.kind {
                StepKind::Sequence(inner) => pending.extend(inner.iter().rev()),
                StepKind::If(condition, then, _) if self.condition(condition) == Ok(true) => {
                    pending.push(then)
                }
                StepKind::If(_, _, otherwise) => pending.extend(otherwise.as_deref()),
                _ => active.push(member),
            }
        }
        self.steps += active.len() as u64;
        active
    }

    /// The class and its bases, nearest first.
    pub(in crate::semantics::host) fn ancestors(&self, class: ClassId) -> Vec<ClassId> {
        let (mut found, mut next) = (vec![class], 0);
        while let Some(own) = found.get(next).filter(|_| found.len() < MAX_ANCESTORS) {
            found.extend(
                self.classes[*own]
                    .bases
                    .iter()
                    .filter_map(|base| if let Thing::Class(base) = base { Some(*base) } else { None }),
            );
            next += 1;
        }
        found
    }

    pub(super) fn is_derived(&self, class: ClassId, name: &str) -> bool {
        self.ancestors(class).into_iter().any(|own| *self.classes[own].definition.name.text == *name)
    }

    /// A method comes bound to `instance`, if there is one.
    pub(in crate::semantics::host) fn class_member(
        &mut self,
        class: ClassId,
        name: &str,
        instance: Option<ScopeId>,
    ) -> Option<Thing<'t>> {
        for own in self.ancestors(class) {
            let slot = self.scopes[self.classes[own].scope].names.get(name).copied();
            // A constructor has the name of its class, and is no member.
            if *self.classes[own].definition.name.text == *name {
                return Some(Thing::Class(own));
            }
            let methods = self.methods(own, name);
            if !methods.is_empty() {
                return Some(Thing::Functions(
                    methods.into_iter().map(|method| self.bound(method, own, instance)).collect(),
                ));
            }
            if let Some(slot) = slot {
                return Some(Thing::Reference(slot));
            }
        }
        None
    }

    /// Those that this very class has, defined within it or outside.
    fn methods(&self, class: ClassId, name: &str) -> Vec<Closure<'t>> {
        let DefinedClass { definition, scope, .. } = self.classes[class];
        let mut methods = match self.scopes[scope].names.get(name).map(|slot| &self.slots[*slot]) {
            Some(Thing::Functions(overloads)) => overloads.to_vec(),
            _ => Vec::new(),
        };
        let outlined = self
            .outlined
            .get(&*definition.name.text)
            .into_iter()
            .flatten()
            .filter(|(own, _)| *own.name.text == *name);
        methods.extend(outlined.map(|&(function, file)| Closure {
            function,
            scope,
            file,
            generics: Vec::new(),
            receiver: None,
        }));
        methods
    }

    fn bound(&mut self, method: Closure<'t>, class: ClassId, instance: Option<ScopeId>) -> Closure<'t> {
        let is_marked = |name| method.function.decorators.iter().any(|own| own.last_name() == Some(name));
        let own = self.classes[class].scope;
        match instance {
            _ if self.is_python() => {
                let receiver = if is_marked("classmethod") {
                    Some(Thing::Class(class))
                } else {
                    instance.map(Thing::Instance)
                };
                // A Python method does not see the names of its class.
                let scope = self.new_scope(self.scopes[own].parent.unwrap_or(own));
                let slot = self.new_slot(Thing::Class(class));
                self.scopes[scope].names.insert("__class__", slot);
                Closure { receiver: receiver.filter(|_| !is_marked("staticmethod")), scope, ..method }
            }
            Some(scope)
                if self.scopes[scope].class.is_some_and(|own| self.ancestors(own).contains(&class)) =>
            {
                Closure { scope, ..method }
            }
            _ => method,
        }
    }

    /// `operator Expr()` and its like, if the instance has one for that type.
    pub(in crate::semantics::host) fn conversion_of(
        &mut self,
        instance: ScopeId,
        ty: &Thing<'t>,
        span: Span,
    ) -> Option<Thing<'t>> {
        let name = match ty {
            Thing::Class(class) => &*self.classes[*class].definition.name.text,
            other => other.as_library()?.name,
        };
        let class = self.scopes[instance].class?;
        // A template may convert to its parameter, as in `operator T()`.
        let is_meant = |(_, actual): &(_, &Thing<'t>)| actual.equals(ty) == Some(true);
        let own = &self.classes[class];
        let parameter = own
            .definition
            .generics
            .iter()
            .zip(&own.generics)
            .find(is_meant)
            .map(|(parameter, _)| &*parameter.name.text);
        for name in [name].into_iter().chain(parameter) {
            if let Some(Thing::Functions(overloads)) = self.own_member(instance, &format!("operator {name}"))
            {
                return Some(self.call_closure(overloads.first()?, &[], span));
            }
        }
        None
    }

    pub(in crate::semantics::host) fn instance(
        &mut self,
        class: ClassId,
        arguments: &[Passed<'t>],
        is_braced: bool,
        span: Span,
    ) -> Thing<'t> {
        if let [Passed { thing: same @ (Thing::Instance(_) | Thing::Unknown(_)), .. }] = arguments
            && !self.is_python()
            && !matches!(same, Thing::Instance(scope) if !self.scopes[*scope].class.is_some_and(|own| self.is_derived(own, &self.classes[class].definition.name.text)))
            && (matches!(same, Thing::Instance(_)) || !is_braced)
        {
            return self.copied(same.clone());
        }
        self.classes[class].is_used = true;
        let scope = self.new_scope(self.classes[class].scope);
        self.scopes[scope].class = Some(class);
        if self.is_python() {
            self.initialize_python(class, scope, arguments, span)
        } else {
            self.initialize(class, scope, arguments, span)
        }
        Thing::Instance(scope)
    }

    fn initialize_python(&mut self, class: ClassId, instance: ScopeId, arguments: &[Passed<'t>], span: Span) {
        if let Some(Thing::Functions(overloads)) = self.own_member(instance, "__init__") {
            self.call_closure(&overloads[0], arguments, span);
            return;
        }
        // A data class takes its fields in order, or by name.
        let own = self.classes[class].scope;
        let mut fields: Vec<(&'t str, SlotId)> =
            self.scopes[own].names.iter().map(|(name, slot)| (*name, *slot)).collect();
        fields.retain(|(_, slot)| !matches!(self.slots[*slot], Thing::Functions(_) | Thing::Class(_)));
        fields.sort_by_key(|(_, slot)| *slot);
        for (position, argument) in arguments.iter().enumerate() {
            if let Some(name) = fields
                .iter()
                .enumerate()
                .map(|(at, (name, _))| (at, *name))
                .find(|(at, name)| {
                    argument.keyword.as_deref().map_or(*at == position, |keyword| keyword == *name)
                })
                .map(|(_, name)| name)
            {
                let slot = self.new_slot(argument.thing.clone());
                self.scopes[instance].names.insert(name, slot);
            }
        }
        if let Some(Thing::Functions(overloads)) = self.own_member(instance, "__post_init__") {
            self.call_closure(&overloads[0], &[], span);
        }
    }

    /// Runs the constructor of one class of an instance, or fills its fields in order if it has none.
    fn initialize(&mut self, class: ClassId, instance: ScopeId, arguments: &[Passed<'t>], span: Span) {
        let DefinedClass { definition, file, .. } = self.classes[class];
        let constructors: Vec<_> = self
            .methods(class, &definition.name.text)
            .into_iter()
            .map(|own| Closure { scope: instance, ..own })
            .collect();
        let frame = self.frame_for(instance, file, span);
        if let Some((constructor, _)) = self.best_overload(&constructors, arguments) {
            self.call_with(&constructor, arguments, span, |machine| {
                machine.declare_fields(class, frame, Some(constructor.function), &[])
            });
        } else if constructors.is_empty() || arguments.is_empty() {
            let arguments: Vec<_> =
                arguments.iter().map(|own| Passed::new(own.thing.clone(), definition.name.span)).collect();
            self.within(frame, |machine| machine.declare_fields(class, frame, None, &arguments));
        } else {
            let cause = self.new_cause(span, "fits no constructor that is at hand");
            self.unknown_call(cause, arguments);
        }
    }

    /// The current frame is the constructor's, and `own` that of the instance.
    fn declare_fields(
        &mut self,
        class: ClassId,
        own: Frame,
        constructor: Option<&'t Function>,
        values: &[Passed<'t>],
    ) {
        let DefinedClass { definition, bases, .. } = self.classes[class].clone();
        let initializers = constructor.map_or(&[][..], |constructor| &constructor.initializers);
        let initializer = |name: &str| {
            initializers
                .iter()
                .find(|(own, _): &&(Identifier, _)| *own.text == *name)
                .map(|(_, initializer)| initializer)
        };
        let delegate = initializer(&definition.name.text).map(|_| Thing::Class(class));
        for base in delegate.clone().map_or(bases, |itself| vec![itself]) {
            let Thing::Class(base) = base else { continue };
            let arguments = match initializer(&self.classes[base].definition.name.text) {
                Some(Initializer::Arguments(terms)) => self.arguments(terms),
                Some(Initializer::Value(term)) if let TermKind::List(terms) = &term.kind => {
                    self.arguments(terms)
                }
                _ => Vec::new(),
            };
            self.deeper(definition.name.span, |machine| {
                machine.initialize(base, own.scope, &arguments, definition.name.span);
                Thing::Nothing
            });
        }
        let mut values = values.iter().peekable();
        for member in self.within(own, |machine| machine.active_members(&definition.members)) {
            let StepKind::Declare(field @ Declaration { is_static: false, .. }) = &member.kind else {
                continue;
            };
            let name = field.target.last_name().unwrap_or_default();
            let given = values.peek().and_then(|value| self.designated(value, name));
            let thing = match (initializer(name), given) {
                _ if delegate.is_some() => continue,
                (Some(initializer), _) => self.initial_value(field, initializer),
                (_, Some(given)) => {
                    values.next();
                    self.converted(&field.ty, given)
                }
                _ => self.within(own, |machine| machine.initial_value(field, &field.initializer)),
            };
            self.within(own, |machine| machine.declare_as(field, thing));
        }
    }

    /// The value between braces, unless it is written `.other = value`.
    fn designated(&mut self, value: &Passed<'t>, field: &str) -> Option<Passed<'t>> {
        match value.thing {
            Thing::List(map)
                if self.lists[map].kind == ListKind::Map && self.lists[map].element.is_none() =>
            {
                let slot = self.find_entry(map, &Thing::Text(field.into()))??;
                Some(Passed::new(self.load(slot), value.span))
            }
            _ => Some(value.clone()),
        }
    }
}
