//! Any series of edits gives what a fresh open gives, and no text upsets any feature.

use fastrand::Rng;

use super::*;
use crate::solve::tests::seeds;
use crate::syntax::mlir_file::File;
use crate::text::{Span, TextEdit};

const SOURCES: [&str; 2] = [
    include_str!("../../../../examples/tiling.mlir"),
    include_str!("../../../../tests/differential/fixtures/legality.mlir"),
];

#[rustfmt::skip]
const SNIPPETS: &[&str] = &[
    "{", "}", "(", ")", "[", "]", "<", ">", "\"", "\n", "\r\n", "//", ",", ":", " = ", "%", "%i", "#", "#row", "é", "0", "99", "-", "?",
    "9223372036854775807", "\n// -----\n", "\n// --------\n", "affine_map<", "\n^bb1:\n", "\nfunc.func @g() {\n", "{-#",
    "\n#row = affine_map<(a, b) -> (a + b)>\n", "\n// affine-ls: allow(out-of-bounds)\n",
    "\n// RUN: split-file %s\n", "\n//--- a\n", "\n// -----// IR Dump After A //----- //\n", "\nmodule {\n", "\na:1: error: b\n", "\n^\n", "\n+ ",
];

fn random_edit(rng: &mut Rng, text: &str) -> TextEdit {
    let mut span = |longest: usize| {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        start..text.floor_char_boundary(start + rng.usize(..=longest))
    };
    let (short, long, copied) = (span(2), span(700), span(700));
    match rng.u8(..10) {
        0 => TextEdit::delete(long.into()),
        1 => TextEdit::replace(short.into(), &text[copied]),
        2 | 3 => TextEdit::delete(short.into()),
        _ => TextEdit::replace(short.into(), SNIPPETS[rng.usize(..SNIPPETS.len())]),
    }
}

fn statements(file: &File) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    let lines = file.pages.lines(file.pages.everything());
    let described = lines.map(|line| {
        let names = line.names().map(|name| (name.role, name.span(), name.is_in_type)).collect_vec();
        (line.start(), line.kind(), line.statement().op, line.statement().opens_region, names)
    });
    described.collect()
}

#[test]
fn edits_give_what_a_fresh_open_gives() {
    let request = Request::default();
    for seed in seeds(24) {
        let (mut rng, mut text) = (Rng::with_seed(seed), SOURCES[seed as usize % 2].to_owned());
        let (mut document, mut file) = (open(FileKind::Mlir, &text), File::new(&text));
        for step in 0..20 {
            let edit = random_edit(&mut rng, &text);
            text.replace_range(edit.span.range(), &edit.text);
            (document, file) = (document.edited(&edit), file.edited(&edit).0);
            assert_eq!(statements(&file), statements(&File::new(&text)), "seed {seed}, step {step}:\n{text}");
            if rng.bool() {
                document.diagnostics(Effort::Quick, &request);
            }
            if rng.bool() {
                let fresh = open(FileKind::Mlir, &text).diagnostics(Effort::Full, &request);
                assert_eq!(
                    document.diagnostics(Effort::Full, &request),
                    fresh,
                    "seed {seed}, step {step}:\n{text}"
                );
            }
        }
    }
}

/// An alias or a function, about a few names and maps, so that most define, use or repeat what others do.
fn entangled_piece(rng: &mut Rng) -> String {
    const RESULTS: [&str; 8] =
        ["i", "i * 2", "i + i", "i * 9", "(i floordiv 2) * 2 + i mod 2", "i + 1", "i + 2", "i *"];
    let [a, b] = [(); 2].map(|()| format!("#m{}", rng.u8(..8)));
    let map = format!("affine_map<(i) -> ({})>", RESULTS[rng.usize(..RESULTS.len())]);
    match rng.u8(..40) {
        0..20 => format!("{a} = {map}\n"),
        20 => format!("{a} = {b}\n"),
        21 => "// -----\n".into(),
        22 => "// --------\n".into(),
        // The comment is long enough to give it a page of its own.
        kind => format!(
            "func.func @f(%m: memref<8xf32>) {{ // {}
              affine.for %i = 0 to 4 {{
                %0 = affine.apply {}(%i)
                %1 = affine.load %m[%0] : memref<8xf32>
              }}
            }}\n",
            "x".repeat(400),
            if kind % 2 == 0 { a } else { map }
        ),
    }
}

#[test]
fn edits_to_aliases_give_what_a_fresh_open_gives() {
    let request = Request::default();
    for seed in seeds(30) {
        let mut rng = Rng::with_seed(seed);
        let mut pieces = (0..24).map(|_| entangled_piece(&mut rng)).collect_vec();
        let mut document = open(FileKind::Mlir, &pieces.concat());
        for _ in 0..40 {
            let first = rng.usize(..pieces.len());
            let (removed, new) = match rng.u8(..4) {
                0 if pieces.len() > 8 => (1, None),
                1 => (0, Some(pieces[rng.usize(..pieces.len())].clone())),
                _ => (1, Some(entangled_piece(&mut rng))),
            };
            let [start, end] = [first, first + removed].map(|piece| pieces[..piece].concat().len());
            document =
                document.edited(&TextEdit::replace(Span::new(start, end), new.clone().unwrap_or_default()));
            pieces.splice(first..first + removed, new);
            if rng.bool() {
                document.diagnostics(Effort::Quick, &request);
            }
            if rng.u8(..3) > 0 {
                let text = pieces.concat();
                let fresh = open(FileKind::Mlir, &text).diagnostics(Effort::Full, &request);
                assert_eq!(document.diagnostics(Effort::Full, &request), fresh, "seed {seed}:\n{text}");
            }
        }
    }
}

#[test]
fn a_long_function_skips_only_the_ops_that_an_edit_cannot_change() {
    let request = Request::default();
    let load = |n: usize| {
        format!(
            "  affine.for %i = 0 to 4 {{
                %a = affine.apply affine_map<(i) -> (i + {})>(%i)
                %x = affine.load %m[%a] : memref<8xf32>
            }}\n",
            n % 4
        )
    };
    let mut text = format!("func.func @f(%m: memref<8xf32>) {{\n{}}}\n", (0..12).map(load).join(""));
    let (mut rng, mut document) = (Rng::with_seed(1), open(FileKind::Mlir, &text));
    for _ in 0..200 {
        document.diagnostics(Effort::Quick, &request);
        let digits =
            ["to ", "i + "].iter().flat_map(|key| text.match_indices(key).map(|(at, _)| at + key.len()));
        let at = rng.choice(digits.collect_vec()).unwrap();
        let edit = TextEdit::replace(Span::new(at, at + 1), rng.u8(1..7).to_string());
        text.replace_range(edit.span.range(), &edit.text);
        document = document.edited(&edit);
        let fresh = open(FileKind::Mlir, &text).diagnostics(Effort::Full, &request);
        assert_eq!(document.diagnostics(Effort::Full, &request), fresh, "{text}");
    }
}

#[test]
fn every_feature_stays_inside_a_damaged_file() {
    let request = Request::default();
    for seed in 0..24 {
        let (mut rng, mut text) = (Rng::with_seed(seed), SOURCES[seed as usize % 2].to_owned());
        for _ in 0..seed {
            let edit = random_edit(&mut rng, &text);
            text.replace_range(edit.span.range(), &edit.text);
        }
        let document = open(FileKind::Mlir, &text);
        let mut spans = document.folds();
        spans.extend(document.symbols().iter().map(|symbol| symbol.span));
        spans.extend(
            document.inlay_hints(Span::new(0, text.len()), &request).iter().map(|h| Span::empty_at(h.offset)),
        );
        for offset in
            (0..30).map(|_| text.floor_char_boundary(rng.usize(..=text.len()))).chain([0, text.len()])
        {
            spans.extend(document.hover(offset, &request).map(|hover| hover.span));
            spans.extend(
                document
                    .refactorings(Span::empty_at(offset), &request)
                    .iter()
                    .flat_map(|f| &f.edits)
                    .map(|e| e.span),
            );
            spans.extend(document.rename(offset, "fresh").into_iter().flatten().map(|edit| edit.span));
            spans.extend(document.completions(offset, &request).iter().map(|item| item.replaces));
            spans.extend(document.map_at(offset, &request).map(|map| map.span));
            spans.extend(document.origins(offset, &request).into_iter().chain(document.selections(offset)));
        }
        assert!(spans.iter().all(|span| text.get(span.range()).is_some()), "seed {seed}:\n{text}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let clean = SOURCES[0];
    assert!(!findings(clean).is_empty());
    let tabs = clean.replace("  ", "\t");
    for saved in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{FEFF}{}", clean.trim_end()),
        tabs,
    ] {
        assert_eq!(findings(&saved), findings(clean));
    }
}

#[test]
fn a_finding_at_the_end_of_a_long_chain_outlives_an_edit() {
    let step = |n| {
        format!(
            "%v{n} = memref.load %A[%i{n}] : memref<1100xf32>\n%i{} = arith.addi %i{n}, %c1 : index",
            n + 1
        )
    };
    let body = format!("%i0 = arith.constant 0 : index\n{}", (0..=1100).map(step).join("\n"));
    let (document, offset) = with_cursor(&function("%A: memref<1100xf32>", &format!("{body}$0")));
    let count = |document: &Document| {
        document.diagnostics(Effort::Quick, &Request::default());
        document.diagnostics(Effort::Full, &Request::default()).diagnostics.len()
    };
    assert_eq!(count(&document), 1);
    assert_eq!(count(&document.edited(&TextEdit::replace(Span::empty_at(offset), "\n"))), 1);
}
