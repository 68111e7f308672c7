use itertools::Itertools;

use super::{broken, check_gap, check_position};
use crate::affine::{Expr, Map, Result, Space};

impl Map {
    /// `() -> (value)`.
    pub fn constant(value: i64) -> Result<Map> {
        Map::new(Space::default(), vec![Expr::Const(value)])
    }

    /// `(d0, d1) -> (d0, d1)` for 2.
    pub fn identity(dims: usize) -> Result<Map> {
        Map::minor_identity(dims, dims)
    }

    /// The last `results` of `dims` dims.
    pub fn minor_identity(dims: usize, results: usize) -> Result<Map> {
        check_gap(1, results, dims, "dim")?;
        Map::new(Space::new(dims, 0)?, (dims - results..dims).map(Expr::dim).collect())
    }

    /// The kept dims, in ascending order.
    pub fn filtered_identity(dims: usize, kept: &[usize]) -> Result<Map> {
        Map::with_targets(dims, &kept.iter().copied().sorted().dedup().collect_vec())
    }

    /// Result `i` is dim `targets[i]`, and each dim is one result.
    pub fn permutation(targets: &[usize]) -> Result<Map> {
        if targets.is_empty() || !targets.iter().copied().sorted().eq(0..targets.len()) {
            let message = "a permutation is not empty, and holds each number from 0 up to its length once";
            return Err(broken(Some(0), message.into()));
        }
        Map::with_targets(targets.len(), targets)
    }

    /// Result `i` is dim `targets[i]`.
    pub fn with_targets(dims: usize, targets: &[usize]) -> Result<Map> {
        targets.iter().try_for_each(|target| check_position(1, *target, dims, "dim"))?;
        Map::new(Space::new(dims, 0)?, targets.iter().copied().map(Expr::dim).collect())
    }

    /// A map for each list, all in the smallest space that holds every expression.
    pub fn infer_from_expr_list(lists: &[Vec<Expr>]) -> Result<Vec<Map>> {
        let most = |needed: fn(&Expr) -> usize| lists.iter().flatten().map(needed).max().unwrap_or(0);
        let space = Space::new(most(Expr::dims_needed), most(Expr::symbols_needed))?;
        lists.iter().map(|results| Map::new(space.clone(), results.clone())).collect()
    }
}
