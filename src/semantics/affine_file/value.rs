//! What an expression can be worth, and how that prints.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use itertools::Itertools;

use crate::affine::{self, Constraint, Expr, Map, Point, Range, Set};
use crate::gpu::cute::CuteLayout;
use crate::gpu::triton::Encoding;
use crate::semantics::halide::Object;
use crate::semantics::literal::MapOrSet;
use crate::solve::Answer;

/// The most levels of lists in lists.
const MAX_LIST_DEPTH: usize = 64;
/// The most nodes that a list may hold, with shared parts counted each time.
const MAX_LIST_NODES: usize = 2_000_000;

#[derive(Clone, Debug)]
pub(crate) enum Value {
    /// An integer is a constant expression.
    Expr(Expr),
    Bool(bool),
    /// Constraints on params that all have to hold. They are decided only when an answer is needed, since
    /// `W >= 8 || W < 8` is true although neither half is.
    Condition(Arc<[Constraint]>),
    /// With the reason that there is no answer, unless the user wrote `unknown`.
    Unknown(Option<Arc<str>>),
    None,
    /// `_`
    Blank,
    List(Arc<ValueList>),
    Range(Range),
    Map(Arc<Map>),
    Set(Arc<Set>),
    /// CuTe's. It is a map too.
    Layout(Arc<LayoutValue>),
    /// Triton's.
    Encoding(Arc<Encoding>),
    /// A func, stage, input or schedule.
    Object(Object),
}

/// A layout, and the map that it is.
#[derive(Debug)]
pub(crate) struct LayoutValue {
    pub(crate) layout: CuteLayout,
    pub(crate) map: Arc<Map>,
}

#[derive(Debug)]
pub(crate) struct ValueList {
    pub(crate) items: Vec<Value>,
    /// Whether one that is not decided is in it, at any depth.
    pub(super) has_conditions: bool,
    depth: usize,
    nodes: usize,
}

impl Value {
    /// What the names that need no definition stand for.
    pub(crate) fn built_in(name: &str) -> Option<Value> {
        let position = |letter: char| {
            let digits =
                name.strip_prefix(letter).filter(|digits| *digits == "0" || !digits.starts_with('0'))?;
            digits.parse().ok().filter(|position| *position < affine::MAX_RANK)
        };
        Some(match name {
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            "unknown" => Value::Unknown(None),
            "none" => Value::None,
            "_" => Value::Blank,
            _ => Value::Expr(position('d').map(Expr::dim).or_else(|| position('s').map(Expr::symbol))?),
        })
    }

    pub(crate) fn unknown(reason: impl ToString) -> Value {
        Value::Unknown(Some(reason.to_string().into()))
    }

    pub(super) fn check_size(self) -> affine::Result<Value> {
        match &self {
            Value::List(list) if list.depth > MAX_LIST_DEPTH => {
                Err(affine::Error::Limit { what: "levels of lists", most: MAX_LIST_DEPTH })
            }
            Value::List(list) if list.nodes > MAX_LIST_NODES => {
                Err(affine::Error::Limit { what: "nodes in a list", most: MAX_LIST_NODES })
            }
            _ => Ok(self),
        }
    }

    fn has_conditions(&self) -> bool {
        matches!(self, Value::Condition(_)) || matches!(self, Value::List(list) if list.has_conditions)
    }

    fn nodes(&self) -> usize {
        match self {
            Value::Expr(expr) => expr.node_count(),
            Value::Range(range) => {
                1 + range.start.iter().chain(&range.end).map(Expr::node_count).sum::<usize>()
            }
            Value::List(list) => list.nodes,
            Value::Condition(all) => all.iter().map(|one| one.expr.node_count()).sum(),
            Value::Map(map) => 1 + map.space().inputs() + map.exprs().map(Expr::node_count).sum::<usize>(),
            Value::Layout(value) => Value::Map(value.map.clone()).nodes(),
            Value::Set(set) => {
                1 + set.space().inputs()
                    + set.constraints().iter().map(|c| c.expr.node_count()).sum::<usize>()
            }
            _ => 1,
        }
    }

    /// Whether `==` proves it equal to its own printed form.
    pub(super) fn can_be_asserted(&self) -> bool {
        match self {
            Value::List(list) => list.items.iter().all(Value::can_be_asserted),
            Value::Unknown(_) | Value::Condition(_) | Value::Object(_) => false,
            _ => true,
        }
    }

    /// For messages: `a map`.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Value::Expr(Expr::Const(_)) => "an integer",
            Value::Expr(_) => "an affine expression",
            Value::Bool(_) | Value::Condition(_) => "a condition",
            Value::Unknown(_) => "`unknown`",
            Value::None => "`none`",
            Value::Blank => "`_`",
            Value::List(_) => "a list",
            Value::Range(_) => "a range",
            Value::Map(_) => "a map",
            Value::Set(_) => "a set",
            Value::Layout(_) => "a layout",
            Value::Encoding(_) => "an encoding",
            Value::Object(object) => object.noun(),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Value::Expr(expr) => expr.fmt(f),
            Value::Bool(truth) => truth.fmt(f),
            Value::Condition(all) => {
                all.iter().map(|one| one.readable::<&str>(&[], &[])).format(" && ").fmt(f)
            }
            Value::Unknown(_) => f.write_str("unknown"),
            Value::None => f.write_str("none"),
            Value::Blank => f.write_str("_"),
            Value::List(list) => write!(f, "[{}]", list.items.iter().format(", ")),
            Value::Range(range) => range.fmt(f),
            Value::Map(map) => map.fmt(f),
            Value::Set(set) => set.fmt(f),
            Value::Layout(value) => value.layout.fmt(f),
            Value::Encoding(encoding) => encoding.fmt(f),
            Value::Object(object) => object.fmt(f),
        }
    }
}

macro_rules! values_from {
    ($($ty:ty => $convert:expr,)*) => {$(
        impl From<$ty> for Value {
            fn from(value: $ty) -> Value {
                $convert(value)
            }
        }
    )*};
}

values_from! {
    bool => Value::Bool,
    Expr => Value::Expr,
    Object => Value::Object,
    Range => Value::Range,
    i64 => |value| Value::Expr(Expr::Const(value)),
    // Counts and positions are far below the limit.
    usize => |value| Value::Expr(Expr::Const(value as i64)),
    Map => |map| Value::Map(Arc::new(map)),
    Set => |set| Value::Set(Arc::new(set)),
    Point => |point: Point| Value::from([point.dims, point.symbols].concat()),
    MapOrSet => |value| match value {
        MapOrSet::Map(map) => Value::from(map),
        MapOrSet::Set(set) => Value::from(set),
    },
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value {
        let items = items.into_iter().map_into().collect_vec();
        let depth = |item: &Value| if let Value::List(list) = item { list.depth } else { 0 };
        let depth = 1 + items.iter().map(depth).max().unwrap_or(0);
        let nodes = items.iter().map(Value::nodes).fold(1, usize::saturating_add);
        let has_conditions = items.iter().any(Value::has_conditions);
        Value::List(Arc::new(ValueList { items, has_conditions, depth, nodes }))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::None, T::into)
    }
}

impl<T: Into<Value>> From<Answer<T>> for Value {
    fn from(answer: Answer<T>) -> Value {
        answer.map_or_else(Value::unknown, T::into)
    }
}
