//! Sliding windows: a func that is stored outside a serial loop computes only what the last iteration did not.
//!
//! - The *window* is the range of one dimension that an iteration needs. It *slides* if it moves one way with the loop.
//! - Its *fresh* part lies past the window of the iteration before. Only that is computed, and the rest is *kept*.
//! - The first iteration has nothing kept, so it needs a *warm-up*. Halide starts the loop early for that, and a *guard*
//!   skips the consumers in the added iterations. If it cannot solve for that start, the first iteration computes all.
//! - Halide slides one func over one loop at a time. A *turn* says when it comes to each, and so what it has slid before.
//! - A window slides only if just one dimension moves, and every stage is pure in it. One that moves down is held negated.
//!
//! Take `g(y) = f(y) + f(y + 2)` for `y` in `0..8`, with `f.store_root().compute_at(g, y)`. The window is `y..y + 3`.
//! The one before ended at `y + 1`, so only `y + 2` is fresh. That reaches `f(0)` at `y = -2`, so the loop starts there:
//!
//! ```text
//! for y in -2..8:
//!   f(y + 2) = ...
//!   if y >= 0:
//!     g(y) = ...
//! ```
//!
//! This computes 10 values of `f`, not 24. What follows keeps Halide's quirks, since they decide what is computed.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{NestBuilder, Unplaced, WarmUp};
use super::demand::stage_regions;
use super::tree::{Floor, FloorCause, Guard, LoopId, Production, ProductionId, Slide, Turn};
use crate::schedule::definition::touched;
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::{FuncId, StageId};

impl Floor {
    fn of(window: &Interval, id: LoopId) -> Option<Floor> {
        let [a, b] = window.max.maximum_of()?;
        let (moving, level) = if a.mentions(id) { (a, b) } else { (b, a) };
        let is_floor = !level.mentions(id) && moving.linear_in(id).is_some();
        is_floor.then(|| Floor {
            cause: FloorCause::Clamp(moving),
            level,
            is_sure: !window.min.has_ceiling(id),
        })
    }
}

/// The window of the dimension that moves. One that moves down, as `9 - y..12 - y` does, is held negated.
struct Movement<'a> {
    range: Interval,
    moves_up: bool,
    floor: Option<Floor>,
    turn: Turn,
    /// The loops from just inside the one that moves it, down to where the func is computed.
    inner: &'a [LoopId],
}

impl<'a> Movement<'a> {
    fn new(range: &Interval, turn: Turn, inner: &'a [LoopId]) -> Option<Movement<'a>> {
        let moves_up = range.min.never_falls(turn.0);
        let range = if moves_up { range.clone() } else { Interval::new(-&range.max, -&range.min) };
        range.min.never_falls(turn.0).then(|| Movement {
            floor: Floor::of(&range, turn.0),
            range,
            moves_up,
            turn,
            inner,
        })
    }

    fn is_even(&self) -> bool {
        let Turn(id, _) = self.turn;
        [&self.range.min, &self.range.max].iter().all(|end| !end.mentions(id) || end.linear_in(id).is_some())
    }
}

impl NestBuilder<'_> {
    /// Shrinks the regions of the copies of one func, which are added next.
    pub(super) fn slide(&mut self, copies: &mut [Unplaced]) {
        let between: Vec<Vec<LoopId>> = copies
            .iter()
            .map(|(production, _)| self.nest.between(production.store_site, production.site))
            .collect();
        let chances = between.iter().enumerate().flat_map(|(position, loops)| {
            loops.iter().enumerate().map(move |(depth, over)| (*over, position, &loops[depth + 1..]))
        });
        let before: Vec<Option<Turn>> = copies
            .iter()
            .map(|(production, _)| self.sliding.last_turns.get(&production.site).copied())
            .collect();
        // Halide slides a dimension once for each buffer, even if several stages compute into it.
        let mut slid = FxHashSet::default();
        for (over, position, inner) in chances.sorted_by_key(|(over, position, _)| (*over, *position)) {
            let (production, regions) = &mut copies[position];
            let Some(single) = self.single_trips(over, inner) else { continue };
            let turn = Turn(over, Reverse(production.store_site));
            let earlier =
                (before[position] > Some(turn)).then(|| self.region_until(production, turn)).flatten();
            let Some(region) = earlier.or_else(|| regions.last().cloned()) else { continue };
            let region = single.iter().rev().fold(region, |region, id| {
                let value = &self.nest.first_range(*id).min;
                region.iter().map(|range| range.map(|end| end.with(*id, value))).collect()
            });
            let is_unslid = |dimension: &usize| !slid.contains(&(production.store_site, *dimension));
            let Some(dimension) = self.moving_dimension(production.func, &region, over).filter(is_unslid)
            else {
                continue;
            };
            let Some(mut window) = Movement::new(&region[dimension], turn, inner) else { continue };
            let id = self.nest.productions.len() + position;
            let Some((start, whole_above)) = self.fresh_start(id, production, &mut window) else { continue };
            let start = if window.moves_up { start } else { -start };
            let slide = Slide {
                over,
                dimension,
                turn,
                moves_up: window.moves_up,
                is_even: window.is_even(),
                start,
                whole_above,
                floor: window.floor,
            };
            self.shrink_stages(production.func, regions, &slide);
            production.slides.push(slide);
            slid.insert((production.store_site, dimension));
            let last = self.sliding.last_turns.entry(production.site).or_insert(turn);
            *last = turn.max(*last);
        }
    }

    /// The box of the func's last stage at that turn. A consumer that slides later still asks for its whole window then.
    fn region_until(&mut self, production: &Production, turn: Turn) -> Option<Region> {
        let asked = self.asked(production.site, production.func, Some(turn))?;
        let plan = &self.schedule.funcs[production.func];
        let mut regions = stage_regions(self.pipeline, production.func, &asked, Some(plan));
        production.shrink_until(turn, &mut regions);
        regions.pop()
    }

    /// The loops of one trip between `over` and the func's site. Halide writes their one value into the window.
    ///
    /// `None` if it does not slide over `over`: that is not serial, or the bounds of a longer loop in between move with it.
    fn single_trips(&self, over: LoopId, inner: &[LoopId]) -> Option<Vec<LoopId>> {
        let (mut single, mut moving) = (Vec::new(), FxHashSet::from_iter([over]));
        for &id in inner {
            let range = self.nest.first_range(id);
            let moves = range.min.vars().iter().chain(&range.max.vars()).any(|var| moving.contains(var));
            if range.min == range.max && self.nest.loops[id].instance != self.nest.loops[over].instance {
                single.push(id);
                moving.extend(moves.then_some(id));
            } else if moves {
                return None;
            }
        }
        self.nest.loops[over].kind.is_in_order().then_some(single)
    }

    fn moving_dimension(&self, func: FuncId, region: &Region, id: LoopId) -> Option<usize> {
        let mut moving = (0..region.len()).filter(|dimension| region[*dimension].mentions(id));
        // A box that stands still is all computed in the first iteration.
        let dimension = moving.next().or(region.len().checked_sub(1)).filter(|_| moving.next().is_none())?;
        let is_followed = |end: &Index| {
            !end.is_irregular_from(id) && !end.vars().into_iter().any(|var| var >= id && self.is_fused(var))
        };
        let Interval { min, max, .. } = &region[dimension];
        let is_pure = self.pipeline.funcs[func].stages.iter().all(|stage| stage.is_pure_in(dimension));
        (is_followed(min) && is_followed(max) && is_pure).then_some(dimension)
    }

    /// Whether the loop stems from a fuse. While Halide slides, it has not yet put in the number that a fuse divides by, so it
    /// sees no direction.
    fn is_fused(&self, id: LoopId) -> bool {
        let owner = &self.nest.instances[self.nest.loops[id].instance];
        let loops = self.schedule.loops(owner.stage);
        loops.vars[loops.slots[owner.innermost() - id].var].is_fused
    }

    /// Where the fresh part starts, with [`Slide::whole_above`]. It adds the warm-up, if Halide finds one.
    ///
    /// `None` if Halide sees that windows never overlap.
    fn fresh_start(
        &mut self,
        own: ProductionId,
        production: &Production,
        window: &mut Movement,
    ) -> Option<(Index, Option<Index>)> {
        let (Movement { range, turn, inner, .. }, id) = (&*window, window.turn.0);
        let previous = range.map(|end| end.with(id, &(Index::var(id) - 1)));
        let is_apart = (&range.min - &previous.max - 1).max(&previous.min - &range.max - 1).is_non_negative();
        if is_apart && !range.max.has_promise() && !self.spans_inner_loops(production, id) {
            return None;
        }
        let start = self.first_iteration(*turn, |consumer| self.depends_on(consumer, production.func));
        // Halide's solver gets past the guard of a tail only for a window that moves down.
        let is_guarded =
            !window.moves_up && self.nest.instances[self.nest.loops[id].instance].body.guards.len() == 1;
        let unguarded = range.max.minimum_of().filter(|_| is_guarded).into_iter().flatten();
        let front =
            unguarded.filter(|end| end.mentions(id)).exactly_one().unwrap_or_else(|_| range.max.clone());
        let front = match &window.floor {
            Some(Floor { cause: FloorCause::Clamp(moving), is_sure: true, .. }) => moving.clone(),
            _ => front,
        };
        let early = front
            .linear_in(id)
            .filter(|(step, _)| *step > 0)
            .map(|(step, rest)| ((range.min.with(id, &start) - rest - 1).divided(step) + 1).min(&start));
        let Some(early) =
            early.filter(|early| *early != start && !inner.iter().any(|inner| early.mentions(*inner)))
        else {
            let level = previous.max.with(id, &start);
            let Some(&other) = self.sliding.skipped_starts.get(&(production.func, id)) else {
                return Some(((start - Index::var(id)).select(&range.min, &(previous.max + 1)), Some(level)));
            };
            // Halide's solver may find a warm-up for an end with a `min` or a `max`, though never for a division.
            let is_sure = !range.max.has_extreme_in(id) && !range.min.has_extreme_in(id);
            window.floor = Some(Floor { level, cause: FloorCause::SkippedStart(other), is_sure });
            return Some((previous.max + 1, None));
        };
        let first = self.first_iteration(*turn, |_| true);
        let warm_up =
            WarmUp { production: own, func: production.func, turn: *turn, first: early.min(&first) };
        self.warm_up(warm_up, production.site, &first);
        Some(((previous.max + 1).max(range.min.with(id, &first)), None))
    }

    /// Starts the loop early, and guards the added iterations: those before `first` skip what runs after the func.
    ///
    /// If the func is computed inside another, what runs after that one is skipped too, and so on outwards.
    fn warm_up(&mut self, own: WarmUp, mut site: Option<LoopId>, first: &Index) {
        let (Turn(id, _), mut func, nest) = (own.turn, own.func, &mut self.nest);
        nest.bounds[id].range.min = own.first.min(&nest.bounds[id].range.min);
        let warm_ups = self.sliding.warm_ups.entry(id).or_default();
        for later in warm_ups.iter().filter(|other| other.turn > own.turn && other.func != func) {
            nest.productions[later.production].overtaken_by = Some(func);
        }
        warm_ups.push(own);
        while let Some(at) = site.filter(|at| *at >= id) {
            nest.bounds[at].guards.push(Guard { condition: Index::var(id) - first, after: nest.rank[func] });
            (func, site) = (nest.owner(at), nest.site_of(nest.loops[at].instance));
        }
    }

    /// Each window that is computed whole in a loop's first iteration, if the guard of a later warm-up skips that iteration.
    ///
    /// Halide refers to the first iteration by the loop's name, and each warm-up renames the loop. So only windows that
    /// have slid before the loop's first warm-up are affected.
    pub(super) fn skipped_starts(&self) -> FxHashMap<(FuncId, LoopId), FuncId> {
        let (nest, mut found) = (&self.nest, FxHashMap::default());
        for (id, own) in nest.productions.iter().enumerate() {
            for slide in own.slides.iter().filter(|slide| slide.whole_above.is_some()) {
                let warm_ups = self.sliding.warm_ups.get(&slide.over).map_or(&[][..], Vec::as_slice);
                let is_guarded_by = |other: &&WarmUp| {
                    let theirs = &nest.productions[other.production];
                    let holder = nest.outwards(own.site).take_while(|site| Some(*site) != theirs.site).last();
                    let rank = holder
                        .filter(|site| nest.instances[nest.loops[*site].instance].loops.start == *site)
                        .map(|site| nest.rank[nest.owner(site)]);
                    let runs_after = rank.unwrap_or(if own.site == theirs.site {
                        nest.rank[own.func]
                    } else {
                        usize::MAX
                    }) > nest.rank[other.func];
                    runs_after
                        && nest.is_within(own.site, theirs.site)
                        && !nest.fusions.members(own.func).contains(&other.func)
                };
                if warm_ups.iter().all(|other| (other.turn, other.production) > (slide.turn, id)) {
                    found.extend(
                        warm_ups.iter().find(is_guarded_by).map(|other| ((own.func, slide.over), other.func)),
                    );
                }
            }
        }
        found
    }

    /// The first iteration of the turn's loop, as Halide sees it at that turn.
    ///
    /// Each warm-up moves it earlier, say from 0 to -2. Only the warm-ups of the funcs that `counts` picks are taken.
    fn first_iteration(&self, turn: Turn, counts: impl Fn(FuncId) -> bool) -> Index {
        let Turn(id, _) = turn;
        let mut warm_ups = self.sliding.warm_ups.get(&id).into_iter().flatten().rev();
        let found = warm_ups.find(|own| own.turn <= turn && counts(own.func));
        found.map_or(&self.nest.first_range(id).min, |own| &own.first).clone()
    }

    /// Whether the window covers inner loops of the stage that owns `id`, as a tile `yo * 4..yo * 4 + 4` covers `yi`.
    ///
    /// While Halide slides, it has not yet put in the extent of `yi`, so it cannot tell that such windows never overlap.
    fn spans_inner_loops(&self, production: &Production, id: LoopId) -> bool {
        let owner = &self.nest.instances[self.nest.loops[id].instance];
        let fixed = self.nest.outwards(production.site).find(|around| owner.loops.contains(around));
        owner.provided(fixed).iter().any(|range| range.mentions(id) && range.min != range.max)
    }

    fn depends_on(&self, consumer: FuncId, func: FuncId) -> bool {
        let (mut pending, mut seen) = (vec![consumer], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if next == func {
                return true;
            }
            pending.extend(
                self.pipeline
                    .producers(next)
                    .filter(|id| self.nest.rank[*id] >= self.nest.rank[func] && seen.insert(*id)),
            );
        }
        false
    }

    fn shrink_stages(&self, func: FuncId, regions: &mut [Region], slide: &Slide) {
        let dimension = slide.dimension;
        let Some((last, earlier)) = regions.split_last_mut() else { return };
        slide.shrink(last);
        earlier.iter_mut().for_each(|region| region[dimension] = last[dimension].clone());
        // A tail can make a stage store old elements again, so Halide has the last stage update them again.
        let stored = |(stage, region): (usize, &Region)| {
            let instance = self.instance(0, StageId { func, stage }, region);
            let ranges = instance.provided(None);
            touched(&self.pipeline.definition(instance.stage).site, &ranges).swap_remove(dimension)
        };
        if let [_, .., _] = regions
            && let Some(all) = regions.iter().enumerate().map(stored).reduce(|a, b| a.hull(&b))
            && let Some(last) = regions.last_mut()
        {
            let wider = last[dimension].hull(&all);
            last[dimension] =
                slide.starting_at(&last[dimension], if slide.moves_up { &wider.min } else { &wider.max });
        }
    }
}
