//! A pipeline under a schedule, with the sizes of its inputs and outputs filled in.

mod accesses;
mod collisions;
mod costs;
mod domain;
mod equivalence;
mod explain;
mod hazards;
mod maps;
mod print;
mod question;
mod regions;
mod requirements;
mod storage;
mod stores;
mod window;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

pub(crate) use costs::Costs;
pub(crate) use explain::TailFacts;
pub use stores::NoStores;

use super::index::{Index, Interval, Region, VarId};
use super::nest::{Bounds, Demand, Guard, InstanceId, Nest};
use super::plan::LimitKind;
use super::resolve::Resolved;
use super::steps::Condition;
use super::{Buffer, Finding, FindingKind, FuncId, Measure, Pipeline, Place, Schedule, StageId};
use crate::affine::{Expr, Param};
use crate::solve::Solver;

pub struct Lowered {
    pipeline: Arc<Pipeline>,
    schedule: Arc<Schedule>,
    nest: Nest,
    /// What stands for each `f.dim(0).extent()` and `f.dim(0).min()`.
    sizes: FxHashMap<Param, Index>,
    /// Each loop's variable, which knows its range.
    vars: Vec<Index>,
    /// The nest's bounds, for those sizes.
    bounds: Vec<Bounds>,
    needs: OnceLock<BTreeMap<Buffer, Vec<Region>>>,
}

/// A stage's store in terms of loops alone, for the given sizes.
struct Store {
    variables: Vec<Index>,
    site: Vec<Index>,
    load_conditions: Vec<Condition>,
    store_conditions: Vec<Condition>,
    blends: Vec<Condition>,
}

impl Store {
    /// What has to hold for a new value to be stored.
    fn masks(&self) -> impl Iterator<Item = &Index> {
        self.store_conditions.iter().chain(&self.blends).map(|(condition, _)| condition)
    }

    /// An index over the stage's variables, in terms of loops.
    fn of(&self, index: &Index) -> Index {
        index.substituted(&|var| self.variables.get(var).cloned())
    }
}

impl Lowered {
    /// `schedule` has to be made for `pipeline` as it is now.
    pub fn new(pipeline: Arc<Pipeline>, schedule: Arc<Schedule>) -> Lowered {
        let Resolved { pipeline, schedule, findings } = Resolved::new(pipeline, schedule);
        let (mut nest, sizes) = (Nest::new(&pipeline, &schedule), sizes(&pipeline, &schedule));
        nest.findings.splice(..0, findings);
        let mut lowered = Lowered {
            pipeline,
            schedule,
            nest,
            sizes,
            vars: Vec::new(),
            bounds: Vec::new(),
            needs: OnceLock::new(),
        };
        for id in 0..lowered.nest.loops.len() {
            let range = lowered.sized_range(&lowered.nest.bounds[id].range);
            let ends = (range.min.range().0, range.max.range().1);
            let never_runs = matches!(ends, (Some(least), Some(most)) if least > most);
            lowered.vars.push(if never_runs { Index::var(id) } else { Index::var_in(id, ends) });
            let sized =
                |guard: &Guard| Guard { condition: lowered.sized(&guard.condition), after: guard.after };
            let guards = lowered.nest.bounds[id]
                .guards
                .iter()
                .map(sized)
                .filter(|guard| !guard.condition.is_non_negative());
            let guards = guards.collect();
            let promises =
                lowered.nest.bounds[id].promises.iter().map(|promise| lowered.sized(promise)).collect();
            lowered.bounds.push(Bounds { range, guards, promises });
        }
        lowered
    }

    /// What is illegal, out of bounds or wrong, beyond what [`Schedule::apply`] said.
    pub fn findings(&self, solver: &Solver) -> Vec<Finding> {
        self.checked(solver).0
    }

    /// The findings, and whether they are the same whatever the solver's budget.
    pub(crate) fn checked(&self, solver: &Solver) -> (Vec<Finding>, bool) {
        let (requirements, (hazards, has_asked)) = (self.requirements(solver), self.hazards(solver));
        let is_final = !has_asked && requirements.iter().all(|finding| finding.kind != FindingKind::Requires);
        (
            [self.nest.findings.clone(), self.overflow().into_iter().collect(), requirements, hazards]
                .concat(),
            is_final,
        )
    }

    fn overflow(&self) -> Option<Finding> {
        let is_invalid = |own: &Bounds| own.range.min.is_invalid() || own.range.max.is_invalid();
        let stage =
            self.nest.instances[self.nest.loops[self.bounds.iter().position(is_invalid)?].instance].stage;
        let message = format!(
            "the loop bounds of `{}` do not fit in 64 bits, or are too large to follow",
            self.pipeline.stage_name(stage)
        );
        Some(Finding::new(FindingKind::Limit, Place::Definition(stage), message))
    }

    /// In how many places the func is computed: none if it is inlined.
    pub(crate) fn copies(&self, func: FuncId) -> usize {
        self.nest.productions_of[func].len()
    }

    /// Whether every func has its place: none is illegal, and none was given up on.
    pub fn is_complete(&self) -> bool {
        let is_left_out = |func: &usize| self.nest.uncertain.contains(&Buffer::Func(*func));
        !self.nest.order.iter().any(is_left_out)
            && !self.nest.findings.iter().any(Finding::is_illegal)
            && self.overflow().is_none()
    }

    pub(crate) fn is_certain(&self, buffer: Buffer) -> bool {
        !self.nest.uncertain.contains(&buffer)
    }

    /// For an index over the nest's loops.
    fn sized(&self, index: &Index) -> Index {
        index.bound(&|var| self.vars.get(var).cloned(), &|param| self.sizes.get(param).cloned())
    }

    fn sized_range(&self, range: &Interval) -> Interval {
        range.map(|end| self.sized(end))
    }

    fn sized_region(&self, region: &[Interval]) -> Region {
        region.iter().map(|range| self.sized_range(range)).collect()
    }

    /// For an index over a stage's own variables.
    fn with_sizes(&self, index: &Index) -> Index {
        index.bound(&|_| None, &|param| self.sizes.get(param).cloned())
    }

    /// An index over a stage's variables in terms of its loops, with a variable for each piece of data.
    fn at_loops(&self, store: &Store, index: &Index) -> Index {
        store.of(&self.with_sizes(index)).with_data_as(&|id| question::DATA + id)
    }

    /// With a variable for each piece of data in the element that it stores to.
    fn store_with_data(&self, instance: InstanceId) -> Store {
        let store = self.store(instance);
        let site = store.site.iter().map(|index| index.with_data_as(&|id| question::DATA + id)).collect();
        Store { site, ..store }
    }

    fn store(&self, instance: InstanceId) -> Store {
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
    fn needed(&self, buffer: Buffer, stage: usize) -> Option<Region> {
        let needs = self.needs.get_or_init(|| Demand::needs(&self.nest, &self.pipeline));
        Some(self.sized_region(needs.get(&buffer)?.get(stage)?))
    }

    /// The first copy of a stage.
    fn instance_of(&self, stage: StageId) -> Option<InstanceId> {
        let production = self.nest.productions_of[stage.func]
            .first()
            .filter(|_| self.is_certain(Buffer::Func(stage.func)))?;
        Some(self.nest.productions[*production].stages.start + stage.stage)
    }

    /// A loop's name as seen from a stage: those of other funcs have the func's name in front.
    fn loop_name(&self, id: VarId, from: InstanceId) -> String {
        match self.nest.loops.get(id) {
            Some(found) if found.instance == from => found.name.to_string(),
            Some(found) => format!("{}.{}", self.pipeline.funcs[self.nest.owner(id)].name, found.name),
            None => "?".to_owned(),
        }
    }
}

fn sizes(pipeline: &Pipeline, schedule: &Schedule) -> FxHashMap<Param, Index> {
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
