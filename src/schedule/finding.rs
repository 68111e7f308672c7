//! What is wrong with a pipeline or a schedule, and where.

use super::{FuncId, Name, StageId, Tail};

/// One mistake or doubt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// What sort of thing is wrong.
    pub kind: FindingKind,
    /// What is to blame.
    pub place: Place,
    /// Plain text, with code between backticks.
    pub message: String,
    pub(crate) remedies: Vec<Remedy>,
}

/// Each is one diagnostic code of the language server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// An update has another number of indices or values than the pure definition.
    Arity,
    /// Something is too large to follow.
    Limit,
    /// A definition that Halide refuses.
    BadDefinition,
    /// A directive names a loop or dimension that the stage does not have.
    UnknownLoop,
    /// A new loop has the name of another.
    DuplicateLoop,
    /// A factor or extent is below 1, or a fold is too small.
    BadFactor,
    /// A tail strategy that this loop cannot have.
    IllegalTail,
    /// Loops that cannot change places.
    IllegalReorder,
    /// A kind that this loop cannot have.
    IllegalLoopKind,
    /// Iterations that would run at once may touch one element.
    Race,
    /// A race that Halide accepts, and that may never show.
    PossibleRace,
    /// A func is computed or stored where not all its uses can see it.
    BadPlacement,
    /// Halide finds no bounds for an index.
    UnboundedIndex,
    /// A box leaves its buffer or its `bound`, at every size.
    OutOfBounds,
    /// Halide accepts the schedule, and computes wrong values.
    ChangesResult,
    /// Whether the result changes was not decided.
    Unproved,
    /// The schedule runs only for some sizes.
    Requires,
    /// A directive with no effect.
    Ignored,
    /// A rename or fuse that takes the name of another loop.
    ShadowedLoop,
    /// Whether Halide accepts it depends on its simplifier.
    MayNotCompile,
    /// An argument of a directive has the wrong type.
    Type,
    /// The sizes always lead to a `specialize_fail`.
    AlwaysFails,
    /// Some stages of a func have a schedule, and this update has none.
    UnscheduledUpdate,
    /// A GPU block has more threads than most GPUs launch.
    TooManyThreads,
}

/// What a finding is about, in the caller's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The number that the directive was applied under, and the tag of one of its arguments.
    Directive(usize, Option<usize>),
    /// The definition of that stage.
    Definition(StageId),
    /// The tag that the read was made with.
    Read(usize),
}

/// A change that would answer a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    /// Give the directive with this number another tail strategy.
    UseTail(usize, Tail),
    /// Name one of these loops instead.
    UseLoop(Vec<Name>),
    /// Put this number in the place of the argument.
    UseNumber(i64),
    /// State this about the sizes.
    Assume(String),
    /// Call this just before the directive.
    CallFirst(&'static str),
    /// Compute the func at root, or at a loop of another func, instead.
    ComputeAt(Option<(FuncId, Name)>),
    Remove,
}

/// A limit that a directive runs into. Its caller gives the place.
impl From<crate::affine::Error> for Finding {
    fn from(error: crate::affine::Error) -> Finding {
        Finding::new(FindingKind::Limit, Place::Definition(StageId { func: 0, stage: 0 }), error.to_string())
    }
}

impl Finding {
    pub(super) fn new(kind: FindingKind, place: Place, message: impl Into<String>) -> Finding {
        Finding { kind, place, message: message.into(), remedies: Vec::new() }
    }

    pub(super) fn with(mut self, remedy: Remedy) -> Finding {
        self.remedies.push(remedy);
        self
    }

    /// Whether Halide would refuse the schedule before running it.
    pub fn is_illegal(&self) -> bool {
        use FindingKind::*;
        let is_warning = matches!(
            self.kind,
            PossibleRace
                | Unproved
                | Requires
                | Ignored
                | ShadowedLoop
                | MayNotCompile
                | UnscheduledUpdate
                | TooManyThreads
        );
        !is_warning && !matches!(self.kind, OutOfBounds | ChangesResult | AlwaysFails)
    }
}
