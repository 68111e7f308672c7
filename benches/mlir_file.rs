//! Opening, checking and editing a large `.mlir` file, at one and ten times its size.
//!
//! A keystroke is an edit and the diagnostics that an editor gets for it at once, on a file that has been
//! checked in full and edited at that place before. With `MLIR_FILE=path`, the `one_function` benchmarks use that file instead of their own.

use std::fmt::Write;

use affine_ls::internals::{Document, Effort, FileKind, Request, Span, TextEdit, open};
use divan::counter::BytesCount;
use divan::{AllocProfiler, Bencher};

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

const LINES: [usize; 2] = [14_000, 140_000];

fn main() {
    divan::main();
}

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, n| {
        let _ = writeln!(text, "{}", piece(n));
        text
    })
}

/// Eleven lines that use `#row{alias}`.
fn tiled_copy(n: usize, alias: usize) -> String {
    format!(
        "  %view{n} = memref.subview %from[{skip}, 0] [64, 4096] [1, 1] : memref<128x4096xf32> to memref<64x4096xf32, strided<[4096, 1], offset: {offset}>>
  affine.for %tile = 0 to 8 {{
    affine.for %i = 0 to 8 {{
      %row = affine.apply #row{alias}(%tile, %i)
      %half = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%row)
      %x = affine.load %view{n}[%row mod 64, %half mod 4096] : memref<64x4096xf32, strided<[4096, 1], offset: {offset}>>
      %y = arith.mulf %x, %x : f32
      %z = arith.addf %x, %y : f32
      affine.store %z, %to[%tile * 8 + %i] : memref<64xf32>
    }}
  }}",
        skip = n % 64,
        offset = n % 64 * 4096,
    )
}

fn alias(n: usize) -> String {
    format!("#row{n} = affine_map<(d0, d1) -> (d0 * {} + d1)>", n + 8)
}

fn function(n: usize, body: &str) -> String {
    format!("func.func @copy{n}(%from: memref<128x4096xf32>, %to: memref<64xf32>) {{\n{body}\n  return\n}}")
}

fn many_functions(lines: usize) -> String {
    repeated(lines / 15, alias) + &repeated(lines / 15, |n| function(n, &tiled_copy(n, n)))
}

fn one_function(lines: usize) -> String {
    match std::env::var("MLIR_FILE") {
        Ok(path) => std::fs::read_to_string(path).expect("MLIR_FILE names a text file"),
        Err(_) => repeated(16, alias) + &function(0, &repeated(lines / 11, |n| tiled_copy(n, n % 16))),
    }
}

/// As the server asks.
fn request() -> Request {
    Request { most_per_code: Some(101), ..Request::default() }
}

fn checked(text: &str) -> Document {
    let document = open(FileKind::Mlir, text);
    document.diagnostics(Effort::Quick, &request());
    document.diagnostics(Effort::Full, &request());
    document.text();
    document
}

/// The offset of the first `text` in the second half of the file.
fn in_the_middle(file: &str, text: &str) -> usize {
    let half = file.floor_char_boundary(file.len() / 2);
    half + file[half..].find(text).expect("the file holds it")
}

fn keystroke(bencher: Bencher, text: &str, offset: usize, typed: &str) {
    let (request, edit) = (request(), TextEdit::insert(offset, typed));
    let document = checked(text).edited(&TextEdit::insert(offset, ""));
    document.diagnostics(Effort::Full, &request);
    bencher.bench(|| document.edited(&edit).diagnostics(Effort::Quick, &request));
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_check(bencher: Bencher, lines: usize) {
    let (text, request) = (many_functions(lines), Request::default());
    let check = || open(FileKind::Mlir, &text).diagnostics(Effort::Full, &request);
    bencher.counter(BytesCount::of_str(&text)).bench(check);
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_open_and_hover(bencher: Bencher, lines: usize) {
    let (text, request) = (many_functions(lines), request());
    let offset = in_the_middle(&text, "%half");
    bencher.bench(|| open(FileKind::Mlir, &text).hover(offset, &request).expect("a hover"));
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_keystroke(bencher: Bencher, lines: usize) {
    let text = many_functions(lines);
    keystroke(bencher, &text, in_the_middle(&text, "floordiv"), "*");
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_keystroke_in_an_alias(bencher: Bencher, lines: usize) {
    let text = many_functions(lines);
    keystroke(bencher, &text, text.find(" + d1").expect("an alias"), "0000");
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_keystroke_that_adds_an_alias(bencher: Bencher, lines: usize) {
    keystroke(bencher, &many_functions(lines), 0, "#new = affine_map<(d0) -> (d0)>\n");
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_opened_comment(bencher: Bencher, lines: usize) {
    let text = many_functions(lines);
    keystroke(bencher, &text, text.find("func.func").expect("a function"), "//");
}

#[divan::bench(args = LINES, max_time = 3)]
fn many_functions_opened_bracket(bencher: Bencher, lines: usize) {
    let text = many_functions(lines);
    keystroke(bencher, &text, text.find("affine.for").expect("a loop"), "({\"");
}

#[divan::bench(args = LINES, max_time = 3)]
fn equal_aliases_keystroke(bencher: Bencher, lines: usize) {
    let aliases = repeated(lines / 15, |n| format!("#row{n} = affine_map<(d0, d1) -> (d0 * 8 + d1)>"));
    let text = aliases + &repeated(lines / 15, |n| function(n, &tiled_copy(n, n)));
    keystroke(bencher, &text, in_the_middle(&text, "floordiv"), "*");
}

#[divan::bench(args = LINES, max_time = 3)]
fn one_function_check(bencher: Bencher, lines: usize) {
    let (text, request) = (one_function(lines), Request::default());
    let check = || open(FileKind::Mlir, &text).diagnostics(Effort::Full, &request);
    bencher.counter(BytesCount::of_str(&text)).bench(check);
}

#[divan::bench(args = LINES, max_time = 3)]
fn one_function_keystroke(bencher: Bencher, lines: usize) {
    let text = one_function(lines);
    keystroke(bencher, &text, in_the_middle(&text, " = affine.apply"), "x");
}

#[divan::bench(args = LINES, max_time = 3)]
fn one_function_hover(bencher: Bencher, lines: usize) {
    let text = one_function(lines);
    let (document, request, offset) =
        (checked(&text), request(), in_the_middle(&text, " = affine.apply") - 1);
    bencher.bench(|| document.hover(offset, &request).expect("a hover"));
}

#[divan::bench(args = LINES, max_time = 3)]
fn one_function_inlay_hints(bencher: Bencher, lines: usize) {
    let text = one_function(lines);
    let (document, request, start) = (checked(&text), request(), in_the_middle(&text, " = affine.apply"));
    bencher.bench(|| document.inlay_hints(Span::new(start, start + 5000), &request));
}

/// Divan's `max alloc` is the figure: it stays within a few times the file's size.
#[divan::bench(args = [10, 98], sample_count = 1)]
fn requests_beside_megabytes_of_literal(bencher: Bencher, megabytes: usize) {
    let rows = megabytes * 1_000_000 / "[1, 0, 3, 4], ".len();
    let (shape, data) = (format!("tensor<{}x4xi32>", rows + 1), "[1, 0, 3, 4], ".repeat(rows));
    let body = format!(
        "  %table = arith.constant dense<[{data}[1, 0, 3, 4]]> : {shape}
  %row = tensor.extract_slice %table[0, 0] [1, 4] [1, 1] : {shape} to tensor<4xi32>"
    );
    let (text, request) = (function(0, &body), request());
    let offsets = ["%table", "arith.constant", "%row", "tensor.extract"]
        .map(|name| text.find(name).expect("it is there"));
    bencher.counter(BytesCount::of_str(&text)).bench(|| {
        let document = checked(&text);
        for offset in offsets {
            document.hover(offset, &request);
            document.refactorings(Span::empty_at(offset), &request);
            document.completions(offset + 1, &request);
        }
        document.inlay_hints(Span::new(0, text.len()), &request)
    });
}
