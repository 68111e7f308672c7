//! What is known of the values of one body, worked out on demand.
//!
//! [`Analysis`] remembers four kinds of answer, which need each other: a value's expression (`chains`), a buffer's
//! sizes (`sizes`), what holds in a region or of a leaf (`ranges`), and an expression's interval (`intervals`). For
//! example `divsi %i, 4` is `%i floordiv 4` only if the range of `%i` starts at 0, and that range ends at another
//! value's expression. Whatever only reads these answers, such as `views` and `findings`, is a set of functions.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::literals::{Literal, Literals};
use super::prover::CachedSolver;
use super::variables::Variables;
use crate::affine::{Constraint, Expr};
use crate::solve::Interval;
use crate::syntax::mlir_file::{
    BlockRef, Body, MapText, OpRef, Reading, RegionRef, Shaped, Structured, ValueId,
};

/// How many views, sizes and ranges deep a question goes.
pub(super) const MAX_CHAIN: usize = 1024;

pub(crate) struct Analysis<'b, 'a> {
    pub(crate) body: &'b Body<'a>,
    pub(crate) variables: Variables<'b, 'a>,
    pub(crate) prover: CachedSolver<'b>,
    literals: &'b Literals,
    /// The literals that were asked for, by address. Holding them keeps the table from dropping them.
    pub(super) used: FxHashMap<usize, Arc<Literal>>,
    pub(super) exprs: FxHashMap<ValueId, Expr>,
    last_nest: Option<(OpRef, Rc<Structured<'a>>)>,
    pub(super) shapes: RefCell<FxHashMap<ValueId, Option<Shaped<'a>>>>,
    pub(super) sizes: FxHashMap<(ValueId, usize), Expr>,
    pub(super) frames: FxHashMap<RegionRef, Rc<Frame>>,
    pub(super) block_frames: FxHashMap<BlockRef, Rc<Frame>>,
    /// The ops of the kind `ApplyIndexing` in the first block of each region.
    pub(super) xla_ops: OnceCell<FxHashMap<RegionRef, Vec<OpRef>>>,
    pub(super) facts: FxHashMap<Expr, Rc<[Constraint]>>,
    pub(super) intervals: FxHashMap<Expr, Interval>,
    /// Set for the action that writes a chain as one `affine.apply`: a cast, a `dim` or a `min` is then a leaf.
    pub(crate) stays_expressible: bool,
    /// Whether `i32` arithmetic is taken not to overflow, as in hovers on a Triton kernel, and whether that was needed.
    pub(crate) trusts_i32: bool,
    pub(crate) has_trusted_i32: bool,
    /// How many calls of [`Analysis::deeper`] are under way.
    pub(super) depth: usize,
    pub(super) is_working_forwards: bool,
}

impl<'b, 'a> Analysis<'b, 'a> {
    pub(crate) fn new(body: &'b Body<'a>, literals: &'b Literals, prover: CachedSolver<'b>) -> Self {
        Analysis {
            body,
            prover,
            literals,
            used: FxHashMap::default(),
            variables: Variables::new(body),
            exprs: FxHashMap::default(),
            last_nest: None,
            shapes: RefCell::default(),
            sizes: FxHashMap::default(),
            frames: FxHashMap::default(),
            block_frames: FxHashMap::default(),
            xla_ops: OnceCell::new(),
            facts: FxHashMap::default(),
            intervals: FxHashMap::default(),
            stays_expressible: false,
            trusts_i32: false,
            has_trusted_i32: false,
            depth: 0,
            is_working_forwards: false,
        }
    }

    /// [`Reading::structured`], which several verdicts on one op ask for in a row.
    pub(super) fn nest(&mut self, op: OpRef, reading: &Reading<'a>) -> Option<Rc<Structured<'a>>> {
        if self.last_nest.as_ref().is_none_or(|(last, _)| *last != op) {
            self.last_nest = reading.structured().map(|nest| (op, Rc::new(nest)));
        }
        self.last_nest.as_ref().map(|(_, nest)| nest.clone())
    }

    /// Runs `step` one definition further back, unless the chain is too long already.
    pub(super) fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth >= MAX_CHAIN {
            return None;
        }
        self.depth += 1;
        let result = stacker::maybe_grow(512 << 10, 4 << 20, || step(self));
        self.depth -= 1;
        result
    }

    pub(crate) fn literal_of(&mut self, text: &str) -> Arc<Literal> {
        let literal = self.literals.get(text);
        self.used.entry(Arc::as_ptr(&literal).addr()).or_insert(literal).clone()
    }

    pub(crate) fn dims_of(&self, text: &str) -> Option<usize> {
        self.literals.get(text).map().map(crate::affine::Map::dims)
    }

    pub(crate) fn literal(&mut self, map: &MapText) -> Option<Arc<Literal>> {
        match map {
            MapText::Literal(text) => Some(self.literal_of(text)),
            MapText::Subscripts(text) | MapText::Implied(text) => Some(self.literal_of(text)),
            MapText::Undefined(_) => None,
        }
    }
}
