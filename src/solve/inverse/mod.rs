//! A closed form for the inverse of a map: guessed, and then proved.
//!
//! A map with `xor` on a box of powers of two is inverted as a matrix (`solve::bits`). For any other, `peeler` solves
//! the map's equations, first as they are written and then respelled in digits. A guess counts once applying it after
//! the map is proved to give the identity. Its domain is then cut down to the image.

mod digits;
mod peeler;

use itertools::Itertools;
use peeler::{Peeler, inverse_space};

use super::budget::{Answer, FULL_BUDGET, Unknown};
use super::prover::Prover;
use super::question::defined_domain;
use super::search::first_found;
use crate::affine::{Constraint, Expr, Map, Point, Range, Set};

impl Prover<'_> {
    pub fn inverse(&self, map: &Map) -> Answer<Option<Map>> {
        if let Some(swizzle) = self.swizzle(map)? {
            return swizzle.matrix.is_injective().then(|| swizzle.inverse(inverse_space(map)?)).transpose();
        }
        if !self.is_injective(map)? {
            return Ok(None);
        }
        let inverse = self.left_inverse(map)?;
        let space = inverse.space().clone();
        let hull = match self.budget.attempt(FULL_BUDGET / 10, || self.bounds(map))? {
            Some(Some(shape)) => Set::of_shape(space, &shape)?,
            Some(None) => return Ok(Some(inverse.on_shape(&vec![Range::new(0, 0); space.dims()])?)),
            None => Set::universe(space),
        };
        let hull =
            hull.and(defined_domain(map)?.constraints().iter().filter(|c| !c.expr.has_dims()).cloned())?;
        let simplest = self.simplify(&self.in_digits(&inverse.on_set(&hull)?)?);
        let is_onto = self.holds(|| Ok(self.has_as_many_points(map, &hull)? == Some(true)))?;
        let image = if is_onto {
            hull
        } else {
            self.simplify_domain(&hull.intersect(&image_through(map, &simplest)?)?)
        };
        Ok(Some(Map::on_domain(image, simplest.results().to_vec())?))
    }

    fn has_as_many_points(&self, map: &Map, hull: &Set) -> Answer<Option<bool>> {
        if map.symbols() > 0 {
            return Ok(None);
        }
        Ok(self.count(map.domain())?.zip(self.count(hull)?).map(|(points, images)| points == images))
    }

    /// A map that is proved to undo this one, and so proves it injective.
    pub fn left_inverse(&self, map: &Map) -> Answer<Map> {
        let identity = map.with_results((0..map.dims()).map(Expr::dim).collect())?;
        let domain = defined_domain(map)?;
        let undoes = |guess: &Map| {
            let after = |expr: &Expr| expr.substitute(map.results(), &[]);
            let is_defined =
                defined_domain(guess)?.constraints().iter().map(|c| c.rewritten(after)).try_collect()?;
            let round_trip =
                Map::on_domain(domain.clone(), guess.results().iter().map(after).try_collect()?)?;
            Ok::<_, Unknown>(
                self.is_subset(&domain, &Set::new(map.space().clone(), is_defined)?)?
                    && self.equal(&round_trip, &identity)?,
            )
        };
        let peeled = |map: &Map| Peeler::new(self, map)?.solve(None);
        let by_bits = || self.bit_layout(map)?.ok_or(Unknown::NoClosedForm)?.inverse(inverse_space(map)?);
        let guesses: [&dyn Fn() -> Answer<Map>; 4] = [
            &|| peeled(map),
            &|| Ok(by_bits()?.without_domain()),
            &|| peeled(&self.in_digits(map)?),
            // Swizzles are mostly their own inverses.
            &|| {
                (map.dims() == map.results().len()).then(|| map.without_domain()).ok_or(Unknown::NoClosedForm)
            },
        ];
        let proved = guesses.iter().map(|guess| match guess() {
            Err(Unknown::NoClosedForm) => Ok(None),
            guess => guess.and_then(|guess| Ok(undoes(&guess)?.then_some(guess))),
        });
        first_found(proved)?.ok_or(Unknown::NoClosedForm)
    }

    /// A map that may give a point for each image near that of `near`. Nothing is proved of it.
    pub fn guess_inverse(&self, map: &Map, near: &Point) -> Answer<Map> {
        Peeler::new(self, map)?.solve(Some(near))
    }
}

/// The points that `guess` takes into the domain, and that the map then takes back to themselves.
pub fn image_through(map: &Map, guess: &Map) -> Answer<Set> {
    let back = |expr: &Expr| expr.substitute(guess.results(), &[]);
    let is_inside = map.domain().constraints().iter().map(|constraint| constraint.rewritten(back));
    let returns =
        map.results().iter().enumerate().map(|(at, result)| Constraint::equal(&back(result)?, Expr::dim(at)));
    Ok(Set::universe(guess.space().clone()).and(is_inside.chain(returns).try_collect::<_, Vec<_>, _>()?)?)
}
