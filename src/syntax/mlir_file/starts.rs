//! Looks ahead from a token to tell whether a statement starts there.

use super::lexer::{Scanner, Token, is_op_name};
use super::preamble::is_marker;

/// A list of results may be spread over this many lines.
const MAX_RESULT_LINES: usize = 32;

/// Whether the token just read starts a statement even where a bracket was left open.
pub(super) fn surely_starts_statement(token: Token, scanner: &Scanner) -> bool {
    let mut ahead = scanner.clone();
    match token {
        Token::Value => after_results(ahead).is_some_and(names_op),
        Token::String => ahead.next() == Some(Token::OpenParen),
        Token::Word => {
            use Token::{Attribute, Integer, Label, Literal, OpenParen, String, Symbol, Value, Word};
            is_op_name(scanner.slice())
                && matches!(
                    ahead.next(),
                    Some(Value | Symbol | Attribute | Literal | Label | Word | String | Integer | OpenParen)
                )
        }
        Token::Label => is_block_label(ahead),
        _ => false,
    }
}

pub(super) fn is_defined_next(scanner: &Scanner) -> bool {
    scanner.clone().find(|&token| token != Token::Newline) == Some(Token::Equals)
}

/// After a value: whether an op defines it.
pub(super) fn is_result(scanner: &Scanner) -> bool {
    scanner.rest().starts_with(" = ") || after_results(scanner.clone()).is_some()
}

/// After a value, reads on through `:2, %b =`.
fn after_results(mut scanner: Scanner) -> Option<Scanner> {
    let (mut previous, mut lines) = (Token::Value, 0);
    loop {
        let token = scanner.next()?;
        match (previous, token) {
            (Token::Value | Token::Integer, Token::Equals) => return Some(scanner),
            (_, Token::Newline) if lines < MAX_RESULT_LINES => lines += 1,
            (_, Token::Comment) if !is_marker(scanner.slice()) => {}
            (Token::Value, Token::Colon)
            | (Token::Colon, Token::Integer)
            | (Token::Value | Token::Integer, Token::Comma)
            | (Token::Comma, Token::Value) => previous = token,
            _ => return None,
        }
    }
}

pub(super) fn names_op(mut scanner: Scanner) -> bool {
    match scanner.next() {
        Some(Token::Word) => is_op_name(scanner.slice()),
        Some(Token::String) => scanner.next() == Some(Token::OpenParen),
        _ => false,
    }
}

/// After `^name`: whether it is a block's label, and not the target of a branch.
fn is_block_label(mut scanner: Scanner) -> bool {
    let mut depth = 0_usize;
    for token in scanner.by_ref() {
        match token {
            Token::OpenParen => depth += 1,
            Token::CloseParen => depth = depth.saturating_sub(1),
            Token::Newline | Token::Label | Token::OpenBrace => return depth > 0,
            _ if depth == 0 => return token == Token::Colon,
            _ => {}
        }
    }
    false
}

/// Whether the token just read is an op's name with its first operand after it: `memref.store %x`, `"x.op"(%x`.
pub(super) fn is_op_with_operand(token: Token, scanner: &Scanner) -> bool {
    if !scanner.slice().contains('.') {
        return false;
    }
    let rest = scanner.rest();
    match token {
        Token::String => rest.starts_with("(%") || rest.starts_with("()"),
        _ => [" %", " @", " ins("].iter().any(|start| rest.starts_with(start)),
    }
}
