//! Builds the nest from the outputs back: each func is placed, asked for its box, and given its loops.

use rustc_hash::FxHashMap;

use super::demand::stage_regions;
use super::slide::WarmUps;
use super::{
    Bounds, Demand, Guard, Instance, InstanceId, Loop, LoopId, Nest, Production, ProductionId, legality,
};
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::steps::{Body, Steps};
use crate::schedule::{Buffer, Finding, FindingKind, FuncId, Level, Pipeline, Place, Schedule, StageId};

/// The most loops in the nest of a pipeline.
const MAX_LOOPS: usize = 200_000;
/// The most places where one func is computed.
const MAX_COPIES: usize = 256;

pub(super) struct Builder<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) schedule: &'a Schedule,
    pub(super) nest: Nest,
    /// For each site that has had a production, what the funcs placed so far ask of the rest.
    demands: FxHashMap<Option<LoopId>, Demand>,
    pub(super) warm_ups: WarmUps,
}

impl Nest {
    pub(in crate::schedule) fn new(pipeline: &Pipeline, schedule: &Schedule) -> Nest {
        let (order, count) = (pipeline.realization_order(), pipeline.funcs.len());
        let mut rank = vec![0; count];
        order.iter().enumerate().for_each(|(position, func)| rank[*func] = position + 1);
        let is_inlined =
            schedule.funcs.iter().map(|plan| plan.compute.level == Level::Inline && plan.stages.len() == 1);
        let nest = Nest {
            order,
            rank,
            is_inlined: is_inlined.collect(),
            productions_of: vec![Vec::new(); count],
            ..Nest::default()
        };
        let nest =
            Nest { uncertain: pipeline.doubted.iter().chain(&schedule.doubted).copied().collect(), ..nest };
        let mut builder =
            Builder { pipeline, schedule, nest, demands: FxHashMap::default(), warm_ups: WarmUps::default() };
        for position in (0..builder.nest.order.len()).rev() {
            builder.add_func(builder.nest.order[position]);
        }
        let mut nest = builder.nest;
        nest.uncertain.extend((0..count).filter(|func| nest.rank[*func] == 0).map(Buffer::Func));
        nest
    }
}

impl Builder<'_> {
    fn add_func(&mut self, func: FuncId) {
        let own = Buffer::Func(func);
        let is_certain = !self.schedule.funcs[func].is_uncertain && !self.nest.uncertain.contains(&own);
        let is_placed =
            is_certain && self.place(func).map_err(|finding| self.nest.findings.push(finding)).is_ok();
        for (stage, definition) in self.pipeline.funcs[func].stages.iter().enumerate() {
            let buffers = definition.reads.iter().map(|read| read.buffer).filter(|buffer| *buffer != own);
            if !is_placed {
                self.nest.uncertain.extend(buffers.chain([own]));
                continue;
            }
            let readers: Vec<InstanceId> = if self.nest.is_inlined[func] {
                self.nest.readers(own).to_vec()
            } else {
                self.nest.productions_of[func]
                    .iter()
                    .map(|id| self.nest.productions[*id].stages.start + stage)
                    .collect()
            };
            for buffer in buffers {
                let known = self.nest.readers.entry(buffer).or_default();
                if !known.ends_with(&readers) {
                    known.extend(&readers);
                    known.sort();
                    known.dedup();
                }
            }
        }
    }

    fn place(&mut self, func: FuncId) -> Result<(), Finding> {
        legality::check_plan(self.pipeline, self.schedule, func, &mut self.nest)?;
        if self.nest.is_inlined[func] {
            return Ok(());
        }
        for (site, store_site) in self.sites(func)? {
            let asked = self.asked(site, func).unwrap_or_default();
            let is_usable = |range: &Interval| !range.min.is_invalid() && !range.max.is_invalid();
            if self.nest.loops.len() > MAX_LOOPS
                || self.nest.productions_of[func].len() >= MAX_COPIES
                || !asked.iter().all(is_usable)
                || asked.len() != self.pipeline.funcs[func].arguments.len()
            {
                let message = format!(
                    "the loops or bounds of `{}` are too large to follow",
                    self.pipeline.funcs[func].name
                );
                return Err(Finding::new(
                    FindingKind::Limit,
                    Place::Definition(StageId { func, stage: 0 }),
                    message,
                ));
            }
            self.produce(Production { func, site, store_site, asked, stages: 0..0, slides: Vec::new() });
        }
        Ok(())
    }

    /// The box of `func` that one iteration of the site needs: the owner's stores, pushed through the definitions.
    fn asked(&mut self, site: Option<LoopId>, func: FuncId) -> Option<Region> {
        let (nest, pipeline) = (&self.nest, self.pipeline);
        let demand = self.demands.entry(site).or_insert_with(|| {
            let Some(id) = site else { return Demand::of_outputs(nest, pipeline) };
            let (owner, mut demand) = (&nest.instances[nest.loops[id].instance], Demand::default());
            let stored = owner.intervals(&owner.body.in_provides, site);
            let ranges = stored.into_iter().map(|range| Interval::new(range.min, range.max));
            demand.add_stage(nest, pipeline, owner.stage, ranges.collect());
            demand
        });
        while let Some((consumer, region)) = demand.next_above(nest, Buffer::Func(func)) {
            let is_inside = |id: &ProductionId| nest.is_within(nest.productions[*id].site, site);
            if nest.is_inlined[consumer] {
                demand.add_func(nest, pipeline, consumer, &[region]);
            } else if nest.productions_of[consumer].iter().any(is_inside) {
                let regions =
                    stage_regions(pipeline, consumer, &region, Some(&self.schedule.funcs[consumer]));
                demand.add_func(nest, pipeline, consumer, &regions);
            }
        }
        demand.take(nest, Buffer::Func(func))
    }

    fn produce(&mut self, mut production: Production) {
        let (id, func, site) = (self.nest.productions.len(), production.func, production.site);
        let mut regions =
            stage_regions(self.pipeline, func, &production.asked, Some(&self.schedule.funcs[func]));
        self.slide(&mut production, &mut regions);
        if let Some(demand) = self.demands.get_mut(&site) {
            demand.add_func(&self.nest, self.pipeline, func, &regions);
        }
        production.stages = self.nest.instances.len()..self.nest.instances.len() + regions.len();
        let stages = production.stages.clone();
        self.nest.productions.push(production);
        self.nest.productions_of[func].push(id);
        site.map_or(&mut self.nest.root, |site| &mut self.nest.loops[site].productions).push(id);
        for (stage, region) in regions.iter().enumerate() {
            self.add_instance(id, StageId { func, stage }, region);
        }
        if self.nest.productions_of[func].len() == 1 {
            let illegal = stages
                .filter_map(|instance| legality::check_loops(self.pipeline, &self.nest, instance).err());
            let illegal: Vec<Finding> = illegal.collect();
            self.nest.findings.extend(illegal);
        }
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
            body: Body::new(definition, &steps),
            steps,
        }
    }

    fn add_instance(&mut self, production: ProductionId, stage: StageId, region: &[Interval]) {
        let (instance, loops) = (self.instance(production, stage, region), self.schedule.loops(stage));
        let mut parent = self.nest.productions[production].site;
        for (slot, range) in loops.slots.iter().rev().zip(&instance.ranges) {
            self.nest.loops.push(Loop {
                parent,
                instance: self.nest.instances.len(),
                name: loops.vars[slot.var].name.clone(),
                kind: slot.kind,
                marked_by: slot.marked_by,
                productions: Vec::new(),
            });
            self.nest.bounds.push(Bounds { range: range.clone(), guards: Vec::new(), promises: Vec::new() });
            parent = Some(self.nest.loops.len() - 1);
        }
        self.hoist_guards(&instance);
        self.nest.instances.push(instance);
    }

    /// Puts each guard just inside the innermost loop that it depends on.
    fn hoist_guards(&mut self, instance: &Instance) {
        let of_where = self.pipeline.definition(instance.stage).guards.iter();
        let of_where = of_where.map(|guard| guard.substituted(&|var| Some(instance.steps.var(var))));
        let guards: Vec<Index> =
            instance.body.guards.iter().map(|(guard, _)| guard.clone()).chain(of_where).collect();
        if guards.is_empty() && instance.body.promising.is_empty() {
            return;
        }
        let innermost = |index: &Index, of_let: &dyn Fn(usize) -> Option<LoopId>| {
            index
                .vars()
                .into_iter()
                .map(|var| of_let(var).unwrap_or(var))
                .fold(instance.loops.start, LoopId::max)
        };
        let lets = instance.body.through_lets(|value, lets| innermost(value, &|var| lets.get(var)));
        let expand = instance.expander();
        for (promise, _) in instance
            .body
            .store_conditions
            .iter()
            .filter(|(_, reshape)| instance.body.promising.contains(reshape))
        {
            self.nest.bounds[innermost(promise, &|var| lets.get(var))].promises.push(expand(promise));
        }
        for guard in guards {
            let home =
                if guard.is_known() { innermost(&guard, &|var| lets.get(var)) } else { instance.innermost() };
            self.nest.bounds[home].guards.push(Guard { condition: expand(&guard), after: 0 });
        }
    }
}
