//! Builds programs from what a C++ or Python file tells Halide, one definition or directive at a time.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::call::Call;
use super::directives::{Entry, Target};
use super::operand::{Argument, Refusal};
use super::program::{Location, NamedSchedule, Program, Report};
use crate::schedule::{Extent, FuncId, Level, Name, Pipeline, Schedule, StageId, Value};
use crate::semantics::diagnostic::Diagnostic;
use crate::text::Span;

pub(crate) struct Recording {
    pub(crate) pipeline: Pipeline,
    schedule: Schedule,
    /// The places, calls and reports so far. It has no pipeline or schedule of its own.
    program: Program,
    /// The funcs whose loops are not known, so that no later directive on them is wrong.
    silent: FxHashSet<FuncId>,
    /// Whether it goes on from a `.affine` file, in which an output may get its shape later.
    is_of_paste: bool,
}

/// Where the parts of a directive stand.
pub(crate) struct WrittenCall {
    pub(crate) item: usize,
    pub(crate) name: Span,
    /// From the dot before it to its closing bracket.
    pub(crate) span: Span,
    /// Its statement, if that has no other call.
    pub(crate) statement: Option<Span>,
    pub(crate) tail: Option<Span>,
    /// The arguments that name loops.
    pub(crate) loops: Vec<(Name, Span)>,
}

impl Recording {
    /// The item of a [`Location`] in the file itself, whose spans count from the start of the file.
    pub(crate) const OWN_TEXT: usize = 0;
    /// The item of something in a header. Its span is that of the call in the file itself that leads there.
    pub(crate) const HEADER: usize = 1;

    pub(crate) fn new(text: Arc<str>, vector_bytes: u32, registers: u32) -> Recording {
        let pipeline = Pipeline::default();
        let mut schedule = Schedule::new(&pipeline);
        (schedule.machine.vector_bytes, schedule.machine.registers) = (vector_bytes, registers);
        let program = Program { host_text: Some(text), ..Program::default() };
        Recording { pipeline, schedule, program, silent: FxHashSet::default(), is_of_paste: false }
    }

    /// Starts with the inputs and reduction domains of a `.affine` file.
    pub(crate) fn continue_from(&mut self, pipeline: Pipeline) {
        (self.pipeline, self.is_of_paste) = (pipeline, true);
    }

    pub(crate) fn tag(&mut self, location: Location) -> usize {
        self.program.tag(location.item, location.span)
    }

    /// A statement in a loop is reported once.
    pub(crate) fn report(&mut self, item: usize, diagnostic: Diagnostic) {
        let is_same =
            |own: &Report| (own.diagnostic.span, own.diagnostic.code) == (diagnostic.span, diagnostic.code);
        if !self.program.reports.iter().rev().take(64).any(is_same) {
            self.program.report(item, diagnostic);
        }
    }

    pub(crate) fn refuse(&mut self, Refusal { code, tag, message }: Refusal) {
        let Location { item, span } = self.program.tags[tag];
        self.report(item, Diagnostic::new(code, span, message));
    }

    pub(crate) fn into_reports(self) -> Vec<Report> {
        self.program.reports
    }

    pub(crate) fn stage_count(&self) -> usize {
        self.program.definitions.len()
    }

    pub(crate) fn call_count(&self) -> usize {
        self.program.calls.len()
    }

    pub(crate) fn defined_at(&self, func: FuncId) -> Span {
        self.program.definitions.get(&StageId { func, stage: 0 }).map_or(Span::default(), |own| own.span)
    }

    pub(crate) fn define(
        &mut self,
        name: &str,
        left: Vec<Value>,
        values: Vec<Value>,
        tag: usize,
    ) -> Result<FuncId, Refusal> {
        let func = self.pipeline.define(name, left, values).map_err(Refusal::of_finding(tag))?;
        self.locate_funcs(func, self.program.tags[tag]);
        Ok(func)
    }

    pub(crate) fn update(
        &mut self,
        func: FuncId,
        left: Vec<Value>,
        values: Vec<Value>,
        tag: usize,
    ) -> Result<StageId, Refusal> {
        let stage = self.pipeline.update(func, left, values).map_err(Refusal::of_finding(tag))?;
        self.program.definitions.insert(stage, self.program.tags[tag]);
        Ok(stage)
    }

    /// Gives that place to each stage of the funcs from `first` on.
    pub(crate) fn locate_funcs(&mut self, first: FuncId, location: Location) {
        for (func, own) in self.pipeline.funcs.iter().enumerate().skip(first) {
            self.program
                .definitions
                .extend((0..own.stages.len()).map(|stage| (StageId { func, stage }, location)));
        }
    }

    /// Claims nothing more about the func's regions or its place. Its directives are still checked.
    pub(crate) fn give_up_on(&mut self, func: FuncId) {
        self.schedule.cover(&self.pipeline, StageId { func, stage: 0 });
        self.schedule.give_up_on(func);
    }

    /// As [`Recording::give_up_on`], and its loops are not known either.
    pub(crate) fn silence(&mut self, func: FuncId) {
        self.give_up_on(func);
        self.silent.insert(func);
    }

    pub(crate) fn is_placed_in_loop(&self, func: FuncId) -> bool {
        self.schedule
            .funcs
            .get(func)
            .is_some_and(|plan| !matches!(plan.compute.level, Level::Inline | Level::Root))
    }

    /// Gives what the call gives. `None` if it is refused, which is reported, or if the func's loops are not known.
    pub(crate) fn directive(
        &mut self,
        entry: &'static Entry,
        target: Target,
        arguments: &[Argument],
        written: &WrittenCall,
    ) -> Option<Target> {
        if target.stage_id().is_some_and(|stage| self.silent.contains(&stage.func)) {
            return None;
        }
        let WrittenCall { item, name, span, statement, tail, .. } = *written;
        let location = Location { item, span: name.cover(Span::empty_at(span.end as usize)) };
        let (tag, first_new) = (self.tag(location), self.pipeline.funcs.len());
        let call = Call { statement, tail, ..Call::new(item, [name, span], entry, 0, target) };
        let number = self.program.calls.len();
        self.program.calls.push(call);
        let place_of =
            |name: &str| written.loops.iter().rfind(|(own, _)| **own == *name).map(|(_, span)| *span);
        let applied = self.program.calls[number].apply(
            &mut self.pipeline,
            &mut self.schedule,
            (target, number),
            arguments,
            tag,
            place_of,
        );
        self.locate_funcs(first_new, location);
        let applied = applied.map_err(|refusal| self.refuse(refusal)).ok()?;
        for finding in &applied.findings {
            let report = self.program.report_of(finding, &[], &self.pipeline);
            self.program.reports.push(report);
        }
        applied.findings.iter().all(|finding| !finding.is_illegal()).then_some(applied.next)
    }

    /// The pipeline as it is now, with these outputs, each of that shape if it has one.
    pub(crate) fn program(&self, outputs: &[(FuncId, Option<Vec<Extent>>)]) -> Program {
        let (mut pipeline, mut schedule) = (self.pipeline.clone(), self.schedule.clone());
        pipeline.name_outputs();
        outputs.iter().for_each(|(func, shape)| pipeline.want(*func, shape.clone()));
        // An output without a shape is taken to start at 0, which says nothing of where a given input has to lie.
        if !self.is_of_paste && outputs.iter().any(|(_, shape)| shape.is_none()) {
            pipeline.inputs.iter_mut().for_each(|input| input.shape = None);
        }
        schedule.catch_up(&pipeline);
        let Program { calls, definitions, tags, host_text, .. } = &self.program;
        let (name, schedule) = ("default".into(), Arc::new(schedule));
        Program {
            pipeline: Arc::new(pipeline),
            schedules: vec![NamedSchedule {
                name,
                location: None,
                schedule,
                has_directives: true,
                lowered: OnceLock::new(),
            }],
            calls: calls.clone(),
            definitions: definitions.clone(),
            tags: tags.clone(),
            host_text: host_text.clone(),
            is_interpreted: true,
            ..Program::default()
        }
    }
}
