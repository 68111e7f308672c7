//! The loop nest of a whole pipeline, as Halide builds it: before the sizes of inputs and outputs are known.
//!
//! It is a flat arena with links to parents, so no depth of nesting recurses. A loop's number is also its variable's.

mod build;
mod demand;
mod legality;
mod place;
mod slide;
mod unbounded;

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use demand::Demand;
pub(super) use slide::Slide;

use super::definition::Definition;
use super::index::{Index, Interval, Limit, Region, VarId};
use super::steps::{Body, Steps};
use super::{Buffer, Finding, FuncId, LoopKind, Name, OUTERMOST, StageId};

pub(super) type LoopId = VarId;
pub(super) type ProductionId = usize;
pub(super) type InstanceId = usize;
/// A buffer, or one value of an inlined tuple: the others are not computed with it.
pub(super) type Source = (Buffer, Option<usize>);

#[derive(Debug, Default)]
pub(super) struct Nest {
    /// Each comes after its parent.
    pub(super) loops: Vec<Loop>,
    pub(super) bounds: Vec<Bounds>,
    pub(super) productions: Vec<Production>,
    pub(super) instances: Vec<Instance>,
    /// The productions at root, last to run first.
    pub(super) root: Vec<ProductionId>,
    /// The funcs in the order in which they run.
    pub(super) order: Vec<FuncId>,
    /// For each func, one more than its position in `order`.
    pub(super) rank: Vec<usize>,
    pub(super) is_inlined: Vec<bool>,
    pub(super) productions_of: Vec<Vec<ProductionId>>,
    /// The stages that load from each buffer, themselves or through inlined funcs.
    pub(super) readers: FxHashMap<Buffer, Vec<InstanceId>>,
    /// What is left out, because its schedule or that of a consumer is illegal or not understood.
    pub(super) uncertain: FxHashSet<Buffer>,
    pub(super) findings: Vec<Finding>,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub(super) parent: Option<LoopId>,
    pub(super) instance: InstanceId,
    pub(super) name: Name,
    /// Whether a directive can name it.
    pub(super) is_writable: bool,
    pub(super) kind: LoopKind,
    pub(super) marked_by: Option<usize>,
    /// What is computed at the top of its body, last to run first.
    pub(super) productions: Vec<ProductionId>,
}

impl Loop {
    pub(super) fn is_hidden(&self) -> bool {
        &*self.name == OUTERMOST
    }
}

/// Which iterations of a loop run.
#[derive(Clone, Debug)]
pub(super) struct Bounds {
    pub(super) range: Interval,
    pub(super) guards: Vec<Guard>,
    /// What `PredicateStores` promises here. Halide's boxes rely on it, though nothing is skipped.
    pub(super) promises: Vec<Index>,
}

#[derive(Clone, Debug)]
pub(super) struct Guard {
    pub(super) condition: Index,
    /// It covers the funcs of higher rank than this: 0 for all, or that of a func whose window is warming up.
    pub(super) after: usize,
}

/// One place where a func is computed.
#[derive(Debug)]
pub(super) struct Production {
    pub(super) func: FuncId,
    pub(super) site: Option<LoopId>,
    pub(super) store_site: Option<LoopId>,
    /// What its consumers ask for, before `bound`, alignment and sliding.
    pub(super) asked: Region,
    pub(super) stages: Range<InstanceId>,
    /// Outermost loop first.
    pub(super) slides: Vec<Slide>,
    /// A func that runs before it, and that Halide slides first. That one's guard may then cover this one's warm-up.
    pub(super) overtaken_by: Option<FuncId>,
}

/// One stage of a production.
#[derive(Debug)]
pub(super) struct Instance {
    pub(super) stage: StageId,
    pub(super) production: ProductionId,
    /// Outermost first.
    pub(super) loops: Range<LoopId>,
    /// Of those loops, before any of them starts early to warm a window up.
    pub(super) ranges: Vec<Interval>,
    pub(super) steps: Steps,
    pub(super) body: Body,
}

impl Instance {
    pub(super) fn innermost(&self) -> LoopId {
        self.loops.end - 1
    }

    /// The intervals of the stage's variables as its store sees them, when the loops inside `fixed` run and the others
    /// stand still.
    pub(super) fn provided(&self, fixed: Option<LoopId>) -> Vec<Interval> {
        let conditions = self.body.store_conditions.iter();
        let mut ranges = Cow::Borrowed(&self.ranges[..]);
        // Halide takes a predicate one loop at a time, so it helps only where there is a single, partial tile.
        for (condition, _) in conditions.filter(|(_, reshape)| !self.body.promising.contains(reshape)) {
            let condition = self.expander()(condition);
            for (position, id) in self.loops.clone().enumerate() {
                if let Some(Limit::AtMost(end)) = condition.solved_for(id) {
                    let most = self.intervals(&self.ranges, &[end], fixed).swap_remove(0).max;
                    ranges.to_mut()[position].max = ranges[position].max.min(most);
                }
            }
        }
        self.intervals(&ranges, &self.body.in_provides, fixed)
    }

    /// As `provided`, for any indices over its lets, and with these ranges for its loops.
    fn intervals(&self, ranges: &[Interval], indices: &[Index], fixed: Option<LoopId>) -> Vec<Interval> {
        let running = |var: VarId| {
            let runs = self.loops.contains(&var) && fixed.is_none_or(|fixed| var > fixed);
            runs.then(|| &ranges[var - self.loops.start]).map(|range| Interval::new(&range.min, &range.max))
        };
        let lets = self
            .body
            .through_lets(|value, lets| value.interval(&|var| lets.get(var).or_else(|| running(var))));
        indices.iter().map(|index| index.interval(&|var| lets.get(var).or_else(|| running(var)))).collect()
    }

    /// The intervals of the stage's variables within those conditions of `where` that Halide still sees through once
    /// the lets are written in: those on loops, and those on one variable that is a sum of loops.
    fn narrowed(&self, definition: &Definition, mut ranges: Vec<Interval>) -> Vec<Interval> {
        let is_seen = |guard: &Index| {
            let vars = guard.vars();
            let is_loop = |var: &VarId| self.steps.var(*var).vars().iter().all(|id| self.loops.contains(id));
            let is_sum = |var: VarId| {
                let value = self.expander()(&self.steps.var(var)).bound(&|_| None, &|_| None);
                value
                    .vars()
                    .into_iter()
                    .filter(|id| self.loops.contains(id))
                    .all(|id| value.linear_in(id).is_some())
            };
            vars.iter().all(is_loop) || matches!(vars[..], [only] if is_sum(only))
        };
        definition.narrow_by(&mut ranges, is_seen);
        definition.narrow_by_remainders(&mut ranges, is_seen);
        ranges
    }

    /// Writes the lets into an index, so that only loops are left.
    pub(super) fn expander(&self) -> impl Fn(&Index) -> Index + use<> {
        let lets = self.body.through_lets(|value, lets| value.substituted(&|var| lets.get(var)));
        move |index| index.substituted(&|var| lets.get(var))
    }
}

impl Nest {
    /// The loop and those around it, innermost first.
    pub(super) fn outwards(&self, from: Option<LoopId>) -> impl Iterator<Item = LoopId> + Clone {
        std::iter::successors(from, |inner| self.loops[*inner].parent)
    }

    /// Whether `inner` is `outer` or lies in it. `None` is root.
    pub(super) fn is_within(&self, inner: Option<LoopId>, outer: Option<LoopId>) -> bool {
        outer.is_none_or(|outer| self.outwards(inner).take_while(|id| *id >= outer).any(|id| id == outer))
    }

    /// The copies of a func that compute into the same buffer as this one, itself among them.
    pub(super) fn sharing_buffer(&self, own: &Production) -> impl Iterator<Item = &Production> {
        let copies = self.productions_of[own.func].iter().map(|copy| &self.productions[*copy]);
        copies.filter(|copy| copy.store_site == own.store_site)
    }

    /// A loop's range before it starts early to warm a window up.
    fn first_range(&self, id: LoopId) -> &Interval {
        let owner = &self.instances[self.loops[id].instance];
        &owner.ranges[id - owner.loops.start]
    }

    pub(super) fn owner(&self, id: LoopId) -> FuncId {
        self.instances[self.loops[id].instance].stage.func
    }

    pub(super) fn readers(&self, buffer: Buffer) -> &[InstanceId] {
        self.readers.get(&buffer).map_or(&[], Vec::as_slice)
    }

    pub(super) fn instances_of(&self, func: FuncId) -> impl Iterator<Item = InstanceId> {
        self.productions_of[func].iter().flat_map(|production| self.productions[*production].stages.clone())
    }

    pub(super) fn site_of(&self, instance: InstanceId) -> Option<LoopId> {
        self.productions[self.instances[instance].production].site
    }

    /// The loops inside the store level, down to the compute level, outermost first.
    pub(super) fn between(&self, store_site: Option<LoopId>, site: Option<LoopId>) -> Vec<LoopId> {
        let inside = self.outwards(site).take_while(|id| Some(*id) != store_site);
        let mut loops: Vec<LoopId> = inside.filter(|id| !self.loops[*id].is_hidden()).collect();
        loops.reverse();
        loops
    }
}
