use affine_ls::affine::{Constraint, Expr, Map, Point, Range, Set};
use affine_ls::solve::*;

implements!(Cancel: Clone + std::fmt::Debug + Default);
methods!(Cancel {
    fn cancel(this: &Cancel);
    fn is_cancelled(this: &Cancel) -> bool;
});

implements!(Unknown: Copy + std::fmt::Debug + Eq + std::error::Error + From<affine_ls::affine::Error>);
variants!(Unknown {
    Budget,
    Cancelled,
    Symbolic,
    UnboundedXor,
    Unbounded,
    TooLarge,
    NoClosedForm,
    Arity,
    Unconfirmed
});

implements!(Solver: Clone + std::fmt::Debug + Default);
const _: u64 = Solver::FULL_BUDGET;
const _: u64 = Solver::QUICK_BUDGET;
methods!(Solver {
    fn assuming(this: Solver, facts: impl IntoIterator<Item = Constraint>) -> Solver;
    fn cancelled_by(this: Solver, cancel: Cancel) -> Solver;
    fn with_budget(this: Solver, steps: u64) -> Solver;
    fn assumptions(this: &Solver) -> &[Constraint];
    fn is_cancelled(this: &Solver) -> bool;
    fn is_empty(this: &Solver, set: &Set) -> Answer<bool>;
    fn sample(this: &Solver, set: &Set) -> Answer<Option<Point>>;
    fn implies(this: &Solver, set: &Set, constraint: &Constraint) -> Answer<bool>;
    fn count(this: &Solver, set: &Set) -> Answer<Option<u128>>;
    fn point_outside(this: &Solver, a: &Set, b: &Set) -> Answer<Option<Point>>;
    fn is_subset(this: &Solver, a: &Set, b: &Set) -> Answer<bool>;
    fn same_set(this: &Solver, a: &Set, b: &Set) -> Answer<bool>;
    fn simplify_set(this: &Solver, set: &Set) -> Set;
    fn equal(this: &Solver, a: &Map, b: &Map) -> Answer<bool>;
    fn overlap(this: &Solver, a: &Map, b: &Map) -> Answer<bool>;
    fn counterexample(this: &Solver, a: &Map, b: &Map) -> Answer<Option<Point>>;
    fn bounds(this: &Solver, map: &Map) -> Answer<Option<Vec<Range>>>;
    fn is_injective(this: &Solver, map: &Map) -> Answer<bool>;
    fn collision(this: &Solver, map: &Map) -> Answer<Option<(Point, Point)>>;
    fn max_collisions(this: &Solver, map: &Map) -> Answer<u128>;
    fn is_surjective(this: &Solver, map: &Map, shape: &[Range]) -> Answer<bool>;
    fn is_bijective(this: &Solver, map: &Map, shape: &[Range]) -> Answer<bool>;
    fn inverse(this: &Solver, map: &Map) -> Answer<Option<Map>>;
    fn simplify(this: &Solver, map: &Map) -> Map;
    fn simplify_expr(this: &Solver, expr: &Expr, domain: &Set) -> Expr;
});
