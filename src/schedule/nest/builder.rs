//! A nest while it is being built, and the boxes that its funcs ask of those that are still to come.

use rustc_hash::FxHashMap;

use super::demand::{Demand, stage_regions};
use super::tree::{Instance, InstanceId, LoopId, Nest, Production, ProductionId, ReadSource, Turn};
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::steps::{Steps, StoreBody};
use crate::schedule::{Buffer, FuncId, Pipeline, Schedule, StageId};

pub(super) struct NestBuilder<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) schedule: &'a Schedule,
    pub(super) nest: Nest,
    /// For each site that has had a production, what the funcs placed so far ask of the rest: in the end, or by a turn.
    pub(super) demands: FxHashMap<(Option<LoopId>, Option<Turn>), Demand>,
    pub(super) sliding: Sliding,
    /// As `Nest::readers`, for single values of inlined tuples.
    pub(super) element_readers: FxHashMap<ReadSource, Vec<InstanceId>>,
}

/// A production that is not yet in the nest, with the region of each of its stages.
pub(super) type Unplaced = (Production, Vec<Region>);

/// A production that makes a loop start early.
pub(super) struct WarmUp {
    pub(super) production: ProductionId,
    pub(super) func: FuncId,
    pub(super) turn: Turn,
    pub(super) first: Index,
}

#[derive(Default)]
pub(super) struct Sliding {
    /// The funcs whose first window over a loop is skipped, each with the func whose warm-up does that. A first build finds them.
    pub(super) skipped_starts: FxHashMap<(FuncId, LoopId), FuncId>,
    pub(super) warm_ups: FxHashMap<LoopId, Vec<WarmUp>>,
    /// The last turn of any production at each site.
    pub(super) last_turns: FxHashMap<Option<LoopId>, Turn>,
}

impl NestBuilder<'_> {
    /// The box of `func` that one iteration of the site needs: the owner's stores, pushed through the definitions.
    pub(super) fn asked(
        &mut self,
        site: Option<LoopId>,
        func: FuncId,
        until: Option<Turn>,
    ) -> Option<Region> {
        let (nest, pipeline) = (&self.nest, self.pipeline);
        let demand = self.demands.entry((site, until)).or_insert_with(|| {
            let Some(id) = site else { return Demand::of_outputs(nest, pipeline) };
            let (owner, mut demand) = (&nest.instances[nest.loops[id].instance], Demand::default());
            let stored = owner.provided(site);
            let ranges = stored.into_iter().map(|range| Interval::new(range.min, range.max));
            demand.add_stage(nest, pipeline, owner.stage, ranges.collect());
            demand
        });
        while let Some((consumer, region)) = demand.next_above(nest, pipeline, Buffer::Func(func)) {
            let is_inside = |id: &ProductionId| nest.is_within(nest.productions[*id].site, site);
            if nest.productions_of[consumer].iter().any(is_inside) {
                let mut regions =
                    stage_regions(pipeline, consumer, &region, Some(&self.schedule.funcs[consumer]));
                let mut copies = nest.productions_of[consumer].iter().map(|id| &nest.productions[*id]);
                if let Some((turn, here)) = until.zip(copies.find(|copy| copy.site == site)) {
                    here.shrink_until(turn, &mut regions);
                }
                demand.add_func(nest, pipeline, consumer, &regions);
            }
        }
        // Without `until`, the func's demand is taken out, and added again once the func has slid. With it, the demand
        // stays, and reaches the func's producers as any consumer's does.
        let func = Buffer::Func(func);
        if until.is_none() { demand.take(nest, func) } else { demand.get(nest, func) }
    }

    /// A stage with its loops numbered from the next free number, but not yet in the nest.
    pub(super) fn instance(&self, production: ProductionId, stage: StageId, region: &[Interval]) -> Instance {
        let (definition, loops) = (self.pipeline.definition(stage), self.schedule.loops(stage));
        let first = self.nest.loops.len();
        let steps = Steps::new(definition, &self.schedule.funcs[stage.func], loops, region, first);
        Instance {
            stage,
            production,
            loops: first..first + loops.slots.len(),
            ranges: loops.slots.iter().rev().map(|slot| steps.ranges[slot.var].clone()).collect(),
            body: StoreBody::new(definition, &steps),
            steps,
        }
    }
}
