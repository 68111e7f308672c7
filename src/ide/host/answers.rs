//! Hovers, hints, actions and pictures at a place. `ide::halide` words them, and this finds what the place is about.

use itertools::Itertools;

use crate::ide::halide::{self, Spot};
use crate::ide::{PlacedMap, markdown};
use crate::schedule::{Buffer, StageId};
use crate::semantics::diagnostic::Fix;
use crate::semantics::halide::{Call, Recording};
use crate::semantics::host::{HostAnalysis, HostPipeline, Mention, RunRecord};
use crate::solve::Solver;
use crate::text::Span;

/// A directive of the file itself, with its number.
struct AppliedCall<'a> {
    run: &'a RunRecord,
    pipeline: &'a HostPipeline,
    number: usize,
    call: &'a Call,
}

/// Each time that one ran, in the first pipeline that it bears on.
fn directives(analysis: &HostAnalysis, is_wanted: impl Fn(&Call) -> bool) -> Vec<AppliedCall<'_>> {
    let mut found = Vec::new();
    for run in &analysis.runs {
        let calls = run.pipelines.last().map_or(&[][..], |last| &last.program.calls);
        for (number, call) in
            calls.iter().enumerate().filter(|(_, call)| call.item == Recording::OWN_TEXT && is_wanted(call))
        {
            let pipeline =
                run.pipeline_with(Buffer::Func(call.stage.func), |own| number < own.program.calls.len());
            found.extend(pipeline.map(|pipeline| AppliedCall {
                run,
                pipeline,
                number,
                call: &pipeline.program.calls[number],
            }));
        }
    }
    found
}

/// What the innermost term at the offset stood for, each time that it ran.
fn mentions_at(analysis: &HostAnalysis, offset: usize) -> Vec<(&RunRecord, Span, &Mention)> {
    let all = analysis
        .runs
        .iter()
        .flat_map(|run| run.mentions.iter().map(move |(span, mention)| (run, *span, mention)));
    all.filter(|(_, span, _)| span.touches(offset)).min_set_by_key(|(_, span, _)| span.len())
}

/// The pipeline that is lowered next after the place, if one is.
fn pipeline_after(run: &RunRecord, buffer: Buffer, span: Span) -> Option<&HostPipeline> {
    run.pipeline_with(buffer, |own| own.span.end >= span.start && own.reaches(buffer))
        .or_else(|| run.pipeline_with(buffer, |_| true))
}

pub(super) fn pipeline_at(analysis: &HostAnalysis, offset: usize) -> Option<&HostPipeline> {
    let named = mentions_at(analysis, offset).into_iter().find_map(|(run, span, mention)| match mention {
        Mention::Buffer(buffer) => pipeline_after(run, *buffer, span),
        _ => None,
    });
    named.or_else(|| Some(directives(analysis, |call| call.span.touches(offset)).first()?.pipeline))
}

pub(super) fn hover(analysis: &HostAnalysis, offset: usize, solver: &Solver) -> Option<(Span, Vec<String>)> {
    let mentions = mentions_at(analysis, offset);
    let around = directives(analysis, |call| call.span.touches(offset))
        .into_iter()
        .min_set_by_key(|own| own.call.span.len());
    if let Some(AppliedCall { pipeline, number, call, .. }) =
        around.first().filter(|own| own.call.name.touches(offset))
    {
        let mut parts = halide::of_directive(&pipeline.program, *number, call, solver);
        if around.len() > 1 {
            let stage = pipeline.program.pipeline.stage_name(call.stage);
            parts.insert(
                0,
                markdown::prose(&format!("This runs {} times. The first is on `{stage}`:", around.len())),
            );
        }
        return Some((call.name.cover(Span::empty_at(call.span.end as usize)), parts));
    }
    let Some(&(run, span, mention)) = mentions.first() else {
        // The name of a generator, or a call such as `realize`.
        let pipeline = analysis.pipelines().find(|own| own.is_closed && own.span.touches(offset))?;
        return Some((pipeline.span, halide::of_schedule(&pipeline.program, 0, solver)));
    };
    let parts =
        match mention {
            Mention::Buffer(buffer) => {
                let (pipeline, mut parts) = (pipeline_after(run, *buffer, span)?, Vec::new());
                let name = pipeline.program.pipeline.name(*buffer);
                parts.extend((mentions.len() > 1).then(|| {
                    markdown::prose(&format!("This stands for several funcs. The first is `{name}`:"))
                }));
                [parts, halide::of_buffer(&pipeline.program, 0, *buffer, solver)].concat()
            }
            Mention::Loop(name) => {
                let AppliedCall { pipeline, call, .. } = around.first()?;
                vec![halide::of_loop(
                    Spot { program: &pipeline.program, solver, item: call.item, offset },
                    call,
                    name,
                )?]
            }
            Mention::Builtin(name) => halide::of_builtin(name)?,
        };
    Some((span, parts))
}

pub(super) fn refactorings(analysis: &HostAnalysis, offset: usize) -> Option<Vec<Fix>> {
    let around = directives(analysis, |call| call.span.touches(offset))
        .into_iter()
        .min_set_by_key(|own| own.call.span.len());
    let fixes = |own: &AppliedCall<'_>| {
        let changes = halide::other_tails(&own.pipeline.program, own.number, own.call);
        changes.iter().filter_map(|change| analysis.fix(own.run, own.pipeline, change)).collect_vec()
    };
    // A call in a loop has to suit every stage that it runs on.
    around.iter().map(fixes).reduce(|all, own| all.into_iter().filter(|fix| own.contains(fix)).collect())
}

/// A call that runs several times gets a hint only if that is the same each time.
pub(super) fn inlay_hints(
    analysis: &HostAnalysis,
    is_shown: impl Fn(Span) -> bool,
    solver: &Solver,
) -> Vec<(usize, String)> {
    let shown = directives(analysis, |call| !call.new_loops.is_empty() && is_shown(call.span));
    let hints = shown
        .iter()
        .flat_map(|own| halide::hints_of(&own.pipeline.program, own.call, solver))
        .sorted()
        .dedup()
        .collect_vec();
    hints.chunk_by(|a, b| a.0 == b.0).filter_map(|all| all.iter().exactly_one().ok().cloned()).collect()
}

pub(super) fn map_at(analysis: &HostAnalysis, offset: usize) -> Option<PlacedMap> {
    let scheduled = directives(analysis, |call| call.name.touches(offset))
        .first()
        .map(|own| (own.pipeline, own.call.stage, own.call.name));
    let named = || {
        let (run, span, &Mention::Buffer(buffer @ Buffer::Func(func))) =
            *mentions_at(analysis, offset).first()?
        else {
            return None;
        };
        let pipeline = pipeline_after(run, buffer, span)?;
        let defined = pipeline
            .program
            .definitions
            .iter()
            .filter(|(stage, own)| stage.func == func && own.span.start == span.start);
        Some((pipeline, defined.map(|(stage, _)| *stage).min().unwrap_or(StageId { func, stage: 0 }), span))
    };
    let (pipeline, stage, span) = scheduled.or_else(named)?;
    let (map, name) =
        (pipeline.program.lowered(0).iteration_map(stage)?, pipeline.program.pipeline.stage_name(stage));
    Some(PlacedMap { span, name: Some(name), map, is_stage: true, widths: Default::default() })
}
