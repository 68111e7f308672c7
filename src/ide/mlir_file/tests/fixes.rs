//! What `--fix` and the actions leave alone.

use super::*;
use crate::ide::findings::{apply, fix_all};
use crate::text::Span;

const DEAR: &str = "affine_map<(d0) -> ((d0 floordiv 2) * 2 + d0 mod 2)>";
const PLAIN: &str = "affine_map<(d0) -> (d0)>";

fn is_changed(text: &str) -> bool {
    fix_all(&open(FileKind::Mlir, text), &Request::default()).1 > 0
}

#[test]
fn a_test_keeps_its_spellings_and_its_actions() {
    let text = format!("%0 = affine.apply {DEAR}(%i)\n");
    assert!(is_changed(&text));
    for comment in ["// RUN: mlir-opt %s", "// CHECK: mod"] {
        let text = format!("{text}{comment}");
        let found = open(FileKind::Mlir, &text).diagnostics(Effort::Full, &Request::default());
        assert!(!is_changed(&text) && found.diagnostics[0].fixes.len() == 1, "{comment}");
    }
}

#[test]
fn a_map_that_reaches_a_type_keeps_its_spelling() {
    assert!(is_changed(&format!("#a = {DEAR}\n#b = [#a]\nx.op {{k = #b}}")));
    for text in [
        format!("#a = [{DEAR}]\nx.op : tensor<4xf32, #a>"),
        format!("#a = {DEAR}\n#b = #x.encoding<map = #a>\n#c = [#b]\nx.op : tensor<4xf32, #c>"),
        format!("#p = {PLAIN}\n#a = [{DEAR}]\nx.op #p : tensor<4xf32, #a>"),
        format!("x.op : !x.tile<4, {DEAR}>"),
    ] {
        assert!(!is_changed(&text), "{text}");
    }
}

#[test]
fn an_indexing_map_does_not_start_to_give_an_extent() {
    let generic =
        |maps: &str| format!("linalg.generic {maps} ins(%a : memref<8xf32>) outs(%b : memref<4xf32>) {{\n}}");
    let listed = |first: &str, second: &str| format!("{{indexing_maps = [{first}, {second}]}}");
    for text in [
        generic(&listed(DEAR, PLAIN)),
        format!("#p = {PLAIN}\n#a = {DEAR}\n{}", generic(&listed("#a", "#p"))),
        format!("#a = {DEAR}\n#trait = {}\n{}", listed("#a", PLAIN), generic("#trait")),
    ] {
        assert!(!is_changed(&text), "{text}");
    }
    assert!(is_changed(&generic(&listed("affine_map<(d0) -> ((d0 floordiv 2) * 2 + d0 mod 2 + 1)>", PLAIN))));
}

#[test]
fn an_alias_that_a_later_chunk_may_mean_stays() {
    let text = format!("#a = {PLAIN}\n#b = {PLAIN}\nx.op #a, #b\n// -----\nx.op");
    assert!(is_changed(&text));
    assert!(!is_changed(&format!("{text} #b")));
    assert_eq!(codes(&format!("#b = {PLAIN}\n// -----\nx.op #b")), "");
}

#[test]
fn a_dearer_alias_merges_into_the_later_one() {
    let document = open(FileKind::Mlir, &format!("#a = {DEAR}\nx.op #a\n#b = {PLAIN}\nx.op #b\n"));
    let found = document.diagnostics(Effort::Full, &Request::default()).diagnostics;
    let fix =
        found.iter().flat_map(|one| &one.fixes).find(|fix| fix.title == "Merge `#a` into `#b`").unwrap();
    assert_eq!(apply(document.text(), &fix.edits), format!("#b = {PLAIN}\nx.op #b\nx.op #b\n"));
}

#[test]
fn an_extracted_alias_goes_above_the_comments_of_the_first_op() {
    for above in ["", "// RUN: x\n", "// Licence\n\n", "x.op\n// -----\n"] {
        let (document, offset) = with_cursor(&format!("{above}// About @f.\n// CHECK: @f\nx.op $0{PLAIN}"));
        let fix = document.refactorings(Span::empty_at(offset), &Request::default()).remove(0);
        assert_eq!(
            apply(document.text(), &fix.edits),
            format!("{above}#map = {PLAIN}\n// About @f.\n// CHECK: @f\nx.op #map")
        );
    }
}

#[test]
fn mlirs_own_order_of_terms_is_not_simplifiable() {
    assert_eq!(codes("x.op affine_map<()[s0, s1] -> (-s0 + (s1 ceildiv 8) * 8)>"), "");
}

#[test]
fn the_hints_of_a_line_fit_what_the_editor_shows() {
    let labels = |rank: usize, separator: &str| {
        let dims = (0..rank).map(|dim| format!("d{dim}")).join(", ");
        let shape = format!("memref<{}f32>", "2x".repeat(rank));
        let text = format!(
            "#m = affine_map<({dims}) -> ({dims})>
linalg.generic {{indexing_maps = [#m, #m, #m]}} ins(%a, %b : {shape}, {shape}){separator}outs(%c : {shape}) {{\n}}"
        );
        let hints = open(FileKind::Mlir, &text).inlay_hints(Span::new(0, text.len()), &Request::default());
        hints.into_iter().map(|hint| hint.label).collect_vec()
    };
    assert_eq!(labels(3, " "), ["[d0, d1, d2]"; 3]);
    assert_eq!(labels(6, " "), ["[a,b,c,d,e,f]"; 3]);
    assert_eq!(labels(6, "\n"), ["[d0,d1,d2,d3,d4,d5]"; 3]);
    assert_eq!(labels(9, " "), ["[abcdefghi]"; 3]);
    assert!(labels(20, " ").concat().chars().count() <= 43);
}

#[test]
fn the_type_behind_a_huge_literal_is_still_read() {
    let body =
        format!("%$0t = arith.constant dense<[{}[1, 2]]> : tensor<9001x2xi32>", "[1, 2], ".repeat(9000));
    assert_eq!(hover(&function("", &body)), "%t: tensor<9001x2xi32>");
}
