//! The nest as text.

use itertools::Itertools;

use super::cases::Listing;
use super::lines::{NestLine, lines, shift};
use super::variant::Variant;
use crate::schedule::index::{Index, Interval, VarId};
use crate::schedule::nest::{InstanceId, LoopId, ProductionId};
use crate::schedule::{Buffer, FuncId};

/// Deeper lines are not indented further, so that the text grows no faster than the nest.
const MAX_INDENT: usize = 100;

pub(super) fn nest_listing(variant: &Variant) -> Listing {
    let (nest, name) = (&variant.nest, |func: &FuncId| &variant.pipeline.funcs[*func].name);
    let left_out = nest
        .order
        .iter()
        .filter(|func| !variant.is_certain(Buffer::Func(**func)))
        .map(|func| format!("// not known: {}", name(func)));
    let twice = nest.counted_twice.iter().map(|func| {
        format!("// not exact: Halide computes {} once for all the stages that share its loop", name(func))
    });
    let is_peeled =
        |func: &&FuncId| variant.schedule.funcs[**func].stages.iter().any(|loops| loops.peeled_by.is_some());
    let peeled = nest
        .order
        .iter()
        .filter(is_peeled)
        .map(|func| format!("// not shown: the tails that Halide peels off the loops of {}", name(func)));
    let own = lines(variant).into_iter().map(|(depth, line)| (depth, line_text(variant, &line)));
    own.chain(left_out.chain(twice).chain(peeled).map(|note| (0, note))).collect()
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
    text_of(around.into_iter().chain(lines).map(|(depth, line)| (depth, line_text(variant, &line))).collect())
}

pub(super) fn text_of(listing: Listing) -> String {
    listing.into_iter().map(|(depth, line)| "  ".repeat(depth.min(MAX_INDENT)) + &line + "\n").collect()
}

/// What the directives on storage say of a func, as a comment.
fn storage_note(variant: &Variant, id: ProductionId) -> Option<String> {
    let plan = &variant.schedule.funcs[variant.nest.productions[id].func];
    let notes = [
        plan.async_by.map(|_| "async".to_owned()),
        plan.memoized_by.map(|_| "memoized".to_owned()),
        plan.memory.map(|(memory, _)| format!("stored in {}", memory.name())),
        plan.ring.as_ref().map(|(count, _)| format!("in a ring of {}", variant.sized(count).size_text())),
    ];
    Some(notes.into_iter().flatten().join(", ")).filter(|notes| !notes.is_empty())
}

/// A loop that lies in another of the same name has its func's name in front.
fn nest_name(variant: &Variant, id: VarId) -> String {
    let Some(own) = variant.nest.loops.get(id) else { return "?".to_owned() };
    let is_shadowing = variant
        .nest
        .outwards(own.parent)
        .take(MAX_INDENT)
        .any(|outer| variant.nest.loops[outer].name == own.name);
    if let Some(leader) = std::iter::successors(Some(id), |id| variant.nest.leading_loop(*id)).skip(1).last()
    {
        let shifted = Index::var(leader) - shift(variant, id);
        return shifted.operand_text(&|var| nest_name(variant, var));
    }
    variant.loop_name(id, if is_shadowing { InstanceId::MAX } else { own.instance })
}

fn line_text(variant: &Variant, line: &NestLine) -> String {
    let names = &|id| nest_name(variant, id);
    let func_name = |id: &ProductionId| &variant.pipeline.funcs[variant.nest.productions[*id].func].name;
    match line {
        NestLine::Allocate(id) => format!("store {}", func_name(id)),
        NestLine::Reserve(id) => format!("allocate {}", func_name(id)),
        NestLine::Produce(group) => {
            let notes = group
                .iter()
                .filter_map(|id| {
                    Some(if group.len() > 1 {
                        format!("{} {}", func_name(id), storage_note(variant, *id)?)
                    } else {
                        storage_note(variant, *id)?
                    })
                })
                .join("; ");
            format!(
                "produce {}:{}{notes}",
                group.iter().map(func_name).join(", "),
                if notes.is_empty() { "" } else { "  // " }
            )
        }
        NestLine::SharedLoop(loops, range) => format!(
            "{} {} in {}:",
            variant.nest.loops[loops[0]].kind.name(),
            names(loops[0]),
            range.text(names)
        ),
        NestLine::Within(id) => format!("if {} in {}:", names(*id), variant.bounds[*id].range.text(names)),
        NestLine::Prefetch(instance, position) => {
            let own = &variant.schedule.loops(variant.nest.instances[*instance].stage).prefetches[*position];
            let ahead = variant.sized(&Index::from_expr(&own.distance)).operand_text(names);
            format!("prefetch {} for {} + {ahead}", variant.pipeline.name(own.buffer), own.from.name)
        }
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
                "{}({site}) = {}{}{notes}",
                variant.pipeline.funcs[stage.func].name,
                if variant.pipeline.definition(stage).is_undefined() { "undef" } else { "..." },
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
