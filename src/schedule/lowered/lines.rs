//! The nest as a list of lines, in the order in which they run.

use itertools::Itertools;

use super::variant::Variant;
use crate::schedule::nest::{InstanceId, LoopId, ProductionId};

pub(super) enum NestLine {
    Allocate(ProductionId),
    Produce(ProductionId),
    Loop(LoopId),
    /// A loop, and the position of one of its guards.
    Guard(LoopId, usize),
    Store(InstanceId),
}

/// In order, each with its depth.
pub(super) fn lines(variant: &Variant) -> Vec<(usize, NestLine)> {
    let stored_at =
        variant.nest.productions.iter().enumerate().rev().filter(|(_, own)| own.store_site != own.site);
    let stored_at = stored_at
        .unique_by(|(_, own)| (own.func, own.store_site))
        .map(|(id, own)| (own.store_site, id))
        .into_group_map();
    let body = |site: Option<LoopId>, mut depth: usize| {
        let mut lines: Vec<(usize, NestLine)> = Vec::new();
        let guards = site.map_or(&[][..], |id| &variant.bounds[id].guards);
        let mut guards =
            guards.iter().map(|guard| guard.after).enumerate().sorted_by_key(|(_, after)| *after).peekable();
        let mut allocations = stored_at.get(&site);
        let productions = site.map_or(&variant.nest.root, |id| &variant.nest.loops[id].productions);
        for production in productions.iter().rev().map(Some).chain([None]) {
            let rank =
                production.map_or(usize::MAX, |id| variant.nest.rank[variant.nest.productions[*id].func]);
            while let Some((id, (position, _))) = site.zip(guards.next_if(|(_, after)| *after < rank)) {
                lines.push((depth, NestLine::Guard(id, position)));
                depth += 1;
            }
            lines.extend(allocations.take().into_iter().flatten().map(|id| (depth, NestLine::Allocate(*id))));
            lines.extend(production.map(|id| (depth, NestLine::Produce(*id))));
        }
        lines.extend(site.map(|id| {
            let instance = variant.nest.loops[id].instance;
            (
                depth,
                if id == variant.nest.instances[instance].innermost() {
                    NestLine::Store(instance)
                } else {
                    NestLine::Loop(id + 1)
                },
            )
        }));
        lines.into_iter().rev()
    };
    let (mut lines, mut pending) = (Vec::new(), body(None, 0).collect_vec());
    while let Some((depth, line)) = pending.pop() {
        match line {
            NestLine::Produce(id) => {
                let stages = variant.nest.productions[id].stages.clone().rev();
                pending.extend(
                    stages
                        .map(|stage| (depth + 1, NestLine::Loop(variant.nest.instances[stage].loops.start))),
                );
            }
            NestLine::Loop(id) if variant.nest.loops[id].is_hidden() => {
                pending.extend(body(Some(id), depth));
                continue;
            }
            NestLine::Loop(id) => pending.extend(body(Some(id), depth + 1)),
            _ => {}
        }
        lines.push((depth, line));
    }
    lines
}
