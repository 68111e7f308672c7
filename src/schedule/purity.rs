//! Which reduction variables are *pure*: no two of their values touch one element, so their loops may run in parallel.
//!
//! In `f(2 * r + 1) += f(2 * r)` each `r` stores to an odd element of its own and reads an even one, so `r` is pure. In
//! `f(r + 1) += f(r)` it is not. This proves no more than Halide's simplifier does, since Halide refuses the rest.

use itertools::izip;

use super::definition::{Definition, VariableRole, touched};
use super::index::{Index, Interval, VarId};
use super::{Buffer, FuncId, Value};

/// Marks the reduction variables whose iterations Halide can tell apart.
pub(super) fn mark_pure_variables(definition: &mut Definition, func: FuncId) {
    for var in definition.reductions() {
        let verdict = is_pure(definition, func, var);
        if let VariableRole::Reduction { is_pure, .. } = &mut definition.variables[var].role {
            *is_pure = verdict;
        }
    }
}

fn is_pure(definition: &Definition, func: FuncId, var: VarId) -> bool {
    let range = |(position, role): (usize, &VariableRole)| match role {
        VariableRole::Reduction { range, .. } => range.clone(),
        VariableRole::Pure(_) => Interval::point(Index::var(position)),
    };
    let ranges: Vec<Interval> = definition.variables.iter().map(|v| &v.role).enumerate().map(range).collect();
    let is_own = |index: &Index| {
        let is_fixed =
            |rest: &Index| rest.is_known() && !definition.reductions().any(|other| rest.mentions(other));
        index.linear_in(var).is_some_and(|(_, rest)| is_fixed(&rest))
    };
    let stored = touched(&definition.site, &ranges);
    let never_meets = |other: &[Index]| {
        // Halide decides this before it inlines anything, so an index that reads a func could be any.
        let is_plain =
            |left: &Value| Value::parts(std::iter::once(left)).all(|part| part.as_func_read().is_none());
        let mut plain = izip!(&definition.site, other, &definition.left).filter(|(.., left)| is_plain(left));
        let is_decided =
            plain.any(|(own, other, _)| (own == other && is_own(own)) || own.differs_in_remainder(other));
        let apart =
            |(a, b): (&Interval, Interval)| (&a.min - &b.max - 1).max(&b.min - &a.max - 1).is_non_negative();
        is_decided || stored.iter().zip(touched(other, &ranges)).any(apart)
    };
    ranges[var].extent().as_const() == Some(1)
        || (never_meets(&definition.site)
            && definition.reads_of(Buffer::Func(func)).all(|read| never_meets(&read.index)))
}
