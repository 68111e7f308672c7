//! What a memref's layout says about addresses. Elements are known by their indices, so a layout only has to hold.

use itertools::{Itertools, izip};

use super::arrays::Array;
use super::builder::{Lowered, MALFORMED, unsupported};
use super::lowering::Lowering;
use crate::affine::Expr;
use crate::semantics::mlir_file::overlap::may_overlap;
use crate::semantics::mlir_file::row_major::{linearize, suffix_products};
use crate::syntax::mlir_file::{Layout, Shaped};

/// The offset and then each stride, where the type gives a number. It is empty for a map.
pub(super) fn stated_steps(shape: &Shaped) -> Vec<Option<i64>> {
    match &shape.layout {
        Layout::Strided { offset, strides } => [*offset].into_iter().chain(strides.iter().copied()).collect(),
        Layout::RowMajor => {
            let stride =
                |dim| shape.sizes[dim..].iter().try_fold(1_i64, |all, size| all.checked_mul((*size)?));
            [Some(0)].into_iter().chain((1..=shape.rank()).map(stride)).collect()
        }
        Layout::Map(_) | Layout::Unknown => Vec::new(),
    }
}

impl Lowering<'_, '_> {
    pub(super) fn require_own_addresses(&self, name: &str, shape: &Shaped) -> Lowered<()> {
        if may_overlap(shape, |text| self.module.ir.literal(text)) {
            return Err(unsupported(format!("the layout of `{name}` may give two elements one address")));
        }
        Ok(())
    }

    pub(super) fn allocation_sizes(&self, memref: &Array) -> Lowered<Vec<Expr>> {
        let sizes = memref.buffer().and_then(|buffer| self.builder.row_major.get(&buffer)).cloned();
        sizes.ok_or_else(|| {
            unsupported("addresses are computed in a memref that is not known to be row-major")
        })
    }

    /// The real offset, and then each stride.
    pub(super) fn steps(&self, memref: &Array) -> Lowered<Vec<Expr>> {
        let whole = self.allocation_sizes(memref)?;
        let position = |one_at: Option<usize>| {
            let at = (0..memref.rank()).map(|dim| Expr::Const((Some(dim) == one_at).into())).collect_vec();
            linearize(&memref.path_at(&at)?, whole.get(1..).unwrap_or_default()).ok_or(MALFORMED)
        };
        let offset = position(None)?;
        let strides = (0..memref.rank()).map(|dim| Ok(position(Some(dim))?.minus(&offset)?));
        [Ok(offset.clone())].into_iter().chain(strides).collect()
    }

    /// A cast that states an offset or a stride where its source has `?` is undefined unless that is the real one.
    pub(super) fn require_steps(&mut self, memref: &Array, from: &Shaped, to: &Shaped) -> Lowered<()> {
        let (old, new) = (stated_steps(from), stated_steps(to));
        let becomes_dense = to.layout == Layout::RowMajor && new.contains(&None);
        let is_news =
            |(old, new): (&Option<i64>, &Option<i64>)| old.is_none() && (new.is_some() || becomes_dense);
        if from.layout == to.layout || !old.iter().zip(&new).any(is_news) {
            return Ok(());
        }
        let dense = suffix_products(memref.sizes.get(1..).unwrap_or_default()).ok_or(MALFORMED)?;
        for (position, real, stated) in izip!(0_usize.., self.steps(memref)?, new) {
            let dim = position.checked_sub(1);
            let stated =
                stated.map(Expr::Const).or_else(|| Some(dense[dim.filter(|_| becomes_dense)?].clone()));
            if let Some(stated) = stated.filter(|_| dim.is_none_or(|dim| memref.sizes[dim] != Expr::Const(1)))
            {
                self.builder.require_same(&real, &stated)?;
            }
        }
        Ok(())
    }
}
