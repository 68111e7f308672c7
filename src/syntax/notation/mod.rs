//! Index expressions as Python, C, isl and XLA write them.
//!
//! The four share one lexer, one tree and one grammar of expressions. They differ in their table of precedence, and in
//! what stands around the expressions: a `lambda`, isl's braces, XLA's `domain:`.

mod expression;
mod forms;
mod lexer;
mod tree;

pub(crate) use forms::parse;
pub use tree::Notation;
pub(crate) use tree::{Binder, Formula, Misread, Term, TermKind, Word};
