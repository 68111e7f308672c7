use itertools::Itertools;

use super::{broken, check_gap, check_position};
use crate::affine::{Error, Expr, Map, Result};

impl Map {
    /// Without the results at these positions.
    pub fn drop_results(&self, positions: &[usize]) -> Result<Map> {
        positions.iter().try_for_each(|at| check_position(0, *at, self.results().len(), "result"))?;
        if let Some(repeated) = positions.iter().duplicates().next() {
            return Err(broken(Some(0), format!("result {repeated} is listed twice")));
        }
        self.sub_map(&(0..self.results().len()).filter(|at| !positions.contains(at)).collect_vec())
    }

    /// Without the results that are the constant 0.
    pub fn drop_zero_results(&self) -> Result<Map> {
        self.drop_results(&self.broadcast_dims())
    }

    /// With one more result, which then has this position.
    pub fn insert_result(&self, expr: Expr, position: usize) -> Result<Map> {
        check_gap(1, position, self.results().len(), "result")?;
        let mut results = self.results().to_vec();
        results.insert(position, expr);
        self.with_results(results).map_err(|error| match error {
            Error::Arity(message) => broken(Some(0), message),
            other => other,
        })
    }

    /// The results at these positions, in this order.
    pub fn sub_map(&self, positions: &[usize]) -> Result<Map> {
        self.with_results(positions.iter().map(|at| self.result(*at).cloned()).collect::<Result<_>>()?)
    }

    /// `length` results, from position `start` on.
    pub fn slice_map(&self, start: usize, length: usize) -> Result<Map> {
        check_gap(0, start, self.results().len(), "result")?;
        check_gap(1, start.saturating_add(length), self.results().len(), "result")?;
        self.sub_map(&(start..start + length).collect_vec())
    }

    /// The first `count` results; `None` for 0, as in MLIR.
    pub fn major_sub_map(&self, count: usize) -> Result<Option<Map>> {
        (count > 0).then(|| self.slice_map(0, count.min(self.results().len()))).transpose()
    }

    /// The last `count` results; `None` for 0, as in MLIR.
    pub fn minor_sub_map(&self, count: usize) -> Result<Option<Map>> {
        let kept = count.min(self.results().len());
        (count > 0).then(|| self.slice_map(self.results().len() - kept, kept)).transpose()
    }

    /// Collapses each run of equal neighbours.
    pub fn remove_duplicate_exprs(&self) -> Result<Map> {
        self.with_results(self.results().iter().dedup().cloned().collect())
    }
}
