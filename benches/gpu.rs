//! Bank conflicts of a tile of 128 x 128 half-precision numbers, read 8 at a time down its columns.

use affine_ls::affine::Map;
use affine_ls::internals::{FileKind, Request, Widths, conflict_degree, open};
use affine_ls::solve::Solver;

fn main() {
    divan::main();
}

const TILES: [(&str, &str, usize); 3] = [
    ("swizzled", "S<3,3,4> o 0 o (128,128):(128,1)", 1),
    ("padded", "(128,128):(136,1)", 1),
    ("plain", "(128,128):(128,1)", 8),
];

fn access(tile: &str) -> Map {
    let source = format!("show {tile}.compose(affine_map<(lane, step) -> (lane, step * 8)>.on([128, 16]))");
    open(FileKind::Affine, &source).map_at(0, &Request::default()).expect("the access is a map").map
}

#[divan::bench(args = TILES.map(|(name, ..)| name))]
fn conflicts(bencher: divan::Bencher, name: &str) {
    let (_, tile, degree) = TILES.into_iter().find(|(own, ..)| *own == name).expect("a tile has that name");
    let (access, widths, solver) =
        (access(tile), Widths::new(2, 8).expect("16 bytes are one vector"), Solver::default());
    assert_eq!(conflict_degree(&access, widths, &solver), Ok(degree));
    bencher.bench(|| conflict_degree(divan::black_box(&access), widths, &solver));
}
