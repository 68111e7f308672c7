//! What each element of a pointer, index or mask tensor is, as an expression over its coordinates.
//!
//! A *coordinate* is a variable for one dim of a tensor, printed `i`, `j` and so on. `make_range` gives `i`, and
//! `expand_dims` at axis 0 turns that into `j`. Arithmetic is that of the index chains. A tensor that is not understood
//! is a leaf, such as `%rows[i]`. A scalar is a tensor without dims.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::types::{Sort, TensorType};
use crate::affine::{Constraint, Expr, Op};
use crate::semantics::mlir_file::Analysis;
use crate::semantics::mlir_file::conditions::{compared, condition};
use crate::semantics::mlir_file::integers::{binary_of_exprs, bits, fits};
use crate::semantics::mlir_file::variables::Hidden;
use crate::syntax::mlir_file::{
    IntegerOp, Kind, OpRef, Operator, Reading, Sign, TritonOp, TritonType, ValueId,
};

pub(super) const MAX_DEPTH: usize = 256;
const MAX_NODES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Integer(Expr),
    /// The offset counts elements.
    Pointer {
        base: Expr,
        offset: Expr,
    },
    /// True where all of these hold.
    Mask(Vec<Constraint>),
}

impl Content {
    pub(crate) fn exprs(&self) -> Vec<Expr> {
        match self {
            Content::Integer(value) => vec![value.clone()],
            Content::Pointer { base, offset } => vec![base.clone(), offset.clone()],
            Content::Mask(all) => all.iter().map(|one| one.expr.clone()).collect(),
        }
    }

    fn rewritten(&self, mut rewrite: impl FnMut(&Expr) -> Option<Expr>) -> Option<Content> {
        Some(match self {
            Content::Integer(value) => Content::Integer(rewrite(value)?),
            Content::Pointer { base, offset } => {
                Content::Pointer { base: rewrite(base)?, offset: rewrite(offset)? }
            }
            Content::Mask(all) => Content::Mask(
                all.iter()
                    .map(|one| Some(Constraint { expr: rewrite(&one.expr)?, ..*one }))
                    .collect::<Option<_>>()?,
            ),
        })
    }

    pub(super) fn advanced(self, by: Expr) -> Option<Content> {
        match self {
            Content::Integer(value) => value.plus(by).ok().map(Content::Integer),
            Content::Pointer { base, offset } => {
                Some(Content::Pointer { base, offset: offset.plus(by).ok()? })
            }
            Content::Mask(_) => None,
        }
    }
}

pub(crate) struct Contents<'x, 'b, 'a> {
    pub(crate) analysis: &'x mut Analysis<'b, 'a>,
    known: FxHashMap<(ValueId, Sort, Vec<i64>), Content>,
    depth: usize,
}

impl<'x, 'b, 'a> Contents<'x, 'b, 'a> {
    pub(crate) fn new(analysis: &'x mut Analysis<'b, 'a>) -> Self {
        Contents { analysis, known: FxHashMap::default(), depth: 0 }
    }

    pub(crate) fn of_typed(&mut self, value: ValueId, own: &TensorType) -> Content {
        self.of(value, own.sort, &own.shape)
    }

    pub(crate) fn of_mask(&mut self, value: ValueId, shape: &[i64]) -> Content {
        self.of(value, Sort::Mask, shape)
    }

    /// The variable of each dim.
    pub(crate) fn coordinates(&mut self, shape: &[i64]) -> Vec<Expr> {
        (0..)
            .zip(shape)
            .map(|(dim, &size)| self.analysis.variables.hidden(Hidden::Coordinate { dim, size }))
            .collect()
    }

    /// The value's own element.
    pub(crate) fn leaf(&mut self, value: ValueId, shape: &[i64]) -> Expr {
        if shape.is_empty() {
            return self.analysis.variables.leaf(value);
        }
        let subscripts =
            std::array::from_fn(|dim| shape.get(dim).map(|size| (*size > 1).then_some(dim as u8)));
        self.analysis.variables.hidden(Hidden::Element(value, subscripts))
    }

    pub(super) fn of(&mut self, value: ValueId, sort: Sort, shape: &[i64]) -> Content {
        let key = (value, sort, shape.to_vec());
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let own = self.leaf(value, shape);
        let leaf = match sort {
            Sort::Integer if shape.is_empty() => return Content::Integer(self.analysis.expr(value)),
            Sort::Integer => Content::Integer(own),
            Sort::Pointer => Content::Pointer { base: own, offset: Expr::Const(0) },
            Sort::Mask => Content::Mask(Constraint::equal(&own, 1).into_iter().collect()),
        };
        if self.depth >= MAX_DEPTH {
            return leaf;
        }
        // A value that is defined by itself meets this entry.
        self.known.insert(key.clone(), leaf.clone());
        self.depth += 1;
        let composed = stacker::maybe_grow(512 << 10, 4 << 20, || self.compose(value, sort, shape));
        self.depth -= 1;
        let is_small =
            |content: &Content| content.exprs().iter().map(Expr::node_count).sum::<usize>() <= MAX_NODES;
        let content = composed.filter(is_small).unwrap_or(leaf);
        self.known.insert(key, content.clone());
        content
    }

    pub(super) fn integer(&mut self, value: ValueId, shape: &[i64]) -> Option<Expr> {
        if let Content::Integer(integer) = self.of(value, Sort::Integer, shape) {
            Some(integer)
        } else {
            None
        }
    }

    fn compose(&mut self, value: ValueId, sort: Sort, shape: &[i64]) -> Option<Content> {
        let body = self.analysis.body;
        let op = body.owner(value)?;
        if body.kind(op) == Kind::For {
            return self.carried(value, op, sort, shape);
        }
        if let (Sort::Mask, []) = (sort, shape) {
            return condition(self.analysis, value).map(Content::Mask);
        }
        let reading = body.read(body.defining_op(value)?);
        let Some(own) = body.op(op).id.triton() else { return self.arithmetic(&reading, op, sort, shape) };
        let dims = || (0..shape.len()).map(Some).collect_vec();
        match (own, &reading.operands[..]) {
            (TritonOp::MakeRange, []) if sort == Sort::Integer && shape.len() == 1 => {
                let index = if shape[0] == 1 { Expr::Const(0) } else { self.coordinates(shape).pop()? };
                index.plus(reading.attribute("start")?.integer()?).ok().map(Content::Integer)
            }
            (TritonOp::Splat, &[scalar]) => Some(self.of(scalar, sort, &[])),
            (TritonOp::ConvertLayout, &[source]) => Some(self.of(source, sort, shape)),
            (TritonOp::AddPointer, &[pointer, offset]) if sort == Sort::Pointer => {
                let offset = self.integer(offset, shape)?;
                self.of(pointer, sort, shape).advanced(offset)
            }
            (TritonOp::ExpandDims, &[source]) => {
                let (axis, mut dims) = (usize::try_from(reading.attribute("axis")?.integer()?).ok()?, dims());
                (shape.get(axis) == Some(&1)).then(|| dims.remove(axis))?;
                self.rearranged(source, sort, shape, &dims)
            }
            (TritonOp::Broadcast, &[source]) => {
                let from = TensorType::first_in(&reading)?.shape;
                let is_repetition = from.len() == shape.len()
                    && from.iter().zip(shape).all(|(old, new)| old == new || *old == 1);
                let dims =
                    from.iter().enumerate().map(|(dim, size)| (*size > 1).then_some(dim)).collect_vec();
                is_repetition.then(|| self.rearranged(source, sort, shape, &dims))?
            }
            (TritonOp::Transpose, &[source]) => {
                let order =
                    reading.attribute("order")?.integers().filter(|order| order.len() == shape.len())?;
                let dims =
                    (0..shape.len() as i64).map(|dim| order.iter().position(|taken| *taken == dim).map(Some));
                self.rearranged(source, sort, shape, &dims.collect::<Option<Vec<_>>>()?)
            }
            _ => None,
        }
    }

    /// Dim `n` of `source` is dim `dims[n]` of `shape`, or has size 1 if that is `None`.
    fn rearranged(
        &mut self,
        source: ValueId,
        sort: Sort,
        shape: &[i64],
        dims: &[Option<usize>],
    ) -> Option<Content> {
        let from = dims.iter().map(|dim| dim.map_or(1, |dim| shape[dim])).collect_vec();
        let (content, coordinates) = (self.of(source, sort, &from), self.coordinates(shape));
        let moved = |old: u8| dims.get(usize::from(old)).copied().flatten();
        let variables = &mut self.analysis.variables;
        let mut replacement = |part: &Expr| match variables.hidden_behind(part)?.0 {
            Hidden::Coordinate { dim, .. } => {
                Some(moved(dim).map_or(Expr::Const(0), |dim| coordinates[dim].clone()))
            }
            Hidden::Element(tensor, subscripts) => {
                let subscripts =
                    subscripts.map(|own| own.map(|dim| dim.and_then(moved).map(|dim| dim as u8)));
                Some(variables.hidden(Hidden::Element(tensor, subscripts)))
            }
            _ => None,
        };
        content.rewritten(|expr| expr.rewrite(&mut replacement).ok())
    }

    /// An op of `arith` on tensors.
    fn arithmetic(&mut self, reading: &Reading, op: OpRef, sort: Sort, shape: &[i64]) -> Option<Content> {
        let (region, signature) = (self.analysis.body.parent_region(op), reading.signature());
        let widths =
            TritonType::all_in(&signature).map(|found| bits(Some(&signature[found.element]))).collect_vec();
        match (reading.kind, sort, &reading.operands[..]) {
            (Kind::Constant, ..) => {
                let written =
                    reading.rest().words().iter().map(|word| word.text).skip_while(|word| *word != "dense");
                let ["dense", "<", only, ">"] = written.take(4).collect_array()? else { return None };
                match (sort, only) {
                    (Sort::Mask, "true") => Some(Content::Mask(Vec::new())),
                    (Sort::Mask, "false") => {
                        Some(Content::Mask(vec![Constraint::non_negative(Expr::Const(-1))]))
                    }
                    (Sort::Integer, _) => {
                        let unused = 64 - (*widths.last()?)?;
                        Some(Content::Integer(Expr::Const((only.parse::<i64>().ok()? << unused) >> unused)))
                    }
                    _ => None,
                }
            }
            (Kind::Binary(own), Sort::Integer, &[a, b]) => {
                let operands = [self.integer(a, shape)?, self.integer(b, shape)?];
                binary_of_exprs(self.analysis, own, operands, (*widths.last()?)?, reading, region)
                    .map(Content::Integer)
            }
            (Kind::Cast(sign), Sort::Integer, &[source]) => {
                let [Some(from), Some(to)] = widths[..] else { return None };
                let value = self.integer(source, shape)?;
                let is_kept = match to < from {
                    true => fits(self.analysis, &value, to),
                    false => sign == Sign::Signed || self.analysis.is_at_least(&value, 0, region),
                };
                is_kept.then_some(Content::Integer(value))
            }
            (Kind::Compare, Sort::Mask, &[a, b]) => {
                (*widths.first()?)?;
                let operands = [self.integer(a, shape)?, self.integer(b, shape)?];
                Some(Content::Mask(vec![compared(self.analysis, operands, reading.predicate()?, region)?]))
            }
            (Kind::Binary(IntegerOp(operator, _)), Sort::Mask, &[a, b]) => {
                let [Content::Mask(a), Content::Mask(b)] = [a, b].map(|side| self.of(side, sort, shape))
                else {
                    return None;
                };
                match operator {
                    Operator::And => Some(Content::Mask(a.into_iter().chain(b).unique().collect())),
                    Operator::Or => Some(Content::Mask(vec![
                        Constraint::all(&a).ok()?.or(&Constraint::all(&b).ok()?).ok()?,
                    ])),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

impl Analysis<'_, '_> {
    /// Whether a result is taken not to overflow because this is Triton's `i32` index arithmetic. It notes that it was.
    pub(in crate::semantics::mlir_file) fn takes_as_exact(&mut self, result: &Expr, bits: u32) -> bool {
        /// Such a factor is no stride, but the multiplier of a hash or of random numbers, which is meant to wrap.
        const MOST_STRIDE: u64 = 1 << 28;
        let mut is_hash = false;
        result.walk(&mut |part| {
            is_hash |=
                part.as_op_const(Op::Mul).is_some_and(|(_, factor)| factor.unsigned_abs() >= MOST_STRIDE)
        });
        let is_wide_constant = result.as_const().is_some_and(|number| i32::try_from(number).is_err());
        let is_taken = self.trusts_i32 && bits == 32 && !is_hash && !is_wide_constant;
        self.has_trusted_i32 |= is_taken;
        is_taken
    }
}
