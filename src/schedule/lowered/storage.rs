//! How much memory a func takes: its allocated box, folded where only a window of it is live.

use super::Lowered;
use super::domain::Peak;
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::nest::{LoopId, ProductionId};
use crate::schedule::plan::LimitKind;
use crate::schedule::{Buffer, FuncId, LoopKind};
use crate::solve::Solver;

/// The largest window that Halide folds unasked.
const MAX_AUTOMATIC_FOLD: i64 = 1024;

/// A dimension of which each iteration of a loop uses a part.
pub(super) struct Fold {
    pub(super) dimension: usize,
    pub(super) over: LoopId,
    /// Not yet sized.
    pub(super) range: Interval,
    /// Whether the part is known to move one way. If not, Halide checks as it runs that nothing dropped is used again.
    pub(super) moves_one_way: bool,
    /// What the dimension is folded to.
    factor: Index,
}

pub(super) struct Allocation {
    /// The largest extent of each dimension, after folding.
    pub(super) extents: Vec<Index>,
    pub(super) folded: Vec<usize>,
    /// If not, the extents are upper bounds.
    pub(super) is_exact: bool,
}

impl Lowered {
    fn touched_within(
        &self,
        production: ProductionId,
        within: Option<LoopId>,
        is_sized: bool,
        solver: &Solver,
    ) -> Option<(Region, bool)> {
        let func = Buffer::Func(self.nest.productions[production].func);
        self.hull_of(self.touches(func, within), within, is_sized, solver)
    }

    /// The dimensions that are folded, outermost loop first.
    pub(super) fn folds(&self, id: ProductionId, solver: &Solver) -> Vec<Fold> {
        let production = &self.nest.productions[id];
        let limits = &self.schedule.funcs[production.func].limits;
        // Unasked, Halide folds only a buffer that is computed in one place.
        let is_only_copy = self.nest.sharing_buffer(production).count() == 1;
        let mut folds: Vec<Fold> = Vec::new();
        let between = self.nest.between(production.store_site, production.site).into_iter();
        for over in between.take_while(|id| self.nest.loops[*id].kind.is_in_order()) {
            let Some((region, _)) = self.touched_within(id, Some(over), false, solver) else { break };
            for (dimension, range) in region.iter().enumerate().rev() {
                // What a slid dimension keeps alive is its whole window, not just the fresh part.
                let asked = &production.asked[dimension];
                let moves_one_way = [range, asked]
                    .iter()
                    .any(|range| range.min.never_falls(over) || range.max.never_rises(over));
                if !asked.mentions(over)
                    || !range.mentions(over)
                    || folds.iter().any(|known| known.dimension == dimension)
                {
                    continue;
                }
                let given = limits
                    .iter()
                    .rfind(|limit| limit.dimension == dimension && limit.kind == LimitKind::Fold);
                let automatic = || {
                    let may_fold = |_: &i64| {
                        moves_one_way && is_only_copy && !self.has_vector_access(production.func, dimension)
                    };
                    let most = range
                        .extent()
                        .upper_bound()
                        .filter(may_fold)
                        .filter(|most| (1..=MAX_AUTOMATIC_FOLD).contains(most))?;
                    Some(Index::from(most.cast_unsigned().next_power_of_two().cast_signed()))
                };
                if let Some(factor) = given.map(|limit| limit.amount.clone()).or_else(automatic) {
                    folds.push(Fold { dimension, over, range: range.clone(), moves_one_way, factor });
                }
            }
            if production.slides.iter().any(|slide| slide.over == over) {
                break;
            }
        }
        folds
    }

    /// The most values that the folded dimension has to hold at once.
    pub(super) fn most_live(&self, func: FuncId, fold: &Fold, solver: &Solver) -> Option<Peak> {
        let (mut domain, extent) = (self.at_site(Some(fold.over), func), fold.range.extent());
        let peak = domain.highest(&self.sized(&extent), solver)?;
        let constant = extent.upper_bound().filter(|_| !peak.is_exact || peak.value.has_params());
        let peak = constant.map_or(peak, |most| Peak { value: most.into(), is_exact: false, point: None });
        if fold.moves_one_way {
            return Some(peak);
        }
        // All from the furthest end so far has to be kept, in the direction in which that is less.
        let (now, earlier) = (self.sized_range(&fold.range), self.nest.loops.len());
        let before = now.map(|end| end.with(fold.over, &Index::var(earlier)));
        let so_far = Interval::new(&self.bounds[fold.over].range.min, Index::var(fold.over));
        domain.loops.insert(0, (earlier, so_far));
        let reaches = [&before.max - &now.min + 1, &now.max - &before.min + 1]
            .map(|reach| domain.highest(&reach, solver).filter(|peak| peak.is_exact)?.value.as_const());
        let [Some(up), Some(down)] = reaches else { return Some(peak) };
        Some(Peak { value: up.min(down).into(), is_exact: true, point: None })
    }

    /// Halide does not fold such a dimension unasked, since a vector could wrap around.
    fn has_vector_access(&self, func: FuncId, dimension: usize) -> bool {
        let buffer = Buffer::Func(func);
        self.nest.instances_of(func).chain(self.nest.readers(buffer).iter().copied()).any(|id| {
            let (instance, store) = (&self.nest.instances[id], self.store(id));
            let loads = self.loads(instance.stage).0.remove(&buffer).unwrap_or_default();
            let mut indices: Vec<Index> =
                loads.iter().map(|(index, _)| store.of(&index[dimension])).collect();
            indices.extend((instance.stage.func == func).then(|| store.site[dimension].clone()));
            let mut lanes =
                instance.loops.clone().filter(|id| self.nest.loops[*id].kind == LoopKind::Vectorized);
            lanes.any(|lane| indices.iter().any(|index| index.mentions(lane)))
        })
    }

    pub(super) fn allocation(&self, id: ProductionId, solver: &Solver) -> Option<Allocation> {
        let production = &self.nest.productions[id];
        let (mut region, mut is_exact) = self.touched_within(id, production.store_site, true, solver)?;
        self.schedule.funcs[production.func].limit(&mut region);
        let domain = self.at_site(production.store_site, production.func);
        let folds = self.folds(id, solver);
        let mut extents = Vec::new();
        for (dimension, range) in region.iter().enumerate() {
            let fold = folds.iter().find(|fold| fold.dimension == dimension);
            let peak = domain.highest(
                &self.sized(&fold.map_or_else(|| range.extent(), |fold| fold.factor.clone())),
                solver,
            )?;
            is_exact &= peak.is_exact;
            extents.push(peak.value);
        }
        Some(Allocation { extents, folded: folds.iter().map(|fold| fold.dimension).collect(), is_exact })
    }
}
