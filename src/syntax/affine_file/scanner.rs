//! Finds where a statement ends and what form it has, from its tokens alone.
//!
//! This is also the recovery: a mistake never reaches past the end that is found here.

use super::lexer::{Lexeme, Token, Tokens};
use super::opening::{KEYWORDS, Opening, is_control, opening};
use super::unit::Form;
use super::{MAX_DEPTH, MAX_NESTING};

/// With more brackets open at the end of a line, a glance at the bytes decides whether to read on. Each of a run of unclosed
/// statements reads tokens this far.
const MAX_AWAITED_BRACKETS: usize = 24;

/// The extent of the unit at the start of a text.
pub(super) struct UnitExtent {
    pub(super) len: usize,
    /// How much text was looked at to decide. An edit beyond that leaves the unit as it is.
    pub(super) reach: usize,
    /// Whether a `*/` at any distance would change it too.
    pub(super) awaits_comment_end: bool,
    pub(super) opening: Opening,
    pub(super) has_semicolon: bool,
}

/// Scans the unit at the start of `text`, and leaves its statement's tokens in `lexemes`.
pub(super) fn scan(text: &str, lexemes: &mut Vec<Lexeme>) -> UnitExtent {
    lexemes.clear();
    let mut scanner = Scanner {
        text,
        tokens: Tokens::new(text),
        lexemes,
        reach: 0,
        awaits_comment_end: false,
        opening: Opening::Other,
        has_semicolon: false,
        closed_by: 0,
    };
    scanner.opening = scanner.opening_at(0);
    // Where a statement starts, `{` is a block and no list.
    if scanner.opening == Opening::Other
        && scanner.peek().is_some_and(|first| first.token == Token::OpenBrace)
    {
        scanner.opening = Opening::Control;
    }
    let len = match scanner.opening {
        Opening::Control => scanner.control(),
        Opening::Preprocessor => scanner.rest_of_line(),
        Opening::Label => scanner.through(Token::Colon),
        Opening::Certain(Form::OpenScope) => scanner.through(Token::OpenBrace),
        Opening::Likely(Form::Close) => scanner.through(Token::CloseBrace),
        _ => scanner.statement(),
    };
    let Scanner { opening, has_semicolon, reach, awaits_comment_end, tokens, .. } = scanner;
    let awaits_comment_end = awaits_comment_end || tokens.awaits_comment_end;
    UnitExtent { len, reach: reach.max(tokens.reach()), awaits_comment_end, opening, has_semicolon }
}

struct Scanner<'a, 'b> {
    text: &'a str,
    tokens: Tokens<'a>,
    lexemes: &'b mut Vec<Lexeme>,
    reach: usize,
    awaits_comment_end: bool,
    opening: Opening,
    has_semicolon: bool,
    /// The brackets that are open before this offset are known to be closed.
    closed_by: usize,
}

/// A line end at which the statement may turn out to have ended.
#[derive(Clone, Copy)]
struct Cut {
    offset: usize,
    lexemes: usize,
}

enum NextLine {
    GoesOn,
    /// It does if the open brackets are closed before another statement starts.
    MayGoOn,
    Starts,
}

impl Scanner<'_, '_> {
    fn statement(&mut self) -> usize {
        let mut fallback: Option<Cut> = None;
        // The start of the next line's first token, once it is known to go on with this statement.
        let mut decided = 0;
        loop {
            let depth = self.tokens.depth();
            fallback = fallback.filter(|_| depth > 0);
            let Some(lexeme) = self.tokens.next() else {
                return fallback.map_or(self.text.len(), |cut| self.cut(cut));
            };
            match lexeme.token {
                Token::Newline if !self.lexemes.is_empty() && lexeme.span.start >= decided => {
                    let here = Cut { offset: lexeme.span.end as usize, lexemes: self.lexemes.len() };
                    let Some(next) = self.peek() else { return self.cut(fallback.unwrap_or(here)) };
                    decided = next.span.start;
                    match self.next_line(next) {
                        NextLine::GoesOn => {}
                        NextLine::MayGoOn => fallback = fallback.or(Some(here)),
                        NextLine::Starts => return self.cut(fallback.unwrap_or(here)),
                    }
                }
                token if token.is_trivia() => {}
                Token::UnclosedComment => {
                    self.lexemes.push(lexeme);
                    return self.rest_of_line();
                }
                Token::Semicolon => {
                    self.has_semicolon = fallback.is_none();
                    return if let Some(cut) = fallback { self.cut(cut) } else { self.finish() };
                }
                Token::CloseBrace if depth == 0 && !self.lexemes.is_empty() => {
                    return lexeme.span.start as usize;
                }
                Token::OpenBrace if depth == 0 && self.opening == Opening::Certain(Form::OpenSchedule) => {
                    self.lexemes.push(lexeme);
                    return self.finish();
                }
                // The body of a C++ function or lambda.
                Token::OpenBrace if self.ends_in_signature() && !self.has_keyword() => {
                    self.lexemes.push(lexeme);
                    self.opening = Opening::Control;
                    return self.control();
                }
                _ => self.lexemes.push(lexeme),
            }
        }
    }

    fn next_line(&mut self, next: Lexeme) -> NextLine {
        let (depth, after_operand) = (self.tokens.depth(), self.ends_in_operand());
        if depth == 0 && after_operand && !next.token.is_infix() && !next.token.is_word_operator() {
            let has_body = self.opening == Opening::Certain(Form::OpenSchedule)
                || (self.opening == Opening::Certain(Form::Declare)
                    && self.last_token() == Some(Token::CloseParen));
            return if has_body && next.token == Token::OpenBrace {
                NextLine::GoesOn
            } else {
                NextLine::Starts
            };
        }
        // `f.` above `g.split(...)` is a directive that is being typed.
        let is_unfinished =
            self.last_token() == Some(Token::Dot) && self.opening == Opening::Likely(Form::Chain);
        match self.opening_at(next.span.start as usize) {
            Opening::Other => NextLine::GoesOn,
            // A field of `#ttg.blocked<{...}>` looks like a definition.
            Opening::Certain(Form::Define(_)) if self.is_between_fields() => NextLine::MayGoOn,
            Opening::Likely(Form::Close) if self.tokens.is_inside(Token::CloseBrace) => NextLine::GoesOn,
            Opening::Likely(Form::Close) => NextLine::Starts,
            Opening::Likely(_) if after_operand || is_unfinished || self.is_never_closed() => {
                NextLine::Starts
            }
            Opening::Likely(_) if depth == 0 => NextLine::GoesOn,
            Opening::Likely(_) => NextLine::MayGoOn,
            _ => NextLine::Starts,
        }
    }

    /// Whether many brackets are open, and the text ends or passes the limit on nesting before it closes them.
    fn is_never_closed(&mut self) -> bool {
        let (start, mut depth) = (self.tokens.offset(), self.tokens.depth());
        if depth <= MAX_AWAITED_BRACKETS || start < self.closed_by {
            return false;
        }
        let decided = self.text.as_bytes()[start..].iter().position(|byte| {
            depth += usize::from(matches!(byte, b'(' | b'[' | b'{'));
            depth -= usize::from(matches!(byte, b')' | b']' | b'}'));
            depth == 0 || depth > MAX_NESTING
        });
        self.closed_by = decided.map_or(self.text.len(), |offset| start + offset);
        self.reach = self.reach.max(self.closed_by + 1);
        depth > 0
    }

    fn is_between_fields(&self) -> bool {
        self.tokens.is_inside(Token::CloseAngle)
            && self.tokens.is_inside(Token::CloseBrace)
            && matches!(self.last_token(), Some(Token::Comma | Token::OpenBrace))
    }

    fn ends_in_operand(&self) -> bool {
        // In a run of words such as `mod`, operands and operators take turns.
        let words = self
            .lexemes
            .iter()
            .rev()
            .take(MAX_DEPTH)
            .take_while(|lexeme| lexeme.token.is_word_operator())
            .count();
        let before_words = match self.lexemes[..self.lexemes.len() - words] {
            [] => false,
            // A keyword alone on its line ends its statement.
            [_] if self.has_keyword() => words == 0,
            [.., Lexeme { token: Token::Comma | Token::Bang | Token::Tilde, .. }] => false,
            [.., last] => !last.token.is_infix() && !last.token.is_opening(),
        };
        before_words == (words % 2 == 0)
    }

    fn ends_in_signature(&self) -> bool {
        let is_qualifier =
            |lexeme: &&Lexeme| matches!(self.tokens.text_of(**lexeme), "const" | "override" | "noexcept");
        let last = self.lexemes.iter().rev().take(4).find(|lexeme| !is_qualifier(lexeme));
        last.is_some_and(|lexeme| lexeme.token == Token::CloseParen)
    }

    fn last_token(&self) -> Option<Token> {
        self.lexemes.last().map(|lexeme| lexeme.token)
    }

    fn has_keyword(&self) -> bool {
        KEYWORDS.iter().any(|&(_, form)| self.opening.form() == Some(form))
    }

    /// `if (...) {...} else if (...) ... else ...`, or a loop.
    fn control(&mut self) -> usize {
        let mut first_line = None;
        // How many tokens had been read at the last line end. Blank lines after it change nothing.
        let mut decided = 0;
        while let Some(lexeme) = self.tokens.next() {
            if lexeme.token == Token::Newline && self.lexemes.len() > decided {
                decided = self.lexemes.len();
                let here = Cut { offset: lexeme.span.end as usize, lexemes: self.lexemes.len() };
                first_line = first_line.or(Some(here));
                if self.is_never_closed() {
                    break;
                }
                if self.tokens.depth() == 0 && self.has_bare_body() && !self.goes_on() {
                    return here.offset;
                }
            }
            if lexeme.token.is_trivia() {
                continue;
            }
            self.lexemes.push(lexeme);
            let ends =
                self.tokens.depth() == 0 && matches!(lexeme.token, Token::Semicolon | Token::CloseBrace);
            if ends && !self.goes_on() {
                return self.finish();
            }
        }
        // A block that is never closed costs its first line.
        first_line.filter(|_| self.tokens.depth() > 0).map_or(self.text.len(), |cut| self.cut(cut))
    }

    /// Whether the last line read is a whole statement without `;`, and not the head of a branch or loop.
    fn has_bare_body(&self) -> bool {
        let mut depth = 0usize;
        let mut before = self.lexemes.iter().rev().skip_while(|lexeme| {
            let inside = depth > 0 || lexeme.token.is_closing();
            depth = (depth + usize::from(lexeme.token.is_closing()))
                .saturating_sub(usize::from(lexeme.token.is_opening()));
            inside
        });
        let is_head = |lexeme: &Lexeme| is_control(self.tokens.text_of(*lexeme)) || lexeme.token.is_infix();
        before.next().is_some_and(|lexeme| !is_head(lexeme))
    }

    fn goes_on(&mut self) -> bool {
        let is_do = self.lexemes.first().is_some_and(|&first| self.tokens.text_of(first) == "do");
        self.peek().is_some_and(|next| match self.tokens.text_of(next) {
            "while" => is_do,
            text => text == "else" || next.token == Token::Dot,
        })
    }

    fn through(&mut self, last: Token) -> usize {
        while let Some(lexeme) = self.tokens.next_significant() {
            self.lexemes.push(lexeme);
            if lexeme.token == last {
                break;
            }
        }
        if self.peek_on_line() == Some(Token::Semicolon) {
            self.tokens.next();
        }
        self.finish()
    }

    fn rest_of_line(&mut self) -> usize {
        for lexeme in self.tokens.by_ref() {
            match lexeme.token {
                Token::Newline if !self.lexemes.is_empty() => return lexeme.span.end as usize,
                token if token.is_trivia() => {}
                _ => self.lexemes.push(lexeme),
            }
        }
        self.text.len()
    }

    /// The statement has ended: its unit takes the rest of the line too, unless another statement is there.
    fn finish(&mut self) -> usize {
        let end = self.tokens.offset();
        self.peek();
        let mut rest = Tokens::starting_at(self.text, end);
        match rest.find(|lexeme| !matches!(lexeme.token, Token::LineComment | Token::BlockComment)) {
            Some(Lexeme { token: Token::Newline, span }) => span.end as usize,
            Some(_) => end,
            None => self.text.len(),
        }
    }

    fn cut(&mut self, cut: Cut) -> usize {
        self.lexemes.truncate(cut.lexemes);
        cut.offset
    }

    fn peek(&mut self) -> Option<Lexeme> {
        let mut ahead = Tokens::starting_at(self.text, self.tokens.offset());
        let next = ahead.next_significant();
        self.saw(&ahead);
        next
    }

    fn peek_on_line(&mut self) -> Option<Token> {
        let mut ahead = Tokens::starting_at(self.text, self.tokens.offset());
        let next = ahead.next();
        self.saw(&ahead);
        next.map(|lexeme| lexeme.token)
    }

    fn saw(&mut self, tokens: &Tokens<'_>) {
        self.reach = self.reach.max(tokens.reach());
        self.awaits_comment_end |= tokens.awaits_comment_end;
    }

    fn opening_at(&mut self, offset: usize) -> Opening {
        let mut ahead = Tokens::starting_at(self.text, offset);
        let opening = opening(&mut ahead).unwrap_or(Opening::Other);
        self.saw(&ahead);
        opening
    }
}
