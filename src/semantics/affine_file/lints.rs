//! What is worth saying about a statement that has a value: it could be simpler, or its domain is empty.

use std::cell::Cell;

use super::evaluator::{Comparison, Proving};
use super::inquiry::{Attempt, Inquiry};
use super::memo::{Evaluation, Lints};
use super::value::Value;
use crate::affine::Map;
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::simplifiable::Simplification;
use crate::solve::Solver;
use crate::syntax::affine_file::{Kind, Literal, Node, Statement};
use crate::text::Span;

/// A literal, and the expression that gives it its domain: in `affine_map<...>.on([4]).bounds()`, all up to `.bounds`.
#[derive(Clone, Copy)]
pub(crate) struct RestrictedLiteral<'a> {
    pub(crate) node: Node<'a>,
    pub(crate) literal: Literal<'a>,
    /// The literal with each `.on(...)` that directly follows it.
    pub(crate) restricted: Node<'a>,
}

impl<'a> RestrictedLiteral<'a> {
    pub(crate) fn of(restricted: Node<'a>) -> Option<RestrictedLiteral<'a>> {
        let mut node = restricted;
        loop {
            match node.kind() {
                Kind::Literal(literal) => return Some(RestrictedLiteral { node, literal, restricted }),
                Kind::Method { receiver, name, .. } if name.text == "on" => node = receiver,
                _ => return None,
            }
        }
    }
}

/// The literals of an expression, without those whose spelling is the point of it.
pub(super) fn linted_literals(root: Node<'_>) -> Vec<RestrictedLiteral<'_>> {
    let (mut pending, mut found) = (vec![root], Vec::new());
    while let Some(node) = pending.pop() {
        match (RestrictedLiteral::of(node), node.kind()) {
            (Some(written), _) => found.push(written),
            (_, Kind::Binary(op, ..)) if op.is_comparison() => {}
            (_, Kind::Method { name, .. })
                if matches!(
                    name.text,
                    "simplify" | "counterexample" | "structuralHash" | "structurallyEqual"
                ) => {}
            _ => pending.extend(node.children()),
        }
    }
    found.reverse();
    found
}

impl<'a> Inquiry<'a> {
    pub(super) fn lints(&self, index: usize) -> Option<&'a Lints> {
        let memo = &self.model.memos[index];
        if let Some(known) = self.known(&memo.lints) {
            return known;
        }
        let meaning = self.meaning(index)?;
        let is_settled = memo.meaning.has_settled_on(Some(meaning));
        let linter = Linter { inquiry: self, index, has_asked: Cell::new(false) };
        let result = linter.lints(meaning);
        let has_asked = linter.has_asked.get();
        let is_put_off = has_asked && matches!(self.prover(), Proving::Absent);
        self.keep(
            &memo.lints,
            Attempt { result, is_provisional: has_asked || !is_settled, has_asked, is_put_off },
        );
        self.known(&memo.lints).flatten()
    }

    /// Whether the statement at `index` has this finding, and does not silence it.
    pub(crate) fn offers(&self, index: usize, finding: &Diagnostic) -> bool {
        !self.model.silences(index, finding.code)
            && self.lints(index).is_some_and(|lints| lints.diagnostics.contains(finding))
    }

    /// A simpler spelling of a map literal that holds whatever values its params are given.
    pub(crate) fn simplification(
        &self,
        index: usize,
        written: RestrictedLiteral<'_>,
    ) -> Option<Simplification> {
        let Value::Map(map) = self.symbolic_value_of(index, written.restricted)? else { return None };
        // Anything at all equals a map that has no point.
        if map.has_domain() && self.solver().is_empty(map.domain()) == Ok(true) {
            return None;
        }
        Simplification::with_same_domain(written.literal, &map, self.solver())
    }
}

struct Linter<'a> {
    inquiry: &'a Inquiry<'a>,
    index: usize,
    has_asked: Cell<bool>,
}

impl Linter<'_> {
    fn solver(&self) -> Option<&Solver> {
        self.has_asked.set(true);
        (!matches!(self.inquiry.prover(), Proving::Absent)).then(|| self.inquiry.solver())
    }

    fn lints(&self, meaning: &Evaluation) -> Lints {
        let mut lints = Lints::default();
        lints.diagnostics.extend(meaning.notes.iter().cloned());
        lints.diagnostics.extend(meaning.compared.iter().filter_map(|compared| self.vacuous(compared)));
        let (Ok(value), Statement::Bind { value: root, .. } | Statement::Show(root)) =
            (&meaning.value, self.inquiry.model.unit(self.index).statement())
        else {
            return lints;
        };
        if let Value::Map(map) = value {
            lints.diagnostics.extend(self.empty_domain(map, root));
        }
        for written in linted_literals(root).into_iter().filter(|written| !written.literal.is_set) {
            let has_operators =
                written.literal.body.map(Node::children).any(|mut inside| inside.next().is_some());
            if has_operators && self.solver().is_some() {
                let simpler = self.inquiry.simplification(self.index, written);
                lints.diagnostics.extend(simpler.and_then(|simpler| simpler.diagnostic()));
            }
        }
        lints
    }

    fn vacuous(&self, Comparison { span, maps: [a, b] }: &Comparison) -> Option<Diagnostic> {
        let message = "there is no point at which both maps are defined, so they are equal for want of a counterexample";
        (self.solver()?.overlap(a, b) == Ok(false))
            .then(|| Diagnostic::new(Code::EmptyDomain, *span, message))
    }

    /// Reported at the step that empties the domain, and not again where the map is used.
    fn empty_domain(&self, map: &Map, root: Node<'_>) -> Option<Diagnostic> {
        let is_empty =
            |map: &Map| Some(map.has_domain() && self.solver()?.is_empty(map.domain()) == Ok(true));
        if !is_empty(map)? {
            return None;
        }
        let is_empty_at = |node: Node<'_>| match self.inquiry.value_of(self.index, node) {
            Some(Value::Map(map)) => is_empty(&map) == Some(true),
            _ => false,
        };
        let culprit =
            std::iter::successors(Some(root), |node| node.children().find(|&child| is_empty_at(child)))
                .last()?;
        let Kind::Method { name, .. } = culprit.kind() else { return None };
        let span = Span { start: name.span.start, end: culprit.span().end };
        Some(Diagnostic::new(Code::EmptyDomain, span, "this leaves no point in the map's domain"))
    }
}
