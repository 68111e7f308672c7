//! Solves a map's equations for its dims, one layer at a time.
//!
//! Each result is an equation `sum of pieces = y`, where a *piece* is a dim or a subexpression that is no sum.
//! From `4 * a + b = y` with `b` in `0..4` follow `a = y floordiv 4` and `b = y mod 4`. A piece that becomes
//! known brings its own equation: `x floordiv 4 = a` says that `x - x mod 4 = 4 * a`.

use itertools::Itertools;
use num_integer::Integer;

use crate::affine::{Error, Expr, Map, Op, Point, Space};
use crate::solve::bits::guess_mask;
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::Linear;
use crate::solve::prover::Prover;
use crate::solve::question::Question;

const MOST_STEPS_FOR_A_DIM: usize = 64;

pub struct EquationPiece {
    /// Over the map's dims.
    pub expr: Expr,
    pub canonical: Linear,
    /// Over the inverse's dims.
    value: Option<Expr>,
}

/// The pieces, with their coefficients, add up to the value.
#[derive(Clone)]
pub struct Equation {
    pub pieces: Vec<(usize, i64)>,
    pub value: Expr,
}

impl Equation {
    fn add(&mut self, piece: usize, coefficient: i64) -> Answer<()> {
        match self.pieces.iter_mut().find(|(other, _)| *other == piece) {
            Some((_, sum)) => *sum = sum.checked_add(coefficient).ok_or(Error::Overflow)?,
            None => self.pieces.push((piece, coefficient)),
        }
        self.pieces.retain(|(_, coefficient)| *coefficient != 0);
        Ok(())
    }

    pub fn plus(mut self, other: &Equation, factor: i64) -> Answer<Equation> {
        for (piece, coefficient) in &other.pieces {
            self.add(*piece, coefficient.checked_mul(factor).ok_or(Error::Overflow)?)?;
        }
        Ok(Equation { value: self.value.plus(other.value.times(factor)?)?, ..self })
    }

    pub fn of_value(value: Expr) -> Equation {
        Equation { pieces: Vec::new(), value }
    }
}

pub struct Peeler<'a> {
    pub prover: &'a Prover<'a>,
    pub map: &'a Map,
    pub question: Question<'a>,
    /// The dims come first.
    pub pieces: Vec<EquationPiece>,
    pub equations: Vec<Equation>,
    /// The `xor` pieces that have given their equation.
    undone: Vec<usize>,
}

impl<'a> Peeler<'a> {
    pub fn new(prover: &'a Prover<'a>, map: &'a Map) -> Answer<Peeler<'a>> {
        let question = prover.about_map(map)?;
        let dim = |at: usize| EquationPiece {
            expr: Expr::dim(at),
            canonical: Linear::atom(at),
            value: question
                .terms
                .atom_range(at)
                .as_point()
                .and_then(|only| only.try_into().ok())
                .map(Expr::Const),
        };
        let mut peeler = Peeler {
            prover,
            map,
            pieces: (0..map.dims()).map(dim).collect(),
            question,
            equations: Vec::new(),
            undone: Vec::new(),
        };
        for (at, result) in map.results().iter().enumerate() {
            peeler.equate(result, Expr::dim(at))?;
        }
        for constraint in map.domain().constraints().iter().filter(|constraint| constraint.is_equality) {
            peeler.equate(&constraint.expr, Expr::Const(0))?;
        }
        Ok(peeler)
    }

    pub fn solve(mut self, near: Option<&Point>) -> Answer<Map> {
        for _ in 0..MOST_STEPS_FOR_A_DIM * (self.map.dims() + 1) {
            self.prover.budget.spend(100 * self.equations.len() + 10)?;
            if let Some(results) =
                self.pieces[..self.map.dims()].iter().map(|dim| dim.value.clone()).collect()
            {
                return Ok(Map::new(inverse_space(self.map)?, results)?);
            }
            self.substitute_known()?;
            let moved = self.solve_lone_piece()?
                || self.undo_xor()?
                || self.peel()?
                || self.eliminate()?
                || self.undo_swizzle()?;
            if !(moved || near.map_or(Ok(false), |point| self.choose(point))?) {
                break;
            }
        }
        Err(Unknown::NoClosedForm)
    }

    fn equate(&mut self, expr: &Expr, value: Expr) -> Answer<()> {
        let mut equation = Equation::of_value(value);
        self.gather(expr, 1, &mut equation)?;
        self.equations.push(equation);
        Ok(())
    }

    pub fn gather(&mut self, expr: &Expr, factor: i64, equation: &mut Equation) -> Answer<()> {
        for term in expr.terms() {
            if !term.has_dims() {
                equation.value = equation.value.minus(term.times(factor)?)?;
            } else if let Some((inner, by)) = term.as_op_const(Op::Mul) {
                self.gather(inner, factor.checked_mul(by).ok_or(Error::Overflow)?, equation)?;
            } else {
                equation.add(self.piece(term)?, factor)?;
            }
        }
        Ok(())
    }

    /// Pieces that are equal as functions are one piece, in its shortest spelling.
    fn piece(&mut self, expr: &Expr) -> Answer<usize> {
        let canonical = self.question.lower(expr)?;
        let Some(at) = self.pieces.iter().position(|piece| piece.canonical == canonical) else {
            self.pieces.push(EquationPiece { expr: expr.clone(), canonical, value: None });
            return Ok(self.pieces.len() - 1);
        };
        if expr.node_count() < self.pieces[at].expr.node_count() {
            self.pieces[at].expr = expr.clone();
            self.pieces[at].value.clone().map(|value| self.learn(at, value)).transpose()?;
        }
        Ok(at)
    }

    fn value_of(&mut self, expr: &Expr) -> Answer<Option<Expr>> {
        if !expr.has_dims() {
            return Ok(Some(expr.clone()));
        }
        let canonical = self.question.lower(expr)?;
        if let Some(Ok(constant)) = canonical.as_constant().map(i64::try_from) {
            return Ok(Some(Expr::Const(constant)));
        }
        self.prover.budget.spend(self.pieces.len())?;
        let known = self
            .pieces
            .iter()
            .find(|piece| piece.canonical == canonical)
            .and_then(|piece| piece.value.clone());
        let (None, Expr::Binary(node)) = (&known, expr) else { return Ok(known) };
        let Some(lhs) = self.value_of(&node.lhs)? else { return Ok(None) };
        Ok(self.value_of(&node.rhs)?.map(|rhs| Expr::binary(node.op, lhs, rhs)).transpose()?)
    }

    fn substitute_known(&mut self) -> Answer<()> {
        for mut equation in std::mem::take(&mut self.equations) {
            for (piece, coefficient) in std::mem::take(&mut equation.pieces) {
                match self.value_of(&self.pieces[piece].expr.clone())? {
                    Some(value) => equation.value = equation.value.minus(value.times(coefficient)?)?,
                    None => equation.pieces.push((piece, coefficient)),
                }
            }
            if !equation.pieces.is_empty() {
                self.equations.push(equation);
            }
        }
        Ok(())
    }

    fn solve_lone_piece(&mut self) -> Answer<bool> {
        let Some(at) = self.equations.iter().position(|equation| equation.pieces.len() == 1) else {
            return Ok(false);
        };
        let Equation { pieces, value } = self.equations.remove(at);
        let (piece, coefficient) = pieces[0];
        self.learn(
            piece,
            value.times(coefficient.signum())?.floordiv(coefficient.checked_abs().ok_or(Error::Overflow)?)?,
        )?;
        Ok(true)
    }

    fn learn(&mut self, piece: usize, value: Expr) -> Answer<()> {
        self.pieces[piece].value = Some(value.clone());
        let Expr::Binary(node) = self.pieces[piece].expr.clone() else { return Ok(()) };
        let (a, b) = (&node.lhs, &node.rhs);
        // Each side is gathered apart, or folding would cancel them against each other.
        let (own, other, factor, value) = match node.op {
            Op::FloorDiv => (a.clone(), a.modulo(b)?, -1, value.times(b)?),
            Op::CeilDiv => (a.clone(), a.negated()?.modulo(b)?, 1, value.times(b)?),
            Op::Mod => (a.clone(), a.floordiv(b)?.times(b)?, -1, value),
            Op::Mul if !b.has_dims() => (a.clone(), Expr::Const(0), 1, value.floordiv(b)?),
            _ => return Ok(()),
        };
        let mut equation = Equation::of_value(value);
        self.gather(&own, 1, &mut equation)?;
        self.gather(&other, factor, &mut equation)?;
        self.equations.push(equation);
        Ok(())
    }

    /// From `xor(a, b)` and one operand follows the other.
    fn undo_xor(&mut self) -> Answer<bool> {
        for at in 0..self.pieces.len() {
            let Some((a, b, value)) = self.open_xor(at) else { continue };
            let (unknown, known) = match (self.value_of(&a)?, self.value_of(&b)?) {
                (None, Some(known)) => (a, known),
                (Some(known), None) => (b, known),
                _ => continue,
            };
            let value = Expr::binary(Op::Xor, value, known)?;
            self.undone.push(at);
            self.equate(&unknown, value)?;
            return Ok(true);
        }
        Ok(false)
    }

    /// The operands and the value of an `xor` piece that has not yet given its equation.
    fn open_xor(&self, at: usize) -> Option<(Expr, Expr, Expr)> {
        let (a, b) = self.pieces[at].expr.as_op(Op::Xor).filter(|_| !self.undone.contains(&at))?;
        Some((a.clone(), b.clone(), self.pieces[at].value.clone()?))
    }

    /// A swizzle computes its mask from bits that it leaves alone, so the mask can be told from the `xor` itself.
    fn undo_swizzle(&mut self) -> Answer<bool> {
        for at in 0..self.pieces.len() {
            let Some((a, b, value)) = self.open_xor(at) else { continue };
            for (kept, mask) in [(&a, &b), (&b, &a)] {
                if let Some(mask) = guess_mask(&self.question, kept, mask, &value)? {
                    self.undone.push(at);
                    self.equate(kept, Expr::binary(Op::Xor, value, mask)?)?;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// One step of Gaussian elimination. Each equation's lowest piece is its pivot.
    fn eliminate(&mut self) -> Answer<bool> {
        for (first, second) in (0..self.equations.len()).tuple_combinations() {
            let pivot = |at: usize| self.equations[at].pieces.iter().min().copied();
            let Some(((piece, a), (other, b))) = pivot(first).zip(pivot(second)) else { continue };
            if piece == other {
                let gcd =
                    i64::try_from(a.unsigned_abs().gcd(&b.unsigned_abs())).map_err(|_| Error::Overflow)?;
                let scaled = Equation::of_value(Expr::Const(0)).plus(&self.equations[second], a / gcd)?;
                self.equations[second] = scaled.plus(&self.equations[first], (b / gcd).saturating_neg())?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives an open piece its value at the point: one that can rise no further, or else the narrowest.
    fn choose(&mut self, point: &Point) -> Answer<bool> {
        let in_equations = self.equations.iter().flat_map(|equation| &equation.pieces).map(|(at, _)| *at);
        let open = in_equations.chain((0..self.map.dims()).filter(|dim| self.pieces[*dim].value.is_none()));
        let choices = open.filter_map(|at| {
            let range = self.question.terms.range(&self.pieces[at].canonical);
            let value = self.pieces[at].expr.evaluate(point).ok()?;
            Some((
                range.high != Some(value),
                range.size().unwrap_or(u128::MAX),
                at,
                i64::try_from(value).ok()?,
            ))
        });
        let Some((_, _, at, value)) = choices.min() else { return Ok(false) };
        self.learn(at, Expr::Const(value))?;
        Ok(true)
    }
}

/// A dim for each result, named after it where the result is a dim.
pub fn inverse_space(map: &Map) -> Answer<Space> {
    let own = |result: &Expr| result.as_dim().map_or("", |dim| map.space().own_name(dim));
    let names = map.results().iter().map(own).collect_vec();
    Ok(Space::named(&names, &map.space().own_symbol_names())?)
}
