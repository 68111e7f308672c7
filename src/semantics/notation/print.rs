//! Prints a map or set in another notation.
//!
//! Only C needs care. Its `/` and `%` round towards zero, so they are used plainly only where the domain proves that the
//! dividend is not negative. Elsewhere `i floordiv 4` is `i >> 2`, and `i floordiv 3` is `i / 3 - (i % 3 < 0)`.

use std::cell::Cell;

use itertools::Itertools;
use serde::Deserialize;

use super::integers::is_cuda_index;
use crate::affine::{Constraint, Expr, Map, Op, Param, Range};
use crate::gpu::cute::layout_of;
use crate::semantics::literal::MapOrSet;
use crate::solve::Solver;
use crate::syntax::notation::Notation;

/// C's forms write an operand twice, so the text can double with each level.
const MAX_BYTES: usize = 1 << 20;

/// The words that a name must not be in any of the notations.
const RESERVED: &str = "and as assert async await auto bool break case ceil ceild ceildiv char class const continue def default del \
    do domain double elif else enum except exists extern false False finally float floor floord floordiv for from global goto if \
    implies import in infty inline int is lambda long max min mod NaN None nonlocal not or pass raise rat register return short \
    signed sizeof static struct switch true True try typedef union unsigned void volatile while with yield";

/// What a map can be printed as. CuTe's layouts are values of the language itself, so they need no reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum OutputNotation {
    Python,
    C,
    Isl,
    Xla,
    Cute,
}

impl OutputNotation {
    pub(crate) fn print(self, value: &MapOrSet, solver: &Solver) -> Result<String, String> {
        let notation = match (self, value) {
            (OutputNotation::Python, _) => Notation::Python,
            (OutputNotation::C, _) => Notation::C,
            (OutputNotation::Isl, _) => Notation::Isl,
            (OutputNotation::Xla, _) => Notation::Xla,
            (OutputNotation::Cute, MapOrSet::Set(_)) => {
                return Err("a CuTe layout is a map, and this is a set".into());
            }
            (OutputNotation::Cute, MapOrSet::Map(map)) => {
                let why_not =
                    "no CuTe layout was found for it: one has a single result, on a shape that starts at 0";
                return layout_of(map, solver).map(|layout| layout.to_string()).ok_or(why_not.into());
            }
        };
        print(value, notation, solver)
    }
}

/// The error says what the notation cannot express. `solver` knows the assumptions.
pub(crate) fn print(value: &MapOrSet, notation: Notation, solver: &Solver) -> Result<String, String> {
    let (map, is_set) = match value {
        MapOrSet::Map(map) => (map, false),
        MapOrSet::Set(set) => (&Map::of_domain(set.clone()), true),
    };
    let printer = Printer::new(map, notation, solver);
    let (dims, symbols) = printer.names[..map.space().inputs()].split_at(map.dims());
    let body =
        |and: &str| if is_set { printer.conditions().map(|all| all.join(and)) } else { printer.results() };
    match notation {
        Notation::Python => {
            let marker = (!dims.is_empty() && !symbols.is_empty()).then(|| "/".to_owned());
            let head = format!("lambda {}", dims.iter().chain(&marker).chain(symbols).format(", "));
            let body = body(" and ")?;
            Ok(format!("{}: {}", head.trim_end(), if body.is_empty() { "True" } else { &body }))
        }
        Notation::C => body(" && ").map(|body| if body.is_empty() { "1".to_owned() } else { body }),
        Notation::Isl => printer.isl(is_set),
        Notation::Xla => printer.xla(),
    }
}

/// How tightly a piece of text holds together, from the loosest on.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tightness {
    /// Bit operators, shifts and C's `?:`, whose precedence few readers know.
    Loose,
    Sum,
    Product,
    Atom,
}

struct Piece(String, Tightness);

impl Piece {
    fn at_least(self, tightness: Tightness) -> String {
        if self.1 >= tightness { self.0 } else { format!("({})", self.0) }
    }
}

pub(crate) struct Printer<'a> {
    notation: Notation,
    map: &'a Map,
    solver: Solver,
    params: Vec<Param>,
    /// Of the dims, the symbols and the params.
    names: Vec<String>,
    /// Whether C's output has to make CUDA's unsigned names signed, and whether a form that needs this was written.
    casts_unsigned: Cell<bool>,
    needs_sign: Cell<bool>,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(map: &'a Map, notation: Notation, solver: &Solver) -> Printer<'a> {
        let ((dims, symbols), params) = (map.input_names(), map.params());
        let mut names: Vec<String> = Vec::new();
        for name in dims.iter().chain(&symbols).map(String::as_str).chain(params.iter().map(Param::name)) {
            // `self.n` and `threadIdx.x` can be read in Python and C, but not declared.
            let keeps_dots = notation == Notation::C && !name.contains('(');
            let is_kept = |letter: char| letter.is_ascii_alphanumeric() || keeps_dots && letter == '.';
            let mut name = name.replace(|letter| !is_kept(letter), "_");
            while names.contains(&name) || RESERVED.split_whitespace().any(|word| word == name) {
                name.push('_');
            }
            names.push(name);
        }
        let solver = solver.clone().with_budget(20 * Solver::QUICK_BUDGET);
        Printer {
            notation,
            map,
            solver,
            params,
            names,
            casts_unsigned: Cell::new(false),
            needs_sign: Cell::new(false),
        }
    }

    /// With the names that a text has, for the dims, the symbols and then the params in order of first use.
    pub(crate) fn with_names(self, name: impl Fn(&Expr) -> String) -> Printer<'a> {
        let inputs = (0..self.map.space().inputs()).map(|at| self.map.space().input(at));
        let names =
            inputs.chain(self.params.iter().cloned().map(Expr::Param)).map(|leaf| name(&leaf)).collect();
        Printer { names, ..self }
    }

    /// In Python and C, one result stands alone.
    pub(crate) fn results(&self) -> Result<String, String> {
        let all: Vec<String> =
            self.map.results().iter().map(|result| self.whole(result, Tightness::Loose)).try_collect()?;
        let (open, close) = match (self.notation, all.len()) {
            (Notation::Python | Notation::C, 1) => ("", ""),
            (Notation::C, _) => ("{", "}"),
            (Notation::Isl, _) => ("[", "]"),
            _ => ("(", ")"),
        };
        Ok(format!("{open}{}{close}", all.join(", ")))
    }

    fn whole(&self, expr: &Expr, tightness: Tightness) -> Result<String, String> {
        self.casts_unsigned.set(false);
        self.needs_sign.set(false);
        let mut piece = self.piece(expr)?;
        if self.needs_sign.get() && self.names.iter().any(|name| is_cuda_index(name)) {
            self.casts_unsigned.set(true);
            piece = self.piece(expr)?;
        }
        Ok(piece.at_least(tightness))
    }

    fn conditions(&self) -> Result<Vec<String>, String> {
        // A condition must not lean on itself for the sign of a dividend.
        let everywhere = self.map.without_domain();
        let free = Printer {
            map: &everywhere,
            solver: self.solver.clone(),
            params: self.params.clone(),
            names: self.names.clone(),
            casts_unsigned: Cell::new(false),
            needs_sign: Cell::new(false),
            ..*self
        };
        // In unsigned arithmetic, `threadIdx.x - 1 >= 0` always holds.
        free.casts_unsigned.set(self.notation == Notation::C);
        let side = |expr: &Expr| free.piece(expr).map(|piece| piece.at_least(Tightness::Sum));
        let (shape, rest) = self.map.domain().as_shape();
        let mut all = Vec::new();
        for (Range { start, end }, name) in shape.iter().zip(&self.names) {
            let name = if self.notation == Notation::C && is_cuda_index(name) {
                format!("(int){name}")
            } else {
                name.to_string()
            };
            match (start.as_ref().map(side).transpose()?, end.as_ref().map(side).transpose()?) {
                (Some(start), Some(end)) if self.notation != Notation::C => {
                    all.push(format!("{start} <= {name} < {end}"))
                }
                (start, end) => {
                    all.extend(start.map(|start| format!("{name} >= {start}")));
                    all.extend(end.map(|end| format!("{name} < {end}")));
                }
            }
        }
        for Constraint { expr, is_equality } in &rest {
            let equals = if self.notation == Notation::Isl { "=" } else { "==" };
            all.push(format!("{} {} 0", side(expr)?, if *is_equality { equals } else { ">=" }));
        }
        Ok(all)
    }

    /// Symbols and params are both params of isl.
    fn isl(&self, is_set: bool) -> Result<String, String> {
        let (dims, params) = self.names.split_at(self.map.dims());
        let sizes =
            self.params.iter().zip(&params[self.map.symbols()..]).filter(|(param, _)| param.is_size());
        let conditions =
            self.conditions()?.into_iter().chain(sizes.map(|(_, name)| format!("{name} >= 1"))).join(" and ");
        let head = if params.is_empty() { String::new() } else { format!("[{}] -> ", params.join(", ")) };
        let results = if is_set { String::new() } else { format!(" -> {}", self.results()?) };
        let colon = if conditions.is_empty() { "" } else { " : " };
        Ok(format!("{head}{{ [{}]{results}{colon}{conditions} }}", dims.join(", ")))
    }

    /// XLA gives every input, and every other constraint, a closed range with both ends included.
    fn xla(&self) -> Result<String, String> {
        let space = self.map.space();
        if let Some(param) = self.params.first() {
            return Err(format!("XLA has no unknown sizes: give `{}` a value", param.name()));
        }
        let (shape, rest) = self.map.domain().as_shape();
        // Where the shape leaves an end open, the other constraints may close it.
        let closed = |expr: &Expr, written: Range| {
            let proved = || {
                self.solver.bounds(&self.map.with_results(vec![expr.clone()]).ok()?).ok()??.pop()?.as_const()
            };
            let range = written.as_const().or_else(proved);
            let name = self.whole(expr, Tightness::Loose)?;
            range
                .map(|range| (name.clone(), range))
                .ok_or(format!("XLA needs a constant range for `{name}`: add `.on([...])`"))
        };
        let mut ranges: Vec<_> =
            shape.into_iter().enumerate().map(|(at, range)| closed(&space.input(at), range)).try_collect()?;
        for Constraint { expr, is_equality } in &rest {
            let (name, range) = closed(expr, if *is_equality { Range::new(0, 1) } else { Range::default() })?;
            ranges.push((name, 0..range.end));
        }
        let (dims, symbols) = self.names.split_at(space.dims());
        let symbols = if symbols.is_empty() { String::new() } else { format!("[{}]", symbols.join(", ")) };
        let ranges = ranges
            .iter()
            .map(|(name, range)| format!("{name} in [{}, {}]", range.start, range.end.saturating_sub(1)))
            .join(", ");
        let domain = if ranges.is_empty() { "" } else { ", domain: " };
        Ok(format!("({}){symbols} -> {}{domain}{ranges}", dims.join(", "), self.results()?))
    }

    fn piece(&self, expr: &Expr) -> Result<Piece, String> {
        let position = match expr {
            // Its magnitude is no literal in C.
            Expr::Const(i64::MIN) => return Ok(Piece(format!("{} - 1", i64::MIN + 1), Tightness::Sum)),
            Expr::Const(value) => {
                return Ok(Piece(
                    value.to_string(),
                    if *value < 0 { Tightness::Product } else { Tightness::Atom },
                ));
            }
            Expr::Binary(node) => {
                let piece = self.binary(node.op, &node.lhs, &node.rhs)?;
                return if piece.0.len() > MAX_BYTES {
                    Err("the text would be longer than 1 MiB".into())
                } else {
                    Ok(piece)
                };
            }
            Expr::Param(param) => {
                self.params.iter().position(|known| known == param).map(|at| self.map.space().inputs() + at)
            }
            _ => self.map.space().position_of(expr),
        };
        let name = position.and_then(|at| self.names.get(at)).cloned().unwrap_or_default();
        let cast = if self.casts_unsigned.get() && is_cuda_index(&name) { "(int)" } else { "" };
        Ok(Piece(format!("{cast}{name}"), Tightness::Atom))
    }

    fn binary(&self, op: Op, lhs: &Expr, rhs: &Expr) -> Result<Piece, String> {
        let operand = |expr: &Expr, tightness| Ok::<_, String>(self.piece(expr)?.at_least(tightness));
        match (op, self.notation) {
            (Op::Xor, Notation::Isl) => return Err("isl has no `xor`".into()),
            (Op::Min | Op::Max | Op::Xor, Notation::Xla) => {
                return Err(format!("XLA's maps have no `{}`", op.name()));
            }
            (Op::Mul, Notation::Isl) | (Op::FloorDiv | Op::CeilDiv | Op::Mod, Notation::Isl)
                if rhs.as_const().is_none() =>
            {
                return Err(format!(
                    "isl multiplies and divides only by constants, and `{}` is none",
                    operand(rhs, Tightness::Loose)?
                ));
            }
            _ => {}
        }
        if op == Op::Add {
            let is_subtracted =
                rhs.as_const().or(rhs.as_op_const(Op::Mul).map(|(_, factor)| factor)).is_some_and(|k| k < 0);
            let (sign, rhs) = rhs
                .negated()
                .ok()
                .filter(|_| is_subtracted)
                .map_or(("+", rhs.clone()), |negated| ("-", negated));
            return Ok(Piece(
                format!("{} {sign} {}", operand(lhs, Tightness::Sum)?, operand(&rhs, Tightness::Product)?),
                Tightness::Sum,
            ));
        }
        let (a, b) = (self.piece(lhs)?, self.piece(rhs)?);
        let infix = |a: Piece, sign: &str, b: Piece, tightness| {
            Piece(
                format!("{} {sign} {}", a.at_least(Tightness::Atom), b.at_least(Tightness::Atom)),
                tightness,
            )
        };
        Ok(match (op, self.notation) {
            (Op::Mul, _) if rhs.as_const() == Some(-1) => {
                Piece(format!("-{}", a.at_least(Tightness::Atom)), Tightness::Product)
            }
            (Op::Mul, Notation::Isl) => {
                Piece(format!("{} * {}", b.0, a.at_least(Tightness::Atom)), Tightness::Product)
            }
            (Op::Mul, _) => infix(a, "*", b, Tightness::Product),
            (Op::Xor, _) => infix(a, "^", b, Tightness::Loose),
            (Op::Min | Op::Max, Notation::C) => {
                self.needs_sign.set(true);
                let (a, b, sign) = (
                    a.at_least(Tightness::Sum),
                    b.at_least(Tightness::Sum),
                    if op == Op::Min { "<" } else { ">" },
                );
                Piece(format!("{a} {sign} {b} ? {a} : {b}"), Tightness::Loose)
            }
            (Op::Min | Op::Max, _) => Piece(format!("{}({}, {})", op.name(), a.0, b.0), Tightness::Atom),
            (_, Notation::C) => self.c_division(op, lhs, rhs, a, b),
            (Op::Mod, Notation::Python) => infix(a, "%", b, Tightness::Product),
            (Op::FloorDiv, Notation::Python) => infix(a, "//", b, Tightness::Product),
            (_, Notation::Python) => Piece(
                format!("-(-{} // {})", a.at_least(Tightness::Atom), b.at_least(Tightness::Atom)),
                Tightness::Product,
            ),
            (Op::FloorDiv | Op::CeilDiv, Notation::Isl) => {
                let rounding = if op == Op::FloorDiv { "floor" } else { "ceil" };
                Piece(format!("{rounding}({}/{})", a.at_least(Tightness::Atom), b.0), Tightness::Atom)
            }
            _ => infix(a, op.name(), b, Tightness::Product),
        })
    }

    fn c_division(&self, op: Op, dividend: &Expr, divisor: &Expr, a: Piece, b: Piece) -> Piece {
        let is_plain =
            self.solver.implies(self.map.domain(), &Constraint::non_negative(dividend.clone())) == Ok(true);
        self.needs_sign.set(self.needs_sign.get() || !is_plain);
        let (power, b) =
            (divisor.as_const().filter(|divisor| divisor.count_ones() == 1), b.at_least(Tightness::Atom));
        if op == Op::CeilDiv && is_plain {
            let less = divisor.as_const().map_or(format!("{b} - 1"), |divisor| (divisor - 1).to_string());
            return Piece(format!("({} + {less}) / {b}", a.at_least(Tightness::Sum)), Tightness::Product);
        }
        let a = a.at_least(Tightness::Atom);
        match (op, is_plain, power) {
            (Op::FloorDiv, true, _) => Piece(format!("{a} / {b}"), Tightness::Product),
            (Op::Mod, true, _) => Piece(format!("{a} % {b}"), Tightness::Product),
            (Op::FloorDiv, _, Some(power)) => Piece(format!("{a} >> {}", power.ilog2()), Tightness::Loose),
            (Op::Mod, _, Some(power)) => Piece(format!("{a} & {}", power - 1), Tightness::Loose),
            (Op::FloorDiv, ..) => Piece(format!("{a} / {b} - ({a} % {b} < 0)"), Tightness::Sum),
            (Op::Mod, ..) => Piece(format!("({a} % {b} + {b}) % {b}"), Tightness::Product),
            _ => Piece(format!("{a} / {b} + ({a} % {b} > 0)"), Tightness::Sum),
        }
    }
}
