//! The layout that a map is, if it is one.
//!
//! A guess is read off some values of the map, and then proved. Along a dim of extent 8, the values 0, 10, 20, 30, 1, ...
//! leave the stride 10 at the divisor 4, and go on with the stride 1: the mode is `(4,2):(10,1)`.

use itertools::Itertools;

use super::layout::Leaf;
use super::{CuteLayout, Mode, Swizzle};
use crate::affine::{Expr, Map, Op, Point};
use crate::solve::Solver;

/// Divisors of an extent are sought up to this, and their cofactors with them.
const MOST_TRIED_DIVISOR: i64 = 1 << 12;
/// A swizzle's guess that fits this many points goes to the prover.
const PROBES: i64 = 24;
const MOST_PROOFS: usize = 4;

/// The layout that has the same domain and values. The map needs one result, and a box from 0 as its domain.
pub(crate) fn layout_of(map: &Map, solver: &Solver) -> Option<CuteLayout> {
    let ([offset], 1.., 0) = (map.results(), map.dims(), map.symbols()) else { return None };
    let extents = extents(map, solver)?;
    let is_proved =
        |layout: &CuteLayout| layout.to_map().is_ok_and(|own| solver.equal(&own, map) == Ok(true));
    let constants: Option<Vec<i64>> = extents.iter().map(Expr::as_const).collect();
    let Some(extents) = constants.filter(|_| !offset.has_params()) else {
        return with_params(offset, &extents).map(CuteLayout::plain).filter(is_proved);
    };
    let value = |dims: Vec<i64>| i64::try_from(offset.evaluate(&Point::of_dims(dims)).ok()?).ok();
    let mut has_xor = false;
    offset.walk(&mut |part| has_xor |= part.as_op(Op::Xor).is_some());
    let greatest = solver.interval(offset, map.domain()).1.filter(|_| has_xor).unwrap_or(0).max(0);
    let swizzles = Swizzle::all_within((i64::BITS - greatest.leading_zeros()).into(), 0);
    let guess = |swizzle: Option<Swizzle>| {
        // A swizzle is its own inverse.
        let unswizzled =
            |dims| value(dims).map(|offset| swizzle.map_or(offset, |swizzle| swizzle.of_number(offset)));
        let mode = guessed(&extents, &unswizzled)?;
        let own = mode.to_map().ok()?;
        let fits = probes(&extents).all(|dims| {
            own.evaluate(&Point::of_dims(dims.clone())).ok()
                == unswizzled(dims).map(|offset| vec![offset.into()])
        });
        fits.then(|| CuteLayout { swizzle: swizzle.map(|swizzle| (swizzle, Expr::Const(0))), mode })
    };
    std::iter::once(None).chain(swizzles.map(Some)).filter_map(guess).take(MOST_PROOFS).find(is_proved)
}

fn extents(map: &Map, solver: &Solver) -> Option<Vec<Expr>> {
    let (mut shape, rest) = map.domain().as_shape();
    if !rest.is_empty() {
        shape = solver.bounds(&map.with_results((0..map.dims()).map(Expr::dim).collect()).ok()?).ok()??;
        let whole = map.without_domain().on_shape(&shape).ok()?;
        solver.is_subset(whole.domain(), map.domain()).ok()?.then_some(())?;
    }
    let is_size = |end: &Expr| end.is_fixed() && end.as_const().is_none_or(|extent| extent > 0);
    shape
        .into_iter()
        .map(|range| range.end.filter(|end| range.start == Some(Expr::Const(0)) && is_size(end)))
        .collect()
}

/// Each term is taken for a digit, such as `(i floordiv 4) mod M * N`. The divisors of a dim give its leaves.
fn with_params(offset: &Expr, extents: &[Expr]) -> Option<Mode> {
    let mode = |(dim, extent): (usize, &Expr)| {
        let at = |index: &Expr| {
            let dims =
                (0..extents.len()).map(|other| if other == dim { index.clone() } else { Expr::Const(0) });
            offset.substitute(&dims.collect_vec(), &[]).ok()
        };
        let mut divisor = None;
        offset.walk(&mut |part| {
            let division = part.as_op(Op::Mod).or(part.as_op(Op::FloorDiv));
            divisor = divisor.or(division.filter(|(index, _)| index.as_dim() == Some(dim)).map(|(_, by)| by));
        });
        let first = at(&Expr::Const(1))?;
        let Some(size) = divisor.filter(|size| size.as_const().is_some()) else {
            return Some(Mode::leaf(extent, first));
        };
        let rest = super::sizes::quotient(extent, size).ok()?;
        Some(Mode::flat(vec![Leaf::new(size, first), Leaf::new(rest, at(size)?)]))
    };
    let modes = extents.iter().enumerate().map(mode).collect::<Option<Vec<_>>>()?;
    // A rest that is rounded down would give the layout a smaller domain than the map has.
    modes
        .iter()
        .zip(extents)
        .all(|(mode, extent)| mode.size().as_ref() == Ok(extent))
        .then(|| of_modes(modes))
}

fn guessed(extents: &[i64], value: &dyn Fn(Vec<i64>) -> Option<i64>) -> Option<Mode> {
    let mode = |(dim, &extent): (usize, &i64)| {
        let at = |index: i64| {
            value((0..extents.len()).map(|other| if other == dim { index } else { 0 }).collect())
        };
        let (mut leaves, mut below) = (Vec::new(), 1);
        while below < extent {
            let (left, stride) = (extent / below, at(below)?);
            let leaves_the_stride = |size: &i64| at(below * size) != stride.checked_mul(*size);
            let size = proper_divisors(left).find(leaves_the_stride).unwrap_or(left);
            leaves.push(Leaf::new(size, stride));
            below *= size;
        }
        Some(Mode::flat(leaves))
    };
    extents.iter().enumerate().map(mode).collect::<Option<_>>().map(of_modes)
}

fn of_modes(modes: Vec<Mode>) -> Mode {
    if let [only @ Mode::Leaf(_)] = &modes[..] { only.clone() } else { Mode::Tuple(modes) }
}

/// In ascending order, without 1 and the number itself.
fn proper_divisors(number: i64) -> impl Iterator<Item = i64> {
    let small = (2..=number.isqrt().min(MOST_TRIED_DIVISOR)).filter(|divisor| number % divisor == 0);
    let powers = (1..=number.trailing_zeros()).map(|exponent| 1 << exponent).filter(|power| *power < number);
    small.flat_map(|divisor| [divisor, number / divisor]).chain(powers).sorted().dedup()
}

/// Points all over a box, from its last one on.
fn probes(extents: &[i64]) -> impl Iterator<Item = Vec<i64>> {
    const PRIME: i64 = 2_654_435_761;
    (0..PROBES).map(move |probe| {
        (1..)
            .zip(extents)
            .map(|(dim, extent)| (probe * (probe + dim) / 2 * PRIME - 1).rem_euclid(*extent))
            .collect()
    })
}
