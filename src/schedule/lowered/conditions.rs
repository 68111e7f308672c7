//! Conditions on loops and sizes, put to the prover: can they all hold, where, and in how many iterations?
//!
//! Questions about two stores of one stage go to [`crate::accesses`] instead. Those about a sliding window come here, since
//! they tie up to three iterations to one element. They take the order of iterations from that module too.

use itertools::Itertools;

use crate::accesses::is_before;
use crate::affine::{Constraint, Expr, Map, Param, Set, Space};
use crate::schedule::index::{Index, VarId};
use crate::solve::{Answer, Solver, Unknown};

#[derive(Clone, Default)]
pub(super) struct Conditions {
    /// Each with whether it is `== 0` and not `>= 0`.
    conditions: Vec<(Index, bool)>,
    /// Pairs of times, each with whether the first has to come before the second, or must not.
    orders: Vec<([Vec<Index>; 2], bool)>,
}

/// Values for which all conditions hold.
#[derive(Clone)]
pub(super) struct Solution {
    pub(super) vars: Vec<(VarId, i64)>,
    pub(super) params: Vec<(Param, i64)>,
}

impl Conditions {
    pub(super) fn and(self, condition: Index) -> Conditions {
        self.all([condition])
    }

    pub(super) fn all(mut self, conditions: impl IntoIterator<Item = Index>) -> Conditions {
        self.conditions.extend(conditions.into_iter().map(|condition| (condition, false)));
        self
    }

    pub(super) fn with(mut self, other: Conditions) -> Conditions {
        self.conditions.extend(other.conditions);
        self.orders.extend(other.orders);
        self
    }

    pub(super) fn equal(mut self, a: &[Index], b: &[Index]) -> Conditions {
        self.conditions.extend(a.iter().zip(b).map(|(a, b)| (a - b, true)));
        self
    }

    pub(super) fn before(mut self, first: Vec<Index>, second: Vec<Index>) -> Conditions {
        self.orders.push(([first, second], true));
        self
    }

    pub(super) fn not_before(mut self, first: Vec<Index>, second: Vec<Index>) -> Conditions {
        self.orders.push(([first, second], false));
        self
    }

    pub(super) fn rewritten(&self, rewrite: impl Fn(&Index) -> Index) -> Conditions {
        let time = |time: &Vec<Index>| time.iter().map(&rewrite).collect();
        Conditions {
            orders: self.orders.iter().map(|(times, holds)| (times.each_ref().map(time), *holds)).collect(),
            conditions: self
                .conditions
                .iter()
                .map(|(index, is_equality)| (rewrite(index), *is_equality))
                .collect(),
        }
    }

    fn vars(&self) -> Vec<VarId> {
        let times = self.orders.iter().flat_map(|(times, _)| times).flatten();
        self.conditions
            .iter()
            .map(|(index, _)| index)
            .chain(times)
            .flat_map(Index::vars)
            .sorted()
            .dedup()
            .collect()
    }

    /// The set whose dims are `vars`.
    pub(super) fn set(&self, space: Space, vars: &[VarId]) -> Option<Set> {
        let is_trivial = |(index, is_equality): &&(Index, bool)| {
            index.as_const().is_some_and(|value| value == 0 || (value > 0 && !is_equality))
        };
        let constraint = |(index, is_equality): &(Index, bool)| {
            Some(Constraint { expr: expr(index, vars)?, is_equality: *is_equality })
        };
        let order = |([first, second], holds): &([Vec<Index>; 2], bool)| {
            let exprs =
                |time: &[Index]| time.iter().map(|index| expr(index, vars)).collect::<Option<Vec<_>>>();
            let before = is_before(&exprs(first)?, &exprs(second)?).ok()?;
            if *holds { Some(before) } else { before.negated().ok() }
        };
        let plain = self.conditions.iter().unique().filter(|c| !is_trivial(c)).map(constraint);
        let constraints: Option<Vec<_>> = plain.chain(self.orders.iter().map(order)).collect();
        Set::universe(space).and(constraints?).ok()
    }

    fn own_set(&self) -> Option<(Set, Vec<VarId>)> {
        let vars = self.vars();
        Some((self.set(Space::new(vars.len(), 0).ok()?, &vars)?, vars))
    }

    pub(super) fn answer(&self, solver: &Solver) -> Answer<Option<Solution>> {
        let (set, vars) = self.own_set().ok_or(Unknown::NoClosedForm)?;
        let point = solver.sample(&set)?;
        Ok(point
            .map(|point| Solution { vars: vars.into_iter().zip(point.dims).collect(), params: point.params }))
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

impl Solution {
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
