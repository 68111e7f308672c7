//! From expressions to sums of parities.

use std::ops::Range;

use super::matrix::{MOST_BITS, WIDEST};
use super::parity::{ParitySum, Summand};
use crate::affine::{Expr, Op};
use crate::solve::budget::{Answer, with_stack};
use crate::solve::canonical::Interval;
use crate::solve::question::{Question, Values};

/// Swizzles of a variable with no bound seldom look at more of its bits.
const MOST_BITS_OF_AN_OPEN_VARIABLE: u32 = 32;

/// Gives each variable of a question some bits of one word, the first variable lowest.
///
/// A variable in `0..100` gets 7 bits. One that can be negative, or has no bound, gets some low bits and a
/// [`Summand::Above`]. So a sum is right on a box that holds the domain, and may hold more.
pub struct BitReader<'q, 'a> {
    question: &'q Question<'a>,
    fields: Vec<Range<u32>>,
}

impl<'q, 'a> BitReader<'q, 'a> {
    /// `None` if the variables have too many bits.
    pub fn new(question: &'q Question<'a>) -> Option<BitReader<'q, 'a>> {
        let widths = (0..question.terms.variables).map(|id| width(question.terms.atom_range(id)));
        let spare = MOST_BITS.checked_sub(widths.clone().flatten().sum())?;
        let open = widths.clone().filter(Option::is_none).count().max(1) as u32;
        let widths: Vec<u32> =
            widths.map(|width| width.unwrap_or(MOST_BITS_OF_AN_OPEN_VARIABLE.min(spare / open))).collect();
        Some(BitReader { question, fields: super::matrix::positions(&widths).collect() })
    }

    pub fn widths(&self) -> Vec<u32> {
        self.fields.iter().map(|field| field.len() as u32).collect()
    }

    /// Whether every setting of the bits is a point of the domain, and there is no other.
    pub fn is_exact(&self) -> bool {
        let terms = &self.question.terms;
        let fills = |(id, field): (usize, &Range<u32>)| {
            terms.atom_range(id) == Interval::between(0, (1 << field.len()) - 1)
        };
        terms.facts.is_empty() && self.fields.iter().enumerate().all(fills)
    }

    /// `None` if some operation in it needs a carry.
    pub fn read(&self, expr: &Expr) -> Answer<Option<ParitySum>> {
        let node = match expr {
            Expr::Binary(node) => node,
            Expr::Const(value) => return Ok(Some(ParitySum::constant((*value).into()))),
            leaf => return Ok(self.question.variable(leaf).map(|id| self.variable(id))),
        };
        let Some(a) = with_stack(|| self.read(&node.lhs))? else { return Ok(None) };
        let Some(b) = with_stack(|| self.read(&node.rhs))? else { return Ok(None) };
        let terms = a.terms.len() + b.terms.len();
        self.question.terms.budget.spend(4 + if node.op == Op::Xor { terms * terms / 4 } else { terms })?;
        Ok(apply(node.op, a, b))
    }

    fn variable(&self, id: usize) -> ParitySum {
        let field = self.fields[id].clone();
        let bits = (0..).zip(field.clone()).map(|(place, bit)| (Summand::Parity(1 << bit), 1 << place));
        let is_open = width(self.question.terms.atom_range(id)).is_none();
        ParitySum {
            terms: bits.chain(is_open.then_some((Summand::Above(id), 1 << field.len()))).collect(),
            constant: 0,
        }
    }

    /// The point of the box nearest to zero, earlier variables first, at which the sum is not 0.
    pub fn first_non_zero(&self, mut sum: ParitySum) -> Option<Values> {
        sum.terms.retain(|(summand, _)| matches!(summand, Summand::Parity(_)));
        let mut values = vec![0; self.fields.len()];
        for (value, field) in values.iter_mut().zip(&self.fields) {
            for bit in field.clone().rev() {
                let cleared = sum.with_bit(bit, false)?;
                let is_set = cleared.as_constant() == Some(0);
                sum = if is_set { sum.with_bit(bit, true)? } else { cleared };
                *value = *value * 2 + i128::from(is_set);
            }
        }
        (sum.constant != 0).then_some(values)
    }
}

/// How many bits hold each member, if none is negative.
fn width(range: Interval) -> Option<u32> {
    range.bits().filter(|bits| range.is_at_least(0) && *bits <= WIDEST)
}

fn apply(op: Op, a: ParitySum, b: ParitySum) -> Option<ParitySum> {
    let divisor = b.as_constant().filter(|divisor| *divisor > 0);
    match op {
        Op::Add => a.plus(&b, 1),
        Op::Mul => b.as_constant().map_or_else(|| b.scaled(a.as_constant()?), |factor| a.scaled(factor)),
        Op::FloorDiv => a.floor_div(divisor?),
        Op::CeilDiv => a.offset(divisor? - 1)?.floor_div(divisor?),
        Op::Mod => a.modulo(divisor?),
        Op::Min | Op::Max => {
            let gap = a.plus(&b, -1)?.range();
            let is_a_less = (gap.is_at_most(0) || gap.is_at_least(0)).then(|| gap.is_at_most(0))?;
            Some(if is_a_less == (op == Op::Min) { a } else { b })
        }
        Op::Xor => a.xor(b),
    }
}
