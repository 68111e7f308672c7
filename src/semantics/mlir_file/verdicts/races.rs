//! Races: two runs that may happen at once and touch one element, with a write among them.
//!
//! The runs are the iterations of a parallel loop or of a `linalg` op's parallel iterators, or the threads of a kernel.
//! Two atomic ops do not race, and neither do two threads of one block with a barrier between them.

use itertools::Itertools;

use super::examiner::Examiner;
use super::loops::{loop_variables, nest_model};
use super::meeting::{MeetingVerdict, meeting};
use super::model::{Doubt, Model, Scope, ScopeEffects, repeats_elements};
use super::origins::{Origin, own_origin};
use super::touches::ops_inside;
use crate::accesses::{Conflict, Narrowing, Relation, Search, Side};
use crate::affine::Expr;
use crate::semantics::mlir_file::analysis::{Analysis, MAX_CHAIN};
use crate::syntax::mlir_file::{Container, Effects, Kind, OpRef, Reading, Structured, ValueId};

/// The first race between runs that differ at one of `levels`, where `narrowed` gives the relation for each.
pub(super) fn search<'r>(
    examiner: &mut Examiner,
    model: &Model,
    levels: &[usize],
    narrowed: impl Fn(usize) -> Box<Narrowing<'r>>,
) -> MeetingVerdict {
    examiner.with_allowance(|examiner, allowance| {
        let is_exact = |at: &usize| model.statements[*at].accesses.iter().all(|access| access.is_exact);
        let needs_exact = examiner.seeks_only_findings;
        let (search, mut outcome) = (Search::new(&model.statements, allowance), Ok(None));
        for (position, &level) in levels.iter().enumerate() {
            let own = narrowed(level);
            let relation = Relation {
                equal_at: &levels[..position],
                apart_at: Some(level),
                narrowed: &|pairs, statements| {
                    let are_atomic = statements.iter().all(|&at| model.sources[at].touch.is_atomic);
                    let is_of_no_use = needs_exact && !statements.iter().all(is_exact);
                    if are_atomic || is_of_no_use { Ok(None) } else { own(pairs, statements) }
                },
            };
            let conflict =
                search.as_ref().map_or_else(|why| Conflict::Unknown(*why), |own| own.first(&relation));
            match meeting(&mut examiner.analysis, model, conflict) {
                Ok(Some(found)) if !found.is_up_to_caller => return Ok(Some(found)),
                Ok(None) => {}
                _ if matches!(outcome, Ok(Some(_))) => {}
                other => outcome = other,
            }
        }
        outcome
    })
}

pub(super) fn apart_at<'r>(level: usize) -> Box<Narrowing<'r>> {
    Box::new(move |pairs, _| pairs.where_pair([pairs.runs_earlier(Side::First, &[level])?]).map(Some))
}

/// A model in which an atomic op and a plain one never count as the same access.
pub(super) fn model_of(
    analysis: &mut Analysis,
    scope: Scope,
    contents: &ScopeEffects,
    time: &dyn Fn(OpRef) -> Vec<Expr>,
) -> Model {
    let body = analysis.body;
    let mark = |op| Expr::Const(matches!(body.op(op).id.effects(), Effects::Atomic { .. }).into());
    Model::new(analysis, scope, contents, &|op| time(op).into_iter().chain([mark(op)]).collect())
}

fn unless_ordered_by(analysis: &Analysis, verdict: MeetingVerdict, op: Option<OpRef>) -> MeetingVerdict {
    match (verdict, op) {
        (Ok(Some(_)), Some(op)) => {
            let reason = format!("two accesses meet, but `{}` may order them", analysis.body.read(op).name());
            Err(Doubt { reason, op: Some(op) })
        }
        (verdict, _) => verdict,
    }
}

pub(super) fn of_loops(examiner: &mut Examiner, op: OpRef) -> MeetingVerdict {
    let (contents, body) = (ScopeEffects::of(examiner, op), examiner.analysis.body);
    let scope = Scope::of_loops(op, loop_variables(&examiner.analysis, op));
    let levels = (0..scope.levels.len()).collect_vec();
    let model = model_of(&mut examiner.analysis, scope, &contents, &|_| Vec::new());
    let verdict = search(examiner, &model, &levels, apart_at);
    // Dialects that run a parallel loop as the threads of a block have barriers of their own.
    let may_wait = |op: &&OpRef| {
        ["barrier", "sync", "wait", "lock"].iter().any(|word| body.read(**op).name().contains(word))
    };
    let ordering = contents.barriers.first().or(contents.hidden.iter().find(may_wait));
    unless_ordered_by(&examiner.analysis, verdict, ordering.copied())
}

/// `None` if the op's loops or their kinds are not read.
pub(super) fn of_nest(examiner: &mut Examiner, op: OpRef) -> Option<MeetingVerdict> {
    let levels = parallel_loops(&examiner.analysis.body.read(op).structured()?)?;
    let (model, _) = nest_model(examiner, op)?;
    let is_complete = levels.iter().all(|&level| level < model.scope.levels.len());
    is_complete.then(|| search(examiner, &model, &levels, apart_at))
}

fn parallel_loops(nest: &Structured) -> Option<Vec<usize>> {
    Some(nest.iterators.as_ref()?.iter().positions(|kind| *kind == "parallel").collect())
}

/// Whether a search of a `linalg` op can find a race. It cannot in nearly any: each parallel loop is an index of each
/// output, and neither the body nor another operand reaches that output.
pub(super) fn nest_may_race<'a>(analysis: &mut Analysis<'_, 'a>, op: OpRef, reading: &Reading<'a>) -> bool {
    let body = analysis.body;
    let Some((levels, nest)) =
        analysis.nest(op, reading).and_then(|nest| Some((parallel_loops(&nest)?, nest)))
    else {
        return false;
    };
    let is_view = |&op: &OpRef| matches!(body.kind(op), Kind::View(_) | Kind::Metadata);
    let source = |view: &ValueId| body.operands(body.defining_op(*view).filter(is_view)?).first().copied();
    let base = |buffer| {
        let root = std::iter::successors(Some(buffer), source).take(MAX_CHAIN).last()?;
        Some(own_origin(body, root).unwrap_or(Origin::Value(root)))
    };
    let operands = || nest.operands.iter().zip(&nest.maps).enumerate();
    for (position, ((output, shape), (map, _))) in operands().skip(nest.inputs) {
        let literal = analysis.literal(map);
        let results = literal.as_ref().and_then(|literal| literal.map()).map_or(&[][..], |map| map.results());
        let mut others = operands()
            .filter(|(at, ((own, _), (own_map, _)))| *at != position && (own, own_map) != (output, map));
        let is_memref = shape.as_ref().is_some_and(|shape| shape.container == Container::Memref);
        if !levels.iter().all(|&level| results.contains(&Expr::dim(level)))
            || is_memref && others.any(|(_, ((own, _), _))| base(*own) == base(*output))
            || is_memref && repeats_elements(analysis, *output)
        {
            return true;
        }
    }
    let writes = |own| match body.kind(own) {
        Kind::Access(access) => access.writes,
        _ => !matches!(body.op(own).id.effects(), Effects::None | Effects::Unknown),
    };
    let is_on_memrefs =
        nest.operands.iter().flat_map(|(_, shape)| shape).any(|own| own.container == Container::Memref);
    ops_inside(body, op).any(|own| writes(own) || is_on_memrefs && matches!(body.kind(own), Kind::Access(_)))
}
