//! `diff` on short pairs of functions.

mod logs;
mod meanings;
mod proofs;
mod refusals;

use crate::ide::{Comparison, DiffQuery, Request, diff};

/// A function with the constants `%c0` to `%c4` and `%c8` on its first line.
fn kernel(signature: &str, body: &str) -> String {
    let constants = [0, 1, 2, 3, 4, 8].map(|n| format!("%c{n} = arith.constant {n} : index")).join(" ");
    let ending = if body.contains("return") { "" } else { "return" };
    format!("func.func @f{signature} {{ {constants}\n{body}\n{ending}\n}}\n")
}

fn row_of(before: &str, after: &str) -> Comparison {
    let mut rows = diff(before, after, &DiffQuery::default(), &Request::default());
    assert!(!rows.is_empty(), "nothing was compared");
    rows.swap_remove(0)
}

/// The verdict and the message on two bodies with one signature. `$T` in them stands for `type_text`.
fn compared(signature: &str, type_text: &str, before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|body| kernel(signature, body).replace("$T", type_text));
    let row = row_of(&before, &after);
    row.message.map_or(row.verdict.name().to_owned(), |message| format!("{}: {message}", row.verdict.name()))
}

#[track_caller]
fn assert_starts(found: &str, start: &str) {
    assert!(found.starts_with(start), "{found}");
}
