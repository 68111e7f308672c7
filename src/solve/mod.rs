//! Exact answers about maps and sets. The signatures are final; the procedures are not written yet, so
//! every answer is `unknown`.
#![allow(unused_variables)]

mod budget;

use std::sync::Arc;

pub use budget::{Answer, Cancel, Unknown};

use crate::affine::{Constraint, Expr, Map, Point, Range, Set};

/// Asks questions under some assumptions about params. Each question has a budget of its own.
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
    pub const FULL_BUDGET: u64 = 20_000_000;
    /// For what must not hold up a keystroke: about a millisecond.
    pub const QUICK_BUDGET: u64 = 100_000;

    /// Adds facts about params.
    pub fn assuming(mut self, facts: impl IntoIterator<Item = Constraint>) -> Solver {
        self.assumptions = self.assumptions.iter().cloned().chain(facts).collect();
        self
    }

    pub fn cancelled_by(self, cancel: Cancel) -> Solver {
        Solver { cancel, ..self }
    }

    pub fn with_budget(self, steps: u64) -> Solver {
        Solver { steps, ..self }
    }

    pub fn assumptions(&self) -> &[Constraint] {
        &self.assumptions
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Whether the set has no point, for any params that meet the assumptions. Cheaper than `sample`.
    pub fn is_empty(&self, set: &Set) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    /// A point of the set, with its params, checked by evaluation and shrunk towards zero (earlier dims first).
    pub fn sample(&self, set: &Set) -> Answer<Option<Point>> {
        Err(Unknown::Budget)
    }
    /// Whether the constraint holds at every point of the set.
    pub fn implies(&self, set: &Set, constraint: &Constraint) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    /// The number of points; `None` if there is no end to them. Independent groups of dims multiply.
    pub fn count(&self, set: &Set) -> Answer<Option<u128>> {
        Err(Unknown::Budget)
    }
    /// A point of `a` that is not in `b`.
    pub fn point_outside(&self, a: &Set, b: &Set) -> Answer<Option<Point>> {
        Err(Unknown::Budget)
    }
    pub fn is_subset(&self, a: &Set, b: &Set) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    pub fn same_set(&self, a: &Set, b: &Set) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    pub fn simplify_set(&self, set: &Set) -> Set {
        set.clone()
    }
    /// Whether they agree wherever both are defined.
    pub fn equal(&self, a: &Map, b: &Map) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    /// Whether both are defined at some point.
    pub fn overlap(&self, a: &Map, b: &Map) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    pub fn counterexample(&self, a: &Map, b: &Map) -> Answer<Option<Point>> {
        Err(Unknown::Budget)
    }
    /// The tight range of each result; `None` if the domain is empty. Ends may use params.
    pub fn bounds(&self, map: &Map) -> Answer<Option<Vec<Range>>> {
        Err(Unknown::Budget)
    }
    /// The least and greatest value that intervals allow, inclusive: cheap and safe, but not tight.
    pub fn interval(&self, expr: &Expr, domain: &Set) -> (Option<i64>, Option<i64>) {
        (None, None)
    }
    pub fn is_injective(&self, map: &Map) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    /// Two points with the same symbols, params and image.
    pub fn collision(&self, map: &Map) -> Answer<Option<(Point, Point)>> {
        Err(Unknown::Budget)
    }
    pub fn max_collisions(&self, map: &Map) -> Answer<u128> {
        Err(Unknown::Budget)
    }
    pub fn is_surjective(&self, map: &Map, shape: &[Range]) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    pub fn is_bijective(&self, map: &Map, shape: &[Range]) -> Answer<bool> {
        Err(Unknown::Budget)
    }
    /// `None` if the map is not injective.
    pub fn inverse(&self, map: &Map) -> Answer<Option<Map>> {
        Err(Unknown::Budget)
    }
    /// The simplest equal map found, on the same domain; the map itself if none is proved.
    pub fn simplify(&self, map: &Map) -> Map {
        map.clone()
    }
    /// As `simplify`, for one expression on a domain.
    pub fn simplify_expr(&self, expr: &Expr, domain: &Set) -> Expr {
        expr.clone()
    }
}
