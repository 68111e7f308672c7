//! The verdict on one function, in the shape that `diff --format json` prints.

use serde::{Serialize, Serializer};

use crate::text::Span;

/// From the best news to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Equal,
    Rounding,
    Unknown,
    Differs,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Equal => "equal",
            Verdict::Rounding => "rounding",
            Verdict::Unknown => "unknown",
            Verdict::Differs => "differs",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub function: String,
    /// In a log: the pass that ran between the two dumps, and the line of the later one's header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Counterexample>,
    /// The op that the message is about, or else the function, in BEFORE and in AFTER.
    #[serde(skip)]
    pub places: [Option<Span>; 2],
    /// A program for `mlir-runner`, if one was asked for.
    #[serde(skip)]
    pub reproducer: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    pub reason: &'static str,
    #[serde(serialize_with = "as_map")]
    pub arguments: Vec<(String, ArgumentValue)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub element: Option<Vec<i64>>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum ArgumentValue {
    Integer(i64),
    Float(f64),
    Shape(Vec<i64>),
    /// A number of a type that we cannot compute with.
    Any,
}

fn as_map<S: Serializer>(pairs: &[(String, ArgumentValue)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl Comparison {
    pub(super) fn new(function: &str, verdict: Verdict, message: Option<String>) -> Comparison {
        let function = function.to_owned();
        Comparison {
            function,
            pass: None,
            line: None,
            verdict,
            message,
            witness: None,
            places: [None; 2],
            reproducer: None,
        }
    }
}
