//! Ops with `ins`, `outs` and indexing maps.

use super::parts::{MapText, map_text};
use crate::syntax::mlir_file::body::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::reading::{Reading, Run};
use crate::syntax::mlir_file::types::Shaped;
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

    pub(crate) fn structured(&self) -> Option<Structured<'a>> {
        let list = self.attribute("indexing_maps").filter(|list| list.is(Token::OpenSquare))?;
        let maps = list.inside().list().map(map_text).collect::<Option<_>>()?;
        let iterator = |run: Run<'_, 'a>| {
            let mut words =
                run.words().iter().filter(|word| matches!(word.token, Token::Word | Token::String));
            words.next().map(|word| word.text.trim_matches('"'))
        };
        let iterators = self.attribute("iterator_types").filter(|list| list.is(Token::OpenSquare));
        let iterators = iterators.and_then(|list| list.inside().list().map(iterator).collect());
        let types: Vec<Run> = if self.rest().after("outs").is_none() {
            self.operand_types().collect()
        } else {
            self.listed_types().collect()
        };
        let operands = self.operands.iter().copied().zip(types.iter().copied().map(Shaped::new)).collect();
        let inputs = self.operands.len() - self.destinations(0).len();
        let structured = Structured { maps, maps_span: list.span()?, iterators, operands, inputs };
        (types.len() == self.operands.len()).then_some(structured)
    }
}
