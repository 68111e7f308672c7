//! What follows from a file's syntax and names alone: symbols, folds, selections and highlighting.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use crate::ide::{Symbol, TokenKind, halide};
use crate::semantics::affine_file::{Binding, Model, Value, quoted};
use crate::syntax::affine_file::{BinaryOp, KEYWORDS, Kind, Literal, Name, Node, Statement, Unit};
use crate::text::{Span, count_line_ends};

pub(super) fn symbols(model: &Model) -> Vec<Symbol> {
    let symbol = |index: usize, name: Name<'_>, kind: TokenKind, detail: String| Symbol {
        name: name.text.to_owned(),
        detail,
        kind,
        span: model.place(index, model.unit(index).span()),
        name_span: model.place(index, name.span),
        children: Vec::new(),
    };
    let aliases = model.aliases_before(model.units().len()).filter(|(_, name)| name.text.len() > 1);
    let mut symbols = aliases
        .map(|(index, name)| symbol(index, name, TokenKind::Alias, written_value(model.unit(index))))
        .collect_vec();
    let closers: FxHashMap<usize, usize> = model.blocks().collect();
    for binding in model.bindings().iter().filter(|binding| binding.imported.is_none()) {
        let index = model.unit_of_item(binding.item);
        let mut symbol = symbol(
            index,
            Name { text: &binding.name, span: binding.span },
            kind_of(binding),
            detail(model, binding),
        );
        if let Some(&close) = closers.get(&index) {
            symbol.span = symbol.span.cover(model.place(close, model.unit(close).span()));
        }
        symbols.push(symbol);
    }
    symbols.sort_by_key(|symbol| symbol.name_span);
    symbols
}

/// The right side of `#name =`, on one line.
pub(super) fn written_value(unit: &Unit) -> String {
    if let Statement::Bind { value, .. } = unit.statement() { quoted(value.text()) } else { String::new() }
}

pub(super) fn kind_of(binding: &Binding) -> TokenKind {
    if binding.name.starts_with('#') {
        return TokenKind::Alias;
    }
    let Some(Value::Object(object)) = &binding.value else { return TokenKind::Param };
    object.program.symbol(&binding.name).map_or(TokenKind::Param, |symbol| halide::kind_of(&symbol.meaning))
}

pub(super) fn detail(model: &Model, binding: &Binding) -> String {
    let unit = model.unit(model.unit_of_item(binding.item));
    match &binding.value {
        Some(value @ Value::Expr(_)) if value.to_string() == *binding.name => "unknown size".to_owned(),
        Some(value @ Value::Expr(_)) => quoted(value),
        _ => quoted(unit.name_at(unit.span()).text),
    }
}

pub(super) fn folds(model: &Model) -> Vec<Span> {
    let statement = |index: usize| model.place(index, model.unit(index).span());
    let mut folds = model.blocks().map(|(open, close)| statement(open).cover(statement(close))).collect_vec();
    for (index, placed) in model.units().enumerate() {
        let unit = placed.unit;
        let line_ends = |span: Span| count_line_ends(unit.name_at(span).text);
        let above =
            unit.comments().map(|comment| comment.span).filter(|comment| comment.end <= unit.span().start);
        let runs = above.coalesce(|a, b| {
            if line_ends(Span { start: a.end, end: b.start }) <= 1 { Ok(a.cover(b)) } else { Err((a, b)) }
        });
        let is_long = |span: &Span| line_ends(*span) > 0;
        folds.extend(runs.chain([unit.span()]).filter(is_long).map(|span| model.place(index, span)));
    }
    folds.sort();
    folds
}

pub(super) fn selections(cursor: Cursor<'_>) -> Vec<Span> {
    let (model, path) = (cursor.model, cursor.path());
    let mut inner = cursor.word().map(|word| word.span).into_iter().collect_vec();
    for node in path.iter().rev() {
        let lists = match node.kind() {
            Kind::Literal(literal) => vec![literal.dims, literal.symbols, literal.body],
            Kind::List(items)
            | Kind::Call { arguments: items, .. }
            | Kind::Method { arguments: items, .. } => vec![items],
            _ => Vec::new(),
        };
        inner.extend(lists.into_iter().filter_map(|items| items.map(Node::span).reduce(Span::cover)));
        inner.push(node.span());
    }
    inner.push(cursor.unit.span());
    let statement = |index: usize| model.place(index, model.unit(index).span());
    let blocks = model.blocks().filter(|&(open, close)| (open..=close).contains(&cursor.index));
    let whole = Span::new(0, model.units().next_back().map_or(0, |last| last.end()));
    let all = inner.into_iter().filter(|span| span.touches(cursor.offset)).map(|span| cursor.place(span));
    let all = all.chain(blocks.map(|(open, close)| statement(open).cover(statement(close)))).chain([whole]);
    // Each has to hold the one before it.
    all.scan(None, |last: &mut Option<Span>, span| {
        Some(*last.insert(last.map_or(span, |last| last.cover(span))))
    })
    .dedup()
    .collect()
}

pub(super) fn tokens(model: &Model) -> Vec<(Span, TokenKind)> {
    let loops = model.program().loop_mentions.iter();
    let mut tokens = loops.map(|mention| (model.locate(*mention), TokenKind::Loop)).collect_vec();
    for (index, placed) in model.units().enumerate() {
        let (unit, first) = (placed.unit, tokens.len());
        if KEYWORDS.iter().any(|&(_, form)| form == unit.form()) {
            tokens.extend(unit.tokens().next_significant().map(|keyword| (keyword.span, TokenKind::Keyword)));
        }
        tokens.extend(model.alias_name(index).map(|name| (name.span, TokenKind::Alias)));
        for root in unit.expressions() {
            expression_tokens(model, root, &mut tokens);
        }
        tokens[first..].iter_mut().for_each(|(span, _)| *span = span.shifted(placed.start()));
    }
    let place = |binding: &Binding| model.place(model.unit_of_item(binding.item), binding.span);
    tokens.extend(model.bindings().iter().map(|binding| (place(binding), kind_of(binding))));
    tokens.sort_by_key(|(span, _)| span.start);
    tokens.dedup_by_key(|(span, _)| span.start);
    tokens
}

fn expression_tokens(model: &Model, root: Node<'_>, tokens: &mut Vec<(Span, TokenKind)>) {
    let mut around: Option<(Span, Literal<'_>)> = None;
    let bare = |name: Name<'_>| model.binding(name.text).map(|binding| (name.span, kind_of(binding)));
    for node in root.descendants() {
        around = around.filter(|(span, _)| node.span().end <= span.end);
        match node.kind() {
            Kind::Literal(literal) => {
                around = Some((node.span(), literal));
                let start = node.span().range().start;
                tokens.push((Span::new(start, start + "affine_map".len()), TokenKind::Keyword));
                tokens.extend(literal.dims.map(|dim| (dim.span(), TokenKind::Dim)));
                tokens.extend(literal.symbols.map(|symbol| (symbol.span(), TokenKind::Symbol)));
            }
            Kind::Alias(name) => tokens.push((name.span, TokenKind::Alias)),
            Kind::Name(name) => {
                let input = around
                    .and_then(|(_, literal)| input_kind(literal, name.text))
                    .map(|kind| (name.span, kind));
                tokens.extend(
                    input
                        .or_else(|| bare(name))
                        .or_else(|| built_in_kind(name.text).map(|kind| (name.span, kind))),
                );
            }
            Kind::Call { name, .. } => {
                tokens.push(bare(name.before_dot()).unwrap_or((name.span, TokenKind::Method)))
            }
            Kind::Method { name, .. } => tokens.push((name.span, TokenKind::Method)),
            Kind::Field { name, .. } => tokens.extend(bare(name)),
            Kind::Binary(BinaryOp::FloorDiv | BinaryOp::CeilDiv | BinaryOp::Mod, ..) => {
                tokens.push((node.operator_span(), TokenKind::Keyword));
            }
            _ => {}
        }
    }
}

fn input_kind(literal: Literal<'_>, name: &str) -> Option<TokenKind> {
    let kinds = literal
        .dims
        .map(|dim| (dim, TokenKind::Dim))
        .chain(literal.symbols.map(|symbol| (symbol, TokenKind::Symbol)));
    kinds.take(2 * crate::affine::MAX_RANK).find(|(input, _)| input.text() == name).map(|(_, kind)| kind)
}

fn built_in_kind(name: &str) -> Option<TokenKind> {
    Some(match Value::built_in(name)? {
        Value::Expr(expr) if expr.has_dims() => TokenKind::Dim,
        Value::Expr(_) => TokenKind::Symbol,
        _ => TokenKind::Constant,
    })
}
