//! The requests that lead from a name to other places.

use serde::Deserialize;
use tower_lsp::lsp_types::{self as lsp, DocumentHighlightKind, Location};

use crate::affine::Map;
use crate::ide::{TokenKind, across};
use crate::server::session::Context;
use crate::server::uris::path_of;

pub(in crate::server) fn definition(context: &Context, offset: usize) -> Option<Location> {
    let file = &context.file;
    match path_of(&file.uri)
        .and_then(|path| across::definition(&file.document, &path, offset, &context.others))
    {
        Some(place) => file.location_elsewhere(&place),
        None => Some(file.location(file.document.occurrences(offset)?.definition?)),
    }
}

pub(in crate::server) fn origins(context: &Context, offset: usize) -> Option<Vec<Location>> {
    let origins = context.file.document.origins(offset, &context.request);
    (!origins.is_empty()).then(|| origins.into_iter().map(|span| context.file.location(span)).collect())
}

/// The parameters of `affine-ls/equalMaps`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct EqualMapsParams {
    #[serde(flatten)]
    pub(in crate::server) place: lsp::TextDocumentPositionParams,
    #[serde(default)]
    pub(in crate::server) others_only: bool,
}

/// The map at `offset`, and the place under which the workspace index lists it. For a name, that is its definition.
pub(in crate::server) fn map_and_its_place(
    context: &Context,
    offset: usize,
) -> Option<(Map, Option<Location>)> {
    let Context { file, request, .. } = context;
    let wanted = file.document.map_at(offset, request)?;
    let definition = file.document.occurrences(offset).and_then(|name| name.definition);
    // In `#a = affine_map<...>` the index may list the name, while the cursor is on the literal.
    let aliases = file.document.symbols().into_iter().filter(|symbol| symbol.kind == TokenKind::Alias);
    let statement = aliases.map(|symbol| symbol.span).find(|span| span.touches(offset));
    let listed = file.document.maps(request).into_iter().filter(|listed| match definition {
        Some(definition) if wanted.name.is_some() => {
            listed.name == wanted.name && listed.span.end > definition.start
        }
        _ => listed.span.meets(statement.unwrap_or(wanted.span)) && listed.map == wanted.map,
    });
    let own = listed.map(|listed| listed.span).min_by_key(|span| span.start);
    Some((wanted.map, own.map(|span| file.location(span))))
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
