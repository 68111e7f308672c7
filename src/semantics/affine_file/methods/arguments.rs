//! A call in progress, and its arguments as the types that the library takes.

use std::sync::Arc;

use crate::affine::{self, Expr, Map, Range, Set};
use crate::semantics::affine_file::evaluator::{Evaluator, mismatch};
use crate::semantics::affine_file::value::Value;
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::Object;
use crate::semantics::literal::Stop;
use crate::solve::{Answer, Solver};
use crate::syntax::affine_file::{Kind, Node, Nodes};
use crate::text::Span;

pub(super) struct MethodCall<'a> {
    pub(super) evaluator: &'a Evaluator<'a>,
    pub(super) receiver: Value,
    pub(super) arguments: Vec<Value>,
    pub(super) nodes: Nodes<'a>,
    /// From the name to the closing bracket.
    pub(super) span: Span,
}

/// Why a method gives no value of its own.
pub(super) enum NoValue {
    /// The caller finds its place.
    Error(affine::Error),
    Stop(Stop),
    /// A part of an argument is unknown, and so is the result.
    Unknown(Value),
}

impl From<affine::Error> for NoValue {
    fn from(error: affine::Error) -> NoValue {
        NoValue::Error(error)
    }
}

impl From<Stop> for NoValue {
    fn from(stop: Stop) -> NoValue {
        NoValue::Stop(stop)
    }
}

impl MethodCall<'_> {
    pub(super) fn map(&self) -> Result<&Map, NoValue> {
        if let Value::Map(map) = &self.receiver { Ok(map) } else { Err(broken(None, "expected a map")) }
    }

    pub(super) fn set(&self) -> Result<&Set, NoValue> {
        if let Value::Set(set) = &self.receiver { Ok(set) } else { Err(broken(None, "expected a set")) }
    }

    pub(super) fn get<T: FromValue>(&self, index: usize) -> Result<T, NoValue> {
        self.optional(index)?.ok_or_else(|| broken(None, "an argument is missing"))
    }

    pub(super) fn optional<T: FromValue>(&self, index: usize) -> Result<Option<T>, NoValue> {
        self.arguments
            .get(index)
            .zip(self.nodes.get(index))
            .map(|(value, node)| T::read(value, node))
            .transpose()
    }

    pub(super) fn is_list(&self, index: usize) -> bool {
        matches!(self.arguments.get(index), Some(Value::List(_)))
    }

    /// A list, or one item that stands for a list of it.
    pub(super) fn one_or_many<T: FromValue>(&self, index: usize) -> Result<Vec<T>, NoValue> {
        if self.is_list(index) { self.get(index) } else { Ok(self.optional(index)?.into_iter().collect()) }
    }

    pub(super) fn ask<T: Into<Value>>(
        &self,
        question: impl FnOnce(&Solver) -> Answer<T>,
    ) -> Result<Value, NoValue> {
        Ok(self.evaluator.ask(question).into())
    }

    pub(super) fn ask_in_full<T: Into<Value>>(
        &self,
        question: impl FnOnce(&Solver) -> Answer<T>,
    ) -> Result<Value, NoValue> {
        Ok(self.evaluator.ask_in_full(question).into())
    }
}

pub(super) fn broken(argument: Option<usize>, message: impl Into<String>) -> NoValue {
    affine::Error::Precondition { argument, message: message.into() }.into()
}

pub(super) trait FromValue: Sized {
    /// For messages: `a map`.
    const NOUN: &'static str;
    const LIST: &'static str = "a list";

    fn of(value: &Value) -> Option<Self>;

    /// `node` is where the value is written, or the nearest place to that.
    fn read(value: &Value, node: Node<'_>) -> Result<Self, NoValue> {
        Self::of(value).ok_or_else(|| unfit(value, node, Self::NOUN))
    }
}

pub(super) fn unfit(value: &Value, node: Node<'_>, wanted: &str) -> NoValue {
    match value {
        Value::Unknown(_) => NoValue::Unknown(value.clone()),
        _ => mismatch(node, wanted, value).into(),
    }
}

impl FromValue for bool {
    const NOUN: &'static str = "`true` or `false`";

    fn of(value: &Value) -> Option<bool> {
        if let Value::Bool(truth) = value { Some(*truth) } else { None }
    }
}

impl FromValue for Expr {
    const NOUN: &'static str = "an affine expression";
    const LIST: &'static str = "a list of affine expressions, such as `[d0, d1 + s0]`";

    fn of(value: &Value) -> Option<Expr> {
        if let Value::Expr(expr) = value { Some(expr.clone()) } else { None }
    }
}

impl FromValue for i64 {
    const NOUN: &'static str = "an integer";
    const LIST: &'static str = "a list of integers";

    fn of(value: &Value) -> Option<i64> {
        Expr::of(value)?.as_const()
    }
}

/// A count or a position.
impl FromValue for usize {
    const NOUN: &'static str = "an integer";
    const LIST: &'static str = "a list of positions, such as `[0, 2]`";

    fn of(value: &Value) -> Option<usize> {
        i64::of(value)?.try_into().ok()
    }

    fn read(value: &Value, node: Node<'_>) -> Result<usize, NoValue> {
        let number = i64::read(value, node)?;
        let message = || format!("this is {number}, but counts and positions start at 0");
        Self::of(value).ok_or_else(|| Stop::new(Code::Precondition, node.span(), message()).into())
    }
}

/// An operand of `constantFold`.
impl FromValue for Option<i64> {
    const NOUN: &'static str = "an integer or `_`";
    const LIST: &'static str = "a list of integers, with `_` for one that is not known";

    fn of(value: &Value) -> Option<Self> {
        if let Value::Blank = value { Some(None) } else { i64::of(value).map(Some) }
    }
}

impl FromValue for Range {
    const NOUN: &'static str = "a size or a range";
    const LIST: &'static str = "a shape, such as `[4, 0..8]`";

    fn of(value: &Value) -> Option<Range> {
        if let Value::Range(range) = value {
            Some(range.clone())
        } else {
            Some(Range::new(0, Expr::of(value)?))
        }
    }
}

impl FromValue for Arc<Map> {
    const NOUN: &'static str = "a map";

    fn of(value: &Value) -> Option<Self> {
        if let Value::Map(map) = value.clone().without_layout() { Some(map) } else { None }
    }
}

impl FromValue for Object {
    const NOUN: &'static str = "a func, an input or a schedule";

    fn of(value: &Value) -> Option<Self> {
        if let Value::Object(object) = value { Some(object.clone()) } else { None }
    }
}

impl FromValue for Arc<Set> {
    const NOUN: &'static str = "a set";

    fn of(value: &Value) -> Option<Self> {
        if let Value::Set(set) = value { Some(set.clone()) } else { None }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    const NOUN: &'static str = T::LIST;
    const LIST: &'static str = "a list of lists";

    fn of(value: &Value) -> Option<Self> {
        if let Value::List(list) = value { list.items.iter().map(T::of).collect() } else { None }
    }

    fn read(value: &Value, node: Node<'_>) -> Result<Self, NoValue> {
        let Value::List(list) = value else { return Err(unfit(value, node, Self::NOUN)) };
        let written = if let Kind::List(items) = node.kind() { Some(items) } else { None };
        let places = written.into_iter().flatten().chain(std::iter::repeat(node));
        list.items.iter().zip(places).map(|(item, place)| T::read(item, place)).collect()
    }
}
