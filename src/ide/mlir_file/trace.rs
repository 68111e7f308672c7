//! Where a value comes from, for `trace`, for go-to-origin and for hovers.

use itertools::Itertools;

use super::pace::{full, quick};
use super::sources::{Sources, sources};
use super::wording::{context, equation, leaf_ranges, show_element, simplest};
use crate::ide::{Failure, Request, Trace, TraceOrigin, TraceQuery, TraceSource};
use crate::semantics::mlir_file::{Analysis, Element, Ir, Numbering, variables, views};
use crate::semantics::spelling::closest;
use crate::syntax::mlir_file::{Body, Occurrence, UseDefWalk, ValueId};
use crate::text::Span;

pub(super) fn origins(ir: &Ir, offset: usize, request: &Request) -> Option<Vec<Span>> {
    let body = Body::with_callees(&ir.file, offset)?;
    let value = body.occurrence_at(offset)?.value;
    let origins = if body.is_buffer(value) {
        UseDefWalk::new(&body, value, request.settings.traversal, None).origins
    } else {
        let mut analysis = ir.analysis(&body, quick(request));
        let leaves = Numbering::of([&analysis.expr(value)]);
        let leaves = leaves.inputs().filter_map(|leaf| analysis.variables.value_behind(leaf)).collect_vec();
        if leaves.is_empty() { vec![value] } else { leaves }
    };
    let defined = origins.into_iter().filter(|&origin| body.owner(origin).is_some());
    Some(defined.map(|origin| body.value(origin).span()).collect())
}

pub(super) fn trace(ir: &Ir, query: &TraceQuery, request: &Request) -> Result<Trace, Failure> {
    let body =
        Body::with_callees(&ir.file, query.line.end as usize).unwrap_or_else(|| Body::new(&ir.file, []));
    let occurrence = find(&body, query)?;
    if body.owner(occurrence.value).is_none() {
        return Err(Failure::Input(format!("`{}` is not defined", query.value)));
    }
    let mut analysis = ir.analysis(&body, full(request));
    if body.is_buffer(occurrence.value) {
        return trace_buffer(&mut analysis, &occurrence, query, request);
    }
    let too_large = || Failure::Input(format!("`{}` is past the limits on the size of a map", query.value));
    trace_index(&mut analysis, &occurrence).ok_or_else(too_large)
}

fn find(body: &Body, query: &TraceQuery) -> Result<Occurrence, Failure> {
    let on_line = body.occurrences().iter().filter(|one| query.line.touches(one.span.start as usize));
    let candidates =
        on_line.flat_map(|one| body.namesakes(one.value).map(move |value| Occurrence { value, ..*one }));
    let candidates = candidates.map(|one| (body.name(one.value), one)).collect_vec();
    let bare = |name: &'_ str| name.strip_suffix("#0").unwrap_or(name).to_owned();
    if let Some((_, found)) = candidates.iter().find(|(name, _)| bare(name) == bare(&query.value)) {
        return Ok(*found);
    }
    let names = candidates.iter().map(|(name, _)| name.as_str()).unique();
    let advice = match closest(&query.value, names.clone()) {
        Some(meant) => format!("; did you mean `{meant}`?"),
        None if candidates.is_empty() => ", nor any other value".to_owned(),
        None => format!("; it has `{}`", names.take(8).join("`, `")),
    };
    Err(Failure::Call(format!("that line does not define or use `{}`{advice}", query.value)))
}

fn trace_index(analysis: &mut Analysis, occurrence: &Occurrence) -> Option<Trace> {
    let (context, composed) = (context(analysis, occurrence), analysis.expr(occurrence.value));
    let expr = [simplest(analysis, composed, &context)];
    let (numbering, domain) = (Numbering::of(&expr), analysis.domain(&variables(&expr), &context));
    let (map, operands) =
        (numbering.map(&expr)?, numbering.inputs().map(|leaf| analysis.variables.name(leaf)).collect());
    let mut text = equation(analysis, occurrence.value, &expr[0], &context) + "\n";
    for line in leaf_ranges(analysis, &expr, &context) {
        text += &format!("  {line}\n");
    }
    let source =
        TraceSource::Index { map: map.to_string(), operands, domain: numbering.set(&domain)?.to_string() };
    Some(Trace { source, text })
}

fn trace_buffer(
    analysis: &mut Analysis,
    occurrence: &Occurrence,
    query: &TraceQuery,
    request: &Request,
) -> Result<Trace, Failure> {
    let walk =
        UseDefWalk::new(analysis.body, occurrence.value, request.settings.traversal, query.until.as_deref());
    let Sources { indices, origins, endless, .. } = sources(analysis, occurrence, &walk);
    if let Some(reason) = endless {
        return Err(Failure::Input(reason));
    }
    let (name, own) = (analysis.body.name(occurrence.value), Element::At(indices.clone()));
    let root = views::root(analysis, occurrence.value, indices.clone()).0;
    let line = |(origin, element): &(ValueId, Option<Element>)| match element {
        _ if *origin == occurrence.value => format!("{name} is its own origin\n"),
        Some(element) => {
            format!(
                "{} {} {}\n",
                show_element(analysis, occurrence.value, &own),
                if *origin == root { "=" } else { "comes from" },
                show_element(analysis, *origin, element)
            )
        }
        None => format!("{name} comes from {}\n", analysis.body.name(*origin)),
    };
    let text = if origins.is_empty() {
        format!("{name} has no origin with these flags\n")
    } else {
        origins.iter().map(line).collect()
    };
    let origin = |(origin, element): &(ValueId, Option<Element>)| {
        let results = if let Some(Element::At(results)) = element { Some(results) } else { None };
        let others = Numbering::of(results.into_iter().flatten());
        let symbols = others.inputs().filter(|leaf| !indices.contains(leaf)).cloned().collect_vec();
        let operands = symbols.iter().map(|leaf| analysis.variables.name(leaf)).collect();
        let map = results.and_then(|results| Numbering { dims: indices.clone(), symbols }.map(results));
        TraceOrigin { value: analysis.body.name(*origin), map: map.map(|map| map.to_string()), operands }
    };
    Ok(Trace { source: TraceSource::Buffer { origins: origins.iter().map(origin).collect() }, text })
}
