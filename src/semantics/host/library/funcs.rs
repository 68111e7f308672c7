//! Making funcs, and those methods of funcs and buffers that are no directives.

use itertools::Itertools;

use crate::schedule::{Buffer, Extent, Type, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::halide::builtins;
use crate::semantics::halide::directives::{DIRECTIVES, Target, UNSUPPORTED};
use crate::semantics::host::machine::{HostMachine, REPORTED};
use crate::semantics::host::thing::*;
use crate::semantics::spelling::{closest, suggesting};

/// Methods of a func or a pipeline that change no loop and no region.
const HARMLESS: &str = "jit_handlers set_error_handler set_custom_allocator set_custom_do_task set_custom_do_par_for set_custom_trace \
    set_custom_print add_custom_lowering_pass clear_custom_lowering_passes infer_arguments debug_to_file trace_loads trace_stores \
    trace_realizations trace_pipeline add_trace_tag set_host_alignment host_alignment dump_argument_list add_requirement \
    invalidate_cache set_jit_externs reset";

pub(super) fn is_harmless(method: &str) -> bool {
    HARMLESS.split_ascii_whitespace().any(|own| own == method)
}

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn new_handle(&mut self, handle: Handle) -> Thing<'t> {
        self.steps += 4;
        self.handles.push(handle);
        Thing::Func(self.handles.len() - 1)
    }

    /// A handle for what a directive or a boundary condition has added to the pipeline.
    pub(in crate::semantics::host) fn handle_of(&mut self, buffer: Buffer) -> HandleId {
        self.handles.iter().rposition(|own| own.buffer == Some(buffer)).unwrap_or_else(|| {
            let name = Some(self.recording.pipeline.name(buffer).clone());
            self.new_handle(Handle {
                name,
                has_unique_name: true,
                buffer: Some(buffer),
                ..Handle::default()
            });
            self.handles.len() - 1
        })
    }

    pub(super) fn new_func(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let things = call.things();
        match &things[..] {
            [Thing::Stage(handle, _)] if call.name == "Func" => return Some(Thing::Func(*handle)),
            [same @ (Thing::Func(_) | Thing::Stage(..))] => return Some(same.clone()),
            [same @ Thing::Access(_)] if call.name == "FuncRef" => return Some(same.clone()),
            [only] if only.is_symbolic() => return self.lambda_func(call),
            // Whatever `make_name(i)` gives, it is most likely a name, while `Func f = make_func()` is most likely a func.
            [same @ Thing::Unknown(_)]
                if call.arguments[0].span == call.span || !self.is_text(&call.arguments[0]) =>
            {
                return Some(same.clone());
            }
            _ => {}
        }
        let name = call.text().or(self.declared_name(call.span)).map(Into::into);
        let (declared_type, dimensions) =
            (things.first().and_then(Thing::as_type), things.get(1).and_then(Thing::as_index));
        let declared_types = things
            .first()
            .and_then(|list| self.elements(list)?.iter().map(Thing::as_type).collect())
            .unwrap_or_default();
        Some(self.new_handle(Handle {
            name,
            is_nameless: things.iter().all(|own| !matches!(own, Thing::Text(_) | Thing::Unknown(_))),
            declared_type,
            declared_types,
            dimensions,
            declared_at: self.here(call.span).span,
            ..Handle::default()
        }))
    }

    /// Whether the argument looks like a name, as `prefix + "_x"` and `stage_name(i)` do.
    fn is_text(&self, argument: &Passed<'t>) -> bool {
        self.project.files[self.frame.file].text.get(argument.span.range()).is_some_and(|text| {
            text.contains(['"', '\''])
                || text.split(|letter: char| !letter.is_alphanumeric()).contains(&"name")
        })
    }

    /// `lambda(x, y, value)`. Without variables, the func has those that `_` stands for.
    pub(super) fn lambda_func(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (value, variables) = call.arguments.split_last()?;
        let name = Some(self.declared_name(call.span).unwrap_or("lambda").into());
        let Thing::Func(handle) = self.new_handle(Handle { name, ..Handle::default() }) else { return None };
        let placeholder = [Passed::new(Thing::Var("_".into(), false), call.span)];
        let indices = if variables.is_empty() { &placeholder } else { variables }.to_vec();
        self.define_stage(&FuncRef { handle, indices, span: call.span, frame: self.frame }, None, value);
        Some(Thing::Func(handle))
    }

    /// `BoundaryConditions::repeat_edge(src)` and its like.
    pub(super) fn boundary_condition(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (Thing::Func(source), rest) = (call.first()?, &call.arguments[1..]) else { return None };
        let wanted = self.declared_name(call.span).unwrap_or(call.name);
        let (exterior, bounds) = rest.split_at_checked(usize::from(call.name == "constant_exterior"))?;
        let bounds = self.flattened(bounds);
        let made = self.readable(*source, call.span).and_then(|buffer| {
            let exterior = exterior.first().map(|own| self.operand(own)).transpose()?;
            let extent = |(min, extent): (&Passed<'t>, &Passed<'t>)| match min.thing {
                Thing::UndefinedExpr | Thing::Nothing => Ok(None),
                _ => Ok(Some(Extent { min: self.size(min)?, extent: self.size(extent)? })),
            };
            let extents: Vec<Option<Extent>> = match bounds.is_empty() {
                true => self.whole_extents(*source, call.span)?.into_iter().map(Some).collect(),
                false => bounds.iter().tuples().map(extent).collect::<Result<_, CauseId>>()?,
            };
            let (name, tag) = (self.unique_name(wanted), self.tag(call.span));
            let made = builtins::border(
                &mut self.recording.pipeline,
                call.name,
                &name,
                buffer,
                exterior.as_ref(),
                &extents,
                tag,
            );
            made.map_err(|refusal| self.refused(refusal))
        });
        self.last_activity = self.steps;
        Some(match made {
            Ok(func) => {
                self.steps += 50;
                self.recording.pipeline.funcs[func].halide_name = Some(call.name.into());
                self.adopt_funcs(func, None, call.span);
                Thing::Func(self.handle_of(Buffer::Func(func)))
            }
            Err(cause) => {
                self.causes[cause].reads.extend(self.handles[*source].buffer);
                self.followed(Err(cause), rest)
            }
        })
    }

    pub(super) fn func_method(
        &mut self,
        handle: HandleId,
        receiver: &Passed<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let own = self.handles[handle].clone();
        let func = if let Some(Buffer::Func(func)) = own.buffer { Some(func) } else { None };
        let is_func = matches!(own.role, HandleRole::Func | HandleRole::Output);
        let stages = func.map_or(0, |func| self.recording.pipeline.funcs[func].stages.len());
        Some(match call.name {
            name if is_harmless(name) => receiver.thing.clone(),
            "name" => self.text(own.name.as_deref().unwrap_or("f")),
            "parameter" => self.unknown(call.span, "is not modelled"),
            "output_buffer" => receiver.thing.clone(),
            "defined" if own.unread_values.is_none() || func.is_some() => {
                Thing::Bool(!is_func || func.is_some())
            }
            "defined" | "type" | "types" | "output_type" | "output_types" | "outputs" | "args"
            | "dimensions"
                if let Some(cause) = own.unread_values =>
            {
                Thing::Unknown(cause)
            }
            "num_update_definitions" | "has_update_definition" | "rvars"
                if let Some(cause) = own.unread_updates.or(own.unread_values) =>
            {
                Thing::Unknown(cause)
            }
            "num_update_definitions" => Thing::count(stages.saturating_sub(1)),
            "has_update_definition" => Thing::Bool(stages > 1),
            "outputs" => Thing::count(self.recording.pipeline.elements(func?)),
            "output_buffers" => {
                self.func_name(handle);
                let later =
                    self.new_handle(Handle { has_sizes_of_first: true, ..self.handles[handle].clone() });
                let later = vec![later; self.recording.pipeline.elements(func?) - 1];
                self.new_list(ListKind::Sequence, [receiver.thing.clone()].into_iter().chain(later))
            }
            "type" | "output_type" => Thing::Type(
                func.and_then(|func| self.recording.pipeline.types(func).first().copied())
                    .unwrap_or_else(|| self.element_type(handle)),
            ),
            "types" | "output_types" => {
                let types = func
                    .map(|func| self.recording.pipeline.types(func))
                    .unwrap_or_else(|| vec![self.element_type(handle)]);
                self.new_list(ListKind::Sequence, types.into_iter().map(Thing::Type))
            }
            "dimensions" => match self.dimension_count(handle) {
                Some(count) => Thing::count(count),
                None => self.opaque(call.span, Type::INDEX),
            },
            "args" => {
                let implicit = (0..self.dimension_count(handle)?)
                    .map(|position| format!("_{position}").into())
                    .collect();
                let names =
                    func.map_or(implicit, |func| self.recording.pipeline.funcs[func].arguments.clone());
                self.new_list(ListKind::Sequence, names.into_iter().map(|name| Thing::Var(name, false)))
            }
            "value" if own.unread_values.is_none() => {
                Thing::Expr(self.recording.pipeline.first_value(func?)?)
            }
            "rvars" => {
                let stage = 1 + call.first().map_or(Some(0), Thing::as_index)?.min(stages);
                let rdom = self.recording.pipeline.funcs[func?].stages.get(stage)?.rdom;
                let all = rdom.into_iter().flat_map(|rdom| {
                    (0..self.recording.pipeline.rdoms[rdom].extents.len())
                        .map(move |own| Value::rvar(rdom, own))
                });
                self.new_list(ListKind::Sequence, all.map(Thing::Expr).collect_vec())
            }
            "define_extern" => self.define_extern(handle, call)?,
            "set_type" => {
                self.handles[handle].declared_type = call.first()?.as_type();
                Thing::Nothing
            }
            "set_dimensions" => {
                self.handles[handle].dimensions = call.first()?.as_index();
                Thing::Nothing
            }
            _ if let Some(result) = self.buffer_method(handle, receiver, call) => result,
            _ if let Some(result) = self.pipeline_method(&[handle], call) => result,
            _ => self.directive(&receiver.thing, call).or_else(|| self.misspelt(receiver, call))?,
        })
    }

    /// Python has no compiler to catch `f.vectorise(x)`.
    fn misspelt(&mut self, receiver: &Passed<'t>, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let is_long = call.name.len() > 4 && !UNSUPPORTED.contains(&call.name);
        let meant = closest(call.name, DIRECTIVES.iter().map(|entry| entry.name)).filter(|_| is_long)?;
        let location = self.here(call.name_span);
        let diagnostic = Diagnostic::new(
            Code::UndefinedName,
            location.span,
            format!("there is no directive `{}`", call.name),
        );
        self.recording.report(location.item, suggesting(diagnostic, Some(meant)));
        Some(self.followed(Err(REPORTED), std::slice::from_ref(receiver)))
    }

    /// What a directive is called on.
    pub(super) fn target_of(&self, receiver: &Thing<'t>) -> Option<(HandleId, Option<Target>)> {
        match *receiver {
            Thing::Func(handle) => Some((handle, self.handles[handle].buffer.map(Target::of))),
            Thing::Stage(handle, target) => Some((handle, Some(target))),
            _ => None,
        }
    }
}
