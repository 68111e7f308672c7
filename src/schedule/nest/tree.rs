//! The parts of a nest. It is a flat arena with links to parents, so no depth of nesting recurses.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::schedule::definition::Definition;
use crate::schedule::fusion::Fusions;
use crate::schedule::index::{Index, Interval, Limit, Region, VarId};
use crate::schedule::steps::{Steps, StoreBody};
use crate::schedule::{Buffer, Finding, FuncId, LoopKind, Name, OUTERMOST, StageId};

/// A position in [`Nest::loops`], which is also the number of the loop's variable.
pub(in crate::schedule) type LoopId = VarId;
pub(in crate::schedule) type ProductionId = usize;
pub(in crate::schedule) type InstanceId = usize;
/// A buffer, or one value of an inlined tuple: the others are not computed with it.
pub(in crate::schedule) type ReadSource = (Buffer, Option<usize>);

#[derive(Debug, Default)]
pub(in crate::schedule) struct Nest {
    /// Each comes after its parent.
    pub(in crate::schedule) loops: Vec<Loop>,
    pub(in crate::schedule) bounds: Vec<Bounds>,
    pub(in crate::schedule) productions: Vec<Production>,
    pub(in crate::schedule) instances: Vec<Instance>,
    /// The productions at root, last to run first.
    pub(in crate::schedule) root: Vec<ProductionId>,
    /// The funcs in the order in which they run.
    pub(in crate::schedule) order: Vec<FuncId>,
    /// For each func, one more than its position in `order`.
    pub(in crate::schedule) rank: Vec<usize>,
    pub(in crate::schedule) is_inlined: Vec<bool>,
    pub(in crate::schedule) productions_of: Vec<Vec<ProductionId>>,
    /// The stages that load from each buffer, themselves or through inlined funcs.
    pub(in crate::schedule) readers: FxHashMap<Buffer, Vec<InstanceId>>,
    /// What is left out, because its schedule or that of a consumer is illegal or not understood.
    pub(in crate::schedule) uncertain: FxHashSet<Buffer>,
    pub(in crate::schedule) findings: Vec<Finding>,
    pub(in crate::schedule) fusions: Fusions,
    /// The funcs that several stages read in one loop which they share. Halide computes such a func once for all of them,
    /// and here each has its own production.
    pub(in crate::schedule) counted_twice: Vec<FuncId>,
}

#[derive(Debug)]
pub(in crate::schedule) struct Loop {
    pub(in crate::schedule) parent: Option<LoopId>,
    pub(in crate::schedule) instance: InstanceId,
    pub(in crate::schedule) name: Name,
    /// Whether a directive can name it.
    pub(in crate::schedule) is_writable: bool,
    pub(in crate::schedule) kind: LoopKind,
    pub(in crate::schedule) marked_by: Option<usize>,
    /// What is computed at the top of its body, last to run first.
    pub(in crate::schedule) productions: Vec<ProductionId>,
}

impl Loop {
    pub(in crate::schedule) fn is_hidden(&self) -> bool {
        &*self.name == OUTERMOST
    }
}

/// Which iterations of a loop run: its range, and the conditions at the top of its body.
#[derive(Clone, Debug)]
pub(in crate::schedule) struct Bounds {
    pub(in crate::schedule) range: Interval,
    pub(in crate::schedule) guards: Vec<Guard>,
    /// What `PredicateStores` promises here. Halide's boxes rely on it, though nothing is skipped.
    pub(in crate::schedule) promises: Vec<Index>,
}

#[derive(Clone, Debug)]
pub(in crate::schedule) struct Guard {
    pub(in crate::schedule) condition: Index,
    /// It skips only the funcs of a higher rank. That is 0 for the guard of a tail, and the sliding func's for a warm-up.
    pub(in crate::schedule) after: usize,
}

/// One place where a func is computed.
#[derive(Debug)]
pub(in crate::schedule) struct Production {
    pub(in crate::schedule) func: FuncId,
    pub(in crate::schedule) site: Option<LoopId>,
    pub(in crate::schedule) store_site: Option<LoopId>,
    /// Where its memory is allocated: the store site, unless that is hoisted.
    pub(in crate::schedule) hoist_site: Option<LoopId>,
    /// What its consumers ask for, before `bound`, alignment and sliding.
    pub(in crate::schedule) asked: Region,
    pub(in crate::schedule) stages: Range<InstanceId>,
    /// Outermost loop first.
    pub(in crate::schedule) slides: Vec<Slide>,
    /// A func that runs before it, and that Halide slides first. That one's guard may then cover this one's warm-up.
    pub(in crate::schedule) overtaken_by: Option<FuncId>,
}

impl Production {
    /// The regions that producers are asked for. The last stage may also redo kept elements, but that part is left out.
    pub(super) fn fresh_regions<'a>(&self, regions: &'a [Region]) -> Cow<'a, [Region]> {
        let mut fresh = Cow::Borrowed(regions);
        for slide in self.slides.iter().filter(|_| regions.len() > 1) {
            fresh.to_mut()[regions.len() - 1][slide.dimension] = regions[0][slide.dimension].clone();
        }
        fresh
    }

    /// Applies the slides that Halide has made by then.
    pub(super) fn shrink_until(&self, turn: Turn, regions: &mut [Region]) {
        for slide in self.slides.iter().filter(|slide| slide.turn <= turn) {
            regions.iter_mut().for_each(|region| slide.shrink(region));
        }
    }
}

/// When Halide comes to a slide. It takes outer loops first, and at each the funcs that are stored furthest in.
/// Among equals, consumers go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Turn(pub(super) LoopId, pub(super) Reverse<Option<LoopId>>);

#[derive(Debug)]
pub(in crate::schedule) struct Slide {
    pub(in crate::schedule) over: LoopId,
    pub(in crate::schedule) dimension: usize,
    pub(super) turn: Turn,
    pub(in crate::schedule) moves_up: bool,
    pub(in crate::schedule) floor: Option<Floor>,
    /// Whether the window moves by the same amount in each iteration.
    pub(in crate::schedule) is_even: bool,
    /// Where the fresh part begins, on the side that the window leaves behind.
    pub(super) start: Index,
    /// If it has no warm-up, and is computed whole in the first iteration instead: the window's leading end, one
    /// iteration before the loop starts.
    pub(super) whole_above: Option<Index>,
}

/// A level up to which Halide 21 wrongly takes a window to be computed already when its loop starts.
#[derive(Debug)]
pub(in crate::schedule) struct Floor {
    /// Negated for a window that moves down.
    pub(in crate::schedule) level: Index,
    pub(in crate::schedule) cause: FloorCause,
    /// If not, whether Halide goes wrong depends on its simplifier.
    pub(in crate::schedule) is_sure: bool,
}

#[derive(Debug)]
pub(in crate::schedule) enum FloorCause {
    /// The window's far end is `max(moving, level)`, as that of `f(max(x - 1, 0)) + f(x)` is. Halide warms it up as if there
    /// were only this moving part.
    Clamp(Index),
    /// The window is computed whole in the loop's first iteration. The warm-up of this other func then adds iterations before
    /// that one, and its guard skips the window in them.
    SkippedStart(FuncId),
}

impl Slide {
    pub(super) fn shrink(&self, region: &mut [Interval]) {
        region[self.dimension] = self.starting_at(&region[self.dimension], &self.start);
    }

    pub(super) fn starting_at(&self, range: &Interval, start: &Index) -> Interval {
        if self.moves_up { Interval::new(start, &range.max) } else { Interval::new(&range.min, start) }
    }
}

/// One stage of a production.
#[derive(Debug)]
pub(in crate::schedule) struct Instance {
    pub(in crate::schedule) stage: StageId,
    pub(in crate::schedule) production: ProductionId,
    /// Outermost first.
    pub(in crate::schedule) loops: Range<LoopId>,
    /// Of those loops, before any of them starts early to warm a window up.
    pub(in crate::schedule) ranges: Vec<Interval>,
    pub(in crate::schedule) steps: Steps,
    pub(in crate::schedule) body: StoreBody,
}

impl Instance {
    pub(in crate::schedule) fn innermost(&self) -> LoopId {
        self.loops.end - 1
    }

    /// The intervals of the stage's variables as its store sees them, when the loops inside `fixed` run and the others
    /// stand still.
    pub(in crate::schedule) fn provided(&self, fixed: Option<LoopId>) -> Vec<Interval> {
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
    pub(super) fn intervals(
        &self,
        ranges: &[Interval],
        indices: &[Index],
        fixed: Option<LoopId>,
    ) -> Vec<Interval> {
        let running = |var: VarId| {
            let runs = self.loops.contains(&var) && fixed.is_none_or(|fixed| var > fixed);
            runs.then(|| &ranges[var - self.loops.start]).map(|range| Interval::new(&range.min, &range.max))
        };
        let lets = self
            .body
            .through_lets(|value, lets| value.interval(&|var| lets.get(var).or_else(|| running(var))));
        indices.iter().map(|index| index.interval(&|var| lets.get(var).or_else(|| running(var)))).collect()
    }

    /// Narrows the ranges of the stage's variables by the conditions of `where` that Halide can use after splitting.
    ///
    /// `r.x < r.y` narrows each of the two that is still a loop. `r < 5` narrows `r` also if that is `ro * 4 + ri`, but not
    /// after a fuse.
    pub(super) fn narrowed(&self, definition: &Definition, mut ranges: Vec<Interval>) -> Vec<Interval> {
        let is_seen = |guard: &Index, var: VarId| {
            let is_loop = self.steps.var(var).vars().iter().all(|id| self.loops.contains(id));
            let is_sum = || {
                let value = self.expander()(&self.steps.var(var)).bound(&|_| None, &|_| None);
                value
                    .vars()
                    .into_iter()
                    .filter(|id| self.loops.contains(id))
                    .all(|id| value.linear_in(id).is_some())
            };
            is_loop || guard.vars()[..] == [var] && is_sum()
        };
        definition.narrow_by(&mut ranges, is_seen);
        definition.narrow_by_remainders(&mut ranges, is_seen);
        ranges
    }

    /// Writes the lets into an index, so that only loops are left.
    pub(in crate::schedule) fn expander(&self) -> impl Fn(&Index) -> Index + use<> {
        let lets = self.body.through_lets(|value, lets| value.substituted(&|var| lets.get(var)));
        move |index| index.substituted(&|var| lets.get(var))
    }
}

impl Nest {
    /// The loop and those around it, innermost first.
    pub(in crate::schedule) fn outwards(&self, from: Option<LoopId>) -> impl Iterator<Item = LoopId> + Clone {
        std::iter::successors(from, |inner| self.loops[*inner].parent)
    }

    /// Whether `inner` is `outer` or lies in it. `None` is root.
    pub(in crate::schedule) fn is_within(&self, inner: Option<LoopId>, outer: Option<LoopId>) -> bool {
        outer.is_none_or(|outer| self.outwards(inner).take_while(|id| *id >= outer).any(|id| id == outer))
    }

    /// The loop that `compute_with` makes this one follow.
    pub(in crate::schedule) fn leading_loop(&self, id: LoopId) -> Option<LoopId> {
        let own = &self.instances[self.loops[id].instance];
        let pair = self
            .fusions
            .pairs
            .iter()
            .find(|pair| pair.follower == own.stage && pair.shared > id - own.loops.start)?;
        self.counterpart(id, pair.leader)
    }

    /// The loops that `compute_with` makes one with this one, itself among them.
    pub(in crate::schedule) fn loops_shared_with(&self, id: LoopId) -> impl Iterator<Item = LoopId> {
        let own = &self.instances[self.loops[id].instance];
        self.fusions
            .sharing(own.stage, id - own.loops.start)
            .into_iter()
            .filter_map(move |stage| self.counterpart(id, stage))
    }

    /// The loop of another stage at the same site that is as deep in its stage.
    fn counterpart(&self, id: LoopId, stage: StageId) -> Option<LoopId> {
        let (own, site) = (&self.instances[self.loops[id].instance], self.site_of(self.loops[id].instance));
        let production = self.productions_of[stage.func]
            .iter()
            .map(|copy| &self.productions[*copy])
            .find(|copy| copy.site == site)?;
        Some(self.instances.get(production.stages.start + stage.stage)?.loops.start + (id - own.loops.start))
    }

    /// Whether `compute_at(owner, name)` can mean this loop: it is that func's, or is shared with it.
    pub(super) fn answers_to(&self, id: LoopId, owner: FuncId, name: &Name) -> bool {
        let own = &self.instances[self.loops[id].instance];
        let is_shared =
            || self.fusions.sharing(own.stage, id - own.loops.start).iter().any(|stage| stage.func == owner);
        self.loops[id].name == *name && (own.stage.func == owner || is_shared())
    }

    /// The copies of a func that compute into the same buffer as this one, itself among them.
    pub(in crate::schedule) fn sharing_buffer(&self, own: &Production) -> impl Iterator<Item = &Production> {
        let copies = self.productions_of[own.func].iter().map(|copy| &self.productions[*copy]);
        copies.filter(|copy| copy.store_site == own.store_site)
    }

    /// A loop's range before it starts early to warm a window up.
    pub(super) fn first_range(&self, id: LoopId) -> &Interval {
        let owner = &self.instances[self.loops[id].instance];
        &owner.ranges[id - owner.loops.start]
    }

    pub(in crate::schedule) fn owner(&self, id: LoopId) -> FuncId {
        self.instances[self.loops[id].instance].stage.func
    }

    pub(in crate::schedule) fn readers(&self, buffer: Buffer) -> &[InstanceId] {
        self.readers.get(&buffer).map_or(&[], Vec::as_slice)
    }

    pub(in crate::schedule) fn instances_of(&self, func: FuncId) -> impl Iterator<Item = InstanceId> {
        self.productions_of[func].iter().flat_map(|production| self.productions[*production].stages.clone())
    }

    pub(in crate::schedule) fn site_of(&self, instance: InstanceId) -> Option<LoopId> {
        self.productions[self.instances[instance].production].site
    }

    /// The loops inside the store level, down to the compute level, outermost first.
    pub(in crate::schedule) fn between(
        &self,
        store_site: Option<LoopId>,
        site: Option<LoopId>,
    ) -> Vec<LoopId> {
        let inside = self.outwards(site).take_while(|id| Some(*id) != store_site);
        let mut loops: Vec<LoopId> = inside.filter(|id| !self.loops[*id].is_hidden()).collect();
        loops.reverse();
        loops
    }
}
