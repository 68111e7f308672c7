//! With symbolic multipliers and divisors an answer may be unknown, and is never wrong.

use itertools::Itertools;

use super::generate::Generator;
use super::{graph, image, seeds};
use crate::affine::{Expr, Map, Param, Range, Set, Space};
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
