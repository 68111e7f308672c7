//! The syntax of `.affine` files, and of the affine literals that `.mlir` files share with them.
//!
//! A [`File`] is a list of [`Unit`]s, one a statement. The scanner finds where each ends, the parser reads each on its
//! own, and an edit redoes only those that it touches. Parsing never fails: a broken statement is a unit with an error.

mod builder;
mod comments;
mod expression;
mod file;
mod format;
mod gpu;
mod lexer;
mod literal;
mod opening;
mod pages;
mod rank;
mod scanner;
mod statement;
#[cfg(test)]
pub(crate) mod tests;
mod tree;
mod unit;
mod window;

pub(crate) use expression::is_scalar_type;
pub(crate) use file::File;
pub use format::format;
pub(crate) use lexer::{Lexeme, Token, is_name_char};
pub(crate) use literal::LoneLiteral;
pub(crate) use opening::KEYWORDS;
pub(crate) use pages::{Page, Placed};
pub(crate) use rank::Rank;
pub(crate) use tree::{BinaryOp, GpuLiteral, Kind, Link, Literal, Name, Node, Nodes, UnaryOp};
pub(crate) use unit::{AssignOp, Declarator, Declarators, Form, Statement, SyntaxError, Unit};

use crate::text::Span;

/// The most levels that a tree may have; `a + a + ...` has one for each term.
pub(crate) const MAX_DEPTH: usize = 512;
/// The most brackets and prefix operators that may be open at once.
pub(crate) const MAX_NESTING: usize = 256;

fn between(start: u32, end: u32) -> Span {
    Span { start, end }
}
