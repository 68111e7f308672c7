//! Whether two points share an image, for fixed symbols and params.

use itertools::Itertools;

use super::bits::has_xor;
use super::budget::{Answer, Unknown};
use super::canonical::{Fact, Linear};
use super::counting::lowered_results;
use super::prover::{Prover, SHORTCUT_STEPS, WitnessSize};
use super::search::{Problem, first_found};
use crate::affine::{Expr, Map, Point, Space};

impl Prover<'_> {
    pub fn collision(&self, map: &Map, size: WitnessSize) -> Answer<Option<(Point, Point)>> {
        if (0..map.dims()).all(|dim| map.results().contains(&Expr::dim(dim))) {
            return Ok(None);
        }
        if map.results().iter().any(has_xor)
            && let Some(layout) = self.bit_layout(map)?
        {
            let Some(other) = layout.matrix.first_collision() else { return Ok(None) };
            if layout.is_exact {
                return confirmed_collision(map, Point::of_dims([vec![0; map.dims()], other].concat()))
                    .map(Some);
            }
        }
        if self.is_plainly_injective(map)? {
            return Ok(None);
        }
        let pair = paired(map)?;
        let mut question = self.about_map(&pair)?;
        let results = lowered_results(&mut question, &pair)?;
        let (left, right) = results.split_at(map.results().len());
        let same_image: Vec<Fact> =
            left.iter().zip(right).map(|(a, b)| Fact::equal(&a.minus(b)?, 0)).try_collect()?;
        // The two points are alike up to some dim, where the first is the lower.
        first_found((0..map.dims()).rev().map(|dim| {
            let gap = |dim: usize| Linear::atom(map.dims() + dim).minus(&Linear::atom(dim));
            let mut goal = same_image.clone();
            goal.push(Fact::at_least(&gap(dim)?, 1)?);
            for earlier in 0..dim {
                goal.push(Fact::equal(&gap(earlier)?, 0)?);
            }
            let Some(values) = question.find(&goal)? else { return Ok(None) };
            let has_to_shrink = size == WitnessSize::Small || question.point(&values).is_err();
            let values = if has_to_shrink { question.shrunk(&goal, values)? } else { values };
            confirmed_collision(map, question.point(&values)?).map(Some)
        }))
    }

    /// The exact procedure is at its worst on `xor` and on products, where an inverse or a count often settles it.
    fn is_plainly_injective(&self, map: &Map) -> Answer<bool> {
        let mut question = self.about_map(map)?;
        let facts = lowered_results(&mut question, map)?
            .into_iter()
            .map(|result| Fact::equal(&result, 0))
            .try_collect()?;
        let problem = Problem::new(&question.terms, facts);
        let has_xor = problem.has_xor(&question.terms);
        if !has_xor && !problem.is_symbolic(&question.terms) {
            return Ok(false);
        }
        Ok(self.budget.attempt(5 * SHORTCUT_STEPS, || self.left_inverse(map))?.is_some()
            || (has_xor
                && self
                    .budget
                    .attempt(20 * SHORTCUT_STEPS, || self.tally(map))?
                    .is_some_and(|t| t.fullest <= 1)))
    }

    pub fn is_injective(&self, map: &Map) -> Answer<bool> {
        Ok(self.collision(map, WitnessSize::Any)?.is_none())
    }

    pub fn max_collisions(&self, map: &Map) -> Answer<u128> {
        if let Some(tally) = self.budget.attempt(SHORTCUT_STEPS, || self.tally(map))? {
            return Ok(tally.fullest);
        }
        if self.is_injective(map)? {
            Ok(self.overlap(map, map)?.into())
        } else {
            Ok(self.tally(map)?.fullest)
        }
    }
}

/// The map on two points at once, which share their symbols.
fn paired(map: &Map) -> Answer<Map> {
    let space = Space::new(2 * map.dims(), map.symbols())?;
    let second = (map.dims()..2 * map.dims()).map(Expr::dim).collect_vec();
    let first = map.rewritten(space.clone(), |expr| Ok(expr.clone()))?;
    let second = map.rewritten(space, |expr| expr.substitute(&second, &[]))?;
    Ok(Map::on_domain(
        first.domain().intersect(second.domain())?,
        [first.results(), second.results()].concat(),
    )?)
}

fn confirmed_collision(map: &Map, mut first: Point) -> Answer<(Point, Point)> {
    let second = Point { dims: first.dims.split_off(map.dims()), ..first.clone() };
    match (map.evaluate(&first), map.evaluate(&second)) {
        (Ok(a), Ok(b)) if a == b && first != second => Ok((first, second)),
        (Ok(_), Ok(_)) => Err(Unknown::Unconfirmed),
        _ => Err(Unknown::TooLarge),
    }
}
