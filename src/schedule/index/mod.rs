//! Integer expressions with Halide's arithmetic, kept as sorted linear combinations.
//!
//! Bounds inference needs a form in which `x + 2 - x` is `2` and `min(a, a + 1)` is `a` as they are built, so that
//! boxes stay small through a thousand funcs. It also needs what no affine map has: `select`, divisors that depend on
//! a loop, and unknown data. An overflow or an oversized term gives an invalid index, which every operation passes on.

mod convert;
mod interval;
mod plain;
mod print;
mod prove;
#[cfg(test)]
mod tests;
mod variable;

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::sync::Arc;

use num_integer::Integer;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

pub(crate) use interval::{Interval, Region};
pub(crate) use print::VarNames;
pub(crate) use prove::Limit;
pub(crate) use variable::{LetPart, VarId, VarKind};

use crate::affine::Param;

/// The most nodes and levels that one bound or index may have.
const MAX_NODES: u32 = 4000;
const MAX_LEVELS: u16 = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Index {
    /// Sorted, with no zero factor.
    terms: SmallVec<[(Atom, i64); 2]>,
    constant: i64,
}

#[derive(Clone, Debug, Eq)]
struct Atom(Arc<AtomNode>);

#[derive(Debug, PartialEq, Eq)]
struct AtomNode {
    hash: u64,
    kind: Kind,
    range: Extremes,
    nodes: u32,
    levels: u16,
    holds: u8,
    /// The least and greatest variable inside.
    vars: (VarId, VarId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Var(VarId),
    Param(Param),
    /// Loaded from a buffer, so it may differ in each iteration.
    Data(usize),
    /// Fixed while the pipeline runs, but not known here.
    Opaque(usize),
    Invalid,
    Binary(AtomOp, Index, Index),
    /// The second if the first is not negative, or else the third.
    Select(Index, Index, Index),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum AtomOp {
    Mul,
    Div,
    Mod,
    Min,
    Max,
    /// The left operand, with the promise that it is at most the right one.
    Promise,
}

const PARAM: u8 = 1;
const DATA: u8 = 2;
const OPAQUE: u8 = 4;
const INVALID: u8 = 8;
const PROMISE: u8 = 16;

/// The least and greatest value, inclusive; `None` is no bound.
pub(crate) type Extremes = (Option<i64>, Option<i64>);
const ANY: Extremes = (None, None);

impl PartialEq for Atom {
    fn eq(&self, other: &Atom) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.0.hash == other.0.hash && self.0.kind == other.0.kind)
    }
}

impl Hash for Atom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Atom {
    /// Outer loops come first, so that sums read as people write them.
    fn order(&self) -> (VarId, u64) {
        (self.0.vars.0, self.0.hash)
    }

    fn mentions(&self, var: VarId) -> bool {
        let (first, last) = self.0.vars;
        (first..=last).contains(&var)
            && (first == var || last == var || self.0.kind.operands().any(|e| e.mentions(var)))
    }
}

impl Kind {
    fn operands(&self) -> impl Iterator<Item = &Index> {
        match self {
            Kind::Binary(_, a, b) => [Some(a), Some(b), None],
            Kind::Select(a, b, c) => [Some(a), Some(b), Some(c)],
            _ => [None; 3],
        }
        .into_iter()
        .flatten()
    }
}

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Index { terms: SmallVec::new(), constant }
    }
}

impl From<VarKind> for Index {
    fn from(var: VarKind) -> Index {
        Index::var(var.id())
    }
}

impl From<&Index> for Index {
    fn from(index: &Index) -> Index {
        index.clone()
    }
}

impl From<&Atom> for Index {
    fn from(atom: &Atom) -> Index {
        Index { terms: smallvec![(atom.clone(), 1)], constant: 0 }
    }
}

impl Index {
    pub(crate) fn var(var: VarId) -> Index {
        Index::var_in(var, ANY)
    }

    pub(crate) fn var_in(var: VarId, range: Extremes) -> Index {
        Index::atom(Kind::Var(var), range)
    }

    pub(crate) fn param(param: Param) -> Index {
        let least = param.is_size().then_some(1);
        Index::atom(Kind::Param(param), (least, None))
    }

    pub(crate) fn param_in(param: Param, range: Extremes) -> Index {
        Index::atom(Kind::Param(param), range)
    }

    pub(crate) fn data(id: usize, range: Extremes) -> Index {
        Index::atom(Kind::Data(id), range)
    }

    pub(crate) fn opaque(id: usize) -> Index {
        Index::atom(Kind::Opaque(id), ANY)
    }

    pub(crate) fn invalid() -> Index {
        Index::atom(Kind::Invalid, ANY)
    }

    fn atom(kind: Kind, range: Extremes) -> Index {
        let mut holds = match kind {
            Kind::Param(_) => PARAM,
            Kind::Data(_) => DATA,
            Kind::Opaque(_) => OPAQUE,
            Kind::Invalid => INVALID,
            Kind::Binary(AtomOp::Promise, ..) => PROMISE,
            _ => 0,
        };
        let mut vars = if let Kind::Var(var) = kind { (var, var) } else { (VarId::MAX, 0) };
        let (mut nodes, mut levels, mut is_broken) = (1, 1, false);
        for (Atom(part), _) in kind.operands().flat_map(|operand| &operand.terms) {
            holds |= part.holds;
            vars = (vars.0.min(part.vars.0), vars.1.max(part.vars.1));
            nodes += part.nodes;
            levels = levels.max(part.levels + 1);
            is_broken |= part.holds & INVALID != 0 || nodes > MAX_NODES || levels > MAX_LEVELS;
        }
        if is_broken {
            return Index::invalid();
        }
        let node = AtomNode { hash: FxBuildHasher.hash_one(&kind), kind, range, nodes, levels, holds, vars };
        Index { terms: smallvec![(Atom(Arc::new(node)), 1)], constant: 0 }
    }

    pub(crate) fn as_const(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    fn holds(&self, what: u8) -> bool {
        self.terms.iter().any(|(atom, _)| atom.0.holds & what != 0)
    }

    pub(crate) fn is_invalid(&self) -> bool {
        self.holds(INVALID)
    }

    pub(crate) fn has_data(&self) -> bool {
        self.holds(DATA)
    }

    pub(crate) fn has_params(&self) -> bool {
        self.holds(PARAM)
    }

    /// Whether loops and params alone decide its value.
    pub(crate) fn is_known(&self) -> bool {
        !self.holds(DATA | OPAQUE | INVALID)
    }

    pub(crate) fn has_vars(&self) -> bool {
        self.terms.iter().any(|(atom, _)| atom.0.vars.0 != VarId::MAX)
    }

    pub(crate) fn mentions(&self, var: VarId) -> bool {
        self.terms.iter().any(|(atom, _)| atom.mentions(var))
    }

    fn leaves(&self, visit: &mut impl FnMut(&Kind)) {
        for (Atom(node), _) in &self.terms {
            visit(&node.kind);
            node.kind.operands().for_each(|operand| operand.leaves(visit));
        }
    }

    /// With repeats.
    pub(crate) fn vars(&self) -> Vec<VarId> {
        let mut vars = Vec::new();
        self.leaves(&mut |kind| {
            if let Kind::Var(var) = kind {
                vars.push(*var);
            }
        });
        vars
    }

    pub(crate) fn first_param(&self) -> Option<Param> {
        let mut found = None;
        self.leaves(&mut |kind| {
            if let Kind::Param(param) = kind {
                found.get_or_insert_with(|| param.clone());
            }
        });
        found
    }

    /// What the ranges of its terms allow, each on its own.
    pub(crate) fn range(&self) -> Extremes {
        self.terms.iter().fold((Some(self.constant), Some(self.constant)), |(low, high), (atom, factor)| {
            let (least, most) = atom.0.range;
            let (least, most) = if *factor > 0 { (least, most) } else { (most, least) };
            let add = |sum: Option<i64>, end: Option<i64>| sum?.checked_add(end?.checked_mul(*factor)?);
            (add(low, least), add(high, most))
        })
    }

    /// `self + other * factor`.
    fn combined(&self, other: &Index, factor: i64) -> Index {
        self.checked_combination(other, factor).unwrap_or_else(Index::invalid)
    }

    fn checked_combination(&self, other: &Index, factor: i64) -> Option<Index> {
        if self.is_invalid() || other.is_invalid() {
            return None;
        }
        let constant = self.constant.checked_add(other.constant.checked_mul(factor)?)?;
        let mut terms = self.terms.clone();
        for (atom, own) in other.terms.iter().filter(|_| factor != 0) {
            let added = own.checked_mul(factor)?;
            let at = terms.partition_point(|(known, _)| known.order() < atom.order());
            match terms.get_mut(at).filter(|(known, _)| known == atom) {
                Some((_, sum)) if sum.checked_add(added)? == 0 => drop(terms.remove(at)),
                Some((_, sum)) => *sum += added,
                None => terms.insert(at, (atom.clone(), added)),
            }
        }
        // Keeping clear of the ends lets every factor and constant be negated.
        let fits = constant != i64::MIN && terms.iter().all(|(_, factor)| *factor != i64::MIN);
        fits.then_some(Index { terms, constant })
    }

    fn without_term(&self, position: usize) -> Index {
        let mut rest = self.clone();
        rest.terms.remove(position);
        rest
    }

    fn as_binary(&self, wanted: AtomOp) -> Option<(&Index, &Index)> {
        match &self.terms[..] {
            [(Atom(node), 1)] => match &node.kind {
                Kind::Binary(op, a, b) if *op == wanted => Some((a, b)),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn times(&self, other: &Index) -> Index {
        match (self.as_const(), other.as_const()) {
            (Some(factor), _) => other * factor,
            (_, Some(factor)) => self * factor,
            _ => {
                let (a, b) = ordered(self, other);
                let range = product_range(a.range(), b.range());
                Index::atom(Kind::Binary(AtomOp::Mul, a.clone(), b.clone()), range)
            }
        }
    }

    /// Euclidean, and 0 for a divisor of 0.
    pub(crate) fn divided(&self, divisor: impl Into<Index>) -> Index {
        let divisor = divisor.into();
        match divisor.as_const() {
            Some(0) => Index::from(0),
            Some(by @ ..0) => -&self.floor_divided(by.saturating_neg()),
            Some(by) => self.floor_divided(by),
            None if self.as_const() == Some(0) => Index::from(0),
            None => {
                let is_natural = self.range().0 >= Some(0) && divisor.range().0 >= Some(0);
                let range = if is_natural { (Some(0), self.range().1) } else { ANY };
                Index::atom(Kind::Binary(AtomOp::Div, self.clone(), divisor), range)
            }
        }
    }

    /// Splits `self` as `whole * by + rest`, moving all that `by` divides into `whole`.
    fn multiples_of(&self, by: i64) -> (Index, Index) {
        let mut whole = Index::from(self.constant.div_euclid(by));
        let mut rest = Index::from(self.constant.rem_euclid(by));
        for (atom, factor) in &self.terms {
            if factor % by == 0 {
                whole.terms.push((atom.clone(), factor / by));
            } else {
                rest.terms.push((atom.clone(), *factor));
            }
        }
        (whole, rest)
    }

    fn floor_divided(&self, by: i64) -> Index {
        let (whole, mut rest) = self.multiples_of(by);
        let (low, high) = rest.range();
        let range = (low.map(|low| low.div_euclid(by)), high.map(|high| high.div_euclid(by)));
        if let (Some(quotient), true) = (range.0, range.0 == range.1) {
            return whole + quotient;
        }
        let common = rest.terms.iter().fold(by, |common, (_, factor)| common.gcd(factor));
        rest.terms.iter_mut().for_each(|(_, factor)| *factor /= common);
        rest.constant /= common;
        let by = by / common;
        if let Some((inner, first)) = rest.as_binary(AtomOp::Div)
            && let Some((first, both)) =
                first.as_const().and_then(|first| Some((first, first.checked_mul(by)?)))
        {
            return whole + (inner + Index::from(rest.constant) * first).floor_divided(both);
        }
        whole + Index::atom(Kind::Binary(AtomOp::Div, rest, by.into()), range)
    }

    /// Never negative, and 0 for a divisor of 0.
    pub(crate) fn modulo(&self, divisor: impl Into<Index>) -> Index {
        let divisor = divisor.into();
        let Some(by) = divisor.as_const().map(i64::saturating_abs) else {
            return Index::atom(Kind::Binary(AtomOp::Mod, self.clone(), divisor), (Some(0), None));
        };
        if by == 0 {
            return Index::from(0);
        }
        let (_, rest) = self.multiples_of(by);
        match rest.range() {
            (Some(low), Some(high)) if low.div_euclid(by) == high.div_euclid(by) => {
                rest - Index::from(low.div_euclid(by)) * by
            }
            _ => Index::atom(Kind::Binary(AtomOp::Mod, rest, by.into()), (Some(0), Some(by - 1))),
        }
    }

    pub(crate) fn min(&self, other: impl Into<Index>) -> Index {
        self.extreme(AtomOp::Min, &other.into())
    }

    pub(crate) fn max(&self, other: impl Into<Index>) -> Index {
        self.extreme(AtomOp::Max, &other.into())
    }

    fn extreme(&self, op: AtomOp, other: &Index) -> Index {
        let wins = |a: &Index, b: &Index| if op == AtomOp::Min { b - a } else { a - b }.is_non_negative();
        if self.terms == other.terms {
            let is_less = self.constant < other.constant;
            return if is_less == (op == AtomOp::Min) { self } else { other }.clone();
        }
        for (a, b) in [(self, other), (other, self)] {
            if wins(a, b) {
                return a.clone();
            }
        }
        // Dropping a beaten operand of a nested `min` or `max` keeps chains of them short.
        for (nested, single) in [(self, other), (other, self)] {
            let Some((a, b)) = nested.as_binary(op) else { continue };
            let (a, b) = (a + nested.constant, b + nested.constant);
            for (beaten, kept) in [(&a, &b), (&b, &a)] {
                if wins(single, beaten) {
                    return kept.extreme(op, single);
                }
            }
        }
        let (a, b) = ordered(self, other);
        let offset = a.constant;
        let (a, b) = (a - offset, b - offset);
        let ((a_low, a_high), (b_low, b_high)) = (a.range(), b.range());
        let range = if op == AtomOp::Min {
            (a_low.min(b_low), a_high.into_iter().chain(b_high).min())
        } else {
            (a_low.max(b_low), a_high.zip(b_high).map(|(a, b)| a.max(b)))
        };
        Index::atom(Kind::Binary(op, a, b), range) + offset
    }

    /// Halide's `promise_clamped(self, self, most)`.
    pub(crate) fn promised_at_most(&self, most: &Index) -> Index {
        Index::atom(Kind::Binary(AtomOp::Promise, self.clone(), most.clone()), self.range())
    }

    pub(crate) fn as_promise(&self) -> Option<(&Index, &Index)> {
        self.as_binary(AtomOp::Promise)
    }

    /// `then` where `self` is not negative, and `otherwise` elsewhere.
    pub(crate) fn select(&self, then: &Index, otherwise: &Index) -> Index {
        match self.settled() {
            Some(true) => then.clone(),
            Some(false) => otherwise.clone(),
            None if then == otherwise => then.clone(),
            None => {
                let (a, b) = (then.range(), otherwise.range());
                let range = (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b)));
                Index::atom(Kind::Select(self.clone(), then.clone(), otherwise.clone()), range)
            }
        }
    }

    /// A condition is an index that holds where it is not negative. This is its opposite.
    pub(crate) fn not(&self) -> Index {
        -self - 1
    }

    /// The condition `self == other`.
    pub(crate) fn equals(&self, other: &Index) -> Index {
        (self - other).min(other - self)
    }

    pub(crate) fn abs(&self) -> Index {
        self.max(-self)
    }
}

/// An order that does not depend on which operand came first.
fn ordered<'a>(a: &'a Index, b: &'a Index) -> (&'a Index, &'a Index) {
    let key = |index: &Index| {
        let first = index.terms.first().map(|(atom, _)| atom.order().0);
        (first.is_none(), first, FxBuildHasher.hash_one(&index.terms))
    };
    if key(a) <= key(b) { (a, b) } else { (b, a) }
}

fn product_range(a: Extremes, b: Extremes) -> Extremes {
    let times = |a: Option<i64>, b: Option<i64>| a?.checked_mul(b?);
    if a.0 >= Some(0) && b.0 >= Some(0) {
        return (times(a.0, b.0), times(a.1, b.1));
    }
    let corners = [times(a.0, b.0), times(a.0, b.1), times(a.1, b.0), times(a.1, b.1)];
    if corners.contains(&None) {
        ANY
    } else {
        (corners.into_iter().flatten().min(), corners.into_iter().flatten().max())
    }
}

macro_rules! operators {
    ($($left:ty),*) => {$(
        impl<T: Into<Index>> Add<T> for $left {
            type Output = Index;
            fn add(self, other: T) -> Index {
                self.combined(&other.into(), 1)
            }
        }

        impl<T: Into<Index>> Sub<T> for $left {
            type Output = Index;
            fn sub(self, other: T) -> Index {
                self.combined(&other.into(), -1)
            }
        }

        impl Mul<i64> for $left {
            type Output = Index;
            fn mul(self, factor: i64) -> Index {
                Index::default().combined(&self, factor)
            }
        }

        impl Neg for $left {
            type Output = Index;
            fn neg(self) -> Index {
                self * -1
            }
        }
    )*};
}

operators!(Index, &Index);
