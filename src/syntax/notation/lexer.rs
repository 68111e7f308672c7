//! Cuts a text into numbers, names and signs. A token is just its text.

use logos::Logos;

use super::tree::{Misread, Notation};
use crate::syntax::affine_file::MAX_NESTING;
use crate::text::Span;

/// It bounds the depth of a tree too, since `a + a + ...` has a level for each term.
const MAX_TOKENS: usize = 8192;

#[derive(Logos, Clone, Copy, PartialEq)]
// In a `.affine` string, a line end can only be written `\n`.
#[logos(skip r"([ \t\r\n\x0c]|\\[nt\r\n])+")]
enum Class {
    #[regex(r"[0-9][0-9A-Za-z_']*(\.[0-9A-Za-z]*)?|\.[0-9][0-9A-Za-z]*")]
    Number,
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*((\.|::)[A-Za-z_][A-Za-z0-9_]*)*'*")]
    Name,
    #[regex(r"->|//|/\*|\*\*|<<|>>|<=|>=|==|!=|&&|\|\||[-+*/%&|^~!<>=?:;,#(){}\[\]]")]
    Sign,
}

#[derive(Default)]
pub(super) struct Lexed<'a> {
    pub(super) tokens: Vec<&'a str>,
    /// One for each token, and one for the end of the text.
    pub(super) spans: Vec<Span>,
}

pub(super) fn is_keyword(notation: Notation, word: &str) -> bool {
    match notation {
        Notation::Python => matches!(word, "lambda" | "if" | "else" | "and" | "or" | "not"),
        Notation::C => word == "static_cast",
        Notation::Isl => matches!(word, "and" | "or" | "not" | "mod" | "exists"),
        Notation::Xla => matches!(word, "floordiv" | "ceildiv" | "mod" | "in" | "domain" | "is_simplified"),
    }
}

pub(super) fn is_name(notation: Notation, token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && !is_keyword(notation, token)
}

pub(super) fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit() || first == '.')
}

pub(super) fn lex(notation: Notation, text: &str) -> Result<Lexed<'_>, Misread> {
    let (mut lexer, mut lexed, mut depth) = (Class::lexer(text), Lexed::default(), 0_usize);
    while let Some(class) = lexer.next() {
        let (mut token, start, rest) = (lexer.slice(), lexer.span().start, lexer.remainder());
        let refuse =
            |message: String| Misread { span: Span::new(start, text.ceil_char_boundary(start + 1)), message };
        match (class, notation, token) {
            (Err(()), ..) => {
                let stray = text[start..].chars().next().unwrap_or_default().escape_debug();
                return Err(refuse(format!("`{stray}` has no meaning in an index expression")));
            }
            // In a string, C's `//` is far likelier to be Python's division than a comment.
            (_, Notation::C, "//") => {
                return Err(refuse("`//` starts a comment in C: divide with `/`".into()));
            }
            (_, Notation::C, "+" | "-") if rest.starts_with(token) => {
                return Err(refuse(format!(
                    "`{token}{token}` changes a variable, which an index expression cannot"
                )));
            }
            (_, Notation::C, "/*") => {
                let end =
                    rest.find("*/").ok_or_else(|| refuse("this comment is never closed: add `*/`".into()))?;
                lexer.bump(end + 2);
                continue;
            }
            (_, Notation::Python | Notation::Isl, "#") => {
                lexer.bump(
                    rest.find(['\r', '\n']).into_iter().chain(rest.find("\\n")).min().unwrap_or(rest.len()),
                );
                continue;
            }
            // isl's `4i` is a number and then a name.
            (Ok(Class::Number), Notation::Isl, _) if !token.contains('.') => {
                token = token.split(|next: char| !next.is_ascii_digit()).next().unwrap_or(token);
                lexer = Class::lexer(text);
                lexer.bump(start + token.len());
            }
            (_, _, "(" | "[" | "{") => depth += 1,
            (_, _, ")" | "]" | "}") => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING || lexed.tokens.len() >= MAX_TOKENS {
            return Err(refuse(format!(
                "this is past the limit of {MAX_TOKENS} tokens or {MAX_NESTING} open brackets"
            )));
        }
        if notation == Notation::Isl
            && is_name(notation, token)
            && lexed.tokens.last().is_some_and(|last| is_number(last))
        {
            lexed.tokens.push("*");
            lexed.spans.push(Span::empty_at(start));
        }
        lexed.tokens.push(token);
        lexed.spans.push(Span::new(start, start + token.len()));
    }
    lexed.spans.push(Span::empty_at(text.len()));
    Ok(lexed)
}
