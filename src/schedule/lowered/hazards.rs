//! Schedules that Halide accepts and that compute wrong values.
//!
//! - A *suspicion* is a way to go wrong that the directives of a stage do not rule out. Finding one is cheap.
//! - The prover then *confirms* it with real iterations, clears it, or gives up, which is `result-unproved`.
//!
//! Take `f(x) = f(x) * 3 + src(r.x, r.y)` over 3 by 3 values, with `fuse(r.y, r.x, t)`. The update depends on its order, and
//! the fuse has put `r.y` inside `r.x`: that is the suspicion `Swap`. The prover finds that `r.x = 0, r.y = 1` now runs
//! before `r.x = 1, r.y = 0`, at the same element. With only one value of `r.y`, it would find no such pair.
//!
//! `collisions` has the questions about two iterations of one stage, and `window` those about sliding windows.

use itertools::Itertools;

use super::collisions::Iterations;
use super::variant::Variant;
use super::window::gaps::{cold_window, may_skip_window, skipped_window};
use super::window::spoilt::{overcomputing_split, spoilt_window};
use crate::schedule::definition::Definition;
use crate::schedule::loops::{LocalVar, Reshape, Split, StageLoops};
use crate::schedule::nest::{InstanceId, Production, Slide};
use crate::schedule::{Buffer, Finding, FindingKind, LoopKind, Place, Remedy, Tail};
use crate::solve::Solver;

/// At most one finding for each stage, and whether the prover was asked.
pub(super) fn hazards(variant: &Variant, solver: &Solver) -> (Vec<Finding>, bool) {
    let suspicions = (0..variant.nest.instances.len())
        .map(|id| (id, suspicions(variant, id)))
        .filter(|(_, all)| !all.is_empty())
        .collect_vec();
    let first_fault = |(id, all): &(InstanceId, Vec<Suspicion<'_>>)| {
        let findings = all.iter().filter_map(|own| confirm(variant, *id, own, solver));
        findings.find_or_first(|finding| finding.kind == FindingKind::ChangesResult)
    };
    (
        suspicions
            .iter()
            .filter_map(first_fault)
            .chain(variant.nest.productions.iter().filter_map(|own| known_fault(variant, own)))
            .unique_by(|finding| finding.place)
            .collect(),
        !suspicions.is_empty(),
    )
}

/// What goes wrong in Halide 21 for reasons that the nest does not show.
fn known_fault(variant: &Variant, production: &Production) -> Option<Finding> {
    let (nest, func) = (&variant.nest, production.func);
    let (own, plan) = (&variant.pipeline.funcs[func], &variant.schedule.funcs[func]);
    let finding = |kind, directive, message: String| {
        Some(Finding::new(kind, Place::Directive(directive, None), message).with(Remedy::Remove))
    };
    let takes_turns = || {
        nest.between(production.hoist_site, production.store_site)
            .into_iter()
            .any(|id| variant.most_trips(id).is_none_or(|trips| trips > 1))
    };
    if let Some((count, directive)) = &plan.ring
        && count.as_const() != Some(1)
        && takes_turns()
        && own.stages.iter().any(|stage| stage.reads_of(Buffer::Func(func)).next().is_some())
    {
        let message = format!(
            "Halide 21 stores an update of `{}` to the current buffer of the ring, but loads the old value from the first; give the ring to a copy, as with `{0}.in()`",
            own.name
        );
        return finding(FindingKind::ChangesResult, *directive, message);
    }
    let directive = plan
        .store
        .as_ref()?
        .directive
        .filter(|_| !production.slides.is_empty() && nest.sharing_buffer(production).count() > 1)?;
    let message = format!(
        "`{}` slides, and several stages compute it into one buffer; Halide 21 can get such a window wrong, which is neither shown nor ruled out here",
        own.name
    );
    finding(FindingKind::Unproved, directive, message)
}

fn suspicions(variant: &Variant, id: InstanceId) -> Vec<Suspicion<'_>> {
    let instance = &variant.nest.instances[id];
    let (loops, definition) =
        (variant.schedule.loops(instance.stage), variant.pipeline.definition(instance.stage));
    let uneven = loops.uneven_splits(&instance.steps.even);
    let mut found = Vec::from_iter(overcomputing_split(variant, id).map(Suspicion::SpoiltWindow));
    let store = variant.schedule.funcs[instance.stage.func].store.as_ref().and_then(|store| store.directive);
    found.extend(store.filter(|_| may_skip_window(variant, id)).map(Suspicion::SkippedWindow));
    let slides = variant.nest.productions[instance.production].slides.iter();
    let floored = slides.filter(|slide| slide.floor.is_some() && instance.stage.stage == 0);
    found.extend(floored.filter_map(|slide| Some(Suspicion::ColdWindow(store?, slide))));
    let later = &variant.pipeline.funcs[instance.stage.func].stages[instance.stage.stage + 1..];
    if later.iter().any(Definition::replaces_all) {
        return found;
    }
    for split in uneven.clone().rev().filter(|split| !split.tail.guards()) {
        let roots = loops.family(loops.vars[split.old].roots);
        let is_kin = |var: LocalVar| loops.vars[var].roots & roots != 0;
        let mut kin = uneven.clone().filter(|other| !std::ptr::eq(*other, split) && is_kin(other.old));
        let overlaps = kin.clone().any(|other| other.tail.shifts() || other.tail.blends());
        let has_lanes = loops.slots.iter().any(|slot| slot.kind == LoopKind::Vectorized && is_kin(slot.var));
        let is_nested = loops.vars[split.old].made_by.is_some() || kin.next().is_some();
        found.extend(match split.tail {
            Tail::PredicateLoads if overlaps => Some(Suspicion::Junk(split)),
            Tail::RoundUp if overlaps && !definition.combination.may_repeat() => {
                Some(Suspicion::Twice(split))
            }
            tail if tail.blends() && has_lanes && is_nested => Some(Suspicion::MaskedLane(split)),
            _ => None,
        });
    }
    found.extend(disorder(loops, definition).map(Suspicion::Swap));
    found
}

fn confirm(variant: &Variant, id: InstanceId, suspicion: &Suspicion<'_>, solver: &Solver) -> Option<Finding> {
    let stage = variant.nest.instances[id].stage;
    let loops = variant.schedule.loops(stage);
    let iterations = |roots| Iterations::new(variant, id, loops.family(roots), solver);
    let of_split = |split: &Split| iterations(loops.vars[split.old].roots);
    let (directive, fault, risk) = match *suspicion {
        Suspicion::Swap(directive) => {
            let reductions = (1 << variant.pipeline.definition(stage).reductions().end) - 1;
            (directive, iterations(reductions).swapped(), "swap iterations that depend on each other")
        }
        Suspicion::Twice(split) => (split.directive, of_split(split).twice(), "apply an update twice"),
        Suspicion::MaskedLane(split) => {
            (split.directive, of_split(split).masked_lane(), "let a masked lane undo a good one")
        }
        Suspicion::Junk(split) => (split.directive, of_split(split).junk(), "store junk over a good value"),
        Suspicion::SkippedWindow(directive) => {
            (directive, skipped_window(variant, id, solver), "leave a gap in the sliding window")
        }
        Suspicion::ColdWindow(directive, slide) => {
            (directive, cold_window(variant, id, slide, solver), "leave a gap in the sliding window")
        }
        Suspicion::SpoiltWindow(split) => (
            split.directive,
            spoilt_window(variant, id, solver),
            "spoil a value that the sliding window keeps",
        ),
    };
    let is_unsure =
        matches!(suspicion, Suspicion::ColdWindow(_, Slide { floor: Some(floor), .. }) if !floor.is_sure);
    let (kind, message) = match fault {
        Ok(Some(message)) if is_unsure => (FindingKind::Unproved, message),
        Ok(Some(message)) => (FindingKind::ChangesResult, message),
        Err(why) if !solver.is_quick() => {
            (FindingKind::Unproved, format!("this may {risk}, which is neither shown nor ruled out: {why}"))
        }
        _ => return None,
    };
    let finding = Finding::new(kind, Place::Directive(directive, None), message);
    Some(match suspicion {
        Suspicion::Swap(_) => finding,
        Suspicion::SkippedWindow(_) | Suspicion::ColdWindow(..) => finding.with(Remedy::Remove),
        _ => finding.with(Remedy::UseTail(directive, Tail::GuardWithIf)),
    })
}

/// What the directives of a stage do not rule out, with the one that would be to blame.
enum Suspicion<'a> {
    Junk(&'a Split),
    Twice(&'a Split),
    MaskedLane(&'a Split),
    SpoiltWindow(&'a Split),
    /// With the directive that stores the func.
    SkippedWindow(usize),
    ColdWindow(usize, &'a Slide),
    Swap(usize),
}

/// The directive after which the reduction loops may no longer run in their first order, where order matters.
fn disorder(loops: &StageLoops, definition: &Definition) -> Option<usize> {
    let may_matter = definition.combination.depends_on_order() || definition.guards_itself;
    if !may_matter || loops.vars.iter().all(|var| var.is_pure) {
        return None;
    }
    let mut order: Vec<LocalVar> = definition.reductions().collect();
    for reshape in &loops.reshapes {
        let position = |var| order.iter().position(|own| *own == var);
        let (replaced, new) = match *reshape {
            Reshape::Split(Split { old, outer, inner, .. }) => {
                (position(old).map(|at| at..=at), vec![inner, outer])
            }
            Reshape::Rename { old, new, .. } => (position(old).map(|at| at..=at), vec![new]),
            Reshape::Fuse { inner, outer, fused, directive } => match (position(inner), position(outer)) {
                (Some(inner), Some(outer)) if inner + 1 != outer => return Some(directive),
                (inner, outer) => {
                    (inner.or(outer).zip(outer.or(inner)).map(|(first, last)| first..=last), vec![fused])
                }
            },
        };
        replaced.map(|replaced| order.splice(replaced, new));
    }
    let now = loops.slots.iter().map(|slot| slot.var).filter(|var| loops.vars[*var].is_rvar);
    let last_fuse = loops.reshapes.iter().rfind(|reshape| matches!(reshape, Reshape::Fuse { .. }));
    if now.eq(order) { None } else { loops.reorders.last().copied().or(last_fuse.map(Reshape::directive)) }
}
