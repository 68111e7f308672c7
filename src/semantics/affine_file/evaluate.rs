//! The value of an expression.

use itertools::Itertools;

use super::evaluator::{Evaluated, Evaluator, Proving, mismatch};
use super::methods;
use super::value::Value;
use crate::affine::{self, Expr, Range};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{self, Stop, Surroundings, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::solve::{Answer, Solver, Unknown};
use crate::syntax::affine_file::{Kind, Name, Node, Nodes};

impl Evaluator<'_> {
    /// The value, with the conditions in it decided.
    pub(crate) fn value(&self, node: Node<'_>) -> Evaluated {
        self.decided(self.evaluate(node)?)
    }

    pub(super) fn evaluate(&self, node: Node<'_>) -> Evaluated {
        // A level takes some kilobytes in a debug build, and the prover runs below the deepest.
        stacker::maybe_grow(1 << 20, 4 << 20, || self.evaluate_kind(node))
    }

    fn evaluate_kind(&self, node: Node<'_>) -> Evaluated {
        let unfit =
            |what: &str| Err(Stop::new(Code::Type, node.span(), format!("{what} can stand only in a func")));
        match node.kind() {
            Kind::Int(value) => literal::integer(value, node).map(Value::from),
            Kind::Name(name) => self.name(name),
            Kind::Alias(name) => self.scope.alias(name),
            Kind::Paren(inner) => self.evaluate(inner),
            Kind::Literal(literal) => {
                literal::evaluate(literal, node.span(), Some(&mut &*self)).map(Value::from)
            }
            Kind::Gpu(literal) => self.gpu_literal(node, literal),
            Kind::Unary(op, operand) => self.unary(node, op, operand),
            Kind::Binary(op, left, right) => self.binary(node, op, left, right),
            Kind::Conditional(condition, then, otherwise) => match self.fixed(self.condition(condition)?) {
                Value::Bool(holds) => self.evaluate(if holds { then } else { otherwise }),
                unknown => Ok(unknown),
            },
            Kind::Range(start, end) => self.range(start, end),
            Kind::List(items) => self.list(node, items),
            Kind::Index { list, index } => self.element(list, index),
            Kind::Call { name, arguments, .. } => methods::call(self, None, name, arguments, node),
            Kind::Method { receiver, name, arguments } => {
                methods::call(self, Some(self.value(receiver)?), name, arguments, node)
            }
            Kind::Field { receiver, name } => methods::field(self.value(receiver)?, name),
            Kind::Float => Err(Stop::new(
                Code::Type,
                node.span(),
                "values are integers: a float can stand only in a func",
            )),
            Kind::Str => Err(Stop::new(
                Code::Type,
                node.span(),
                "a string is no value: read it with `python(...)`, `c(...)`, `isl(...)` or `xla(...)`",
            )),
            Kind::Path(_) => unfit("a C++ name"),
            Kind::Cast { .. } => unfit("a cast"),
            Kind::Apply { callee, .. } => {
                let message = "this cannot be called; a map is applied with `.compose([...])`";
                Err(Stop::new(Code::Type, callee.span(), message))
            }
        }
    }

    fn name(&self, name: Name<'_>) -> Evaluated {
        if let Some(value) = self.scope.bare(name)?.or_else(|| Value::built_in(name.text)) {
            return Ok(value);
        }
        let names = self.names_to_suggest(name.text);
        let meant =
            closest(name.text, names.iter().map(String::as_str).chain(["true", "false", "none", "unknown"]));
        let advice = if meant.is_some() {
            String::new()
        } else {
            format!("; declare a size with `param {}`", name.text)
        };
        let message = format!("`{}` is not defined{advice}", name.text);
        Err(suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), meant).into())
    }

    /// A statement with only built-in names outlives edits to the user's own, so its suggestions cannot use those.
    fn names_to_suggest(&self, misspelt: &str) -> Vec<String> {
        if is_built_in(misspelt) { Vec::new() } else { self.scope.bare_names() }
    }

    fn range(&self, start: Option<Node<'_>>, end: Option<Node<'_>>) -> Evaluated {
        let mut ends = [None, None];
        for (slot, node) in ends.iter_mut().zip([start, end]) {
            let Some(node) = node else { continue };
            match self.value(node)? {
                Value::Expr(expr) => *slot = Some(expr),
                unknown @ Value::Unknown(_) => return Ok(unknown),
                other => return Err(mismatch(node, "an integer", &other)),
            }
        }
        let [start, end] = ends;
        Ok(Range { start, end }.into())
    }

    fn list(&self, node: Node<'_>, items: Nodes<'_>) -> Evaluated {
        let items: Vec<Value> = items.map(|item| self.evaluate(item)).try_collect()?;
        Value::from(items).check_size().map_err(at(node.span()))
    }

    fn element(&self, list: Node<'_>, index: Node<'_>) -> Evaluated {
        match (self.evaluate(list)?, self.value(index)?) {
            (unknown @ Value::Unknown(_), _) | (_, unknown @ Value::Unknown(_)) => Ok(unknown),
            (Value::List(list), Value::Expr(Expr::Const(position))) => usize::try_from(position)
                .ok()
                .and_then(|position| list.items.get(position))
                .cloned()
                .ok_or_else(|| {
                    let has = affine::counted(list.items.len(), "item");
                    let message = format!("there is no item {position}: the list has {has}, counted from 0");
                    Stop::new(Code::Precondition, index.span(), message)
                }),
            (Value::List(_), other) => Err(mismatch(index, "an integer", &other)),
            (other, _) => Err(mismatch(list, "a list", &other)),
        }
    }

    /// Asks a question whose answer does not depend on the budget, if there is one.
    pub(super) fn ask<T>(&self, question: impl FnOnce(&Solver) -> Answer<T>) -> Answer<T> {
        self.has_asked.set(true);
        let answer = match self.prover {
            Proving::Full(solver) => return question(solver),
            Proving::Quick(solver) if !self.is_put_off.get() => question(solver),
            _ => Err(Unknown::Budget),
        };
        if matches!(answer, Err(Unknown::Budget)) {
            self.is_put_off.set(true);
        }
        answer
    }

    /// Asks for something that a small budget could make worse unnoticed.
    pub(super) fn ask_in_full<T>(&self, question: impl FnOnce(&Solver) -> Answer<T>) -> Answer<T> {
        self.ask(|solver| {
            if matches!(self.prover, Proving::Full(_)) { question(solver) } else { Err(Unknown::Budget) }
        })
    }
}

impl Surroundings for &Evaluator<'_> {
    fn integer(&mut self, node: Node<'_>) -> Evaluated<Option<Expr>> {
        let value = match node.kind() {
            Kind::Name(name) => self.scope.bare(name)?,
            _ => Some(self.evaluate(node)?),
        };
        match value {
            None => Ok(None),
            Some(Value::Expr(expr)) if expr.is_fixed() => Ok(Some(expr)),
            Some(other) => Err(mismatch(node, "an integer or a param", &other)),
        }
    }

    fn integer_names(&self, misspelt: &str) -> Vec<String> {
        self.names_to_suggest(misspelt)
    }
}

/// Whether the name means something without a definition, at least in some places.
pub(super) fn is_built_in(name: &str) -> bool {
    Value::built_in(name).is_some() || methods::find(None, name).is_some()
}
