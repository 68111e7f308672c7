//! The calls that have Halide lower a pipeline: `realize`, `compile_...` and `print_loop_nest`.

use crate::affine::{Expr, counted};
use crate::schedule::{Buffer, Extent, FuncId};
use crate::semantics::diagnostic::Code;
use crate::semantics::host::machine::{Halt, HostMachine};
use crate::semantics::host::outcome::HostPipeline;
use crate::semantics::host::thing::*;
use crate::text::Span;

/// For one entry. Each holds a copy of all the funcs so far.
const MAX_PIPELINES: usize = 128;

impl<'t> HostMachine<'t> {
    pub(super) fn new_pipeline(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        if let Some(same @ Thing::Pipeline(_)) = call.first() {
            return Some(same.clone());
        }
        let outputs = self
            .flattened(call.arguments)
            .into_iter()
            .map(|own| if let Thing::Func(handle) = own.thing { Some(handle) } else { None });
        Some(Thing::Pipeline(outputs.collect::<Option<_>>()?))
    }

    pub(super) fn pipeline_method(
        &mut self,
        outputs: &[HandleId],
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        match call.name {
            "realize" => return Some(self.realize(outputs, call)),
            "outputs" => {
                return Some(
                    self.new_list(ListKind::Sequence, outputs.iter().map(|output| Thing::Func(*output))),
                );
            }
            "add_requirement"
                if let Some(Thing::Expr(condition)) = call.first()
                    && !condition.free_variables().is_empty() =>
            {
                self.mistake(
                    Code::BadDefinition,
                    call.arguments[0].span,
                    "a requirement is checked before any loop runs, so it cannot use a variable",
                );
            }
            name if super::funcs::is_harmless(name) => {}
            name if name.starts_with("compile_")
                || matches!(name, "print_loop_nest" | "infer_input_bounds") =>
            {
                self.record_pipeline(outputs, None, None, call.span);
            }
            _ => return None,
        }
        Some(self.unknown(call.span, "is known only when the program runs"))
    }

    /// Gives a buffer for each value of each output.
    fn realize(&mut self, outputs: &[HandleId], call: &LibraryCall<'_, 't>) -> Thing<'t> {
        let mut given = self.flattened(call.arguments);
        given.retain(|own| !matches!(own.thing, Thing::Target(_) | Thing::Pointer(_)));
        let extent = |own: &Passed<'t>| {
            Some(Extent {
                min: Expr::Const(0),
                extent: Expr::Const(own.thing.as_int().filter(|size| *size > 0)?),
            })
        };
        let shape: Option<Vec<Extent>> = match &given[..] {
            [Passed { thing: Thing::Func(image), .. }, ..] => {
                self.handles[*image].shape.clone().filter(|_| outputs.len() == 1)
            }
            sizes => sizes.iter().map(extent).collect(),
        };
        self.record_pipeline(outputs, shape.as_deref(), None, call.span);
        let values = |output: &HandleId| match self.handles[*output] {
            Handle { buffer: Some(Buffer::Func(func)), unread_values: None, .. } => {
                Some(self.recording.pipeline.elements(func))
            }
            _ => None,
        };
        let are_buffers = !given.is_empty() && given.iter().all(|own| matches!(own.thing, Thing::Func(_)));
        if let Some(count) = outputs
            .iter()
            .map(values)
            .sum::<Option<usize>>()
            .filter(|count| are_buffers && *count != given.len())
        {
            self.mistake(
                Code::Arity,
                call.span,
                format!("the outputs need {}, but this gives {}", counted(count, "buffer"), given.len()),
            );
        }
        let (mut images, declared_at) = (Vec::new(), self.here(call.span).span);
        for output in outputs {
            let Handle { buffer: Some(Buffer::Func(func)), unread_values: None, .. } = self.handles[*output]
            else {
                return self.unknown(call.span, "is known only when the program runs");
            };
            let image = Handle {
                role: HandleRole::Image,
                dimensions: self.dimension_count(*output),
                declared_at,
                ..Handle::default()
            };
            let shape = shape.clone().filter(|shape| Some(shape.len()) == image.dimensions);
            for ty in self.recording.pipeline.types(func) {
                let name = self.declared_name(call.span).map(Into::into);
                images.push(self.new_handle(Handle {
                    name,
                    declared_type: Some(ty),
                    shape: shape.clone(),
                    ..image.clone()
                }));
            }
        }
        if images.len() == 1 { images.remove(0) } else { self.new_list(ListKind::Sequence, images) }
    }

    pub(super) fn record_pipeline(
        &mut self,
        handles: &[HandleId],
        shape: Option<&[Extent]>,
        name: Option<&str>,
        span: Span,
    ) {
        self.run_pending(true);
        let (mut outputs, mut is_closed) = (Vec::new(), self.halt.is_none());
        for &handle in handles {
            self.handles[handle].is_frozen |= self.doubt.is_none();
            match self.handles[handle] {
                Handle { buffer: Some(Buffer::Func(func)), .. } => {
                    outputs.push((func, self.fitting_shape(func, shape, span)))
                }
                Handle { unread_values: None, role: HandleRole::Func | HandleRole::Output, .. }
                    if self.halt.is_none() =>
                {
                    let cause = self.not_yet_defined(handle, span, "an output");
                    self.blame(cause);
                    is_closed = false;
                }
                _ => is_closed = false,
            }
        }
        self.record_outputs(outputs, is_closed, name, span);
    }

    fn fitting_shape(&mut self, func: FuncId, shape: Option<&[Extent]>, span: Span) -> Option<Vec<Extent>> {
        let (own, shape) = (&self.recording.pipeline.funcs[func], shape?);
        if shape.len() != own.arguments.len()
            && self
                .handles
                .iter()
                .all(|handle| handle.buffer != Some(Buffer::Func(func)) || handle.unread_values.is_none())
        {
            let (has, given) = (counted(own.arguments.len(), "dimension"), counted(shape.len(), "size"));
            self.mistake(Code::Arity, span, format!("`{}` has {has}, but this gives {given}", own.name));
        }
        Some(shape.to_vec())
            .filter(|shape| shape.len() == self.recording.pipeline.funcs[func].arguments.len())
    }

    /// Where nothing has changed since the last pipeline, the one with sizes stands for both.
    fn record_outputs(
        &mut self,
        outputs: Vec<(FuncId, Option<Vec<Extent>>)>,
        is_closed: bool,
        name: Option<&str>,
        span: Span,
    ) {
        let Some((first, _)) = outputs.first() else { return };
        let last =
            self.outcome.pipelines.last().filter(|_| self.last_activity <= self.outcome.last_pipeline_at);
        let last = last.filter(|last| {
            last.outputs.iter().map(|(func, _)| func).eq(outputs.iter().map(|(func, _)| func))
        });
        let is_unsized =
            |outputs: &[(FuncId, Option<Vec<Extent>>)]| outputs.iter().all(|(_, shape)| shape.is_none());
        match last {
            Some(last) if last.outputs == outputs || is_unsized(&outputs) => return,
            Some(last) if is_unsized(&last.outputs) => _ = self.outcome.pipelines.pop(),
            _ if self.outcome.pipelines.len() >= MAX_PIPELINES => {
                return self
                    .stop_at_limit(span, &format!("the program lowers more than {MAX_PIPELINES} pipelines"));
            }
            _ => {}
        }
        self.steps += 10 * (self.recording.stage_count() + self.recording.call_count()) as u64;
        let name = name.unwrap_or(&self.recording.pipeline.funcs[*first].name).to_owned();
        let (span, program) = (self.here(span).span, self.recording.program(&outputs));
        self.outcome.pipelines.push(HostPipeline {
            name,
            span,
            program,
            is_closed,
            outputs,
            reached: Default::default(),
        });
        self.outcome.last_pipeline_at = self.steps;
    }

    /// The funcs that nothing reads and no pipeline has as an output. If that is all there is, and there is one of them,
    /// it is the output; otherwise they serve only for hovers.
    pub(in crate::semantics::host) fn record_leftovers(&mut self) {
        let was_cut_short = self.halt == Some(Halt::Limit);
        if !was_cut_short {
            self.run_pending(true);
        }
        let is_output = |func: &FuncId| {
            self.outcome.pipelines.iter().any(|own| own.outputs.iter().any(|(output, _)| output == func))
        };
        let roots: Vec<FuncId> = self.recording.pipeline.outputs().filter(|func| !is_output(func)).collect();
        let is_closed = self.outcome.pipelines.is_empty()
            && self.halt.is_none()
            && (self.project.files[0].module.is_pasted
                || matches!(roots[..], [only] if !self.recording.is_placed_in_loop(only)));
        let span = roots.first().map_or(self.outcome.entry, |first| self.recording.defined_at(*first));
        if !was_cut_short && self.outcome.pipelines.len() < MAX_PIPELINES {
            self.record_outputs(roots.into_iter().map(|func| (func, None)).collect(), is_closed, None, span);
        }
    }
}
