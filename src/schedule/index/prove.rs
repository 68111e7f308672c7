//! Cheap, sound reasoning about indices: bounds, slopes, and solving for a variable.

use super::{AtomOp, Extremes, Index, Kind, VarId};

/// How many terms one proof may split into cases.
const PROOF_STEPS: u32 = 40;

/// What a condition asks of one variable.
pub(crate) enum Limit {
    AtLeast(Index),
    AtMost(Index),
}

impl Index {
    /// `false` means only that no proof was found.
    pub(crate) fn is_non_negative(&self) -> bool {
        self.lowest(Some(0), &mut PROOF_STEPS.clone()) >= Some(0)
    }

    /// Whether the condition always holds or never does, if that is easily seen.
    pub(crate) fn settled(&self) -> Option<bool> {
        if self.is_non_negative() { Some(true) } else { self.not().is_non_negative().then_some(false) }
    }

    /// Tighter than [`Index::range`], since terms may cancel.
    pub(crate) fn upper_bound(&self) -> Option<i64> {
        (-self).lowest(None, &mut (4 * PROOF_STEPS))?.checked_neg()
    }

    /// A lower bound. With a `goal`, the search ends once that is reached or out of reach.
    fn lowest(&self, goal: Option<i64>, steps: &mut u32) -> Option<i64> {
        let (plain, highest) = self.range();
        let is_settled = goal.is_some() && (plain >= goal || (highest.is_some() && highest < goal));
        let position = self
            .term_to_split()
            .filter(|_| !is_settled && *steps > 0 && (self.terms.len() > 1 || goal.is_none()));
        let Some(position) = position else { return plain };
        *steps -= 1;
        let (atom, factor) = &self.terms[position];
        let rest = self.without_term(position);
        let mut case = |value: &Index| rest.combined(value, *factor).lowest(goal, steps);
        let found = match &atom.0.kind {
            Kind::Binary(AtomOp::Promise, value, _) => case(value),
            Kind::Binary(op @ (AtomOp::Min | AtomOp::Max), a, b) if (*op == AtomOp::Min) != (*factor > 0) => {
                let first = case(a);
                if goal.is_some() && first >= goal { first } else { first.max(case(b)) }
            }
            Kind::Binary(AtomOp::Min | AtomOp::Max, a, b) | Kind::Select(_, a, b) => {
                let first = case(a);
                if first.is_none() || first < goal { None } else { first.min(case(b)) }
            }
            Kind::Binary(_, dividend, divisor) => {
                let by = divisor.constant;
                let slack = if *factor > 0 { by - 1 } else { 0 };
                let scaled = (rest * by).combined(&(dividend - slack), *factor);
                let goal = goal.map(|goal| goal.saturating_sub(1).saturating_mul(by).saturating_add(1));
                scaled.lowest(goal, steps).map(|low| low.div_euclid(by) + i64::from(low.rem_euclid(by) > 0))
            }
            _ => None,
        };
        plain.max(found)
    }

    /// The outermost term with cases. One whose every case has to hold goes before one that offers a choice.
    fn term_to_split(&self) -> Option<usize> {
        let rank = |position: usize| {
            let (atom, factor) = &self.terms[position];
            let is_forced = match &atom.0.kind {
                Kind::Binary(AtomOp::Min, ..) => *factor > 0,
                Kind::Binary(AtomOp::Max, ..) => *factor < 0,
                Kind::Binary(AtomOp::Promise, ..) | Kind::Select(..) => true,
                Kind::Binary(AtomOp::Div, _, divisor) if divisor.terms.is_empty() => false,
                _ => return None,
            };
            Some((atom.0.levels, is_forced, position))
        };
        (0..self.terms.len()).filter_map(rank).max().map(|(_, _, position)| position)
    }

    /// Bounds on how much it changes when `var` grows by one.
    fn slope(&self, var: VarId) -> Extremes {
        let moving = self.terms.iter().filter(|(atom, _)| atom.mentions(var));
        moving.fold((Some(0), Some(0)), |(low, high), (atom, factor)| {
            let (least, most) = atom_slope(&atom.0.kind, var);
            let (least, most) = if *factor > 0 { (least, most) } else { (most, least) };
            let add = |sum: Option<i64>, end: Option<i64>| sum?.checked_add(end?.checked_mul(*factor)?);
            (add(low, least), add(high, most))
        })
    }

    pub(crate) fn never_falls(&self, var: VarId) -> bool {
        self.slope(var).0 >= Some(0)
    }

    pub(crate) fn never_rises(&self, var: VarId) -> bool {
        self.slope(var).1.is_some_and(|most| most <= 0)
    }

    /// `(factor, rest)` if this is `var * factor + rest`, with no `var` in `rest`.
    pub(crate) fn linear_in(&self, var: VarId) -> Option<(i64, Index)> {
        let position = self.only_term_with(var)?;
        let (atom, factor) = &self.terms[position];
        (atom.0.kind == Kind::Var(var)).then(|| (*factor, self.without_term(position)))
    }

    fn only_term_with(&self, var: VarId) -> Option<usize> {
        let mut positions = (0..self.terms.len()).filter(|position| self.terms[*position].0.mentions(var));
        positions.next().filter(|_| positions.next().is_none())
    }

    /// Whether the two differ whatever their variables are, as the odd `2 * a + 1` and the even `2 * b` do.
    pub(crate) fn differs_in_remainder(&self, other: &Index) -> bool {
        let factors = self.terms.iter().chain(&other.terms).map(|(_, factor)| *factor);
        let common = factors.fold(0, num_integer::gcd);
        common > 1 && self.constant.rem_euclid(common) != other.constant.rem_euclid(common)
    }

    /// With `select(x > 0, x - 1, 0)` as `max(x - 1, 0)`, as Halide's simplifier has it. The second has tighter bounds.
    pub(crate) fn with_selects_as_extremes(&self) -> Index {
        self.rewritten(&|atom| {
            let Kind::Select(condition, a, b) = &atom.0.kind else { return None };
            let decides = |gap: Index| matches!((gap - condition).as_const(), Some(0 | 1));
            let (first, second) = (a.with_selects_as_extremes(), b.with_selects_as_extremes());
            Some(match (decides(a - b), decides(b - a)) {
                (true, _) => first.max(second),
                (_, true) => first.min(second),
                _ => condition.select(&first, &second),
            })
        })
    }

    /// The condition as an exact limit on `var`.
    pub(crate) fn solved_for(&self, var: VarId) -> Option<Limit> {
        let position = self.only_term_with(var)?;
        let (atom, factor) = &self.terms[position];
        let end = self.without_term(position).divided(factor.abs());
        match &atom.0.kind {
            Kind::Var(_) if *factor > 0 => Some(Limit::AtLeast(-end)),
            Kind::Var(_) => Some(Limit::AtMost(end)),
            Kind::Binary(AtomOp::Div, dividend, divisor) => {
                let by = divisor.as_const()?;
                if *factor > 0 { dividend + end * by } else { end * by + (by - 1) - dividend }.solved_for(var)
            }
            _ => None,
        }
    }

    /// The same condition with the smallest factors, and without a lone division.
    pub(crate) fn reduced(&self) -> Index {
        let common = self.terms.iter().fold(0, |common, (_, factor)| num_integer::gcd(common, *factor));
        let reduced = self.divided(common.max(1));
        match &reduced.terms[..] {
            [(atom, sign)] => match &atom.0.kind {
                Kind::Binary(AtomOp::Div, dividend, divisor) if divisor.terms.is_empty() => {
                    let end = Index::from(reduced.constant) * divisor.constant;
                    if *sign > 0 { dividend + end } else { end + divisor - 1 - dividend }
                }
                _ => reduced,
            },
            _ => reduced,
        }
    }

    /// Conditions that together mean this one, without those that plainly hold.
    pub(crate) fn conjuncts(&self) -> Vec<Index> {
        let (mut found, mut pending, mut steps) = (Vec::new(), vec![self.clone()], PROOF_STEPS);
        while let Some(condition) = pending.pop() {
            if condition.is_non_negative() {
                continue;
            }
            match condition.cases(AtomOp::Min).filter(|_| steps > 0) {
                Some([a, b]) => {
                    steps -= 1;
                    pending.extend([b, a]);
                }
                None if found.contains(&condition) => {}
                None => found.push(condition),
            }
        }
        found
    }

    pub(crate) fn minimum_of(&self) -> Option<[Index; 2]> {
        self.cases(AtomOp::Min)
    }

    pub(crate) fn maximum_of(&self) -> Option<[Index; 2]> {
        self.cases(AtomOp::Max)
    }

    /// Whether it has a `min` of something that moves with `var` and something that does not.
    pub(crate) fn has_ceiling(&self, var: VarId) -> bool {
        let mut found = false;
        self.leaves(&mut |kind| {
            found |= matches!(kind, Kind::Binary(AtomOp::Min, a, b) if a.mentions(var) != b.mentions(var));
        });
        found
    }

    /// Whether `var` is inside a `min`, a `max` or a `select`.
    pub(crate) fn has_extreme_in(&self, var: VarId) -> bool {
        let mut found = false;
        self.leaves(&mut |kind| {
            let chooses = matches!(
                kind,
                Kind::Binary(AtomOp::Min | AtomOp::Max | AtomOp::Promise, ..) | Kind::Select(..)
            );
            found |= chooses && kind.operands().any(|operand| operand.mentions(var));
        });
        found
    }

    /// Two indices of which this is the `min`, or the `max`.
    pub(super) fn cases(&self, wanted: AtomOp) -> Option<[Index; 2]> {
        self.terms.iter().enumerate().find_map(|(position, (atom, factor))| match &atom.0.kind {
            Kind::Binary(op @ (AtomOp::Min | AtomOp::Max), a, b) if (*op == wanted) == (*factor > 0) => {
                let rest = self.without_term(position);
                Some([rest.combined(a, *factor), rest.combined(b, *factor)])
            }
            _ => None,
        })
    }

    /// At least as large, with `(n / d) * d` replaced by its bound in `n`.
    pub(crate) fn without_rounding(&self) -> Index {
        self.terms.iter().fold(Index::from(self.constant), |sum, (atom, factor)| match &atom.0.kind {
            Kind::Binary(AtomOp::Div, dividend, divisor)
                if divisor.terms.is_empty() && factor % divisor.constant == 0 =>
            {
                let slack = if *factor > 0 { 0 } else { divisor.constant - 1 };
                sum.combined(&(dividend - slack), factor / divisor.constant)
            }
            _ => sum.combined(&atom.into(), *factor),
        })
    }

    /// `(n, d)` if the condition says that `d` divides `n`, in the way that rounding `n` up leaves it.
    pub(crate) fn as_divisibility(&self) -> Option<(Index, Index)> {
        self.terms.iter().find_map(|(atom, _)| {
            let quotient = match &atom.0.kind {
                Kind::Binary(AtomOp::Mul, a, b) => a.as_binary(AtomOp::Div).or(b.as_binary(AtomOp::Div)),
                Kind::Binary(AtomOp::Div, dividend, divisor) => Some((dividend, divisor)),
                _ => None,
            };
            let (dividend, divisor) = quotient?;
            let sign = self.terms.iter().find(|(other, _)| other == atom)?.1;
            let times = if divisor.terms.is_empty() { -sign / divisor.constant } else { -sign };
            [dividend + 1, dividend + 1 - divisor].into_iter().find_map(|value| {
                let tiles = (&value + divisor - 1).divided(divisor);
                let rounded_up = [tiles.times(divisor), (tiles - 1).times(divisor) + divisor];
                let slack = rounded_up.iter().find_map(|end| (self - (&value - end) * times).as_const())?;
                let reduced = divisor.as_const().map_or(value.clone(), |by| value.multiples_of(by).1);
                (0 <= slack && slack < times).then(|| (reduced, divisor.clone()))
            })
        })
    }
}

fn atom_slope(kind: &Kind, var: VarId) -> Extremes {
    let keeps_sign = |(low, high): Extremes| {
        (low.filter(|low| *low >= 0).map(|_| 0), high.filter(|high| *high <= 0).map(|_| 0))
    };
    match kind {
        Kind::Var(_) => (Some(1), Some(1)),
        Kind::Binary(AtomOp::Promise, value, _) => value.slope(var),
        Kind::Binary(AtomOp::Min | AtomOp::Max, a, b) => either(a.slope(var), b.slope(var)),
        Kind::Select(condition, a, b) if !condition.mentions(var) => either(a.slope(var), b.slope(var)),
        Kind::Select(condition, a, b) => {
            // Where the condition flips, the value also jumps from one arm to the other.
            let jump = match (condition.never_falls(var), condition.never_rises(var)) {
                (true, _) => a - b,
                (_, true) => b - a,
                _ => return (None, None),
            };
            let (low, high) = either(a.slope(var), b.slope(var));
            let (down, up) = ((-&jump).upper_bound(), jump.upper_bound());
            (
                low.zip(down).and_then(|(low, down)| low.checked_sub(down.max(0))),
                high.zip(up).and_then(|(high, up)| high.checked_add(up.max(0))),
            )
        }
        Kind::Binary(AtomOp::Div, dividend, divisor) if !divisor.mentions(var) => {
            let (low, high) = dividend.slope(var);
            match divisor.as_const() {
                Some(by) => (
                    low.map(|low| low.div_euclid(by)),
                    high.map(|high| -high.saturating_neg().div_euclid(by)),
                ),
                None if divisor.is_non_negative() => keeps_sign((low, high)),
                None => (None, None),
            }
        }
        Kind::Binary(AtomOp::Mul, a, b) => [(a, b), (b, a)]
            .into_iter()
            .find(|(_, scale)| !scale.mentions(var) && scale.is_non_negative())
            .map_or((None, None), |(moving, _)| keeps_sign(moving.slope(var))),
        _ => (None, None),
    }
}

fn either(a: Extremes, b: Extremes) -> Extremes {
    (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b)))
}
