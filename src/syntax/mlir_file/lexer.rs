//! The tokens of MLIR text. A whole `affine_map<...>` or `affine_set<...>` is one token.

use logos::{Lexer, Logos};

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\u{FEFF}]+")]
pub(crate) enum Token {
    #[regex(r"[\r\n][ \t\r\n]*")]
    Newline,
    #[token("//", comment)]
    Comment,
    #[regex(r"%([0-9]+|[A-Za-z_$.\-][A-Za-z0-9_$.\-]*)(#[0-9]+)?")]
    Value,
    #[regex(r"#[A-Za-z0-9_$][A-Za-z0-9_$.\-]*")]
    Attribute,
    #[regex(r"![A-Za-z0-9_$][A-Za-z0-9_$.\-]*")]
    Type,
    #[regex(r"@[A-Za-z0-9_$][A-Za-z0-9_$.]*")]
    #[token("@\"", string)]
    Symbol,
    #[regex(r"\^[A-Za-z0-9_$.\-]+")]
    Label,
    #[regex(r"affine_(map|set)[ \t]*<", literal)]
    Literal,
    /// A shaped type as far as its element type: `memref<4x?x`. It opens a bracket.
    #[regex(r"(memref|tensor|vector)<( *([0-9]+|\?|\*|\[[0-9]+\]) *x)*")]
    Shaped,
    #[regex(r"[A-Za-z_][A-Za-z0-9_$.]*")]
    Word,
    #[regex(r"-?([0-9]+|0x[0-9A-Fa-f]+)")]
    Integer,
    #[regex(r"-?[0-9]+\.[0-9]*([eE][+\-]?[0-9]+)?")]
    Float,
    #[token("\"", string)]
    String,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenSquare,
    #[token("]")]
    CloseSquare,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("<")]
    OpenAngle,
    #[token(">")]
    CloseAngle,
    #[token("{-#")]
    OpenResources,
    #[token("#-}")]
    CloseResources,
    #[token("->")]
    Arrow,
    #[token("=")]
    Equals,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("?")]
    Question,
    #[token("==")]
    #[token("::")]
    Other,
}

impl Token {
    /// The token that closes this one, if this one opens a bracket.
    pub(crate) fn closer(self) -> Option<Token> {
        match self {
            Token::OpenParen => Some(Token::CloseParen),
            Token::OpenSquare => Some(Token::CloseSquare),
            Token::OpenBrace => Some(Token::CloseBrace),
            Token::OpenAngle | Token::Shaped => Some(Token::CloseAngle),
            Token::OpenResources => Some(Token::CloseResources),
            _ => None,
        }
    }

    pub(crate) fn is_closer(self) -> bool {
        use Token::{CloseAngle, CloseBrace, CloseParen, CloseResources, CloseSquare};
        matches!(self, CloseParen | CloseSquare | CloseBrace | CloseAngle | CloseResources)
    }
}

/// A lexer that never fails: what it does not know is [`Token::Other`].
#[derive(Clone)]
pub(crate) struct Scanner<'a>(Lexer<'a, Token>);

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Scanner(Token::lexer(text))
    }

    /// The text of the last token.
    pub(crate) fn slice(&self) -> &'a str {
        self.0.slice()
    }

    /// Where the last token starts.
    pub(crate) fn start(&self) -> usize {
        self.0.span().start
    }

    /// The text after the last token.
    pub(crate) fn rest(&self) -> &'a str {
        self.0.remainder()
    }

    pub(super) fn skip_bytes(&mut self, count: usize) {
        self.0.bump(count);
    }

    /// The next token that is neither a line break nor a comment.
    pub(crate) fn next_solid(&mut self) -> Option<Token> {
        self.find(|token| !matches!(token, Token::Newline | Token::Comment))
    }
}

impl Iterator for Scanner<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        self.0.next().map(|token| token.unwrap_or(Token::Other))
    }
}

/// Whether a word has the form of an op's name: it has a dialect, or is one that MLIR prints without.
pub(crate) fn is_op_name(word: &str) -> bool {
    word.contains('.') || matches!(word, "return" | "module" | "func" | "call" | "call_indirect" | "yield")
}

/// A third of a typical test file is comments, and `memchr` passes them far faster than the automaton would.
fn comment(lexer: &mut Lexer<Token>) {
    let rest = lexer.remainder().as_bytes();
    lexer.bump(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
}

/// A string ends at its closing quote or, without one, at the end of the line.
fn string(lexer: &mut Lexer<Token>) {
    let rest = lexer.remainder().as_bytes();
    let mut from = 0;
    let end = loop {
        let Some(found) = memchr::memchr3(b'"', b'\n', b'\r', &rest[from..]) else { break rest.len() };
        let at = from + found;
        if rest[at] != b'"' {
            break at;
        }
        if rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            break at + 1;
        }
        from = at + 1;
    };
    lexer.bump(end);
}

fn literal(lexer: &mut Lexer<Token>) {
    let is_set = lexer.slice().starts_with("affine_set");
    lexer.bump(literal_length(lexer.remainder(), is_set));
}

/// How much of the text after `affine_map<` belongs to the literal. One that is not closed ends before the
/// first thing that belongs to the op around it, so that it costs one diagnostic and nothing else.
fn literal_length(text: &str, is_set: bool) -> usize {
    let bytes = text.as_bytes();
    let (mut at, mut end, mut depth) = (0, 0, 0_usize);
    let mut awaits_arrow = !is_set;
    while let Some(&byte) = bytes.get(at) {
        let next = bytes.get(at + 1).copied();
        at += 1;
        match byte {
            b' ' | b'\t' => continue,
            b'{' | b'}' | b'"' | b'#' => break,
            b'\n' | b'\r' => {
                at = text.len() - text[at..].trim_ascii_start().len();
                if starts_other_code(&text[at..]) {
                    break;
                }
                continue;
            }
            b'/' if next == Some(b'/') => {
                at += memchr::memchr2(b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at);
                continue;
            }
            b'(' | b'[' if next == Some(b'%') => break,
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            b'-' if next == Some(b'>') => (at, awaits_arrow) = (at + 1, false),
            b'>' if is_set && depth > 0 && compares(&text[at..]) => {}
            // A mistyped arrow, as in `(d0) > (d0)` or `(d0) => (d0)`.
            b'>' if awaits_arrow && text[at..].starts_with(" (") => awaits_arrow = false,
            b'>' => return at,
            _ => {}
        }
        end = at;
    }
    end
}

/// Whether the text after a `>` is the right side of a comparison.
fn compares(rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '\t']);
    !rest.starts_with("(%") && rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "=-(_".contains(c))
}

fn starts_other_code(line: &str) -> bool {
    let word = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').next().unwrap_or("");
    line.starts_with(['%', '^', '!', '@'])
        || line.starts_with("// -----")
        || matches!(word, "affine_map" | "affine_set")
        || (is_op_name(word) && !is_operand(word, &line[word.len()..]))
}

/// Whether a word such as `module`, with this text after it, names a dim or symbol.
fn is_operand(word: &str, rest: &str) -> bool {
    let rest = rest.trim_start_matches([' ', '\t']);
    let ends_line = rest.starts_with(['\n', '\r']) || rest.starts_with("//");
    let goes_on = rest.starts_with([',', ')', ']', '+', '-', '*', '<', '>', '='])
        || ["mod ", "floordiv ", "ceildiv "].iter().any(|operator| rest.starts_with(operator));
    !word.contains('.') && (goes_on || (ends_line && !matches!(word, "return" | "yield")))
}

/// The value of a [`Token::Integer`], if it fits.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    match unsigned.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok()?.checked_mul(sign),
        None => text.parse().ok(),
    }
}
