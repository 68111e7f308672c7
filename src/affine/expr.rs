//! The expression tree.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_integer::Integer;

use super::{Error, MAX_DEPTH, MAX_NODES, Result, fold};
use crate::hash::portable_hash;

/// A locally folded expression. Cloning shares the tree, and `==` compares structure.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Expr {
    /// An integer.
    Const(i64),
    /// The dim at this position.
    Dim(u32),
    /// The symbol at this position.
    Symbol(u32),
    /// A named unknown.
    Param(Param),
    /// An operator with its operands.
    Binary(Shared),
}

/// A node that can be read and never changed, so that what is cached in it stays true.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Shared(Arc<Binary>);

impl std::ops::Deref for Shared {
    type Target = Binary;

    fn deref(&self) -> &Binary {
        &self.0
    }
}

/// An unknown integer that is fixed for a whole question, identified by its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Param(Arc<ParamData>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct ParamData {
    name: String,
    is_size: bool,
}

/// Hashes order the terms of a printed bound, which should depend on names alone.
impl Hash for ParamData {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Param {
    /// A size, which is at least 1.
    pub fn new(name: impl Into<String>) -> Param {
        Param(Arc::new(ParamData { name: name.into(), is_size: true }))
    }

    /// An integer of any sign, such as where a buffer starts.
    pub(crate) fn signed(name: impl Into<String>) -> Param {
        Param(Arc::new(ParamData { name: name.into(), is_size: false }))
    }

    /// The name that it prints under.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn is_size(&self) -> bool {
        self.0.is_size
    }
}

/// As in MLIR there is no subtraction: `a - b` is `a + b * -1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Op {
    /// `a + b`.
    Add,
    /// `a * b`.
    Mul,
    /// The quotient, rounded down.
    FloorDiv,
    /// The quotient, rounded up.
    CeilDiv,
    /// The remainder of `FloorDiv`, which is never negative.
    Mod,
    /// The lesser operand.
    Min,
    /// The greater operand.
    Max,
    /// On two's complement of unlimited width.
    Xor,
}

impl Op {
    /// Whether it is `floordiv`, `ceildiv` or `mod`, which need a positive right operand.
    pub fn is_division(self) -> bool {
        matches!(self, Op::FloorDiv | Op::CeilDiv | Op::Mod)
    }

    /// Whether MLIR lacks it. These are written as calls.
    pub fn is_extension(self) -> bool {
        matches!(self, Op::Min | Op::Max | Op::Xor)
    }

    /// How it is written: `+`, `floordiv`, `min`.
    pub fn name(self) -> &'static str {
        match self {
            Op::Add => "+",
            Op::Mul => "*",
            Op::FloorDiv => "floordiv",
            Op::CeilDiv => "ceildiv",
            Op::Mod => "mod",
            Op::Min => "min",
            Op::Max => "max",
            Op::Xor => "xor",
        }
    }
}

/// An inner node. A constant divisor is at least 1.
#[derive(Eq)]
pub struct Binary {
    /// The operator.
    pub op: Op,
    /// The left operand.
    pub lhs: Expr,
    /// The right operand.
    pub rhs: Expr,
    summary: Summary,
}

/// What is known of a whole subtree without walking it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Summary {
    hash: u64,
    divisor: u64,
    nodes: u32,
    depth: u16,
    /// One more than the highest position that occurs.
    dims: u16,
    symbols: u16,
    has_params: bool,
    has_extensions: bool,
    has_variable_divisor: bool,
}

impl PartialEq for Binary {
    fn eq(&self, other: &Binary) -> bool {
        self.summary.hash == other.summary.hash
            && (self.op, &self.lhs, &self.rhs) == (other.op, &other.lhs, &other.rhs)
    }
}

impl Hash for Binary {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.summary.hash);
    }
}

/// How much an expression or map asks of its reader, as printed. A lower cost is simpler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    /// How often `floordiv`, `ceildiv` and `mod` occur.
    pub divisions: usize,
    /// Divisions included.
    pub operators: usize,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), |a, b| Cost {
            divisions: a.divisions + b.divisions,
            operators: a.operators + b.operators,
        })
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::Const(value)
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Expr {
        expr.clone()
    }
}

impl Expr {
    /// `d0` for position 0.
    pub fn dim(position: usize) -> Expr {
        Expr::Dim(position.try_into().unwrap_or(u32::MAX))
    }

    /// `s0` for position 0.
    pub fn symbol(position: usize) -> Expr {
        Expr::Symbol(position.try_into().unwrap_or(u32::MAX))
    }

    /// `lhs op rhs`, folded. Any product and any divisor is allowed: the prover is sound on them.
    pub fn binary(op: Op, lhs: Expr, rhs: Expr) -> Result<Expr> {
        fold::binary(op, lhs, rhs)
    }

    /// As [`Expr::binary`], but refuses what MLIR's parser refuses.
    pub fn affine(op: Op, lhs: Expr, rhs: Expr) -> Result<Expr> {
        match op {
            Op::Mul if lhs.has_dims() && rhs.has_dims() => Err(Error::ProductOfDims),
            _ if op.is_division() && rhs.has_dims() => Err(Error::DimInDivisor),
            _ => Expr::binary(op, lhs, rhs),
        }
    }

    /// `self + rhs`, folded.
    pub fn plus(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::Add, self.clone(), rhs.into())
    }

    /// `self - rhs`, folded.
    pub fn minus(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        match (self, rhs.into()) {
            (Expr::Const(a), Expr::Const(b)) => a.checked_sub(b).map(Expr::Const).ok_or(Error::Overflow),
            (_, rhs) => self.plus(rhs.negated()?),
        }
    }

    /// `-self`, folded.
    pub fn negated(&self) -> Result<Expr> {
        self.times(-1)
    }

    /// `self * rhs`, folded.
    pub fn times(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::Mul, self.clone(), rhs.into())
    }

    /// `self floordiv rhs`, folded.
    pub fn floordiv(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::FloorDiv, self.clone(), rhs.into())
    }

    /// `self ceildiv rhs`, folded.
    pub fn ceildiv(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::CeilDiv, self.clone(), rhs.into())
    }

    /// `self mod rhs`, folded.
    pub fn modulo(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::Mod, self.clone(), rhs.into())
    }

    /// `min(self, rhs)`, folded.
    pub fn min(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::Min, self.clone(), rhs.into())
    }

    /// `max(self, rhs)`, folded.
    pub fn max(&self, rhs: impl Into<Expr>) -> Result<Expr> {
        Expr::binary(Op::Max, self.clone(), rhs.into())
    }

    /// The node as it stands. This is the one place that makes nodes, so the limits hold everywhere.
    pub(super) fn node(op: Op, lhs: Expr, rhs: Expr) -> Result<Expr> {
        let (left, right) = (lhs.summary(), rhs.summary());
        let summary = Summary {
            hash: portable_hash((op, left.hash, right.hash)),
            divisor: known_divisor(op, left.divisor, &rhs, right.divisor),
            nodes: left.nodes + right.nodes + 1,
            depth: left.depth.max(right.depth) + 1,
            dims: left.dims.max(right.dims),
            symbols: left.symbols.max(right.symbols),
            has_params: left.has_params || right.has_params,
            has_extensions: left.has_extensions || right.has_extensions || op.is_extension(),
            has_variable_divisor: left.has_variable_divisor
                || right.has_variable_divisor
                || (op.is_division() && rhs.as_const().is_none()),
        };
        if usize::from(summary.depth) > MAX_DEPTH {
            return Err(Error::Limit { what: "levels in an expression", most: MAX_DEPTH });
        }
        if summary.nodes as usize > MAX_NODES {
            return Err(Error::Limit { what: "nodes in an expression", most: MAX_NODES });
        }
        Ok(Expr::Binary(Shared(Arc::new(Binary { op, lhs, rhs, summary }))))
    }

    #[inline]
    fn summary(&self) -> Summary {
        let count = |position: &u32| u16::try_from(*position).unwrap_or(u16::MAX).saturating_add(1);
        let leaf = || Summary {
            hash: portable_hash(self),
            divisor: 1,
            nodes: 1,
            depth: 1,
            dims: 0,
            symbols: 0,
            has_params: false,
            has_extensions: false,
            has_variable_divisor: false,
        };
        match self {
            Expr::Binary(node) => node.summary,
            Expr::Const(value) => Summary { divisor: value.unsigned_abs(), ..leaf() },
            Expr::Dim(position) => Summary { dims: count(position), ..leaf() },
            Expr::Symbol(position) => Summary { symbols: count(position), ..leaf() },
            Expr::Param(_) => Summary { has_params: true, ..leaf() },
        }
    }

    /// The value, if this is a constant as it stands.
    pub fn as_const(&self) -> Option<i64> {
        if let Expr::Const(value) = self { Some(*value) } else { None }
    }

    /// The position, if this is a bare dim.
    pub fn as_dim(&self) -> Option<usize> {
        if let Expr::Dim(position) = self { Some(*position as usize) } else { None }
    }

    /// The operands, if this is a node of that operator.
    pub fn as_op(&self, op: Op) -> Option<(&Expr, &Expr)> {
        match self {
            Expr::Binary(node) if node.op == op => Some((&node.lhs, &node.rhs)),
            _ => None,
        }
    }

    /// The operands of `x op constant`.
    pub(crate) fn as_op_const(&self, op: Op) -> Option<(&Expr, i64)> {
        self.as_op(op).and_then(|(lhs, rhs)| Some((lhs, rhs.as_const()?)))
    }

    /// One more than the highest position of a dim in it.
    pub fn dims_needed(&self) -> usize {
        self.summary().dims.into()
    }

    /// One more than the highest position of a symbol in it.
    pub fn symbols_needed(&self) -> usize {
        self.summary().symbols.into()
    }

    /// Whether a dim occurs in it.
    pub fn has_dims(&self) -> bool {
        self.dims_needed() > 0
    }

    /// Whether it is made of constants and params alone.
    pub fn is_fixed(&self) -> bool {
        !self.has_dims() && self.symbols_needed() == 0
    }

    /// Whether a param occurs in it.
    pub fn has_params(&self) -> bool {
        self.summary().has_params
    }

    /// Whether it holds `min`, `max` or `xor`.
    pub fn has_extensions(&self) -> bool {
        self.summary().has_extensions
    }

    /// Whether it can be undefined.
    pub(crate) fn has_variable_divisor(&self) -> bool {
        self.summary().has_variable_divisor
    }

    pub(crate) fn node_count(&self) -> usize {
        self.summary().nodes as usize
    }

    /// A number that divides every value, by MLIR's rules; 0 for the constant 0.
    pub fn known_divisor(&self) -> u64 {
        self.summary().divisor
    }

    /// Counts the operators as they print: `a - b` has one.
    pub fn cost(&self) -> Cost {
        let Expr::Binary(node) = self else { return Cost::default() };
        let subtracted = node.rhs.as_op_const(Op::Mul).filter(|(_, k)| node.op == Op::Add && *k == -1);
        let rhs = subtracted.map_or(&node.rhs, |(operand, _)| operand);
        let own = Cost { divisions: node.op.is_division().into(), operators: 1 };
        [own, node.lhs.cost(), rhs.cost()].into_iter().sum()
    }

    /// Visits the left operand, the right one, then the node.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        if let Expr::Binary(node) = self {
            node.lhs.walk(visit);
            node.rhs.walk(visit);
        }
        visit(self);
    }

    /// Whether `part` is this tree or a subtree of it.
    pub fn contains(&self, part: &Expr) -> bool {
        self == part
            || matches!(self, Expr::Binary(node) if node.lhs.contains(part) || node.rhs.contains(part))
    }

    /// The terms of a sum, from the left; anything else is its own one term.
    pub(crate) fn terms(&self) -> Vec<&Expr> {
        let (mut terms, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            match expr.as_op(Op::Add) {
                Some((lhs, rhs)) => pending.extend([rhs, lhs]),
                None => terms.push(expr),
            }
        }
        terms
    }

    /// Replaces the outermost subtrees for which `replacement` has an answer, and refolds above them.
    pub fn rewrite(&self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Result<Expr> {
        if let Some(replaced) = replacement(self) {
            return Ok(replaced);
        }
        let Expr::Binary(node) = self else { return Ok(self.clone()) };
        let (lhs, rhs) = (node.lhs.rewrite(replacement)?, node.rhs.rewrite(replacement)?);
        if lhs == node.lhs && rhs == node.rhs { Ok(self.clone()) } else { Expr::binary(node.op, lhs, rhs) }
    }

    /// Substitutes by position, all at once. A short list leaves later positions alone.
    pub fn substitute(&self, dims: &[Expr], symbols: &[Expr]) -> Result<Expr> {
        self.rewrite(&mut |expr| match expr {
            Expr::Dim(position) => dims.get(*position as usize).cloned(),
            Expr::Symbol(position) => symbols.get(*position as usize).cloned(),
            _ => None,
        })
    }
}

fn known_divisor(op: Op, left: u64, rhs: &Expr, right: u64) -> u64 {
    match op {
        // Either factor's divisor still holds when their product is too large.
        Op::Mul => left.checked_mul(right).unwrap_or(left.max(right)),
        Op::Add | Op::Mod | Op::Min | Op::Max => left.gcd(&right),
        Op::FloorDiv | Op::CeilDiv if rhs.as_const().is_some() && right > 0 && left.is_multiple_of(right) => {
            left / right
        }
        Op::FloorDiv | Op::CeilDiv | Op::Xor => 1,
    }
}
