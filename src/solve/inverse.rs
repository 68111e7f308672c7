//! A closed form for the inverse, found by peeling equations and then proved.
//!
//! Each result is an equation `sum of pieces = y`, where a piece is a dim or a subexpression that is no sum.
//! From `4 * a + b = y` with `b` in `0..4` follow `a = y floordiv 4` and `b = y mod 4`. A piece that becomes
//! known brings its own equation: `x floordiv 4 = a` says that `x - x mod 4 = 4 * a`.

use itertools::Itertools;
use num_integer::Integer;

use super::bits::guess_mask;
use super::budget::{Answer, FULL_BUDGET, Unknown};
use super::canonical::Linear;
use super::prover::Prover;
use super::question::{Question, defined_domain};
use super::search::first_found;
use crate::affine::{Constraint, Error, Expr, Map, Op, Point, Range, Set, Space};

const MOST_STEPS_FOR_A_DIM: usize = 64;

impl Prover<'_> {
    pub fn inverse(&self, map: &Map) -> Answer<Option<Map>> {
        if let Some(swizzle) = self.swizzle(map)? {
            return swizzle.matrix.is_injective().then(|| swizzle.inverse(inverse_space(map)?)).transpose();
        }
        if !self.is_injective(map)? {
            return Ok(None);
        }
        let inverse = self.left_inverse(map)?;
        let space = inverse.space().clone();
        let hull = match self.budget.attempt(FULL_BUDGET / 10, || self.bounds(map))? {
            Some(Some(shape)) => Set::of_shape(space, &shape)?,
            Some(None) => return Ok(Some(inverse.on_shape(&vec![Range::new(0, 0); space.dims()])?)),
            None => Set::universe(space),
        };
        let hull =
            hull.and(defined_domain(map)?.constraints().iter().filter(|c| !c.expr.has_dims()).cloned())?;
        let simplest = self.simplify(&self.in_digits(&inverse.on_set(&hull)?)?);
        let is_onto = self.holds(|| Ok(self.has_as_many_points(map, &hull)? == Some(true)))?;
        let image = if is_onto {
            hull
        } else {
            self.simplify_domain(&hull.intersect(&image_through(map, &simplest)?)?)
        };
        Ok(Some(Map::on_domain(image, simplest.results().to_vec())?))
    }

    fn has_as_many_points(&self, map: &Map, hull: &Set) -> Answer<Option<bool>> {
        if map.symbols() > 0 {
            return Ok(None);
        }
        Ok(self.count(map.domain())?.zip(self.count(hull)?).map(|(points, images)| points == images))
    }

    /// A map that is proved to undo this one, and so proves it injective.
    pub fn left_inverse(&self, map: &Map) -> Answer<Map> {
        let identity = map.with_results((0..map.dims()).map(Expr::dim).collect())?;
        let domain = defined_domain(map)?;
        let undoes = |guess: &Map| {
            let after = |expr: &Expr| expr.substitute(map.results(), &[]);
            let is_defined =
                defined_domain(guess)?.constraints().iter().map(|c| c.rewritten(after)).try_collect()?;
            let round_trip =
                Map::on_domain(domain.clone(), guess.results().iter().map(after).try_collect()?)?;
            Ok::<_, Unknown>(
                self.is_subset(&domain, &Set::new(map.space().clone(), is_defined)?)?
                    && self.equal(&round_trip, &identity)?,
            )
        };
        let peeled = |map: &Map| Peeler::new(self, map)?.solve(None);
        let by_bits = || self.bit_layout(map)?.ok_or(Unknown::NoClosedForm)?.inverse(inverse_space(map)?);
        let guesses: [&dyn Fn() -> Answer<Map>; 4] = [
            &|| peeled(map),
            &|| Ok(by_bits()?.without_domain()),
            &|| peeled(&self.in_digits(map)?),
            // Swizzles are mostly their own inverses.
            &|| {
                (map.dims() == map.results().len()).then(|| map.without_domain()).ok_or(Unknown::NoClosedForm)
            },
        ];
        let proved = guesses.iter().map(|guess| match guess() {
            Err(Unknown::NoClosedForm) => Ok(None),
            guess => guess.and_then(|guess| Ok(undoes(&guess)?.then_some(guess))),
        });
        first_found(proved)?.ok_or(Unknown::NoClosedForm)
    }

    /// A map that may give a point for each image near that of `near`. Nothing is proved of it.
    pub fn guess_inverse(&self, map: &Map, near: &Point) -> Answer<Map> {
        Peeler::new(self, map)?.solve(Some(near))
    }
}

/// A dim for each result, named after it where the result is a dim.
fn inverse_space(map: &Map) -> Answer<Space> {
    let own = |result: &Expr| result.as_dim().map_or("", |dim| map.space().own_name(dim));
    let names = map.results().iter().map(own).collect_vec();
    Ok(Space::named(&names, &map.space().own_symbol_names())?)
}

/// The points that `guess` takes into the domain, and that the map then takes back to themselves.
pub fn image_through(map: &Map, guess: &Map) -> Answer<Set> {
    let back = |expr: &Expr| expr.substitute(guess.results(), &[]);
    let is_inside = map.domain().constraints().iter().map(|constraint| constraint.rewritten(back));
    let returns =
        map.results().iter().enumerate().map(|(at, result)| Constraint::equal(&back(result)?, Expr::dim(at)));
    Ok(Set::universe(guess.space().clone()).and(is_inside.chain(returns).try_collect::<_, Vec<_>, _>()?)?)
}

struct Piece {
    /// Over the map's dims.
    expr: Expr,
    canonical: Linear,
    /// Over the inverse's dims.
    value: Option<Expr>,
}

/// The pieces, with their coefficients, add up to the value.
#[derive(Clone)]
struct Equation {
    pieces: Vec<(usize, i64)>,
    value: Expr,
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

    fn plus(mut self, other: &Equation, factor: i64) -> Answer<Equation> {
        for (piece, coefficient) in &other.pieces {
            self.add(*piece, coefficient.checked_mul(factor).ok_or(Error::Overflow)?)?;
        }
        Ok(Equation { value: self.value.plus(other.value.times(factor)?)?, ..self })
    }

    fn of_value(value: Expr) -> Equation {
        Equation { pieces: Vec::new(), value }
    }
}

struct Peeler<'a> {
    prover: &'a Prover<'a>,
    map: &'a Map,
    question: Question<'a>,
    /// The dims come first.
    pieces: Vec<Piece>,
    equations: Vec<Equation>,
    /// The `xor` pieces that have given their equation.
    undone: Vec<usize>,
}

impl<'a> Peeler<'a> {
    fn new(prover: &'a Prover<'a>, map: &'a Map) -> Answer<Peeler<'a>> {
        let question = prover.about_map(map)?;
        let dim = |at: usize| Piece {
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

    fn solve(mut self, near: Option<&Point>) -> Answer<Map> {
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

    fn gather(&mut self, expr: &Expr, factor: i64, equation: &mut Equation) -> Answer<()> {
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
            self.pieces.push(Piece { expr: expr.clone(), canonical, value: None });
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

    /// Splits an equation into a high and a low digit.
    fn peel(&mut self) -> Answer<bool> {
        for at in 0..self.equations.len() {
            let equation = self.equations[at].clone();
            let digits = match self.constant_digits(&equation)? {
                Some(digits) => Some(digits),
                None => self.symbolic_digits(&equation)?,
            };
            if let Some(digits) = digits {
                self.equations.splice(at..=at, digits);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn constant_digits(&self, equation: &Equation) -> Answer<Option<[Equation; 2]>> {
        let sizes =
            equation.pieces.iter().filter_map(|(_, coefficient)| coefficient.checked_abs()).sorted().rev();
        let shared = sizes.clone().scan(0, |gcd, size| {
            *gcd = size.gcd(gcd);
            Some(*gcd)
        });
        let bases = shared.chain(sizes).filter(|base| *base > 1).unique().collect_vec();
        let residues: [fn(i64, i64) -> i64; 3] = [
            |k, base| if k % base == 0 { 0 } else { k },
            i64::rem_euclid,
            |k, base| k % base - k % base / (base / 2 + 1) * base,
        ];
        for (residue, &base) in residues.into_iter().cartesian_product(&bases) {
            if let Some(digits) = self.digits(equation, base, residue)? {
                return Ok(Some(digits));
            }
        }
        // `3 * a + 8 * b = y` with `a` in `0..8` gives `a = 3 * y mod 8`.
        for &base in &bases {
            let mut left = equation.pieces.iter().filter(|(_, coefficient)| coefficient % base != 0);
            let (Some((_, coefficient)), None) = (left.next(), left.next()) else { continue };
            let inverse = coefficient.rem_euclid(base).extended_gcd(&base).x;
            let scaled = Equation::of_value(Expr::Const(0)).plus(equation, inverse)?;
            if let Some([_, low]) = self.digits(&scaled, base, i64::rem_euclid)? {
                return Ok(Some([low, equation.clone()]));
            }
        }
        Ok(None)
    }

    /// The high digit and the low one, if the residues of the coefficients span fewer values than the base.
    fn digits(
        &self,
        equation: &Equation,
        base: i64,
        residue: fn(i64, i64) -> i64,
    ) -> Answer<Option<[Equation; 2]>> {
        let with = |coefficient: &dyn Fn(i64) -> i64| {
            equation
                .pieces
                .iter()
                .map(|(piece, k)| (*piece, coefficient(*k)))
                .filter(|(_, k)| *k != 0)
                .collect_vec()
        };
        let (low, high) = (with(&|k| residue(k, base)), with(&|k| k.saturating_sub(residue(k, base)) / base));
        let sum = low
            .iter()
            .try_fold(Linear::default(), |sum, (at, k)| sum.plus(&self.pieces[*at].canonical, (*k).into()))?;
        let range = self.question.terms.range(&sum);
        let fits = range.size().is_some_and(|size| size <= base.unsigned_abs().into());
        let Some(least) = range.low.filter(|_| fits && !low.is_empty() && !high.is_empty()) else {
            return Ok(None);
        };
        let least = i64::try_from(least).map_err(|_| Unknown::TooLarge)?;
        let shifted = equation.value.minus(least)?;
        Ok(Some([
            Equation { pieces: high, value: shifted.floordiv(base)? },
            Equation { pieces: low, value: shifted.modulo(base)?.plus(least)? },
        ]))
    }

    /// From `i * n + j = y` with `j` in `0..n`.
    fn symbolic_digits(&mut self, equation: &Equation) -> Answer<Option<[Equation; 2]>> {
        let terms = equation.pieces.iter().map(|(at, k)| (self.pieces[*at].expr.clone(), *k)).collect_vec();
        let bases =
            terms.iter().flat_map(|(term, _)| factors(term)).filter(|factor| !factor.has_dims()).unique();
        for base in bases {
            let (mut high, mut low) = (Expr::Const(0), Expr::Const(0));
            for (term, coefficient) in &terms {
                let mut factors = factors(term);
                let side = if factors.contains(&base) { &mut high } else { &mut low };
                if let Some(at) = factors.iter().position(|factor| *factor == base) {
                    factors.remove(at);
                }
                *side = side
                    .plus(factors.into_iter().try_fold(Expr::Const(*coefficient), |all, f| all.times(f))?)?;
            }
            let fits = Set::new(
                self.map.space().clone(),
                vec![Constraint::at_least(&low, 0)?, Constraint::less(&low, base)?],
            )?;
            if low.has_dims() && self.prover.holds(|| self.prover.is_subset(self.map.domain(), &fits))? {
                let mut digits =
                    [equation.value.floordiv(base)?, equation.value.modulo(base)?].map(Equation::of_value);
                self.gather(&high, 1, &mut digits[0])?;
                self.gather(&low, 1, &mut digits[1])?;
                return Ok(Some(digits));
            }
        }
        Ok(None)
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

fn factors(expr: &Expr) -> Vec<&Expr> {
    expr.as_op(Op::Mul).map_or_else(|| vec![expr], |(a, b)| [factors(a), factors(b)].concat())
}
