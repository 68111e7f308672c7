//! Generators: their parameters, inputs and outputs, and the order in which Halide calls their methods.

use itertools::Itertools;

use crate::schedule::Type;
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::halide::builtins;
use crate::semantics::host::machine::{HostMachine, Port};
use crate::semantics::host::thing::*;
use crate::text::Span;

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn run_generator(&mut self, class: ClassId, name: &str) {
        let DefinedClass { definition, file, .. } = self.classes[class];
        let span = if file == 0 { definition.name.span } else { Span::default() };
        (self.outcome.entry, self.generator) = (span, Some(self.scopes.len()));
        let Some(instance) = self.new_generator(class, span) else { return };
        // Before Halide 15, a generator could return its outputs from `build` instead.
        let build =
            self.own_member(instance, "build").filter(|_| self.own_member(instance, "generate").is_none());
        let built = build.map(|found| self.call(self.value_of(found), LibraryCall::new("build", &[], span)));
        let built = built.map(|thing| self.new_slot(thing));
        if built.is_none() {
            self.generate(instance, &[], span);
        }
        let slots = self
            .ports
            .iter()
            .filter(|port| port.generator == instance && port.is_output)
            .map(|port| port.slot)
            .chain(built)
            .collect_vec();
        let outputs = self.flattened_outputs(&slots, span);
        self.record_pipeline(&outputs, None, Some(name), span);
    }

    fn flattened_outputs(&mut self, slots: &[SlotId], span: Span) -> Vec<HandleId> {
        let all = slots.iter().flat_map(|slot| self.contents(&self.load(*slot))).collect_vec();
        let handle = |thing| match thing {
            Thing::Func(handle) => Some(handle),
            Thing::Unknown(cause) => {
                self.blame(cause);
                let unknown = self.new_handle(Handle {
                    unread_values: Some(cause),
                    declared_at: span,
                    ..Handle::default()
                });
                self.target_of(&unknown).map(|(handle, _)| handle)
            }
            _ => None,
        };
        all.into_iter().filter_map(handle).collect()
    }

    fn new_generator(&mut self, class: ClassId, span: Span) -> Option<ScopeId> {
        let Thing::Instance(instance) = self.instance(class, &[], false, span) else { return None };
        if self.is_python() {
            self.declare_python_ports(class, instance);
        }
        Some(instance)
    }

    /// `inputs` take the place of the declared ones, where one generator uses another.
    fn generate(&mut self, instance: ScopeId, inputs: &[Passed<'t>], span: Span) {
        for method in ["configure", "generate", "schedule"] {
            if method == "generate" {
                let slots = self
                    .ports
                    .iter()
                    .filter(|port| port.generator == instance && !port.is_output)
                    .map(|port| port.slot)
                    .collect_vec();
                for (slot, given) in slots.into_iter().zip(inputs) {
                    let is_scalar = matches!(self.slots[slot], Thing::Expr(_));
                    self.slots[slot] = if is_scalar {
                        self.converted_like(&self.load(slot), given.thing.clone(), span)
                    } else {
                        given.thing.clone()
                    };
                }
            }
            match self.own_member(instance, method) {
                Some(found) => _ = self.call(self.value_of(found), LibraryCall::new(method, &[], span)),
                None if method == "generate" => {
                    let cause = self.new_cause(span, "has no `generate` in the files at hand");
                    self.blame(cause);
                }
                None => _ = self.miss_method(instance, method, span),
            }
        }
    }

    /// `input = hl.InputBuffer(hl.UInt(8), 2)` in a class describes what each instance gets.
    fn declare_python_ports(&mut self, class: ClassId, instance: ScopeId) {
        let scopes = self.ancestors(class).into_iter().rev().map(|own| self.classes[own].scope);
        let described = scopes
            .flat_map(|scope| self.scopes[scope].names.iter().map(|(name, slot)| (*slot, *name)).sorted())
            .collect_vec();
        for (slot, name) in described {
            if let Thing::Library(description) = self.load(slot) {
                self.declare_python_port(instance, name, &description);
            }
        }
    }

    fn declare_python_port(
        &mut self,
        instance: ScopeId,
        name: &'t str,
        description: &LibraryName<'t>,
    ) -> Option<()> {
        let (Thing::Int(start, _), Thing::Int(end, _), given) =
            (description.generics.first()?, description.generics.get(1)?, &description.generics[2..])
        else {
            return None;
        };
        let span = Span::new(*start as usize, *end as usize);
        let arguments = [Thing::Text(name.into())]
            .iter()
            .chain(given)
            .map(|own| Passed::new(own.clone(), span))
            .collect_vec();
        let content = [Thing::library(
            Origin::Halide,
            if description.name.ends_with("Buffer") { "Buffer" } else { "Expr" },
            Vec::new(),
        )];
        let is_output = description.name.starts_with("Output");
        let call = LibraryCall {
            generics: &content,
            ..LibraryCall::new(if is_output { "Output" } else { "Input" }, &arguments, span)
        };
        let is_param = description.name == "GeneratorParam";
        let thing = if is_param {
            self.new_generator_param(&LibraryCall { generics: &[], ..call })
        } else {
            self.new_port(&call)
        }?;
        let slot = self.new_slot(thing);
        self.scopes[instance].names.insert(name, slot);
        self.ports.extend((!is_param).then_some(Port { generator: instance, slot, is_output }));
        Some(())
    }

    /// What the user has set the parameter to.
    fn param(&mut self, name: String) -> Option<&'t str> {
        let value = self.project.params.get(&name).map(String::as_str);
        self.outcome.params.insert(name);
        value
    }

    /// `GeneratorParam<int> levels{"levels", 8}`, which is its value here.
    pub(super) fn new_generator_param(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (name, default) = (call.text()?, call.arguments.get(1)?);
        let default =
            call.generics.first().map_or(default.thing.clone(), |ty| self.convert(ty, default.clone()));
        let Some(text) = self.param(name.to_owned()) else { return Some(default) };
        let choices = call.arguments.get(2).and_then(|own| self.elements(&own.thing)).unwrap_or_default();
        let choices =
            choices.iter().filter_map(|pair| self.elements(pair)?.into_iter().collect_tuple()).collect_vec();
        let value = match &default {
            _ if !choices.is_empty() => choices
                .iter()
                .find(|(key, _)| matches!(key, Thing::Text(key) if **key == *text))
                .map(|(_, value)| value.clone()),
            Thing::Bool(_) => text.to_ascii_lowercase().parse().ok().map(Thing::Bool),
            Thing::Int(_, ty) => text.parse().ok().map(|value| Thing::Int(value, *ty)),
            Thing::Float(_, ty) => text.parse().ok().map(|value| Thing::Float(value, *ty)),
            Thing::Type(_) => builtins::type_named(text).map(Thing::Type),
            Thing::Level(_) if matches!(text, "root" | "inlined") => {
                Some(Thing::Level(self.new_slot(Thing::Word(text.into()))))
            }
            Thing::Text(_) => Some(self.text(text)),
            _ => None,
        };
        Some(value.unwrap_or_else(|| {
            let keys = choices
                .iter()
                .filter_map(|(key, _)| if let Thing::Text(key) = key { Some(key) } else { None })
                .join("`, `");
            self.bad_param(
                name,
                text,
                &if keys.is_empty() { keys } else { format!("; it is one of `{keys}`") },
                call.span,
            )
        }))
    }

    fn bad_param(&mut self, name: &str, text: &str, advice: &str, span: Span) -> Thing<'t> {
        self.mistake(
            Code::Type,
            span,
            format!("the parameter `{name}` cannot be `{}`{advice}", text.replace('`', "'")),
        )
    }

    /// `Input<T>` or `Output<T>`, where `T` is a buffer, a func, a scalar or an array of one of those.
    pub(super) fn new_port(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (Some(name), content) = (call.text(), call.generics.first()?) else {
            return call.first().cloned();
        };
        self.new_port = Some(call.name.ends_with("Output"));
        let Some(array) = content.as_library().filter(|own| own.name == "array") else {
            return self.single_port(name, name, content, call);
        };
        let given = self.param(format!("{name}.size")).and_then(|text| text.parse().ok());
        let size = array.generics.get(1).and_then(Thing::as_index).or(given).unwrap_or_else(|| {
            let (location, is_output) = (self.here(call.span), call.name.ends_with("Output"));
            if !is_output {
                let message = format!("the size of `{name}` is not in the source, and is taken to be 1; say what it is with `--param {name}.size=2`");
                self.recording.report(location.item, Diagnostic::new(Code::AssumedParam, location.span, message));
            }
            usize::from(!is_output)
        });
        let mut slots = Vec::new();
        for position in (0..size).take_while(|_| self.halt.is_none()).take(1000).collect_vec() {
            let port =
                self.single_port(name, &format!("{name}[{position}]"), array.generics.first()?, call)?;
            slots.push(self.new_slot(port));
        }
        Some(self.list_of_slots(
            ListKind::Sequence,
            slots,
            Some(Thing::library(Origin::Halide, "Func", Vec::new())),
        ))
    }

    fn single_port(
        &mut self,
        param: &str,
        name: &str,
        content: &Thing<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let generics = content.as_library().map_or(std::slice::from_ref(content), |own| &own.generics);
        let facts = generics.iter().cloned().chain(call.things()).collect_vec();
        let is_scalar = !content.is_library("Buffer") && !content.is_library("Func");
        let (mut declared_type, mut dimensions) =
            (facts.iter().find_map(Thing::as_type), facts.iter().find_map(Thing::as_index));
        if let Some(text) =
            self.param(format!("{param}.type")).filter(|text| declared_type.is_none() && !text.contains(','))
        {
            declared_type = builtins::type_named(text);
            if declared_type.is_none() {
                self.bad_param(
                    &format!("{param}.type"),
                    text,
                    "; write a type such as `uint8` or `float32`",
                    call.span,
                );
            }
        }
        dimensions = dimensions.or(self.param(format!("{param}.dim")).and_then(|text| text.parse().ok()));
        let role = if call.name.ends_with("Output") { HandleRole::Output } else { HandleRole::Input };
        let (name, declared_at) = (Some(name.into()), self.here(call.span).span);
        let dimensions = if is_scalar { Some(0) } else { dimensions };
        let port = self.new_handle(Handle {
            name,
            role,
            is_port: true,
            declared_type,
            dimensions,
            declared_at,
            ..Handle::default()
        });
        let (handle, _) = self.target_of(&port)?;
        if !is_scalar || role == HandleRole::Output {
            return Some(port);
        }
        let ty: Type = self.element_type(handle);
        Some(self.scalar_input(&self.handles[handle].name.clone()?, ty))
    }

    /// After `output = f`, what was said of the output's sizes is about `f`, which takes its name.
    pub(in crate::semantics::host) fn replace_output(&mut self, old: HandleId, new: HandleId) {
        if !matches!(self.handles[old], Handle { role: HandleRole::Output, buffer: None, .. }) {
            return;
        }
        for own in
            self.pending.iter_mut().filter(|own| matches!(own.receiver, Thing::Func(handle) if handle == old))
        {
            own.receiver = Thing::Func(new);
        }
        self.handles[old].buffer = self.handles[new].buffer;
        if self.handles[old].has_unique_name {
            self.outcome.has_unfollowed_sizes = true;
        }
        self.run_pending(false);
    }

    /// What a generator inherits, called on `self` or through a pointer.
    pub(super) fn generator_method(
        &mut self,
        instance: ScopeId,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        self.scopes[instance].class.filter(|class| self.classes[*class].is_generator)?;
        Some(match (call.name, &call.things()[..]) {
            ("apply", _) => {
                self.generate(instance, call.arguments, call.span);
                Thing::Nothing
            }
            ("add_input" | "add_output", [Thing::Text(_), Thing::Library(description)])
                if self.is_python() =>
            {
                let written = self.project.files[self.frame.file].text.get(call.arguments[0].span.range())?;
                self.declare_python_port(instance, written.trim_matches(['"', '\'']), description)?;
                Thing::Nothing
            }
            ("add_input" | "add_output", _) => {
                let is_output = call.name == "add_output";
                let port = self
                    .new_port(&LibraryCall { name: if is_output { "Output" } else { "Input" }, ..*call })?;
                let slot = self.new_slot(port);
                self.new_port = None;
                self.ports.push(Port { generator: instance, slot, is_output });
                Thing::Pointer(slot)
            }
            ("target", []) => self.current_target(),
            _ => self.context_call(call)?,
        })
    }

    /// The functions that tell a program what it is being built for, and those that a C++ generator inherits.
    pub(super) fn context_call(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        Some(match call.name {
            "get_target"
            | "get_host_target"
            | "get_target_from_environment"
            | "get_jit_target_from_environment" => self.current_target(),
            "natural_vector_size" => self.target_method(&self.project.target.clone(), None, call)?,
            "using_autoscheduler" | "get_auto_schedule" => {
                Thing::Bool(self.param("autoscheduler".to_owned()).is_some())
            }
            "add_requirement" | "main" | "generator" | "alias" => Thing::Nothing,
            "add_input" | "add_output" => self.generator_method(self.this()?, call)?,
            "create" | "apply" => {
                let Thing::Class(class) = call.generics.first()? else { return None };
                let instance = self.new_generator(*class, call.span)?;
                if call.name == "apply" {
                    self.generate(instance, call.arguments, call.span);
                }
                Thing::Pointer(self.new_slot(Thing::Instance(instance)))
            }
            // The description keeps its place, for the findings about each instance's copy.
            "InputBuffer" | "InputScalar" | "OutputBuffer" | "OutputScalar" | "GeneratorParam"
                if self.is_python() =>
            {
                let place = self.here(call.span).span;
                let ends = [place.start, place.end].map(|end| Thing::int(end.into()));
                Thing::library(Origin::Halide, call.name, [ends.to_vec(), call.things()].concat())
            }
            _ => return None,
        })
    }
}
