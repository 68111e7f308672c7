//! The one exact procedure: has this system of linear inequalities an integer point?
//!
//! It follows Lenstra (1983). A *row* bounds a linear combination of the variables. A *slice* is what is left of the
//! system when one variable is given a value.
//!
//! 1. Equalities are solved over the integers, and each removes a variable (`lattice`).
//! 2. The simplex looks for a rational point. If there is none, or it is an integer point, that is the answer.
//! 3. Rows that are unbounded on the polyhedron can all be made as large as one likes at once, along a ray that leaves
//!    the other rows alone. So only the bounded rows decide, and a point that is found is moved along that ray.
//! 4. Basis reduction makes the last variable a direction in which the polytope is thin, and the simplex runs again.
//! 5. If its point is still no integer, the search tries each slice of that variable, from the middle outwards. Where
//!    there are more than three, it first narrows every row and reduces once more.
//!
//! For `3 <= 1000x - 999y <= 5, 0 <= x <= 10^9`, slicing along `x` could take 10^9 tries. With `x = v + 999t` and
//! `y = v + 1000t` the first row is `3 <= v <= 5`, so there are three slices at most, and `v = 3, t = 0` is the point `(3, 3)`.

mod int;
mod lattice;
mod simplex;

pub use int::Int;
use lattice::Lattice;
use simplex::Simplex;

use super::budget::{Answer, Budget, Unknown, with_stack};

/// `low <= coefficients . x <= high`.
#[derive(Clone, Debug)]
pub struct Row {
    pub coefficients: Vec<Int>,
    pub low: Option<Int>,
    pub high: Option<Int>,
}

impl Row {
    fn width(&self) -> Option<Int> {
        Some(self.high.as_ref()? - self.low.as_ref()?)
    }

    fn is_equality(&self) -> bool {
        self.low.is_some() && self.low == self.high
    }

    fn is_void(&self) -> bool {
        self.width().is_some_and(|width| width.is_negative())
    }

    fn narrow(&mut self, low: Option<Int>, high: Option<Int>) {
        self.low = self.low.take().into_iter().chain(low).max();
        self.high = self.high.take().into_iter().chain(high).min();
    }

    fn divide(&mut self, divisor: &Int) {
        for entry in self.coefficients.iter_mut().filter(|entry| !entry.is_zero()) {
            *entry = entry.div_floor(divisor);
        }
        if divisor.is_negative() {
            std::mem::swap(&mut self.low, &mut self.high);
        }
        self.low = self.low.as_ref().map(|low| low.div_ceil(divisor));
        self.high = self.high.as_ref().map(|high| high.div_floor(divisor));
    }
}

/// More variables than this would spend any budget.
const MOST_COLUMNS: usize = 400;

pub fn integer_point(columns: usize, rows: Vec<Row>, budget: &Budget) -> Answer<Option<Vec<Int>>> {
    if columns > MOST_COLUMNS {
        return Err(Unknown::Budget);
    }
    let mut lattice = Lattice::new(columns, rows);
    if !lattice.solve_equalities(budget)? {
        return Ok(None);
    }
    let Some(mut simplex) = Simplex::feasible(lattice.columns, &lattice.rows, budget)? else {
        return Ok(None);
    };
    if let Some(point) = simplex.integer_point() {
        return Ok(Some(lattice.original_point(&point)));
    }
    let mut rows = std::mem::take(&mut lattice.rows);
    for (index, row) in rows.iter_mut().enumerate().filter(|(_, row)| row.width().is_none()) {
        let greatest = row.high.is_none();
        let missing = if greatest { &mut row.high } else { &mut row.low };
        *missing = simplex.extreme(lattice.columns + index, greatest)?;
    }
    let bounded = rows.iter().filter(|row| row.width().is_some()).cloned().collect();
    let mut polytope = Lattice::new(lattice.columns, bounded);
    polytope.drop_free_directions(budget)?;
    let Some(point) = search(polytope, false, budget)? else { return Ok(None) };
    Ok(Some(lattice.original_point(&moved_inside(point, &rows, budget)?)))
}

/// A bound on `objective . x` over the rational points. The outer `None` says that there are none.
pub fn rational_maximum(
    mut rows: Vec<Row>,
    objective: Vec<Int>,
    budget: &Budget,
) -> Answer<Option<Option<Int>>> {
    if !normalize(&mut rows, budget)? {
        return Ok(None);
    }
    let (columns, last) = (objective.len(), rows.len());
    rows.push(Row { coefficients: objective, low: None, high: None });
    Simplex::feasible(columns, &rows, budget)?
        .map(|mut simplex| simplex.extreme(columns + last, true))
        .transpose()
}

/// Tries the slices of a system whose rows are bounded on both sides, and whose columns are independent. `is_tight`
/// says that each row already has the narrowest bounds that the others allow.
fn search(mut lattice: Lattice, is_tight: bool, budget: &Budget) -> Answer<Option<Vec<Int>>> {
    if !lattice.solve_equalities(budget)? {
        return Ok(None);
    }
    lattice.reduce(budget)?;
    let Some(mut simplex) = Simplex::feasible(lattice.columns, &lattice.rows, budget)? else {
        return Ok(None);
    };
    if let Some(point) = simplex.integer_point() {
        return Ok(Some(lattice.original_point(&point)));
    }
    let last = lattice.columns - 1;
    let (Some(low), Some(high)) = (simplex.extreme(last, false)?, simplex.extreme(last, true)?) else {
        return Err(Unknown::Budget);
    };
    if !is_tight && &high - &low > Int::Small(2) {
        // The reduction is only as good as the rows' widths.
        for (index, row) in lattice.rows.iter_mut().enumerate() {
            row.narrow(simplex.extreme(last + 1 + index, false)?, simplex.extreme(last + 1 + index, true)?);
        }
        return search(lattice, true, budget);
    }
    for value in from_the_middle(low, high) {
        let mut slice = lattice.clone();
        slice.fix(last, &value);
        if let Some(point) = with_stack(|| search(slice, false, budget))? {
            return Ok(Some(point));
        }
    }
    Ok(None)
}

fn from_the_middle(low: Int, high: Int) -> impl Iterator<Item = Int> {
    let middle = (&low + &high).div_floor(&Int::Small(2));
    let offsets = (0..).map(|turn: i64| if turn % 2 == 0 { -turn / 2 } else { (turn + 1) / 2 });
    offsets
        .map(move |offset| &middle + &Int::Small(offset))
        .take_while(move |value| low <= *value && *value <= high)
}

/// Moves a point that satisfies the bounded rows until it satisfies the others too.
fn moved_inside(point: Vec<Int>, rows: &[Row], budget: &Budget) -> Answer<Vec<Int>> {
    let shortfall = |row: &Row| match (&row.low, &row.high) {
        (Some(low), None) => low - &Int::dot(&row.coefficients, &point),
        (None, Some(high)) => &Int::dot(&row.coefficients, &point) - high,
        _ => Int::ZERO,
    };
    if rows.iter().all(|row| shortfall(row) <= Int::ZERO) {
        return Ok(point);
    }
    let direction = |row: &Row| Row {
        coefficients: row.coefficients.clone(),
        low: row.low.as_ref().map(|_| Int::Small(row.high.is_none().into())),
        high: row.high.as_ref().map(|_| Int::Small(-i64::from(row.low.is_none()))),
    };
    let cone: Vec<Row> = rows.iter().map(direction).collect();
    let ray = Simplex::feasible(point.len(), &cone, budget)?.ok_or(Unknown::Budget)?.scaled_point();
    let open = rows.iter().filter(|row| row.width().is_none());
    let distance = open.map(|row| shortfall(row).div_ceil(&Int::dot(&row.coefficients, &ray).abs())).max();
    let distance = distance.unwrap_or(Int::ZERO);
    Ok(point.iter().zip(&ray).map(|(start, step)| start + &(step * &distance)).collect())
}

/// Divides each row by its gcd, merges parallel rows and drops trivial ones. False if a row cannot hold.
fn normalize(rows: &mut Vec<Row>, budget: &Budget) -> Answer<bool> {
    // Each with its first column that is not 0, which tells most rows apart at a glance.
    let mut kept: Vec<(usize, Row)> = Vec::with_capacity(rows.len());
    for mut row in rows.drain(..) {
        budget.spend(row.coefficients.len() + kept.len() / 2 + 2)?;
        let Some(leading) = row.coefficients.iter().position(|entry| !entry.is_zero()) else {
            row.narrow(Some(Int::ZERO), Some(Int::ZERO));
            if row.is_void() {
                return Ok(false);
            }
            continue;
        };
        let gcd = Int::gcd_of(&row.coefficients[leading..]);
        let divisor = if row.coefficients[leading].is_negative() { -&gcd } else { gcd };
        if !divisor.is_one() {
            row.divide(&divisor);
        }
        let is_parallel = |(first, other): &(usize, Row)| {
            *first == leading && other.coefficients[leading..] == row.coefficients[leading..]
        };
        match kept.iter().position(is_parallel) {
            Some(parallel) => kept[parallel].1.narrow(row.low, row.high),
            None if row.low.is_some() || row.high.is_some() => kept.push((leading, row)),
            None => {}
        }
    }
    rows.extend(kept.into_iter().map(|(_, row)| row));
    Ok(!rows.iter().any(Row::is_void))
}
