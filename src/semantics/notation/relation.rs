//! Turns one of isl's relations into a map, or its set into one without `exists`.
//!
//! isl prints a function as constraints on its outputs. An *unknown* is such an output, or the variable of an `exists`. It
//! is *solved* when some constraints leave it one value at most, in one of three ways:
//!
//! | constraints | value |
//! | --- | --- |
//! | an equality, `4o = i + 1` | `(i + 1) floordiv 4` |
//! | a window narrower than its factor, `i - 3 <= 4o <= i` | `i floordiv 4` |
//! | a congruence and a window, `(o - i) mod 4 = 0` and `1 <= o <= 4` | `(i - 1) mod 4 + 1` |
//!
//! The value then takes the unknown's place in every constraint, so the domain stays exact: the first example leaves
//! `4 * ((i + 1) floordiv 4) == i + 1`, which says that 4 divides `i + 1`.

use itertools::Itertools;

use super::terms::TermScope;
use crate::affine::{self, Constraint, Expr, Map, Op, Set, Space};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::{MapOrSet, Stop, at};
use crate::solve::Solver;
use crate::syntax::affine_file::BinaryOp;
use crate::syntax::notation::{Binder, Term, TermKind};
use crate::text::Span;

/// Solving compares each two constraints for each unknown.
const MAX_UNKNOWNS: usize = 32;
const MAX_SOLVED_CONSTRAINTS: usize = 128;

pub(super) struct IslTerms<'t, 'a> {
    pub(super) inputs: &'t [Binder<'a>],
    pub(super) outputs: Option<&'t [Binder<'a>]>,
    pub(super) condition: Option<&'t Term<'a>>,
}

/// A name that an `affine_map` can declare: isl's `i'` becomes `i_`.
pub(super) fn writable(name: &str) -> String {
    name.replace("::", ".").replace('\'', "_")
}

/// The inputs are the first dims, and the unknowns those after them.
struct Relation<'a> {
    scope: TermScope<'a>,
    dims: Vec<(&'a str, Span)>,
    constraints: Vec<Constraint>,
}

pub(super) fn read<'a>(
    scope: TermScope<'a>,
    written: IslTerms<'_, 'a>,
    whole: Span,
) -> Result<MapOrSet, Stop> {
    let mut relation = Relation { scope, dims: Vec::new(), constraints: Vec::new() };
    for binder in written.inputs {
        relation.bind(binder, true)?;
    }
    let inputs = relation.dims.len();
    let outputs = written.outputs.into_iter().flatten().map(|binder| relation.bind(binder, false));
    let mut results: Vec<Expr> = outputs.try_collect()?;
    written.condition.map(|condition| relation.add(condition)).transpose()?;

    let mut unknowns = (inputs..relation.dims.len()).collect_vec();
    let has_unknowns = !unknowns.is_empty();
    if unknowns.len() > MAX_UNKNOWNS || has_unknowns && relation.constraints.len() > MAX_SOLVED_CONSTRAINTS {
        let message = format!(
            "this is past the limit of {MAX_UNKNOWNS} unknowns in {MAX_SOLVED_CONSTRAINTS} constraints"
        );
        return Err(Stop::new(Code::Limit, whole, message));
    }
    while let Some(&first) = unknowns.first() {
        let solved = [by_equality, by_window, by_congruence]
            .into_iter()
            .cartesian_product(&unknowns)
            .find_map(|(rule, &dim)| Some((dim, rule(&relation.constraints, &Expr::dim(dim), inputs)?)));
        let Some((dim, value)) = solved else {
            let (name, span) = relation.dims[first];
            let name = if name.is_empty() { "this".to_owned() } else { format!("`{name}`") };
            let message = format!(
                "the constraints were not found to leave {name} a single value: write it as an expression"
            );
            return Err(Stop::new(Code::NotAffine, span, message));
        };
        let replace =
            |expr: &Expr| expr.rewrite(&mut |part| (part.as_dim() == Some(dim)).then(|| value.clone()));
        results = results.iter().map(replace).try_collect().map_err(at(whole))?;
        relation.constraints =
            relation.constraints.iter().map(|one| one.rewritten(replace)).try_collect().map_err(at(whole))?;
        unknowns.retain(|&other| other != dim);
    }

    let names = relation.dims[..inputs].iter().map(|(name, _)| writable(name)).collect_vec();
    let space = Space::named(&names, &relation.scope.domain.space().own_symbol_names()).map_err(at(whole))?;
    let domain = Set::new(space, relation.constraints).map_err(at(whole))?;
    // The constraints that gave the values have become true, and would only clutter the domain.
    let domain = if has_unknowns { impatient().simplify_set(&domain) } else { domain };
    match written.outputs {
        Some(_) => Map::on_domain(domain, results).map(MapOrSet::Map).map_err(at(whole)),
        None => Ok(MapOrSet::Set(domain)),
    }
}

impl<'a> Relation<'a> {
    /// Declares a place of a tuple, and gives its value. An input is always a dim of its own.
    fn bind(&mut self, binder: &Binder<'a>, is_input: bool) -> Result<Expr, Stop> {
        let Binder { name, value, last } = binder;
        let dim = Expr::dim(self.dims.len());
        if let (None, TermKind::Name(fresh), None) = (name, &value.kind, last)
            && self.scope.lookup(fresh).is_none()
        {
            self.dims.push((fresh, value.span));
            self.scope.names.push((fresh, dim.clone()));
            return Ok(dim);
        }
        let (name, (first, denominator)) =
            (name.map_or("", |name| name.text), self.scope.constant_fraction(value)?);
        let last = last.as_ref().map(|last| self.scope.expr(last)).transpose()?;
        if !is_input && denominator == 1 && last.is_none() {
            self.scope.names.push((name, first.clone()));
            return Ok(first);
        }
        let scaled = dim.times(denominator).map_err(at(value.span))?;
        let constraints = match last {
            Some(last) => vec![Constraint::at_least(&scaled, first), Constraint::at_most(&dim, last)],
            None => vec![Constraint::equal(&scaled, first)],
        };
        for constraint in constraints {
            self.constraints.push(constraint.map_err(at(value.span))?);
        }
        self.dims.push((name, value.span));
        self.scope.names.push((name, dim.clone()));
        Ok(dim)
    }

    fn add(&mut self, condition: &Term<'a>) -> Result<(), Stop> {
        let add = |relation: &mut Self, term| stacker::maybe_grow(256 << 10, 2 << 20, || relation.add(term));
        match &condition.without_parens().kind {
            TermKind::Binary(BinaryOp::And, left, right) => {
                [left, right].into_iter().try_for_each(|part| add(self, part))?
            }
            TermKind::Exists(binders, body) => {
                let outside = self.scope.names.clone();
                for binder in binders {
                    // Here a name is new even if it is taken.
                    if let (None, TermKind::Name(own)) = (binder.name, &binder.value.kind) {
                        self.scope.names.retain(|(name, _)| name != own);
                    }
                    self.bind(binder, false)?;
                }
                add(self, body)?;
                self.scope.names = outside;
            }
            _ => self.constraints.extend(self.scope.constraints(condition)?),
        }
        Ok(())
    }
}

fn impatient() -> Solver {
    Solver::default().with_budget(20 * Solver::QUICK_BUDGET)
}

/// `expr` as `factor * unknown + rest`, if the unknown is in no division.
fn split(expr: &Expr, unknown: &Expr) -> Option<(i64, Expr)> {
    if !expr.contains(unknown) {
        return Some((0, expr.clone()));
    }
    if let Some((a, b)) = expr.as_op(Op::Add) {
        let (a, b) = (split(a, unknown)?, split(b, unknown)?);
        return Some((a.0.checked_add(b.0)?, a.1.plus(b.1).ok()?));
    }
    if let Some((inner, scale)) = expr.as_op_const(Op::Mul) {
        let (factor, rest) = split(inner, unknown)?;
        return Some((factor.checked_mul(scale)?, rest.times(scale).ok()?));
    }
    (expr == unknown).then_some((1, Expr::Const(0)))
}

fn by_equality(constraints: &[Constraint], unknown: &Expr, inputs: usize) -> Option<Expr> {
    constraints.iter().filter(|one| one.is_equality).find_map(|one| {
        let (factor, rest) = split(&one.expr, unknown)?;
        // Another unknown under a division could not be solved for any more.
        let is_usable = factor != 0 && (factor.unsigned_abs() == 1 || rest.dims_needed() <= inputs);
        let dividend = if factor > 0 { rest.negated().ok()? } else { rest };
        dividend.floordiv(factor.checked_abs()?).ok().filter(|_| is_usable)
    })
}

/// Each `low <= factor * unknown <= low + width` among the constraints, as the factor, both ends and the width.
fn windows(constraints: &[Constraint], unknown: &Expr, inputs: usize) -> Vec<(i64, Expr, Expr, i64)> {
    let bounds =
        constraints.iter().filter(|one| !one.is_equality).filter_map(|one| split(&one.expr, unknown));
    let bounds = bounds.filter(|(factor, rest)| *factor != 0 && rest.dims_needed() <= inputs).collect_vec();
    let window = |((factor, below), (opposite, high)): (&(i64, Expr), &(i64, Expr))| {
        let width = (*factor > 0 && *opposite == -factor).then(|| below.plus(high).ok())??;
        let everywhere = Set::universe(Space::new(width.dims_needed(), width.symbols_needed()).ok()?);
        let width = impatient().simplify_expr(&width, &everywhere).as_const()?;
        Some((*factor, below.negated().ok()?, high.clone(), width))
    };
    bounds.iter().cartesian_product(&bounds).filter_map(window).collect()
}

fn by_window(constraints: &[Constraint], unknown: &Expr, inputs: usize) -> Option<Expr> {
    let (factor, _, high, _) =
        windows(constraints, unknown, inputs).into_iter().find(|(factor, .., width)| width < factor)?;
    high.floordiv(factor).ok()
}

fn by_congruence(constraints: &[Constraint], unknown: &Expr, inputs: usize) -> Option<Expr> {
    let windows = windows(constraints, unknown, inputs);
    constraints.iter().filter(|one| one.is_equality).find_map(|one| {
        let (dividend, modulus) = one.expr.as_op_const(Op::Mod)?;
        let (sign @ (1 | -1), rest) =
            split(dividend, unknown).filter(|(_, rest)| rest.dims_needed() <= inputs)?
        else {
            return None;
        };
        // In `i - 8 <= 3o <= i`, the least `o` is `(i - 8) ceildiv 3`, and there are three at most.
        let (factor, low, ..) =
            windows.iter().find(|(factor, .., width)| width.div_euclid(*factor) < modulus)?;
        let value = || -> affine::Result<Expr> {
            let least = low.ceildiv(*factor)?;
            rest.times(-sign)?.minus(&least)?.modulo(modulus)?.plus(least)
        };
        value().ok()
    })
}
