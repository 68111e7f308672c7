//! Sliding windows: a func that is stored outside a serial loop computes only what the last iteration did not.

use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::{Guard, LoopId, Production};
use crate::schedule::definition::touched;
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::{FuncId, StageId};

/// For each loop that starts early, the funcs that made it so, each with the start that it needs.
pub(super) type WarmUps = FxHashMap<LoopId, Vec<(FuncId, Index)>>;

impl Builder<'_> {
    /// Shrinks `regions`, which has one for each stage.
    pub(super) fn slide(&mut self, production: &mut Production, regions: &mut [Region]) {
        let between = self.nest.between(production.store_site, production.site);
        for (position, &id) in between.iter().enumerate() {
            let inner = &between[position + 1..];
            let Some(dimension) = self.moving_dimension(production, regions, id, inner) else { continue };
            let window = &regions[regions.len() - 1][dimension];
            // A window that moves down is handled as its mirror image.
            let mirrored = |range: &Interval| Interval::new(-&range.max, -&range.min);
            let fresh = if window.min.never_falls(id) {
                self.fresh_part(production, window, id, inner)
            } else if window.max.never_rises(id) {
                self.fresh_part(production, &mirrored(window), id, inner).as_ref().map(mirrored)
            } else {
                None
            };
            if let Some(fresh) = fresh {
                regions.iter_mut().for_each(|region| region[dimension] = fresh.clone());
                self.cover_earlier_stages(production.func, regions, dimension);
                production.slides.push((id, dimension));
            }
        }
    }

    fn moving_dimension(
        &self,
        production: &Production,
        regions: &[Region],
        id: LoopId,
        inner: &[LoopId],
    ) -> Option<usize> {
        let changes_shape = |inner: &LoopId| self.nest.bounds[*inner].range.mentions(id);
        let region = regions.last().filter(|_| !inner.iter().any(changes_shape))?;
        let mut moving = (0..region.len()).filter(|dimension| region[*dimension].mentions(id));
        // A box that stands still is all computed in the first iteration.
        let dimension = moving.next().or(region.len().checked_sub(1)).filter(|_| moving.next().is_none())?;
        // Halide slides a dimension once for each buffer, even if several stages compute into it.
        let copies =
            self.nest.productions_of[production.func].iter().map(|copy| &self.nest.productions[*copy]);
        let copies = copies.filter(|copy| copy.store_site == production.store_site);
        let is_followed = |end: &Index| !end.scales_symbolically(id);
        let may_slide = is_followed(&region[dimension].min)
            && is_followed(&region[dimension].max)
            && copies.chain([production]).flat_map(|copy| &copy.slides).all(|(_, slid)| *slid != dimension);
        let stages = &self.pipeline.funcs[production.func].stages;
        (may_slide && stages.iter().all(|stage| stage.is_pure_in(dimension))).then_some(dimension)
    }

    /// What lies past the previous iteration's window, unless Halide sees that windows never overlap.
    fn fresh_part(
        &mut self,
        production: &Production,
        window: &Interval,
        id: LoopId,
        inner: &[LoopId],
    ) -> Option<Interval> {
        let previous = window.map(|end| end.with(id, &(Index::var(id) - 1)));
        let is_apart =
            (&window.min - &previous.max - 1).max(&previous.min - &window.max - 1).is_non_negative();
        if is_apart && !window.max.has_promise() && !self.spans_inner_loops(production, id) {
            return None;
        }
        let start = self.start_for(production.func, id);
        let early = window
            .max
            .linear_in(id)
            .filter(|(step, _)| *step > 0)
            .map(|(step, rest)| ((window.min.with(id, &start) - rest - 1).divided(step) + 1).min(&start));
        let Some(early) =
            early.filter(|early| *early != start && !inner.iter().any(|inner| early.mentions(*inner)))
        else {
            return Some(Interval::new(
                (start - Index::var(id)).select(&window.min, &(previous.max + 1)),
                &window.max,
            ));
        };
        let first = self.nest.bounds[id].range.min.clone();
        self.nest.bounds[id].range.min = early.min(&first);
        self.warm_ups.entry(id).or_default().push((production.func, early.min(&first)));
        let guard = Guard { condition: Index::var(id) - &first, after: self.nest.rank[production.func] };
        self.nest.bounds[production.site?].guards.push(guard);
        Some(Interval::new((previous.max + 1).max(window.min.with(id, &first)), &window.max))
    }

    /// Halide does not know the extents of a stage's inner loops while it slides, so it cannot tell that tiles are apart.
    fn spans_inner_loops(&self, production: &Production, id: LoopId) -> bool {
        let owner = &self.nest.instances[self.nest.loops[id].instance];
        let fixed = self.nest.outwards(production.site).find(|around| owner.loops.contains(around));
        owner
            .intervals(&owner.body.in_provides, fixed)
            .iter()
            .any(|range| range.mentions(id) && range.min != range.max)
    }

    /// The first iteration in which the func is needed: earlier than the loop's own if a consumer warms up there.
    fn start_for(&self, func: FuncId, id: LoopId) -> Index {
        let mut consumers = self.warm_ups.get(&id).into_iter().flatten().rev();
        let owner = &self.nest.instances[self.nest.loops[id].instance];
        let found = consumers.find(|(consumer, _)| self.depends_on(*consumer, func));
        found.map_or(&owner.ranges[id - owner.loops.start].min, |(_, start)| start).clone()
    }

    fn depends_on(&self, consumer: FuncId, func: FuncId) -> bool {
        let (mut pending, mut seen) = (vec![consumer], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if next == func {
                return true;
            }
            pending.extend(
                self.pipeline
                    .producers(next)
                    .filter(|id| self.nest.rank[*id] >= self.nest.rank[func] && seen.insert(*id)),
            );
        }
        false
    }

    /// A tail that shifts inwards makes a stage store old elements again, so the last stage has to update them again.
    fn cover_earlier_stages(&self, func: FuncId, regions: &mut [Region], dimension: usize) {
        let stored = |(stage, region): (usize, &Region)| {
            let instance = self.instance(0, StageId { func, stage }, region);
            let ranges = instance.intervals(&instance.body.in_provides, None);
            touched(&self.pipeline.definition(instance.stage).site, &ranges).swap_remove(dimension).min
        };
        if let [_, .., _] = regions
            && let Some(least) = regions.iter().enumerate().map(stored).reduce(|a, b| a.min(b))
            && let Some(last) = regions.last_mut()
        {
            last[dimension].min = last[dimension].min.min(least);
        }
    }
}
