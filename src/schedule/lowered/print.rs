//! The nest and its steps as text.

use std::fmt::Write;

use itertools::Itertools;

use super::Lowered;
use crate::schedule::index::{Index, Interval, Names, VarId};
use crate::schedule::loops::Reshape;
use crate::schedule::nest::{InstanceId, LoopId, ProductionId};
use crate::schedule::steps::{Step, StepKind, Steps};
use crate::schedule::{Buffer, FuncId};

/// Deeper lines are not indented further, so that the text grows no faster than the nest.
const MAX_INDENT: usize = 100;
/// A variable that sorts after all others.
const LAST: VarId = VarId::MAX - 1;

pub(super) enum Line {
    Allocate(ProductionId),
    Produce(ProductionId),
    Loop(LoopId),
    /// A loop, and the position of one of its guards.
    Guard(LoopId, usize),
    Store(InstanceId),
}

impl Lowered {
    /// In order, each with its depth.
    pub(super) fn lines(&self) -> Vec<(usize, Line)> {
        let stored_at =
            self.nest.productions.iter().enumerate().rev().filter(|(_, own)| own.store_site != own.site);
        let stored_at = stored_at
            .unique_by(|(_, own)| (own.func, own.store_site))
            .map(|(id, own)| (own.store_site, id))
            .into_group_map();
        let body = |site: Option<LoopId>, mut depth: usize| {
            let mut lines: Vec<(usize, Line)> = Vec::new();
            let guards = site.map_or(&[][..], |id| &self.bounds[id].guards);
            let mut guards = guards
                .iter()
                .map(|guard| guard.after)
                .enumerate()
                .sorted_by_key(|(_, after)| *after)
                .peekable();
            let mut allocations = stored_at.get(&site);
            let productions = site.map_or(&self.nest.root, |id| &self.nest.loops[id].productions);
            for production in productions.iter().rev().map(Some).chain([None]) {
                let rank =
                    production.map_or(usize::MAX, |id| self.nest.rank[self.nest.productions[*id].func]);
                while let Some((id, (position, _))) = site.zip(guards.next_if(|(_, after)| *after < rank)) {
                    lines.push((depth, Line::Guard(id, position)));
                    depth += 1;
                }
                lines.extend(allocations.take().into_iter().flatten().map(|id| (depth, Line::Allocate(*id))));
                lines.extend(production.map(|id| (depth, Line::Produce(*id))));
            }
            lines.extend(site.map(|id| {
                let instance = self.nest.loops[id].instance;
                (
                    depth,
                    if id == self.nest.instances[instance].innermost() {
                        Line::Store(instance)
                    } else {
                        Line::Loop(id + 1)
                    },
                )
            }));
            lines.into_iter().rev()
        };
        let (mut lines, mut pending) = (Vec::new(), body(None, 0).collect_vec());
        while let Some((depth, line)) = pending.pop() {
            match line {
                Line::Produce(id) => {
                    let stages = self.nest.productions[id].stages.clone().rev();
                    pending.extend(
                        stages.map(|stage| (depth + 1, Line::Loop(self.nest.instances[stage].loops.start))),
                    );
                }
                Line::Loop(id) if self.nest.loops[id].is_hidden() => {
                    pending.extend(body(Some(id), depth));
                    continue;
                }
                Line::Loop(id) => pending.extend(body(Some(id), depth + 1)),
                _ => {}
            }
            lines.push((depth, line));
        }
        lines
    }

    /// The whole pipeline, with bounds and guards.
    pub fn nest_text(&self) -> String {
        let mut text = self.text_of(self.lines().into_iter());
        let left_out =
            self.nest.order.iter().map(|func| Buffer::Func(*func)).filter(|func| !self.is_certain(*func));
        for func in left_out {
            let _ = writeln!(text, "// not known: {}", self.pipeline.name(func));
        }
        text
    }

    /// The loops of one func, and those around them.
    pub(crate) fn func_nest_text(&self, func: FuncId) -> String {
        let Some(production) = self.nest.productions_of[func].first().map(|id| &self.nest.productions[*id])
        else {
            return String::new();
        };
        let covers = |id: LoopId| {
            let guards = self.bounds[id].guards.iter().positions(|guard| guard.after < self.nest.rank[func]);
            std::iter::once(Line::Loop(id)).chain(guards.map(move |position| Line::Guard(id, position)))
        };
        let around =
            self.nest.between(None, production.site).into_iter().flat_map(covers).enumerate().collect_vec();
        let mut lines = Vec::new();
        for instance in production.stages.clone() {
            let own = self.nest.instances[instance].loops.clone().flat_map(|id| {
                let guards = self.bounds[id]
                    .guards
                    .iter()
                    .positions(|guard| guard.after == 0)
                    .map(move |position| Line::Guard(id, position));
                (!self.nest.loops[id].is_hidden()).then_some(Line::Loop(id)).into_iter().chain(guards)
            });
            lines.extend((around.len()..).zip(own.chain([Line::Store(instance)])));
        }
        self.text_of(around.into_iter().chain(lines))
    }

    fn text_of(&self, lines: impl Iterator<Item = (usize, Line)>) -> String {
        let mut text = String::new();
        for (depth, line) in lines {
            let _ = writeln!(text, "{}{}", "  ".repeat(depth.min(MAX_INDENT)), self.line_text(&line));
        }
        text
    }

    /// A loop that lies in another of the same name has its func's name in front.
    fn nest_name(&self, id: VarId) -> String {
        let Some(own) = self.nest.loops.get(id) else { return "?".to_owned() };
        let is_shadowing = self
            .nest
            .outwards(own.parent)
            .take(MAX_INDENT)
            .any(|outer| self.nest.loops[outer].name == own.name);
        self.loop_name(id, if is_shadowing { InstanceId::MAX } else { own.instance })
    }

    fn line_text(&self, line: &Line) -> String {
        let names = &|id| self.nest_name(id);
        let func_name = |id: &ProductionId| &self.pipeline.funcs[self.nest.productions[*id].func].name;
        match line {
            Line::Allocate(id) => format!("store {}", func_name(id)),
            Line::Produce(id) => format!("produce {}:", func_name(id)),
            Line::Loop(id) => format!(
                "{} {} in {}:",
                self.nest.loops[*id].kind.name(),
                names(*id),
                self.bounds[*id].range.text(names)
            ),
            Line::Guard(id, position) => {
                format!("if {}:", self.bounds[*id].guards[*position].condition.condition_text(names))
            }
            Line::Store(instance) => {
                let (store, stage) = (self.store(*instance), self.nest.instances[*instance].stage);
                let site = store.site.iter().map(|index| index.text(names)).join(", ");
                let conditions = [
                    ("loads", &store.load_conditions),
                    ("stores", &store.store_conditions),
                    ("blends in", &store.blends),
                ];
                let notes = conditions.iter().flat_map(|(verb, list)| {
                    list.iter()
                        .map(move |(condition, _)| format!("{verb} if {}", condition.condition_text(names)))
                });
                let notes = notes.collect_vec().join("; ");
                format!(
                    "{}({site}) = ...{}{notes}",
                    self.pipeline.funcs[stage.func].name,
                    if notes.is_empty() { "" } else { "  // " }
                )
            }
        }
    }

    /// What each split, fuse and rename turns into, for every stage that has any.
    pub fn steps_text(&self) -> String {
        let mut text = String::new();
        let firsts = self.nest.order.iter().filter_map(|func| self.nest.productions_of[*func].first());
        for id in firsts.flat_map(|production| self.nest.productions[*production].stages.clone()) {
            let instance = &self.nest.instances[id];
            for (position, steps) in &instance.steps.list.iter().chunk_by(|step| step.reshape) {
                let _ = writeln!(
                    text,
                    "{}.{}",
                    self.pipeline.stage_name(instance.stage),
                    self.reshape_text(id, position)
                );
                for step in steps {
                    let _ =
                        writeln!(text, "  {:<22} {}", format!("{:?}", step.kind), self.step_text(id, step));
                }
            }
        }
        text
    }

    fn reshape_text(&self, instance: InstanceId, position: usize) -> String {
        let instance = &self.nest.instances[instance];
        let loops = self.schedule.loops(instance.stage);
        let names = |vars: &[usize]| vars.iter().map(|var| &loops.vars[*var].name).join(", ");
        match &loops.reshapes[position] {
            Reshape::Split(split) => format!(
                "split({}, {}, {}){}",
                names(&[split.old, split.outer, split.inner]),
                split.factor.size_text(),
                split.tail.name(),
                if instance.steps.even.contains(&position) { "  // divides evenly: no tail" } else { "" }
            ),
            Reshape::Fuse { inner, outer, fused, .. } => {
                format!("fuse({})", names(&[*inner, *outer, *fused]))
            }
            Reshape::Rename { old, new, .. } => format!("rename({})", names(&[*old, *new])),
        }
    }

    /// The name of a let or a loop, as seen from a stage.
    pub(super) fn step_name(&self, instance: InstanceId, var: VarId) -> String {
        let loops = self.schedule.loops(self.nest.instances[instance].stage);
        Steps::let_name(loops, var).unwrap_or_else(|| self.loop_name(var, instance))
    }

    /// The value of one of a reshape's lets, with a split's outer part first.
    pub(super) fn let_text(
        &self,
        instance: InstanceId,
        reshape: usize,
        value: &Index,
        names: Names,
    ) -> String {
        let own = &self.nest.instances[instance];
        let Reshape::Split(split) = &self.schedule.loops(own.stage).reshapes[reshape] else {
            return value.text(names);
        };
        let inner = own.steps.var(split.inner).vars()[0];
        value.with(inner, &Index::var(LAST)).text(&|var| names(if var == LAST { inner } else { var }))
    }

    fn step_text(&self, instance: InstanceId, step: &Step) -> String {
        let names = &|var| self.step_name(instance, var);
        let value = match step.value.as_promise() {
            Some((value, most)) => value.promised_at_most(&self.with_sizes(most)),
            None => self.with_sizes(&step.value),
        };
        match step.kind {
            StepKind::LetStmt => {
                format!("{} = {}", names(step.var), self.let_text(instance, step.reshape, &value, names))
            }
            StepKind::Substitution | StepKind::SubstitutionInCalls | StepKind::SubstitutionInProvides => {
                format!("{} -> {}", names(step.var), value.text(names))
            }
            _ => value.condition_text(names),
        }
    }
}

/// `[0..4, 0..W]`
pub(super) fn region_text(region: &[Interval]) -> String {
    format!("[{}]", region.iter().map(|range| range.text(&|_| "?".to_owned())).join(", "))
}

/// `4 x 130`
pub(super) fn extents_text(extents: &[Index]) -> String {
    extents.iter().map(|extent| extent.operand_text(&|_| "?".to_owned())).join(" x ")
}
