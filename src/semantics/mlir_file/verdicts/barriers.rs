//! Which accesses by two threads of one block have no barrier between them.
//!
//! An op's *phase* is the number of barriers before it in the text. Two ops are *unordered* if a thread can get from one
//! to the other without passing a barrier.
//!
//! ```text
//! for %k in 0..%n:
//!   store %tile[%tx]       // phase 0
//!   gpu.barrier
//!   load %tile[31 - %tx]   // phase 1
//! ```
//!
//! Within one iteration the barrier lies between the two. But the load is in the loop's last phase and the store in its
//! first, so the load of one iteration and the store of the next are unordered: this loop needs a second barrier.

use itertools::Itertools;

use super::leaves::may_change;
use super::loops::inductions;
use super::touches::{Touch, ops_inside};
use crate::accesses::{Effect, Pairs, Side};
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::numbering::variables;
use crate::solve::Answer;
use crate::syntax::mlir_file::{Body, Kind, OpRef};

/// Each loop around an op adds this many levels to its time: its variable, its bounds and its step.
const LEVELS_PER_LOOP: usize = 4;

/// A loop with a barrier inside.
struct PhasedLoop {
    op: OpRef,
    induction: Induction,
    first_phase: usize,
    last_phase: usize,
}

pub(super) struct Barriers {
    /// In the order of the text.
    ops: Vec<OpRef>,
    loops: Vec<PhasedLoop>,
    /// The ops around a barrier that may not run it: branches, and loops that may have no iteration.
    unsure: Vec<OpRef>,
}

impl Barriers {
    pub(super) fn new(analysis: &mut Analysis, scope: OpRef, ops: &[OpRef]) -> Barriers {
        let body = analysis.body;
        let mut barriers = Barriers { ops: ops.to_vec(), loops: Vec::new(), unsure: Vec::new() };
        let around =
            ops.iter().flat_map(|&op| body.ancestors(op).skip(1).take_while(move |&own| own != scope));
        for op in around.sorted().dedup() {
            let is_serial = matches!(body.kind(op), Kind::For | Kind::AffineFor);
            let Some(induction) = inductions(analysis, op).pop().filter(|_| is_serial) else {
                barriers.unsure.extend((body.kind(op) != Kind::Scope).then_some(op));
                continue;
            };
            let length = induction.upper.minus(&induction.lower);
            if !length.is_ok_and(|length| analysis.is_at_least(&length, 1, body.parent_region(op)))
                || variables([&induction.step]).iter().any(|own| may_change(analysis, own, scope, true))
            {
                barriers.unsure.push(op);
            }
            let last = ops_inside(body, op).last().unwrap_or(op);
            let last_phase = ops.partition_point(|&barrier| barrier <= last);
            barriers.loops.push(PhasedLoop { op, induction, first_phase: barriers.phase(op), last_phase });
        }
        barriers
    }

    fn phase(&self, op: OpRef) -> usize {
        self.ops.partition_point(|&barrier| barrier < op)
    }

    /// Outermost first.
    fn loops_around(&self, body: &Body, op: OpRef) -> Vec<&PhasedLoop> {
        let position = |op| self.loops.binary_search_by_key(&op, |own| own.op).ok();
        body.ancestors(op).filter_map(position).sorted().map(|position| &self.loops[position]).collect()
    }

    /// The levels that [`Barriers::unordered`] needs in an op's time. The last two keep apart ops that it tells apart.
    pub(super) fn time(&self, body: &Body, op: OpRef) -> Vec<Expr> {
        let loops = self.loops_around(body, op);
        let parts = loops
            .iter()
            .map(|own| &own.induction)
            .flat_map(|own| [&own.variable, &own.lower, &own.upper, &own.step]);
        let marks = [self.phase(op), loops.last().map_or(0, |own| own.op.number())];
        parts.cloned().chain(marks.map(|mark| Expr::Const(mark.try_into().unwrap_or_default()))).collect()
    }

    /// The condition that a thread gets from the first op to the second without a barrier; `None` if it never does. The
    /// levels of [`Barriers::time`] start at `start`.
    pub(super) fn unordered(
        &self,
        body: &Body,
        pairs: &Pairs,
        ops: [OpRef; 2],
        start: usize,
    ) -> Answer<Option<Constraint>> {
        let ([from, to], [our_phase, their_phase]) =
            (ops.map(|op| self.loops_around(body, op)), ops.map(|op| self.phase(op)));
        let common = from.iter().zip(&to).take_while(|(a, b)| a.op == b.op).count();
        let parts = |side, depth: usize| {
            let first = start + depth * LEVELS_PER_LOOP;
            pairs.time(side, &(first..first + LEVELS_PER_LOOP).collect_vec())
        };
        // The loops before `shared` are in one iteration. Those from `own` on are left after their last iteration, and
        // entered at their first.
        let way = |shared: usize, own: usize| {
            let mut conditions = Vec::new();
            for depth in 0..from.len().max(to.len()) {
                if depth < own {
                    let (ours, theirs) = (parts(Side::First, depth)?, parts(Side::Second, depth)?);
                    // Threads may start a loop at their own id, so iterations are counted from the lower bound.
                    let (here, there) = (ours[0].minus(&ours[1])?, theirs[0].minus(&theirs[1])?);
                    let next = if depth < shared { here } else { here.plus(&ours[3])? };
                    conditions.push(Constraint::equal(&there, next)?);
                    continue;
                }
                if depth < from.len() {
                    let ours = parts(Side::First, depth)?;
                    conditions.push(Constraint::at_least(&ours[0].plus(&ours[3])?, &ours[2])?);
                }
                if depth < to.len() {
                    let theirs = parts(Side::Second, depth)?;
                    conditions.push(Constraint::equal(&theirs[0], &theirs[1])?);
                }
            }
            Answer::Ok(Constraint::all(&conditions)?)
        };
        let is_open = |own: usize| {
            from[own..].iter().all(|left| left.last_phase == our_phase)
                && to[own..].iter().all(|entered| entered.first_phase == their_phase)
        };
        let straight = (our_phase == their_phase && is_open(common)).then(|| way(common, common));
        let round = (0..common).filter(|&depth| is_open(depth)).map(|depth| way(depth, depth + 1));
        let ways: Vec<Constraint> = straight.into_iter().chain(round).try_collect()?;
        Ok(ways.into_iter().map(Ok).reduce(|a, b| a?.or(&b?)).transpose()?)
    }

    /// An op that may skip a barrier on which the order of these touches rests.
    pub(super) fn skippable(&self, body: &Body, touches: &[&Touch]) -> Option<OpRef> {
        let buffers = touches.iter().into_group_map_by(|touch| touch.root);
        let needs_barriers = |touches: &&Vec<&&Touch>| {
            touches.iter().any(|touch| touch.effect == Effect::Write)
                && !(touches.iter().map(|touch| self.phase(touch.op)).all_equal()
                    && touches.iter().all(|touch| self.loops_around(body, touch.op).is_empty()))
        };
        let ordered = buffers.values().filter(needs_barriers).flatten().collect_vec();
        // If an outermost loop does not run, then neither does anything inside it.
        self.unsure.iter().copied().find(|&unsure| {
            ordered
                .iter()
                .any(|touch| self.loops_around(body, touch.op).first().map(|own| own.op) != Some(unsure))
        })
    }
}
