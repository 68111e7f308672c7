//! MLIR's printing. Everything printed here can be read back.

use std::fmt::{self, Debug, Display, Formatter};

use itertools::Itertools;

use super::{Constraint, Expr, Map, Op, Point, Range, Set, Space, params_in};

/// An expression together with the names of its dims and symbols. Those without a name print by position.
struct NamedExpr<'a, S> {
    expr: &'a Expr,
    dims: &'a [S],
    symbols: &'a [S],
}

impl<S: AsRef<str>> Display for NamedExpr<'_, S> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write(self.expr, f)
    }
}

impl<S: AsRef<str>> NamedExpr<'_, S> {
    fn write(&self, expr: &Expr, f: &mut Formatter) -> fmt::Result {
        let mut variable = |names: &[S], letter: char, position: u32| match names.get(position as usize) {
            Some(name) => f.write_str(name.as_ref()),
            None => write!(f, "{letter}{position}"),
        };
        match expr {
            Expr::Dim(position) => variable(self.dims, 'd', *position),
            Expr::Symbol(position) => variable(self.symbols, 's', *position),
            Expr::Param(param) => f.write_str(param.name()),
            // Its magnitude is no literal.
            Expr::Const(i64::MIN) => write!(f, "({} - 1)", i64::MIN + 1),
            Expr::Const(value) => write!(f, "{value}"),
            Expr::Binary(node) => self.write_binary(node.op, &node.lhs, &node.rhs, f),
        }
    }

    fn write_binary(&self, op: Op, lhs: &Expr, rhs: &Expr, f: &mut Formatter) -> fmt::Result {
        match op {
            Op::Add => {
                self.write(lhs, f)?;
                self.write_addend(rhs, f)
            }
            Op::Mul if rhs.as_const() == Some(-1) => {
                f.write_str("-")?;
                self.write_operand(lhs, f)
            }
            Op::Min | Op::Max | Op::Xor => {
                write!(f, "{}(", op.name())?;
                self.write(lhs, f)?;
                f.write_str(", ")?;
                self.write(rhs, f)?;
                f.write_str(")")
            }
            Op::Mul | Op::FloorDiv | Op::CeilDiv | Op::Mod => {
                self.write_operand(lhs, f)?;
                write!(f, " {} ", op.name())?;
                self.write_operand(rhs, f)
            }
        }
    }

    fn write_addend(&self, addend: &Expr, f: &mut Formatter) -> fmt::Result {
        let is_subtracted = |k: i64| k < 0 && k != i64::MIN;
        match (addend, addend.as_op_const(Op::Mul)) {
            (Expr::Const(k), _) if is_subtracted(*k) => write!(f, " - {}", -k),
            (_, Some((x, -1))) => {
                f.write_str(" - ")?;
                if x.as_op(Op::Add).is_some() { self.write_operand(x, f) } else { self.write(x, f) }
            }
            (_, Some((x, k))) if is_subtracted(k) => {
                f.write_str(" - ")?;
                self.write_operand(x, f)?;
                write!(f, " * {}", -k)
            }
            _ => {
                f.write_str(" + ")?;
                self.write(addend, f)
            }
        }
    }

    fn write_operand(&self, operand: &Expr, f: &mut Formatter) -> fmt::Result {
        if !matches!(operand, Expr::Binary(node) if !node.op.is_extension()) {
            return self.write(operand, f);
        }
        f.write_str("(")?;
        self.write(operand, f)?;
        f.write_str(")")
    }
}

impl Expr {
    /// Prints with these names for the dims and symbols, which need not be valid in a literal: `%i * 32 + %j`.
    pub fn named<'a, S: AsRef<str>>(&'a self, dims: &'a [S], symbols: &'a [S]) -> impl Display + 'a {
        NamedExpr { expr: self, dims, symbols }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.named::<&str>(&[], &[]).fmt(f)
    }
}

impl Debug for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Constraint {
    /// Prints as a person would write it, with no negative term: `i < n` for `-i + n - 1 >= 0`.
    pub fn readable<S: AsRef<str>>(&self, dims: &[S], symbols: &[S]) -> String {
        let (lhs, relation, rhs) =
            self.sides().unwrap_or((self.expr.clone(), self.relation(), Expr::Const(0)));
        format!("{} {relation} {}", lhs.named(dims, symbols), rhs.named(dims, symbols))
    }

    fn relation(&self) -> &'static str {
        if self.is_equality { "==" } else { ">=" }
    }

    fn sides(&self) -> super::Result<(Expr, &'static str, Expr)> {
        let (mut more, mut less, mut constant) = (Expr::Const(0), Expr::Const(0), Expr::Const(0));
        for term in self.expr.terms() {
            match (term, term.as_op_const(Op::Mul)) {
                (Expr::Const(_), _) => constant = constant.plus(term)?,
                (_, Some((_, factor))) if factor < 0 => less = less.minus(term)?,
                _ => more = more.plus(term)?,
            }
        }
        let rank = |side: &Expr| (side.has_dims(), side.as_const().is_none());
        Ok(match (rank(&less) > rank(&more), self.is_equality) {
            (false, _) => (more, self.relation(), less.minus(constant)?),
            (true, true) => (less, "==", more.plus(constant)?),
            (true, false) if constant.as_const() == Some(-1) => (less, "<", more),
            (true, false) => (less, "<=", more.plus(constant)?),
        })
    }
}

impl Display for Range {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}..{}", self.start.iter().format(""), self.end.iter().format(""))
    }
}

/// The names that a literal declares.
struct Header {
    names: Vec<String>,
    dims: usize,
}

impl Header {
    fn new<'a>(space: &Space, exprs: impl IntoIterator<Item = &'a Expr>) -> Header {
        let params = params_in(exprs);
        let names = space.distinct_names(|name| params.iter().any(|param| param.name() == name));
        Header { names, dims: space.dims() }
    }

    fn name<'a>(&'a self, expr: &'a Expr) -> impl Display + 'a {
        let (dims, symbols) = self.names.split_at(self.dims);
        expr.named(dims, symbols)
    }

    fn write_set(&self, constraints: &[Constraint], f: &mut Formatter) -> fmt::Result {
        let constraints = constraints
            .iter()
            .format_with(", ", |c, f| f(&format_args!("{} {} 0", self.name(&c.expr), c.relation())));
        write!(f, "affine_set<{self} : ({constraints})>")
    }
}

impl Display for Header {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (dims, symbols) = self.names.split_at(self.dims);
        write!(f, "({})", dims.iter().format(", "))?;
        if symbols.is_empty() { Ok(()) } else { write!(f, "[{}]", symbols.iter().format(", ")) }
    }
}

impl Map {
    /// The names under which the dims and the symbols print.
    pub(crate) fn input_names(&self) -> (Vec<String>, Vec<String>) {
        let mut dims = Header::new(self.space(), self.exprs()).names;
        let symbols = dims.split_off(self.dims());
        (dims, symbols)
    }
}

impl Space {
    /// `i = 1, j = 0, N = 4`, without the dims if the point has none.
    pub(crate) fn assignment(&self, point: &Point) -> String {
        let names = self.distinct_names(|name| point.params.iter().any(|(param, _)| param.name() == name));
        let (dims, symbols) = names.split_at(self.dims());
        let inputs = dims.iter().zip(&point.dims).chain(symbols.iter().zip(&point.symbols));
        let params = point.params.iter().map(|(param, value)| (param.name(), value));
        let all = inputs.map(|(name, value)| (name.as_str(), value)).chain(params);
        all.map(|(name, value)| format!("{name} = {value}")).join(", ")
    }
}

impl Display for Set {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Header::new(self.space(), self.constraints().iter().map(|c| &c.expr)).write_set(self.constraints(), f)
    }
}

impl Display for Map {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let header = Header::new(self.space(), self.exprs());
        let results = self.results().iter().map(|result| header.name(result)).format(", ");
        write!(f, "affine_map<{header} -> ({results})>")?;
        if !self.has_domain() {
            return Ok(());
        }
        let (shape, rest) = self.domain().as_shape();
        if let Some(last) = shape.iter().rposition(|range| *range != Range::default()) {
            let ranges =
                shape.iter().take(self.dims().max(last + 1)).format_with(", ", |range, f| match range {
                    Range { start: Some(Expr::Const(0)), end: Some(end) } => f(end),
                    _ => f(range),
                });
            write!(f, ".on([{ranges}])")?;
        }
        if !rest.is_empty() {
            f.write_str(".on(")?;
            header.write_set(&rest, f)?;
            f.write_str(")")?;
        }
        Ok(())
    }
}
