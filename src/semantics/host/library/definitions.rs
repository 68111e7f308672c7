//! Reads and definitions: `f(x, y)`, and what is assigned to it.
//!
//! The placeholder `_` stands for as many of `_0`, `_1`, ... as fit. With a `src` of three dimensions,
//! `f(x, _) = src(x, _)` is `f(x, _0, _1) = src(x, _0, _1)`.

use std::rc::Rc;

use itertools::Itertools;

use super::operands::Followed;
use crate::affine::counted;
use crate::schedule::{Buffer, FuncId, MAX_DIMENSIONS, Name, StageId, Type, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::halide::builtins;
use crate::semantics::halide::directives::Target;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};
use crate::semantics::host::machine::{HostMachine, REPORTED};
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;
use crate::text::Span;

/// For one entry. Lowering takes time that grows faster than their number.
const MAX_STAGES: usize = 4_000;

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn access(
        &mut self,
        handle: HandleId,
        indices: &[Passed<'t>],
        span: Span,
    ) -> Thing<'t> {
        let indices = self.flattened(indices);
        let own = &self.handles[handle];
        // With plain numbers for indices, a buffer in memory gives a plain number.
        if own.role == HandleRole::Image && !indices.iter().any(|index| index.thing.is_symbolic()) {
            let is_plain = indices.iter().all(|index| !matches!(index.thing, Thing::Unknown(_)));
            return match own.declared_type.filter(|_| is_plain) {
                Some(ty) => self.opaque(span, ty),
                None => self.unknown_from(&indices.into_iter().map(|index| index.thing).collect_vec(), span),
            };
        }
        Thing::Access(Rc::new(FuncRef { handle, indices, span, frame: self.frame }))
    }

    /// Every value of the func at that point.
    pub(super) fn read(&mut self, access: &FuncRef<'t>) -> Followed<Vec<Value>> {
        self.within(access.frame, |machine| {
            machine.check_extern_read(access);
            let buffer = machine.readable(access.handle, access.span)?;
            let dimensions =
                machine.recording.pipeline.dimensions(buffer).or_else(|| machine.assumed_dimensions(access));
            let (indices, tag) = (machine.indices(access, dimensions)?, machine.tag(access.span));
            builtins::read(&mut machine.recording.pipeline, buffer, &indices, tag)
                .map_err(|refusal| machine.refused(refusal))
        })
    }

    /// For a generator's `Input<Func>` that is first read through `_`, which then stands for nothing.
    fn assumed_dimensions(&mut self, access: &FuncRef<'t>) -> Option<usize> {
        let own = Some(&self.handles[access.handle]).filter(|own| own.is_port && access.has_placeholder())?;
        let (name, count) = (own.name.as_deref()?, access.indices.len() - 1);
        let message = format!(
            "`{name}` is taken to have {}; say how many it has with `--param {name}.dim=3`",
            counted(count, "dimension")
        );
        self.recording.report(
            self.here(access.span).item,
            Diagnostic::new(Code::AssumedParam, self.here(access.span).span, message),
        );
        Some(count)
    }

    pub(super) fn readable(&mut self, handle: HandleId, span: Span) -> Followed<Buffer> {
        let own = &self.handles[handle];
        match (own.unread_values, own.buffer, own.role) {
            (Some(cause), ..) => Err(cause),
            (_, Some(buffer), _) => Ok(buffer),
            (.., HandleRole::Input | HandleRole::Image) => Ok(self.input_of(handle)),
            _ if own.declared_type.is_some() && own.role == HandleRole::Func => {
                Err(self.new_cause(span, "is read before its definition, which is not modelled"))
            }
            _ => Err(self.not_yet_defined(handle, span, "read")),
        }
    }

    /// Where a part of the program is missing, that part may hold the definition.
    pub(super) fn not_yet_defined(&mut self, handle: HandleId, span: Span, verb: &str) -> CauseId {
        if self.is_fragment || self.halt.is_some() || self.causes[1..].iter().any(|cause| cause.is_blamed) {
            return self.new_cause(span, "uses a func whose definition is not at hand");
        }
        let name =
            self.handles[handle].name.as_ref().map_or("this func".to_owned(), |name| format!("`{name}`"));
        self.mistake(
            Code::BadDefinition,
            span,
            format!("{name} has no definition yet, so it cannot be {verb}; define it above this"),
        );
        REPORTED
    }

    /// With `_` filled out to that many dimensions.
    fn indices(&mut self, access: &FuncRef<'t>, dimensions: Option<usize>) -> Followed<Vec<Argument>> {
        let mut indices = Vec::new();
        for index in &access.indices {
            let argument = self.operand(index)?;
            if !matches!(&argument.operand, Operand::Loop(name, _) if &**name == "_") {
                indices.push(argument);
                continue;
            }
            let dimensions = dimensions
                .ok_or_else(|| self.new_cause(access.span, "has a number of dimensions that is not known"))?;
            let implicit = (0..(dimensions + 1).saturating_sub(access.indices.len()))
                .map(|position| Operand::Loop(format!("_{position}").into(), Some(false)));
            indices.extend(implicit.map(|operand| Argument { operand, tag: argument.tag }));
        }
        Ok(indices)
    }

    pub(super) fn tuple_element(&mut self, access: &FuncRef<'t>, position: usize, span: Span) -> Thing<'t> {
        match self.read(access) {
            Ok(values) if position < values.len() => Thing::Expr(values[position].clone()),
            Ok(values) => self.mistake(
                Code::Precondition,
                span,
                format!("this has {}, counted from 0", counted(values.len(), "value")),
            ),
            Err(cause) => self.followed(Err(cause), &access.indices),
        }
    }

    /// `f(x) = new`, or with an operator `f(x) += new`.
    pub(in crate::semantics::host) fn define_stage(
        &mut self,
        access: &FuncRef<'t>,
        op: Option<BinaryOp>,
        new: &Passed<'t>,
    ) -> Thing<'t> {
        let handle = access.handle;
        let own = self.handles[handle].clone();
        if matches!(own.role, HandleRole::Input | HandleRole::Image) {
            return Thing::Nothing;
        }
        if own.is_frozen && own.buffer.is_some() && self.doubt.is_none() {
            return self.mistake(Code::BadDefinition, access.span, "this func has already been realized or compiled, so it cannot change; move this update above that");
        }
        self.last_activity = self.steps;
        if self.recording.stage_count() >= MAX_STAGES {
            self.stop_at_limit(access.span, &format!("the funcs have more than {MAX_STAGES} definitions"));
        }
        let obstacle = own
            .unread_values
            .or(own.unread_updates)
            .or(self.doubt_about(handle))
            .or(self.halt.map(|_| REPORTED));
        let outcome = obstacle
            .map_or_else(|| self.operand(new).and_then(|right| self.define_from(access, op, &right)), Err);
        let cause = match outcome {
            Ok(stage) => {
                self.steps += 50;
                if let Some(&cause) = self
                    .recording
                    .pipeline
                    .definition(stage)
                    .rdom
                    .and_then(|rdom| self.unsure_rdoms.get(&rdom))
                {
                    self.give_up_on(handle, cause);
                    self.blame(cause);
                }
                return Thing::Stage(
                    handle,
                    Target { stage: stage.stage, ..Target::of(Buffer::Func(stage.func)) },
                );
            }
            Err(cause) => cause,
        };
        let is_first = self.handles[handle].buffer.is_none() && obstacle.is_none();
        let has_loops = is_first && op.is_none() && self.define_loops_alone(access);
        self.absorb(cause, &new.thing);
        access.indices.iter().for_each(|index| self.absorb(cause, &index.thing));
        self.blame(cause);
        self.give_up_on(handle, cause);
        if has_loops {
            self.handles[handle].unread_values = Some(cause);
        }
        Thing::Unknown(cause)
    }

    /// A func whose values are unknown still has its loops, so that a directive that names another is still a mistake.
    fn define_loops_alone(&mut self, access: &FuncRef<'t>) -> bool {
        let variable = |index: &Passed<'t>| match &index.thing {
            Thing::Var(name, false) if &**name != "_" => Some(Value::var(name)),
            _ => None,
        };
        let left: Option<Vec<Value>> = access.indices.iter().map(variable).collect();
        left.is_some_and(|left| {
            self.first_definition(access, left, vec![Value::scalar("unknown", Type::INDEX)]).is_ok()
        })
    }

    fn define_from(
        &mut self,
        access: &FuncRef<'t>,
        op: Option<BinaryOp>,
        right: &Argument,
    ) -> Followed<StageId> {
        let (right, func) = (right.elements(), self.handles[access.handle].buffer);
        let values: Vec<Value> =
            right.iter().map(Argument::value).try_collect().map_err(|refusal| self.refused(refusal))?;
        let implicit = || {
            let variables = values.iter().flat_map(Value::free_variables);
            let positions =
                variables.filter_map(|own| own.as_var()?.strip_prefix('_')?.parse::<usize>().ok());
            access.indices.len() - 1 + positions.max().map_or(0, |last| last.min(MAX_DIMENSIONS) + 1)
        };
        let dimensions = func
            .and_then(|func| self.recording.pipeline.dimensions(func))
            .or(access.has_placeholder().then(implicit));
        let site = self.within(access.frame, |machine| machine.indices(access, dimensions))?;
        let tag = self.within(access.frame, |machine| machine.tag(access.span));
        let defined = site.iter().map(Argument::value).try_collect().and_then(|left: Vec<Value>| {
            let func = match (func, op) {
                (Some(Buffer::Func(func)), _) => func,
                (_, None) => {
                    return Ok(StageId {
                        func: self.checked_definition(access, left, &right, tag)?,
                        stage: 0,
                    });
                }
                (_, Some(op)) => self.base_case(access, &left, &values, op, tag)?,
            };
            let values = self.updated_values(func, &site, op, &right, tag)?;
            self.recording.update(func, left, values, tag)
        });
        defined.map_err(|refusal| self.refused(refusal))
    }

    /// A func may have been declared with a type and a number of dimensions, which its definition has to have.
    fn checked_definition(
        &mut self,
        access: &FuncRef<'t>,
        left: Vec<Value>,
        right: &[Argument],
        tag: usize,
    ) -> Result<FuncId, Refusal> {
        let Handle { declared_type, dimensions, .. } = self.handles[access.handle];
        let values: Vec<Value> = match (right, declared_type) {
            ([only @ Argument { operand: Operand::Literal(_), .. }], Some(ty)) if self.is_python() => {
                vec![builtins::coerce(only, ty)?]
            }
            _ => right.iter().map(Argument::value).try_collect()?,
        };
        if let Some(declared) = dimensions.filter(|declared| *declared != left.len()) {
            self.recording.refuse(Refusal::new(
                Code::Arity,
                tag,
                format!(
                    "this is declared with {}, but defined with {}",
                    counted(declared, "dimension"),
                    left.len()
                ),
            ));
        }
        let declared =
            declared_type.map_or(self.handles[access.handle].declared_types.clone(), |ty| vec![ty]);
        let given = values.iter().map(Value::ty).collect_vec();
        // Of several types that a generator declares, only the first is kept.
        if !declared.is_empty() && declared != given && (declared_type.is_none() || given.len() == 1) {
            let [declared, given] =
                [declared, given].map(|types| types.into_iter().map(Type::name).join(", "));
            self.recording.refuse(Refusal::new(
                Code::Type,
                tag,
                format!("this is declared as `{declared}`, but its definition gives `{given}`; cast that"),
            ));
        }
        self.first_definition(access, left, values)
    }

    /// The pure definition that Halide supplies when a func begins with `+=` or its like.
    fn base_case(
        &mut self,
        access: &FuncRef<'t>,
        left: &[Value],
        values: &[Value],
        op: BinaryOp,
        tag: usize,
    ) -> Result<FuncId, Refusal> {
        let declared = self.handles[access.handle].declared_type;
        let (left, values) = builtins::base_case(
            matches!(op, BinaryOp::Mul | BinaryOp::Div),
            left,
            values.iter().map(|value| declared.unwrap_or(value.ty())),
        )
        .map_err(Refusal::of_error(tag))?;
        self.first_definition(access, left, values)
    }

    fn updated_values(
        &mut self,
        func: FuncId,
        site: &[Argument],
        op: Option<BinaryOp>,
        right: &[Argument],
        tag: usize,
    ) -> Result<Vec<Value>, Refusal> {
        let types = self.recording.pipeline.types(func);
        let mut right = right.to_vec();
        if let Some(op) = op.filter(|_| right.len() == types.len()) {
            let old = builtins::read(&mut self.recording.pipeline, Buffer::Func(func), site, tag)?;
            for (new, old) in right.iter_mut().zip(old) {
                let op = if op == BinaryOp::FloorDiv { BinaryOp::Div } else { op };
                new.operand = Operand::Value(builtins::binary(
                    op,
                    &Argument { operand: Operand::Value(old), tag },
                    new,
                    tag,
                )?);
            }
        }
        // The loops and the boxes do not depend on the types, so they are still checked after a mismatch.
        let coerced = |(position, new): (usize, &Argument)| match types
            .get(position)
            .map(|ty| builtins::coerce(new, *ty))
        {
            Some(Ok(value)) => Ok(value),
            other => {
                other.and_then(Result::err).into_iter().for_each(|refusal| self.recording.refuse(refusal));
                new.value()
            }
        };
        right.iter().enumerate().map(coerced).collect()
    }

    fn first_definition(
        &mut self,
        access: &FuncRef<'t>,
        left: Vec<Value>,
        values: Vec<Value>,
    ) -> Result<FuncId, Refusal> {
        let name = self.func_name(access.handle);
        let tag = self.within(access.frame, |machine| machine.tag(access.span));
        let func = self.recording.define(&name, left, values, tag)?;
        self.recording.pipeline.funcs[func].halide_name =
            self.handles[access.handle].is_nameless.then(|| "f".into());
        self.handles[access.handle].buffer = Some(Buffer::Func(func));
        self.run_pending(false);
        Ok(func)
    }

    /// The name that the func has in the pipeline. It is settled on first use, since the names of its sizes hold it.
    pub(super) fn func_name(&mut self, handle: HandleId) -> Name {
        if !std::mem::replace(&mut self.handles[handle].has_unique_name, true) {
            let wanted = self.handles[handle].name.clone();
            self.handles[handle].name = Some(self.unique_name(wanted.as_deref().unwrap_or("f")));
        }
        self.handles[handle].name.clone().unwrap_or_default()
    }

    /// Gives the funcs that a built-in function has added their place. `handle` is a `Func` that was passed to it.
    pub(super) fn adopt_funcs(&mut self, first_new: FuncId, handle: Option<HandleId>, span: Span) {
        let location = self.here(span);
        self.recording.locate_funcs(first_new, location);
        if let Some(handle) = handle.filter(|_| self.recording.pipeline.funcs.len() > first_new) {
            self.recording.pipeline.funcs[first_new].name = self.func_name(handle);
            self.handles[handle].buffer = Some(Buffer::Func(first_new));
            self.run_pending(false);
        }
    }
}
