//! How far an access moves from one iteration, or one thread, to the next; and how large a tile is.

use itertools::Itertools;

use super::footprint::footprints;
use super::leaves::may_change;
use super::loops::{inductions, is_loop};
use super::threads::Threads;
use crate::accesses::WeightedSum;
use crate::affine::{Constraint, Expr, Op, Range};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::numbering::variables;
use crate::semantics::mlir_file::problem::Site;
use crate::semantics::mlir_file::row_major::combined;
use crate::semantics::mlir_file::views;
use crate::syntax::mlir_file::{Kind, OpRef, Reading};

pub(crate) struct Stride {
    /// The innermost loop, or the id of the thread along `x`.
    pub(crate) along: Expr,
    pub(crate) is_across_threads: bool,
    pub(crate) length: StrideLength,
    /// How many elements in a row the access itself takes: the length of its vector, or 1.
    pub(crate) width: Option<i64>,
}

/// In elements.
pub(crate) enum StrideLength {
    /// The same in every iteration, though it may name an input.
    Even(Expr),
    Uneven(Range),
}

/// For a load or store on a memref whose layout is known.
pub(crate) fn strides<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
) -> Option<Vec<Stride>> {
    let body = analysis.body;
    let footprint = footprints(analysis, op, reading).ok()?.into_iter().exactly_one().ok()?;
    let (root, element) = views::root(analysis, footprint.buffer, footprint.indices.clone());
    let whole = views::linear(analysis, root, &element)?;
    let is_lane = |part: &Expr| footprint.lanes.iter().any(|lane| lane.variable == *part);
    let position = whole.rewrite(&mut |part| is_lane(part).then_some(Expr::Const(0))).ok()?;
    let width = match footprint.lanes.last() {
        None => Some(1),
        Some(lane) if WeightedSum::of(&whole)?.take(&lane.variable) == 1 => {
            analysis.interval(&lane.upper).high?.try_into().ok()
        }
        Some(_) => None,
    };
    let mut directions = Vec::new();
    for around in body.ancestors(op).skip(1) {
        if is_loop(body.kind(around)) && directions.is_empty() {
            let innermost = inductions(analysis, around).pop()?;
            directions.push((around, innermost.variable, innermost.step, Some(innermost.upper), false));
        } else if matches!(body.kind(around), Kind::Launch | Kind::Function) {
            let thread = Threads::at(analysis, around).and_then(|threads| threads.thread_x);
            directions.extend(thread.map(|thread| (around, thread, Expr::Const(1), None, true)));
            break;
        }
    }
    let mut stride =
        |(scope, along, step, upper, is_across_threads): (OpRef, Expr, Expr, Option<Expr>, bool)| {
            let mut leaves =
                variables([&position]).into_iter().filter(|leaf| !leaf.has_dims() && *leaf != along);
            if leaves.any(|leaf| may_change(analysis, &leaf, scope, false)) {
                return None;
            }
            let next = along.plus(step).ok()?;
            let moved = position.rewrite(&mut |part| (*part == along).then(|| next.clone())).ok()?;
            let upper = upper.or_else(|| {
                i64::try_from(analysis.interval(&along).high?.checked_add(1)?).ok().map(Expr::Const)
            });
            let supposing = upper.and_then(|upper| Constraint::less(&next, upper).ok()).into_iter().collect();
            let site = Site { supposing, ..body.parent_region(op).into() };
            let length =
                analysis.simplified(&[WeightedSum::gathered(&moved.minus(&position).ok()?)], &site).pop()?;
            let length = match length.has_dims() || length.contains(&along) {
                false => StrideLength::Even(length),
                true => match analysis.range(&length, &site)? {
                    range
                        if range.as_const().is_some_and(|own| own.start.checked_add(1) == Some(own.end)) =>
                    {
                        StrideLength::Even(range.start?)
                    }
                    range => StrideLength::Uneven(range),
                },
            };
            Some(Stride { along, is_across_threads, length, width })
        };
    Some(directions.into_iter().filter_map(&mut stride).collect())
}

/// The size of what a slice names.
pub(crate) struct Tile {
    pub(crate) sizes: Vec<Expr>,
    pub(crate) elements: Expr,
    /// The most that `elements` can be, if there is a most.
    pub(crate) most: Option<i64>,
    pub(crate) bits_per_element: Option<i64>,
}

pub(crate) fn tile(analysis: &mut Analysis, op: OpRef, reading: &Reading) -> Option<Tile> {
    let (slice, site) = (reading.slice()?, Site::from(analysis.body.parent_region(op)));
    let sizes = analysis.indices(&slice.sizes);
    let sizes = analysis.simplified(&sizes, &site);
    let elements = combined(Op::Mul, sizes.iter().cloned().chain([Expr::Const(1)]))?;
    let most = sizes.iter().try_fold(1_i64, |most, size| {
        let end = size.as_const().or_else(|| analysis.range(size, &site)?.end?.as_const()?.checked_sub(1))?;
        most.checked_mul(end.max(0))
    });
    let element = reading.source_and_result().0.map(|shape| shape.element);
    Some(Tile { sizes, elements, most, bits_per_element: element.and_then(bits_of) })
}

/// `f32` has 32 bits, `bf16` 16 and `f8E4M3FN` 8.
pub(super) fn bits_of(element: &str) -> Option<i64> {
    let digits = ["bf", "tf", "si", "ui", "f", "i"].iter().find_map(|prefix| element.strip_prefix(prefix));
    if element == "index" { Some(64) } else { digits?.split('E').next()?.parse().ok() }
}
