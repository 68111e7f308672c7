//! `diff` on kernels with dynamic sizes that were tiled and then unrolled twice, as `affine-loop-unroll` leaves them.

use std::fmt::Write;

use affine_ls::internals::{DiffQuery, Request, Verdict, diff};
use divan::Bencher;
use divan::counter::ItemsCount;

/// The two factors multiply: the bodies have 4, 36 and 400 copies.
const FACTORS: [usize; 3] = [2, 6, 20];
const TILE: usize = 512;

fn main() {
    divan::main();
}

/// One statement at `(%i, j)`. `#` makes the names of each copy its own.
type Statement = fn(&str) -> String;

fn product(j: &str) -> String {
    format!(
        "%a_# = affine.load %a[%i, %k] : $T\n%b_# = affine.load %b[%k, {j}] : $T\n%c_# = affine.load %c[%i, {j}] : $T
%p_# = arith.mulf %a_#, %b_# : f64\n%s_# = arith.addf %c_#, %p_# : f64\naffine.store %s_#, %c[%i, {j}] : $T\n"
    )
}

fn stencil(j: &str) -> String {
    format!(
        "%a_# = affine.load %c[%i, {j}] : $T\n%b_# = affine.load %c[%i + 1, {j}] : $T\n%c_# = affine.load %c[%i, {j} + 1] : $T
%p_# = arith.addf %a_#, %b_# : f64\n%s_# = arith.addf %p_#, %c_# : f64\naffine.store %s_#, %c[%i, {j}] : $T\n"
    )
}

fn function(inner: &str) -> String {
    let text = format!(
        "func.func @f(%a: $T, %b: $T, %c: $T) {{\n%c0 = arith.constant 0 : index\n%n = memref.dim %a, %c0 : $T
affine.for %k = 0 to %n {{\naffine.for %i = 0 to %n {{\n{inner}}}\n}}\nreturn\n}}\n"
    );
    text.replace("$T", "memref<?x?xf64>")
}

fn plain(statement: Statement) -> String {
    function(&format!("affine.for %j = 0 to %n {{\n{}}}\n", statement("%j").replace('#', "")))
}

/// In each tile, a loop with `factor^2` copies, and the two that finish what it leaves.
fn transformed(statement: Statement, factor: usize) -> String {
    let mut text = format!("affine.for %t = 0 to %n step {TILE} {{\n");
    let _ = writeln!(text, "%length = affine.min affine_map<(t)[n] -> (n - t, {TILE})>(%t)[%n]");
    let mut start = "0".to_owned();
    for copies in [factor * factor, factor, 1] {
        let end = format!("affine_map<()[l] -> (l floordiv {copies} * {copies})>()[%length]");
        let _ = writeln!(text, "affine.for %j = {start} to {end} step {copies} {{");
        (0..copies).for_each(|copy| {
            text += &statement(&format!("%t + %j + {copy}")).replace('#', &copy.to_string())
        });
        text += "}\n";
        start = end;
    }
    function(&(text + "}\n"))
}

fn compare(bencher: Bencher, statement: Statement, factor: usize) {
    let (before, after) = (plain(statement), transformed(statement, factor));
    bencher.counter(ItemsCount::new(after.lines().count())).bench(|| {
        let rows = diff(&before, &after, &DiffQuery::default(), &Request::default());
        assert_eq!(rows[0].verdict, Verdict::Equal, "{:?}", rows[0].message);
    });
}

#[divan::bench(args = FACTORS, sample_count = 5)]
fn matrix_product(bencher: Bencher, factor: usize) {
    compare(bencher, product, factor);
}

#[divan::bench(args = FACTORS, sample_count = 5)]
fn stencil_in_place(bencher: Bencher, factor: usize) {
    compare(bencher, stencil, factor);
}
