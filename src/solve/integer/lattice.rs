//! A system under changes of variables that keep its integer points: solving equalities, and reducing the basis.
//!
//! A *column* holds one variable's coefficients in all rows. Subtracting a whole multiple of one column from another, or
//! swapping two, only renames the integer points. `originals` records the changes, to translate a point back.
//!
//! An equality is solved by Euclid's algorithm on its coefficients. In `3 * x + 5 * y = 1`, put `x = u - 2 * y`, which
//! gives `3 * u - y = 1`, and then `y = v + 3 * u`, which gives `v = -1`. So `v` is fixed and removed, and `u` is free:
//! `x = 2 - 5 * u`, `y = 3 * u - 1`.
//!
//! *Reduction* (LLL) uses the same steps to make the columns short and nearly orthogonal, with each row measured against
//! its own width. For `3 <= 1000 * x - 999 * y <= 5` and `0 <= x <= 10^9` it arrives at `v = 1000 * x - 999 * y` as the
//! last variable, which takes three values where `x` and `y` take a billion.

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{Int, Row, normalize};
use crate::solve::budget::{Answer, Budget};

#[derive(Clone)]
pub struct Lattice {
    pub columns: usize,
    pub rows: Vec<Row>,
    /// Each variable of the first system, as coefficients on the present ones and an offset.
    originals: Vec<(Vec<Int>, Int)>,
}

impl Lattice {
    pub fn new(columns: usize, rows: Vec<Row>) -> Lattice {
        let unit = |one: usize| (0..columns).map(|at| if at == one { Int::ONE } else { Int::ZERO }).collect();
        Lattice { columns, rows, originals: (0..columns).map(|column| (unit(column), Int::ZERO)).collect() }
    }

    pub fn original_point(&self, point: &[Int]) -> Vec<Int> {
        self.originals.iter().map(|(coefficients, offset)| offset + &Int::dot(coefficients, point)).collect()
    }

    fn all_coefficients(&mut self) -> impl Iterator<Item = &mut Vec<Int>> {
        self.rows
            .iter_mut()
            .map(|row| &mut row.coefficients)
            .chain(self.originals.iter_mut().map(|(row, _)| row))
    }

    fn subtract_column(&mut self, target: usize, source: usize, times: &Int, budget: &Budget) -> Answer<()> {
        let mut steps = 0;
        for coefficients in self.all_coefficients() {
            if !coefficients[source].is_zero() {
                coefficients[target] = &coefficients[target] - &(times * &coefficients[source]);
            }
            steps += coefficients[target].weight();
        }
        budget.spend(steps)
    }

    fn swap_columns(&mut self, a: usize, b: usize) {
        self.all_coefficients().for_each(|coefficients| coefficients.swap(a, b));
    }

    /// Gives a variable its value and removes it.
    pub fn fix(&mut self, column: usize, value: &Int) {
        for row in &mut self.rows {
            let amount = &row.coefficients.remove(column) * value;
            if !amount.is_zero() {
                row.low.iter_mut().chain(&mut row.high).for_each(|bound| *bound = &*bound - &amount);
            }
        }
        for (coefficients, offset) in &mut self.originals {
            *offset = &*offset + &(&coefficients.remove(column) * value);
        }
        self.columns -= 1;
    }

    /// Runs Euclid's algorithm on the columns from `first` on, until one of them is left in the row.
    fn isolate(&mut self, row: usize, first: usize, budget: &Budget) -> Answer<Option<usize>> {
        loop {
            let entries = self.rows[row].coefficients.clone();
            let used = || (first..entries.len()).filter(|column| !entries[*column].is_zero());
            let Some(least) = used().min_by_key(|column| entries[*column].abs()) else { return Ok(None) };
            if used().count() == 1 {
                return Ok(Some(least));
            }
            for column in used().filter(|column| *column != least) {
                self.subtract_column(column, least, &entries[column].div_nearest(&entries[least]), budget)?;
            }
        }
    }

    /// Leaves normalized rows and no equality. False if that shows that there is no point.
    pub fn solve_equalities(&mut self, budget: &Budget) -> Answer<bool> {
        while normalize(&mut self.rows, budget)? {
            let Some(row) = self.rows.iter().position(Row::is_equality) else { return Ok(true) };
            // A normalized row has gcd 1, so the last coefficient is 1 or -1.
            if let (Some(column), Some(value)) = (self.isolate(row, 0, budget)?, self.rows[row].low.clone()) {
                self.fix(column, &(&value * &self.rows[row].coefficients[column]));
            }
        }
        Ok(false)
    }

    /// Removes the directions along which no row changes, so that the columns are independent.
    pub fn drop_free_directions(&mut self, budget: &Budget) -> Answer<()> {
        let mut rank = 0;
        for row in 0..self.rows.len() {
            if let Some(column) = self.isolate(row, rank, budget)? {
                self.swap_columns(rank, column);
                rank += 1;
            }
        }
        self.all_coefficients().for_each(|coefficients| coefficients.truncate(rank));
        self.columns = rank;
        Ok(())
    }

    /// LLL on the columns, with each row scaled to a width of 1. The last variable then takes few values.
    ///
    /// Floating point only chooses the steps. They are applied exactly, so rounding can cost time, never truth.
    pub fn reduce(&mut self, budget: &Budget) -> Answer<()> {
        let scales: Vec<f64> =
            self.rows.iter().map(|row| row.width().map_or(0.0, |w| 1.0 / (w.to_f64() + 1.0))).collect();
        let mut orthogonal: Vec<(Vec<f64>, f64)> = Vec::new();
        for _ in 0..MOST_REDUCTION_STEPS * self.columns {
            let column = orthogonal.len();
            if column == self.columns {
                break;
            }
            budget.spend(self.rows.len() * (column + 2))?;
            let mut vector: Vec<f64> = self
                .rows
                .iter()
                .zip(&scales)
                .map(|(row, scale)| row.coefficients[column].to_f64() * scale)
                .collect();
            let (mut overlap, mut overhang, noise) = (0.0, None, dot(&vector, &vector) * 1e-24);
            for (earlier, (direction, norm)) in orthogonal.iter().enumerate() {
                overlap = dot(&vector, direction) / norm;
                vector.iter_mut().zip(direction).for_each(|(entry, along)| *entry -= overlap * along);
                if overlap.abs() > 0.51 && overlap * overlap * norm > noise {
                    overhang = Some((earlier, overlap));
                }
            }
            let norm = dot(&vector, &vector);
            if let Some((earlier, times)) = overhang {
                let Some(times) = nearest_integer(times) else { break };
                self.subtract_column(column, earlier, &times, budget)?;
            } else if orthogonal.last().is_some_and(|(_, before)| norm < (0.9 - overlap * overlap) * before) {
                self.swap_columns(column, column - 1);
                orthogonal.pop();
            } else {
                orthogonal.push((vector, norm));
            }
        }
        Ok(())
    }
}

/// For each column. Rounding could otherwise make the reduction go round for ever.
const MOST_REDUCTION_STEPS: usize = 500;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn nearest_integer(value: f64) -> Option<Int> {
    let value = value.round();
    i64::from_f64(value).map(Int::Small).or_else(|| BigInt::from_f64(value).map(Int::from))
}
