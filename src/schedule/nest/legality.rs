//! The rules that Halide applies while it lowers, apart from those on places.

use itertools::Itertools;

use super::place::place;
use super::tree::{InstanceId, Loop, LoopId, Nest, Slide};
use crate::schedule::definition::Definition;
use crate::schedule::index::Index;
use crate::schedule::loops::{Split, StageLoops};
use crate::schedule::pipeline::Func;
use crate::schedule::plan::FuncPlan;
use crate::schedule::{
    Buffer, Finding, FindingKind, FuncId, Level, LoopKind, Pipeline, Place, Remedy, Schedule, Tail, Value,
    update,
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
    check_storing(&pipeline.funcs[func], plan)?;
    nest.findings.extend(unscheduled_updates(name, plan));
    if nest.is_inlined[func] {
        return check_inlined(name, plan, &mut nest.findings);
    }
    for (loops, definition) in plan.stages.iter().zip(&pipeline.funcs[func].stages) {
        check_atomic(func, name, loops, definition)?;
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

/// The rules on `hoist_storage`, `memoize` and `ring_buffer` that the func's own levels decide.
fn check_storing(func: &Func, plan: &FuncPlan) -> Result<(), Finding> {
    let (name, is_inlined) = (&func.name, plan.compute.level == Level::Inline);
    let refuse = |directive: usize, message: String| {
        Err(Finding::new(FindingKind::BadPlacement, Place::Directive(directive, None), message)
            .with(Remedy::Remove))
    };
    if let Some(directive) = plan.hoist.as_ref().and_then(|own| own.directive).filter(|_| is_inlined) {
        return refuse(
            directive,
            format!("`{name}` is inlined, so it has no storage to hoist; give it a `compute_at` too"),
        );
    }
    match plan.memoized_by {
        Some(directive) if func.is_output() => {
            return refuse(
                directive,
                format!("`{name}` is an output, which cannot be memoized; memoize a func that it reads"),
            );
        }
        Some(directive) if is_inlined && plan.stages.len() == 1 => {
            return refuse(
                directive,
                format!("`{name}` is inlined, so it has no values to memoize; give it a `compute_root` too"),
            );
        }
        Some(directive) if *plan.store_level() != plan.compute.level => {
            return refuse(
                directive,
                format!("`{name}` can be memoized only if it is stored where it is computed"),
            );
        }
        _ => {}
    }
    match plan.ring {
        Some((_, directive))
            if !is_inlined
                && !func.is_output()
                && plan.hoist.as_ref().is_none_or(|own| own.level == *plan.store_level()) =>
        {
            refuse(
                directive,
                format!(
                    "the buffers of a ring take turns in a loop, so `{name}` needs a `hoist_storage` outside the level where it is stored"
                ),
            )
        }
        _ => Ok(()),
    }
}

/// Halide's own warning. The directives on a func reach only its pure definition, which is easy to forget.
fn unscheduled_updates(name: &str, plan: &FuncPlan) -> Option<Finding> {
    let directive = plan.stages.iter().find_map(|loops| loops.scheduled_by)?;
    let forgotten: Vec<usize> =
        plan.stages.iter().skip(1).positions(|loops| loops.scheduled_by.is_none()).collect();
    let (first, listed) = (
        forgotten.first()?,
        forgotten.iter().take(4).map(|update| format!("`{name}.update({update})`")).join(", "),
    );
    let (more, verb) = (
        if forgotten.len() > 4 { " and more" } else { "" },
        if forgotten.len() > 1 { "keep their" } else { "keeps its" },
    );
    let message = format!(
        "this schedules one stage of `{name}`, and {listed}{more} {verb} serial loops; schedule each update too, or say `{name}.update({first}).unscheduled()`"
    );
    Some(Finding::new(FindingKind::UnscheduledUpdate, Place::Directive(directive, None), message))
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
    if let Some(branch) = plan.branches.first() {
        return Err(finding(FindingKind::BadPlacement, branch.directive, "it has no loops to specialize"));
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

fn check_atomic(
    func: FuncId,
    name: &str,
    loops: &StageLoops,
    definition: &Definition,
) -> Result<(), Finding> {
    let Some(directive) = loops.atomic.and(loops.scheduled_by) else { return Ok(()) };
    let reads_own = |value: &Value| update::reads(value, func);
    let reads_across = definition.reads_of(Buffer::Func(func)).any(|read| {
        (0..definition.values.len()).any(|element| element != read.element && read.is_in(Some(element)))
    });
    let is_on_gpu =
        loops.slots.iter().any(|slot| matches!(slot.kind, LoopKind::GpuBlock | LoopKind::GpuThread));
    let message = if definition.left.iter().any(reads_own) {
        format!(
            "this update of `{name}` cannot be atomic, since where it stores depends on the values of `{name}`"
        )
    } else if reads_across && is_on_gpu {
        format!(
            "the values of the tuple `{name}` depend on each other, so an atomic update needs a lock, which a GPU does not have"
        )
    } else {
        return Ok(());
    };
    Err(Finding::new(FindingKind::IllegalLoopKind, Place::Directive(directive, None), message))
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
            LoopKind::Vectorized | LoopKind::Unrolled => (!nest.has_constant_bound(pipeline, nest.bounds[id].range.extent(), own.parent)).then(|| {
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

impl Nest {
    /// Whether Halide finds a constant bound on an extent within that loop while it compiles.
    pub(in crate::schedule) fn has_constant_bound(
        &self,
        pipeline: &Pipeline,
        mut extent: Index,
        within: Option<LoopId>,
    ) -> bool {
        let constrained = |extent: &Index| {
            extent.bound(&|_| None, &|param| pipeline.constraint(param).map(Index::from_expr))
        };
        let is_bounded = |extent: &Index| {
            !extent.is_known()
                || extent.upper_bound().is_some()
                || constrained(&constrained(extent)).upper_bound().is_some()
        };
        for outer in self.outwards(within) {
            if is_bounded(&extent) || !extent.has_vars() {
                break;
            }
            extent = extent.interval(&|var| (var == outer).then(|| self.bounds[outer].range.clone())).max;
        }
        is_bounded(&extent)
    }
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
