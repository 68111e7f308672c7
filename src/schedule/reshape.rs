//! The directives that change the loops of one stage, with the rules that Halide applies at the call.

use itertools::Itertools;

use super::index::Index;
use super::loops::{Applying, LocalVar, LoopVar, Reshape, Slot, Split, StageLoops};
use super::{Finding, FindingKind, LoopKind, LoopName, Name, Place, Remedy, Tagged, Tail};
use crate::affine::Expr;

/// The most variables that the directives of one stage may make.
const MAX_LOOP_VARS: usize = 128;

impl StageLoops {
    pub(super) fn find(&self, call: Applying, wanted: &LoopName) -> Result<usize, Finding> {
        let name = &wanted.name;
        let Some(slot) = self.slot(name) else {
            let loops: Vec<Name> = self.visible().map(|(name, _)| name.clone()).collect();
            let listed = loops.iter().map(|name| format!("`{name}`")).join(", ");
            let gone = if self.vars.iter().any(|var| var.name == *name) { " any more" } else { "" };
            let existing = if loops.is_empty() {
                "it has no loops".into()
            } else {
                format!("its loops here, outermost first, are {listed}")
            };
            let message = format!("`{}` has no loop `{name}`{gone}; {existing}", (call.stage_name)());
            return Err(call
                .refusal(FindingKind::UnknownLoop, wanted.tag, message)
                .with(Remedy::UseLoop(self.writable().map(|(name, _)| name.clone()).collect())));
        };
        check_kind(call, wanted, self.vars[self.slots[slot].var].is_rvar)?;
        Ok(slot)
    }

    fn add_var(&mut self, call: Applying, name: &LoopName, like: LoopVar) -> Result<LocalVar, Finding> {
        check_kind(call, name, like.is_rvar)?;
        if self.vars.len() >= MAX_LOOP_VARS {
            let message =
                format!("`{}` is past the limit of {MAX_LOOP_VARS} loop variables", (call.stage_name)());
            return Err(call.refusal(FindingKind::Limit, None, message));
        }
        self.vars.push(LoopVar {
            name: name.name.clone(),
            made_by: Some(call.directive),
            is_implicit: false,
            ..like
        });
        Ok(self.vars.len() - 1)
    }

    pub(super) fn split(
        &mut self,
        call: Applying,
        [old, outer, inner]: [&LoopName; 3],
        factor: &Tagged<Expr>,
        tail: &Tagged<Tail>,
    ) -> Result<(), Finding> {
        let slot = self.find(call, old)?;
        if outer.name == inner.name {
            let message =
                format!("both halves of the split are called `{}`; give them different names", inner.name);
            return Err(call.refusal(FindingKind::DuplicateLoop, inner.tag, message));
        }
        if let Some(taken) =
            [outer, inner].into_iter().find(|new| new.name != old.name && self.slot(&new.name).is_some())
        {
            let message =
                format!("`{}` already has a loop `{}`; choose another name", (call.stage_name)(), taken.name);
            return Err(call.refusal(FindingKind::DuplicateLoop, taken.tag, message));
        }
        let (old, factor_tag, factor) = (self.slots[slot].var, factor.tag, Index::from_expr(&factor.value));
        let parent = self.vars[old].clone();
        if let Some(reason) = self.refusal_of(old, tail.value) {
            let message = format!("`{}` cannot split `{}`: {reason}", tail.value.name(), parent.name);
            let remedy = Remedy::UseTail(call.directive, Tail::GuardWithIf);
            return Err(call.refusal(FindingKind::IllegalTail, tail.tag, message).with(remedy));
        }
        let tail = self.resolved(old, tail.value, &factor);
        if tail.blends() {
            self.check_blends(call)?;
        }
        let (outer_cover, inner_cover) = if tail == Tail::ShiftInwards {
            (Some(factor.clone()), None)
        } else {
            (parent.cover.clone(), parent.cover.clone())
        };
        let outer = self.add_var(call, outer, LoopVar { cover: outer_cover, ..parent.clone() })?;
        let inner = self.add_var(call, inner, LoopVar { cover: inner_cover, is_inner: true, ..parent })?;
        self.slots.insert(slot, Slot { var: inner, ..self.slots[slot] });
        self.slots[slot + 1].var = outer;
        self.reshapes.push(Reshape::Split(Split {
            old,
            outer,
            inner,
            factor,
            tail,
            directive: call.directive,
            factor_tag,
        }));
        Ok(())
    }

    /// Whether the split could have that tail strategy instead.
    pub(crate) fn allows(&self, split: &Split, tail: Tail) -> bool {
        let is_split_again = self.splits().any(|later| later.old == split.inner);
        let is_parallel = self.slots.iter().any(|slot| {
            slot.kind.is_unordered() && self.vars[slot.var].roots & self.vars[split.old].roots != 0
        });
        self.refusal_of(split.old, tail).is_none()
            && !(is_split_again && matches!(tail, Tail::PredicateLoads | Tail::PredicateStores))
            && !(is_parallel && tail.blends())
    }

    /// Why Halide refuses that tail strategy for a split of `var`.
    fn refusal_of(&self, var: LocalVar, tail: Tail) -> Option<&'static str> {
        let var = &self.vars[var];
        match tail {
            Tail::Auto | Tail::GuardWithIf | Tail::Predicate => None,
            _ if var.is_rvar => Some("a reduction has to visit exactly its domain, so only a guard will do"),
            Tail::ShiftInwards if self.is_update => {
                Some("the last tile would overlap the one before, and apply the update twice")
            }
            Tail::RoundUp if self.is_update && var.is_inner => Some(
                "it stems from the inner loop of a split, so it would run into the next tile and apply the update twice",
            ),
            Tail::PredicateLoads if var.is_inner => {
                Some("it stems from the inner loop of a split, so junk would be stored in the next tile")
            }
            _ => None,
        }
    }

    fn resolved(&self, var: LocalVar, tail: Tail, factor: &Index) -> Tail {
        let var = &self.vars[var];
        match tail {
            Tail::Auto if var.is_rvar || (self.is_update && var.is_inner) => Tail::GuardWithIf,
            Tail::Auto if self.is_update => Tail::RoundUp,
            Tail::Auto if var.cover.as_ref().is_some_and(|cover| (cover - factor).is_non_negative()) => {
                Tail::RoundUp
            }
            Tail::Auto => Tail::ShiftInwards,
            chosen => chosen,
        }
    }

    pub(super) fn fuse(
        &mut self,
        call: Applying,
        [inner, outer, fused]: [&LoopName; 3],
    ) -> Result<(), Finding> {
        let (inner_slot, outer_slot) = (self.find(call, inner)?, self.find(call, outer)?);
        if inner_slot == outer_slot {
            let message = format!("`{}` cannot be fused with itself; name two loops", outer.name);
            return Err(call.refusal(FindingKind::DuplicateLoop, outer.tag, message));
        }
        let (inner, outer) = (self.slots[inner_slot].var, self.slots[outer_slot].var);
        let (a, b) = (&self.vars[inner], &self.vars[outer]);
        let both = LoopVar {
            is_rvar: a.is_rvar || b.is_rvar,
            is_pure: a.is_pure && b.is_pure,
            is_inner: a.is_inner || b.is_inner,
            is_fused: true,
            cover: None,
            roots: a.roots | b.roots,
            ..a.clone()
        };
        let (name, fused) = (fused, self.add_var(call, fused, both)?);
        self.slots[inner_slot].var = fused;
        let kind = self.slots[inner_slot].kind;
        self.slots.remove(outer_slot);
        self.reshapes.push(Reshape::Fuse { inner, outer, fused, directive: call.directive });
        self.note_shadowing(call, name);
        self.check_race(call, fused, kind, None)?;
        if kind.is_unordered() { self.check_blends(call) } else { Ok(()) }
    }

    pub(super) fn rename(&mut self, call: Applying, old: &LoopName, new: &LoopName) -> Result<(), Finding> {
        let slot = self.find(call, old)?;
        let old = self.slots[slot].var;
        if self.vars[old].made_by.is_some() {
            check_kind(call, new, self.vars[old].is_rvar)?;
            self.vars[old].name = new.name.clone();
        } else {
            let new = self.add_var(call, new, self.vars[old].clone())?;
            self.slots[slot].var = new;
            self.reshapes.push(Reshape::Rename { old, new, directive: call.directive });
        }
        self.note_shadowing(call, new);
        Ok(())
    }

    fn note_shadowing(&mut self, call: Applying, new: &LoopName) {
        if self.slots.iter().filter(|slot| self.vars[slot.var].name == new.name).count() > 1 {
            self.shadowings.push((Place::Directive(call.directive, Some(new.tag)), new.name.clone()));
        }
    }

    pub(super) fn reorder(&mut self, call: Applying, names: &[LoopName]) -> Result<(), Finding> {
        let from: Vec<usize> = names.iter().map(|name| self.find(call, name)).try_collect()?;
        for (first, second) in (0..from.len()).tuple_combinations() {
            let (a, b) = (&names[first].name, &names[second].name);
            let is_impure = |named: usize| !self.vars[self.slots[from[named]].var].is_pure;
            let message = if from[first] == from[second] {
                format!("`{a}` is named twice; a loop has one place")
            } else if from[first] > from[second] && is_impure(first) && is_impure(second) && !self.may_reorder
            {
                format!(
                    "`{a}` and `{b}` cannot change places: Halide cannot show that `{}` is commutative and associative, as `+=` and `max` are",
                    (call.stage_name)()
                )
            } else {
                continue;
            };
            return Err(call.refusal(FindingKind::IllegalReorder, names[second].tag, message));
        }
        let before = self.slots.clone();
        for (to, from) in from.iter().sorted().zip(&from) {
            self.slots[*to] = before[*from];
        }
        let reductions = |slots: &[Slot]| {
            slots.iter().map(|slot| slot.var).filter(|var| self.vars[*var].is_rvar).collect_vec()
        };
        if reductions(&self.slots) != reductions(&before) {
            self.reorders.push(call.directive);
        }
        Ok(())
    }

    pub(super) fn mark(&mut self, call: Applying, name: &LoopName, kind: LoopKind) -> Result<(), Finding> {
        let slot = self.find(call, name)?;
        self.slots[slot] = Slot { kind, marked_by: Some(call.directive), ..self.slots[slot] };
        self.check_race(call, self.slots[slot].var, kind, Some(name.tag))?;
        if kind.is_unordered() { self.check_blends(call) } else { Ok(()) }
    }

    fn check_race(
        &self,
        call: Applying,
        var: LocalVar,
        kind: LoopKind,
        tag: Option<usize>,
    ) -> Result<(), Finding> {
        let is_excused =
            self.allows_races || self.atomic.is_some_and(|skips_check| skips_check || self.may_reorder);
        if kind.is_in_order() || self.vars[var].is_pure || is_excused {
            return Ok(());
        }
        let (name, stage, kind) = (&self.vars[var].name, (call.stage_name)(), kind.name());
        let advice = match (self.may_reorder, self.atomic) {
            (true, _) => "call `atomic()` first",
            (false, Some(_)) => {
                "`atomic()` does not help, since Halide cannot show that the update is commutative and associative"
            }
            (false, None) => "keep it serial, or choose a loop over a pure variable",
        };
        let message = format!(
            "`{name}` cannot be a {kind} loop: two of its iterations may touch one element of `{stage}`; {advice}"
        );
        let finding = call.refusal(FindingKind::Race, tag, message);
        Err(if self.may_reorder { finding.with(Remedy::CallFirst("atomic()")) } else { finding })
    }

    fn check_blends(&self, call: Applying) -> Result<(), Finding> {
        let Some(split) = self.racing_blend(false) else { return Ok(()) };
        let finding = call.refusal(FindingKind::Race, None, self.blend_race_message(split));
        Err(finding.with(Remedy::UseTail(split.directive, Tail::GuardWithIf)))
    }

    pub(super) fn blend_race_message(&self, split: &Split) -> String {
        format!(
            "`{}` on `{}` stores old values back while a parallel loop of the same dimension may be storing new ones; use `GuardWithIf`",
            split.tail.name(),
            self.vars[split.old].name
        )
    }

    /// A blend in a dimension that also has a parallel loop. Halide does not look through the outer part of a fuse
    /// or of a split.
    pub(super) fn racing_blend(&self, through_outer: bool) -> Option<&Split> {
        if self.allows_races || !self.splits().any(|split| split.tail.blends()) {
            return None;
        }
        let mut parallel = vec![false; self.vars.len()];
        self.slots.iter().for_each(|slot| parallel[slot.var] = slot.kind.is_unordered());
        for reshape in self.reshapes.iter().rev() {
            match *reshape {
                Reshape::Split(Split { old, outer, inner, .. }) => {
                    parallel[old] = parallel[outer] || parallel[inner]
                }
                Reshape::Fuse { inner, outer, fused, .. } => {
                    (parallel[inner], parallel[outer]) = (parallel[fused], parallel[fused] && through_outer);
                }
                Reshape::Rename { old, new, .. } => parallel[old] = parallel[new],
            }
        }
        for reshape in &self.reshapes {
            match reshape {
                Reshape::Split(split) if parallel[split.old] && split.tail.blends() => return Some(split),
                Reshape::Split(split) if parallel[split.old] => {
                    parallel[split.inner] = true;
                    parallel[split.outer] |= through_outer;
                }
                Reshape::Split(_) => {}
                Reshape::Fuse { inner, outer, fused, .. } => {
                    parallel[*fused] |= parallel[*inner] || parallel[*outer]
                }
                Reshape::Rename { old, new, .. } => parallel[*new] |= parallel[*old],
            }
        }
        None
    }
}

fn check_kind(call: Applying, name: &LoopName, is_rvar: bool) -> Result<(), Finding> {
    if name.is_rvar.is_none_or(|declared| declared == is_rvar) {
        return Ok(());
    }
    let (is, needs) =
        if is_rvar { ("a pure variable", "a reduction") } else { ("a reduction variable", "pure variables") };
    let message = format!("`{}` is {is}, but this loop runs over {needs}; choose another name", name.name);
    Err(call.refusal(FindingKind::IllegalLoopKind, name.tag, message))
}
