//! A file's symbols as a flat list, for the workspace and for clients that do not nest them.

use tower_lsp::lsp_types::{self as lsp, SymbolKind};

use super::positions::Positions;
use crate::ide::{Document, TokenKind};

/// A symbol without its children, small enough to keep for a whole workspace.
pub(super) struct FlatSymbol {
    pub(super) name: Box<str>,
    container: Option<Box<str>>,
    kind: TokenKind,
    range: lsp::Range,
}

impl FlatSymbol {
    #[expect(deprecated, reason = "the field has to be named")]
    pub(super) fn in_file(&self, uri: &lsp::Url) -> lsp::SymbolInformation {
        lsp::SymbolInformation {
            name: self.name.to_string(),
            kind: symbol_kind(self.kind),
            location: lsp::Location::new(uri.clone(), self.range),
            container_name: self.container.as_deref().map(String::from),
            tags: None,
            deprecated: None,
        }
    }
}

pub(super) fn flat_symbols(document: &Document, positions: &Positions<'_>) -> Vec<FlatSymbol> {
    let mut pending: Vec<_> = document.symbols().into_iter().rev().map(|symbol| (symbol, None)).collect();
    let mut flat = Vec::new();
    while let Some((symbol, container)) = pending.pop() {
        let name: Box<str> = symbol.name.into();
        pending.extend(symbol.children.into_iter().rev().map(|child| (child, Some(name.clone()))));
        flat.push(FlatSymbol {
            name,
            container,
            kind: symbol.kind,
            range: positions.range(symbol.name_span),
        });
    }
    flat
}

pub(super) fn symbol_kind(kind: TokenKind) -> SymbolKind {
    match kind {
        TokenKind::Keyword => SymbolKind::KEY,
        TokenKind::Alias | TokenKind::Dim | TokenKind::Loop => SymbolKind::VARIABLE,
        TokenKind::Symbol => SymbolKind::TYPE_PARAMETER,
        TokenKind::Param | TokenKind::Constant => SymbolKind::CONSTANT,
        TokenKind::Buffer => SymbolKind::ARRAY,
        TokenKind::Func => SymbolKind::FUNCTION,
        TokenKind::Method => SymbolKind::METHOD,
        TokenKind::Schedule => SymbolKind::NAMESPACE,
    }
}
