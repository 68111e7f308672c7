//! Where the cursor is in a statement that is being typed. Such a statement seldom parses, so this reads its tokens.

use super::cursor::Cursor;
use crate::ide::halide::Typed;
use crate::semantics::affine_file::{Inquiry, Value, methods};
use crate::syntax::affine_file::{File, Lexeme, Statement, Token};
use crate::text::Span;

pub(super) struct Typing<'a> {
    pub(super) cursor: Cursor<'a>,
    /// The statement's tokens before the word that is being typed.
    pub(super) before: Vec<Lexeme>,
    /// What there is of that word, up to the cursor.
    pub(super) word: Span,
    /// The comment or string that the cursor is in, up to the cursor.
    pub(super) prose: Option<&'a str>,
}

/// A bracket that is open at the cursor.
#[derive(Clone, Copy)]
pub(super) struct Open {
    /// Its index among the tokens.
    pub(super) at: usize,
    pub(super) commas: usize,
}

impl<'a> Typing<'a> {
    pub(super) fn new(cursor: Cursor<'a>) -> Typing<'a> {
        let offset = cursor.offset;
        let mut before: Vec<Lexeme> =
            cursor.unit.tokens().take_while(|lexeme| (lexeme.span.start as usize) < offset).collect();
        let typed = |lexeme: &Lexeme| Span::new(lexeme.span.start as usize, offset);
        let prose = before.last().filter(|last| match last.token {
            Token::LineComment | Token::UnclosedComment => last.span.touches(offset),
            Token::BlockComment | Token::Str => offset < last.span.end as usize,
            _ => false,
        });
        let prose = prose.map(|prose| cursor.unit.name_at(typed(prose)).text);
        let word = before
            .pop_if(|last| last.span.touches(offset) && (last.token.is_name() || last.token == Token::Alias));
        before.retain(|lexeme| !lexeme.token.is_trivia());
        Typing { cursor, before, word: word.as_ref().map_or(Span::empty_at(offset), typed), prose }
    }

    pub(super) fn token(&self, index: usize) -> Option<Token> {
        self.before.get(index).map(|lexeme| lexeme.token)
    }

    pub(super) fn text(&self, index: usize) -> &'a str {
        self.before.get(index).map_or("", |lexeme| self.cursor.unit.name_at(lexeme.span).text)
    }

    /// The word that is being typed, up to the cursor.
    pub(super) fn typed(&self) -> &'a str {
        self.cursor.unit.name_at(self.word).text
    }

    pub(super) fn ends_operand(&self, index: usize) -> bool {
        self.token(index).is_some_and(|token| {
            token.is_closing() || matches!(token, Token::Name | Token::Int | Token::Alias)
        })
    }

    pub(super) fn starts_statement(&self) -> bool {
        let Some(last) = self.before.last() else { return true };
        // The empty line at the end of a file belongs to the statement above it.
        let gap = self.cursor.unit.name_at(Span { start: last.span.end, end: self.word.start }).text;
        let is_below_whole_statement = self.cursor.offset == self.cursor.unit.text().len()
            && self.word.is_empty()
            && gap.ends_with(['\n', '\r'])
            && self.cursor.unit.error().is_none();
        last.token == Token::Semicolon || is_below_whole_statement
    }

    /// An editor asks after `/` and `"` for the sake of paths. Anywhere else, a list there would be in the way.
    pub(super) fn is_just_after_sign(&self) -> bool {
        let is_sign = |last: &&Lexeme| matches!(last.token, Token::Slash | Token::Str | Token::Unknown);
        self.word.is_empty()
            && self.before.last().filter(is_sign).is_some_and(|sign| sign.span.touches(self.cursor.offset))
    }

    pub(super) fn is_in_number(&self) -> bool {
        let is_number = |last: &&Lexeme| matches!(last.token, Token::Int | Token::Float);
        self.before.last().filter(is_number).is_some_and(|number| number.span.touches(self.cursor.offset))
    }

    /// In `param A = 4, B` or `Var x, y`: whether the cursor is at a name, and not in a value.
    pub(super) fn is_before_value(&self) -> bool {
        let mut since_comma = self.before.iter().rev().take_while(|lexeme| lexeme.token != Token::Comma);
        self.open_brackets().is_empty() && since_comma.all(|lexeme| lexeme.token != Token::Assign)
    }

    /// What follows the word at the cursor on its line, comments aside.
    pub(super) fn next_on_line(&self) -> Option<Token> {
        let mut after =
            self.cursor.unit.tokens().filter(|lexeme| lexeme.span.start as usize >= self.cursor.offset);
        after.next().map(|next| next.token).filter(|next| !next.is_trivia())
    }

    /// Outermost first.
    pub(super) fn open_brackets(&self) -> Vec<Open> {
        let mut open: Vec<Open> = Vec::new();
        for (at, lexeme) in self.before.iter().enumerate() {
            match (lexeme.token, open.last_mut()) {
                (Token::Comma, Some(innermost)) => innermost.commas += 1,
                (token, _) if token.is_opening() => open.push(Open { at, commas: 0 }),
                (token, _) if token.is_closing() => drop(open.pop()),
                _ => {}
            }
        }
        open
    }

    /// Asks what funcs and schedules have to offer here.
    pub(super) fn of_funcs<T>(&self, inquiry: &Inquiry<'_>, ask: fn(Typed<'_>) -> Option<T>) -> Option<T> {
        let calls =
            self.open_brackets().into_iter().filter(|open| self.token(open.at) == Some(Token::OpenParen));
        let open: Vec<(usize, usize)> = calls.map(|open| (open.at, open.commas)).collect();
        let spot = self.cursor.spot(inquiry.solver())?;
        ask(Typed {
            spot,
            before: &self.before,
            open: &open,
            word: self.typed(),
            replaces: self.cursor.place(self.word),
        })
    }

    /// The index of the `<` of the literal that the cursor is in.
    pub(super) fn literal_start(&self) -> Option<usize> {
        let starts_literal = |at: &usize| {
            self.token(*at) == Some(Token::OpenAngle) && self.text(at.wrapping_sub(1)).starts_with("affine_")
        };
        self.open_brackets().into_iter().map(|open| open.at).find(starts_literal)
    }

    /// The value before the dot at the index `dot`. Failing that, `unknown`, which has every method.
    pub(super) fn receiver(&self, dot: usize, inquiry: &Inquiry<'_>) -> Value {
        let start = self.chain_start(dot);
        let written = self
            .before
            .get(start)
            .zip(self.before.get(dot))
            .map(|(first, dot)| Span { start: first.span.start, end: dot.span.start });
        let file =
            File::parse(&format!("show {}", self.cursor.unit.name_at(written.unwrap_or_default()).text));
        let value = file.units().next().and_then(|placed| match placed.unit.statement() {
            Statement::Show(node) => inquiry.value_of(self.cursor.index, node),
            _ => None,
        });
        value
            .filter(|value| !matches!(value, Value::Unknown(_) | Value::None))
            .unwrap_or_else(|| self.declared_result(dot))
    }

    /// A value of the kind that the method before the dot gives.
    fn declared_result(&self, dot: usize) -> Value {
        let name = self.text(self.operand_start(dot).wrapping_sub(1));
        match methods::all().find(|(_, method)| method.name == name).map(|(_, method)| method.gives) {
            Some("map" | "layout") => crate::affine::Map::default().into(),
            Some("set") => crate::affine::Set::default().into(),
            _ => Value::Unknown(None),
        }
    }

    /// Where the token before `end` is or, if it closes a bracket, where that opens.
    fn operand_start(&self, end: usize) -> usize {
        let mut depth = 0usize;
        let closes_all = |&index: &usize| {
            let token = self.before[index].token;
            depth = (depth + usize::from(token.is_closing())).saturating_sub(usize::from(token.is_opening()));
            depth == 0
        };
        (0..end.min(self.before.len())).rev().find(closes_all).unwrap_or(0)
    }

    /// Where the chain of calls that ends before `end` starts.
    fn chain_start(&self, end: usize) -> usize {
        let mut start = self.operand_start(end);
        while let Some(previous) = start.checked_sub(1) {
            let (token, before) = (self.before[start].token, self.before[previous].token);
            // The first word of `show (a)` is no function.
            let is_callee =
                before == Token::Alias || before.is_closing() || (before == Token::Name && previous > 0);
            start = match before {
                Token::Dot | Token::ColonColon => self.operand_start(previous),
                _ if token.is_opening() && is_callee => self.operand_start(start),
                _ => break,
            };
        }
        start
    }
}
