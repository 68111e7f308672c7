//! The tight range of each result.

use itertools::Itertools;

use super::budget::{Answer, Unknown};
use super::prover::Prover;
use super::question::{Question, defined_domain};
use crate::affine::{Constraint, Expr, Map, Op, Range, Set};

const MOST_CORNERS: usize = 128;

impl Prover<'_> {
    pub fn bounds(&self, map: &Map) -> Answer<Option<Vec<Range>>> {
        if let Some(swizzle) = self.swizzle(map)? {
            return swizzle.bounds().map(Some);
        }
        let mut question = self.about_map(map)?;
        let Some(start) = question.find(&[])? else { return Ok(None) };
        let mut range_of = |result: &Expr| {
            if depends_on_params(result, map.domain()) {
                let domain = defined_domain(map)?;
                let end =
                    self.extreme_in_params(result, &domain, true)?.map(|most| most.plus(1)).transpose()?;
                let start = self.extreme_in_params(result, &domain, false)?;
                return Ok(Range { start, end: end.map(|end| self.simplify_expr(&end, &Set::default())) });
            }
            let value = question.lower(result)?;
            let constant = |value: i128| i64::try_from(value).map(Expr::Const).map_err(|_| Unknown::TooLarge);
            let least =
                question.terms.maximum(&value.clone().negated(), &start)?.map(|least| constant(-least));
            let most = question.terms.maximum(&value, &start)?.map(|most| constant(most.saturating_add(1)));
            Ok(Range { start: least.transpose()?, end: most.transpose()? })
        };
        map.results().iter().map(&mut range_of).collect::<Answer<_>>().map(Some)
    }

    pub fn interval(&self, expr: &Expr, domain: &Set) -> Answer<(Option<i64>, Option<i64>)> {
        let mut question = Question::new(self, domain.space(), domain.constraints(), [expr])?;
        let value = question.lower(expr)?;
        let range = question.terms.range(&value);
        let narrow = |end: Option<i128>| i64::try_from(end?).ok();
        Ok((narrow(range.low), narrow(range.high)))
    }

    /// An extreme as an expression over params: the value at some point of the domain that is proved to be one.
    fn extreme_in_params(&self, result: &Expr, domain: &Set, greatest: bool) -> Answer<Option<Expr>> {
        let space = domain.space();
        let (shape, rest) = domain.as_shape();
        let is_used = |input: &Expr| result.contains(input) || rest.iter().any(|c| c.expr.contains(input));
        let divisors = divisors_over_params(result);
        let choices = shape.iter().enumerate().map(|(at, range)| {
            let choices = candidates(range, &divisors, greatest)?;
            Ok(if is_used(&space.input(at)) { choices } else { choices.into_iter().take(1).collect() })
        });
        let choices: Vec<Vec<Expr>> = choices.collect::<Answer<_>>()?;
        for corner in choices.into_iter().multi_cartesian_product().take(MOST_CORNERS) {
            let (dims, symbols) = corner.split_at(space.dims());
            let Ok(value) = result.substitute(dims, symbols) else { continue };
            let is_extreme = if greatest {
                Constraint::at_most(result, &value)?
            } else {
                Constraint::at_least(result, &value)?
            };
            let is_inside =
                domain.constraints().iter().map(|c| c.rewritten(|expr| expr.substitute(dims, symbols)));
            let Ok(mut claims) = is_inside.collect::<Result<Vec<_>, _>>() else { continue };
            claims.insert(0, is_extreme);
            if self.holds(|| self.is_subset(domain, &Set::new(space.clone(), claims)?))? {
                return Ok(Some(self.simplify_expr(&value, &Set::default())));
            }
        }
        if self.runs_off(result, domain, greatest)? { Ok(None) } else { Err(Unknown::Symbolic) }
    }

    /// Whether some input can go on for ever, whatever the params, and takes the result along.
    fn runs_off(&self, result: &Expr, domain: &Set, upwards: bool) -> Answer<bool> {
        let (shape, rest) = domain.as_shape();
        let mut strides = divisors_over_params(result);
        strides.push(strides.iter().try_fold(Expr::Const(1), |all, divisor| all.times(divisor))?);
        for (at, range) in shape.iter().enumerate() {
            let input = domain.space().input(at);
            let open = [(&range.start, -1), (&range.end, 1)].into_iter().filter(|(end, _)| end.is_none());
            for ((_, sign), stride) in open.cartesian_product(&strides) {
                let next = input.plus(stride.times(sign)?)?;
                let moved = result.rewrite(&mut |part| (*part == input).then(|| next.clone()))?;
                let advances = if upwards {
                    Constraint::less(result, moved)?
                } else {
                    Constraint::less(&moved, result)?
                };
                if !rest.iter().any(|c| c.expr.contains(&input))
                    && self.holds(|| self.implies(domain, &advances))?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// Whether params are in the result, or in a constraint that is tied to one of its inputs.
fn depends_on_params(result: &Expr, domain: &Set) -> bool {
    let space = domain.space();
    let mut tied = vec![result];
    let mut others: Vec<&Expr> = domain.constraints().iter().map(|constraint| &constraint.expr).collect();
    if !others.iter().any(|expr| expr.has_params()) {
        return result.has_params();
    }
    while let Some(expr) = tied.pop() {
        if expr.has_params() {
            return true;
        }
        let inputs =
            (0..space.inputs()).map(|at| space.input(at)).filter(|input| expr.contains(input)).collect_vec();
        tied.extend(others.extract_if(.., |other| inputs.iter().any(|input| other.contains(input))));
    }
    false
}

fn divisors_over_params(result: &Expr) -> Vec<Expr> {
    let mut divisors = Vec::new();
    result.walk(&mut |part| match part {
        Expr::Binary(node) if node.op.is_division() && node.rhs.is_fixed() => {
            divisors.push(node.rhs.clone());
        }
        _ => {}
    });
    divisors.into_iter().unique().collect()
}

/// Where an input may give an extreme: at its ends, or at the end of the first period of a `mod`.
fn candidates(range: &Range, divisors: &[Expr], last_first: bool) -> Answer<Vec<Expr>> {
    let last = range.end.as_ref().map(|end| end.minus(1)).transpose()?;
    let mut choices = range.start.iter().chain(&last).cloned().collect_vec();
    if last_first {
        choices.reverse();
    }
    if choices.is_empty() {
        choices.push(Expr::Const(0));
    }
    for divisor in divisors {
        let period_end = divisor.minus(1)?;
        choices.push(last.iter().try_fold(period_end, |end, last| Expr::binary(Op::Min, last.clone(), end))?);
    }
    Ok(choices.into_iter().unique().collect())
}
