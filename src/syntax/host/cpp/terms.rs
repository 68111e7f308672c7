//! C++ expressions and types.

use tree_sitter::Node;

use super::lowering::Cpp;
use crate::syntax::affine_file::BinaryOp;
use crate::syntax::host::source::{field, fields, number, parts};
use crate::syntax::host::tree::{
    Capture, Function, Identifier, Term, TermKind, binary_operator, unary_operator,
};

impl Cpp<'_> {
    pub(super) fn term(&self, node: Node<'_>) -> Term {
        self.0.term_from(node, || self.term_kind(node))
    }

    pub(super) fn terms(&self, list: Node<'_>) -> Vec<Term> {
        parts(list).into_iter().map(|part| self.term(part)).collect()
    }

    fn term_kind(&self, node: Node<'_>) -> Option<TermKind> {
        let (text, span) = (self.0.text(node), self.0.span(node));
        let child = |name| Some(Box::new(self.term(field(node, name)?)));
        let operator = || Some(self.0.text(field(node, "operator")?));
        let first = || Some(self.term(*parts(node).first()?));
        Some(match node.kind() {
            "number_literal" => number(text)?,
            "true" => TermKind::Bool(true),
            "false" => TermKind::Bool(false),
            "null" => TermKind::Nothing,
            "string_literal" | "raw_string_literal" => {
                TermKind::Text(text.split_once('"')?.1.strip_suffix('"')?.into())
            }
            "char_literal" => TermKind::Text(text.trim_matches('\'').into()),
            "concatenated_string" => Term::intrinsic("<format>", self.terms(node), span).kind,
            "identifier"
            | "type_identifier"
            | "namespace_identifier"
            | "field_identifier"
            | "primitive_type"
            | "this" => TermKind::Name(text.into()),
            "placeholder_type_specifier" | "auto" | "decltype" => TermKind::Name("auto".into()),
            "sized_type_specifier" => TermKind::Name(sized_type(text).into()),
            "struct_specifier" | "class_specifier" | "enum_specifier" => child("name")?.kind,
            "parenthesized_expression" | "dependent_type" | "dependent_name" => first()?.kind,
            "condition_clause" => child("value")?.kind,
            "type_descriptor" => match field(node, "declarator") {
                Some(array) if array.kind() == "abstract_array_declarator" => TermKind::ArrayOf(
                    child("type")?,
                    field(array, "size").map(|size| Box::new(self.term(size))),
                ),
                Some(other) if other.kind() != "abstract_reference_declarator" => {
                    TermKind::Name("auto".into())
                }
                _ => child("type")?.kind,
            },
            "qualified_identifier" => {
                self.member(field(node, "scope").map(|scope| self.term(scope)), field(node, "name")?)?.kind
            }
            "field_expression" => self.member(Some(*child("argument")?), field(node, "field")?)?.kind,
            "template_type" | "template_function" | "template_method" => self.member(None, node)?.kind,
            "call_expression" => TermKind::Call(child("function")?, self.terms(field(node, "arguments")?)),
            "subscript_expression" => {
                TermKind::Index(child("argument")?, self.terms(field(node, "indices")?))
            }
            "cast_expression" => TermKind::Call(child("type")?, vec![*child("value")?]),
            "compound_literal_expression" => {
                Term::intrinsic("<braced>", vec![*child("type")?, *child("value")?], span).kind
            }
            "new_expression" if field(node, "declarator").is_none() => {
                let arguments = field(node, "arguments").map_or_else(Vec::new, |list| self.terms(list));
                TermKind::AddressOf(Box::new(Term { kind: TermKind::Call(child("type")?, arguments), span }))
            }
            "delete_expression" => TermKind::Nothing,
            "sizeof_expression" => {
                Term::intrinsic("<sizeof>", vec![*child("type").or_else(|| child("value"))?], span).kind
            }
            "preproc_defined" => self.is_defined(*parts(node).first()?).kind,
            "unary_expression" => TermKind::Unary(unary_operator(operator()?), child("argument")?),
            "pointer_expression" if operator()? == "&" => TermKind::AddressOf(child("argument")?),
            "pointer_expression" => TermKind::Dereference(child("argument")?),
            "binary_expression" => {
                TermKind::Binary(binary_operator(operator()?)?, child("left")?, child("right")?)
            }
            "assignment_expression" => {
                TermKind::Assign(child("left")?, binary_operator(operator()?), child("right")?)
            }
            "update_expression" => {
                let change = if operator()? == "++" { 1 } else { -1 };
                if text.starts_with(operator()?) {
                    let change = Box::new(Term { kind: TermKind::Int(change), span });
                    TermKind::Assign(child("argument")?, Some(BinaryOp::Add), change)
                } else {
                    TermKind::Postfix(child("argument")?, change)
                }
            }
            "conditional_expression" => TermKind::Conditional(Box::new([
                *child("condition")?,
                *child("consequence")?,
                *child("alternative")?,
            ])),
            "comma_expression" => TermKind::Comma(self.terms(node)),
            "initializer_list" => TermKind::List(self.terms(node)),
            "initializer_pair" => match fields(node, "designator")[..] {
                [only] => TermKind::Keyword(self.0.identifier(only.named_child(0)?), child("value")?),
                _ => return None,
            },
            "parameter_pack_expansion" => TermKind::Spread(child("pattern")?),
            "lambda_expression" => TermKind::Lambda(Box::new(self.lambda(node)?)),
            _ => return None,
        })
    }

    pub(super) fn is_defined(&self, name: Node<'_>) -> Term {
        let span = self.0.span(name);
        Term::intrinsic(
            "<defined>",
            vec![Term { kind: TermKind::Text(self.0.text(name).into()), span }],
            span,
        )
    }

    /// The grammar nests `a::b::c<T>` to the right, and this nests it to the left.
    fn member(&self, owner: Option<Term>, name: Node<'_>) -> Option<Term> {
        let span = owner.as_ref().map_or(self.0.span(name), |owner| owner.span.cover(self.0.span(name)));
        let kind = self.0.nested(|| {
            Some(match (name.kind(), owner) {
                ("qualified_identifier", owner) => {
                    let scope = self.member(owner, field(name, "scope")?)?;
                    self.member(Some(scope), *fields(name, "name").last()?)?.kind
                }
                ("dependent_name", owner) => self.member(owner, *parts(name).first()?)?.kind,
                ("template_type" | "template_function" | "template_method", owner) => {
                    let base = self.member(owner, field(name, "name")?)?;
                    TermKind::Generic(Box::new(base), self.terms(field(name, "arguments")?))
                }
                (_, Some(owner)) => TermKind::Member(Box::new(owner), self.0.identifier(name)),
                (_, None) => TermKind::Name(self.0.text(name).into()),
            })
        })?;
        Some(Term { kind, span })
    }

    fn lambda(&self, node: Node<'_>) -> Option<Function> {
        let declarator = field(node, "declarator");
        let parameters = declarator
            .and_then(|own| field(own, "parameters"))
            .map_or_else(Vec::new, |list| self.parameters(list));
        let captures = field(node, "captures")?;
        let name = Identifier { text: "lambda".into(), span: self.0.span(captures) };
        let capture = |own: Node<'_>| {
            let name = Some(field(own, "left").unwrap_or(own)).filter(|name| name.kind() == "identifier")?;
            Some(Capture {
                name: self.0.identifier(name),
                value: self.term(field(own, "right").unwrap_or(name)),
                is_reference: name.prev_sibling().is_some_and(|before| before.kind() == "&"),
            })
        };
        Some(Function {
            captures: parts(captures).into_iter().filter_map(capture).collect(),
            result: declarator.and_then(|own| self.trailing_result(own)),
            copies_captures: parts(captures).first().is_some_and(|first| self.0.text(*first) == "="),
            ..Function::new(name, parameters, self.steps(parts(field(node, "body")?), true))
        })
    }
}

/// The fixed-width name of `unsigned char`, `long long` and their like.
fn sized_type(text: &str) -> &'static str {
    let sizes = [
        ("double", ["double"; 2]),
        ("char", ["int8_t", "uint8_t"]),
        ("short", ["int16_t", "uint16_t"]),
        ("long", ["int64_t", "uint64_t"]),
    ];
    let names = sizes
        .into_iter()
        .find(|(word, _)| text.contains(word))
        .map_or(["int32_t", "uint32_t"], |(_, names)| names);
    names[usize::from(text.contains("unsigned"))]
}
