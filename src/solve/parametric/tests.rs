use itertools::iproduct;

use super::*;

/// A fact about the variables 0, 1 and 2, which may hold a `floordiv` or a `min`.
fn random_fact(space: &mut Workspace, random: &mut fastrand::Rng) -> Fact {
    let mut sum = || {
        let terms = (0..3).map(|id| (Linear::atom(id), random.i128(-2..=3) * random.i128(0..2)));
        terms
            .collect::<Vec<_>>()
            .iter()
            .fold(Linear::constant(random.i128(-4..8)), |sum, (x, k)| sum.plus(x, *k).unwrap())
    };
    let (a, b, c) = (sum(), sum(), sum());
    let divisor = Linear::constant(random.i128(2..5));
    let extra = match random.u8(..5) {
        0 => space.apply(Op::FloorDiv, &b, &divisor).unwrap(),
        1 => space.apply(Op::Min, &b, &c).unwrap().scaled(random.i128(-1..=1)).unwrap(),
        2 => return Fact(space.apply(Op::Mod, &a, &divisor).unwrap(), Relation::Zero),
        _ => Linear::default(),
    };
    Fact(a.plus(&extra, 1).unwrap(), if random.u8(..6) == 0 { Relation::Zero } else { Relation::NonNegative })
}

#[test]
fn the_greatest_value_is_that_of_enumeration() {
    let mut answered = 0;
    for seed in 0..300 {
        Solver::default().with_workspace(|space| {
            let mut random = fastrand::Rng::with_seed(seed);
            let own = Linear::atom(0);
            let mut facts = vec![Fact::at_least(&own, -6).unwrap(), Fact::at_most(&own, 9).unwrap()];
            facts.extend((0..random.usize(1..4)).map(|_| random_fact(space, &mut random)));
            let candidates = match space.and(&Conjunction::default(), facts.clone()).unwrap() {
                Some(set) => space.greatest(&set, 0, &Conjunction::default()),
                None => Ok(Vec::new()),
            };
            let Ok(candidates) = candidates else { return };
            answered += 1;
            for (y, z) in iproduct!(-3..5, -3..5) {
                let holds = |x: &i128| {
                    let value = |fact: &Fact| space.value(&fact.0, &[*x, y, z]).unwrap();
                    facts.iter().all(|fact| {
                        if fact.1 == Relation::Zero { value(fact) == 0 } else { value(fact) >= 0 }
                    })
                };
                let point = [1000, y, z];
                let found = candidates.iter().filter(|(set, _)| space.holds(set, &point).unwrap());
                let found = found.map(|(_, value)| space.value(value, &point).unwrap()).max();
                assert_eq!(found, (-6..=9).rfind(holds), "seed {seed} at {y}, {z}");
            }
        });
    }
    assert!(answered >= 290, "only {answered} of 300 were answered");
}

#[test]
fn a_hull_keeps_the_equations_that_all_points_meet() {
    let mut hull = AffineHull::of_point(&[1, 2, 7]).unwrap();
    hull.include(&[3, 4, 7]).unwrap();
    let holds_at = |point: [i128; 3]| hull.equations().iter().all(|equation| equation.value(&point) == Ok(0));
    assert_eq!([[10, 11, 7], [10, 12, 7], [1, 2, 8]].map(holds_at), [true, false, false]);
}
