//! Inputs, outputs and buffers in memory: their sizes, and what the program says about them.

use itertools::Itertools;

use super::operands::Followed;
use crate::affine::{Expr, counted};
use crate::schedule::{Buffer, Extent, Input, MAX_DIMENSIONS, Measure, Type, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;
use crate::text::Span;

/// For a buffer whose type only the build or the data gives. Being narrow, it makes no index unbounded.
const ASSUMED_TYPE: Type = Type::UInt(8);

impl<'t> HostMachine<'t> {
    /// `ImageParam(UInt(8), 2)`, `Buffer<float>(640, 480)`, or another buffer as one of these.
    pub(super) fn new_buffer(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let things = self.flattened(call.arguments);
        let declared_type = call.generics.first().into_iter().chain(call.first()).find_map(Thing::as_type);
        let name = call.text().or(self.declared_name(call.span)).map(Into::into);
        let mut handle =
            Handle { name, declared_type, declared_at: self.here(call.span).span, ..Handle::default() };
        let numbers =
            things.iter().filter(|own| !matches!(own.thing, Thing::Type(_) | Thing::Text(_))).collect_vec();
        match (call.name, call.first()) {
            ("Buffer", Some(Thing::Func(other)))
                if let Some((has, wanted)) = self.handles[*other]
                    .declared_type
                    .zip(declared_type)
                    .filter(|(has, wanted)| has != wanted)
                    && call.arguments[0].slot.is_none()
                    && self.handles[*other].role == HandleRole::Image =>
            {
                return Some(self.mistake(
                    Code::Type,
                    call.span,
                    format!("this buffer holds `{}`, and cannot be one of `{}`", has.name(), wanted.name()),
                ));
            }
            (_, Some(same @ Thing::Func(other))) => {
                let other = &mut self.handles[*other];
                (other.declared_type, other.name) =
                    (other.declared_type.or(declared_type), other.name.take().or(handle.name));
                return Some(same.clone());
            }
            ("ImageParam", _) => {
                (handle.role, handle.dimensions) =
                    (HandleRole::Input, numbers.first().and_then(|own| own.thing.as_index()))
            }
            _ => {
                let is_sized = (1..=MAX_DIMENSIONS).contains(&numbers.len())
                    && numbers.iter().all(|own| own.thing.number_type().is_some());
                let extents = numbers.iter().map(|own| {
                    Some(Extent {
                        min: Expr::Const(0),
                        extent: Expr::Const(own.thing.as_int().filter(|size| *size > 0)?),
                    })
                });
                handle.role = HandleRole::Image;
                handle.dimensions =
                    is_sized.then_some(numbers.len()).or(call.generics.get(1).and_then(Thing::as_index));
                handle.shape = extents.collect::<Option<_>>().filter(|_| is_sized);
            }
        }
        Some(self.new_handle(handle))
    }

    pub(super) fn dimension_count(&self, handle: HandleId) -> Option<usize> {
        let own = &self.handles[handle];
        own.buffer
            .and_then(|buffer| self.recording.pipeline.dimensions(buffer))
            .or(own.dimensions.filter(|count| *count <= MAX_DIMENSIONS))
    }

    /// The declared type, or else an assumed one, of which the user is told.
    pub(super) fn element_type(&mut self, handle: HandleId) -> Type {
        let own = &self.handles[handle];
        own.declared_type.unwrap_or_else(|| {
            let name = own.name.as_deref().unwrap_or("this buffer");
            let advice = if own.is_port {
                format!("; say which it is with `--param {name}.type=float32`")
            } else {
                String::new()
            };
            let message = format!(
                "the type of `{name}` is not in the source, and is taken to be `{}`{advice}",
                ASSUMED_TYPE.name()
            );
            // The caller of a function that nothing here calls may pass any type, which needs no word.
            if own.is_port || !self.is_fragment {
                self.recording.report(0, Diagnostic::new(Code::AssumedParam, own.declared_at, message));
            }
            self.outcome.has_assumed_types = true;
            ASSUMED_TYPE
        })
    }

    /// The input that stands for the handle, which is added to the pipeline on its first use.
    pub(in crate::semantics::host) fn input_of(&mut self, handle: HandleId) -> Buffer {
        self.handles[handle].buffer.unwrap_or_else(|| {
            let (element, dimensions) = (self.element_type(handle), self.dimension_count(handle));
            let input = Input {
                name: self.func_name(handle),
                dimensions,
                shape: self.handles[handle].shape.clone(),
                element,
            };
            *self.handles[handle].buffer.insert(Buffer::Input(self.recording.pipeline.add_input(input)))
        })
    }

    /// One number of one dimension, as Halide sees it: a constant for a buffer in memory, and else a param.
    fn measure(&mut self, handle: HandleId, dimension: usize, measure: Measure) -> Expr {
        let own = &self.handles[handle];
        let known = own
            .shape
            .as_ref()
            .filter(|_| own.role == HandleRole::Image)
            .and_then(|shape| shape.get(dimension));
        match (known, measure) {
            (Some(known), Measure::Min) => known.min.clone(),
            (Some(known), Measure::Extent) => known.extent.clone(),
            _ => Expr::Param(measure.of(&self.func_name(handle), dimension)),
        }
    }

    /// All the dimensions of an input, for `RDom r(src)` and `repeat_edge(src)`.
    pub(super) fn whole_extents(&mut self, handle: HandleId, span: Span) -> Followed<Vec<Extent>> {
        let count = self
            .dimension_count(handle)
            .ok_or_else(|| self.new_cause(span, "has a number of dimensions that is not in the source"))?;
        self.note_measured(handle);
        Ok((0..count)
            .map(|own| Extent {
                min: self.measure(handle, own, Measure::Min),
                extent: self.measure(handle, own, Measure::Extent),
            })
            .collect())
    }

    /// The sizes of an input count only if the pipeline has it, even if nothing reads it.
    fn note_measured(&mut self, handle: HandleId) {
        match &self.handles[handle] {
            Handle { role: HandleRole::Input, declared_type: Some(_), .. } => _ = self.input_of(handle),
            Handle { role: HandleRole::Image, shape: None, .. } => self.outcome.has_unfollowed_sizes = true,
            _ => {}
        }
    }

    /// `part` is `min`, `extent`, `max` or `stride`. A buffer in memory gives a plain number.
    fn measured(&mut self, handle: HandleId, dimension: usize, part: &str, span: Span) -> Option<Thing<'t>> {
        let measure = match part {
            "min" => Measure::Min,
            "extent" => Measure::Extent,
            "stride" => Measure::Stride,
            "max" => {
                let [min, extent] = ["min", "extent"].map(|part| {
                    self.measured(handle, dimension, part, span).map(|own| Passed::new(own, span))
                });
                let end = Passed::new(self.binary(BinaryOp::Add, [min?, extent?], span), span);
                return Some(self.binary(BinaryOp::Sub, [end, Passed::new(Thing::int(1), span)], span));
            }
            _ => return None,
        };
        let own = &self.handles[handle];
        if own.role == HandleRole::Image {
            let extent = own
                .shape
                .as_ref()
                .and_then(|shape| shape.get(dimension))
                .filter(|_| measure != Measure::Stride);
            let known = extent
                .and_then(|own| if measure == Measure::Min { &own.min } else { &own.extent }.as_const());
            return Some(known.map_or_else(|| self.opaque(span, Type::INDEX), Thing::int));
        }
        self.note_measured(handle);
        Some(Thing::Expr(Value::size(self.measure(handle, dimension, measure))))
    }

    pub(super) fn buffer_method(
        &mut self,
        handle: HandleId,
        receiver: &Passed<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let (role, span) = (self.handles[handle].role, call.span);
        let sizes = [
            ("width", 0, "extent"),
            ("height", 1, "extent"),
            ("channels", 2, "extent"),
            ("left", 0, "min"),
            ("top", 1, "min"),
            ("right", 0, "max"),
            ("bottom", 1, "max"),
        ];
        if let Some((_, dimension, part)) = sizes.into_iter().find(|(name, ..)| *name == call.name) {
            let is_absent = role == HandleRole::Image
                && self.dimension_count(handle).is_some_and(|count| count <= dimension);
            return if is_absent {
                Some(Thing::int(1))
            } else {
                self.measured(handle, dimension, part, span)
            };
        }
        Some(match (role, call.name) {
            (_, "dim") => self.dimension(handle, call)?,
            (HandleRole::Input, "set") => {
                let given = if let Some(Thing::Func(image)) = call.first() {
                    self.handles[*image].shape.clone()
                } else {
                    None
                };
                if let Some((given, own)) = given
                    .as_ref()
                    .map(Vec::len)
                    .zip(self.dimension_count(handle))
                    .filter(|(given, own)| given != own)
                {
                    self.mistake(
                        Code::Arity,
                        call.span,
                        format!("the input has {}, but this buffer has {given}", counted(own, "dimension")),
                    );
                }
                self.set_shape(
                    handle,
                    given.filter(|shape| Some(shape.len()) == self.dimension_count(handle)),
                );
                Thing::Nothing
            }
            (HandleRole::Input, "get") => self.new_handle(Handle {
                role: HandleRole::Image,
                buffer: None,
                has_unique_name: false,
                ..self.handles[handle].clone()
            }),
            (HandleRole::Input, "set_estimates") | (HandleRole::Input, "set_estimate") => {
                let ends = self
                    .flattened(call.arguments)
                    .iter()
                    .map(|own| own.thing.as_int().map(Expr::Const))
                    .collect::<Option<Vec<_>>>();
                for (dimension, (min, extent)) in
                    ends.into_iter().flatten().tuples().enumerate().take(MAX_DIMENSIONS)
                {
                    let buffer = self.input_of(handle);
                    self.recording.pipeline.estimate(buffer, dimension, Extent { min, extent });
                }
                receiver.thing.clone()
            }
            (HandleRole::Image, "min" | "extent" | "stride") => {
                self.measured(handle, call.first()?.as_index()?, call.name, span)?
            }
            (HandleRole::Image, "set_min") => {
                let mins = self
                    .flattened(call.arguments)
                    .iter()
                    .map(|own| own.thing.as_int())
                    .collect::<Option<Vec<_>>>();
                let shape = self.handles[handle].shape.clone().zip(mins).map(|(mut shape, mins)| {
                    shape.iter_mut().zip(mins).for_each(|(extent, min)| extent.min = Expr::Const(min));
                    shape
                });
                self.set_shape(handle, shape);
                Thing::Nothing
            }
            (
                HandleRole::Image,
                "crop" | "translate" | "transpose" | "slice" | "embed" | "add_dimension" | "reverse_axes",
            ) => {
                self.handles[handle].dimensions = None;
                self.set_shape(handle, None);
                Thing::Nothing
            }
            (HandleRole::Image, "copy" | "as" | "as_const") => self.new_handle(Handle {
                buffer: None,
                has_unique_name: false,
                ..self.handles[handle].clone()
            }),
            (HandleRole::Image, "cropped" | "translated" | "transposed" | "sliced" | "embedded") => self
                .new_handle(Handle {
                    role,
                    declared_type: self.handles[handle].declared_type,
                    declared_at: self.here(span).span,
                    ..Handle::default()
                }),
            (HandleRole::Image, _) => self.unknown(span, "is known only when the program runs"),
            _ => return None,
        })
    }

    fn set_shape(&mut self, handle: HandleId, shape: Option<Vec<Extent>>) {
        let shape = shape.filter(|_| self.doubt_about(handle).is_none());
        if let Some(Buffer::Input(input)) = self.handles[handle].buffer {
            let own = &mut self.recording.pipeline.inputs[input];
            own.shape = shape.clone().filter(|shape| own.dimensions == Some(shape.len()));
        }
        self.handles[handle].shape = shape;
        self.last_activity = self.steps;
    }

    fn dimension(&mut self, handle: HandleId, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let Some(dimension) = call.first()?.as_index() else {
            return Some(self.unknown_from(&call.things(), call.span));
        };
        Some(match self.dimension_count(handle) {
            count if dimension < count.unwrap_or(MAX_DIMENSIONS) => Thing::Dimension(handle, dimension),
            count => self.mistake(
                Code::Arity,
                call.span,
                format!(
                    "this buffer has {}, counted from 0",
                    counted(count.unwrap_or(MAX_DIMENSIONS), "dimension")
                ),
            ),
        })
    }

    pub(super) fn dimension_method(
        &mut self,
        handle: HandleId,
        dimension: usize,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let measures: &[Measure] = match call.name {
            "dim" => return self.dimension(handle, call),
            "set_min" => &[Measure::Min],
            "set_extent" => &[Measure::Extent],
            "set_stride" => &[Measure::Stride],
            "set_bounds" | "set_estimate" | "set_bounds_estimate" => &[Measure::Min, Measure::Extent],
            part => return self.measured(handle, dimension, part, call.span),
        };
        if self.handles[handle].has_sizes_of_first
            && matches!(call.name, "set_min" | "set_extent" | "set_bounds")
        {
            let message =
                "all buffers of a tuple have the bounds of the first; set those of `output_buffers()[0]`";
            return Some(self.mistake(Code::BadDefinition, call.name_span, message));
        }
        self.note_measured(handle);
        for (measure, given) in measures.iter().zip(call.arguments) {
            let param = measure.of(&self.func_name(handle), dimension);
            let size = match given.thing {
                Thing::UndefinedExpr | Thing::Nothing => Ok(Expr::Param(param.clone())),
                _ => self.doubt_about(handle).map_or_else(|| self.size(given), Err),
            };
            match size {
                Ok(Expr::Const(size)) if call.name.ends_with("estimate") => {
                    self.recording.pipeline.estimate_param(param, size)
                }
                _ if call.name.ends_with("estimate") => {}
                Ok(size) => self.recording.pipeline.constrain_param(param, size),
                Err(_) => self.outcome.has_unfollowed_sizes = true,
            }
        }
        Some(Thing::Dimension(handle, dimension))
    }
}
