//! Injectivity and surjectivity, each for fixed symbols and params.

use itertools::Itertools;

use super::budget::{Answer, Unknown};
use super::canonical::{Fact, Linear};
use super::counting::lowered_results;
use super::equality::defined_domain;
use super::search::{Problem, first_found};
use super::{Prover, Size};
use crate::affine::{Constraint, Expr, Map, Op, Point, Range, Set, Space};

const SHORTCUT_STEPS: u64 = 400_000;
const MOST_PIECES: usize = 12;

impl Prover<'_> {
    pub fn collision(&self, map: &Map, size: Size) -> Answer<Option<(Point, Point)>> {
        if (0..map.dims()).all(|dim| map.results().contains(&Expr::dim(dim)))
            || self.is_plainly_injective(map)?
        {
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
            let has_to_shrink = size == Size::Small || question.point(&values).is_err();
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
        Ok(self.budget.attempt(SHORTCUT_STEPS, || self.left_inverse(map))?.is_some()
            || (has_xor
                && self
                    .budget
                    .attempt(20 * SHORTCUT_STEPS, || self.tally(map))?
                    .is_some_and(|t| t.fullest <= 1)))
    }

    pub fn is_injective(&self, map: &Map) -> Answer<bool> {
        Ok(self.collision(map, Size::Any)?.is_none())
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

    pub fn is_bijective(&self, map: &Map, shape: &[Range]) -> Answer<bool> {
        match self.is_injective(map) {
            Ok(true) => self.covers(map, shape, true),
            Ok(false) => Ok(false),
            Err(why) => {
                if self.covers(map, shape, false)? {
                    Err(why)
                } else {
                    Ok(false)
                }
            }
        }
    }

    pub fn is_surjective(&self, map: &Map, shape: &[Range]) -> Answer<bool> {
        self.covers(map, shape, self.holds(|| self.is_injective(map))?)
    }

    /// Whether the image is the box.
    fn covers(&self, map: &Map, shape: &[Range], is_injective: bool) -> Answer<bool> {
        if shape.len() != map.results().len() {
            return Err(Unknown::Arity);
        }
        let domain = defined_domain(map)?;
        if !self.is_subset(&domain, &map.results_within(shape)?)? {
            return Ok(false);
        }
        let volume = self.volume(map, shape);
        let points = if volume.is_some() {
            self.budget.attempt(SHORTCUT_STEPS, || self.count(&domain))?.flatten()
        } else {
            None
        };
        if let Some((volume, points)) =
            volume.zip(points).filter(|(volume, points)| is_injective || points < volume)
        {
            return Ok(points == volume);
        }
        let target = target(&domain, shape)?;
        let by_inverse = || self.is_subset(&target, &image_through(map, &self.left_inverse(map)?)?);
        if is_injective && let Some(is_covered) = self.budget.attempt(10 * SHORTCUT_STEPS, by_inverse)? {
            return Ok(is_covered);
        }
        let by_counting = || Ok(volume.ok_or(Unknown::NoClosedForm)? == self.tally(map)?.images);
        if let Some(is_covered) = self.budget.attempt(SHORTCUT_STEPS, by_counting)? {
            return Ok(is_covered);
        }
        if let Some(missed) =
            self.budget.attempt(10 * SHORTCUT_STEPS, || self.missed_by_pieces(map, &target))?
        {
            return Ok(missed.is_none());
        }
        by_counting().or_else(|_| Ok(self.first_missed(map, shape)?.is_none()))
    }

    pub fn missed_point(&self, map: &Map, shape: &[Range]) -> Answer<Option<Point>> {
        let by_pieces = || self.missed_by_pieces(map, &target(&defined_domain(map)?, shape)?);
        self.budget.attempt(10 * SHORTCUT_STEPS, by_pieces)?.map_or_else(|| self.first_missed(map, shape), Ok)
    }

    /// The size of the box, if counting can decide: nothing may be symbolic.
    fn volume(&self, map: &Map, shape: &[Range]) -> Option<u128> {
        let size = |range: &Range| {
            range.as_const().map(|r| (i128::from(r.end) - i128::from(r.start)).max(0).unsigned_abs())
        };
        let volume = shape.iter().try_fold(1u128, |volume, range| volume.checked_mul(size(range)?));
        volume.filter(|_| map.symbols() == 0 && map.params().is_empty())
    }

    /// Takes a point of the box that is not yet covered and a point that maps to it, and from these guesses an
    /// inverse, which covers some more of the box. Any guess is sound: it covers only where it is right.
    fn missed_by_pieces(&self, map: &Map, target: &Set) -> Answer<Option<Point>> {
        // Each holds always, and makes a sample of the set give that param a value.
        let mention = |param: Expr| Constraint::at_least(&Expr::binary(Op::Max, param, Expr::Const(1))?, 1);
        let mentions = map.params().into_iter().map(Expr::Param).map(mention);
        let mut left = target.and(mentions.try_collect::<_, Vec<_>, _>()?)?;
        for _ in 0..MOST_PIECES {
            let Some(image) = self.sample(&left)? else { return Ok(None) };
            let Some(source) = self.sample(&sources(map, &image)?)? else { return Ok(Some(image)) };
            let covered = image_through(map, &self.guess_inverse(map, &source)?)?;
            // A new divisor could leave points out of what is left, though they are not covered.
            let uncovered = Constraint::all(covered.constraints())?.negated()?;
            let where_known =
                defined_domain(&Map::new(target.space().clone(), vec![uncovered.expr.clone()])?)?;
            if !self.is_subset(target, &where_known)? {
                break;
            }
            left = left.and([uncovered])?;
        }
        Err(Unknown::NoClosedForm)
    }

    fn first_missed(&self, map: &Map, shape: &[Range]) -> Answer<Option<Point>> {
        self.volume(map, shape).ok_or(Unknown::NoClosedForm)?;
        for image in shape.iter().filter_map(Range::as_const).multi_cartesian_product().map(Point::of_dims) {
            self.budget.spend(200)?;
            if self.is_empty(&sources(map, &image)?)? {
                return Ok(Some(image));
            }
        }
        Ok(None)
    }
}

/// The points that map to `image`, with its symbols and params.
fn sources(map: &Map, image: &Point) -> Answer<Set> {
    let results = map.results().iter().cloned().zip(&image.dims);
    let symbols = (0..).map(Expr::symbol).zip(&image.symbols);
    let params = image.params.iter().map(|(param, value)| (Expr::Param(param.clone()), value));
    let pinned = results.chain(symbols).chain(params).map(|(expr, value)| Constraint::equal(&expr, *value));
    Ok(map.domain().and(pinned.try_collect::<_, Vec<_>, _>()?)?)
}

/// The box, for the symbols and params that the domain allows.
fn target(domain: &Set, shape: &[Range]) -> Answer<Set> {
    let on_symbols = domain.constraints().iter().filter(|constraint| !constraint.expr.has_dims()).cloned();
    Ok(Set::of_shape(Space::new(shape.len(), domain.space().symbols())?, shape)?.and(on_symbols)?)
}

/// The points that `guess` takes into the domain, and that the map then takes back to themselves.
pub fn image_through(map: &Map, guess: &Map) -> Answer<Set> {
    let back = |expr: &Expr| expr.substitute(guess.results(), &[]);
    let is_inside = map.domain().constraints().iter().map(|constraint| constraint.rewritten(back));
    let returns =
        map.results().iter().enumerate().map(|(at, result)| Constraint::equal(&back(result)?, Expr::dim(at)));
    Ok(Set::universe(guess.space().clone()).and(is_inside.chain(returns).try_collect::<_, Vec<_>, _>()?)?)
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
