use fastrand::Rng;
use itertools::Itertools;

use super::{Access, Dependence, Effect, Pairs, Side, Statement, Witness};
use crate::affine::{Expr, Param, Point, Range, Set, Space};
use crate::solve::{Answer, Solver, Unknown};

/// `for i in 0..4: for j in 0..width: a[write] = a[read]`
fn copy(width: impl Into<Expr>, write: Vec<Expr>, read: Vec<Expr>) -> Statement {
    let access = |effect, element| Access { buffer: 0, effect, element, is_exact: true };
    Statement {
        domain: Set::of_shape(Space::new(2, 0).unwrap(), &[Range::new(0, 4), Range::new(0, width)]).unwrap(),
        time: vec![Expr::dim(0), Expr::dim(1)],
        accesses: vec![access(Effect::Write, write), access(Effect::Read, read)],
    }
}

/// The example in the module's comment.
fn skewed() -> Statement {
    let (i, j) = (Expr::dim(0), Expr::dim(1));
    copy(Expr::Param(Param::new("N")), vec![i.plus(1).unwrap(), j.clone()], vec![i, j.plus(2).unwrap()])
}

fn ordered_at<'a>(first: &'a Statement, second: &'a Statement, level: usize) -> Answer<Pairs<'a>> {
    let pairs = Pairs::new(first, second, &(0..level).collect_vec())?;
    pairs.where_pair([pairs.runs_earlier(Side::First, &[level])?])
}

fn carried(statement: &Statement, level: usize) -> Answer<Dependence> {
    ordered_at(statement, statement, level)?.dependence(&Solver::default())
}

fn witness(answer: Answer<Dependence>) -> Witness {
    match answer {
        Ok(Dependence::Found(witness)) => witness,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_witness_names_both_instances_their_accesses_the_element_and_the_size() {
    let found = witness(carried(&skewed(), 0));
    assert_eq!(found.instances.each_ref().map(|point| &point.dims[..]), [[0, 2], [1, 0]]);
    assert_eq!((found.accesses, found.element), ([0, 1], vec![1.into(), 2.into()]));
    assert_eq!(found.instances[1].params, [(Param::new("N"), 3)]);
    assert!(matches!(carried(&skewed(), 1), Ok(Dependence::Absent)));
}

#[test]
fn an_inexact_access_can_rule_a_dependence_out_but_not_show_one() {
    let mut statement = skewed();
    statement.accesses[1].is_exact = false;
    assert!(matches!(carried(&statement, 0), Ok(Dependence::Possible)));
    assert!(matches!(carried(&statement, 1), Ok(Dependence::Absent)));
    statement.accesses[1].element.clear();
    assert!(matches!(carried(&statement, 1), Ok(Dependence::Possible)));
    statement.accesses[1].buffer = 1;
    assert!(matches!(carried(&statement, 0), Ok(Dependence::Absent)));
}

#[test]
fn a_spent_budget_is_not_an_absence() {
    let statement = skewed();
    let answer = ordered_at(&statement, &statement, 0).unwrap().dependence(&Solver::default().with_budget(1));
    assert!(matches!(answer, Err(Unknown::Budget)));
}

#[test]
fn each_instance_loads_its_own_value() {
    let domain = Set::of_shape(Space::new(1, 1).unwrap(), &[Range::new(0, 4), Range::new(0, 2)]).unwrap();
    let element = vec![Expr::dim(0).plus(Expr::symbol(0)).unwrap()];
    let accesses = vec![Access { buffer: 0, effect: Effect::Write, element, is_exact: true }];
    let found = witness(carried(&Statement { domain, time: vec![Expr::dim(0)], accesses }, 0));
    assert_eq!(found.instances.map(|point| (point.dims[0], point.symbols[0])), [(0, 1), (1, 0)]);
}

#[test]
fn a_pinned_side_keeps_its_instance_and_its_sizes() {
    let statement = skewed();
    let pairs = ordered_at(&statement, &statement, 0).unwrap();
    let with_reader = |size| {
        let reader = Point { params: vec![(Param::new("N"), size)], ..Point::of_dims(vec![3, 5]) };
        pairs.pinned(Side::Second, &reader)?.dependence(&Solver::default())
    };
    assert_eq!(witness(with_reader(8)).instances.map(|point| point.dims), [[2, 7], [3, 5]]);
    assert!(matches!(with_reader(7), Ok(Dependence::Absent)));
}

#[test]
fn dependences_between_two_statements_agree_with_enumeration() {
    let mut rng = Rng::with_seed(1);
    let points = || (0..4).cartesian_product(0..3).map(|(i, j)| Point::of_dims(vec![i, j]));
    let at =
        |exprs: &[Expr], point: &Point| exprs.iter().map(|own| own.evaluate(point).unwrap()).collect_vec();
    let mut counts = [0, 0];
    for _ in 0..150 {
        let mut index = || {
            let [i, j] = [0, 1].map(|dim| Expr::dim(dim).times(rng.i64(-3..8)).unwrap());
            vec![i.plus(j).unwrap().plus(rng.i64(-9..9)).unwrap()]
        };
        let (first, mut second) = (copy(3, index(), index()), copy(3, index(), index()));
        second.time[0] = Expr::dim(0).plus(rng.i64(0..2)).unwrap();
        let (level, is_ordered) = (rng.usize(0..2), rng.bool());
        let depends = |a: &Point, b: &Point| {
            let (early, late) = (at(&first.time, a), at(&second.time, b));
            let meet = |(i, j): &(usize, usize)| {
                at(&first.accesses[*i].element, a) == at(&second.accesses[*j].element, b)
            };
            early[..level] == late[..level]
                && (early[level] < late[level] || (!is_ordered && early[level] > late[level]))
                && [(0, 0), (0, 1), (1, 0)].iter().any(meet)
        };
        let pairs = if is_ordered {
            ordered_at(&first, &second, level)
        } else {
            Pairs::new(&first, &second, &[0][..level])
                .and_then(|all| all.where_pair([all.differ_at(&[level])?]))
        };
        match pairs.unwrap().dependence(&Solver::default()) {
            Ok(Dependence::Absent) => {
                assert!(!points().cartesian_product(points()).any(|(a, b)| depends(&a, &b)));
                counts[0] += 1;
            }
            answer => {
                let [a, b] = witness(answer).instances;
                assert!(depends(&a, &b) && points().contains(&a) && points().contains(&b));
                counts[1] += 1;
            }
        }
    }
    assert!(counts.iter().all(|count| *count >= 10), "{counts:?}");
}
