//! The boxes of a buffer over the whole run: required, computed, and all that is touched.

use super::variant::Variant;
use crate::affine::{Expr, Range, Set};
use crate::schedule::Buffer;
use crate::schedule::definition::hull;
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::nest::{InstanceId, LoopId};
use crate::solve::Solver;

/// The box that one stage stores to, or loads from, in each iteration of the loops around it.
pub(super) struct Touch {
    pub(super) instance: InstanceId,
    pub(super) is_store: bool,
    /// Not yet sized.
    pub(super) region: Region,
}

pub(super) fn region(variant: &Variant, buffer: Buffer, solver: &Solver) -> Option<Vec<Range>> {
    let (region, _) = overall(variant, buffer, solver).filter(|(_, is_exact)| *is_exact)?;
    let range = |range: &Interval| {
        Some(Range::new(range.min.to_expr(&|_| None)?, (&range.max + 1).to_expr(&|_| None)?))
    };
    region.iter().map(range).collect()
}

/// The box of the buffer over the whole run, and whether that is exact or only wider than the real one.
pub(super) fn overall(variant: &Variant, buffer: Buffer, solver: &Solver) -> Option<(Region, bool)> {
    let is_computed = matches!(buffer, Buffer::Func(func) if !variant.nest.is_inlined[func]);
    let touches = touches(variant, buffer, None).into_iter().filter(|touch| touch.is_store || !is_computed);
    let (region, is_exact) =
        hull_of(variant, touches, None, true, solver).filter(|_| variant.is_certain(buffer))?;
    Some((region.iter().map(|range| range.map(|end| assumed(end, solver))).collect(), is_exact))
}

/// Every store to the buffer and load from it inside `within`.
pub(super) fn touches(variant: &Variant, buffer: Buffer, within: Option<LoopId>) -> Vec<Touch> {
    let (nest, pipeline) = (&variant.nest, &*variant.pipeline);
    let own: Vec<InstanceId> = match buffer {
        Buffer::Func(func) => nest.instances_of(func).collect(),
        Buffer::Input(_) => Vec::new(),
    };
    let runs_inside = |instance: &&InstanceId| {
        let own = &nest.instances[**instance];
        nest.is_within(Some(own.innermost()), within) && !pipeline.definition(own.stage).never_runs()
    };
    let stores = own.iter().filter(runs_inside).map(|&instance| Touch {
        instance,
        is_store: true,
        region: nest.stored(pipeline, instance, within),
    });
    let loads = own.iter().chain(nest.readers(buffer)).filter(runs_inside).filter_map(|&instance| {
        Some(Touch { instance, is_store: false, region: nest.loaded(pipeline, instance, within, buffer)? })
    });
    stores.chain(loads).collect()
}

/// The hull of the touches over one iteration of `within`, with or without the sizes put in.
pub(super) fn hull_of(
    variant: &Variant,
    touches: impl IntoIterator<Item = Touch>,
    within: Option<LoopId>,
    is_sized: bool,
    solver: &Solver,
) -> Option<(Region, bool)> {
    let of_touch = |touch: Touch| {
        let (bounds, region) = if is_sized {
            (&variant.bounds, variant.sized_region(&touch.region))
        } else {
            (&variant.nest.bounds, touch.region)
        };
        let domain = variant.around(touch.instance, bounds, within);
        let hulls: Vec<(Interval, bool)> =
            region.iter().map(|range| domain.hull(range, solver)).collect::<Option<_>>()?;
        let is_exact = hulls.iter().all(|(_, is_exact)| *is_exact);
        Some((hulls.into_iter().map(|(range, _)| range).collect::<Region>(), is_exact))
    };
    touches.into_iter().filter_map(of_touch).reduce(|a, b| (hull(&a.0, &b.0), a.1 && b.1))
}

/// The index as the assumptions let it be written.
pub(super) fn assumed(index: &Index, solver: &Solver) -> Index {
    if solver.assumptions().is_empty() || !index.has_params() {
        return index.clone();
    }
    let ranged = index.bound(&|_| None, &|param| {
        Some(Index::param_in(param.clone(), solver.interval(&Expr::Param(param.clone()), &Set::default())))
    });
    let simplest = ranged.to_expr(&|_| None).map(|expr| solver.simplify_expr(&expr, &Set::default()));
    simplest.map_or(ranged, |expr| Index::from_expr(&expr))
}
