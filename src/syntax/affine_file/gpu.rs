//! The grammar of CuTe's layouts and Triton's encodings, as their libraries print them.
//!
//! Each form is told by tokens that can stand together in no other expression, so `S`, `o` and `_4` stay free as names.

use super::builder::{Parsed, ParserInput, Siblings, TokenReader};
use super::lexer::{Lexeme, Token};
use super::tree::{NodeId, Tag};
use crate::syntax::triton::DIALECTS;

/// A bracket that is not closed within this many tokens starts no shape.
const LONGEST_SHAPE: usize = 4096;

type Rule = fn(&mut ParserInput<'_, '_>) -> Parsed;

/// The rules of ordinary expressions that stand inside a layout.
#[derive(Clone, Copy)]
pub(super) struct Inner {
    pub(super) arithmetic: Rule,
    pub(super) atom: fn(&mut ParserInput<'_, '_>, Lexeme) -> Parsed,
}

/// Reads a layout or an encoding, if one starts here.
pub(super) fn literal(input: &mut ParserInput<'_, '_>, first: Lexeme, inner: Inner) -> Option<Parsed> {
    if first.token == Token::Alias {
        let is_encoding =
            matches!(tokens(input, 1), [Some(Token::Dot), Some(Token::Name), Some(Token::OpenAngle)]);
        return (is_encoding && DIALECTS.contains(&input.text_of(first.span)))
            .then(|| encoding(input, first));
    }
    if starts_layout(input, 0) && !awaits_colon(input) {
        return Some(layout(input, first, inner));
    }
    starts_swizzle(input).then(|| swizzled(input, first, inner))
}

fn tokens<const N: usize>(input: &mut ParserInput<'_, '_>, from: usize) -> [Option<Token>; N] {
    std::array::from_fn(|count| input.ahead(from + count).map(|next| next.token))
}

fn is_word(input: &mut ParserInput<'_, '_>, count: usize, words: &[&str]) -> bool {
    input.ahead(count).is_some_and(|next| words.contains(&input.text_of(next.span)))
}

/// How many tokens ahead the number, name or bracket ends that starts `from` tokens ahead.
fn after_operand(input: &mut ParserInput<'_, '_>, from: usize) -> Option<usize> {
    let mut depth = 0usize;
    for count in from..from + LONGEST_SHAPE {
        match input.ahead(count)?.token {
            Token::OpenParen => depth += 1,
            Token::CloseParen => depth = depth.checked_sub(1)?,
            Token::Int | Token::Name => {}
            _ if depth == 0 => return None,
            _ => {}
        }
        if depth == 0 {
            return Some(count + 1);
        }
    }
    None
}

fn starts_layout(input: &mut ParserInput<'_, '_>, from: usize) -> bool {
    after_operand(input, from).is_some_and(|after| tokens(input, after) == [Some(Token::Colon)])
}

/// Whether this is inside `c ? a : b`, with no bracket between.
fn awaits_colon(input: &mut ParserInput<'_, '_>) -> bool {
    let mut depth = 0usize;
    for lexeme in input.behind().iter().rev() {
        match lexeme.token {
            Token::Question if depth == 0 => return true,
            token if depth == 0 && (token.is_opening() || token == Token::Comma) => return false,
            token => depth = depth + usize::from(token.is_closing()) - usize::from(token.is_opening()),
        }
    }
    false
}

fn layout(input: &mut ParserInput<'_, '_>, first: Lexeme, inner: Inner) -> Parsed {
    let shape = half(input, inner)?;
    input.expect(Token::Colon, "`:` and the strides")?;
    let stride = half(input, inner)?;
    let halves = input.builder().siblings([shape, stride]);
    Ok(input.finish(Tag::Layout, first.span.start, halves))
}

/// A shape or a stride: a tuple, or one number or name.
fn half(input: &mut ParserInput<'_, '_>, inner: Inner) -> Parsed {
    if let Some(number) = static_integer(input) {
        return Ok(number);
    }
    let first = input.operand_start("a number, or a tuple of them")?;
    match tokens(input, 0) {
        [Some(Token::OpenParen), _] => input.nested(|input| tuple(input, first, inner)),
        [Some(Token::Minus), Some(Token::Int)] => Ok(integer(input, first.span.start, 2)),
        [Some(Token::Int), _] => Ok(input.take(Tag::Int, first)),
        [Some(Token::Name), _] => Ok(input.take(Tag::Name, first)),
        _ => input.expected("a number, or a tuple of them"),
    }
}

fn tuple(input: &mut ParserInput<'_, '_>, open: Lexeme, inner: Inner) -> Parsed {
    input.skip();
    let mut items = Siblings::NONE;
    loop {
        // In `((M + 1) * 2, 4)` the inner bracket is arithmetic.
        let ends_item =
            |token: [Option<Token>; 1]| matches!(token, [None | Some(Token::Comma | Token::CloseParen)]);
        let is_tuple = input.at(Token::OpenParen)
            && after_operand(input, 0).is_none_or(|after| ends_item(tokens(input, after)));
        let item = match static_integer(input) {
            Some(number) => number,
            None if is_tuple => half(input, inner)?,
            None => (inner.arithmetic)(input)?,
        };
        input.builder().push(&mut items, item);
        if input.eat(Token::Comma).is_none() || input.at(Token::CloseParen) {
            break;
        }
    }
    input.close(open.span, Token::CloseParen, true)?;
    Ok(input.finish(Tag::List, open.span.start, items))
}

/// `_4` and `_-4`, which is how C++ prints an integer that is known at compile time.
fn static_integer(input: &mut ParserInput<'_, '_>) -> Option<NodeId> {
    let first = input.ahead(0).filter(|first| first.token == Token::Name)?;
    let digits = input.text_of(first.span).strip_prefix('_')?;
    let length = match tokens(input, 1) {
        [Some(Token::Minus), Some(Token::Int)] if digits.is_empty() => 3,
        _ if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => 1,
        _ => return None,
    };
    Some(integer(input, first.span.start + 1, length))
}

/// One integer from `start` to the end of the next `length` tokens.
fn integer(input: &mut ParserInput<'_, '_>, start: u32, length: usize) -> NodeId {
    (0..length).for_each(|_| input.skip());
    input.finish(Tag::Int, start, Siblings::NONE)
}

/// `S<3,3,3> o` and then an operand. Without one it is two comparisons in a list, and the last is with `o`.
fn starts_swizzle(input: &mut ParserInput<'_, '_>) -> bool {
    use Token::*;
    if tokens(input, 1) != [Some(Lt)] || !is_word(input, 0, &["S", "Sw", "Swizzle"]) {
        return false;
    }
    let close = 7 + usize::from(tokens(input, 6) == [Some(Minus)]);
    matches!(tokens(input, 2), [Some(Int | Name), Some(Comma), Some(Int | Name), Some(Comma)])
        && matches!(tokens(input, close - 1), [Some(Int | Name), Some(Gt)])
        && is_word(input, close + 1, &["o"])
        && (matches!(tokens(input, close + 2), [Some(Int | Name | Alias)])
            || after_operand(input, close + 2).is_some_and(|after| is_word(input, after, &["o", ":"])))
}

/// Its parts are the swizzle's three numbers, the bits of an `smem_ptr`, the offset and the layout.
fn swizzled(input: &mut ParserInput<'_, '_>, first: Lexeme, inner: Inner) -> Parsed {
    let mut parts = Siblings::NONE;
    input.skip();
    for _ in 0..3 {
        input.skip();
        let number = half(input, inner)?;
        input.builder().push(&mut parts, number);
    }
    (0..2).for_each(|_| input.skip());
    let (mut bits, mut offset) = (None, None);
    if is_word(input, 0, &["smem_ptr"]) {
        bits = Some(pointer_bits(input)?);
    } else if after_operand(input, 0).is_some_and(|after| is_word(input, after, &["o"])) {
        offset = Some(half(input, inner)?);
        input.skip();
    }
    for part in [bits, offset] {
        let part = part.unwrap_or_else(|| input.absent());
        input.builder().push(&mut parts, part);
    }
    let next = input.operand_start("a layout")?;
    let under = input.nested(|input| {
        if starts_layout(input, 0) { layout(input, next, inner) } else { (inner.atom)(input, next) }
    })?;
    input.builder().push(&mut parts, under);
    Ok(input.finish(Tag::Swizzled, first.span.start, parts))
}

/// Reads `smem_ptr[16b](unset) o`, and gives the 16.
fn pointer_bits(input: &mut ParserInput<'_, '_>) -> Parsed {
    use Token::*;
    let is_whole =
        tokens(input, 1) == [OpenSquare, Int, Name, CloseSquare, OpenParen, Name, CloseParen].map(Some);
    let Some(bits) = input.ahead(2).filter(|_| is_whole && is_word(input, 8, &["o"])) else {
        return input.expected("`smem_ptr[16b](unset) o`");
    };
    (0..9).for_each(|_| input.skip());
    Ok(input.builder().leaf(Tag::Int, bits.span))
}

/// Its fields are read from its text by [`crate::syntax::triton`]. The aliases in it are its children.
fn encoding(input: &mut ParserInput<'_, '_>, first: Lexeme) -> Parsed {
    (0..3).for_each(|_| input.skip());
    let open = input.expect(Token::OpenAngle, "`<`")?;
    let (mut aliases, mut depth) = (Siblings::NONE, 0usize);
    while let Some(next) = input.ahead(0).filter(|next| next.token != Token::CloseAngle || depth > 0) {
        depth = depth + usize::from(next.token == Token::OpenAngle)
            - usize::from(next.token == Token::CloseAngle);
        input.skip();
        if next.token == Token::Alias && !input.at(Token::Dot) {
            let alias = input.builder().leaf(Tag::Alias, next.span);
            input.builder().push(&mut aliases, alias);
        }
    }
    input.close(open, Token::CloseAngle, false)?;
    Ok(input.finish(Tag::Encoding, first.span.start, aliases))
}
