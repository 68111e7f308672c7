//! Arithmetic, comparison and three-valued logic.

use std::sync::Arc;

use super::evaluator::{Comparison, Evaluated, Evaluator, mismatch};
use super::gpu::comparable;
use super::value::Value;
use crate::affine::{self, Constraint, Expr, Map, Op, Range, Set, Space};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::{self, Stop, at};
use crate::syntax::affine_file::{BinaryOp, Node, UnaryOp};

impl Evaluator<'_> {
    pub(super) fn unary(&self, node: Node<'_>, op: UnaryOp, operand: Node<'_>) -> Evaluated {
        if op == UnaryOp::Not {
            return negation(self.condition(operand)?).map_err(at(node.span()));
        }
        let expr = match self.value(operand)? {
            Value::Expr(expr) => expr,
            unknown @ Value::Unknown(_) => return Ok(unknown),
            other => return Err(mismatch(operand, "an integer or an affine expression", &other)),
        };
        let result = match op {
            UnaryOp::Neg => expr.negated(),
            UnaryOp::BitNot => Expr::Const(-1).minus(expr),
            _ => Ok(expr),
        };
        result.map(Value::Expr).map_err(at(node.span()))
    }

    pub(super) fn binary(&self, node: Node<'_>, op: BinaryOp, left: Node<'_>, right: Node<'_>) -> Evaluated {
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            return self.connective(node, op == BinaryOp::Or, left, right);
        }
        match (self.evaluate(left)?, self.evaluate(right)?) {
            (unknown @ Value::Unknown(_), _) | (_, unknown @ Value::Unknown(_)) => Ok(unknown),
            (a, b) if op == BinaryOp::Eq => self.equality(node, &a, &b),
            (a, b) if op == BinaryOp::Ne => negation(self.equality(node, &a, &b)?).map_err(at(node.span())),
            (Value::Expr(a), Value::Expr(b)) if op.is_comparison() => {
                order(op, &a, &b).map_err(at(node.span()))
            }
            (Value::Expr(a), Value::Expr(b)) => arithmetic(node, op, a, b).map(Value::Expr),
            (Value::Bool(_) | Value::Condition(_), _) if op.is_comparison() => Err(Stop::new(
                Code::Type,
                node.span(),
                "comparisons cannot be chained: write `a <= b && b <= c`",
            )),
            (Value::Expr(_), other) => Err(mismatch(right, "an integer or an affine expression", &other)),
            (other, _) => Err(mismatch(left, "an integer or an affine expression", &other)),
        }
    }

    /// A truth value, `unknown`, or a condition that is not decided yet.
    pub(super) fn condition(&self, node: Node<'_>) -> Evaluated {
        match self.evaluate(node)? {
            value @ (Value::Bool(_) | Value::Condition(_) | Value::Unknown(_)) => Ok(value),
            other => Err(mismatch(node, "a condition", &other)),
        }
    }

    /// `left || right` if `decisive` is true, and `left && right` if it is false. The left side may guard the right.
    fn connective(&self, node: Node<'_>, decisive: bool, left: Node<'_>, right: Node<'_>) -> Evaluated {
        let left = self.condition(left)?;
        if matches!(left, Value::Bool(truth) if truth == decisive) {
            return Ok(left);
        }
        Ok(match (left, self.condition(right)?) {
            (_, Value::Bool(truth)) if truth == decisive => Value::Bool(truth),
            (Value::Bool(_), other) | (other, Value::Bool(_)) => other,
            (Value::Condition(a), Value::Condition(b)) if decisive => {
                let either =
                    Constraint::all(&a).and_then(|a| a.or(&Constraint::all(&b)?)).map_err(at(node.span()))?;
                Value::Condition([either].into())
            }
            (Value::Condition(a), Value::Condition(b)) => {
                let both = [&*a, &*b].concat();
                Constraint::all(&both).map_err(at(node.span()))?;
                Value::Condition(both.into())
            }
            (unknown @ Value::Unknown(_), other) | (other, unknown) => match self.decided(other)? {
                Value::Bool(true) if decisive => Value::Bool(true),
                _ => unknown,
            },
        })
    }

    /// A condition is true if it holds for all values of its variables that the assumptions allow.
    pub(super) fn decided(&self, value: Value) -> Evaluated {
        let all = match &value {
            Value::Condition(all) => all,
            Value::List(list) if list.has_conditions => {
                return list
                    .items
                    .iter()
                    .map(|item| self.decided(item.clone()))
                    .collect::<Evaluated<Vec<_>>>()
                    .map(Value::from);
            }
            _ => return Ok(value),
        };
        let holds = |one: &Constraint| self.ask(|solver| solver.implies(&universe_of(one)?, one));
        Ok(conjunction(all.iter().map(|one| holds(one).into())))
    }

    /// A condition as something to act on: true or false only if it is so for all values of its variables.
    pub(super) fn fixed(&self, value: Value) -> Value {
        if !matches!(value, Value::Condition(_)) {
            return value;
        }
        let opposite = || negation(value.clone()).ok().and_then(|opposite| self.decided(opposite).ok());
        match self.decided(value.clone()) {
            Ok(Value::Bool(false)) => match opposite() {
                Some(Value::Bool(true)) => Value::Bool(false),
                Some(unknown @ Value::Unknown(_)) => unknown,
                _ => {
                    Value::unknown("it depends on a condition that holds for some values and not for others")
                }
            },
            other => other.unwrap_or(Value::Unknown(None)),
        }
    }

    fn equality(&self, node: Node<'_>, a: &Value, b: &Value) -> Evaluated {
        let sign = || at(node.operator_span());
        Ok(match (a, b) {
            (unknown @ Value::Unknown(_), _) | (_, unknown @ Value::Unknown(_)) => unknown.clone(),
            (Value::Map(a), Value::Map(b)) => self.equal_maps(node, a, b)?,
            (Value::Layout(a), Value::Layout(b)) => match comparable(&a.layout, &b.layout).map_err(sign())? {
                Some([a, b]) => self.all_equal(node, a.iter().zip(&b))?,
                None => Value::Bool(false),
            },
            (Value::Layout(a), Value::Map(b)) => self.equal_maps(node, &a.map, b)?,
            (Value::Map(a), Value::Layout(b)) => self.equal_maps(node, a, &b.map)?,
            (Value::Encoding(a), Value::Encoding(b)) if a == b => Value::Bool(true),
            (Value::Encoding(_), Value::Encoding(_)) => Value::unknown(
                "encodings that are spelled differently may be equal on some shapes; compare them after `.on(...)`",
            ),
            (Value::Set(a), Value::Set(b)) => {
                a.check_same_space(b).map_err(sign())?;
                self.ask(|solver| solver.same_set(a, b)).into()
            }
            (Value::Expr(a), Value::Expr(b)) => self.equal_exprs(a, b).map_err(sign())?,
            (Value::Bool(a), Value::Bool(b)) => Value::Bool(a == b),
            (open @ Value::Condition(_), Value::Bool(truth))
            | (Value::Bool(truth), open @ Value::Condition(_)) => {
                if *truth {
                    open.clone()
                } else {
                    negation(open.clone()).map_err(sign())?
                }
            }
            (Value::Condition(a), Value::Condition(b)) => equivalence(a, b).map_err(sign())?,
            (Value::List(a), Value::List(b)) if a.items.len() != b.items.len() => Value::Bool(false),
            (Value::List(a), Value::List(b)) => self.all_equal(node, a.items.iter().zip(&b.items))?,
            (Value::Range(a), Value::Range(b)) => {
                let ends = [&a.start, &b.start, &a.end, &b.end].map(|end| Value::from(end.clone()));
                self.all_equal(node, [(&ends[0], &ends[1]), (&ends[2], &ends[3])])?
            }
            // In a shape, `n` is short for `0..n`.
            (range @ Value::Range(_), Value::Expr(size)) | (Value::Expr(size), range @ Value::Range(_)) => {
                self.equality(node, range, &Range::new(0, size).into())?
            }
            (Value::None, Value::None) | (Value::Blank, Value::Blank) => Value::Bool(true),
            (Value::None | Value::Blank, _) | (_, Value::None | Value::Blank) => Value::Bool(false),
            _ => {
                let message = format!("{} cannot be compared with {}", a.kind(), b.kind());
                return Err(Stop::new(Code::Type, node.operator_span(), message));
            }
        })
    }

    fn all_equal<'v>(
        &self,
        node: Node<'_>,
        pairs: impl IntoIterator<Item = (&'v Value, &'v Value)>,
    ) -> Evaluated {
        let answers = pairs.into_iter().map(|(a, b)| self.equality(node, a, b));
        itertools::process_results(answers, |answers| conjunction(answers))
    }

    fn equal_maps(&self, node: Node<'_>, a: &Arc<Map>, b: &Arc<Map>) -> Evaluated {
        a.check_same_arity(b).map_err(|error| at(node.operator_span())(error))?;
        let answer = self.ask(|solver| solver.equal(a, b));
        let is_partial = |map: &Map| map.has_domain() || map.results().iter().any(Expr::has_variable_divisor);
        if answer == Ok(true) && (is_partial(a) || is_partial(b)) {
            self.compared.borrow_mut().push(Comparison { span: node.span(), maps: [a.clone(), b.clone()] });
        }
        Ok(answer.into())
    }

    /// Expressions with dims or symbols are compared as maps are, so that `!=` is the opposite of `==`.
    fn equal_exprs(&self, a: &Expr, b: &Expr) -> affine::Result<Value> {
        if a == b || (a.as_const().is_some() && b.as_const().is_some()) {
            return Ok(Value::Bool(a == b));
        }
        if a.is_fixed() && b.is_fixed() {
            return Ok(Value::Condition([Constraint::equal(a, b)?].into()));
        }
        let (a, b) = as_maps(a, b)?;
        Ok(self.ask(|solver| solver.equal(&a, &b)).into())
    }
}

/// Two expressions as maps of the same dims and symbols.
pub(super) fn as_maps(a: &Expr, b: &Expr) -> affine::Result<(Map, Map)> {
    let space = Space::new(a.dims_needed().max(b.dims_needed()), a.symbols_needed().max(b.symbols_needed()))?;
    Ok((Map::new(space.clone(), vec![a.clone()])?, Map::new(space, vec![b.clone()])?))
}

pub(super) fn universe_of(constraint: &Constraint) -> affine::Result<Set> {
    Space::new(constraint.expr.dims_needed(), constraint.expr.symbols_needed()).map(Set::universe)
}

/// False if one is, else unknown if one is, else what the open conditions among them say.
fn conjunction(truths: impl Iterator<Item = Value>) -> Value {
    let (mut open, mut unknown) = (Vec::new(), None);
    for truth in truths {
        match truth {
            Value::Bool(true) => {}
            Value::Bool(false) => return truth,
            Value::Condition(all) => open.extend_from_slice(&all),
            _ => unknown = Some(truth),
        }
    }
    unknown.unwrap_or_else(|| if open.is_empty() { Value::Bool(true) } else { Value::Condition(open.into()) })
}

fn equivalence(a: &[Constraint], b: &[Constraint]) -> affine::Result<Value> {
    let (a, b) = (Constraint::all(a)?, Constraint::all(b)?);
    Ok(Value::Condition([a.negated()?.or(&b)?, b.negated()?.or(&a)?].into()))
}

fn negation(value: Value) -> affine::Result<Value> {
    Ok(match value {
        Value::Bool(truth) => Value::Bool(!truth),
        Value::Condition(all) => Value::Condition([Constraint::all(&all)?.negated()?].into()),
        unknown => unknown,
    })
}

fn order(op: BinaryOp, a: &Expr, b: &Expr) -> affine::Result<Value> {
    let (less, more) = if matches!(op, BinaryOp::Lt | BinaryOp::Le) { (a, b) } else { (b, a) };
    let is_strict = matches!(op, BinaryOp::Lt | BinaryOp::Gt);
    if let (Some(less), Some(more)) = (less.as_const(), more.as_const()) {
        return Ok(Value::Bool(less < more || (less == more && !is_strict)));
    }
    let constraint = if is_strict { Constraint::less(less, more) } else { Constraint::at_most(less, more) };
    Ok(Value::Condition([constraint?].into()))
}

/// Outside a literal, Halide's spellings mean what they do in an index.
fn arithmetic(node: Node<'_>, op: BinaryOp, a: Expr, b: Expr) -> Evaluated<Expr> {
    let power = b.as_const().filter(|shift| (0..63).contains(shift)).map(|shift| Expr::Const(1 << shift));
    match (op, power, a.as_const().zip(b.as_const())) {
        (BinaryOp::Div, ..) => literal::arithmetic(node, BinaryOp::FloorDiv, a, b),
        (BinaryOp::Rem, ..) => literal::arithmetic(node, BinaryOp::Mod, a, b),
        (BinaryOp::Shl, Some(power), _) => literal::arithmetic(node, BinaryOp::Mul, a, power),
        (BinaryOp::Shr, Some(power), _) => literal::arithmetic(node, BinaryOp::FloorDiv, a, power),
        (BinaryOp::Shl | BinaryOp::Shr, None, _) => {
            let code = if b.as_const().is_some() { Code::Overflow } else { Code::NotAffine };
            Err(Stop::new(code, node.span(), "a shift has to be a constant from 0 to 62"))
        }
        (BinaryOp::BitXor, ..) => Expr::binary(Op::Xor, a, b).map_err(at(node.span())),
        (BinaryOp::BitAnd, _, Some((a, b))) => Ok(Expr::Const(a & b)),
        (BinaryOp::BitOr, _, Some((a, b))) => Ok(Expr::Const(a | b)),
        _ => literal::arithmetic(node, op, a, b),
    }
}
