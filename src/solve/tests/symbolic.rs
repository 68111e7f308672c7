//! With symbolic multipliers and divisors an answer may be unknown, and is never wrong.

use itertools::Itertools;

use super::generate::Generator;
use super::{graph, image, seeds};
use crate::affine::{Constraint, Expr, Map, Param, Range, Set, Space};
use crate::solve::{Solver, Unknown};

fn generators(usual: u64) -> impl Iterator<Item = Generator> {
    seeds(usual).map(|seed| {
        let mut generator = Generator { has_xor: false, has_huge_constants: false, ..Generator::new(seed) };
        generator.space = Space::new(generator.rng.usize(1..3), 1).unwrap();
        generator.sizes = vec![Expr::symbol(0), Expr::Param(Param::new("N"))];
        generator
    })
}

#[test]
fn identities_of_tiling_are_never_refuted_and_nearly_always_proved() {
    let (mut asked, mut proved) = (0, 0);
    for mut generator in generators(200) {
        let a = Map::new(generator.space.clone(), vec![generator.expr(2)]).unwrap();
        let b = a.with_results(vec![generator.disguised(&a.results()[0]).unwrap()]).unwrap();
        let answer = Solver::default().equal(&a, &b);
        assert!(matches!(answer, Ok(true) | Err(Unknown::Symbolic)), "{a} {b} {answer:?}");
        asked += 1;
        proved += usize::from(answer.is_ok());
    }
    assert!(proved * 100 >= asked * 97, "{proved} of {asked}");
}

#[test]
fn answers_agree_with_enumeration() {
    for mut generator in generators(80) {
        let mut map = generator.map(2, 2);
        if generator.rng.bool() {
            let shape = vec![Range::new(0, &generator.sizes[1]); map.dims()];
            let shape = shape.into_iter().chain([Range::new(-1, 5)]).collect_vec();
            map = Map::on_domain(Set::of_shape(map.space().clone(), &shape).unwrap(), map.results().to_vec())
                .unwrap();
        }
        let (solver, graph) = (Solver::default().with_budget(Solver::FULL_BUDGET / 20), graph(&map));
        let (first, second) = (map.sub_map(&[0]).unwrap(), map.sub_map(&[1]).unwrap());
        if solver.equal(&first, &second) == Ok(true) {
            assert!(graph.iter().all(|(_, image)| image[0] == image[1]), "{map}");
        }
        if solver.is_injective(&map) == Ok(true) {
            assert!(
                graph.iter().map(|(point, image)| (&point.symbols, &point.params, image)).all_unique(),
                "{map}"
            );
        }
        let simple = solver.simplify(&map);
        assert!(
            graph.iter().all(|(point, value)| image(&simple, point).as_ref() == Some(value)),
            "{map} {simple}"
        );
        let Ok(Some(bounds)) = solver.bounds(&first) else { continue };
        let by_params = super::graph(&first).into_iter().into_group_map_by(|(point, _)| point.params.clone());
        for points in by_params.into_values() {
            let (low, high) = points.iter().map(|(_, image)| image[0]).minmax().into_option().unwrap();
            let end = |end: &Option<Expr>| end.as_ref().unwrap().evaluate(&points[0].0).unwrap();
            assert_eq!(
                (end(&bounds[0].start), end(&bounds[0].end)),
                (low, high + 1),
                "{first} {}",
                bounds[0]
            );
        }
    }
}

/// An equality between params only ever leaves out choices, so the answer has to be that of the choices that remain.
#[test]
fn equalities_between_params_agree_with_enumeration() {
    let [a, b, c] = ["A", "B", "C"].map(|name| Expr::Param(Param::new(name)));
    let (mut asked, mut known) = (0, 0);
    for mut generator in generators(60) {
        generator.space = Space::new(1, 0).unwrap();
        generator.sizes = vec![a.clone(), b.clone()];
        let (lhs, rhs) = match generator.rng.u8(..5) {
            0 => (a.modulo(&b), Ok(0.into())),
            1 => (a.modulo(2), Ok(generator.rng.i64(0..2).into())),
            2 => (a.minus(&c).unwrap().modulo(&b), Ok(0.into())),
            3 => (Ok(a.clone()), b.times(&c)),
            _ => (Ok(a.clone()), b.plus(1)),
        };
        let equality = Constraint::equal(&lhs.unwrap(), rhs.unwrap()).unwrap();
        let x = generator.expr(1);
        let (first, second) = match generator.rng.u8(..3) {
            0 => (x.modulo(&a).unwrap().modulo(&b), x.modulo(&b)),
            1 => (x.times(&a).unwrap().floordiv(&b), x.times(a.floordiv(&b).unwrap())),
            _ => (x.times(&a).unwrap().modulo(2), x.times(&b).unwrap().modulo(2)),
        };
        let domain = Set::of_shape(generator.space.clone(), &[Range::new(-2, 6)]).unwrap();
        let both =
            Map::on_domain(domain.and([equality.clone()]).unwrap(), vec![first.unwrap(), second.unwrap()])
                .unwrap();
        let [first, second] =
            [0, 1].map(|at| Map::on_domain(domain.clone(), vec![both.results()[at].clone()]).unwrap());
        asked += 1;
        match Solver::default()
            .with_budget(Solver::FULL_BUDGET / 20)
            .assuming([equality])
            .counterexample(&first, &second)
        {
            Ok(None) => assert!(graph(&both).iter().all(|(_, image)| image[0] == image[1]), "{both}"),
            Ok(Some(point)) => {
                assert!(image(&both, &point).is_some_and(|image| image[0] != image[1]), "{both}")
            }
            Err(why) => {
                assert_ne!(why, Unknown::Unconfirmed, "{both}");
                continue;
            }
        }
        known += 1;
    }
    assert!(known * 100 >= asked * 95, "{known} of {asked}");
}
