//! Whether a loop is parallel, and how the loops of a nest may be reordered.

use std::ops::Range;

use itertools::{Itertools, izip};

use super::breach::gave_up;
use super::examiner::Examiner;
use super::footprint::footprints;
use super::meeting::{Meeting, MeetingVerdict, meeting};
use super::model::{Doubt, Model, Scope, ScopeEffects};
use super::touches::{OpMemory, Touch, memory_of, ops_inside};
use crate::accesses::{Allowance, Conflict, Effect, Pairs, Search, Side};
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::frame::Induction;
use crate::syntax::mlir_file::{Body, Effects, Kind, OpRef, ValueId};

/// The most loops of a nest whose orders are compared.
const MAX_NEST_DEPTH: usize = 8;

pub(crate) enum LoopVerdict {
    /// No two iterations touch one element with a write among them, and no value is carried.
    Parallel,
    Carries(Vec<ValueId>),
    Dependent(Box<Meeting>, Option<Distance>),
    Unknown(Doubt),
}

impl LoopVerdict {
    pub(crate) fn is_parallel(&self) -> Option<bool> {
        match self {
            LoopVerdict::Parallel => Some(true),
            LoopVerdict::Carries(_) | LoopVerdict::Dependent(..) => Some(false),
            LoopVerdict::Unknown(_) => None,
        }
    }
}

/// How many iterations lie between the two of a meeting.
#[derive(Clone, Copy)]
pub(crate) struct Distance {
    pub(crate) iterations: i64,
    /// Whether that is proved to be so wherever those two accesses meet.
    pub(crate) is_constant: bool,
}

pub(crate) fn is_loop(kind: Kind) -> bool {
    matches!(kind, Kind::AffineFor | Kind::For | Kind::AffineParallel | Kind::Parallel | Kind::Forall)
}

pub(super) fn inductions(analysis: &mut Analysis, op: OpRef) -> Vec<Induction> {
    analysis
        .body
        .op(op)
        .regions
        .first()
        .map(|&region| analysis.frame(region).loops.clone())
        .unwrap_or_default()
}

/// The variables of a loop op, also where its bounds are not read.
pub(super) fn loop_variables(analysis: &Analysis, op: OpRef) -> Vec<Expr> {
    let arguments = analysis.body.entry_arguments(op).into_iter().map(|value| analysis.variables.leaf(value));
    arguments.filter(Expr::has_dims).collect()
}

fn carried_values(body: &Body, op: OpRef) -> Vec<ValueId> {
    let is_serial = matches!(body.kind(op), Kind::AffineFor | Kind::For);
    body.entry_arguments(op).into_iter().skip(1).filter(|_| is_serial).collect()
}

/// A verdict for each variable of a loop op. Those before it count as loops around it.
pub(crate) fn loop_verdicts(examiner: &mut Examiner, op: OpRef) -> Vec<(Expr, LoopVerdict)> {
    let (levels, carried) =
        (loop_variables(&examiner.analysis, op), carried_values(examiner.analysis.body, op));
    if !carried.is_empty() {
        return levels.into_iter().map(|level| (level, LoopVerdict::Carries(carried.clone()))).collect();
    }
    let (contents, loops) = (ScopeEffects::of(examiner, op), inductions(&mut examiner.analysis, op));
    let model = Model::new(&mut examiner.analysis, Scope::of_loops(op, levels), &contents, &|_| Vec::new());
    verdicts_of_levels(examiner, &model, &loops)
}

pub(super) fn verdicts_of_levels(
    examiner: &mut Examiner,
    model: &Model,
    loops: &[Induction],
) -> Vec<(Expr, LoopVerdict)> {
    examiner.with_allowance(|examiner, allowance| {
        let search = Search::new(&model.statements, allowance);
        let verdict = |(level, variable): (usize, &Expr)| {
            let conflict =
                search.as_ref().map_or_else(|why| Conflict::Unknown(*why), |own| own.carried_at(level));
            let verdict = match meeting(&mut examiner.analysis, model, conflict) {
                Ok(None) => LoopVerdict::Parallel,
                Ok(Some(found)) => {
                    let step = loops
                        .iter()
                        .find(|own| own.variable == *variable)
                        .and_then(|own| own.step.as_const());
                    let distance = step.and_then(|step| distance(model, &found, level, step, allowance));
                    LoopVerdict::Dependent(found, distance)
                }
                Err(doubt) => LoopVerdict::Unknown(doubt),
            };
            (variable.clone(), verdict)
        };
        model.scope.levels.iter().enumerate().map(verdict).collect()
    })
}

fn distance(
    model: &Model,
    found: &Meeting,
    level: usize,
    step: i64,
    allowance: &Allowance,
) -> Option<Distance> {
    let ([first, second], witness) = &found.found;
    let apart = witness.instances[1].dims.get(level)?.checked_sub(*witness.instances[0].dims.get(level)?)?;
    let at_another_distance = allowance.ask(|solver| {
        let pairs =
            Pairs::new(&model.statements[*first], &model.statements[*second], &(0..level).collect_vec())?;
        let (early, late) = (pairs.time(Side::First, &[level])?, pairs.time(Side::Second, &[level])?);
        let differs = Constraint::equal(&late[0], early[0].plus(apart)?)?.negated()?;
        pairs.where_pair([pairs.runs_earlier(Side::First, &[level])?, differs])?.never_meet([0, 0], solver)
    });
    Some(Distance { iterations: apart.checked_div(step)?, is_constant: at_another_distance == Ok(true) })
}

/// The loops of a `linalg` op as a scope, with their ranges, and what the op and its body touch.
pub(super) fn nest_model(examiner: &mut Examiner, op: OpRef) -> Option<(Model, Vec<Induction>)> {
    let (mut contents, analysis) = (ScopeEffects::of(examiner, op), &mut examiner.analysis);
    let body = analysis.body;
    let footprint = footprints(analysis, op, &body.read(op)).ok()?.pop()?;
    let OpMemory::Touches(mut own) = memory_of(analysis, op) else { return None };
    let mut scope = Scope::of_loops(op, footprint.lanes.iter().map(|lane| lane.variable.clone()).collect());
    scope.supposing = footprint.lane_constraints()?;
    for index in ops_inside(body, op).filter(|&own| body.kind(own) == Kind::LoopIndex) {
        if body.ancestors(index).skip(1).find(|&own| body.kind(own) == Kind::Structured) == Some(op) {
            let level = scope.levels.get(body.read(index).loop_number()?)?.clone();
            scope.aliases.push((analysis.variables.leaf(body.results(index).next()?), level));
        }
    }
    // The lanes of a vector in the body have the same variables as the op's loops.
    let is_wide = |touch: &&mut Touch| !touch.lanes.is_empty();
    contents
        .touches
        .iter_mut()
        .filter(is_wide)
        .for_each(|touch| (touch.element, touch.lanes) = (None, Vec::new()));
    // Each output tensor is a new value, even if it starts as another operand.
    own.retain(|touch| !touch.is_tensor || touch.effect == Effect::Write);
    for (touch, result) in izip!(own.iter_mut().filter(|touch| touch.is_tensor), body.results(op)) {
        touch.root = result;
    }
    contents.touches.splice(..0, own);
    Some((Model::new(analysis, scope, &contents, &|_| Vec::new()), footprint.lanes))
}

/// What may be done to a perfect nest.
pub(crate) struct NestVerdict {
    /// Outermost first.
    pub(crate) loops: Vec<Expr>,
    /// For each two loops: `None` if they may change places, or else the dependence that this would reverse.
    pub(crate) swaps: Vec<([usize; 2], MeetingVerdict)>,
    /// The longest runs of loops that may be tiled together.
    pub(crate) bands: Vec<Range<usize>>,
    /// Whether the bounds of a loop name one around it.
    pub(crate) is_skewed: bool,
}

/// The loop that is all that a loop's body does, beside computing values.
fn only_inner_loop(examiner: &mut Examiner, op: OpRef) -> Option<OpRef> {
    let body = examiner.analysis.body;
    let children = ops_inside(body, op).filter(|&own| body.ancestors(own).nth(1) == Some(op));
    let mut acts = |&own: &OpRef| {
        !body.op(own).regions.is_empty()
            || body.kind(own) == Kind::Allocate
            || body.op(own).id.effects() != Effects::None
                && !matches!(memory_of(&mut examiner.analysis, own), OpMemory::Touches(all) if all.is_empty())
    };
    children.filter(|own| acts(own)).exactly_one().ok().filter(|&own| is_loop(body.kind(own)))
}

/// For the perfect nest that starts at a loop; `None` if that has only one loop, or carries values.
pub(crate) fn nest_verdict(examiner: &mut Examiner, op: OpRef) -> Option<NestVerdict> {
    let body = examiner.analysis.body;
    let (mut loops, mut next) = (Vec::new(), Some(op));
    while let Some(own) = next.filter(|&own| body.results(own).len() == 0 && loops.len() < MAX_NEST_DEPTH) {
        let read = inductions(&mut examiner.analysis, own);
        if read.len() != loop_variables(&examiner.analysis, own).len() {
            break;
        }
        loops.extend(read);
        next = only_inner_loop(examiner, own);
    }
    loops.truncate(MAX_NEST_DEPTH);
    let levels =
        Some(loops.iter().map(|own| own.variable.clone()).collect_vec()).filter(|own| own.len() > 1)?;
    let mut bounds = loops.iter().flat_map(|own| [&own.lower, &own.upper]);
    let is_skewed = bounds.any(|bound| levels.iter().any(|level| bound.contains(level)));
    let contents = ScopeEffects::of(examiner, op);
    let model =
        Model::new(&mut examiner.analysis, Scope::of_loops(op, levels.clone()), &contents, &|_| Vec::new());
    examiner.with_allowance(|examiner, allowance| {
        let (swaps, bands) = match Search::new(&model.statements, allowance) {
            Ok(search) => {
                let found = search.reorderings(levels.len());
                let mut described = |conflict| meeting(&mut examiner.analysis, &model, conflict);
                let swaps = found.swaps.into_iter().map(|(loops, conflict)| (loops, described(conflict)));
                (swaps.collect(), if model.doubt.is_none() { found.bands } else { Vec::new() })
            }
            Err(why) => (vec![([0, 1], Err(Doubt { reason: gave_up(why), op: None }))], Vec::new()),
        };
        Some(NestVerdict { loops: levels, swaps, bands, is_skewed })
    })
}
