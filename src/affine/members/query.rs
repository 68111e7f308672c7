use itertools::Itertools;
use num_integer::Integer;

use super::{broken, check_position};
use crate::affine::{Expr, Map, Result};

const ZERO: Expr = Expr::Const(0);

impl Map {
    /// The result at a position, counted from 0.
    pub fn result(&self, position: usize) -> Result<&Expr> {
        check_position(0, position, self.results().len(), "result")?;
        Ok(&self.results()[position])
    }

    /// Which dim a result is.
    pub fn dim_position(&self, result: usize) -> Result<usize> {
        self.result(result)?
            .as_dim()
            .ok_or_else(|| broken(Some(0), format!("result {result} is not a bare dim")))
    }

    /// The first result that is this dim.
    pub fn result_position(&self, dim: &Expr) -> Option<usize> {
        dim.as_dim().and_then(|_| self.results().iter().position(|result| result == dim))
    }

    /// The value of a map whose one result is a constant.
    pub fn single_constant_result(&self) -> Result<i64> {
        match self.results() {
            [Expr::Const(value)] => Ok(*value),
            _ => Err(broken(None, "the map is not one constant; test `isSingleConstant()` first".into())),
        }
    }

    /// The values of a map whose results are all constants.
    pub fn constant_results(&self) -> Result<Vec<i64>> {
        let constants: Option<_> = self.results().iter().map(Expr::as_const).collect();
        constants
            .ok_or_else(|| broken(None, "not every result is a constant; test `isConstant()` first".into()))
    }

    /// The positions of the results that are 0.
    pub fn broadcast_dims(&self) -> Vec<usize> {
        self.results().iter().positions(|result| *result == ZERO).collect()
    }

    /// `None` if every result is 0.
    pub fn largest_known_divisor(&self) -> Option<u64> {
        Some(self.results().iter().fold(0, |gcd, result| result.known_divisor().gcd(&gcd)))
            .filter(|gcd| *gcd > 0)
    }

    /// Every node of every result, operands first.
    pub fn walk_exprs(&self) -> Vec<Expr> {
        let mut nodes = Vec::new();
        self.results().iter().for_each(|result| result.walk(&mut |node| nodes.push(node.clone())));
        nodes
    }

    /// Whether there are no dims, symbols or results.
    pub fn is_empty(&self) -> bool {
        self.space().inputs() == 0 && self.results().is_empty()
    }

    /// Whether every result is a constant.
    pub fn is_constant(&self) -> bool {
        self.results().iter().all(|result| result.as_const().is_some())
    }

    /// Whether there is one result, and it is a constant.
    pub fn is_single_constant(&self) -> bool {
        self.results().len() == 1 && self.is_constant()
    }

    /// Whether the results are all the dims, in order.
    pub fn is_identity(&self) -> bool {
        self.results_are_dims(0..self.dims())
    }

    /// As in MLIR, this compares the results with *dims*, though it counts the symbols.
    pub fn is_symbol_identity(&self) -> bool {
        self.results_are_dims(0..self.symbols())
    }

    /// Whether there are no symbols and the results are the last dims, in order: `(d0, d1, d2) -> (d1, d2)`.
    pub fn is_minor_identity(&self) -> bool {
        self.symbols() == 0
            && self.results_are_dims(self.dims().saturating_sub(self.results().len())..self.dims())
    }

    fn results_are_dims(&self, dims: std::ops::Range<usize>) -> bool {
        self.results().iter().map(Expr::as_dim).eq(dims.map(Some))
    }

    /// Whether each result is 0 or the dim that a minor identity has there: `(d0, d1, d2) -> (0, d2)`.
    pub fn is_minor_identity_with_broadcasting(&self) -> bool {
        self.dims().checked_sub(self.results().len()).is_some_and(|first| {
            self.results()
                .iter()
                .zip(first..)
                .all(|(result, dim)| *result == ZERO || result.as_dim() == Some(dim))
        })
    }

    /// The out-parameter of `isPermutationOfMinorIdentityWithBroadcasting`, if that is true.
    pub fn permuted_dims(&self) -> Option<Vec<usize>> {
        let count = self.results().len();
        let slot_of = |result: &Expr| match result {
            Expr::Const(0) => Some(None),
            _ => (result.as_dim()? + count).checked_sub(self.space().inputs()).map(Some),
        };
        let slots: Vec<Option<usize>> = self.results().iter().map(slot_of).collect::<Option<_>>()?;
        let mut free = (0..).filter(|slot| !slots.contains(&Some(*slot)));
        slots.iter().map(|slot| slot.or_else(|| free.next())).collect()
    }

    /// Whether there are no symbols and the results are distinct dims, or 0 with `allow_zero`.
    pub fn is_projected_permutation(&self, allow_zero: bool) -> bool {
        let mut dims =
            self.results().iter().filter(|result| !(allow_zero && **result == ZERO)).map(Expr::as_dim);
        self.symbols() == 0
            && self.results().len() <= self.dims()
            && dims.clone().all(|dim| dim.is_some())
            && dims.all_unique()
    }

    /// Whether there are no symbols and the results are all the dims, in any order.
    pub fn is_permutation(&self) -> bool {
        self.results().len() == self.dims() && self.is_projected_permutation(false)
    }

    /// Whether the dim or symbol occurs in a result.
    pub fn is_function_of(&self, variable: &Expr) -> bool {
        self.results().iter().any(|result| result.contains(variable))
    }
}
