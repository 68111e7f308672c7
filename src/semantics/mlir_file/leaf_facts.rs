//! What holds of a leaf wherever it is used: from the op that defines it, and from its type.

use std::rc::Rc;

use super::analysis::Analysis;
use super::blocks::loop_frame;
use super::gpu_ids;
use super::integers::{INDEX_BITS, bits};
use super::variables::Hidden;
use crate::affine::{Constraint, Expr, Range};
use crate::syntax::mlir_file::{Definition, IntegerOp, Kind, Needs, OpRef, Operator, Reading, Sign, ValueId};

/// The range of a wider type says nothing that a reader wants to see, so only intervals use it.
const MAX_TELLING_BITS: u32 = 16;

impl Analysis<'_, '_> {
    /// What is known of a leaf from the op that defines it.
    pub(super) fn facts(&mut self, variable: &Expr) -> Rc<[Constraint]> {
        if let Some(known) = self.facts.get(variable) {
            return known.clone();
        }
        self.facts.insert(variable.clone(), Rc::new([]));
        let facts: Rc<[_]> = self.deeper(|analysis| analysis.read_facts(variable)).unwrap_or_default().into();
        self.facts.insert(variable.clone(), facts.clone());
        facts
    }

    fn read_facts(&mut self, variable: &Expr) -> Option<Vec<Constraint>> {
        if let Some((hidden, _)) = self.variables.hidden_behind(variable) {
            if let Hidden::Coordinate { size, .. } = hidden {
                return Range::new(0, size).constraints_on(variable).ok();
            }
            return matches!(hidden, Hidden::Size(..))
                .then(|| vec![Constraint::non_negative(variable.clone())]);
        }
        let value = self.variables.value_behind(variable)?;
        if let Some(own) = self.variables.counted_loop(value) {
            return Some(loop_frame(self, own)?.constraints);
        }
        let mut facts = facts_of_op(self, variable, value).unwrap_or_default();
        if let Some(range) = range_of_type(self, value).filter(|range| range.end <= 1 << MAX_TELLING_BITS) {
            facts.extend(Range::new(range.start, range.end).constraints_on(variable).ok()?);
        }
        Some(facts)
    }
}

/// `-128..128` for an `i8`, and `0..256` for what `extui` makes of one.
pub(super) fn range_of_type(analysis: &Analysis, value: ValueId) -> Option<std::ops::Range<i64>> {
    let body = analysis.body;
    let width = |name: &str| if name == "i1" { Some(1) } else { bits(Some(name)) };
    let own = bits(Some(&body.type_of(value).filter(|found| !found.is_guess)?.text))?;
    if let Some(op) = body.defining_op(value)
        && let Kind::Cast(sign) = body.kind(op)
        && let Some(from) =
            body.read(op).operand_type_name(0).and_then(width).filter(|&from| from < own.min(INDEX_BITS - 1))
    {
        return Some(if sign == Sign::Unsigned { 0..1 << from } else { -1 << (from - 1)..1 << (from - 1) });
    }
    (own < INDEX_BITS).then(|| -1 << (own - 1)..1 << (own - 1))
}

fn facts_of_op(analysis: &mut Analysis, variable: &Expr, value: ValueId) -> Option<Vec<Constraint>> {
    let body = analysis.body;
    let Definition::Result { op, position } = body.value(value).definition else { return None };
    let (least, end) = match body.kind(op) {
        Kind::Processor { least } => return gpu_ids::facts(analysis, variable, op, least),
        Kind::Dim => (0, None),
        Kind::Cast(Sign::Unsigned) if range_of_type(analysis, value)?.start == 0 => (0, None),
        Kind::LoopIndex => (0, extent_of_index(analysis, op)),
        Kind::Assume => return promised(variable, &body.read(op), position),
        Kind::Binary(binary) => (0, end_of_bits(analysis, op, binary)?.map(Expr::Const)),
        _ => return None,
    };
    let upper = end.map(|end| Constraint::less(variable, end));
    [Constraint::at_least(variable, least)].into_iter().chain(upper).map(Result::ok).collect()
}

fn extent_of_index(analysis: &mut Analysis, index: OpRef) -> Option<Expr> {
    let nest = analysis.body.read(analysis.body.ancestors(index).nth(1)?).structured()?;
    analysis.extent(&nest, analysis.body.read(index).loop_number()?)
}

/// `Some` for an op that ends a chain but cannot be negative, with a number above its result if there is one: 6 for `a & 5`.
fn end_of_bits(analysis: &mut Analysis, op: OpRef, binary: IntegerOp) -> Option<Option<i64>> {
    let right = analysis.expr(*analysis.body.operands(op).get(1)?).as_const().filter(|&right| right > 0)?;
    match binary {
        IntegerOp(Operator::Mod, Needs::PowerOfTwoOrNonNegative) => Some(Some(right)),
        IntegerOp(Operator::And, _) => Some(right.checked_add(1)),
        IntegerOp(Operator::ShiftRight, Needs::NonNegative) => Some(None),
        _ => None,
    }
}

/// What `util.assume.int` says of one result. Its bounds are unsigned, so they count only with a `umax` below the sign bit.
fn promised(variable: &Expr, assume: &Reading, position: usize) -> Option<Vec<Constraint>> {
    let promises = assume.promises(position)?;
    let largest = i64::MAX >> (64 - bits(Some(assume.operand_type_name(position)?))?);
    let most = promises
        .iter()
        .map(|promise| promise.most.filter(|&most| most <= largest))
        .collect::<Option<Vec<_>>>();
    let divisor = promises.iter().map(|p| p.divisor.unwrap_or(1).max(1)).reduce(num_integer::gcd)?;
    let mut facts = Vec::new();
    if let Some(most) = &most {
        facts
            .push(Constraint::at_least(variable, promises.iter().map(|p| p.least.unwrap_or(0)).min()?).ok()?);
        facts.push(Constraint::at_most(variable, *most.iter().max()?).ok()?);
    }
    if divisor > 1 && (most.is_some() || divisor.count_ones() == 1) {
        facts.push(Constraint::equal(&variable.modulo(divisor).ok()?, 0).ok()?);
    }
    Some(facts)
}
