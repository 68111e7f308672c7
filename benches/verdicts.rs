//! Every verdict on a function with many accesses to one buffer.

use affine_ls::internals::analysis::Subject;
use affine_ls::internals::{Effort, FileKind, Request, open};
use divan::Bencher;
use itertools::Itertools;

const ACCESSES: [usize; 2] = [2_000, 20_000];
const BUFFER: &str = "memref<64x100000xf32>";

fn main() {
    divan::main();
}

/// A parallel loop around a serial one, whose body has a load and a store for each `n`.
fn function(accesses: usize, body: impl Fn(usize) -> String) -> String {
    let body = (0..accesses / 2).map(body).join("\n");
    format!(
        "func.func @f(%a: {BUFFER}) {{\naffine.parallel (%i) = (0) to (2) {{\naffine.for %j = 0 to 4 {{\n{body}\n}}\n}}\nreturn\n}}\n"
    )
}

fn copy(n: usize, from: &str, to: &str) -> String {
    format!("%x{n} = affine.load %a[{from}] : {BUFFER}\naffine.store %x{n}, %a[{to}] : {BUFFER}")
}

/// `analyze` and then `check`. `outer` is the verdict that the two outermost loops have to get.
fn judge(bencher: Bencher, text: &str, outer: [Option<bool>; 2]) {
    bencher.bench(|| {
        let (document, request) = (open(FileKind::Mlir, text), Request::default());
        let rows = document.analyze(&request).expect("a .mlir file");
        let loops = rows
            .iter()
            .filter_map(|row| if let Subject::Loop(row) = &row.subject { Some(row.parallel) } else { None });
        assert_eq!(loops.take(2).collect_vec(), outer);
        document.diagnostics(Effort::Full, &request)
    });
}

/// The accesses differ in their constants, and interleave.
#[divan::bench(args = ACCESSES, sample_count = 5)]
fn unrolled(bencher: Bencher, accesses: usize) {
    let at = |n: usize| format!("%i, %j * {accesses} + {n}");
    judge(bencher, &function(accesses, |n| copy(n, &at(2 * n), &at(2 * n + 1))), [Some(true); 2]);
}

/// The same, but the last store reaches into the next iteration.
#[divan::bench(args = ACCESSES, sample_count = 5)]
fn unrolled_with_one_dependence(bencher: Bencher, accesses: usize) {
    let at = |n: usize| format!("%i, %j * {accesses} + {}", if n + 1 == accesses { n + 778 } else { n });
    judge(bencher, &function(accesses, |n| copy(n, &at(2 * n), &at(2 * n + 1))), [Some(true), Some(false)]);
}

/// Each pair of accesses has a loop of its own.
#[divan::bench(args = ACCESSES, sample_count = 5)]
fn many_loops(bencher: Bencher, accesses: usize) {
    let at = |n: usize| format!("%i * 4 + %j, %k + {}", n * 8);
    let body = |n| format!("affine.for %k = 0 to {} {{\n{}\n}}", 2 + n % 7, copy(n, &at(n), &at(n)));
    judge(bencher, &function(accesses, body), [Some(true); 2]);
}

/// No two accesses have the same factors, and all their ranges overlap. The inner loop outruns its budget, and
/// with 20,000 accesses the outer one does too.
#[divan::bench(args = ACCESSES, sample_count = 5)]
fn all_different(bencher: Bencher, accesses: usize) {
    let at = |n: usize| format!("%i, (%j * {}) mod 20000 * 4 + %j", 5 * n + 1);
    let outer = (accesses == ACCESSES[0]).then_some(true);
    judge(bencher, &function(accesses, |n| copy(n, &at(2 * n), &at(2 * n + 1))), [outer, None]);
}
