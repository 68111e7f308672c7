//! Slices, reshapes and transposes of buffers.

use std::borrow::Cow;

use itertools::Itertools;

use super::parts::{IndexOperand, indices};
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::Kind;
use crate::syntax::mlir_file::reading::Reading;

#[derive(Debug)]
pub(crate) struct Slice {
    /// What is sliced: the source of a view, the destination of an insertion.
    pub(crate) buffer: ValueId,
    pub(crate) offsets: Vec<IndexOperand>,
    pub(crate) sizes: Vec<IndexOperand>,
    pub(crate) strides: Vec<IndexOperand>,
}

impl<'a> Reading<'a> {
    /// Also the offset, sizes and strides of `memref.reinterpret_cast`.
    pub(crate) fn slice(&self) -> Option<Slice> {
        let position = usize::from(self.kind == Kind::InsertSlice);
        let (&buffer, mut operands) = self.operands.get(position..)?.split_first()?;
        if self.is_generic() && self.name().contains(".dispatch.") {
            // IREE passes the binding's dynamic sizes before the offsets.
            operands = operands.get(self.segments()?.get(position + 1)?.len()..)?;
        }
        let mut groups = self.rest().groups(Token::OpenSquare);
        let mut list =
            |key| if self.is_generic() { self.mixed(key, &mut operands) } else { indices(groups.next()?) };
        let (offsets, sizes, strides) =
            (list("static_offsets")?, list("static_sizes")?, list("static_strides")?);
        (sizes.len() == strides.len()).then_some(Slice { buffer, offsets, sizes, strides })
    }

    /// How many dimensions each group of an `expand_shape` or `collapse_shape` has.
    pub(crate) fn reassociation(&self) -> Option<Vec<usize>> {
        let run = if self.is_generic() { self.attribute("reassociation")? } else { self.clause() };
        Some(
            run.groups(Token::OpenSquare).next()?.list().map(|group| group.inside().list().count()).collect(),
        )
    }

    pub(crate) fn output_shape(&self) -> Option<Vec<IndexOperand>> {
        if self.is_generic() {
            return self.mixed("static_output_shape", &mut self.operands.get(1..)?);
        }
        indices(self.clause().after("output_shape")?.inside())
    }

    /// The map of `memref.transpose`, which the custom form writes bare.
    pub(crate) fn permutation(&self) -> Option<Cow<'a, str>> {
        if self.is_generic() {
            return self.attribute_literal("permutation").map(Cow::Borrowed);
        }
        let (dims, results) = self.clause().groups(Token::OpenParen).next_tuple()?;
        Some(Cow::Owned(format!("({}) -> ({})", dims.printed(), results.printed())))
    }

    /// The dynamic sizes that IREE writes after the type of a binding, as in `tensor<?x?xf32>>{%m, %n}`.
    pub(crate) fn binding_sizes(&self) -> Option<Vec<ValueId>> {
        let types = self
            .rest()
            .after(":")
            .filter(|_| self.name().ends_with("binding.subspan") && !self.is_generic())?;
        Some(types.groups(Token::OpenBrace).last()?.values().collect())
    }

    /// For each operand, whether the analysis left it in place; `None` if no analysis has run.
    pub(crate) fn in_place_marks(&self) -> Option<Vec<bool>> {
        let marks = self.attribute("__inplace_operands_attr__")?.inside();
        Some(marks.list().map(|mark| !mark.is_word("\"false\"")).collect())
    }
}
