//! Layouts that give two elements of a memref one address, as `strided<[4, 1]>` does on `8x8`.

use std::sync::Arc;

use itertools::Itertools;

use super::literals::Literal;
use crate::affine::{Expr, Range};
use crate::solve::Solver;
use crate::syntax::mlir_file::{Layout, Shaped};

/// Dynamic strides are taken to keep the elements apart, and so is a dialect's own layout.
pub(super) fn may_overlap(shape: &Shaped, literal: impl FnOnce(&str) -> Arc<Literal>) -> bool {
    match &shape.layout {
        Layout::Strided { strides, .. } => {
            let dims = strides.iter().zip(&shape.sizes).filter(|(_, size)| **size != Some(1));
            let dims =
                dims.filter_map(|(stride, size)| Some((stride.as_ref()?.unsigned_abs(), size.unwrap_or(2))));
            let mut reach = 0_u64;
            dims.sorted().any(|(stride, size)| {
                let is_inside = stride <= reach;
                reach = reach.saturating_add(stride.saturating_mul(size.unsigned_abs().saturating_sub(1)));
                is_inside
            })
        }
        Layout::Map(text) => {
            let literal = literal(text);
            let sizes =
                shape.sizes.iter().map(|size| Range { start: Some(0.into()), end: size.map(Expr::Const) });
            let Some(map) = literal.map().and_then(|map| map.on_shape(&sizes.collect_vec()).ok()) else {
                return true;
            };
            map.symbols() == 0
                && Solver::default().with_budget(Solver::QUICK_BUDGET * 10).is_injective(&map) != Ok(true)
        }
        Layout::RowMajor | Layout::Unknown => false,
    }
}
