//! Cuts text into statements without knowing any dialect.
//!
//! A *statement* is an op up to the `{` of its first region, the piece of an op from a region's `}` on (a *tail*), a
//! block label, an alias definition or a marker. A *mention* is a name or a literal in one. These are four statements:
//!
//! ```text
//! %r = scf.if %c -> (f32) {     an op, with the mentions `%r` (a result) and `%c` (a use)
//!   scf.yield %a : f32          an op
//! } else {                      a tail
//! }                             a tail
//! ```
//!
//! How one is read depends only on a [`Preamble`] of a few bits, and on no more than the next two statements, which is
//! what lets an edit be read locally.

use std::ops::Range;

use smallvec::SmallVec;

use super::lexer::{Scanner, Token, is_op_name};
use super::ops::{Kind, OpId};
use super::preamble::{Divider, Preamble, is_marker};
use super::quotes::{diagnostic_length, starts_diagnostic};
use super::starts::{is_defined_next, is_op_with_operand, is_result, names_op, surely_starts_statement};

/// Brackets deeper than this are not matched.
const MAX_OPEN_BRACKETS: usize = 256;
/// The most results that share one name.
const MAX_RESULTS: u16 = 1024;
/// Stands for the previous token where that is the op's name, which is no keyword whatever it spells.
const AFTER_NAME: (Token, &str) = (Token::Other, "");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatementKind {
    Op,
    /// The rest of an op, from the `}` that ends one of its regions.
    Tail,
    Label,
    /// `#name = ...` or `!name = ...`; its first mention is the name.
    Alias,
    /// What starts a new chunk: `// -----`, or the line break before the output that follows a log's last dump.
    Marker,
    /// Text that holds no op: leading comments, `{-# ... #-}`, one of MLIR's diagnostics.
    Blank,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Statement {
    pub(crate) start: u32,
    pub(crate) first_mention: u32,
    pub(crate) op: OpId,
    pub(crate) kind: StatementKind,
    pub(crate) opens_region: bool,
}

impl Statement {
    /// Whether no value of the statements before this one is in scope from here on.
    pub(crate) fn starts_unit(&self) -> bool {
        match self.kind {
            StatementKind::Alias | StatementKind::Marker => true,
            StatementKind::Op => self.opens_region && self.op.kind() == Kind::Function,
            StatementKind::Tail | StatementKind::Label | StatementKind::Blank => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A name before the `=` of an op, and how many results it stands for.
    Result(u16),
    /// A value in a place where ops name the arguments of their regions: `%i = 0`, `(%x, %y) in`.
    Binder,
    /// `(%x: type`, an argument of a region or an operand.
    Typed,
    Use,
    AliasName,
    AliasUse,
    Symbol,
    Literal,
    /// A comment of more dashes than a marker has.
    Ruler,
    /// A comment that speaks to this program.
    Directive,
    /// The start of a line that holds code behind something that is no MLIR, such as a timestamp. It has no text.
    Unread,
}

impl Role {
    pub(crate) fn is_value(self) -> bool {
        matches!(self, Role::Result(_) | Role::Binder | Role::Typed | Role::Use)
    }
}

/// A name or literal inside a statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mention {
    start: u32,
    end: u32,
    pub(crate) role: Role,
    /// Whether it is part of a type, where a map is a layout.
    pub(crate) is_in_type: bool,
}

impl Mention {
    pub(crate) fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Reads the statement at `start` of a page's `text`, adds its mentions, and says where the next one starts.
pub(crate) fn read(
    text: &str,
    start: usize,
    mentions: &mut Vec<Mention>,
    preamble: &mut Preamble,
) -> (Statement, usize) {
    let statement = Statement {
        start: start as u32,
        first_mention: mentions.len() as u32,
        op: OpId::UNKNOWN,
        kind: StatementKind::Blank,
        opens_region: false,
    };
    let mut reader = Reader {
        text,
        scanner: Scanner::new(&text[start..]),
        statement,
        mentions,
        open: SmallVec::new(),
        previous: (Token::Newline, ""),
        closed: None,
        is_complete: false,
        preamble,
        continuation: None,
        unread: None,
    };
    reader.head();
    let end = reader.rest();
    let Reader { statement, unread, .. } = reader;
    mentions.extend(unread.map(|at| Mention {
        start: at as u32,
        end: at as u32,
        role: Role::Unread,
        is_in_type: false,
    }));
    let line_break = ["\r\n", "\n", "\r"].into_iter().find(|last| text[start..end].ends_with(last));
    let leaves_marker = !statement.opens_region && preamble.starts_output(&text[end..]);
    (statement, end - line_break.filter(|last| leaves_marker && last.len() < end - start).map_or(0, str::len))
}

#[derive(Clone, Copy)]
struct Bracket {
    opener: Token,
    first_mention: usize,
    /// Whether it is the `(` of `ins` or `outs`, where `%x: type` is an operand.
    holds_operands: bool,
    /// Whether it opens a type's parameters: `memref<`, `!x.tile<`.
    is_of_type: bool,
}

struct Reader<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    statement: Statement,
    mentions: &'a mut Vec<Mention>,
    open: SmallVec<[Bracket; 8]>,
    previous: (Token, &'a str),
    /// The first mention inside the parentheses that were closed last.
    closed: Option<usize>,
    /// Whether the next token starts another statement, whatever it is.
    is_complete: bool,
    preamble: &'a mut Preamble,
    /// The first token of the current line and its position, if the statement started on an earlier one.
    continuation: Option<(Token, usize)>,
    unread: Option<usize>,
}

impl Reader<'_> {
    fn position(&self) -> usize {
        self.statement.start as usize + self.scanner.start()
    }

    fn mention(&mut self, role: Role) {
        let start = self.position();
        let end = start + self.scanner.slice().len();
        let is_in_type = self.open.iter().any(|bracket| bracket.is_of_type);
        self.mentions.push(Mention { start: start as u32, end: end as u32, role, is_in_type });
    }

    /// Reads as much as tells the kind of the statement.
    fn head(&mut self) {
        let (before, start) = (self.scanner.clone(), self.statement.start as usize);
        if starts_diagnostic(&self.text[start..]) {
            self.scanner.skip_bytes(diagnostic_length(&self.text[start..]));
            self.is_complete = true;
            return;
        }
        self.statement.kind = match self.scanner.next() {
            Some(Token::CloseBrace) => StatementKind::Tail,
            Some(Token::Label) => StatementKind::Label,
            Some(token) if self.is_at_marker(token) || self.is_before_output(token) => {
                self.preamble.note_marker(self.scanner.slice());
                self.is_complete = true;
                StatementKind::Marker
            }
            Some(Token::Attribute | Token::Type) if is_defined_next(&self.scanner) => {
                self.mention(Role::AliasName);
                StatementKind::Alias
            }
            Some(Token::Word | Token::String) => {
                self.name();
                StatementKind::Op
            }
            Some(Token::Value) if is_result(&self.scanner) => {
                self.results();
                StatementKind::Op
            }
            Some(Token::Newline | Token::Comment) => {
                self.is_complete = true;
                self.scanner = before;
                StatementKind::Blank
            }
            Some(token) => {
                self.continuation = Some((token, start));
                self.take(token);
                StatementKind::Blank
            }
            None => StatementKind::Blank,
        };
    }

    fn is_at_marker(&self, token: Token) -> bool {
        token == Token::Comment && self.preamble.divider(self.scanner.slice()) == Some(Divider::Marker)
    }

    fn is_before_output(&self, token: Token) -> bool {
        token == Token::Newline && self.preamble.starts_output(self.scanner.rest())
    }

    fn is_in_first_column(&self) -> bool {
        self.text[..self.position()].ends_with(['\n', '\r'])
    }

    /// Notes the current line if the token just read starts code in the middle of it.
    fn note_swallowed_code(&mut self, token: Token) {
        // Two ops may share a line, and so the second may follow the end of a first that started further up.
        let is_odd = |&(first, _): &(Token, usize)| {
            !matches!(
                first,
                Token::Colon | Token::Arrow | Token::Comma | Token::CloseParen | Token::Attribute
            )
        };
        let odd_line = self.continuation.filter(is_odd).map(|(_, start)| start);
        let found = match (token, self.previous.0) {
            (Token::Word, _) if is_op_with_operand(token, &self.scanner) => Some(self.position()),
            (Token::String, _) => odd_line.filter(|_| is_op_with_operand(token, &self.scanner)),
            (Token::Equals, Token::Value | Token::Integer) => {
                odd_line.filter(|_| names_op(self.scanner.clone()))
            }
            (Token::Equals, Token::Attribute) => {
                odd_line.filter(|_| self.scanner.rest().starts_with(" affine_"))
            }
            _ => None,
        };
        self.unread = self.unread.or(found);
    }

    fn name(&mut self) {
        self.preamble.note_op();
        self.statement.op = OpId::named(self.scanner.slice().trim_matches('"'));
        self.previous = AFTER_NAME;
    }

    fn results(&mut self) {
        self.mention(Role::Result(1));
        while let Some(token) = self.scanner.next() {
            match token {
                Token::Value => self.mention(Role::Result(1)),
                Token::Integer => {
                    if let Some(last) = self.mentions.last_mut() {
                        last.role =
                            Role::Result(self.scanner.slice().parse().unwrap_or(1).clamp(1, MAX_RESULTS));
                    }
                }
                Token::Equals => break,
                _ => {}
            }
        }
        let mut ahead = self.scanner.clone();
        if matches!(ahead.find(|&token| token != Token::Newline), Some(Token::Word | Token::String)) {
            self.scanner = ahead;
            self.name();
        }
    }

    fn rest(&mut self) -> usize {
        let mut starts_line = false;
        while let Some(token) = self.scanner.next() {
            match token {
                Token::Newline => {
                    starts_line = true;
                    continue;
                }
                Token::Comment if starts_line && self.is_at_marker(token) => return self.position(),
                Token::Comment => {
                    self.comment();
                    continue;
                }
                _ if self.is_complete || self.ends_before(token, starts_line) => return self.position(),
                _ if starts_line => self.continuation = Some((token, self.position())),
                _ => self.note_swallowed_code(token),
            }
            if token == Token::Equals
                && let Some(start) = self.second_op_on_line()
            {
                return start;
            }
            self.take(token);
            self.previous = (token, self.scanner.slice());
            starts_line = false;
        }
        self.text.len()
    }

    fn comment(&mut self) {
        let comment = self.scanner.slice();
        let words = comment.trim_start_matches(['/', ' ', '\t']);
        if words.starts_with('-') && self.preamble.divider(comment).is_some() {
            self.mention(Role::Ruler);
        } else if words.starts_with("affine-ls:") {
            self.mention(Role::Directive);
        } else {
            self.preamble.note_comment(words);
        }
    }

    fn ends_before(&self, token: Token, starts_line: bool) -> bool {
        if token == Token::CloseBrace {
            return !self.open.iter().any(|bracket| bracket.opener == Token::OpenBrace);
        }
        if !starts_line {
            let word = self.scanner.slice();
            let is_terminator = || word == "return" || word.ends_with(".yield") || word.ends_with(".return");
            return token == Token::Word && self.open.is_empty() && is_terminator();
        }
        let (is_closed, line) = (self.open.is_empty(), &self.text[self.position()..]);
        if self.is_in_first_column() && (self.preamble.starts_output(line) || starts_diagnostic(line)) {
            return true;
        }
        match token {
            Token::Attribute | Token::Type => {
                // Attributes may hold `#name =` too, but never in the first column.
                (is_closed || self.is_in_first_column()) && is_defined_next(&self.scanner)
            }
            Token::OpenResources => true,
            Token::Word if is_closed => is_op_name(self.scanner.slice()),
            Token::Value if is_closed && !self.awaits_loop_variable() => is_result(&self.scanner),
            _ => surely_starts_statement(token, &self.scanner),
        }
    }

    fn awaits_loop_variable(&self) -> bool {
        matches!(self.statement.op.kind(), Kind::AffineFor | Kind::For) && self.previous == AFTER_NAME
    }

    /// At the `=` of `... %x = dialect.op`, where `%x` starts.
    fn second_op_on_line(&mut self) -> Option<usize> {
        let follows_value = self.previous.0 == Token::Value && self.open.is_empty();
        if !follows_value || !names_op(self.scanner.clone()) {
            return None;
        }
        let start = self.mentions.last()?.start;
        (start > self.statement.start).then(|| {
            self.mentions.pop();
            start as usize
        })
    }

    fn take(&mut self, token: Token) {
        match token {
            Token::Value => {
                let role = self.role_of_value();
                self.mention(role);
            }
            Token::Attribute | Token::Type => {
                if !self.scanner.slice().contains('.') && !self.scanner.rest().starts_with('<') {
                    self.mention(Role::AliasUse);
                }
            }
            Token::Symbol => self.mention(Role::Symbol),
            Token::String if self.follows_symbol_key() => self.mention(Role::Symbol),
            Token::Literal => self.mention(Role::Literal),
            Token::Equals => self.bind_list(),
            Token::Word if self.scanner.slice() == "in" => self.bind_list(),
            Token::Colon if self.statement.kind == StatementKind::Label && self.open.is_empty() => {
                self.is_complete = true;
            }
            Token::OpenBrace if self.opens_region() => {
                self.statement.opens_region = true;
                self.is_complete = true;
            }
            _ => self.bracket(token),
        }
    }

    fn follows_symbol_key(&self) -> bool {
        let before = self.text[..self.position()].trim_ascii_end();
        before.strip_suffix('=').is_some_and(|key| key.trim_ascii_end().ends_with("sym_name"))
    }

    fn bracket(&mut self, token: Token) {
        if token.closer().is_some() {
            if self.open.len() < MAX_OPEN_BRACKETS {
                let holds_operands = matches!(self.previous.1, "ins" | "outs");
                let is_of_type =
                    token == Token::Shaped || (self.previous.0, token) == (Token::Type, Token::OpenAngle);
                self.open.push(Bracket {
                    opener: token,
                    first_mention: self.mentions.len(),
                    holds_operands,
                    is_of_type,
                });
            }
        } else if token.is_closer()
            && let Some(at) = self.open.iter().rposition(|bracket| bracket.opener.closer() == Some(token))
        {
            // A stray `>` must not close what holds it.
            if token != Token::CloseAngle || at + 1 == self.open.len() {
                self.closed = Some(self.open[at].first_mention);
                self.open.truncate(at);
            }
        }
    }

    fn role_of_value(&self) -> Role {
        let rest = self.scanner.rest();
        let after = rest.trim_ascii_start();
        // A location may stand between the variable of a loop and its `=`.
        if after.starts_with('=') && !after.starts_with("==") || self.awaits_loop_variable() {
            return Role::Binder;
        }
        let in_list = self.open.last().is_some_and(|b| b.opener == Token::OpenParen && !b.holds_operands);
        if in_list && rest.starts_with(':') { Role::Typed } else { Role::Use }
    }

    /// The values of `(%i, %j)` before `=` or `in` are induction variables.
    fn bind_list(&mut self) {
        if let (Token::CloseParen, Some(first)) = (self.previous.0, self.closed.take()) {
            for mention in self.mentions.iter_mut().skip(first).filter(|mention| mention.role == Role::Use) {
                mention.role = Role::Binder;
            }
        }
    }

    /// Whether the `{` just read opens a region, and not a dictionary or a list of sizes.
    fn opens_region(&self) -> bool {
        if !matches!(self.statement.kind, StatementKind::Op | StatementKind::Tail) {
            return false;
        }
        let mut ahead = self.scanner.clone();
        let mut breaks_line = false;
        let first = loop {
            match ahead.next() {
                Some(Token::Newline) => breaks_line = true,
                Some(Token::Comment) if !is_marker(ahead.slice()) => {}
                other => break other,
            }
        };
        if first.is_some_and(|token| surely_starts_statement(token, &ahead)) {
            return true;
        }
        let is_generic = matches!(self.previous.0, Token::OpenParen | Token::Comma) && self.open.len() <= 1;
        if !(self.open.is_empty() || is_generic) || matches!(self.previous.1, "attributes" | "=") {
            return false;
        }
        let word = ahead.slice();
        match (first, ahead.next()) {
            (Some(Token::Word | Token::String), Some(Token::Equals | Token::Comma)) => false,
            (Some(Token::Word), Some(Token::CloseBrace)) => {
                ["return", "yield", "terminator"].iter().any(|end| word.ends_with(end))
            }
            (Some(Token::Word), _) => breaks_line || is_op_name(word),
            (Some(Token::CloseBrace) | None, _) => true,
            _ => breaks_line,
        }
    }
}
