//! The loops of one stage: its variables, the order and kind of its loops, and the reshapes that led to them.
//!
//! A *reshape* is a split, a fuse or a rename. It replaces variables by new ones, and the old ones stay in the list.

use std::sync::Arc;

use itertools::Itertools;

use super::definition::{Definition, VariableRole};
use super::index::{Index, Interval};
use super::{Buffer, Finding, FindingKind, LoopKind, LoopName, Name, OUTERMOST, Place, StageId, Tail};
use crate::affine::Expr;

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
    /// The first directive that was called on the stage itself, and not on its whole func.
    pub(super) scheduled_by: Option<usize>,
    /// The directive that demands that Halide peel a loop.
    pub(super) peeled_by: Option<usize>,
    pub(super) follows: Option<Follows>,
    pub(super) prefetches: Vec<Prefetch>,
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

/// What `compute_with` says of a stage.
#[derive(Clone, Debug)]
pub(super) struct Follows {
    pub(super) leader: StageId,
    /// The innermost loop that they share.
    pub(super) var: LoopName,
    pub(super) alignments: Vec<(Name, Alignment)>,
    pub(super) directive: usize,
}

/// Which iterations of two loops `compute_with` runs together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alignment {
    /// The first of each, and so on.
    Start,
    /// The last of each, and so on.
    End,
    /// Those with equal values.
    None,
}

/// In each iteration of `at`, fetches what the iteration `distance` ahead along `from` reads of the buffer.
#[derive(Clone, Debug)]
pub(crate) struct Prefetch {
    pub(crate) buffer: Buffer,
    pub(crate) at: LoopName,
    pub(crate) from: LoopName,
    pub(crate) distance: Expr,
    pub(crate) directive: usize,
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
            VariableRole::Pure(_) => (variable.name.clone(), false, true),
            VariableRole::Reduction { is_pure, .. } => (variable.name.clone(), true, is_pure),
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
            scheduled_by: None,
            peeled_by: None,
            follows: None,
            prefetches: Vec::new(),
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

    pub(crate) fn only_var_named(&self, name: &str) -> Option<LocalVar> {
        self.vars.iter().positions(|var| *var.name == *name).exactly_one().ok()
    }

    /// How many later variables took this one's name, as the outer half does in `split(x, x, xi, 4)`.
    pub(super) fn reuses_of(&self, var: LocalVar) -> usize {
        self.vars[var + 1..].iter().filter(|later| later.name == self.vars[var].name).count()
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
}
