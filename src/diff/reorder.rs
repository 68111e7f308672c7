//! Normal forms of terms in which the order of a sum, a product, a `min` or a `max` no longer shows.
//!
//! `(a + b) + (a - 3)` and `(2 * a - 3) + b` both become the sum `{a: 2, b: 1, 1: -3}`. That is exact for integers,
//! which wrap. Float sums and products are reordered only on request, since that changes how they are rounded.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::operation::{Arithmetic, Operation};
use super::scalar::from_float;
use super::terms::{Head, TermId, TermIds, TermTable};
use crate::solve::with_stack;

/// How many terms may be looked at in all.
const MOST_STEPS: usize = 10_000_000;
/// Recursion follows a chain of different operations, such as the steps of a recurrence, this far.
const DEEPEST_CHAIN: usize = 100_000;

pub(super) struct Reordering<'t> {
    terms: &'t mut TermTable,
    reorders_floats: bool,
    normal: FxHashMap<TermId, TermId>,
    steps: usize,
}

/// How often each term occurs in a sum or a product. In a float sum, added and subtracted ones are counted apart,
/// since `x - x` is not 0 for an infinite `x`.
type Counts = BTreeMap<(TermId, bool), i64>;

impl<'t> Reordering<'t> {
    pub(super) fn new(terms: &'t mut TermTable, reorders_floats: bool) -> Reordering<'t> {
        Reordering { terms, reorders_floats, normal: FxHashMap::default(), steps: 0 }
    }

    pub(super) fn are_equal(&mut self, a: TermId, b: TermId) -> bool {
        a == b || self.normal_form(a, 0).is_some_and(|a| self.normal_form(b, 0) == Some(a))
    }

    /// The operation that is repeated in a sum or product of which this is a part.
    fn family(&self, id: TermId) -> Option<Operation> {
        use Arithmetic::*;
        let term = self.terms.get(id);
        let Head::Apply(operation) = term.head else { return None };
        let operation = self.terms.operation(operation);
        let function = match operation.function {
            Mul | ShiftLeft if self.factor(id).is_some() => Add,
            Add | Sub => Add,
            FloatAdd | FloatSub | FloatNeg | Fma if self.reorders_floats => FloatAdd,
            FloatMul if self.reorders_floats => FloatMul,
            Mul | And | Or | Xor | Min(_) | Max(_) | FloatMin { .. } | FloatMax { .. } => operation.function,
            _ => return None,
        };
        Some(Operation { function, ..operation.clone() })
    }

    /// The constant of `x * 5`, or 8 for `x << 3`.
    fn factor(&self, id: TermId) -> Option<i64> {
        let term = self.terms.get(id);
        let Head::Apply(operation) = term.head else { return None };
        let (operation, constant) =
            (self.terms.operation(operation), self.terms.as_constant(*term.operands.get(1)?)?);
        if operation.function == Arithmetic::Mul {
            Some(constant)
        } else {
            operation.evaluate(&[1, constant]).ok()
        }
    }

    fn normal_form(&mut self, id: TermId, depth: usize) -> Option<TermId> {
        if let Some(known) = self.normal.get(&id) {
            return Some(*known);
        }
        if depth > DEEPEST_CHAIN || self.steps > MOST_STEPS {
            return None;
        }
        let normal = with_stack(|| match self.family(id) {
            Some(family) => self.flattened(id, &family, depth + 1),
            None => {
                let term = self.terms.get(id).clone();
                let operands = term.operands.iter().map(|operand| self.normal_form(*operand, depth + 1));
                let operands: TermIds = operands.collect::<Option<_>>()?;
                Some(match term.head {
                    Head::Apply(operation) => {
                        self.terms.apply(&self.terms.operation(operation).clone(), operands)
                    }
                    head => self.terms.intern(head, &operands),
                })
            }
        })?;
        self.normal.insert(id, normal);
        Some(normal)
    }

    /// The operands of a sum or product, with those of the sums or products inside it.
    fn members(&mut self, root: TermId, family: &Operation) -> Option<Counts> {
        let (mut pending, mut members) = (Counts::from([((root, false), 1)]), Counts::new());
        // From the highest id down, so that a shared part is opened once, after all its uses are counted.
        while let Some(((id, is_negated), count)) = pending.pop_last() {
            self.steps += 1;
            let term = self.terms.get(id).clone();
            let (Head::Apply(own), true) = (term.head, self.family(id).as_ref() == Some(family)) else {
                members.insert((id, is_negated), count);
                continue;
            };
            let own = self.terms.operation(own).clone();
            let parts = match (own.function, &term.operands[..]) {
                (Arithmetic::Sub, &[a, b]) => vec![(a, false, 1), (b, false, -1)],
                (Arithmetic::FloatSub, &[a, b]) => vec![(a, false, 1), (b, true, 1)],
                (Arithmetic::FloatNeg, &[a]) => vec![(a, true, 1)],
                (Arithmetic::Fma, &[a, b, c]) => {
                    let product = Operation { function: Arithmetic::FloatMul, ..own };
                    vec![(self.terms.apply(&product, [a, b][..].into()), false, 1), (c, false, 1)]
                }
                (Arithmetic::Mul | Arithmetic::ShiftLeft, &[a, _]) if family.function == Arithmetic::Add => {
                    vec![(a, false, self.factor(id)?)]
                }
                (_, operands) => operands.iter().map(|operand| (*operand, false, 1)).collect(),
            };
            for (part, negates, factor) in parts {
                let total = pending.entry((part, is_negated != negates)).or_default();
                *total = added(family, *total, count.wrapping_mul(factor))?;
            }
        }
        Some(members)
    }

    fn flattened(&mut self, root: TermId, family: &Operation, depth: usize) -> Option<TermId> {
        let mut counts = Counts::new();
        let mut constant: Option<i64> = None;
        for ((member, is_negated), count) in self.members(root, family)? {
            let member = self.normal_form(member, depth)?;
            let value =
                self.terms.as_constant(member).and_then(|own| repeated(family, own, is_negated, count));
            match (value, constant) {
                (Some(value), None) => constant = Some(value),
                (Some(value), Some(others)) => constant = Some(family.evaluate(&[others, value]).ok()?),
                (None, _) => {
                    let total = counts.entry((member, is_negated)).or_default();
                    *total = added(family, *total, count)?;
                }
            }
        }
        counts.retain(|_, count| *count != 0);
        // A reduction that is split in parts starts each from 0.0, which can change only the sign of a zero.
        let is_zero = |own| family.function == Arithmetic::FloatAdd && own == from_float(0.0);
        if let Some(constant) =
            constant.filter(|own| counts.is_empty() || !(family.is_neutral(*own) || is_zero(*own)))
        {
            counts.insert((self.terms.constant(constant), false), 1);
        }
        match counts.iter().at_most_one() {
            Ok(None) => return Some(self.terms.constant(0)),
            Ok(Some((&(only, false), 1))) => return Some(only),
            _ => {}
        }
        let signed = |is_negated, count: i64| if is_negated { -count } else { count };
        let pairs = counts.iter().map(|(&(id, sign), &count)| [id, self.terms.constant(signed(sign, count))]);
        let operands = pairs.flatten().collect_vec();
        let head = Head::Sum(self.terms.operation_id(family));
        Some(self.terms.intern(head, &operands))
    }
}

/// The sum of two counts, as far as it matters: `max(x, x)` is `x`, and `x ^ x` is 0.
fn added(family: &Operation, a: i64, b: i64) -> Option<i64> {
    match family.function {
        Arithmetic::Add => Some(family.to.wrap(a.wrapping_add(b))),
        Arithmetic::Xor => Some((a ^ b) & 1),
        Arithmetic::Mul | Arithmetic::FloatAdd | Arithmetic::FloatMul => a.checked_add(b),
        _ => Some(1),
    }
}

/// What `count` copies of a constant come to, if that is simple.
fn repeated(family: &Operation, constant: i64, is_negated: bool, count: i64) -> Option<i64> {
    let scaled = |function, by| Operation { function, ..family.clone() }.evaluate(&[constant, by]).ok();
    match family.function {
        Arithmetic::Add => scaled(Arithmetic::Mul, count),
        Arithmetic::FloatAdd => {
            scaled(Arithmetic::FloatMul, family.to.number(if is_negated { -count } else { count }, 1))
        }
        _ => (count == 1).then_some(constant),
    }
}
