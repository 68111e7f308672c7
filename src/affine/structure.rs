//! How expressions, maps and sets describe themselves. Dims and symbols count by position; params are the
//! free variables.

use super::{Constraint, Expr, Map, Range, Set};
use crate::hash::{Identity, Reducer, Structural};

impl Structural for Expr {
    fn kind(&self) -> &'static str {
        match self {
            Expr::Const(_) => "const",
            Expr::Dim(_) => "dim",
            Expr::Symbol(_) => "symbol",
            Expr::Param(_) => "param",
            Expr::Binary(node) => node.op.name(),
        }
    }

    fn identity(&self) -> Option<Identity> {
        if let Expr::Param(param) = self {
            Some(Identity::Name("param", param.name().to_owned()))
        } else {
            None
        }
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        match self {
            Expr::Const(value) => reducer.hashed_value(value.cast_unsigned()),
            Expr::Dim(position) | Expr::Symbol(position) => reducer.hashed_value((*position).into()),
            Expr::Param(param) => reducer.free_var(param.name()),
            Expr::Binary(node) => {
                reducer.child(&node.lhs);
                reducer.child(&node.rhs);
            }
        }
    }
}

impl Structural for Constraint {
    fn kind(&self) -> &'static str {
        if self.is_equality { "==" } else { ">=" }
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        reducer.child(&self.expr);
    }
}

impl Structural for Range {
    fn kind(&self) -> &'static str {
        "range"
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        reducer.children(self.start.as_slice());
        reducer.children(self.end.as_slice());
    }
}

impl Structural for Set {
    fn kind(&self) -> &'static str {
        "set"
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        reducer.hashed_value(self.space().dims() as u64);
        reducer.hashed_value(self.space().symbols() as u64);
        reducer.children(self.constraints());
    }
}

impl Structural for Map {
    fn kind(&self) -> &'static str {
        "map"
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        reducer.children(self.results());
        reducer.child(self.domain());
    }
}
