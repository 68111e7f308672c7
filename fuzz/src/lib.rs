//! What the targets for both kinds of file share.

use std::hash::{DefaultHasher, Hash, Hasher};

use affine_ls::internals::{Effort, FileKind, LoweringForm, Request, Span, TextEdit, open, pictures};

/// Asks a file all that an editor can, and checks that every place in the answers lies in the text.
pub fn exercise(kind: FileKind, text: &str) {
    let (document, request) = (open(kind, text), Request::default());
    let check = |span: Span| assert!(text.get(span.range()).is_some(), "{span:?} is not in the text");
    let check_edits = |edits: &[TextEdit]| {
        let mut spans: Vec<Span> = edits.iter().map(|edit| edit.span).collect();
        spans.sort();
        spans.iter().copied().for_each(check);
        assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "{edits:?} overlap");
    };
    for diagnostic in document.diagnostics(Effort::Full, &request).diagnostics {
        check(diagnostic.span);
        diagnostic.related.iter().for_each(|(span, _)| check(*span));
        diagnostic.fixes.iter().for_each(|fix| check_edits(&fix.edits));
    }
    document.symbols().iter().for_each(|symbol| check(symbol.span));
    document.folds().into_iter().for_each(check);
    document.tokens().into_iter().for_each(|(span, _)| check(span));
    document.maps(&request).iter().for_each(|map| check(map.span));
    document.inlay_hints(Span::new(0, text.len()), &request).iter().for_each(|hint| check(Span::empty_at(hint.offset)));

    for offset in (0..3).map(|salt| text.floor_char_boundary(pick(text, salt, text.len() + 1))) {
        document.hover(offset, &request).into_iter().for_each(|hover| check(hover.span));
        document.completions(offset, &request).iter().for_each(|completion| check(completion.replaces));
        document.refactorings(Span::empty_at(offset), &request).iter().for_each(|fix| check_edits(&fix.edits));
        document.rename(offset, "renamed").iter().for_each(|edits| check_edits(edits));
        document.occurrences(offset).into_iter().flat_map(|found| found.uses).for_each(check);
        document.selections(offset).into_iter().chain(document.origins(offset, &request)).for_each(check);
        document.signature(offset, &request);
    }
    let offset = text.floor_char_boundary(pick(text, 0, text.len() + 1));
    document.lowering(offset, [LoweringForm::Nest, LoweringForm::Steps][offset % 2], &request);
    if let Some(map) = document.map_at(offset, &request).filter(|_| offset.is_multiple_of(8)) {
        pictures::view(&map, &request.cancel);
    }
}

/// A number below `count` that follows from the text, so that the corpus stays a folder of plain source files.
pub fn pick(text: &str, salt: usize, count: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    (text, salt).hash(&mut hasher);
    hasher.finish() as usize % count
}
