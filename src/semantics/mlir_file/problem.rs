//! Questions about expressions at a place in the program, in the form that the solver takes.

use itertools::Itertools;

use super::analysis::Analysis;
use super::numbering::{Numbering, variables};
use crate::affine::{Constraint, Expr, Map, Point, Range};
use crate::solve::{Answer, Unknown};
use crate::syntax::mlir_file::{RegionRef, ValueId};

/// A value for each of some variables.
pub(super) struct Assignment {
    numbering: Numbering,
    point: Point,
}

impl Assignment {
    pub(super) fn value(&self, expr: &Expr) -> Option<i128> {
        let is_known = variables([expr]).iter().all(|variable| self.numbering.inputs().contains(variable));
        self.numbering.local(expr).filter(|_| is_known)?.evaluate(&self.point).ok()
    }
}

pub(super) fn exprs_of(constraints: &[Constraint]) -> impl Iterator<Item = &Expr> + Clone {
    constraints.iter().map(|constraint| &constraint.expr)
}

/// The constraints that share a variable with `seeds`, directly or through others.
pub(super) fn connected(constraints: Vec<Constraint>, mut seeds: Vec<Expr>) -> Vec<Constraint> {
    let mut waiting = constraints.into_iter().map(|c| (variables([&c.expr]), c)).collect_vec();
    let mut kept = Vec::new();
    while let Some(seed) = seeds.pop() {
        for (variables, constraint) in waiting.extract_if(.., |(variables, _)| variables.contains(&seed)) {
            seeds.extend(variables.into_iter().filter(|variable| *variable != seed));
            kept.push(constraint);
        }
    }
    kept
}

/// In each result that computes something, an input that can have only one value gives way to that value.
fn without_fixed_inputs(map: &Map) -> Option<Map> {
    let shape = map.domain().as_shape().0;
    let only_value = &mut |part: &Expr| {
        let range = shape[map.space().position_of(part)?].as_const()?;
        (range.start.checked_add(1) == Some(range.end)).then_some(Expr::Const(range.start))
    };
    let result = |result: &Expr| {
        if matches!(result, Expr::Binary(_)) { result.rewrite(only_value).ok() } else { Some(result.clone()) }
    };
    map.with_results(map.results().iter().map(result).collect::<Option<_>>()?).ok()
}

/// A place in the program, and what a question supposes there beside what the program says.
#[derive(Debug, Clone, Default)]
pub(crate) struct Site {
    pub(crate) region: Option<RegionRef>,
    pub(crate) supposing: Vec<Constraint>,
}

impl From<Option<RegionRef>> for Site {
    fn from(region: Option<RegionRef>) -> Site {
        Site { region, supposing: Vec::new() }
    }
}

impl Analysis<'_, '_> {
    /// All that holds in a context, with the facts about its leaves and those of `about`.
    pub(super) fn known(&mut self, context: &Site, about: &[Expr]) -> Vec<Constraint> {
        let frames = self.frames(context.region);
        let around = frames.iter().rev().flat_map(|frame| &frame.constraints);
        let mut known = around.chain(&context.supposing).cloned().collect_vec();
        // A fact may name further leaves: the bound of one loop of branches is the variable of another.
        let (mut leaves, mut next) = (variables(exprs_of(&known).chain(about)), 0);
        while let Some(leaf) = leaves.get(next).cloned() {
            let facts = self.facts(&leaf);
            let further =
                variables(exprs_of(&facts)).into_iter().filter(|own| !leaves.contains(own)).collect_vec();
            leaves.extend(further);
            known.extend(facts.iter().filter(|fact| !context.supposing.contains(fact)).cloned());
            next += 1;
        }
        known
    }

    /// The part of it that bears on `about`.
    pub(crate) fn relevant(&mut self, context: &Site, about: &[Expr]) -> Vec<Constraint> {
        connected(self.known(context, about), variables(about))
    }

    pub(super) fn is_empty(&self, constraints: &[Constraint]) -> Answer<bool> {
        self.prover.is_empty(&Numbering::of(exprs_of(constraints)).set(constraints).ok_or(Unknown::TooLarge)?)
    }

    /// True only if that is proved.
    pub(super) fn is_impossible(&self, constraints: &[Constraint]) -> bool {
        self.is_empty(constraints) == Ok(true)
    }

    /// Small values that meet the constraints, for their variables and those of `about`. `None` only if there are none.
    pub(super) fn witness(&self, constraints: &[Constraint], about: &[Expr]) -> Answer<Option<Assignment>> {
        let numbering = Numbering::of(exprs_of(constraints).chain(about));
        let point = self.prover.sample(&numbering.set(constraints).ok_or(Unknown::TooLarge)?)?;
        Ok(point.map(|point| Assignment { numbering, point }))
    }

    /// Whether it is proved that the constraints cannot all hold in a region.
    pub(super) fn rules_out(&mut self, constraints: &[Constraint], region: Option<RegionRef>) -> bool {
        let mut system = self.relevant(&region.into(), &exprs_of(constraints).cloned().collect_vec());
        system.extend_from_slice(constraints);
        self.is_impossible(&system)
    }

    pub(super) fn is_at_least(&mut self, expr: &Expr, least: i64, region: Option<RegionRef>) -> bool {
        self.interval(expr).is_at_least(least.into())
            || expr.as_const().is_none()
                && Constraint::less(expr, least).is_ok_and(|below| self.rules_out(&[below], region))
    }

    /// The expressions as a map on what is known of their variables.
    fn map_in(&mut self, exprs: &[Expr], context: &Site) -> Option<(Map, Numbering)> {
        let known = self.relevant(context, exprs);
        let numbering = Numbering::of(exprs_of(&known).chain(exprs));
        Some((numbering.map(exprs)?.on_set(&numbering.set(&known)?).ok()?, numbering))
    }

    /// The simplest expressions found that are equal to these in a context, over no more variables.
    pub(crate) fn simplified(&mut self, exprs: &[Expr], context: &Site) -> Vec<Expr> {
        let mut simplify = || {
            let (map, numbering) = self.map_in(exprs, context)?;
            let map = without_fixed_inputs(&map)?;
            // Where nothing runs, anything is equal.
            let simple = (self.prover.is_empty(map.domain()) != Ok(true))
                .then(|| self.prover.solver.simplify(&map))?;
            let keep = |(old, new): (&Expr, &Expr)| {
                let (new, own) = (numbering.global(new)?, variables([old]));
                Some(if variables([&new]).iter().all(|variable| own.contains(variable)) {
                    new
                } else {
                    old.clone()
                })
            };
            exprs.iter().zip(simple.results()).map(keep).collect()
        };
        let is_plain = exprs.iter().all(|expr| !matches!(expr, Expr::Binary(_)));
        if is_plain { None } else { simplify() }.unwrap_or_else(|| exprs.to_vec())
    }

    /// The constant range of an expression in a context: tight, unless the solver gives up. `None` where
    /// nothing runs.
    pub(crate) fn range(&mut self, expr: &Expr, context: &Site) -> Option<Range> {
        self.range_and_tightness(expr, context).0
    }

    /// As [`Analysis::range`], with whether the solver found it.
    pub(crate) fn range_and_tightness(&mut self, expr: &Expr, context: &Site) -> (Option<Range>, bool) {
        let loose = self.interval(expr);
        let tight =
            self.map_in(std::slice::from_ref(expr), context).map(|(map, _)| self.prover.solver.bounds(&map));
        match tight {
            Some(Ok(bounds)) => (bounds.and_then(|mut ranges| ranges.pop()), true),
            _ => {
                let end = |end: Option<i128>, past: i64| {
                    i64::try_from(end?).ok()?.checked_add(past).map(Expr::Const)
                };
                (Some(Range { start: end(loose.low, 0), end: end(loose.high, 1) }), false)
            }
        }
    }

    /// What is known of these variables, said without any other.
    pub(crate) fn domain(&mut self, own: &[Expr], context: &Site) -> Vec<Constraint> {
        let is_own = |constraint: &Constraint| variables([&constraint.expr]).iter().all(|v| own.contains(v));
        let known =
            self.known(context, own).into_iter().filter(|constraint| constraint.expr.as_const().is_none());
        let (mut domain, others): (Vec<_>, Vec<_>) = known.partition(is_own);
        for variable in variables(exprs_of(&others)).iter().filter(|variable| own.contains(variable)) {
            let range = self.range(variable, context).unwrap_or_default();
            domain.extend(range.constraints_on(variable).unwrap_or_default());
        }
        domain.into_iter().unique().collect()
    }

    /// A context in which these values, taken as leaves, keep the ranges and divisors of their expressions.
    pub(crate) fn context_of_operands(&mut self, operands: &[ValueId], region: Option<RegionRef>) -> Site {
        let mut supposing = Vec::new();
        for &operand in operands {
            let (leaf, expr) = (self.variables.leaf(operand), self.expr(operand));
            if leaf != expr {
                let range = self.range(&expr, &region.into()).unwrap_or_default();
                supposing.extend(range.constraints_on(&leaf).unwrap_or_default());
                let divisor = i64::try_from(expr.known_divisor()).ok().filter(|&divisor| divisor > 1);
                supposing.extend(divisor.and_then(|n| Constraint::equal(&leaf.modulo(n).ok()?, 0).ok()));
            }
        }
        Site { region, supposing }
    }
}
