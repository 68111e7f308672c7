//! What one directive does to its loops, for these sizes.

use super::print_steps::let_text;
use super::variant::Variant;
use crate::schedule::index::{Index, Interval, LetPart, VarId, VarKind};
use crate::schedule::loops::{LocalVar, Reshape, Split};
use crate::schedule::nest::InstanceId;
use crate::schedule::steps::StepKind;
use crate::schedule::{Name, StageId, Tail};
use crate::solve::Solver;

/// One split, fuse or rename.
pub(crate) struct Reshaping {
    /// `x = xo * 4 + xi`
    pub(crate) equations: Vec<String>,
    pub(crate) tail: Option<TailFacts>,
}

pub(crate) struct TailFacts {
    pub(crate) var: Name,
    /// With `Auto` resolved.
    pub(crate) tail: Tail,
    /// Halide knows that the factor divides the extent, so it uses no tail.
    pub(crate) is_ignored: bool,
    pub(crate) factor: String,
    /// `None` if it depends on outer loops.
    pub(crate) extent: Option<String>,
    /// The extent and the factor, if both are constants.
    pub(crate) numbers: Option<(i64, i64)>,
}

pub(super) fn reshapings(variant: &Variant, stage: StageId, directive: usize) -> Vec<Reshaping> {
    let Some(instance) = variant.instance_of(stage) else { return Vec::new() };
    let reshapes = variant.schedule.loops(stage).reshapes.iter().enumerate();
    let explain = |(position, reshape): (usize, &Reshape)| Reshaping {
        equations: equations(variant, instance, position),
        tail: if let Reshape::Split(split) = reshape {
            Some(tail_facts(variant, instance, position, split))
        } else {
            None
        },
    };
    reshapes.filter(|(_, reshape)| reshape.directive() == directive).map(explain).collect()
}

fn equations(variant: &Variant, instance: InstanceId, position: usize) -> Vec<String> {
    let own = &variant.nest.instances[instance];
    let lets =
        || own.steps.list.iter().filter(|step| step.reshape == position && step.kind == StepKind::LetStmt);
    // A split's let for its base is written into the one for its variable.
    let whole = |id| if let VarKind::Let(var, LetPart::Whole) = VarKind::of(id) { Some(var) } else { None };
    let loops = variant.schedule.loops(own.stage);
    let names = &|id| match whole(id)
        .or_else(|| own.loops.contains(&id).then(|| loops.slots[own.innermost() - id].var))
    {
        Some(var) => loops.vars[var].name.to_string(),
        None => variant.loop_name(id, instance),
    };
    let equation = |var, value: &Index| {
        let value =
            value.substituted(&|var| lets().find(|step| step.var == var).map(|step| step.value.clone()));
        let value = value.substituted(&|var| ranged(variant, instance, var));
        let age = if whole(var).is_some_and(|var| loops.reuses_of(var) > 0) { "old " } else { "" };
        format!(
            "{age}{} = {}",
            names(var),
            let_text(variant, instance, position, &variant.with_sizes(&value), names)
        )
    };
    lets().filter(|step| whole(step.var).is_some()).map(|step| equation(step.var, &step.value)).collect()
}

/// One of the stage's variables, knowing its range for these sizes.
fn ranged(variant: &Variant, instance: InstanceId, id: VarId) -> Option<Index> {
    let steps = &variant.nest.instances[instance].steps;
    let range =
        variant.sized_range(&steps.ranges[(0..steps.ranges.len()).find(|var| steps.var(*var).mentions(id))?]);
    Some(Index::var_in(id, (range.min.range().0, range.max.range().1)))
}

fn tail_facts(variant: &Variant, instance: InstanceId, position: usize, split: &Split) -> TailFacts {
    let own = &variant.nest.instances[instance];
    let (extent, factor) =
        (variant.sized(&own.steps.ranges[split.old].extent()), variant.sized(&split.factor));
    TailFacts {
        var: variant.schedule.loops(own.stage).vars[split.old].name.clone(),
        tail: split.tail,
        is_ignored: own.steps.even.contains(&position),
        factor: factor.size_text(),
        extent: (extent.is_known() && !extent.has_vars()).then(|| extent.size_text()),
        numbers: extent
            .as_const()
            .zip(factor.as_const())
            .filter(|(extent, factor)| *extent > 0 && *factor > 0),
    }
}

pub(super) fn extent_text(
    variant: &Variant,
    stage: StageId,
    var: LocalVar,
    solver: &Solver,
) -> Option<String> {
    let instance = variant.instance_of(stage)?;
    let range: &Interval = variant.nest.instances[instance].steps.ranges.get(var)?;
    let extent = variant.sized(&range.extent());
    if !extent.has_vars() {
        return extent.is_known().then(|| extent.size_text());
    }
    let most = variant.around(instance, &variant.bounds, None).highest(&extent, solver)?.value;
    most.is_known().then(|| format!("≤ {}", most.size_text()))
}
