//! An integer as a weighted sum of parities.
//!
//! A *parity* is the `xor` of some bits of the variables, so it is 0 or 1. With `x` in `0..4`, whose bits are `x0` and
//! `x1`, `xor(x, x floordiv 2)` is `1 * (x0 ^ x1) + 2 * x1`. No parity is a weighted sum of others, so two such sums are
//! the same function only if they are the same sum. That is why the spelling does not matter:
//! `x * 2 - (x floordiv 2) * 3` and `x mod 2 * 2 + x floordiv 2` both come to `2 * x0 + 1 * x1`.
//!
//! An operation gives `None` where it would need a carry, as `(x0 + x1) floordiv 2` does, or where a number overflows.

use itertools::{EitherOrBoth, Itertools};

use crate::solve::canonical::Interval;
use crate::solve::canonical::linear::{add, floor_div, multiply};

/// Beyond this an `xor` is taken to go on for ever, as that of two negative numbers can.
const LONGEST_XOR: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Summand {
    /// The `xor` of the bits in this mask, which is not 0.
    Parity(u128),
    /// What is left of this variable above its bits: any integer.
    Above(usize),
}

/// One binary digit: a parity, or its opposite. With an empty mask it is a constant.
#[derive(Clone, Copy)]
pub struct Bit {
    pub mask: u128,
    pub is_flipped: bool,
}

/// Sorted by summand, with no weight 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParitySum {
    pub terms: Vec<(Summand, i128)>,
    pub constant: i128,
}

impl ParitySum {
    pub fn constant(constant: i128) -> ParitySum {
        ParitySum { terms: Vec::new(), constant }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + other * factor`.
    pub fn plus(&self, other: &ParitySum, factor: i128) -> Option<ParitySum> {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        for pair in self.terms.iter().merge_join_by(&other.terms, |a, b| a.0.cmp(&b.0)) {
            let (summand, ours, theirs) = match pair {
                EitherOrBoth::Left(a) => (a.0, a.1, 0),
                EitherOrBoth::Right(b) => (b.0, 0, b.1),
                EitherOrBoth::Both(a, b) => (a.0, a.1, b.1),
            };
            terms
                .extend(Some((summand, add_times(ours, theirs, factor)?)).filter(|(_, weight)| *weight != 0));
        }
        Some(ParitySum { terms, constant: add_times(self.constant, other.constant, factor)? })
    }

    pub fn scaled(&self, factor: i128) -> Option<ParitySum> {
        ParitySum::default().plus(self, factor)
    }

    pub fn offset(mut self, amount: i128) -> Option<ParitySum> {
        self.constant = add(self.constant, amount).ok()?;
        Some(self)
    }

    fn add_bit(&mut self, bit: Bit, weight: i128) -> Option<()> {
        self.constant = add_times(self.constant, weight, bit.is_flipped.into())?;
        if bit.mask == 0 {
            return Some(());
        }
        let (summand, weight) = (Summand::Parity(bit.mask), if bit.is_flipped { -weight } else { weight });
        match self.terms.binary_search_by_key(&summand, |(summand, _)| *summand) {
            Ok(at) => match add(self.terms[at].1, weight).ok()? {
                0 => drop(self.terms.remove(at)),
                sum => self.terms[at].1 = sum,
            },
            Err(at) => self.terms.insert(at, (summand, weight)),
        }
        Some(())
    }

    /// Holds every value, and is tight if no parity is the `xor` of others.
    pub fn range(&self) -> Interval {
        self.terms.iter().fold(Interval::point(self.constant), |range, (summand, weight)| match summand {
            Summand::Parity(_) => range.plus(Interval::between(0.min(*weight), 0.max(*weight))),
            Summand::Above(_) => Interval::ALL,
        })
    }

    /// `self mod 2`.
    fn low_bit(&self) -> Option<Bit> {
        let mut odd = self.terms.iter().filter(|(_, weight)| weight & 1 == 1);
        let mask = odd.try_fold(0, |all, (summand, _)| match summand {
            Summand::Parity(mask) => Some(all ^ mask),
            Summand::Above(_) => None,
        })?;
        Some(Bit { mask, is_flipped: self.constant & 1 == 1 })
    }

    /// Halves the number, and gives the bit that falls off.
    pub fn shift_out(&mut self) -> Option<Bit> {
        let bit = self.low_bit()?;
        self.add_bit(bit, -1)?;
        if self.terms.iter().any(|(_, weight)| weight & 1 == 1) {
            return None;
        }
        self.terms.iter_mut().for_each(|(_, weight)| *weight >>= 1);
        self.constant >>= 1;
        Some(bit)
    }

    pub fn floor_div(&self, divisor: i128) -> Option<ParitySum> {
        let by_shifting = || {
            let mut rest = self.clone();
            (0..exact_log2(divisor)?).try_for_each(|_| rest.shift_out().map(drop))?;
            Some(rest)
        };
        self.quotient_by_weights(divisor, |weight| weight / divisor)
            .or_else(|| self.quotient_by_weights(divisor, |weight| floor_div(weight, divisor)))
            .or_else(by_shifting)
    }

    /// Divides each weight, which is right if what that leaves over has one quotient throughout.
    fn quotient_by_weights(&self, divisor: i128, divide: impl Fn(i128) -> i128) -> Option<ParitySum> {
        let terms = self.terms.iter().map(|(summand, weight)| (*summand, divide(*weight)));
        let whole = ParitySum { terms: terms.filter(|(_, weight)| *weight != 0).collect(), constant: 0 };
        let constant = self.plus(&whole, -divisor)?.range().floor_div(divisor).as_point()?;
        Some(ParitySum { constant, ..whole })
    }

    pub fn modulo(&self, divisor: i128) -> Option<ParitySum> {
        if let Some(quotient) = self.floor_div(divisor) {
            return self.plus(&quotient, -divisor);
        }
        // A carry out of the last bit does not matter: `(x0 + x1) mod 2` is `x0 ^ x1`.
        let (mut rest, mut low, last) =
            (self.clone(), ParitySum::default(), exact_log2(divisor)?.checked_sub(1)?);
        (0..last).try_for_each(|at| low.add_bit(rest.shift_out()?, 1 << at))?;
        low.add_bit(rest.low_bit()?, 1 << last)?;
        Some(low)
    }

    /// Goes bit by bit until one operand has only its sign left.
    pub fn xor(mut self, mut other: ParitySum) -> Option<ParitySum> {
        let mut low = ParitySum::default();
        for at in 0..LONGEST_XOR {
            for (short, long) in [(&self, &other), (&other, &self)] {
                match short.as_constant() {
                    Some(0) => return low.plus(long, 1 << at),
                    Some(-1) => return low.plus(long, -1 << at)?.offset(-1 << at),
                    _ => {}
                }
            }
            let (a, b) = (self.shift_out()?, other.shift_out()?);
            low.add_bit(Bit { mask: a.mask ^ b.mask, is_flipped: a.is_flipped != b.is_flipped }, 1 << at)?;
        }
        None
    }

    /// The sum where one bit of the variables has this value.
    pub fn with_bit(&self, position: u32, value: bool) -> Option<ParitySum> {
        let mut fixed = ParitySum::constant(self.constant);
        for &(summand, weight) in &self.terms {
            match summand {
                Summand::Parity(mask) => {
                    let is_flipped = value && mask >> position & 1 == 1;
                    fixed.add_bit(Bit { mask: mask & !(1 << position), is_flipped }, weight)?;
                }
                Summand::Above(_) => fixed.terms.push((summand, weight)),
            }
        }
        Some(fixed)
    }
}

fn add_times(a: i128, b: i128, factor: i128) -> Option<i128> {
    add(a, multiply(b, factor).ok()?).ok()
}

fn exact_log2(number: i128) -> Option<u32> {
    number.checked_ilog2().filter(|log| 1 << log == number)
}
