//! A stage's order of visits. The first result runs across and the second down, as in an image.
//!
//! A panel has a box for each iteration of as many outer loops as it has room for, and the next panel opens the first
//! box. The boxes come from the prover, so the time does not grow with the image.

use std::ops::Range;

use itertools::Itertools;

use super::svg::{Anchor, Canvas, LABEL_HEIGHT, LINE_HEIGHT, MARGIN, Rect, shade, text_width};
use crate::affine::{self, Constraint, Expr, Map, Point, Set};
use crate::solve::{Answer, Solver, Unknown};

/// The most boxes in a panel.
const MAX_BOXES: usize = 640;
/// A loop that is too long for a panel is cut into this many runs.
const RUNS: i64 = 16;
const MAX_PANELS: usize = 3;
/// The most pixels that a panel takes, and that one point takes.
const PANEL: (i64, i64) = (624, 360);
/// The height of the panels after the first.
const INNER_PANEL_HEIGHT: i64 = 128;
const POINT: (i64, i64) = (26, 20);

/// Across and down.
type Area = [Range<i64>; 2];

/// The iterations that share the values of some outer loops.
#[derive(Clone)]
struct Block {
    outer: Vec<i64>,
    /// The values of the next loop; empty if there is none.
    next: Range<i64>,
    /// The box around the points that they visit.
    area: Area,
}

pub(super) fn draw(map: &Map, solver: &Solver, canvas: &mut Canvas) -> Result<(), String> {
    let explain = |reason| format!("the order of visits cannot be drawn: {reason}");
    let stage = Stage { map: first_plane(map, solver).map_err(explain)?, solver };
    let whole = stage.block(Vec::new(), None).map_err(explain)?.ok_or("no iteration runs")?;
    let loops = map.input_names().0;
    canvas.caption(&format!("Loops, outermost first: {}. Visits go from blue to red.", loops.join(", ")));
    if map.results().len() > 2 {
        canvas.caption("Only the first value of each variable after the second is shown.");
    }
    draw_panels(&stage, whole, &loops, canvas).map_err(explain)
}

fn draw_panels(stage: &Stage, mut whole: Block, loops: &[String], canvas: &mut Canvas) -> Answer<()> {
    for panel in 0..MAX_PANELS {
        let (blocks, run) = stage.parts(&whole)?;
        let Some(first) = blocks.first().cloned() else { break };
        let names = |end: usize| loops.get(whole.outer.len()..end).unwrap_or_default().join(", ");
        let what = match run {
            Some(run) => format!("A box for every {run} iterations of {}.", names(whole.outer.len() + 1)),
            None if first.next.is_empty() => "A box for each visit.".to_owned(),
            None => format!("A box for each iteration of {}.", names(first.outer.len())),
        };
        let overlaps = overlaps(&blocks);
        let hatching = match (overlaps.is_empty(), first.next.is_empty()) {
            (true, _) => "",
            (false, true) => "Hatched points are visited again.",
            (false, false) => "Boxes overlap where it is hatched.",
        };
        let inside =
            loops.iter().zip(&whole.outer).map(|(name, value)| format!("{name} = {value}")).join(", ");
        let inside = if panel == 0 { inside } else { format!("Inside {inside}. ") };
        let (depth, tiles) = tiles(&whole, &blocks).unwrap_or_default();
        let outlines = if tiles.is_empty() {
            String::new()
        } else {
            format!(" An outline for each iteration of {}.", names(depth))
        };
        canvas.caption(&format!("{inside}{what}{outlines}"));
        if !hatching.is_empty() {
            canvas.caption(hatching);
        }
        paint(
            &whole,
            &blocks,
            &tiles,
            &overlaps,
            if panel == 0 { PANEL.1 } else { INNER_PANEL_HEIGHT },
            canvas,
        );
        let opened = match run {
            Some(_) => stage.block([&first.outer[..], &[first.next.start]].concat(), None)?,
            None => Some(first),
        };
        let Some(opened) = opened.filter(|block| !block.next.is_empty()) else { break };
        whole = opened;
    }
    Ok(())
}

/// The map with exactly two results, where any further ones have their least values.
fn first_plane(map: &Map, solver: &Solver) -> Answer<Map> {
    let mut domain = map.domain().clone();
    for further in map.results().iter().skip(2) {
        let Some(bounds) = solver.bounds(&Map::on_domain(domain.clone(), vec![further.clone()])?)? else {
            break;
        };
        let least = bounds.first().and_then(affine::Range::as_const).ok_or(Unknown::Unbounded)?.start;
        domain = domain.and([Constraint::equal(further, least)?])?;
    }
    Ok(Map::on_domain(domain, map.results().iter().cloned().chain([Expr::Const(0)]).take(2).collect())?)
}

struct Stage<'a> {
    map: Map,
    solver: &'a Solver,
}

impl Stage<'_> {
    /// Cuts a block into as many as a panel holds. With them comes the length of a run, if they are runs of one loop.
    fn parts(&self, whole: &Block) -> Answer<(Vec<Block>, Option<i64>)> {
        let mut blocks = vec![whole.clone()];
        loop {
            let count: i128 = blocks.iter().map(|block| length(&block.next)).sum();
            if count == 0 || (count > MAX_BOXES as i128 && blocks.len() > 1) {
                return Ok((blocks, None));
            }
            if let (true, [only]) = (count > MAX_BOXES as i128, blocks.as_slice()) {
                let run = ((count - 1) / i128::from(RUNS) + 1) as i64;
                let starts = only.next.clone().step_by(run as usize);
                let runs = starts.map(|start| {
                    self.block(only.outer.clone(), Some(start..start.saturating_add(run).min(only.next.end)))
                });
                return Ok((runs.flatten_ok().try_collect()?, Some(run)));
            }
            let outers = blocks
                .iter()
                .flat_map(|block| block.next.clone().map(|value| [&block.outer[..], &[value]].concat()));
            blocks = outers.map(|outer| self.block(outer, None)).flatten_ok().try_collect()?;
        }
    }

    /// `None` if no such iteration runs.
    fn block(&self, outer: Vec<i64>, run: Option<Range<i64>>) -> Answer<Option<Block>> {
        if outer.len() == self.map.dims() {
            return Ok(self.visit(outer));
        }
        let values = (0..self.map.dims())
            .map(|i| outer.get(i).map_or(Expr::dim(i), |value| Expr::Const(*value)))
            .collect_vec();
        let inner = self.map.rewritten(self.map.space().clone(), |expr| expr.substitute(&values, &[]))?;
        let next = Expr::dim(outer.len());
        let domain: Set = match run {
            Some(run) => inner.domain().and(affine::Range::new(run.start, run.end).constraints_on(&next)?)?,
            None => inner.domain().clone(),
        };
        let results = inner.results().iter().cloned().chain([next]).collect();
        let Some(bounds) = self.solver.bounds(&Map::on_domain(domain, results)?)? else { return Ok(None) };
        let (across, down, next) =
            bounds.iter().map_while(affine::Range::as_const).collect_tuple().ok_or(Unknown::Unbounded)?;
        Ok(Some(Block { outer, next, area: [across, down] }))
    }

    fn visit(&self, loops: Vec<i64>) -> Option<Block> {
        let point = Point::of_dims(loops);
        let runs = self.map.domain().constraints().iter().all(|one| one.holds_at(&point) == Ok(true));
        let unit = |value: i128| Some(i64::try_from(value).ok()?..i64::try_from(value.checked_add(1)?).ok()?);
        let (across, down) = self.map.evaluate(&point).ok()?.into_iter().map_while(unit).collect_tuple()?;
        runs.then_some(Block { outer: point.dims, next: 0..0, area: [across, down] })
    }
}

fn length(range: &Range<i64>) -> i128 {
    i128::from(range.end) - i128::from(range.start)
}

fn overlaps(blocks: &[Block]) -> Vec<Area> {
    let shared = |(a, b): (&Block, &Block)| {
        let area = [0, 1]
            .map(|axis| a.area[axis].start.max(b.area[axis].start)..a.area[axis].end.min(b.area[axis].end));
        area.iter().all(|range| !range.is_empty()).then_some(area)
    };
    blocks.iter().tuple_combinations().filter_map(shared).unique().take(2 * MAX_BOXES).collect()
}

/// The boxes around the iterations of the outermost loops that cut the area both ways, and how many loops those are.
fn tiles(whole: &Block, blocks: &[Block]) -> Option<(usize, Vec<Area>)> {
    let depth = blocks.first().map_or(0, |block| block.outer.len());
    let cover =
        |a: Area, b: Area| [0, 1].map(|axis| a[axis].start.min(b[axis].start)..a[axis].end.max(b[axis].end));
    let at_depth = |depth: usize| {
        let groups = blocks.chunk_by(|a, b| a.outer.get(..depth) == b.outer.get(..depth));
        groups.filter_map(|group| group.iter().map(|block| block.area.clone()).reduce(cover)).collect_vec()
    };
    let cuts = |area: &Area| (0..2).all(|axis| area[axis] != whole.area[axis] || length(&area[axis]) == 1);
    let mut levels = (whole.outer.len() + 1..depth).map(|depth| (depth, at_depth(depth)));
    levels.find(|(_, areas)| areas.len() < blocks.len() && areas.iter().all(cuts))
}

fn paint(
    whole: &Block,
    blocks: &[Block],
    tiles: &[Area],
    overlaps: &[Area],
    most_height: i64,
    canvas: &mut Canvas,
) {
    let [across, down] = &whole.area;
    let pixels = |range, point: i64, most: i64| (length(range) * i128::from(point)).min(most.into()) as i64;
    let (width, height) = (pixels(across, POINT.0, PANEL.0), pixels(down, POINT.1, most_height));
    let ends = |range: &Range<i64>| [range.start.to_string(), (range.end - 1).to_string()];
    let ([left, right], [top, bottom]) = (ends(across), ends(down));
    let (x, y) = (MARGIN + text_width(&top).max(text_width(&bottom)) + 6, canvas.bottom + LINE_HEIGHT);
    canvas.text(x + 2, y - 4, Anchor::Start, &left);
    canvas.text(x - 6, y + 12, Anchor::End, &top);
    if length(across) > 1 {
        canvas.text(x + width - 2, y - 4, Anchor::End, &right);
    }
    if length(down) > 1 {
        canvas.text(x - 6, y + height - 4, Anchor::End, &bottom);
    }
    let place = |area: &Area| {
        let scaled = |value: i64, range: &Range<i64>, pixels: i64| {
            (length(&(range.start..value)) * i128::from(pixels) / length(range)) as i64
        };
        let (left, top) = (scaled(area[0].start, across, width), scaled(area[1].start, down, height));
        let (right, bottom) = (scaled(area[0].end, across, width), scaled(area[1].end, down, height));
        Rect { x: x + left, y: y + top, width: (right - left).max(1), height: (bottom - top).max(1) }
    };
    let rects = blocks.iter().map(|block| place(&block.area)).collect_vec();
    let has_borders = rects.first().is_some_and(|rect| rect.width.min(rect.height) > 3);
    canvas.fill(rects.iter().enumerate().map(|(rank, rect)| (*rect, shade(rank, rects.len()))), has_borders);
    canvas.hatch(overlaps.iter().map(place));
    canvas.outline(tiles.iter().map(place));
    canvas.label(labels(&rects));
    canvas.bottom = y + height + 8;
}

/// The numbers of the boxes that have room for the longest. Where two would collide, the earlier one stays.
fn labels(rects: &[Rect]) -> Vec<(Rect, String)> {
    let widest = text_width(&rects.len().saturating_sub(1).to_string());
    let collide = |a: &Rect, b: &Rect| {
        let ((ax, ay), (bx, by)) = (a.middle(), b.middle());
        (ax - bx).abs() < widest && (ay - by).abs() < LABEL_HEIGHT - 1
    };
    let mut labels: Vec<(Rect, String)> = Vec::new();
    for (rank, rect) in rects.iter().enumerate() {
        if rect.width >= widest && labels.iter().all(|(earlier, _)| !collide(earlier, rect)) {
            labels.push((*rect, rank.to_string()));
        }
    }
    labels
}
