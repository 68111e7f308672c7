//! The nest as a list of lines, in the order in which they run. Each line holds the deeper ones that follow it.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::variant::Variant;
use crate::schedule::index::{Index, Interval};
use crate::schedule::loops::Alignment;
use crate::schedule::nest::{InstanceId, LoopId, ProductionId};

pub(super) enum NestLine {
    /// The memory that `hoist_storage` moves out.
    Reserve(ProductionId),
    /// A buffer that lives longer than one production.
    Allocate(ProductionId),
    /// Several where `compute_with` ties them.
    Produce(Vec<ProductionId>),
    Loop(LoopId),
    /// One loop that stands for a loop of each of several stages, with its range. The first is the leader's.
    SharedLoop(Vec<LoopId>, Interval),
    /// The test that a shared loop is within the range that this one of its loops has.
    Within(LoopId),
    /// A loop, and the position of one of its guards.
    Guard(LoopId, usize),
    /// A stage, and the position of one of its prefetches.
    Prefetch(InstanceId, usize),
    Store(InstanceId),
}

/// What is still to be turned into lines.
enum Pending {
    Line(NestLine),
    /// The body of a loop, or of the pipeline. With `false`, only the funcs at its top.
    Body(Option<LoopId>, bool),
    /// A stage from this loop inwards.
    From(LoopId),
    /// Stages that share as many loops as the number says, from there inwards.
    Together(Vec<InstanceId>, usize),
}

/// In order, each with its depth.
pub(super) fn lines(variant: &Variant) -> Vec<(usize, NestLine)> {
    let walk = Walk::new(variant);
    let (mut lines, mut pending) = (Vec::new(), vec![(0, Pending::Body(None, true))]);
    while let Some((depth, next)) = pending.pop() {
        let parts = match next {
            Pending::Line(line) => {
                lines.push((depth, line));
                continue;
            }
            Pending::Body(site, is_whole) => walk.body(site, is_whole),
            Pending::From(id) if variant.nest.loops[id].is_hidden() => walk.body(Some(id), true),
            Pending::From(id) => {
                vec![(0, Pending::Line(NestLine::Loop(id))), (1, Pending::Body(Some(id), true))]
            }
            Pending::Together(members, shared) => walk.together(&members, shared),
        };
        pending.extend(parts.into_iter().rev().map(|(deeper, part)| (depth + deeper, part)));
    }
    lines
}

/// How far a shared loop runs ahead of this one of its loops. That is 0 unless `compute_with` aligns their ends.
pub(super) fn shift(variant: &Variant, mut id: LoopId) -> Index {
    let (nest, mut total) = (&variant.nest, Index::default());
    while let Some((leader, follows)) = nest
        .leading_loop(id)
        .zip(variant.schedule.loops(nest.instances[nest.loops[id].instance].stage).follows.as_ref())
    {
        let (own, other) = (&variant.bounds[id].range, &variant.bounds[leader].range);
        total = total
            + match follows.alignments.iter().find(|(name, _)| *name == nest.loops[id].name) {
                Some((_, Alignment::Start)) => &other.min - &own.min,
                Some((_, Alignment::End)) => &other.max - &own.max,
                _ => Index::default(),
            };
        id = leader;
    }
    total
}

/// Each part has its depth, counted from that of the whole.
type Parts = Vec<(usize, Pending)>;

struct Walk<'a> {
    variant: &'a Variant,
    /// For each site, the productions whose memory is reserved there (`true`) or whose buffer lives there.
    stored_at: FxHashMap<Option<LoopId>, Vec<(ProductionId, bool)>>,
}

impl Walk<'_> {
    fn new(variant: &Variant) -> Walk<'_> {
        let mut stored_at = FxHashMap::<_, Vec<_>>::default();
        let places = variant.nest.productions.iter().enumerate().rev().flat_map(|(id, own)| {
            let hoisted = (own.hoist_site != own.store_site).then_some((own.func, own.hoist_site, id, true));
            hoisted.into_iter().chain((own.store_site != own.site).then_some((
                own.func,
                own.store_site,
                id,
                false,
            )))
        });
        for (_, site, id, is_hoisted) in
            places.unique_by(|(func, site, _, is_hoisted)| (*func, *site, *is_hoisted))
        {
            stored_at.entry(site).or_default().push((id, is_hoisted));
        }
        Walk { variant, stored_at }
    }

    fn body(&self, site: Option<LoopId>, is_whole: bool) -> Parts {
        let (nest, mut parts, mut depth) = (&self.variant.nest, Parts::new(), 0);
        let guards = site.map_or(&[][..], |id| &self.variant.bounds[id].guards);
        let mut guards =
            guards.iter().map(|guard| guard.after).enumerate().sorted_by_key(|(_, after)| *after).peekable();
        let mut first_lines = Some(self.first_lines(site)).filter(|_| is_whole || site.is_some());
        let here = site.map_or(&nest.root, |id| &nest.loops[id].productions).iter().rev().copied();
        let groups = here.chunk_by(|id| nest.fusions.members(nest.productions[*id].func)[0]);
        for group in
            groups.into_iter().map(|(_, group)| Some(group.collect_vec())).chain(is_whole.then_some(None))
        {
            let rank = group.as_ref().map_or(usize::MAX, |group| nest.rank[nest.productions[group[0]].func]);
            while let Some((id, (position, _))) = site.zip(guards.next_if(|(_, after)| *after < rank)) {
                parts.push((depth, Pending::Line(NestLine::Guard(id, position))));
                depth += 1;
            }
            parts.extend(first_lines.take().into_iter().flatten().map(|line| (depth, Pending::Line(line))));
            let Some(group) = group else { break };
            let stages = Pending::Together(self.stages_in_order(&group), 0);
            parts.extend([(depth, Pending::Line(NestLine::Produce(group))), (depth + 1, stages)]);
        }
        parts.extend(first_lines.into_iter().flatten().map(|line| (depth, Pending::Line(line))));
        parts.extend(site.filter(|_| is_whole).map(|id| {
            let instance = nest.loops[id].instance;
            let is_innermost = id == nest.instances[instance].innermost();
            (
                depth,
                if is_innermost { Pending::Line(NestLine::Store(instance)) } else { Pending::From(id + 1) },
            )
        }));
        parts
    }

    /// The prefetches and allocations at the top of a body.
    fn first_lines(&self, site: Option<LoopId>) -> Vec<NestLine> {
        let nest = &self.variant.nest;
        let prefetches = site.into_iter().flat_map(|id| {
            let (own, instance) = (&nest.loops[id], nest.loops[id].instance);
            let all = self.variant.schedule.loops(nest.instances[instance].stage).prefetches.iter();
            all.positions(|prefetch| prefetch.at.name == own.name)
                .map(move |position| NestLine::Prefetch(instance, position))
        });
        let stored = self.stored_at.get(&site).into_iter().flatten();
        prefetches
            .chain(stored.map(
                |(id, is_hoisted)| if *is_hoisted { NestLine::Reserve(*id) } else { NestLine::Allocate(*id) },
            ))
            .collect()
    }

    fn stages_in_order(&self, group: &[ProductionId]) -> Vec<InstanceId> {
        let nest = &self.variant.nest;
        let order = nest.fusions.group(nest.productions[group[0]].func).unwrap_or_default();
        let instances = group.iter().flat_map(|id| nest.productions[*id].stages.clone());
        instances
            .sorted_by_key(|id| order.iter().position(|stage| *stage == nest.instances[*id].stage))
            .collect()
    }

    /// Sorts the stages by who shares the next loop too. One that shares no more goes on alone.
    fn together(&self, members: &[InstanceId], shared: usize) -> Parts {
        let nest = &self.variant.nest;
        let (mut parts, mut left) = (Parts::new(), members.to_vec());
        let loop_at = |id: &InstanceId, depth: usize| nest.instances[*id].loops.start + depth;
        while let Some(first) = left.first().copied() {
            let sharing = nest.fusions.sharing(nest.instances[first].stage, shared);
            let set = left.extract_if(.., |id| sharing.contains(&nest.instances[*id].stage)).collect_vec();
            match (&set[..], shared) {
                ([only], 0) => parts.push((0, Pending::From(loop_at(only, 0)))),
                ([only], _) => parts.extend(self.own_part(loop_at(only, shared - 1), true)),
                _ => {
                    let tops = set.iter().filter(|_| shared > 0).map(|id| loop_at(id, shared - 1));
                    let has_top = |id: &LoopId| {
                        !nest.loops[*id].productions.is_empty() || !self.first_lines(Some(*id)).is_empty()
                    };
                    parts.extend(tops.filter(has_top).flat_map(|id| self.own_part(id, false)));
                    let loops = set.iter().map(|id| loop_at(id, shared)).collect_vec();
                    let is_shown = !nest.loops[loops[0]].is_hidden();
                    let range = loops.iter().map(|id| self.shifted_range(*id)).reduce(|a, b| a.hull(&b));
                    parts.extend(
                        range
                            .filter(|_| is_shown)
                            .map(|range| (0, Pending::Line(NestLine::SharedLoop(loops, range)))),
                    );
                    parts.push((usize::from(is_shown), Pending::Together(set, shared + 1)));
                }
            }
        }
        parts
    }

    fn shifted_range(&self, id: LoopId) -> Interval {
        let shift = shift(self.variant, id);
        self.variant.bounds[id].range.map(|end| end + &shift)
    }

    /// The body of one stage's shared loop, under the tests that this iteration is one of that stage's.
    fn own_part(&self, site: LoopId, is_whole: bool) -> Parts {
        let (nest, bounds) = (&self.variant.nest, &self.variant.bounds);
        let loops = nest.instances[nest.loops[site].instance].loops.start..=site;
        let is_narrower = |id: &LoopId| {
            nest.loops_shared_with(*id).any(|other| self.shifted_range(other) != self.shifted_range(*id))
        };
        let tests = loops.clone().filter(is_narrower).map(NestLine::Within);
        let guards = loops
            .filter(|id| *id < site)
            .flat_map(|id| (0..bounds[id].guards.len()).map(move |position| NestLine::Guard(id, position)));
        tests
            .chain(guards)
            .map(Pending::Line)
            .chain([Pending::Body(Some(site), is_whole)])
            .enumerate()
            .collect()
    }
}
