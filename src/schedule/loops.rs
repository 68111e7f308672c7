//! The loops of one stage, and the directives that change them, with the rules that Halide applies at the call.

use std::sync::Arc;

use itertools::Itertools;

use super::definition::{Definition, Role};
use super::index::{Index, Interval};
use super::{Finding, FindingKind, LoopKind, LoopName, Name, Place, Remedy, Tagged, Tail};
use crate::affine::Expr;

/// The loop of one trip around every stage.
pub(crate) const OUTERMOST: &str = "outermost";
/// The most variables that the directives of one stage may make.
const MAX_LOOP_VARS: usize = 128;

/// A position in [`StageLoops::vars`].
pub(crate) type LocalVar = usize;

#[derive(Clone, Debug)]
pub(crate) struct StageLoops {
    /// The stage's own variables, then `outermost`, then those that directives made.
    pub(crate) vars: Vec<LoopVar>,
    /// The loops, innermost first.
    pub(crate) slots: Vec<Slot>,
    pub(crate) reshapes: Vec<Reshape>,
    /// `Some(true)` if the check of the operator is waived.
    pub(super) atomic: Option<bool>,
    pub(super) allows_races: bool,
    /// The directives that moved one reduction loop past another, in order.
    pub(super) reorders: Vec<usize>,
    /// Where a rename or fuse took the name of another loop.
    pub(super) shadowings: Vec<(Place, Name)>,
    pub(super) is_scheduled: bool,
    /// The definition that `rfactor` has put in the place of the pipeline's.
    pub(super) factored: Option<Arc<Definition>>,
    pub(super) is_update: bool,
    pub(super) may_reorder: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LoopVar {
    pub(crate) name: Name,
    pub(crate) is_rvar: bool,
    pub(super) is_pure: bool,
    /// Whether it stems from the inner loop of a split.
    pub(super) is_inner: bool,
    /// Whether the user never named it, as with the inner half that `vectorize(x, 8)` makes.
    pub(super) is_implicit: bool,
    /// Whether it stems from a fuse.
    pub(super) is_fused: bool,
    /// The factor of an earlier `ShiftInwards` that already keeps it in range.
    pub(super) cover: Option<Index>,
    /// One bit for each of the stage's own variables that it stems from.
    pub(super) roots: u64,
    pub(super) made_by: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub(crate) var: LocalVar,
    pub(crate) kind: LoopKind,
    pub(crate) marked_by: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Reshape {
    Split(Split),
    Fuse { inner: LocalVar, outer: LocalVar, fused: LocalVar, directive: usize },
    Rename { old: LocalVar, new: LocalVar, directive: usize },
}

#[derive(Clone, Debug)]
pub(crate) struct Split {
    pub(crate) old: LocalVar,
    pub(crate) outer: LocalVar,
    pub(crate) inner: LocalVar,
    pub(crate) factor: Index,
    /// Never `Auto`.
    pub(crate) tail: Tail,
    pub(crate) directive: usize,
    pub(super) factor_tag: usize,
}

impl Reshape {
    /// One of the variables that it replaces.
    pub(super) fn first_var(&self) -> LocalVar {
        match *self {
            Reshape::Split(Split { old, .. })
            | Reshape::Rename { old, .. }
            | Reshape::Fuse { inner: old, .. } => old,
        }
    }

    /// Gives the variables that it makes their ranges. A split of `3..13` by 4 has an outer `0..3` and an inner `0..4`.
    pub(super) fn set_ranges(&self, ranges: &mut [Interval]) {
        match *self {
            Reshape::Split(Split { old, outer, inner, ref factor, .. }) => {
                ranges[outer] = Interval::new(0, (ranges[old].extent() + factor - 1).divided(factor) - 1);
                ranges[inner] = Interval::new(0, factor - 1);
            }
            Reshape::Fuse { inner, outer, fused, .. } => {
                ranges[fused] = Interval::new(0, ranges[inner].extent().times(&ranges[outer].extent()) - 1);
            }
            Reshape::Rename { old, new, .. } => ranges[new] = ranges[old].clone(),
        }
    }

    /// The same reshape among variables that have new numbers, unless one of its own has none.
    pub(super) fn renumbered(&self, vars: &[Option<LocalVar>]) -> Option<Reshape> {
        Some(match *self {
            Reshape::Split(ref split) => Reshape::Split(Split {
                old: vars[split.old]?,
                outer: vars[split.outer]?,
                inner: vars[split.inner]?,
                ..split.clone()
            }),
            Reshape::Fuse { inner, outer, fused, directive } => {
                Reshape::Fuse { inner: vars[inner]?, outer: vars[outer]?, fused: vars[fused]?, directive }
            }
            Reshape::Rename { old, new, directive } => {
                Reshape::Rename { old: vars[old]?, new: vars[new]?, directive }
            }
        })
    }

    pub(crate) fn directive(&self) -> usize {
        match self {
            Reshape::Split(Split { directive, .. })
            | Reshape::Fuse { directive, .. }
            | Reshape::Rename { directive, .. } => *directive,
        }
    }
}

/// The directive that is being applied.
#[derive(Clone, Copy)]
pub(super) struct Applying<'a> {
    pub(super) directive: usize,
    pub(super) stage_name: &'a dyn Fn() -> String,
}

impl Applying<'_> {
    pub(super) fn refusal(
        self,
        kind: FindingKind,
        tag: impl Into<Option<usize>>,
        message: String,
    ) -> Finding {
        Finding::new(kind, Place::Directive(self.directive, tag.into()), message)
    }
}

impl StageLoops {
    pub(super) fn new(definition: &Definition, is_update: bool) -> StageLoops {
        let own = definition.variables.iter().map(|variable| match variable.role {
            Role::Pure(_) => (variable.name.clone(), false, true),
            Role::Reduction { is_pure, .. } => (variable.name.clone(), true, is_pure),
        });
        let var = |(position, (name, is_rvar, is_pure))| LoopVar {
            name,
            is_rvar,
            is_pure,
            is_inner: false,
            is_implicit: false,
            is_fused: false,
            cover: None,
            roots: 1u64 << position,
            made_by: None,
        };
        let vars: Vec<LoopVar> = own.chain([(OUTERMOST.into(), false, true)]).enumerate().map(var).collect();
        StageLoops {
            slots: (0..vars.len()).map(|var| Slot { var, kind: LoopKind::Serial, marked_by: None }).collect(),
            vars,
            reshapes: Vec::new(),
            atomic: None,
            allows_races: false,
            reorders: Vec::new(),
            shadowings: Vec::new(),
            is_scheduled: false,
            factored: None,
            is_update,
            may_reorder: definition.combination.halide_may_reorder(),
        }
    }

    pub(crate) fn slot(&self, name: &str) -> Option<usize> {
        self.slots.iter().position(|slot| *self.vars[slot.var].name == *name)
    }

    /// Outermost first, without `outermost` itself.
    pub(crate) fn visible(&self) -> impl Iterator<Item = (&Name, LoopKind)> {
        let all = self.slots.iter().rev().map(|slot| (&self.vars[slot.var].name, slot.kind));
        all.filter(|(name, _)| &***name != OUTERMOST)
    }

    /// As `visible`, but only those that a directive can name.
    pub(crate) fn writable(&self) -> impl Iterator<Item = (&Name, LoopKind)> {
        let named = self.slots.iter().rev().filter(|slot| !self.vars[slot.var].is_implicit);
        named.map(|slot| (&self.vars[slot.var].name, slot.kind)).filter(|(name, _)| &***name != OUTERMOST)
    }

    /// Whether the loop has a name of the user's, which no loop inside it has taken.
    pub(super) fn is_writable(&self, var: LocalVar) -> bool {
        !self.vars[var].is_implicit
            && self.slot(&self.vars[var].name).is_some_and(|slot| self.slots[slot].var == var)
    }

    /// The variables that a directive made.
    pub(crate) fn made_by(&self, directive: usize) -> impl Iterator<Item = (LocalVar, &Name)> {
        self.vars
            .iter()
            .enumerate()
            .filter(move |(_, var)| var.made_by == Some(directive))
            .map(|(at, var)| (at, &var.name))
    }

    pub(crate) fn splits(&self) -> impl DoubleEndedIterator<Item = &Split> {
        self.reshapes
            .iter()
            .filter_map(|reshape| if let Reshape::Split(split) = reshape { Some(split) } else { None })
    }

    /// The splits that may have a tail. `even` has the positions of the others among the reshapes.
    pub(super) fn uneven_splits(&self, even: &[usize]) -> impl DoubleEndedIterator<Item = &Split> + Clone {
        self.reshapes.iter().enumerate().filter_map(|(position, reshape)| match reshape {
            Reshape::Split(split) if !even.contains(&position) => Some(split),
            _ => None,
        })
    }

    /// The stage's own variables that are fused, at any remove, with those in `roots`.
    pub(super) fn family(&self, mut roots: u64) -> u64 {
        while let Some(wider) = self.vars.iter().find(|var| var.roots & roots != 0 && var.roots & !roots != 0)
        {
            roots |= wider.roots;
        }
        roots
    }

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

    pub(crate) fn only_var_named(&self, name: &str) -> Option<LocalVar> {
        self.vars.iter().positions(|var| *var.name == *name).exactly_one().ok()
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

    /// A loop's name, with a prime for each loop of that name inside it.
    pub(super) fn distinct_name(&self, var: LocalVar) -> Name {
        let name = &self.vars[var].name;
        let inside = self.slots.iter().take_while(|slot| slot.var != var);
        match inside.filter(|slot| self.vars[slot.var].name == *name).count() {
            0 => name.clone(),
            count => format!("{name}{}", "'".repeat(count)).into(),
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
