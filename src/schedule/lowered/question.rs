//! Conditions on loop variables, put to the prover.

use itertools::Itertools;

use super::domain::Domain;
use crate::affine::{Constraint, Expr, Map, Param, Set, Space};
use crate::schedule::index::{Index, VarId};
use crate::solve::{Answer, Solver, Unknown};

/// Where the numbers begin of the variables that stand for data.
pub(super) const DATA: VarId = 1 << 29;

#[derive(Clone, Default)]
pub(super) struct Question {
    /// Each with whether it is `== 0` and not `>= 0`.
    conditions: Vec<(Index, bool)>,
}

/// Values for which all conditions hold.
#[derive(Clone)]
pub(super) struct Witness {
    pub(super) vars: Vec<(VarId, i64)>,
    pub(super) params: Vec<(Param, i64)>,
}

impl From<&Domain> for Question {
    fn from(domain: &Domain) -> Question {
        Question::default().all(domain.constraints())
    }
}

impl Question {
    pub(super) fn and(self, condition: Index) -> Question {
        self.all([condition])
    }

    pub(super) fn all(mut self, conditions: impl IntoIterator<Item = Index>) -> Question {
        self.conditions.extend(conditions.into_iter().map(|condition| (condition, false)));
        self
    }

    pub(super) fn with(mut self, other: Question) -> Question {
        self.conditions.extend(other.conditions);
        self
    }

    pub(super) fn equal(mut self, a: &[Index], b: &[Index]) -> Question {
        self.conditions.extend(a.iter().zip(b).map(|(a, b)| (a - b, true)));
        self
    }

    pub(super) fn rewritten(&self, rewrite: impl Fn(&Index) -> Index) -> Question {
        Question {
            conditions: self
                .conditions
                .iter()
                .map(|(index, is_equality)| (rewrite(index), *is_equality))
                .collect(),
        }
    }

    fn vars(&self) -> Vec<VarId> {
        self.conditions.iter().flat_map(|(index, _)| index.vars()).sorted().dedup().collect()
    }

    /// The set whose dims are `vars`.
    pub(super) fn set(&self, space: Space, vars: &[VarId]) -> Option<Set> {
        let is_trivial = |(index, is_equality): &&(Index, bool)| {
            index.as_const().is_some_and(|value| value == 0 || (value > 0 && !is_equality))
        };
        let constraint = |(index, is_equality): &(Index, bool)| {
            Some(Constraint { expr: expr(index, vars)?, is_equality: *is_equality })
        };
        let constraints: Option<Vec<_>> =
            self.conditions.iter().unique().filter(|c| !is_trivial(c)).map(constraint).collect();
        Set::universe(space).and(constraints?).ok()
    }

    fn own_set(&self) -> Option<(Set, Vec<VarId>)> {
        let vars = self.vars();
        Some((self.set(Space::new(vars.len(), 0).ok()?, &vars)?, vars))
    }

    pub(super) fn answer(&self, solver: &Solver) -> Answer<Option<Witness>> {
        let (set, vars) = self.own_set().ok_or(Unknown::NoClosedForm)?;
        let point = solver.sample(&set)?;
        Ok(point
            .map(|point| Witness { vars: vars.into_iter().zip(point.dims).collect(), params: point.params }))
    }

    /// Cheaper than `answer`.
    pub(super) fn is_impossible(&self, solver: &Solver) -> Answer<bool> {
        solver.is_empty(&self.own_set().ok_or(Unknown::NoClosedForm)?.0)
    }

    pub(super) fn highest(&self, goal: &Index, solver: &Solver) -> Option<i64> {
        let (set, vars) = self.own_set()?;
        let ranges = solver.bounds(&Map::on_domain(set, vec![expr(goal, &vars)?]).ok()?).ok()??;
        ranges.first()?.end.as_ref()?.as_const()?.checked_sub(1)
    }

    pub(super) fn count(&self, solver: &Solver) -> Option<u128> {
        let is_sized = self.conditions.iter().all(|(index, _)| !index.has_params());
        solver.count(&self.own_set().filter(|_| is_sized)?.0).ok()?
    }
}

pub(super) fn expr(index: &Index, vars: &[VarId]) -> Option<Expr> {
    index.to_expr(&|var| vars.iter().position(|own| *own == var).map(Expr::dim))
}

impl Witness {
    /// 0 for a variable that no condition holds.
    pub(super) fn var(&self, var: VarId) -> i64 {
        self.vars.iter().find(|(own, _)| *own == var).map_or(0, |(_, value)| *value)
    }

    /// Puts in the params, and the variables that `is_fixed` picks.
    pub(super) fn fix(&self, index: &Index, is_fixed: impl Fn(VarId) -> bool) -> Index {
        let param = |param: &Param| {
            self.params.iter().find(|(own, _)| own == param).map(|(_, value)| Index::from(*value))
        };
        index.bound(&|var| is_fixed(var).then(|| self.var(var).into()), &param)
    }

    pub(super) fn at(&self, indices: &[Index]) -> Vec<Index> {
        indices.iter().map(|index| self.fix(index, |_| true)).collect()
    }

    /// A remark to end a message with, if sizes had to be chosen.
    pub(super) fn sizes_text(&self) -> String {
        let sizes = self.params.iter().map(|(param, value)| format!("{} = {value}", param.name())).join(", ");
        if sizes.is_empty() { sizes } else { format!(" (for example with `{sizes}`)") }
    }
}

pub(super) fn all_of(conditions: impl Iterator<Item = Index>) -> Index {
    conditions.reduce(|a, b| a.min(b)).unwrap_or_default()
}

pub(super) fn any_of(conditions: impl Iterator<Item = Index>) -> Index {
    conditions.reduce(|a, b| a.max(b)).unwrap_or(Index::from(-1))
}

/// Lexicographic order, with the first position the most significant.
pub(super) fn is_before(a: &[Index], b: &[Index]) -> Index {
    let steps = a.iter().zip(b).rev().map(|(a, b)| b - a);
    steps
        .fold(None, |rest: Option<Index>, step| {
            Some(rest.map_or(&step - 1, |rest| (&step - 1).max(step.min(rest))))
        })
        .unwrap_or(Index::from(-1))
}
