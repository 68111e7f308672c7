//! The solver behind a memory of its answers, so that an edit asks again only what it changed.

use std::cell::Cell;

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

use super::pace::Pace;
use crate::affine::{Constraint, Expr, Op, Point, Set};
use crate::solve::{Answer, Solver, Unknown};

/// The memory starts again when its questions have this many nodes, which is about a megabyte.
const MAX_REMEMBERED_NODES: usize = 1 << 14;
/// After this many questions that outran their budget, a run asks no new ones.
const MAX_HARD_QUESTIONS: usize = 4;
/// After this many with products of variables that got no answer, a run asks no more of that kind.
const MAX_OPEN_PRODUCTS: usize = 16;

#[derive(PartialEq, Eq, Hash)]
struct SetQuery {
    dims: usize,
    symbols: usize,
    constraints: Vec<Constraint>,
    wants_point: bool,
}

#[derive(Default)]
struct Answers {
    /// `None` where the set is empty.
    answers: FxHashMap<SetQuery, Answer<Option<Point>>>,
    nodes: usize,
}

#[derive(Default)]
pub(crate) struct Proofs(Mutex<Answers>);

pub(crate) struct CachedSolver<'a> {
    proofs: &'a Proofs,
    pub(crate) solver: Solver,
    pub(super) is_quick: bool,
    hard_questions: Cell<usize>,
    open_products: Cell<usize>,
}

impl<'a> CachedSolver<'a> {
    pub(super) fn new(proofs: &'a Proofs, pace: Pace) -> CachedSolver<'a> {
        CachedSolver {
            proofs,
            solver: pace.solver(),
            is_quick: pace.is_quick(),
            hard_questions: Cell::new(0),
            open_products: Cell::new(0),
        }
    }

    /// Whether full effort would have given the same answers.
    pub(crate) fn is_complete(&self) -> bool {
        !self.solver.is_cancelled() && (!self.is_quick || self.hard_questions.get() == 0)
    }

    pub(super) fn has_answered_all(&self) -> bool {
        self.hard_questions.get() == 0
    }

    pub(crate) fn is_empty(&self, set: &Set) -> Answer<bool> {
        self.ask(set, false).map(|point| point.is_none())
    }

    /// `None` only if the set is proved empty.
    pub(crate) fn sample(&self, set: &Set) -> Answer<Option<Point>> {
        self.ask(set, true)
    }

    fn memory(&self) -> MutexGuard<'_, Answers> {
        self.proofs.0.lock()
    }

    fn ask(&self, set: &Set, wants_point: bool) -> Answer<Option<Point>> {
        if self.open_products.get() >= MAX_OPEN_PRODUCTS
            && !set.constraints().iter().all(|own| is_linear(&own.expr))
        {
            return Err(Unknown::Budget);
        }
        let answer = self.recall_or_solve(set, wants_point);
        self.open_products.update(|count| count + usize::from(answer == Err(Unknown::Symbolic)));
        answer
    }

    fn recall_or_solve(&self, set: &Set, wants_point: bool) -> Answer<Option<Point>> {
        let (dims, symbols) = (set.space().dims(), set.space().symbols());
        let question = SetQuery { dims, symbols, constraints: set.constraints().to_vec(), wants_point };
        if self.hard_questions.get() >= MAX_HARD_QUESTIONS && !self.is_quick {
            return Err(Unknown::Budget);
        }
        let known = self.memory().answers.get(&question).cloned();
        if let Some(answer) = known {
            let counts = answer == Err(Unknown::Budget) && !self.is_quick;
            self.hard_questions.update(|count| count + usize::from(counts));
            return answer;
        }
        if self.hard_questions.get() >= MAX_HARD_QUESTIONS {
            return Err(Unknown::Budget);
        }
        let answer = if wants_point {
            self.solver.sample(set)
        } else {
            self.solver.is_empty(set).map(|is_empty| (!is_empty).then(Point::default))
        };
        let is_hard = answer == Err(Unknown::Budget);
        self.hard_questions.update(|count| count + usize::from(is_hard));
        if !(self.solver.is_cancelled() || is_hard && self.is_quick) {
            self.remember(question, answer.clone());
        }
        answer
    }

    fn remember(&self, question: SetQuery, answer: Answer<Option<Point>>) {
        let mut memory = self.memory();
        if memory.nodes > MAX_REMEMBERED_NODES {
            *memory = Answers::default();
        }
        memory.nodes += question.constraints.iter().map(|c| c.expr.node_count() + 1).sum::<usize>() + 8;
        memory.answers.insert(question, answer);
    }
}

/// Whether all factors and divisors are constant. With others a proof is rare, and the search for one is slow.
pub(super) fn is_linear(expr: &Expr) -> bool {
    let mut holds = !expr.has_variable_divisor();
    expr.walk(&mut |part| holds &= part.as_op(Op::Mul).is_none_or(|(_, factor)| factor.as_const().is_some()));
    holds
}
