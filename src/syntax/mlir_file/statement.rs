//! Cuts text into statements without knowing any dialect.
//!
//! A statement is an op up to the `{` of its first region, the piece of an op from a region's `}` on, a
//! block label, an alias definition or a marker. How one is read depends on nothing before it, and on no
//! more than the next two statements, which is what lets an edit be read locally.

use std::ops::Range;

use smallvec::SmallVec;

use super::lexer::{Scanner, Token, is_op_name};
use super::ops::{Kind, OpId};

/// Brackets deeper than this are not matched.
const MAX_OPEN_BRACKETS: usize = 256;
/// A list of results may be spread over this many lines.
const MAX_RESULT_LINES: usize = 32;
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
    /// `// -----`, which starts a new chunk.
    Marker,
    /// Text that holds no op: leading comments, `{-# ... #-}`.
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
    /// Whether it is part of a shaped type, where a map is a layout.
    pub(crate) is_in_type: bool,
}

impl Mention {
    pub(crate) fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Reads the statement at `start` of a page's `text`, adds its mentions, and says where the next one starts.
pub(crate) fn read(text: &str, start: usize, mentions: &mut Vec<Mention>) -> (Statement, usize) {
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
    };
    reader.head();
    let end = reader.rest();
    (reader.statement, end)
}

#[derive(Clone, Copy)]
struct Bracket {
    opener: Token,
    first_mention: usize,
    /// Whether it is the `(` of `ins` or `outs`, where `%x: type` is an operand.
    holds_operands: bool,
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
}

impl Reader<'_> {
    fn position(&self) -> usize {
        self.statement.start as usize + self.scanner.start()
    }

    fn mention(&mut self, role: Role) {
        let start = self.position();
        let end = start + self.scanner.slice().len();
        let is_in_type = self.open.iter().any(|bracket| bracket.opener == Token::Shaped);
        self.mentions.push(Mention { start: start as u32, end: end as u32, role, is_in_type });
    }

    /// Reads as much as tells the kind of the statement.
    fn head(&mut self) {
        let before = self.scanner.clone();
        self.statement.kind = match self.scanner.next() {
            Some(Token::CloseBrace) => StatementKind::Tail,
            Some(Token::Label) => StatementKind::Label,
            Some(Token::Comment) if is_marker(self.scanner.slice()) => {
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
                self.take(token);
                StatementKind::Blank
            }
            None => StatementKind::Blank,
        };
    }

    fn name(&mut self) {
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
                Token::Comment if starts_line && is_marker(self.scanner.slice()) => return self.position(),
                Token::Comment => {
                    self.comment();
                    continue;
                }
                _ if self.is_complete || self.ends_before(token, starts_line) => return self.position(),
                _ => {}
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
        if comment.starts_with("// -----") || comment.starts_with("//-----") {
            self.mention(Role::Ruler);
        } else if comment.trim_start_matches(['/', ' ', '\t']).starts_with("affine-ls:") {
            self.mention(Role::Directive);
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
        let is_closed = self.open.is_empty();
        match token {
            Token::Attribute | Token::Type => {
                // Attributes may hold `#name =` too, but never in the first column.
                (is_closed || self.text[..self.position()].ends_with(['\n', '\r']))
                    && is_defined_next(&self.scanner)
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
                self.open.push(Bracket { opener: token, first_mention: self.mentions.len(), holds_operands });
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
        let is_located = rest.starts_with(" loc(") && self.statement.op.kind() == Kind::AffineFor;
        if after.starts_with('=') && !after.starts_with("==") || is_located {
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

fn is_marker(comment: &str) -> bool {
    comment.strip_prefix("// -----").is_some_and(|rest| rest.trim_end().is_empty() || rest.starts_with("//"))
}

/// Whether the token just read starts a statement even where a bracket was left open.
fn surely_starts_statement(token: Token, scanner: &Scanner) -> bool {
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

fn is_defined_next(scanner: &Scanner) -> bool {
    scanner.clone().find(|&token| token != Token::Newline) == Some(Token::Equals)
}

/// After a value: whether an op defines it.
fn is_result(scanner: &Scanner) -> bool {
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

fn names_op(mut scanner: Scanner) -> bool {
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
