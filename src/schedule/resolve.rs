//! Makes a pipeline and a schedule fit each other, just before they are lowered.
//!
//! Several schedules share one pipeline, yet a schedule can change definitions: `rfactor` replaces an update, `in` sends
//! reads to a wrapper, and an index that reads a func depends on whether that is inlined. Each gets its own copy here.

use std::sync::Arc;

use super::definition::{Definition, Parts};
use super::plan::{Level, Placement};
use super::specialize::Case;
use super::value::Form;
use super::{Buffer, Finding, FindingKind, FuncId, Operator, Pipeline, Place, Schedule, StageId, Value};

pub(super) struct Resolved {
    pub(super) pipeline: Arc<Pipeline>,
    pub(super) schedule: Arc<Schedule>,
    pub(super) findings: Vec<Finding>,
}

impl Resolved {
    pub(super) fn new(pipeline: Arc<Pipeline>, schedule: Arc<Schedule>, case: &Case) -> Resolved {
        let mut own = Resolved { pipeline, schedule, findings: Vec::new() };
        case.apply(&mut own.pipeline, &mut own.schedule);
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
        case.branches.iter().for_each(|(stage, _)| own.prune(*stage, case));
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
        let (schedule, old) = (self.schedule.clone(), self.pipeline.definition(stage));
        let target = |buffer| schedule.wrapper_for(stage.func, buffer);
        let is_redirected =
            !schedule.wrappers.is_empty() && old.reads.iter().any(|read| target(read.buffer).is_some());
        if !is_redirected && old.followed.iter().all(|func| schedule.is_placed_inline(*func)) {
            return Ok(());
        }
        let parts = old.parts().map(|value| value.redirected(&target, &[]))?;
        self.replace(stage, parts)
    }

    /// Drops the arm of each `select` that the conditions of a specialized stage rule out, and so what only that reads.
    fn prune(&mut self, stage: StageId, case: &Case) {
        let is_changed = std::cell::Cell::new(false);

        let pruned = |value: &Value| {
            value.rewritten(&mut |part, operands| {
                let (Form::Apply(Operator::Select), [condition, then, otherwise]) = (&part.0.form, operands)
                else {
                    return None;
                };
                let arm = if case.decides(condition)? { then } else { otherwise };
                is_changed.set(true);
                Some(if arm.ty() == part.ty() { Ok(arm.clone()) } else { arm.cast(part.ty()) })
            })
        };
        let Ok(parts) = self.pipeline.definition(stage).parts().map(pruned) else { return };
        if is_changed.get() {
            let failure = self.replace(stage, parts).err();
            self.findings.extend(failure);
        }
    }

    fn replace(&mut self, stage: StageId, parts: Parts) -> Result<(), Finding> {
        let (pipeline, is_inlined) =
            (Arc::make_mut(&mut self.pipeline), |func| self.schedule.is_placed_inline(func));
        let (name, arguments) =
            (pipeline.funcs[stage.func].name.clone(), pipeline.funcs[stage.func].arguments.clone());
        let new = Definition::of_parts(pipeline, stage, &name, &arguments, parts, &is_inlined)?;
        let old = &mut pipeline.funcs[stage.func].stages[stage.stage];
        *old = Definition { combination: old.combination, is_factored: old.is_factored, ..new };
        Ok(())
    }

    /// Reports the definitions that could not be rebuilt, and each wrapper that a func named for it never reads.
    fn report(&mut self, mut failures: Vec<(FuncId, Finding)>) {
        if failures.is_empty() && self.schedule.wrappers.is_empty() {
            return;
        }
        let (pipeline, used) = (&*self.pipeline, self.pipeline.realization_order(&|func| vec![func]));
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
