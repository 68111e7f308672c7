//! Hovers on values: an index as one expression, a tensor or memref as an element of its origin.

use itertools::Itertools;

use super::hover_ops;
use super::trace::{Sources, context, is_buffer, show_element, simplest, sources};
use crate::affine::{Expr, Range};
use crate::ide::Request;
use crate::ide::markdown::{block, code, prose};
use crate::mlir::{Kind, Occurrence, ValueId};
use crate::semantics::ir::{Analysis, Context, Element, Numbering};

/// The most leaves or origins that a hover lists.
const MAX_LISTED: usize = 12;

pub(super) fn describe(
    analysis: &mut Analysis,
    occurrence: &Occurrence,
    request: &Request,
) -> Option<String> {
    let (body, value) = (analysis.body, occurrence.value);
    body.owner(value)?;
    let op = body.op_at(occurrence.span.start as usize)?;
    if let Kind::Access(access) = body.kind(op) {
        let is_subject = occurrence.defines && !access.writes
            || body.read(op).accessed(access).is_some_and(|accessed| accessed.buffer == value);
        if let Some(text) = is_subject.then(|| hover_ops::describe(analysis, op, request)).flatten() {
            return Some(text);
        }
    }
    if is_buffer(body, value) {
        let readings =
            if body.kind(op) == Kind::Structured { super::hints::readings(analysis, op) } else { Vec::new() };
        let access = readings.into_iter().find(|reading| reading.after == occurrence.span.end as usize);
        let access = access.map(|reading| block("mlir", &(reading.subject + &reading.text)));
        return Some(access.into_iter().chain([buffer(analysis, occurrence, request)]).join("\n\n"));
    }
    let members =
        if occurrence.defines { body.namesakes(value).take(MAX_LISTED).collect() } else { vec![value] };
    index(analysis, &members, &context(body, occurrence))
}

pub(super) fn index(analysis: &mut Analysis, values: &[ValueId], context: &Context) -> Option<String> {
    let composed = values.iter().map(|&value| analysis.expr(value)).collect_vec();
    let simple = analysis.simplified(&composed, context);
    let equations = values.iter().zip(&simple).map(|(&value, expr)| equation(analysis, value, expr, context));
    let equations = equations.collect_vec();
    if equations.iter().zip(values).all(|(equation, &value)| *equation == analysis.body.name(value)) {
        return leaf(analysis, *values.first()?);
    }
    let mut parts = vec![block("mlir", &equations.join("\n"))];
    let leaves = simple.iter().zip(values).filter(|(expr, value)| **expr != analysis.leaf(**value));
    let leaves = leaves.map(|(expr, _)| expr.clone()).collect_vec();
    parts.extend(where_clause(analysis, &leaves, context));
    if let ([value], [composed], [simple]) = (values, &composed[..], &simple[..]) {
        let op =
            analysis.body.defining_op(*value).filter(|&op| matches!(analysis.body.kind(op), Kind::Apply(_)));
        let written =
            op.and_then(|op| super::hints::readings(analysis, op).pop()).map(|reading| reading.text);
        let (composed, simple) = (analysis.show(composed), analysis.show(simple));
        if composed != simple && written.as_ref() != Some(&composed) {
            parts.push(format!("Before simplifying: {}", code(&composed)));
        }
        parts.extend(
            written
                .filter(|written| *written != simple)
                .map(|written| format!("As written: {}", code(&written))),
        );
    }
    parts.extend(chain_end(analysis, *values.first()?));
    Some(parts.join("\n\n"))
}

/// A value of which only the type is known.
fn leaf(analysis: &mut Analysis, value: ValueId) -> Option<String> {
    let body = analysis.body;
    // The result type of an op that is not known would be a guess.
    let is_sure =
        body.defining_op(value).is_none_or(|op| body.kind(op) != Kind::Opaque || body.read(op).is_generic());
    let found = body.type_of(value).filter(|_| is_sure).map(|found| format!(": {}", found.text));
    let verb = if body.defining_op(value).is_some() { "A result of" } else { "An argument of" };
    let source = chain_end(analysis, value)
        .unwrap_or(format!("{verb} {}.", code(body.read(body.owner(value)?).name())));
    Some(format!(
        "{}\n\n{source}",
        block("mlir", &super::hover::quoted(&(body.name(value) + &found.unwrap_or_default())))
    ))
}

/// Why an op on integers is a leaf.
fn chain_end(analysis: &mut Analysis, value: ValueId) -> Option<String> {
    let body = analysis.body;
    let op =
        body.defining_op(value).filter(|&op| matches!(body.kind(op), Kind::Binary(_) | Kind::Cast(_)))?;
    let (name, summary) = (code(body.read(op).name()), body.op(op).id.summary()?);
    (analysis.expr(value) == analysis.leaf(value)).then(|| {
        format!("The chain ends here: for the known ranges, this {name} is not proved affine. {summary}")
    })
}

/// `%47 = %i * 32 + %j, in 0..4096`.
pub(super) fn equation(analysis: &mut Analysis, value: ValueId, expr: &Expr, context: &Context) -> String {
    let (name, shown) = (analysis.body.name(value), analysis.show(expr));
    if shown == name {
        return leaf_range(analysis, expr, context).unwrap_or(name);
    }
    match analysis.range(expr, context) {
        None => format!("{name} = {shown}, which never runs"),
        Some(range) if range == Range::default() || expr.as_const().is_some() => format!("{name} = {shown}"),
        Some(range) => format!("{name} = {shown}, in {range}"),
    }
}

/// `%i in 0..%n step 4` for a loop, and else the constant range if there is one.
pub(super) fn leaf_range(analysis: &mut Analysis, leaf: &Expr, context: &Context) -> Option<String> {
    let name = analysis.name(leaf);
    let frame = analysis
        .value_behind(leaf)
        .and_then(|value| analysis.body.region_of(value))
        .map(|r| analysis.frame(r));
    let Some(own) = frame.as_ref().and_then(|frame| frame.loops.iter().find(|own| own.variable == *leaf))
    else {
        let range = analysis.range(leaf, context).filter(|range| *range != Range::default())?;
        return Some(format!("{name} in {range}"));
    };
    let [lower, upper] = [&own.lower, &own.upper].map(|end| match analysis.show(end) {
        shown if shown.contains(' ') && !shown.starts_with("min(") && !shown.starts_with("max(") => {
            format!("({shown})")
        }
        shown => shown,
    });
    let step = if own.step == Expr::Const(1) {
        String::new()
    } else {
        format!(" step {}", analysis.show(&own.step))
    };
    Some(format!("{name} in {lower}..{upper}{step}"))
}

/// What is known of the leaves of some expressions: their ranges, then the conditions on them.
pub(super) fn leaf_ranges(analysis: &mut Analysis, exprs: &[Expr], context: &Context) -> Vec<String> {
    let leaves = Numbering::of(exprs);
    let ranges = leaves.inputs().take(MAX_LISTED).filter_map(|leaf| leaf_range(analysis, leaf, context));
    let mut lines = ranges.collect_vec();
    let conditions = analysis.conditions(context.region, exprs);
    lines.extend(conditions.iter().take(MAX_LISTED).map(|condition| analysis.show_constraint(condition)));
    lines
}

pub(super) fn where_clause(analysis: &mut Analysis, exprs: &[Expr], context: &Context) -> Option<String> {
    let lines = leaf_ranges(analysis, exprs, context);
    (!lines.is_empty()).then(|| format!("where {}", lines.iter().map(|line| code(line)).join(", ")))
}

pub(super) fn buffer(analysis: &mut Analysis, occurrence: &Occurrence, request: &Request) -> String {
    let (body, value) = (analysis.body, occurrence.value);
    let Sources { indices, origins, context, endless } = sources(analysis, occurrence, None, request);
    let own = show_element(analysis, value, &Element::At(indices.clone()));
    let others = origins.iter().filter(|(origin, _)| *origin != value).take(MAX_LISTED).collect_vec();
    let equation = |(origin, element): &&(ValueId, Option<Element>)| {
        Some(format!("{own} = {}", show_element(analysis, *origin, element.as_ref()?)))
    };
    let mut lines = others.iter().filter_map(equation).collect_vec();
    let typed = |value| {
        body.name(value) + &body.type_of(value).map_or(String::new(), |found| format!(": {}", found.text))
    };
    lines.push(super::hover::quoted(&typed(value)));
    let mut parts = vec![block("mlir", &lines.join("\n"))];
    let (root, element) = analysis.root(value, indices.clone());
    if let Some(position) = analysis.linear(root, &element).filter(|_| !indices.is_empty()) {
        let position = simplest(analysis, position, &context);
        parts.push(format!("Linear offset of {}: {}", code(&own), code(&analysis.show(&position))));
    }
    if !others.is_empty() {
        let names = others.iter().map(|(origin, _)| code(&super::hover::quoted(&typed(*origin))));
        parts.push(format!("Comes from {}", names.format(" or ")));
    }
    parts.extend(endless.map(|reason| prose(&reason)));
    parts.join("\n\n")
}
