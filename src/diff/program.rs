//! The meaning of a function, in a small language of loops, buffers and single numbers.
//!
//! Views are gone: each access names an allocation. A tensor or a vector is a buffer of its own, and so is a number
//! that a loop carries, or that is an argument or a result. `%s = scf.for ... iter_args(%a = %zero)` becomes a buffer
//! of rank 0 that is set to zero, read at the top of each iteration, written at its end, and read after the loop.

use std::collections::BTreeSet;
use std::sync::Arc;

use smallvec::SmallVec;

use super::operation::Operation;
use super::scalar::Scalar;
use crate::text::Span;

/// Holds one number. One statement sets it, and only that statement's block and those inside it read it.
pub(crate) type Register = usize;
pub(crate) type BufferId = usize;
pub(crate) type Operands = SmallVec<[Operand; 3]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Register(Register),
    Constant(i64),
    Poison,
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(crate) arguments: Vec<Argument>,
    pub(crate) results: Vec<BufferId>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) registers: usize,
    pub(crate) body: Vec<Statement>,
    /// How many of its ops sum or multiply floats in an order that MLIR leaves open, as a parallel reduction does.
    pub(crate) unordered_sums: usize,
    /// The memrefs behind `writable` tensors, which bufferization may overwrite.
    pub(crate) lent: Vec<BufferId>,
    /// Flags that make an op undefined on more data, each with its op: `arith.addi overflow<nsw>`.
    pub(crate) promises: BTreeSet<String>,
}

#[derive(Debug)]
pub(crate) struct Argument {
    pub(crate) buffer: BufferId,
    /// `None` is `?`.
    pub(crate) sizes: Vec<Option<i64>>,
    /// The offset and the strides of a memref.
    pub(crate) steps: Vec<Option<i64>>,
    pub(crate) passing: Passing,
    /// Tells types apart that are all [`Scalar::Other`].
    pub(crate) element_name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    Number,
    /// A tensor or a vector, which the caller does not see change.
    Value,
    Memref,
}

#[derive(Debug)]
pub(crate) struct Buffer {
    /// As messages show it: `%a`, or `result#0`.
    pub(crate) name: String,
    pub(crate) element: Scalar,
    pub(crate) rank: usize,
    pub(crate) origin: Origin,
    pub(crate) purpose: Purpose,
    /// Whether a statement stores to it, or binds another buffer to it.
    pub(crate) may_change: bool,
}

/// Where the first contents of a buffer come from. Buffers of the two sides that have one origin start alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Argument(usize),
    /// A global or a large constant, by its text and its sizes. Its numbers are not known.
    Named(Arc<str>, Vec<i64>),
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The text names it, so a message may.
    Written,
    /// It stands for a value, and a message looks through it.
    Value,
    /// As `Value`, and the iterations of a parallel loop may all update it.
    Reduction,
}

#[derive(Debug)]
pub(crate) struct Statement {
    /// The name of the op that it comes from.
    pub(crate) site: Span,
    pub(crate) action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    Compute {
        to: Register,
        operation: Operation,
        operands: Operands,
    },
    /// The size of a dimension of an argument.
    Size {
        to: Register,
        argument: usize,
        dim: usize,
    },
    /// Gives the buffer new, uninitialized elements.
    Allocate {
        buffer: BufferId,
        sizes: Operands,
    },
    Free(BufferId),
    Load {
        to: Register,
        buffer: BufferId,
        at: Operands,
    },
    Store {
        value: Operand,
        buffer: BufferId,
        at: Operands,
    },
    /// The program is undefined unless this holds.
    Require(Requirement),
    Loop {
        variable: Register,
        lower: Operand,
        upper: Operand,
        step: Operand,
        is_parallel: bool,
        body: Vec<Statement>,
    },
    If {
        condition: Operand,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    /// Blocks that branch to each other. The first one starts.
    Graph(Vec<BasicBlock>),
    /// All at once, each first buffer becomes another name of the second, as where a loop swaps two memrefs.
    Bind(Vec<(BufferId, BufferId)>),
}

#[derive(Debug)]
pub(crate) enum Requirement {
    /// An access lies within the view that it goes through.
    InView {
        name: Arc<str>,
        at: Operands,
        sizes: Operands,
    },
    /// Two sizes agree, as those of the operands of a `linalg` op must.
    SameSize(Operand, Operand),
    /// The divisor of an affine map is positive.
    Positive(Operand),
    Assertion(Operand),
}

#[derive(Debug)]
pub(crate) struct BasicBlock {
    pub(crate) body: Vec<Statement>,
    pub(crate) site: Span,
    /// The position of the next block. Any number that is no block's position leaves the graph.
    pub(crate) next: Operand,
}

impl Action {
    /// Those of the statement itself, without the statements inside it.
    pub(super) fn operands(&self) -> Vec<Operand> {
        match self {
            Action::Compute { operands, .. }
            | Action::Allocate { sizes: operands, .. }
            | Action::Load { at: operands, .. } => operands.to_vec(),
            Action::Store { value, at, .. } => [&[*value], &at[..]].concat(),
            Action::Require(requirement) => requirement.operands(),
            Action::Loop { lower, upper, step, .. } => vec![*lower, *upper, *step],
            Action::If { condition, .. } => vec![*condition],
            Action::Graph(blocks) => blocks.iter().map(|block| block.next).collect(),
            Action::Size { .. } | Action::Free(_) | Action::Bind(_) => Vec::new(),
        }
    }
}

impl Requirement {
    pub(super) fn operands(&self) -> Vec<Operand> {
        match self {
            Requirement::InView { at, sizes, .. } => [&at[..], sizes].concat(),
            Requirement::SameSize(a, b) => vec![*a, *b],
            Requirement::Positive(only) | Requirement::Assertion(only) => vec![*only],
        }
    }
}

impl Operand {
    pub(crate) fn constant(self) -> Option<i64> {
        if let Operand::Constant(number) = self { Some(number) } else { None }
    }
}

/// Visits statements at every depth, each before those inside it.
pub(super) fn walk<'p>(body: &'p [Statement], visit: &mut impl FnMut(&'p Statement)) {
    for statement in body {
        visit(statement);
        match &statement.action {
            Action::Loop { body, .. } => walk(body, visit),
            Action::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|body| walk(body, visit))
            }
            Action::Graph(blocks) => blocks.iter().for_each(|block| walk(&block.body, visit)),
            _ => {}
        }
    }
}

/// `%a[1, 2]`, or the bare name at rank 0.
pub(crate) fn element_name(buffer: &str, at: &[i64]) -> String {
    if at.is_empty() { buffer.to_owned() } else { format!("{buffer}{at:?}") }
}
