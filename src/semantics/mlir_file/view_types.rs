//! Compares the type that a view states with the sizes and the layout that its op computes.
//!
//! `memref.subview %a[8, 4]` of a `memref<64x48xf32>` starts at `8 * 48 + 4`, so its type has to say `offset: 388`.
//! Only numbers are compared: a `?` on either side agrees with anything.

use super::analysis::Analysis;
use super::views::{Element, linear, step};
use crate::affine::Expr;
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::syntax::mlir_file::{Container, IndexOperand, Layout, OpRef, Reading, Shaped, ValueId};

pub(super) fn mismatch(analysis: &mut Analysis, op: OpRef, reading: &Reading) -> Option<Diagnostic> {
    let (view, stated) = (analysis.body.results(op).next()?, reading.source_and_result().1?);
    let (what, stated, computed) =
        wrong_size(reading, &stated).or_else(|| wrong_layout(analysis, view, &stated))?;
    let message = format!(
        "the type of `{}` says that {what} is {stated}, but this op makes it {computed}",
        analysis.body.name(view)
    );
    Some(Diagnostic {
        severity: Severity::Warning,
        ..Diagnostic::new(Code::Type, reading.name_span(), message)
    })
}

/// What differs, the stated number, and the computed one.
type Mismatch = (String, i64, i64);

fn wrong_size(reading: &Reading, stated: &Shaped) -> Option<Mismatch> {
    let slice = reading.slice().filter(|slice| slice.sizes.len() == stated.rank())?;
    slice.sizes.iter().zip(&stated.sizes).enumerate().find_map(|(dim, pair)| match pair {
        (&IndexOperand::Constant(own), &Some(size)) if own != size => {
            Some((format!("the size of dimension {dim}"), size, own))
        }
        _ => None,
    })
}

fn wrong_layout(analysis: &mut Analysis, view: ValueId, stated: &Shaped) -> Option<Mismatch> {
    let (offset, strides) = static_layout(stated).filter(|_| stated.container == Container::Memref)?;
    let indices = analysis.variables.positions(stated.rank());
    let (source, element) = step(analysis, view, &Element::At(indices.clone()))?;
    let position = linear(analysis, source, &element)?;
    let at_unit = |unit: Option<&Expr>| {
        let coordinate =
            &mut |part: &Expr| indices.contains(part).then(|| Expr::Const((Some(part) == unit).into()));
        position.rewrite(coordinate).ok()
    };
    let start = at_unit(None)?;
    let differs = |what: &dyn Fn() -> String, stated: Option<i64>, computed: Option<Expr>| {
        stated.zip(computed?.as_const()).filter(|(a, b)| a != b).map(|(a, b)| (what(), a, b))
    };
    // The stride of a dimension with one element is never used.
    let mut dims = (0..stated.rank()).filter(|&dim| stated.sizes[dim].is_none_or(|size| size > 1));
    let stride = |dim: usize| {
        let computed = at_unit(Some(&indices[dim]))?.minus(&start).ok();
        differs(&|| format!("the stride of dimension {dim}"), *strides.get(dim)?, computed)
    };
    differs(&|| "the offset".to_owned(), offset, Some(start.clone())).or_else(|| dims.find_map(stride))
}

/// The offset and the strides, as far as the type alone gives them. `None` for a buffer without elements.
fn static_layout(shape: &Shaped) -> Option<(Option<i64>, Vec<Option<i64>>)> {
    let after = |dim: usize| {
        shape.sizes[dim + 1..].iter().try_fold(1_i64, |product, size| product.checked_mul((*size)?))
    };
    match &shape.layout {
        _ if shape.sizes.contains(&Some(0)) => None,
        Layout::RowMajor => Some((Some(0), (0..shape.rank()).map(after).collect())),
        Layout::Strided { offset, strides } => Some((*offset, strides.to_vec())),
        Layout::Map(_) | Layout::Unknown => None,
    }
}
