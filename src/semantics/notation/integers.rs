//! The integer operators of C and Python, in terms of floor division, `min`, `max` and `xor`.

use crate::affine::{Constraint, Expr, Op, Result, Set};
use crate::solve::Solver;

/// The C type of a value, in the order in which the usual conversions prefer them. Everything else is `Int`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum IntegerType {
    Int,
    Unsigned,
    Long,
    UnsignedLong,
}

impl IntegerType {
    /// `None` for a float or a narrow integer.
    pub(super) fn named(words: &[&str]) -> Option<IntegerType> {
        let has = |names: &[&str]| words.iter().any(|word| names.contains(word));
        let (signed, unsigned) =
            (["int", "signed", "int32_t"], ["unsigned", "uint", "uint32_t", "size_t", "uint64_t"]);
        let long = ["long", "int64_t", "ptrdiff_t", "size_t", "uint64_t"];
        let is_known = |word: &&str| signed.contains(word) || unsigned.contains(word) || long.contains(word);
        words.iter().all(is_known).then(|| IntegerType::of(has(&unsigned), has(&long)))
    }

    pub(super) fn of(is_unsigned: bool, is_long: bool) -> IntegerType {
        match (is_unsigned, is_long) {
            (false, false) => IntegerType::Int,
            (true, false) => IntegerType::Unsigned,
            (false, true) => IntegerType::Long,
            (true, true) => IntegerType::UnsignedLong,
        }
    }
}

/// CUDA's `threadIdx.x` and its like, which are unsigned.
pub(super) fn is_cuda_index(name: &str) -> bool {
    matches!(name.split_once('.'), Some(("threadIdx" | "blockIdx", "x" | "y" | "z"))) || is_cuda_size(name)
}

pub(crate) fn is_cuda_size(name: &str) -> bool {
    matches!(name.split_once('.'), Some(("blockDim" | "gridDim", "x" | "y" | "z")))
}

/// The domain decides where a plainer form will do.
#[derive(Clone, Copy)]
pub(super) struct Integers<'a>(pub(super) &'a Set);

impl Integers<'_> {
    fn interval(self, expr: &Expr) -> (Option<i64>, Option<i64>) {
        Solver::default().interval(expr, self.0)
    }

    pub(super) fn is_non_negative(self, expr: &Expr) -> bool {
        self.interval(expr).0.is_some_and(|least| least >= 0)
    }

    /// Whether a value plainly reaches `limit`: by its range, or by a factor with which one of 1,024 threads does.
    pub(super) fn is_meant_to_pass(self, expr: &Expr, limit: i64) -> bool {
        let mut has_large_factor = false;
        expr.walk(&mut |part| {
            has_large_factor |= part.as_op_const(Op::Mul).is_some_and(|(_, factor)| factor > limit / 1024)
        });
        self.interval(expr).1.map_or(has_large_factor, |most| most >= limit)
    }

    /// C's `/` or `%`, for `op` `FloorDiv` or `Mod`. `a / 4` is `max(a, 0) floordiv 4 - max(-a, 0) floordiv 4`.
    pub(super) fn truncated(self, op: Op, a: &Expr, b: &Expr) -> Result<Expr> {
        if b.as_const().is_some_and(|divisor| divisor < 0) {
            let result = self.truncated(op, a, &b.negated()?)?;
            return if op == Op::Mod { Ok(result) } else { result.negated() };
        }
        if self.is_non_negative(a) {
            return Expr::affine(op, a.clone(), b.clone());
        }
        Expr::affine(op, a.max(0)?, b.clone())?.minus(Expr::affine(op, a.negated()?.max(0)?, b.clone())?)
    }

    /// On two's complement. Without a constant, it rests on `a + b == xor(a, b) + 2 * (a & b)`.
    pub(super) fn and(self, a: &Expr, b: &Expr) -> Result<Expr> {
        match (a.as_const(), b.as_const()) {
            (_, Some(mask)) => masked(a, mask),
            (Some(mask), _) => masked(b, mask),
            _ => a.plus(b)?.minus(Expr::binary(Op::Xor, a.clone(), b.clone())?)?.floordiv(2),
        }
    }

    /// `(i << 3) | (j & 7)` is a plain sum, since no bit is in both.
    pub(super) fn or(self, a: &Expr, b: &Expr) -> Result<Expr> {
        let fits_below = |low: &Expr, high: &Expr| match self.interval(low) {
            (Some(0..), Some(most)) => most.unbounded_shr(high.known_divisor().trailing_zeros()) == 0,
            _ => false,
        };
        if fits_below(a, b) || fits_below(b, a) { a.plus(b) } else { a.plus(b)?.minus(self.and(a, b)?) }
    }
}

/// Python's `//` or `%`, whose remainder has the divisor's sign.
pub(super) fn floored(op: Op, a: &Expr, b: &Expr) -> Result<Expr> {
    if b.as_const().is_none_or(|divisor| divisor >= 0) {
        return Expr::affine(op, a.clone(), b.clone());
    }
    let result = Expr::affine(op, a.negated()?, b.negated()?)?;
    if op == Op::Mod { result.negated() } else { Ok(result) }
}

/// One term for each run of ones: `a & 0b11100` is `((a floordiv 4) mod 8) * 4`.
fn masked(a: &Expr, mask: i64) -> Result<Expr> {
    if mask < 0 {
        return a.minus(masked(a, !mask)?);
    }
    let (mut sum, mut rest) = (Expr::Const(0), mask);
    while rest != 0 {
        let (low, length) = (rest.trailing_zeros(), (rest >> rest.trailing_zeros()).trailing_ones());
        let modulus = 2_i64.checked_pow(length).ok_or(crate::affine::Error::Overflow)?;
        sum = sum.plus(a.floordiv(1_i64 << low)?.modulo(modulus)?.times(1_i64 << low)?)?;
        rest -= (modulus - 1) << low;
    }
    Ok(sum)
}

/// 1 where all the constraints hold, and else 0.
pub(super) fn indicator(all: &[Constraint]) -> Result<Expr> {
    let one = Constraint::all(all)?;
    one.and(&one)?.expr.plus(1)?.max(0)?.min(1)
}
