//! What `analyze` says of a file. Each row serializes as the command prints it in JSON.

use serde::Serialize;

pub use crate::semantics::mlir_file::verdicts::AccessCounts;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AnalysisRow {
    /// From 1.
    pub line: usize,
    /// How many functions and loop variables are around it.
    pub depth: usize,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Subject {
    /// A heading for the rows after it, with the verdict on its threads if it is a kernel. JSON has no row for it.
    Function {
        name: String,
        threads: Option<String>,
    },
    /// Likewise, for a `gpu.launch`.
    Launch {
        threads: Option<String>,
    },
    Loop(LoopRow),
    Access(AccessRow),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LoopRow {
    pub variable: String,
    /// `None` where that is not decided.
    pub parallel: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependence: Option<Box<DependenceRow>>,
    /// The values that each iteration hands to the next.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<String>,
    /// Why `parallel` is not decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// `%i in 0..8`
    #[serde(skip)]
    pub heading: String,
    /// The dependence, the values or the reason, as a sentence.
    #[serde(skip)]
    pub explanation: Option<String>,
}

/// Two iterations that touch one element.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DependenceRow {
    pub from: DependenceEnd,
    pub to: DependenceEnd,
    pub element: String,
    /// In iterations of the loop; `None` unless it is proved to be the same wherever these two accesses meet.
    pub distance: Option<i64>,
    /// The inputs and the outer loops with which they meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DependenceEnd {
    pub line: usize,
    pub access: String,
    pub writes: bool,
    pub iteration: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AccessRow {
    #[serde(flatten)]
    pub bounds: Bounds,
    pub op: String,
    /// The buffer and the first element, for an op that has one buffer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "bounds", rename_all = "kebab-case")]
pub enum Bounds {
    Safe,
    OutOfBounds {
        message: String,
    },
    /// Under the condition it is in bounds. With `necessary`, it is proved to leave its buffer otherwise.
    Conditional {
        condition: String,
        necessary: bool,
    },
    Unknown {
        reason: String,
    },
}
