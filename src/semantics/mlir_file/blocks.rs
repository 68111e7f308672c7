//! What holds in a block that branches lead to: the counted loops and the conditions on the way there.

use std::rc::Rc;

use super::analysis::Analysis;
use super::conditions::condition;
use super::frame::{Frame, Induction, MAX_NESTING};
use crate::affine::{Constraint, Expr};
use crate::syntax::mlir_file::{BlockEntry, Bound, CountedLoop, IndexOperand, LoopBounds, OpRef};

/// The frames of the blocks around an op, and of those that dominate them, from the inside out.
pub(super) fn frames_of_blocks(analysis: &mut Analysis, op: OpRef) -> Vec<Rc<Frame>> {
    let (body, mut frames) = (analysis.body, Vec::new());
    let blocks = body.ancestors(op).take(MAX_NESTING).filter_map(|own| body.op(own).block);
    for block in blocks.filter(|&block| !body.is_entry(block)) {
        let Some(graph) = analysis.variables.flow_graph(body.block(block).region) else {
            frames.push(Rc::default());
            continue;
        };
        let telling = graph.entries_to(block).filter(|(_, entry)| !matches!(entry, BlockEntry::Always));
        for (block, entry) in telling {
            if frames.len() >= MAX_NESTING {
                return [frames, vec![Rc::default()]].concat();
            }
            if !analysis.block_frames.contains_key(&block) {
                let frame = read_frame(analysis, entry).unwrap_or_default();
                let frame = Rc::new(analysis.judged(frame));
                analysis.block_frames.insert(block, frame);
            }
            frames.push(analysis.block_frames[&block].clone());
        }
    }
    frames
}

fn read_frame(analysis: &mut Analysis, entry: BlockEntry) -> Option<Frame> {
    let constraints = match entry {
        BlockEntry::Loop(own) => return loop_frame(analysis, own),
        BlockEntry::Where(test, true) => condition(analysis, test)?,
        BlockEntry::Where(test, false) => {
            vec![Constraint::all(&condition(analysis, test)?).ok()?.negated().ok()?]
        }
        BlockEntry::Always | BlockEntry::Unknown => return None,
    };
    Some(Frame { constraints, is_exact: true, ..Frame::default() })
}

/// Unlike `scf.for`, a loop of branches does not promise that its step is positive.
pub(super) fn loop_frame(analysis: &mut Analysis, own: CountedLoop) -> Option<Frame> {
    let (step, variable) = (analysis.expr(own.step), analysis.variables.leaf(own.variable));
    let [lower, upper] = [own.lower, own.upper].map(|end| Bound::Index(IndexOperand::Value(end)));
    let mut frame = Frame { is_exact: own.runs_to_end, ..Frame::default() };
    analysis.interval(&step).is_at_least(1).then_some(())?;
    analysis.add_loop(
        &mut frame,
        variable,
        &LoopBounds { lower, upper, step: IndexOperand::Value(own.step) },
    )?;
    Some(frame)
}

/// The loop whose variable a leaf is, in a region or of branches.
pub(crate) fn induction_of(analysis: &mut Analysis, leaf: &Expr) -> Option<Induction> {
    let value = analysis.variables.value_behind(leaf)?;
    let frame = match analysis.variables.counted_loop(value) {
        Some(own) => Rc::new(loop_frame(analysis, own)?),
        None => analysis.frame(analysis.body.region_of(value)?),
    };
    frame.loops.iter().find(|own| own.variable == *leaf).cloned()
}

/// All that the branches on the way to an op say.
pub(crate) fn holding_at(analysis: &mut Analysis, op: OpRef) -> Vec<Constraint> {
    frames_of_blocks(analysis, op).iter().rev().flat_map(|frame| frame.constraints.iter().cloned()).collect()
}
