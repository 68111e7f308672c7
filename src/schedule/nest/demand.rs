//! Boxes on their way from consumers to producers, func by func.

use std::collections::BTreeMap;

use super::tree::{InstanceId, LoopId, Nest, ReadSource};
use crate::schedule::definition::{BufferRead, hull, touched};
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::plan::FuncPlan;
use crate::schedule::{Buffer, FuncId, Pipeline, StageId};

/// What is asked of each source so far, by rank, so that the func that runs last is at the end.
#[derive(Default)]
pub(in crate::schedule) struct Demand {
    boxes: BTreeMap<(usize, ReadSource), Region>,
    /// Halide decides what funcs compute from their indices as written. It simplifies them before it sizes buffers.
    is_simplified: bool,
}

impl Demand {
    pub(super) fn of_outputs(nest: &Nest, pipeline: &Pipeline) -> Demand {
        let entry = |buffer| ((nest.rank_of(buffer), (buffer, None)), pipeline.unsized_region(buffer));
        Demand { boxes: pipeline.outputs().map(Buffer::Func).map(entry).collect(), is_simplified: false }
    }

    /// Adds what a stage reads of others while its variables stay in `ranges`, as far as `where` lets them.
    pub(super) fn add_stage(
        &mut self,
        nest: &Nest,
        pipeline: &Pipeline,
        stage: StageId,
        mut ranges: Vec<Interval>,
    ) {
        pipeline.definition(stage).narrow(&mut ranges);
        self.add_reads(nest, pipeline, stage, None, &ranges);
    }

    fn add_reads(
        &mut self,
        nest: &Nest,
        pipeline: &Pipeline,
        stage: StageId,
        element: Option<usize>,
        ranges: &[Interval],
    ) {
        let reads = pipeline.definition(stage).reads.iter();
        for read in reads.filter(|read| read.buffer != Buffer::Func(stage.func) && read.is_in(element)) {
            let region = if self.is_simplified && read.index.iter().any(Index::has_select) {
                touched(&read.index.iter().map(Index::with_selects_as_extremes).collect::<Vec<_>>(), ranges)
            } else {
                touched(&read.index, ranges)
            };
            self.boxes
                .entry((nest.rank_of(read.buffer), nest.source(pipeline, read)))
                .and_modify(|known| *known = hull(known, &region))
                .or_insert(region);
        }
    }

    /// Adds what a func reads, given the region of each of its stages.
    pub(super) fn add_func(&mut self, nest: &Nest, pipeline: &Pipeline, func: FuncId, regions: &[Region]) {
        for (stage, region) in regions.iter().enumerate() {
            let stage = StageId { func, stage };
            self.add_stage(nest, pipeline, stage, pipeline.definition(stage).ranges(region));
        }
    }

    /// Takes the last func that runs after `buffer` and is not inlined. Those that are pass their boxes on.
    pub(super) fn next_above(
        &mut self,
        nest: &Nest,
        pipeline: &Pipeline,
        buffer: Buffer,
    ) -> Option<(FuncId, Region)> {
        loop {
            let last = self.boxes.last_entry().filter(|last| last.key().0 > nest.rank_of(buffer))?;
            let ((_, (Buffer::Func(func), element)), region) = last.remove_entry() else { return None };
            if !nest.is_inlined[func] {
                return Some((func, region));
            }
            self.add_inlined(nest, pipeline, func, element, &region);
        }
    }

    fn add_inlined(
        &mut self,
        nest: &Nest,
        pipeline: &Pipeline,
        func: FuncId,
        element: Option<usize>,
        region: &Region,
    ) {
        let stage = StageId { func, stage: 0 };
        self.add_reads(nest, pipeline, stage, element, &pipeline.definition(stage).ranges(region));
    }

    /// Over all values of a tuple.
    pub(super) fn get(&self, nest: &Nest, buffer: Buffer) -> Option<Region> {
        let key = |element| (nest.rank_of(buffer), (buffer, element));
        self.boxes
            .range(key(None)..=key(Some(usize::MAX)))
            .map(|(_, region)| region.clone())
            .reduce(|a, b| hull(&a, &b))
    }

    /// For a func that is not inlined.
    pub(super) fn take(&mut self, nest: &Nest, buffer: Buffer) -> Option<Region> {
        self.boxes.remove(&(nest.rank_of(buffer), (buffer, None)))
    }

    /// What the outputs need of every buffer by the definitions alone.
    pub(in crate::schedule) fn needs(nest: &Nest, pipeline: &Pipeline) -> BTreeMap<Buffer, Vec<Region>> {
        let (mut demand, mut needs) = (Demand::of_outputs(nest, pipeline), BTreeMap::<_, Vec<Region>>::new());
        demand.is_simplified = true;
        while let Some(((_, (buffer, element)), region)) = demand.boxes.pop_last() {
            let regions = match buffer {
                Buffer::Input(_) => vec![region],
                Buffer::Func(func) if nest.is_inlined[func] => {
                    demand.add_inlined(nest, pipeline, func, element, &region);
                    vec![needs.get(&buffer).map_or_else(|| region.clone(), |other| hull(&other[0], &region))]
                }
                Buffer::Func(func) => {
                    let regions = stage_regions(pipeline, func, &region, None);
                    demand.add_func(nest, pipeline, func, &regions);
                    regions
                }
            };
            needs.insert(buffer, regions);
        }
        needs
    }
}

/// The region of each stage: an earlier one also covers what later ones read of the func.
pub(super) fn stage_regions(
    pipeline: &Pipeline,
    func: FuncId,
    asked: &Region,
    plan: Option<&FuncPlan>,
) -> Vec<Region> {
    let stages = &pipeline.funcs[func].stages;
    let (mut needed, mut regions) = (asked.clone(), Vec::with_capacity(stages.len()));
    for definition in stages.iter().rev() {
        let mut region = needed.clone();
        plan.inspect(|plan| plan.limit(&mut region));
        for read in definition.reads_of(Buffer::Func(func)) {
            let mut ranges = definition.ranges(&region);
            definition.narrow(&mut ranges);
            for (dimension, range) in touched(&read.index, &ranges).iter().enumerate() {
                if !stages.iter().all(|stage| stage.is_pure_in(dimension)) {
                    needed[dimension] = needed[dimension].hull(range);
                }
            }
        }
        regions.push(region);
    }
    regions.reverse();
    regions
}

impl Nest {
    pub(in crate::schedule) fn rank_of(&self, buffer: Buffer) -> usize {
        if let Buffer::Func(func) = buffer { self.rank[func] } else { 0 }
    }

    pub(in crate::schedule) fn source(&self, pipeline: &Pipeline, read: &BufferRead) -> ReadSource {
        let is_apart =
            matches!(read.buffer, Buffer::Func(func) if self.is_inlined[func] && pipeline.elements(func) > 1);
        (read.buffer, is_apart.then_some(read.element))
    }

    /// The box that a stage stores to while the loops inside `fixed` run.
    pub(in crate::schedule) fn stored(
        &self,
        pipeline: &Pipeline,
        instance: InstanceId,
        fixed: Option<LoopId>,
    ) -> Region {
        let instance = &self.instances[instance];
        let definition = pipeline.definition(instance.stage);
        touched(&definition.site, &instance.narrowed(definition, instance.provided(fixed)))
    }

    /// The box of `buffer` that a stage loads from, itself or through inlined funcs, while the loops inside `fixed` run.
    pub(in crate::schedule) fn loaded(
        &self,
        pipeline: &Pipeline,
        instance: InstanceId,
        fixed: Option<LoopId>,
        buffer: Buffer,
    ) -> Option<Region> {
        let instance = &self.instances[instance];
        let definition = pipeline.definition(instance.stage);
        let ranges = |variables: &[_]| {
            instance.narrowed(definition, instance.intervals(&instance.ranges, variables, fixed))
        };
        if buffer == Buffer::Func(instance.stage.func) {
            let reads = definition
                .reads_of(buffer)
                .map(|read| touched(&read.index, &ranges(&instance.body.in_calls)));
            let blends =
                instance.body.in_blends.iter().map(|variables| touched(&definition.site, &ranges(variables)));
            return reads.chain(blends).reduce(|a, b| hull(&a, &b));
        }
        let mut demand = Demand { is_simplified: true, ..Demand::default() };
        demand.add_reads(self, pipeline, instance.stage, None, &ranges(&instance.body.in_calls));
        while demand.next_above(self, pipeline, buffer).is_some() {}
        demand.get(self, buffer)
    }

    /// The box of `buffer` that one store needs through the funcs that are computed in its stage's loops, over the
    /// stage's variables.
    pub(in crate::schedule) fn reach(
        &self,
        pipeline: &Pipeline,
        instance: InstanceId,
        buffer: Buffer,
    ) -> Option<Region> {
        let (instance, mut direct) = (&self.instances[instance], Demand::default());
        let variables = 0..pipeline.definition(instance.stage).variables.len();
        let point: Region = variables.map(|var| Interval::point(Index::var(var))).collect();
        direct.add_reads(self, pipeline, instance.stage, None, &point);
        let mut demand = Demand::default();
        while let Some((func, region)) =
            direct.next_above(self, pipeline, buffer).or_else(|| demand.next_above(self, pipeline, buffer))
        {
            let mut sites = self.productions_of[func].iter().map(|id| self.productions[*id].site);
            if sites.any(|site| self.is_within(site, Some(instance.loops.start))) {
                demand.add_func(self, pipeline, func, &stage_regions(pipeline, func, &region, None));
            }
        }
        demand.get(self, buffer)
    }
}
