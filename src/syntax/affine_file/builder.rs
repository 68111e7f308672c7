//! The state of a parse: the nodes so far, and the first mistake.
//!
//! The grammar needs one token of lookahead, so the first failure is the mistake. It is worded here, at that moment,
//! and chumsky's own errors stay empty. After it every operand fails at once, so nothing is tried twice.
//!
//! chumsky gives this grammar its cursor and its tables of operators. The notations' grammar also uses its lists and
//! expectations, and this one does not, for three reasons:
//!
//! - Messages. `delimited_by` reports the place where it stopped and the tokens that could follow: "expected an operator or
//!   `,` or `)`". [`TokenReader::close`] points at the `(` that is never closed, and many mistakes here carry their repair.
//! - Recovery. A mistake ends with its statement, and the scanner finds that end before parsing, from tokens alone. It has
//!   to, since reparsing needs to know how far each statement looked. That leaves `recover_with` nothing to do.
//! - Speed. A combinator that borrows its input is built anew for each text. Here each statement of a file is a text, as
//!   is each literal of a `.mlir` file, and nodes go straight into one arena with no `Vec` for a list.

use chumsky::error::EmptyErr;
use chumsky::extra;
use chumsky::input::{InputRef, MapExtra};
use chumsky::inspector::SimpleState;
use chumsky::prelude::{Parser, custom};

use super::lexer::{Lexeme, Token};
use super::tree::{NO_NODE, NodeId, Stored, Tag};
use super::unit::SyntaxError;
use super::{MAX_DEPTH, MAX_NESTING, between};
use crate::text::{Span, shortened};

pub(super) type Extra<'a> = extra::Full<EmptyErr, SimpleState<TreeBuilder<'a>>, ()>;
pub(super) type ParserInput<'a, 'b> = InputRef<'a, 'b, &'a [Lexeme], Extra<'a>>;
pub(super) type Folding<'a, 'b> = MapExtra<'a, 'b, &'a [Lexeme], Extra<'a>>;
pub(super) type Parsed<T = NodeId> = Result<T, EmptyErr>;

pub(super) struct TreeBuilder<'a> {
    text: &'a str,
    lexemes: &'a [Lexeme],
    nodes: Vec<Stored>,
    nesting: usize,
    error: Option<SyntaxError>,
}

/// A list of siblings that is being read.
#[derive(Clone, Copy)]
pub(super) struct Siblings {
    pub(super) first: NodeId,
    last: NodeId,
    depth: u16,
}

impl Siblings {
    pub(super) const NONE: Self = Self { first: NO_NODE, last: NO_NODE, depth: 0 };
}

/// Reads all of `lexemes` by `rule`.
pub(super) fn parse<'a, T>(
    text: &'a str,
    lexemes: &'a [Lexeme],
    rule: impl Fn(&mut ParserInput<'a, '_>) -> Parsed<T>,
) -> Result<(Vec<Stored>, T), SyntaxError> {
    let nodes = Vec::with_capacity(lexemes.len() + 2);
    let mut state = SimpleState(TreeBuilder { text, lexemes, nodes, nesting: 0, error: None });
    let whole = custom(|input| {
        let value = rule(input)?;
        if input.peek().is_some() { input.expected("the end of the statement") } else { Ok(value) }
    });
    let value = whole.parse_with_state(lexemes, &mut state).into_output();
    let builder = state.0;
    match (builder.error, value) {
        (None, Some(value)) => Ok((builder.nodes, value)),
        (error, _) => Err(error.unwrap_or_else(|| SyntaxError::new(Span::default(), "this cannot be read"))),
    }
}

impl TreeBuilder<'_> {
    #[inline]
    pub(super) fn leaf(&mut self, tag: Tag, span: Span) -> NodeId {
        self.parent(tag, span, Siblings::NONE)
    }

    #[inline]
    pub(super) fn parent(&mut self, tag: Tag, span: Span, children: Siblings) -> NodeId {
        if usize::from(children.depth) >= MAX_DEPTH {
            self.past_limit(span, format!("this expression is more than {MAX_DEPTH} operations deep"));
        }
        let depth = children.depth.saturating_add(1);
        self.nodes.push(Stored { tag, depth, span, first_child: children.first, next_sibling: NO_NODE });
        self.nodes.len() as NodeId - 1
    }

    #[inline]
    pub(super) fn push(&mut self, siblings: &mut Siblings, node: NodeId) {
        match self.nodes.get_mut(siblings.last as usize) {
            Some(last) => last.next_sibling = node,
            None => siblings.first = node,
        }
        siblings.last = node;
        siblings.depth = siblings.depth.max(self.nodes.get(node as usize).map_or(0, |node| node.depth));
    }

    #[inline]
    pub(super) fn siblings<const N: usize>(&mut self, nodes: [NodeId; N]) -> Siblings {
        let mut siblings = Siblings::NONE;
        for node in nodes {
            self.push(&mut siblings, node);
        }
        siblings
    }

    /// A node that reaches from its first child to its last.
    #[inline]
    pub(super) fn join<const N: usize>(&mut self, tag: Tag, children: [NodeId; N]) -> NodeId {
        let children = self.siblings(children);
        let span = between(self.span_of(children.first).start, self.span_of(children.last).end);
        self.parent(tag, span, children)
    }

    #[inline]
    pub(super) fn span_of(&self, node: NodeId) -> Span {
        self.nodes.get(node as usize).map_or(Span::default(), |node| node.span)
    }

    pub(super) fn tag_of(&self, node: NodeId) -> Tag {
        self.nodes.get(node as usize).map_or(Tag::Absent, |node| node.tag)
    }

    pub(super) fn fail<T>(&mut self, error: SyntaxError) -> Parsed<T> {
        self.error.get_or_insert(error);
        Err(EmptyErr::default())
    }

    #[cold]
    fn past_limit(&mut self, span: Span, what: String) {
        let message = format!("{what}: name a part of it in a statement of its own");
        self.error.get_or_insert(SyntaxError { is_limit: true, ..SyntaxError::new(span, message) });
    }
}

/// What the rules ask of chumsky's input.
pub(super) trait TokenReader<'a> {
    fn builder(&mut self) -> &mut TreeBuilder<'a>;
    /// The index of the next token.
    fn position(&self) -> usize;
    fn advance(&mut self);

    fn ahead(&mut self, count: usize) -> Option<Lexeme> {
        let index = self.position() + count;
        self.builder().lexemes.get(index).copied()
    }

    /// The tokens that have been read.
    fn behind(&mut self) -> &'a [Lexeme] {
        let read = self.position();
        self.builder().lexemes.get(..read).unwrap_or_default()
    }

    #[inline]
    fn at(&mut self, token: Token) -> bool {
        self.ahead(0).is_some_and(|next| next.token == token)
    }

    fn text_of(&mut self, span: Span) -> &'a str {
        self.builder().text.get(span.range()).unwrap_or_default()
    }

    /// The span from `start` to the end of the last token read.
    #[inline]
    fn since(&mut self, start: u32) -> Span {
        let last = self.position().wrapping_sub(1);
        between(start, self.builder().lexemes.get(last).map_or(start, |last| last.span.end.max(start)))
    }

    #[inline]
    fn eat(&mut self, token: Token) -> Option<Span> {
        let next = self.ahead(0).filter(|next| next.token == token)?;
        self.advance();
        Some(next.span)
    }

    #[inline]
    fn expect(&mut self, token: Token, what: &str) -> Parsed<Span> {
        self.eat(token).map_or_else(|| self.expected(what), Ok)
    }

    /// The first token of an operand. There is none once a mistake has been found.
    #[inline]
    fn operand_start(&mut self, what: &str) -> Parsed<Lexeme> {
        match self.ahead(0) {
            Some(next) if self.builder().error.is_none() => Ok(next),
            _ => self.expected(what),
        }
    }

    fn take(&mut self, tag: Tag, lexeme: Lexeme) -> NodeId {
        self.advance();
        self.builder().leaf(tag, lexeme.span)
    }

    fn word(&mut self, what: &str) -> Parsed {
        match self.ahead(0) {
            Some(next) if next.token.is_name() => Ok(self.take(Tag::Word, next)),
            _ => self.expected(what),
        }
    }

    fn absent(&mut self) -> NodeId {
        let end = self.since(0).end;
        self.builder().leaf(Tag::Absent, between(end, end))
    }

    /// A node from `start` to the last token read.
    #[inline]
    fn finish(&mut self, tag: Tag, start: u32, children: Siblings) -> NodeId {
        let span = self.since(start);
        self.builder().parent(tag, span, children)
    }

    #[inline]
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.builder().nesting >= MAX_NESTING {
            let span = self.ahead(0).map_or(self.since(0), |next| next.span);
            self.builder().past_limit(span, format!("this is nested more than {MAX_NESTING} levels deep"));
            return Err(EmptyErr::default());
        }
        self.builder().nesting += 1;
        // A level takes many of chumsky's frames in a debug build.
        let result = stacker::maybe_grow(128 << 10, 2 << 20, || rule(self));
        self.builder().nesting -= 1;
        result
    }

    /// Reads the bracket that closes the one at `open`.
    #[inline]
    fn close(&mut self, open: Span, closer: Token, or_comma: bool) -> Parsed<()> {
        if self.eat(closer).is_some() {
            return Ok(());
        }
        let closer = match closer {
            Token::CloseParen => ")",
            Token::CloseSquare => "]",
            Token::CloseBrace => "}",
            _ => ">",
        };
        if self.ahead(0).is_none() {
            let message = format!("this `{}` is never closed: add `{closer}`", self.text_of(open));
            return self.builder().fail(SyntaxError::new(open, message));
        }
        self.expected(&format!("{}`{closer}`", if or_comma { "`,` or " } else { "" }))
    }

    /// Adds to `items` what stands between the bracket at `open`, which has been read, and its `closer`.
    #[inline]
    fn list(
        &mut self,
        mut items: Siblings,
        open: Span,
        closer: Token,
        item: impl Fn(&mut Self) -> Parsed,
    ) -> Parsed<Siblings> {
        let mut more = !self.at(closer) && self.ahead(0).is_some();
        while more {
            let node = item(self)?;
            self.builder().push(&mut items, node);
            // C++ allows a last comma between braces; MLIR allows none.
            more = self.eat(Token::Comma).is_some()
                && self.ahead(0).is_some_and(|next| next.token != closer || closer != Token::CloseBrace);
        }
        self.close(open, closer, true)?;
        Ok(items)
    }

    #[cold]
    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        let last = self.position().wrapping_sub(1);
        let error = match (self.ahead(0), self.builder().lexemes.get(last).copied()) {
            (Some(found), _) => unexpected(found, self.text_of(found.span), what),
            (None, Some(last)) => SyntaxError::new(
                last.span,
                format!("expected {what} after `{}`", quoted(self.text_of(last.span))),
            ),
            (None, None) => SyntaxError::new(Span::default(), format!("expected {what}")),
        };
        self.builder().fail(error)
    }
}

impl<'a> TokenReader<'a> for ParserInput<'a, '_> {
    #[inline]
    fn builder(&mut self) -> &mut TreeBuilder<'a> {
        &mut self.state().0
    }

    #[inline]
    fn position(&self) -> usize {
        *self.cursor().inner()
    }

    #[inline]
    fn advance(&mut self) {
        self.skip();
    }
}

fn quoted(token: &str) -> String {
    const LONGEST: usize = 40;
    shortened(token, LONGEST).replace(char::is_control, "")
}

fn unexpected(found: Lexeme, text: &str, what: &str) -> SyntaxError {
    match (found.token, text.chars().next()) {
        (Token::UnclosedComment, _) => SyntaxError::new(
            between(found.span.start, found.span.start + 2),
            "this comment is never closed: add `*/`",
        ),
        (Token::Unknown, Some(quote @ ('"' | '\''))) => {
            SyntaxError::new(found.span, format!("this string is not closed on its line: add `{quote}`"))
        }
        (Token::Unknown, Some(stray)) if !stray.is_ascii_graphic() => stray_character(found.span, stray),
        _ => SyntaxError::new(found.span, format!("expected {what}, found `{}`", quoted(text))),
    }
}

/// Names a character that came along in a paste, since it may be invisible or look like the right one.
fn stray_character(span: Span, stray: char) -> SyntaxError {
    let code = u32::from(stray);
    let (name, meant) = match stray {
        '\u{2212}' => ("a Unicode minus sign", "-"),
        '\u{2010}'..='\u{2015}' => ("a Unicode dash", "-"),
        '\u{a0}' | '\u{202f}' | '\u{2007}' => ("a non-breaking space", " "),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}' => ("an invisible character", ""),
        '\u{d7}' => ("a multiplication sign", "*"),
        '\u{b7}' | '\u{22c5}' | '\u{2217}' => ("a Unicode product sign", "*"),
        '\u{2192}' | '\u{21a6}' => ("a Unicode arrow", "->"),
        '\u{2264}' => ("a Unicode less-or-equal sign", "<="),
        '\u{2265}' => ("a Unicode greater-or-equal sign", ">="),
        '\u{2260}' => ("a Unicode not-equal sign", "!="),
        '\u{201c}' | '\u{201d}' => ("a curly quote", "\""),
        _ if stray.is_whitespace() => ("an unusual space", " "),
        _ => {
            return SyntaxError::new(span, format!("the character U+{code:04X} can stand only in a comment"));
        }
    };
    let advice = match meant {
        "" => "remove it".to_owned(),
        " " => "write a plain space".to_owned(),
        _ => format!("write `{meant}`"),
    };
    SyntaxError::new(span, format!("this is {name} (U+{code:04X}): {advice}")).replaced_by(meant)
}
