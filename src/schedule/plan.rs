//! A schedule: for each func its loops, its place and its bounds.

use super::index::{Index, Interval};
use super::loops::StageLoops;
use super::{Buffer, FuncId, Name, Pipeline, StageId, Value};

/// The directives that were applied to the funcs of one pipeline.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) funcs: Vec<FuncPlan>,
    pub(super) doubted: Vec<Buffer>,
    pub(super) wrappers: Vec<Wrapper>,
    /// The funcs that its directives have added to the pipeline.
    pub(super) derived: Vec<FuncId>,
    pub(crate) machine: Machine,
}

/// A func that `in` or `clone_in` has put between a buffer and its readers.
#[derive(Clone, Debug)]
pub(super) struct Wrapper {
    pub(super) source: Buffer,
    pub(super) func: FuncId,
    /// With none, it serves every reader that has no wrapper of its own.
    pub(super) consumers: Vec<FuncId>,
    pub(super) directive: usize,
}

/// What costs are counted against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) vector_bytes: u32,
    /// How many vector registers it has.
    pub(crate) registers: u32,
}

impl Default for Machine {
    /// x86-64 with AVX2.
    fn default() -> Machine {
        Machine { vector_bytes: 32, registers: 16 }
    }
}

/// What `store_in` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MemoryKind {
    Auto,
    Heap,
    Stack,
    Register,
    GpuShared,
    GpuTexture,
    LockedCache,
    Vtcm,
    AmxTile,
}

impl MemoryKind {
    /// With the names of Halide's `MemoryType`.
    pub(crate) const ALL: [(MemoryKind, &'static str); 9] = [
        (MemoryKind::Auto, "Auto"),
        (MemoryKind::Heap, "Heap"),
        (MemoryKind::Stack, "Stack"),
        (MemoryKind::Register, "Register"),
        (MemoryKind::GpuShared, "GPUShared"),
        (MemoryKind::GpuTexture, "GPUTexture"),
        (MemoryKind::LockedCache, "LockedCache"),
        (MemoryKind::Vtcm, "VTCM"),
        (MemoryKind::AmxTile, "AMXTile"),
    ];

    pub(crate) fn name(self) -> &'static str {
        MemoryKind::ALL.iter().find(|(own, _)| *own == self).map_or("", |(_, name)| name)
    }
}

/// The loops that one `specialize` gives a stage.
#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub(super) stage: usize,
    /// The branch that it lies in. Branches count from 1, and 0 is the stage itself.
    pub(super) parent: usize,
    /// `None` for `specialize_fail`.
    pub(super) condition: Option<Value>,
    pub(super) directive: usize,
    pub(super) loops: StageLoops,
}

#[derive(Clone, Debug)]
pub(crate) struct FuncPlan {
    pub(crate) stages: Vec<StageLoops>,
    pub(crate) compute: Placement,
    pub(crate) store: Option<Placement>,
    pub(super) hoist: Option<Placement>,
    pub(super) limits: Vec<DimensionLimit>,
    pub(super) branches: Vec<Branch>,
    /// This and the next three have the number of their directive.
    pub(super) memory: Option<(MemoryKind, usize)>,
    /// How many buffers take turns.
    pub(super) ring: Option<(Index, usize)>,
    pub(super) async_by: Option<usize>,
    pub(super) memoized_by: Option<usize>,
    /// The dimensions as they lie in memory, innermost first.
    pub(crate) storage: Vec<usize>,
    /// Something that is not understood may have changed it.
    pub(crate) is_uncertain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Inline,
    Root,
    Loop(FuncId, Name),
}

#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub(crate) level: Level,
    pub(super) directive: Option<usize>,
    pub(super) loop_tag: Option<usize>,
}

impl Placement {
    pub(super) fn by_default(level: Level) -> Placement {
        Placement { level, directive: None, loop_tag: None }
    }
}

/// A `bound`, alignment or fold of one dimension.
#[derive(Clone, Debug)]
pub(super) struct DimensionLimit {
    pub(super) dimension: usize,
    pub(super) kind: LimitKind,
    /// The extent, modulus or factor.
    pub(super) amount: Index,
    pub(super) directive: usize,
    pub(super) amount_tag: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum LimitKind {
    Bound { min: Option<Index> },
    AlignBounds { remainder: Index },
    AlignExtent,
    Fold,
    AlignStorage,
    BoundStorage,
}

impl LimitKind {
    /// Whether it changes what is computed, and not just the allocation.
    pub(super) fn widens(&self) -> bool {
        !matches!(self, LimitKind::Fold | LimitKind::AlignStorage | LimitKind::BoundStorage)
    }

    pub(super) fn operand(&self) -> Option<&Index> {
        match self {
            LimitKind::Bound { min } => min.as_ref(),
            LimitKind::AlignBounds { remainder } => Some(remainder),
            _ => None,
        }
    }
}

impl DimensionLimit {
    fn applied_to(&self, range: &Interval) -> Interval {
        let round_down = |value: Index| value.divided(&self.amount).times(&self.amount);
        let round_up = |value: Index| round_down(value + &self.amount - 1);
        match &self.kind {
            LimitKind::Bound { min } => {
                Interval::with_extent(min.as_ref().unwrap_or(&range.min), &self.amount)
            }
            LimitKind::AlignBounds { remainder } => Interval::new(
                round_down(&range.min - remainder) + remainder,
                round_up(&range.max + 1 - remainder) + remainder - 1,
            ),
            LimitKind::AlignExtent => Interval::with_extent(&range.min, &round_up(range.extent())),
            LimitKind::Fold | LimitKind::AlignStorage | LimitKind::BoundStorage => range.clone(),
        }
    }
}

impl FuncPlan {
    pub(crate) fn store_level(&self) -> &Level {
        &self.store.as_ref().unwrap_or(&self.compute).level
    }

    /// Applies `bound` and the alignments. As in Halide, the last one called goes first.
    pub(super) fn limit(&self, region: &mut [Interval]) {
        for limit in self.limits.iter().rev() {
            region[limit.dimension] = limit.applied_to(&region[limit.dimension]);
        }
    }

    /// What a `bound` has to hold: the range after the limits that go before it.
    pub(super) fn before_limit(&self, own: &DimensionLimit, range: &Interval) -> Interval {
        let first = self.limits.iter().rev().take_while(|limit| !std::ptr::eq(*limit, own));
        first
            .filter(|limit| limit.dimension == own.dimension)
            .fold(range.clone(), |range, limit| limit.applied_to(&range))
    }

    pub(super) fn last_limit(&self, dimension: usize, kind: &LimitKind) -> Option<&DimensionLimit> {
        self.limits.iter().rfind(|limit| limit.dimension == dimension && limit.kind == *kind)
    }

    /// A number that is known to divide the extent of a dimension.
    pub(super) fn known_multiple(&self, dimension: usize) -> Option<&Index> {
        let limit = self.limits.iter().rfind(|limit| limit.dimension == dimension && limit.kind.widens());
        limit.map(|limit| &limit.amount)
    }
}

impl Schedule {
    /// The default: outputs at root, and every other func inlined.
    pub fn new(pipeline: &Pipeline) -> Schedule {
        let (funcs, doubted, wrappers, derived, machine) = Default::default();
        let mut schedule = Schedule { funcs, doubted, wrappers, derived, machine };
        schedule.catch_up(pipeline);
        pipeline.outputs().for_each(|func| schedule.funcs[func].compute.level = Level::Root);
        schedule
    }

    pub(super) fn lags_behind(&self, pipeline: &Pipeline) -> bool {
        self.funcs.len() < pipeline.funcs.len()
            || self
                .funcs
                .iter()
                .zip(&pipeline.funcs)
                .any(|(plan, func)| plan.stages.len() < func.stages.len())
    }

    /// Gives the default loops to the funcs and updates that were defined since it last looked.
    pub(crate) fn catch_up(&mut self, pipeline: &Pipeline) {
        self.funcs.extend(pipeline.funcs.iter().skip(self.funcs.len()).map(|func| FuncPlan {
            stages: Vec::new(),
            compute: Placement::by_default(Level::Inline),
            store: None,
            hoist: None,
            limits: Vec::new(),
            branches: Vec::new(),
            memory: None,
            ring: None,
            async_by: None,
            memoized_by: None,
            storage: (0..func.arguments.len()).collect(),
            is_uncertain: false,
        }));
        for (plan, func) in self.funcs.iter_mut().zip(&pipeline.funcs) {
            let new = func.stages.iter().enumerate().skip(plan.stages.len());
            plan.stages.extend(new.map(|(stage, own)| StageLoops::new(own, stage > 0)));
        }
    }

    /// As `catch_up`, at no cost if the stage is known already.
    pub(crate) fn cover(&mut self, pipeline: &Pipeline, stage: StageId) {
        if self.funcs.get(stage.func).is_none_or(|plan| plan.stages.len() <= stage.stage) {
            self.catch_up(pipeline);
        }
    }

    /// Says that the func's schedule is not known. Nothing is then claimed about it, or about what it reads.
    pub(crate) fn give_up_on(&mut self, func: FuncId) {
        match self.funcs.get_mut(func) {
            Some(plan) => plan.is_uncertain = true,
            None => self.doubt(Buffer::Func(func)),
        }
    }

    /// As `Pipeline::doubt`, for this schedule alone.
    pub(crate) fn doubt(&mut self, buffer: Buffer) {
        self.doubted.push(buffer);
    }

    pub(super) fn is_placed_inline(&self, func: FuncId) -> bool {
        self.funcs.get(func).is_none_or(|plan| plan.compute.level == Level::Inline)
    }

    pub(crate) fn loops(&self, stage: StageId) -> &StageLoops {
        &self.funcs[stage.func].stages[stage.stage]
    }

    /// The loops of a stage in one of its specializations. Branch 0 is the stage itself.
    pub(crate) fn loops_in(&self, stage: StageId, branch: usize) -> &StageLoops {
        branch
            .checked_sub(1)
            .map_or(self.loops(stage), |branch| &self.funcs[stage.func].branches[branch].loops)
    }

    pub(super) fn loops_in_mut(&mut self, stage: StageId, branch: usize) -> &mut StageLoops {
        let plan = &mut self.funcs[stage.func];
        branch.checked_sub(1).map_or(&mut plan.stages[stage.stage], |branch| &mut plan.branches[branch].loops)
    }
}
