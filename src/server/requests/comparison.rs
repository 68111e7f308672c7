//! `affine-ls/compare`: whether each function of a `.mlir` file means what it does in another text.

use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types as lsp;

use crate::ide::{Comparison, DiffQuery, FileKind, diff};
use crate::server::session::Context;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct CompareParams {
    pub(in crate::server) text_document: lsp::TextDocumentIdentifier,
    /// As text, since it may come from a commit.
    pub(in crate::server) before: String,
}

/// A row of `diff --format json`, and the place in the document that it is about.
#[derive(Serialize)]
pub(in crate::server) struct PlacedRow {
    #[serde(flatten)]
    comparison: Comparison,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<lsp::Range>,
}

pub(in crate::server) fn compare(context: &Context, before: &str) -> Option<Vec<PlacedRow>> {
    let Context { file, request, .. } = context;
    let after = (file.kind == FileKind::Mlir).then(|| file.document.text().to_string())?;
    let rows = diff(before.trim_start_matches('\u{feff}'), &after, &DiffQuery::default(), request);
    let placed = |comparison: Comparison| {
        let [_, in_after] = comparison.places;
        PlacedRow { range: in_after.map(|span| file.positions().range(span)), comparison }
    };
    Some(rows.into_iter().map(placed).collect())
}
