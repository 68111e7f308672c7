//! Hovers: the answer first, then what else is known, then documentation.

use itertools::Itertools;

use super::cursor::Cursor;
use super::navigation::Referent;
use crate::affine::Expr;
use crate::ide::{Hover, gpu, halide, map_facts, markdown};
use crate::semantics::affine_file::methods::{self, Method, MethodGroup};
use crate::semantics::affine_file::{Binding, Inquiry, Value};
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::{Form, Kind, Name, Node, Statement};
use crate::text::{Span, shortened};

/// A longer value is cut off; `eval` prints all of it.
const MOST_CHARS: usize = 4000;

pub(super) fn hover(cursor: Cursor<'_>, inquiry: &Inquiry<'_>) -> Option<Hover> {
    let (span, parts) = if let Some(name) = cursor.defined_alias() {
        (name.span, alias(cursor.index, inquiry)?)
    } else if let Some(of_funcs) = cursor.spot(inquiry.solver()).and_then(halide::hover) {
        of_funcs
    } else if let Some(keyword) = cursor.keyword() {
        (keyword, statement(cursor, inquiry)?)
    } else {
        match Referent::at(cursor).zip(cursor.word()) {
            Some((Referent::Alias(definition), name)) => (name.span, alias(definition, inquiry)?),
            Some((Referent::Bare(binding), name)) => (name.before_dot().span, bare(binding, inquiry)?),
            _ => expression(cursor, subject(cursor)?, inquiry)?,
        }
    };
    let markdown = parts.into_iter().filter(|part| !part.is_empty()).join("\n\n");
    Some(Hover { span: cursor.place(span), markdown })
}

/// The expression that a hover is about: the literal that the cursor is in, or else the innermost that is no string.
pub(super) fn subject(cursor: Cursor<'_>) -> Option<Node<'_>> {
    let path = cursor.path();
    let innermost = path.iter().rfind(|node| node.string().is_none());
    path.iter().find(|node| matches!(node.kind(), Kind::Literal(_) | Kind::Gpu(_))).or(innermost).copied()
}

fn alias(definition: usize, inquiry: &Inquiry<'_>) -> Option<Vec<String>> {
    let (unit, name) = (inquiry.model.unit(definition), inquiry.model.alias_name(definition)?);
    let documentation = markdown::prose(&unit.documentation().unwrap_or_default());
    let Ok(value) = inquiry.value(definition)? else {
        let problem = inquiry.shown(definition)?.err().unwrap_or_default();
        return Some(vec![
            markdown::prose(&format!("`{}` has no value: {problem}.", name.text)),
            documentation,
        ]);
    };
    let mut parts = described(value, Some(name.text), Some(definition), inquiry);
    parts.insert(parts.len().min(1), documentation);
    Some(parts)
}

fn bare(binding: &Binding, inquiry: &Inquiry<'_>) -> Option<Vec<String>> {
    let (name, unit) = (&binding.name, inquiry.model.unit(inquiry.model.unit_of_item(binding.item)));
    let export = binding.imported.as_ref().and_then(|imported| imported.export.as_ref());
    let documentation = export.map_or(unit.documentation(), |export| Some(export.documentation.clone()));
    let documentation = markdown::prose(&documentation.unwrap_or_default());
    if name.starts_with('#') {
        let mut parts = described(&inquiry.alias_value(name)?, Some(name), None, inquiry);
        parts.insert(parts.len().min(1), documentation);
        return Some(parts);
    }
    let value = binding.value.as_ref()?.to_string();
    if let Some(Value::Object(object)) = &binding.value {
        return Some([halide::of_object(object, inquiry.solver()), vec![documentation]].concat());
    }
    if value != **name {
        return Some(vec![code_block(&format!("param {name} = {value}")), documentation]);
    }
    let (declaration, meaning) = match &binding.value {
        Some(Value::Expr(Expr::Param(param))) if !param.is_size() => {
            ("int", "An unknown integer of any sign.")
        }
        _ => ("param", "An unknown size of at least 1."),
    };
    let facts = std::iter::once(format!("{declaration} {name}"))
        .chain(inquiry.model.assumptions_about(name).map_into())
        .join("\n");
    Some(vec![code_block(&facts), documentation, meaning.to_owned()])
}

fn statement(cursor: Cursor<'_>, inquiry: &Inquiry<'_>) -> Option<Vec<String>> {
    match (cursor.unit.statement(), inquiry.value(cursor.index)?) {
        (Statement::Assert(_), Ok(_)) => Some(vec!["Proved.".to_owned()]),
        (Statement::Assert(_), Err(Stop::Mistake(failure))) => Some(vec![sentence(&failure.message)]),
        (Statement::Show(node), Ok(value)) => Some(explained(cursor, node, value, inquiry)),
        _ => None,
    }
}

fn expression(cursor: Cursor<'_>, node: Node<'_>, inquiry: &Inquiry<'_>) -> Option<(Span, Vec<String>)> {
    if !matches!(cursor.unit.form(), Form::Bind | Form::Show | Form::Assert | Form::Param | Form::Assume) {
        return None;
    }
    let value = inquiry.value_of(cursor.index, node);
    // An assumption is true by itself, and a number says what it is.
    let value = value.filter(|value| match value {
        Value::Map(_) | Value::Set(_) | Value::Layout(_) | Value::Encoding(_) | Value::Object(_) => true,
        _ => cursor.unit.form() != Form::Assume && value.to_string() != node.text(),
    });
    let mut parts = value.map(|value| explained(cursor, node, &value, inquiry)).unwrap_or_default();
    let called = called(cursor, node, inquiry);
    if let Some((_, group, method)) = called {
        parts.extend((!parts.is_empty()).then(|| "---".to_owned()));
        parts.push(documentation(group, method));
    }
    let span =
        called.map(|(name, ..)| name.span).filter(|name| name.touches(cursor.offset)).unwrap_or(node.span());
    (!parts.is_empty()).then_some((span, parts))
}

fn called<'a>(
    cursor: Cursor<'_>,
    node: Node<'a>,
    inquiry: &Inquiry<'_>,
) -> Option<(Name<'a>, &'static MethodGroup, &'static Method)> {
    let (receiver, name) = match node.kind() {
        Kind::Call { name, .. } => (None, name),
        Kind::Method { receiver, name, .. } | Kind::Field { receiver, name } => {
            (Some(inquiry.value_of(cursor.index, receiver).unwrap_or(Value::Unknown(None))), name)
        }
        _ => return None,
    };
    methods::find(receiver.as_ref(), name.text).map(|(group, method)| (name, group, method))
}

pub(super) fn documentation(group: &MethodGroup, method: &Method) -> String {
    let prefix = group.receiver.prefix();
    let signatures =
        method.signatures().map(|signature| format!("{prefix}{signature} -> {}", method.gives)).join("\n");
    format!("{}\n\n{}", markdown::block("affine", &signatures), method.documentation)
}

/// The value of an expression, and why it is false if it is.
fn explained(cursor: Cursor<'_>, node: Node<'_>, value: &Value, inquiry: &Inquiry<'_>) -> Vec<String> {
    let is_whole =
        matches!(cursor.unit.statement(), Statement::Bind { value, .. } if value.span() == node.span());
    let mut parts = described(value, None, Some(cursor.index).filter(|_| is_whole), inquiry);
    if let Some(access) = inquiry.access(cursor.index, node) {
        let findings = [access.explanation(inquiry.solver()).ok(), access.misalignment(inquiry.solver())];
        parts.extend(findings.iter().flatten().map(|finding| sentence(finding)));
    }
    if matches!(value, Value::Bool(false)) {
        parts.extend(inquiry.refutation(cursor.index, node).map(|reason| sentence(&reason)));
    }
    parts
}

/// `definition` is the unit that gives the value a name, if there is one.
fn described(
    value: &Value,
    name: Option<&str>,
    definition: Option<usize>,
    inquiry: &Inquiry<'_>,
) -> Vec<String> {
    let head = name.map(|name| format!("{name} = ")).unwrap_or_default();
    let mut parts = vec![code_block(&format!("{head}{value}"))];
    match value {
        Value::Map(map) => {
            parts.extend(map_facts::of_map(map, inquiry.solver(), "affine"));
            parts.extend(gpu::as_layout(map, inquiry.solver()));
        }
        Value::Layout(value) => parts.extend(gpu::of_layout(&value.layout, &value.map, inquiry.solver())),
        Value::Encoding(encoding) => parts.extend(gpu::of_encoding(encoding)),
        Value::Set(set) => parts.extend(map_facts::of_set(set, inquiry.solver(), "affine")),
        Value::Object(object) => return halide::of_object(object, inquiry.solver()),
        Value::Unknown(Some(reason)) => parts.push(sentence(reason)),
        _ => {}
    }
    let name_of = |&(index, span): &(usize, Span)| inquiry.model.unit(index).name_at(span).text;
    let mut others = inquiry.in_haste().equals(value);
    others.retain(|other| Some(other.0) != definition && Some(name_of(other)) != name);
    parts.extend(map_facts::equals(others.iter().map(name_of)));
    parts
}

fn code_block(code: &str) -> String {
    markdown::block("affine", &shortened(code, MOST_CHARS))
}

/// A diagnostic's wording, with a capital and a full stop.
fn sentence(message: &str) -> String {
    let mut chars = message.chars();
    let capital = chars.next().into_iter().flat_map(char::to_uppercase);
    markdown::prose(&capital.chain(chars).chain((!message.ends_with('?')).then_some('.')).collect::<String>())
}
