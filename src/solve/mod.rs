//! Exact answers about maps and sets.
//!
//! An answer is a proof, or a witness that was checked by evaluation. Anything else is [`Unknown`].

#![warn(missing_docs)]

mod bits;
mod bounds;
mod budget;
mod canonical;
mod classes;
mod counting;
mod equality;
mod injective;
mod integer;
mod inverse;
mod parametric;
mod prover;
mod question;
mod search;
mod simplify;
mod surjective;

use std::sync::Arc;

pub(crate) use bits::BitMatrix;
use budget::Budget;
pub(crate) use budget::with_stack;
pub use budget::{Answer, Cancel, Unknown};
pub(crate) use canonical::{Fact, Interval, Linear, Relation};
pub(crate) use classes::{Classes, Key};
pub(crate) use parametric::{AffineHull, Conjunction, Substitution, VARIABLES, Workspace};
use prover::{Prover, WitnessSize};

use crate::affine::{Constraint, Expr, Map, Point, Range, Set};

/// Asks questions under some assumptions about params. Each question has a budget of its own.
///
/// ```
/// use affine_ls::affine::{Expr, Map, Range, Space};
/// use affine_ls::solve::Solver;
///
/// let (space, i) = (Space::new(1, 0)?, Expr::dim(0));
/// let wrapped = Map::new(space, vec![i.modulo(8)?])?;
/// let solver = Solver::default();
/// assert_eq!(solver.equal(&wrapped.on_shape(&[Range::new(0, 8)])?, &Map::identity(1)?), Ok(true));
/// let witness = solver.counterexample(&wrapped.on_shape(&[Range::new(0, 99)])?, &Map::identity(1)?)?;
/// assert_eq!(witness.map(|point| point.dims), Some(vec![8]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Solver {
    assumptions: Arc<[Constraint]>,
    cancel: Cancel,
    steps: u64,
}

impl Default for Solver {
    fn default() -> Solver {
        Solver { assumptions: Arc::new([]), cancel: Cancel::default(), steps: Solver::FULL_BUDGET }
    }
}

impl Solver {
    /// The default: some tenths of a second.
    pub const FULL_BUDGET: u64 = budget::FULL_BUDGET;
    /// For what must not hold up a keystroke: about a millisecond.
    pub const QUICK_BUDGET: u64 = 100_000;

    /// Adds facts about params. One that holds a dim or a symbol, or no param, says nothing of them and is left out.
    pub fn assuming(mut self, facts: impl IntoIterator<Item = Constraint>) -> Solver {
        self.assumptions = self
            .assumptions
            .iter()
            .cloned()
            .chain(facts.into_iter().filter(|fact| fact.expr.is_fixed()))
            .collect();
        self
    }

    /// Its questions end as [`Unknown::Cancelled`] once the flag is set.
    pub fn cancelled_by(self, cancel: Cancel) -> Solver {
        Solver { cancel, ..self }
    }

    /// Each of its questions may take this many steps, and then ends as [`Unknown::Budget`].
    pub fn with_budget(self, steps: u64) -> Solver {
        Solver { steps, ..self }
    }

    /// The facts about params that it has been given.
    pub fn assumptions(&self) -> &[Constraint] {
        &self.assumptions
    }

    /// Whether its flag has been set.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Whether a spent budget only means that the answer comes later.
    pub(crate) fn is_quick(&self) -> bool {
        self.steps <= Solver::QUICK_BUDGET
    }

    fn prover(&self) -> Prover<'_> {
        Prover { assumptions: &self.assumptions, budget: Budget::new(self.steps, self.cancel.clone()) }
    }

    /// Whether the set has no point, for any params that meet the assumptions about them.
    pub fn is_empty(&self, set: &Set) -> Answer<bool> {
        self.prover().is_empty(set)
    }

    /// A point of the set, as near to zero as it can be, earlier dims first.
    pub fn sample(&self, set: &Set) -> Answer<Option<Point>> {
        self.prover().sample(set)
    }

    /// Whether the constraint is defined and holds at every point of the set.
    pub fn implies(&self, set: &Set, constraint: &Constraint) -> Answer<bool> {
        self.prover().implies(set, constraint)
    }

    /// The number of points; `None` if there is no end to them.
    pub fn count(&self, set: &Set) -> Answer<Option<u128>> {
        self.prover().count(set)
    }

    /// A small point of `a` that is not in `b`.
    pub fn point_outside(&self, a: &Set, b: &Set) -> Answer<Option<Point>> {
        self.prover().point_outside(a, b, WitnessSize::Small)
    }

    /// Whether every point of `a` is in `b`.
    pub fn is_subset(&self, a: &Set, b: &Set) -> Answer<bool> {
        self.prover().is_subset(a, b)
    }

    /// Whether they have the same points.
    pub fn same_set(&self, a: &Set, b: &Set) -> Answer<bool> {
        let prover = self.prover();
        let outside = [(a, b), (b, a)].into_iter().map(|(a, b)| Ok((!prover.is_subset(a, b)?).then_some(())));
        Ok(search::first_found(outside)?.is_none())
    }

    /// An equal set without the constraints that the others imply.
    pub fn simplify_set(&self, set: &Set) -> Set {
        self.prover().simplify_set(set)
    }

    /// Whether they agree wherever both are defined.
    pub fn equal(&self, a: &Map, b: &Map) -> Answer<bool> {
        self.prover().equal(a, b)
    }

    /// Whether both are defined at some point.
    pub fn overlap(&self, a: &Map, b: &Map) -> Answer<bool> {
        self.prover().overlap(a, b)
    }

    /// A small point where both are defined, and differ.
    pub fn counterexample(&self, a: &Map, b: &Map) -> Answer<Option<Point>> {
        self.prover().counterexample(a, b, WitnessSize::Small)
    }

    /// A point where they differ or only one is defined; `None` if they are the same function.
    pub(crate) fn separating_point(&self, a: &Map, b: &Map) -> Answer<Option<Point>> {
        self.prover().separating_point(a, b)
    }

    /// The tight range of each result; `None` if the domain is empty. Ends may use params.
    pub fn bounds(&self, map: &Map) -> Answer<Option<Vec<Range>>> {
        self.prover().bounds(map)
    }

    /// The least and greatest value that intervals allow, inclusive: cheap and safe, but not tight.
    pub(crate) fn interval(&self, expr: &Expr, domain: &Set) -> (Option<i64>, Option<i64>) {
        self.prover().interval(expr, domain).unwrap_or_default()
    }

    /// Whether no two points share an image, for any symbols and params.
    pub fn is_injective(&self, map: &Map) -> Answer<bool> {
        self.prover().is_injective(map)
    }

    /// Two points with the same symbols, params and image.
    pub fn collision(&self, map: &Map) -> Answer<Option<(Point, Point)>> {
        self.prover().collision(map, WitnessSize::Small)
    }

    /// The most points that share an image.
    pub fn max_collisions(&self, map: &Map) -> Answer<u128> {
        self.prover().max_collisions(map)
    }

    /// Whether the image is exactly the box, for all params that the assumptions allow and all symbols that the domain does.
    pub fn is_surjective(&self, map: &Map, shape: &[Range]) -> Answer<bool> {
        self.prover().is_surjective(map, shape)
    }

    /// A point of the box that is no image, for a map whose results all lie in the box.
    pub(crate) fn missed_point(&self, map: &Map, shape: &[Range]) -> Answer<Option<Point>> {
        self.prover().missed_point(map, shape)
    }

    /// Whether it is injective, and surjective onto the box.
    pub fn is_bijective(&self, map: &Map, shape: &[Range]) -> Answer<bool> {
        self.prover().is_bijective(map, shape)
    }

    /// A map whose domain is the image, and that undoes this one; `None` if this one is not injective.
    pub fn inverse(&self, map: &Map) -> Answer<Option<Map>> {
        self.prover().inverse(map)
    }

    /// The map as a matrix over GF(2), with as few output bits as hold its results. `None` if it is not linear, or if
    /// its domain is no box of powers of two that starts at 0.
    pub(crate) fn bit_matrix(&self, map: &Map) -> Answer<Option<BitMatrix>> {
        self.prover().bit_matrix(map)
    }

    /// The simplest map that is found and proved equal, on the same domain. At worst it is the map itself.
    pub fn simplify(&self, map: &Map) -> Map {
        self.prover().simplify(map)
    }

    /// As [`Solver::simplify`], for one expression.
    pub fn simplify_expr(&self, expr: &Expr, domain: &Set) -> Expr {
        self.prover().simplify_expr(expr, domain)
    }
}

#[cfg(test)]
pub(crate) mod tests;
