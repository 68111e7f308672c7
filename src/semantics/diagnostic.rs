//! Findings and their codes. A released code keeps its name and its meaning.

use crate::affine;
use crate::text::{Span, TextEdit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    /// Plain text, with code between backticks.
    pub message: String,
    pub related: Vec<(Span, String)>,
    pub fixes: Vec<Fix>,
}

/// A change that a user can ask for. Its edits do not overlap, and all refer to the text before any of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<TextEdit>,
    /// Proved to keep the file's meaning, so `--fix` and fix-all may apply it unasked.
    pub keeps_meaning: bool,
}

impl Fix {
    /// One that is applied only when the user asks.
    pub(crate) fn on_request(title: impl Into<String>, edits: Vec<TextEdit>) -> Fix {
        Fix { title: title.into(), edits, keeps_meaning: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
    Information,
    Hint,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Information => "information",
            Severity::Hint => "hint",
        }
    }
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
        let (related, fixes) = Default::default();
        let (severity, message) = (code.severity(), message.into());
        Diagnostic { code, severity, span, message, related, fixes }
    }

    pub(crate) fn from_error(error: &affine::Error, span: Span) -> Diagnostic {
        let code = match error {
            affine::Error::Overflow => Code::Overflow,
            affine::Error::ProductOfDims | affine::Error::DimInDivisor => Code::NotAffine,
            affine::Error::BadDivisor(_) => Code::BadDivisor,
            affine::Error::Limit { .. } => Code::Limit,
            affine::Error::Arity(_) => Code::Arity,
            affine::Error::Precondition { .. } => Code::Precondition,
        };
        Diagnostic::new(code, span, error.to_string())
    }

    pub fn with_related(mut self, span: Span, note: impl Into<String>) -> Diagnostic {
        self.related.push((span, note.into()));
        self
    }

    pub fn with_fix(mut self, fix: Fix) -> Diagnostic {
        self.fixes.push(fix);
        self
    }

    /// See [`Span::shifted`].
    pub fn shifted(self, base: usize) -> Diagnostic {
        self.moved(|span| span.shifted(base))
    }

    /// The inverse of [`Diagnostic::shifted`].
    pub(crate) fn relative_to(self, base: usize) -> Diagnostic {
        self.moved(|span| {
            Span::new(span.range().start.saturating_sub(base), span.range().end.saturating_sub(base))
        })
    }

    pub(crate) fn moved(mut self, place: impl Fn(Span) -> Span) -> Diagnostic {
        let edits = self.fixes.iter_mut().flat_map(|fix| &mut fix.edits).map(|edit| &mut edit.span);
        let related = self.related.iter_mut().map(|(span, _)| span);
        for span in edits.chain(related).chain([&mut self.span]) {
            *span = place(*span);
        }
        self
    }
}

macro_rules! codes {
    ($($code:ident $name:literal $severity:ident $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($code,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$code,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$code => $name,)* }
            }

            /// The severity that a finding has unless it says otherwise.
            pub fn severity(self) -> Severity {
                match self { $(Code::$code => Severity::$severity,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Code::$code => $summary,)* }
            }
        }
    };
}

codes! {
    Syntax "syntax" Error "The text does not follow the grammar.",
    UndefinedName "undefined-name" Error "A name is used that nothing defines.",
    DuplicateName "duplicate-name" Error "A name is defined twice.",
    Type "type" Error "A value is of the wrong kind.",
    Arity "arity" Error "Numbers of dims, symbols, results or arguments do not fit.",
    Precondition "precondition" Error "A call breaks a precondition of its method.",
    NotAffine "not-affine" Error "Two dims are multiplied, or a divisor holds a dim.",
    BadDivisor "bad-divisor" Error "A divisor is below 1.",
    Overflow "overflow" Error "A constant does not fit in 64 signed bits.",
    Limit "limit" Error "The input is past one of the limits on size.",
    AssertFailed "assert-failed" Error "An assertion is false.",
    AssertUnproved "assert-unproved" Error "An assertion is neither proved nor refuted.",
    Contradiction "contradiction" Error "The assumptions cannot all hold.",
    BadLayout "bad-layout" Error "The conditions of a CuTe operation or a Triton encoding do not hold.",
    BadDefinition "bad-definition" Error "Halide refuses this definition of a func.",
    UnknownLoop "unknown-loop" Error "A directive names a loop or stage that does not exist.",
    DuplicateLoop "duplicate-loop" Error "A directive takes a loop name that is in use.",
    BadFactor "bad-factor" Error "A factor is not positive, or is too small.",
    IllegalTail "illegal-tail" Error "This tail strategy is not allowed on this loop.",
    IllegalReorder "illegal-reorder" Error "These loops may not change places.",
    IllegalLoopKind "illegal-loop-kind" Error "This loop cannot be of this kind.",
    Race "race" Error "Iterations that may run at once touch the same element.",
    BadPlacement "bad-placement" Error "A func cannot be computed or stored there.",
    UnboundedIndex "unbounded-index" Error "An index depends on data and has no bounds.",
    OutOfBounds "out-of-bounds" Error "An access falls outside its buffer.",
    ChangesResult "changes-result" Error "A schedule or a pass changes the values that are computed.",
    Requires "requires" Warning "A schedule or an access works only for some sizes.",
    ResultUnproved "result-unproved" Warning "Whether a schedule or a pass changes the result is not decided.",
    PossibleRace "possible-race" Warning "Halide accepts this, but two threads may store to one element.",
    MayNotCompile "may-not-compile" Warning "Whether Halide accepts this depends on its simplifier.",
    UnscheduledUpdate "unscheduled-update" Warning "One stage of a func has a schedule, and an update has none.",
    TooManyThreads "too-many-threads" Warning "A GPU block has more than 1,024 threads.",
    ShadowedLoop "shadowed-loop" Warning "Two loops of a stage have one name.",
    IgnoredDirective "ignored-directive" Warning "A directive has no effect.",
    UnsupportedDirective "unsupported-directive" Warning "A directive or C++ statement is skipped.",
    EmptyDomain "empty-domain" Warning "No point is in the domain.",
    Unread "unread" Warning "Text that looks like code could not be read.",
    DivisionAsComment "division-as-comment" Warning "A `//` that looks like a division starts a comment.",
    ConstantCondition "constant-condition" Information "An `affine.if` is always or never taken.",
    DuplicateMap "duplicate-map" Information "A map has the structure of an earlier one.",
    EquivalentMap "equivalent-map" Information "A map is the same function as an earlier one.",
    DuplicateFunc "duplicate-func" Information "A func has the structure of an earlier one.",
    EquivalentSchedule "equivalent-schedule" Information "A schedule does what an earlier one does.",
    BadImport "bad-import" Error "A file or a name to import is missing, or imports form a cycle.",
    AssumedParam "assumed-param" Information "A type or a size that the build gives a generator is assumed.",
    Simplifiable "simplifiable" Hint "An equal map has fewer operators.",
    Redundant "redundant" Hint "A mask, a `min` or a guard never makes a difference.",
    Unused "unused" Hint "Nothing uses this name.",
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }
}
