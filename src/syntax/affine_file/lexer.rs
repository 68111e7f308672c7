//! Tokens. Logos finds them; [`Tokens`] adds what needs context: angle brackets, and MLIR's names inside a literal.

use logos::Logos;
use smallvec::SmallVec;

use super::MAX_NESTING;
use crate::syntax::triton::DIALECTS;
use crate::text::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\x0c\u{feff}]+")]
pub(crate) enum Token {
    #[regex(r"\r\n|\r|\n")]
    Newline,
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    LineComment,
    #[token("/*")]
    BlockComment,
    /// A `/*` that nothing closes, and the rest of its line.
    UnclosedComment,

    #[regex(r"[A-Za-z_][A-Za-z0-9_$]*")]
    Name,
    #[regex(r"#[A-Za-z0-9_$]*")]
    Alias,
    #[token("floordiv")]
    FloorDiv,
    #[token("ceildiv")]
    CeilDiv,
    #[token("mod")]
    Mod,
    #[regex(r"([0-9]+|0x[0-9a-fA-F]+)[uUlL]*")]
    Int,
    #[regex(r"([0-9]*\.[0-9]+([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)[fFhH]?|[0-9]+\.[fF]")]
    Float,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*"|'([^'\\\r\n]|\\[^\r\n])*'"#)]
    Str,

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
    /// `<` after `affine_map`, `affine_set`, `cast` and the like.
    OpenAngle,
    CloseAngle,

    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(".")]
    Dot,
    #[token("..")]
    DotDot,
    #[token(":")]
    Colon,
    #[token("::")]
    ColonColon,
    #[token("->")]
    Arrow,
    #[token("?")]
    Question,

    #[token("=")]
    Assign,
    #[token("+=")]
    PlusAssign,
    #[token("-=")]
    MinusAssign,
    #[token("*=")]
    StarAssign,
    #[token("/=")]
    SlashAssign,

    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("%")]
    Percent,
    #[token("<<")]
    Shl,
    #[token(">>")]
    Shr,
    #[token("&")]
    Amp,
    #[token("|")]
    Pipe,
    #[token("^")]
    Caret,
    #[token("~")]
    Tilde,
    #[token("!")]
    Bang,
    #[token("==")]
    Eq,
    #[token("!=")]
    Ne,
    #[token("<")]
    Lt,
    #[token("<=")]
    Le,
    #[token(">")]
    Gt,
    #[token(">=")]
    Ge,
    #[token("&&")]
    AndAnd,
    #[token("||")]
    OrOr,

    /// A character that starts no token, or a string that is not closed.
    Unknown,
}

impl Token {
    /// No word is reserved, so an operator's word is a name too wherever an operand may stand.
    pub(crate) fn is_name(self) -> bool {
        self == Self::Name || self.is_word_operator()
    }

    pub(crate) fn is_word_operator(self) -> bool {
        matches!(self, Self::FloorDiv | Self::CeilDiv | Self::Mod)
    }

    pub(crate) fn is_trivia(self) -> bool {
        matches!(self, Self::Newline | Self::LineComment | Self::BlockComment)
    }

    pub(crate) fn is_opening(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenSquare | Self::OpenBrace | Self::OpenAngle)
    }

    pub(crate) fn is_closing(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseSquare | Self::CloseBrace | Self::CloseAngle)
    }

    pub(crate) fn is_assignment(self) -> bool {
        use Token::*;
        matches!(self, Assign | PlusAssign | MinusAssign | StarAssign | SlashAssign)
    }

    /// A sign that needs something on each side of it.
    pub(crate) fn is_infix(self) -> bool {
        use Token::*;
        self.is_assignment()
            || matches!(
                self,
                Dot | Colon | ColonColon | Arrow | Question | Plus | Minus | Star | Slash | Percent
            )
            || matches!(self, Shl | Shr | Amp | Pipe | Caret | Eq | Ne | Lt | Le | Gt | Ge | AndAnd | OrOr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lexeme {
    pub(crate) token: Token,
    pub(crate) span: Span,
}

pub(super) fn starts_literal(word: &str) -> bool {
    matches!(word, "affine_map" | "affine_set")
}

/// Whether a character can stand in a name after its first.
pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The names after which `<` is a bracket, beside the two literals.
const TEMPLATES: &[&str] = &[
    "cast",
    "saturating_cast",
    "reinterpret",
    "static_cast",
    "natural_vector_size",
    "type_of",
    "undef",
    "Input",
    "Output",
    "Buffer",
    "Param",
    "Generator",
    "GeneratorParam",
    "GeneratorInput",
    "GeneratorOutput",
];

/// The tokens of a text that starts outside all brackets.
#[derive(Clone)]
pub(crate) struct Tokens<'a> {
    text: &'a str,
    lexer: logos::Lexer<'a, Token>,
    open: SmallVec<[Token; 32]>,
    /// How many brackets were open outside the literal that we are in.
    literal: Option<usize>,
    previous: Lexeme,
    /// Whether the rest of the text was searched in vain for the end of a comment.
    pub(super) awaits_comment_end: bool,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self::starting_at(text, 0)
    }

    /// `start` is the boundary of a character.
    pub(super) fn starting_at(text: &'a str, start: usize) -> Self {
        let mut lexer = Token::lexer(text);
        lexer.bump(start);
        let previous = Lexeme { token: Token::Newline, span: Span::default() };
        Self { text, lexer, open: SmallVec::new(), literal: None, previous, awaits_comment_end: false }
    }

    /// The tokens of a literal that may lack `affine_map<`.
    pub(super) fn of_bare_literal(text: &'a str) -> Self {
        Self { literal: Some(0), open: SmallVec::from_slice(&[Token::Unknown]), ..Self::new(text) }
    }

    /// How many brackets are open.
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(super) fn is_inside(&self, closer: Token) -> bool {
        self.open.iter().rev().take(MAX_NESTING).any(|&open| open == closer)
    }

    /// An offset from which on no text had a say in the tokens so far, unless it ends a comment.
    pub(super) fn reach(&self) -> usize {
        /// `1e+5` is told from `1` by three more bytes, and a name's next letter has up to four.
        const LOOKAHEAD: usize = 4;
        self.offset() + LOOKAHEAD
    }

    /// The offset after the last token.
    pub(super) fn offset(&self) -> usize {
        self.lexer.span().end
    }

    pub(super) fn text_of(&self, lexeme: Lexeme) -> &'a str {
        self.text.get(lexeme.span.range()).unwrap_or_default()
    }

    /// The next token that is neither a comment nor a line end.
    pub(crate) fn next_significant(&mut self) -> Option<Lexeme> {
        self.find(|lexeme| !lexeme.token.is_trivia())
    }

    fn take_while_char(&mut self, belongs: impl Fn(char) -> bool) {
        let rest = self.lexer.remainder();
        self.lexer.bump(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
    }

    /// Takes the rest of a name that goes on with a letter outside ASCII or, in a literal, with a dot.
    #[inline]
    fn finish_name(&mut self) -> bool {
        let next = self.text.as_bytes().get(self.offset());
        next.is_some_and(|&byte| !byte.is_ascii() || (byte == b'.' && self.literal.is_some()))
            && self.extend_name()
    }

    #[cold]
    fn extend_name(&mut self) -> bool {
        let (before, dots) = (self.offset(), self.literal.is_some());
        self.take_while_char(|c| is_name_char(c) || (dots && c == '.'));
        self.offset() > before
    }

    #[cold]
    fn finish_comment(&mut self) -> Token {
        if !self.awaits_comment_end
            && let Some(end) = memchr::memmem::find(self.lexer.remainder().as_bytes(), b"*/")
        {
            self.lexer.bump(end + 2);
            return Token::BlockComment;
        }
        self.awaits_comment_end = true;
        self.take_while_char(|c| c != '\n' && c != '\r');
        Token::UnclosedComment
    }

    /// `1.` is a float, but `1..` starts a range and `1.on` is a mistake.
    fn finish_number(&mut self) -> Token {
        match self.text.as_bytes().get(self.offset()..).unwrap_or_default() {
            [b'.', next, ..] if *next == b'.' || next.is_ascii_alphabetic() => Token::Int,
            [b'.', ..] => {
                self.lexer.bump(1);
                Token::Float
            }
            _ => Token::Int,
        }
    }

    /// Makes the token at `start` one character long.
    #[cold]
    fn keep_first_char(&mut self, start: usize) -> Option<char> {
        let first = self.text.get(start..)?.chars().next()?;
        self.lexer = Token::lexer(self.text);
        self.lexer.bump(start + first.len_utf8());
        Some(first)
    }

    #[cold]
    fn finish_unknown(&mut self, start: usize) -> Token {
        match self.keep_first_char(start) {
            Some('"' | '\'') => self.take_while_char(|c| c != '\n' && c != '\r'),
            Some(letter) if letter.is_alphabetic() => {
                self.take_while_char(is_name_char);
                return Token::Name;
            }
            _ => {}
        }
        Token::Unknown
    }

    #[inline(never)]
    fn less_than(&mut self) -> Token {
        match self.text_of(self.previous) {
            _ if self.literal.is_some() => return Token::Lt,
            name if starts_literal(name) => self.literal = Some(self.open.len()),
            name if TEMPLATES.contains(&name) || self.follows_triton_dialect() => {}
            _ => return Token::Lt,
        }
        self.open.push(Token::CloseAngle);
        Token::OpenAngle
    }

    /// Whether the last token is the `blocked` of `#ttg.blocked`.
    fn follows_triton_dialect(&self) -> bool {
        let before =
            self.text.get(..self.previous.span.range().start).and_then(|before| before.strip_suffix('.'));
        before.is_some_and(|before| DIALECTS.iter().any(|dialect| before.ends_with(dialect)))
    }

    /// Closes the innermost bracket of this kind and any left open inside it. With none, it closes the innermost of
    /// any kind but an angle bracket, as a slip of the finger is likelier than a spare bracket.
    #[inline]
    fn close(&mut self, closer: Token) {
        if closer != Token::CloseAngle && self.open.last() == Some(&closer) {
            self.open.pop();
        } else {
            self.close_further_out(closer);
        }
    }

    #[inline(never)]
    fn close_further_out(&mut self, closer: Token) {
        let inner = self.open.iter().rev().take(MAX_NESTING).position(|&open| open == closer);
        let matching = inner.map(|inner| self.open.len() - 1 - inner);
        let slip = || {
            self.open.len().checked_sub(1).filter(|_| self.open.last().is_some_and(|&open| is_plain(open)))
        };
        if let Some(depth) = matching.or_else(slip) {
            self.open.truncate(depth);
            self.literal = self.literal.filter(|&outside| outside < depth);
        }
    }

    fn opened(&mut self, token: Token, closer: Token) -> Token {
        self.open.push(closer);
        token
    }

    #[inline(always)]
    fn in_context(&mut self, token: Token, start: usize) -> Token {
        match token {
            Token::Name | Token::FloorDiv | Token::CeilDiv | Token::Mod if self.finish_name() => Token::Name,
            Token::Alias => {
                self.finish_name();
                token
            }
            Token::Int => self.finish_number(),
            Token::BlockComment => self.finish_comment(),
            Token::OpenParen => self.opened(token, Token::CloseParen),
            Token::OpenSquare => self.opened(token, Token::CloseSquare),
            Token::OpenBrace => self.opened(token, Token::CloseBrace),
            Token::CloseParen | Token::CloseSquare | Token::CloseBrace => {
                self.close(token);
                token
            }
            Token::Lt => self.less_than(),
            Token::Gt | Token::Ge | Token::Shr if self.open.last() == Some(&Token::CloseAngle) => {
                if token != Token::Gt {
                    self.keep_first_char(start);
                }
                self.close(Token::CloseAngle);
                Token::CloseAngle
            }
            Token::Unknown => self.finish_unknown(start),
            _ => token,
        }
    }
}

fn is_plain(closer: Token) -> bool {
    matches!(closer, Token::CloseParen | Token::CloseSquare | Token::CloseBrace)
}

impl Iterator for Tokens<'_> {
    type Item = Lexeme;

    #[inline(always)]
    fn next(&mut self) -> Option<Lexeme> {
        let token = self.lexer.next()?.unwrap_or(Token::Unknown);
        let start = self.lexer.span().start;
        let token = self.in_context(token, start);
        let lexeme = Lexeme { token, span: Span::new(start, self.offset()) };
        if !token.is_trivia() {
            self.previous = lexeme;
        }
        Some(lexeme)
    }
}
