//! Checks an `assert`, and says why one fails.

use itertools::Itertools;

use super::evaluator::{Evaluated, Evaluator};
use super::operators::{as_maps, universe_of};
use super::value::Value;
use crate::affine::{Map, Point, Range, Set, Space};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::{BinaryOp, Kind, Node, UnaryOp};
use crate::text::one_line;

/// The most characters of a value that a message or a hint quotes.
const QUOTED_CHARS: usize = 160;

impl Evaluator<'_> {
    pub(super) fn assertion(&self, node: Node<'_>) -> Evaluated {
        let (code, place, message) = match self.decided(self.condition(node)?)? {
            Value::Bool(false) => {
                let part = self.false_part(node);
                let reason = self.refutation(part).map(|reason| format!(": {reason}")).unwrap_or_default();
                (Code::AssertFailed, part, format!("the assertion is false{reason}"))
            }
            Value::Unknown(reason) => {
                let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
                (Code::AssertUnproved, node, format!("the assertion is neither proved nor refuted{reason}"))
            }
            holds => return Ok(holds),
        };
        Err(Stop::new(code, place.span(), message))
    }

    /// The first false one among conditions that `&&` joins.
    pub(super) fn false_part<'n>(&self, node: Node<'n>) -> Node<'n> {
        let (mut pending, mut parts) = (vec![node], Vec::new());
        while let Some(node) = pending.pop() {
            match node.without_parens().kind() {
                Kind::Binary(BinaryOp::And, left, right) => pending.extend([right, left]),
                _ => parts.push(node.without_parens()),
            }
        }
        let is_false =
            |part: &&Node<'_>| parts.len() == 1 || matches!(self.value(**part), Ok(Value::Bool(false)));
        parts.iter().find(is_false).copied().unwrap_or(node)
    }

    pub(super) fn refutation(&self, node: Node<'_>) -> Option<String> {
        match node.kind() {
            Kind::Binary(op, left, right) if op.is_comparison() => {
                let reason =
                    self.comparison_refutation(node, op, self.value(left).ok()?, self.value(right).ok()?)?;
                Some([reason].into_iter().chain(self.access_refutation([left, right])).join("; "))
            }
            Kind::Method { receiver, name, arguments } => {
                let argument = arguments.get(0).and_then(|argument| self.value(argument).ok());
                self.method_refutation(self.value(receiver).ok()?.without_layout(), name.text, argument)
            }
            Kind::Unary(UnaryOp::Not, operand) if matches!(self.evaluate(operand), Ok(Value::Bool(true))) => {
                Some(format!("`{}` holds", quoted(operand.text())))
            }
            _ => self.violation(node).map(|(space, point)| format!("it fails at {}", place(&space, &point))),
        }
    }

    fn comparison_refutation(
        &self,
        node: Node<'_>,
        op: BinaryOp,
        left: Value,
        right: Value,
    ) -> Option<String> {
        if let (BinaryOp::Eq, Value::Layout(a), Value::Layout(b)) = (op, &left, &right) {
            return self.layout_difference(&a.layout, &b.layout);
        }
        let (left, right) = (left.without_layout(), right.without_layout());
        match (op, &left, &right) {
            (_, Value::Expr(a), Value::Expr(b)) if a.as_const().is_none() || b.as_const().is_none() => {
                let (a, b) = as_maps(a, b).ok()?;
                match self.violation(node) {
                    Some((_, point)) => difference_at(&a, &b, &point),
                    None if op == BinaryOp::Eq => self.difference(&a, &b),
                    None => Some("the two are equal".to_owned()),
                }
            }
            (BinaryOp::Eq, Value::Map(a), Value::Map(b)) => self.difference(a, b),
            (BinaryOp::Eq, Value::Set(a), Value::Set(b)) => self
                .outsider(a, b, "the left set but not the right")
                .or_else(|| self.outsider(b, a, "the right set but not the left")),
            (BinaryOp::Ne, Value::Map(_), _) => Some("the maps agree wherever both are defined".to_owned()),
            (BinaryOp::Ne, Value::Set(_), _) => Some("the sets have the same points".to_owned()),
            _ => Some(match self.violation(node) {
                Some((space, point)) => format!("it fails at {}", place(&space, &point)),
                None => {
                    format!("the left side is `{}` and the right side `{}`", quoted(&left), quoted(&right))
                }
            }),
        }
    }

    fn method_refutation(&self, receiver: Value, method: &str, argument: Option<Value>) -> Option<String> {
        match (&receiver, method, &argument) {
            (Value::Map(map), "isInjective", _) => self.collision(map),
            (Value::Map(map), "isBijective", Some(shape)) => {
                self.collision(map).or_else(|| self.gap(map, shape))
            }
            (Value::Map(map), "isSurjective", Some(shape)) => self.gap(map, shape),
            (Value::Set(set), "isEmpty", _) => {
                let point = self.ask(|solver| solver.sample(set)).ok()??;
                Some(format!("the set holds {}", place(set.space(), &point)))
            }
            (Value::Set(set), "isSubsetOf", Some(Value::Set(other))) => {
                self.outsider(set, other, "the first set but not the second")
            }
            (_, "structurallyEqual", Some(other @ (Value::Map(_) | Value::Set(_)))) => {
                Some(format!("one folds to `{}` and the other to `{}`", quoted(&receiver), quoted(other)))
            }
            (Value::Map(map), ..) => Some(format!("`{method}` looks at the folded map, `{}`", quoted(map))),
            _ => None,
        }
    }

    pub(super) fn difference(&self, a: &Map, b: &Map) -> Option<String> {
        difference_at(a, b, &self.ask(|solver| solver.counterexample(a, b)).ok()??)
    }

    fn outsider(&self, set: &Set, other: &Set, which: &str) -> Option<String> {
        let point = self.ask(|solver| solver.point_outside(set, other)).ok()??;
        Some(format!("{} is in {which}", place(set.space(), &point)))
    }

    fn collision(&self, map: &Map) -> Option<String> {
        let (first, second) = self.ask(|solver| solver.collision(map)).ok()??;
        let (space, image) = (map.space(), image(map, &first)?);
        Some(format!("{} and {} both give {image}", place(space, &first), place(space, &second)))
    }

    /// Why the image of a map is not this shape.
    fn gap(&self, map: &Map, shape: &Value) -> Option<String> {
        let Value::List(shape) = shape else { return None };
        let range = |item: &Value| match item {
            Value::Range(range) => Some(range.clone()),
            Value::Expr(size) => Some(Range::new(0, size)),
            _ => None,
        };
        let shape: Vec<Range> = shape.items.iter().map(range).collect::<Option<_>>()?;
        let inside = map.results_within(&shape).ok()?;
        if let Some(point) = self.ask(|solver| solver.point_outside(map.domain(), &inside)).ok()? {
            return Some(format!(
                "{} gives {}, outside the shape",
                place(map.space(), &point),
                image(map, &point)?
            ));
        }
        Some(match self.ask(|solver| solver.missed_point(map, &shape)).ok().flatten() {
            Some(point) => format!("no point gives `({})`", point.dims.iter().format(", ")),
            None => "the map stays inside the shape, but does not fill it".to_owned(),
        })
    }

    /// A point at which a condition on params does not hold.
    fn violation(&self, node: Node<'_>) -> Option<(Space, Point)> {
        let Value::Condition(all) = self.evaluate(node).ok()? else { return None };
        all.iter().find_map(|constraint| {
            let violated = universe_of(constraint).ok()?.and([constraint.negated().ok()?]).ok()?;
            Some((violated.space().clone(), self.ask(|solver| solver.sample(&violated)).ok()??))
        })
    }
}

fn difference_at(a: &Map, b: &Map, point: &Point) -> Option<String> {
    let (left, right) = (image(a, point)?, image(b, point)?);
    Some(format!("at {}, the left side is {left} and the right side {right}", place(a.space(), point)))
}

fn image(map: &Map, point: &Point) -> Option<String> {
    Some(match &map.evaluate(point).ok()?[..] {
        [only] => format!("`{only}`"),
        all => format!("`({})`", all.iter().format(", ")),
    })
}

/// `i = 1, j = 0, N = 4`, between backticks.
fn place(space: &Space, point: &Point) -> String {
    match space.assignment(point) {
        nothing if nothing.is_empty() => "`()`".to_owned(),
        values => format!("`{values}`"),
    }
}

/// The text on one line, cut off if it is long.
pub(crate) fn quoted(value: impl ToString) -> String {
    one_line(&value.to_string(), QUOTED_CHARS)
}
