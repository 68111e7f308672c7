//! The threads of a GPU kernel, and the races between them.
//!
//! Threads of different blocks are never ordered, and share no workgroup memory. Threads of one block are ordered by the
//! barriers between their accesses.

use itertools::{Itertools, izip};

use super::barriers::Barriers;
use super::examiner::Examiner;
use super::loops::inductions;
use super::meeting::MeetingVerdict;
use super::model::{Doubt, Scope, ScopeEffects};
use super::origins::{Sharing, sharing};
use super::races::{apart_at, model_of, search};
use super::touches::{Touch, has_hidden_effects, ops_inside};
use crate::accesses::Effect;
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::gpu_ids::gpu_quantity_at;
use crate::semantics::mlir_file::numbering::variables;
use crate::syntax::mlir_file::{GpuAxis, GpuLevel, GpuQuantity, Kind, OpRef};

/// The ids of a kernel's threads.
pub(super) struct Threads {
    op: OpRef,
    blocks: Vec<Expr>,
    threads: Vec<Expr>,
    /// The id along `x`, if the kernel has one.
    pub(super) thread_x: Option<Expr>,
}

impl Threads {
    /// For a `gpu.launch`, a function that asks for a thread's id, or a `gpu.func` that asks for a block's.
    pub(super) fn at(analysis: &mut Analysis, op: OpRef) -> Option<Threads> {
        let body = analysis.body;
        let inside =
            matches!(body.kind(op), Kind::Launch | Kind::Function).then(|| ops_inside(body, op).next())??;
        let mut ids = |level| {
            let id =
                |dimension| gpu_quantity_at(analysis, inside, GpuQuantity::Id(GpuAxis { level, dimension }));
            [0, 1, 2].map(id).map(|id| id.filter(|id| id.as_const().is_none()))
        };
        let (blocks, threads) = (ids(GpuLevel::Block), ids(GpuLevel::Thread));
        let thread_x = threads[0].clone();
        let [blocks, threads] = [blocks, threads].map(|ids| ids.into_iter().flatten().collect_vec());
        let is_kernel = !threads.is_empty() || !blocks.is_empty() && body.read(op).name() == "gpu.func";
        is_kernel.then_some(Threads { op, blocks, threads, thread_x })
    }

    fn scope(&self) -> Scope {
        Scope { is_threads: true, ..Scope::of_loops(self.op, [&self.blocks[..], &self.threads].concat()) }
    }

    /// Where the launch's size is not a constant, a race counts only if any sensible launch has it: with two values of
    /// an id that the kernel uses, and one of an id that it does not.
    fn smallest_launch(&self, analysis: &mut Analysis) -> Vec<Constraint> {
        let body = analysis.body;
        let (loops, mut limits) = (inductions(analysis, self.op), Vec::new());
        for id in self.blocks.iter().chain(&self.threads) {
            let launched = loops.iter().find(|own| own.variable == *id);
            if !launched.map_or(id.has_dims(), |own| own.upper.as_const().is_some()) {
                let operands = ops_inside(body, self.op).flat_map(|op| body.operands(op));
                let is_used =
                    body.kind(self.op) != Kind::Launch || { operands }.any(|own| analysis.expr(own) == *id);
                limits.extend(Constraint::at_most(id, i64::from(is_used)));
            }
        }
        limits
    }

    pub(super) fn race(&self, examiner: &mut Examiner) -> MeetingVerdict {
        let body = examiner.analysis.body;
        if let Some(op) = ops_inside(body, self.op).find(|&op| has_hidden_effects(body, op)) {
            let reason = format!("`{}` may touch any memory, or be a barrier", body.read(op).name());
            return Err(Doubt { reason, op: Some(op) });
        }
        let contents = ScopeEffects::of(examiner, self.op);
        if !contents.barriers.is_empty() && ops_inside(body, self.op).any(|op| body.kind(op) == Kind::Branch)
        {
            return Err(Doubt { reason: "barriers are not followed across branches".into(), op: None });
        }
        let barriers = Barriers::new(&mut examiner.analysis, self.op, &contents.barriers);
        let supposing = self.smallest_launch(&mut examiner.analysis);
        let mut verdict = self.race_under(examiner, &contents, &barriers, supposing.clone());
        if matches!(verdict, Ok(None)) && !supposing.is_empty() {
            verdict = self.race_under(examiner, &contents, &barriers, Vec::new());
            verdict.iter_mut().flatten().for_each(|found| found.is_up_to_caller = true);
        }
        let writes = |touch: &Touch| {
            touch.effect == Effect::Write && !touch.is_atomic && sharing(body, touch.root) != Sharing::Thread
        };
        match self.unnamed_axis(&mut examiner.analysis) {
            Some(reason) if matches!(verdict, Ok(None)) && contents.touches.iter().any(writes) => {
                Err(Doubt { reason, op: None })
            }
            _ => verdict,
        }
    }

    /// Threads that differ only in an id which the kernel never asks for make the same accesses.
    fn unnamed_axis(&self, analysis: &mut Analysis) -> Option<String> {
        let inside = ops_inside(analysis.body, self.op).next()?;
        GpuAxis::all().into_iter().find_map(|axis| {
            let count = analysis.variables.kernels().known_count(self.op, axis).filter(|count| *count > 1)?;
            let (what, name) = (
                if axis.level == GpuLevel::Thread { "threads" } else { "blocks" },
                ["x", "y", "z"][axis.dimension],
            );
            let is_unnamed = gpu_quantity_at(analysis, inside, GpuQuantity::Id(axis)).is_none();
            is_unnamed.then(|| format!("it has {count} {what} along `{name}`, and never asks for that id"))
        })
    }

    fn race_under(
        &self,
        examiner: &mut Examiner,
        contents: &ScopeEffects,
        barriers: &Barriers,
        supposing: Vec<Constraint>,
    ) -> MeetingVerdict {
        let (body, scope) = (examiner.analysis.body, Scope { supposing, ..self.scope() });
        let (levels, first_thread) = ((0..scope.levels.len()).collect_vec(), self.blocks.len());
        let model = model_of(&mut examiner.analysis, scope, contents, &|op| barriers.time(body, op));
        let (touches, ids) = (model.sources.iter().map(|source| &source.touch).collect_vec(), levels.len());
        let touch = |statement: usize| touches[statement];
        let mut found = search(examiner, &model, &levels, |level| {
            Box::new(move |pairs, statements| {
                if level < first_thread && sharing(body, touch(statements[0]).root) == Sharing::Block {
                    return Ok(None);
                }
                if level < first_thread || contents.barriers.is_empty() {
                    return apart_at(level)(pairs, statements);
                }
                let unordered = barriers.unordered(body, &pairs, statements.map(|at| touch(at).op), ids)?;
                unordered
                    .map(|unordered| pairs.where_pair([pairs.differ_at(&[level])?, unordered]))
                    .transpose()
            })
        })?;
        if let Some(found) = &mut found {
            // Until a function is spread over its threads, an op that names no thread stands for all of them together.
            let names_a_thread = |touch: &Touch| {
                let indices = touch.element.iter().flat_map(|element| element.exprs());
                variables(indices).iter().any(|variable| self.threads.contains(variable))
            };
            let is_kernel = body.kind(self.op) == Kind::Launch || body.read(self.op).name() == "gpu.func";
            let mut parties = izip!(found.found.0, &found.parties);
            found.is_up_to_caller |=
                !is_kernel && parties.any(|(at, party)| party.writes && !names_a_thread(touch(at)));
        } else if let Some(op) = barriers.skippable(body, &touches) {
            let reason = format!("a barrier inside `{}` may not run", body.read(op).name());
            return Err(Doubt { reason, op: Some(op) });
        }
        Ok(found)
    }
}
