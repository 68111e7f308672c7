//! Expressions, elements and ranges in the words that hovers and `trace` share.

use itertools::Itertools;

use crate::affine::{Expr, Range};
use crate::ide::markdown::code;
use crate::semantics::mlir_file::{Analysis, Element, Numbering, Site, blocks, variables, views};
use crate::syntax::mlir_file::{Body, Kind, Layout, Occurrence, OpRef, ValueId};

/// The most leaves or origins that a hover lists.
pub(super) const MAX_LISTED: usize = 12;
/// A definition is quoted up to this many characters.
const MAX_QUOTE: usize = 600;

/// What is known where a value's name is written.
pub(super) fn context(analysis: &mut Analysis, occurrence: &Occurrence) -> Site {
    let body = analysis.body;
    let around =
        body.op_at(occurrence.span.start as usize).map(|op| site_of(analysis, op)).unwrap_or_default();
    if occurrence.defines { Site { region: body.region_of(occurrence.value), ..around } } else { around }
}

/// What is known where an op runs.
pub(super) fn site_of(analysis: &mut Analysis, op: OpRef) -> Site {
    Site { region: analysis.body.parent_region(op), supposing: blocks::holding_at(analysis, op) }
}

pub(super) fn simplified(analysis: &mut Analysis, element: Element, context: &Site) -> Element {
    match element {
        Element::At(indices) => Element::At(analysis.simplified(&indices, context)),
        Element::Linear(position) => Element::Linear(simplest(analysis, position, context)),
    }
}

pub(super) fn simplest(analysis: &mut Analysis, expr: Expr, context: &Site) -> Expr {
    analysis.simplified(std::slice::from_ref(&expr), context).pop().unwrap_or(expr)
}

/// How far from the start of its allocation an element of a memref lies. Strides that are not known get one term each.
pub(super) fn linear_offset(
    analysis: &mut Analysis,
    buffer: ValueId,
    element: &Element,
    context: &Site,
) -> Option<Expr> {
    if matches!(analysis.shape(buffer).map(|shape| shape.layout), Some(Layout::Strided { strides, .. }) if strides.contains(&None))
    {
        let element = views::settled(analysis, buffer, element.clone());
        let element = simplified(analysis, element, context);
        return views::linear(analysis, buffer, &element);
    }
    views::linear(analysis, buffer, element).map(|position| simplest(analysis, position, context))
}

/// `%A[%i, 0]`.
pub(super) fn show_element(analysis: &Analysis, buffer: ValueId, element: &Element) -> String {
    let name = analysis.body.name(buffer);
    match element {
        Element::At(indices) => format!("{name}[{}]", analysis.variables.show_list(indices)),
        Element::Linear(position) => {
            format!("element {} of the allocation of {name}", analysis.variables.show(position))
        }
    }
}

/// `%47 = %i * 32 + %j, in 0..4096`.
pub(super) fn equation(analysis: &mut Analysis, value: ValueId, expr: &Expr, context: &Site) -> String {
    let (name, shown) = (analysis.body.name(value), analysis.variables.show(expr));
    if shown == name {
        return leaf_range(analysis, expr, context).unwrap_or(name);
    }
    let (range, is_tight) = analysis.range_and_tightness(expr, context);
    let caveat = if is_tight && !has_computed_leaf(analysis, expr) { "" } else { " (perhaps less)" };
    match range {
        None => format!("{name} = {shown}, which never runs"),
        Some(range) if range == Range::default() || expr.as_const().is_some() => format!("{name} = {shown}"),
        Some(range) => format!("{name} = {shown}, in {range}{caveat}"),
    }
}

/// Whether a chain ends at an integer op. Its result is taken to be anything, though the op may not reach all that.
fn has_computed_leaf(analysis: &Analysis, expr: &Expr) -> bool {
    let op = |leaf: &Expr| analysis.body.defining_op(analysis.variables.value_behind(leaf)?);
    variables([expr])
        .iter()
        .filter_map(op)
        .any(|op| matches!(analysis.body.kind(op), Kind::Binary(_) | Kind::Select | Kind::Apply(_)))
}

/// `%i in 0..%n step 4` for a loop, and else the constant range if there is one.
pub(super) fn leaf_range(analysis: &mut Analysis, leaf: &Expr, context: &Site) -> Option<String> {
    let name = analysis.variables.name(leaf);
    let Some(own) = blocks::induction_of(analysis, leaf) else {
        let range = analysis.range(leaf, context).filter(|range| *range != Range::default())?;
        return Some(format!("{name} in {range}"));
    };
    let upper = analysis.without_signed_divisions(&own.upper, context.region).unwrap_or(own.upper.clone());
    let [lower, upper] = [&own.lower, &upper].map(|end| match analysis.variables.show(end) {
        shown if shown.contains(' ') && !shown.starts_with("min(") && !shown.starts_with("max(") => {
            format!("({shown})")
        }
        shown => shown,
    });
    let step = if own.step == Expr::Const(1) {
        String::new()
    } else {
        format!(" step {}", analysis.variables.show(&own.step))
    };
    Some(format!("{name} in {lower}..{upper}{step}"))
}

/// What is known of the leaves of some expressions: their ranges, then the conditions on them.
pub(super) fn leaf_ranges(analysis: &mut Analysis, exprs: &[Expr], context: &Site) -> Vec<String> {
    let leaves = Numbering::of(exprs);
    let ranges = leaves.inputs().take(MAX_LISTED).filter_map(|leaf| leaf_range(analysis, leaf, context));
    let mut lines = ranges.collect_vec();
    let conditions = analysis.conditions(context.region, exprs);
    lines.extend(
        conditions.iter().take(MAX_LISTED).map(|condition| analysis.variables.show_constraint(condition)),
    );
    lines
}

pub(super) fn where_clause(analysis: &mut Analysis, exprs: &[Expr], context: &Site) -> Option<String> {
    let lines = leaf_ranges(analysis, exprs, context);
    (!lines.is_empty()).then(|| format!("where {}", lines.iter().map(|line| code(line)).join(", ")))
}

/// `%x: f32`.
pub(super) fn typed(body: &Body, value: ValueId) -> String {
    let known = body.type_of(value).filter(|found| !found.is_guess);
    quoted(&(body.name(value) + &known.map_or(String::new(), |found| format!(": {}", found.text))))
}

pub(super) fn quoted(text: &str) -> String {
    crate::text::shortened(text, MAX_QUOTE).split(['\r', '\n']).filter(|line| !line.is_empty()).join("\n")
}
