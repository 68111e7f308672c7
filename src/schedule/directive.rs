//! The primitive directives. `tile`, `gpu_tile` and `vectorize(x, 8)` are several of these.

use super::{FuncId, Name};
use crate::affine::Expr;

/// What a split does when its factor does not divide the extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tail {
    Auto,
    RoundUp,
    GuardWithIf,
    Predicate,
    PredicateLoads,
    PredicateStores,
    ShiftInwards,
    ShiftInwardsAndBlend,
    RoundUpAndBlend,
}

impl Tail {
    pub const ALL: [Tail; 9] = [
        Tail::Auto,
        Tail::GuardWithIf,
        Tail::ShiftInwards,
        Tail::RoundUp,
        Tail::Predicate,
        Tail::PredicateLoads,
        Tail::PredicateStores,
        Tail::ShiftInwardsAndBlend,
        Tail::RoundUpAndBlend,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Tail::Auto => "Auto",
            Tail::RoundUp => "RoundUp",
            Tail::GuardWithIf => "GuardWithIf",
            Tail::Predicate => "Predicate",
            Tail::PredicateLoads => "PredicateLoads",
            Tail::PredicateStores => "PredicateStores",
            Tail::ShiftInwards => "ShiftInwards",
            Tail::ShiftInwardsAndBlend => "ShiftInwardsAndBlend",
            Tail::RoundUpAndBlend => "RoundUpAndBlend",
        }
    }

    pub(crate) fn guards(self) -> bool {
        matches!(self, Tail::GuardWithIf | Tail::Predicate)
    }

    pub(crate) fn shifts(self) -> bool {
        matches!(self, Tail::ShiftInwards | Tail::ShiftInwardsAndBlend)
    }

    pub(super) fn blends(self) -> bool {
        matches!(self, Tail::ShiftInwardsAndBlend | Tail::RoundUpAndBlend)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoopKind {
    Serial,
    Parallel,
    Vectorized,
    Unrolled,
    GpuBlock,
    GpuThread,
    GpuLane,
}

impl LoopKind {
    /// As Halide prints it in a loop nest.
    pub fn name(self) -> &'static str {
        match self {
            LoopKind::Serial => "for",
            LoopKind::Parallel => "parallel",
            LoopKind::Vectorized => "vectorized",
            LoopKind::Unrolled => "unrolled",
            LoopKind::GpuBlock => "gpu_block",
            LoopKind::GpuThread => "gpu_thread",
            LoopKind::GpuLane => "gpu_lane",
        }
    }

    /// For messages: `an unrolled loop`.
    pub(super) fn noun(self) -> String {
        format!("{} {} loop", if self == LoopKind::Unrolled { "an" } else { "a" }, self.name())
    }

    pub(crate) fn is_in_order(self) -> bool {
        matches!(self, LoopKind::Serial | LoopKind::Unrolled)
    }

    /// Whether its iterations run at once, and not in lockstep.
    pub(super) fn is_unordered(self) -> bool {
        matches!(self, LoopKind::Parallel | LoopKind::GpuBlock | LoopKind::GpuThread)
    }
}

/// An argument, with a tag of the caller's that comes back in findings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tagged<T> {
    pub value: T,
    pub tag: usize,
}

/// A loop as a directive names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopName {
    pub name: Name,
    /// Whether it is known to be an `RVar`, or a `Var`. A name that is neither takes the kind that it needs.
    pub is_rvar: Option<bool>,
    pub tag: usize,
}

/// Where a func is computed or stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    Inline,
    Root,
    Loop(FuncId, LoopName),
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Directive {
    Split {
        old: LoopName,
        outer: LoopName,
        inner: LoopName,
        factor: Tagged<Expr>,
        tail: Tagged<Tail>,
    },
    Fuse {
        inner: LoopName,
        outer: LoopName,
        fused: LoopName,
    },
    Rename {
        old: LoopName,
        new: LoopName,
    },
    /// Innermost first.
    Reorder(Vec<LoopName>),
    Mark(LoopName, LoopKind),
    AllowRaceConditions,
    Atomic {
        skips_check: bool,
    },
    Unscheduled,
    Bound {
        var: LoopName,
        min: Option<Expr>,
        extent: Tagged<Expr>,
    },
    AlignBounds {
        var: LoopName,
        modulus: Tagged<Expr>,
        remainder: Expr,
    },
    AlignExtent {
        var: LoopName,
        modulus: Tagged<Expr>,
    },
    FoldStorage {
        var: LoopName,
        factor: Tagged<Expr>,
    },
    /// Innermost first.
    ReorderStorage(Vec<LoopName>),
    Compute(Site),
    Store(Site),
}
