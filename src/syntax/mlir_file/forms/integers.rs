//! Ops that compute, compare or bound integers.

use itertools::Itertools;

use super::parts::{Applied, DYNAMIC, IndexOperand, MapText, applied, indices};
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::{Combine, Kind};
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::words::{Run, Word};

/// What `util.assume.int` promises of one operand.
#[derive(Debug, Default)]
pub(crate) struct Promise {
    pub(crate) least: Option<i64>,
    pub(crate) most: Option<i64>,
    pub(crate) divisor: Option<i64>,
}

impl<'a> Reading<'a> {
    pub(crate) fn constant(&self) -> Option<i64> {
        if self.is_generic() {
            return self.attribute("value")?.integer();
        }
        self.clause().items().filter(|item| !item.is(Token::OpenBrace)).exactly_one().ok()?.integer()
    }

    /// Whether the op is the constant `true`.
    pub(crate) fn is_true(&self) -> bool {
        let value = self.attribute("value").unwrap_or(self.rest());
        self.kind == Kind::Constant && value.is_word("true")
    }

    /// The map of `affine.apply`, `min` or `max`, or the set of `affine.if`.
    pub(crate) fn applied(&self) -> Option<Applied<'a>> {
        if !self.is_generic() {
            // Of `min` and `max`, MLIR counts only the total.
            let counts_dims = !matches!(self.kind, Kind::Apply(Combine::Min | Combine::Max));
            return applied(self.rest()).map(|own| Applied { dims: own.dims.filter(|_| counts_dims), ..own });
        }
        self.attribute_map(if self.kind == Kind::AffineIf { "condition" } else { "map" }, &self.operands)
    }

    /// The indices and the basis of `affine.linearize_index` or `delinearize_index`.
    pub(crate) fn basis(&self) -> Option<(&[ValueId], Vec<IndexOperand>)> {
        let basis = if self.is_generic() {
            let dynamic =
                self.attribute("static_basis")?.integers()?.iter().filter(|&&n| n == DYNAMIC).count();
            self.mixed("static_basis", &mut &self.operands[self.operands.len().checked_sub(dynamic)?..])?
        } else {
            indices(self.clause().groups(Token::OpenParen).next()?)?
        };
        let dynamic = basis.iter().filter(|entry| matches!(entry, IndexOperand::Value(_))).count();
        Some((&self.operands[..self.operands.len().checked_sub(dynamic)?], basis))
    }

    /// The name of a comparison: `slt`, `eq`...
    pub(crate) fn predicate(&self) -> Option<&'a str> {
        const BY_NUMBER: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
        if !self.is_generic() {
            return self.rest().first().map(|word| word.text.trim_matches('"'));
        }
        match self.attribute("predicate") {
            Some(number) => BY_NUMBER.get(usize::try_from(number.integer()?).ok()?).copied(),
            None => {
                self.attribute("pred")?.words().iter().map(|word| word.text).find(|w| BY_NUMBER.contains(w))
            }
        }
    }

    pub(crate) fn upper_bound(&self) -> Option<i64> {
        // XLA's range includes its last value, which for an id is one below the bound.
        let of_xla = || {
            self.attribute("xla.range")?.integers()?.get(1)?.checked_add(self.name().ends_with("_id").into())
        };
        self.attribute("upper_bound")
            .or_else(|| self.rest().after("upper_bound"))
            .map_or_else(of_xla, Run::integer)
    }

    /// The map of `xla.apply_indexing`, whose text is the string in `#xla.indexing_map<"...">`.
    pub(crate) fn xla_map(&self) -> Option<Applied<'a>> {
        let is_map =
            |words: &&[Word]| words[0].text.ends_with(".indexing_map") && words[2].token == Token::String;
        let word = self.rest().words().windows(3).find(is_map)?[2];
        let (map, operands) = (MapText::Literal(word.text), self.operands.to_vec());
        Some(Applied { map, operands, dims: None, map_span: word.span, span: word.span })
    }

    /// The promises about one operand of `util.assume.int`. At least one of them holds.
    pub(crate) fn promises(&self, position: usize) -> Option<Vec<Promise>> {
        let rows = if self.is_generic() { self.attribute("assumptions")?.inside() } else { self.clause() };
        let row = rows.list().nth(position)?;
        let alternatives = row.groups(Token::OpenSquare).next().unwrap_or(row).groups(Token::OpenAngle);
        let promise = |run: Run| {
            let number = |key| run.attribute(key).and_then(Run::integer);
            Promise { least: number("umin"), most: number("umax"), divisor: number("udiv") }
        };
        Some(alternatives.map(promise).collect())
    }
}
