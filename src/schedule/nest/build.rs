//! Builds the nest from the outputs back: each func is placed, asked for its box, and given its loops.

use rustc_hash::FxHashMap;

use super::builder::{NestBuilder, Sliding, Unplaced};
use super::demand::stage_regions;
use super::tree::{Bounds, Guard, Instance, InstanceId, Loop, LoopId, Nest, Production, ProductionId};
use super::{late_rules, legality, unbounded};
use crate::schedule::definition::BufferRead;
use crate::schedule::fusion::Fusions;
use crate::schedule::index::{Index, Interval};
use crate::schedule::{Buffer, Finding, FindingKind, FuncId, Level, Pipeline, Place, Schedule, StageId};

/// The most loops in the nest of a pipeline.
const MAX_LOOPS: usize = 200_000;
/// The most places where one func is computed.
const MAX_COPIES: usize = 256;
/// The most loops between where a func is stored and where it is computed. Each is tried for sliding, with those inside it.
const MAX_SHARED_LOOPS: usize = 128;

impl Nest {
    pub(in crate::schedule) fn new(pipeline: &Pipeline, schedule: &Schedule) -> Nest {
        let mut builder = NestBuilder::run(pipeline, schedule, Sliding::default());
        let skipped_starts = builder.skipped_starts();
        if !skipped_starts.is_empty() {
            builder = NestBuilder::run(pipeline, schedule, Sliding { skipped_starts, ..Sliding::default() });
        }
        let mut nest = builder.nest;
        nest.uncertain.extend((0..nest.rank.len()).filter(|func| nest.rank[*func] == 0).map(Buffer::Func));
        unbounded::check_inputs(pipeline, schedule, &mut nest);
        nest.findings.extend(late_rules::findings(pipeline, schedule, &nest));
        let is_counted_twice = |func: &FuncId| {
            let sites: Vec<LoopId> =
                nest.productions_of[*func].iter().filter_map(|id| nest.productions[*id].site).collect();
            sites.iter().any(|site| {
                nest.loops_shared_with(*site).any(|other| other != *site && sites.contains(&other))
            })
        };
        nest.counted_twice = nest
            .order
            .iter()
            .copied()
            .filter(|_| !nest.fusions.pairs.is_empty())
            .filter(is_counted_twice)
            .collect();
        nest
    }
}

impl<'a> NestBuilder<'a> {
    fn run(pipeline: &'a Pipeline, schedule: &'a Schedule, sliding: Sliding) -> NestBuilder<'a> {
        let (fusions, failures) = Fusions::new(pipeline, schedule);
        let (order, count) =
            (pipeline.realization_order(&|func| fusions.members(func)), pipeline.funcs.len());
        let mut rank = vec![0; count];
        order.iter().enumerate().for_each(|(position, func)| rank[*func] = position + 1);
        let is_inlined =
            schedule.funcs.iter().map(|plan| plan.compute.level == Level::Inline && plan.stages.len() == 1);
        let nest = Nest {
            order,
            rank,
            is_inlined: is_inlined.collect(),
            productions_of: vec![Vec::new(); count],
            fusions,
            uncertain: pipeline
                .doubted
                .iter()
                .chain(&schedule.doubted)
                .copied()
                .chain(failures.iter().map(|(func, _)| Buffer::Func(*func)))
                .collect(),
            findings: failures.into_iter().map(|(_, finding)| finding).collect(),
            ..Nest::default()
        };
        let mut builder = NestBuilder {
            pipeline,
            schedule,
            nest,
            demands: FxHashMap::default(),
            sliding,
            element_readers: FxHashMap::default(),
        };
        for position in (0..builder.nest.order.len()).rev() {
            builder.add_func(builder.nest.order[position]);
        }
        builder
    }

    fn add_func(&mut self, func: FuncId) {
        let own = Buffer::Func(func);
        let is_certain = !self.schedule.funcs[func].is_uncertain && !self.nest.uncertain.contains(&own);
        let is_placed =
            is_certain && self.place(func).map_err(|finding| self.nest.findings.push(finding)).is_ok();
        for (stage, definition) in self.pipeline.funcs[func].stages.iter().enumerate() {
            let reads = definition.reads.iter().filter(|read| read.buffer != own);
            if !is_placed {
                self.nest.uncertain.extend(reads.map(|read| read.buffer).chain([own]));
                continue;
            }
            for read in reads {
                let readers = self.performers(StageId { func, stage }, read);
                let source = self.nest.source(self.pipeline, read);
                let of_element = source.1.map(|_| self.element_readers.entry(source).or_default());
                for known in of_element.into_iter().chain([self.nest.readers.entry(read.buffer).or_default()])
                {
                    if !known.ends_with(&readers) {
                        known.extend(&readers);
                        known.sort();
                        known.dedup();
                    }
                }
            }
        }
    }

    /// The stages in whose loops a read happens: its own, or those that an inlined func is written into.
    fn performers(&self, StageId { func, stage }: StageId, read: &BufferRead) -> Vec<InstanceId> {
        let (nest, own, elements) = (&self.nest, Buffer::Func(func), self.pipeline.elements(func));
        if !nest.is_inlined[func] {
            nest.productions_of[func].iter().map(|id| nest.productions[*id].stages.start + stage).collect()
        } else if elements == 1 {
            nest.readers(own).to_vec()
        } else {
            let using = (0..elements).map(Some).filter(|element| read.is_in(*element));
            using.filter_map(|element| self.element_readers.get(&(own, element))).flatten().copied().collect()
        }
    }

    fn place(&mut self, func: FuncId) -> Result<(), Finding> {
        legality::check_plan(self.pipeline, self.schedule, func, &mut self.nest)?;
        // A func may be read only by values of an inlined tuple that nothing takes.
        let is_unused =
            self.nest.readers(Buffer::Func(func)).is_empty() && !self.pipeline.funcs[func].is_output();
        if self.nest.is_inlined[func] || is_unused {
            return Ok(());
        }
        let sites = self.sites(func)?;
        let missed_race = self.check_races(func, &sites)?;
        self.nest.findings.extend(missed_race);
        let mut drafts = Vec::new();
        for (site, store_site) in sites {
            let hoist_site = self.hoist_site(func, store_site)?;
            let asked = self.asked(site, func, None).unwrap_or_default();
            let is_usable = |range: &Interval| !range.min.is_invalid() && !range.max.is_invalid();
            if self.nest.loops.len() > MAX_LOOPS
                || drafts.len() >= MAX_COPIES
                || self.nest.between(store_site, site).len() > MAX_SHARED_LOOPS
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
            let regions = stage_regions(self.pipeline, func, &asked, Some(&self.schedule.funcs[func]));
            // In the innermost loop of its reader, a func is needed at a single point, wherever that is.
            let is_at_point =
                site.is_some_and(|id| id == self.nest.instances[self.nest.loops[id].instance].innermost());
            if !is_at_point && !regions.iter().flatten().all(Interval::is_bounded) {
                unbounded::finding(self.pipeline, self.schedule, &self.nest, Buffer::Func(func))
                    .map_or(Ok(()), Err)?;
            }
            let (stages, slides) = (0..0, Vec::new());
            drafts.push((
                Production { func, site, store_site, hoist_site, asked, stages, slides, overtaken_by: None },
                regions,
            ));
        }
        self.slide(&mut drafts);
        drafts.into_iter().for_each(|draft| self.produce(draft));
        Ok(())
    }

    fn produce(&mut self, (mut production, regions): Unplaced) {
        let (id, func, site) = (self.nest.productions.len(), production.func, production.site);
        if let Some(demand) = self.demands.get_mut(&(site, None)) {
            demand.add_func(&self.nest, self.pipeline, func, &production.fresh_regions(&regions));
        }
        production.stages = self.nest.instances.len()..self.nest.instances.len() + regions.len();
        let stages = production.stages.clone();
        self.nest.productions.push(production);
        self.nest.productions_of[func].push(id);
        site.map_or(&mut self.nest.root, |site| &mut self.nest.loops[site].productions).push(id);
        for (stage, region) in regions.iter().enumerate() {
            self.add_instance(id, StageId { func, stage }, region);
        }
        for instance in stages {
            let is_new = |finding: &Finding| {
                !self
                    .nest
                    .findings
                    .iter()
                    .any(|known| known.place == finding.place && known.kind == finding.kind)
            };
            let finding = legality::check_loops(self.pipeline, &self.nest, instance).err().filter(is_new);
            self.nest.findings.extend(finding);
        }
    }

    fn add_instance(&mut self, production: ProductionId, stage: StageId, region: &[Interval]) {
        let (instance, loops) = (self.instance(production, stage, region), self.schedule.loops(stage));
        let mut parent = self.nest.productions[production].site;
        for (slot, range) in loops.slots.iter().rev().zip(&instance.ranges) {
            self.nest.loops.push(Loop {
                parent,
                instance: self.nest.instances.len(),
                name: loops.distinct_name(slot.var),
                is_writable: loops.is_writable(slot.var),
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
