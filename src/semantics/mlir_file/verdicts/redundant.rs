//! The hint `redundant`, and the fixes that take a guard out.

use itertools::Itertools;

use super::guards::{Guard, is_guard};
use super::touches::ops_inside;
use crate::affine::Expr;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::syntax::mlir_file::{Body, Kind, OpRef, Reading, ValueId};
use crate::text::{Span, TextEdit};

pub(super) fn hint(analysis: &mut Analysis, op: OpRef, wants_fix: bool) -> Option<Diagnostic> {
    let body = analysis.body;
    let guard = is_guard(body.kind(op)).then(|| Guard::of(analysis, op))??;
    // Folding constants is any canonicalizer's job, and says nothing about the loops.
    let is_constant = match &guard {
        Guard::Mask(_) => false,
        Guard::Extreme { choices, .. } => choices.iter().all(|choice| choice.as_const().is_some()),
        Guard::Branch(condition) => condition.iter().all(|own| own.expr.as_const().is_some()),
    };
    let choice = (!is_constant).then(|| guard.constant_choice(analysis, op))??;
    let reading = body.read(op);
    let (message, title) = match &guard {
        Guard::Mask(_) => ("this mask is always full".to_owned(), "Replace by a constant mask".to_owned()),
        Guard::Extreme { choices, .. } => {
            let shown = analysis.variables.show(&choices[choice]);
            (format!("this `{}` is always `{shown}`", reading.name()), format!("Replace by `{shown}`"))
        }
        Guard::Branch(condition) => {
            let shown = condition.iter().map(|own| analysis.variables.show_constraint(own)).join(" and ");
            (
                format!("this `scf.if` is always taken: `{shown}` holds wherever it runs"),
                "Remove the `scf.if`".to_owned(),
            )
        }
    };
    let edits = wants_fix.then(|| match &guard {
        Guard::Mask(lanes) => {
            let widths = lanes.iter().map(|(_, width)| width);
            let text = format!(
                "vector.constant_mask [{}] : vector<{}xi1>",
                widths.clone().join(", "),
                { widths }.join("x")
            );
            (!lanes.is_empty()).then(|| vec![rewritten(body, op, &reading, text)])
        }
        Guard::Extreme { choices, .. } => without_extreme(analysis, op, &reading, choice, &choices[choice]),
        Guard::Branch(_) => without_branch(body, op, &reading),
    });
    let fixes = edits.flatten().map(|edits| Fix::on_request(title, edits)).into_iter().collect();
    Some(Diagnostic { fixes, ..Diagnostic::new(Code::Redundant, reading.name_span(), message) })
}

/// Another op with the same result.
fn rewritten(body: &Body, op: OpRef, reading: &Reading, text: String) -> TextEdit {
    TextEdit::replace(reading.name_span().cover(Span::empty_at(body.span(op).end as usize)), text)
}

fn without_extreme(
    analysis: &mut Analysis,
    op: OpRef,
    reading: &Reading,
    position: usize,
    value: &Expr,
) -> Option<Vec<TextEdit>> {
    let body = analysis.body;
    if !matches!(reading.kind, Kind::Apply(_)) {
        let renamed = [(body.results(op).next()?, body.name(*reading.operands.get(position)?))];
        let removal = TextEdit::delete(body.file.pages.removal(body.head(op)));
        return Some([vec![removal], renamed_after(body, &renamed, body.span(op).end)?].concat());
    }
    if let Some(number) = value.as_const() {
        return Some(vec![rewritten(body, op, reading, format!("arith.constant {number} : index"))]);
    }
    let applied = reading.applied()?;
    let literal = analysis.literal(&applied.map)?;
    let map = literal.map()?;
    let map = map.with_results(vec![map.results().get(position)?.clone()]).ok()?;
    let (dims, symbols) = applied.operands.split_at_checked(map.dims())?;
    let names = |values: &[ValueId]| values.iter().map(|&value| body.name(value)).join(", ");
    // `affine.apply` refuses a loop's index as a symbol, and `affine.min` does not.
    let name = if symbols.iter().any(|&own| analysis.expr(own).has_dims()) {
        reading.name()
    } else {
        "affine.apply"
    };
    let symbols = if symbols.is_empty() { String::new() } else { format!("[{}]", names(symbols)) };
    Some(vec![rewritten(body, op, reading, format!("{name} {map}({}){symbols}", names(dims)))])
}

/// Gives each mention of some values from `start` on another name; `None` if a name may be used where it is not seen.
fn renamed_after(body: &Body, names: &[(ValueId, String)], start: u32) -> Option<Vec<TextEdit>> {
    let undefined = body.undefined_names();
    let mut edits = Vec::new();
    for (value, name) in names {
        if undefined.contains(body.value(*value).name) {
            return None;
        }
        let mentions = body.occurrences().iter().filter(|one| one.value == *value && one.span.start >= start);
        edits.extend(mentions.map(|one| TextEdit::replace(one.span, name)));
    }
    Some(edits)
}

/// Puts the ops of the first region in the place of the `scf.if`.
fn without_branch(body: &Body, op: OpRef, reading: &Reading) -> Option<Vec<TextEdit>> {
    let region = *body.op(op).regions.first().filter(|_| reading.is_whole())?;
    let (span, block) = (body.span(op), *body.region(region).blocks.first()?);
    let end = body.block(block).last.filter(|&last| body.kind(last) == Kind::Yield);
    let is_kept =
        |&own: &OpRef| Some(own) != end && body.regions_around(body.parent_region(own)).contains(&region);
    let kept = ops_inside(body, op).filter(is_kept).collect_vec();
    let inside = kept.iter().map(|&own| body.span(own)).reduce(Span::cover);
    // Its values move to the block around it, where a later value may have the same name.
    let later = body.occurrences().iter().filter(|one| one.defines && one.span.start >= span.end);
    let later: Vec<&str> = later.map(|one| body.value(one.value).name).sorted().collect();
    let mut names = Vec::new();
    for value in
        kept.iter().filter(|&&own| body.op(own).block == Some(block)).flat_map(|&own| body.results(own))
    {
        let name = body.value(value).name;
        if later.binary_search(&name).is_ok() {
            let is_free =
                |new: &String| body.occurrences().iter().all(|one| body.value(one.value).name != new);
            let fresh =
                (1..).map(|number| format!("%v{}_{number}", name.trim_start_matches('%'))).find(is_free)?;
            names.push((value, Some(fresh).filter(|_| body.namesakes(value).count() == 1)?));
        }
    }
    let new_name = |value| {
        names.iter().find(|(own, _)| *own == value).map_or(body.name(value), |(_, name)| name.clone())
    };
    let yielded = end.map(|end| body.operands(end)).filter(|own| own.len() == body.results(op).len());
    let yielded = yielded.or_else(|| (body.results(op).len() == 0).then(Default::default))?;
    let results = body.results(op).zip(yielded.into_iter().map(new_name)).collect_vec();
    let mut edits = renamed_after(body, &results, span.end)?;
    let Some(inside) = inside else { return Some([vec![TextEdit::delete(span)], edits].concat()) };
    edits.extend(
        renamed_after(body, &names, span.start)?.into_iter().filter(|edit| edit.span.end <= inside.end),
    );
    edits.push(TextEdit::delete(Span { start: span.start, end: inside.start }));
    edits.push(TextEdit::delete(Span { start: inside.end, end: span.end }));
    let starts = kept.iter().flat_map(|&own| body.statements(own)).map(|(line, _)| line.start());
    for start in starts.filter(|&start| start > inside.start as usize) {
        if body.file.pages.line_at(start - 1).is_some_and(|line| line.text().ends_with("  ")) {
            edits.push(TextEdit::delete(Span::new(start - 2, start)));
        }
    }
    edits.sort_by_key(|edit| edit.span);
    Some(edits)
}
