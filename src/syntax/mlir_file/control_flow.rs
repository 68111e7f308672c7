//! The blocks of a region and the branches between them, as `--convert-scf-to-cf` leaves them.
//!
//! Block A *dominates* B if every way from the entry to B passes A. A *back edge* leads to a block that dominates the
//! one it leaves. A *counted loop* has this form, in which `%i` is used only where `^body` dominates:
//!
//! ```text
//!   cf.br ^header(%lower)
//! ^header(%i):  %t = arith.cmpi slt, %i, %upper    cf.cond_br %t, ^body, ^exit
//! ^body:        ...    %next = arith.addi %i, %step    cf.br ^header(%next)
//! ```

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::body::{Body, Definition};
use super::ids::{BlockRef, OpRef, RegionRef, ValueId};
use super::ops::{IntegerOp, Kind, Operator};

/// A region of more blocks is not read.
const MAX_BLOCKS: usize = 1024;

#[derive(Debug, Clone, Copy)]
pub(crate) struct CountedLoop {
    pub(crate) variable: ValueId,
    pub(crate) lower: ValueId,
    pub(crate) upper: ValueId,
    pub(crate) step: ValueId,
    /// Whether it is left only through its header, so that every iteration runs.
    pub(crate) runs_to_end: bool,
}

/// When a block runs, given that the nearest block which dominates it does.
#[derive(Debug, Clone, Copy)]
pub(crate) enum BlockEntry {
    Always,
    /// Where an `i1` has this value.
    Where(ValueId, bool),
    /// In each iteration.
    Loop(CountedLoop),
    Unknown,
}

struct Jump {
    from: usize,
    to: usize,
    op: OpRef,
    /// Its position among the targets of the op, and those of the operands that it passes.
    arm: usize,
    operands: Range<usize>,
}

/// Blocks are numbered by their position in the region.
pub(crate) struct FlowGraph {
    blocks: Vec<BlockRef>,
    numbers: FxHashMap<BlockRef, usize>,
    /// For each block, the jumps that leave it.
    jumps: Vec<Vec<Jump>>,
    /// For each block, the blocks that jump to it, each with the position among its own jumps.
    arrivals: Vec<Vec<(usize, usize)>>,
    /// For each block that can be reached, the nearest other that dominates it. The entry has itself.
    dominators: Vec<Option<usize>>,
    /// By header.
    loops: FxHashMap<usize, CountedLoop>,
    entries: Vec<BlockEntry>,
}

impl FlowGraph {
    /// `None` if the region is too large, or branches by an op that is not known.
    pub(crate) fn new(body: &Body, region: RegionRef) -> Option<FlowGraph> {
        let blocks = Some(body.region(region).blocks.to_vec()).filter(|own| own.len() <= MAX_BLOCKS)?;
        let labels: FxHashMap<_, _> =
            blocks.iter().enumerate().map(|(n, &own)| (body.block(own).label, n)).collect();
        let (mut jumps, mut arrivals) = (Vec::new(), vec![Vec::new(); blocks.len()]);
        for (from, &block) in blocks.iter().enumerate() {
            let (op, mut own) = (body.block(block).last?, Vec::new());
            for (arm, (label, operands)) in body.read(op).successors().into_iter().enumerate() {
                let to = *labels.get(label).filter(|_| body.kind(op) == Kind::Branch)?;
                arrivals[to].push((from, arm));
                own.push(Jump { from, to, op, arm, operands });
            }
            jumps.push(own);
        }
        let numbers = blocks.iter().copied().zip(0..).collect();
        let (dominators, loops, entries) = Default::default();
        let mut graph = FlowGraph { blocks, numbers, jumps, arrivals, dominators, loops, entries };
        graph.dominators = graph.find_dominators();
        graph.loops = (0..graph.blocks.len())
            .filter_map(|header| Some((header, graph.loop_at(body, header)?)))
            .collect();
        graph.drop_loops_with_outer_uses(body);
        graph.entries = (0..graph.blocks.len())
            .map(|block| graph.entry(body, block).unwrap_or(BlockEntry::Unknown))
            .collect();
        Some(graph)
    }

    /// How a block is entered, and then each block that dominates it, but for the region's entry.
    pub(crate) fn entries_to(&self, block: BlockRef) -> impl Iterator<Item = (BlockRef, BlockEntry)> {
        let chain = self.numbers.get(&block).into_iter().flat_map(|&number| self.dominating(number));
        chain.filter(|&number| number != 0).map(|number| (self.blocks[number], self.entries[number]))
    }

    /// The counted loop whose header this is.
    pub(crate) fn counted_loop(&self, header: BlockRef) -> Option<CountedLoop> {
        self.loops.get(self.numbers.get(&header)?).copied()
    }

    /// The block itself, then those that dominate it from the nearest on.
    fn dominating(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |&own| self.dominators[own].filter(|_| own != 0))
    }

    fn dominates(&self, outer: usize, inner: usize) -> bool {
        self.dominating(inner).contains(&outer)
    }

    /// Cooper, Harvey and Kennedy's iteration: a block's dominator is where those of its predecessors meet.
    fn find_dominators(&self) -> Vec<Option<usize>> {
        let (mut postorder, mut ranks) = (Vec::new(), vec![None; self.blocks.len()]);
        let mut stack = vec![(0, 0)];
        ranks[0] = Some(0);
        while let Some((block, arm)) = stack.pop() {
            let Some(jump) = self.jumps[block].get(arm) else {
                ranks[block] = Some(postorder.len());
                postorder.push(block);
                continue;
            };
            stack.push((block, arm + 1));
            if ranks[jump.to].is_none() {
                ranks[jump.to] = Some(0);
                stack.push((jump.to, 0));
            }
        }
        let (mut dominators, mut is_settled) = (vec![None; self.blocks.len()], false);
        dominators[0] = Some(0);
        while !std::mem::replace(&mut is_settled, true) {
            for &block in postorder.iter().rev().skip(1) {
                let meet = |mut a: usize, mut b: usize| {
                    while a != b {
                        let lower = if ranks[a] < ranks[b] { &mut a } else { &mut b };
                        *lower = dominators[*lower].unwrap_or(0);
                    }
                    a
                };
                let found = self.arrivals[block]
                    .iter()
                    .map(|&(from, _)| from)
                    .filter(|&from| dominators[from].is_some())
                    .reduce(meet);
                is_settled &= std::mem::replace(&mut dominators[block], found) == found;
            }
        }
        dominators
    }

    /// The jumps to a block: those from outside, then the back edges.
    fn jumps_to(&self, block: usize) -> (Vec<&Jump>, Vec<&Jump>) {
        let all = self.arrivals[block].iter().map(|&(from, arm)| &self.jumps[from][arm]);
        all.partition(|jump| !self.dominates(block, jump.from))
    }

    /// The block of this region that holds an op, directly or not.
    fn block_around(&self, body: &Body, op: OpRef) -> Option<usize> {
        body.ancestors(op).find_map(|own| self.numbers.get(&body.op(own).block?).copied())
    }

    fn loop_at(&self, body: &Body, header: usize) -> Option<CountedLoop> {
        let ([taken, _], (entering, returning)) = (&self.jumps[header][..], self.jumps_to(header)) else {
            return None;
        };
        let ([first], [next]) = (&entering[..], &returning[..]) else { return None };
        let test = body
            .defining_op(*body.operands(taken.op).first()?)
            .filter(|&op| body.kind(op) == Kind::Compare)?;
        let &[variable, upper] = &body.operands(test)[..] else { return None };
        let position = body.arguments(self.blocks[header]).position(|own| own == variable)?;
        let passed = |jump: &Jump| body.operands(jump.op).get(jump.operands.clone().nth(position)?).copied();
        let is_sum = |&op: &OpRef| matches!(body.kind(op), Kind::Binary(IntegerOp(Operator::Add, _)));
        let &[left, right] = &body.operands(body.defining_op(passed(next)?).filter(is_sum)?)[..] else {
            return None;
        };
        let step = if left == variable { right } else { (right == variable).then_some(left)? };
        let is_fixed = |value: ValueId| {
            let block = match body.value(value).definition {
                Definition::Result { op, .. } if body.kind(op) != Kind::Constant => body.op(op).block,
                Definition::Argument { block, .. } => Some(block),
                _ => None,
            };
            block.and_then(|own| self.numbers.get(&own)).is_none_or(|&own| !self.dominates(header, own))
        };
        let is_counted = body.read(test).predicate() == Some("slt")
            && body.read(taken.op).name() == "cf.cond_br"
            && self.jumps_to(taken.to).0.len() == 1
            && taken.to != header
            && self.dominates(taken.to, next.from)
            && is_fixed(upper)
            && is_fixed(step);
        let runs_to_end = self.always_comes_to(taken.to, header);
        is_counted.then_some(CountedLoop { variable, lower: passed(first)?, upper, step, runs_to_end })
    }

    /// At the exit, the variable is past its upper bound. So its range holds only if nothing there uses it.
    fn drop_loops_with_outer_uses(&mut self, body: &Body) {
        let headers: FxHashMap<_, _> =
            self.loops.iter().map(|(&header, own)| (own.variable, header)).collect();
        for one in body.occurrences().iter().filter(|one| !one.defines) {
            let Some(&header) = headers.get(&one.value) else { continue };
            let [taken, exit] = &self.jumps[header][..] else { continue };
            let is_inside = |user: OpRef| {
                let operands = body.operands(taken.op);
                let is_test = body.defining_op(operands[0]) == Some(user);
                let is_passed_in =
                    user == taken.op && !exit.operands.clone().any(|at| operands.get(at) == Some(&one.value));
                is_test
                    || is_passed_in
                    || self.block_around(body, user).is_some_and(|own| self.dominates(taken.to, own))
            };
            if !body.op_at(one.span.start as usize).is_some_and(is_inside) {
                self.loops.remove(&header);
            }
        }
    }

    /// Whether every way on from `start` that ends comes to `goal` first, through blocks that `start` dominates.
    fn always_comes_to(&self, start: usize, goal: usize) -> bool {
        let (mut pending, mut seen) = (vec![start], vec![false; self.blocks.len()]);
        seen[goal] = true;
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut seen[block], true) {
                // A block that `start` does not dominate is first met as one whose own dominator was not passed.
                let is_inside =
                    block == start || self.dominators[block].is_some_and(|own| own != goal && seen[own]);
                if self.jumps[block].is_empty() || !is_inside {
                    return false;
                }
                pending.extend(self.jumps[block].iter().map(|jump| jump.to));
            }
        }
        true
    }

    fn entry(&self, body: &Body, block: usize) -> Option<BlockEntry> {
        let (dominator, (entering, returning)) = (self.dominators[block]?, self.jumps_to(block));
        if !returning.is_empty() && !self.loops.contains_key(&block) {
            return None;
        }
        let [jump] = entering[..] else {
            return self.always_comes_to(dominator, block).then_some(BlockEntry::Always);
        };
        match (self.loops.get(&jump.from), body.read(jump.op).name()) {
            (Some(&own), _) if jump.arm == 0 => Some(BlockEntry::Loop(own)),
            (Some(own), _) => own.runs_to_end.then_some(BlockEntry::Always),
            (_, "cf.br") => Some(BlockEntry::Always),
            (_, "cf.cond_br") => Some(BlockEntry::Where(*body.operands(jump.op).first()?, jump.arm == 0)),
            _ => None,
        }
    }
}
