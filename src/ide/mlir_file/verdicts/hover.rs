//! The verdicts with which a hover ends.

use itertools::Itertools;

use super::loops::LineOf;
use super::{accesses, loops};
use crate::affine::Expr;
use crate::ide::Request;
use crate::ide::mlir_file::pace::full;
use crate::semantics::mlir_file::Ir;
use crate::semantics::mlir_file::verdicts::{self, Examiner, LoopVerdict};
use crate::syntax::mlir_file::{Body, Kind, Occurrence, OpRef, ViewKind};
use crate::text::count_line_ends;

/// For a hover on an op's name, or on the subscripts of an access.
pub(in crate::ide::mlir_file) fn at_op(ir: &Ir, body: &Body, op: OpRef, request: &Request) -> Option<String> {
    paragraphs(ir, body, op, None, request)
}

/// For a hover on a value: a loop's variable or an op's result where it is defined, or the buffer of an access.
pub(in crate::ide::mlir_file) fn at_value(
    ir: &Ir,
    body: &Body,
    at: &Occurrence,
    request: &Request,
) -> Option<String> {
    let op = body.op_at(at.span.start as usize)?;
    let is_subject = match body.kind(op) {
        Kind::Access(access) => {
            at.defines || body.read(op).accessed(access).is_some_and(|own| own.buffer == at.value)
        }
        kind if verdicts::is_loop(kind) => at.defines,
        _ => at.defines && body.defining_op(at.value) == Some(op),
    };
    is_subject.then(|| paragraphs(ir, body, op, Some(at), request))?
}

fn paragraphs(ir: &Ir, body: &Body, op: OpRef, at: Option<&Occurrence>, request: &Request) -> Option<String> {
    // A verdict is the same here as in the diagnostics, so it gets their budget.
    let (mut examiner, reading) = (Examiner::new(ir.analysis(body, full(request))), body.read(op));
    let line_of = |offset: u32| line_of(ir, offset as usize);
    if verdicts::is_loop(reading.kind) {
        let variable = at
            .filter(|at| body.defining_op(at.value).is_none())
            .map(|at| examiner.analysis.variables.leaf(at.value));
        return Some(of_loop(&mut examiner, op, variable, &line_of).join("\n\n"))
            .filter(|text| !text.is_empty());
    }
    let mut parts = Vec::from_iter(match reading.kind {
        Kind::Access(_) => accesses::strides(&mut examiner.analysis, op, &reading),
        Kind::InsertSlice | Kind::View(ViewKind::Slice) => {
            accesses::tile(&mut examiner.analysis, op, &reading)
        }
        _ => accesses::guard(&mut examiner.analysis, op),
    });
    let between =
        if reading.kind == Kind::Structured { "the iterations of its parallel loops" } else { "its threads" };
    parts.extend(
        verdicts::race(&mut examiner, op).map(|verdict| loops::race(body, &verdict, between, &line_of)),
    );
    if verdicts::is_access(body.op(op).id) {
        let verdict = verdicts::bounds(&mut examiner, op, &reading);
        parts.push(accesses::bounds(&mut examiner.analysis, &verdict));
    }
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

/// With `only`, the hover is on that argument of the loop.
fn of_loop(examiner: &mut Examiner, op: OpRef, only: Option<Expr>, line_of: LineOf) -> Vec<String> {
    let (body, mut each) = (examiner.analysis.body, verdicts::loop_verdicts(examiner, op));
    let are_all_parallel = each.iter().all(|(_, verdict)| matches!(verdict, LoopVerdict::Parallel));
    each.retain(|(variable, _)| only.as_ref().is_none_or(|only| only == variable));
    if each.is_empty() {
        return Vec::new();
    }
    let sentence = |(variable, verdict): &(Expr, LoopVerdict)| {
        loops::parallelism(body, &examiner.analysis.variables.name(variable), verdict, line_of)
    };
    let mut parts = vec![each.iter().map(sentence).join(" ")];
    match (!are_all_parallel).then(|| verdicts::race(examiner, op)).flatten() {
        Some(Ok(Some(found))) if found.is_up_to_caller => {
            parts.push("It **may race**, depending on how it is called.".to_owned())
        }
        Some(Ok(Some(_))) => parts.push("Its iterations **race**.".to_owned()),
        Some(verdict @ Ok(None)) => parts.push(loops::race(body, &verdict, "its iterations", line_of)),
        _ => {}
    }
    parts.extend(
        verdicts::nest_verdict(examiner, op).map(|nest| loops::nest(&examiner.analysis, &nest, line_of)),
    );
    let coverage = verdicts::coverage(examiner, op);
    parts.extend(
        (!coverage.is_empty()).then(|| coverage.iter().map(|own| loops::coverage(body, own)).join(" ")),
    );
    parts
}

fn line_of(ir: &Ir, offset: usize) -> usize {
    let pages = &ir.file.pages;
    let before = pages.all().iter().enumerate().map_while(|(number, page)| {
        let length = offset.checked_sub(pages.base(number))?;
        Some(count_line_ends(page.text.get(..length).unwrap_or(&page.text)))
    });
    before.sum::<usize>() + 1
}
