//! After any edits, a file of either kind gives the answers of a fresh open.
#![no_main]

use affine_ls::internals::{Document, Effort, FileKind, Request, Span, TextEdit, open};
use affine_ls_fuzz::pick;

const TYPED: [&str; 16] = ["", "(", ")", "{", "}", "<", "\n", "\r", "/*", "*/", "//", "\"", "7", ";", ".", "é"];

libfuzzer_sys::fuzz_target!(|start: &str| {
    let (kind, request) = (FileKind::of_text(start), Request::default());
    let answers = |document: &Document| {
        let diagnostics = document.diagnostics(Effort::Full, &request).diagnostics;
        (diagnostics, document.symbols(), document.folds(), document.tokens(), document.shown(&request))
    };
    let (mut document, mut text) = (open(kind, start), start.to_owned());
    answers(&document);
    for step in 0..4 {
        let number = |salt: usize, count: usize| pick(start, step * 8 + salt, count);
        let piece = |text: &str, salt: usize| {
            let from = number(salt, text.len() + 1);
            let length = [0, 1, 3, 40][number(salt + 1, 4)];
            Span::new(text.floor_char_boundary(from), text.floor_char_boundary(from + length))
        };
        let typed = TYPED.get(number(0, 2 * TYPED.len())).copied().unwrap_or(&start[piece(start, 1).range()]);
        let edit = TextEdit::replace(piece(&text, 3), typed);
        text.replace_range(edit.span.range(), typed);
        document = document.edited(&edit);
        assert_eq!(document.text(), &text);
        if step % 2 == 1 {
            assert_eq!(answers(&document), answers(&open(kind, &text)), "after {edit:?}, which gave {text:?}");
        } else {
            document.diagnostics(Effort::Quick, &request);
        }
    }
});
