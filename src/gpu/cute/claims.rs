//! What the name of an operation promises, where CuTe's conditions do not ensure it.

use itertools::Itertools;

use super::{CuteLayout, Mode};
use crate::affine::{Constraint, Expr, Map, Point};
use crate::solve::{Answer, Solver};

#[derive(Clone, Debug)]
pub(crate) enum Claim {
    /// `result` is `outer` after `inner`. CuTe composes each leaf alone, and so misses a carry between two of them.
    Composition { outer: Mode, inner: Mode, result: Mode },
    /// `result` undoes `mode`.
    LeftInverse { mode: Mode, result: Mode },
    /// Known to fail: no offset of `mode` and one of its `complement` add up to `missed`.
    Gap { mode: Mode, complement: Mode, missed: Expr },
    /// Every offset is below `cosize`. CuTe looks at neither the swizzle nor the offset before it.
    Cosize { layout: CuteLayout, cosize: Expr },
}

impl Claim {
    /// Words with a point at which it fails; `None` if it holds.
    pub(crate) fn refutation(&self, solver: &Solver) -> Answer<Option<String>> {
        Ok(match self {
            Claim::Composition { outer, inner, result } => {
                let truth = after(outer, inner)?;
                let own =
                    if let Mode::Leaf(_) = inner { by_one_index(result) } else { result.clone() }.to_map()?;
                difference(&own, &truth, solver)?.map(|(place, given, wanted)| {
                    format!(
                        "CuTe's `{result}` is not the composition of `{outer}` with `{inner}`: \
                         at {place} it gives {given}, and the composition {wanted}"
                    )
                })
            }
            Claim::LeftInverse { mode, result } => {
                let back = after(result, &by_one_index(mode))?;
                difference(&back, &back.with_results(vec![Expr::dim(0)])?, solver)?.map(|(place, given, _)| {
                    format!("CuTe's `{result}` is no left inverse of `{mode}`: the index {place} comes back as {given}")
                })
            }
            Claim::Gap { mode, complement, missed } => Some(format!(
                "`{mode}` and CuTe's complement of it, `{complement}`, leave a gap: together they never reach {missed}"
            )),
            Claim::Cosize { layout, cosize } => {
                let map = layout.to_map()?;
                let beyond = map.results().iter().map(|offset| Constraint::at_least(offset, cosize));
                let point = solver.sample(&map.domain().and(beyond.collect::<Result<Vec<_>, _>>()?)?)?;
                point.map(|point| {
                    let (place, offset) = (place(&map, &point), value(&map, &point));
                    format!("CuTe's cosize, {cosize}, leaves out the swizzle: at {place} the layout gives {offset}")
                })
            }
        })
    }
}

fn by_one_index(mode: &Mode) -> Mode {
    Mode::Tuple(vec![mode.clone()])
}

fn after(outer: &Mode, inner: &Mode) -> Answer<Map> {
    let inner = inner.to_map()?;
    Ok(inner.with_results(inner.results().iter().map(|index| outer.offset_of(index)).try_collect()?)?)
}

/// A point, and what each map gives there.
fn difference(a: &Map, b: &Map, solver: &Solver) -> Answer<Option<(String, String, String)>> {
    Ok(solver.counterexample(a, b)?.map(|point| (place(a, &point), value(a, &point), value(b, &point))))
}

fn place(map: &Map, point: &Point) -> String {
    let params = map.space().assignment(&Point { params: point.params.clone(), ..Point::default() });
    let with = if params.is_empty() { params } else { format!(" with `{params}`") };
    format!("`[{}]`{with}", point.dims.iter().format(", "))
}

fn value(map: &Map, point: &Point) -> String {
    map.evaluate(point).unwrap_or_default().iter().join(", ")
}
