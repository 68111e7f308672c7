//! The requests that lead from a name to other places.

use tower_lsp::lsp_types::{self as lsp, DocumentHighlightKind, Location};

use crate::server::session::Context;

pub(in crate::server) fn definition(context: &Context, offset: usize) -> Option<Location> {
    let file = &context.file;
    match file.document.definition_elsewhere(offset) {
        Some(place) => file.location_elsewhere(&place),
        None => Some(file.location(file.document.occurrences(offset)?.definition?)),
    }
}

pub(in crate::server) fn origins(context: &Context, offset: usize) -> Option<Vec<Location>> {
    let origins = context.file.document.origins(offset, &context.request);
    (!origins.is_empty()).then(|| origins.into_iter().map(|span| context.file.location(span)).collect())
}

pub(in crate::server) fn references(
    context: &Context,
    offset: usize,
    with_definition: bool,
) -> Option<Vec<Location>> {
    let found = context.file.document.occurrences(offset)?;
    let spans = found.definition.filter(|_| with_definition).into_iter().chain(found.uses);
    Some(spans.map(|span| context.file.location(span)).collect())
}

pub(in crate::server) fn highlights(context: &Context, offset: usize) -> Option<Vec<lsp::DocumentHighlight>> {
    let found = context.file.document.occurrences(offset)?;
    let highlight =
        |span, kind| lsp::DocumentHighlight { range: context.file.positions().range(span), kind: Some(kind) };
    let definition = found.definition.map(|span| highlight(span, DocumentHighlightKind::WRITE));
    let uses = found.uses.into_iter().map(|span| highlight(span, DocumentHighlightKind::READ));
    Some(definition.into_iter().chain(uses).collect())
}

pub(in crate::server) fn prepare_rename(
    context: &Context,
    offset: usize,
) -> Option<lsp::PrepareRenameResponse> {
    let found = context.file.document.occurrences(offset)?;
    let name = found.definition.into_iter().chain(found.uses).find(|span| span.touches(offset))?;
    Some(lsp::PrepareRenameResponse::Range(context.file.positions().range(name)))
}
