//! Maps, their domains and their composition.

use super::{Constraint, Cost, Error, Expr, MAX_NODES, MAX_RANK, Param, Range, Result, Set, Space, counted};

/// A function from dims and symbols to results, on a domain. `==` compares structure, as in MLIR.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Map {
    domain: Set,
    results: Vec<Expr>,
}

impl Map {
    /// A map without constraints. The results may use only inputs of the space.
    pub fn new(space: Space, results: Vec<Expr>) -> Result<Map> {
        Map::on_domain(Set::universe(space), results)
    }

    /// A map in the space of the set, restricted to it.
    pub fn on_domain(domain: Set, results: Vec<Expr>) -> Result<Map> {
        if results.len() > MAX_RANK {
            return Err(Error::Limit { what: "results", most: MAX_RANK });
        }
        domain.space().check_holds(&results)?;
        let map = Map { domain, results };
        if map.exprs().map(Expr::node_count).sum::<usize>() > MAX_MAP_NODES {
            return Err(Error::Limit { what: "nodes in a map", most: MAX_MAP_NODES });
        }
        Ok(map)
    }

    /// A map with no results.
    pub fn of_domain(domain: Set) -> Map {
        Map { domain, results: Vec::new() }
    }

    /// Its dims and symbols.
    pub fn space(&self) -> &Space {
        self.domain.space()
    }

    /// How many dims it takes.
    pub fn dims(&self) -> usize {
        self.space().dims()
    }

    /// How many symbols it takes.
    pub fn symbols(&self) -> usize {
        self.space().symbols()
    }

    /// An expression for each result.
    pub fn results(&self) -> &[Expr] {
        &self.results
    }

    /// The constraints on its inputs. A result with a symbolic divisor may be undefined at further points.
    pub fn domain(&self) -> &Set {
        &self.domain
    }

    /// Whether there is any constraint on its inputs.
    pub fn has_domain(&self) -> bool {
        !self.domain.constraints().is_empty()
    }

    /// Other results on the same domain.
    pub fn with_results(&self, results: Vec<Expr>) -> Result<Map> {
        Map::on_domain(self.domain.clone(), results)
    }

    /// The same results, without constraints.
    pub fn without_domain(&self) -> Map {
        Map { domain: Set::universe(self.space().clone()), results: self.results.clone() }
    }

    /// Restricts the dims, and then the symbols if the shape goes on.
    pub fn on_shape(&self, shape: &[Range]) -> Result<Map> {
        self.on_set(&Set::of_shape(self.space().clone(), shape)?)
    }

    /// The set may leave out trailing symbols.
    pub fn on_set(&self, set: &Set) -> Result<Map> {
        if set.space().dims() != self.dims() || set.space().symbols() > self.symbols() {
            let (ours, theirs) = (self.space().describe(), set.space().describe());
            return Err(Error::Arity(format!("the map has {ours}, but the set has {theirs}")));
        }
        Map::on_domain(self.domain.and(set.constraints().iter().cloned())?, self.results.clone())
    }

    /// Applies `inner`, then this map. This map's symbols come first, and both domains are kept.
    pub fn compose(&self, inner: &Map) -> Result<Map> {
        if self.dims() != inner.results.len() {
            let (takes, gives) = (counted(self.dims(), "dim"), counted(inner.results.len(), "result"));
            return Err(Error::Arity(format!(
                "the outer map takes {takes}, but the inner one gives {gives}; `a.compose(b)` applies `b` first"
            )));
        }
        let symbols = [self.space().own_symbol_names(), inner.space().own_symbol_names()].concat();
        let inner =
            inner.with_symbols_after(self, Space::named(&inner.space().own_dim_names(), &symbols)?)?;
        let outer = self.rewritten(inner.space().clone(), |expr| expr.substitute(&inner.results, &[]))?;
        Map::on_domain(inner.domain.intersect(&outer.domain)?, outer.results)
    }

    /// Whether two maps can be compared: the same numbers of dims, symbols and results.
    pub(crate) fn check_same_arity(&self, other: &Map) -> Result<()> {
        if self.results.len() != other.results.len() {
            let (ours, theirs) = (counted(self.results.len(), "result"), other.results.len());
            return Err(Error::Arity(format!("one map has {ours}, and the other {theirs}")));
        }
        self.domain.check_same_space(&other.domain).map_err(|error| {
            let moved = self.space().inputs() == other.space().inputs();
            let advice =
                "; MLIR's passes often turn dims into symbols, and `replaceDimsAndSymbols` turns them back";
            Error::Arity(format!("{error}{}", if moved { advice } else { "" }))
        })
    }

    /// The sum over its results. The domain costs nothing.
    pub fn cost(&self) -> Cost {
        self.results.iter().map(Expr::cost).sum()
    }

    /// In order of first use.
    pub fn params(&self) -> Vec<Param> {
        params_in(self.exprs())
    }

    /// What puts each result in its range.
    pub(crate) fn results_within(&self, shape: &[Range]) -> Result<Set> {
        let within = shape.iter().zip(&self.results).map(|(range, result)| range.constraints_on(result));
        Set::new(self.space().clone(), within.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The results, then the domain's constraints.
    pub(crate) fn exprs(&self) -> impl Iterator<Item = &Expr> + Clone {
        self.results.iter().chain(self.domain.constraints().iter().map(|c: &Constraint| &c.expr))
    }

    /// The map in another space, with its results and its domain rewritten alike.
    pub(crate) fn rewritten(
        &self,
        space: Space,
        mut rewrite: impl FnMut(&Expr) -> Result<Expr>,
    ) -> Result<Map> {
        let results = self.results.iter().map(&mut rewrite).collect::<Result<_>>()?;
        Map::on_domain(self.domain.rewritten(space, rewrite)?, results)
    }

    pub(super) fn with_symbols_after(&self, first: &Map, space: Space) -> Result<Map> {
        let symbols: Vec<Expr> = (0..self.symbols()).map(|i| Expr::symbol(first.symbols() + i)).collect();
        self.rewritten(space, |expr| expr.substitute(&[], &symbols))
    }
}

const MAX_MAP_NODES: usize = 4 * MAX_NODES;

pub(crate) fn params_in<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Param> {
    let mut params = Vec::new();
    for expr in exprs.into_iter().filter(|expr| expr.has_params()) {
        expr.walk(&mut |part| match part {
            Expr::Param(param) if !params.contains(param) => params.push(param.clone()),
            _ => {}
        });
    }
    params
}
