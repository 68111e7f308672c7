//! The nest as text.

use super::lines::NestLine;
use super::lines::lines;
use std::fmt::Write;

use itertools::Itertools;

use super::variant::Variant;
use crate::schedule::index::{Index, Interval, VarId};

use crate::schedule::nest::{InstanceId, LoopId, ProductionId};

use crate::schedule::{Buffer, FuncId};

/// Deeper lines are not indented further, so that the text grows no faster than the nest.
const MAX_INDENT: usize = 100;

pub(super) fn nest_text(variant: &Variant) -> String {
    let mut text = text_of(variant, lines(variant).into_iter());
    let left_out =
        variant.nest.order.iter().map(|func| Buffer::Func(*func)).filter(|func| !variant.is_certain(*func));
    for func in left_out {
        let _ = writeln!(text, "// not known: {}", variant.pipeline.name(func));
    }
    text
}

pub(super) fn func_nest_text(variant: &Variant, func: FuncId) -> String {
    let Some(production) = variant.nest.productions_of[func].first().map(|id| &variant.nest.productions[*id])
    else {
        return String::new();
    };
    let covers = |id: LoopId| {
        let guards =
            variant.bounds[id].guards.iter().positions(|guard| guard.after < variant.nest.rank[func]);
        std::iter::once(NestLine::Loop(id)).chain(guards.map(move |position| NestLine::Guard(id, position)))
    };
    let around =
        variant.nest.between(None, production.site).into_iter().flat_map(covers).enumerate().collect_vec();
    let mut lines = Vec::new();
    for instance in production.stages.clone() {
        let own = variant.nest.instances[instance].loops.clone().flat_map(|id| {
            let guards = variant.bounds[id]
                .guards
                .iter()
                .positions(|guard| guard.after == 0)
                .map(move |position| NestLine::Guard(id, position));
            (!variant.nest.loops[id].is_hidden()).then_some(NestLine::Loop(id)).into_iter().chain(guards)
        });
        lines.extend((around.len()..).zip(own.chain([NestLine::Store(instance)])));
    }
    text_of(variant, around.into_iter().chain(lines))
}

fn text_of(variant: &Variant, lines: impl Iterator<Item = (usize, NestLine)>) -> String {
    let mut text = String::new();
    for (depth, line) in lines {
        let _ = writeln!(text, "{}{}", "  ".repeat(depth.min(MAX_INDENT)), line_text(variant, &line));
    }
    text
}

/// A loop that lies in another of the same name has its func's name in front.
fn nest_name(variant: &Variant, id: VarId) -> String {
    let Some(own) = variant.nest.loops.get(id) else { return "?".to_owned() };
    let is_shadowing = variant
        .nest
        .outwards(own.parent)
        .take(MAX_INDENT)
        .any(|outer| variant.nest.loops[outer].name == own.name);
    variant.loop_name(id, if is_shadowing { InstanceId::MAX } else { own.instance })
}

fn line_text(variant: &Variant, line: &NestLine) -> String {
    let names = &|id| nest_name(variant, id);
    let func_name = |id: &ProductionId| &variant.pipeline.funcs[variant.nest.productions[*id].func].name;
    match line {
        NestLine::Allocate(id) => format!("store {}", func_name(id)),
        NestLine::Produce(id) => format!("produce {}:", func_name(id)),
        NestLine::Loop(id) => format!(
            "{} {} in {}:",
            variant.nest.loops[*id].kind.name(),
            names(*id),
            variant.bounds[*id].range.text(names)
        ),
        NestLine::Guard(id, position) => {
            format!("if {}:", variant.bounds[*id].guards[*position].condition.condition_text(names))
        }
        NestLine::Store(instance) => {
            let (store, stage) = (variant.store(*instance), variant.nest.instances[*instance].stage);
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
                variant.pipeline.funcs[stage.func].name,
                if notes.is_empty() { "" } else { "  // " }
            )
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
