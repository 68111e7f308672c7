//! A matrix as an expression that a person would write.
//!
//! A *run* is a stretch of one input's bits that lands on a stretch of the output's, such as bits 6 to 8 of `x` on
//! bits 3 to 5: `(x floordiv 64) mod 8 * 8`. Runs that land apart are added, and runs that overlap are joined by `xor`.

use std::cmp::Reverse;
use std::ops::Range;

use super::matrix::{BitMatrix, positions, set_bits};
use crate::affine::{self, Expr, Map, Op, Result, Set, Space};

struct BitRun {
    input: usize,
    /// Its first bit in the input.
    from: u32,
    onto: Range<u32>,
}

impl BitMatrix {
    /// The layout as a map on its box. `space` names the inputs.
    pub fn to_map(&self, space: Space) -> Result<Map> {
        let inputs: Vec<Expr> = (0..self.input_bits().len()).map(Expr::dim).collect();
        Map::on_domain(Set::of_shape(space, &shape(self.input_bits()))?, self.applied_to(&inputs)?)
    }

    /// The outputs, for inputs that lie in the box.
    pub(super) fn applied_to(&self, inputs: &[Expr]) -> Result<Vec<Expr>> {
        let rows = self.rows();
        let output = |bits: Range<u32>| {
            spell(&rows[bits.start as usize..bits.end as usize], inputs, self.input_bits())
        };
        positions(self.output_bits()).map(output).collect()
    }
}

fn shape(widths: &[u32]) -> Vec<affine::Range> {
    widths.iter().map(|bits| affine::Range::new(0, 1 << bits)).collect()
}

/// The number whose bit `k` is the `xor` of the input bits in `rows[k]`.
pub(super) fn spell(rows: &[u128], inputs: &[Expr], widths: &[u32]) -> Result<Expr> {
    let mut runs = runs(rows, widths);
    let mut fields = Vec::new();
    while let Some(first) = runs.first() {
        let (start, mut end) = (first.onto.start, first.onto.end);
        let mut overlaps = |run: &&BitRun| {
            let is_inside = run.onto.start < end;
            end = if is_inside { end.max(run.onto.end) } else { end };
            is_inside
        };
        let count = runs.iter().take_while(&mut overlaps).count();
        fields.push(field(runs.drain(..count).collect(), start, inputs, widths)?.times(1 << start)?);
    }
    fields.into_iter().rev().try_fold(Expr::Const(0), |sum, field| sum.plus(field))
}

/// The longest runs that make up the rows, by where they start to land.
fn runs(rows: &[u128], widths: &[u32]) -> Vec<BitRun> {
    let bits: Vec<(usize, u32)> =
        widths.iter().enumerate().flat_map(|(input, bits)| (0..*bits).map(move |bit| (input, bit))).collect();
    let mut runs: Vec<BitRun> = Vec::new();
    for (to, row) in (0..).zip(rows) {
        for (input, from) in set_bits(*row).map(|bit| bits[bit as usize]) {
            let leads_here = |run: &&mut BitRun| {
                (run.input, run.onto.end, run.from + run.onto.len() as u32) == (input, to, from)
            };
            match runs.iter_mut().find(leads_here) {
                Some(run) => run.onto.end += 1,
                None => runs.push(BitRun { input, from, onto: to..to + 1 }),
            }
        }
    }
    runs
}

/// Overlapping runs, counted from bit `start`, as an `xor` of few sums. The longest run comes first.
fn field(mut runs: Vec<BitRun>, start: u32, inputs: &[Expr], widths: &[u32]) -> Result<Expr> {
    runs.sort_by_key(|run| (Reverse(run.onto.len()), run.from, Reverse(run.input)));
    let mut sums: Vec<(u64, Expr)> = Vec::new();
    for BitRun { input, from, onto } in runs {
        let (length, shifted) = (onto.len() as u32, inputs[input].floordiv(1 << from)?);
        let digit = if from + length == widths[input] { shifted } else { shifted.modulo(1 << length)? };
        let (mask, term) = (((1 << length) - 1) << onto.start, digit.times(1 << (onto.start - start))?);
        match sums.iter_mut().find(|(taken, _)| taken & mask == 0) {
            Some((taken, sum)) => (*taken, *sum) = (*taken | mask, sum.plus(term)?),
            None => sums.push((mask, term)),
        }
    }
    let mut sums = sums.into_iter().map(|(_, sum)| sum);
    let first = sums.next().unwrap_or(Expr::Const(0));
    sums.try_fold(first, |all, sum| Expr::binary(Op::Xor, all, sum))
}
