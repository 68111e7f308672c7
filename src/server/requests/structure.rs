//! The requests about the shape of a file: its outline, colours, folds and nested selections.

use tower_lsp::lsp_types::{self as lsp, SemanticTokenType};

use crate::ide::{Symbol, TokenKind};
use crate::server::session::Context;
use crate::server::snapshot::Snapshot;
use crate::server::symbols::{flat_symbols, symbol_kind};

/// Each selection nests the next, and JSON readers limit their depth.
const MAX_SELECTIONS: usize = 100;

const TOKEN_TYPES: [SemanticTokenType; 9] = [
    SemanticTokenType::KEYWORD,
    SemanticTokenType::VARIABLE,
    SemanticTokenType::PARAMETER,
    SemanticTokenType::TYPE_PARAMETER,
    SemanticTokenType::PROPERTY,
    SemanticTokenType::FUNCTION,
    SemanticTokenType::METHOD,
    SemanticTokenType::NAMESPACE,
    SemanticTokenType::ENUM_MEMBER,
];

pub(in crate::server) fn token_legend() -> lsp::SemanticTokensLegend {
    lsp::SemanticTokensLegend {
        token_types: TOKEN_TYPES.into(),
        token_modifiers: vec![lsp::SemanticTokenModifier::READONLY],
    }
}

fn token_type(kind: TokenKind) -> u32 {
    let wanted = match kind {
        TokenKind::Keyword => SemanticTokenType::KEYWORD,
        TokenKind::Alias | TokenKind::Param => SemanticTokenType::VARIABLE,
        TokenKind::Dim | TokenKind::Loop => SemanticTokenType::PARAMETER,
        TokenKind::Symbol => SemanticTokenType::TYPE_PARAMETER,
        TokenKind::Buffer => SemanticTokenType::PROPERTY,
        TokenKind::Func => SemanticTokenType::FUNCTION,
        TokenKind::Method => SemanticTokenType::METHOD,
        TokenKind::Schedule => SemanticTokenType::NAMESPACE,
        TokenKind::Constant => SemanticTokenType::ENUM_MEMBER,
    };
    TOKEN_TYPES.iter().position(|known| *known == wanted).unwrap_or_default() as u32
}

pub(in crate::server) fn tokens(context: &Context, range: Option<lsp::Range>) -> Option<lsp::SemanticTokens> {
    let positions = context.file.positions();
    let wanted = range.map(|range| positions.span(range));
    let mut previous = lsp::Position::default();
    let mut data = Vec::new();
    for (span, kind) in context.file.document.tokens() {
        if wanted.is_some_and(|wanted| !wanted.meets(span)) {
            continue;
        }
        let lsp::Range { start, end } = positions.range(span);
        let line_start = if start.line == previous.line { previous.character } else { 0 };
        data.push(lsp::SemanticToken {
            delta_line: start.line.checked_sub(previous.line)?,
            delta_start: start.character.checked_sub(line_start)?,
            length: end.character.checked_sub(start.character)?,
            token_type: token_type(kind),
            token_modifiers_bitset: u32::from(kind == TokenKind::Param),
        });
        previous = start;
    }
    Some(lsp::SemanticTokens { result_id: None, data })
}

pub(in crate::server) fn symbols(context: &Context) -> Option<lsp::DocumentSymbolResponse> {
    let file = &context.file;
    Some(if context.abilities.nests_symbols {
        nested(file, file.document.symbols()).into()
    } else {
        flat_symbols(&file.document, &file.positions())
            .into_iter()
            .map(|symbol| symbol.in_file(&file.uri))
            .collect::<Vec<_>>()
            .into()
    })
}

#[expect(deprecated, reason = "the field has to be named")]
fn nested(file: &Snapshot, symbols: Vec<Symbol>) -> Vec<lsp::DocumentSymbol> {
    let convert = |symbol: Symbol| lsp::DocumentSymbol {
        name: symbol.name,
        detail: Some(symbol.detail).filter(|detail| !detail.is_empty()),
        kind: symbol_kind(symbol.kind),
        range: file.positions().range(symbol.span.cover(symbol.name_span)),
        selection_range: file.positions().range(symbol.name_span),
        children: Some(nested(file, symbol.children)).filter(|children| !children.is_empty()),
        tags: None,
        deprecated: None,
    };
    symbols.into_iter().filter(|symbol| !symbol.name.is_empty()).map(convert).collect()
}

pub(in crate::server) fn folds(context: &Context) -> Option<Vec<lsp::FoldingRange>> {
    let ranges = context.file.document.folds().into_iter().map(|span| context.file.positions().range(span));
    let fold = |range: lsp::Range| lsp::FoldingRange {
        start_line: range.start.line,
        end_line: range.end.line,
        ..Default::default()
    };
    Some(ranges.map(fold).filter(|fold| fold.start_line < fold.end_line).collect())
}

pub(in crate::server) fn selections(
    context: &Context,
    places: &[lsp::Position],
) -> Option<Vec<lsp::SelectionRange>> {
    let positions = context.file.positions();
    let around = |place: &lsp::Position| {
        let offset = positions.offset(*place);
        let mut spans = context.file.document.selections(offset);
        spans.dedup();
        spans.truncate(MAX_SELECTIONS);
        let nest = |parent: Option<_>, span| {
            Some(lsp::SelectionRange { range: positions.range(span), parent: parent.map(Box::new) })
        };
        let cursor = lsp::Range::new(positions.position(offset), positions.position(offset));
        spans
            .into_iter()
            .rev()
            .fold(None, nest)
            .unwrap_or(lsp::SelectionRange { range: cursor, parent: None })
    };
    Some(places.iter().map(around).collect())
}
