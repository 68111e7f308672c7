//! The op table: all that is known about each op. An op without a row is opaque, and never an error.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// How an op is read, and what its results or regions mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Opaque,
    Function,
    Module,
    /// Its region runs whenever the op does.
    Scope,
    Call,
    /// Hands its operands to the op around it.
    Yield,
    Branch,
    Constant,
    Binary(Binary),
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
    View(View),
    InsertSlice,
    Metadata,
    Access(Access),
    Mask,
    /// An op with `indexing_maps`, `ins` and `outs`.
    Structured,
}

impl Kind {
    /// Whether it is an op of the affine dialect that does nothing with its maps or set but apply them.
    pub(crate) fn applies_its_maps(self) -> bool {
        use Kind::{AffineFor, AffineIf, AffineParallel, Apply};
        matches!(
            self,
            Apply(_) | AffineFor | AffineParallel | AffineIf | Kind::Access(Access { is_affine: true, .. })
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    AlignUp,
}

/// What has to be proved of the operands before an op means its [`Operator`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Needs {
    Nothing,
    /// It rounds towards zero, or reads its operands as unsigned.
    NonNegative,
    /// The same, unless the right operand is a power of two.
    PowerOfTwoOrNonNegative,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Binary(pub(crate) Operator, pub(crate) Needs);

/// What becomes of the results of an op's map.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Combine {
    Only,
    Min,
    Max,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Slice,
    Expand,
    Collapse,
    Transpose,
    /// The same elements at the same indices.
    Same,
    Reinterpret,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Access {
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

struct Row {
    names: &'static str,
    kind: Kind,
    flow: Flow,
    summary: &'static str,
}

const fn row(names: &'static str, kind: Kind, flow: Flow, summary: &'static str) -> Row {
    Row { names, kind, flow, summary }
}

const fn index(names: &'static str, kind: Kind, summary: &'static str) -> Row {
    row(names, kind, Flow::Unknown, summary)
}

const fn binary(names: &'static str, operator: Operator, needs: Needs, summary: &'static str) -> Row {
    index(names, Kind::Binary(Binary(operator, needs)), summary)
}

const fn access(names: &'static str, is_affine: bool, writes: bool, width: Width) -> Row {
    let summary = match (writes, width) {
        (false, Width::Element) => "Reads one element.",
        (true, Width::Element) => "Writes one element.",
        (false, Width::Vector) => "Reads a vector of elements, starting at the indices.",
        (true, Width::Vector) => "Writes a vector of elements, starting at the indices.",
        (false, Width::Masked) => "Reads the elements that the mask lets through.",
        (true, Width::Masked) => "Writes the elements that the mask lets through.",
        (false, Width::Transfer) => "Reads a vector, padded wherever a dimension is not `in_bounds`.",
        (true, Width::Transfer) => "Writes a vector, cut short wherever a dimension is not `in_bounds`.",
    };
    let flow = if writes { Flow::Destination } else { Flow::Fresh };
    row(names, Kind::Access(Access { is_affine, writes, width }), flow, summary)
}

/// `*.func` and `linalg.*` stand for every op of that form that has no row of its own.
#[rustfmt::skip]
const TABLE: &[Row] = {
    use Needs::{NonNegative, Nothing, PowerOfTwoOrNonNegative};
    use Operator as O;
    &[
        index("", Kind::Opaque, ""),
        row("*.func func", Kind::Function, Flow::Fresh, ""),
        index("builtin.module module gpu.module", Kind::Module, ""),
        row("scf.execute_region memref.alloca_scope", Kind::Scope, Flow::Yielded, ""),
        row("scf.forall.in_parallel gpu.launch", Kind::Scope, Flow::Fresh, ""),
        row("func.call call", Kind::Call, Flow::Returned, ""),
        row("func.return return scf.yield scf.condition affine.yield memref.alloca_scope.return", Kind::Yield, Flow::Fresh, ""),
        row("cf.br cf.cond_br cf.switch", Kind::Branch, Flow::Fresh, ""),

        row("arith.constant index.constant", Kind::Constant, Flow::Fresh, ""),
        binary("arith.addi index.add", O::Add, Nothing, "`a + b`."),
        binary("arith.subi index.sub", O::Sub, Nothing, "`a - b`."),
        binary("arith.muli index.mul", O::Mul, Nothing, "`a * b`: affine unless both sides depend on a loop."),
        binary("arith.floordivsi index.floordivs", O::FloorDiv, Nothing, "Rounds down: `a floordiv b` where `b > 0`."),
        binary("arith.ceildivsi index.ceildivs", O::CeilDiv, Nothing, "Rounds up: `a ceildiv b` where `b > 0`."),
        binary("arith.divsi index.divs", O::FloorDiv, NonNegative, "Rounds towards zero: `a floordiv b` only where `a >= 0` and `b > 0`."),
        binary("arith.divui index.divu", O::FloorDiv, NonNegative, "Unsigned: `a floordiv b` only where `a >= 0` and `b > 0`."),
        binary("arith.ceildivui index.ceildivu", O::CeilDiv, NonNegative, "Unsigned: `a ceildiv b` only where `a >= 0` and `b > 0`."),
        binary("arith.remsi index.rems", O::Mod, NonNegative, "Takes the sign of `a`: `a mod b` only where `a >= 0` and `b > 0`."),
        binary("arith.remui index.remu", O::Mod, PowerOfTwoOrNonNegative, "Unsigned: `a mod b` where `b` is a power of two, or where `a >= 0` and `b > 0`."),
        binary("arith.minsi index.mins", O::Min, Nothing, "`min(a, b)`."),
        binary("arith.maxsi index.maxs", O::Max, Nothing, "`max(a, b)`."),
        binary("arith.minui index.minu", O::Min, NonNegative, "Unsigned: `min(a, b)` only where neither is negative."),
        binary("arith.maxui index.maxu", O::Max, NonNegative, "Unsigned: `max(a, b)` only where neither is negative."),
        binary("arith.shli index.shl", O::ShiftLeft, Nothing, "`a * 2^b`: affine for a constant `b`."),
        binary("arith.shrsi index.shrs", O::ShiftRight, Nothing, "`a floordiv 2^b`: affine for a constant `b`."),
        binary("arith.shrui index.shru", O::ShiftRight, NonNegative, "Unsigned: `a floordiv 2^b` only where `a >= 0`."),
        binary("arith.andi index.and", O::And, Nothing, "Affine for a constant mask whose bits are in one run: `a & 7` is `a mod 8`."),
        binary("arith.ori index.or", O::Or, Nothing, "`a + b` where the two share no bit."),
        binary("util.align", O::AlignUp, NonNegative, "`(a ceildiv b) * b`."),
        index("arith.index_cast index.casts arith.extsi arith.trunci", Kind::Cast(Sign::Signed), "The same number, where it fits both types."),
        index("arith.index_castui index.castu arith.extui", Kind::Cast(Sign::Unsigned), "The same number, where it fits both types and is not negative."),
        index("arith.cmpi index.cmp", Kind::Compare, ""),
        row("arith.select", Kind::Select, Flow::Either, ""),
        index("affine.apply", Kind::Apply(Combine::Only), "The one result of the map."),
        index("affine.min", Kind::Apply(Combine::Min), "The least result of the map."),
        index("affine.max", Kind::Apply(Combine::Max), "The greatest result of the map."),
        index("affine.linearize_index", Kind::Linearize, "The row-major position of the indices in the basis."),
        index("affine.delinearize_index", Kind::Delinearize, "The row-major indices of a position; the outermost one does not wrap."),

        row("memref.dim tensor.dim", Kind::Dim, Flow::Fresh, "The size of one dimension."),
        index("gpu.thread_id gpu.block_id gpu.global_id gpu.cluster_id gpu.cluster_block_id gpu.lane_id gpu.subgroup_id hal.interface.workgroup.id", Kind::Processor { least: 0 }, "An id: at least 0, and below its `upper_bound`."),
        index("gpu.block_dim gpu.grid_dim gpu.cluster_dim gpu.cluster_dim_blocks gpu.subgroup_size gpu.num_subgroups hal.interface.workgroup.count hal.interface.workgroup.size", Kind::Processor { least: 1 }, "A count: at least 1, and at most its `upper_bound`."),
        index("util.assume.int", Kind::Assume, "Its operand, known to lie in `umin..=umax` and to be a multiple of `udiv`."),
        index("linalg.index", Kind::LoopIndex, "The index of one loop of the `linalg` op around it."),

        index("affine.for", Kind::AffineFor, "A loop from the greatest lower bound up to the least upper bound."),
        index("affine.parallel", Kind::AffineParallel, "A band of parallel loops with affine bounds."),
        index("affine.if", Kind::AffineIf, "Runs its first region where the operands lie in the set."),
        row("scf.for", Kind::For, Flow::Carried, "A loop from the lower bound up to the upper bound."),
        row("scf.forall", Kind::Forall, Flow::Shared, "A band of parallel loops."),
        index("scf.parallel", Kind::Parallel, "A band of parallel loops."),
        row("scf.if", Kind::If, Flow::Yielded, ""),
        row("scf.index_switch", Kind::Opaque, Flow::Yielded, ""),
        row("scf.while", Kind::Opaque, Flow::Carried, ""),

        row("memref.alloc memref.alloca tensor.empty bufferization.alloc_tensor", Kind::Allocate, Flow::Fresh, ""),
        row("tensor.pad tensor.concat tensor.splat tensor.generate tensor.from_elements bufferization.to_tensor memref.get_global", Kind::Opaque, Flow::Fresh, ""),
        row("memref.subview tensor.extract_slice", Kind::View(View::Slice), Flow::Part, "Index `i` is `offset + i * stride` of the source."),
        row("memref.expand_shape tensor.expand_shape", Kind::View(View::Expand), Flow::Whole, "Splits dimensions of the source, row-major."),
        row("memref.collapse_shape tensor.collapse_shape", Kind::View(View::Collapse), Flow::Whole, "Merges dimensions of the source, row-major."),
        row("memref.transpose", Kind::View(View::Transpose), Flow::Whole, "Permutes the dimensions of the source."),
        row("memref.cast tensor.cast memref.memory_space_cast", Kind::View(View::Same), Flow::Cast, "The same elements under another type."),
        row("memref.assume_alignment", Kind::View(View::Same), Flow::Whole, ""),
        row("tensor.bitcast", Kind::View(View::Same), Flow::Unknown, ""),
        row("memref.reinterpret_cast", Kind::View(View::Reinterpret), Flow::Part, "A new offset, sizes and strides, counted from the start of the source's allocation."),
        row("memref.extract_strided_metadata", Kind::Metadata, Flow::Part, "The allocation, offset, sizes and strides of a memref."),
        row("memref.view", Kind::Opaque, Flow::Part, ""),
        row("tensor.reshape memref.reshape", Kind::Opaque, Flow::Whole, ""),
        row("tensor.insert_slice tensor.parallel_insert_slice", Kind::InsertSlice, Flow::Destination, "Index `i` of the source goes to `offset + i * stride` of the destination."),
        row("bufferization.materialize_in_destination", Kind::Opaque, Flow::Destination, ""),

        access("affine.load", true, false, Width::Element),
        access("affine.store", true, true, Width::Element),
        access("affine.vector_load", true, false, Width::Vector),
        access("affine.vector_store", true, true, Width::Vector),
        access("memref.load tensor.extract", false, false, Width::Element),
        access("memref.store tensor.insert", false, true, Width::Element),
        access("vector.load", false, false, Width::Vector),
        access("vector.store", false, true, Width::Vector),
        access("vector.maskedload", false, false, Width::Masked),
        access("vector.maskedstore", false, true, Width::Masked),
        access("vector.transfer_read", false, false, Width::Transfer),
        access("vector.transfer_write", false, true, Width::Transfer),
        index("vector.create_mask vector.constant_mask", Kind::Mask, ""),

        row("linalg.generic", Kind::Structured, Flow::Outs, "A nest of loops that reaches each operand through its indexing map."),
        row("linalg.pack linalg.unpack", Kind::Opaque, Flow::Destination, ""),
        row("linalg.*", Kind::Opaque, Flow::Outs, ""),
    ]
};

static BY_NAME: LazyLock<FxHashMap<&str, OpId>> = LazyLock::new(|| {
    let rows = TABLE.iter().zip(0..);
    rows.flat_map(|(row, id)| row.names.split_whitespace().map(move |name| (name, OpId(id)))).collect()
});

/// A row of the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OpId(u8);

impl OpId {
    pub(crate) const UNKNOWN: OpId = OpId(0);

    pub(crate) fn named(name: &str) -> OpId {
        let family = || match name {
            _ if name.ends_with(".func") => BY_NAME.get("*.func"),
            _ if name.starts_with("linalg.") => BY_NAME.get("linalg.*"),
            _ => None,
        };
        BY_NAME.get(name).or_else(family).copied().unwrap_or(OpId::UNKNOWN)
    }

    pub(crate) fn kind(self) -> Kind {
        TABLE[usize::from(self.0)].kind
    }

    pub(crate) fn flow(self) -> Flow {
        TABLE[usize::from(self.0)].flow
    }

    /// What the op means, in Markdown.
    pub(crate) fn summary(self) -> Option<&'static str> {
        Some(TABLE[usize::from(self.0)].summary).filter(|summary| !summary.is_empty())
    }
}
