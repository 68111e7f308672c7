//! A normal form of the nest, equal for two schedules only if they visit the same points in the same order.
//!
//! Names and loops of one trip are dropped, loops start at 0, guards become bounds, and serial loops that only count
//! through a range in pieces are put together again.

use itertools::Itertools;

use super::domain::narrow;
use super::lines::{NestLine, lines};
use super::variant::Variant;
use crate::schedule::index::{Index, Interval, VarId};
use crate::schedule::loops::Reshape;
use crate::schedule::nest::{InstanceId, LoopId};
use crate::schedule::plan::LimitKind;
use crate::schedule::{FuncId, LoopKind};

#[derive(PartialEq, Eq, Hash)]
enum OutlineLine {
    Allocate(FuncId),
    Produce(FuncId, Vec<usize>),
    /// Its kind and last value.
    Loop(LoopKind, Index),
    Guard(Index),
    Store(Vec<Index>),
}

/// The normal form: the lines of the nest, each with its depth.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Outline(Vec<(usize, OutlineLine)>);

/// The innermost loops of a stage, in which nothing else is computed, with its store.
struct Core {
    /// Outermost first.
    loops: Vec<(VarId, LoopKind, Interval)>,
    conditions: Vec<Index>,
    variables: Vec<Index>,
}

pub(super) fn outline(variant: &Variant) -> Option<Outline> {
    let mut names = vec![Index::default(); variant.nest.loops.len()];
    let (mut parts, mut levels, mut is_done) =
        (Vec::new(), vec![0], vec![false; variant.nest.instances.len()]);
    for (depth, line) in lines(variant) {
        levels.resize(depth + 1, levels.last().copied().unwrap_or(0));
        let level = levels[depth];
        let renamed = |index: &Index| index.substituted(&|var| names.get(var).cloned());
        let owner = match line {
            NestLine::Loop(id) | NestLine::Guard(id, _) => Some(variant.nest.loops[id].instance),
            NestLine::Store(instance) => Some(instance),
            NestLine::Allocate(_) | NestLine::Produce(_) => None,
            // These are not compared, so a schedule that has them is like no other.
            NestLine::Reserve(_)
            | NestLine::SharedLoop(..)
            | NestLine::Within(_)
            | NestLine::Prefetch(..) => return None,
        };
        let start = owner.map(|instance| core_start(variant, instance));
        match (line, owner) {
            (_, Some(instance)) if is_done[instance] => {}
            (NestLine::Allocate(id), _) => {
                parts.push((level, OutlineLine::Allocate(variant.nest.productions[id].func)))
            }
            (NestLine::Produce(group), _) => {
                let func = variant.nest.productions[group.into_iter().exactly_one().ok()?].func;
                let plan = &variant.schedule.funcs[func];
                let is_padded = plan
                    .limits
                    .iter()
                    .any(|limit| matches!(limit.kind, LimitKind::AlignStorage | LimitKind::BoundStorage));
                if is_padded || plan.memory.is_some() || plan.async_by.or(plan.memoized_by).is_some() {
                    return None;
                }
                parts.push((level, OutlineLine::Produce(func, variant.schedule.funcs[func].storage.clone())));
                levels.push(level + 1);
            }
            (NestLine::Guard(id, position), _) if Some(id) < start => {
                parts.push((
                    level,
                    OutlineLine::Guard(renamed(&variant.bounds[id].guards[position].condition)),
                ));
                levels.push(level + 1);
            }
            (NestLine::Loop(id), _) if Some(id) < start => {
                let range = variant.bounds[id].range.map(renamed);
                names[id] = push_loop(&mut parts, level, variant.nest.loops[id].kind, &range);
                levels.push(level + usize::from(range.min != range.max));
            }
            (_, instance) => {
                is_done[instance?] = true;
                core(variant, instance?).finish(&mut parts, level, &names);
            }
        }
    }
    variant.is_complete().then_some(Outline(parts))
}

fn core_start(variant: &Variant, instance: InstanceId) -> LoopId {
    let loops = variant.nest.instances[instance].loops.clone();
    let is_site = |id: &LoopId| !variant.nest.loops[*id].productions.is_empty();
    loops.clone().rfind(is_site).map_or(loops.start, |site| site + 1)
}

fn core(variant: &Variant, instance: InstanceId) -> Core {
    let (own, store) = (&variant.nest.instances[instance], variant.store(instance));
    let ids = core_start(variant, instance)..own.loops.end;
    let guards =
        variant.bounds[ids.clone()].iter().flat_map(|bounds| &bounds.guards).map(|guard| &guard.condition);
    let mut core = Core {
        loops: ids.map(|id| (id, variant.nest.loops[id].kind, variant.bounds[id].range.clone())).collect(),
        conditions: guards.chain(store.masks()).cloned().collect(),
        variables: store.variables.clone(),
    };
    core.variables.extend(store.load_conditions.iter().map(|(condition, _)| condition.clone()));
    let fuses = variant.schedule.loops(own.stage).reshapes.iter().filter_map(|reshape| match reshape {
        Reshape::Fuse { inner, .. } => variant.sized(&own.steps.ranges[*inner].extent()).as_const(),
        _ => None,
    });
    core.merge();
    for (fresh, width) in (variant.nest.loops.len()..).zip(fuses.rev()) {
        core.unfuse(width, fresh);
    }
    core.merge();
    core
}

/// Adds the loop unless it has one trip, and gives what stands for its variable.
fn push_loop(parts: &mut Vec<(usize, OutlineLine)>, level: usize, kind: LoopKind, range: &Interval) -> Index {
    if range.min == range.max {
        return range.min.clone();
    }
    parts.push((level, OutlineLine::Loop(kind, &range.max - &range.min)));
    Index::var(level) + &range.min
}

impl Core {
    fn indices(&mut self) -> impl Iterator<Item = &mut Index> {
        let ends = self.loops.iter_mut().flat_map(|(_, _, range)| [&mut range.min, &mut range.max]);
        ends.chain(&mut self.conditions).chain(&mut self.variables)
    }

    /// Joins each pair of serial loops whose variables are only used as `outer * width + inner`.
    fn merge(&mut self) {
        while let Some(position) = self.loops.iter().position(|(_, _, range)| range.min == range.max) {
            let (id, _, range) = self.loops.remove(position);
            self.indices().for_each(|index| *index = index.with(id, &range.min));
        }
        for position in (1..self.loops.len()).rev() {
            let ((outer, outer_kind, outer_range), (inner, kind, range)) =
                (self.loops[position - 1].clone(), self.loops[position].clone());
            let Some(width) = range
                .extent()
                .as_const()
                .filter(|_| [kind, outer_kind] == [LoopKind::Serial; 2] && !range.mentions(outer))
            else {
                continue;
            };
            let value = Index::var(inner) - Index::var(outer) * width;
            let mut joined: Vec<Index> = Vec::new();
            for index in self.indices() {
                joined.push(index.with(outer, &Index::var(outer)).with(inner, &value));
            }
            if joined.iter().all(|index| !index.mentions(outer)) {
                self.indices().zip(joined).for_each(|(index, joined)| *index = joined);
                self.loops[position].2 =
                    Interval::new(outer_range.min * width + range.min, outer_range.max * width + range.max);
                self.loops.remove(position - 1);
            }
        }
        for position in (0..self.loops.len()).rev() {
            let (id, kind, range) = &self.loops[position];
            let is_innermost = |condition: &mut Index| {
                condition.mentions(*id)
                    && self.loops[position + 1..].iter().all(|(inner, ..)| !condition.mentions(*inner))
            };
            if *kind == LoopKind::Serial {
                let (range, unsolved) = narrow(*id, range, self.conditions.extract_if(.., is_innermost));
                self.loops[position].2 = range;
                self.conditions.extend(unsolved);
            }
        }
    }

    /// Splits each serial loop that is divided by `width` into two.
    fn unfuse(&mut self, width: i64, fresh: VarId) {
        let inner = Index::var_in(fresh, (Some(0), Some(width - 1)));
        let found = self.loops.iter().position(|(id, kind, range)| {
            let is_whole =
                range.min.as_const() == Some(0) && range.extent().modulo(width).as_const() == Some(0);
            *kind == LoopKind::Serial
                && is_whole
                && self.variables.iter().any(|index| index.mentions(*id) && index.linear_in(*id).is_none())
        });
        let Some(position) = found.filter(|_| width > 0) else { return };
        let id = self.loops[position].0;
        self.indices().for_each(|index| *index = index.with(id, &(Index::var(id) * width + &inner)));
        self.loops[position].2.max = self.loops[position].2.max.divided(width);
        self.loops.insert(position + 1, (fresh, LoopKind::Serial, Interval::new(0, width - 1)));
    }

    fn finish(self, parts: &mut Vec<(usize, OutlineLine)>, mut level: usize, outer: &[Index]) {
        let mut own: Vec<(VarId, Index)> = Vec::new();
        let renamed = |index: &Index, own: &[(VarId, Index)]| {
            index.substituted(&|var| {
                own.iter().find(|(id, _)| *id == var).map(|(_, name)| name).or(outer.get(var)).cloned()
            })
        };
        for (id, kind, range) in &self.loops {
            let range = range.map(|end| renamed(end, &own));
            own.push((*id, push_loop(parts, level, *kind, &range)));
            level += usize::from(range.min != range.max);
        }
        let mut guards: Vec<Index> =
            self.conditions.iter().map(|condition| renamed(condition, &own)).collect();
        guards.sort_by_cached_key(|guard| guard.text(&|var| var.to_string()));
        parts.extend(guards.into_iter().map(|guard| (level, OutlineLine::Guard(guard))));
        parts.push((
            level,
            OutlineLine::Store(self.variables.iter().map(|index| renamed(index, &own)).collect()),
        ));
    }
}
