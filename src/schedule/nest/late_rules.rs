//! The rules that need the finished nest: those of `async`, `prefetch`, `partition` and `compute_with`.

use super::tree::{InstanceId, LoopId, Nest, Production};
use crate::schedule::fusion::Fusion;
use crate::schedule::loops::Prefetch;
use crate::schedule::value::Form;
use crate::schedule::{
    Buffer, Finding, FindingKind, FuncId, Operator, Pipeline, Place, Remedy, Schedule, StageId, Value,
};

pub(super) fn findings(pipeline: &Pipeline, schedule: &Schedule, nest: &Nest) -> Vec<Finding> {
    let of_async = nest.productions.iter().filter_map(|own| check_async(pipeline, schedule, nest, own));
    let prefetches = (0..nest.instances.len())
        .flat_map(|id| schedule.loops(nest.instances[id].stage).prefetches.iter().map(move |own| (id, own)));
    let mut findings: Vec<Finding> =
        of_async.chain(prefetches.filter_map(|(id, own)| check_prefetch(pipeline, nest, id, own))).collect();
    findings.extend((0..nest.instances.len()).filter_map(|id| check_peeling(pipeline, schedule, nest, id)));
    findings.extend(nest.fusions.pairs.iter().filter_map(|pair| check_sites(pipeline, nest, pair)));
    findings.extend(nest.fusions.pairs.iter().filter_map(|pair| check_threads(pipeline, schedule, pair)));
    findings.dedup();
    findings
}

/// An `async` func's thread starts where it is stored, and has a copy of the loops from there in. That copy holds no
/// other func, so a producer in those loops needs a thread of its own that starts no later.
fn check_async(pipeline: &Pipeline, schedule: &Schedule, nest: &Nest, own: &Production) -> Option<Finding> {
    let directive = schedule.funcs[own.func].async_by?;
    let first_loop = nest.instances[own.stages.start].loops.start;
    let is_inside = |reader: &InstanceId| {
        own.stages.contains(reader)
            || nest
                .outwards(nest.site_of(*reader))
                .any(|id| id >= first_loop && own.stages.contains(&nest.loops[id].instance))
    };
    // With a ring, the thread starts where the memory is hoisted to.
    let start = |copy: &Production| {
        if schedule.funcs[copy.func].ring.is_some() { copy.hoist_site } else { copy.store_site }
    };
    let between = nest.outwards(own.site).take_while(|id| Some(*id) != start(own));
    // Each branch of a `specialize` has its own copy of the func, and one thread cannot hold two.
    let is_specialized = |stage: &StageId| {
        schedule.funcs[stage.func]
            .branches
            .iter()
            .any(|own| own.stage == stage.stage && own.condition.is_some())
    };
    let outermost = between.clone().filter(|id| nest.instances[nest.loops[*id].instance].loops.start == *id);
    if let Some(stage) =
        outermost.map(|id| nest.instances[nest.loops[id].instance].stage).find(is_specialized)
    {
        let (name, consumer) = (&pipeline.funcs[own.func].name, pipeline.stage_name(stage));
        let message = format!(
            "Halide cannot start the thread of `{name}` outside the specializations of `{consumer}`; store it in one of that stage's loops"
        );
        return Some(
            Finding::new(FindingKind::BadPlacement, Place::Directive(directive, None), message)
                .with(Remedy::Remove),
        );
    }
    let mut producers = between.flat_map(|id| &nest.loops[id].productions).map(|id| &nest.productions[*id]);
    let missing = producers.find(|other| {
        let has_thread =
            schedule.funcs[other.func].async_by.is_some() && nest.is_within(start(own), start(other));
        other.func != own.func && !has_thread && nest.readers(Buffer::Func(other.func)).iter().any(is_inside)
    })?;
    let (name, producer) = (&pipeline.funcs[own.func].name, &pipeline.funcs[missing.func].name);
    let message = format!(
        "`{name}` runs in a thread of its own from where it is stored, but reads `{producer}`, which is computed further in; make `{producer}` `async` and store it as far out, or compute it inside `{name}`"
    );
    Some(
        Finding::new(FindingKind::BadPlacement, Place::Directive(directive, None), message)
            .with(Remedy::Remove),
    )
}

/// Halide accepts `async` on a func that shares its loops with another, and can then compute wrong values or crash.
fn check_threads(pipeline: &Pipeline, schedule: &Schedule, pair: &Fusion) -> Option<Finding> {
    let (follower, leader) = (pair.follower.func, pair.leader.func);
    let (directive, own, other) = [(leader, follower), (follower, leader)]
        .into_iter()
        .find_map(|(own, other)| Some((schedule.funcs[own].async_by?, own, other)))?;
    let message = format!(
        "`{}` runs in a thread of its own, but `compute_with` puts `{}` into the same loops; Halide 21 can then compute wrong values",
        pipeline.funcs[own].name, pipeline.funcs[other].name
    );
    Some(Finding::new(FindingKind::Unproved, Place::Directive(directive, None), message).with(Remedy::Remove))
}

/// One `compute_at` is a site in each stage of the consumer. Halide needs both funcs of a pair at each, or neither.
fn check_sites(pipeline: &Pipeline, nest: &Nest, pair: &Fusion) -> Option<Finding> {
    let sites = |func: FuncId| nest.productions_of[func].iter().filter_map(|id| nest.productions[*id].site);
    let (follower, leader) = (pair.follower.func, pair.leader.func);
    let (site, missing) = [(follower, leader), (leader, follower)].into_iter().find_map(|(own, other)| {
        let is_alone = |site: &LoopId| {
            nest.loops_shared_with(*site).all(|same| sites(other).all(|theirs| theirs != same))
        };
        Some((sites(own).find(is_alone)?, other)).filter(|_| sites(other).next().is_some())
    })?;
    let message = format!(
        "`{}` does not read `{}`, but reads a func that is computed with it; Halide needs all of them or none in each stage",
        pipeline.stage_name(nest.instances[nest.loops[site].instance].stage),
        pipeline.funcs[missing].name
    );
    Some(
        Finding::new(FindingKind::BadPlacement, Place::Directive(pair.directive, None), message)
            .with(Remedy::Remove),
    )
}

/// Halide peels a loop at a tail, a boundary condition or a `likely`. This reports only a stage that can have none of them.
fn check_peeling(
    pipeline: &Pipeline,
    schedule: &Schedule,
    nest: &Nest,
    instance: InstanceId,
) -> Option<Finding> {
    let own = &nest.instances[instance];
    let (loops, definition) = (schedule.loops(own.stage), pipeline.definition(own.stage));
    let directive = loops.peeled_by?;
    let may_branch = |part: &Value| match part.0.form {
        Form::Apply(operator) => {
            matches!(operator, Operator::Min | Operator::Max | Operator::Select | Operator::Function(_))
        }
        _ => part.as_func_read().is_some_and(|func| nest.is_inlined[func]),
    };
    let is_plain = loops.reshapes.is_empty()
        && loops.follows.is_none()
        && definition.guards.is_empty()
        && own.loops.clone().all(|id| nest.loops[id].productions.is_empty())
        && !Value::parts(definition.left.iter().chain(&definition.values)).any(may_branch);
    let message = format!(
        "`{}` has no tail and no boundary condition, so Halide finds nothing to peel and refuses this",
        pipeline.stage_name(own.stage)
    );
    is_plain.then(|| {
        Finding::new(FindingKind::IllegalLoopKind, Place::Directive(directive, None), message)
            .with(Remedy::Remove)
    })
}

fn check_prefetch(
    pipeline: &Pipeline,
    nest: &Nest,
    instance: InstanceId,
    prefetch: &Prefetch,
) -> Option<Finding> {
    let (own, Prefetch { buffer, at, from, directive, .. }) = (&nest.instances[instance], prefetch);
    let (stage, name) = (pipeline.stage_name(own.stage), pipeline.name(*buffer));
    let finding =
        |kind, tag, message: String| Some(Finding::new(kind, Place::Directive(*directive, tag), message));
    let Some(site) = own.loops.clone().rfind(|id| nest.loops[*id].name == at.name) else {
        return finding(
            FindingKind::Ignored,
            Some(at.tag),
            format!("`{stage}` has no loop `{}`, so nothing is prefetched", at.name),
        );
    };
    if (own.loops.start..=site).all(|id| nest.loops[id].name != from.name) {
        let message = format!(
            "the prefetch looks ahead along `{}`, which has to be `{}` or a loop of `{stage}` around it",
            from.name, at.name
        );
        return finding(FindingKind::UnknownLoop, Some(from.tag), message);
    }
    let Buffer::Func(func) = *buffer else { return None };
    if pipeline.funcs[func].is_output()
        && nest
            .readers(*buffer)
            .iter()
            .any(|reader| nest.is_within(Some(nest.instances[*reader].innermost()), Some(site)))
    {
        return finding(
            FindingKind::BadPlacement,
            None,
            format!("`{name}` is an output, which Halide cannot prefetch"),
        );
    }
    let mut copies = nest.productions_of[func].iter().map(|id| &nest.productions[*id]);
    copies.find(|copy| copy.store_site.is_some() && nest.is_within(copy.store_site, Some(site)))?;
    finding(
        FindingKind::BadPlacement,
        None,
        format!(
            "`{name}` is stored inside `{}`, so it does not exist yet where it is prefetched; store it further out",
            at.name
        ),
    )
}
