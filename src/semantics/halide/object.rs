//! Funcs, stages, inputs and schedules as values of `show` and `assert`.

use std::fmt::{self, Debug, Display, Formatter};
use std::sync::Arc;

use super::program::{Meaning, Program};
use crate::affine::{self, Map, Range, counted};
use crate::schedule::{Buffer, Extent, InputId, MAX_DIMENSIONS, StageId, Subject};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::Stop;
use crate::semantics::spelling::{closest, suggesting};
use crate::solve::Solver;
use crate::syntax::affine_file::Name;

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) program: Arc<Program>,
    pub(crate) entity: Entity,
    /// The schedule that it is seen under, or that it is.
    pub(crate) schedule: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entity {
    Input(InputId),
    /// Stage 0 also stands for the whole func.
    Stage(StageId),
    Schedule,
    Dimension(Buffer, usize),
    /// It has no methods. This is its position among the symbols.
    Other(usize),
}

/// An answer, or the reason that it is `unknown`.
pub(crate) type Known<T> = Result<T, String>;

fn refusal(argument: Option<usize>, message: String) -> affine::Error {
    affine::Error::Precondition { argument, message }
}

impl Object {
    /// What the symbol at that position stands for, unless it is a size or is broken.
    pub(crate) fn of_symbol(program: &Arc<Program>, position: usize) -> Option<Object> {
        let (entity, schedule) = match program.symbols[position].meaning {
            Meaning::Size(_) | Meaning::Broken => return None,
            Meaning::Buffer(Buffer::Input(input)) => (Entity::Input(input), 0),
            Meaning::Buffer(Buffer::Func(func)) => (Entity::Stage(StageId { func, stage: 0 }), 0),
            Meaning::Schedule(schedule) => (Entity::Schedule, schedule),
            _ => (Entity::Other(position), 0),
        };
        Some(Object { program: program.clone(), entity, schedule })
    }

    pub(crate) fn noun(&self) -> &'static str {
        match self.entity {
            Entity::Input(_) => "an input",
            Entity::Stage(StageId { stage: 0, .. }) => "a func",
            Entity::Stage(_) => "an update",
            Entity::Schedule => "a schedule",
            Entity::Dimension(..) => "a dimension",
            Entity::Other(position) => self.program.symbols[position].meaning.noun(),
        }
    }

    pub(crate) fn buffer(&self) -> Option<Buffer> {
        match self.entity {
            Entity::Input(input) => Some(Buffer::Input(input)),
            Entity::Stage(stage) => Some(Buffer::Func(stage.func)),
            _ => None,
        }
    }

    fn with(&self, entity: Entity) -> Object {
        Object { entity, ..self.clone() }
    }

    /// `tiled.f`. `None` if this is no schedule, or the name is that of a method.
    pub(crate) fn member(&self, name: Name<'_>) -> Option<Result<Object, Stop>> {
        let is_method = matches!(name.text, "structuralHash" | "structurallyEqual");
        let program = Some(&self.program).filter(|_| self.entity == Entity::Schedule && !is_method)?;
        let member = program.positions.get(name.text).map(|position| Object::of_symbol(program, *position));
        Some(match member {
            Some(Some(member)) if member.buffer().is_some() => Ok(self.with(member.entity)),
            Some(None) if matches!(program.symbol(name.text)?.meaning, Meaning::Broken) => {
                Err(Stop::Uses(name.text.to_owned()))
            }
            _ => {
                let buffers =
                    program.symbols.iter().filter(|symbol| matches!(symbol.meaning, Meaning::Buffer(_)));
                let diagnostic = Diagnostic::new(
                    Code::UndefinedName,
                    name.span,
                    format!("there is no func or input `{}`", name.text),
                );
                Err(suggesting(diagnostic, closest(name.text, buffers.map(|symbol| &*symbol.name))).into())
            }
        })
    }

    /// The schedule that the directives outside all blocks form.
    pub(crate) fn default_schedule(program: &Arc<Program>) -> Object {
        Object { program: program.clone(), entity: Entity::Schedule, schedule: 0 }
    }

    fn stage(&self) -> affine::Result<StageId> {
        if let Entity::Stage(stage) = self.entity {
            Ok(stage)
        } else {
            Err(refusal(None, format!("expected a stage, but this is {}", self.noun())))
        }
    }

    pub(crate) fn update(&self, index: usize) -> affine::Result<Object> {
        let func = self.stage()?.func;
        let own = &self.program.pipeline.funcs[func];
        if index >= own.stages.len() - 1 {
            return Err(refusal(
                Some(0),
                format!("`{}` has {}, counted from 0", own.name, counted(own.stages.len() - 1, "update")),
            ));
        }
        Ok(self.with(Entity::Stage(StageId { func, stage: index + 1 })))
    }

    pub(crate) fn dimension(&self, dimension: usize) -> affine::Result<Object> {
        let pipeline = &self.program.pipeline;
        let has_shape =
            |buffer: &Buffer| !matches!(buffer, Buffer::Func(func) if !pipeline.funcs[*func].is_output());
        let buffer = self.buffer().filter(has_shape).ok_or_else(|| {
            refusal(None, format!("only inputs and outputs have sizes; ask for `{self}.region()`"))
        })?;
        let dimensions = pipeline.dimensions(buffer).unwrap_or(MAX_DIMENSIONS);
        if dimension >= dimensions {
            return Err(refusal(
                Some(0),
                format!("`{self}` has {}, counted from 0", counted(dimensions, "dimension")),
            ));
        }
        Ok(self.with(Entity::Dimension(buffer, dimension)))
    }

    pub(crate) fn extent(&self) -> affine::Result<Extent> {
        let Entity::Dimension(buffer, dimension) = self.entity else {
            return Err(refusal(None, "expected a dimension".to_owned()));
        };
        Ok(self.program.pipeline.extent(buffer, dimension))
    }

    pub(crate) fn iteration_map(&self) -> affine::Result<Known<Map>> {
        let stage = self.stage()?;
        Ok(self.program.lowered(self.schedule).iteration_map(stage).ok_or_else(|| self.why_unknown(stage)))
    }

    pub(crate) fn access_map(&self, source: &Object, n: usize) -> affine::Result<Known<Map>> {
        let stage = self.stage()?;
        let buffer = source.buffer().ok_or_else(|| {
            refusal(Some(0), format!("expected an input or a func, but this is {}", source.noun()))
        })?;
        let reads = self.program.pipeline.written_reads(stage, buffer).len();
        if n >= reads {
            let name = self.program.pipeline.name(buffer);
            return Err(refusal(
                Some(usize::from(reads > 0)),
                format!("`{self}` has {} of `{name}`, counted from 0", counted(reads, "read")),
            ));
        }
        Ok(self
            .program
            .lowered(self.schedule)
            .access_map(stage, buffer, n)
            .ok_or_else(|| self.why_unknown(stage)))
    }

    fn why_unknown(&self, stage: StageId) -> String {
        let lowered = self.program.lowered(self.schedule);
        match lowered.copies(stage.func) {
            _ if !lowered.is_certain(Buffer::Func(stage.func)) => self.uncertainty(),
            0 => format!("`{self}` is inlined, so it has no loops"),
            1 => "the loops or indices are not affine: they depend on data, or a divisor or factor depends on a loop".to_owned(),
            _ => format!("`{self}` is computed in several places"),
        }
    }

    fn uncertainty(&self) -> String {
        format!("an error or a skipped statement may change `{self}`")
    }

    pub(crate) fn region(&self, solver: &Solver) -> affine::Result<Known<Vec<Range>>> {
        let buffer = self.buffer().ok_or_else(|| refusal(None, format!("{} has no region", self.noun())))?;
        let lowered = self.program.lowered(self.schedule);
        let reason = || {
            if lowered.is_certain(buffer) {
                format!("nothing touches `{self}`, or its box has no closed form")
            } else {
                self.uncertainty()
            }
        };
        Ok(lowered.region(buffer, solver).ok_or_else(reason))
    }

    fn subject(&self, argument: Option<usize>) -> affine::Result<Known<Subject<'_>>> {
        let (subject, is_whole) = match self.entity {
            Entity::Stage(StageId { func, stage: 0 }) => {
                (Subject::Func(func), !self.program.pipeline.is_doubted(Buffer::Func(func)))
            }
            Entity::Schedule => {
                let schedule = &self.program.schedules[self.schedule].schedule;
                (Subject::Schedule(schedule), schedule.funcs.iter().all(|plan| !plan.is_uncertain))
            }
            _ => {
                return Err(refusal(
                    argument,
                    format!("expected a func or a schedule, but this is {}", self.noun()),
                ));
            }
        };
        Ok(if is_whole { Ok(subject) } else { Err(self.uncertainty()) })
    }

    pub(crate) fn structural_hash(&self, map_free_vars: bool) -> affine::Result<Known<i64>> {
        Ok(self
            .subject(None)?
            .map(|subject| self.program.pipeline.structural_hash(subject, map_free_vars).cast_signed()))
    }

    pub(crate) fn structurally_equal(
        &self,
        other: &Object,
        map_free_vars: bool,
    ) -> affine::Result<Known<bool>> {
        let (a, b) = (self.subject(None)?, other.subject(Some(0))?);
        Ok(a.and_then(|a| Ok(self.program.pipeline.structurally_equal(a, b?, map_free_vars))))
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (pipeline, schedule) = (&self.program.pipeline, &self.program.schedules[self.schedule].name);
        if self.schedule > 0 && self.buffer().is_some() {
            write!(f, "{schedule}.")?;
        }
        match self.entity {
            Entity::Input(input) => f.write_str(pipeline.name(Buffer::Input(input))),
            Entity::Stage(stage) => f.write_str(&pipeline.stage_name(stage)),
            Entity::Schedule => f.write_str(schedule),
            Entity::Dimension(buffer, dimension) => write!(f, "{}.dim({dimension})", pipeline.name(buffer)),
            Entity::Other(position) => f.write_str(&self.program.symbols[position].name),
        }
    }
}

impl Debug for Object {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}
