//! Integer arithmetic on formulas, by cases. `a divsi 4` is `a floordiv 4` where `a >= 0`, and `a ceildiv 4` elsewhere.
//!
//! Cases that one formula covers are merged again. So the `select`s that `--lower-affine` makes of a `mod` come back
//! as that `mod`, with no pattern written down for them.

use itertools::Itertools;

use crate::affine::Op;
use crate::diff::operation::{Arithmetic, Operation};
use crate::diff::scalar::Scalar;
use crate::solve::{Answer, Conjunction, Fact, Linear, Relation, Unknown, Workspace};
use crate::syntax::mlir_file::Sign;

/// Within the domain, the sets do not overlap, leave no gap, and none is empty.
pub(super) type Cases = Vec<(Conjunction, Linear)>;

const MOST_CASES: usize = 32;

pub(super) fn always(value: Linear) -> Cases {
    vec![(Conjunction::default(), value)]
}

/// Why an operation has no formula yet.
pub(super) enum NoFormula {
    /// It is not quasi-affine.
    Never,
    /// It would have one if this variable were written as `quotient * divisor + remainder`.
    Split {
        variable: usize,
        divisor: Box<Linear>,
    },
    Unknown(Unknown),
}

impl From<Unknown> for NoFormula {
    fn from(why: Unknown) -> NoFormula {
        NoFormula::Unknown(why)
    }
}

/// A loop's variable that may be split.
pub(super) struct Splittable {
    pub(super) variable: usize,
    /// It runs from 0 up to this in steps of 1.
    pub(super) extent: Option<Linear>,
    /// Whether it has bounds of any other kind, which a constant divisor leaves linear.
    pub(super) is_leading: bool,
}

pub(super) struct Calculator<'c, 'w> {
    pub(super) space: &'c mut Workspace<'w>,
    pub(super) domain: &'c Conjunction,
    pub(super) loops: &'c [Splittable],
    /// Params at which a quotient's formula need not be right, since BEFORE is undefined there.
    pub(super) excluded: &'c [Conjunction],
}

impl Calculator<'_, '_> {
    /// `set` and the facts, unless no point of the domain is left.
    fn narrowed(
        &mut self,
        set: &Conjunction,
        facts: impl IntoIterator<Item = Fact>,
    ) -> Answer<Option<Conjunction>> {
        let Some(narrower) = self.space.and(set, facts)? else { return Ok(None) };
        if narrower == *set {
            return Ok(Some(narrower));
        }
        let within = self.space.meet(self.domain, &narrower)?;
        Ok(self.space.inhabited(within)?.map(|_| narrower))
    }

    /// Each way in which the cases of several numbers occur together.
    pub(super) fn combinations(&mut self, all: &[&Cases]) -> Answer<Vec<(Conjunction, Vec<Linear>)>> {
        let mut combined = vec![(Conjunction::default(), Vec::new())];
        for cases in all {
            if let [(_, only)] = &cases[..] {
                combined.iter_mut().for_each(|(_, values)| values.push(only.clone()));
                continue;
            }
            for ((set, values), (own, value)) in
                std::mem::take(&mut combined).iter().cartesian_product(*cases)
            {
                let set = self.narrowed(set, own.facts().iter().cloned())?;
                combined.extend(set.map(|set| (set, [&values[..], std::slice::from_ref(value)].concat())));
            }
            if combined.len() > MOST_CASES {
                return Err(Unknown::NoClosedForm);
            }
        }
        Ok(combined)
    }

    pub(super) fn apply(&mut self, operation: &Operation, operands: &[&Cases]) -> Result<Cases, NoFormula> {
        let mut cases = Cases::new();
        if let (Arithmetic::And | Arithmetic::Or, Scalar::BOOL, [first, second]) =
            (operation.function, operation.to, operands)
        {
            // Where the first operand settles it, the cases of the second make no difference.
            let settled = Linear::constant(if operation.function == Arithmetic::And { 0 } else { -1 });
            let only_settled = always(settled.clone());
            for (set, value) in *first {
                for (own, other) in if *value == settled { &only_settled } else { *second } {
                    cases.extend(
                        self.narrowed(set, own.facts().iter().cloned())?.map(|set| (set, other.clone())),
                    );
                }
            }
            if first.iter().all(|(_, value)| value.as_constant().is_some()) {
                return Ok(self.merged(cases)?);
            }
            cases.clear();
        }
        for (set, values) in self.combinations(operands)? {
            for (set, value) in self.apply_within(operation, &set, &values)? {
                // A narrow type wraps, and that is often meant. Wider ones are taken not to overflow.
                let half = 1 << (operation.to.bits() - 1);
                let truncates = operation.from == Scalar::Integer(64) && operation.to.bits() < 64;
                if operation.to.bits() >= 32 && !truncates {
                    cases.push((set, value));
                } else {
                    let wrapped =
                        self.space.apply(Op::Mod, &value.offset(half)?, &Linear::constant(2 * half))?;
                    cases.push((set, wrapped.offset(-half)?));
                }
            }
        }
        Ok(self.merged(cases)?)
    }

    /// The part of `set` where `a >= 0`, and the part where it is not.
    fn by_sign(&mut self, set: &Conjunction, a: &Linear) -> Answer<[Option<Conjunction>; 2]> {
        Ok(
            match [self.narrowed(set, [Fact::at_least(a, 0)?])?, self.narrowed(set, [Fact::at_most(a, -1)?])?]
            {
                [Some(_), None] => [Some(set.clone()), None],
                [None, Some(_)] => [None, Some(set.clone())],
                both => both,
            },
        )
    }

    fn is_natural(&mut self, set: &Conjunction, values: &[Linear]) -> Answer<bool> {
        values.iter().try_fold(true, |all, value| {
            Ok(all && self.narrowed(set, [Fact::at_most(value, -1)?])?.is_none())
        })
    }

    fn apply_within(
        &mut self,
        operation: &Operation,
        set: &Conjunction,
        values: &[Linear],
    ) -> Result<Cases, NoFormula> {
        use Arithmetic::*;
        let constants: Option<Vec<i64>> =
            values.iter().map(|value| value.as_constant()?.try_into().ok()).collect();
        if let Some(number) = constants.and_then(|constants| operation.evaluate(&constants).ok()) {
            return Ok(vec![(set.clone(), Linear::constant(number.into()))]);
        }
        if let Div(Sign::Unsigned)
        | Rem(Sign::Unsigned)
        | CeilDiv(Sign::Unsigned)
        | ShiftRight(Sign::Unsigned)
        | Min(Sign::Unsigned)
        | Max(Sign::Unsigned)
        | Less(Sign::Unsigned)
        | Resize(Sign::Unsigned) = operation.function
            && !self.is_natural(set, values)?
        {
            return Err(NoFormula::Never);
        }
        let power = |b: &Linear| match b.as_constant() {
            Some(bits) if (0..i128::from(operation.from.bits()) - 1).contains(&bits) => {
                Ok(Linear::constant(1 << bits))
            }
            _ => Err(NoFormula::Never),
        };
        let truth = |[yes, no]: [Option<Conjunction>; 2]| {
            [(yes, -1), (no, 0)]
                .into_iter()
                .filter_map(|(set, value)| Some((set?, Linear::constant(value))))
                .collect()
        };
        let value = match (operation.function, values) {
            (Resize(_), [a]) => a.clone(),
            (Add, [a, b]) => self.space.apply(Op::Add, a, b)?,
            (Sub, [a, b]) => a.minus(b)?,
            (Mul, [a, b]) => self.space.apply(Op::Mul, a, b)?,
            (Min(_), [a, b]) => self.extreme(Op::Min, set, a, b)?,
            (Max(_), [a, b]) => self.extreme(Op::Max, set, a, b)?,
            (ShiftLeft, [a, b]) => self.space.apply(Op::Mul, a, &power(b)?)?,
            (ShiftRight(_), [a, b]) => self.floor(set, a, &power(b)?)?,
            (FloorDiv | AffineFloorDiv, [a, b]) => self.floor(set, a, b)?,
            (CeilDiv(_) | AffineCeilDiv, [a, b]) => self.floor(set, &a.clone().offset(-1)?, b)?.offset(1)?,
            (AffineMod, [a, b]) => self.remainder(set, a, b)?,
            (And, [a, mask])
                if mask.as_constant().is_some_and(|mask| mask >= 0 && (mask + 1) & mask == 0) =>
            {
                self.remainder(set, a, &mask.clone().offset(1)?)?
            }
            (Less(_), [a, b]) => return Ok(truth(self.by_sign(set, &b.minus(a)?.offset(-1)?)?)),
            (Equal, [a, b]) => {
                let gap = a.minus(b)?;
                let mut cases: Cases =
                    truth([self.narrowed(set, [Fact(gap.clone(), Relation::Zero)])?, None]);
                for apart in [Fact::at_least(&gap, 1)?, Fact::at_most(&gap, -1)?] {
                    cases.extend(self.narrowed(set, [apart])?.map(|set| (set, Linear::default())));
                }
                return Ok(cases);
            }
            (Select, [condition, a, b]) => {
                let [no, yes] = self.by_sign(set, condition)?;
                return Ok([(yes, a), (no, b)]
                    .into_iter()
                    .filter_map(|(set, it)| Some((set?, it.clone())))
                    .collect());
            }
            (function @ (Div(_) | Rem(_)), [a, b]) => {
                let mut cases = Cases::new();
                for (set, sign) in self.by_sign(set, a)?.into_iter().zip([1, -1]) {
                    let (Some(set), a) = (set, a.clone().scaled(sign)?) else { continue };
                    let value = if let Div(_) = function {
                        self.floor(&set, &a, b)?
                    } else {
                        self.remainder(&set, &a, b)?
                    };
                    cases.push((set, value.scaled(sign)?));
                }
                return Ok(cases);
            }
            _ => return Err(NoFormula::Never),
        };
        Ok(vec![(set.clone(), value)])
    }

    /// `min` or `max`. The domain often settles it, as for a tile that divides its loop.
    fn extreme(&mut self, op: Op, set: &Conjunction, a: &Linear, b: &Linear) -> Answer<Linear> {
        let lead = if op == Op::Min { b.minus(a)? } else { a.minus(b)? };
        if self.is_natural(set, std::slice::from_ref(&lead))? {
            return Ok(a.clone());
        }
        if self.is_natural(set, &[lead.negated()])? { Ok(b.clone()) } else { self.space.apply(op, a, b) }
    }

    fn remainder(&mut self, set: &Conjunction, a: &Linear, b: &Linear) -> Result<Linear, NoFormula> {
        let quotient = self.floor(set, a, b)?;
        Ok(a.minus(&self.space.apply(Op::Mul, &quotient, b)?)?)
    }

    fn floor(&mut self, set: &Conjunction, a: &Linear, b: &Linear) -> Result<Linear, NoFormula> {
        let is_constant = match b.as_constant() {
            Some(..1) => return Err(NoFormula::Never),
            constant => constant.is_some(),
        };
        let (times, rest) = self.space.split_multiples(a, b)?;
        let Some(within) = self.space.meet(self.domain, set)? else { return Ok(times) };
        let Some(point) = self.space.point_outside(&within, self.excluded)? else { return Ok(times) };
        // `(i * n + j) floordiv n` is `i` if `0 <= j < n`, which also shows that the divisor is positive.
        let guess =
            self.space.value(&rest, &point)?.checked_div_euclid(self.space.value(b, &point)?).unwrap_or(0);
        let low = rest.clone().plus(b, -guess)?;
        let mut is_settled = true;
        for beyond in [Fact::at_least(&low.minus(b)?, 0)?, Fact::at_most(&low, -1)?] {
            if is_settled && let Some(beyond) = self.space.and(&within, [beyond])? {
                is_settled = self.space.point_outside(&beyond, self.excluded)?.is_none();
            }
        }
        if is_settled {
            return Ok(times.offset(guess)?);
        }
        if let Some(own) = self.loops.iter().find(|own| rest == Linear::atom(own.variable))
            && self.space.variables_of(b) >> own.variable == 0
            && ((own.is_leading && is_constant) || self.divides(b, own.extent.as_ref())?)
        {
            return Err(NoFormula::Split { variable: own.variable, divisor: Box::new(b.clone()) });
        }
        if is_constant { Ok(self.space.apply(Op::FloorDiv, a, b)?) } else { Err(NoFormula::Never) }
    }

    fn divides(&mut self, divisor: &Linear, extent: Option<&Linear>) -> Answer<bool> {
        extent.map_or(Ok(false), |extent| Ok(self.space.split_multiples(extent, divisor)?.1.is_zero()))
    }

    /// One case, if one formula gives the value of all.
    fn merged(&mut self, cases: Cases) -> Answer<Cases> {
        let mut formulas = cases.iter().map(|(_, value)| value.clone()).unique().collect_vec();
        if formulas.len() > 1 && formulas.iter().all(|formula| formula.as_constant().is_some()) {
            return Ok(cases);
        }
        if let [a, b] = &formulas[..] {
            let extremes = [self.space.apply(Op::Min, a, b)?, self.space.apply(Op::Max, a, b)?];
            formulas.extend(extremes);
        }
        'formulas: for formula in formulas {
            for (set, value) in &cases {
                let gap = formula.minus(value)?;
                if !self.is_natural(set, &[gap.clone().negated(), gap])? {
                    continue 'formulas;
                }
            }
            return Ok(always(formula));
        }
        Ok(cases)
    }
}
