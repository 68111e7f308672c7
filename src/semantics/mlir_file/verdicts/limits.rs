//! The inequalities that keep an op inside a buffer.
//!
//! Each dimension has two *limits*: its lowest index is at least 0, and its highest is below the size. A vector of 4 at
//! `%a[%i]`, in a `memref<10xf32>`, has the limits `%i >= 0` and `%i + 3 < 10`. Their *margins* are `%i` and `6 - %i`: a
//! limit holds where its margin is not negative.

use itertools::izip;

use super::footprint::Footprint;
use super::leaves::is_function_argument;
use super::surroundings::Surroundings;
use crate::accesses::WeightedSum;
use crate::affine::{Constraint, Expr, Op};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::blocks::induction_of;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::row_major::combined;
use crate::semantics::mlir_file::views::{self, Element};
use crate::solve::Answer;
use crate::syntax::mlir_file::{Kind, Layout, OpRef, Shaped, ValueId};

/// How many loops and `min`s deep a margin is bounded without the solver.
const MAX_SHORTCUT_STEPS: usize = 24;

#[derive(Clone)]
pub(super) struct Limit {
    pub(super) buffer: ValueId,
    /// `None` for a position in the buffer's allocation.
    pub(super) dim: Option<usize>,
    pub(super) index: Expr,
    pub(super) size: Expr,
    pub(super) is_upper: bool,
    pub(super) margin: Expr,
    /// The lanes that are still in `index`, since it is not a plain sum of them.
    pub(super) lanes: Vec<Induction>,
    /// That the op touches anything at all, and the ranges of `lanes`.
    pub(super) provided: Vec<Constraint>,
}

impl Limit {
    pub(super) fn broken(&self) -> Option<Constraint> {
        Constraint::less(&self.margin, 0).ok()
    }

    /// What holds at `op`, with the lanes as its innermost loops.
    pub(super) fn surroundings(&self, analysis: &mut Analysis, op: OpRef) -> Surroundings {
        let mut around =
            Surroundings::of(analysis, op, &self.provided, &[self.index.clone(), self.size.clone()]);
        around.branches.retain(|own| !self.lanes.iter().any(|lane| own.expr.contains(&lane.variable)));
        around.loops.extend_from_slice(&self.lanes);
        around
    }

    /// Whether it holds wherever `op` runs.
    pub(super) fn holds(&self, analysis: &mut Analysis, op: OpRef) -> Answer<bool> {
        let mut system = self.surroundings(analysis, op).near([&self.margin]).known;
        system.extend(self.broken());
        analysis.is_empty(&system)
    }
}

pub(super) fn all_hold(analysis: &mut Analysis, op: OpRef, limits: &[Limit]) -> bool {
    limits.iter().all(|limit| limit.holds(analysis, op) == Ok(true))
}

/// The limits of a footprint in its own buffer, but for those that plainly hold.
pub(super) fn own_limits(analysis: &mut Analysis, footprint: &Footprint) -> Option<Vec<Limit>> {
    limits_at(analysis, footprint, footprint.buffer, &footprint.shape, &footprint.indices)
}

fn limits_at(
    analysis: &mut Analysis,
    footprint: &Footprint,
    buffer: ValueId,
    shape: &Shaped,
    indices: &[Expr],
) -> Option<Vec<Limit>> {
    let mut limits = Vec::new();
    for (dim, index) in indices.iter().enumerate() {
        let size = analysis.size(buffer, shape, dim)?;
        add_limits(analysis, &mut limits, footprint, (buffer, Some(dim)), index, &size)?;
    }
    Some(limits)
}

/// Whether every element of a memref lies in the buffer behind it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Containment {
    Proved,
    /// A cast or a reshape may reach past the allocation. It has no verdict of its own, since that alone is no fault.
    CastMayLeave,
    SliceMayLeave,
    /// It may, by way of an op through which no element is followed, such as a `select` of two views.
    NotFollowed,
}

/// The limits of a footprint in the buffer behind its views.
pub(super) struct RootLimits {
    pub(super) root: ValueId,
    /// `None` if the place of the element in that buffer is not known.
    pub(super) limits: Option<Vec<Limit>>,
    /// If not, the allocation may go on past the limits, so they can prove the op safe but not wrong.
    pub(super) are_ends: bool,
}

pub(super) fn root_limits(analysis: &mut Analysis, op: OpRef, footprint: &Footprint) -> RootLimits {
    let body = analysis.body;
    let (root, element) = views::root(analysis, footprint.buffer, footprint.indices.clone());
    let Some(shape) = analysis.shape(root) else { return RootLimits { root, limits: None, are_ends: false } };
    let position = match &element {
        Element::At(indices) => {
            return RootLimits {
                root,
                limits: limits_at(analysis, footprint, root, &shape, indices),
                are_ends: true,
            };
        }
        Element::Linear(position) => position.clone(),
    };
    if indices_in_root(analysis, op, footprint, root, &element).is_some() {
        return RootLimits { root, limits: Some(Vec::new()), are_ends: true };
    }
    // An argument of rank 0 is how a plain pointer is passed.
    let are_ends = match body.defining_op(root) {
        Some(op) => body.kind(op) == Kind::Allocate || body.read(op).name() == "memref.get_global",
        None => is_function_argument(body, root) && shape.rank() > 0,
    };
    let mut in_allocation = || {
        let sizes = analysis.sizes(root, &shape).filter(|_| shape.layout == Layout::RowMajor)?;
        let (size, mut limits) = (element_count(sizes)?, Vec::new());
        add_limits(analysis, &mut limits, footprint, (root, None), &position, &size).map(|()| limits)
    };
    RootLimits { root, limits: in_allocation(), are_ends }
}

pub(super) fn element_count(sizes: Vec<Expr>) -> Option<Expr> {
    combined(Op::Mul, sizes.into_iter().chain([1.into()]))
}

/// For a position in a buffer whose strides are not constants: indices that have it, and are proved to be in bounds.
/// They are far easier for the solver than a sum of products.
pub(super) fn indices_in_root(
    analysis: &mut Analysis,
    op: OpRef,
    footprint: &Footprint,
    root: ValueId,
    element: &Element,
) -> Option<Vec<Expr>> {
    let shape = matches!(element, Element::Linear(_)).then(|| analysis.shape(root))??;
    if shape.layout == Layout::RowMajor && shape.sizes.iter().skip(1).all(Option::is_some) {
        return None;
    }
    let Element::At(indices) = views::settled(analysis, root, element.clone()) else { return None };
    let is_plain = !indices.iter().any(Expr::has_variable_divisor);
    let limits = is_plain.then(|| limits_at(analysis, footprint, root, &shape, &indices))??;
    limits.iter().all(|limit| limit.holds(analysis, op) == Ok(true)).then_some(indices)
}

fn add_limits(
    analysis: &mut Analysis,
    limits: &mut Vec<Limit>,
    footprint: &Footprint,
    (buffer, dim): (ValueId, Option<usize>),
    index: &Expr,
    size: &Expr,
) -> Option<()> {
    // Most dimensions of a `linalg` op's operands: `d0` with `d0 in 0..size`.
    if footprint.lanes.iter().any(|lane| lane.variable == *index && lane.upper == *size) {
        return Some(());
    }
    let mut start = WeightedSum::of(index)?;
    let weights = footprint.lanes.iter().map(|lane| start.take(&lane.variable)).collect::<Vec<_>>();
    let is_inside_a_term =
        |lane: &&Induction| start.terms.iter().any(|(term, _)| term.contains(&lane.variable));
    let lanes: Vec<Induction> = footprint.lanes.iter().filter(is_inside_a_term).cloned().collect();
    for is_upper in [false, true] {
        let mut reach = start.clone();
        for (lane, &weight) in izip!(&footprint.lanes, &weights).filter(|(_, weight)| **weight != 0) {
            if lanes.iter().any(|kept| kept.variable == lane.variable) {
                reach.add(&lane.variable, weight)?;
            } else if (weight > 0) == is_upper {
                reach.add(&lane.upper, weight)?;
                reach.add(&Expr::Const(-1), weight)?;
            }
        }
        let mut margin = reach.clone();
        if is_upper {
            margin = margin.negated()?;
            margin.add(size, 1)?;
            margin.add(&Expr::Const(-1), 1)?;
        }
        if is_plainly_non_negative(analysis, &margin, &lanes) {
            continue;
        }
        let runs = footprint.lanes.iter().filter(|lane| lane.upper.as_const().is_none_or(|count| count < 1));
        let runs = runs.map(|lane| Constraint::at_least(&lane.upper, 1).ok()).collect::<Option<Vec<_>>>()?;
        let ranges = Footprint { lanes: lanes.clone(), ..footprint.clone() }.lane_constraints()?;
        let (index, margin, provided) = (reach.expr()?, margin.expr()?, [runs, ranges].concat());
        limits.push(Limit {
            buffer,
            dim,
            index,
            size: size.clone(),
            is_upper,
            margin,
            lanes: lanes.clone(),
            provided,
        });
    }
    Some(())
}

/// A proof without the solver, which most limits have. Where intervals do not show it, the innermost loop gives way to
/// one of its bounds, or a `min` to one of its sides: with `j < min(8, n - i)`, the margin `n - 1 - i - j` becomes
/// `n - i - min(8, n - i)`, and that becomes 0.
pub(super) fn is_plainly_non_negative(
    analysis: &mut Analysis,
    sum: &WeightedSum,
    lanes: &[Induction],
) -> bool {
    is_non_negative_within(analysis, sum, lanes, &mut { MAX_SHORTCUT_STEPS })
}

fn is_non_negative_within(
    analysis: &mut Analysis,
    sum: &WeightedSum,
    lanes: &[Induction],
    steps: &mut usize,
) -> bool {
    let least = sum.terms.iter().try_fold(i128::from(sum.constant), |least, (term, weight)| {
        least.checked_add(analysis.interval(term).scaled((*weight).into()).low?)
    });
    if least.is_some_and(|least| least >= 0) {
        return true;
    }
    let Some(left) = steps.checked_sub(1) else { return false };
    *steps = left;
    let mut holds_with = |analysis: &mut Analysis, term: &Expr, value: &Expr, offset: i64| {
        let mut sum = sum.clone();
        let weight = sum.take(term);
        sum.add(value, weight).and_then(|()| sum.add(&Expr::Const(offset), weight)).is_some()
            && is_non_negative_within(analysis, &sum, lanes, steps)
    };
    for (term, weight) in &sum.terms {
        let Expr::Binary(node) = term else { continue };
        match (node.op, *weight < 0) {
            (Op::Min, true) | (Op::Max, false) => {
                return holds_with(analysis, term, &node.rhs, 0) || holds_with(analysis, term, &node.lhs, 0);
            }
            (Op::Min | Op::Max, _) => {
                return holds_with(analysis, term, &node.rhs, 0) && holds_with(analysis, term, &node.lhs, 0);
            }
            _ => {}
        }
    }
    let Some((variable, weight)) =
        sum.terms.iter().filter(|(term, _)| term.as_dim().is_some()).max_by_key(|(term, _)| term.as_dim())
    else {
        return false;
    };
    let lane = lanes.iter().find(|lane| lane.variable == *variable).cloned();
    match lane.or_else(|| induction_of(analysis, variable)) {
        Some(own) if *weight < 0 => holds_with(analysis, variable, &own.upper, -1),
        Some(own) => holds_with(analysis, variable, &own.lower, 0),
        None => false,
    }
}
