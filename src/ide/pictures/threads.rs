//! Who holds what: each element of a tile, labelled with its thread and value, and coloured by the thread.

use std::collections::HashMap;

use itertools::{Itertools, iproduct};

use super::grid::cell;
use super::svg::{Anchor, Canvas, LINE_HEIGHT, MARGIN, Rect, scattered_shade, text_width};
use crate::affine::{Map, Point, Range};
use crate::solve::{BitMatrix, Solver};

/// The rows and columns that get labels.
const LABELLED: (i64, i64) = (16, 16);
/// The rows and columns that get colours, in a larger tile.
const COLOURED: (i64, i64) = (128, 128);
const MOST_OVERVIEW_RUNS: usize = 1500;
/// For a map that is not linear over GF(2).
const MOST_POINTS: i64 = 1 << 16;

/// What a map's dims stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holders {
    /// CuTe's (thread, value).
    ThreadAndValue,
    /// Triton's (register, lane, warp), and perhaps the block.
    RegisterLaneWarp,
    /// Places in shared memory.
    Offsets,
}

impl Holders {
    /// By the names of the dims.
    pub(super) fn named_by(map: &Map) -> Option<Holders> {
        match map.space().own_dim_names()[..] {
            ["thread", "value"] => Some(Holders::ThreadAndValue),
            ["register", "lane", "warp"] | ["register", "lane", "warp", "block"] => {
                Some(Holders::RegisterLaneWarp)
            }
            ["offset"] | ["offset", "block"] if map.results().len() > 1 => Some(Holders::Offsets),
            _ => None,
        }
    }

    /// The number that gives a point its colour, and its label.
    fn of(self, point: &[i64], extents: &[i64]) -> (i64, String) {
        let at = |dim: usize| point.get(dim).copied().unwrap_or(0);
        let (thread, value) = match self {
            Holders::Offsets => return (at(0) / 8, at(0).to_string()),
            Holders::ThreadAndValue => (at(0), at(1)),
            Holders::RegisterLaneWarp => (at(2).saturating_mul(extents[1]).saturating_add(at(1)), at(0)),
        };
        (thread, format!("T{thread} V{value}"))
    }
}

/// Finds the first point that has an element.
enum Owners {
    Linear { matrix: BitMatrix, inverse: BitMatrix },
    Listed(HashMap<Vec<i64>, Vec<i64>>),
}

impl Owners {
    fn of(&self, element: &[i64]) -> Option<Vec<i64>> {
        match self {
            Owners::Linear { matrix, inverse } => {
                inverse.apply(element).filter(|point| matrix.apply(point).as_deref() == Some(element))
            }
            Owners::Listed(owners) => owners.get(element).cloned(),
        }
    }
}

pub(super) fn draw(map: &Map, solver: &Solver, canvas: &mut Canvas) -> Result<(), String> {
    let by_rank = [(2, Holders::ThreadAndValue), (3, Holders::RegisterLaneWarp)]
        .into_iter()
        .find(|(dims, _)| *dims == map.dims());
    let holders = Holders::named_by(map)
        .or(by_rank.map(|(_, holders)| holders))
        .filter(|_| map.symbols() == 0)
        .ok_or("threads need a map from (thread, value) or from (register, lane, warp)")?;
    let extent = |range: &Range| {
        range.as_const().filter(|range| range.start == 0 && range.end > 0).map(|range| range.end)
    };
    let extents: Option<Vec<i64>> = map.domain().as_shape().0.iter().map(extent).collect();
    let extents = extents.ok_or("threads need a shape that starts at 0; give one with `.on(...)`")?;
    let (owners, shape, copies) = owners(map, &extents, solver)?;
    let (rows, columns) = match shape[..] {
        [.., rows, columns] => (rows, columns),
        [only] => ((only - 1) / LABELLED.1 + 1, only.min(LABELLED.1)),
        [] => return Err("a picture needs a map with a result".into()),
    };
    let holder = |row: i64, column: i64| {
        let element = if shape.len() == 1 {
            vec![row * LABELLED.1 + column]
        } else {
            [vec![0; shape.len() - 2], vec![row, column]].concat()
        };
        Some(holders.of(&owners.of(&element)?, &extents))
    };
    let what = if holders == Holders::Offsets {
        "The offset of each element"
    } else {
        "The thread and the value that hold each element"
    };
    let slice = if shape.len() > 2 { " The last two dims are shown, at 0 in the others." } else { "" };
    let copies = if copies { " Of several holders, one is named." } else { "" };
    canvas.caption(&format!("{what} of {}.{slice}{copies}", shape.iter().join(" x ")));
    let labelled = (rows.min(LABELLED.0), columns.min(LABELLED.1));
    if labelled != (rows, columns) {
        overview((rows, columns), labelled, &|row, column| Some(holder(row, column)?.0), canvas);
    }
    let cells = iproduct!(0..labelled.0, 0..labelled.1)
        .filter_map(|(row, column)| Some((row, column, holder(row, column)?)))
        .collect_vec();
    let width = cells.iter().map(|(.., (_, label))| text_width(label)).max().unwrap_or(0).max(16) + 4;
    let first =
        Rect { x: MARGIN + text_width("000") + 6, y: canvas.bottom + LINE_HEIGHT + 2, width, height: 18 };
    for column in 0..labelled.1 {
        canvas.text(cell(first, 0, column).middle().0, first.y - 5, Anchor::Middle, &column.to_string());
    }
    for row in 0..labelled.0 {
        let index = if shape.len() == 1 { row * LABELLED.1 } else { row };
        canvas.text(first.x - 6, cell(first, row, 0).y + 13, Anchor::End, &index.to_string());
    }
    canvas.fill(
        cells.iter().map(|&(row, column, (thread, _))| (cell(first, row, column), scattered_shade(thread))),
        true,
    );
    canvas.label(cells.into_iter().map(|(row, column, (_, label))| (cell(first, row, column), label)));
    canvas.bottom = cell(first, labelled.0, 0).y + 6;
    Ok(())
}

/// With the shape of the tile, and whether some element has several holders.
fn owners(map: &Map, extents: &[i64], solver: &Solver) -> Result<(Owners, Vec<i64>, bool), String> {
    if let Ok(Some(matrix)) = solver.bit_matrix(map) {
        let (shape, has_copies) =
            (matrix.output_bits().iter().map(|bits| 1 << bits).collect(), !matrix.is_injective());
        return Ok((Owners::Linear { inverse: matrix.inverse(), matrix }, shape, has_copies));
    }
    if extents.iter().copied().fold(1, i64::saturating_mul) > MOST_POINTS {
        return Err("the domain is too large to draw".into());
    }
    let (mut owners, mut shape, mut has_copies) = (HashMap::new(), vec![1; map.results().len()], false);
    for dims in extents.iter().map(|extent| 0..*extent).multi_cartesian_product() {
        let point = Point::of_dims(dims);
        if map.domain().constraints().iter().any(|one| one.holds_at(&point) != Ok(true)) {
            continue;
        }
        let indices = map.evaluate(&point).map_err(|_| "the map is not defined everywhere")?;
        let element: Option<Vec<i64>> =
            indices.into_iter().map(|index| u32::try_from(index).ok().map(i64::from)).collect();
        let element = element.ok_or("an index is negative, or too large to draw")?;
        shape.iter_mut().zip(&element).for_each(|(extent, index)| *extent = (index + 1).max(*extent));
        has_copies |= owners.contains_key(&element);
        owners.entry(element).or_insert(point.dims);
    }
    Ok((Owners::Listed(owners), shape, has_copies))
}

/// As much of the tile as fits, in colours alone, with the labelled corner marked.
fn overview(
    size: (i64, i64),
    labelled: (i64, i64),
    colour: &dyn Fn(i64, i64) -> Option<i64>,
    canvas: &mut Canvas,
) {
    let (mut runs, mut rows, columns) = (Vec::new(), 0, size.1.min(COLOURED.1));
    while rows < size.0.min(COLOURED.0) && runs.len() < MOST_OVERVIEW_RUNS {
        let of_row =
            (0..columns).map(|column| (column, colour(rows, column))).dedup_by_with_count(|a, b| a.1 == b.1);
        runs.extend(
            of_row.filter_map(|(length, (column, colour))| Some((rows, column, length as i64, colour?))),
        );
        rows += 1;
    }
    if (rows, columns) != size {
        canvas.caption(&format!("The first {rows} x {columns} are coloured."));
    }
    let side = (256 / rows).min(512 / columns).min(8);
    let first = Rect { x: MARGIN, y: canvas.bottom + 4, width: side, height: side };
    let run = |(row, column, length, colour)| {
        (Rect { width: length * side, ..cell(first, row, column) }, scattered_shade(colour))
    };
    canvas.fill(runs.into_iter().map(run), false);
    canvas.outline([Rect { width: labelled.1 * side, height: labelled.0.min(rows) * side, ..first }]);
    canvas.bottom = first.y + rows * side + 6;
    canvas.caption("The marked corner:");
}
