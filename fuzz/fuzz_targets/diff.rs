//! No pair of `.mlir` texts makes `diff` panic or hang, and no text differs from itself.
#![no_main]

use affine_ls::internals::{DiffQuery, Request, Verdict, diff};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (before, after) = text.split_once("// AFTER\n").unwrap_or((text, text));
    let rows = diff(before, after, &DiffQuery { function: None, reproducer: true }, &Request::default());
    assert!(before != after || rows.iter().all(|row| row.verdict != Verdict::Differs));
});
