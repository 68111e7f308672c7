//! Shared memory as a warp meets it: the bank of each element, and the words that the worst group of lanes asks for.

use itertools::{Itertools, iproduct};

use super::grid::{Grid, cell};
use super::svg::{Anchor, Canvas, LINE_HEIGHT, MARGIN, Rect, scattered_shade, text_width};
use crate::affine::{Expr, Map, Range, Space, counted};
use crate::gpu::banks::{BANKS, Conflict, WARP_LANES, WORD_BYTES, Widths, bank_of, worst_conflict};
use crate::solve::Solver;

const CELL_WIDTH: i64 = 20;
const MOST_COLUMNS: i64 = 32;

pub(super) fn draw(map: &Map, widths: Widths, solver: &Solver, canvas: &mut Canvas) -> Result<(), String> {
    let solver = &solver.clone().with_budget(Solver::FULL_BUDGET);
    let access = row_major(map, solver)?;
    let grid = Grid::new(&access, solver)?;
    let order = if map.results().len() > 1 { ", stored row-major" } else { "" };
    canvas.caption(&format!(
        "A lane moves {} of {}{order}. Lanes are served in groups of {}.",
        counted(widths.vector() as usize, "element"),
        counted(widths.bytes() as usize, "byte"),
        widths.group()
    ));
    let (worst, scope) = match access.dims() {
        2 => bank_table(&grid, widths, canvas),
        _ => (Conflict::default(), Scope::Part),
    };
    // A table of vectors is its own question; any other map is asked as `bankConflicts` asks it.
    let whole = match scope {
        Scope::Vectors => by_vectors(&access, widths).ok_or("the vectors cannot be counted")?,
        Scope::Part => access.clone(),
    };
    match worst_conflict(&whole, widths, solver) {
        Ok(conflict) => words(&conflict, widths, "", canvas),
        Err(_) if worst.degree() > 0 => words(&worst, widths, " among the columns shown", canvas),
        Err(unknown) => return Err(unknown.to_string()),
    }
    Ok(())
}

enum Scope {
    /// The columns are a tile's own, and only those at which a vector starts are accessed.
    Vectors,
    Part,
}

/// Lanes run down, and each column is one instruction. Gives the worst of those shown.
fn bank_table(grid: &Grid, widths: Widths, canvas: &mut Canvas) -> (Conflict, Scope) {
    let element = |row, column| i64::try_from(*grid.value(row, column)?.first()?).ok();
    let is_tile = widths.vector() > 1
        && grid.columns % widths.vector() == 0
        && (0..widths.vector()).all(|column| {
            element(0, column).is_some()
                && element(0, column) == element(0, 0).and_then(|first| first.checked_add(column))
        });
    let step = if is_tile { widths.vector() } else { 1 };
    let (rows, columns) = (grid.rows.min(WARP_LANES), (grid.columns / step).min(MOST_COLUMNS));
    canvas.caption(&grid.axes());
    let part = if (rows, columns * step) == (grid.rows, grid.columns) {
        String::new()
    } else {
        format!(" The first {rows} x {} are shown.", columns * step)
    };
    canvas.caption(&format!("Each row is a lane, and each cell the bank at which it starts.{part}"));
    let first = grid.headings_every(step, rows, columns, CELL_WIDTH, canvas);
    let bank = |(row, column)| {
        Some((
            cell(first, row, column),
            bank_of(*widths.units(element(row, column * step)?, WORD_BYTES).start()),
        ))
    };
    let banks = iproduct!(0..rows, 0..columns).filter_map(bank).collect_vec();
    canvas.fill(banks.iter().map(|&(place, bank)| (place, bank as usize)), true);
    canvas.label(banks.iter().map(|&(place, bank)| (place, bank.to_string())));
    let mut worst = Conflict::default();
    for column in 0..columns {
        let lanes = (0..rows)
            .filter_map(|row| Some((grid.first_dim_at(row), element(row, column * step)?)))
            .collect_vec();
        let conflict = Conflict::among(&lanes, widths);
        canvas.text(
            cell(first, 0, column).middle().0,
            canvas.bottom + 8,
            Anchor::Middle,
            &conflict.degree().to_string(),
        );
        worst = if conflict.degree() > worst.degree() { conflict } else { worst };
    }
    canvas.bottom += LINE_HEIGHT;
    canvas.caption("Below each column, the degree of its conflict.");
    (worst, if is_tile { Scope::Vectors } else { Scope::Part })
}

/// The access that takes a tile's rows as lanes, a vector at a time.
fn by_vectors(tile: &Map, widths: Widths) -> Option<Map> {
    let first = tile
        .domain()
        .as_shape()
        .0
        .get(1)
        .and_then(|Range { start, .. }| start.clone())
        .unwrap_or(Expr::Const(0));
    let columns = Expr::dim(1).times(widths.vector()).ok()?.plus(first).ok()?;
    tile.compose(&Map::new(Space::new(2, 0).ok()?, vec![Expr::dim(0), columns]).ok()?).ok()
}

/// Banks run across, and each row is 128 bytes of which the group wants some.
fn words(conflict: &Conflict, widths: Widths, scope: &str, canvas: &mut Canvas) {
    canvas.caption(&match conflict.degree() {
        0 | 1 => format!("There is no conflict{scope}. The lanes of the first group, by bank:"),
        degree => format!("The worst{scope} is this {degree}-way conflict: {}.", conflict.culprits()),
    });
    let asked = conflict
        .group
        .iter()
        .flat_map(|&(lane, element)| widths.units(element, WORD_BYTES).map(move |word| (word, lane)));
    let asked = asked.unique_by(|(word, _)| *word).collect_vec();
    let line_of = |word: i128| word.div_euclid(BANKS.into());
    let lines = asked.iter().map(|(word, _)| line_of(*word)).sorted().dedup().collect_vec();
    let labels = lines
        .iter()
        .map(|line| format!("byte {}", line.saturating_mul((BANKS * WORD_BYTES).into())))
        .collect_vec();
    let x = MARGIN + labels.iter().map(|label| text_width(label)).max().unwrap_or(0) + 6;
    let first = Rect { x, y: canvas.bottom + LINE_HEIGHT + 2, width: CELL_WIDTH, height: 14 };
    for bank in 0..BANKS {
        canvas.text(cell(first, 0, bank).middle().0, first.y - 5, Anchor::Middle, &bank.to_string());
    }
    for (row, label) in (0..).zip(&labels) {
        canvas.text(x - 6, cell(first, row, 0).y + 11, Anchor::End, label);
    }
    let place =
        |word: i128| cell(first, lines.partition_point(|line| *line < line_of(word)) as i64, bank_of(word));
    canvas.fill(asked.iter().map(|&(word, lane)| (place(word), scattered_shade(lane))), true);
    canvas.label(asked.iter().map(|&(word, lane)| (place(word), lane.rem_euclid(WARP_LANES).to_string())));
    let height = first.height * lines.len() as i64;
    canvas.outline(
        conflict.bank.filter(|_| conflict.degree() > 1).map(|bank| Rect { height, ..cell(first, 0, bank) }),
    );
    canvas.bottom = first.y + height + 6;
}

/// Several results are the indices of a row-major buffer.
fn row_major(map: &Map, solver: &Solver) -> Result<Map, String> {
    let [outer, inner @ ..] = map.results() else { return Err("a picture needs a map with a result".into()) };
    if inner.is_empty() {
        return Ok(map.clone());
    }
    let bounds = map.with_results(inner.to_vec()).ok().and_then(|map| solver.bounds(&map).ok()?);
    let extents: Option<Vec<i64>> =
        bounds.and_then(|bounds| bounds.iter().map(|range| range.end.as_ref()?.as_const()).collect());
    let extents =
        extents.ok_or("banks need the extents of the results; give the map a shape with `.on(...)`")?;
    let address = inner
        .iter()
        .zip(extents)
        .try_fold(outer.clone(), |outer, (index, extent)| outer.times(extent)?.plus(index));
    address.and_then(|address| map.with_results(vec![address])).map_err(|error| error.to_string())
}
