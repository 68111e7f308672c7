use fastrand::Rng;

use super::{Index, Interval, Limit};
use crate::affine::{Expr, Param, Point};

const REACH: i64 = 6;

/// An index over two variables, and its value at each point, worked out without it.
fn random(rng: &mut Rng, depth: u32) -> (Index, Vec<i64>) {
    if depth == 0 {
        let (var, constant) = (rng.usize(0..3), rng.i64(-9..10));
        let index = if var < 2 { Index::var_in(var, (Some(-REACH), Some(REACH))) } else { constant.into() };
        return (index, points().map(|point| *point.get(var).unwrap_or(&constant)).collect());
    }
    let ((a, left), (b, right)) = (random(rng, depth - 1), random(rng, depth - 1));
    let k = rng.i64(1..6);
    let (index, op): (Index, &dyn Fn(i64, i64) -> i64) = match rng.u8(0..9) {
        0 => (a + b, &|a, b| a + b),
        1 => (a - b, &|a, b| a - b),
        2 => (a * k + b, &|a, b| a * k + b),
        3 => (a.divided(k), &|a, _| a.div_euclid(k)),
        4 => (a.modulo(k), &|a, _| a.rem_euclid(k)),
        5 => (a.min(b), &i64::min),
        6 => (a.max(b), &i64::max),
        7 => (a.select(&b, &(&a + k)), &|a, b| if a >= 0 { b } else { a + k }),
        _ => (a.times(&b), &|a, b| a * b),
    };
    (index, left.into_iter().zip(right).map(|(a, b)| op(a, b)).collect())
}

fn points() -> impl Iterator<Item = [i64; 2]> {
    (-REACH..=REACH).flat_map(|a| (-REACH..=REACH).map(move |b| [a, b]))
}

#[test]
fn folding_bounds_and_slopes_agree_with_evaluation() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1500 {
        let (index, values) = random(&mut rng, 3);
        let expr = index.to_expr(&|var| Some(Expr::dim(var))).unwrap();
        let bounds = index.interval(&|_| Some(Interval::new(-REACH, REACH)));
        let bounds = bounds.min.as_const().unwrap()..=bounds.max.as_const().unwrap();
        let (most, conjuncts, limit) = (index.upper_bound(), index.conjuncts(), index.solved_for(1));
        for (point, value) in points().zip(&values) {
            assert_eq!(index.evaluate(&point), Some(*value));
            assert_eq!(expr.evaluate(&Point::of_dims(point.to_vec())), Ok((*value).into()));
            assert!(bounds.contains(value) && most.is_none_or(|most| *value <= most));
            assert_eq!(conjuncts.iter().all(|part| part.evaluate(&point) >= Some(0)), *value >= 0);
            match &limit {
                Some(Limit::AtLeast(end)) => assert_eq!(Some(point[1]) >= end.evaluate(&point), *value >= 0),
                Some(Limit::AtMost(end)) => assert_eq!(Some(point[1]) <= end.evaluate(&point), *value >= 0),
                None => {}
            }
        }
        let mut rows = values.chunks(2 * REACH as usize + 1);
        assert!(!index.never_falls(1) || rows.all(<[i64]>::is_sorted));
    }
}

#[test]
fn a_shifted_last_tile_ends_at_the_end() {
    let size = Index::param(Param::new("W"));
    let last_base = ((&size + 7).divided(8) - 1) * 8;
    assert_eq!(last_base.min(&size - 8) + 8, size);
    let (value, divisor) = (&size - last_base - 8).as_divisibility().unwrap();
    assert_eq!((value.size_text(), divisor.size_text()), ("W".into(), "8".into()));
}

#[test]
fn overflow_is_passed_on() {
    let huge = Index::var(0) * i64::MAX * 2;
    assert!((&huge - &huge).min(0).divided(3).is_invalid());
}
