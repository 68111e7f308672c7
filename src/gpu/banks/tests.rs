use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::affine::{Op, Point, Range, Space};

/// Sums and xors of digits of the lane and of one further dim.
fn random_access(random: &mut fastrand::Rng) -> (Map, [i64; 2]) {
    let is_linear = random.bool();
    let size = |random: &mut fastrand::Rng| if is_linear { 1 << random.u32(0..6) } else { random.i64(1..40) };
    let mut element = Expr::Const(0);
    for _ in 0..random.usize(1..5) {
        let digit = Expr::dim(random.usize(..2)).floordiv(size(random).min(8)).unwrap();
        let digit = if random.bool() { digit.modulo(size(random)).unwrap() } else { digit };
        let op = if is_linear || random.usize(..4) == 0 { Op::Xor } else { Op::Add };
        element = Expr::binary(op, element, digit.times(size(random)).unwrap()).unwrap();
    }
    let extents = if is_linear { [64, 16] } else { [random.i64(1..100), random.i64(1..24)] };
    let map = Map::new(Space::new(2, 0).unwrap(), vec![element]).unwrap();
    (map.on_shape(&extents.map(|extent| Range::new(0, extent))).unwrap(), extents)
}

#[test]
fn the_shortcuts_give_what_counting_every_byte_gives() {
    let (mut random, solver) = (fastrand::Rng::with_seed(16), Solver::default());
    for _ in 0..60 {
        let (access, extents) = random_access(&mut random);
        let bytes = 1 << random.u32(0..4);
        let widths = Widths::new(bytes, (1 << random.u32(0..4)).min(16 / bytes)).unwrap();
        let (mut words, mut sectors) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for (lane, step) in itertools::iproduct!(0..extents[0], 0..extents[1]) {
            let start = access.evaluate(&Point::of_dims(vec![lane, step])).unwrap()[0] as i64 * bytes;
            let group = lane / [32, 32, 16, 0, 8][widths.lane_bytes() as usize / 4];
            for byte in start..start + widths.lane_bytes() {
                words.entry((step, group, byte / 4 % 32)).or_default().insert(byte / 4);
                sectors.entry((step, lane / 32)).or_default().insert(byte / 32);
            }
        }
        let degree = worst_conflict(&access, widths, &solver).unwrap().degree();
        assert_eq!(Some(degree), words.values().map(BTreeSet::len).max(), "{access} {widths:?}");
        let most = most_sectors(&access, widths, &solver).ok();
        assert_eq!(most, sectors.values().map(BTreeSet::len).max(), "{access} {widths:?}");
    }
}
