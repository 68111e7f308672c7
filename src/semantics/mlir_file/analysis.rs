//! What is known of the values of one body, worked out on demand.
//!
//! Expressions are over the body's variables: an induction variable is a dim, any other leaf is a symbol,
//! and the position of either is the value's number. [`super::Numbering`] renumbers them for the solver.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::literals::{Literal, Literals};
use super::prover::Prover;
use super::ranges::Frame;
use crate::affine::{Constraint, Expr};
use crate::solve::Interval;
use crate::syntax::mlir_file::{Body, MapText, RegionRef, ValueId};

/// How many views, sizes and ranges deep a question goes.
pub(super) const MAX_CHAIN: usize = 1024;

/// A variable that no value of the program has to stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Hidden {
    Size(ValueId, usize),
    Stride(ValueId, usize),
    Offset(ValueId),
    /// One index of the element that a question is about.
    Position(usize),
}

pub(crate) struct Analysis<'b, 'a> {
    pub(crate) body: &'b Body<'a>,
    pub(crate) prover: Prover<'b>,
    literals: &'b Literals,
    /// The literals in use, which this keeps in the table.
    pub(super) used: FxHashMap<usize, Arc<Literal>>,
    /// Each with the first value that turned out to hold it.
    hidden: Vec<(Hidden, Option<ValueId>)>,
    hidden_numbers: FxHashMap<Hidden, usize>,
    pub(super) exprs: FxHashMap<ValueId, Expr>,
    pub(super) sizes: FxHashMap<(ValueId, usize), Expr>,
    pub(super) frames: FxHashMap<RegionRef, Rc<Frame>>,
    pub(super) facts: FxHashMap<Expr, Rc<[Constraint]>>,
    pub(super) intervals: FxHashMap<Expr, Interval>,
    /// Whether chains end at every value that `affine.apply` could not compute from `index` operands.
    pub(crate) stays_expressible: bool,
    pub(super) depth: usize,
    pub(super) is_working_forwards: bool,
}

impl<'b, 'a> Analysis<'b, 'a> {
    pub(crate) fn new(body: &'b Body<'a>, literals: &'b Literals, prover: Prover<'b>) -> Self {
        Analysis {
            body,
            prover,
            literals,
            used: FxHashMap::default(),
            hidden: Vec::new(),
            hidden_numbers: FxHashMap::default(),
            exprs: FxHashMap::default(),
            sizes: FxHashMap::default(),
            frames: FxHashMap::default(),
            facts: FxHashMap::default(),
            intervals: FxHashMap::default(),
            stays_expressible: false,
            depth: 0,
            is_working_forwards: false,
        }
    }

    /// Runs `step` one definition further back, unless the chain is too long already.
    pub(super) fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_CHAIN {
            return None;
        }
        self.depth += 1;
        let result = stacker::maybe_grow(512 << 10, 4 << 20, || step(self));
        self.depth -= 1;
        result
    }

    pub(crate) fn literal_of(&mut self, text: &str) -> Arc<Literal> {
        let literal = self.literals.get(text);
        self.used.entry(Arc::as_ptr(&literal).addr()).or_insert(literal).clone()
    }

    pub(crate) fn dims_of(&self, text: &str) -> Option<usize> {
        self.literals.get(text).map().map(crate::affine::Map::dims)
    }

    pub(crate) fn literal(&mut self, map: &MapText) -> Option<Arc<Literal>> {
        match map {
            MapText::Literal(text) => Some(self.literal_of(text)),
            MapText::Subscripts(text) => Some(self.literal_of(text)),
            MapText::Undefined(_) => None,
        }
    }

    pub(crate) fn hidden(&mut self, what: Hidden) -> Expr {
        let next = self.hidden.len();
        let number = *self.hidden_numbers.entry(what).or_insert(next);
        if number == next {
            self.hidden.push((what, None));
        }
        let position = self.body.value_count() + number;
        if matches!(what, Hidden::Position(_)) { Expr::dim(position) } else { Expr::symbol(position) }
    }

    /// Lets `value` give its name to the hidden variable that it holds.
    pub(super) fn name_hidden(&mut self, variable: &Expr, value: ValueId) {
        let slot = number_of(variable).and_then(|number| number.checked_sub(self.body.value_count()));
        if let Some((_, holder)) = slot.and_then(|slot| self.hidden.get_mut(slot)) {
            holder.get_or_insert(value);
        }
    }

    pub(super) fn hidden_behind(&self, variable: &Expr) -> Option<(Hidden, Option<ValueId>)> {
        self.hidden.get(number_of(variable)?.checked_sub(self.body.value_count())?).copied()
    }

    /// The value that a variable stands for.
    pub(crate) fn value_behind(&self, variable: &Expr) -> Option<ValueId> {
        self.body.value_numbered(number_of(variable)?).or_else(|| self.hidden_behind(variable)?.1)
    }

    pub(crate) fn name(&self, variable: &Expr) -> String {
        if let Some(value) = self.value_behind(variable) {
            return self.body.name(value);
        }
        match self.hidden_behind(variable) {
            Some((Hidden::Size(buffer, dim), _)) => format!("dim({}, {dim})", self.body.name(buffer)),
            Some((Hidden::Stride(buffer, dim), _)) => format!("stride({}, {dim})", self.body.name(buffer)),
            Some((Hidden::Offset(buffer), _)) => format!("offset({})", self.body.name(buffer)),
            Some((Hidden::Position(position), _)) => format!("d{position}"),
            None => variable.to_string(),
        }
    }
}

pub(super) fn number_of(variable: &Expr) -> Option<usize> {
    match *variable {
        Expr::Dim(position) | Expr::Symbol(position) => Some(position as usize),
        _ => None,
    }
}

/// In order of first use.
pub(crate) fn variables<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Expr> {
    let mut found = Vec::new();
    for expr in exprs {
        expr.walk(&mut |part| {
            if number_of(part).is_some() && !found.contains(part) {
                found.push(part.clone());
            }
        });
    }
    found
}
