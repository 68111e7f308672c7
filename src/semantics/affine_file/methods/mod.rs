//! The one table of methods and free functions. Evaluation, completion, signature help, hover and the reference
//! page all read it.

mod arguments;
mod cute;
mod exact;
mod gpu;
mod halide;
mod members;
mod notations;

use arguments::{MethodCall, NoValue};
use itertools::Itertools;

use super::evaluator::{Evaluated, Evaluator};
use super::value::Value;
use crate::affine::{self, counted};
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::semantics::halide::Entity;
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Name, Node, Nodes};
use crate::syntax::notation::Notation;
use crate::text::{Span, TextEdit};

/// Entries that have a receiver and a topic in common: a section of the reference page.
pub(crate) struct MethodGroup {
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the reference page"))]
    pub(crate) title: &'static str,
    pub(crate) receiver: Receiver,
    /// Whether the answers depend on how a map is spelled, and not only on the function that it is.
    pub(crate) sees_structure: bool,
    pub(crate) methods: &'static [Method],
}

pub(crate) struct Method {
    pub(crate) name: &'static str,
    /// The parameters of each overload, with commas between. A last `...` repeats the one before it.
    overloads: &'static [&'static str],
    pub(crate) gives: &'static str,
    /// Markdown.
    pub(crate) documentation: &'static str,
    run: fn(&MethodCall<'_>) -> Result<Value, NoValue>,
}

/// What a method is called on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Receiver {
    /// A free function.
    Nothing,
    Map,
    Set,
    Encoding,
    /// Anything that has a structural hash.
    Structure,
    Stage,
    /// A func or an input.
    Buffer,
    Dimension,
}

pub(crate) const GROUPS: &[MethodGroup] = &[
    exact::MAPS,
    exact::SETS,
    exact::STRUCTURE,
    gpu::WARPS,
    gpu::ENCODINGS,
    cute::ALGEBRA,
    halide::STAGES,
    halide::BUFFERS,
    halide::DIMENSIONS,
    members::COMPOSING,
    members::QUERIES,
    members::PREDICATES,
    members::SELECTING,
    members::REWRITING,
    members::CONSTRUCTORS,
    notations::NOTATIONS,
    exact::ARITHMETIC,
];

impl Receiver {
    fn takes(self, value: Option<&Value>) -> bool {
        if let Some(Value::Object(object)) = value {
            return matches!(
                (self, object.entity),
                (Receiver::Stage | Receiver::Buffer | Receiver::Structure, Entity::Stage(_))
                    | (Receiver::Buffer, Entity::Input(_))
                    | (Receiver::Structure, Entity::Schedule)
                    | (Receiver::Dimension, Entity::Dimension(..))
            );
        }
        matches!(
            (self, value),
            (Receiver::Nothing, None)
                | (Receiver::Map | Receiver::Structure, Some(Value::Map(_) | Value::Layout(_)))
                | (Receiver::Encoding, Some(Value::Encoding(_)))
                | (Receiver::Set | Receiver::Structure, Some(Value::Set(_)))
        )
    }

    /// What stands before a method's name in a signature.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Receiver::Nothing => "",
            Receiver::Map => "map.",
            Receiver::Set => "set.",
            Receiver::Encoding => "encoding.",
            Receiver::Structure => "value.",
            Receiver::Stage => "stage.",
            Receiver::Buffer => "buffer.",
            Receiver::Dimension => "dimension.",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Receiver::Nothing => "nothing",
            Receiver::Map => "a map",
            Receiver::Set => "a set",
            Receiver::Encoding => "an encoding",
            Receiver::Structure => "a map, a set, a func or a schedule",
            Receiver::Stage => "a func or one of its updates",
            Receiver::Buffer => "a func or an input",
            Receiver::Dimension => "a dimension, such as `f.dim(0)`",
        }
    }
}

impl Method {
    pub(crate) fn overloads(&self) -> impl Iterator<Item = impl Iterator<Item = &'static str> + Clone> {
        self.overloads
            .iter()
            .map(|parameters| parameters.split(',').map(str::trim).filter(|name| !name.is_empty()))
    }

    /// `dropResult(position)`, for each overload.
    pub(crate) fn signatures(&self) -> impl Iterator<Item = String> {
        self.overloads.iter().map(|parameters| format!("{}({parameters})", self.name))
    }

    fn takes(&self, count: usize) -> bool {
        self.overloads().any(|parameters| match parameters.clone().last() {
            Some("...") => count + 1 >= parameters.count(),
            _ => count == parameters.count(),
        })
    }
}

/// Every entry, with its group.
pub(crate) fn all() -> impl Iterator<Item = (&'static MethodGroup, &'static Method)> {
    GROUPS.iter().flat_map(|group| group.methods.iter().map(move |method| (group, method)))
}

/// What can be called on a value. Without one, the free functions; on `unknown`, every method.
pub(crate) fn of(receiver: Option<&Value>) -> impl Iterator<Item = (&'static MethodGroup, &'static Method)> {
    all().filter(move |(group, _)| match receiver {
        Some(Value::Unknown(_)) => group.receiver != Receiver::Nothing,
        _ => group.receiver.takes(receiver),
    })
}

pub(crate) fn find(receiver: Option<&Value>, name: &str) -> Option<(&'static MethodGroup, &'static Method)> {
    of(receiver).find(|(_, method)| method.name == name)
}

pub(super) fn sees_structure(name: &str) -> bool {
    all().find(|(_, method)| method.name == name).is_some_and(|(group, _)| group.sees_structure)
}

pub(super) fn call(
    evaluator: &Evaluator<'_>,
    receiver: Option<Value>,
    name: Name<'_>,
    nodes: Nodes<'_>,
    whole: Node<'_>,
) -> Evaluated {
    if receiver.is_none() && evaluator.scope.bare(name)?.is_some() {
        let message = format!(
            "`{}` has no values here, so it cannot be called; ask for its `accessMap` or `region`",
            name.text
        );
        return Err(Stop::new(Code::Type, name.span, message));
    }
    let Some((_, method)) = find(receiver.as_ref(), name.text) else {
        return Err(no_such_method(receiver.as_ref(), name));
    };
    let span = Span { start: name.span.start, end: whole.span().end };
    if !method.takes(nodes.len()) {
        let (given, forms) = (counted(nodes.len(), "argument"), method.signatures().format("` or `"));
        return Err(Stop::new(
            Code::Arity,
            span,
            format!("`{}` does not take {given}: write `{forms}`", name.text),
        ));
    }
    // A string is no value: the functions that take one read it from their node.
    let takes_string = receiver.is_none() && Notation::named(name.text).is_some();
    let arguments: Vec<Value> = nodes
        .filter(|_| !takes_string)
        .map(|node| evaluator.evaluate(node).map(|value| evaluator.fixed(value)))
        .try_collect()?;
    if let Some(unknown) = receiver.iter().chain(&arguments).find(|value| matches!(value, Value::Unknown(_)))
    {
        return Ok(unknown.clone());
    }
    // To a method, a layout is its map.
    let arguments = if receiver.is_some() {
        arguments.into_iter().map(Value::without_layout).collect()
    } else {
        arguments
    };
    let call = MethodCall {
        evaluator,
        receiver: receiver.map_or(Value::None, Value::without_layout),
        arguments,
        nodes,
        span,
    };
    let argument_span = |index: usize| nodes.get(index).map(Node::span);
    match (method.run)(&call) {
        Ok(value) => value.check_size().map_err(at(span)),
        Err(NoValue::Unknown(unknown)) => Ok(unknown),
        Err(NoValue::Stop(stop)) => Err(stop),
        Err(NoValue::Error(error)) => {
            let place = match error {
                affine::Error::Precondition { argument, .. } => argument.and_then(argument_span),
                affine::Error::Arity(_) if nodes.len() == 1 => argument_span(0),
                _ => None,
            };
            Err(at(place.unwrap_or(span))(error))
        }
    }
}

/// `receiver.name`, without a call.
pub(super) fn field(receiver: Value, name: Name<'_>) -> Evaluated {
    if let Value::Object(schedule) = &receiver
        && let Some(member) = schedule.member(name)
    {
        return member.map(Value::Object);
    }
    if find(Some(&receiver), name.text).is_none() {
        return Err(no_such_method(Some(&receiver), name));
    }
    let edits = vec![TextEdit::insert(name.span.end as usize, "()")];
    let diagnostic =
        Diagnostic::new(Code::Type, name.span, format!("`{0}` is a method: write `{0}()`", name.text));
    Err(diagnostic.with_fix(Fix { title: "Add `()`".into(), edits, keeps_meaning: false }).into())
}

fn no_such_method(receiver: Option<&Value>, name: Name<'_>) -> Stop {
    let text = name.text;
    if let Some((group, _)) = all().find(|(_, method)| method.name == text) {
        let message = match (receiver, group.receiver) {
            (None, other) => {
                format!("`{text}` is a method of {}: write `{}{text}(...)`", other.noun(), other.prefix())
            }
            (Some(_), Receiver::Nothing) => format!("`{text}` is a free function: write `{text}(...)`"),
            (Some(value), other) => {
                format!("`{text}` is a method of {}, but this is {}", other.noun(), value.kind())
            }
        };
        return Stop::new(Code::Type, name.span, message);
    }
    let message = match receiver {
        Some(value) => format!("{} has no method `{text}`", value.kind()),
        None => format!("there is no function `{text}`"),
    };
    let names = || of(receiver).map(|(_, method)| method.name);
    // `numDims` and `injective` are nearer than their spelling says.
    let ends_so = |known: &&str| {
        text.len() > 3 && known.to_lowercase().ends_with(&text.to_lowercase().replace('_', ""))
    };
    let meant = closest(text, names()).or_else(|| names().find(ends_so));
    suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), meant).into()
}

const fn method(
    name: &'static str,
    overloads: &'static [&'static str],
    gives: &'static str,
    documentation: &'static str,
    run: fn(&MethodCall<'_>) -> Result<Value, NoValue>,
) -> Method {
    Method { name, overloads, gives, documentation, run }
}

fn give(value: impl Into<Value>) -> Result<Value, NoValue> {
    Ok(value.into())
}
