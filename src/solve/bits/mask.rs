//! Recovers a swizzle's mask from its result, by fitting a matrix to values at some points.

use super::matrix::{BitMatrix, WIDEST};
use super::spelling::spell;
use crate::affine::Expr;
use crate::hash::portable_hash;
use crate::solve::budget::Answer;
use crate::solve::canonical::Interval;
use crate::solve::question::{Question, Values};

/// How far from zero a variable with no bound is tried.
const OPEN_REACH: i128 = 1 << 16;

/// `mask` as a function of `result`, which stands for `xor(kept, mask)`. For `xor(x, (x floordiv 64) mod 8 * 8)` it is
/// `(result floordiv 64) mod 8 * 8`, whatever `x` is and however the mask is spelled. Nothing is proved of it.
pub fn guess_mask(question: &Question, kept: &Expr, mask: &Expr, result: &Expr) -> Answer<Option<Expr>> {
    let (mut results, mut masks) = (Vec::new(), Vec::new());
    for turn in 0..WIDEST {
        let point = scattered(question, turn);
        let [kept, mask] = [kept, mask].map(|expr| i64::try_from(question.evaluate(expr, &point).ok()?).ok());
        if let Some((kept, mask)) = kept.zip(mask) {
            results.push(vec![kept ^ mask]);
            masks.push(vec![mask]);
        }
    }
    question.terms.budget.spend(results.len().pow(2))?;
    // Each matrix takes a choice of points to the `xor` of their values.
    let [results, masks] = [results, masks].map(|values| BitMatrix::from_bases(&[values], &[WIDEST]));
    let fitted = results.zip(masks).and_then(|(results, masks)| {
        masks.compose(&results.inverse()).filter(|fitted| fitted.compose(&results) == Some(masks))
    });
    Ok(fitted.map(|fitted| spell(&fitted.rows(), std::slice::from_ref(result), &[WIDEST])).transpose()?)
}

/// A point within the ranges of the variables, with all of their bits in play.
fn scattered(question: &Question, turn: u32) -> Values {
    let value = |id: usize| {
        let range = question.terms.atom_range(id);
        let start = range.nearest(0);
        let size = range.meet(Interval::at_least(start)).size().and_then(|size| i128::try_from(size).ok());
        let noise = portable_hash(portable_hash((turn, id as u64))) >> 8;
        start.saturating_add(i128::from(noise) % size.unwrap_or(OPEN_REACH).max(1))
    };
    (0..question.terms.variables).map(value).collect()
}
