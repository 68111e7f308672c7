//! Coalescing, composition, complements and inverses.
//!
//! Composition takes each leaf of the inner layout through the outer one's leaves in turn: its stride skips over the
//! first of them, and its size is then cut from those that follow. Through `(6,2):(8,2)`, the leaf `4:3` keeps every
//! third of the 6, which gives `2:24`, and takes its other factor 2 from the next leaf: `(2,2):(24,2)`.

use std::cell::RefCell;

use super::layout::Leaf;
use super::sizes::{Sizes, product, quotient};
use super::{Claim, Mode, NoLayout, Result};
use crate::affine::{Constraint, Expr};

const ZERO: Expr = Expr::Const(0);
const ONE: Expr = Expr::Const(1);

pub(crate) struct Algebra<'a> {
    pub(super) sizes: Sizes<'a>,
    claims: RefCell<Vec<Claim>>,
}

impl<'a> Algebra<'a> {
    /// `is_proved` says whether a constraint holds for all values of the params. It is not called about constants.
    pub(crate) fn new(is_proved: &'a dyn Fn(&Constraint) -> bool) -> Algebra<'a> {
        Algebra { sizes: Sizes { is_proved }, claims: RefCell::default() }
    }

    /// What the names of the operations so far promise, and CuTe does not check.
    pub(crate) fn into_claims(self) -> Vec<Claim> {
        self.claims.into_inner()
    }

    pub(crate) fn coalesce(&self, mode: &Mode) -> Result<Mode> {
        Ok(Mode::flat(self.merged(mode.leaves())?))
    }

    /// Without leaves of size 1, and with each that continues the one before it joined to that.
    pub(super) fn merged(&self, leaves: Vec<Leaf>) -> Result<Vec<Leaf>> {
        let mut merged = Vec::<Leaf>::new();
        for leaf in leaves {
            if self.sizes.always_equal(&leaf.size, &ONE)? {
                continue;
            }
            match merged.last_mut() {
                Some(last) if self.sizes.always_equal(&last.reach()?, &leaf.stride)? => {
                    last.size = product([&last.size, &leaf.size])?;
                }
                _ => merged.push(leaf),
            }
        }
        Ok(merged)
    }

    pub(crate) fn cosize(&self, mode: &Mode) -> Result<Expr> {
        let mut cosize = ONE;
        for Leaf { size, stride } in self.merged(mode.leaves())? {
            let stride = self.sizes.magnitude(&stride)?;
            cosize = if cosize == stride {
                product([&size, &stride])?
            } else {
                size.minus(1)?.times(stride)?.plus(cosize)?
            };
        }
        Ok(cosize)
    }

    pub(super) fn compose(&self, outer: &Mode, inner: &Mode) -> Result<Mode> {
        // The last leaf goes on without end, so its stride counts even if its size is 1.
        let mut leaves = outer.leaves();
        if let Some(last) = leaves.last_mut() {
            last.size = Expr::Const(2);
        }
        let leaves = self.merged(leaves)?;
        let result = inner.replace_leaves(&mut |leaf| self.compose_leaf(outer, &leaves, leaf))?;
        if leaves.len() > 1 {
            let claim =
                Claim::Composition { outer: outer.clone(), inner: inner.clone(), result: result.clone() };
            self.claims.borrow_mut().push(claim);
        }
        Ok(result)
    }

    fn compose_leaf(&self, outer: &Mode, leaves: &[Leaf], inner: &Leaf) -> Result<Mode> {
        let sizes = self.sizes;
        let Some((last, earlier)) = leaves.split_last().filter(|_| inner.stride != ZERO) else {
            return Ok(Mode::leaf(&inner.size, 0));
        };
        let broken = |fault: String| {
            NoLayout::Broken(format!("the mode `{inner}` cannot be composed with `{outer}`: {fault}"))
        };
        let (mut result, mut wanted, mut step) = (Vec::new(), inner.size.clone(), inner.stride.clone());
        for leaf in earlier {
            if sizes.always_divides(&leaf.size, &step) {
                step = quotient(&step, &leaf.size)?;
                continue;
            }
            let distance = sizes.magnitude(&step)?;
            if !sizes.in_order(&step, &leaf.size)? && !sizes.divides(&leaf.size, &step)? {
                return Err(broken(format!(
                    "a stride of {step} reaches the mode `{leaf}`, and is neither below {0} nor a multiple of {0}",
                    leaf.size
                )));
            }
            let available = sizes.ceil_quotient(&leaf.size, &distance)?;
            if available != ONE && wanted != ONE {
                let taken = if sizes.in_order(&wanted, &available)? { wanted.clone() } else { available };
                if !sizes.divides(&taken, &wanted)? {
                    return Err(broken(format!(
                        "the mode `{leaf}` gives {taken} of the {wanted} elements, and {taken} does not divide {wanted}"
                    )));
                }
                wanted = quotient(&wanted, &taken)?;
                result.push(Leaf::new(taken, product([&step, &leaf.stride])?));
            }
            if wanted == ONE && !result.is_empty() {
                return Ok(Mode::flat(result));
            }
            let onward = sizes.ceil_quotient(&distance, &leaf.size)?;
            step = if distance == step { onward } else { onward.negated()? };
        }
        result.push(Leaf::new(wanted, product([&step, &last.stride])?));
        Ok(Mode::flat(result))
    }

    /// Without a `target`, it is the layout's own cosize.
    pub(crate) fn complement(&self, mode: &Mode, target: Option<Expr>) -> Result<Mode> {
        self.complement_in_shape(mode, &[target.map_or_else(|| self.cosize(mode), Ok)?], true)
    }

    /// `must_fill` says whether offsets that neither the layout nor its complement reaches deserve a warning.
    pub(super) fn complement_in_shape(&self, mode: &Mode, target: &[Expr], must_fill: bool) -> Result<Mode> {
        let moving = mode.leaves().into_iter().filter(|leaf| leaf.stride != ZERO).collect();
        let (mut gaps, mut reached, mut missed) = (Vec::new(), Leaf::new(1, 1), None);
        for (leaf, _) in self.by_stride(self.merged(moving)?)? {
            let reach = reached.reach()?;
            if !self.sizes.in_order(&reach, &leaf.stride)? {
                return Err(NoLayout::Broken(if self.sizes.always_at_most(&leaf.stride, &ZERO)? {
                    format!("`{mode}` has no complement: the stride of its mode `{leaf}` is negative")
                } else {
                    format!(
                        "`{mode}` has no complement: its mode `{reached}` spans {reach}, but the next stride, of `{leaf}`, is only {}",
                        leaf.stride
                    )
                }));
            }
            let gap = Leaf::new(quotient(&leaf.stride, &reach)?, &reach);
            if missed.is_none() && self.sizes.divides(&reach, &leaf.stride) == Ok(false) {
                missed = Some(gap.reach()?);
            }
            gaps.push(gap);
            reached = leaf;
        }
        let (reach, mut repeats) = (reached.reach()?, ONE);
        let mut left = reach.clone();
        for size in target {
            repeats = product([&repeats, &self.sizes.ceil_quotient(size, &left)?])?;
            left = self.sizes.ceil_quotient(&left, size)?;
        }
        gaps.push(Leaf::new(repeats, reach));
        let result = Mode::flat(self.merged(gaps)?);
        if let Some(missed) = missed
            && must_fill
            && self.sizes.always_at_most(&missed.plus(1)?, &product(target)?)?
        {
            self.claims.borrow_mut().push(Claim::Gap {
                mode: mode.clone(),
                complement: result.clone(),
                missed,
            });
        }
        Ok(result)
    }

    pub(crate) fn right_inverse(&self, mode: &Mode) -> Result<Mode> {
        let (mut unused, mut result, mut reach) =
            (with_index_strides(self.merged(mode.leaves())?)?, Vec::new(), ONE);
        loop {
            let continues =
                |(leaf, _): &(Leaf, Expr)| self.sizes.always_equal(&leaf.stride, &reach) == Ok(true);
            let Some(next) = unused.iter().position(continues) else { break };
            let (leaf, index_stride) = unused.remove(next);
            reach = leaf.reach()?;
            result.push(Leaf::new(leaf.size, index_stride));
        }
        // A stride that continues the run for some params would make the inverse longer there.
        for (leaf, _) in &unused {
            self.sizes.equal(&leaf.stride, &reach)?;
        }
        Ok(Mode::flat(self.merged(result)?))
    }

    pub(crate) fn left_inverse(&self, mode: &Mode) -> Result<Mode> {
        let (mut result, mut below, mut last) = (Vec::new(), ONE, Leaf::new(1, 0));
        for (leaf, index_stride) in self.by_stride(self.merged(mode.leaves())?)? {
            if leaf.stride == ZERO {
                last.size = leaf.size;
                continue;
            }
            if !self.sizes.in_order(&ONE, &leaf.stride)? || !self.sizes.divides(&below, &leaf.stride)? {
                return Err(NoLayout::Broken(format!(
                    "`{mode}` has no left inverse: the stride of its mode `{leaf}` is no positive multiple of {below}, the next smaller one"
                )));
            }
            result.push(Leaf::new(quotient(&leaf.stride, &below)?, last.stride));
            (below, last) = (leaf.stride, Leaf::new(leaf.size, index_stride));
        }
        result.push(last);
        let result = Mode::flat(self.merged(result)?);
        self.claims.borrow_mut().push(Claim::LeftInverse { mode: mode.clone(), result: result.clone() });
        Ok(result)
    }

    /// [`with_index_strides`], in ascending order of strides.
    fn by_stride(&self, leaves: Vec<Leaf>) -> Result<Vec<(Leaf, Expr)>> {
        // A comparison can fail, so this is no job for `sort_by`.
        let mut sorted = Vec::<(Leaf, Expr)>::new();
        for next in with_index_strides(leaves)? {
            let mut place = sorted.len();
            while place > 0 && !self.sizes.in_order(&sorted[place - 1].0.stride, &next.0.stride)? {
                place -= 1;
            }
            sorted.insert(place, next);
        }
        Ok(sorted)
    }
}

/// Each leaf with the step in the index that moves it by one: 1 and 4 for `(4,2):(2,1)`.
fn with_index_strides(leaves: Vec<Leaf>) -> Result<Vec<(Leaf, Expr)>> {
    let mut below = ONE;
    let with_stride = |leaf: Leaf| {
        let next = product([&below, &leaf.size])?;
        Ok((leaf, std::mem::replace(&mut below, next)))
    };
    leaves.into_iter().map(with_stride).collect()
}
