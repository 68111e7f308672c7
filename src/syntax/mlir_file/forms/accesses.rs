//! Loads, stores, vector transfers and their masks.

use super::parts::{self, Applied, IndexOperand, lists_values};
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::{AccessKind, Width};
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::types::{Container, Shaped};
use crate::text::Span;

#[derive(Debug)]
pub(crate) enum Subscripts<'a> {
    Values(Vec<ValueId>),
    Map(Applied<'a>),
}

#[derive(Debug)]
pub(crate) struct Accessed<'a> {
    pub(crate) buffer: ValueId,
    pub(crate) shape: Option<Shaped<'a>>,
    pub(crate) subscripts: Subscripts<'a>,
    pub(crate) vector: Option<Shaped<'a>>,
    pub(crate) mask: Option<ValueId>,
    /// The buffer and its subscripts.
    pub(crate) span: Span,
}

impl<'a> Reading<'a> {
    pub(crate) fn accessed(&self, access: AccessKind) -> Option<Accessed<'a>> {
        let position = usize::from(access.writes && access.width != Width::Masked);
        let (&buffer, after) = self.operands.get(position..)?.split_first()?;
        let mut vectors = self.shaped_types().flatten().filter(|shape| shape.container == Container::Vector);
        let vector = match access.width {
            Width::Element => None,
            _ if access.writes => vectors.next(),
            _ => vectors.last(),
        };
        let buffer_span = self.rest().words().iter().filter(|word| word.value.is_some()).nth(position)?.span;
        let (shape, subscripts, span, count);
        if self.is_generic() {
            shape = Shaped::new(self.operand_types().nth(position)?);
            count = if access.is_affine { after.len() } else { shape.as_ref()?.rank() };
            span = buffer_span.cover(self.rest().inside().span()?);
            subscripts = if access.is_affine {
                Subscripts::Map(self.attribute_map("map", after)?)
            } else {
                Subscripts::Values(after.get(..count)?.to_vec())
            };
        } else {
            shape = self.shaped_types().flatten().find(|shape| shape.container != Container::Vector);
            let brackets = self.clause().items().find(|item| item.is(Token::OpenSquare))?;
            (span, count) = (buffer_span.cover(brackets.span()?), brackets.values().count());
            subscripts = if access.is_affine {
                Subscripts::Map(parts::subscripts(brackets.inside(), brackets.span()?)?)
            } else {
                Subscripts::Values(lists_values(brackets).then(|| brackets.values().collect())?)
            };
        }
        let padding = usize::from(access.width == Width::Transfer && !access.writes);
        let mask = after.get(count + padding).copied().or(self.outer_mask);
        Some(Accessed { buffer, shape, subscripts, vector, mask, span })
    }

    /// The `in_bounds` of a transfer, for each dimension of its vector.
    pub(crate) fn in_bounds(&self) -> Vec<bool> {
        let flags = self.attribute("in_bounds").unwrap_or_default().inside();
        flags.list().map(|flag| flag.is_word("true")).collect()
    }

    /// How many lanes `vector.create_mask` or `constant_mask` sets in each dimension.
    pub(crate) fn mask_sizes(&self) -> Option<Vec<IndexOperand>> {
        if !self.operands.is_empty() {
            return Some(self.operands.iter().copied().map(IndexOperand::Value).collect());
        }
        let sizes = self.attribute("mask_dim_sizes").unwrap_or(self.clause()).integers()?;
        Some(sizes.into_iter().map(IndexOperand::Constant).collect())
    }
}
