//! Index chains: each integer value as one expression over the leaves.
//!
//! A *leaf* is a value that no expression spells: an argument, a loop's variable, a load, or the result of an op that is not
//! proved affine. After `%a = arith.muli %i, %c32` and `%b = arith.addi %a, %j`, the chain of `%b` is `%i * 32 + %j`.

use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::gpu_ids;
use super::integers::{self, INDEX_BITS, bits, is_affine};
use super::row_major::{combined, delinearize, linearize};
use super::selects::select;
use crate::affine::{Expr, Op};
use crate::syntax::mlir_file::{
    Applied, Combine, Definition, GpuQuantity, IndexOperand, Kind, OpRef, Reading, ValueId,
};

/// From this depth on, a chain is followed without recursion.
const LONG_CHAIN: usize = 256;
/// A value whose expression would be larger than this is a leaf.
const MAX_CHAIN_NODES: usize = 1024;
/// A value whose expression has more divisions inside each other is a leaf too: every level makes each proof dearer.
const MAX_NESTED_DIVISIONS: usize = 32;

pub(super) fn nested_divisions(expr: &Expr) -> usize {
    let Expr::Binary(node) = expr else { return 0 };
    usize::from(node.op.is_division()) + nested_divisions(&node.lhs).max(nested_divisions(&node.rhs))
}

fn is_composed(kind: Kind) -> bool {
    use Kind::{Apply, Cast, Constant, Delinearize, Dim, Linearize, Metadata, Select};
    matches!(
        kind,
        Constant
            | Kind::Binary(_)
            | Cast(_)
            | Select
            | Apply(_)
            | Linearize
            | Delinearize
            | Dim
            | Metadata
            | Kind::ApplyIndexing
            | Kind::Processor { .. }
    )
}

impl Analysis<'_, '_> {
    /// The value as an expression over the leaves.
    pub(crate) fn expr(&mut self, value: ValueId) -> Expr {
        if let Some(known) = self.exprs.get(&value) {
            return known.clone();
        }
        let Definition::Result { op, position } = self.body.value(value).definition else {
            return self.launched_count(value).unwrap_or_else(|| self.variables.leaf(value));
        };
        // In broken IR a value may be defined by itself. The recursion then meets this entry, and ends.
        self.exprs.insert(value, self.variables.leaf(value));
        if self.depth >= LONG_CHAIN && !self.is_working_forwards {
            self.work_forwards_to(op);
        }
        let composed = self.deeper(|analysis| analysis.compose(op, position));
        let changes_type =
            matches!(self.body.kind(op), Kind::Cast(_) | Kind::Dim | Kind::Metadata | Kind::Processor { .. });
        let is_expressible =
            |expr: &Expr| expr.as_const().is_some() || !(changes_type || expr.has_extensions());
        let is_kept = |expr: &Expr| {
            expr.node_count() <= MAX_CHAIN_NODES
                && nested_divisions(expr) <= MAX_NESTED_DIVISIONS
                && (!self.stays_expressible || is_expressible(expr))
        };
        let expr = composed.filter(is_kept).unwrap_or(self.variables.leaf(value));
        self.variables.name_hidden(&expr, value);
        self.exprs.insert(value, expr.clone());
        expr
    }

    /// The operand behind an argument of `gpu.launch` that holds a count.
    fn launched_count(&mut self, argument: ValueId) -> Option<Expr> {
        let GpuQuantity::Count(axis) = self.body.launch_quantity(argument)? else { return None };
        let operand = self.body.read(self.body.owner(argument)?).launched_count(axis)?;
        self.deeper(|analysis| Some(analysis.expr(operand)))
    }

    /// Works out what an op's operands come from, earliest first. A long chain then has the same expression whichever of
    /// its values was asked for before.
    fn work_forwards_to(&mut self, op: OpRef) {
        self.is_working_forwards = true;
        let body = self.body;
        let operands = |op| body.operands(op).into_iter().map(|value| (value, false));
        let (mut pending, mut seen): (Vec<_>, FxHashSet<_>) = (operands(op).collect(), FxHashSet::default());
        while let Some((value, is_ready)) = pending.pop() {
            if is_ready {
                self.expr(value);
            } else if let Some(op) = body.defining_op(value).filter(|op| is_composed(body.kind(*op)))
                && !self.exprs.contains_key(&value)
                && seen.insert(value)
            {
                pending.push((value, true));
                pending.extend(operands(op));
            }
        }
        self.is_working_forwards = false;
    }

    pub(crate) fn index(&mut self, index: IndexOperand) -> Expr {
        match index {
            IndexOperand::Constant(number) => Expr::Const(number),
            IndexOperand::Value(value) => self.expr(value),
        }
    }

    pub(crate) fn indices(&mut self, indices: &[IndexOperand]) -> Vec<Expr> {
        indices.iter().map(|&index| self.index(index)).collect()
    }

    pub(super) fn exprs_of(&mut self, values: &[ValueId]) -> Vec<Expr> {
        values.iter().map(|&value| self.expr(value)).collect()
    }

    /// The results of a map with `operand` written in for each operand; `None` if they do not fit.
    fn apply_with(
        &mut self,
        applied: &Applied,
        mut operand: impl FnMut(&mut Self, ValueId) -> Expr,
    ) -> Option<Vec<Expr>> {
        let literal = self.literal(&applied.map)?;
        let map = literal.map().filter(|map| applied.fits(map.dims(), map.symbols()))?;
        let operands: Vec<Expr> = applied.operands.iter().map(|&value| operand(self, value)).collect();
        let (dims, symbols) = operands.split_at(map.dims());
        map.results().iter().map(|result| result.substitute(dims, symbols).ok()).collect()
    }

    pub(crate) fn apply(&mut self, applied: &Applied) -> Option<Vec<Expr>> {
        self.apply_with(applied, Self::expr)
    }

    /// As [`Analysis::apply`], with the operands as leaves.
    pub(crate) fn apply_as_written(&mut self, applied: &Applied) -> Option<Vec<Expr>> {
        self.apply_with(applied, |analysis, value| analysis.variables.leaf(value))
    }

    fn compose(&mut self, op: OpRef, position: usize) -> Option<Expr> {
        use Kind::{Apply, Cast, Constant, Delinearize, Dim, Linearize, Metadata, Select};
        let kind = Some(self.body.kind(op)).filter(|kind| is_composed(*kind))?;
        let (reading, region) = (self.body.read(op), self.body.parent_region(op));
        match (kind, &reading.operands[..]) {
            (Constant, _) => {
                let unused = INDEX_BITS - bits(reading.result_type_name())?;
                Some(Expr::Const((reading.constant()? << unused) >> unused))
            }
            (Kind::Binary(binary), &[a, b]) => integers::binary(self, binary, [a, b], &reading, region),
            (Cast(sign), &[source]) => integers::cast(self, sign, source, &reading, region),
            (Select, &[condition, a, b]) => {
                bits(reading.result_type_name()).and_then(|_| select(self, [condition, a, b], region))
            }
            (Kind::Processor { .. }, _) => gpu_ids::composed(self, op),
            (Kind::ApplyIndexing, _) => self.apply(&reading.xla_map()?)?.into_iter().nth(position),
            (Apply(combine), _) => {
                let results = self.apply(&reading.applied()?)?;
                match combine {
                    Combine::Only => <[Expr; 1]>::try_from(results).ok().map(|[only]| only),
                    Combine::Min => combined(Op::Min, results),
                    Combine::Max => combined(Op::Max, results),
                }
            }
            (Linearize | Delinearize, _) if reading.shaped_types().next().is_none() => {
                self.reindex(&reading, position, self.body.results(op).len()).filter(is_affine)
            }
            (Dim, &[buffer, dim]) => {
                let dim = usize::try_from(self.expr(dim).as_const()?).ok()?;
                self.size(buffer, &reading.source_and_result().0?, dim)
            }
            (Metadata, &[buffer]) => self.metadata(buffer, &reading.source_and_result().0?, position),
            _ => None,
        }
    }

    fn reindex(&mut self, reading: &Reading, position: usize, results: usize) -> Option<Expr> {
        let (values, basis) = reading.basis()?;
        let (values, basis) = (self.exprs_of(values), self.indices(&basis));
        let rank = if reading.kind == Kind::Linearize { values.len() } else { results };
        // The outermost size is only a promise, and may be left out.
        let outer = (basis.len() + 1).checked_sub(rank).filter(|&outer| outer <= 1 && rank > 0)?;
        match reading.kind {
            Kind::Linearize => linearize(&values, &basis[outer..]),
            _ => delinearize(values.first()?, &basis[outer..])?.into_iter().nth(position),
        }
    }
}
