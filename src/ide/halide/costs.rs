//! Words what a func or input costs under a schedule.

use std::cmp::Ordering;

use itertools::Itertools;

use super::blocks::{buffer_head, code_block};
use super::figures::grouped;
use crate::ide::markdown;
use crate::schedule::{Buffer, Costs, FuncId};
use crate::semantics::halide::Program;
use crate::solve::Solver;

/// The most other schedules that a hover compares, and the most accesses that it lists for a stage.
const MAX_COMPARED: usize = 8;
const MAX_ACCESSES: usize = 8;

pub(in crate::ide) fn of_buffer(
    program: &Program,
    schedule: usize,
    buffer: Buffer,
    solver: &Solver,
) -> Vec<String> {
    let lowered = program.lowered(schedule);
    let costs = lowered.costs(buffer, solver);
    let nest = if let Buffer::Func(func) = buffer { lowered.func_nest_text(func) } else { String::new() };
    let mut parts =
        Vec::from_iter(if nest.is_empty() { buffer_head(program, buffer) } else { Some(code_block(&nest)) });
    let mut facts = Vec::new();
    if program.used_schedules().len() > 1 {
        parts.push(markdown::prose(&format!("In the schedule `{}`:", program.schedules[schedule].name)));
    }
    parts.extend(
        lowered.main_case().map(|case| markdown::prose(&format!("In the specialization for `{case}`:"))),
    );
    match buffer {
        _ if !lowered.is_certain(buffer) => facts.push(
            "Its loops and regions are unknown: an error or a skipped statement may change them.".to_owned(),
        ),
        Buffer::Input(_) => facts.extend(regions(&costs, "read")),
        Buffer::Func(func) => {
            facts.extend(work(&costs, lowered.copies(func) == 0));
            facts.extend(regions(&costs, if lowered.copies(func) == 0 { "read" } else { "computed" }));
            facts.extend(memory(&costs).filter(|_| !program.pipeline.funcs[func].is_output()));
            facts.extend(costs.slides.iter().map(|(over, dimension)| {
                format!("Slides along `{dimension}` over `{over}`, and reuses earlier values.")
            }));
            facts.extend(strides(program, &costs));
            facts.extend(others(program, schedule, func, solver));
        }
    }
    parts.push(facts.iter().map(|fact| format!("- {}", markdown::prose(fact))).join("\n"));
    parts
}

/// For a directive that places or stores a func.
pub(super) fn placement(program: &Program, schedule: usize, func: FuncId, solver: &Solver) -> Vec<String> {
    let is_inlined = program.lowered(schedule).copies(func) == 0;
    let costs = program.lowered(schedule).costs(Buffer::Func(func), solver);
    let allocated = memory(&costs).filter(|_| !program.pipeline.funcs[func].is_output());
    let facts = work(&costs, is_inlined).into_iter().chain(allocated).filter(|_| !costs.points.is_empty());
    facts.map(|fact| markdown::prose(&fact)).collect()
}

fn amount(number: u128, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

fn factor(costs: &Costs) -> Option<String> {
    let (computed, needed) = ((*costs.points.first()?)?, costs.points_needed.filter(|needed| *needed > 0)?);
    let ratio = computed as f64 / needed as f64;
    Some(match computed == needed {
        true => "1".to_owned(),
        false if (ratio - 1.0).abs() < 0.005 => format!("{ratio:.4}"),
        false => format!("{ratio:.2}"),
    })
}

fn work(costs: &Costs, is_inlined: bool) -> Option<String> {
    let lead = if is_inlined { "Inlined: computes" } else { "Computes" };
    let (Some(Some(computed)), Some(needed), Some(factor)) =
        (costs.points.first(), costs.points_needed, factor(costs))
    else {
        return is_inlined.then(|| "Inlined: computed anew for each read.".to_owned());
    };
    let updates =
        costs.points.iter().skip(1).enumerate().filter_map(|(index, runs)| {
            Some(format!(" `update({index})` runs {}.", amount((*runs)?, "time")))
        });
    let against = match computed.cmp(&needed) {
        Ordering::Equal => ", as many as are needed".to_owned(),
        // Reads that leave gaps, or a `where`, use only some of the box.
        Ordering::Less => format!(" of a required box of {}", grouped(needed)),
        Ordering::Greater => format!(" for {} needed: a recompute factor of {factor}", grouped(needed)),
    };
    Some(format!("{lead} {}{against}.{}", amount(*computed, "point"), updates.format("")))
}

fn regions(costs: &Costs, verb: &str) -> Option<String> {
    Some(match (&costs.required, &costs.region) {
        (Some(required), Some((region, true))) if required == region => {
            format!("Required and {verb}: `{region}`.")
        }
        (Some(required), Some((region, is_exact))) => {
            format!("Required: `{required}`; {verb}: {}`{region}`.", if *is_exact { "" } else { "at most " })
        }
        (required, _) => format!("Required: `{}`.", required.as_ref()?),
    })
}

fn memory(costs: &Costs) -> Option<String> {
    let memory = costs.memory.as_ref()?;
    let total = memory
        .elements
        .filter(|_| memory.dimensions > 1)
        .map_or(String::new(), |total| format!(" = {}", grouped(total)));
    let per = memory.per.as_ref().map_or("once".to_owned(), |site| format!("for each `{site}`"));
    let folded = if memory.folded.is_empty() {
        String::new()
    } else {
        format!(", folded along `{}`", memory.folded.join("` and `"))
    };
    Some(format!(
        "Allocates {}`{}`{total} elements {per}{folded}.",
        if memory.is_exact { "" } else { "at most " },
        memory.extents
    ))
}

fn strides(program: &Program, costs: &Costs) -> Vec<String> {
    let of_stage = costs.strides.iter().map(|strides| {
        let shown = strides.accesses.iter().take(MAX_ACCESSES);
        let group = |stride: &Option<String>| {
            let accesses = shown
                .clone()
                .filter(|(_, own)| own == stride)
                .map(|(text, _)| format!("`{text}`"))
                .join(", ");
            format!(
                "{} for {accesses}",
                stride.as_ref().map_or("varying".to_owned(), |stride| format!("`{stride}`"))
            )
        };
        let groups = shown.clone().map(|(_, stride)| stride).unique().map(group).join("; ");
        let more = if strides.accesses.len() > MAX_ACCESSES { ", and more" } else { "" };
        let stage = if strides.stage.stage == 0 {
            String::new()
        } else {
            format!(" of `{}`", program.pipeline.stage_name(strides.stage))
        };
        format!("Strides in `{}`{stage}: {groups}{more}.", strides.innermost)
    });
    of_stage.collect()
}

fn others(program: &Program, schedule: usize, func: FuncId, solver: &Solver) -> Option<String> {
    let compared =
        program.used_schedules().filter(|other| *other != schedule).take(MAX_COMPARED).filter_map(|other| {
            Some(format!(
                "`{}` {}",
                program.schedules[other].name,
                factor(&program.lowered(other).costs(Buffer::Func(func), solver))?
            ))
        });
    Some(compared.collect_vec())
        .filter(|all| !all.is_empty())
        .map(|all| format!("Recompute factors in the other schedules: {}.", all.join(", ")))
}
