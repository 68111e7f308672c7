//! One stage of a func: its variables, and what it stores and reads in terms of them.

use itertools::Itertools;

use super::index::{Index, Interval, Limit, Region, VarId};
use super::update::Combination;
use super::value::Form;
use super::{Buffer, Finding, FindingKind, FuncId, Name, Place, RdomId, Value};
use crate::affine;

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(super) left: Vec<Value>,
    pub(super) values: Vec<Value>,
    pub(crate) rdom: Option<RdomId>,
    /// Those of `where`, as written.
    pub(super) conditions: Vec<Value>,
    /// In the default order of loops, innermost first. Indices refer to them by position.
    pub(crate) variables: Vec<Variable>,
    pub(crate) site: Vec<Index>,
    /// From the left, and those of `where` last.
    pub(crate) reads: Vec<BufferRead>,
    /// The conditions of `where`.
    pub(super) guards: Vec<Index>,
    pub(crate) combination: Combination,
    /// Whether a condition of `where` reads the func itself.
    pub(super) guards_itself: bool,
    /// Whether it is the update of an `rfactor`'s intermediate, whose conditions Halide does not use to narrow boxes.
    pub(super) is_factored: bool,
    /// The funcs whose values its indices depend on. It has to be made again for a schedule that stores one of them.
    pub(super) followed: Vec<FuncId>,
}

/// What a definition is made from.
pub(super) struct Parts {
    pub(super) left: Vec<Value>,
    pub(super) values: Vec<Value>,
    pub(super) rdom: Option<RdomId>,
    pub(super) conditions: Vec<Value>,
}

impl Parts {
    pub(super) fn map(self, change: impl Fn(&Value) -> affine::Result<Value>) -> affine::Result<Parts> {
        let all = |values: &[Value]| values.iter().map(&change).collect::<affine::Result<_>>();
        Ok(Parts {
            left: all(&self.left)?,
            values: all(&self.values)?,
            rdom: self.rdom,
            conditions: all(&self.conditions)?,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: Name,
    pub(super) role: VariableRole,
}

impl Variable {
    /// The dimension of the func that it runs over, if it is pure.
    pub(super) fn dimension(&self) -> Option<usize> {
        if let VariableRole::Pure(dimension) = self.role { Some(dimension) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum VariableRole {
    /// It runs over this dimension of the func.
    Pure(usize),
    /// `is_pure` if no two of its values touch the same element.
    Reduction { range: Interval, is_pure: bool },
}

#[derive(Clone, Debug)]
pub(crate) struct BufferRead {
    pub(crate) buffer: Buffer,
    pub(crate) index: Vec<Index>,
    pub(super) tag: usize,
    /// Which value of the buffer's tuple it takes.
    pub(super) element: usize,
    /// The values of the reader's own tuple that hold it. Empty if the reader has one value.
    pub(super) used_by: Vec<usize>,
    /// Whether Halide finds no bounds for one of its indices.
    pub(super) is_unbounded: bool,
    /// Whether that may be due to a cast such as `u32(x)`, which has bounds after all if those of `x` are constants.
    pub(super) has_wrapping_cast: bool,
}

impl BufferRead {
    /// Whether it is part of that value of the reader's tuple. `None` stands for all of them.
    pub(super) fn is_in(&self, element: Option<usize>) -> bool {
        self.used_by.is_empty() || element.is_none_or(|element| self.used_by.contains(&element))
    }
}

impl Definition {
    pub(super) fn parts(&self) -> Parts {
        Parts {
            left: self.left.clone(),
            values: self.values.clone(),
            rdom: self.rdom,
            conditions: self.conditions.clone(),
        }
    }

    /// The range of each variable when the stage is asked for `region`.
    pub(super) fn ranges(&self, region: &[Interval]) -> Vec<Interval> {
        let range = |variable: &Variable| match &variable.role {
            VariableRole::Pure(dimension) => Interval::new(&region[*dimension].min, &region[*dimension].max),
            VariableRole::Reduction { range, .. } => range.clone(),
        };
        self.variables.iter().map(range).collect()
    }

    /// Narrows the ranges by the conditions of `where`, one variable at a time.
    pub(super) fn narrow(&self, ranges: &mut [Interval]) {
        self.narrow_by(ranges, |_, _| true);
    }

    /// `is_used` says whether a condition may narrow a variable.
    pub(super) fn narrow_by(&self, ranges: &mut [Interval], is_used: impl Fn(&Index, VarId) -> bool) {
        for guard in self.guards.iter().filter(|guard| guard.is_known() && !self.is_factored) {
            for var in 0..ranges.len() {
                let others = |end: &Index| end.interval(&|other| ranges.get(other).cloned());
                let Interval { min, max, .. } = &ranges[var];
                ranges[var] = match guard.solved_for(var) {
                    Some(_) if min == max || !is_used(guard, var) => continue,
                    Some(Limit::AtLeast(end)) => Interval::new(min.max(others(&end).min), max),
                    Some(Limit::AtMost(end)) => Interval::new(min, max.min(others(&end).max)),
                    None => continue,
                };
            }
        }
    }

    /// In what a stage touches, Halide also sees through a condition on a remainder, if that leaves a single value.
    pub(super) fn narrow_by_remainders(
        &self,
        ranges: &mut [Interval],
        is_used: impl Fn(&Index, VarId) -> bool,
    ) {
        for var in self.reductions().filter(|_| !self.is_factored) {
            let is_own =
                |guard: &&Index| guard.has_remainder() && guard.vars().iter().all(|other| *other == var);
            let guards: Vec<&Index> =
                self.guards.iter().filter(is_own).filter(|guard| is_used(guard, var)).collect();
            if let Some(only) = only_value(var, &ranges[var], &guards) {
                ranges[var] = Interval::new(only, only);
            }
        }
    }

    pub(super) fn is_pure_in(&self, dimension: usize) -> bool {
        self.pure_variable(dimension).is_some()
    }

    pub(super) fn pure_variable(&self, dimension: usize) -> Option<VarId> {
        self.variables.iter().position(|variable| variable.role == VariableRole::Pure(dimension))
    }

    /// Whether it gives every element a value that owes nothing to earlier stages.
    pub(super) fn replaces_all(&self) -> bool {
        self.combination.overwrites()
            && self.guards.is_empty()
            && (0..self.site.len()).all(|dimension| self.is_pure_in(dimension))
    }

    /// Whether it is `f(x) = undef()`, which stores nothing.
    pub(super) fn is_undefined(&self) -> bool {
        self.values.iter().all(|value| value.0.form == Form::Undefined)
    }

    /// Whether its reduction domain is empty at every size.
    pub(super) fn never_runs(&self) -> bool {
        self.variables.iter().any(|variable| {
            matches!(&variable.role, VariableRole::Reduction { range, .. } if range.extent().as_const() == Some(0))
        })
    }

    pub(super) fn reductions(&self) -> std::ops::Range<VarId> {
        0..self
            .variables
            .iter()
            .filter(|variable| matches!(variable.role, VariableRole::Reduction { .. }))
            .count()
    }

    pub(super) fn reads_of(&self, buffer: Buffer) -> impl Iterator<Item = &BufferRead> {
        self.reads.iter().filter(move |read| read.buffer == buffer)
    }
}

pub(super) fn unbounded_index(buffer: &str, place: Place) -> Finding {
    let message = format!(
        "an index of `{buffer}` could be any integer, since it depends on data or on an operation that Halide cannot bound; `clamp` it, or give it a narrow type such as `uint8`"
    );
    Finding::new(FindingKind::UnboundedIndex, place, message)
}

fn only_value(var: VarId, range: &Interval, guards: &[&Index]) -> Option<i64> {
    const MAX_TRIED: i64 = 256;
    let (first, last) = range.min.as_const().zip(range.max.as_const()).filter(|_| !guards.is_empty())?;
    let holds =
        |value: &i64| guards.iter().all(|guard| guard.with(var, &(*value).into()).as_const() >= Some(0));
    (last.checked_sub(first)? < MAX_TRIED).then(|| (first..=last).filter(holds).exactly_one().ok())?
}

/// The box that `indices` touch while the stage's variables stay in `ranges`.
pub(super) fn touched(indices: &[Index], ranges: &[Interval]) -> Region {
    indices.iter().map(|index| index.interval(&|var| ranges.get(var).cloned())).collect()
}

pub(super) fn hull(a: &[Interval], b: &[Interval]) -> Region {
    a.iter().zip(b).map(|(a, b)| a.hull(b)).collect()
}
