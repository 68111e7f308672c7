//! The parts that ops of every family are made of: indices, and maps with their operands.

use std::fmt::Write;

use itertools::Itertools;

use crate::affine::MAX_RANK;
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::words::Run;
use crate::text::Span;

/// How the generic form marks an entry of a static list that an operand supplies.
pub(super) const DYNAMIC: i64 = i64::MIN;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IndexOperand {
    Constant(i64),
    Value(ValueId),
}

/// A map or set where an op needs one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum MapText<'a> {
    /// A literal, in place or behind an alias.
    Literal(&'a str),
    /// Subscripts such as `%i + 1, symbol(%n)`, respelled as a literal.
    Subscripts(String),
    /// The indexing map that a named `linalg` op implies, spelled as a literal.
    Implied(String),
    /// An alias that has no definition.
    Undefined(&'a str),
}

/// A map or set with its operands.
#[derive(Debug, Clone)]
pub(crate) struct Applied<'a> {
    pub(crate) map: MapText<'a>,
    pub(crate) operands: Vec<ValueId>,
    /// How many operands are written as dims, if the op's form says so.
    pub(crate) dims: Option<usize>,
    pub(crate) map_span: Span,
    /// The map and its operands.
    pub(crate) span: Span,
}

impl Applied<'_> {
    /// Whether the operands are as many as a map of these dims and symbols takes.
    pub(crate) fn fits(&self, dims: usize, symbols: usize) -> bool {
        self.operands.len() == dims + symbols && self.dims.is_none_or(|written| written == dims)
    }
}

pub(super) fn index(run: Run) -> Option<IndexOperand> {
    run.first()?.value.map(IndexOperand::Value).or_else(|| run.integer().map(IndexOperand::Constant))
}

pub(super) fn indices(list: Run) -> Option<Vec<IndexOperand>> {
    list.list().map(|item| index(item).filter(|_| item.words().len() == 1)).collect()
}

pub(super) fn lists_values(brackets: Run) -> bool {
    brackets.inside().list().all(|item| item.words().len() == 1 && item.is(Token::Value))
}

pub(super) fn map_text<'a>(run: Run<'_, 'a>) -> Option<(MapText<'a>, Span)> {
    let word = run.first()?;
    match word.token {
        Token::Literal => Some((MapText::Literal(word.text), word.span)),
        Token::Attribute if !word.text.contains('.') && !word.is_from_alias => {
            Some((MapText::Undefined(word.text), word.span))
        }
        _ => None,
    }
}

/// `#map(%i)[%n]`.
pub(super) fn applied<'a>(run: Run<'_, 'a>) -> Option<Applied<'a>> {
    let (map, map_span) = map_text(run)?;
    let mut items = run.items().skip(1);
    let dims = items.next().filter(|item| item.is(Token::OpenParen))?;
    let symbols = items.next().filter(|item| item.is(Token::OpenSquare)).unwrap_or_default();
    let span = map_span.cover(symbols.span().or(dims.span())?);
    let operands = dims.values().chain(symbols.values()).collect();
    let count = Some(dims.values().count());
    (lists_values(dims) && lists_values(symbols)).then_some(Applied {
        map,
        operands,
        dims: count,
        map_span,
        span,
    })
}

/// Respells `%i + 1, symbol(%n)` as a literal, so that the one grammar of maps reads it.
pub(super) fn subscripts<'a>(run: Run<'_, 'a>, span: Span) -> Option<Applied<'a>> {
    let (mut dims, mut symbols, mut results) = (Vec::new(), Vec::new(), String::new());
    let mut words = run.words();
    while let [word, rest @ ..] = words {
        let (list, letter, value, after) = match rest {
            [_, inner, _, after @ ..] if word.text == "symbol" => (&mut symbols, 's', inner.value, after),
            _ => (&mut dims, 'd', word.value, rest),
        };
        match value {
            Some(_) if list.len() > MAX_RANK => return None,
            Some(value) => {
                let position = list.iter().position(|&known| known == value).unwrap_or(list.len());
                if position == list.len() {
                    list.push(value);
                }
                write!(results, "{letter}{position} ").ok()?;
            }
            None if word.token == Token::Word && !["mod", "floordiv", "ceildiv"].contains(&word.text) => {
                return None;
            }
            None => results.extend([word.text, " "]),
        }
        words = after;
    }
    let names = |letter, count| (0..count).format_with(",", move |i, f| f(&format_args!("{letter}{i}")));
    let text = format!("({})[{}] -> ({results})", names('d', dims.len()), names('s', symbols.len()));
    let count = Some(dims.len());
    dims.append(&mut symbols);
    Some(Applied { map: MapText::Subscripts(text), operands: dims, dims: count, map_span: span, span })
}

impl<'a> Reading<'a> {
    /// A list of the generic form, whose dynamic entries come from `operands`.
    pub(super) fn mixed(&self, key: &str, operands: &mut &[ValueId]) -> Option<Vec<IndexOperand>> {
        let entry = |number| match number {
            DYNAMIC => operands.split_off_first().map(|&value| IndexOperand::Value(value)),
            _ => Some(IndexOperand::Constant(number)),
        };
        self.attribute(key)?.integers()?.into_iter().map(entry).collect()
    }

    pub(super) fn attribute_map(&self, key: &str, operands: &[ValueId]) -> Option<Applied<'a>> {
        let (map, map_span) = map_text(self.attribute(key)?)?;
        Some(Applied { map, operands: operands.to_vec(), dims: None, map_span, span: map_span })
    }

    pub(crate) fn attribute_literal(&self, key: &str) -> Option<&'a str> {
        self.attribute(key)?.first().filter(|word| word.token == Token::Literal).map(|word| word.text)
    }
}
