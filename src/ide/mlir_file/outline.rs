//! The shape of a file: symbols, folds and selections.

use itertools::Itertools;

use super::navigation::defined_symbol;
use crate::ide::{Symbol, TokenKind};
use crate::syntax::mlir_file::{Body, File, Kind, Line, Scanner, StatementKind, Token};
use crate::text::{Span, shortened};

/// Symbols nested deeper than this are listed flat.
const MAX_NESTING: usize = 32;
/// An alias's value is shown beside it up to this length.
const MAX_DETAIL: usize = 120;

/// Each region as the statement that opens it and the one that closes it, in the order of the latter.
fn regions(file: &File) -> Vec<(Line<'_>, Line<'_>)> {
    let (mut open, mut regions) = (Vec::new(), Vec::new());
    for line in file.pages.lines(file.pages.everything()) {
        match line.kind() {
            StatementKind::Tail => regions.extend(open.pop().map(|head| (head, line))),
            StatementKind::Marker => open.clear(),
            _ => {}
        }
        if line.statement().opens_region {
            open.push(line);
        }
    }
    regions
}

pub(super) fn folds(file: &File) -> Vec<Span> {
    let regions = regions(file).into_iter().map(|(head, tail)| Span::new(head.start(), tail.start() + 1));
    let lines = || file.pages.lines(file.pages.everything());
    let runs = lines().chunk_by(|line| line.kind() == StatementKind::Alias);
    let aliases = runs.into_iter().filter(|(is_alias, _)| *is_alias).filter_map(|(_, mut run)| {
        let first = run.next()?.span();
        Some(first.cover(run.last().map_or(first, |last| last.span())))
    });
    regions.chain(aliases).sorted().collect()
}

pub(super) fn symbols(file: &File) -> Vec<Symbol> {
    let regions = regions(file).into_iter().sorted_by_key(|(head, _)| head.place).collect_vec();
    let symbol = |line: Line| {
        if line.kind() == StatementKind::Alias {
            return alias_symbol(file, line);
        }
        let name = defined_symbol(line)?;
        let closed = regions.binary_search_by_key(&line.place, |(head, _)| head.place);
        let span = line.span().cover(closed.map_or(name.span(), |at| regions[at].1.span()));
        let kind = match line.statement().op.kind() {
            Kind::Function => TokenKind::Func,
            _ if line.statement().opens_region => TokenKind::Schedule,
            _ => TokenKind::Buffer,
        };
        let mut scanner = Scanner::new(line.text());
        scanner.find(|token| matches!(token, Token::Word | Token::String));
        let (detail, name_span) = (scanner.slice().trim_matches('"').to_owned(), name.span());
        Some(Symbol {
            name: format!("@{}", name.symbol()?),
            detail,
            kind,
            span,
            name_span,
            children: Vec::new(),
        })
    };
    let mut top = Vec::new();
    for symbol in file.pages.lines(file.pages.everything()).filter_map(symbol) {
        insert(&mut top, symbol, 0);
    }
    top
}

fn alias_symbol(file: &File, line: Line) -> Option<Symbol> {
    let alias = file
        .aliases()
        .get(file.pages.entries_before(line.start()))
        .filter(|a| !a.value.starts_with("loc("))?;
    let detail = shortened(&alias.value, MAX_DETAIL).split_whitespace().join(" ");
    let (name, name_span) = (alias.name.to_string(), line.names().next()?.span());
    Some(Symbol { name, detail, kind: TokenKind::Alias, span: line.span(), name_span, children: Vec::new() })
}

fn insert(siblings: &mut Vec<Symbol>, symbol: Symbol, depth: usize) {
    match siblings.last_mut() {
        Some(last) if depth < MAX_NESTING && symbol.span.end <= last.span.end => {
            insert(&mut last.children, symbol, depth + 1)
        }
        _ => siblings.push(symbol),
    }
}

pub(super) fn selections(file: &File, offset: usize) -> Vec<Span> {
    let name = file.pages.name_at(offset).map(|name| name.span());
    let mut spans = name.into_iter().chain(file.pages.line_at(offset).map(|line| line.span())).collect_vec();
    if let Some(body) = Body::around(file, offset) {
        spans
            .extend(body.op_at(offset).into_iter().flat_map(|op| body.ancestors(op)).map(|op| body.span(op)));
    }
    spans.into_iter().filter(|span| span.touches(offset)).dedup().collect()
}
