//! Seeded comparisons of every kind of answer with enumeration. `AFFINE_LS_ROUNDS` makes them run longer.

mod bits;
mod constant;
pub(crate) mod generate;
mod layouts;
mod params;
mod symbolic;

use itertools::Itertools;

use crate::affine::{Map, Point};

pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("AFFINE_LS_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// Each point of the domain, with its image. Every input has a constant range, and a param is tried up to 5.
fn graph(map: &Map) -> Vec<(Point, Vec<i128>)> {
    let params = map.params();
    let ranges = map.domain().as_shape().0.into_iter().map(|range| range.as_const().unwrap_or(-12..26));
    let points = ranges.chain(params.iter().map(|_| 1..6)).multi_cartesian_product().map(|mut dims| {
        let params = params.iter().cloned().zip(dims.split_off(map.space().inputs())).collect();
        Point { symbols: dims.split_off(map.dims()), dims, params }
    });
    points.filter_map(|point| Some((point.clone(), image(map, &point)?))).collect()
}

fn image(map: &Map, point: &Point) -> Option<Vec<i128>> {
    let is_inside =
        map.domain().constraints().iter().all(|constraint| constraint.holds_at(point) == Ok(true));
    map.evaluate(point).ok().filter(|_| is_inside)
}
