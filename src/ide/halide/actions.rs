//! Changing a tail strategy, and the extents of new loops as hints.

use itertools::Itertools;

use super::spot::{Spot, calls_in};
use crate::schedule::Tail;
use crate::semantics::halide::{Call, Change, Program};
use crate::solve::Solver;

/// Each other tail strategy that is legal for the split at the spot.
pub(in crate::ide) fn refactorings(spot: Spot<'_>) -> Vec<Change> {
    spot.call().map_or_else(Vec::new, |(number, call)| other_tails(spot.program, number, call))
}

pub(in crate::ide) fn other_tails(program: &Program, number: usize, call: &Call) -> Vec<Change> {
    let loops = program.schedules[call.schedule].schedule.loops_in(call.stage, call.branch);
    let splits: Vec<_> = loops.splits().filter(|split| split.directive == number).collect();
    let is_offered = |tail: &Tail| {
        !matches!(tail, Tail::Auto | Tail::Predicate)
            && splits.iter().any(|split| split.tail != *tail)
            && splits.iter().all(|split| loops.allows(split, *tail))
    };
    let change = |tail: Tail| {
        Some(Change {
            title: format!("Change the tail strategy to `{}`", tail.name()),
            ..call.with_tail(tail)?
        })
    };
    Tail::ALL.into_iter().filter(is_offered).filter_map(change).collect()
}

/// For each loop that a directive of the item makes, where its name ends and its extent. One that only repeats the
/// factor is left out.
pub(in crate::ide) fn inlay_hints(program: &Program, item: usize, solver: &Solver) -> Vec<(usize, String)> {
    // A directive in a C++ loop runs many times, and no one extent is its own.
    let calls = calls_in(program, item).map(|(_, call)| call).into_group_map_by(|call| call.span);
    let single = calls.into_values().filter_map(|all| all.into_iter().exactly_one().ok());
    single.flat_map(|call| hints_of(program, call, solver)).sorted().collect()
}

pub(in crate::ide) fn hints_of(program: &Program, call: &Call, solver: &Solver) -> Vec<(usize, String)> {
    let loops = program.schedules[call.schedule].schedule.loops_in(call.stage, call.branch);
    let is_inner = |var: usize| loops.splits().any(|split| split.inner == var);
    let hint = |(span, var): &(crate::text::Span, usize)| {
        let extent = program.lowered(call.schedule).extent_text(call.stage, call.branch, *var, solver)?;
        Some((span.end as usize, format!(": {extent}")))
    };
    call.new_loops.iter().filter(|(_, var)| !is_inner(*var)).filter_map(hint).collect()
}
