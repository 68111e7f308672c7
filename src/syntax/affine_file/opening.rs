//! Tells the form of a statement from its first tokens. No word is reserved, so this looks past the first.

use super::lexer::{Lexeme, Token, Tokens, starts_literal};
use super::unit::{AssignOp, Form};

/// What the first tokens of a statement say about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opening {
    /// A keyword, `#name =`, a definition or a C++ declaration: nothing that could go on with an expression.
    Certain(Form),
    /// C++ with a body: `if`, `for`, `while`, `switch`, `do`, `else`, or a bare block.
    Control,
    /// A line for C's preprocessor.
    Preprocessor,
    /// `public:` and the like.
    Label,
    /// It reads as a statement, and as an operand too: `f.split(...)`, `show (a)`, `}`.
    Likely(Form),
    Other,
}

const PREPROCESSOR: &[&str] =
    &["#include", "#pragma", "#define", "#undef", "#if", "#ifdef", "#ifndef", "#elif", "#else", "#endif"];

impl Opening {
    pub(super) fn form(self) -> Option<Form> {
        match self {
            Self::Certain(form) | Self::Likely(form) => Some(form),
            _ => None,
        }
    }
}

pub(super) fn is_control(word: &str) -> bool {
    matches!(word, "if" | "else" | "for" | "while" | "switch" | "do")
}

/// The statements that start with a word of their own.
pub(crate) const KEYWORDS: &[(&str, Form)] = &[
    ("show", Form::Show),
    ("assert", Form::Assert),
    ("assume", Form::Assume),
    ("import", Form::Import),
    ("param", Form::Param),
    ("input", Form::Input),
    ("output", Form::Output),
    ("rdom", Form::Rdom),
    ("schedule", Form::OpenSchedule),
];

pub(super) fn assignment(token: Token) -> Option<AssignOp> {
    Some(match token {
        Token::Assign => AssignOp::Set,
        Token::PlusAssign => AssignOp::Add,
        Token::MinusAssign => AssignOp::Sub,
        Token::StarAssign => AssignOp::Mul,
        Token::SlashAssign => AssignOp::Div,
        _ => return None,
    })
}

/// The next token, if it is on this line.
fn on_line(tokens: &mut Tokens<'_>) -> Option<Lexeme> {
    tokens.find(|lexeme| lexeme.token != Token::BlockComment).filter(|lexeme| !lexeme.token.is_trivia())
}

pub(super) fn opening(tokens: &mut Tokens<'_>) -> Option<Opening> {
    let first = tokens.next_significant()?;
    let word = tokens.text_of(first);
    match first.token {
        Token::CloseBrace => return Some(Opening::Likely(Form::Close)),
        Token::Alias => {
            let next = on_line(tokens);
            return match next.map(|next| next.token) {
                _ if next.is_some_and(|next| is_from_clause(next, tokens)) => None,
                Some(Token::Assign) => Some(Opening::Certain(Form::Bind)),
                _ if PREPROCESSOR.contains(&word) => Some(Opening::Preprocessor),
                // Only the `=` is missing.
                Some(Token::Name | Token::Alias) => Some(Opening::Certain(Form::Bind)),
                _ => None,
            };
        }
        token if !token.is_name() => return None,
        _ => {}
    }
    let keyword = KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|&(_, form)| form);
    let takes_value = matches!(keyword, Some(Form::Show | Form::Assert | Form::Assume));
    let Some(second) = on_line(tokens) else {
        let is_scheduled = tokens.next_significant().is_some_and(|next| next.token == Token::Dot);
        return match keyword {
            _ if is_scheduled => Some(Opening::Likely(Form::Chain)),
            _ if matches!(word, "else" | "do") => Some(Opening::Control),
            keyword => keyword.map(Opening::Likely),
        };
    };
    if let Some(op) = assignment(second.token) {
        return Some(Opening::Certain(Form::Define(op)));
    }
    let is_spaced = second.span.start > first.span.end;
    match second.token {
        Token::Dot => Some(Opening::Likely(Form::Chain)),
        Token::OpenParen | Token::OpenSquare => match assignment_after_brackets(tokens) {
            Some(op) => Some(Opening::Certain(Form::Define(op))),
            None if is_control(word) => Some(Opening::Control),
            None => keyword.filter(|_| takes_value).map(if is_spaced {
                Opening::Certain
            } else {
                Opening::Likely
            }),
        },
        _ if matches!(word, "else" | "do") && !second.token.is_infix() => Some(Opening::Control),
        Token::Colon if matches!(word, "public" | "private" | "protected") => Some(Opening::Label),
        // `import` is also a name, as in `import;` or `import..4]` at the end of a long statement.
        token if keyword == Some(Form::Import) && !token.is_name() && token != Token::Alias => {
            Some(Opening::Likely(Form::Import))
        }
        token
            if token.is_infix()
                || token.is_word_operator()
                || token == Token::Comma
                || token.is_closing() =>
        {
            match keyword {
                Some(form) if takes_value || token.is_word_operator() => Some(Opening::Likely(form)),
                _ => declaration(word, second, tokens),
            }
        }
        _ => keyword.map(Opening::Certain).or_else(|| declaration(word, second, tokens)),
    }
}

/// Whether `from "..."` starts at this token, as on the last line of a long `import`.
fn is_from_clause(word: Lexeme, rest: &mut Tokens<'_>) -> bool {
    rest.text_of(word) == "from" && on_line(rest).is_some_and(|next| next.token == Token::Str)
}

/// The operator after `(...)` or `[...](...)`, whose first bracket has been read.
fn assignment_after_brackets(tokens: &mut Tokens<'_>) -> Option<AssignOp> {
    /// A head that is longer is still a definition, but no place to resume after a mistake.
    const LONGEST_HEAD: usize = 256;
    for _ in 0..LONGEST_HEAD {
        let was_outside = tokens.depth() == 0;
        let next = if was_outside { on_line(tokens) } else { tokens.next_significant() }?;
        if was_outside && next.token != Token::OpenParen {
            return assignment(next.token);
        }
    }
    None
}

/// C++ that starts with a type: two words side by side, perhaps with qualifiers and template arguments between.
fn declaration(first: &str, second: Lexeme, tokens: &mut Tokens<'_>) -> Option<Opening> {
    if starts_literal(first)
        || matches!(first, "floordiv" | "ceildiv" | "mod")
        || is_from_clause(second, tokens)
    {
        return None;
    }
    let mut next = second;
    while next.token == Token::ColonColon {
        on_line(tokens)?;
        next = on_line(tokens)?;
    }
    if next.token == Token::OpenAngle {
        while tokens.depth() > 0 {
            on_line(tokens).filter(|inner| inner.token != Token::Semicolon)?;
        }
        next = on_line(tokens)?;
    }
    let wraps = matches!(first, "class" | "struct" | "namespace")
        || (matches!(first, "void" | "int")
            && matches!(tokens.text_of(next), "generate" | "schedule" | "configure" | "main"));
    if wraps && (next.token == Token::OpenBrace || opens_body(tokens)) {
        return Some(Opening::Certain(Form::OpenScope));
    }
    (next.token == Token::Name).then_some(Opening::Certain(Form::Declare))
}

/// Whether `{` comes on this line or starts the next, before any `;` or `=`.
fn opens_body(tokens: &mut Tokens<'_>) -> bool {
    let stop = |token| matches!(token, Token::OpenBrace | Token::Semicolon | Token::Assign | Token::Newline);
    let found = tokens.find(|lexeme| stop(lexeme.token));
    let found = if found.is_some_and(|lexeme| lexeme.token == Token::Newline) {
        tokens.next_significant()
    } else {
        found
    };
    found.is_some_and(|lexeme| lexeme.token == Token::OpenBrace)
}
