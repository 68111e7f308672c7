//! Every kind of answer, with params in results, domains and assumptions, ranges of symbols, and empty domains.
//!
//! The assumptions keep each param at most 4, so enumeration decides both `true` and `false`.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::generate::Generator;
use super::{image, seeds};
use crate::affine::{Constraint, Expr, Map, Param, Point, Range, Set, Space};
use crate::solve::{Answer, Solver, Unknown};

/// Every range that is drawn lies within this one.
const REACH: std::ops::Range<i64> = -1..7;

struct Case {
    generator: Generator,
    solver: Solver,
    /// Each choice of params that the assumptions allow, as a point without dims and symbols.
    choices: Vec<Point>,
    map: Map,
}

fn params() -> [Param; 2] {
    ["M", "N"].map(Param::new)
}

fn cases(usual: u64) -> impl Iterator<Item = Case> {
    seeds(usual).map(|seed| {
        let mut generator = Generator { has_huge_constants: false, ..Generator::new(seed) };
        generator.space = Space::new(generator.rng.usize(1..3), generator.rng.usize(0..2)).unwrap();
        let [m, n] = params().map(Expr::Param);
        if generator.rng.u8(..3) == 0 {
            let symbol = (generator.space.symbols() > 0).then(|| Expr::symbol(0));
            generator.sizes = [n.clone(), m.minus(1).unwrap()].into_iter().chain(symbol).collect();
        }
        let mut assumptions = vec![Constraint::at_most(&m, 4).unwrap(), Constraint::at_most(&n, 4).unwrap()];
        assumptions.extend(generator.rng.bool().then(|| condition(&mut generator, &n, &m)));
        let choice =
            |(m, n)| Point { params: params().into_iter().zip([m, n]).collect(), ..Point::default() };
        let is_assumed = |point: &Point| assumptions.iter().all(|fact| fact.holds_at(point) == Ok(true));
        let choices = (1..5).cartesian_product(1..5).map(choice).filter(is_assumed).collect();
        let map = map(&mut generator);
        let solver = Solver::default().with_budget(Solver::FULL_BUDGET / 20).assuming(assumptions);
        Case { generator, solver, choices, map }
    })
}

/// Holds for some small values of `a` and `b`, and not for others.
fn condition(generator: &mut Generator, a: &Expr, b: &Expr) -> Constraint {
    match generator.rng.u8(..5) {
        0 => Constraint::at_least(a, generator.rng.i64(2..4)),
        1 => Constraint::at_least(a, b),
        2 => Constraint::equal(&a.modulo(2).unwrap(), 0),
        3 => Constraint::equal(&a.modulo(b).unwrap(), 0),
        _ => Constraint::equal(a, b.times(2).unwrap()),
    }
    .unwrap()
}

fn range(generator: &mut Generator) -> Range {
    let rng = &mut generator.rng;
    let start = if rng.u8(..4) == 0 { rng.i64(-1..3) } else { 0 };
    let param = Expr::Param(rng.choice(params()).unwrap());
    let end = if rng.bool() { param.plus(rng.i64(-1..2)).unwrap() } else { rng.i64(0..6).into() };
    Range::new(start, end)
}

fn domain(generator: &mut Generator) -> Set {
    let space = generator.space.clone();
    let shape = (0..space.inputs()).map(|_| range(generator)).collect_vec();
    let [m, n] = params().map(Expr::Param);
    let subject = generator.rng.choice([m, Expr::dim(0), space.input(space.inputs() - 1)]).unwrap();
    let cut = generator.rng.bool().then(|| condition(generator, &subject, &n));
    Set::of_shape(space, &shape).unwrap().and(cut).unwrap()
}

/// Half of the maps are permutations, since few random ones are injective or onto.
fn map(generator: &mut Generator) -> Map {
    let mut results = (0..generator.space.dims()).map(Expr::dim).collect_vec();
    generator.rng.shuffle(&mut results);
    if generator.rng.bool() {
        results.truncate(generator.rng.usize(0..=results.len()));
        let depth = generator.rng.usize(1..3);
        results.push(generator.expr(depth));
    }
    Map::on_domain(domain(generator), results).unwrap()
}

impl Case {
    /// The points of the domain for one choice of params, with their images.
    fn graph_at(map: &Map, choice: &Point) -> Vec<(Point, Vec<i128>)> {
        let points = (0..map.space().inputs()).map(|_| REACH).multi_cartesian_product().map(|mut dims| {
            Point { symbols: dims.split_off(map.dims()), dims, params: choice.params.clone() }
        });
        points.filter_map(|point| image(map, &point).map(|image| (point, image))).collect()
    }

    fn graph(&self, map: &Map) -> Vec<(Point, Vec<i128>)> {
        self.choices.iter().flat_map(|choice| Case::graph_at(map, choice)).collect()
    }

    fn fullest(&self) -> usize {
        let graph = self.graph(&self.map);
        let counts = graph.iter().map(|(point, image)| (&point.symbols, &point.params, image)).counts();
        counts.into_values().max().unwrap_or(0)
    }

    /// For all params, and each value of the symbols that the domain allows, the image is the box. Where it allows
    /// none, the image is empty.
    fn is_onto(&self, shape: &[Range]) -> bool {
        let mut allowed = self.map.domain().constraints().to_vec();
        allowed.retain(|constraint| !constraint.expr.has_dims());
        for expr in self.map.exprs() {
            expr.walk(&mut |part| match part {
                Expr::Binary(node) if node.op.is_division() => {
                    allowed.push(Constraint::at_least(&node.rhs, 1).unwrap());
                }
                _ => {}
            });
        }
        let allowed = Map::of_domain(Set::new(Space::new(0, self.map.symbols()).unwrap(), allowed).unwrap());
        self.choices.iter().all(|choice| {
            let end = |end: &Option<Expr>| end.as_ref().unwrap().evaluate(choice).unwrap();
            let whole: BTreeSet<Vec<i128>> = shape
                .iter()
                .map(|range| end(&range.start)..end(&range.end))
                .multi_cartesian_product()
                .collect();
            let (symbols, graph) = (Case::graph_at(&allowed, choice), Case::graph_at(&self.map, choice));
            let fills = |(fixed, _): &(Point, _)| {
                let own = graph.iter().filter(|(point, _)| point.symbols == fixed.symbols);
                own.map(|(_, image)| image.clone()).collect::<BTreeSet<_>>() == whole
            };
            if symbols.is_empty() { whole.is_empty() } else { symbols.iter().all(fills) }
        })
    }
}

/// Counts the answers, so that a prover that always gave up would fail.
#[derive(Default)]
struct Score {
    asked: usize,
    known: usize,
}

impl Score {
    fn known<T>(&mut self, answer: Answer<T>) -> Option<T> {
        assert_ne!(answer.as_ref().err(), Some(&Unknown::Unconfirmed));
        self.asked += 1;
        self.known += usize::from(answer.is_ok());
        answer.ok()
    }

    #[track_caller]
    fn check<T: PartialEq + std::fmt::Debug>(&mut self, answer: Answer<T>, truth: T, about: &str) {
        if let Some(answer) = self.known(answer) {
            assert_eq!(answer, truth, "{about}");
        }
    }

    #[track_caller]
    fn reaches(self, percent: usize) {
        assert!(self.known * 100 >= self.asked * percent, "{} of {}", self.known, self.asked);
    }
}

#[test]
fn injectivity_and_surjectivity_agree_with_enumeration() {
    let mut score = Score::default();
    for mut case in cases(300) {
        let fullest = case.fullest();
        let drawn = case.map.results().iter().map(|_| range(&mut case.generator)).collect();
        let Case { solver, map, .. } = &case;
        let about = format!("{map} if {:?}", solver.assumptions());
        score.check(solver.is_injective(map), fullest <= 1, &about);
        score.check(solver.max_collisions(map), fullest as u128, &about);
        for shape in solver.bounds(map).ok().flatten().into_iter().chain([drawn]) {
            let ends = shape.iter().flat_map(|range| [&range.start, &range.end]).flatten();
            if ends.cartesian_product(&case.choices).any(|(end, choice)| end.evaluate(choice).is_err()) {
                continue;
            }
            let (is_onto, about) = (case.is_onto(&shape), format!("{about} onto {shape:?}"));
            score.check(solver.is_surjective(map, &shape), is_onto, &about);
            score.check(solver.is_bijective(map, &shape), is_onto && fullest <= 1, &about);
        }
    }
    score.reaches(95);
}

#[test]
fn an_inverse_undoes_the_map_on_exactly_its_image() {
    let mut score = Score::default();
    for case in cases(200) {
        let Case { solver, map, .. } = &case;
        let Some(inverse) = score.known(solver.inverse(map)) else { continue };
        assert_eq!(inverse.is_some(), case.fullest() <= 1, "{map}");
        let Some(inverse) = inverse else { continue };
        for (point, value) in case.graph(map) {
            let there = Point { dims: value.iter().map(|x| *x as i64).collect(), ..point.clone() };
            let back = point.dims.iter().map(|x| i128::from(*x)).collect();
            assert_eq!(image(&inverse, &there), Some(back), "{map} {inverse}");
        }
        for (point, value) in case.graph(&inverse) {
            let source = Point { dims: value.iter().map(|x| *x as i64).collect(), ..point.clone() };
            let there = point.dims.iter().map(|x| i128::from(*x)).collect();
            assert_eq!(image(map, &source), Some(there), "{map} {inverse} at {point:?}");
        }
    }
    score.reaches(85);
}

#[test]
fn equality_bounds_and_simplification_agree_with_enumeration() {
    let mut score = Score::default();
    for mut case in cases(200) {
        let results = case.map.results().iter().map(|_| case.generator.expr(1)).collect();
        let other = Map::on_domain(domain(&mut case.generator), results).unwrap();
        let Case { solver, map, .. } = &case;
        let (graph, about) = (case.graph(map), format!("{map} {other} if {:?}", solver.assumptions()));
        let both =
            graph.iter().filter_map(|(point, value)| Some(image(&other, point)? == *value)).collect_vec();
        score.check(solver.overlap(map, &other), !both.is_empty(), &about);
        score.check(solver.equal(map, &other), !both.contains(&false), &about);
        score.check(solver.counterexample(map, &other).map(|p| p.is_some()), both.contains(&false), &about);

        let simple = solver.simplify(map);
        assert!(graph.iter().all(|(point, value)| image(&simple, point).as_ref() == Some(value)), "{about}");

        let Some(bounds) = score.known(solver.bounds(map)) else { continue };
        assert_eq!(bounds.is_none(), graph.is_empty(), "{about}");
        for points in graph.iter().into_group_map_by(|(point, _)| &point.params).into_values() {
            for (at, range) in bounds.iter().flatten().enumerate() {
                let (low, high) = points.iter().map(|(_, image)| image[at]).minmax().into_option().unwrap();
                let end = |end: &Option<Expr>| end.as_ref().unwrap().evaluate(&points[0].0);
                assert_eq!((end(&range.start), end(&range.end)), (Ok(low), Ok(high + 1)), "{about}: {range}");
            }
        }
    }
    score.reaches(90);
}

#[test]
fn set_questions_agree_with_enumeration() {
    let mut score = Score::default();
    for mut case in cases(200) {
        let (a, b) = (case.map.domain().clone(), domain(&mut case.generator));
        let points = |set: &Set| case.graph(&Map::of_domain(set.clone()));
        let (solver, ours, theirs) = (&case.solver, points(&a), points(&b));
        let about = format!("{a} {b} if {:?}", solver.assumptions());
        score.check(solver.is_empty(&a), ours.is_empty(), &about);
        score.check(solver.sample(&a).map(|point| point.is_none()), ours.is_empty(), &about);
        score.check(solver.is_subset(&a, &b), ours.iter().all(|point| theirs.contains(point)), &about);
        score.check(solver.same_set(&a, &b), ours == theirs, &about);
        assert_eq!(points(&solver.simplify_set(&a)), ours, "{about}");
        if let Ok(count) = solver.count(&a) {
            assert_eq!(count.map(|count| count as usize * case.choices.len()), Some(ours.len()), "{about}");
        }
    }
    score.reaches(99);
}

/// The witness, with each choice of params that agrees with it. It has values only for the params that matter.
fn completions(case: &Case, witness: &Point) -> Vec<Point> {
    let agreeing =
        case.choices.iter().filter(|choice| witness.params.iter().all(|own| choice.params.contains(own)));
    let points =
        agreeing.map(|choice| Point { params: choice.params.clone(), ..witness.clone() }).collect_vec();
    assert!(!points.is_empty(), "{witness:?} breaks {:?}", case.solver.assumptions());
    points
}

#[test]
fn witnesses_meet_the_assumptions_and_show_what_they_claim() {
    let mut score = Score::default();
    for mut case in cases(200) {
        let other = case.map.without_domain().on_set(&domain(&mut case.generator)).unwrap();
        let Case { solver, map, .. } = &case;
        let about = format!("{map} {other} if {:?}", solver.assumptions());
        let points =
            |witness: Option<Point>| witness.map(|witness| completions(&case, &witness)).unwrap_or_default();
        let has = |set: &Set, point: &Point| image(&Map::of_domain(set.clone()), point).is_some();

        let inside = points(score.known(solver.sample(map.domain())).flatten());
        assert!(inside.iter().all(|point| has(map.domain(), point)), "{about}");
        let outside = points(score.known(solver.point_outside(map.domain(), other.domain())).flatten());
        assert!(
            outside.iter().all(|point| has(map.domain(), point) && !has(other.domain(), point)),
            "{about}"
        );
        if let Some(apart) = score.known(solver.separating_point(map, &other)) {
            assert_eq!(apart.is_none(), case.graph(map) == case.graph(&other), "{about}");
            assert!(points(apart).iter().all(|point| image(map, point) != image(&other, point)), "{about}");
        }
        if let Some((a, b)) = score.known(solver.collision(map)).flatten() {
            assert!(a.dims != b.dims && (&a.symbols, &a.params) == (&b.symbols, &b.params), "{about}");
            let images =
                |witness| points(Some(witness)).iter().map(|point| image(map, point).unwrap()).collect_vec();
            assert_eq!(images(a), images(b), "{about}");
        }
    }
    score.reaches(98);
}

#[test]
fn missed_points_intervals_and_implications_agree_with_enumeration() {
    let mut score = Score::default();
    for mut case in cases(200) {
        let claim = Constraint::non_negative(case.generator.expr(1));
        let Case { solver, map, .. } = &case;
        let about = format!("{map} {claim:?} if {:?}", solver.assumptions());
        let domain = case.graph(&Map::of_domain(map.domain().clone()));
        let holds = domain.iter().all(|(point, _)| claim.holds_at(point) == Ok(true));
        score.check(solver.implies(map.domain(), &claim), holds, &about);
        let (low, high) = solver.interval(&claim.expr, map.domain());
        let allowed = low.map_or(i128::MIN, i128::from)..=high.map_or(i128::MAX, i128::from);
        let mut values = domain.iter().filter_map(|(point, _)| claim.expr.evaluate(point).ok());
        assert!(values.all(|value| allowed.contains(&value)), "{about}");

        let Some(shape) = solver.bounds(map).ok().flatten() else { continue };
        let ends = shape.iter().flat_map(|range| [&range.start, &range.end]).flatten();
        if ends.cartesian_product(&case.choices).any(|(end, choice)| end.evaluate(choice).is_err()) {
            continue;
        }
        let Some(missed) = score.known(solver.missed_point(map, &shape)) else { continue };
        assert_eq!(missed.is_none(), case.is_onto(&shape), "{about}");
        for missed in missed.iter().flat_map(|witness| completions(&case, witness)) {
            let dims = missed.dims.iter().map(|x| i128::from(*x)).collect_vec();
            let hits =
                |(point, image): &(Point, Vec<i128>)| point.symbols == missed.symbols && *image == dims;
            assert!(!Case::graph_at(map, &missed).iter().any(hits), "{about} {missed:?}");
        }
    }
    score.reaches(95);
}
