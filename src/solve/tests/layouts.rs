//! Layouts that are injective by construction have an inverse, and read well, however they are spelled.

use fastrand::Rng;
use itertools::Itertools;

use super::generate::Generator;
use super::{graph, image, seeds};
use crate::affine::{Expr, Map, Op, Param, Point, Range, Set, Space};
use crate::solve::Solver;

/// Splits some dims into digits, shuffles the digits, and joins them into one or two results. A plain layout does no
/// more. Another may reverse a digit, leave gaps, or end in a swizzle.
fn layout(rng: &mut Rng, is_plain: bool) -> Map {
    let (mut digits, mut shape) = (Vec::new(), Vec::new());
    for dim in 0..rng.usize(1..3) {
        let mut place = 1;
        for _ in 0..rng.usize(1..4 - dim) {
            let size = rng.choice([2, 2, 3, 4, 4, 8]).unwrap();
            let digit = Expr::dim(dim).floordiv(place).unwrap().modulo(size).unwrap();
            let is_reversed = !is_plain && rng.u8(..6) == 0;
            digits
                .push((if is_reversed { Expr::Const(size - 1).minus(digit).unwrap() } else { digit }, size));
            place *= size;
        }
        shape.push(Range::new(0, place));
    }
    rng.shuffle(&mut digits);
    let groups = digits.chunks(rng.usize(digits.len().div_ceil(2)..=digits.len()));
    let results = groups.map(|group| {
        let joined = group.iter().fold(Expr::Const(0), |high, (digit, size)| {
            high.times(size + i64::from(!is_plain && rng.u8(..6) == 0)).unwrap().plus(digit).unwrap()
        });
        if is_plain || rng.bool() { joined } else { swizzled(joined, rng) }
    });
    Map::new(Space::new(shape.len(), 0).unwrap(), results.collect()).unwrap().on_shape(&shape).unwrap()
}

/// CuTe's `Swizzle<bits, base, shift>`.
fn swizzled(x: Expr, rng: &mut Rng) -> Expr {
    let (bits, base) = (rng.u32(1..3), rng.u32(0..2));
    let shift = bits + rng.u32(0..2);
    let mask = x.floordiv(1 << (base + shift)).unwrap().modulo(1 << bits).unwrap().times(1 << base).unwrap();
    Expr::binary(Op::Xor, x, mask).unwrap()
}

/// Without `mod`, and with like terms collected, as MLIR's passes leave it.
fn flattened(expr: &Expr) -> Expr {
    fn collect(expr: &Expr, factor: i64, terms: &mut Vec<(Expr, i64)>) {
        let Expr::Binary(node) = expr else { return terms.push((expr.clone(), factor)) };
        let (a, b) = (&node.lhs, &node.rhs);
        match (node.op, b.as_const()) {
            (Op::Add, _) => [a, b].into_iter().for_each(|term| collect(term, factor, terms)),
            (Op::Mul, Some(by)) => collect(a, factor * by, terms),
            (Op::Mod, Some(by)) => {
                let merged = |(x, inner): (&Expr, i64)| x.floordiv(inner * by);
                collect(a, factor, terms);
                collect(
                    &a.as_op_const(Op::FloorDiv).map_or(a.floordiv(by), merged).unwrap(),
                    -factor * by,
                    terms,
                );
            }
            (op, _) => terms.push((Expr::binary(op, flattened(a), flattened(b)).unwrap(), factor)),
        }
    }
    let mut terms = Vec::new();
    collect(expr, 1, &mut terms);
    let total = |term: &Expr| terms.iter().filter(|(other, _)| other == term).map(|(_, by)| by).sum::<i64>();
    let distinct = terms.iter().map(|(term, _)| term).unique();
    distinct.fold(Expr::Const(0), |sum, term| sum.plus(term.times(total(term)).unwrap()).unwrap())
}

fn spellings(seed: u64, is_plain: bool) -> [Map; 4] {
    let mut generator = Generator { has_huge_constants: false, ..Generator::new(seed) };
    let map = layout(&mut generator.rng, is_plain);
    let flat = map.with_results(map.results().iter().map(flattened).collect()).unwrap();
    let disguised = map.results().iter().map(|result| generator.disguised(result).unwrap()).collect();
    [Solver::default().simplify(&map), flat, map.with_results(disguised).unwrap(), map]
}

fn has_minus(map: &Map) -> bool {
    map.results().iter().any(|result| result.to_string().contains('-'))
}

#[test]
fn plain_layouts_and_their_inverses_need_no_minus_sign() {
    let solver = Solver::default();
    for spellings in seeds(40).map(|seed| spellings(seed, true)) {
        assert!(!has_minus(&spellings[0]), "{}", spellings[0]);
        let inverses = spellings
            .each_ref()
            .map(|map| solver.inverse(map).unwrap_or_else(|why| panic!("{map}: {why}")).unwrap());
        assert!(!inverses.iter().any(has_minus), "{}", inverses.iter().format("\n"));
        assert!(inverses.iter().map(Map::cost).all_equal(), "{}", inverses.iter().format("\n"));
    }
}

#[test]
fn swizzled_and_padded_layouts_have_an_inverse_in_any_spelling() {
    let (mut asked, mut missed) = (0, Vec::new());
    for map in seeds(30).flat_map(|seed| spellings(seed, false)) {
        asked += 1;
        let Ok(inverse) = Solver::default().inverse(&map) else {
            missed.push(map.to_string());
            continue;
        };
        let inverse = inverse.unwrap();
        for (point, value) in graph(&map) {
            let back = image(&inverse, &Point::of_dims(value.iter().map(|x| *x as i64).collect()));
            assert_eq!(back, Some(point.dims.iter().map(|x| i128::from(*x)).collect()), "{map} {inverse}");
        }
    }
    assert!(missed.len() * 100 <= asked * 2, "{} of {asked}: {}", missed.len(), missed.iter().format("\n"));
}

#[test]
fn simplify_keeps_digits_and_restores_them() {
    let (t, [d, m]) = (Expr::dim(0), ["D", "M"].map(|name| Expr::Param(Param::new(name))));
    let simplified = |expr: &Expr, shape: Range| {
        let domain = Set::of_shape(Space::new(1, 0).unwrap(), &[shape]).unwrap();
        Solver::default().simplify_expr(expr, &domain).to_string()
    };
    let transposed = t.modulo(4).unwrap().times(32).unwrap().plus(t.floordiv(4).unwrap()).unwrap();
    for spelling in [flattened(&transposed), transposed] {
        assert_eq!(simplified(&spelling, Range::new(0, 128)), "(d0 mod 4) * 32 + d0 floordiv 4");
    }
    let digit = t.modulo(d.times(&m).unwrap()).unwrap().floordiv(&d).unwrap().modulo(&m).unwrap();
    assert_eq!(simplified(&digit, Range::default()), "(d0 floordiv D) mod M");
}
