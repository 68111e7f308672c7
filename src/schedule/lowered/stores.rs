//! Runs the nest, to list its stores in order. The memory that takes does not depend on the sizes.

use super::lines::{NestLine, lines, shift};
use super::variant::{Store, Variant};
use crate::affine::Param;
use crate::schedule::FuncId;
use crate::schedule::index::{Index, Interval};

/// Why the stores cannot be listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoStores {
    /// Part of the nest is not known.
    #[error("the schedule has errors, or directives that are not understood")]
    Incomplete,
    /// A loop's bounds depend on this param.
    #[error("the size `{}` is not known", .0.name())]
    UnknownSize(Param),
    /// The stage of this name stores where loaded values say.
    #[error("where `{0}` stores depends on data")]
    DependsOnData(String),
    /// The sizes do not decide which specialization runs. This is the condition of one.
    #[error("which specialization runs depends on `{0}`")]
    UnknownCase(String),
    /// An index is too large.
    #[error("an index does not fit in 64 bits")]
    Overflow,
    /// The visitor failed.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

pub(super) fn stores(
    variant: &Variant,
    mut visit: impl FnMut(FuncId, &[i64]) -> std::io::Result<()>,
) -> Result<(), NoStores> {
    let (nest, lines) = (&variant.nest, lines(variant));
    let stores: Vec<Store> = (0..nest.instances.len()).map(|instance| variant.store(instance)).collect();
    check_runnable(variant, &stores)?;
    let (ends, shifts) =
        (ends(&lines), (0..nest.loops.len()).map(|id| shift(variant, id)).collect::<Vec<_>>());
    let value = |index: &Index, point: &[i64]| index.evaluate(point).ok_or(NoStores::Overflow);
    let span = |range: &Interval, point: &[i64]| {
        Ok::<_, NoStores>(value(&range.min, point)?..=value(&range.max, point)?)
    };
    let (mut point, mut site, mut at) = (vec![0; nest.loops.len()], Vec::new(), 0);
    // The line of each loop that is running, with the values that it has left.
    let mut running: Vec<(usize, std::ops::RangeInclusive<i64>)> = Vec::new();
    loop {
        if let Some((line, values)) = running.last_mut().filter(|(line, _)| at == ends[*line]) {
            let (line, Some(next)) = (*line, values.next()) else {
                running.pop();
                continue;
            };
            match &lines[line].1 {
                NestLine::SharedLoop(loops, _) => {
                    for id in loops {
                        point[*id] =
                            next.checked_sub(value(&shifts[*id], &point)?).ok_or(NoStores::Overflow)?;
                    }
                }
                NestLine::Loop(id) => point[*id] = next,
                _ => {}
            }
            at = line + 1;
            continue;
        }
        let Some((_, line)) = lines.get(at) else { return Ok(()) };
        let enters = match line {
            NestLine::Loop(id) => {
                running.push((at, span(&variant.bounds[*id].range, &point)?));
                false
            }
            NestLine::SharedLoop(_, range) => {
                running.push((at, span(range, &point)?));
                false
            }
            NestLine::Within(id) => span(&variant.bounds[*id].range, &point)?.contains(&point[*id]),
            NestLine::Guard(id, position) => {
                variant.bounds[*id].guards[*position].condition.evaluate(&point) >= Some(0)
            }
            NestLine::Store(instance) => {
                let (stage, store) = (nest.instances[*instance].stage, &stores[*instance]);
                let is_listed = !variant.pipeline.funcs[stage.func].is_anonymous
                    && !variant.pipeline.definition(stage).is_undefined();
                if is_listed && store.masks().all(|mask| mask.evaluate(&point) >= Some(0)) {
                    site.clear();
                    for index in &store.site {
                        site.push(value(index, &point)?);
                    }
                    visit(stage.func, &site)?;
                }
                true
            }
            _ => true,
        };
        at = if enters { at + 1 } else { ends[at] };
    }
}

/// For each line, the position of the first later one that it does not hold.
fn ends(lines: &[(usize, NestLine)]) -> Vec<usize> {
    let (mut ends, mut open) = (vec![lines.len(); lines.len()], Vec::new());
    for (position, (depth, _)) in lines.iter().enumerate() {
        while let Some(outer) = open.pop_if(|outer: &mut usize| lines[*outer].0 >= *depth) {
            ends[outer] = position;
        }
        open.push(position);
    }
    ends
}

fn check_runnable(variant: &Variant, stores: &[Store]) -> Result<(), NoStores> {
    if !variant.is_complete() || !variant.nest.counted_twice.is_empty() {
        return Err(NoStores::Incomplete);
    }
    for (instance, store) in variant.nest.instances.iter().zip(stores) {
        let bounds = variant.bounds[instance.loops.clone()].iter();
        let of_loops = bounds.flat_map(|own| {
            own.guards.iter().map(|guard| &guard.condition).chain([&own.range.min, &own.range.max])
        });
        for index in of_loops.chain(&store.site).chain(store.masks()) {
            match index.first_param() {
                _ if index.is_invalid() => return Err(NoStores::Overflow),
                _ if !index.is_known() => {
                    return Err(NoStores::DependsOnData(variant.pipeline.stage_name(instance.stage)));
                }
                Some(size) => return Err(NoStores::UnknownSize(size)),
                None => {}
            }
        }
    }
    Ok(())
}
