//! A simplified map has the values of the original wherever that is defined, and costs no more.
#![no_main]

use affine_ls::affine::{Expr, Map, NoValue, Op, Point, Range, Space};
use affine_ls::solve::Solver;
use libfuzzer_sys::arbitrary::{Error, Result, Unstructured};

const DIMS: usize = 3;
const OPS: [Op; 10] = [Op::Add, Op::Add, Op::Mul, Op::FloorDiv, Op::CeilDiv, Op::Mod, Op::Mod, Op::Min, Op::Max, Op::Xor];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Unstructured::new(bytes)).unwrap_or(()));

fn check(input: &mut Unstructured) -> Result<()> {
    let (mut shape, mut values) = (Vec::new(), Vec::new());
    for _ in 0..=DIMS {
        let (start, extent) = (input.int_in_range(-8..=8)?, input.int_in_range(0..=200)?);
        let is_open = extent == 0;
        shape.push(if is_open { Range::default() } else { Range::new(start, start + extent) });
        values.push(if is_open { -1000..1000 } else { start..start + extent });
    }
    let result = expr(input, 5)?;
    let map = Space::new(DIMS, 1).and_then(|space| Map::new(space, vec![result])?.on_shape(&shape));
    let map = map.map_err(|_| Error::IncorrectFormat)?;
    let simple = Solver::default().simplify(&map);
    assert!(simple.cost() <= map.cost(), "{map} became {simple}");

    let mut state = 1u64;
    for round in 0..200 {
        let mut value = |range: &std::ops::Range<i64>| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let inside = range.start + (state >> 33) as i64 % (range.end - range.start);
            if round < 40 { [range.start, range.end - 1, inside][(state >> 20) as usize % 3] } else { inside }
        };
        let mut dims: Vec<i64> = values.iter().map(&mut value).collect();
        let point = Point { symbols: dims.split_off(DIMS), dims, params: Vec::new() };
        match (map.evaluate(&point), simple.evaluate(&point)) {
            (Err(_), _) | (_, Err(NoValue::Overflow)) => {}
            (expected, got) => assert_eq!(expected, got, "{map} became {simple}, at {point:?}"),
        }
    }
    Ok(())
}

fn expr(input: &mut Unstructured, depth: usize) -> Result<Expr> {
    let choice = input.int_in_range(0..=if depth == 0 { DIMS + 1 } else { DIMS + 1 + OPS.len() })?;
    let Some(&op) = choice.checked_sub(DIMS + 2).and_then(|index| OPS.get(index)) else {
        return Ok(if choice < DIMS { Expr::dim(choice) } else { factor(input, choice == DIMS)? });
    };
    let lhs = expr(input, depth - 1)?;
    let rhs = if op == Op::Mul || op.is_division() {
        let is_symbolic = input.ratio(1, 8)?;
        factor(input, is_symbolic)?
    } else {
        expr(input, depth - 1)?
    };
    Ok(Expr::affine(op, lhs.clone(), rhs).unwrap_or(lhs))
}

fn factor(input: &mut Unstructured, is_symbolic: bool) -> Result<Expr> {
    Ok(match input.int_in_range(0..=15)? {
        _ if is_symbolic => Expr::symbol(0),
        15 => Expr::Const(input.arbitrary()?),
        14 => Expr::Const(1 << input.int_in_range(0..=62)?),
        _ => Expr::Const(input.int_in_range(-8..=64)?),
    })
}
