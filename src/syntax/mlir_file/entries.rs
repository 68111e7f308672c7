//! What one page adds to the table of aliases.

use std::sync::Arc;

use super::lexer::{Scanner, Token};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Alias {
    pub(crate) name: Arc<str>,
    /// The text after the `=`.
    pub(crate) value: Arc<str>,
    /// Whether the value is one map or set literal.
    pub(crate) is_literal: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum AliasEntry {
    Alias(Arc<Alias>),
    /// No alias before it is visible after it.
    Marker,
    /// An alias before it may be defined again after it.
    Ruler,
}

/// What one page adds to the table, each with its offset there.
pub(super) type PageEntries = Arc<[(usize, AliasEntry)]>;

impl AliasEntry {
    /// Whether the two differ in an alias's value at most.
    pub(super) fn is_named_as(&self, other: &AliasEntry) -> bool {
        match (self, other) {
            (AliasEntry::Alias(a), AliasEntry::Alias(b)) => a.name == b.name,
            _ => self == other,
        }
    }
}

pub(super) fn read_alias(text: &str) -> Alias {
    let mut scanner = Scanner::new(text);
    scanner.next();
    let name = scanner.slice().into();
    scanner.next_solid();
    let mut is_literal = scanner.next_solid() == Some(Token::Literal);
    let mut value = scanner.start()..scanner.start() + scanner.slice().len();
    while scanner.next_solid().is_some() {
        (is_literal, value.end) = (false, scanner.start() + scanner.slice().len());
    }
    Alias { name, value: text.get(value).unwrap_or_default().into(), is_literal }
}
