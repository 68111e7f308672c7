//! Index chains: each integer value as one expression over the leaves.

use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::row_major::{combined, delinearize, linearize};
use crate::affine::{Constraint, Expr, Op};
use crate::syntax::mlir_file::{
    Applied, Combine, Definition, IndexOperand, IntegerOp, Kind, Needs, OpRef, Operator, Reading, RegionRef,
    Sign, ValueId,
};

/// From this depth on, a chain is followed without recursion.
const LONG_CHAIN: usize = 256;
/// A value whose expression would be larger than this is a leaf.
const MAX_CHAIN_NODES: usize = 1024;
/// So is one with more divisions inside each other: every level makes each proof dearer.
const MAX_NESTED_DIVISIONS: usize = 32;
/// `index` is taken to be this wide, and arithmetic of this width not to overflow.
const INDEX_BITS: u32 = 64;
/// Unless it has a factor this large, which is no stride but a hash's multiplier or a shift that drops bits.
const LEAST_WRAPPING_FACTOR: u64 = 1 << 32;

/// The width of `index` or `iN`. The ops of the `index` dialect write no type.
pub(super) fn bits(type_name: Option<&str>) -> Option<u32> {
    match type_name {
        None | Some("index") => Some(INDEX_BITS),
        Some(name) => name.strip_prefix('i')?.parse().ok().filter(|bits| (2..=INDEX_BITS).contains(bits)),
    }
}

pub(super) fn nested_divisions(expr: &Expr) -> usize {
    let Expr::Binary(node) = expr else { return 0 };
    usize::from(node.op.is_division()) + nested_divisions(&node.lhs).max(nested_divisions(&node.rhs))
}

/// Whether no two loops are multiplied, and no divisor depends on one.
fn is_affine(expr: &Expr) -> bool {
    let mut holds = true;
    expr.walk(&mut |part| {
        if let Expr::Binary(node) = part {
            holds &=
                !node.rhs.has_dims() || !(node.op.is_division() || node.op == Op::Mul && node.lhs.has_dims());
        }
    });
    holds
}

fn has_wrapping_factor(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        found |= part
            .as_op_const(Op::Mul)
            .is_some_and(|(_, factor)| factor.unsigned_abs() >= LEAST_WRAPPING_FACTOR);
    });
    found
}

fn is_composed(kind: Kind) -> bool {
    use Kind::{Apply, Cast, Constant, Delinearize, Dim, Linearize, Metadata, Select};
    matches!(
        kind,
        Constant | Kind::Binary(_) | Cast(_) | Select | Apply(_) | Linearize | Delinearize | Dim | Metadata
    )
}

impl Analysis<'_, '_> {
    /// The value as an expression over the leaves.
    pub(crate) fn expr(&mut self, value: ValueId) -> Expr {
        if let Some(known) = self.exprs.get(&value) {
            return known.clone();
        }
        let Definition::Result { op, position } = self.body.value(value).definition else {
            return self.variables.leaf(value);
        };
        // A value that is defined by itself meets this entry.
        self.exprs.insert(value, self.variables.leaf(value));
        if self.depth >= LONG_CHAIN && !self.is_working_forwards {
            self.work_forwards_to(op);
        }
        let composed = self.deeper(|analysis| analysis.compose(op, position));
        let changes_type = matches!(self.body.kind(op), Kind::Cast(_) | Kind::Dim | Kind::Metadata);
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
            (Kind::Binary(binary), &[a, b]) => self.binary(binary, [a, b], &reading, region),
            (Cast(sign), &[source]) => self.cast(sign, source, &reading, region),
            (Select, &[condition, a, b]) => {
                bits(reading.result_type_name()).and(self.select(condition, [a, b]))
            }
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

    fn binary(
        &mut self,
        IntegerOp(operator, needs): IntegerOp,
        operands: [ValueId; 2],
        reading: &Reading,
        region: Option<RegionRef>,
    ) -> Option<Expr> {
        let bits = bits(reading.result_type_name())?;
        let [a, b] = operands.map(|operand| self.expr(operand));
        let divides =
            matches!(operator, Operator::FloorDiv | Operator::CeilDiv | Operator::Mod | Operator::AlignUp);
        if divides && !self.is_at_least(&b, 1, region) {
            return None;
        }
        let is_power_of_two = b.as_const().is_some_and(|divisor| divisor.count_ones() == 1);
        let is_met = match needs {
            Needs::Nothing => true,
            Needs::PowerOfTwoOrNonNegative if is_power_of_two => true,
            _ => self.is_at_least(&a, 0, region) && self.is_at_least(&b, 0, region),
        };
        let power = || b.as_const().filter(|&n| (0..i64::from(bits) - 1).contains(&n)).map(|n| 1_i64 << n);
        let result = match operator {
            _ if !is_met => return None,
            Operator::Add => a.plus(b),
            Operator::Sub => a.minus(b),
            Operator::Mul => Expr::affine(Op::Mul, a, b),
            Operator::FloorDiv => Expr::affine(Op::FloorDiv, a, b),
            Operator::CeilDiv => Expr::affine(Op::CeilDiv, a, b),
            Operator::Mod => Expr::affine(Op::Mod, a, b),
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
            Operator::ShiftLeft => a.times(power()?),
            Operator::ShiftRight => a.floordiv(power()?),
            Operator::AlignUp => a.ceildiv(&b).and_then(|n| n.times(&b)).ok().filter(is_affine).map(Ok)?,
            Operator::And => return masked(&a, &b).or_else(|| masked(&b, &a)),
            Operator::Or if self.share_no_bit(&a, &b) || self.share_no_bit(&b, &a) => a.plus(b),
            Operator::Or => return None,
        };
        let grows = matches!(
            operator,
            Operator::Add | Operator::Sub | Operator::Mul | Operator::ShiftLeft | Operator::AlignUp
        );
        let is_promised = reading.rest().words().iter().any(|word| word.text == "nsw");
        result.ok().filter(|result| !grows || is_promised || self.fits(result, bits))
    }

    /// Whether `low` lies below the lowest bit that `high` can have.
    fn share_no_bit(&mut self, high: &Expr, low: &Expr) -> bool {
        let lowest_bit = 1_i64 << high.known_divisor().trailing_zeros().min(62);
        self.lies_within(low, 0, lowest_bit - 1)
    }

    fn fits(&mut self, expr: &Expr, bits: u32) -> bool {
        let unused = INDEX_BITS - bits;
        unused == 0 && !has_wrapping_factor(expr)
            || self.lies_within(expr, i64::MIN >> unused, i64::MAX >> unused)
    }

    fn cast(
        &mut self,
        sign: Sign,
        source: ValueId,
        reading: &Reading,
        region: Option<RegionRef>,
    ) -> Option<Expr> {
        let (from, to) =
            (bits(Some(reading.operand_type_name(0)?))?, bits(Some(reading.result_type_name()?))?);
        let expr = self.expr(source);
        let is_kept = if to <= from {
            to == from || self.fits(&expr, to)
        } else {
            sign == Sign::Signed || self.is_at_least(&expr, 0, region)
        };
        is_kept.then_some(expr)
    }

    /// `select(a < b, a, b)` is how a `min` was written before there was an op for it.
    fn select(&mut self, condition: ValueId, choices: [ValueId; 2]) -> Option<Expr> {
        let [a, b] = choices.map(|choice| self.expr(choice));
        let [test] = <[Constraint; 1]>::try_from(self.condition(condition)?).ok()?;
        let is = |low: &Expr, high: &Expr| {
            [Constraint::less(low, high), Constraint::at_most(low, high)].contains(&Ok(test.clone()))
        };
        match (is(&a, &b), is(&b, &a)) {
            (true, _) => a.min(b).ok(),
            (_, true) => a.max(b).ok(),
            _ => None,
        }
    }

    /// The constraints that hold exactly where an `i1` is true.
    pub(super) fn condition(&mut self, value: ValueId) -> Option<Vec<Constraint>> {
        self.condition_within(value, &mut 64)
    }

    fn condition_within(&mut self, value: ValueId, steps: &mut usize) -> Option<Vec<Constraint>> {
        *steps = steps.checked_sub(1)?;
        let op = self.body.defining_op(value)?;
        let &[a, b] = &self.body.operands(op)[..] else { return None };
        match self.body.kind(op) {
            Kind::Compare => self.comparison(op, [a, b]).map(|constraint| vec![constraint]),
            Kind::Binary(IntegerOp(Operator::And, _)) => {
                Some([self.condition_within(a, steps)?, self.condition_within(b, steps)?].concat())
            }
            Kind::Binary(IntegerOp(Operator::Or, _)) => {
                let (a, b) = (self.condition_within(a, steps)?, self.condition_within(b, steps)?);
                Some(vec![Constraint::all(&a).ok()?.or(&Constraint::all(&b).ok()?).ok()?])
            }
            _ => None,
        }
    }

    fn comparison(&mut self, op: OpRef, operands: [ValueId; 2]) -> Option<Constraint> {
        let (reading, region) = (self.body.read(op), self.body.parent_region(op));
        bits(reading.operand_type_name(0))?;
        let ([a, b], predicate) = (operands.map(|operand| self.expr(operand)), reading.predicate()?);
        if predicate.starts_with('u') && !(self.is_at_least(&a, 0, region) && self.is_at_least(&b, 0, region))
        {
            return None;
        }
        match predicate.trim_start_matches(['s', 'u']) {
            "eq" => Constraint::equal(&a, b).ok(),
            "ne" => Constraint::equal(&a, b).and_then(|equal| equal.negated()).ok(),
            "lt" => Constraint::less(&a, b).ok(),
            "le" => Constraint::at_most(&a, b).ok(),
            "gt" => Constraint::less(&b, a).ok(),
            "ge" => Constraint::at_least(&a, b).ok(),
            _ => None,
        }
    }
}

/// `value & mask`, where the bits of the mask are in one run.
fn masked(value: &Expr, mask: &Expr) -> Option<Expr> {
    let mask = mask.as_const().filter(|&mask| mask != 0 && mask != i64::MIN)?;
    let unit = 1_i64 << mask.trailing_zeros();
    let run = (mask / unit).checked_add(1)?;
    let kept = match run {
        0 => value.floordiv(unit),
        _ if run > 0 && run.count_ones() == 1 => value.floordiv(unit).and_then(|high| high.modulo(run)),
        _ => return None,
    };
    kept.and_then(|kept| kept.times(unit)).ok()
}
