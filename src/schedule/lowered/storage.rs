//! How much memory a func takes: its allocated box, folded where only a window of it is live.

use super::domain::Peak;
use super::loads::loads;
use super::regions::{hull_of, touches};
use super::variant::Variant;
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
    /// How many such buffers `ring_buffer` asks for.
    pub(super) ring: Option<Index>,
    /// If not, the extents are upper bounds.
    pub(super) is_exact: bool,
}

fn touched_within(
    variant: &Variant,
    production: ProductionId,
    within: Option<LoopId>,
    is_sized: bool,
    solver: &Solver,
) -> Option<(Region, bool)> {
    let func = Buffer::Func(variant.nest.productions[production].func);
    hull_of(variant, touches(variant, func, within), within, is_sized, solver)
}

/// The dimensions that are folded, outermost loop first.
pub(super) fn folds(variant: &Variant, id: ProductionId, solver: &Solver) -> Vec<Fold> {
    let production = &variant.nest.productions[id];
    let limits = &variant.schedule.funcs[production.func].limits;
    // Unasked, Halide folds only a buffer that is computed in one place.
    let is_only_copy = variant.nest.sharing_buffer(production).count() == 1;
    let mut folds: Vec<Fold> = Vec::new();
    let between = variant.nest.between(production.store_site, production.site).into_iter();
    for over in between.take_while(|id| variant.nest.loops[*id].kind.is_in_order()) {
        let Some((region, _)) = touched_within(variant, id, Some(over), false, solver) else { break };
        for (dimension, range) in region.iter().enumerate().rev() {
            // What a slid dimension keeps alive is its whole window, not just the fresh part.
            let asked = &production.asked[dimension];
            let moves_one_way =
                [range, asked].iter().any(|range| range.min.never_falls(over) || range.max.never_rises(over));
            if !asked.mentions(over)
                || !range.mentions(over)
                || folds.iter().any(|known| known.dimension == dimension)
            {
                continue;
            }
            let given =
                limits.iter().rfind(|limit| limit.dimension == dimension && limit.kind == LimitKind::Fold);
            let automatic = || {
                let may_fold = |_: &i64| {
                    moves_one_way && is_only_copy && !has_vector_access(variant, production.func, dimension)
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
pub(super) fn most_live(variant: &Variant, func: FuncId, fold: &Fold, solver: &Solver) -> Option<Peak> {
    let (mut domain, extent) = (variant.at_site(Some(fold.over), func), fold.range.extent());
    let peak = domain.highest(&variant.sized(&extent), solver)?;
    let constant = extent.upper_bound().filter(|_| !peak.is_exact || peak.value.has_params());
    let peak = constant.map_or(peak, |most| Peak { value: most.into(), is_exact: false, point: None });
    if fold.moves_one_way {
        return Some(peak);
    }
    // All from the furthest end so far has to be kept, in the direction in which that is less.
    let (now, earlier) = (variant.sized_range(&fold.range), variant.nest.loops.len());
    let before = now.map(|end| end.with(fold.over, &Index::var(earlier)));
    let so_far = Interval::new(&variant.bounds[fold.over].range.min, Index::var(fold.over));
    domain.loops.insert(0, (earlier, so_far));
    let reaches = [&before.max - &now.min + 1, &now.max - &before.min + 1]
        .map(|reach| domain.highest(&reach, solver).filter(|peak| peak.is_exact)?.value.as_const());
    let [Some(up), Some(down)] = reaches else { return Some(peak) };
    Some(Peak { value: up.min(down).into(), is_exact: true, point: None })
}

/// Halide does not fold such a dimension unasked, since a vector could wrap around.
fn has_vector_access(variant: &Variant, func: FuncId, dimension: usize) -> bool {
    let buffer = Buffer::Func(func);
    variant.nest.instances_of(func).chain(variant.nest.readers(buffer).iter().copied()).any(|id| {
        let (instance, store) = (&variant.nest.instances[id], variant.store(id));
        let loads = loads(variant, instance.stage).0.remove(&buffer).unwrap_or_default();
        let mut indices: Vec<Index> = loads.iter().map(|(index, _)| store.of(&index[dimension])).collect();
        indices.extend((instance.stage.func == func).then(|| store.site[dimension].clone()));
        let mut lanes =
            instance.loops.clone().filter(|id| variant.nest.loops[*id].kind == LoopKind::Vectorized);
        lanes.any(|lane| indices.iter().any(|index| index.mentions(lane)))
    })
}

/// With `bound_storage` and `align_storage`.
pub(super) fn allocation(variant: &Variant, id: ProductionId, solver: &Solver) -> Option<Allocation> {
    let (mut needed, plan) =
        (needed_memory(variant, id, solver)?, &variant.schedule.funcs[variant.nest.productions[id].func]);
    for (dimension, extent) in needed.extents.iter_mut().enumerate() {
        let given = |kind| plan.last_limit(dimension, &kind).map(|limit| variant.sized(&limit.amount));
        *extent = given(LimitKind::BoundStorage).unwrap_or(extent.clone());
        *extent = given(LimitKind::AlignStorage)
            .map_or(extent.clone(), |modulus| (&*extent + &modulus - 1).divided(&modulus).times(&modulus));
    }
    Some(Allocation { ring: plan.ring.as_ref().map(|(count, _)| variant.sized(count)), ..needed })
}

/// The dimension whose extent Halide cannot bound by a constant while it compiles, if there is one.
pub(super) fn unbounded_dimension(variant: &Variant, id: ProductionId, solver: &Solver) -> Option<usize> {
    let production = &variant.nest.productions[id];
    let (mut region, plan) = (
        touched_within(variant, id, production.store_site, false, solver)?.0,
        &variant.schedule.funcs[production.func],
    );
    plan.limit(&mut region);
    let folds = folds(variant, id, solver);
    (0..region.len()).find(|dimension| {
        let folded = folds.iter().find(|fold| fold.dimension == *dimension).map(|fold| fold.factor.clone());
        let given = plan.last_limit(*dimension, &LimitKind::BoundStorage).map(|limit| limit.amount.clone());
        !variant.nest.has_constant_bound(
            &variant.pipeline,
            given.or(folded).unwrap_or(region[*dimension].extent()),
            production.store_site,
        )
    })
}

/// The extents that hold what is computed and read.
pub(super) fn needed_memory(variant: &Variant, id: ProductionId, solver: &Solver) -> Option<Allocation> {
    let production = &variant.nest.productions[id];
    let (mut region, mut is_exact) = touched_within(variant, id, production.store_site, true, solver)?;
    variant.schedule.funcs[production.func].limit(&mut region);
    let domain = variant.at_site(production.store_site, production.func);
    let folds = folds(variant, id, solver);
    let mut extents = Vec::new();
    for (dimension, range) in region.iter().enumerate() {
        let fold = folds.iter().find(|fold| fold.dimension == dimension);
        let peak = domain.highest(
            &variant.sized(&fold.map_or_else(|| range.extent(), |fold| fold.factor.clone())),
            solver,
        )?;
        is_exact &= peak.is_exact;
        extents.push(peak.value);
    }
    Some(Allocation {
        extents,
        ring: None,
        folded: folds.iter().map(|fold| fold.dimension).collect(),
        is_exact,
    })
}
