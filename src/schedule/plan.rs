//! A schedule: for each func its loops, its place and its bounds.

use itertools::Itertools;

use super::index::{Index, Interval};
use super::loops::{Applying, StageLoops};
use super::wrappers::Wrapper;
use super::{
    Buffer, Directive, Finding, FindingKind, FuncId, LoopName, Name, Pipeline, Place, Remedy, Site, StageId,
    Tagged, Value,
};
use crate::affine::Expr;

#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) funcs: Vec<FuncPlan>,
    pub(super) doubted: Vec<Buffer>,
    pub(super) wrappers: Vec<Wrapper>,
    /// The funcs that its directives have added to the pipeline.
    pub(super) derived: Vec<FuncId>,
    #[allow(dead_code)]
    pub(crate) machine: Machine,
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
pub(crate) enum Memory {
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

impl Memory {
    /// With the names of Halide's `MemoryType`.
    pub(crate) const ALL: [(Memory, &'static str); 9] = [
        (Memory::Auto, "Auto"),
        (Memory::Heap, "Heap"),
        (Memory::Stack, "Stack"),
        (Memory::Register, "Register"),
        (Memory::GpuShared, "GPUShared"),
        (Memory::GpuTexture, "GPUTexture"),
        (Memory::LockedCache, "LockedCache"),
        (Memory::Vtcm, "VTCM"),
        (Memory::AmxTile, "AMXTile"),
    ];

    #[allow(dead_code)]
    pub(crate) fn name(self) -> &'static str {
        Memory::ALL.iter().find(|(own, _)| *own == self).map_or("", |(_, name)| name)
    }
}

/// The directives that say how a func is stored, beyond those of [`Directive`].
#[derive(Clone, Debug)]
pub(crate) enum Storing {
    Hoist(Site),
    In(Memory),
    Align(LoopName, Tagged<Expr>),
    Bound(LoopName, Tagged<Expr>),
    RingBuffer(Tagged<Expr>),
    Async,
    Memoize,
}

/// The loops that one `specialize` gives a stage.
#[derive(Clone, Debug)]
#[allow(dead_code)]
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
    pub(super) memory: Option<(Memory, usize)>,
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
    fn add_limit(
        &mut self,
        call: Applying,
        dimension: Result<usize, Finding>,
        kind: LimitKind,
        amount: &Tagged<Expr>,
    ) -> Result<(), Finding> {
        let (amount_tag, amount) = (amount.tag, positive(call, amount)?);
        self.limits.push(DimensionLimit {
            dimension: dimension?,
            kind,
            amount,
            directive: call.directive,
            amount_tag,
        });
        Ok(())
    }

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

    /// Checks that the stage has these loops, and counts it as scheduled.
    pub(crate) fn touch(
        &mut self,
        pipeline: &Pipeline,
        (stage, branch): (StageId, usize),
        directive: usize,
        names: &[LoopName],
    ) -> Result<(), Finding> {
        let (call, loops) = (
            Applying { directive, stage_name: &|| pipeline.stage_name(stage) },
            self.loops_in_mut(stage, branch),
        );
        loops.is_scheduled = true;
        names.iter().try_for_each(|name| loops.find(call, name).map(drop))
    }

    /// Says that the loops of these names were made without the user naming them.
    pub(crate) fn mark_implicit(&mut self, stage: StageId, branch: usize, names: &[Name]) {
        let vars = self.loops_in_mut(stage, branch).vars.iter_mut();
        vars.filter(|var| names.contains(&var.name)).for_each(|var| var.is_implicit = true);
    }

    /// Findings refer to the directive by `number`. After an illegal one, the schedule may be half changed.
    pub fn apply(
        &mut self,
        pipeline: &Pipeline,
        stage: StageId,
        number: usize,
        directive: &Directive,
    ) -> Result<(), Finding> {
        match directive {
            Directive::Compute(site) | Directive::Store(site) if pipeline.funcs[stage.func].is_output() => {
                if *site == Site::Root {
                    Ok(())
                } else {
                    Err(ignored_on_output(pipeline, stage.func, number))
                }
            }
            _ => self.apply_in(pipeline, (stage, 0), number, directive),
        }
    }

    /// As `apply`, in a branch, and for a pipeline that may still grow: which funcs are outputs is settled when it is lowered.
    pub(crate) fn apply_in(
        &mut self,
        pipeline: &Pipeline,
        (stage, branch): (StageId, usize),
        number: usize,
        directive: &Directive,
    ) -> Result<(), Finding> {
        self.cover(pipeline, stage);
        let call = Applying { directive: number, stage_name: &|| pipeline.stage_name(stage) };
        let loops = self.loops_in_mut(stage, branch);
        match directive {
            Directive::Split { old, outer, inner, factor, tail } => {
                loops.split(call, [old, outer, inner], factor, tail)?
            }
            Directive::Fuse { inner, outer, fused } => loops.fuse(call, [inner, outer, fused])?,
            Directive::Rename { old, new } => loops.rename(call, old, new)?,
            Directive::Reorder(names) => loops.reorder(call, names)?,
            Directive::Mark(name, kind) => loops.mark(call, name, *kind)?,
            Directive::AllowRaceConditions => loops.allows_races = true,
            Directive::Atomic { skips_check } => loops.atomic = Some(*skips_check),
            Directive::Unscheduled if loops.is_scheduled => {
                let message = format!(
                    "`{}` is already scheduled, so it cannot be called unscheduled",
                    (call.stage_name)()
                );
                return Err(call.refusal(FindingKind::IllegalLoopKind, None, message).with(Remedy::Remove));
            }
            Directive::Unscheduled => {}
            whole => return self.apply_to_func(pipeline, stage.func, call, whole),
        }
        loops.is_scheduled = true;
        Ok(())
    }

    fn apply_to_func(
        &mut self,
        pipeline: &Pipeline,
        id: FuncId,
        call: Applying,
        directive: &Directive,
    ) -> Result<(), Finding> {
        let plan = &mut self.funcs[id];
        let dimension = |var: &LoopName| dimension_of(pipeline, id, call, var);
        let mut limit = |var, kind, amount| plan.add_limit(call, dimension(var), kind, amount);
        match directive {
            Directive::Bound { var, min, extent } => {
                limit(var, LimitKind::Bound { min: min.as_ref().map(Index::from_expr) }, extent)
            }
            Directive::AlignBounds { var, modulus, remainder } => {
                let remainder = Index::from_expr(remainder).modulo(Index::from_expr(&modulus.value));
                limit(var, LimitKind::AlignBounds { remainder }, modulus)
            }
            Directive::AlignExtent { var, modulus } => limit(var, LimitKind::AlignExtent, modulus),
            Directive::FoldStorage { var, factor } => limit(var, LimitKind::Fold, factor),
            Directive::ReorderStorage(names) => reorder_storage(
                call,
                &mut plan.storage,
                names,
                &names.iter().map(dimension).try_collect::<_, Vec<_>, _>()?,
            ),
            Directive::Compute(site) => {
                plan.compute = placement(call, site);
                Ok(())
            }
            Directive::Store(site) => {
                plan.store = Some(placement(call, site));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn store(
        &mut self,
        pipeline: &Pipeline,
        func: FuncId,
        directive: usize,
        how: &Storing,
    ) -> Result<(), Finding> {
        self.cover(pipeline, StageId { func, stage: 0 });
        let call = Applying { directive, stage_name: &|| pipeline.funcs[func].name.to_string() };
        let (plan, dimension) = (&mut self.funcs[func], |var| dimension_of(pipeline, func, call, var));
        match how {
            Storing::Hoist(site) => {
                plan.hoist = Some(placement(call, site)).filter(|own| own.level != Level::Inline)
            }
            Storing::In(memory) => plan.memory = Some((*memory, directive)),
            Storing::Align(var, modulus) => {
                plan.add_limit(call, dimension(var), LimitKind::AlignStorage, modulus)?
            }
            Storing::Bound(var, extent) => {
                plan.add_limit(call, dimension(var), LimitKind::BoundStorage, extent)?
            }
            Storing::RingBuffer(count) => plan.ring = Some((positive(call, count)?, directive)),
            Storing::Async => plan.async_by = Some(directive),
            Storing::Memoize => plan.memoized_by = Some(directive),
        }
        Ok(())
    }
}

pub(super) fn ignored_on_output(pipeline: &Pipeline, func: FuncId, directive: usize) -> Finding {
    let name = &pipeline.funcs[func].name;
    let message = format!("`{name}` is an output, so it is computed and stored at root whatever this says");
    Finding::new(FindingKind::Ignored, Place::Directive(directive, None), message).with(Remedy::Remove)
}

fn dimension_of(pipeline: &Pipeline, func: FuncId, call: Applying, var: &LoopName) -> Result<usize, Finding> {
    let func = &pipeline.funcs[func];
    func.arguments.iter().position(|argument| *argument == var.name).ok_or_else(|| {
        let (name, all) = (&func.name, func.arguments.join("`, `"));
        let message =
            format!("`{}` is not a dimension of `{name}`; this directive takes one of `{all}`", var.name);
        call.refusal(FindingKind::UnknownLoop, var.tag, message).with(Remedy::UseLoop(func.arguments.clone()))
    })
}

fn positive(call: Applying, amount: &Tagged<Expr>) -> Result<Index, Finding> {
    match amount.value.as_const() {
        Some(value @ ..=0) => Err(call.refusal(
            FindingKind::BadFactor,
            amount.tag,
            format!("this is {value}, but has to be at least 1"),
        )),
        _ => Ok(Index::from_expr(&amount.value)),
    }
}

fn placement(call: Applying, site: &Site) -> Placement {
    let (level, loop_tag) = match site {
        Site::Inline => (Level::Inline, None),
        Site::Root => (Level::Root, None),
        Site::Loop(func, name) => (Level::Loop(*func, name.name.clone()), Some(name.tag)),
    };
    Placement { level, directive: Some(call.directive), loop_tag }
}

fn reorder_storage(
    call: Applying,
    storage: &mut [usize],
    names: &[LoopName],
    dimensions: &[usize],
) -> Result<(), Finding> {
    for (first, second) in (0..names.len()).tuple_combinations() {
        if dimensions[first] == dimensions[second] {
            let message = format!("`{}` is named twice; a dimension has one place", names[second].name);
            return Err(call.refusal(FindingKind::IllegalReorder, names[second].tag, message));
        }
        let slots =
            [first, second].map(|named| storage.iter().position(|dimension| *dimension == dimensions[named]));
        if let [Some(a), Some(b)] = slots
            && a > b
        {
            storage.swap(a, b);
        }
    }
    Ok(())
}
