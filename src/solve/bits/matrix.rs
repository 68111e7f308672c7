//! Matrices over GF(2), the field of one bit in which `+` is `xor`.
//!
//! The inputs of a layout are written in binary and laid side by side in one word, the first input lowest, and so are
//! its outputs. A *column* is the image of one input bit, and the image of a point is the `xor` of the columns of its
//! set bits. `(r, c) -> (r * 4 + xor(c, r))` on `[2, 4]` has the column `0b101` for `r`, and `0b001` and `0b010` for
//! `c`. Triton calls the columns of an input its *bases*.

use itertools::Itertools;

/// The most bits that the inputs, or the outputs, may have together.
pub const MOST_BITS: u32 = u128::BITS;
/// The most bits of one input or output, so that its size is a constant of an expression.
pub const WIDEST: u32 = 62;

/// A layout that is linear over GF(2), from a box whose sizes are powers of two into another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BitMatrix {
    input_bits: Vec<u32>,
    output_bits: Vec<u32>,
    columns: Vec<u128>,
}

impl BitMatrix {
    /// `bases[input][k]` is the image of `2^k`, with a value for each output; output `n` lies in `0..2^output_bits[n]`.
    /// `None` if a value does not, or if there are more bits than [`MOST_BITS`] and [`WIDEST`] allow.
    pub fn from_bases(bases: &[Vec<Vec<i64>>], output_bits: &[u32]) -> Option<BitMatrix> {
        let input_bits: Vec<u32> =
            bases.iter().map(|images| images.len().try_into().ok()).collect::<Option<_>>()?;
        if !fit_a_word(&input_bits) || !fit_a_word(output_bits) {
            return None;
        }
        let columns = bases.iter().flatten().map(|image| pack(image, output_bits)).collect::<Option<_>>()?;
        Some(BitMatrix { input_bits, output_bits: output_bits.to_vec(), columns })
    }

    /// From the input bits whose `xor` each output bit is, lowest first.
    pub(super) fn from_rows(rows: &[u128], input_bits: Vec<u32>, output_bits: Vec<u32>) -> Option<BitMatrix> {
        let is_small = fit_a_word(&input_bits) && fit_a_word(&output_bits);
        is_small.then(|| BitMatrix {
            columns: transposed(rows, input_bits.iter().sum()),
            input_bits,
            output_bits,
        })
    }

    /// For each input, the images of 1, 2, 4 and so on.
    pub fn bases(&self) -> Vec<Vec<Vec<i64>>> {
        let mut images = self.columns.iter().map(|column| unpack(*column, &self.output_bits));
        self.input_bits.iter().map(|bits| images.by_ref().take(*bits as usize).collect()).collect()
    }

    /// Input `n` lies in `0..2^input_bits()[n]`.
    pub fn input_bits(&self) -> &[u32] {
        &self.input_bits
    }

    /// Output `n` lies in `0..2^output_bits()[n]`.
    pub fn output_bits(&self) -> &[u32] {
        &self.output_bits
    }

    /// The image of a point; `None` outside the box.
    pub fn apply(&self, point: &[i64]) -> Option<Vec<i64>> {
        Some(unpack(self.times(pack(point, &self.input_bits)?), &self.output_bits))
    }

    /// Applies `inner`, then this. `None` if an image of `inner` is not in this one's box.
    pub fn compose(&self, inner: &BitMatrix) -> Option<BitMatrix> {
        let through =
            |column: &u128| Some(self.times(pack(&unpack(*column, &inner.output_bits), &self.input_bits)?));
        let columns = inner.columns.iter().map(through).collect::<Option<_>>()?;
        (inner.output_bits.len() == self.input_bits.len()).then(|| BitMatrix {
            input_bits: inner.input_bits.clone(),
            output_bits: self.output_bits.clone(),
            columns,
        })
    }

    /// There are `2^rank` images.
    pub fn rank(&self) -> u32 {
        Echelon::of(self, 0..self.columns.len()).pivots.len() as u32
    }

    pub fn is_injective(&self) -> bool {
        self.rank() as usize == self.columns.len()
    }

    pub fn is_surjective(&self) -> bool {
        self.rank() == self.output_bits.iter().sum::<u32>()
    }

    /// Takes each image to a point that has it, and so undoes a matrix that is injective. Where several points
    /// have it, the choice uses earlier inputs and lower bits. What is no image goes to some point too.
    pub fn inverse(&self) -> BitMatrix {
        let echelon = Echelon::of(self, 0..self.columns.len());
        let source = |bit: u32| echelon.pivots.iter().find(|p| p.bit == bit).map_or(0, |pivot| pivot.source);
        BitMatrix {
            input_bits: self.output_bits.clone(),
            output_bits: self.input_bits.clone(),
            columns: (0..self.output_bits.iter().sum()).map(source).collect(),
        }
    }

    /// The first point after 0, with the last input running fastest, that has the same image as 0.
    pub fn first_collision(&self) -> Option<Vec<i64>> {
        let order =
            positions(&self.input_bits).collect_vec().into_iter().rev().flatten().map(|bit| bit as usize);
        Echelon::of(self, order).first_collision.map(|point| unpack(point, &self.input_bits))
    }

    /// The least and the greatest image of a matrix with one output, after an `xor` with `flips`.
    pub(super) fn extremes(&self, flips: u128) -> (u128, u128) {
        let pivots = Echelon::of(self, 0..self.columns.len()).pivots;
        // A pivot's bit is the highest of its image, and is in no other, so each can be chosen alone.
        let with_pivots = |wanted: u128| {
            pivots.iter().filter(|pivot| flips >> pivot.bit & 1 != wanted).fold(flips, |all, p| all ^ p.image)
        };
        (with_pivots(0), with_pivots(1))
    }

    /// For each output bit, the input bits whose `xor` it is.
    pub(super) fn rows(&self) -> Vec<u128> {
        transposed(&self.columns, self.output_bits.iter().sum())
    }

    pub(super) fn times(&self, point: u128) -> u128 {
        set_bits(point).fold(0, |image, bit| image ^ self.columns[bit as usize])
    }
}

/// What Gaussian elimination leaves: a basis of the images in which each member has a bit to itself.
struct Echelon {
    pivots: Vec<Pivot>,
    first_collision: Option<u128>,
}

#[derive(Clone, Copy)]
struct Pivot {
    /// The highest bit of `image`.
    bit: u32,
    image: u128,
    /// A point with that image.
    source: u128,
}

impl Echelon {
    /// Takes the columns in the given order. One that depends on those before it gives a point whose image is 0.
    fn of(matrix: &BitMatrix, order: impl Iterator<Item = usize>) -> Echelon {
        let mut echelon = Echelon { pivots: Vec::with_capacity(matrix.columns.len()), first_collision: None };
        for at in order {
            let mut new = Pivot { bit: 0, image: matrix.columns[at], source: 1 << at };
            echelon.pivots.iter().for_each(|pivot| new.clear(pivot));
            let Some(bit) = new.image.checked_ilog2() else {
                echelon.first_collision.get_or_insert(new.source);
                continue;
            };
            new.bit = bit;
            echelon.pivots.iter_mut().for_each(|pivot| pivot.clear(&new));
            echelon.pivots.push(new);
        }
        echelon
    }
}

impl Pivot {
    fn clear(&mut self, other: &Pivot) {
        if self.image >> other.bit & 1 == 1 {
            self.image ^= other.image;
            self.source ^= other.source;
        }
    }
}

fn fit_a_word(widths: &[u32]) -> bool {
    widths.iter().all(|bits| *bits <= WIDEST)
        && widths.iter().map(|bits| u64::from(*bits)).sum::<u64>() <= MOST_BITS.into()
}

/// Where each value lies in the word: `0..3` and `3..5` for the widths 3 and 2.
pub(super) fn positions(widths: &[u32]) -> impl Iterator<Item = std::ops::Range<u32>> {
    widths.iter().scan(0, |end, bits| {
        *end += bits;
        Some(*end - bits..*end)
    })
}

fn pack(values: &[i64], widths: &[u32]) -> Option<u128> {
    let mut fields = values.iter().zip(positions(widths));
    let word = fields.try_fold(0, |word, (value, field)| {
        let value = u128::try_from(*value).ok().filter(|value| value >> field.len() == 0)?;
        Some(word | value.unbounded_shl(field.start))
    });
    word.filter(|_| values.len() == widths.len())
}

pub(super) fn unpack(word: u128, widths: &[u32]) -> Vec<i64> {
    positions(widths)
        .map(|field| (word.unbounded_shr(field.start) & ((1 << field.len()) - 1)) as i64)
        .collect()
}

pub(super) fn set_bits(word: u128) -> impl Iterator<Item = u32> {
    let without_lowest = |rest: &u128| Some(rest & rest.checked_sub(1)?);
    std::iter::successors(Some(word), without_lowest).take_while(|rest| *rest != 0).map(u128::trailing_zeros)
}

fn transposed(words: &[u128], bits: u32) -> Vec<u128> {
    let mut transposed = vec![0; bits as usize];
    for (at, word) in words.iter().enumerate() {
        set_bits(*word).for_each(|bit| transposed[bit as usize] |= 1 << at);
    }
    transposed
}
