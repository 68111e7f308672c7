//! The inputs of a map or set.

use std::sync::Arc;

use super::{Error, Expr, MAX_RANK, Result, counted};

/// How many dims and symbols there are, and what their author called them. Names count for nothing in `==`.
#[derive(Clone, Debug, Default, Eq)]
pub struct Space {
    dims: usize,
    symbols: usize,
    /// Dims, then symbols. An empty name stands for the positional one, and `None` for all of them.
    names: Option<Arc<[Box<str>]>>,
}

impl PartialEq for Space {
    fn eq(&self, other: &Space) -> bool {
        (self.dims, self.symbols) == (other.dims, other.symbols)
    }
}

impl Space {
    /// Inputs called `d0`, `d1`... and `s0`, `s1`...
    pub fn new(dims: usize, symbols: usize) -> Result<Space> {
        if dims.max(symbols) > MAX_RANK {
            return Err(Error::Limit { what: "dims or symbols", most: MAX_RANK });
        }
        Ok(Space { dims, symbols, names: None })
    }

    /// Inputs that print under these names.
    pub fn named(dims: &[impl AsRef<str>], symbols: &[impl AsRef<str>]) -> Result<Space> {
        fn own(letter: char, position: usize, name: &str) -> &str {
            let digits = name.strip_prefix(letter).filter(|d| *d == "0" || !d.starts_with(['0', '+']));
            if digits.and_then(|digits| digits.parse().ok()) == Some(position) { "" } else { name }
        }
        let dim_names = dims.iter().enumerate().map(|(i, name)| own('d', i, name.as_ref()));
        let names = dim_names.chain(symbols.iter().enumerate().map(|(i, name)| own('s', i, name.as_ref())));
        let any_own = names.clone().any(|name| !name.is_empty());
        let names = any_own.then(|| names.map(Box::from).collect());
        Ok(Space { names, ..Space::new(dims.len(), symbols.len())? })
    }

    /// How many dims there are.
    pub fn dims(&self) -> usize {
        self.dims
    }

    /// How many symbols there are.
    pub fn symbols(&self) -> usize {
        self.symbols
    }

    /// How many dims and symbols there are together.
    pub fn inputs(&self) -> usize {
        self.dims + self.symbols
    }

    /// The input at a position that counts dims, then symbols.
    pub fn input(&self, position: usize) -> Expr {
        if position < self.dims { Expr::dim(position) } else { Expr::symbol(position - self.dims) }
    }

    /// The inverse of [`Space::input`].
    pub fn position_of(&self, variable: &Expr) -> Option<usize> {
        match *variable {
            Expr::Dim(position) => Some(position as usize).filter(|position| *position < self.dims),
            Expr::Symbol(position) => Some(self.dims + position as usize).filter(|at| *at < self.inputs()),
            _ => None,
        }
    }

    /// What the author called an input, or an empty string.
    pub(crate) fn own_name(&self, position: usize) -> &str {
        self.names.as_ref().and_then(|names| names.get(position)).map_or("", |name| name)
    }

    pub(crate) fn own_dim_names(&self) -> Vec<&str> {
        (0..self.dims).map(|position| self.own_name(position)).collect()
    }

    pub(crate) fn own_symbol_names(&self) -> Vec<&str> {
        (self.dims..self.inputs()).map(|position| self.own_name(position)).collect()
    }

    /// A name for each input that no other has, and that `is_taken` does not claim.
    pub(crate) fn distinct_names(&self, is_taken: impl Fn(&str) -> bool) -> Vec<String> {
        let mut used = rustc_hash::FxHashSet::default();
        let name = |position: usize| {
            let stem = match self.own_name(position) {
                "" => self.input(position).to_string(),
                own => own.to_owned(),
            };
            let mut name = stem.clone();
            for suffix in 1.. {
                if !is_taken(&name) && (self.names.is_none() || used.insert(name.clone())) {
                    break;
                }
                name = format!("{stem}_{suffix}");
            }
            name
        };
        (0..self.inputs()).map(name).collect()
    }

    pub(super) fn check_holds<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<()> {
        for expr in exprs {
            let (outside, count, noun) = if expr.dims_needed() > self.dims {
                (Expr::dim(expr.dims_needed() - 1), self.dims, "dim")
            } else if expr.symbols_needed() > self.symbols {
                (Expr::symbol(expr.symbols_needed() - 1), self.symbols, "symbol")
            } else {
                continue;
            };
            return Err(Error::Arity(format!(
                "`{outside}` is used, but the map has {}",
                counted(count, noun)
            )));
        }
        Ok(())
    }

    /// `2 dims and 1 symbol`.
    pub(crate) fn describe(&self) -> String {
        format!("{} and {}", counted(self.dims, "dim"), counted(self.symbols, "symbol"))
    }
}
