//! One op as words, with its name and its operands. The readers in `forms` take it apart further.

use std::rc::Rc;

use smallvec::SmallVec;

use super::body::Body;
use super::ids::{OpRef, ValueId};
use super::lexer::Token;
use super::ops::Kind;
use super::pages::Line;
use super::words::{Run, Word, Words};
use crate::text::Span;

/// An op's own text, where each of its regions reads `{ }`.
pub(crate) struct Reading<'a> {
    words: Rc<Words<'a>>,
    /// The position of the op's name among the words.
    name: usize,
    pub(crate) kind: Kind,
    pub(crate) operands: SmallVec<[ValueId; 8]>,
    /// The mask of a `vector.mask` around the op.
    pub(super) outer_mask: Option<ValueId>,
}

impl<'a> Body<'a> {
    /// The words of one statement, whether or not it belongs to an op.
    pub(crate) fn words_of(&self, line: Line<'a>) -> Vec<Word<'a>> {
        let all = self.occurrences();
        let mut words = Words::new(self.file);
        let own = &all[all.partition_point(|one| (one.span.start as usize) < line.start())..];
        words.add(line.text(), line.start(), own, |_| false);
        words.words
    }

    pub(crate) fn read(&self, op: OpRef) -> Reading<'a> {
        let words = self.recent.of(op, || {
            let mut words = Words::new(self.file);
            for (line, values) in self.statements(op) {
                words.add(line.text(), line.start(), values, |_| false);
            }
            words
        });
        let equals = words.words.iter().position(|word| word.token == Token::Equals);
        let name = equals.filter(|_| self.results(op).len() > 0).map_or(0, |equals| equals + 1);
        let masking = self.ancestors(op).nth(1).filter(|&parent| self.kind(parent) == Kind::Masking);
        let outer_mask = masking.and_then(|masking| self.operands(masking).first().copied());
        Reading { words, name, kind: self.kind(op), operands: self.operands(op), outer_mask }
    }
}

impl<'a> Reading<'a> {
    /// Whether every bracket is closed. What is half typed is not judged.
    pub(crate) fn is_whole(&self) -> bool {
        self.words.is_whole()
    }

    pub(crate) fn is_generic(&self) -> bool {
        self.words.words.get(self.name).is_some_and(|word| word.token == Token::String)
    }

    pub(crate) fn name(&self) -> &'a str {
        self.words.words.get(self.name).map_or("", |word| word.text.trim_matches('"'))
    }

    pub(crate) fn name_span(&self) -> Span {
        self.words.words.get(self.name).map_or(Span::default(), |word| word.span)
    }

    /// All that follows the op's name.
    pub(crate) fn rest(&self) -> Run<'_, 'a> {
        Run(self.words.words.get(self.name + 1..).unwrap_or_default())
    }

    /// What follows the op's name, up to its types.
    pub(crate) fn clause(&self) -> Run<'_, 'a> {
        self.rest().before(":")
    }

    pub(crate) fn attribute(&self, key: &str) -> Option<Run<'_, 'a>> {
        self.rest().attribute(key)
    }

    /// The operands of the generic form, in the groups that `operandSegmentSizes` gives.
    pub(crate) fn segments(&self) -> Option<Vec<&[ValueId]>> {
        let sizes =
            self.attribute("operandSegmentSizes").or_else(|| self.attribute("operand_segment_sizes"))?;
        let mut rest = &self.operands[..];
        sizes.integers()?.into_iter().map(|size| rest.split_off(..usize::try_from(size).ok()?)).collect()
    }
}
