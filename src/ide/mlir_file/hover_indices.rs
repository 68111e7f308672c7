//! Hovers on integers: an index as one expression over its leaves.

use itertools::Itertools;

use super::hints::readings;
use super::wording::{equation, typed, where_clause};
use crate::ide::markdown::{block, code};
use crate::semantics::mlir_file::{Analysis, Site};
use crate::syntax::mlir_file::{Kind, ValueId};

pub(super) fn index(analysis: &mut Analysis, values: &[ValueId], context: &Site) -> Option<String> {
    let composed = values.iter().map(|&value| analysis.expr(value)).collect_vec();
    let simple = analysis.simplified(&composed, context);
    let equations = values.iter().zip(&simple).map(|(&value, expr)| equation(analysis, value, expr, context));
    let equations = equations.collect_vec();
    if equations.iter().zip(values).all(|(equation, &value)| *equation == analysis.body.name(value)) {
        return leaf(analysis, *values.first()?);
    }
    let mut parts = vec![block("mlir", &equations.join("\n"))];
    let leaves = simple
        .iter()
        .zip(values)
        .filter(|(expr, value)| analysis.variables.value_behind(expr) != Some(**value));
    let leaves = leaves.map(|(expr, _)| expr.clone()).collect_vec();
    parts.extend(where_clause(analysis, &leaves, context));
    if let ([value], [composed], [simple]) = (values, &composed[..], &simple[..]) {
        let op =
            analysis.body.defining_op(*value).filter(|&op| matches!(analysis.body.kind(op), Kind::Apply(_)));
        let is_direct = composed == simple
            && op.is_some_and(|op| {
                analysis.body.operands(op).iter().all(|&v| analysis.expr(v) == analysis.variables.leaf(v))
            });
        let written =
            op.filter(|_| !is_direct).and_then(|op| readings(analysis, op).pop()).map(|reading| reading.text);
        let (composed, simple) = (analysis.variables.show(composed), analysis.variables.show(simple));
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
    (analysis.expr(value) == analysis.variables.leaf(value)).then(|| {
        format!("The chain ends here: for the known ranges, this {name} is not proved affine. {summary}")
    })
}
