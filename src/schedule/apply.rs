//! Applies directives to a schedule, with the rules that Halide applies at the call.

use itertools::Itertools;

use super::index::Index;
use super::loops::{Applying, Prefetch};
use super::plan::{DimensionLimit, FuncPlan, Level, LimitKind, MemoryKind, Placement};
use super::{
    Directive, Finding, FindingKind, FuncId, LoopName, Name, Pipeline, Place, Remedy, Schedule, Site,
    StageId, Tagged,
};
use crate::affine::Expr;

/// The directives that say how a func is stored, beyond those of [`Directive`].
#[derive(Clone, Debug)]
pub(crate) enum Storing {
    Hoist(Site),
    In(MemoryKind),
    Align(LoopName, Tagged<Expr>),
    Bound(LoopName, Tagged<Expr>),
    RingBuffer(Tagged<Expr>),
    Async,
    Memoize,
}

impl Schedule {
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
            Directive::Unscheduled if loops.scheduled_by.is_some() => {
                let message = format!(
                    "`{}` is already scheduled, so it cannot be called unscheduled",
                    (call.stage_name)()
                );
                return Err(call.refusal(FindingKind::IllegalLoopKind, None, message).with(Remedy::Remove));
            }
            Directive::Unscheduled => {}
            whole => return self.apply_to_func(pipeline, stage.func, call, whole),
        }
        loops.scheduled_by.get_or_insert(number);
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
        loops.scheduled_by.get_or_insert(directive);
        names.iter().try_for_each(|name| loops.find(call, name).map(drop))
    }

    pub(crate) fn demand_peeling(&mut self, (stage, branch): (StageId, usize), directive: usize) {
        self.loops_in_mut(stage, branch).peeled_by = Some(directive);
    }

    /// Its loops are looked up when the nest is built, since later directives may still make them.
    pub(crate) fn prefetch(&mut self, (stage, branch): (StageId, usize), prefetch: Prefetch) {
        let loops = self.loops_in_mut(stage, branch);
        loops.scheduled_by.get_or_insert(prefetch.directive);
        loops.prefetches.push(prefetch);
    }

    /// Says that the loops of these names were made without the user naming them.
    pub(crate) fn mark_implicit(&mut self, stage: StageId, branch: usize, names: &[Name]) {
        let vars = self.loops_in_mut(stage, branch).vars.iter_mut();
        vars.filter(|var| names.contains(&var.name)).for_each(|var| var.is_implicit = true);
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
