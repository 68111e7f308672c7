//! What a directive or a built-in function is given, whichever language the call was written in.

use crate::affine::{self, counted};
use crate::schedule::{Buffer, Finding, FindingKind, Name, Place, RdomId, Site, StageId, Type, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::text::Span;

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub(crate) operand: Operand,
    /// The caller's number for its place. It comes back in findings and refusals.
    pub(crate) tag: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Operand {
    /// A `Var` or an `RVar` of no domain, with whether it is an `RVar`, if that is known.
    Loop(Name, Option<bool>),
    /// An integer of the host language. Unlike an `Expr`, it takes the type of the other operand.
    Literal(i64),
    Value(Value),
    Tuple(Vec<Value>),
    Rdom(RdomId),
    Buffer(Buffer),
    Stage(StageId),
    /// A `LoopLevel`.
    Level(Site),
    Type(Type),
    /// The last name of an enumerator: `Stack` for `MemoryType::Stack`.
    Word(Name),
    Text(Name),
    List(Vec<Argument>),
}

/// Why a call has no result. With the code `UnsupportedDirective`, that is no mistake of the user's.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) code: Code,
    pub(crate) tag: usize,
    pub(crate) message: String,
}

impl Refusal {
    pub(crate) fn new(code: Code, tag: usize, message: impl Into<String>) -> Refusal {
        Refusal { code, tag, message: message.into() }
    }

    pub(crate) fn of_error(tag: usize) -> impl Fn(affine::Error) -> Refusal {
        move |error| {
            let Diagnostic { code, message, .. } = Diagnostic::from_error(&error, Span::default());
            Refusal { code, tag, message }
        }
    }

    /// `whole` is the place for a finding that is not about one read.
    pub(super) fn of_finding(whole: usize) -> impl Fn(Finding) -> Refusal {
        move |finding| {
            let tag = if let Place::Read(tag) = finding.place { tag } else { whole };
            Refusal::new(code_of(finding.kind), tag, finding.message)
        }
    }
}

impl Argument {
    pub(crate) fn value(&self) -> Result<Value, Refusal> {
        let what = match &self.operand {
            Operand::Literal(number) => return Ok(Value::int(*number)),
            Operand::Value(value) => return Ok(value.clone()),
            Operand::Loop(name, None | Some(false)) => return Ok(Value::var(name)),
            Operand::Tuple(values) if values.len() == 1 => return Ok(values[0].clone()),
            Operand::Tuple(values) => {
                format!("a tuple of {}; pick one, as with `[0]`", counted(values.len(), "value"))
            }
            Operand::Loop(..) => "a loop of no reduction domain".to_owned(),
            Operand::Rdom(_) => "a reduction domain; name one of its variables".to_owned(),
            Operand::Buffer(_) | Operand::Stage(_) => {
                "a func or an input; read it at some indices".to_owned()
            }
            Operand::Level(_) => "a loop level".to_owned(),
            Operand::Type(_) => "a type".to_owned(),
            Operand::Word(word) => format!("`{word}`"),
            Operand::Text(_) => "text".to_owned(),
            Operand::List(_) => "a list".to_owned(),
        };
        Err(Refusal::new(Code::Type, self.tag, format!("expected a value, but this is {what}")))
    }

    /// The values of a tuple or a list, or else the one value.
    pub(crate) fn elements(&self) -> Vec<Argument> {
        match &self.operand {
            Operand::Tuple(values) => values.iter().map(|value| self.with(value.clone())).collect(),
            Operand::List(items) => items.iter().flat_map(Argument::elements).collect(),
            _ => vec![self.clone()],
        }
    }

    pub(super) fn with(&self, value: Value) -> Argument {
        Argument { operand: Operand::Value(value), tag: self.tag }
    }

    pub(super) fn word(&self) -> Option<&str> {
        if let Operand::Word(word) = &self.operand { Some(word) } else { None }
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.operand, Operand::List(_))
    }
}

pub(crate) fn code_of(kind: FindingKind) -> Code {
    match kind {
        FindingKind::Arity => Code::Arity,
        FindingKind::Limit => Code::Limit,
        FindingKind::BadDefinition => Code::BadDefinition,
        FindingKind::UnknownLoop => Code::UnknownLoop,
        FindingKind::DuplicateLoop => Code::DuplicateLoop,
        FindingKind::BadFactor => Code::BadFactor,
        FindingKind::IllegalTail => Code::IllegalTail,
        FindingKind::IllegalReorder => Code::IllegalReorder,
        FindingKind::IllegalLoopKind => Code::IllegalLoopKind,
        FindingKind::Race => Code::Race,
        FindingKind::PossibleRace => Code::PossibleRace,
        FindingKind::BadPlacement => Code::BadPlacement,
        FindingKind::UnboundedIndex => Code::UnboundedIndex,
        FindingKind::OutOfBounds => Code::OutOfBounds,
        FindingKind::ChangesResult => Code::ChangesResult,
        FindingKind::Unproved => Code::ResultUnproved,
        FindingKind::Requires => Code::Requires,
        FindingKind::Ignored => Code::IgnoredDirective,
        FindingKind::ShadowedLoop => Code::ShadowedLoop,
        FindingKind::MayNotCompile => Code::MayNotCompile,
        FindingKind::Type => Code::Type,
        FindingKind::AlwaysFails => Code::Precondition,
        FindingKind::UnscheduledUpdate => Code::UnscheduledUpdate,
        FindingKind::TooManyThreads => Code::TooManyThreads,
    }
}
