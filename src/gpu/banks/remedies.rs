//! The changes to a tile that may end its conflicts.

use itertools::Itertools;

use super::{BANKS, WORD_BYTES, Widths};
use crate::affine::{self, Expr, Op};
use crate::gpu::cute::{CuteLayout, Mode, Swizzle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    Swizzle(Swizzle),
    /// `extra` unused elements after every `pitch`.
    Padding {
        pitch: i64,
        extra: i64,
    },
}

impl Remedy {
    /// For a tile of `footprint` elements, fewest bits first. Each keeps the vectors of all accesses whole.
    pub(crate) fn swizzles(footprint: i64, accesses: &[Widths]) -> impl Iterator<Item = Remedy> {
        let span = i64::BITS - (footprint - 1).max(0).leading_zeros();
        let run =
            accesses.iter().map(|widths| widths.vector().max(WORD_BYTES / widths.bytes())).max().unwrap_or(1);
        Swizzle::all_within(span.into(), run.ilog2().into()).map(Remedy::Swizzle)
    }

    /// For a tile at `offset`, least waste first. Each keeps the vectors of all accesses whole and aligned.
    pub(crate) fn paddings(offset: &Expr, accesses: &[Widths]) -> Vec<Remedy> {
        let vector = accesses.iter().map(|widths| widths.vector()).max().unwrap_or(1);
        let row = BANKS * WORD_BYTES / accesses.iter().map(|widths| widths.bytes()).min().unwrap_or(1);
        let strides = offset.terms().into_iter().filter_map(|term| Some(term.as_op_const(Op::Mul)?.1));
        let pitches = strides.filter(|pitch| *pitch > vector && pitch % vector == 0).unique().collect_vec();
        let all = itertools::iproduct!(pitches, (vector..row).step_by(vector as usize));
        let waste = |(_, extra): (i64, i64), (other, _): (i64, i64)| i128::from(extra) * i128::from(other);
        all.sorted_by(|&a, &b| waste(a, b).cmp(&waste(b, a)))
            .map(|(pitch, extra)| Remedy::Padding { pitch, extra })
            .collect()
    }

    pub(crate) fn on_offset(self, offset: &Expr) -> affine::Result<Expr> {
        if let Remedy::Swizzle(swizzle) = self {
            return swizzle.of_expr(offset);
        }
        offset.terms().into_iter().try_fold(Expr::Const(0), |sum, term| match term.as_op(Op::Mul) {
            Some((digit, stride)) => sum.plus(digit.times(self.on_stride(stride)?)?),
            None => sum.plus(term),
        })
    }

    /// A swizzle that the layout has is replaced.
    pub(crate) fn on_layout(self, layout: &CuteLayout) -> affine::Result<CuteLayout> {
        Ok(match self {
            Remedy::Swizzle(swizzle) => {
                let offset = layout.swizzle.as_ref().map_or(Expr::Const(0), |(_, offset)| offset.clone());
                CuteLayout { swizzle: Some((swizzle, offset)), mode: layout.mode.clone() }
            }
            Remedy::Padding { .. } => layout.with_mode(layout.mode.replace_leaves(&mut |leaf| {
                self.on_stride(&leaf.stride).map(|stride| Mode::leaf(&leaf.size, stride))
            })?),
        })
    }

    fn on_stride(self, stride: &Expr) -> affine::Result<Expr> {
        match (self, stride.as_const()) {
            (Remedy::Padding { pitch, extra }, Some(old)) if old % pitch == 0 => {
                Expr::Const(old / pitch).times(extra)?.plus(old)
            }
            _ => Ok(stride.clone()),
        }
    }
}
