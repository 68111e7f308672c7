//! All the diagnostics of a pipeline, from its text: at several image sizes, and at several lengths.

use std::fmt::Write;

use affine_ls::internals::{Effort, FileKind, LoweringForm, Request, open};
use divan::Bencher;

fn main() {
    divan::main();
}

fn check(bencher: Bencher, text: &str) {
    let request = Request::default();
    bencher.bench_local(|| open(FileKind::Affine, text).diagnostics(Effort::Full, &request));
}

fn blur_text(size: usize) -> String {
    format!(
        "input src({0}, {0})
         blur_x(x, y) = (src(x, y) + src(x + 1, y) + src(x + 2, y)) / 3
         blur_y(x, y) = (blur_x(x, y) + blur_x(x, y + 1) + blur_x(x, y + 2)) / 3
         output blur_y({size}, {size})
         blur_y.tile(x, y, xo, yo, xi, yi, 256, 32).vectorize(xi, 8).parallel(yo)
         blur_x.compute_at(blur_y, xo).vectorize(x, 8)\n",
        size + 2
    )
}

/// Each func is a five-point stencil of the one before, and `schedule` gives the directives of all but the last.
fn stencils(count: usize, schedule: impl Fn(usize) -> String) -> String {
    let mut text = format!("input f0({0}..{1}, {0}..{1})\n", -(count as i64), 4096 + count);
    for i in 1..=count {
        let _ = writeln!(
            text,
            "f{i}(x, y) = f{0}(x, y) + f{0}(x - 1, y) + f{0}(x + 1, y) + f{0}(x, y - 1) + f{0}(x, y + 1)",
            i - 1
        );
    }
    let _ = writeln!(
        text,
        "output f{count}(4096, 4096)\nf{count}.tile(x, y, xo, yo, xi, yi, 256, 32).vectorize(xi, 8).parallel(yo)"
    );
    (1..count).fold(text, |text, i| text + &format!("f{i}.{}\n", schedule(i)))
}

#[divan::bench(args = [512, 4096, 1_000_000])]
fn blur(bencher: Bencher, size: usize) {
    check(bencher, &blur_text(size));
}

#[divan::bench(args = [100, 1000], sample_count = 20)]
fn stencils_at_root(bencher: Bencher, count: usize) {
    check(
        bencher,
        &stencils(count, |_| "compute_root().tile(x, y, xi, yi, 64, 8).vectorize(xi, 8).parallel(y)".into()),
    );
}

#[divan::bench(args = [100, 1000], sample_count = 20)]
fn stencils_in_tiles(bencher: Bencher, count: usize) {
    check(bencher, &stencils(count, |_| format!("compute_at(f{count}, xo).vectorize(x, 8)")));
}

#[divan::bench(args = [100, 1000], sample_count = 20)]
fn stencils_sliding(bencher: Bencher, count: usize) {
    check(
        bencher,
        &stencils(count, |_| format!("store_at(f{count}, xo).compute_at(f{count}, yi).vectorize(x, 8)")),
    );
}

#[divan::bench(args = [100, 1000], sample_count = 20)]
fn stencils_nested(bencher: Bencher, count: usize) {
    check(
        bencher,
        &stencils(count, |i| {
            format!("compute_at(f{}, {}).vectorize(x, 8)", i + 1, if i + 1 == count { "xo" } else { "y" })
        }),
    );
}

/// A wrong schedule, which the prover has to show wrong.
#[divan::bench(args = [64, 4096, 1_000_000])]
fn changed_result(bencher: Bencher, size: usize) {
    let text = format!(
        "input src\nrdom r(0, {size}, 0, {size})\nf(x, y) = 0\nf(x, y) = f(x, y) * 3 + src(x + r.x, y + r.y)
         output f({size}, {size})\nf.update().tile(x, y, xi, yi, 8, 8).fuse(r.y, r.x, t)\n"
    );
    check(bencher, &text);
}

#[divan::bench(args = [512, 4096])]
fn hover(bencher: Bencher, size: usize) {
    let (text, request) = (blur_text(size), Request::default());
    let (document, offset) = (open(FileKind::Affine, &text), text.find("blur_x").unwrap_or(0));
    bencher.bench_local(|| document.hover(offset, &request));
}

#[divan::bench(sample_count = 5)]
fn stores(bencher: Bencher) {
    let (document, request) = (open(FileKind::Affine, &blur_text(1024)), Request::default());
    bencher.bench_local(|| document.lower(None, LoweringForm::Stores, &mut std::io::sink(), &request));
}
