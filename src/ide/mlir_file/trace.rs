//! Where a value comes from, for `trace`, for go-to-origin and for hovers.

use itertools::Itertools;

use super::{full, quick};
use crate::affine::Expr;
use crate::ide::{Failure, Request, Trace, TraceOrigin, TraceQuery, TraceSource};
use crate::semantics::mlir_file::{Analysis, Context, Element, Ir, Numbering, variables};
use crate::semantics::spelling::closest;
use crate::syntax::mlir_file::{Body, Occurrence, ValueId, Walk};
use crate::text::Span;

/// What is known where a value's name is written.
pub(super) fn context(body: &Body, occurrence: &Occurrence) -> Context {
    let around = body.op_at(occurrence.span.start as usize).and_then(|op| body.parent_region(op));
    if occurrence.defines { body.region_of(occurrence.value) } else { around }.into()
}

/// The origins of a tensor or memref, each with its element at `indices` of the value.
pub(super) struct Sources {
    pub(super) indices: Vec<Expr>,
    pub(super) origins: Vec<(ValueId, Option<Element>)>,
    pub(super) context: Context,
    /// Why the walk has no end.
    pub(super) endless: Option<String>,
}

pub(super) fn sources(
    analysis: &mut Analysis,
    occurrence: &Occurrence,
    until: Option<&str>,
    request: &Request,
) -> Sources {
    let (body, value) = (analysis.body, occurrence.value);
    let walk = Walk::new(body, value, request.settings.traversal, until);
    let sizes = analysis.shape(value).and_then(|shape| analysis.sizes(value, &shape));
    let (indices, supposing) = analysis.any_element(sizes.as_deref().unwrap_or_default());
    let context = Context { supposing, ..context(body, occurrence) };
    let elements = analysis.elements(&walk, value, sizes.map(|_| indices.clone()));
    let elements = elements.into_iter().map(|element| Some(simplified(analysis, element?, &context)));
    let origins = walk.origins.iter().copied().zip(elements).collect();
    let endless = walk.endless.map(|value| {
        format!(
            "with revisiting on, the walk never ends: it comes back to `{}` again and again",
            body.name(value)
        )
    });
    Sources { indices, origins, context, endless }
}

pub(super) fn simplified(analysis: &mut Analysis, element: Element, context: &Context) -> Element {
    match element {
        Element::At(indices) => Element::At(analysis.simplified(&indices, context)),
        Element::Linear(position) => Element::Linear(simplest(analysis, position, context)),
    }
}

pub(super) fn simplest(analysis: &mut Analysis, expr: Expr, context: &Context) -> Expr {
    analysis.simplified(std::slice::from_ref(&expr), context).pop().unwrap_or(expr)
}

/// `%A[%i, 0]`.
pub(super) fn show_element(analysis: &Analysis, buffer: ValueId, element: &Element) -> String {
    let name = analysis.body.name(buffer);
    match element {
        Element::At(indices) => format!("{name}[{}]", analysis.show_list(indices)),
        Element::Linear(position) => {
            format!("element {} of the allocation of {name}", analysis.show(position))
        }
    }
}

pub(super) fn origins(ir: &Ir, offset: usize, request: &Request) -> Option<Vec<Span>> {
    let body = Body::with_callees(&ir.file, offset)?;
    let value = body.occurrence_at(offset)?.value;
    let origins = if body.is_buffer(value) {
        Walk::new(&body, value, request.settings.traversal, None).origins
    } else {
        let mut analysis = ir.analysis(&body, quick(request));
        let leaves = Numbering::of([&analysis.expr(value)]);
        let leaves = leaves.inputs().filter_map(|leaf| analysis.value_behind(leaf)).collect_vec();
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
    let (context, composed) = (context(analysis.body, occurrence), analysis.expr(occurrence.value));
    let expr = [simplest(analysis, composed, &context)];
    let (numbering, domain) = (Numbering::of(&expr), analysis.domain(&variables(&expr), &context));
    let (map, operands) =
        (numbering.map(&expr)?, numbering.inputs().map(|leaf| analysis.name(leaf)).collect());
    let mut text = super::hover_values::equation(analysis, occurrence.value, &expr[0], &context) + "\n";
    for line in super::hover_values::leaf_ranges(analysis, &expr, &context) {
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
    let Sources { indices, origins, endless, .. } =
        sources(analysis, occurrence, query.until.as_deref(), request);
    if let Some(reason) = endless {
        return Err(Failure::Input(reason));
    }
    let (name, own) = (analysis.body.name(occurrence.value), Element::At(indices.clone()));
    let root = analysis.root(occurrence.value, indices.clone()).0;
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
        let operands = symbols.iter().map(|leaf| analysis.name(leaf)).collect();
        let map = results.and_then(|results| Numbering { dims: indices.clone(), symbols }.map(results));
        TraceOrigin { value: analysis.body.name(*origin), map: map.map(|map| map.to_string()), operands }
    };
    Ok(Trace { source: TraceSource::Buffer { origins: origins.iter().map(origin).collect() }, text })
}
