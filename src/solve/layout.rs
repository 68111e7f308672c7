//! Injectivity and surjectivity, each for fixed symbols and params.

use itertools::Itertools;

use super::budget::{Answer, Unknown};
use super::canonical::{Fact, Linear};
use super::counting::lowered_results;
use super::equality::defined_domain;
use super::question::Question;
use super::search::{Problem, first_found, sample};
use super::{Prover, Size};
use crate::affine::{Constraint, Expr, Map, Point, Range, Set, Space};

const SHORTCUT_STEPS: u64 = 400_000;
const PROBES: usize = 16;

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
            let values = if size == Size::Small { question.shrunk(&goal, values)? } else { values };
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
        let within: Vec<_> = shape
            .iter()
            .zip(map.results())
            .map(|(range, result)| range.constraints_on(result))
            .try_collect()?;
        if !self.is_subset(&domain, &Set::new(map.space().clone(), within.concat())?)? {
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
        if let Some(Some(is_hit)) =
            self.budget.attempt(10 * SHORTCUT_STEPS, || self.hits_by_inverse(map, &target, is_injective))?
        {
            return Ok(is_hit);
        }
        if self.misses_a_probe(map, &target)? {
            return Ok(false);
        }
        Ok(volume.ok_or(Unknown::NoClosedForm)? == self.tally(map)?.images)
    }

    /// The size of the box, if counting can decide: nothing may be symbolic.
    fn volume(&self, map: &Map, shape: &[Range]) -> Option<u128> {
        let size = |range: &Range| {
            range.as_const().map(|r| (i128::from(r.end) - i128::from(r.start)).max(0).unsigned_abs())
        };
        let volume = shape.iter().try_fold(1u128, |volume, range| volume.checked_mul(size(range)?));
        volume.filter(|_| map.symbols() == 0 && map.params().is_empty())
    }

    /// A guess at a point for each image that proves right shows the box covered. A true inverse that fails refutes it.
    fn hits_by_inverse(&self, map: &Map, target: &Set, is_injective: bool) -> Answer<Option<bool>> {
        let guess = if is_injective { self.left_inverse(map)? } else { self.guess_inverse(map)? };
        let is_hit = self.is_subset(target, &image_through(map, &guess)?)?;
        Ok((is_hit || is_injective).then_some(is_hit))
    }

    /// Whether one of a few points of the box is the image of nothing.
    fn misses_a_probe(&self, map: &Map, target: &Set) -> Answer<bool> {
        let exprs =
            map.exprs().filter(|expr| expr.has_params()).flat_map(|expr| crate::affine::params_in([expr]));
        let params = exprs.map(Expr::Param).collect_vec();
        let mut question = Question::new(self, target.space(), target.constraints(), &params)?;
        for turn in 0..PROBES {
            let goal: Vec<Fact> = (0..question.terms.variables)
                .rev()
                .filter(|id| turn % 2 == 0 || *id >= target.space().dims() || question.terms.facts.is_empty())
                .map(|id| Fact::equal(&Linear::atom(id), sample(question.terms.atom_range(id), turn, id)))
                .try_collect()?;
            let Some(values) = question.find(&goal)? else { continue };
            let point = question.point(&values)?;
            let images =
                map.results().iter().zip(&point.dims).map(|(result, value)| (result.clone(), *value));
            let symbols = point.symbols.iter().enumerate().map(|(at, value)| (Expr::symbol(at), *value));
            let params = point.params.iter().map(|(param, value)| (Expr::Param(param.clone()), *value));
            let pinned: Vec<_> = images
                .chain(symbols)
                .chain(params)
                .map(|(e, value)| Constraint::equal(&e, value))
                .try_collect()?;
            if self.holds(|| self.is_empty(&map.domain().and(pinned)?))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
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
