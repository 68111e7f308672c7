//! Ops with `ins`, `outs` and indexing maps.

use itertools::Itertools;

use super::named_linalg::iterators_of_output;
use super::parts::{MapText, map_text};
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::named_op;
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::types::Shaped;
use crate::syntax::mlir_file::words::Run;
use crate::text::Span;

#[derive(Debug)]
pub(crate) struct Structured<'a> {
    pub(crate) maps: Vec<(MapText<'a>, Span)>,
    pub(crate) maps_span: Span,
    pub(crate) iterators: Option<Vec<&'a str>>,
    /// The `ins`, then the `outs`.
    pub(crate) operands: Vec<(ValueId, Option<Shaped<'a>>)>,
    pub(crate) inputs: usize,
}

impl<'a> Reading<'a> {
    /// The loop that `linalg.index` names.
    pub(crate) fn loop_number(&self) -> Option<usize> {
        usize::try_from(self.attribute("dim").unwrap_or(self.rest()).integer()?).ok()
    }

    /// The `outs` of a destination-style op.
    pub(crate) fn destinations(&self, results: usize) -> &[ValueId] {
        let written = self.rest().after("outs").map(|outs| outs.inside().values().count());
        let count = written.or_else(|| Some(self.segments()?.last()?.len())).unwrap_or(results);
        &self.operands[self.operands.len().saturating_sub(count)..]
    }

    /// The op as a nest of loops: a generic or named `linalg` op, or any other with `indexing_maps`.
    pub(crate) fn structured(&self) -> Option<Structured<'a>> {
        let types = self.structured_types();
        let operands =
            self.operands.iter().copied().zip(types.iter().copied().map(Shaped::new)).collect_vec();
        let inputs = self.operands.len()
            - self.destinations(named_op(self.name()).map_or(0, |_| self.implied_outputs())).len();
        if types.len() != self.operands.len() {
            return None;
        }
        let Some(list) = self.attribute("indexing_maps").filter(|list| list.is(Token::OpenSquare)) else {
            let ranks =
                operands.iter().map(|(_, shape)| shape.as_ref().map_or(0, Shaped::rank)).collect_vec();
            let (span, implied) = (self.name_span(), self.implied_maps(&ranks, inputs)?);
            let maps = implied.maps.into_iter().map(|map| (MapText::Implied(map), span)).collect();
            return Some(Structured {
                maps,
                maps_span: span,
                iterators: Some(implied.iterators),
                operands,
                inputs,
            });
        };
        let list = list.items().next()?;
        let maps: Vec<_> = list.inside().list().map(map_text).collect::<Option<_>>()?;
        let iterators = match maps.last() {
            Some((MapText::Literal(output), _)) if named_op(self.name()).is_some() => {
                iterators_of_output(output)
            }
            _ => self.iterator_types(),
        };
        Some(Structured { maps, maps_span: list.span()?, iterators, operands, inputs })
    }

    pub(super) fn structured_types(&self) -> Vec<Run<'_, 'a>> {
        let has_lists = ["ins", "outs"].iter().any(|key| self.rest().after(key).is_some());
        if has_lists { self.listed_types().collect() } else { self.operand_types().collect() }
    }

    fn iterator_types(&self) -> Option<Vec<&'a str>> {
        let iterator = |run: Run<'_, 'a>| {
            let mut words =
                run.words().iter().filter(|word| matches!(word.token, Token::Word | Token::String));
            words.next().map(|word| word.text.trim_matches('"'))
        };
        let list = self.attribute("iterator_types").filter(|list| list.is(Token::OpenSquare))?;
        list.inside().list().map(iterator).collect()
    }
}
