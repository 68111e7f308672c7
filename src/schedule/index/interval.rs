//! Halide's interval arithmetic, with its losses: they decide what a pipeline computes.

use super::{Atom, AtomOp, DATA, Index, Kind, VarId};

/// Both ends are inclusive. An end that holds data is no bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) min: Index,
    pub(crate) max: Index,
    /// One value by construction. A loop of one trip is not.
    is_point: bool,
}

/// A box: one interval for each dimension.
pub(crate) type Region = Vec<Interval>;

impl Interval {
    pub(crate) fn new(min: impl Into<Index>, max: impl Into<Index>) -> Interval {
        Interval { min: min.into(), max: max.into(), is_point: false }
    }

    pub(crate) fn point(value: Index) -> Interval {
        Interval { min: value.clone(), max: value, is_point: true }
    }

    pub(crate) fn with_extent(min: &Index, extent: &Index) -> Interval {
        Interval::new(min, min + extent - 1)
    }

    pub(crate) fn extent(&self) -> Index {
        &self.max - &self.min + 1
    }

    pub(crate) fn hull(&self, other: &Interval) -> Interval {
        Interval::new(self.min.min(&other.min), self.max.max(&other.max))
    }

    pub(crate) fn map(&self, mut change: impl FnMut(&Index) -> Index) -> Interval {
        Interval::new(change(&self.min), change(&self.max))
    }

    pub(crate) fn mentions(&self, var: VarId) -> bool {
        self.min.mentions(var) || self.max.mentions(var)
    }

    pub(crate) fn is_known(&self) -> bool {
        self.min.is_known() && self.max.is_known()
    }

    pub(crate) fn is_bounded(&self) -> bool {
        !self.min.has_data() && !self.max.has_data()
    }

    fn of_corners(a: &Interval, b: &Interval, op: impl Fn(&Index, &Index) -> Index) -> Interval {
        let corners = [op(&a.min, &b.max), op(&a.max, &b.min), op(&a.max, &b.max)];
        corners.into_iter().map(Interval::point).fold(Interval::point(op(&a.min, &b.min)), |a, b| a.hull(&b))
    }
}

impl Index {
    /// The values it takes while each variable stays in its interval. One with none stands for itself.
    pub(crate) fn interval(&self, scope: &impl Fn(VarId) -> Option<Interval>) -> Interval {
        self.terms.iter().fold(Interval::point(self.constant.into()), |sum, (atom, factor)| {
            let part = atom.interval(scope);
            let (low, high) = if *factor > 0 { (&part.min, &part.max) } else { (&part.max, &part.min) };
            let is_point = sum.is_point && part.is_point;
            Interval { min: sum.min.combined(low, *factor), max: sum.max.combined(high, *factor), is_point }
        })
    }

    /// Division by a divisor that is positive wherever the result matters, as an extent is.
    fn divided_by_positive(&self, divisor: &Index) -> Index {
        let of_product = self.terms.iter().find_map(|(atom, factor)| match &atom.0.kind {
            Kind::Binary(AtomOp::Mul, a, b) if a == divisor => Some(b * *factor),
            Kind::Binary(AtomOp::Mul, a, b) if b == divisor => Some(a * *factor),
            _ => None,
        });
        let of_multiple = divisor.terms.first().and_then(|(lead, by)| {
            self.terms.iter().find(|(atom, _)| atom == lead).map(|(_, factor)| Index::from(factor / by))
        });
        let exact = of_product.into_iter().chain(of_multiple).find_map(|whole| {
            (self - whole.times(divisor))
                .as_const()
                .filter(|rest| matches!(rest, -1 | 0))
                .map(|rest| whole + rest)
        });
        exact.unwrap_or_else(|| self.divided(divisor))
    }
}

impl Atom {
    fn interval(&self, scope: &impl Fn(VarId) -> Option<Interval>) -> Interval {
        let itself = || Interval::point(self.into());
        if self.0.vars.0 == VarId::MAX && self.0.holds & DATA == 0 {
            return itself();
        }
        match &self.0.kind {
            Kind::Var(var) => scope(*var).unwrap_or_else(itself),
            Kind::Binary(op, a, b) => binary(*op, &a.interval(scope), &b.interval(scope)),
            Kind::Select(condition, a, b) => {
                select(&condition.interval(scope), &a.interval(scope), &b.interval(scope))
            }
            _ => {
                let end = |end: Option<i64>| end.map_or_else(|| self.into(), Index::from);
                Interval::new(end(self.0.range.0), end(self.0.range.1))
            }
        }
    }
}

fn binary(op: AtomOp, a: &Interval, b: &Interval) -> Interval {
    if a.is_point && b.is_point {
        return Interval::point(Index::apply(op, &a.min, &b.min));
    }
    let bounded = |a: &Index, b: &Index| match (a.has_data(), b.has_data()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => Index::apply(op, a, b),
    };
    match op {
        AtomOp::Min => Interval::new(a.min.min(&b.min), bounded(&a.max, &b.max)),
        AtomOp::Max => Interval::new(bounded(&a.min, &b.min), a.max.max(&b.max)),
        AtomOp::Promise => Interval::new(&a.min, a.max.min(&b.max)),
        AtomOp::Mod if b.is_point => Interval::new(0, &b.max - 1),
        AtomOp::Mod => Interval::new(0, (b.max.max(-&b.min) - 1).max(0)),
        AtomOp::Mul if b.is_point && b.min.is_non_negative() => a.map(|end| end.times(&b.min)),
        AtomOp::Mul if a.is_point && a.min.is_non_negative() => b.map(|end| end.times(&a.min)),
        AtomOp::Mul => Interval::of_corners(a, b, Index::times),
        AtomOp::Div if b.is_point => a.map(|end| end.divided_by_positive(&b.min)),
        AtomOp::Div if b.is_bounded() && (&b.min - 1).is_non_negative() => {
            Interval::of_corners(a, b, |a, b| a.divided(b))
        }
        AtomOp::Div => {
            let most = a.max.max(-&a.min);
            Interval::new(-&most, most)
        }
    }
}

fn select(condition: &Interval, a: &Interval, b: &Interval) -> Interval {
    if condition.is_point && a.is_point && b.is_point {
        return Interval::point(condition.min.select(&a.min, &b.min));
    }
    let both = a.hull(b);
    if !condition.is_bounded() {
        return both;
    }
    let end = |a: &Index, both: &Index, b: &Index| {
        if condition.is_point {
            condition.min.select(a, b)
        } else {
            condition.min.select(a, &condition.max.select(both, b))
        }
    };
    Interval::new(end(&a.min, &both.min, &b.min), end(&a.max, &both.max, &b.max))
}
