//! Hovers on values: an index as one expression, a tensor or memref as an element of its origin.

use itertools::Itertools;

use super::hover_ops;
use super::trace::{Sources, context, show_element, simplest, simplified, sources};
use crate::affine::{Expr, Range};
use crate::ide::Request;
use crate::ide::markdown::{block, code, prose};
use crate::semantics::mlir_file::{Analysis, Context, Element, Numbering, variables};
use crate::syntax::mlir_file::{Body, Kind, Occurrence, ValueId};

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
    if body.type_of(value).is_some_and(|found| found.is_buffer() && !found.is_guess) {
        let in_op = match body.kind(op) {
            Kind::Structured | Kind::InsertSlice if occurrence.defines => {
                hover_ops::describe(analysis, op, request)
            }
            Kind::Structured => {
                let mut readings = super::hints::readings(analysis, op).into_iter();
                let access = readings.find(|reading| reading.after == occurrence.span.end as usize);
                access.map(|reading| block("mlir", &reading.with_subject()))
            }
            _ => None,
        };
        return Some(in_op.into_iter().chain([buffer(analysis, occurrence, request)]).join("\n\n"));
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
    let leaves =
        simple.iter().zip(values).filter(|(expr, value)| analysis.value_behind(expr) != Some(**value));
    let leaves = leaves.map(|(expr, _)| expr.clone()).collect_vec();
    parts.extend(where_clause(analysis, &leaves, context));
    if let ([value], [composed], [simple]) = (values, &composed[..], &simple[..]) {
        let op =
            analysis.body.defining_op(*value).filter(|&op| matches!(analysis.body.kind(op), Kind::Apply(_)));
        let is_direct = composed == simple
            && op.is_some_and(|op| {
                analysis.body.operands(op).iter().all(|&v| analysis.expr(v) == analysis.leaf(v))
            });
        let written = op
            .filter(|_| !is_direct)
            .and_then(|op| super::hints::readings(analysis, op).pop())
            .map(|reading| reading.text);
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
    let verb = if body.defining_op(value).is_some() { "A result of" } else { "An argument of" };
    let source = chain_end(analysis, value)
        .unwrap_or(format!("{verb} {}.", code(body.read(body.owner(value)?).name())));
    Some(format!("{}\n\n{source}", block("mlir", &typed(body, value))))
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
    let (root, element) = analysis.root(value, indices.clone());
    let position = analysis.linear(root, &element).filter(|_| !indices.is_empty());
    let (mut lines, mut shown) = (vec![typed(body, value)], Vec::new());
    if root != value && analysis.shape(value).is_some() {
        let element = analysis.settled(root, element);
        let element = simplified(analysis, element, &context);
        lines.insert(0, format!("{own} = {}", show_element(analysis, root, &element)));
        shown = variables(element.exprs()).into_iter().filter(|leaf| !indices.contains(leaf)).collect();
    }
    let mut parts = vec![block("mlir", &lines.join("\n"))];
    parts.extend(where_clause(analysis, &shown, &context));
    if let Some(position) = position {
        let position = simplest(analysis, position, &context);
        parts.push(format!("Linear offset of {}: {}", code(&own), code(&analysis.show(&position))));
    }
    let others = origins.iter().filter(|(origin, _)| *origin != value).take(MAX_LISTED);
    let origin = |(origin, element): &(ValueId, Option<Element>)| match element {
        Some(element) if *origin != root && *element != Element::At(indices.clone()) => {
            format!("{}, at {}", code(&typed(body, *origin)), code(&show_element(analysis, *origin, element)))
        }
        _ => code(&typed(body, *origin)),
    };
    parts.extend(
        Some(others.map(origin).join(" or "))
            .filter(|list| !list.is_empty())
            .map(|list| format!("Comes from {list}")),
    );
    parts.extend(endless.map(|reason| prose(&reason)));
    parts.join("\n\n")
}

/// `%x: f32`.
fn typed(body: &Body, value: ValueId) -> String {
    let known = body.type_of(value).filter(|found| !found.is_guess);
    super::hover::quoted(
        &(body.name(value) + &known.map_or(String::new(), |found| format!(": {}", found.text))),
    )
}
