//! The parts of the ops that the table knows, the same for custom and generic form.
//!
//! Each reader gives `None` for an op that is not written as it expects.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use itertools::Itertools;

use super::body::ValueId;
use super::lexer::Token;
use super::ops::{Access, Combine, Kind, Width};
use super::reading::{Reading, Run, Word};
use super::types::{Container, Shaped};
use crate::affine::MAX_RANK;
use crate::text::Span;

/// How the generic form marks an entry of a static list that an operand supplies.
const DYNAMIC: i64 = i64::MIN;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Index {
    Constant(i64),
    Value(ValueId),
}

/// A map or set where an op needs one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum MapText<'a> {
    /// A literal, in place or behind an alias.
    Literal(&'a str),
    /// Subscripts such as `%i + 1, symbol(%n)`, respelled as a literal.
    Subscripts(String),
    /// An alias that has no definition.
    Undefined(&'a str),
}

/// A map or set with its operands.
#[derive(Debug, Clone)]
pub(crate) struct Applied<'a> {
    pub(crate) map: MapText<'a>,
    pub(crate) operands: Vec<ValueId>,
    /// How many operands are written as dims, if the op's form says so.
    pub(crate) dims: Option<usize>,
    pub(crate) map_span: Span,
    /// The map and its operands.
    pub(crate) span: Span,
}

impl Applied<'_> {
    /// Whether the operands are as many as a map of these dims and symbols takes.
    pub(crate) fn fits(&self, dims: usize, symbols: usize) -> bool {
        self.operands.len() == dims + symbols && self.dims.is_none_or(|written| written == dims)
    }
}

/// The greatest of some results of a map for a lower bound, and the least for an upper one.
#[derive(Debug, Clone)]
pub(crate) enum Bound<'a> {
    Index(Index),
    Map(Applied<'a>, Option<Range<usize>>),
}

#[derive(Debug, Clone)]
pub(crate) struct Loop<'a> {
    pub(crate) lower: Bound<'a>,
    pub(crate) upper: Bound<'a>,
    pub(crate) step: Index,
}

#[derive(Debug)]
pub(crate) struct Slice {
    /// What is sliced: the source of a view, the destination of an insertion.
    pub(crate) buffer: ValueId,
    pub(crate) offsets: Vec<Index>,
    pub(crate) sizes: Vec<Index>,
    pub(crate) strides: Vec<Index>,
}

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

#[derive(Debug)]
pub(crate) struct Structured<'a> {
    pub(crate) maps: Vec<(MapText<'a>, Span)>,
    pub(crate) maps_span: Span,
    pub(crate) iterators: Option<Vec<&'a str>>,
    /// The `ins`, then the `outs`.
    pub(crate) operands: Vec<(ValueId, Option<Shaped<'a>>)>,
    pub(crate) inputs: usize,
}

/// What `util.assume.int` promises of one operand.
#[derive(Debug, Default)]
pub(crate) struct Promise {
    pub(crate) least: Option<i64>,
    pub(crate) most: Option<i64>,
    pub(crate) divisor: Option<i64>,
}

fn index(run: Run) -> Option<Index> {
    run.first()?.value.map(Index::Value).or_else(|| run.integer().map(Index::Constant))
}

fn indices(list: Run) -> Option<Vec<Index>> {
    list.list().map(|item| index(item).filter(|_| item.words().len() == 1)).collect()
}

fn lists_values(brackets: Run) -> bool {
    brackets.inside().list().all(|item| item.words().len() == 1 && item.is(Token::Value))
}

fn map_text<'a>(run: Run<'_, 'a>) -> Option<(MapText<'a>, Span)> {
    let word = run.first()?;
    match word.token {
        Token::Literal => Some((MapText::Literal(word.text), word.span)),
        Token::Attribute if !word.text.contains('.') && !word.is_from_alias => {
            Some((MapText::Undefined(word.text), word.span))
        }
        _ => None,
    }
}

/// `#map(%i)[%n]`.
fn applied<'a>(run: Run<'_, 'a>) -> Option<Applied<'a>> {
    let (map, map_span) = map_text(run)?;
    let mut items = run.items().skip(1);
    let dims = items.next().filter(|item| item.is(Token::OpenParen))?;
    let symbols = items.next().filter(|item| item.is(Token::OpenSquare)).unwrap_or_default();
    let span = map_span.cover(symbols.span().or(dims.span())?);
    let operands = dims.values().chain(symbols.values()).collect();
    let count = Some(dims.values().count());
    (lists_values(dims) && lists_values(symbols)).then_some(Applied {
        map,
        operands,
        dims: count,
        map_span,
        span,
    })
}

/// Respells `%i + 1, symbol(%n)` as a literal, so that the one grammar of maps reads it.
fn subscripts<'a>(run: Run<'_, 'a>, span: Span) -> Option<Applied<'a>> {
    let (mut dims, mut symbols, mut results) = (Vec::new(), Vec::new(), String::new());
    let mut words = run.words();
    while let [word, rest @ ..] = words {
        let (list, letter, value, after) = match rest {
            [_, inner, _, after @ ..] if word.text == "symbol" => (&mut symbols, 's', inner.value, after),
            _ => (&mut dims, 'd', word.value, rest),
        };
        match value {
            Some(_) if list.len() > MAX_RANK => return None,
            Some(value) => {
                let position = list.iter().position(|&known| known == value).unwrap_or(list.len());
                if position == list.len() {
                    list.push(value);
                }
                write!(results, "{letter}{position} ").ok()?;
            }
            None if word.token == Token::Word && !["mod", "floordiv", "ceildiv"].contains(&word.text) => {
                return None;
            }
            None => results.extend([word.text, " "]),
        }
        words = after;
    }
    let names = |letter, count| (0..count).format_with(",", move |i, f| f(&format_args!("{letter}{i}")));
    let text = format!("({})[{}] -> ({results})", names('d', dims.len()), names('s', symbols.len()));
    let count = Some(dims.len());
    dims.append(&mut symbols);
    Some(Applied { map: MapText::Subscripts(text), operands: dims, dims: count, map_span: span, span })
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

fn plain_loops<'a>(lower: Vec<Index>, upper: Vec<Index>, steps: Vec<Index>) -> Option<Vec<Loop<'a>>> {
    let bounds = |list: Vec<Index>| list.into_iter().map(Bound::Index).collect();
    zip_loops(bounds(lower), bounds(upper), steps)
}

fn zip_loops<'a>(lower: Vec<Bound<'a>>, upper: Vec<Bound<'a>>, steps: Vec<Index>) -> Option<Vec<Loop<'a>>> {
    let fits = lower.len() == upper.len() && upper.len() == steps.len();
    let loops = itertools::izip!(lower, upper, steps).map(|(lower, upper, step)| Loop { lower, upper, step });
    fits.then(|| loops.collect())
}

impl<'a> Reading<'a> {
    /// A list of the generic form, whose dynamic entries come from `operands`.
    fn mixed(&self, key: &str, operands: &mut &[ValueId]) -> Option<Vec<Index>> {
        let entry = |number| match number {
            DYNAMIC => operands.split_off_first().map(|&value| Index::Value(value)),
            _ => Some(Index::Constant(number)),
        };
        self.attribute(key)?.integers()?.into_iter().map(entry).collect()
    }

    fn attribute_map(&self, key: &str, operands: &[ValueId]) -> Option<Applied<'a>> {
        let (map, map_span) = map_text(self.attribute(key)?)?;
        Some(Applied { map, operands: operands.to_vec(), dims: None, map_span, span: map_span })
    }

    pub(crate) fn constant(&self) -> Option<i64> {
        if self.is_generic() {
            return self.attribute("value")?.integer();
        }
        self.clause().items().filter(|item| !item.is(Token::OpenBrace)).exactly_one().ok()?.integer()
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

    /// The loops of an op, one for each of its first block arguments.
    pub(crate) fn loops(&self) -> Option<Vec<Loop<'a>>> {
        if self.is_generic() {
            return self.generic_loops();
        }
        let rest = self.rest();
        let group = |key: &str| rest.after(key).filter(|run| run.is(Token::OpenParen)).map(Run::inside);
        match self.kind {
            Kind::AffineFor | Kind::For => {
                let step = rest.after("step").map_or(Some(Index::Constant(1)), index)?;
                let (lower, upper) = (affine_bound(rest.after("=")?)?, affine_bound(rest.after("to")?)?);
                (!rest.is_word("unsigned")).then(|| vec![Loop { lower, upper, step }])
            }
            Kind::AffineParallel => {
                let bounds = |key| group(key)?.list().map(parallel_bound).collect::<Option<Vec<_>>>();
                let upper = bounds("to")?;
                let steps = group("step").map_or(Some(vec![Index::Constant(1); upper.len()]), indices)?;
                zip_loops(bounds("=")?, upper, steps)
            }
            Kind::Forall | Kind::Parallel => match group("in") {
                Some(sizes) => {
                    let sizes = indices(sizes)?;
                    let all = |number| vec![Index::Constant(number); sizes.len()];
                    plain_loops(all(0), sizes.clone(), all(1))
                }
                None => plain_loops(indices(group("=")?)?, indices(group("to")?)?, indices(group("step")?)?),
            },
            _ => None,
        }
    }

    fn generic_loops(&self) -> Option<Vec<Loop<'a>>> {
        let values = |values: &[ValueId]| values.iter().copied().map(Index::Value).collect();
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
                Some(vec![Loop { lower, upper, step: Index::Constant(self.attribute("step")?.integer()?) }])
            }
            (Kind::AffineParallel, _) => self.generic_parallel(),
            _ => None,
        }
    }

    fn generic_parallel(&self) -> Option<Vec<Loop<'a>>> {
        let steps = self.attribute("steps")?.integers()?;
        let MapText::Literal(lower) = map_text(self.attribute("lowerBoundsMap")?)?.0 else { return None };
        // Only the lower map's own inputs tell where its operands end.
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
        zip_loops(lower, upper, steps.iter().copied().map(Index::Constant).collect())
    }

    /// The indices and the basis of `affine.linearize_index` or `delinearize_index`.
    pub(crate) fn basis(&self) -> Option<(&[ValueId], Vec<Index>)> {
        let basis = if self.is_generic() {
            let dynamic =
                self.attribute("static_basis")?.integers()?.iter().filter(|&&n| n == DYNAMIC).count();
            self.mixed("static_basis", &mut &self.operands[self.operands.len().checked_sub(dynamic)?..])?
        } else {
            indices(self.clause().groups(Token::OpenParen).next()?)?
        };
        let dynamic = basis.iter().filter(|entry| matches!(entry, Index::Value(_))).count();
        Some((&self.operands[..self.operands.len().checked_sub(dynamic)?], basis))
    }

    /// Also the offset, sizes and strides of `memref.reinterpret_cast`.
    pub(crate) fn slice(&self) -> Option<Slice> {
        let position = usize::from(self.kind == Kind::InsertSlice);
        let (&buffer, mut operands) = self.operands.get(position..)?.split_first()?;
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

    pub(crate) fn output_shape(&self) -> Option<Vec<Index>> {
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

    pub(crate) fn attribute_literal(&self, key: &str) -> Option<&'a str> {
        self.attribute(key)?.first().filter(|word| word.token == Token::Literal).map(|word| word.text)
    }

    pub(crate) fn accessed(&self, access: Access) -> Option<Accessed<'a>> {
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
                Subscripts::Map(self::subscripts(brackets.inside(), brackets.span()?)?)
            } else {
                Subscripts::Values(lists_values(brackets).then(|| brackets.values().collect())?)
            };
        }
        let padding = usize::from(access.width == Width::Transfer && !access.writes);
        let mask = after.get(count + padding).copied();
        Some(Accessed { buffer, shape, subscripts, vector, mask, span })
    }

    /// The `in_bounds` of a transfer, for each dimension of its vector.
    pub(crate) fn in_bounds(&self) -> Vec<bool> {
        let flags = self.attribute("in_bounds").unwrap_or_default().inside();
        flags.list().map(|flag| flag.is_word("true")).collect()
    }

    /// How many lanes `vector.create_mask` or `constant_mask` sets in each dimension.
    pub(crate) fn mask_sizes(&self) -> Option<Vec<Index>> {
        if !self.operands.is_empty() {
            return Some(self.operands.iter().copied().map(Index::Value).collect());
        }
        let sizes = self.attribute("mask_dim_sizes").unwrap_or(self.clause()).integers()?;
        Some(sizes.into_iter().map(Index::Constant).collect())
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
        self.attribute("upper_bound").or_else(|| self.rest().after("upper_bound"))?.integer()
    }

    /// The loop that `linalg.index` names.
    pub(crate) fn loop_number(&self) -> Option<usize> {
        usize::try_from(self.attribute("dim").unwrap_or(self.rest()).integer()?).ok()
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

    /// For each operand, whether the analysis left it in place; `None` if no analysis has run.
    pub(crate) fn in_place_marks(&self) -> Option<Vec<bool>> {
        let marks = self.attribute("__inplace_operands_attr__")?.inside();
        Some(marks.list().map(|mark| !mark.is_word("\"false\"")).collect())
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
