//! The simplifier: fewest divisions, then fewest operators.
//!
//! The canonical form has done the algebra, but nobody wants to read it: it has no `mod`, `ceildiv` or
//! `max`. What is left is a search for its cheapest spelling.

mod candidates;
mod relations;
mod speller;
mod sum;

use speller::Speller;

use super::budget::Answer;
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

    fn simpler(&self, expr: &Expr, domain: &Set) -> Answer<Option<Expr>> {
        if expr.cost().operators == 0 || (domain.constraints().is_empty() && is_plain_sum(expr)) {
            return Ok(None);
        }
        let question = Question::new(self, domain.space(), domain.constraints(), [expr])?;
        let Some(spelled) = Speller::spell_again(question, expr)?.filter(|new| new.cost() < expr.cost())
        else {
            return Ok(None);
        };
        // Where the old one is defined, the new one has to be defined too, and equal.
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
                false => divided(self.simplify_expr(&constraint.expr, &others), constraint.is_equality),
            };
            kept.insert(at, self.budget.attempt(STEPS_FOR_A_CONSTRAINT, simpler)?.unwrap_or(constraint));
        }
        Ok(base.and(kept)?)
    }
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
