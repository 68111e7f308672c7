//! What an evaluation may use, and what it notes on its way. `evaluate` and the methods work with it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::value::Value;
use crate::affine::Map;
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::Stop;
use crate::solve::Solver;
use crate::syntax::affine_file::{Name, Node};
use crate::text::Span;

pub(crate) type Evaluated<T = Value> = Result<T, Stop>;

/// The names that a statement can see.
pub(super) trait VisibleNames {
    fn alias(&self, name: Name<'_>) -> Evaluated;

    /// `None` if the user has not defined it.
    fn bare(&self, name: Name<'_>) -> Evaluated<Option<Value>>;

    /// The names without `#`, from which to suggest one for a misspelt name.
    fn bare_names(&self) -> Vec<String>;
}

/// How hard an evaluation may try.
#[derive(Clone, Copy)]
pub(crate) enum Proving<'a> {
    Full(&'a Solver),
    /// On a small budget. Running out of it puts the statement off.
    Quick(&'a Solver),
    /// Any question puts the statement off.
    Absent,
}

pub(crate) struct Evaluator<'a> {
    pub(super) scope: &'a dyn VisibleNames,
    pub(super) prover: Proving<'a>,
    /// Whether the prover was needed.
    pub(super) has_asked: Cell<bool>,
    /// Whether the result is void, because a question has to wait for the full prover.
    pub(super) is_put_off: Cell<bool>,
    /// Maps that were found equal, and that may have no point in common.
    pub(super) compared: RefCell<Vec<Comparison>>,
    /// Findings that leave the value standing.
    pub(super) notes: RefCell<Vec<Diagnostic>>,
}

#[derive(Clone, Debug)]
pub(super) struct Comparison {
    pub(super) span: Span,
    pub(super) maps: [Arc<Map>; 2],
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(scope: &'a dyn VisibleNames, prover: Proving<'a>) -> Self {
        Self {
            scope,
            prover,
            has_asked: Cell::new(false),
            is_put_off: Cell::new(false),
            compared: RefCell::default(),
            notes: RefCell::default(),
        }
    }
}

pub(super) fn mismatch(node: Node<'_>, wanted: &str, found: &Value) -> Stop {
    let kind = match found {
        Value::Layout(own) if own.layout.swizzle.is_some() => "a swizzled layout".to_owned(),
        _ => found.kind().to_string(),
    };
    Stop::new(Code::Type, node.span(), format!("expected {wanted}, but this is {kind}"))
}

pub(super) fn defined_below(name: Name<'_>) -> Diagnostic {
    let message = format!("`{}` is defined later: move its definition above this use", name.text);
    Diagnostic::new(Code::UndefinedName, name.span, message)
}
