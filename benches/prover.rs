//! The median and the worst time of one question, from its text to its printed answer.
//!
//! The questions are about generated layouts. `AFFINE_LS_QUESTIONS` may name a file with a `show` on each line
//! to time instead.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use affine_ls::affine::{Expr, Map, Op, Range, Space};
use affine_ls::internals::{FileKind, Request, open};
use affine_ls::solve::Solver;
use fastrand::Rng;

const RUNS: usize = 3;

fn main() -> std::io::Result<()> {
    let questions = match std::env::var_os("AFFINE_LS_QUESTIONS") {
        Some(path) => std::fs::read_to_string(path)?.lines().map(str::to_owned).collect(),
        None => (0..300).flat_map(questions).collect::<Vec<_>>(),
    };
    let mut times: BTreeMap<&str, Vec<Duration>> = BTreeMap::new();
    for question in &questions {
        times.entry(kind(question)).or_default().extend((0..RUNS).map(|_| time(question)).min());
    }
    println!("{:16} {:>6} {:>10} {:>10}", "question", "count", "median", "worst");
    times.into_iter().for_each(|(kind, times)| report(kind, times));
    swizzled_tile();
    Ok(())
}

/// Questions about a swizzled tile of 128 x 128, put to the solver itself.
fn swizzled_tile() {
    let (row, column) = (Expr::dim(0), Expr::dim(1));
    let tile = |offset: affine_ls::affine::Result<Expr>| {
        let shape = [Range::new(0, 128), Range::new(0, 128)];
        offset.and_then(|offset| Map::new(Space::new(2, 0)?, vec![offset])?.on_shape(&shape)).unwrap()
    };
    let by_offset = tile((|| {
        let offset = row.times(128)?.plus(&column)?;
        Expr::binary(Op::Xor, offset.clone(), offset.floordiv(128)?.modulo(8)?.times(8)?)
    })());
    let by_chunk = tile((|| {
        let chunk = Expr::binary(Op::Xor, column.floordiv(8)?, row.modulo(8)?)?;
        row.times(128)?.plus(chunk.times(8)?)?.plus(column.modulo(8)?)
    })());
    let solver = Solver::default();
    let questions: [(&str, &dyn Fn() -> bool); 2] = [
        ("swizzle ==", &|| solver.equal(&by_offset, &by_chunk) == Ok(true)),
        ("swizzle inverse", &|| matches!(solver.inverse(&by_offset), Ok(Some(_)))),
    ];
    for (kind, is_answered) in questions {
        let time = |_| {
            let start = Instant::now();
            assert!(is_answered(), "{kind}");
            start.elapsed()
        };
        report(kind, (0..1000).map(time).collect());
    }
}

fn report(kind: &str, mut times: Vec<Duration>) {
    times.sort();
    let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
    println!("{kind:16} {:6} {median:10.1?} {worst:10.1?}", times.len());
}

fn time(question: &str) -> Duration {
    let start = Instant::now();
    let shown = open(FileKind::Affine, question).shown(&Request::default());
    let elapsed = start.elapsed();
    assert!(shown.iter().any(|answer| answer.value.is_ok()), "{question}: {shown:?}");
    elapsed
}

/// `==`, or the last method that is called.
fn kind(question: &str) -> &str {
    let method = question
        .rsplit_once(").")
        .or(question.rsplit_once(">."))
        .and_then(|(_, call)| call.split('(').next());
    method.filter(|_| !question.contains(" == affine_")).unwrap_or("==")
}

fn questions(seed: u64) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let extents: Vec<i64> = (0..3).map(|_| 4 << rng.u8(..9)).collect();
    let domain = format!(".on({extents:?})");
    let layout = map(&layout(&mut rng, &extents));
    let flat = format!("((i * {} + j) * {} + k)", extents[1], extents[2]);
    let tile = rng.i64(2..200);
    let retiled = format!("(({flat} floordiv {tile}) * {tile} + {flat} mod {tile})");
    let period = rng.u32(100_000..10_000_000);
    let needle = format!("((i + {}) mod {period}) floordiv {}", rng.u32(..period), period - 1);
    let reshaped = map(&[format!("({retiled} floordiv {}) mod {} + {needle}", extents[2], extents[1])]);
    let mut questions =
        ["bounds", "isInjective", "collision", "inverse"].map(|m| format!("{layout}{domain}.{m}()")).to_vec();
    questions.extend([
        format!("{reshaped}{domain} == {}", map(&["j".to_owned()])),
        format!(
            "{reshaped}.counterexample({})",
            map(&[format!("(j + k floordiv {}) mod {}", extents[2], extents[1])])
        ),
        format!("{reshaped}{domain}.simplify()"),
    ]);
    questions.into_iter().map(|question| format!("show {question}")).collect()
}

/// Splits the dims into digits, shuffles those, and joins some again, at times with a stride that is one off.
fn layout(rng: &mut Rng, extents: &[i64]) -> Vec<String> {
    let mut digits = Vec::new();
    for (name, extent) in ["i", "j", "k"].into_iter().zip(extents) {
        let tile = 2 << rng.u8(..2);
        digits.extend([
            (format!("{name} floordiv {tile}"), extent / tile),
            (format!("{name} mod {tile}"), tile),
        ]);
    }
    rng.shuffle(&mut digits);
    let group = rng.usize(2..=digits.len());
    let mut join = |digits: &[(String, i64)]| {
        digits.iter().fold("0".to_owned(), |high, (low, extent)| {
            format!("({high}) * {} + {low}", extent + [-1, 0, 0, 0, 0, 0, 1][rng.usize(..7)])
        })
    };
    digits.chunks(group).map(&mut join).collect()
}

fn map(results: &[String]) -> String {
    format!("affine_map<(i, j, k) -> ({})>", results.join(", "))
}
