//! The simplifier: few divisions, then few operators, in the digits and without the minus signs that a person would use.
//!
//! The canonical form has done the algebra, but nobody wants to read it: it has no `mod`, `ceildiv` or
//! `max`. What is left is a search for its cheapest spelling (`speller`), which may then give way to digits (`digits`).

mod candidates;
mod digit_choice;
mod digits;
mod reading;
mod relations;
mod speller;
mod sum;

use itertools::Itertools;

use digit_choice::DigitUse;
use reading::{distinct_divisions, subtractions};
use speller::Speller;

use super::budget::{Answer, FULL_BUDGET};
use super::canonical::linear::gcd;
use super::prover::Prover;
use super::question::{Question, defined_domain};
use crate::affine::{Constraint, Expr, Map, Op, Set};

/// Each round can open the way for another, though more than two are rare.
const MOST_ROUNDS: usize = 6;
const STEPS_FOR_A_CONSTRAINT: u64 = 50_000;

impl Prover<'_> {
    pub fn simplify(&self, map: &Map) -> Map {
        let domain = self.simplify_domain(map.domain());
        let results = map.results().iter().map(|result| self.simplify_expr(result, &domain)).collect();
        Map::on_domain(domain, results).unwrap_or_else(|_| map.clone())
    }

    pub fn simplify_expr(&self, expr: &Expr, domain: &Set) -> Expr {
        let mut best = expr.clone();
        for _ in 0..MOST_ROUNDS {
            match self.simpler(&best, domain) {
                Ok(Some(simpler)) => best = simpler,
                _ => break,
            }
        }
        best
    }

    /// The map with its divisions as digits, however many operators that takes. At worst it is the map itself.
    pub fn in_digits(&self, map: &Map) -> Answer<Map> {
        let results = map.results().iter().map(|result| self.expr_in_digits(result, map.domain()));
        Ok(map.with_results(results.try_collect()?)?)
    }

    fn expr_in_digits(&self, expr: &Expr, domain: &Set) -> Answer<Expr> {
        if let Some((a, b)) = expr.as_op(Op::Xor) {
            return Ok(Expr::binary(
                Op::Xor,
                self.expr_in_digits(a, domain)?,
                self.expr_in_digits(b, domain)?,
            )?);
        }
        if is_plain_sum(expr) {
            return Ok(expr.clone());
        }
        let respelled = || {
            let question = Question::new(self, domain.space(), domain.constraints(), [expr])?;
            let digits = Speller::new(question, expr)?.respell(DigitUse::Always)?;
            digits.map_or(Ok(None), |digits| self.if_equal(digits, expr, domain))
        };
        Ok(self.budget.attempt(FULL_BUDGET / 10, respelled)?.flatten().unwrap_or_else(|| expr.clone()))
    }

    fn simpler(&self, expr: &Expr, domain: &Set) -> Answer<Option<Expr>> {
        if expr.cost().operators == 0 || (domain.constraints().is_empty() && is_plain_sum(expr)) {
            return Ok(None);
        }
        let question = Question::new(self, domain.space(), domain.constraints(), [expr])?;
        let Some(spelled) = improvement(Speller::new(question, expr)?, expr)? else { return Ok(None) };
        self.if_equal(spelled, expr, domain)
    }

    /// The new spelling, if it is proved to be defined wherever the old one is, and equal to it there.
    fn if_equal(&self, spelled: Expr, expr: &Expr, domain: &Set) -> Answer<Option<Expr>> {
        let as_map = |expr: &Expr| Map::on_domain(domain.clone(), vec![expr.clone()]);
        let (old, new) = (as_map(expr)?, as_map(&spelled)?);
        let is_defined = !spelled.has_variable_divisor()
            || self.is_subset(&defined_domain(&old)?, &defined_domain(&new)?)?;
        Ok((is_defined && self.equal(&old, &new)?).then_some(spelled))
    }

    pub fn simplify_set(&self, set: &Set) -> Set {
        self.simpler_set(&Set::universe(set.space().clone()), set.constraints())
            .unwrap_or_else(|_| set.clone())
    }

    /// Keeps the shape, which reads better than anything that implies it.
    pub fn simplify_domain(&self, domain: &Set) -> Set {
        if domain.constraints().is_empty() {
            return domain.clone();
        }
        let (shape, rest) = domain.as_shape();
        let simpler = || self.simpler_set(&Set::of_shape(domain.space().clone(), &shape)?, &rest);
        (!rest.is_empty()).then(|| simpler().ok()).flatten().unwrap_or_else(|| domain.clone())
    }

    fn simpler_set(&self, base: &Set, constraints: &[Constraint]) -> Answer<Set> {
        let mut kept = constraints.to_vec();
        if self.holds(|| self.is_empty(&base.and(kept.clone())?))? {
            return Ok(Set::new(base.space().clone(), vec![Constraint::equal(&Expr::Const(1), 0)?])?);
        }
        for at in (0..kept.len()).rev() {
            let constraint = kept.remove(at);
            let others = base.and(kept.clone())?;
            if self.budget.attempt(STEPS_FOR_A_CONSTRAINT, || self.implies(&others, &constraint))?
                == Some(true)
            {
                continue;
            }
            // A divisor that is simplified away would take its condition along.
            let simpler = || match constraint.expr.has_variable_divisor() {
                true => Ok(constraint.clone()),
                false => {
                    let simple =
                        divided(self.simplify_expr(&constraint.expr, &others), constraint.is_equality)?;
                    self.without_quotient(simple, &others)
                }
            };
            kept.insert(at, self.budget.attempt(STEPS_FOR_A_CONSTRAINT, simpler)?.unwrap_or(constraint));
        }
        Ok(base.and(kept)?)
    }

    /// `i floordiv 4 <= N - 1` is `i <= N * 4 - 1`. So is `i floordiv 4 == N - 1`, where the other constraints say `>=`.
    fn without_quotient(&self, constraint: Constraint, others: &Set) -> Answer<Constraint> {
        let moving = constraint.expr.terms().into_iter().filter(|term| !term.is_fixed());
        let Ok(term) = moving.exactly_one() else { return Ok(constraint) };
        let (quotient, mut sign) = term.as_op_const(Op::Mul).unwrap_or((term, 1));
        let (Some((dividend, divisor)), 1 | -1) = (quotient.as_op_const(Op::FloorDiv), sign) else {
            return Ok(constraint);
        };
        let mut fixed = constraint.expr.terms().into_iter().filter(|term| term.is_fixed());
        let mut rest = fixed.try_fold(Expr::Const(0), |sum, term| sum.plus(term))?;
        if constraint.is_equality {
            if !self.implies(others, &Constraint::non_negative(constraint.expr.clone()))? {
                return Ok(constraint);
            }
            (sign, rest) = (-sign, rest.negated()?);
        }
        let slack = if sign < 0 { divisor - 1 } else { 0 };
        let expr = dividend.times(sign)?.plus(rest.times(divisor)?)?.plus(slack)?;
        divided(self.simplify_expr(&expr, others), false)
    }
}

/// A spelling with a lower cost, in digits as far as that allows. Only one change may raise the cost: from
/// `t * 32 - (t floordiv 4) * 127` on `[128]` to its digits, `(t mod 4) * 32 + t floordiv 4`.
fn improvement(mut speller: Speller, old: &Expr) -> Answer<Option<Expr>> {
    for digit_use in [DigitUse::InLayouts, DigitUse::ToAvoidSubtraction, DigitUse::Never] {
        let Some(new) = speller.respell(digit_use)? else { break };
        let is_first_choice = digit_use == DigitUse::InLayouts;
        let subtracts_for_nothing = subtractions(&new) > subtractions(old)
            && !(is_first_choice && speller.user_subtracts)
            && distinct_divisions([&new]) >= distinct_divisions([old]);
        let shows_a_layout = speller.chosen.bounded_layout
            && (subtractions(&new), speller.user_subtracts) == (0, true)
            && distinct_divisions([&new]) <= distinct_divisions([old]);
        if shows_a_layout || (new.cost() < old.cost() && !subtracts_for_nothing) {
            return Ok(Some(new));
        }
        // The user has the digits already, and what is shorter is harder to read.
        let has_the_digits = speller.chosen.written_layout && new.cost().divisions <= old.cost().divisions;
        if has_the_digits || !speller.chosen.any {
            break;
        }
    }
    Ok(None)
}

/// Distinct variables with distinct positive coefficients, and perhaps a constant: most real results.
fn is_plain_sum(expr: &Expr) -> bool {
    let scaled: Vec<(&Expr, i64)> =
        expr.terms().into_iter().map(|t| t.as_op_const(Op::Mul).unwrap_or((t, 1))).collect();
    scaled.iter().enumerate().all(|(at, (leaf, by))| match leaf {
        Expr::Binary(_) => false,
        Expr::Const(_) => at + 1 == scaled.len(),
        _ => {
            *by > 0
                && scaled[..at].iter().all(|(other, other_by)| other != leaf && (*by == 1 || other_by != by))
        }
    })
}

/// `2 * i - 1 >= 0` is `i - 1 >= 0`, and `-i == 0` is `i == 0`.
fn divided(expr: Expr, is_equality: bool) -> Answer<Constraint> {
    let expr = expr.as_op_const(Op::Mul).filter(|_| is_equality).map_or(&expr, |(inner, _)| inner).clone();
    let (variable, constant) = expr.as_op_const(Op::Add).unwrap_or((&expr, 0));
    let parts: Vec<(&Expr, i64)> =
        variable.terms().into_iter().map(|t| t.as_op_const(Op::Mul).unwrap_or((t, 1))).collect();
    let common = parts
        .iter()
        .fold(if is_equality { constant.into() } else { 0 }, |all, (_, by)| gcd(all, (*by).into()));
    let Ok(common @ 2..) = i64::try_from(common) else { return Ok(Constraint { expr, is_equality }) };
    let sum = parts.iter().try_fold(Expr::Const(0), |sum, (part, by)| sum.plus(part.times(by / common)?))?;
    Ok(Constraint { expr: sum.plus(constant.div_euclid(common))?, is_equality })
}
