//! The headers of a log of passes.

use itertools::Itertools;

use super::kernel;
use crate::ide::mlir_file::tests::{findings, hover};
use crate::ide::{Effort, FileKind, Request, open};
use crate::text::Span;

/// Each dump stores a number, or holds an op that is not known.
fn log(dumps: &[(&str, &str)]) -> String {
    let dump = |(header, stored): &(&str, &str)| {
        let body = if stored.is_empty() {
            "my.op".to_owned()
        } else {
            format!("memref.store {stored}, %a[] : memref<index>")
        };
        format!("// -----// IR Dump {header} //----- //\n{}\n", kernel("(%a: memref<index>)", &body))
    };
    dumps.iter().map(dump).collect()
}

#[test]
fn the_pass_that_changed_the_result_is_blamed_whenever_the_dumps_were_made() {
    let after = log(&[("After A (a)", "%c1"), ("After B (b)", "%c2"), ("After C (c)", "%c2")]);
    let before = log(&[("Before B (b)", "%c1"), ("Before C (c)", "%c2"), ("Before D (d)", "%c2")]);
    for text in [after, before] {
        let found = findings(&text);
        assert_eq!(found.len(), 1, "{found:?}");
        assert_eq!(
            found[0],
            "7: changes-result: after `b`, `@f` differs: `%a` is 2, where it was 1. The cause: line 9 uses 2, where line 3 used 1"
        );
    }
}

#[test]
fn every_header_has_its_verdict_and_undecided_dumps_are_not_passed_in_silence() {
    let text =
        log(&[("After A (a)", "%c1"), ("After B (b)", "%c1"), ("After C (c)", ""), ("After D (d)", "%c2")]);
    let (document, request) = (open(FileKind::Mlir, &text), Request::default());
    assert!(!document.diagnostics(Effort::Quick, &request).complete);
    let hints = document.inlay_hints(Span::new(0, text.len()), &request);
    assert_eq!(hints.iter().map(|hint| &hint.label).join(", "), "first dump, equal, unknown, unknown");
    assert!(hover(&text.replace("After B", "After $0B")).starts_with("`@f` after `b`: **equal**"));
    assert_eq!(
        findings(&text).iter().map(|finding| finding.split(": ").take(2).join(" ")).collect_vec(),
        ["13 result-unproved"]
    );
}
