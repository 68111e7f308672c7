//! Editing a large `.affine` file, at one and ten times its size.
//!
//! A keystroke is an edit and the diagnostics that an editor gets for it at once, on a file that has been checked in full.

use std::fmt::Write;

use affine_ls::internals::{Document, Effort, FileKind, Request, Span, TextEdit, open};
use divan::{AllocProfiler, Bencher};

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

const SIZES: [usize; 2] = [10_000, 100_000];

fn main() {
    divan::main();
}

fn file(head: &str, maps: usize, map: impl Fn(usize) -> String) -> String {
    (0..maps).fold(head.to_owned(), |mut text, i| {
        let _ = writeln!(text, "#map{i} = {}", map(i));
        text
    })
}

fn distinct(maps: usize) -> String {
    file("", maps, |i| {
        format!("affine_map<(i, j) -> (i * {} + j floordiv {}, j mod {1})>", i + 2, i % 61 + 2)
    })
}

/// As the server asks.
fn request() -> Request {
    Request { most_per_code: Some(101), ..Request::default() }
}

fn checked(text: &str) -> Document {
    let document = open(FileKind::Affine, text);
    document.diagnostics(Effort::Full, &request());
    document
}

/// The offset after the first `text` in the second half of the file.
fn in_the_middle(file: &str, text: &str) -> usize {
    let half = file.len() / 2;
    half + file[half..].find(text).map_or(0, |at| at + text.len())
}

fn edit(bencher: Bencher, text: &str, edit: TextEdit, effort: Effort) {
    let (document, request) = (checked(text), request());
    bencher.bench_local(|| document.edited(&edit).diagnostics(effort, &request));
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn open_and_check(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    bencher.bench_local(|| checked(&text));
}

#[divan::bench(args = SIZES)]
fn keystroke(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    edit(bencher, &text, TextEdit::insert(in_the_middle(&text, "i * "), "1"), Effort::Quick);
}

#[divan::bench(args = SIZES)]
fn keystroke_that_starts_a_statement(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    edit(bencher, &text, TextEdit::insert(in_the_middle(&text, "\n"), "#new = 1\n"), Effort::Quick);
}

#[divan::bench(args = SIZES)]
fn keystroke_with_every_proof(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    edit(bencher, &text, TextEdit::insert(in_the_middle(&text, "i * "), "1"), Effort::Full);
}

#[divan::bench(args = SIZES)]
fn keystroke_in_a_misspelt_name(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    edit(bencher, &text, TextEdit::insert(text.len(), "show #mpa123"), Effort::Quick);
}

#[divan::bench(args = SIZES)]
fn keystroke_in_a_func(bencher: Bencher, maps: usize) {
    let head = "param T = 4\nf(x) = x + 1\noutput f(8)\n";
    let text = file(head, maps, |i| format!("affine_map<(i) -> (i * T + {i})>"));
    edit(bencher, &text, TextEdit::insert(head.find('1').unwrap_or(0), "1"), Effort::Quick);
}

#[divan::bench(args = SIZES)]
fn keystroke_in_the_first_of_equal_maps(bencher: Bencher, maps: usize) {
    let text = file("", maps, |_| "affine_map<(i) -> (i * 2)>".into());
    edit(bencher, &text, TextEdit::insert(text.find('2').unwrap_or(0), "1"), Effort::Quick);
}

#[divan::bench(args = SIZES)]
fn hover(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    let (document, offset) = (checked(&text), in_the_middle(&text, "#ma"));
    bencher.bench_local(|| document.hover(offset, &request()));
}

#[divan::bench(args = SIZES)]
fn bracket_opened_near_the_top(bencher: Bencher, maps: usize) {
    let text = distinct(maps);
    edit(bencher, &text, TextEdit::insert(text.find("i * ").unwrap_or(0), "("), Effort::Quick);
}

#[divan::bench(args = SIZES)]
fn comment_opened_near_the_top(bencher: Bencher, maps: usize) {
    edit(bencher, &distinct(maps), TextEdit::insert(0, "/*"), Effort::Quick);
}

#[divan::bench(args = SIZES, sample_count = 10)]
fn edit_to_a_name_that_everything_uses(bencher: Bencher, maps: usize) {
    let head = "#base = affine_map<(i) -> (i * 2)>\n";
    let text = file(head, maps, |i| format!("#base.compose(affine_map<(i) -> (i + {i})>)"));
    let factor = head.find('2').unwrap_or(0);
    edit(bencher, &text, TextEdit::replace(Span::new(factor, factor + 1), "3"), Effort::Quick);
}

/// Each is spelled in its own way.
#[divan::bench(args = SIZES, sample_count = 3)]
fn maps_that_are_all_equal(bencher: Bencher, maps: usize) {
    let text = file("", maps, |i| format!("affine_map<(i) -> ((i floordiv {0}) * {0} + i mod {0})>", i + 2));
    bencher.bench_local(|| checked(&text));
}

/// Each is the identity, except at 1,000,003.
#[divan::bench(args = SIZES, sample_count = 3)]
fn maps_that_differ_at_one_point(bencher: Bencher, maps: usize) {
    let needle = "max(0, min(i - 1000002, 1000004 - i))";
    let text = file("", maps, |i| format!("affine_map<(i) -> (i + {needle} * {})>", i + 2));
    bencher.bench_local(|| checked(&text));
}
