//! Makes a pipeline and a schedule fit each other, just before they are lowered.
//!
//! Several schedules share one pipeline, yet a schedule can change definitions: `rfactor` replaces an update, `in` sends
//! reads to a wrapper, and an index that reads a func depends on whether that is inlined. Each gets its own copy here.

use std::sync::Arc;

use super::definition::Definition;
use super::plan::{Level, Placement};
use super::{Buffer, Finding, FindingKind, FuncId, Pipeline, Place, Schedule, StageId};

pub(super) struct Resolved {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) schedule: Arc<Schedule>,
    pub(super) findings: Vec<Finding>,
}

impl Resolved {
    pub(super) fn new(pipeline: Arc<Pipeline>, schedule: Arc<Schedule>) -> Resolved {
        let mut own = Resolved { pipeline, schedule, findings: Vec::new() };
        if own.schedule.lags_behind(&own.pipeline) {
            Arc::make_mut(&mut own.schedule).catch_up(&own.pipeline);
        }
        own.pipeline.clone().outputs().for_each(|func| own.put_at_root(func));
        let stages = own.pipeline.funcs.iter().enumerate();
        let stages: Vec<StageId> = stages
            .flat_map(|(func, own)| (0..own.stages.len()).map(move |stage| StageId { func, stage }))
            .collect();
        for stage in &stages {
            if let Some(factored) = &own.schedule.loops(*stage).factored {
                Arc::make_mut(&mut own.pipeline).funcs[stage.func].stages[stage.stage] =
                    Definition::clone(factored);
            }
        }
        let failures: Vec<(FuncId, Finding)> =
            stages.into_iter().filter_map(|stage| Some((stage.func, own.rebuild(stage).err()?))).collect();
        own.report(failures);
        own
    }

    /// Halide computes and stores an output at root, whatever its schedule says.
    fn put_at_root(&mut self, func: FuncId) {
        let plan = &self.schedule.funcs[func];
        let placements =
            [Some(&plan.compute), plan.store.as_ref(), plan.hoist.as_ref()].into_iter().flatten();
        let mut elsewhere = placements.filter(|own| own.level != Level::Root).peekable();
        if elsewhere.peek().is_none() {
            return;
        }
        let is_certain = !self.pipeline.is_doubted(Buffer::Func(func));
        let directives = elsewhere.filter_map(|own| own.directive).filter(|_| is_certain);
        self.findings.extend(
            directives.map(|directive| super::apply::ignored_on_output(&self.pipeline, func, directive)),
        );
        let plan = &mut Arc::make_mut(&mut self.schedule).funcs[func];
        (plan.compute, plan.store, plan.hoist) = (Placement::by_default(Level::Root), None, None);
    }

    fn rebuild(&mut self, stage: StageId) -> Result<(), Finding> {
        let (schedule, old) = (&*self.schedule, self.pipeline.definition(stage));
        let target = |buffer| schedule.wrapper_for(stage.func, buffer);
        let is_inlined =
            |func: FuncId| schedule.funcs.get(func).is_none_or(|plan| plan.compute.level == Level::Inline);
        let is_redirected =
            !schedule.wrappers.is_empty() && old.reads.iter().any(|read| target(read.buffer).is_some());
        if !is_redirected && old.followed.iter().all(|func| is_inlined(*func)) {
            return Ok(());
        }
        let (parts, combination) =
            (old.parts().map(|value| value.redirected(&target, &[]))?, old.combination);
        let pipeline = Arc::make_mut(&mut self.pipeline);
        let (name, arguments) =
            (pipeline.funcs[stage.func].name.clone(), pipeline.funcs[stage.func].arguments.clone());
        let new = Definition::of_parts(pipeline, stage, &name, &arguments, parts, &is_inlined)?;
        pipeline.funcs[stage.func].stages[stage.stage] = Definition { combination, ..new };
        Ok(())
    }

    /// Reports the definitions that could not be rebuilt, and each wrapper that a func named for it never reads.
    fn report(&mut self, mut failures: Vec<(FuncId, Finding)>) {
        if failures.is_empty() && self.schedule.wrappers.is_empty() {
            return;
        }
        let (pipeline, used) = (&*self.pipeline, self.pipeline.realization_order());
        let is_used = |buffer| !matches!(buffer, Buffer::Func(func) if !used.contains(&func));
        for wrapper in self.schedule.wrappers.iter().filter(|wrapper| is_used(wrapper.source)) {
            for &consumer in wrapper.consumers.iter().filter(|func| !self.schedule.funcs[**func].is_uncertain)
            {
                let wanted = self.schedule.wrapper_for(consumer, wrapper.source);
                if pipeline.producers(consumer).all(|read| Some(Buffer::Func(read)) != wanted) {
                    let (reader, source) = (&pipeline.funcs[consumer].name, pipeline.name(wrapper.source));
                    let message = format!(
                        "`{reader}` does not read `{source}` itself, so there is nothing to wrap; name a func that does, or use `in()` for all"
                    );
                    failures.push((
                        consumer,
                        Finding::new(
                            FindingKind::BadPlacement,
                            Place::Directive(wrapper.directive, None),
                            message,
                        ),
                    ));
                }
            }
        }
        for (func, finding) in failures.into_iter().filter(|(func, _)| used.contains(func)) {
            Arc::make_mut(&mut self.schedule).give_up_on(func);
            self.findings.push(finding);
        }
    }
}
