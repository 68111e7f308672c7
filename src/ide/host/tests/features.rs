//! Hovers, hints and fixes, and what is kept while a line is half typed.

use super::*;
use crate::ide::findings::apply;
use crate::text::{Span, TextEdit};

const TILED: &str = "f(x, y) = abs(x); g(x, y) = f(x, y) + f(x + 1, y); Var xo(\"outer\");
    g.split(x, xo, xi, 8); f.compute_at(g, xo); g.realize({20, 4});";

fn hover(text: &str) -> String {
    let hover = document(&text.replace("$0", "")).hover(text.find("$0").unwrap(), &Request::default());
    hover.map_or(String::new(), |hover| hover.markdown)
}

fn first_fix(text: &str) -> String {
    let document = document(text);
    apply(document.text(), &findings(&document)[0].fixes[0].edits)
}

#[test]
fn hovers_are_on_halides_names_alone() {
    let at = |word: &str| hover(&cpp(&TILED.replacen(word, &format!("$0{word}"), 1)));
    assert!(at("f.compute").contains("Allocates `9 x 1`"), "{}", at("f.compute"));
    assert!(at("split").contains("The 20 values of `x` make 3 tiles of 8"));
    assert!(at("xo, xi").contains("has extent `3`"));
    assert!(at("abs").contains("magnitude"));
    assert!(at("realize").contains("produce g"));
    assert_eq!(at("Var"), "");
}

#[test]
fn a_new_loop_has_its_extent_as_a_hint() {
    let text = cpp(TILED);
    let hints = document(&text).inlay_hints(Span::new(0, text.len()), &Request::default());
    assert_eq!(
        hints.iter().map(|hint| (&text[hint.offset - 2..hint.offset], &*hint.label)).collect_vec(),
        [("xo", ": 3")]
    );
}

#[test]
fn fixes_are_in_the_hosts_syntax() {
    let renamed = "f(x) = x; Var xo(\"x_outer\"), x_outr; f.split(x, xo, xi, 4); f.parallel(x_outr);";
    assert_eq!(first_fix(&cpp(renamed)), cpp(&renamed.replace("(x_outr)", "(xo)")));
    let short = cpp("f(x) = x; f.vectorize(x, 8); f.realize({3});");
    assert_eq!(first_fix(&short), short.replace("x, 8", "x, 8, TailStrategy::GuardWithIf"));
    let short = python("f[x] = x\nf.vectorize(x, 8)\nf.realize([3])");
    assert_eq!(first_fix(&short), short.replace("x, 8", "x, 8, hl.TailStrategy.GuardWithIf"));
    let rounded = short.replace("x, 8", "x, 8, hl.TailStrategy.RoundUp");
    assert_eq!(first_fix(&rounded), rounded.replace("RoundUp", "GuardWithIf"));
}

#[test]
fn a_comment_silences_the_statement_below_it() {
    assert_eq!(
        found(&cpp("f(x) = x; g(x) = x;\n// affine-ls: allow(unknown-loop)\nf\n.unroll(y);\ng.unroll(xi);")),
        "unknown-loop `xi`"
    );
    assert_eq!(found(&python("f[x] = x\nf.unroll(y)  # affine-ls: allow(unknown-loop)")), "");
}

#[test]
fn a_half_typed_line_keeps_the_answers_for_the_rest() {
    let text = cpp("f(x) = x;\n\nf.unroll(y);");
    let (mut document, start) = (document(&text), text.find("\nf.unroll").unwrap());
    for (typed, letter) in "f.split(x, {".char_indices() {
        document = document.edited(&TextEdit::insert(start + typed, letter));
        let places = findings(&document)
            .into_iter()
            .map(|own| document.text().byte_slice(own.span.range()).to_string());
        assert_eq!(places.collect_vec(), ["y"], "after {typed} letters");
    }
    let mended = document.edited(&TextEdit::replace(Span::new(start + 11, start + 12), "x, y, 4);"));
    assert_eq!(findings(&mended).iter().map(|own| own.code.name()).collect_vec(), ["requires"]);
}
