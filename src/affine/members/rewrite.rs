use itertools::Itertools;

use super::{broken, check_gap};
use crate::affine::{Error, Expr, Map, NoValue, Result, Set, Space, counted};

impl Map {
    /// Adds `shift` to the position of each dim from `from` on.
    pub fn shift_dims(&self, shift: usize, from: usize) -> Result<Map> {
        let (names, moved) = shifted(self.space().own_dim_names(), shift, from, "dim", Expr::dim)?;
        self.rewritten(Space::named(&names, &self.space().own_symbol_names())?, |e| e.substitute(&moved, &[]))
    }

    /// Adds `shift` to the position of each symbol from `from` on.
    pub fn shift_symbols(&self, shift: usize, from: usize) -> Result<Map> {
        let (names, moved) = shifted(self.space().own_symbol_names(), shift, from, "symbol", Expr::symbol)?;
        self.rewritten(Space::named(&self.space().own_dim_names(), &names)?, |e| e.substitute(&[], &moved))
    }

    /// Replaces whole subtrees, in the domain too. Without `counts`, the numbers of dims and symbols are
    /// inferred from the outcome.
    pub fn replace(&self, old: &[Expr], new: &[Expr], counts: Option<(usize, usize)>) -> Result<Map> {
        if old.len() != new.len() {
            let (given, needed) = (counted(new.len(), "replacement"), counted(old.len(), "expression"));
            return Err(broken(Some(1), format!("{given} for {needed}")));
        }
        if let Some(repeated) = old.iter().duplicates().next() {
            return Err(broken(Some(0), format!("`{repeated}` is listed twice")));
        }
        let replace = |expr: &Expr| {
            expr.rewrite(&mut |part| old.iter().position(|o| o == part).map(|i| new[i].clone()))
        };
        let (dims, symbols) = match counts {
            Some(counts) => counts,
            None => self.exprs().try_fold((0, 0), |(dims, symbols), expr| {
                replace(expr).map(|e| (e.dims_needed().max(dims), e.symbols_needed().max(symbols)))
            })?,
        };
        self.rewritten(Space::new(dims, symbols)?, replace)
    }

    /// Substitutes by position, in the domain too. `counts` are the new numbers of dims and symbols.
    pub fn replace_dims_and_symbols(
        &self,
        dims: &[Expr],
        symbols: &[Expr],
        counts: (usize, usize),
    ) -> Result<Map> {
        self.rewritten(Space::new(counts.0, counts.1)?, |expr| expr.substitute(dims, symbols))
    }

    /// The results at a point: MLIR's `compose` with values.
    pub fn compose_values(&self, values: &[i64]) -> Result<Vec<i64>> {
        if self.symbols() > 0 {
            return Err(broken(None, "the map has symbols; use `constantFold`, which takes them too".into()));
        }
        let folded: Option<_> =
            self.fold_each(&values.iter().copied().map(Some).collect_vec())?.into_iter().collect();
        folded.ok_or_else(|| {
            broken(Some(0), "a result has no value there: it divides by 0 or uses a param".into())
        })
    }

    /// `None` unless there are results and all can be evaluated.
    pub fn constant_fold(&self, operands: &[Option<i64>]) -> Result<Option<Vec<i64>>> {
        let folded: Option<Vec<i64>> = self.fold_each(operands)?.into_iter().collect();
        Ok(folded.filter(|values| !values.is_empty()))
    }

    /// Turns each result that can be evaluated into a constant.
    pub fn partial_constant_fold(&self, operands: &[Option<i64>]) -> Result<Map> {
        let folded = self.fold_each(operands)?.into_iter().zip(self.results());
        self.with_results(
            folded.map(|(value, result)| value.map_or_else(|| result.clone(), Expr::Const)).collect(),
        )
    }

    fn fold_each(&self, operands: &[Option<i64>]) -> Result<Vec<Option<i64>>> {
        if operands.len() != self.space().inputs() {
            let (given, has) = (counted(operands.len(), "value"), self.space().describe());
            return Err(Error::Arity(format!("{given} given, but the map has {has}")));
        }
        let value_of = |variable: &Expr| operands.get(self.space().position_of(variable)?)?.map(i128::from);
        let fold = |result: &Expr| match result.evaluate_with(&value_of, true) {
            Ok(value) => i64::try_from(value).map(Some).map_err(|_| Error::Overflow),
            Err(NoValue::Overflow) => Err(Error::Overflow),
            Err(NoValue::Unbound | NoValue::Undefined) => Ok(None),
        };
        self.results().iter().map(fold).collect()
    }

    /// `None` if some dim is no result.
    pub fn inverse_permutation(&self) -> Result<Option<Map>> {
        if self.symbols() > 0 {
            return Err(broken(None, "the map has symbols; `inverse()` allows them".into()));
        }
        self.sources().collect::<Option<_>>().map(|results| self.over_results(results)).transpose()
    }

    /// As [`Map::inverse_permutation`], with 0 for a dim that is no result.
    pub fn inverse_and_broadcast_projected_permutation(&self) -> Result<Map> {
        if !self.is_projected_permutation(true) {
            let message = "the map is not a projected permutation; test `isProjectedPermutation(true)` first";
            return Err(broken(None, message.into()));
        }
        self.over_results(self.sources().map(|source| source.unwrap_or(Expr::Const(0))).collect())
    }

    fn sources(&self) -> impl Iterator<Item = Option<Expr>> {
        (0..self.dims()).map(|dim| self.result_position(&Expr::dim(dim)).map(Expr::dim))
    }

    /// A map with a dim for each result, named after the dim that the result is.
    fn over_results(&self, results: Vec<Expr>) -> Result<Map> {
        let names = self.results().iter().map(|r| r.as_dim().map_or("", |dim| self.space().own_name(dim)));
        Map::new(Space::named(&names.collect_vec(), &[""; 0])?, results)
    }

    /// The results of both. Dims are shared, and the other's symbols follow this map's.
    pub fn concat(&self, other: &Map) -> Result<Map> {
        let widest = if other.dims() > self.dims() { other } else { self };
        let symbols = [self.space().own_symbol_names(), other.space().own_symbol_names()].concat();
        let space = Space::named(&widest.space().own_dim_names(), &symbols)?;
        let other = other.with_symbols_after(self, space.clone())?;
        let domain = Set::new(space, self.domain().constraints().to_vec())?.intersect(other.domain())?;
        Map::on_domain(domain, [self.results(), other.results()].concat())
    }

    /// Drops the dims that no result uses, and renumbers the others.
    pub fn compress_unused_dims(&self) -> Result<Map> {
        self.without_inputs(|input| input.as_dim().is_some() && !self.is_function_of(input))
    }

    /// Drops the symbols that no result uses, and renumbers the others.
    pub fn compress_unused_symbols(&self) -> Result<Map> {
        self.without_inputs(|input| input.as_dim().is_none() && !self.is_function_of(input))
    }

    /// Constraints on the dropped inputs alone go with them.
    fn without_inputs(&self, is_dropped: impl Fn(&Expr) -> bool) -> Result<Map> {
        let space = self.space();
        let (dropped, kept): (Vec<Expr>, Vec<Expr>) =
            (0..space.inputs()).map(|at| space.input(at)).partition(is_dropped);
        let mentions = |expr: &Expr, inputs: &[Expr]| inputs.iter().any(|input| expr.contains(input));
        let (lost, left): (Vec<_>, Vec<_>) =
            self.domain().constraints().iter().cloned().partition(|c| mentions(&c.expr, &dropped));
        if lost.iter().any(|constraint| mentions(&constraint.expr, &kept)) {
            return Err(broken(
                None,
                "the domain ties an unused input to a used one, so it cannot be dropped".into(),
            ));
        }
        let names = kept
            .iter()
            .filter_map(|input| space.position_of(input))
            .map(|at| space.own_name(at))
            .collect_vec();
        let (dims, symbols) = names.split_at(kept.iter().filter_map(Expr::as_dim).count());
        let smaller = Space::named(dims, symbols)?;
        let mut renumber =
            |part: &Expr| kept.iter().position(|input| input == part).map(|at| smaller.input(at));
        Map::on_domain(Set::new(space.clone(), left)?, self.results().to_vec())?
            .rewritten(smaller.clone(), |expr| expr.rewrite(&mut renumber))
    }
}

/// The names after a shift, and what each old position becomes.
fn shifted<'a>(
    mut names: Vec<&'a str>,
    shift: usize,
    from: usize,
    noun: &str,
    variable: fn(usize) -> Expr,
) -> Result<(Vec<&'a str>, Vec<Expr>)> {
    check_gap(1, from, names.len(), noun)?;
    Space::new(names.len().saturating_add(shift), 0)?;
    let moved = (0..names.len()).map(|at| variable(if at < from { at } else { at + shift })).collect();
    names.splice(from..from, std::iter::repeat_n("", shift));
    Ok((names, moved))
}
