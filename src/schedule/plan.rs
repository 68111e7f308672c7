//! A schedule: for each func its loops, its place and its bounds.

use itertools::Itertools;

use super::index::{Index, Interval};
use super::loops::{Call, StageLoops};
use super::{
    Buffer, Directive, Finding, FindingKind, FuncId, LoopName, Name, Pipeline, Remedy, Site, StageId, Tagged,
};
use crate::affine::Expr;

#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) funcs: Vec<FuncPlan>,
    pub(super) doubted: Vec<Buffer>,
}

#[derive(Clone, Debug)]
pub(crate) struct FuncPlan {
    pub(crate) stages: Vec<StageLoops>,
    pub(crate) compute: Placement,
    pub(crate) store: Option<Placement>,
    pub(super) limits: Vec<DimensionLimit>,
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
}

impl LimitKind {
    pub(super) fn operand(&self) -> Option<&Index> {
        match self {
            LimitKind::Bound { min } => min.as_ref(),
            LimitKind::AlignBounds { remainder } => Some(remainder),
            LimitKind::AlignExtent | LimitKind::Fold => None,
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
            LimitKind::Fold => range.clone(),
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

    /// A number that is known to divide the extent of a dimension.
    pub(super) fn known_multiple(&self, dimension: usize) -> Option<&Index> {
        let limit =
            self.limits.iter().rfind(|limit| limit.dimension == dimension && limit.kind != LimitKind::Fold);
        limit.map(|limit| &limit.amount)
    }
}

impl Schedule {
    /// The default: outputs at root, and every other func inlined.
    pub fn new(pipeline: &Pipeline) -> Schedule {
        let plans = pipeline.funcs.iter().map(|func| FuncPlan {
            stages: func
                .stages
                .iter()
                .enumerate()
                .map(|(stage, own)| StageLoops::new(own, stage > 0))
                .collect(),
            compute: Placement {
                level: if func.is_output() { Level::Root } else { Level::Inline },
                directive: None,
                loop_tag: None,
            },
            store: None,
            limits: Vec::new(),
            storage: (0..func.arguments.len()).collect(),
            is_uncertain: false,
        });
        Schedule { funcs: plans.collect(), doubted: Vec::new() }
    }

    /// Says that the func's schedule is not known. Nothing is then claimed about it, or about what it reads.
    pub(crate) fn give_up_on(&mut self, func: FuncId) {
        self.funcs[func].is_uncertain = true;
    }

    /// As `Pipeline::doubt`, for this schedule alone.
    pub(crate) fn doubt(&mut self, buffer: Buffer) {
        self.doubted.push(buffer);
    }

    pub(crate) fn loops(&self, stage: StageId) -> &StageLoops {
        &self.funcs[stage.func].stages[stage.stage]
    }

    /// Findings refer to the directive by `number`.  After an illegal one, the schedule may be half changed.
    pub fn apply(
        &mut self,
        pipeline: &Pipeline,
        stage: StageId,
        number: usize,
        directive: &Directive,
    ) -> Result<(), Finding> {
        let call = Call { directive: number, stage_name: &|| pipeline.stage_name(stage) };
        let loops = &mut self.funcs[stage.func].stages[stage.stage];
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
        call: Call,
        directive: &Directive,
    ) -> Result<(), Finding> {
        let (func, plan) = (&pipeline.funcs[id], &mut self.funcs[id]);
        let dimension = |var: &LoopName| {
            func.arguments.iter().position(|argument| *argument == var.name).ok_or_else(|| {
                let (name, all) = (&func.name, func.arguments.join("`, `"));
                let message = format!(
                    "`{}` is not a dimension of `{name}`; this directive takes one of `{all}`",
                    var.name
                );
                call.refusal(FindingKind::UnknownLoop, var.tag, message)
                    .with(Remedy::UseLoop(func.arguments.clone()))
            })
        };
        let mut limit = |var, kind, amount: &Tagged<Expr>| {
            if let Some(value @ ..=0) = amount.value.as_const() {
                return Err(call.refusal(
                    FindingKind::BadFactor,
                    amount.tag,
                    format!("this is {value}, but has to be at least 1"),
                ));
            }
            let (amount_tag, amount) = (amount.tag, Index::from_expr(&amount.value));
            plan.limits.push(DimensionLimit {
                dimension: dimension(var)?,
                kind,
                amount,
                directive: call.directive,
                amount_tag,
            });
            Ok(())
        };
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
            Directive::Compute(site) | Directive::Store(site) if func.is_output() => {
                let message = format!(
                    "`{}` is an output, so it is computed and stored at root whatever this says",
                    func.name
                );
                if *site == Site::Root {
                    Ok(())
                } else {
                    Err(call.refusal(FindingKind::Ignored, None, message).with(Remedy::Remove))
                }
            }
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
}

fn placement(call: Call, site: &Site) -> Placement {
    let (level, loop_tag) = match site {
        Site::Inline => (Level::Inline, None),
        Site::Root => (Level::Root, None),
        Site::Loop(func, name) => (Level::Loop(*func, name.name.clone()), Some(name.tag)),
    };
    Placement { level, directive: Some(call.directive), loop_tag }
}

fn reorder_storage(
    call: Call,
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
