//! A layout: each point of the domain shows where it goes, coloured from the least result to the greatest.

use itertools::{Itertools, iproduct};

use super::grid::{Grid, cell};
use super::svg::{Canvas, MARGIN, Rect, shade, text_width};

/// The widest table, in pixels.
const TABLE_WIDTH: i64 = 640;
/// The most rows and columns of a table that shows the whole domain.
const WHOLE_SIDE: i64 = 32;
/// The rows and columns of the corner that is shown of a larger domain.
const CORNER: (i64, i64) = (8, 16);
/// The most rows and columns that an overview samples.
const OVERVIEW_SIDE: i64 = 48;
const OVERVIEW_PIXELS: i64 = 288;
const MAX_EDGES: usize = 700;

struct Cell {
    row: i64,
    column: i64,
    value: Vec<i128>,
}

pub(super) fn draw(grid: &Grid, canvas: &mut Canvas) {
    canvas.caption(&grid.axes());
    let mut cells = sample(grid, (grid.rows.min(WHOLE_SIDE), grid.columns.min(WHOLE_SIDE)), (1, 1));
    let (mut rows, mut columns) = (grid.rows, grid.columns);
    if rows.max(columns) > WHOLE_SIDE || columns * cell_width(&cells) > TABLE_WIDTH {
        rows = rows.min(CORNER.0);
        cells.retain(|cell| cell.row < rows && cell.column < CORNER.1);
        columns = columns.min(CORNER.1).min(TABLE_WIDTH / cell_width(&cells)).max(1);
        cells.retain(|cell| cell.column < columns);
        overview(grid, (rows, columns), canvas);
        canvas.caption("The marked corner, coloured on its own:");
    }
    let first = grid.headings(rows, columns, cell_width(&cells), canvas);
    let place = |one: &Cell| cell(first, one.row, one.column);
    canvas.fill(cells.iter().map(place).zip(shades(&cells)), true);
    canvas.outline(tile_edges(grid, &cells, first));
    canvas.label(cells.iter().map(|cell| (place(cell), label(cell))));
    canvas.caption("Results rise from blue to red.");
}

fn overview(grid: &Grid, corner: (i64, i64), canvas: &mut Canvas) {
    let step = |extent: i64| (extent - 1) / OVERVIEW_SIDE + 1;
    // An odd step does not keep time with tiles whose sizes are powers of two.
    let steps = (step(grid.rows) | 1, step(grid.columns) | 1);
    let size = ((grid.rows - 1) / steps.0 + 1, (grid.columns - 1) / steps.1 + 1);
    if steps != (1, 1) {
        canvas.caption(&format!("One row in {} and one column in {} are drawn.", steps.0, steps.1));
    }
    let side = (OVERVIEW_PIXELS / size.0.max(size.1)).min(18);
    let first = Rect { x: MARGIN, y: canvas.bottom + 4, width: side, height: side };
    let cells = sample(grid, size, steps);
    let runs =
        cells.iter().map(|one| cell(first, one.row, one.column)).zip(shades(&cells)).coalesce(|run, next| {
            let continues = run.1 == next.1 && run.0.y == next.0.y && run.0.x + run.0.width == next.0.x;
            if continues {
                Ok((Rect { width: run.0.width + side, ..run.0 }, run.1))
            } else {
                Err((run, next))
            }
        });
    canvas.fill(runs, false);
    canvas.outline(tile_edges(grid, &cells, first));
    canvas.outline([Rect {
        width: (corner.1 * side / steps.1).max(3),
        height: (corner.0 * side / steps.0).max(3),
        ..first
    }]);
    canvas.bottom = first.y + size.0 * side + 6;
}

fn sample(grid: &Grid, size: (i64, i64), steps: (i64, i64)) -> Vec<Cell> {
    let cell =
        |(row, column)| Some(Cell { row, column, value: grid.value(row * steps.0, column * steps.1)? });
    iproduct!(0..size.0, 0..size.1).filter_map(cell).collect()
}

/// Where a map has more results than dims, the first of them name a tile. These are the edges between tiles.
fn tile_edges(grid: &Grid, cells: &[Cell], first: Rect) -> Vec<Rect> {
    let outer = grid.map.results().len().saturating_sub(grid.map.dims());
    let differ = |a: &Cell, b: &Cell| a.value.get(..outer) != b.value.get(..outer);
    let at = |row, column| {
        cells.get(cells.binary_search_by_key(&(row, column), |cell| (cell.row, cell.column)).ok()?)
    };
    let mut edges = Vec::new();
    for one in cells {
        let rect = cell(first, one.row, one.column);
        edges.extend(
            at(one.row, one.column - 1).filter(|left| differ(left, one)).map(|_| Rect { width: 0, ..rect }),
        );
        edges.extend(
            at(one.row - 1, one.column)
                .filter(|above| differ(above, one))
                .map(|_| Rect { height: 0, ..rect }),
        );
    }
    // Edges nearly everywhere would hide the colours.
    if edges.len() > cells.len().min(MAX_EDGES) { Vec::new() } else { edges }
}

fn shades(cells: &[Cell]) -> Vec<usize> {
    let values = cells.iter().map(|cell| &cell.value).sorted().dedup().collect_vec();
    cells
        .iter()
        .map(|cell| shade(values.partition_point(|value| **value < cell.value), values.len()))
        .collect()
}

fn label(cell: &Cell) -> String {
    cell.value.iter().join(",")
}

fn cell_width(cells: &[Cell]) -> i64 {
    (cells.iter().map(|cell| text_width(&label(cell))).max().unwrap_or(0) + 4).clamp(20, TABLE_WIDTH)
}
