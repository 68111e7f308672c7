//! The steps of each split, fuse and rename, as text.

use std::fmt::Write;

use itertools::Itertools;

use super::variant::Variant;
use crate::schedule::index::{Index, LetPart, VarId, VarKind, VarNames};
use crate::schedule::loops::Reshape;
use crate::schedule::nest::InstanceId;
use crate::schedule::steps::{Step, StepKind};

pub(super) fn steps_text(variant: &Variant) -> String {
    let mut text = String::new();
    let firsts = variant.nest.order.iter().filter_map(|func| variant.nest.productions_of[*func].first());
    for id in firsts.flat_map(|production| variant.nest.productions[*production].stages.clone()) {
        let instance = &variant.nest.instances[id];
        for (position, steps) in &instance.steps.list.iter().chunk_by(|step| step.reshape) {
            let _ = writeln!(
                text,
                "{}.{}",
                variant.pipeline.stage_name(instance.stage),
                reshape_text(variant, id, position)
            );
            for step in steps {
                let _ =
                    writeln!(text, "  {:<22} {}", format!("{:?}", step.kind), step_text(variant, id, step));
            }
        }
    }
    text
}

fn reshape_text(variant: &Variant, instance: InstanceId, position: usize) -> String {
    let instance = &variant.nest.instances[instance];
    let loops = variant.schedule.loops(instance.stage);
    let names = |vars: &[usize]| vars.iter().map(|var| &loops.vars[*var].name).join(", ");
    match &loops.reshapes[position] {
        Reshape::Split(split) => format!(
            "split({}, {}, {}){}",
            names(&[split.old, split.outer, split.inner]),
            split.factor.size_text(),
            split.tail.name(),
            if instance.steps.even.contains(&position) { "  // divides evenly: no tail" } else { "" }
        ),
        Reshape::Fuse { inner, outer, fused, .. } => {
            format!("fuse({})", names(&[*inner, *outer, *fused]))
        }
        Reshape::Rename { old, new, .. } => format!("rename({})", names(&[*old, *new])),
    }
}

/// The name of a let or a loop, as seen from a stage.
pub(super) fn step_name(variant: &Variant, instance: InstanceId, var: VarId) -> String {
    let loops = variant.schedule.loops(variant.nest.instances[instance].stage);
    let VarKind::Let(var, part) = VarKind::of(var) else { return variant.loop_name(var, instance) };
    let suffix = match part {
        LetPart::Whole => "",
        LetPart::Guarded => ".guarded",
        LetPart::Base => ".base",
    };
    format!("{}{}{suffix}", loops.vars[var].name, "'".repeat(loops.reuses_of(var)))
}

/// The value of one of a reshape's lets, with a split's outer part first.
pub(super) fn let_text(
    variant: &Variant,
    instance: InstanceId,
    reshape: usize,
    value: &Index,
    names: VarNames,
) -> String {
    let own = &variant.nest.instances[instance];
    let Reshape::Split(split) = &variant.schedule.loops(own.stage).reshapes[reshape] else {
        return value.text(names);
    };
    let inner = own.steps.var(split.inner).vars()[0];
    let last = VarKind::Placeholder.id();
    value.with(inner, &Index::var(last)).text(&|var| names(if var == last { inner } else { var }))
}

fn step_text(variant: &Variant, instance: InstanceId, step: &Step) -> String {
    let names = &|var| step_name(variant, instance, var);
    let value = match step.value.as_promise() {
        Some((value, most)) => value.promised_at_most(&variant.with_sizes(most)),
        None => variant.with_sizes(&step.value),
    };
    match step.kind {
        StepKind::LetStmt => {
            format!("{} = {}", names(step.var), let_text(variant, instance, step.reshape, &value, names))
        }
        StepKind::Substitution | StepKind::SubstitutionInCalls | StepKind::SubstitutionInProvides => {
            format!("{} -> {}", names(step.var), value.text(names))
        }
        _ => value.condition_text(names),
    }
}
