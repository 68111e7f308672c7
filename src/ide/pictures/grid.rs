//! A map's domain laid out in rows and columns: the last dim runs across, and the others down.

use std::ops::Range;

use itertools::Itertools;

use super::svg::{Anchor, Canvas, LINE_HEIGHT, MARGIN, Rect, text_width};
use crate::affine::{Expr, Map, Point};
use crate::solve::Solver;

/// How much is shown of a dim that has no end.
const WINDOW: i64 = 16;

/// A single dim is wrapped into rows of this length.
const WRAP: i64 = 32;

const CELL_HEIGHT: i64 = 18;

pub(super) struct Grid<'a> {
    pub(super) map: &'a Map,
    ranges: Vec<Range<i64>>,
    symbols: Vec<i64>,
    /// Whether some dim goes on beyond its range here.
    is_window: bool,
    pub(super) rows: i64,
    pub(super) columns: i64,
}

impl<'a> Grid<'a> {
    pub(super) fn new(map: &'a Map, solver: &Solver) -> Result<Grid<'a>, String> {
        let (mut shape, rest) = map.domain().as_shape();
        let inputs = (0..shape.len()).map(|position| map.space().input(position)).collect();
        if let (false, Ok(identity)) = (rest.is_empty(), map.with_results(inputs)) {
            shape = solver.bounds(&identity).unwrap_or(Some(shape)).ok_or("the domain is empty")?;
        }
        let is_window = shape.iter().take(map.dims()).any(|range| range.as_const().is_none());
        let constant = |end: &Option<Expr>| end.as_ref().and_then(Expr::as_const);
        let mut ranges = Vec::new();
        for range in &shape {
            ranges.push(match (constant(&range.start), constant(&range.end)) {
                (Some(start), Some(end)) => start..end,
                (None, Some(end)) => end.saturating_sub(WINDOW)..end,
                (start, None) => start.unwrap_or(0)..start.unwrap_or(0).saturating_add(WINDOW),
            });
        }
        if ranges.iter().any(Range::is_empty) {
            return Err("the domain is empty".into());
        }
        let symbols = ranges.split_off(map.dims());
        let is_fixed = |range: &Range<i64>| range.start.checked_add(1) == Some(range.end);
        if let Some((_, name)) = symbols.iter().zip(map.input_names().1).find(|(range, _)| !is_fixed(range)) {
            return Err(format!(
                "a picture needs one value of the symbol `{name}`; give it as in `.on([8, 8, 4..5])`"
            ));
        }
        let extents: Option<Vec<i64>> =
            ranges.iter().map(|range| range.end.checked_sub(range.start)).collect();
        let size = extents.and_then(|extents| match extents.as_slice() {
            &[only] => Some(((only - 1) / WRAP + 1, only.min(WRAP))),
            [down @ .., across] => {
                Some((down.iter().try_fold(1i64, |rows, extent| rows.checked_mul(*extent))?, *across))
            }
            [] => None,
        });
        let (rows, columns) = size.ok_or("the domain is too large to draw")?;
        Ok(Grid {
            map,
            ranges,
            symbols: symbols.iter().map(|range| range.start).collect(),
            is_window,
            rows,
            columns,
        })
    }

    fn dims_at(&self, row: i64, column: i64) -> Vec<i64> {
        if let [only] = self.ranges.as_slice() {
            return vec![only.start.saturating_add(row * WRAP).saturating_add(column)];
        }
        let mut rest = row;
        let mut dims = self.ranges.iter().map(|range| range.start).collect_vec();
        for (i, (dim, range)) in dims.iter_mut().zip(&self.ranges).rev().enumerate() {
            let extent = range.end - range.start;
            *dim += if i == 0 { column } else { rest % extent };
            rest = if i == 0 { rest } else { rest / extent };
        }
        dims
    }

    pub(super) fn first_dim_at(&self, row: i64) -> i64 {
        self.dims_at(row, 0).first().copied().unwrap_or(row)
    }

    /// The results in a cell, if the map is defined there.
    pub(super) fn value(&self, row: i64, column: i64) -> Option<Vec<i128>> {
        let point =
            Point { dims: self.dims_at(row, column), symbols: self.symbols.clone(), params: Vec::new() };
        let in_ranges = point.dims.iter().zip(&self.ranges).all(|(dim, range)| range.contains(dim));
        let in_domain = self.map.domain().constraints().iter().all(|one| one.holds_at(&point) == Ok(true));
        self.map.evaluate(&point).ok().filter(|_| in_ranges && in_domain)
    }

    /// Says which dims run which way.
    pub(super) fn axes(&self) -> String {
        let names = self.map.input_names().0;
        let mut spans =
            names.iter().zip(&self.ranges).map(|(name, range)| format!("{name} in {range:?}")).collect_vec();
        let across = spans.pop().unwrap_or_default();
        let axes = if spans.is_empty() {
            format!("{across}, row by row.")
        } else {
            format!("Down: {}. Across: {across}.", spans.join(", "))
        };
        if self.is_window { axes + " The domain goes on beyond that." } else { axes }
    }

    /// Writes the headings of a table of the first rows and columns, and gives the place of its first cell.
    pub(super) fn headings(&self, rows: i64, columns: i64, cell_width: i64, canvas: &mut Canvas) -> Rect {
        self.headings_every(1, rows, columns, cell_width, canvas)
    }

    /// As [`Grid::headings`], for a table with only one column in `step`.
    pub(super) fn headings_every(
        &self,
        step: i64,
        rows: i64,
        columns: i64,
        cell_width: i64,
        canvas: &mut Canvas,
    ) -> Rect {
        let down = self.ranges.len().saturating_sub(1).max(1);
        let labels = (0..rows).map(|row| self.dims_at(row, 0).iter().take(down).join(",")).collect_vec();
        let x = MARGIN + labels.iter().map(|label| text_width(label)).max().unwrap_or(0) + 6;
        let first = Rect { x, y: canvas.bottom + LINE_HEIGHT + 2, width: cell_width, height: CELL_HEIGHT };
        let heading = |column: i64| match self.dims_at(0, column * step).as_slice() {
            [_, .., last] => last.to_string(),
            _ => column.to_string(),
        };
        let widest = text_width(&heading(0)).max(text_width(&heading(columns - 1)));
        for column in (0..columns).step_by((widest / cell_width + 1) as usize) {
            canvas.text(
                cell(first, 0, column).x + cell_width / 2,
                first.y - 5,
                Anchor::Middle,
                &heading(column),
            );
        }
        for (row, label) in (0..).zip(&labels) {
            canvas.text(x - 6, cell(first, row, 0).y + 13, Anchor::End, label);
        }
        canvas.bottom = cell(first, rows, 0).y + 6;
        first
    }
}

/// The place of a cell in the table that starts with `first`.
pub(super) fn cell(first: Rect, row: i64, column: i64) -> Rect {
    Rect { x: first.x + column * first.width, y: first.y + row * first.height, ..first }
}
