//! Pictures of maps, as SVG: a layout, the banks of an access, the threads that hold a tile, or the order in which a stage visits its points.

mod banks;
mod grid;
mod layout;
mod order;
mod svg;
#[cfg(test)]
mod tests;
mod threads;

use base64::Engine;
use itertools::Itertools;

use super::{PlacedMap, View};
use crate::affine::{Expr, Op};
use crate::solve::{Cancel, Solver};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PictureKind {
    Layout,
    Banks,
    Order,
    Threads,
}

impl PictureKind {
    fn suiting(placed: &PlacedMap) -> PictureKind {
        let mut has_xor = false;
        for result in placed.map.results() {
            result.walk(&mut |part: &Expr| has_xor |= part.as_op(Op::Xor).is_some());
        }
        if placed.is_stage {
            PictureKind::Order
        } else if placed.widths.is_none() && threads::Holders::named_by(&placed.map).is_some() {
            PictureKind::Threads
        } else if placed.widths.is_some() || has_xor {
            PictureKind::Banks
        } else {
            PictureKind::Layout
        }
    }
}

/// Without a kind, it is the one that suits the map. The error says why there is nothing to draw.
pub fn draw(placed: &PlacedMap, kind: Option<PictureKind>, cancel: &Cancel) -> Result<String, String> {
    let map = &placed.map;
    if map.dims() == 0 || map.results().is_empty() {
        return Err("a picture needs a map with a dim and a result".into());
    }
    if let params @ [_, ..] = map.params().as_slice() {
        let names = params.iter().map(|param| format!("`{}`", param.name())).join(", ");
        return Err(format!("a picture needs constant sizes; give a value to {names}"));
    }
    let solver = Solver::default().with_budget(Solver::QUICK_BUDGET).cancelled_by(cancel.clone());
    let mut canvas = svg::Canvas::new(&title(placed));
    match kind.unwrap_or_else(|| PictureKind::suiting(placed)) {
        PictureKind::Layout => layout::draw(&grid::Grid::new(map, &solver)?, &mut canvas),
        PictureKind::Banks => banks::draw(map, placed.widths.unwrap_or_default(), &solver, &mut canvas)?,
        PictureKind::Threads => threads::draw(map, &solver, &mut canvas)?,
        PictureKind::Order => order::draw(map, &solver, &mut canvas)?,
    }
    Ok(canvas.finish())
}

/// The picture for a pane beside the source, or one that says why there is none.
pub fn view(placed: &PlacedMap, cancel: &Cancel) -> View {
    let content = draw(placed, None, cancel).unwrap_or_else(|reason| {
        let mut canvas = svg::Canvas::new(&title(placed));
        canvas.caption(&format!("No picture: {reason}."));
        canvas.finish()
    });
    View { title: title(placed), content }
}

/// The picture for a hover, as a Markdown image. A map with no domain has no shape worth showing unasked.
pub fn for_hover(placed: &PlacedMap, cancel: &Cancel) -> Option<String> {
    let picture = placed.map.has_domain().then(|| draw(placed, None, cancel).ok())??;
    Some(format!(
        "![picture](data:image/svg+xml;base64,{})",
        base64::prelude::BASE64_STANDARD.encode(picture)
    ))
}

/// Puts an image into a hover, where it is seen without scrolling: below the first paragraph if that is short, and
/// otherwise above it.
pub fn insert_into_hover(markdown: &mut String, image: &str) {
    const MOST_LINES_ABOVE: usize = 4;
    const MOST_BYTES_ABOVE: usize = 300;
    let first = markdown.split("\n\n").next().unwrap_or_default();
    if first.lines().count() <= MOST_LINES_ABOVE && first.len() <= MOST_BYTES_ABOVE {
        markdown.insert_str(first.len(), &format!("\n\n{image}"));
    } else {
        markdown.insert_str(0, &format!("{image}\n\n"));
    }
}

fn title(placed: &PlacedMap) -> String {
    placed.name.clone().unwrap_or_else(|| placed.map.to_string())
}
