//! With constant multipliers and divisors every answer is known.

use itertools::Itertools;

use super::generate::Generator;
use super::{graph, image, seeds};
use crate::affine::{Constraint, Expr, Map, Point, Range, Set, Space};
use crate::solve::budget::Budget;
use crate::solve::integer::{Int, Row, integer_point};
use crate::solve::{Answer, Cancel, Solver, Unknown};

/// Huge constants may take an answer past 64 bits. Nothing else excuses `unknown`.
fn known<T>(answer: Answer<T>, generator: &Generator, about: &Map) -> Option<T> {
    match answer {
        Err(Unknown::TooLarge) if generator.has_huge_constants => None,
        Err(why) => panic!("{about}: {why}"),
        Ok(value) => Some(value),
    }
}

/// Leaves out the maps that the oracle cannot evaluate in 128 bits.
fn maps(usual: u64, results: std::ops::Range<usize>, depth: usize) -> impl Iterator<Item = (Generator, Map)> {
    seeds(usual).map(Generator::new).filter_map(move |mut generator| {
        let results = generator.rng.usize(results.clone());
        let map = generator.map(results, depth);
        let huge = |part: &Expr| part.as_const().is_some_and(|c| c.unsigned_abs() > 1 << 32);
        let mut count = 0;
        map.exprs().for_each(|expr| expr.walk(&mut |part| count += usize::from(huge(part))));
        (count <= 1).then_some((generator, map))
    })
}

#[test]
fn the_integer_procedure_agrees_with_enumeration() {
    for seed in seeds(1500) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (columns, scale) = (rng.usize(1..4), if seed % 5 == 0 { 1 << 59 } else { 1 });
        let is_boxed = seed % 3 != 0;
        let mut rows = (0..columns)
            .filter(|_| is_boxed)
            .map(|at| ((0..columns).map(|c| (c == at).into()).collect(), Some(-4), Some(4)))
            .collect_vec();
        for _ in 0..rng.usize(1..5) {
            let mut number = |reach: i128| rng.i128(-reach..=reach) * scale + rng.i128(-1..2);
            let (coefficients, low): (Vec<i128>, _) =
                ((0..columns).map(|_| number(12)).collect(), number(30));
            let high = low + number(6).abs();
            rows.push((coefficients, Some(low), rng.bool().then_some(high)));
        }
        let holds = |point: &[Int]| {
            rows.iter().all(|(coefficients, low, high)| {
                let value = Int::dot(&coefficients.iter().map(|c| Int::from(*c)).collect_vec(), point);
                low.is_none_or(|low| value >= low.into()) && high.is_none_or(|high| value <= high.into())
            })
        };
        let system = rows.iter().map(|(coefficients, low, high)| Row {
            coefficients: coefficients.iter().map(|c| Int::from(*c)).collect(),
            low: low.map(Int::from),
            high: high.map(Int::from),
        });
        let budget = Budget::new(Solver::FULL_BUDGET, Cancel::default());
        match integer_point(columns, system.collect(), &budget)
            .unwrap_or_else(|why| panic!("{rows:?}: {why}"))
        {
            Some(point) => assert!(holds(&point), "{rows:?}"),
            None => assert!(
                !(0..columns).map(|_| (-6..7).map(Int::Small)).multi_cartesian_product().any(|p| holds(&p)),
                "{rows:?}"
            ),
        }
    }
}

#[test]
fn equality_agrees_with_enumeration() {
    for (mut generator, a) in maps(500, 1..2, 3) {
        let nudge = generator.expr(2).modulo(7).and_then(|e| e.floordiv(6)).unwrap();
        let Ok(b) = generator.disguised(&a.results()[0]).and_then(|b| a.with_results(vec![b.plus(nudge)?]))
        else {
            continue;
        };
        let Some(witness) = known(Solver::default().counterexample(&a, &b), &generator, &b) else { continue };
        match witness {
            Some(point) => assert_ne!(image(&a, &point).unwrap(), image(&b, &point).unwrap(), "{a} {b}"),
            None => assert!(
                graph(&a)
                    .iter()
                    .all(|(point, value)| b.evaluate(point).is_err() || image(&b, point).unwrap() == *value),
                "{a} {b}"
            ),
        }
    }
}

#[test]
fn other_spellings_are_proved_equal_without_a_domain() {
    for (mut generator, map) in maps(500, 1..3, 4).filter(|(generator, _)| !generator.has_xor) {
        let Ok(results) = map.results().iter().map(|result| generator.disguised(result)).try_collect() else {
            continue;
        };
        let (a, b) = (map.without_domain(), Map::new(map.space().clone(), results).unwrap());
        assert_ne!(known(Solver::default().equal(&a, &b), &generator, &b), Some(false), "{a} {b}");
    }
}

#[test]
fn bounds_and_counts_agree_with_enumeration() {
    for (generator, map) in maps(400, 1..3, 3) {
        let (solver, graph) = (Solver::default(), graph(&map));
        if let Some(count) = known(solver.count(map.domain()), &generator, &map) {
            assert_eq!(count, Some(graph.len() as u128), "{map}");
        }
        let Some(bounds) = known(solver.bounds(&map), &generator, &map) else { continue };
        let range = |at: usize| {
            let (low, high) = graph.iter().map(|(_, image)| image[at] as i64).minmax().into_option()?;
            Some(Range::new(low, high + 1))
        };
        assert_eq!(bounds, (0..map.results().len()).map(range).collect(), "{map}");
    }
}

#[test]
fn layout_questions_agree_with_enumeration() {
    let (mut inverted, mut left_open) = (0, 0);
    for (generator, map) in maps(400, 1..4, 2).filter(|(generator, _)| !generator.has_huge_constants) {
        let (solver, graph) = (Solver::default(), graph(&map));
        let counts = graph.iter().map(|(_, image)| image).counts();
        let fullest = counts.values().copied().max().unwrap_or(0);
        assert_eq!(solver.max_collisions(&map), Ok(fullest as u128), "{map}");
        match known(solver.collision(&map), &generator, &map).unwrap() {
            Some((a, b)) => assert!(a != b && image(&map, &a).unwrap() == image(&map, &b).unwrap(), "{map}"),
            None => assert!(fullest <= 1, "{map}"),
        }
        if let Some(shape) = solver.bounds(&map).unwrap() {
            let is_onto = shape.iter().map(|range| range.as_const().unwrap().count()).product::<usize>()
                == counts.len();
            assert_eq!(solver.is_surjective(&map, &shape), Ok(is_onto), "{map}");
            assert_eq!(solver.is_bijective(&map, &shape), Ok(is_onto && fullest == 1), "{map}");
        }
        match solver.inverse(&map) {
            Ok(Some(inverse)) => {
                inverted += 1;
                assert_eq!(solver.count(inverse.domain()), Ok(Some(graph.len() as u128)), "{map} {inverse}");
                for (point, value) in &graph {
                    let undone = image(&inverse, &Point::of_dims(value.iter().map(|v| *v as i64).collect()));
                    assert_eq!(
                        undone,
                        Some(point.dims.iter().map(|x| i128::from(*x)).collect()),
                        "{map} {inverse}"
                    );
                }
            }
            Ok(None) => assert!(fullest > 1, "{map}"),
            Err(why) => {
                assert_eq!(why, Unknown::NoClosedForm, "{map}");
                left_open += 1;
            }
        }
    }
    // Some random maps are injective only by chance, on a few points.
    assert!(inverted >= 9 * left_open, "{inverted} against {left_open}");
}

#[test]
fn simplifying_keeps_values_never_worsens_and_is_idempotent() {
    for (mut generator, map) in maps(300, 1..2, 4) {
        let map =
            generator.disguised(&map.results()[0]).and_then(|e| map.with_results(vec![e])).unwrap_or(map);
        let solver = Solver::default();
        for source in [map.clone(), map.without_domain()] {
            let simple = solver.simplify(&source);
            let minus_signs = |map: &Map| map.results()[0].to_string().matches('-').count();
            assert!(
                simple.cost() <= source.cost() || minus_signs(&simple) < minus_signs(&source),
                "{source}"
            );
            assert_eq!(solver.simplify(&simple).results(), simple.results(), "{source}");
            for (point, value) in graph(&map) {
                assert!(
                    simple.evaluate(&point).is_err() || image(&simple, &point) == Some(value),
                    "{source} {simple}"
                );
            }
        }
    }
}

#[test]
fn set_questions_agree_with_enumeration() {
    for (mut generator, map) in maps(400, 0..1, 0).filter(|(generator, _)| !generator.has_huge_constants) {
        let (solver, other) = (Solver::default(), Map::on_domain(generator.domain(), Vec::new()).unwrap());
        let outside = graph(&map).into_iter().any(|(point, _)| image(&other, &point).is_none());
        let witness = solver.point_outside(map.domain(), other.domain()).unwrap();
        assert_eq!(
            witness.map(|p| (image(&map, &p).is_some(), image(&other, &p).is_some())),
            outside.then_some((true, false))
        );
        let both = map.domain().intersect(other.domain()).unwrap();
        assert_eq!(solver.same_set(&both, &solver.simplify_set(&both)), Ok(true), "{both}");
    }
}

#[test]
fn a_witness_is_the_smallest() {
    let i = Expr::dim(0);
    let needle = Constraint::equal(&i.plus(777).unwrap().modulo(5_000_011).unwrap(), 5_000_000).unwrap();
    let set =
        Set::of_shape(Space::new(1, 0).unwrap(), &[Range::new(0, 1 << 40)]).unwrap().and([needle]).unwrap();
    assert_eq!(Solver::default().sample(&set), Ok(Some(Point::of_dims(vec![5_000_000 - 777]))));
}

#[test]
fn a_spent_budget_and_a_cancellation_give_unknown() {
    let map = Map::new(Space::new(1, 0).unwrap(), vec![Expr::dim(0).modulo(7).unwrap()]).unwrap();
    assert_eq!(Solver::default().with_budget(5).is_injective(&map), Err(Unknown::Budget));
    let cancel = Cancel::default();
    cancel.cancel();
    assert_eq!(Solver::default().cancelled_by(cancel).is_injective(&map), Err(Unknown::Cancelled));
}

#[test]
fn the_deepest_expression_fits_the_stack() {
    let deepen = |expr: &Expr| expr.times(3).and_then(|e| e.plus(1)?.floordiv(2)?.max(Expr::dim(1))).ok();
    let deepest = std::iter::successors(Some(Expr::dim(0)), deepen).last().unwrap();
    let map = Map::new(Space::new(2, 0).unwrap(), vec![deepest]).unwrap();
    let solver = Solver::default().with_budget(10 * Solver::QUICK_BUDGET);
    assert_eq!(solver.equal(&map, &map.with_results(vec![Expr::dim(0)]).unwrap()), Ok(false));
    assert!(solver.simplify(&map).cost() <= map.cost());
    assert_ne!(solver.is_injective(&map), Ok(true));
}
