//! A map whose results are a matrix over GF(2), up to constants.

use itertools::{Itertools, izip};

use super::matrix::{BitMatrix, MOST_BITS, WIDEST, positions, unpack};
use super::parity::{Bit, ParitySum};
use super::reader::BitReader;
use super::spelling::spell;
use crate::affine::{Constraint, Expr, Map, Op, Range, Set, Space};
use crate::solve::budget::{Answer, Unknown};
use crate::solve::question::Question;

/// Result `n` is `offsets[n] + xor(output n of the matrix, its bits of flips)`. The matrix's inputs are the variables of
/// a question. `100 + xor(i, 5)` has the identity for its matrix, and the flips `0b101`.
pub struct BitLayout {
    pub matrix: BitMatrix,
    flips: u128,
    offsets: Vec<i64>,
    /// Whether the domain is the whole of the matrix's box.
    pub is_exact: bool,
}

impl BitLayout {
    /// `None` if the results are not seen to have this form.
    pub fn read(question: &Question, results: &[Expr]) -> Answer<Option<BitLayout>> {
        let Some(reader) = BitReader::new(question) else { return Ok(None) };
        let (mut bits, mut widths, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
        for result in results {
            let Some(sum) = reader.read(result)? else { return Ok(None) };
            question.terms.budget.spend(sum.terms.len().pow(2))?;
            let starts = [Some(0), sum.range().low.and_then(|low| i64::try_from(low).ok())];
            let mut splits =
                starts.into_iter().flatten().filter_map(|start| Some((start, binary(&sum, start)?)));
            let Some((offset, own)) = splits.next() else { return Ok(None) };
            offsets.push(offset);
            widths.push(own.len() as u32);
            bits.extend(own);
        }
        if bits.len() > MOST_BITS as usize {
            return Ok(None);
        }
        let flips = bits.iter().rev().fold(0, |flips, bit| flips << 1 | u128::from(bit.is_flipped));
        let rows = bits.iter().map(|bit| bit.mask).collect_vec();
        let matrix = BitMatrix::from_rows(&rows, reader.widths(), widths);
        Ok(matrix.map(|matrix| BitLayout { matrix, flips, offsets, is_exact: reader.is_exact() }))
    }

    /// Whether the results are the matrix alone.
    pub fn is_linear(&self) -> bool {
        self.flips == 0 && self.offsets.iter().all(|offset| *offset == 0)
    }

    /// The tight range of each result on the matrix's box.
    pub fn bounds(&self) -> Answer<Vec<Range>> {
        let (rows, widths) = (self.matrix.rows(), self.matrix.output_bits());
        let range = |(bits, flips, offset): (std::ops::Range<u32>, i64, &i64)| {
            let own = &rows[bits.start as usize..bits.end as usize];
            let alone = BitMatrix::from_rows(own, self.matrix.input_bits().to_vec(), vec![own.len() as u32])?;
            let (low, high) = alone.extremes(flips as u128);
            Some(Range::new(offset.checked_add(low as i64)?, offset.checked_add(high as i64 + 1)?))
        };
        let ranges = izip!(positions(widths), unpack(self.flips, widths), &self.offsets).map(range);
        ranges.collect::<Option<_>>().ok_or(Unknown::TooLarge)
    }

    /// Takes each image of the matrix's box to a point that has it. Its domain is those images.
    pub fn inverse(&self, space: Space) -> Answer<Map> {
        let (back, widths) = (self.matrix.inverse(), self.matrix.output_bits());
        let shifted: Vec<Expr> =
            self.offsets.iter().enumerate().map(|(at, offset)| Expr::dim(at).minus(*offset)).try_collect()?;
        let flipped = |expr: Expr, flips: i64| match flips {
            0 => Ok(expr),
            _ => Expr::binary(Op::Xor, expr, flips.into()),
        };
        let results =
            back.applied_to(&shifted)?.into_iter().zip(unpack(back.times(self.flips), back.output_bits()));
        let results = results.map(|(result, flips)| flipped(result, flips)).try_collect()?;

        // A point is an image if going there and back changes none of its bits.
        let there_and_back = self.matrix.compose(&back).ok_or(Unknown::Arity)?;
        let changes = (0..).zip(there_and_back.rows()).map(|(bit, row)| row ^ 1 << bit).collect_vec();
        let wanted = unpack(there_and_back.times(self.flips) ^ self.flips, widths);
        let mut is_image = Vec::new();
        for (bits, wanted) in positions(widths).zip(wanted) {
            let own = &changes[bits.start as usize..bits.end as usize];
            let unused = own.iter().take_while(|row| **row == 0).count();
            is_image.push(Constraint::equal(&spell(&own[unused..], &shifted, widths)?, wanted >> unused)?);
        }
        Ok(Map::on_domain(Set::of_shape(space, &self.bounds()?)?.and(is_image)?, results)?)
    }
}

/// The binary digits of `sum - start`, lowest first.
fn binary(sum: &ParitySum, start: i64) -> Option<Vec<Bit>> {
    let (mut rest, mut bits) = (sum.clone().offset(-i128::from(start))?, Vec::new());
    while rest.as_constant() != Some(0) {
        bits.push(rest.shift_out().filter(|_| bits.len() < WIDEST as usize)?);
    }
    Some(bits)
}
