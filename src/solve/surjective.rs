//! Whether the image of a map is exactly a box.
//!
//! It has to be so for all params that the assumptions allow, and for each value of the symbols that the domain
//! allows. A domain that asks for `W >= 8`, or for a symbol in `8..W`, is empty at `W = 1`, and then so is the image.

use itertools::Itertools;

use super::budget::{Answer, Unknown};
use super::inverse::image_through;
use super::prover::{Prover, SHORTCUT_STEPS, WitnessSize};
use super::question::defined_domain;
use crate::affine::{Constraint, Expr, Map, Point, Range, Set, Space};

const MOST_PIECES: usize = 12;

impl Prover<'_> {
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

    /// Whether the image is the box. `is_injective` may be false where that is not known.
    fn covers(&self, map: &Map, shape: &[Range], is_injective: bool) -> Answer<bool> {
        if shape.len() != map.results().len() {
            return Err(Unknown::Arity);
        }
        if let Some(volume) = volume(map, shape)
            && let Some(swizzle) = self.swizzle(map)?
        {
            let fits = |(own, asked): (&Range, &Range)| own.as_const() == asked.as_const();
            return Ok(swizzle.bounds()?.iter().zip(shape).all(fits) && self.tally(map)?.images == volume);
        }
        let domain = defined_domain(map)?;
        if !self.is_subset(&domain, &map.results_within(shape)?)? {
            return Ok(false);
        }
        let ruled_out = self.missed_by_conditions(&domain, shape);
        if matches!(ruled_out, Ok(Some(_))) || !self.fills(map, &domain, shape, is_injective)? {
            return Ok(false);
        }
        ruled_out.map(|_| true)
    }

    /// Whether a map that stays inside the box reaches all of it, where the conditions on symbols and params hold.
    fn fills(&self, map: &Map, domain: &Set, shape: &[Range], is_injective: bool) -> Answer<bool> {
        let volume = volume(map, shape);
        let points = if volume.is_some() {
            self.budget.attempt(SHORTCUT_STEPS, || self.count(domain))?.flatten()
        } else {
            None
        };
        if let Some((volume, points)) =
            volume.zip(points).filter(|(volume, points)| is_injective || points < volume)
        {
            return Ok(points == volume);
        }
        let target = target(domain, shape)?;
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
        let domain = defined_domain(map)?;
        let ruled_out = self.missed_by_conditions(&domain, shape);
        if matches!(ruled_out, Ok(Some(_))) {
            return ruled_out;
        }
        let by_pieces = || self.missed_by_pieces(map, &target(&domain, shape)?);
        let missed = self.budget.attempt(10 * SHORTCUT_STEPS, by_pieces)?;
        missed.map_or_else(|| self.first_missed(map, shape), Ok)?.map_or(ruled_out, |point| Ok(Some(point)))
    }

    /// A point of the box, with params at which no value of the symbols meets the domain's conditions on them.
    ///
    /// There is none if one choice of symbols always meets them. The ends of their ranges are tried, and then
    /// values that did for some params.
    fn missed_by_conditions(&self, domain: &Set, shape: &[Range]) -> Answer<Option<Point>> {
        let space = Space::new(shape.len(), domain.space().symbols())?;
        let conditions = Set::new(space.clone(), conditions_without_dims(domain).collect())?;
        if conditions.constraints().is_empty() {
            return Ok(None);
        }
        let whole =
            with_params_of(&Map::of_domain(conditions.clone()), &Set::of_shape(space.clone(), shape)?)?;
        let ranges = conditions.as_shape().0.split_off(shape.len());
        let last = |range: &Range| range.end.as_ref()?.minus(1).ok();
        let mut choices = vec![
            ranges.iter().map(|range| last(range).or(range.start.clone()).unwrap_or(1.into())).collect_vec(),
            ranges.iter().map(|range| range.start.clone().or(last(range)).unwrap_or(1.into())).collect_vec(),
        ];
        for _ in 0..MOST_PIECES {
            let Some(symbols) = choices.pop() else { break };
            let chosen =
                conditions.constraints().iter().map(|c| c.rewritten(|e| e.substitute(&[], &symbols)));
            let Ok(chosen) = chosen.try_collect() else { continue };
            let outside =
                self.point_outside(&whole, &Set::new(space.clone(), chosen)?, WitnessSize::Small)?;
            let Some(point) = outside else { return Ok(None) };
            let same_params = Point { params: point.params.clone(), ..Point::default() };
            let Some(other) = self.sample(&sources(&Map::of_domain(conditions.clone()), &same_params)?)?
            else {
                return Ok(Some(point));
            };
            choices.insert(0, other.symbols.into_iter().map(Expr::Const).collect());
        }
        Err(Unknown::Symbolic)
    }

    /// Takes a point of the box that is not yet covered and a point that maps to it, and from these guesses an
    /// inverse, which covers some more of the box. Any guess is sound: it covers only where it is right.
    fn missed_by_pieces(&self, map: &Map, target: &Set) -> Answer<Option<Point>> {
        let mut left = with_params_of(map, target)?;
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
        volume(map, shape).ok_or(Unknown::NoClosedForm)?;
        for image in shape.iter().filter_map(Range::as_const).multi_cartesian_product().map(Point::of_dims) {
            self.budget.spend(200)?;
            if self.is_empty(&sources(map, &image)?)? {
                return Ok(Some(image));
            }
        }
        Ok(None)
    }
}

/// The size of the box, if counting can decide: nothing may be symbolic.
fn volume(map: &Map, shape: &[Range]) -> Option<u128> {
    let size = |range: &Range| {
        range.as_const().map(|r| (i128::from(r.end) - i128::from(r.start)).max(0).unsigned_abs())
    };
    let volume = shape.iter().try_fold(1u128, |volume, range| volume.checked_mul(size(range)?));
    volume.filter(|_| map.symbols() == 0 && map.params().is_empty())
}

/// The same set, but a point that is found in it has a value for each param of the map.
fn with_params_of(map: &Map, set: &Set) -> Answer<Set> {
    let always = |param| Constraint::at_least(&Expr::Param(param).max(1)?, 1);
    Ok(set.and(map.params().into_iter().map(always).try_collect::<_, Vec<_>, _>()?)?)
}

/// The points that map to `image`, with its symbols and params.
fn sources(map: &Map, image: &Point) -> Answer<Set> {
    let results = map.results().iter().cloned().zip(&image.dims);
    let symbols = (0..).map(Expr::symbol).zip(&image.symbols);
    let params = image.params.iter().map(|(param, value)| (Expr::Param(param.clone()), value));
    let pinned = results.chain(symbols).chain(params).map(|(expr, value)| Constraint::equal(&expr, *value));
    Ok(defined_domain(map)?.and(pinned.try_collect::<_, Vec<_>, _>()?)?)
}

fn conditions_without_dims(domain: &Set) -> impl Iterator<Item = Constraint> {
    domain.constraints().iter().filter(|constraint| !constraint.expr.has_dims()).cloned()
}

/// The box, for the symbols and params that the domain allows.
fn target(domain: &Set, shape: &[Range]) -> Answer<Set> {
    let whole = Set::of_shape(Space::new(shape.len(), domain.space().symbols())?, shape)?;
    Ok(whole.and(conditions_without_dims(domain))?)
}
