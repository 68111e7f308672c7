//! Renumbers a body's variables for the solver, which takes maps and sets over `d0, d1, ...` and `s0, s1, ...`.

use itertools::Itertools;

use crate::affine::{Constraint, Expr, Map, Set, Space};

/// Some of a body's variables, numbered from zero.
#[derive(Debug, Clone)]
pub(crate) struct Numbering {
    pub(crate) dims: Vec<Expr>,
    pub(crate) symbols: Vec<Expr>,
}

impl Numbering {
    /// Loops are dims. Both kinds are in the order of their definitions.
    pub(crate) fn of<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Numbering {
        let (dims, symbols) = variables(exprs).into_iter().sorted_by_key(number_of).partition(Expr::has_dims);
        Numbering { dims, symbols }
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Expr> {
        self.dims.iter().chain(&self.symbols)
    }

    fn space(&self) -> Option<Space> {
        Space::new(self.dims.len(), self.symbols.len()).ok()
    }

    pub(crate) fn local(&self, expr: &Expr) -> Option<Expr> {
        let renumber = &mut |part: &Expr| {
            number_of(part)?;
            let among = |list: &[Expr]| list.iter().position(|variable| variable == part);
            among(&self.dims).map(Expr::dim).or_else(|| among(&self.symbols).map(Expr::symbol))
        };
        expr.rewrite(renumber).ok()
    }

    pub(super) fn local_constraint(&self, constraint: &Constraint) -> Option<Constraint> {
        Some(Constraint { expr: self.local(&constraint.expr)?, is_equality: constraint.is_equality })
    }

    pub(crate) fn global(&self, expr: &Expr) -> Option<Expr> {
        expr.substitute(&self.dims, &self.symbols).ok()
    }

    pub(crate) fn set(&self, constraints: &[Constraint]) -> Option<Set> {
        Set::new(self.space()?, constraints.iter().map(|c| self.local_constraint(c)).collect::<Option<_>>()?)
            .ok()
    }

    pub(crate) fn map(&self, results: &[Expr]) -> Option<Map> {
        Map::new(self.space()?, results.iter().map(|result| self.local(result)).collect::<Option<_>>()?).ok()
    }
}

pub(super) fn number_of(variable: &Expr) -> Option<usize> {
    match *variable {
        Expr::Dim(position) | Expr::Symbol(position) => Some(position as usize),
        _ => None,
    }
}

/// In order of first use.
pub(crate) fn variables<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Expr> {
    let mut found = Vec::with_capacity(8);
    for expr in exprs {
        expr.walk(&mut |part| {
            if number_of(part).is_some() && !found.contains(part) {
                found.push(part.clone());
            }
        });
    }
    found
}
