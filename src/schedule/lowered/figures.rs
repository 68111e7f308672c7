//! The figures that tell the schedules of one pipeline apart. They are counts, and no prediction of time.
//!
//! An operation is counted once for each iteration in which it can change. It is taken out of the inner loops that it does
//! not depend on, and shared among the unrolled copies and the lanes that it does not depend on.
//!
//! Take `C(x, y) += A(k, y) * B(x, k)` on floats, with `k` around an unrolled `y` of 4 and a vectorized `x` of 16. With
//! vectors of 32 bytes, each `k` has 8 multiplications and 8 additions. It loads `B` twice and `A` 4 times, and `C` stays
//! in 8 registers.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::costs::{step_along, strides_along, volume};
use super::domain::Domain;
use super::operations::{Operation, operations};
use super::storage::allocation;
use super::variant::{Store, Variant};
use crate::schedule::index::Index;
use crate::schedule::nest::{InstanceId, LoopId};
use crate::schedule::{Buffer, LoopKind, Type};
use crate::solve::Solver;

/// With more stages than this, the peak of memory is not worked out: that compares each with each.
const MAX_STAGES_FOR_PEAK: usize = 2000;

/// Each figure is `None` where a size is not known.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Figures {
    pub(crate) work: Option<Work>,
    /// The most that the funcs between the inputs and the outputs take at once, in one thread.
    pub(crate) peak_bytes: Option<u128>,
    /// The stage with the most work, which the next two figures are about.
    pub(crate) busiest: Option<String>,
    /// The longest step in memory that an access makes along the innermost serial loop, in bytes.
    pub(crate) stride: Option<u128>,
    pub(crate) tasks: Option<u128>,
    /// The registers that the busiest reduction keeps its results in while its innermost loop runs. 0 if there is none.
    pub(crate) accumulators: Option<u128>,
    pub(crate) registers: u32,
}

/// Instructions of the machine: an operation on two registers' worth of lanes counts twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Work {
    pub(crate) vector: u128,
    pub(crate) scalar: u128,
    pub(crate) loads: u128,
}

impl Work {
    fn plus(self, other: Work) -> Option<Work> {
        let (vector, scalar) =
            (self.vector.checked_add(other.vector)?, self.scalar.checked_add(other.scalar)?);
        Some(Work { vector, scalar, loads: self.loads.checked_add(other.loads)? })
    }

    fn total(self) -> u128 {
        self.vector.saturating_add(self.scalar).saturating_add(self.loads)
    }
}

pub(super) fn figures(variant: &Variant, solver: &Solver) -> Figures {
    let (nest, registers) = (&variant.nest, variant.schedule.machine.registers);
    let stages = (0..nest.instances.len()).map(|id| StageWork::new(variant, id, solver));
    let counted: Option<Vec<(Work, StageWork)>> =
        stages.map(|mut stage| Some((stage.work()?, stage))).collect();
    let (peak_bytes, counted) =
        (peak_bytes(variant, solver), counted.filter(|_| nest.counted_twice.is_empty()));
    let Some(counted) = counted else { return Figures { peak_bytes, registers, ..Figures::default() } };
    let by_work = counted
        .iter()
        .sorted_by_key(|(work, _)| std::cmp::Reverse(work.total()))
        .map(|(_, stage)| stage)
        .collect_vec();
    let reduction = by_work.iter().find_map(|stage| Some((stage, stage.innermost_reduction()?)));
    Figures {
        work: counted.iter().try_fold(Work::default(), |sum, (work, _)| sum.plus(*work)),
        peak_bytes,
        busiest: by_work
            .first()
            .map(|stage| variant.pipeline.stage_name(nest.instances[stage.instance].stage)),
        stride: by_work.first().and_then(|stage| stage.stride()),
        tasks: by_work.first().and_then(|stage| {
            stage.trips(
                stage
                    .loops
                    .iter()
                    .filter(|id| matches!(stage.kind(**id), LoopKind::Parallel | LoopKind::GpuBlock)),
            )
        }),
        accumulators: reduction.map_or(Some(0), |(stage, over)| stage.accumulators(over)),
        registers,
    }
}

struct StageWork<'a> {
    variant: &'a Variant,
    solver: &'a Solver,
    instance: InstanceId,
    store: Store,
    /// All loops around the store, innermost first.
    loops: Vec<LoopId>,
    /// How often the body of a loop runs.
    runs: FxHashMap<Option<LoopId>, Option<u128>>,
}

impl<'a> StageWork<'a> {
    fn new(variant: &'a Variant, instance: InstanceId, solver: &'a Solver) -> StageWork<'a> {
        let loops = variant.nest.outwards(Some(variant.nest.instances[instance].innermost())).collect();
        StageWork {
            variant,
            solver,
            instance,
            store: variant.store(instance),
            loops,
            runs: FxHashMap::default(),
        }
    }

    fn kind(&self, id: LoopId) -> LoopKind {
        self.variant.nest.loops[id].kind
    }

    fn is_own(&self, id: LoopId) -> bool {
        self.variant.nest.loops[id].instance == self.instance
    }

    fn trips<'b>(&self, mut loops: impl Iterator<Item = &'b LoopId>) -> Option<u128> {
        loops.try_fold(1u128, |product, id| {
            product.checked_mul(self.variant.most_trips(*id)?.max(1).cast_unsigned().into())
        })
    }

    /// The loops that these move with: themselves, and those on which their first values depend.
    fn moving(&self, mut loops: Vec<LoopId>) -> Vec<LoopId> {
        for id in &self.loops {
            if loops.contains(id) {
                loops.extend(self.variant.bounds[*id].range.min.vars());
            }
        }
        loops
    }

    fn registers(&self, lanes: u128, bits: u32) -> Option<u128> {
        Some(
            lanes
                .checked_mul(bits.max(8).into())?
                .div_ceil(u128::from(self.variant.schedule.machine.vector_bytes.max(1)) * 8),
        )
    }

    fn work(&mut self) -> Option<Work> {
        let all = operations(self.variant, self.variant.nest.instances[self.instance].stage)?.list;
        let mut changing = all.iter().filter(|own| own.variables != 0);
        changing.try_fold(Work::default(), |sum, operation| sum.plus(self.work_of(operation)?))
    }

    fn work_of(&mut self, operation: &Operation) -> Option<Work> {
        let (variant, nest) = (self.variant, &self.variant.nest);
        let variables = self
            .store
            .variables
            .iter()
            .enumerate()
            .filter(|(var, _)| operation.variables & 1 << var.min(&63) != 0);
        let moving = self.moving(variables.flat_map(|(_, value)| value.vars()).collect());
        let home = self
            .loops
            .iter()
            .position(|id| moving.contains(id) || !self.is_own(*id))
            .unwrap_or(self.loops.len());
        let (site, rank) =
            (self.loops.get(home).copied(), nest.rank[nest.instances[self.instance].stage.func]);
        let runs = (*self
            .runs
            .entry(site)
            .or_insert_with(|| Domain::new(nest, &variant.bounds, site, rank, None).count(self.solver)))?;
        let around = &self.loops[home..];
        let is_copy = |id: &&LoopId| matches!(self.kind(**id), LoopKind::Unrolled | LoopKind::Vectorized);
        let still = around.iter().take_while(|id| {
            self.is_own(**id)
                && (is_copy(id) || (self.kind(**id) == LoopKind::Serial && !moving.contains(id)))
        });
        let sharing =
            self.trips(still.filter(|id| self.kind(**id) != LoopKind::Vectorized && !moving.contains(id)))?;
        let vectors = around.iter().filter(|id| self.kind(**id) == LoopKind::Vectorized);
        let lanes = self.trips(vectors.clone().filter(|id| moving.contains(id)))?;
        let times = runs.div_ceil(sharing.checked_mul(self.trips(vectors.clone())?)?);
        let whole = self.registers(lanes, operation.bits)?;
        Some(match &operation.load {
            Some((buffer, indices)) => {
                let spread = vectors
                    .filter(|id| moving.contains(id))
                    .map(|lane| self.spread(*buffer, indices, *lane))
                    .min();
                Work {
                    loads: times.checked_mul(whole.saturating_mul(spread.unwrap_or(1)).min(lanes))?,
                    ..Work::default()
                }
            }
            None if lanes > 1 => Work { vector: times.checked_mul(whole)?, ..Work::default() },
            None => Work { scalar: times, ..Work::default() },
        })
    }

    /// How many times longer than its lanes the memory is that a vector load covers. A gather counts as endless.
    fn spread(&self, buffer: Buffer, indices: &[Option<Index>], lane: LoopId) -> u128 {
        let dense = if let Buffer::Func(func) = buffer {
            self.variant.schedule.funcs[func].storage.first().copied()
        } else {
            Some(0)
        };
        let of_index = |(dimension, index): (usize, &Option<_>)| match index
            .as_ref()
            .map(|index| self.store.of(index))
        {
            Some(index) if !self.moving(index.vars()).contains(&lane) => 1,
            // A clamped index moves by 1 except at the edges, which Halide peels off.
            Some(index) if Some(dimension) == dense => step_along(&index, lane)
                .and_then(|step| step.as_const())
                .map_or(1, |step| step.unsigned_abs().max(1).into()),
            _ => u128::MAX,
        };
        indices.iter().enumerate().map(of_index).max().unwrap_or(1)
    }

    fn is_long_serial(&self, id: LoopId) -> bool {
        self.is_own(id) && self.kind(id) == LoopKind::Serial && self.variant.most_trips(id) != Some(1)
    }

    fn stride(&self) -> Option<u128> {
        let over = self.loops.iter().copied().find(|id| self.is_long_serial(*id))?;
        let strides = strides_along(self.variant, self.instance, over, self.solver).into_iter();
        let bytes = strides.filter_map(|(buffer, _, stride)| {
            u128::from(stride?.as_const()?.unsigned_abs())
                .checked_mul(element_bytes(self.variant, buffer).max()?)
        });
        bytes.max()
    }

    fn innermost_reduction(&self) -> Option<LoopId> {
        let own = &self.variant.nest.instances[self.instance];
        let loops = self.variant.schedule.loops(own.stage);
        let is_reduction = |id: &LoopId| {
            loops.vars[loops.slots[own.innermost() - id].var].is_rvar
                && self.store.site.iter().all(|index| !index.mentions(*id))
        };
        self.loops.iter().copied().filter(|id| self.is_long_serial(*id)).find(is_reduction)
    }

    fn accumulators(&self, over: LoopId) -> Option<u128> {
        let moving = self.moving(self.store.site.iter().flat_map(|index| index.vars()).collect());
        let (vectors, others): (Vec<&LoopId>, Vec<_>) = self
            .loops
            .iter()
            .filter(|id| moving.contains(id))
            .partition(|id| self.kind(**id) == LoopKind::Vectorized);
        let (lanes, copies) =
            (self.trips(vectors.into_iter())?, self.trips(others.into_iter().filter(|id| **id > over))?);
        let types = self.variant.pipeline.types(self.variant.nest.instances[self.instance].stage.func);
        types.iter().try_fold(0u128, |sum, ty| {
            sum.checked_add(self.registers(lanes, ty.bits())?.checked_mul(copies)?)
        })
    }
}

/// The size of each value of the buffer's tuple.
fn element_bytes(variant: &Variant, buffer: Buffer) -> impl Iterator<Item = u128> {
    let types: Vec<Type> = match buffer {
        Buffer::Input(input) => vec![variant.pipeline.inputs[input].element],
        Buffer::Func(func) => variant.pipeline.types(func),
    };
    types.into_iter().map(|ty| ty.bits().div_ceil(8).into())
}

/// A buffer lives from the first stage in its site that computes it to the last that reads it.
fn peak_bytes(variant: &Variant, solver: &Solver) -> Option<u128> {
    let nest = Some(&variant.nest).filter(|nest| nest.instances.len() <= MAX_STAGES_FOR_PEAK)?;
    // When a stage runs within the body of a site: the rank of the func there that holds it, or last of all.
    let time = |instance: InstanceId, site: Option<LoopId>| {
        let inside = nest
            .outwards(Some(nest.instances[instance].innermost()))
            .take_while(|id| Some(*id) != site)
            .last();
        let is_in_production = |id: &LoopId| nest.instances[nest.loops[*id].instance].loops.start == *id;
        nest.is_within(Some(nest.instances[instance].innermost()), site)
            .then(|| inside.filter(is_in_production).map_or(usize::MAX, |id| nest.rank[nest.owner(id)]))
    };
    let mut live = vec![0u128; nest.instances.len()];
    let stored =
        nest.productions.iter().enumerate().filter(|(_, own)| !variant.pipeline.funcs[own.func].is_output());
    for (id, own) in stored.unique_by(|(_, own)| (own.func, own.hoist_site)) {
        let (buffer, memory) = (Buffer::Func(own.func), allocation(variant, id, solver)?);
        let bytes = volume(memory.extents.into_iter().chain(memory.ring))?
            .checked_mul(element_bytes(variant, buffer).sum())?;
        let users = nest.instances_of(own.func).chain(nest.readers(buffer).iter().copied());
        let (first, last) = users.filter_map(|user| time(user, own.hoist_site)).minmax().into_option()?;
        for (instance, sum) in live.iter_mut().enumerate() {
            if time(instance, own.hoist_site).is_some_and(|now| (first..=last).contains(&now)) {
                *sum = sum.checked_add(bytes)?;
            }
        }
    }
    live.into_iter().max()
}
