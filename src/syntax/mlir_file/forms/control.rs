//! Loops and branches.

use std::ops::Range;

use itertools::Itertools;

use super::parts::{Applied, IndexOperand, MapText, applied, index, indices, map_text, subscripts};
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::ops::Kind;
use crate::syntax::mlir_file::reading::Reading;
use crate::syntax::mlir_file::words::{Run, Word};

/// One end of a loop. Of a map's results, or of those in the range, the greatest is a lower bound and the least an upper one.
#[derive(Debug, Clone)]
pub(crate) enum Bound<'a> {
    Index(IndexOperand),
    Map(Applied<'a>, Option<Range<usize>>),
}

#[derive(Debug, Clone)]
pub(crate) struct LoopBounds<'a> {
    pub(crate) lower: Bound<'a>,
    pub(crate) upper: Bound<'a>,
    pub(crate) step: IndexOperand,
}

fn affine_bound<'a>(run: Run<'_, 'a>) -> Option<Bound<'a>> {
    let run = if run.is_word("min") || run.is_word("max") { run.split_at(|_| true)?.1 } else { run };
    index(run).map(Bound::Index).or_else(|| Some(Bound::Map(applied(run)?, None)))
}

fn parallel_bound<'a>(run: Run<'_, 'a>) -> Option<Bound<'a>> {
    let is_group = run.is_word("min") || run.is_word("max");
    let results = if is_group { run.groups(Token::OpenParen).next()? } else { run };
    Some(Bound::Map(subscripts(results, run.span()?)?, None))
}

fn plain_loops<'a>(
    lower: Vec<IndexOperand>,
    upper: Vec<IndexOperand>,
    steps: Vec<IndexOperand>,
) -> Option<Vec<LoopBounds<'a>>> {
    let bounds = |list: Vec<IndexOperand>| list.into_iter().map(Bound::Index).collect();
    zip_loops(bounds(lower), bounds(upper), steps)
}

fn zip_loops<'a>(
    lower: Vec<Bound<'a>>,
    upper: Vec<Bound<'a>>,
    steps: Vec<IndexOperand>,
) -> Option<Vec<LoopBounds<'a>>> {
    let fits = lower.len() == upper.len() && upper.len() == steps.len();
    let loops =
        itertools::izip!(lower, upper, steps).map(|(lower, upper, step)| LoopBounds { lower, upper, step });
    fits.then(|| loops.collect())
}

impl<'a> Reading<'a> {
    /// The loops of an op, one for each of its first block arguments.
    pub(crate) fn loops(&self) -> Option<Vec<LoopBounds<'a>>> {
        if self.is_generic() {
            return self.generic_loops();
        }
        let rest = self.rest();
        let group = |key: &str| rest.after(key).filter(|run| run.is(Token::OpenParen)).map(Run::inside);
        match self.kind {
            Kind::AffineFor | Kind::For => {
                let step = rest.after("step").map_or(Some(IndexOperand::Constant(1)), index)?;
                let (lower, upper) = (affine_bound(rest.after("=")?)?, affine_bound(rest.after("to")?)?);
                (!rest.is_word("unsigned")).then(|| vec![LoopBounds { lower, upper, step }])
            }
            Kind::AffineParallel => {
                let bounds = |key| group(key)?.list().map(parallel_bound).collect::<Option<Vec<_>>>();
                let upper = bounds("to")?;
                let steps =
                    group("step").map_or(Some(vec![IndexOperand::Constant(1); upper.len()]), indices)?;
                zip_loops(bounds("=")?, upper, steps)
            }
            Kind::Forall | Kind::Parallel => match group("in") {
                Some(sizes) => {
                    let sizes = indices(sizes)?;
                    let all = |number| vec![IndexOperand::Constant(number); sizes.len()];
                    plain_loops(all(0), sizes.clone(), all(1))
                }
                None => plain_loops(indices(group("=")?)?, indices(group("to")?)?, indices(group("step")?)?),
            },
            _ => None,
        }
    }

    fn generic_loops(&self) -> Option<Vec<LoopBounds<'a>>> {
        let values = |values: &[ValueId]| values.iter().copied().map(IndexOperand::Value).collect();
        match (self.kind, &self.operands[..]) {
            (Kind::For, &[lower, upper, step, ..]) => {
                let is_signed = self.rest().words().iter().all(|word| word.text != "unsignedCmp");
                plain_loops(values(&[lower]), values(&[upper]), values(&[step])).filter(|_| is_signed)
            }
            (Kind::Parallel, _) => {
                let [lower, upper, steps, ..] = self.segments()?[..] else { return None };
                plain_loops(values(lower), values(upper), values(steps))
            }
            (Kind::Forall, mut operands) => {
                let mut list = |key| self.mixed(key, &mut operands);
                plain_loops(list("staticLowerBound")?, list("staticUpperBound")?, list("staticStep")?)
            }
            (Kind::AffineFor, _) => {
                let [lower, upper, ..] = self.segments()?[..] else { return None };
                let lower = Bound::Map(self.attribute_map("lowerBoundMap", lower)?, None);
                let upper = Bound::Map(self.attribute_map("upperBoundMap", upper)?, None);
                Some(vec![LoopBounds {
                    lower,
                    upper,
                    step: IndexOperand::Constant(self.attribute("step")?.integer()?),
                }])
            }
            (Kind::AffineParallel, _) => self.generic_parallel(),
            _ => None,
        }
    }

    fn generic_parallel(&self) -> Option<Vec<LoopBounds<'a>>> {
        let steps = self.attribute("steps")?.integers()?;
        let MapText::Literal(lower) = map_text(self.attribute("lowerBoundsMap")?)?.0 else { return None };
        // The operands of both maps are in one list, so the inputs of the lower map have to be counted to split it.
        let inputs = lower.split_once("->")?.0.split_once('(')?.1.split([',', '(', ')', '[', ']']);
        let (first, second) =
            self.operands.split_at_checked(inputs.filter(|n| !n.trim().is_empty()).count())?;
        let bounds = |map: &str, groups: &str, operands| {
            let (map, sizes) = (self.attribute_map(map, operands)?, self.attribute(groups)?.integers()?);
            let mut end = 0_usize;
            let bound = |&size: &i64| {
                let start = end;
                end = end.checked_add(usize::try_from(size).ok()?)?;
                Some(Bound::Map(map.clone(), Some(start..end)))
            };
            sizes.iter().cycle().take(steps.len()).map(bound).collect::<Option<Vec<_>>>()
        };
        let lower = bounds("lowerBoundsMap", "lowerBoundsGroups", first)?;
        let upper = bounds("upperBoundsMap", "upperBoundsGroups", second)?;
        zip_loops(lower, upper, steps.iter().copied().map(IndexOperand::Constant).collect())
    }

    /// Each target of a branch, with the positions of the operands that it is passed.
    pub(crate) fn successors(&self) -> Vec<(&'a str, Range<usize>)> {
        let words = self.rest().words();
        let labels = words.iter().enumerate().filter(|(_, word)| word.token == Token::Label);
        if self.is_generic() {
            let sizes: Vec<usize> = match self.segments() {
                Some(segments) => segments.iter().map(|segment| segment.len()).collect(),
                None => vec![0, self.operands.len()],
            };
            let ends = sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size) + size));
            return labels.zip(ends.tuple_windows()).map(|((_, label), (a, b))| (label.text, a..b)).collect();
        }
        let values_in = |words: &[Word]| words.iter().filter(|word| word.value.is_some()).count();
        let (mut counted, mut before) = (0, 0);
        let target = |(at, label): (usize, &Word<'a>)| {
            before += values_in(&words[std::mem::replace(&mut counted, at)..at]);
            let ends_list = |word: &Word| matches!(word.token, Token::Colon | Token::Label);
            (label.text, before..before + words[at + 1..].split(ends_list).next().map_or(0, values_in))
        };
        labels.map(target).collect()
    }
}
