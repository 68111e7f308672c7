//! The boxes of a buffer over the whole run: required, computed, and all that is touched.

use super::Lowered;
use super::domain::Domain;
use crate::affine::{Expr, Range, Set};
use crate::schedule::definition::hull;
use crate::schedule::index::{Index, Interval, Region};
use crate::schedule::nest::{Bounds, InstanceId, LoopId};
use crate::schedule::{Buffer, FuncId};
use crate::solve::Solver;

/// The box that one stage stores to, or loads from, in each iteration of the loops around it.
pub(super) struct Touch {
    pub(super) instance: InstanceId,
    pub(super) is_store: bool,
    /// Not yet sized.
    pub(super) region: Region,
}

impl Lowered {
    /// All that is computed of a func, or required of an input or an inlined func. `None` if it is not known exactly.
    pub fn region(&self, buffer: Buffer, solver: &Solver) -> Option<Vec<Range>> {
        let (region, _) = self.overall(buffer, solver).filter(|(_, is_exact)| *is_exact)?;
        let range = |range: &Interval| {
            Some(Range::new(range.min.to_expr(&|_| None)?, (&range.max + 1).to_expr(&|_| None)?))
        };
        region.iter().map(range).collect()
    }

    /// As `region`, but also where only a wider box is known, with whether it is exact.
    pub(super) fn overall(&self, buffer: Buffer, solver: &Solver) -> Option<(Region, bool)> {
        let is_computed = matches!(buffer, Buffer::Func(func) if !self.nest.is_inlined[func]);
        let touches = self.touches(buffer, None).into_iter().filter(|touch| touch.is_store || !is_computed);
        let (region, is_exact) =
            self.hull_of(touches, None, true, solver).filter(|_| self.is_certain(buffer))?;
        Some((region.iter().map(|range| range.map(|end| assumed(end, solver))).collect(), is_exact))
    }

    /// Every store to the buffer and load from it inside `within`.
    pub(super) fn touches(&self, buffer: Buffer, within: Option<LoopId>) -> Vec<Touch> {
        let (nest, pipeline) = (&self.nest, &*self.pipeline);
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
            Some(Touch {
                instance,
                is_store: false,
                region: nest.loaded(pipeline, instance, within, buffer)?,
            })
        });
        stores.chain(loads).collect()
    }

    /// The hull of the touches over one iteration of `within`, with or without the sizes put in.
    pub(super) fn hull_of(
        &self,
        touches: impl IntoIterator<Item = Touch>,
        within: Option<LoopId>,
        is_sized: bool,
        solver: &Solver,
    ) -> Option<(Region, bool)> {
        let of_touch = |touch: Touch| {
            let (bounds, region) = if is_sized {
                (&self.bounds, self.sized_region(&touch.region))
            } else {
                (&self.nest.bounds, touch.region)
            };
            let domain = self.around(touch.instance, bounds, within);
            let hulls: Vec<(Interval, bool)> =
                region.iter().map(|range| domain.hull(range, solver)).collect::<Option<_>>()?;
            let is_exact = hulls.iter().all(|(_, is_exact)| *is_exact);
            Some((hulls.into_iter().map(|(range, _)| range).collect::<Region>(), is_exact))
        };
        touches.into_iter().filter_map(of_touch).reduce(|a, b| (hull(&a.0, &b.0), a.1 && b.1))
    }

    /// The loops around a stage, without its own, as far as they lie inside `within`.
    pub(super) fn around(&self, instance: InstanceId, bounds: &[Bounds], within: Option<LoopId>) -> Domain {
        let own = &self.nest.instances[instance];
        let site =
            self.nest.site_of(instance).filter(|_| within.is_none_or(|within| !own.loops.contains(&within)));
        Domain::new(&self.nest, bounds, site, self.nest.rank[own.stage.func], within).with_promises(bounds)
    }

    /// The iterations in which the body of a stage runs.
    pub(super) fn iterations(&self, instance: InstanceId) -> Domain {
        let own = &self.nest.instances[instance];
        Domain::new(&self.nest, &self.bounds, Some(own.innermost()), self.nest.rank[own.stage.func], None)
    }

    /// The iterations of `site` in which the func is computed.
    pub(super) fn at_site(&self, site: Option<LoopId>, func: FuncId) -> Domain {
        Domain::new(&self.nest, &self.bounds, site, self.nest.rank[func], None).with_promises(&self.bounds)
    }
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
