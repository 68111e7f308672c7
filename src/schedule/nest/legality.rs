//! The rules that Halide applies while it lowers, apart from those on places.

use super::place::place;
use super::tree::{InstanceId, Loop, LoopId, Nest, Slide};
use crate::schedule::index::Index;
use crate::schedule::loops::{Split, StageLoops};
use crate::schedule::plan::FuncPlan;
use crate::schedule::{
    Finding, FindingKind, FuncId, Level, LoopKind, Pipeline, Place, Remedy, Schedule, Tail,
};

/// Adds warnings to the nest, and gives the first error.
pub(super) fn check_plan(
    pipeline: &Pipeline,
    schedule: &Schedule,
    func: FuncId,
    nest: &mut Nest,
) -> Result<(), Finding> {
    let (name, plan) = (&pipeline.funcs[func].name, &schedule.funcs[func]);
    if let (Some(store), Level::Inline) = (&plan.store, &plan.compute.level) {
        let message = format!(
            "`{name}` is inlined, so it has no storage to place; give it a `compute_at` or `compute_root` too"
        );
        let finding = Finding::new(FindingKind::BadPlacement, place(func, store), message);
        let same_place =
            if let Level::Loop(owner, name) = &store.level { Some((*owner, name.clone())) } else { None };
        return Err(finding.with(Remedy::ComputeAt(same_place)).with(Remedy::Remove));
    }
    if nest.is_inlined[func] {
        return check_inlined(name, plan, &mut nest.findings);
    }
    for loops in &plan.stages {
        loops.splits().try_for_each(|split| check_split(loops, split))?;
        nest.findings.extend(loops.shadowings.iter().map(|(place, name)| {
            let message = format!("there already is a loop `{name}`, and later directives reach only the inner of the two; choose another name");
            Finding::new(FindingKind::ShadowedLoop, *place, message)
        }));
        if let Some(split) = loops.racing_blend(true) {
            let finding = Finding::new(
                FindingKind::PossibleRace,
                Place::Directive(split.directive, None),
                loops.blend_race_message(split),
            );
            nest.findings.push(finding.with(Remedy::UseTail(split.directive, Tail::GuardWithIf)));
        }
    }
    Ok(())
}

fn check_inlined(name: &str, plan: &FuncPlan, warnings: &mut Vec<Finding>) -> Result<(), Finding> {
    let loops = &plan.stages[0];
    let finding = |kind, directive, effect: &str| {
        let message = format!("`{name}` is inlined, so {effect}; give it a `compute_root` or `compute_at`");
        Finding::new(kind, Place::Directive(directive, None), message)
            .with(Remedy::CallFirst("compute_root()"))
    };
    if let Some((kind, directive)) = loops
        .slots
        .iter()
        .find_map(|slot| Some((slot.kind, slot.marked_by?)).filter(|_| slot.kind != LoopKind::Serial))
    {
        return Err(finding(
            FindingKind::IllegalLoopKind,
            directive,
            &format!("it cannot have {}", kind.noun()),
        ));
    }
    let directives = loops
        .reshapes
        .iter()
        .map(|reshape| reshape.directive())
        .chain(plan.limits.iter().map(|limit| limit.directive));
    warnings.extend(
        directives
            .min()
            .map(|first| finding(FindingKind::Ignored, first, "it has no loops and this does nothing")),
    );
    Ok(())
}

fn check_split(loops: &StageLoops, split: &Split) -> Result<(), Finding> {
    if let Some(factor @ ..=0) = split.factor.as_const() {
        let place = Place::Directive(split.directive, Some(split.factor_tag));
        return Err(Finding::new(
            FindingKind::BadFactor,
            place,
            format!("the factor is {factor}, but has to be at least 1"),
        ));
    }
    let is_predicated = |earlier: &&Split| {
        earlier.inner == split.old && matches!(earlier.tail, Tail::PredicateLoads | Tail::PredicateStores)
    };
    let Some(earlier) = loops.splits().find(is_predicated) else { return Ok(()) };
    let (name, tail) = (&loops.vars[split.old].name, earlier.tail.name());
    let message = format!(
        "`{name}` is the inner loop of a `{tail}` split, which Halide cannot split again; use `GuardWithIf` there"
    );
    let finding = Finding::new(FindingKind::IllegalTail, Place::Directive(split.directive, None), message);
    Err(finding.with(Remedy::UseTail(earlier.directive, Tail::GuardWithIf)))
}

pub(super) fn check_loops(pipeline: &Pipeline, nest: &Nest, instance: InstanceId) -> Result<(), Finding> {
    let instance = &nest.instances[instance];
    for id in instance.loops.clone() {
        let own = &nest.loops[id];
        let reason = match own.kind {
            LoopKind::Serial => None,
            LoopKind::Vectorized | LoopKind::Unrolled => (!has_constant_bound(pipeline, nest, id)).then(|| {
                let directive = if own.kind == LoopKind::Unrolled { "unroll" } else { "vectorize" };
                format!(
                    "its extent is not a constant when Halide compiles, which is before it knows any buffer's size; give a factor, as in `{directive}({}, 8)`, or a `bound`",
                    own.name
                )
            }),
            _ => gpu_fault(nest, own),
        };
        if let Some(reason) = reason {
            let place = own
                .marked_by
                .map_or(Place::Definition(instance.stage), |directive| Place::Directive(directive, None));
            let (stage, kind) = (pipeline.stage_name(instance.stage), own.kind.noun());
            let message = format!("`{}` of `{stage}` cannot be {kind}: {reason}", own.name);
            return Err(Finding::new(FindingKind::IllegalLoopKind, place, message));
        }
    }
    let doubted = instance.loops.clone().find(|id| has_hidden_bound(nest, *id)).map(|id| &nest.loops[id]);
    let Some((own, directive)) = doubted.and_then(|own| Some((own, own.marked_by?))) else { return Ok(()) };
    let message = format!(
        "Halide may refuse this: `{}` runs over the fresh part of a sliding window, and its simplifier often misses the bound on that extent; give a factor",
        own.name
    );
    Err(Finding::new(FindingKind::MayNotCompile, Place::Directive(directive, None), message))
}

/// A loop that needs a constant extent, in a window that moves by uneven steps.
fn has_hidden_bound(nest: &Nest, id: LoopId) -> bool {
    let (own, range) = (&nest.loops[id], &nest.bounds[id].range);
    let production = &nest.productions[nest.instances[own.instance].production];
    let is_uneven = |slide: &Slide| !slide.is_even && range.extent().mentions(slide.over);
    matches!(own.kind, LoopKind::Vectorized | LoopKind::Unrolled) && production.slides.iter().any(is_uneven)
}

fn has_constant_bound(pipeline: &Pipeline, nest: &Nest, id: LoopId) -> bool {
    let constrained =
        |extent: &Index| extent.bound(&|_| None, &|param| pipeline.constraint(param).map(Index::from_expr));
    let is_bounded = |extent: &Index| {
        !extent.is_known()
            || extent.upper_bound().is_some()
            || constrained(&constrained(extent)).upper_bound().is_some()
    };
    let mut extent = nest.bounds[id].range.extent();
    for outer in nest.outwards(nest.loops[id].parent) {
        if is_bounded(&extent) || !extent.has_vars() {
            break;
        }
        extent = extent.interval(&|var| (var == outer).then(|| nest.bounds[outer].range.clone())).max;
    }
    is_bounded(&extent)
}

fn gpu_fault(nest: &Nest, own: &Loop) -> Option<String> {
    let around = || nest.outwards(own.parent).map(|id| &nest.loops[id]).filter(|outer| !outer.is_hidden());
    let count = |kind| around().filter(|outer| outer.kind == kind).count();
    let (blocks, threads) =
        (count(LoopKind::GpuBlock), count(LoopKind::GpuThread) + count(LoopKind::GpuLane));
    let reason = match own.kind {
        LoopKind::Parallel if blocks > 0 => "it lies inside a GPU kernel; use `gpu_threads`",
        LoopKind::GpuThread | LoopKind::GpuLane if blocks == 0 => {
            "it lies outside every block loop; mark an outer loop with `gpu_blocks`"
        }
        LoopKind::GpuThread | LoopKind::GpuLane if threads >= 3 => {
            "three thread loops are already around it; fuse some"
        }
        LoopKind::GpuBlock if threads > 0 => {
            "it lies inside a thread loop; reorder them, or compute it further out"
        }
        LoopKind::GpuBlock if blocks >= 3 => "three block loops are already around it; fuse some",
        LoopKind::GpuBlock if blocks > 0 => {
            let next = around().next().filter(|outer| outer.kind != LoopKind::GpuBlock)?;
            return Some(format!(
                "the loop `{}` lies between it and another block loop; reorder them",
                next.name
            ));
        }
        _ => return None,
    };
    Some(reason.to_owned())
}
