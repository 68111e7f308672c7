//! What editor features take and give.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::affine::Map;
pub use crate::gpu::banks::Widths;
pub use crate::semantics::affine_file::Export;
pub use crate::semantics::effort::Effort;
pub use crate::semantics::findings::Findings;
#[cfg(feature = "host")]
pub use crate::semantics::host::HostOptions;
pub use crate::semantics::notation::OutputNotation;
use crate::solve::Cancel;
pub use crate::syntax::mlir_file::TraversalSettings;
pub use crate::syntax::notation::Notation;
use crate::text::Span;

/// What every question comes with.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub cancel: Cancel,
    pub settings: Arc<Settings>,
    /// Findings of one code beyond so many may be counted in [`Findings::omitted`] instead of listed.
    pub most_per_code: Option<usize>,
}

/// The server's settings, as clients spell them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Whether hovers hold SVG pictures.
    pub pictures: bool,
    pub inlay_hints: bool,
    /// Diagnostic codes to leave out.
    pub allow: Vec<String>,
    /// Diagnostic codes to report as errors.
    pub deny: Vec<String>,
    pub max_findings_per_code: usize,
    pub traversal: TraversalSettings,
    #[cfg(feature = "host")]
    pub halide: HostOptions,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            pictures: false,
            inlay_hints: true,
            allow: Vec::new(),
            deny: Vec::new(),
            max_findings_per_code: 100,
            traversal: TraversalSettings::default(),
            #[cfg(feature = "host")]
            halide: HostOptions::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hover {
    pub span: Span,
    pub markdown: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrences {
    pub definition: Option<Span>,
    /// In order, without the definition.
    pub uses: Vec<Span>,
}

/// `import #tile, T from "lib/tiles.affine"`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrittenImport {
    /// As written, without its quotes.
    pub path: String,
    pub path_span: Span,
    pub names: Vec<(String, Span)>,
}

/// What is being typed in an `import`. `replaces` is the part of it that is there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ImportSpot {
    /// The rest of a path, after a `folder` that is empty or ends in `/`.
    Path {
        folder: String,
        replaces: Span,
    },
    Name {
        path: String,
        listed: Vec<String>,
        replaces: Span,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub detail: String,
    pub kind: TokenKind,
    pub span: Span,
    pub name_span: Span,
    pub children: Vec<Symbol>,
}

/// What a name or token stands for, in highlighting, outlines and completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Keyword,
    /// A `#name`.
    Alias,
    Dim,
    Symbol,
    Param,
    /// An input or a reduction domain.
    Buffer,
    Func,
    Loop,
    /// A method, directive or built-in function.
    Method,
    /// A schedule or a module.
    Schedule,
    /// A tail strategy, `true`, `none` and their like.
    Constant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlayHint {
    pub offset: usize,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    pub label: String,
    pub kind: TokenKind,
    pub detail: String,
    pub markdown: String,
    /// The part of the name that is already typed.
    pub replaces: Span,
    /// What a snippet inserts in place of its label, with fields as in `param ${1:T} = ${2:32}`.
    pub snippet: Option<&'static str>,
    /// Of those that match the typed letters equally well, the lowest rank comes first.
    pub rank: usize,
}

impl Completion {
    pub(super) fn new(
        label: impl Into<String>,
        kind: TokenKind,
        detail: impl Into<String>,
        replaces: Span,
    ) -> Self {
        let (label, detail) = (label.into(), detail.into());
        Completion { label, kind, detail, markdown: String::new(), replaces, snippet: None, rank: 0 }
    }

    /// Sorts by rank. If `typed` is one of the names there is no list, since an open list would swallow Enter.
    pub(super) fn listed(mut all: Vec<Completion>, typed: &str) -> Vec<Completion> {
        if all.iter().any(|one| one.snippet.is_none() && one.label == typed) {
            // `param` is both a keyword and a snippet, which Tab has to be able to expand.
            all.retain(|one| one.snippet.is_some() && one.label == typed);
        }
        all.sort_by_key(|one| one.rank);
        all
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Each overload, as its whole label and its parameters, which occur in the label in order.
    pub overloads: Vec<(String, Vec<String>)>,
    pub markdown: String,
    pub active_overload: usize,
    pub active_parameter: usize,
}

#[derive(Clone, Debug)]
pub struct PlacedMap {
    pub span: Span,
    pub name: Option<String>,
    pub map: Map,
    /// Whether the map is a stage's iteration map, whose dims are loops.
    pub is_stage: bool,
    /// Given if the map is an access to shared memory, whose first dim is the lane.
    pub widths: Option<Widths>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoweringForm {
    Nest,
    Steps,
    /// Every store, in order. Only for [`super::Language::lower`].
    Stores,
    /// One table, with a row for each schedule.
    Costs,
}

/// Something to show beside the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct View {
    pub title: String,
    pub content: String,
}

/// What one `show` gives: its printed value, or the reason that it has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shown {
    /// The statement, from its keyword on.
    pub span: Span,
    pub value: Result<String, String>,
    /// Why the value is `unknown`, if it is.
    pub note: Option<String>,
}

/// Why a command has no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The call names what the file does not have.
    #[error("{0}")]
    Call(String),
    /// The file has errors, or leaves a size open.
    #[error("{0}")]
    Input(String),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceQuery {
    /// A line that defines or uses the value, without its line end.
    pub line: Span,
    /// With its `%`.
    pub value: String,
    /// The op at whose results the walk stops.
    pub until: Option<String>,
}

/// Where a value comes from, for a program and for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    pub source: TraceSource,
    /// Plain text in whole lines, with the operands written in.
    pub text: String,
}

/// Maps and sets are printed literals. Operands are dims, then symbols.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum TraceSource {
    Index { map: String, operands: Vec<String>, domain: String },
    Buffer { origins: Vec<TraceOrigin> },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TraceOrigin {
    pub value: String,
    /// From the traced value's indices to the origin's.
    pub map: Option<String>,
    /// The map's symbols.
    pub operands: Vec<String>,
}
