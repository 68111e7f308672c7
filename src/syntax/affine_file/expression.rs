//! The grammar of expressions outside a literal: C's operators and precedence, with MLIR's divisions and ranges.

use chumsky::pratt::{infix, left};
use chumsky::prelude::{Parser, custom};
use chumsky::primitive::select;

use super::builder::{Extra, Parsed, ParserInput, Siblings, TokenReader};
use super::gpu;
use super::lexer::{Lexeme, Token, starts_literal};
use super::literal::{binary, literal, multiplicative};
use super::tree::{BinaryOp, NodeId, Tag, UnaryOp};
use crate::text::Span;

pub(super) fn expression(input: &mut ParserInput<'_, '_>) -> Parsed {
    let condition = logic(input)?;
    if input.eat(Token::Question).is_none() {
        return Ok(condition);
    }
    let then = input.nested(expression)?;
    input.expect(Token::Colon, "`:`")?;
    let otherwise = input.nested(expression)?;
    Ok(input.builder().join(Tag::Conditional, [condition, then, otherwise]))
}

fn operator<'a>(
    signs: &'static [(Token, BinaryOp)],
) -> impl Parser<'a, &'a [Lexeme], BinaryOp, Extra<'a>> + Copy {
    select(move |lexeme: Lexeme, _| signs.iter().find(|(token, _)| *token == lexeme.token).map(|&(_, op)| op))
}

fn logic(input: &mut ParserInput<'_, '_>) -> Parsed {
    use BinaryOp::*;
    input.parse(custom(range).pratt((
        infix(
            left(7),
            operator(&[(Token::Lt, Lt), (Token::Le, Le), (Token::Gt, Gt), (Token::Ge, Ge)]),
            binary,
        ),
        infix(left(6), operator(&[(Token::Eq, Eq), (Token::Ne, Ne)]), binary),
        infix(left(5), operator(&[(Token::Amp, BitAnd)]), binary),
        infix(left(4), operator(&[(Token::Caret, BitXor)]), binary),
        infix(left(3), operator(&[(Token::Pipe, BitOr)]), binary),
        infix(left(2), operator(&[(Token::AndAnd, And)]), binary),
        infix(left(1), operator(&[(Token::OrOr, Or)]), binary),
    )))
}

fn range(input: &mut ParserInput<'_, '_>) -> Parsed {
    let first = input.operand_start("a value")?;
    let low = if first.token == Token::DotDot { input.absent() } else { arithmetic(input)? };
    if input.eat(Token::DotDot).is_none() {
        return Ok(low);
    }
    let has_end = input.ahead(0).is_some_and(|next| starts_operand(next.token));
    let high = if has_end { arithmetic(input)? } else { input.absent() };
    let ends = input.builder().siblings([low, high]);
    Ok(input.finish(Tag::Range, first.span.start, ends))
}

fn starts_operand(token: Token) -> bool {
    token.is_name()
        || matches!(token, Token::Int | Token::Float | Token::Alias | Token::Minus | Token::OpenParen)
}

fn arithmetic(input: &mut ParserInput<'_, '_>) -> Parsed {
    use BinaryOp::*;
    input.parse(custom(unary).pratt((
        infix(left(3), select(|lexeme: Lexeme, _| multiplicative(lexeme.token)), binary),
        infix(left(2), operator(&[(Token::Plus, Add), (Token::Minus, Sub)]), binary),
        infix(left(1), operator(&[(Token::Shl, Shl), (Token::Shr, Shr)]), binary),
    )))
}

fn unary(input: &mut ParserInput<'_, '_>) -> Parsed {
    let first = input.operand_start("a value")?;
    let op = match first.token {
        Token::Minus => UnaryOp::Neg,
        Token::Plus => UnaryOp::Plus,
        Token::Bang => UnaryOp::Not,
        Token::Tilde => UnaryOp::BitNot,
        Token::OpenParen if is_cast(input) => return cast(input, first),
        _ => {
            let atom = atom(input, first)?;
            return suffixes(input, atom, first.span.start);
        }
    };
    input.skip();
    let operand = input.nested(unary)?;
    let operand = input.builder().siblings([operand]);
    Ok(input.finish(Tag::Unary(op), first.span.start, operand))
}

/// C's names of number types.
pub(crate) fn is_scalar_type(name: &str) -> bool {
    let sized = name.strip_suffix("_t").map(|name| name.trim_start_matches('u'));
    matches!(name, "int" | "unsigned" | "long" | "short" | "char" | "float" | "double" | "bool")
        || matches!(sized, Some("int8" | "int16" | "int32" | "int64" | "size" | "float16"))
}

fn is_cast(input: &mut ParserInput<'_, '_>) -> bool {
    input.ahead(2).is_some_and(|close| close.token == Token::CloseParen)
        && input.ahead(1).is_some_and(|name| is_scalar_type(input.text_of(name.span)))
        && input.ahead(3).is_some_and(|next| starts_operand(next.token))
}

fn cast(input: &mut ParserInput<'_, '_>, open: Lexeme) -> Parsed {
    input.skip();
    let name = input.operand_start("a type")?;
    let ty = input.take(Tag::Type, name);
    input.skip();
    let value = input.nested(unary)?;
    let parts = input.builder().siblings([ty, value]);
    Ok(input.finish(Tag::Cast, open.span.start, parts))
}

fn atom(input: &mut ParserInput<'_, '_>, first: Lexeme) -> Parsed {
    let start = first.span.start;
    if let Some(literal) = gpu::literal(input, first, gpu::Inner { arithmetic, atom }) {
        return literal;
    }
    match first.token {
        Token::Int => Ok(input.take(Tag::Int, first)),
        Token::Float => Ok(input.take(Tag::Float, first)),
        Token::Str => Ok(input.take(Tag::Str, first)),
        Token::Alias if first.span.end > start + 1 => Ok(input.take(Tag::Alias, first)),
        Token::OpenParen => {
            input.skip();
            let inner = input.nested(expression)?;
            input.close(first.span, Token::CloseParen, false)?;
            let inner = input.builder().siblings([inner]);
            Ok(input.finish(Tag::Paren, start, inner))
        }
        Token::OpenSquare | Token::OpenBrace => {
            let items = bracketed(input, Siblings::NONE)?;
            Ok(input.finish(Tag::List, start, items))
        }
        token if token.is_name() => named(input, first),
        _ => input.expected("a value"),
    }
}

/// A name, a path, a call of either, or a literal.
fn named(input: &mut ParserInput<'_, '_>, first: Lexeme) -> Parsed {
    let follower = input.ahead(1).map(|next| next.token);
    if follower == Some(Token::OpenAngle) && starts_literal(input.text_of(first.span)) {
        return literal(input, first);
    }
    if !matches!(follower, Some(Token::OpenParen | Token::OpenAngle | Token::ColonColon)) {
        return Ok(input.take(Tag::Name, first));
    }
    let name = path(input)?;
    let types = types(input)?;
    if input.at(Token::OpenParen) || input.builder().tag_of(types) == Tag::Type {
        let head = input.builder().siblings([name, types]);
        let parts = arguments(input, head)?;
        return Ok(input.finish(Tag::Call, first.span.start, parts));
    }
    let name = input.builder().siblings([name]);
    Ok(input.finish(Tag::Path, first.span.start, name))
}

/// Reads `a::b::c`, and gives `c`.
pub(super) fn path(input: &mut ParserInput<'_, '_>) -> Parsed {
    let mut name = input.word("a name")?;
    while input.eat(Token::ColonColon).is_some() {
        name = input.word("a name")?;
    }
    Ok(name)
}

/// The text between angle brackets, if they come next.
pub(super) fn types(input: &mut ParserInput<'_, '_>) -> Parsed {
    let Some(open) = input.eat(Token::OpenAngle) else { return Ok(input.absent()) };
    let start = input.ahead(0).map_or(open.end, |first| first.span.start);
    let mut depth = 0usize;
    while let Some(next) = input.ahead(0).filter(|next| next.token != Token::CloseAngle || depth > 0) {
        depth = depth + usize::from(next.token == Token::OpenAngle)
            - usize::from(next.token == Token::CloseAngle);
        input.skip();
    }
    let span = input.since(start);
    input.close(open, Token::CloseAngle, false)?;
    Ok(input.builder().leaf(Tag::Type, span))
}

fn suffixes(input: &mut ParserInput<'_, '_>, mut node: NodeId, start: u32) -> Parsed {
    while let Some(next) = input.ahead(0) {
        let (tag, parts) = match next.token {
            Token::Dot => member(input, node)?,
            Token::OpenParen if input.builder().tag_of(node) != Tag::Int => {
                let callee = input.builder().siblings([node]);
                (Tag::Apply, arguments(input, callee)?)
            }
            Token::OpenSquare => (Tag::Index, index(input, node, next.span)?),
            _ => break,
        };
        node = input.finish(tag, start, parts);
    }
    Ok(node)
}

fn member(input: &mut ParserInput<'_, '_>, receiver: NodeId) -> Parsed<(Tag, Siblings)> {
    input.skip();
    let name = input.word("the name of a method")?;
    types(input)?;
    let head = input.builder().siblings([receiver, name]);
    Ok(if input.at(Token::OpenParen) { (Tag::Method, arguments(input, head)?) } else { (Tag::Field, head) })
}

fn index(input: &mut ParserInput<'_, '_>, list: NodeId, open: Span) -> Parsed<Siblings> {
    input.skip();
    let index = input.nested(expression)?;
    input.close(open, Token::CloseSquare, false)?;
    Ok(input.builder().siblings([list, index]))
}

pub(super) fn arguments(input: &mut ParserInput<'_, '_>, head: Siblings) -> Parsed<Siblings> {
    if input.at(Token::OpenParen) { bracketed(input, head) } else { input.expected("`(`") }
}

/// Adds to `head` the expressions between the next token, an opening bracket, and its match.
pub(super) fn bracketed(input: &mut ParserInput<'_, '_>, head: Siblings) -> Parsed<Siblings> {
    let open = input.operand_start("`(`")?;
    input.skip();
    let closer = match open.token {
        Token::OpenSquare => Token::CloseSquare,
        Token::OpenBrace => Token::CloseBrace,
        _ => Token::CloseParen,
    };
    input.nested(|input| input.list(head, open.span, closer, expression))
}
