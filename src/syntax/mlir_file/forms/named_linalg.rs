//! The indexing maps and the kinds of loops that a named `linalg` op implies.

use itertools::Itertools;

use crate::syntax::mlir_file::lexer::{self, Token};
use crate::syntax::mlir_file::ops::{Formula, Indexing, named_op};
use crate::syntax::mlir_file::reading::Reading;

pub(super) struct ImpliedMaps {
    /// One literal for each operand.
    pub(super) maps: Vec<String>,
    pub(super) iterators: Vec<&'static str>,
}

impl ImpliedMaps {
    fn new(loops: &[String], subscripts: &[Vec<String>]) -> Option<ImpliedMaps> {
        let map = |own: &Vec<String>| format!("({}) -> ({})", loops.join(", "), own.join(", "));
        let output = subscripts.last()?;
        let iterators = loops.iter().map(|own| iterator(output.contains(own))).collect();
        Some(ImpliedMaps { maps: subscripts.iter().map(map).collect(), iterators })
    }
}

fn iterator(is_in_output: bool) -> &'static str {
    if is_in_output { "parallel" } else { "reduction" }
}

/// For a named op that spells out its maps. That of its output is a projection, as `(m, n, k) -> (m, n)`.
pub(super) fn iterators_of_output(literal: &str) -> Option<Vec<&'static str>> {
    fn names(side: &str) -> Option<Vec<&str>> {
        let list = side.split_once('(')?.1.split_once(')')?.0;
        Some(list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect())
    }
    let (inputs, results) = literal.split_once("->")?;
    let (loops, results) = (names(inputs)?, names(results)?);
    let is_projection = results.iter().all(|name| loops.contains(name));
    is_projection.then(|| loops.iter().map(|name| iterator(results.contains(name))).collect())
}

impl Reading<'_> {
    /// How many `outs` a named op has where its generic form does not say.
    pub(super) fn implied_outputs(&self) -> usize {
        if self.name() == "linalg.reduce" { self.operands.len() / 2 } else { 1 }
    }

    /// `None` if the operands do not have the ranks that the op needs. A scalar has rank 0.
    pub(super) fn implied_maps(&self, ranks: &[usize], inputs: usize) -> Option<ImpliedMaps> {
        let (indexing, formula) = named_op(self.name()).filter(|_| self.name() != "linalg.contract")?;
        let rank = if indexing == Indexing::Reduce { ranks.first() } else { ranks.last() }?;
        let mut loops = (0..*rank).map(|dim| format!("d{dim}")).collect_vec();
        let listed = |key| self.attribute(key)?.integers();
        let without = |dropped: Vec<i64>| {
            (0..)
                .zip(&loops)
                .filter(|(dim, _)| !dropped.contains(dim))
                .map(|(_, name)| name.clone())
                .collect_vec()
        };
        let subscripts = match indexing {
            Indexing::Listed { loops: names, operands } => {
                loops = names.split(' ').map(str::to_owned).collect();
                let mut lists =
                    operands.split(';').map(|own| self.with_windows(own)).collect::<Option<Vec<_>>>()?;
                if formula == Formula::QuantizedProduct {
                    lists.splice(2..2, [Vec::new(), Vec::new()]);
                }
                lists
            }
            Indexing::Elementwise => {
                ranks.iter().map(|&own| loops[..if own == 0 { 0 } else { *rank }].to_vec()).collect()
            }
            Indexing::Transpose => {
                let order = listed("permutation")?;
                let source = (0..)
                    .take(*rank)
                    .map(|dim| loops.get(order.iter().position(|&from| from == dim)?).cloned());
                vec![source.collect::<Option<_>>()?, loops.clone()]
            }
            Indexing::Broadcast => vec![without(listed("dimensions")?), loops.clone()],
            Indexing::Reduce => {
                [vec![loops.clone(); inputs], vec![without(listed("dimensions")?); ranks.len() - inputs]]
                    .concat()
            }
        };
        subscripts
            .iter()
            .map(Vec::len)
            .eq(ranks.iter().copied())
            .then(|| ImpliedMaps::new(&loops, &subscripts))?
    }

    /// The subscripts of a row of the table, with each window spelled out.
    fn with_windows(&self, subscripts: &str) -> Option<Vec<String>> {
        let mut axes = 0..;
        let spell = |name: &str| {
            if !name.starts_with(|c: char| c.is_ascii_uppercase()) {
                return Some(name.to_owned());
            }
            let (axis, letter) = (axes.next()?, name.to_lowercase());
            let (stride, dilation) =
                (self.window_step("strides", axis)?, self.window_step("dilations", axis)?);
            Some(format!("o{letter} * {stride} + k{letter} * {dilation}"))
        };
        subscripts.split_whitespace().map(spell).collect()
    }

    /// One entry of `dense<[2, 3]>`, or of `dense<2>`, which stands for all.
    fn window_step(&self, key: &str, axis: usize) -> Option<i64> {
        let Some(attribute) = self.attribute(key) else { return Some(1) };
        let values = attribute.groups(Token::OpenAngle).next()?;
        match values.words() {
            [all] => lexer::integer(all.text),
            _ => values.integers()?.get(axis).copied(),
        }
    }
}
