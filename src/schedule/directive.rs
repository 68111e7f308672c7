//! The primitive directives. `tile`, `gpu_tile` and `vectorize(x, 8)` are several of these.

use super::{FuncId, Name};
use crate::affine::Expr;

/// What a split does when its factor does not divide the extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tail {
    /// Whichever of `ShiftInwards`, `RoundUp` and `GuardWithIf` Halide picks for the loop.
    Auto,
    /// Computes whole tiles, past the end.
    RoundUp,
    /// Skips the iterations past the end.
    GuardWithIf,
    /// As `GuardWithIf`, with masked loads and stores in place of a branch.
    Predicate,
    /// Past the end of the range, skips the loads but not the stores, which then write junk.
    PredicateLoads,
    /// Past the end of the range, skips the stores but not the loads. Inputs have to be that large.
    PredicateStores,
    /// Starts the last tile earlier, so that it overlaps the one before and stays in range.
    ShiftInwards,
    /// As `ShiftInwards`, but keeps the old values in the overlap.
    ShiftInwardsAndBlend,
    /// As `RoundUp`, but past the end of the range it loads the old values and stores them back unchanged.
    RoundUpAndBlend,
}

impl Tail {
    /// Every strategy, the most used first.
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

    /// Its name in Halide's `TailStrategy`.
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

/// How the iterations of a loop run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoopKind {
    /// One after another.
    Serial,
    /// On several threads.
    Parallel,
    /// As the lanes of a vector.
    Vectorized,
    /// One after another, each written out.
    Unrolled,
    /// As the blocks of a GPU kernel.
    GpuBlock,
    /// As the threads of a GPU block.
    GpuThread,
    /// As the lanes of a GPU warp.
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
    /// What the argument says.
    pub value: T,
    /// The caller's number for where it is written.
    pub tag: usize,
}

/// A loop as a directive names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopName {
    /// What the loop is called.
    pub name: Name,
    /// Whether it is known to be an `RVar`, or a `Var`. A name that is neither takes the kind that it needs.
    pub is_rvar: Option<bool>,
    /// The caller's number for where it is written.
    pub tag: usize,
}

/// Where a func is computed or stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Site {
    /// At each read.
    Inline,
    /// Outside all loops.
    Root,
    /// At the top of the body of that func's loop.
    Loop(FuncId, LoopName),
}

/// One change to the schedule of a stage or of its func.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Directive {
    /// Replaces a loop by two.
    Split {
        /// The loop that is split.
        old: LoopName,
        /// The new loop over the tiles.
        outer: LoopName,
        /// The new loop within a tile.
        inner: LoopName,
        /// The extent of `inner`.
        factor: Tagged<Expr>,
        /// What happens if the factor does not divide the extent.
        tail: Tagged<Tail>,
    },
    /// Replaces two loops by one over their product.
    Fuse {
        /// The loop that varies faster. The new one takes its place and its kind.
        inner: LoopName,
        /// The loop that varies slower.
        outer: LoopName,
        /// The new loop.
        fused: LoopName,
    },
    /// Gives a loop another name.
    Rename {
        /// The name that it has.
        old: LoopName,
        /// The name that it gets.
        new: LoopName,
    },
    /// Permutes the loops among the places that they hold, innermost first.
    Reorder(Vec<LoopName>),
    /// Sets the kind of a loop.
    Mark(LoopName, LoopKind),
    /// Lets later directives run iterations at once that may touch one element.
    AllowRaceConditions,
    /// Makes the update atomic, so that a commutative and associative one may run in parallel.
    Atomic {
        /// Whether any other may too.
        skips_check: bool,
    },
    /// Says that the stage is meant to keep its default loops.
    Unscheduled,
    /// Computes exactly this range of a dimension.
    Bound {
        /// The dimension.
        var: LoopName,
        /// With `None`, the range starts where it is needed.
        min: Option<Expr>,
        /// How many indices it has.
        extent: Tagged<Expr>,
    },
    /// Rounds both ends of a dimension outwards.
    AlignBounds {
        /// The dimension.
        var: LoopName,
        /// What the ends become multiples of.
        modulus: Tagged<Expr>,
        /// What is added to those multiples.
        remainder: Expr,
    },
    /// Rounds the extent of a dimension up.
    AlignExtent {
        /// The dimension.
        var: LoopName,
        /// What the extent becomes a multiple of.
        modulus: Tagged<Expr>,
    },
    /// Stores a dimension modulo a number.
    FoldStorage {
        /// The dimension.
        var: LoopName,
        /// That number.
        factor: Tagged<Expr>,
    },
    /// Lays the dimensions out in this order in memory, innermost first.
    ReorderStorage(Vec<LoopName>),
    /// Says where the func is computed.
    Compute(Site),
    /// Says where the func is stored. Without it, that is where it is computed.
    Store(Site),
}
