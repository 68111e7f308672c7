//! A swizzle: the shared-memory bank of each element, and how many rows of a column fall into one bank.

use itertools::{Itertools, iproduct};

use super::grid::{Grid, cell};
use super::svg::{Anchor, Canvas, LINE_HEIGHT};
use crate::affine::Expr;
use crate::solve::Solver;

/// The number of banks, and of threads in a warp.
const BANKS: i64 = 32;
const CELL_WIDTH: i64 = 20;

pub(super) fn draw(grid: &Grid, solver: &Solver, canvas: &mut Canvas) -> Result<(), String> {
    let extents = inner_extents(grid, solver)?;
    let (rows, columns) = (grid.rows.min(BANKS), grid.columns.min(BANKS));
    let bank_at = |(row, column)| Some((row, column, bank(&grid.value(row, column)?, &extents)));
    let banks = iproduct!(0..rows, 0..columns).filter_map(bank_at).collect_vec();

    canvas.caption(&grid.axes());
    let order = if extents.is_empty() { "" } else { ", stored row-major" };
    let part = if (rows, columns) == (grid.rows, grid.columns) {
        String::new()
    } else {
        format!(" The first {rows} x {columns} are shown.")
    };
    canvas.caption(&format!("The bank of each element{order}, with {BANKS} banks one element wide.{part}"));
    let first = grid.headings(rows, columns, CELL_WIDTH, canvas);
    canvas.fill(banks.iter().map(|&(row, column, bank)| (cell(first, row, column), bank)), true);
    canvas.label(banks.iter().map(|&(row, column, bank)| (cell(first, row, column), bank.to_string())));

    let mut worst = 1;
    for column in 0..columns {
        let sharing = banks
            .iter()
            .filter(|one| one.1 == column)
            .counts_by(|one| one.2)
            .into_values()
            .max()
            .unwrap_or(0);
        canvas.text(
            cell(first, 0, column).x + CELL_WIDTH / 2,
            canvas.bottom + 8,
            Anchor::Middle,
            &sharing.to_string(),
        );
        worst = worst.max(sharing);
    }
    canvas.bottom += LINE_HEIGHT;
    let verdict =
        if worst == 1 { "no conflict".to_owned() } else { format!("a {worst}-way conflict at worst") };
    canvas.caption(&format!("Below each column, the most of these rows in one bank: {verdict}."));
    Ok(())
}

/// The extents of all results but the first, which make a row-major address of them.
fn inner_extents(grid: &Grid, solver: &Solver) -> Result<Vec<i64>, String> {
    let inner = grid.map.results().get(1..).unwrap_or_default();
    if inner.is_empty() {
        return Ok(Vec::new());
    }
    let solver = solver.clone().with_budget(Solver::FULL_BUDGET);
    let bounds = grid.map.with_results(inner.to_vec()).ok().and_then(|map| solver.bounds(&map).ok()?);
    let ends = bounds
        .and_then(|bounds| bounds.iter().map(|range| range.end.as_ref().and_then(Expr::as_const)).collect());
    ends.ok_or_else(|| "banks need the extents of the results; give the map a shape with `.on(...)`".into())
}

fn bank(results: &[i128], inner_extents: &[i64]) -> usize {
    let banks = i128::from(BANKS);
    let extents = [1].iter().chain(inner_extents);
    let address = |outer: i128, (index, extent): (&i128, &i64)| {
        (outer * i128::from(*extent) + index % banks).rem_euclid(banks)
    };
    results.iter().zip(extents).fold(0, address) as usize
}
