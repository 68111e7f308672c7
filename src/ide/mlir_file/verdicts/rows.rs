//! The rows of `analyze`: each function, loop variable and access, in the order of the text.

use itertools::Itertools;
use ropey::Rope;

use super::loops::{self, LineOf};
use crate::ide::Request;
use crate::ide::analysis::{AccessRow, AnalysisRow, Bounds, DependenceEnd, DependenceRow, LoopRow, Subject};
use crate::ide::mlir_file::pace::full;
use crate::ide::mlir_file::wording::leaf_range;
use crate::semantics::mlir_file::verdicts::{self, BoundsVerdict, Examiner, LoopVerdict, Meeting};
use crate::semantics::mlir_file::{Ir, lanes};
use crate::syntax::mlir_file::{Body, Kind, OpRef, Reading};

pub(in crate::ide::mlir_file) fn analyze(ir: &Ir, text: &Rope, request: &Request) -> Vec<AnalysisRow> {
    let (pages, mut rows) = (&ir.file.pages, Vec::new());
    let line_of = |offset: u32| text.byte_to_line(offset as usize) + 1;
    for unit in pages.units(pages.everything()) {
        let body = Body::new(&ir.file, [unit]);
        let mut examiner = Examiner::new(ir.analysis(&body, full(request)));
        // For each op, how many functions and loop variables are around the ops in its regions.
        let mut depths: Vec<usize> = Vec::with_capacity(body.ops().len());
        for op in body.ops() {
            let mut depth = body.ancestors(op).nth(1).map_or(0, |parent| depths[parent.number()]);
            for subject in subjects(&mut examiner, op, &line_of) {
                let is_nest = !matches!(subject, Subject::Access(_));
                rows.push(AnalysisRow { line: line_of(body.span(op).start), depth, subject });
                depth += usize::from(is_nest);
            }
            depths.push(depth);
        }
    }
    rows
}

fn subjects(examiner: &mut Examiner, op: OpRef, line_of: LineOf) -> Vec<Subject> {
    let body = examiner.analysis.body;
    if verdicts::is_access(body.op(op).id) {
        return vec![Subject::Access(access(examiner, op, &body.read(op)))];
    }
    if body.kind(op) == Kind::Function && !body.op(op).regions.is_empty() {
        let reading = body.read(op);
        let name =
            body.symbol(op).or_else(|| Some(reading.attribute("sym_name")?.first()?.text.trim_matches('"')));
        return vec![Subject::Function {
            name: name.unwrap_or_default().to_owned(),
            threads: threads(examiner, op, line_of),
        }];
    }
    if body.kind(op) == Kind::Launch {
        return vec![Subject::Launch { threads: threads(examiner, op, line_of) }];
    }
    let site = body.parent_region(op).into();
    let each = verdicts::is_loop(body.kind(op)).then(|| verdicts::loop_verdicts(examiner, op));
    let row = |(variable, verdict): (_, LoopVerdict)| {
        let name = examiner.analysis.variables.name(&variable);
        let (parallel, mut row) = (verdict.is_parallel(), LoopRow::default());
        row.explanation = loops::explanation(body, &verdict, line_of);
        match verdict {
            LoopVerdict::Parallel => {}
            LoopVerdict::Carries(values) => {
                row.carries = values.iter().map(|&value| body.name(value)).collect()
            }
            LoopVerdict::Unknown(doubt) => row.reason = Some(loops::doubt(body, &doubt, line_of)),
            LoopVerdict::Dependent(found, distance) => {
                let distance = distance.filter(|own| own.is_constant).map(|own| own.iterations);
                row.dependence = Some(dependence(*found, distance, line_of).into());
            }
        }
        let heading = leaf_range(&mut examiner.analysis, &variable, &site).unwrap_or_else(|| name.clone());
        Subject::Loop(LoopRow { variable: name, parallel, heading, ..row })
    };
    each.into_iter().flatten().map(row).collect()
}

fn threads(examiner: &mut Examiner, op: OpRef, line_of: LineOf) -> Option<String> {
    Some(match verdicts::race(examiner, op)? {
        Ok(None) => "no race between threads".to_owned(),
        Ok(Some(found)) if found.is_up_to_caller => format!("may race: {}", loops::meeting(&found, line_of)),
        Ok(Some(found)) => format!("race: {}", loops::meeting(&found, line_of)),
        Err(why) => format!("races unknown: {}", loops::doubt(examiner.analysis.body, &why, line_of)),
    })
}

fn dependence(found: Meeting, distance: Option<i64>, line_of: LineOf) -> DependenceRow {
    let [from, to] = found.parties.map(|party| DependenceEnd {
        line: line_of(party.span.start),
        access: party.access,
        writes: party.writes,
        iteration: party.iteration,
    });
    DependenceRow {
        from,
        to,
        element: found.element,
        distance,
        given: Some(found.given).filter(|own| !own.is_empty()),
    }
}

fn access<'a>(examiner: &mut Examiner<'_, 'a>, op: OpRef, reading: &Reading<'a>) -> AccessRow {
    let verdict = verdicts::bounds(examiner, op, reading);
    let analysis = &mut examiner.analysis;
    let bounds = match verdict {
        BoundsVerdict::Safe => Bounds::Safe,
        BoundsVerdict::OutOfBounds(fault) => Bounds::OutOfBounds { message: fault.message },
        BoundsVerdict::Unknown(reason) => Bounds::Unknown { reason },
        BoundsVerdict::Conditional(breaches) => {
            let conditions = breaches.conditions(analysis);
            let necessary = conditions.iter().all(|own| own.is_necessary);
            Bounds::Conditional { condition: conditions.iter().map(|own| &own.text).join(" and "), necessary }
        }
    };
    let named = match reading.kind {
        Kind::Access(access) => reading.accessed(access).and_then(|accessed| {
            let indices = lanes::subscripts(analysis, &accessed)?;
            Some(format!(
                "{}[{}]",
                analysis.body.name(accessed.buffer),
                analysis.variables.show_list(&indices)
            ))
        }),
        Kind::InsertSlice | Kind::View(_) => reading.slice().map(|slice| {
            let offsets = analysis.indices(&slice.offsets);
            format!("{}[{}]", analysis.body.name(slice.buffer), analysis.variables.show_list(&offsets))
        }),
        _ => None,
    };
    AccessRow { op: reading.name().to_owned(), access: named, bounds }
}
