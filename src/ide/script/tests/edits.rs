use super::*;

use crate::syntax::tests::random_edit;
use crate::text::TextEdit;

const PIECES: &[&str] = &[
    "param T = 4, W",
    "assume W mod 8 == 0",
    "/// Doc.\n#a = affine_map<(i) -> ((i floordiv T) * T + i mod T)>",
    "#b = affine_map<(k) -> (k)>",
    "#c = #a.compose(#b).on([W])",
    "#d = affine_map<(j) -> (j)> // affine-ls: allow(unused)",
    "assert #a == #b && W mod 4 == 0",
    "show #c.compose(affine_map<(i) -> (i mod 1 + i)>).bounds()",
    "input src(16)\nf(x) = src(x) + src(x + 1)\noutput f(15)",
    "f.split(x, xo, xi, T)",
    "schedule s {\n  f.vectorize(x, 4)\n}",
    "show f.iterationMap()",
    "#a = 1",
    "param T = 8",
    "assume W < 8",
    "// affine-ls: allow-file(simplifiable)",
];

/// Asks for everything at one place: none of it may panic, or point outside the text.
fn ask_everything(document: &Document, offset: usize) {
    let (request, text) = (Request::default(), document.text().to_string());
    let fixes = document
        .refactorings(Span::empty_at(offset), &request)
        .into_iter()
        .chain(findings(document).into_iter().flat_map(|one| one.fixes));
    let spans = (fixes
        .flat_map(|fix| fix.edits)
        .chain(document.rename(offset, "other").unwrap_or_default())
        .map(|edit| edit.span))
    .chain(document.hover(offset, &request).map(|hover| hover.span))
    .chain(document.completions(offset, &request).into_iter().map(|one| one.replaces))
    .chain(document.symbols().into_iter().map(|symbol| symbol.span))
    .chain(document.tokens().into_iter().map(|(span, _)| span))
    .chain(document.selections(offset))
    .chain(document.folds());
    for span in spans {
        assert!(text.get(span.range()).is_some(), "{span:?} in {text:?}");
    }
    document.signature(offset, &request);
    document.inlay_hints(Span::new(0, text.len()), &request);
}

#[test]
fn any_edits_give_the_answers_of_a_fresh_open() {
    let (request, cancelled) = (Request::default(), Request::default());
    cancelled.cancel.cancel();
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut document = open(FileKind::Affine, &PIECES[..12].join("\n"));
        for _ in 0..30 {
            let edit = random_edit(&document.text().to_string(), PIECES, &mut random);
            document = document.edited(&edit);
            let text = document.text().to_string();
            // An editor may skip a version, give up on it, or stop after the quick pass.
            let quick = match random.u8(..5) {
                0 => continue,
                1 => {
                    document.diagnostics(Effort::Full, &cancelled);
                    None
                }
                _ => Some(document.diagnostics(Effort::Quick, &request)),
            };
            if random.u8(..4) == 0 {
                continue;
            }
            let fresh = open(FileKind::Affine, &text);
            assert_eq!(findings(&document), findings(&fresh), "seed {seed}: {text}");
            assert_eq!(document.shown(&request), fresh.shown(&request), "seed {seed}: {text}");
            if let Some(quick) = quick.filter(|quick| quick.complete) {
                assert_eq!(quick.diagnostics, findings(&fresh), "seed {seed}: {text}");
            }
            ask_everything(&document, edit.span.start as usize + edit.text.len());
        }
    }
}

#[test]
fn an_edit_leaves_other_proofs_standing() {
    let request = Request::default();
    let before = document(
        "param T = 4
        #a = affine_map<(i) -> (i mod T)>
        assert #a.simplify() == affine_map<(i) -> (i)>
        #b = 1",
    );
    assert!(!before.diagnostics(Effort::Quick, &request).complete);
    let proved = findings(&before).len();
    let text = before.text().to_string();
    let is_settled = |edit: TextEdit| {
        let quick = before.edited(&edit).diagnostics(Effort::Quick, &request);
        quick.complete && quick.diagnostics.len() >= proved
    };
    assert!(is_settled(TextEdit::insert(text.len() - 1, "2")));
    assert!(is_settled(TextEdit::insert(0, "param U = 2\n")));
    assert!(!is_settled(TextEdit::insert(text.find('4').unwrap(), "1")));
}
