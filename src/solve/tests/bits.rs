//! Matrices over GF(2), and the maps that are read as such.

use fastrand::Rng;
use itertools::Itertools;

use super::generate::Generator;
use super::{graph, image, seeds};
use crate::affine::{Expr, Map, Op, Point, Range, Space};
use crate::solve::{BitMatrix, Solver};

fn widths(rng: &mut Rng, most: u32) -> Vec<u32> {
    (0..rng.usize(1..3)).map(|_| rng.u32(0..=most)).collect()
}

/// Most columns have one bit, as in real layouts.
fn matrix(rng: &mut Rng, inputs: &[u32], outputs: &[u32]) -> BitMatrix {
    let mut column = |_| {
        let value = |bits: &u32| rng.i64(0..1 << bits) & if rng.bool() { -1 } else { 1 << rng.u32(..=bits) };
        outputs.iter().map(value).collect()
    };
    let bases = inputs.iter().map(|bits| (0..*bits).map(&mut column).collect()).collect_vec();
    BitMatrix::from_bases(&bases, outputs).unwrap()
}

fn as_map(matrix: &BitMatrix) -> Map {
    matrix.to_map(Space::new(matrix.input_bits().len(), 0).unwrap()).unwrap()
}

#[test]
fn matrices_agree_with_enumeration() {
    for mut rng in seeds(200).map(Rng::with_seed) {
        let [a, b, c] = [(); 3].map(|()| widths(&mut rng, 3));
        let (inner, outer) = (matrix(&mut rng, &a, &b), matrix(&mut rng, &b, &c));
        let (both, back, graph) = (outer.compose(&inner).unwrap(), inner.inverse(), graph(&as_map(&inner)));
        for (point, value) in &graph {
            let there = inner.apply(&point.dims).unwrap();
            assert_eq!(there.iter().map(|x| i128::from(*x)).collect_vec(), *value, "{inner:?}");
            assert_eq!(both.apply(&point.dims), outer.apply(&there), "{inner:?} {outer:?}");
            assert_eq!(inner.apply(&back.apply(&there).unwrap()), Some(there), "{inner:?}");
        }
        let images = graph.iter().map(|(_, image)| image).unique().count();
        assert_eq!(images, 1 << inner.rank(), "{inner:?}");
        assert_eq!(inner.is_injective(), images == graph.len(), "{inner:?}");
        assert_eq!(inner.is_surjective(), images == 1 << b.iter().sum::<u32>(), "{inner:?}");
        let repeat = graph.iter().skip(1).find(|(_, image)| *image == graph[0].1);
        assert_eq!(inner.first_collision(), repeat.map(|(point, _)| point.dims.clone()), "{inner:?}");
    }
}

/// Expressions with `xor`, mostly of powers of two, with some constants and carries.
fn swizzled(rng: &mut Rng, dims: usize, depth: usize) -> Expr {
    if depth == 0 {
        return Expr::dim(rng.usize(..dims));
    }
    let (a, b) = (swizzled(rng, dims, depth - 1), swizzled(rng, dims, depth / 2));
    let size = rng.choice([2, 2, 2, 4, 4, 4, 8, 8, 3]).unwrap();
    match rng.u8(..12) {
        0..3 => Expr::binary(Op::Xor, a, b),
        3 => Expr::binary(Op::Xor, a, rng.i64(-3..8).into()),
        4 | 5 => a.times(size * 2).and_then(|high| high.plus(b)),
        6 | 7 => a.floordiv(size),
        8 | 9 => a.modulo(size),
        10 => Expr::Const(rng.i64(0..9)).minus(a),
        _ => Expr::binary(rng.choice([Op::Min, Op::Max, Op::CeilDiv]).unwrap(), a, size.into()),
    }
    .unwrap()
}

#[test]
fn swizzles_agree_with_enumeration() {
    let (solver, mut linear) = (Solver::default(), 0);
    for mut rng in seeds(400).map(Rng::with_seed) {
        let mut shape = widths(&mut rng, 3).iter().map(|bits| Range::new(0, 1 << bits)).collect_vec();
        let is_box = rng.u8(..4) > 0;
        if !is_box {
            shape[0] = Range::new(rng.i64(-3..2), rng.choice([5, 6, 7]).unwrap());
        }
        let [a, b, c, d] = [3, 1, 2, 2].map(|depth| swizzled(&mut rng, shape.len(), depth));
        let results = vec![Expr::binary(Op::Xor, a, b).unwrap(), c];
        let map = Map::new(Space::new(shape.len(), 0).unwrap(), results).unwrap().on_shape(&shape).unwrap();
        let graph = graph(&map);

        let (first, other) = (map.sub_map(&[0]).unwrap(), map.with_results(vec![d]).unwrap());
        let differs = graph.iter().find(|(point, _)| image(&first, point) != image(&other, point));
        let witness = solver.counterexample(&first, &other).unwrap();
        assert_eq!(witness.is_some(), differs.is_some(), "{map} {other}");
        assert!(!is_box || witness.as_ref() == differs.map(|(point, _)| point), "{map} {other}");

        let counts = graph.iter().map(|(_, image)| image).counts();
        let ends = |at: usize| counts.keys().map(|image| image[at] as i64).minmax().into_option().unwrap();
        let bounds = [0, 1].map(ends).map(|(low, high)| Range::new(low, high + 1));
        let volume: usize = bounds.iter().map(|range| range.as_const().unwrap().count()).product();
        assert_eq!(solver.bounds(&map), Ok(Some(bounds.to_vec())), "{map}");
        assert_eq!(solver.is_surjective(&map, &bounds), Ok(counts.len() == volume), "{map}");
        assert_eq!(solver.max_collisions(&map), Ok(*counts.values().max().unwrap() as u128), "{map}");
        assert_eq!(solver.is_injective(&map), Ok(counts.len() == graph.len()), "{map}");
        if let Ok(Some(inverse)) = solver.inverse(&map) {
            let turned = super::graph(&inverse).into_iter().map(|(there, back)| {
                (
                    Point::of_dims(back.iter().map(|x| *x as i64).collect()),
                    there.dims.iter().map(|x| (*x).into()).collect(),
                )
            });
            assert_eq!(
                turned.sorted_by_key(|(point, _)| point.dims.clone()).collect_vec(),
                graph,
                "{map} {inverse}"
            );
        }

        let is_linear = is_box
            && graph.iter().cartesian_product(&graph).all(|((p, a), (q, b))| {
                let sum = Point::of_dims(p.dims.iter().zip(&q.dims).map(|(p, q)| p ^ q).collect());
                a.iter().all(|x| *x >= 0) && image(&map, &sum) == Some(vec![a[0] ^ b[0], a[1] ^ b[1]])
            });
        assert_eq!(solver.bit_matrix(&map).map(|matrix| matrix.is_some()), Ok(is_linear), "{map}");
        linear += usize::from(is_linear);
    }
    assert!(linear >= 40, "{linear}");
}

#[test]
fn a_matrix_is_read_back_from_any_spelling() {
    for mut generator in
        seeds(100).map(|seed| Generator { has_huge_constants: false, ..Generator::new(seed) })
    {
        let [inputs, outputs] = [(); 2].map(|()| widths(&mut generator.rng, 3));
        let matrix = matrix(&mut generator.rng, &inputs, &outputs);
        let map = as_map(&matrix);
        let results = map.results().iter().map(|result| generator.disguised(result).unwrap()).collect();
        let read = Solver::default().bit_matrix(&map.with_results(results).unwrap());
        assert_eq!(read.unwrap().unwrap().bases(), matrix.bases(), "{map}");
    }
}

#[test]
fn large_swizzles_need_few_steps() {
    let solver = Solver::default().with_budget(Solver::QUICK_BUDGET);
    let x = Expr::dim(0);
    let mask = x.floordiv(1 << 20).and_then(|high| high.modulo(1 << 10)?.times(1 << 15)).unwrap();
    let swizzle = Map::new(Space::new(1, 0).unwrap(), vec![Expr::binary(Op::Xor, x, mask).unwrap()]).unwrap();
    let shape = [Range::new(0, 1 << 40)];
    let tile = swizzle.on_shape(&shape).unwrap();
    let (inverse, identity) = (solver.inverse(&tile).unwrap().unwrap(), Map::identity(1).unwrap());
    assert_eq!(solver.is_bijective(&tile, &shape), Ok(true));
    assert_eq!(solver.equal(&inverse.without_domain().compose(&tile).unwrap(), &identity), Ok(true));
    let twice = swizzle.compose(&tile).unwrap();
    assert_eq!(solver.counterexample(&twice, &identity), Ok(Some(Point::of_dims(vec![1 << 25]))));
}
