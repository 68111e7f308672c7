//! What one directive does to its loops, for these sizes.

use super::Lowered;
use crate::schedule::index::{Index, Interval, VarId};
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

impl Lowered {
    /// Empty if the stage has no loops.
    pub(crate) fn reshapings(&self, stage: StageId, directive: usize) -> Vec<Reshaping> {
        let Some(instance) = self.instance_of(stage) else { return Vec::new() };
        let reshapes = self.schedule.loops(stage).reshapes.iter().enumerate();
        let explain = |(position, reshape): (usize, &Reshape)| Reshaping {
            equations: self.equations(instance, position),
            tail: if let Reshape::Split(split) = reshape {
                Some(self.tail_facts(instance, position, split))
            } else {
                None
            },
        };
        reshapes.filter(|(_, reshape)| reshape.directive() == directive).map(explain).collect()
    }

    fn equations(&self, instance: InstanceId, position: usize) -> Vec<String> {
        let own = &self.nest.instances[instance];
        let lets = || {
            own.steps.list.iter().filter(|step| step.reshape == position && step.kind == StepKind::LetStmt)
        };
        // A split's let for its base is written into the one for its variable.
        let is_part = |var| {
            self.step_name(instance, var).ends_with(".base")
                || self.step_name(instance, var).ends_with(".guarded")
        };
        let names = &|var| self.step_name(instance, var).replace('\'', "");
        let equation = |var, value: &Index| {
            let value =
                value.substituted(&|var| lets().find(|step| step.var == var).map(|step| step.value.clone()));
            let value = value.substituted(&|var| self.ranged(instance, var));
            let age = if self.step_name(instance, var).ends_with('\'') { "old " } else { "" };
            format!(
                "{age}{} = {}",
                names(var),
                self.let_text(instance, position, &self.with_sizes(&value), names)
            )
        };
        lets().filter(|step| !is_part(step.var)).map(|step| equation(step.var, &step.value)).collect()
    }

    /// One of the stage's variables, knowing its range for these sizes.
    fn ranged(&self, instance: InstanceId, id: VarId) -> Option<Index> {
        let steps = &self.nest.instances[instance].steps;
        let range = self
            .sized_range(&steps.ranges[(0..steps.ranges.len()).find(|var| steps.var(*var).mentions(id))?]);
        Some(Index::var_in(id, (range.min.range().0, range.max.range().1)))
    }

    fn tail_facts(&self, instance: InstanceId, position: usize, split: &Split) -> TailFacts {
        let own = &self.nest.instances[instance];
        let (extent, factor) = (self.sized(&own.steps.ranges[split.old].extent()), self.sized(&split.factor));
        TailFacts {
            var: self.schedule.loops(own.stage).vars[split.old].name.clone(),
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

    /// The extent of one of a stage's loop variables: `8`, `W / 2` or `≤ 34`.
    pub(crate) fn extent_text(&self, stage: StageId, var: LocalVar, solver: &Solver) -> Option<String> {
        let instance = self.instance_of(stage)?;
        let range: &Interval = self.nest.instances[instance].steps.ranges.get(var)?;
        let extent = self.sized(&range.extent());
        if !extent.has_vars() {
            return extent.is_known().then(|| extent.size_text());
        }
        let most = self.around(instance, &self.bounds, None).highest(&extent, solver)?.value;
        most.is_known().then(|| format!("≤ {}", most.size_text()))
    }
}
