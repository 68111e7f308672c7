use std::fmt::Display;

use affine_ls::affine::*;
use affine_ls::hash::Structural;

const _: [usize; 3] = [MAX_DEPTH, MAX_NODES, MAX_RANK];

implements!(Error: Clone + std::fmt::Debug + Eq + std::error::Error);
variants!(Error {
    Overflow,
    ProductOfDims,
    DimInDivisor,
    BadDivisor(i64),
    Limit { what: &'static str, most: usize },
    Arity(String),
    Precondition { argument: Option<usize>, message: String }
});

implements!(NoValue: Copy + std::fmt::Debug + Eq);
variants!(NoValue { Unbound, Undefined, Overflow });

implements!(Point: Clone + std::fmt::Debug + Default + Eq);
fields!(Point { dims: Vec<i64>, symbols: Vec<i64>, params: Vec<(Param, i64)> });
methods!(Point {
    fn of_dims(dims: Vec<i64>) -> Point;
});

implements!(Binary: Eq + std::hash::Hash);
fields!(Binary { op: Op, lhs: Expr, rhs: Expr });

implements!(Cost: Copy + std::fmt::Debug + Default + Ord + std::iter::Sum);
fields!(Cost { divisions: usize, operators: usize });

implements!(Expr: Clone + Eq + std::hash::Hash + From<i64> + for<'a> From<&'a Expr> + Display + std::fmt::Debug + Structural);
variants!(Expr { Const(i64), Dim(u32), Symbol(u32), Param(Param), Binary(Shared) });
methods!(Expr {
    fn evaluate(this: &Expr, point: &Point) -> std::result::Result<i128, NoValue>;
    fn dim(position: usize) -> Expr;
    fn symbol(position: usize) -> Expr;
    fn binary(op: Op, lhs: Expr, rhs: Expr) -> Result<Expr>;
    fn affine(op: Op, lhs: Expr, rhs: Expr) -> Result<Expr>;
    fn plus(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn minus(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn negated(this: &Expr) -> Result<Expr>;
    fn times(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn floordiv(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn ceildiv(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn modulo(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn min(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn max(this: &Expr, rhs: impl Into<Expr>) -> Result<Expr>;
    fn as_const(this: &Expr) -> Option<i64>;
    fn as_dim(this: &Expr) -> Option<usize>;
    fn as_op(this: &Expr, op: Op) -> Option<(&Expr, &Expr)>;
    fn dims_needed(this: &Expr) -> usize;
    fn symbols_needed(this: &Expr) -> usize;
    fn has_dims(this: &Expr) -> bool;
    fn is_fixed(this: &Expr) -> bool;
    fn has_params(this: &Expr) -> bool;
    fn has_extensions(this: &Expr) -> bool;
    fn known_divisor(this: &Expr) -> u64;
    fn cost(this: &Expr) -> Cost;
    fn walk['a](this: &'a Expr, visit: &mut impl FnMut(&'a Expr));
    fn contains(this: &Expr, part: &Expr) -> bool;
    fn rewrite(this: &Expr, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Result<Expr>;
    fn substitute(this: &Expr, dims: &[Expr], symbols: &[Expr]) -> Result<Expr>;
    fn named['a, S: AsRef<str>](this: &'a Expr, dims: &'a [S], symbols: &'a [S]) -> impl Display + 'a;
});

implements!(Op: Copy + std::fmt::Debug + std::hash::Hash + Ord);
variants!(Op { Add, Mul, FloorDiv, CeilDiv, Mod, Min, Max, Xor });
methods!(Op {
    fn is_division(this: Op) -> bool;
    fn is_extension(this: Op) -> bool;
    fn name(this: Op) -> &'static str;
});

implements!(Param: Clone + std::fmt::Debug + std::hash::Hash + Ord);
methods!(Param {
    fn new(name: impl Into<String>) -> Param;
    fn name(this: &Param) -> &str;
});

implements!(Shared: Clone + Eq + std::hash::Hash + std::ops::Deref<Target = Binary>);

implements!(Map: Clone + std::fmt::Debug + Default + Eq + Display + Structural);
methods!(Map {
    fn evaluate(this: &Map, point: &Point) -> std::result::Result<Vec<i128>, NoValue>;
    fn new(space: Space, results: Vec<Expr>) -> Result<Map>;
    fn on_domain(domain: Set, results: Vec<Expr>) -> Result<Map>;
    fn of_domain(domain: Set) -> Map;
    fn space(this: &Map) -> &Space;
    fn dims(this: &Map) -> usize;
    fn symbols(this: &Map) -> usize;
    fn results(this: &Map) -> &[Expr];
    fn domain(this: &Map) -> &Set;
    fn has_domain(this: &Map) -> bool;
    fn with_results(this: &Map, results: Vec<Expr>) -> Result<Map>;
    fn without_domain(this: &Map) -> Map;
    fn on_shape(this: &Map, shape: &[Range]) -> Result<Map>;
    fn on_set(this: &Map, set: &Set) -> Result<Map>;
    fn compose(this: &Map, inner: &Map) -> Result<Map>;
    fn cost(this: &Map) -> Cost;
    fn params(this: &Map) -> Vec<Param>;
    fn constant(value: i64) -> Result<Map>;
    fn identity(dims: usize) -> Result<Map>;
    fn minor_identity(dims: usize, results: usize) -> Result<Map>;
    fn filtered_identity(dims: usize, kept: &[usize]) -> Result<Map>;
    fn permutation(targets: &[usize]) -> Result<Map>;
    fn with_targets(dims: usize, targets: &[usize]) -> Result<Map>;
    fn infer_from_expr_list(lists: &[Vec<Expr>]) -> Result<Vec<Map>>;
    fn result(this: &Map, position: usize) -> Result<&Expr>;
    fn dim_position(this: &Map, result: usize) -> Result<usize>;
    fn result_position(this: &Map, dim: &Expr) -> Option<usize>;
    fn single_constant_result(this: &Map) -> Result<i64>;
    fn constant_results(this: &Map) -> Result<Vec<i64>>;
    fn broadcast_dims(this: &Map) -> Vec<usize>;
    fn largest_known_divisor(this: &Map) -> Option<u64>;
    fn walk_exprs(this: &Map) -> Vec<Expr>;
    fn is_empty(this: &Map) -> bool;
    fn is_constant(this: &Map) -> bool;
    fn is_single_constant(this: &Map) -> bool;
    fn is_identity(this: &Map) -> bool;
    fn is_symbol_identity(this: &Map) -> bool;
    fn is_minor_identity(this: &Map) -> bool;
    fn is_minor_identity_with_broadcasting(this: &Map) -> bool;
    fn permuted_dims(this: &Map) -> Option<Vec<usize>>;
    fn is_projected_permutation(this: &Map, allow_zero: bool) -> bool;
    fn is_permutation(this: &Map) -> bool;
    fn is_function_of(this: &Map, variable: &Expr) -> bool;
    fn shift_dims(this: &Map, shift: usize, from: usize) -> Result<Map>;
    fn shift_symbols(this: &Map, shift: usize, from: usize) -> Result<Map>;
    fn replace(this: &Map, old: &[Expr], new: &[Expr], counts: Option<(usize, usize)>) -> Result<Map>;
    fn replace_dims_and_symbols(this: &Map, dims: &[Expr], symbols: &[Expr], counts: (usize, usize)) -> Result<Map>;
    fn compose_values(this: &Map, values: &[i64]) -> Result<Vec<i64>>;
    fn constant_fold(this: &Map, operands: &[Option<i64>]) -> Result<Option<Vec<i64>>>;
    fn partial_constant_fold(this: &Map, operands: &[Option<i64>]) -> Result<Map>;
    fn inverse_permutation(this: &Map) -> Result<Option<Map>>;
    fn inverse_and_broadcast_projected_permutation(this: &Map) -> Result<Map>;
    fn concat(this: &Map, other: &Map) -> Result<Map>;
    fn compress_unused_dims(this: &Map) -> Result<Map>;
    fn compress_unused_symbols(this: &Map) -> Result<Map>;
    fn drop_results(this: &Map, positions: &[usize]) -> Result<Map>;
    fn drop_zero_results(this: &Map) -> Result<Map>;
    fn insert_result(this: &Map, expr: Expr, position: usize) -> Result<Map>;
    fn sub_map(this: &Map, positions: &[usize]) -> Result<Map>;
    fn slice_map(this: &Map, start: usize, length: usize) -> Result<Map>;
    fn major_sub_map(this: &Map, count: usize) -> Result<Option<Map>>;
    fn minor_sub_map(this: &Map, count: usize) -> Result<Option<Map>>;
    fn remove_duplicate_exprs(this: &Map) -> Result<Map>;
});

implements!(Constraint: Clone + std::fmt::Debug + Eq + std::hash::Hash + Structural);
fields!(Constraint { expr: Expr, is_equality: bool });
methods!(Constraint {
    fn holds_at(this: &Constraint, point: &Point) -> std::result::Result<bool, NoValue>;
    fn readable[S: AsRef<str>](this: &Constraint, dims: &[S], symbols: &[S]) -> String;
    fn non_negative(expr: Expr) -> Constraint;
    fn at_least(a: &Expr, b: impl Into<Expr>) -> Result<Constraint>;
    fn at_most(a: &Expr, b: impl Into<Expr>) -> Result<Constraint>;
    fn less(a: &Expr, b: impl Into<Expr>) -> Result<Constraint>;
    fn equal(a: &Expr, b: impl Into<Expr>) -> Result<Constraint>;
    fn negated(this: &Constraint) -> Result<Constraint>;
    fn or(this: &Constraint, other: &Constraint) -> Result<Constraint>;
    fn and(this: &Constraint, other: &Constraint) -> Result<Constraint>;
    fn all(constraints: &[Constraint]) -> Result<Constraint>;
});

implements!(Range: Clone + std::fmt::Debug + Default + Eq + std::hash::Hash + Display + Structural);
fields!(Range { start: Option<Expr>, end: Option<Expr> });
methods!(Range {
    fn new(start: impl Into<Expr>, end: impl Into<Expr>) -> Range;
    fn as_const(this: &Range) -> Option<std::ops::Range<i64>>;
    fn constraints_on(this: &Range, expr: &Expr) -> Result<Vec<Constraint>>;
});

implements!(Set: Clone + std::fmt::Debug + Default + Eq + Display + Structural);
methods!(Set {
    fn new(space: Space, constraints: Vec<Constraint>) -> Result<Set>;
    fn universe(space: Space) -> Set;
    fn of_shape(space: Space, shape: &[Range]) -> Result<Set>;
    fn space(this: &Set) -> &Space;
    fn constraints(this: &Set) -> &[Constraint];
    fn and(this: &Set, constraints: impl IntoIterator<Item = Constraint>) -> Result<Set>;
    fn intersect(this: &Set, other: &Set) -> Result<Set>;
});

implements!(Space: Clone + std::fmt::Debug + Default + Eq);
methods!(Space {
    fn new(dims: usize, symbols: usize) -> Result<Space>;
    fn named(dims: &[impl AsRef<str>], symbols: &[impl AsRef<str>]) -> Result<Space>;
    fn dims(this: &Space) -> usize;
    fn symbols(this: &Space) -> usize;
    fn inputs(this: &Space) -> usize;
    fn input(this: &Space, position: usize) -> Expr;
    fn position_of(this: &Space, variable: &Expr) -> Option<usize>;
});
