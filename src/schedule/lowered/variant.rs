//! The loop nest of a pipeline, with the sizes of its inputs and outputs filled in.
//!
//! The nest is built as Halide builds it, over params such as `f.dim(0).extent()`. An index is *sized* once those are
//! replaced by what the shapes say: `0..f.dim(0).extent()` becomes `0..64`. Every question about the nest starts here.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::domain::Domain;
use crate::affine::{Expr, Param};
use crate::schedule::index::{Index, Interval, Region, VarId, VarNames};
use crate::schedule::nest::{Bounds, Demand, Guard, InstanceId, LoopId, Nest};
use crate::schedule::plan::LimitKind;
use crate::schedule::resolve::Resolved;
use crate::schedule::specialize::Case;
use crate::schedule::steps::Condition;
use crate::schedule::{Buffer, Finding, FindingKind, FuncId, Measure, Pipeline, Place, Schedule, StageId};

/// One nest. A schedule has one for each way in which its specializations can be chosen.
pub(crate) struct Variant {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) schedule: Arc<Schedule>,
    pub(super) nest: Nest,
    /// What stands for each `f.dim(0).extent()` and `f.dim(0).min()`.
    pub(super) sizes: FxHashMap<Param, Index>,
    /// Each loop's variable, which knows its range.
    vars: Vec<Index>,
    /// The nest's bounds, for those sizes.
    pub(super) bounds: Vec<Bounds>,
    needs: OnceLock<BTreeMap<Buffer, Vec<Region>>>,
}

/// A stage's store in terms of loops alone, for the given sizes.
pub(super) struct Store {
    pub(super) variables: Vec<Index>,
    pub(super) site: Vec<Index>,
    pub(super) load_conditions: Vec<Condition>,
    pub(super) store_conditions: Vec<Condition>,
    pub(super) blends: Vec<Condition>,
}

impl Store {
    /// What has to hold for a new value to be stored.
    pub(super) fn masks(&self) -> impl Iterator<Item = &Index> {
        self.store_conditions.iter().chain(&self.blends).map(|(condition, _)| condition)
    }

    /// An index over the stage's variables, in terms of loops.
    pub(super) fn of(&self, index: &Index) -> Index {
        index.substituted(&|var| self.variables.get(var).cloned())
    }
}

impl Variant {
    pub(super) fn new(pipeline: Arc<Pipeline>, schedule: Arc<Schedule>, case: &Case) -> Variant {
        let Resolved { pipeline, schedule, findings } = Resolved::new(pipeline, schedule, case);
        let (mut nest, sizes) = (Nest::new(&pipeline, &schedule), sizes(&pipeline, &schedule));
        nest.findings.splice(..0, findings);
        let mut variant = Variant {
            pipeline,
            schedule,
            nest,
            sizes,
            vars: Vec::new(),
            bounds: Vec::new(),
            needs: OnceLock::new(),
        };
        for id in 0..variant.nest.loops.len() {
            let range = variant.sized_range(&variant.nest.bounds[id].range);
            let ends = (range.min.range().0, range.max.range().1);
            let never_runs = matches!(ends, (Some(least), Some(most)) if least > most);
            variant.vars.push(if never_runs { Index::var(id) } else { Index::var_in(id, ends) });
            let sized =
                |guard: &Guard| Guard { condition: variant.sized(&guard.condition), after: guard.after };
            let guards = variant.nest.bounds[id]
                .guards
                .iter()
                .map(sized)
                .filter(|guard| !guard.condition.is_non_negative());
            let guards = guards.collect();
            let promises =
                variant.nest.bounds[id].promises.iter().map(|promise| variant.sized(promise)).collect();
            variant.bounds.push(Bounds { range, guards, promises });
        }
        variant
    }

    pub(super) fn overflow(&self) -> Option<Finding> {
        let is_invalid = |own: &Bounds| own.range.min.is_invalid() || own.range.max.is_invalid();
        let stage =
            self.nest.instances[self.nest.loops[self.bounds.iter().position(is_invalid)?].instance].stage;
        let message = format!(
            "the loop bounds of `{}` do not fit in 64 bits, or are too large to follow",
            self.pipeline.stage_name(stage)
        );
        Some(Finding::new(FindingKind::Limit, Place::Definition(stage), message))
    }

    /// Whether every func has its place: none is illegal, and none was given up on.
    pub(super) fn is_complete(&self) -> bool {
        let is_left_out = |func: &usize| self.nest.uncertain.contains(&Buffer::Func(*func));
        !self.nest.order.iter().any(is_left_out)
            && !self.nest.findings.iter().any(Finding::is_illegal)
            && self.overflow().is_none()
    }

    pub(crate) fn is_certain(&self, buffer: Buffer) -> bool {
        !self.nest.uncertain.contains(&buffer)
    }

    /// For an index over the nest's loops.
    pub(super) fn sized(&self, index: &Index) -> Index {
        index.bound(&|var| self.vars.get(var).cloned(), &|param| self.sizes.get(param).cloned())
    }

    pub(super) fn sized_range(&self, range: &Interval) -> Interval {
        range.map(|end| self.sized(end))
    }

    pub(super) fn sized_region(&self, region: &[Interval]) -> Region {
        region.iter().map(|range| self.sized_range(range)).collect()
    }

    /// For an index over a stage's own variables.
    pub(super) fn with_sizes(&self, index: &Index) -> Index {
        index.bound(&|_| None, &|param| self.sizes.get(param).cloned())
    }

    /// An index over a stage's variables in terms of its loops, with a variable for each piece of data.
    pub(super) fn at_loops(&self, store: &Store, index: &Index) -> Index {
        store.of(&self.with_sizes(index)).with_data_as_vars()
    }

    /// With a variable for each piece of data in the element that it stores to.
    pub(super) fn store_with_data(&self, instance: InstanceId) -> Store {
        let store = self.store(instance);
        let site = store.site.iter().map(|index| index.with_data_as_vars()).collect();
        Store { site, ..store }
    }

    pub(super) fn store(&self, instance: InstanceId) -> Store {
        let instance = &self.nest.instances[instance];
        let expand = instance.expander();
        let conditions = |list: &[Condition]| {
            let sized = list.iter().map(|(condition, reshape)| (self.sized(&expand(condition)), *reshape));
            sized.filter(|(condition, _)| !condition.is_non_negative()).collect()
        };
        let mut store = Store {
            variables: instance
                .body
                .in_provides
                .iter()
                .map(|variable| self.sized(&expand(variable)))
                .collect(),
            site: Vec::new(),
            load_conditions: conditions(&instance.body.load_conditions),
            store_conditions: conditions(&instance.body.store_conditions),
            blends: conditions(&instance.body.blends),
        };
        store.site = self
            .pipeline
            .definition(instance.stage)
            .site
            .iter()
            .map(|index| store.of(&self.with_sizes(index)))
            .collect();
        store
    }

    /// What the outputs need of one stage by the definitions alone. An input has the one stage 0.
    pub(super) fn needed(&self, buffer: Buffer, stage: usize) -> Option<Region> {
        let needs = self.needs.get_or_init(|| Demand::needs(&self.nest, &self.pipeline));
        Some(self.sized_region(needs.get(&buffer)?.get(stage)?))
    }

    /// The greatest extent that the loop has in any iteration of those around it.
    pub(super) fn most_trips(&self, id: LoopId) -> Option<i64> {
        self.bounds[id].range.extent().upper_bound()
    }

    /// The first copy of a stage.
    pub(super) fn instance_of(&self, stage: StageId) -> Option<InstanceId> {
        let production = self.nest.productions_of[stage.func]
            .first()
            .filter(|_| self.is_certain(Buffer::Func(stage.func)))?;
        Some(self.nest.productions[*production].stages.start + stage.stage)
    }

    /// A loop's name as seen from a stage: those of other funcs have the func's name in front.
    pub(super) fn loop_name(&self, id: VarId, from: InstanceId) -> String {
        match self.nest.loops.get(id) {
            Some(found) if found.instance == from => found.name.to_string(),
            Some(found) => format!("{}.{}", self.pipeline.funcs[self.nest.owner(id)].name, found.name),
            None => "?".to_owned(),
        }
    }

    /// `` `f(3, 4)` ``
    pub(super) fn element_text(&self, buffer: Buffer, index: &[Index]) -> String {
        format!("`{}({})`", self.pipeline.name(buffer), index.iter().map(Index::size_text).join(", "))
    }

    /// `` `yo = 1, yi = 3` ``, outermost first.
    pub(super) fn iteration_text(&self, instance: InstanceId, value: VarNames) -> String {
        let loops = self.nest.between(None, Some(self.nest.instances[instance].innermost()));
        let text =
            loops.iter().map(|id| format!("{} = {}", self.loop_name(*id, instance), value(*id))).join(", ");
        if text.is_empty() { text } else { format!("`{text}`") }
    }

    /// The loops around a stage, without its own, as far as they lie inside `within`.
    pub(super) fn around(&self, instance: InstanceId, bounds: &[Bounds], within: Option<LoopId>) -> Domain {
        let own = &self.nest.instances[instance];
        let site =
            self.nest.site_of(instance).filter(|_| within.is_none_or(|within| !own.loops.contains(&within)));
        Domain::new(&self.nest, bounds, site, self.nest.rank[own.stage.func], within).with_promises(bounds)
    }

    /// The iterations in which the body of a stage runs.
    pub(super) fn iterations(&self, instance: InstanceId) -> Domain {
        let own = &self.nest.instances[instance];
        Domain::new(&self.nest, &self.bounds, Some(own.innermost()), self.nest.rank[own.stage.func], None)
    }

    /// The iterations of `site` in which the func is computed.
    pub(super) fn at_site(&self, site: Option<LoopId>, func: FuncId) -> Domain {
        Domain::new(&self.nest, &self.bounds, site, self.nest.rank[func], None).with_promises(&self.bounds)
    }
}

/// What stands for each measure of a buffer, and for each param that a constraint fixes.
pub(super) fn sizes(pipeline: &Pipeline, schedule: &Schedule) -> FxHashMap<Param, Index> {
    let mut sizes = FxHashMap::default();
    for buffer in (0..pipeline.inputs.len()).map(Buffer::Input).chain(pipeline.outputs().map(Buffer::Func)) {
        for dimension in 0..pipeline.dimensions(buffer).unwrap_or(0) {
            let (unsized_, sized) =
                (pipeline.unsized_extent(buffer, dimension), pipeline.extent(buffer, dimension));
            let (mut min, mut extent) = (Index::from_expr(&sized.min), Index::from_expr(&sized.extent));
            // An output runs only at the size of its `bound`, so that is its size unless another is asked for.
            if let (Buffer::Func(func), None) = (buffer, pipeline.shape(buffer)) {
                for limit in schedule.funcs[func].limits.iter().filter(|limit| limit.dimension == dimension) {
                    if let LimitKind::Bound { min: given } = &limit.kind {
                        (min, extent) = (given.clone().unwrap_or_default(), limit.amount.clone());
                    }
                }
            }
            for (name, value) in [(unsized_.min, min), (unsized_.extent, extent)] {
                if let Expr::Param(name) = name {
                    sizes.insert(name, value);
                }
            }
        }
    }
    for (param, value) in &pipeline.constraints {
        let is_shaped = || {
            pipeline
                .measure_of(param)
                .is_some_and(|(buffer, _, own)| own != Measure::Stride && pipeline.shape(buffer).is_some())
        };
        if !crate::affine::params_in([value]).contains(param) && !is_shaped() {
            sizes.insert(param.clone(), Index::from_expr(value));
        }
    }
    // One size may be given in terms of others.
    let resolved = |value: &Index| value.bound(&|_| None, &|param| sizes.get(param).cloned());
    sizes.iter().map(|(name, value)| (name.clone(), resolved(value))).collect()
}
