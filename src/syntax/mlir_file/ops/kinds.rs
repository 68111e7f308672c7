//! What a row of the op table can say about an op.

/// How an op is read, and what its results or regions mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Opaque,
    Function,
    Module,
    /// Its region runs whenever the op does.
    Scope,
    /// `gpu.launch`, whose region runs once for each thread of each block.
    Launch,
    Call,
    /// Hands its operands to the op around it.
    Yield,
    Branch,
    Constant,
    Binary(IntegerOp),
    Cast(Sign),
    Compare,
    Select,
    Apply(Combine),
    Linearize,
    Delinearize,
    /// The size of one dimension of a tensor or memref.
    Dim,
    /// A number of at least `least` that an `upper_bound` may limit: an id (0) or a count (1).
    Processor {
        least: i64,
    },
    Assume,
    LoopIndex,
    AffineFor,
    AffineParallel,
    AffineIf,
    For,
    Forall,
    Parallel,
    If,
    Allocate,
    View(ViewKind),
    InsertSlice,
    /// A new tensor whose elements are those of others, in other places.
    Relayout(RelayoutKind),
    /// `xla.apply_indexing`: each result is one of an indexing map.
    ApplyIndexing,
    Metadata,
    Access(AccessKind),
    Mask,
    /// `vector.mask`, which puts the one op in its region under a mask.
    Masking,
    /// `linalg.generic`, or a named op that stands for one.
    Structured,
}

impl Kind {
    /// Whether it is an op of the affine dialect that does nothing with its maps or set but apply them.
    pub(crate) fn applies_its_maps(self) -> bool {
        use Kind::{AffineFor, AffineIf, AffineParallel, Apply};
        matches!(
            self,
            Apply(_)
                | AffineFor
                | AffineParallel
                | AffineIf
                | Kind::Access(AccessKind { is_affine: true, .. })
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Sub,
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    AlignUp,
}

/// What has to be proved of the operands before an op means its [`Operator`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// It rounds towards zero, so with a negative operand it means something else.
    NoSign,
    /// It reads its operands as unsigned.
    NonNegative,
    /// The same, unless the right operand is a power of two.
    PowerOfTwoOrNonNegative,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct IntegerOp(pub(crate) Operator, pub(crate) Needs);

/// What becomes of the results of an op's map.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Combine {
    Only,
    Min,
    Max,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ViewKind {
    Slice,
    Expand,
    Collapse,
    Transpose,
    /// The same elements at the same indices.
    Same,
    Reinterpret,
    /// The same elements in the same row-major order, in any shape.
    Reshape,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RelayoutKind {
    Pack,
    Unpack,
    Pad,
    Concat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct AccessKind {
    /// Whether the indices are the results of a map.
    pub(crate) is_affine: bool,
    /// A store's first operand is the value stored, unless it is masked.
    pub(crate) writes: bool,
    pub(crate) width: Width,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Element,
    Vector,
    Masked,
    Transfer,
}

/// The operands that a result shares its buffer with, as MLIR's bufferization models say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    /// The op has no model.
    Unknown,
    /// The result is a buffer of its own.
    Fresh,
    /// A part of the first operand.
    Part,
    /// All of the first operand.
    Whole,
    /// All of the first operand, and the op is a cast.
    Cast,
    /// The second operand, which the op writes to.
    Destination,
    /// The `outs` operand in the result's position.
    Outs,
    /// Either of the last two operands.
    Either,
    /// What the regions yield.
    Yielded,
    /// The loop's initial value in the result's position.
    Carried,
    /// The `shared_outs` operand in the result's position.
    Shared,
    /// The arguments that the callee returns.
    Returned,
}

/// What an op of Triton does to the elements of a tensor, or with their place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TritonOp {
    MakeRange,
    Splat,
    ExpandDims,
    Broadcast,
    Transpose,
    AddPointer,
    /// Its first operand is the pointers. `mask` is the position of the mask, where no word announces it.
    Global {
        mask: Option<usize>,
    },
    ConvertLayout,
    /// Its first two types are those of registers and of shared memory, in either order.
    Local,
    /// A program's id or their number, which the index chains know.
    Program {
        least: i64,
    },
    Other,
}
