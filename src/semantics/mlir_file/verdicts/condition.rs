//! Says for which inputs a limit holds, without naming a loop.
//!
//! The solver cannot eliminate variables, so a condition is guessed and then proved. Take a vector of 8 at `%a[%i]`, with
//! `%i in 0..%n step 8` and the size `%n`. The *corner* is the iteration with the least margin, here the last one. One
//! guess is that the limit holds there, and a shorter one is `%n mod 8 == 0`. A guess is *sufficient* if no iteration
//! breaks the limit under it. It is *necessary* if, wherever it fails, one of a few named iterations runs and breaks it.

use itertools::Itertools;

use super::limits::Limit;
use super::surroundings::{Surroundings, last_value, with};
use crate::accesses::WeightedSum;
use crate::affine::{Constraint, Expr, Op};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::numbering::variables;
use crate::semantics::mlir_file::problem::{Assignment, Site, exprs_of};

/// The most guesses of the form `%n mod 8 == 0` that are tried.
const MAX_REMAINDERS: usize = 6;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Condition {
    pub(crate) text: String,
    /// Every condition is sufficient. This says that the op also leaves its buffer wherever it fails.
    pub(crate) is_necessary: bool,
    /// Whether it still names a loop, and so has to hold in every iteration.
    pub(crate) names_loops: bool,
}

/// One iteration, as a value for each loop. The innermost comes first, and its value may name the loops after it.
struct Iteration(Vec<(Expr, Expr)>);

impl Iteration {
    fn at(&self, expr: &Expr) -> Option<Expr> {
        let replace = |expr: Expr, (variable, value): &(Expr, Expr)| {
            expr.rewrite(&mut |part| (part == variable).then(|| value.clone())).ok()
        };
        self.0.iter().try_fold(expr.clone(), replace).map(|expr| WeightedSum::gathered(&expr))
    }

    fn constraints(&self, constraints: &[Constraint]) -> Option<Vec<Constraint>> {
        constraints.iter().map(|own| Some(Constraint { expr: self.at(&own.expr)?, ..*own })).collect()
    }

    /// With `solves`, the innermost loop that can is set to where the margin is exactly -1, which is the iteration that
    /// gets past a guard with an off-by-one.
    fn corner(limit: &Limit, loops: &[Induction], mut solves: bool) -> Option<Iteration> {
        let mut corner = Iteration(Vec::new());
        for own in loops.iter().rev() {
            let margin = corner.at(&limit.margin)?;
            let mut rest = WeightedSum::of(&margin)?;
            let weight = rest.take(&own.variable);
            let is_plain = !rest.terms.iter().any(|(term, _)| term.contains(&own.variable));
            let value = if solves && weight.unsigned_abs() == 1 && is_plain && own.step == Expr::Const(1) {
                solves = false;
                rest.expr()?.plus(1).ok()?.times(-weight).ok()?
            } else if rises_with(&margin, &own.variable).unwrap_or(!limit.is_upper) {
                own.lower.clone()
            } else {
                last_value(own)?
            };
            corner.0.push((own.variable.clone(), value));
        }
        Some(corner)
    }
}

/// Whether an expression rises with a variable or falls with it; `None` if it may do both, or does not hold it.
fn rises_with(expr: &Expr, variable: &Expr) -> Option<bool> {
    let Expr::Binary(node) = expr else { return (expr == variable).then_some(true) };
    let mut sides = [&node.lhs, &node.rhs].into_iter().filter(|side| side.contains(variable));
    let first = rises_with(sides.next()?, variable)?;
    match node.op {
        Op::Mod | Op::Xor => None,
        Op::Mul if node.rhs.as_const().is_some_and(|factor| factor < 0) => Some(!first),
        _ => sides.all(|side| rises_with(side, variable) == Some(first)).then_some(first),
    }
}

/// Guesses about one limit. `near` is what bears on it.
pub(super) struct Guesser<'g> {
    limit: &'g Limit,
    near: &'g Surroundings,
    broken: Constraint,
    /// That none of the named iterations runs and breaks the limit.
    is_spared: Vec<Constraint>,
}

impl<'g> Guesser<'g> {
    pub(super) fn new(limit: &'g Limit, near: &'g Surroundings) -> Option<Guesser<'g>> {
        let broken = limit.broken()?;
        let fails = with(&near.all(), &broken);
        let spared = |solves| {
            let there = Iteration::corner(limit, &near.loops, solves)?.constraints(&fails)?;
            let there = Constraint::all(&there).ok()?.negated().ok()?;
            // A `linalg.index` is a loop that no corner fixes.
            (!there.expr.has_dims()).then_some(there)
        };
        Some(Guesser {
            limit,
            near,
            broken,
            is_spared: [false, true].into_iter().filter_map(spared).dedup().collect(),
        })
    }

    /// Whether the limit is proved broken for all inputs with which the op runs, and for which `supposing` holds.
    pub(super) fn is_always_broken(&self, analysis: &Analysis, supposing: &[Constraint]) -> bool {
        !self.is_spared.is_empty()
            && analysis.is_impossible(&[&self.near.known[..], supposing, &self.is_spared].concat())
    }

    pub(super) fn condition(&self, analysis: &mut Analysis) -> Condition {
        let at_corner =
            self.at_corner(analysis).map(|guess| (analysis.variables.show_constraint(&guess), guess));
        let is_short = at_corner.as_ref().is_some_and(|(_, guess)| guess.expr.cost().divisions == 0);
        let remainders = self.remainders(analysis);
        let guesses: Vec<_> = if is_short {
            at_corner.into_iter().chain(remainders).collect()
        } else {
            remainders.into_iter().chain(at_corner).collect()
        };
        let mut sufficient = None;
        for (text, guess) in guesses {
            let under_it = with(&self.near.known, &guess);
            // A guess under which the op never runs is true, and says nothing.
            if !analysis.is_impossible(&with(&under_it, &self.broken)) || analysis.is_impossible(&under_it) {
                continue;
            }
            if guess.negated().is_ok_and(|fails| self.is_always_broken(analysis, &[fails])) {
                return Condition { text, is_necessary: true, names_loops: false };
            }
            sufficient.get_or_insert(Condition { text, is_necessary: false, names_loops: false });
        }
        sufficient.unwrap_or_else(|| {
            let [index, size] = [&self.limit.index, &self.limit.size].map(|own| analysis.variables.show(own));
            let text =
                if self.limit.is_upper { format!("{index} < {size}") } else { format!("{index} >= 0") };
            Condition { text, is_necessary: true, names_loops: self.limit.margin.has_dims() }
        })
    }

    fn at_corner(&self, analysis: &mut Analysis) -> Option<Constraint> {
        let corner = Iteration::corner(self.limit, &self.near.loops, false)?;
        let margin = corner.at(&self.limit.margin).filter(|margin| !margin.has_dims())?;
        let unguarded =
            self.near.known.iter().filter(|own| !self.near.branches.contains(own) || !own.expr.has_dims());
        let runs = corner.constraints(&unguarded.cloned().collect_vec())?;
        let site =
            Site { supposing: runs.into_iter().filter(|own| !own.expr.has_dims()).collect(), ..None.into() };
        let simple =
            analysis.simplified(&[margin], &site).pop().filter(|simple| simple.as_const().is_none())?;
        Some(Constraint::non_negative(WeightedSum::gathered(&simple)))
    }

    /// That an input leaves the remainder of one that is spared, by a step or a divisor; or not that of one that fails.
    fn remainders(&self, analysis: &Analysis) -> Vec<(String, Constraint)> {
        let exprs = || exprs_of(&self.near.known).chain([&self.limit.margin]);
        let mut periods = Vec::new();
        for expr in exprs() {
            expr.walk(&mut |part| match part {
                Expr::Binary(node) if node.op.is_division() => periods.extend(node.rhs.as_const()),
                _ => {}
            });
        }
        let inputs = variables(exprs()).into_iter().filter(|variable| !variable.has_dims()).collect_vec();
        if periods.is_empty() {
            return Vec::new();
        }
        let example =
            |more: &[Constraint]| analysis.witness(&[&self.near.known[..], more].concat(), &inputs).ok()?;
        let (good, bad) = (example(&self.is_spared), example(std::slice::from_ref(&self.broken)));
        let mut guesses = Vec::new();
        for (input, period) in inputs.iter().cartesian_product(periods.iter().unique()).take(MAX_REMAINDERS) {
            let Ok(remainder) = input.modulo(*period) else { continue };
            let at = |example: &Option<Assignment>| i64::try_from(example.as_ref()?.value(&remainder)?).ok();
            let shown = analysis.variables.show(&remainder);
            for own in [Some(0), at(&good)].into_iter().flatten().dedup() {
                guesses.extend(
                    Constraint::equal(&remainder, own).map(|guess| (format!("{shown} == {own}"), guess)),
                );
            }
            if let Some(own) = at(&bad) {
                let guess = Constraint::equal(&remainder, own).and_then(|equal| equal.negated());
                guesses.extend(guess.map(|guess| (format!("{shown} != {own}"), guess)));
            }
        }
        guesses
    }
}
