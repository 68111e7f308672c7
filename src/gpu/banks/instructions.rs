//! The instructions of an access: enough of them to hold one of each cost.
//!
//! Two shortcuts keep them few. If a step of some length along a dim moves every lane by the same whole number of words
//! or sectors, the costs repeat from there on: with 2-byte elements, `lane * 64 + k` needs only `k` in `0..2`. And if the
//! access is linear over GF(2), every instruction is the first one with all addresses xored by a constant.

use std::ops::Range;

use num_integer::Integer;

use super::{WARP_LANES, Widths};
use crate::affine::{Constraint, Expr, Map, Op, Point, Set};
use crate::solve::{Answer, Solver, Unknown};

/// Up to this many points, looking at all is cheaper than asking for a matrix.
const FEW_POINTS: u128 = 128;

/// What one warp does at once.
pub(super) struct Instruction<'a> {
    /// Each active lane, with its element.
    pub(super) lanes: &'a [(i64, i64)],
    /// The further dims, and then the symbols.
    pub(super) further: &'a [i64],
}

/// Leaves out instructions that differ from a visited one by a multiple of `unit` bytes.
/// The answer says whether the end of a further dim depends on a param, so that only the first is sure to run.
pub(super) fn for_each_instruction(
    access: &Map,
    widths: Widths,
    unit: i64,
    solver: &Solver,
    visit: &mut dyn FnMut(&Instruction<'_>),
) -> Answer<bool> {
    let ([element], 1..) = (access.results(), access.dims()) else { return Err(Unknown::Arity) };
    let unit_elements = unit / unit.gcd(&widths.bytes);
    let element = without_param_terms(element, unit_elements)?;
    let (shape, guards) = box_and_guards(access, solver)?;
    let (mut ranges, mut has_open_ends) = (Vec::new(), false);
    for (position, range) in shape.iter().enumerate() {
        let input = access.space().input(position);
        let is_guarded = guards.iter().any(|guard| guard.expr.contains(&input));
        let period = Period::of(&element, &input, access, solver).filter(|_| !is_guarded);
        let length = period
            .and_then(|period| period.with_shift_divisible_by(unit_elements))
            .map(|period| period.length);
        // The first warp may lack some lanes, so one more is looked at.
        let of_lanes =
            |length: i64| length.checked_mul(WARP_LANES / length.gcd(&WARP_LANES))?.checked_add(WARP_LANES);
        let length = if position == 0 { length.and_then(of_lanes) } else { length };
        let is_open = range.end.as_ref().is_some_and(|end| end.as_const().is_none());
        if is_open && (position == 0 || is_guarded) {
            return Err(Unknown::Unbounded);
        }
        has_open_ends |= is_open;
        let start =
            range.start.as_ref().map(|start| start.as_const().ok_or(Unknown::Unbounded)).transpose()?;
        ranges.push(
            window(start, range.end.as_ref().and_then(Expr::as_const), length).ok_or(Unknown::Unbounded)?,
        );
    }
    if point_count(&ranges) > FEW_POINTS && is_linear_and_aligned(access, widths, solver) {
        ranges.iter_mut().skip(1).for_each(|range| *range = 0..1);
        ranges[0].end = ranges[0].end.min(WARP_LANES);
    }
    let nodes = element.node_count() + guards.iter().map(|guard| guard.expr.node_count()).sum::<usize>();
    let steps = if solver.is_quick() { Solver::QUICK_BUDGET } else { Solver::FULL_BUDGET };
    if point_count(&ranges).saturating_mul(nodes as u128 + 8) > steps.into() {
        return Err(Unknown::Budget);
    }
    enumerate(access.dims(), &element, &guards, &ranges, solver, visit)?;
    Ok(has_open_ends)
}

fn enumerate(
    dims: usize,
    element: &Expr,
    guards: &[Constraint],
    ranges: &[Range<i64>],
    solver: &Solver,
    visit: &mut dyn FnMut(&Instruction<'_>),
) -> Answer<()> {
    if ranges.iter().any(Range::is_empty) {
        return Ok(());
    }
    let (mut further, mut lanes) =
        (ranges[1..].iter().map(|range| range.start).collect::<Vec<_>>(), Vec::new());
    loop {
        if solver.is_cancelled() {
            return Err(Unknown::Cancelled);
        }
        let (dims, symbols) = further.split_at(dims - 1);
        let mut point = Point { dims: [&[0], dims].concat(), symbols: symbols.to_vec(), params: Vec::new() };
        for lane in ranges[0].clone() {
            point.dims[0] = lane;
            let holds = guards.iter().map(|guard| guard.holds_at(&point).or(Err(Unknown::Symbolic)));
            if itertools::process_results(holds, |mut holds| holds.all(|holds| holds))? {
                let value = element.evaluate(&point).ok().and_then(|value| value.try_into().ok());
                lanes.push((lane, value.ok_or(Unknown::TooLarge)?));
            }
            if !lanes.is_empty() && (lane + 1 == ranges[0].end || (lane + 1) % WARP_LANES == 0) {
                visit(&Instruction { lanes: &lanes, further: &further });
                lanes.clear();
            }
        }
        let Some(moving) = (0..further.len()).rfind(|&at| further[at] + 1 < ranges[at + 1].end) else {
            return Ok(());
        };
        further[moving] += 1;
        further.iter_mut().zip(&ranges[1..]).skip(moving + 1).for_each(|(value, range)| *value = range.start);
    }
}

/// A term with a param may go if it moves all lanes alike, by a multiple of `unit_elements`.
fn without_param_terms(element: &Expr, unit_elements: i64) -> Answer<Expr> {
    if !element.has_params() {
        return Ok(element.clone());
    }
    let mut kept = Expr::Const(0);
    for term in element.terms() {
        if !term.has_params() {
            kept = kept.plus(term)?;
        } else if term.contains(&Expr::dim(0))
            || !term.known_divisor().is_multiple_of(unit_elements.unsigned_abs())
        {
            return Err(Unknown::Symbolic);
        }
    }
    Ok(kept)
}

/// A box around the domain, and the constraints that do not hold all over it.
fn box_and_guards(access: &Map, solver: &Solver) -> Answer<(Vec<crate::affine::Range>, Vec<Constraint>)> {
    let (mut shape, mut guards) = access.domain().as_shape();
    if !guards.is_empty() && shape.iter().any(|range| range.start.is_none() || range.end.is_none()) {
        let inputs = (0..shape.len()).map(|position| access.space().input(position)).collect();
        let empty = || vec![crate::affine::Range::new(0, 0); shape.len()];
        shape = solver.bounds(&access.with_results(inputs)?)?.unwrap_or_else(empty);
    }
    if !guards.is_empty() {
        let whole = Set::of_shape(access.space().clone(), &shape)?;
        guards.retain(|guard| {
            guard.is_equality || solver.interval(&guard.expr, &whole).0.is_none_or(|least| least < 0)
        });
    }
    Ok((shape, guards))
}

/// The part of a range to look at, if its costs repeat after `period` steps.
fn window(start: Option<i64>, end: Option<i64>, period: Option<i64>) -> Option<Range<i64>> {
    match (start, end, period) {
        (Some(start), Some(end), None) => Some(start..end),
        (None, Some(end), Some(period)) => Some(end.checked_sub(period)?..end),
        (start, end, Some(period)) => {
            let start = start.unwrap_or(0);
            Some(start..start.checked_add(period)?.min(end.unwrap_or(i64::MAX)))
        }
        _ => None,
    }
}

fn point_count(ranges: &[Range<i64>]) -> u128 {
    let length =
        |range: &Range<i64>| if range.is_empty() { 0 } else { range.end.abs_diff(range.start).into() };
    ranges.iter().map(length).fold(1, u128::saturating_mul)
}

/// A run that starts at a multiple of its length stays a run under an xor with another such multiple.
fn is_linear_and_aligned(access: &Map, widths: Widths, solver: &Solver) -> bool {
    let is_aligned =
        |bases: Vec<Vec<Vec<i64>>>| bases.iter().flatten().flatten().all(|image| image % widths.vector == 0);
    let matrix = || solver.clone().with_budget(Solver::QUICK_BUDGET).bit_matrix(access).ok().flatten();
    widths.lane_bytes().count_ones() == 1 && matrix().is_some_and(|matrix| is_aligned(matrix.bases()))
}

/// Adding `length` to an input adds `shift` to an expression, whatever the other inputs are.
#[derive(Clone, Copy)]
struct Period {
    length: i64,
    shift: i64,
}

impl Period {
    fn of(expr: &Expr, input: &Expr, access: &Map, solver: &Solver) -> Option<Period> {
        let Expr::Binary(node) = expr else {
            return Some(Period { length: 1, shift: (expr == input).into() });
        };
        let [a, b] = [&node.lhs, &node.rhs].map(|side| Period::of(side, input, access, solver));
        let (a, b) = (a?, b?);
        let length = a.length.checked_mul(b.length / a.length.gcd(&b.length))?;
        let (a, b) = (a.repeated(length / a.length)?, b.repeated(length / b.length)?);
        match (node.op, node.rhs.as_const()) {
            _ if a.shift == 0 && b.shift == 0 => Some(a),
            (Op::Add, _) => Some(Period { shift: a.shift.checked_add(b.shift)?, ..a }),
            (Op::Mul, Some(factor)) => Some(Period { shift: a.shift.checked_mul(factor)?, ..a }),
            (Op::Mod, Some(divisor)) => Some(Period { shift: 0, ..a.with_shift_divisible_by(divisor)? }),
            (Op::FloorDiv | Op::CeilDiv, Some(divisor)) => a
                .with_shift_divisible_by(divisor)
                .map(|whole| Period { shift: whole.shift / divisor, ..whole }),
            (Op::Min | Op::Max, _) if a.shift == b.shift => Some(a),
            // A small operand leaves the high bits of the other alone.
            (Op::Xor, _) if a.shift == 0 || b.shift == 0 => {
                let (moving, small) = if b.shift == 0 { (a, &node.rhs) } else { (b, &node.lhs) };
                let everywhere = Set::universe(access.space().clone());
                let (Some(0..), Some(most)) = solver.interval(small, &everywhere) else { return None };
                moving.with_shift_divisible_by(
                    most.unsigned_abs().checked_add(1)?.checked_next_power_of_two()?.try_into().ok()?,
                )
            }
            _ => None,
        }
    }

    fn repeated(self, times: i64) -> Option<Period> {
        Some(Period { length: self.length.checked_mul(times)?, shift: self.shift.checked_mul(times)? })
    }

    /// The shortest repetition whose shift is a multiple of a positive `divisor`.
    fn with_shift_divisible_by(self, divisor: i64) -> Option<Period> {
        self.repeated(divisor / self.shift.checked_rem_euclid(divisor)?.gcd(&divisor))
    }
}
