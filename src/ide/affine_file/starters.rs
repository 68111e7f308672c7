//! What is offered where a statement starts: keywords, and snippets of whole statements.

use crate::ide::{Completion, TokenKind};
use crate::syntax::affine_file::{Form, KEYWORDS};
use crate::text::Span;

/// The label, what it is for, and the text with its fields.
const SNIPPETS: &[(&str, &str, &str)] = &[
    ("map", "Name an affine map", "#${1:name} = affine_map<(${2:i, j}) -> (${3:j, i})>"),
    ("set", "Name an integer set", "#${1:region} = affine_set<(${2:i, j}) : (${3:i - j >= 0})>"),
    (
        "layout",
        "A map from an element to its tile and its place in the tile",
        "#${1:tiled} = affine_map<(i, j) -> (i floordiv ${2:32}, j floordiv ${3:32}, i mod $2, j mod $3)>",
    ),
    ("param", "Name an integer", "param ${1:T} = ${2:32}"),
    ("assume", "An unknown size, and a fact about it", "param ${1:W}\nassume $1 mod ${2:8} == 0"),
    (
        "pipeline",
        "An input, a func that reads it, and the wanted shape",
        "input ${1:src}(${3:1024}, ${4:1024})\n${2:f}(x, y) = ${5:$1(x, y)}\noutput $2($3, $4)",
    ),
    (
        "rdom",
        "A func with an update over a reduction domain",
        "rdom ${1:r}(0, ${2:16})\n${3:total}(x) = 0\n$3(x) += ${4:x + $1}",
    ),
    ("schedule", "A named schedule", "schedule ${1:fast} {\n\t$0\n}"),
];

pub(super) fn keywords(replaces: Span) -> impl Iterator<Item = Completion> {
    KEYWORDS.iter().map(move |&(keyword, form)| {
        let (detail, markdown) = match form {
            Form::Show => ("show value", "Prints the value in `eval`, and beside the line in an editor."),
            Form::Assert => {
                ("assert condition", "An error, with a counterexample, unless the condition is proved.")
            }
            Form::Assume => {
                ("assume W mod 8 == 0", "A fact about params and sizes, which every proof in the file uses.")
            }
            Form::Import => (
                "import #tile, T from \"lib/tiles.affine\"",
                "Names and params of another `.affine` or `.mlir` file.",
            ),
            Form::Param => {
                ("param T = 32, W", "A named integer; without a value, an unknown size of at least 1.")
            }
            Form::Input => {
                ("input src(W, H): uint8", "A buffer that funcs read. Its shape and type may be left out.")
            }
            Form::Output => ("output f(W, H)", "The shape of a func that is wanted."),
            Form::Rdom => ("rdom r(0, 3, 0, K)", "A reduction domain, as pairs of a minimum and an extent."),
            _ => ("schedule name { ... }", "Another schedule of the same funcs."),
        };
        Completion {
            markdown: markdown.into(),
            ..Completion::new(keyword, TokenKind::Keyword, detail, replaces)
        }
    })
}

/// They rank after every plain word: `par` is likelier to become `param W` than `param T = 32`.
pub(super) fn snippets(replaces: Span) -> impl Iterator<Item = Completion> {
    SNIPPETS.iter().map(move |&(label, detail, text)| Completion {
        snippet: Some(text),
        rank: 1,
        ..Completion::new(label, TokenKind::Keyword, detail, replaces)
    })
}
