use super::*;

use crate::solve::tests::seeds;
use crate::syntax::affine_file::tests::random_edit;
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
    for seed in seeds(30) {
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

/// A statement about a few names and maps, so that most define, use or repeat what others do.
fn entangled_line(random: &mut fastrand::Rng) -> String {
    const RESULTS: [&str; 6] = ["i", "i * 2", "i + i", "i * T", "(i floordiv 2) * 2 + i mod 2", "i + U"];
    let [a, b] = [(); 2].map(|()| format!("#m{}", random.u8(..14)));
    let [map, other] =
        [(); 2].map(|()| format!("affine_map<(i) -> ({})>", RESULTS[random.usize(..RESULTS.len())]));
    match random.u8(..32) {
        0..10 => format!("{a} = {map}"),
        10..13 => format!("{a} = {b}.compose({map})"),
        13..15 => format!("{a} = {b}"),
        15..19 => format!("show [{map}, {a}, {other}]"),
        19..21 => format!("assert {a} == {b}"),
        21..23 => format!("{a} = {map} // affine-ls: allow(duplicate-map, unused)"),
        23..25 => format!("param T = {}", random.u8(1..3)),
        25 => "param U".into(),
        26 => ["assume U == 2", "assume U ==", "assert U == 2"][random.usize(..3)].into(),
        27 => ["// affine-ls: allow-file(unused)", "// affine-ls: allow-file(equivalent-map)"]
            [random.usize(..2)]
        .into(),
        28 => ["/*", "*/", "show m1", "show Tt", "show 9 // U"][random.usize(..5)].into(),
        _ => "/// Doc.".into(),
    }
}

#[test]
fn edits_among_entangled_names_give_the_counts_and_findings_of_a_fresh_open() {
    for seed in seeds(30) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut lines: Vec<String> = (0..30).map(|_| entangled_line(&mut random) + "\n").collect();
        let mut document = open(FileKind::Affine, &lines.concat());
        for _ in 0..40 {
            let first = random.usize(..=lines.len());
            let replaced = first..lines.len().min(first + [0, 1, 1, 6][random.usize(..4)]);
            let count = [0, 1, 1, 6][random.usize(..4)];
            let new: Vec<String> = (0..count).map(|_| entangled_line(&mut random) + "\n").collect();
            let [start, end] = [replaced.start, replaced.end].map(|line| lines[..line].concat().len());
            document = document.edited(&TextEdit::replace(Span::new(start, end), new.concat()));
            lines.splice(replaced, new);
            let request = Request { most_per_code: random.bool().then_some(2), ..Request::default() };
            if random.bool() {
                document.diagnostics(Effort::Quick, &request);
            }
            if random.u8(..3) > 0 {
                let text = lines.concat();
                let fresh = open(FileKind::Affine, &text).diagnostics(Effort::Full, &request);
                assert_eq!(document.diagnostics(Effort::Full, &request), fresh, "seed {seed}:\n{text}");
                assert_eq!(document.diagnostics(Effort::Quick, &request), fresh, "seed {seed}:\n{text}");
            }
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

#[test]
fn no_suggestion_names_a_param_that_is_gone() {
    for misspelt in ["affine_map<(i) -> (i * s2)>", "affine_map<(i) -> (i * sq)>", "min"] {
        let before = document(&format!("param s, mi\nshow {misspelt}"));
        findings(&before);
        let after = before.edited(&TextEdit::replace((6..11).into(), "other"));
        assert_eq!(findings(&after), findings(&document(&after.text().to_string())), "{misspelt}");
    }
}
