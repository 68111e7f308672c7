//! The parts of ops that say what is computed: element types, literals, flags and kinds of reduction.

use itertools::Itertools;

use super::parts::{IndexOperand, MapText, indices, map_text};
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::types::Shaped;
use crate::syntax::mlir_file::words::Run;

/// A type with the name of its elements: `f32` for both `f32` and `tensor<4xf32>`.
#[derive(Debug)]
pub(crate) struct DataType<'a> {
    pub(crate) shape: Option<Shaped<'a>>,
    pub(crate) element: String,
    pub(crate) text: String,
}

impl<'a> DataType<'a> {
    /// `None` for a shaped type without a rank.
    pub(in crate::syntax::mlir_file) fn new(run: Run<'_, 'a>) -> Option<DataType<'a>> {
        let text = run.printed();
        if !run.is(Token::Shaped) {
            return Some(DataType { shape: None, element: text.clone(), text });
        }
        Some(DataType {
            shape: Some(Shaped::new(run)?),
            element: run.inside().list().next()?.printed(),
            text,
        })
    }
}

/// As the generic form numbers them.
const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une",
    "uno", "true",
];
const ATOMIC_KINDS: [&str; 16] = [
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu", "minimumf", "minnumf", "mins",
    "minu", "mulf", "muli", "ori", "xori",
];
const PROMISES: [&str; 14] = [
    "nsw", "nuw", "exact", "isExact", "nneg", "nonNeg", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract",
    "afn", "fast",
];
const ROUNDING_MODES: [&str; 6] =
    ["roundingmode", "to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];

fn numbered(names: &[&'static str], run: Run) -> Option<&'static str> {
    names.get(usize::try_from(run.integer()?).ok()?).copied()
}

impl<'a> Reading<'a> {
    pub(crate) fn data_type(&self, position: usize, results: usize) -> Option<DataType<'a>> {
        DataType::new(self.result_type(position, results)?)
    }

    /// The types that a `return` lists.
    pub(crate) fn operand_data_types(&self) -> Option<Vec<DataType<'a>>> {
        self.operand_types().take(self.operands.len()).map(DataType::new).collect()
    }

    /// Those of `vector.contract`.
    pub(crate) fn indexing_maps(&self) -> Option<Vec<MapText<'a>>> {
        self.attribute("indexing_maps")?.inside().list().map(|map| Some(map_text(map)?.0)).collect()
    }

    /// The value of a constant or a global, without its type: `1.5`, or `dense<[1, 2]>`.
    pub(crate) fn literal(&self) -> Option<Run<'_, 'a>> {
        let value = match self.is_generic() {
            true => self.attribute("value").or_else(|| self.attribute("initial_value"))?,
            false if self.name() == "memref.global" => self.rest().after("=")?,
            false if self.rest().is(Token::OpenBrace) => self.rest().split_at(|_| true)?.1,
            false => self.rest(),
        };
        Some(value.before(":").before("{"))
    }

    /// The numbers of a literal in row-major order, and only one for a splat. `None` for a blob or a resource.
    pub(crate) fn literal_numbers(&self) -> Option<Vec<&'a str>> {
        let literal = self.literal()?;
        let words =
            if literal.is_word("dense") { literal.groups(Token::OpenAngle).next()? } else { literal }.words();
        let numbers = words
            .iter()
            .filter(|word| !matches!(word.token, Token::OpenSquare | Token::CloseSquare | Token::Comma));
        let is_number =
            |token, text| matches!(token, Token::Integer | Token::Float) || matches!(text, "true" | "false");
        numbers.map(|word| is_number(word.token, word.text).then_some(word.text)).collect()
    }

    /// Whether a global is never written.
    pub(crate) fn is_constant_global(&self) -> bool {
        self.has_word("constant")
    }

    /// Whether a keyword, or the name of a unit attribute, follows the op's name.
    pub(crate) fn has_word(&self, text: &str) -> bool {
        self.rest().words().iter().any(|word| word.token == Token::Word && word.text == text)
    }

    pub(crate) fn float_predicate(&self) -> Option<&'a str> {
        match self.is_generic() {
            true => numbered(&FLOAT_PREDICATES, self.attribute("predicate")?),
            false => self.rest().first().map(|word| word.text.trim_matches('"')),
        }
    }

    /// The flags by which an op promises something of its operands, or allows another result.
    pub(crate) fn flags(&self) -> impl Iterator<Item = &'a str> {
        let flags = self.clause().words().iter().map(|word| word.text).filter(|word| PROMISES.contains(word));
        flags.map(|flag| match flag {
            "isExact" => "exact",
            "nonNeg" => "nneg",
            _ => flag,
        })
    }

    pub(crate) fn has_rounding_mode(&self) -> bool {
        self.clause().words().iter().any(|word| ROUNDING_MODES.contains(&word.text))
    }

    /// The op's attributes as one text, without its operands and types. It is empty where they only repeat a default.
    pub(crate) fn attribute_text(&self) -> String {
        let is_punctuation =
            |token: Token| token.is_closer() || token.closer().is_some() || token == Token::Comma;
        let words = self.clause().words().iter().filter(|word| word.value.is_none());
        let plain = words.clone().filter(|word| !is_punctuation(word.token)).map(|word| word.text);
        let is_default = plain.clone().next().is_none()
            || plain.clone().eq(["fastmath", "=", "#arith.fastmath", "none"])
            || plain.eq(["overflowFlags", "=", "#arith.overflow", "none"]);
        if is_default { String::new() } else { words.map(|word| word.text).join(" ") }
    }

    /// The kind of a `vector` reduction, contraction or outer product.
    pub(crate) fn combining_kind(&self) -> &'a str {
        let written =
            self.attribute("kind").unwrap_or(if self.is_generic() { Run::default() } else { self.clause() });
        written.groups(Token::OpenAngle).next().and_then(|kind| kind.first()).map_or("add", |word| word.text)
    }

    /// The kinds of the reductions of `affine.parallel`, or the one of `memref.atomic_rmw`.
    pub(crate) fn atomic_kinds(&self) -> Option<Vec<&'a str>> {
        let word = |run: Run<'_, 'a>| run.first().map(|word| word.text.trim_matches('"'));
        match (self.is_generic(), self.attribute("kind"), self.rest().after("reduce")) {
            (true, Some(kind), _) => Some(vec![numbered(&ATOMIC_KINDS, kind)?]),
            (true, None, _) => self
                .attribute("reductions")?
                .inside()
                .list()
                .map(|kind| numbered(&ATOMIC_KINDS, kind))
                .collect(),
            (false, _, Some(kinds)) => kinds.inside().list().map(word).collect(),
            (false, _, None) => Some(vec![word(self.rest())?]),
        }
    }

    /// A list that the custom form writes in its first square brackets, and the generic form under `key`.
    pub(crate) fn bracketed(&self, key: &str, skipped_operands: usize) -> Option<Vec<IndexOperand>> {
        match self.is_generic() {
            true => self.mixed(key, &mut self.operands.get(skipped_operands..)?),
            false => indices(self.clause().groups(Token::OpenSquare).next()?),
        }
    }

    /// The numbers of the cases of `scf.index_switch`.
    pub(crate) fn switch_cases(&self) -> Option<Vec<i64>> {
        if self.is_generic() {
            return self.attribute("cases")?.integers();
        }
        let pairs = self.rest().items().tuple_windows();
        pairs.filter(|(keyword, _)| keyword.is_word("case")).map(|(_, number)| number.integer()).collect()
    }
}
