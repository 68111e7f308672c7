//! Exact linear programming: has a system of rows a rational point, and how far can a variable go?
//!
//! The *variables* are the system's columns, which are free, and then one for each row, with that row's bounds. The
//! *tableau* writes some of them, the *basis*, in terms of the others. A variable outside the basis always has an integer
//! value: 0 at first, and later one of its bounds. A *pivot* swaps a variable of the basis with one outside it.
//!
//! Take the rows `r = x + y` with `r >= 3`, and `s = x - y` with `s <= 0`.
//!
//! 1. `x = y = 0` gives `r = 0`, which is too low. Raising `x` would help, so `r` and `x` swap and `r` is set to 3. The
//!    tableau is now `x = r - y` and `s = r - 2 * y`.
//! 2. That gives `s = 3`, which is too high. `r` is at its bound and cannot fall, but `y` can rise. So `s` and `y` swap and
//!    `s` is set to 0: `2 * x = r + s` and `2 * y = r - s`.
//! 3. Every bound holds, at `x = y = 3/2`. If `y` had had no room in step 2, there would have been no point.
//!
//! To find an extreme, a variable outside the basis moves the wanted way until some variable meets a bound, and those two
//! swap. Every choice takes the lowest-numbered candidate. That is Bland's rule, with which the pivots cannot cycle.

use super::{Int, Row};
use crate::solve::budget::{Answer, Budget};

/// `denominator * variable = coefficients . (the variables outside the basis)`, which comes to `numerator`.
struct Basic {
    variable: usize,
    denominator: Int,
    coefficients: Vec<Int>,
    numerator: Int,
}

impl Basic {
    fn reduce(&mut self) {
        let gcd = Int::gcd_of(std::iter::once(&self.denominator).chain(&self.coefficients));
        if !gcd.is_one() {
            let entries = self.coefficients.iter_mut().chain([&mut self.denominator]);
            for entry in entries.filter(|entry| !entry.is_zero()) {
                *entry = entry.div_floor(&gcd);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum TableauPlace {
    Basic(usize),
    Outside(usize),
}

/// A tableau whose current point satisfies every row.
pub struct Simplex<'a> {
    budget: &'a Budget,
    bounds: Vec<[Option<Int>; 2]>,
    places: Vec<TableauPlace>,
    basis: Vec<Basic>,
    outside: Vec<usize>,
    values: Vec<Int>,
}

impl<'a> Simplex<'a> {
    /// `None` if no rational point satisfies the rows.
    pub fn feasible(columns: usize, rows: &[Row], budget: &'a Budget) -> Answer<Option<Simplex<'a>>> {
        budget.spend(rows.len() * columns + 20)?;
        let basic = |(i, row): (usize, &Row)| Basic {
            variable: columns + i,
            denominator: Int::ONE,
            coefficients: row.coefficients.clone(),
            numerator: Int::ZERO,
        };
        let row_bounds = rows.iter().map(|row| [row.low.clone(), row.high.clone()]);
        let mut simplex = Simplex {
            budget,
            bounds: std::iter::repeat_n([None, None], columns).chain(row_bounds).collect(),
            places: (0..columns)
                .map(TableauPlace::Outside)
                .chain((0..rows.len()).map(TableauPlace::Basic))
                .collect(),
            basis: rows.iter().enumerate().map(basic).collect(),
            outside: (0..columns).collect(),
            values: vec![Int::ZERO; columns],
        };
        while let Some((row, upwards, bound)) = simplex.violation() {
            let Some((column, _)) = simplex.mover(row, upwards) else { return Ok(None) };
            simplex.pivot(row, column, bound)?;
        }
        Ok(Some(simplex))
    }

    /// The first basic variable out of bounds, whether it has to rise, and the bound that it misses.
    fn violation(&self) -> Option<(usize, bool, Int)> {
        let violations =
            self.basis.iter().enumerate().filter_map(|(row, basic)| match &self.bounds[basic.variable] {
                [Some(low), _] if basic.numerator < low * &basic.denominator => Some((row, true, low)),
                [_, Some(high)] if basic.numerator > high * &basic.denominator => Some((row, false, high)),
                _ => None,
            });
        violations
            .min_by_key(|(row, ..)| self.basis[*row].variable)
            .map(|(row, up, bound)| (row, up, bound.clone()))
    }

    /// The first column that has room to move a row the wanted way, and whether it rises to do so.
    fn mover(&self, row: usize, upwards: bool) -> Option<(usize, bool)> {
        let columns = self.basis[row].coefficients.iter().enumerate().filter(|(_, entry)| !entry.is_zero());
        columns
            .map(|(column, entry)| (column, entry.is_negative() != upwards))
            .filter(|(column, rises)| self.has_room(*column, *rises))
            .min_by_key(|(column, _)| self.outside[*column])
    }

    fn bound(&self, variable: usize, upper: bool) -> Option<&Int> {
        self.bounds[variable][usize::from(upper)].as_ref()
    }

    fn has_room(&self, column: usize, rises: bool) -> bool {
        self.bound(self.outside[column], rises) != Some(&self.values[column])
    }

    /// Swaps a basic variable, which then has `value`, with the variable of a column.
    fn pivot(&mut self, row: usize, column: usize, value: Int) -> Answer<()> {
        let pivot = &mut self.basis[row];
        pivot.denominator = -&pivot.denominator;
        std::mem::swap(&mut pivot.denominator, &mut pivot.coefficients[column]);
        if pivot.denominator.is_negative() {
            pivot.denominator = -&pivot.denominator;
        } else {
            pivot.coefficients.iter_mut().for_each(|entry| *entry = -&*entry);
        }
        std::mem::swap(&mut pivot.variable, &mut self.outside[column]);
        self.places[pivot.variable] = TableauPlace::Basic(row);
        self.places[self.outside[column]] = TableauPlace::Outside(column);
        self.values[column] = value;
        pivot.numerator = Int::dot(&pivot.coefficients, &self.values);

        let (entering, scale) = (pivot.coefficients.clone(), pivot.denominator.clone());
        let mut steps = self.basis.len() + 10;
        for (_, basic) in self.basis.iter_mut().enumerate().filter(|(other, _)| *other != row) {
            let factor = std::mem::replace(&mut basic.coefficients[column], Int::ZERO);
            if factor.is_zero() {
                continue;
            }
            for (entry, added) in basic.coefficients.iter_mut().zip(&entering) {
                // Most entries are 0, and most scales 1.
                if !entry.is_zero() && !scale.is_one() {
                    *entry = &*entry * &scale;
                }
                if !added.is_zero() {
                    *entry = &*entry + &(&factor * added);
                }
                steps += entry.weight();
            }
            basic.denominator = &basic.denominator * &scale;
            basic.reduce();
            basic.numerator = Int::dot(&basic.coefficients, &self.values);
        }
        self.budget.spend(2 * steps)
    }

    /// The greatest or least value of a variable, rounded inwards; `None` if there is none.
    pub fn extreme(&mut self, variable: usize, greatest: bool) -> Answer<Option<Int>> {
        loop {
            let step = match self.places[variable] {
                TableauPlace::Basic(row) => self.mover(row, greatest),
                TableauPlace::Outside(column) => {
                    self.has_room(column, greatest).then_some((column, greatest))
                }
            };
            let Some((column, rises)) = step else {
                let (numerator, denominator) = self.value(variable);
                let round = if greatest { Int::div_floor } else { Int::div_ceil };
                return Ok(Some(round(&numerator, &denominator)));
            };
            match self.first_obstacle(column, rises) {
                None => return Ok(None),
                Some((TableauPlace::Basic(row), bound)) => self.pivot(row, column, bound)?,
                Some((TableauPlace::Outside(_), bound)) => self.move_to(column, bound)?,
            }
        }
    }

    /// The variable that first meets a bound as a column moves, with that bound.
    fn first_obstacle(&self, column: usize, rises: bool) -> Option<(TableauPlace, Int)> {
        let own = self.outside[column];
        let own_limit =
            self.bound(own, rises).map(|bound| ((bound - &self.values[column]).abs(), Int::ONE, own, bound));
        let limits =
            self.basis.iter().filter(|basic| !basic.coefficients[column].is_zero()).filter_map(|basic| {
                let rate = &basic.coefficients[column];
                let bound = self.bound(basic.variable, rate.is_negative() != rises)?;
                Some((
                    (&(bound * &basic.denominator) - &basic.numerator).abs(),
                    rate.abs(),
                    basic.variable,
                    bound,
                ))
            });
        let nearest =
            limits.chain(own_limit).min_by(|a, b| (&a.0 * &b.1).cmp(&(&b.0 * &a.1)).then(a.2.cmp(&b.2)));
        nearest.map(|(_, _, variable, bound)| (self.places[variable], bound.clone()))
    }

    fn move_to(&mut self, column: usize, value: Int) -> Answer<()> {
        let change = &value - &self.values[column];
        self.values[column] = value;
        for basic in &mut self.basis {
            basic.numerator = &basic.numerator + &(&basic.coefficients[column] * &change);
        }
        self.budget.spend(2 * self.basis.len())
    }

    /// As a numerator and a positive denominator.
    fn value(&self, variable: usize) -> (Int, Int) {
        match self.places[variable] {
            TableauPlace::Basic(row) => {
                (self.basis[row].numerator.clone(), self.basis[row].denominator.clone())
            }
            TableauPlace::Outside(column) => (self.values[column].clone(), Int::ONE),
        }
    }

    /// The least integer multiple of the current point.
    pub fn scaled_point(&self) -> Vec<Int> {
        let values: Vec<(Int, Int)> = (0..self.outside.len()).map(|variable| self.value(variable)).collect();
        let scale = values.iter().fold(Int::ONE, |scale, (numerator, denominator)| {
            &scale * &denominator.div_floor(&denominator.gcd(&(numerator * &scale)))
        });
        values.iter().map(|(numerator, denominator)| (numerator * &scale).div_floor(denominator)).collect()
    }

    pub fn integer_point(&self) -> Option<Vec<Int>> {
        let exact = |(numerator, denominator): (Int, Int)| {
            Some(numerator.div_floor(&denominator)).filter(|quotient| quotient * &denominator == numerator)
        };
        (0..self.outside.len()).map(|variable| exact(self.value(variable))).collect()
    }
}
