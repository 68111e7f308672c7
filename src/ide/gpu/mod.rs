//! What hovers say about CuTe's layouts, Triton's encodings and the accesses of a warp, in both kinds of file.

#[cfg(test)]
mod tests;

use itertools::Itertools;

use super::map_facts;
use super::markdown::{block, code};
use crate::affine::{Map, counted};
use crate::gpu::cute::{CuteLayout, layout_of};
use crate::gpu::triton::{Encoding, Level, Placement};
use crate::solve::Solver;
use crate::text::shortened;

/// Its sizes, the map that it is, and what that reaches.
pub(crate) fn of_layout(layout: &CuteLayout, map: &Map, solver: &Solver) -> Vec<String> {
    let sizes = layout
        .mode
        .modes()
        .iter()
        .filter_map(|mode| mode.size().ok())
        .map(|size| size.to_string())
        .join(" x ");
    let spelled = format!(
        "A layout of {} elements. As a map:\n{}",
        code(&sizes),
        block("affine", &shortened(&map.to_string(), 2000))
    );
    let facts = map_facts::behaviour_of(map, solver);
    [spelled].into_iter().chain(facts).collect()
}

/// The layout that a map is, if it is one.
pub(crate) fn as_layout(map: &Map, solver: &Solver) -> Option<String> {
    let layout = layout_of(map, &solver.clone().with_budget(5 * Solver::QUICK_BUDGET))?;
    Some(format!("As a CuTe layout: {}.", code(&layout.to_string())))
}

/// For an encoding that no shape uses.
pub(crate) fn of_encoding(encoding: &Encoding) -> Vec<String> {
    let Some(placement) = own_tile(encoding) else {
        return vec![
            "An arrangement of shared memory. Which element lies where depends on the shape.".to_owned(),
        ];
    };
    vec![
        format!(
            "Its own tile is {}. {}",
            code(&placement.shape().iter().join("x")),
            of_placement(&placement)
        ),
        bases(&placement),
    ]
}

pub(crate) fn own_tile(encoding: &Encoding) -> Option<Placement> {
    encoding.on(&encoding.natural_shape()?).ok()
}

/// Who holds what, how much of it is contiguous, and what is replicated.
pub(crate) fn of_placement(placement: &Placement) -> String {
    let run = placement.contiguous().map(|(dim, length)| format!("{length} contiguous along dim {dim}"));
    if placement.is_shared() {
        let is_swizzled = placement
            .bases(Level::Register)
            .iter()
            .any(|image| image.iter().filter(|index| **index != 0).count() > 1);
        let runs = run.map_or("No two neighbours stay together in every row".to_owned(), |run| {
            format!("The elements lie in runs of {run}")
        });
        return format!(
            "{runs}, {}.",
            if is_swizzled { "and the rows are swizzled" } else { "without a swizzle" }
        );
    }
    let held = placement.count(Level::Register) / placement.copies(Level::Register);
    let blocks = Some(placement.count(Level::Block))
        .filter(|blocks| *blocks > 1)
        .map(|blocks| format!("{blocks} blocks of "));
    let holders = format!(
        "{}{} of {} lanes",
        blocks.unwrap_or_default(),
        counted(placement.count(Level::Warp) as usize, "warp"),
        placement.count(Level::Lane)
    );
    let run = if held == 1 {
        String::new()
    } else {
        format!(", {}", run.unwrap_or("none of them contiguous".into()))
    };
    let copies = Level::ALL.into_iter().filter(|level| placement.copies(*level) > 1);
    let copies = copies.map(|level| format!("{} {}s", placement.copies(level), level.name())).join(" x ");
    let copies = if copies.is_empty() {
        "Nothing is replicated".to_owned()
    } else {
        format!("Each element is replicated over {copies}")
    };
    format!("In {holders}, each thread holds {}{run}. {copies}.", counted(held as usize, "element"))
}

/// As `#ttg.linear` lists them.
pub(crate) fn bases(placement: &Placement) -> String {
    let levels = Level::ALL.into_iter().filter(|level| placement.count(*level) > 1);
    let name = |level: Level| {
        if placement.is_shared() && level == Level::Register { "offset" } else { level.name() }
    };
    let lines = levels.map(|level| format!("{:8} = {:?}", name(level), placement.bases(level))).join("\n");
    if lines.is_empty() { lines } else { block("text", &lines) }
}
