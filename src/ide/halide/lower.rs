//! A whole schedule as text: its nest, its steps, its stores or its costs.

use std::io::Write;

use itertools::Itertools;

use super::figures::CostTable;
use crate::ide::{Failure, LoweringForm, View};
use crate::schedule::{Buffer, Lowered, NoStores};
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::semantics::halide::Program;
use crate::solve::Solver;

/// For the editor, which shows what is known even while the file has errors.
pub(in crate::ide) fn view(program: &Program, item: Option<usize>, form: LoweringForm) -> Option<View> {
    let schedule = Some(program.schedule_at(item)).filter(|_| !program.pipeline.funcs.is_empty())?;
    if form == LoweringForm::Costs {
        return Some(View { title: "Costs".to_owned(), content: costs(program, program.used_schedules()) });
    }
    let (what, content) = text(program.lowered(schedule), form)?;
    let title = if schedule == 0 {
        what.to_owned()
    } else {
        format!("{what} of {}", program.schedules[schedule].name)
    };
    Some(View { title, content })
}

fn costs(program: &Program, schedules: std::ops::Range<usize>) -> String {
    CostTable::new(
        schedules.map(|own| (&*program.schedules[own].name, program.lowered(own))),
        &Solver::default(),
    )
    .text()
}

fn text(lowered: &Lowered, form: LoweringForm) -> Option<(&'static str, String)> {
    match form {
        LoweringForm::Nest => Some(("Loop nest", lowered.nest_text())),
        LoweringForm::Steps => {
            let steps = Some(lowered.steps_text()).filter(|steps| !steps.is_empty());
            Some((
                "Lowering steps",
                steps.unwrap_or_else(|| "// no loop is split, fused or renamed\n".to_owned()),
            ))
        }
        LoweringForm::Stores | LoweringForm::Costs => None,
    }
}

pub(in crate::ide) fn lower(
    program: &Program,
    name: Option<&str>,
    form: LoweringForm,
    out: &mut dyn Write,
) -> Result<(), Failure> {
    let names = || program.schedules.iter().map(|own| format!("`{}`", own.name)).join(", ");
    let schedule = match name {
        Some(name) => program.schedules.iter().position(|own| *own.name == *name).ok_or_else(|| {
            Failure::Call(format!("there is no schedule `{name}`; the file has {}", names()))
        })?,
        None if program.used_schedules().len() == 1 => program.used_schedules().start,
        None => 0,
    };
    if program.pipeline.funcs.is_empty() {
        return Err(Failure::Input("the file has no func to lower".into()));
    }
    let compared = if name.is_some() { schedule..schedule + 1 } else { program.used_schedules() };
    if form == LoweringForm::Costs && compared.clone().any(|own| program.lowered(own).is_complete()) {
        return Ok(out.write_all(costs(program, compared).as_bytes())?);
    }
    let lowered = program.lowered(if form == LoweringForm::Costs { compared.start } else { schedule });
    if !lowered.is_complete() {
        let (reports, _) = program.reports(&Solver::default().with_budget(Solver::QUICK_BUDGET), false);
        let is_cause =
            |own: &&Diagnostic| own.severity == Severity::Error || own.code == Code::UnsupportedDirective;
        let first = reports.iter().map(|report| &report.diagnostic).find(is_cause);
        let first = first.map_or(String::new(), |own| format!(", such as: {}", own.message));
        return Err(Failure::Input(format!("{}{first}; `affine-ls check` shows them", NoStores::Incomplete)));
    }
    if let Some((_, text)) = text(lowered, form) {
        return Ok(out.write_all(text.as_bytes())?);
    }
    let written = lowered.stores(|func, index| {
        writeln!(out, "{}({})", program.pipeline.name(Buffer::Func(func)), index.iter().format(", "))
    });
    written.map_err(|reason| match reason {
        NoStores::Output(error) => Failure::Output(error),
        NoStores::UnknownSize(size) => {
            let advice = match program.pipeline.measure_of(&size) {
                Some((input @ Buffer::Input(_), ..)) => {
                    format!("`input {}(...)`", program.pipeline.name(input))
                }
                Some((output, ..)) => format!("`output {}(...)`", program.pipeline.name(output)),
                None => format!("`param {} = ...`", size.name()),
            };
            Failure::Input(format!(
                "listing the stores needs the size `{}`; give it with {advice}",
                size.name()
            ))
        }
        other => Failure::Input(other.to_string()),
    })
}
