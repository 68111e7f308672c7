//! A file's pipelines by name, for `lower`, `draw` and the views.

use std::io::Write;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::answers::pipeline_at;
use crate::ide::{Failure, LoweringForm, PlacedMap, View, halide};
use crate::schedule::StageId;
use crate::semantics::diagnostic::{Code, Severity};
use crate::semantics::host::{HostAnalysis, HostPipeline};
use crate::solve::Solver;

/// The second pipeline that is called `blur` is `blur#2`.
fn named(analysis: &HostAnalysis) -> Vec<(String, &HostPipeline)> {
    let mut counts = FxHashMap::<&str, usize>::default();
    let mut name = |name| match *counts.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => name.to_owned(),
        count => format!("{name}#{count}"),
    };
    analysis.pipelines().map(|pipeline| (name(pipeline.name.as_str()), pipeline)).collect()
}

/// That of the func or directive at the offset; elsewhere, that of the generator around it, or the next to be lowered.
pub(super) fn view(analysis: &HostAnalysis, offset: usize, form: LoweringForm) -> Option<View> {
    let all = named(analysis);
    let entry = analysis
        .runs
        .iter()
        .filter(|run| !run.pipelines.is_empty() && run.entry.range().start <= offset)
        .max_by_key(|run| run.entry);
    let next = entry.and_then(|run| {
        run.pipelines.iter().find(|own| own.span.range().end >= offset).or(run.pipelines.first())
    });
    let chosen = pipeline_at(analysis, offset).or(next).or(all.first().map(|(_, first)| *first))?;
    let (name, _) = all.iter().find(|(_, own)| std::ptr::eq(*own, chosen))?;
    let view = halide::view(&chosen.program, None, form)?;
    Some(View { title: format!("{} of {name}, for {}", view.title, analysis.project.target_name), ..view })
}

pub(super) fn lower(
    analysis: &HostAnalysis,
    name: Option<&str>,
    form: LoweringForm,
    out: &mut dyn Write,
    solver: &Solver,
) -> Result<(), Failure> {
    let all = named(analysis);
    let chosen =
        all.iter().find(|(own, _)| name.is_none_or(|name| own == name)).map(|(_, pipeline)| *pipeline);
    if let (Some(name), None, false) = (name, chosen, all.is_empty()) {
        let names = all.iter().map(|(name, _)| name).join("`, `");
        return Err(Failure::Call(format!("there is no pipeline `{name}`; the file has `{names}`")));
    }
    if let Some(pipeline) = chosen.filter(|own| own.is_closed && own.program.lowered(0).is_complete()) {
        return halide::lower(&pipeline.program, None, form, out);
    }
    let (found, _) = analysis.diagnostics(solver, false);
    let cause = found.iter().find(|own| {
        own.severity == Severity::Error || matches!(own.code, Code::UnsupportedDirective | Code::Limit)
    });
    match (cause, chosen) {
        (Some(cause), _) => Err(Failure::Input(format!(
            "the pipeline is not known whole: {}; `affine-ls check` shows where",
            cause.message
        ))),
        (None, Some(pipeline)) => halide::lower(&pipeline.program, None, form, out),
        (None, None) => Err(Failure::Input("the file has no func to lower".into())),
    }
}

/// `name` is `f` or `f.update(0)` in the first pipeline that computes it, or has a pipeline's name and a dot before it.
pub(super) fn stage_map(analysis: &HostAnalysis, name: &str) -> Result<PlacedMap, Failure> {
    let mut failure = Failure::Call(format!("`{name}` is no func or update of the file"));
    for (own, pipeline) in named(analysis) {
        let (program, within) =
            (&pipeline.program, name.strip_prefix(&own).and_then(|rest| rest.strip_prefix('.')));
        let is_meant = |stage: &&StageId| {
            [Some(name), within]
                .contains(&Some(&*program.pipeline.stage_name(**stage).replace("update(0)", "update()")))
                || [Some(name), within].contains(&Some(&*program.pipeline.stage_name(**stage)))
        };
        for stage in program.definitions.keys().filter(is_meant).sorted() {
            match program.lowered(0).iteration_map(*stage) {
                Some(map) => {
                    return Ok(PlacedMap {
                        span: program.definitions[stage].span,
                        name: Some(name.to_owned()),
                        map,
                        is_stage: true,
                        widths: Default::default(),
                    });
                }
                None => {
                    failure = Failure::Input(format!(
                        "`{name}` cannot be drawn: it is inlined, computed in several places, or its loops are not known or not affine"
                    ))
                }
            }
        }
    }
    Err(failure)
}
