//! The analysis of one body, with what the verdicts on its ops share.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::limits::Containment;
use super::touches::OpMemory;
use crate::accesses::Allowance;
use crate::affine::Constraint;
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::conditions::condition;
use crate::solve::Solver;
use crate::syntax::mlir_file::{Effects, Kind, OpRef, ValueId};
use crate::text::Span;

/// The most questions about the dependences of one loop, and the most steps for each.
const QUESTIONS_PER_LOOP: usize = 1000;
const STEPS_PER_QUESTION: u64 = Solver::FULL_BUDGET / 10;
/// A body may ask this many about all its loops, and a few more for each of its ops.
const QUESTIONS_PER_BODY: usize = 3000;
const QUESTIONS_PER_OP: usize = 2;
/// Each loop looks at all the ops inside it. A body may look at this many in all, and more for each of its ops.
const LOOKS_PER_BODY: usize = 100_000;
const LOOKS_PER_OP: usize = 16;
/// Only the last so many assertions before an op are taken into account.
const MAX_ASSERTIONS: usize = 16;

pub(crate) struct Examiner<'b, 'a> {
    pub(crate) analysis: Analysis<'b, 'a>,
    pub(super) containment: FxHashMap<ValueId, Containment>,
    pub(super) memory: FxHashMap<OpRef, Rc<OpMemory>>,
    pub(super) unread: OnceCell<Vec<Span>>,
    assertions: Vec<OpRef>,
    questions: usize,
    /// How many more ops the loops may look at.
    pub(super) looks: usize,
    /// If so, a race is only looked for among accesses that are exact, and finding none proves nothing.
    pub(super) seeks_only_findings: bool,
}

impl<'b, 'a> Examiner<'b, 'a> {
    pub(crate) fn new(mut analysis: Analysis<'b, 'a>) -> Examiner<'b, 'a> {
        let body = analysis.body;
        // A size is then called `%n` if the body has `%n = memref.dim %a, %c0`, whichever op is asked about first.
        for size in body.ops().filter(|&op| body.kind(op) == Kind::Dim).flat_map(|op| body.results(op)) {
            analysis.expr(size);
        }
        Examiner {
            analysis,
            containment: FxHashMap::default(),
            memory: FxHashMap::default(),
            unread: OnceCell::new(),
            seeks_only_findings: false,
            assertions: body.ops().filter(|&op| body.op(op).id.effects() == Effects::Asserts).collect(),
            looks: LOOKS_PER_BODY + LOOKS_PER_OP * body.ops().len(),
            questions: QUESTIONS_PER_BODY + QUESTIONS_PER_OP * body.ops().len(),
        }
    }

    /// Runs the questions about one loop.
    pub(super) fn with_allowance<T>(&mut self, work: impl FnOnce(&mut Self, &Allowance) -> T) -> T {
        let questions = self.questions.min(QUESTIONS_PER_LOOP);
        let allowance =
            Allowance::new(self.analysis.prover.solver.clone().with_budget(STEPS_PER_QUESTION), questions);
        let result = work(self, &allowance);
        self.questions = self.questions.saturating_sub(questions - allowance.left());
        result
    }

    /// What the `cf.assert`s that always run before an op promise, and whether all of them were understood.
    pub(super) fn asserted_before(&mut self, op: OpRef) -> (Vec<Constraint>, bool) {
        let body = self.analysis.body;
        let earlier = &self.assertions[..self.assertions.partition_point(|assertion| *assertion < op)];
        let (mut promised, mut are_all_read) = (Vec::new(), earlier.len() <= MAX_ASSERTIONS);
        for &assertion in earlier.iter().rev().take(MAX_ASSERTIONS) {
            let Some(home) = body.op(assertion).block else { continue };
            let region = body.block(home).region;
            let follows = |block| {
                block == home
                    || body.block(block).region == region
                        && (body.is_entry(home)
                            || self
                                .analysis
                                .variables
                                .flow_graph(region)
                                .is_some_and(|graph| graph.entries_to(block).any(|(own, _)| own == home)))
            };
            if body.ancestors(op).filter_map(|around| body.op(around).block).any(follows) {
                let promise =
                    body.operands(assertion).first().and_then(|&own| condition(&mut self.analysis, own));
                are_all_read &= promise.is_some();
                promised.extend(promise.into_iter().flatten());
            }
        }
        (promised, are_all_read)
    }
}
