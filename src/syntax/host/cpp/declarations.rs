//! C++ declarations: variables, functions, classes, enumerations and other names for types.

use tree_sitter::Node;

use super::lowering::Cpp;
use crate::syntax::host::source::{field, labelled_parts, part_of_kind, parts};
use crate::syntax::host::tree::{
    Class, Declaration, Formal, Function, Identifier, Initializer, Passing, Step, StepKind, Term, TermKind,
};

/// What a declarator such as `&taps[3] = {...}` says.
#[derive(Default)]
pub(super) struct Declared<'t> {
    pub(super) name: Option<Node<'t>>,
    pub(super) is_reference: bool,
    is_pointer: bool,
    is_pack: bool,
    /// The size of each dimension of an array, last first.
    extents: Vec<Option<Node<'t>>>,
    /// The declarator with the round brackets, if it declares a function.
    function: Option<Node<'t>>,
    value: Option<Node<'t>>,
}

impl Cpp<'_> {
    pub(super) fn definition(&self, node: Node<'_>, is_local: bool) -> Option<StepKind> {
        if is_local && self.is_misread(node) {
            let (text, span) = (self.0.text(node), self.0.span(node));
            return Some(StepKind::Evaluate(self.term_in_text(text.trim_end_matches(';'), span.start)?));
        }
        Some(match node.kind() {
            "declaration" | "field_declaration" | "type_definition" => self.declarations(node, is_local)?,
            "function_definition" if field(node, "body").is_none() => StepKind::Sequence(Vec::new()),
            "function_definition" => StepKind::Function(self.function(node, field(node, "declarator")?)?),
            "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
                self.type_definition(node).unwrap_or(StepKind::Sequence(Vec::new()))
            }
            "template_declaration" => {
                let generics = self.parameters(field(node, "parameters")?);
                match self.step(*parts(node).last()?, is_local).kind {
                    StepKind::Function(function) => StepKind::Function(Function { generics, ..function }),
                    StepKind::Class(class) => StepKind::Class(Class { generics, ..class }),
                    StepKind::Alias(name, meant) => {
                        let body = vec![Step { span: meant.span, kind: StepKind::Return(Some(meant)) }];
                        StepKind::Macro {
                            function: Function::new(name, generics, body),
                            takes_arguments: true,
                        }
                    }
                    StepKind::Unread(names) => StepKind::Unread(names),
                    _ => StepKind::Sequence(Vec::new()),
                }
            }
            "alias_declaration" => {
                StepKind::Alias(self.0.identifier(field(node, "name")?), self.term(field(node, "type")?))
            }
            "namespace_alias_definition" => {
                let meant = self.0.names_in(node).pop()?;
                StepKind::Alias(self.0.identifier(field(node, "name")?), Term::named(&meant.text, meant.span))
            }
            "using_declaration" => StepKind::Using(self.0.names_in(node)),
            _ => return None,
        })
    }

    /// The grammar takes `f(x, y) = 0;` for a pure virtual method, and `levels[i](x) = e;` for a structured binding.
    fn is_misread(&self, node: Node<'_>) -> bool {
        let Some(declarator) = field(node, "declarator") else { return false };
        let is_auto = field(node, "type").is_some_and(|ty| ty.kind() == "placeholder_type_specifier");
        let declared = self.declarator(declarator);
        let is_in_block = || node.parent().is_some_and(|parent| parent.kind() == "compound_statement");
        (node.kind() == "function_definition" && (field(node, "body").is_none() || is_in_block()))
            || (declared.function.is_some() && declared.value.is_some())
            || (self.0.text(declarator).starts_with(['(', '[']) && !is_auto && !declared.is_pointer)
    }

    /// A class or an enumeration with a body.
    fn type_definition(&self, node: Node<'_>) -> Option<StepKind> {
        let body = field(node, "body")?;
        let written = field(node, "name");
        let name = written.map(|name| self.0.identifier(field(name, "name").unwrap_or(name)));
        if node.kind() == "enum_specifier" {
            let enumerator = |own| {
                Some((
                    self.0.identifier(field(own, "name")?),
                    field(own, "value").map(|value| self.term(value)),
                ))
            };
            return Some(StepKind::Enumeration(
                name,
                parts(body).into_iter().filter_map(enumerator).collect(),
            ));
        }
        let bases = part_of_kind(node, "base_class_clause").map(parts).unwrap_or_default();
        Some(StepKind::Class(Class {
            name: name?,
            generics: Vec::new(),
            specialized_for: self.specialization(written?),
            bases: bases
                .into_iter()
                .filter(|base| base.kind() != "access_specifier")
                .map(|base| self.term(base))
                .collect(),
            decorators: Vec::new(),
            members: self.steps(parts(body), false),
        }))
    }

    /// The arguments in the name of a template's specialization.
    fn specialization(&self, name: Node<'_>) -> Vec<Term> {
        field(name, "arguments").map_or_else(Vec::new, |list| self.terms(list))
    }

    fn declarations(&self, node: Node<'_>, is_local: bool) -> Option<StepKind> {
        let (span, parts) = (self.0.span(node), labelled_parts(node));
        let ty = field(node, "type");
        let mut kinds = Vec::from_iter(ty.and_then(|ty| self.type_definition(ty)));
        let is_static = parts
            .iter()
            .any(|(_, part)| part.kind() == "storage_class_specifier" && self.0.text(*part) == "static");
        for (position, (_, declarator)) in
            parts.iter().enumerate().filter(|(_, (label, _))| *label == "declarator")
        {
            let declared = self.declarator(*declarator);
            let default = parts
                .get(position + 1)
                .filter(|(label, _)| *label == "default_value")
                .map(|(_, value)| *value);
            let initializer = match (declared.function, declared.value.or(default)) {
                (Some(function), _) if is_local && !names_a_parameter(function) => {
                    let list = field(function, "parameters")?;
                    Initializer::Arguments(
                        self.arguments_in_text(self.0.text(list), self.0.span(list).start)?,
                    )
                }
                (Some(_), _) => {
                    kinds.extend(self.function(node, *declarator).map(StepKind::Prototype));
                    continue;
                }
                (_, value) => value.map_or(Initializer::Default, |value| self.initializer(value)),
            };
            let (ty, name) = (self.declared_type(ty?, &declared), declared.name?);
            kinds.push(if node.kind() == "type_definition" {
                StepKind::Alias(self.0.identifier(name), ty)
            } else {
                let (target, is_reference) = (self.target(name), declared.is_reference);
                // A constant need not outlive its call, and each instance of a template has its own.
                let is_constant = parts.iter().any(|(_, part)| part.kind() == "type_qualifier");
                let is_static = is_static && !(is_local && is_constant);
                StepKind::Declare(Declaration { ty, target, is_reference, is_static, initializer })
            });
        }
        Some(StepKind::Sequence(kinds.into_iter().map(|kind| Step { kind, span }).collect()))
    }

    fn initializer(&self, value: Node<'_>) -> Initializer {
        if value.kind() == "argument_list" {
            Initializer::Arguments(self.terms(value))
        } else {
            Initializer::Value(self.term(value))
        }
    }

    pub(super) fn target(&self, name: Node<'_>) -> Term {
        let span = self.0.span(name);
        match name.kind() {
            "structured_binding_declarator" => Term { kind: TermKind::List(self.terms(name)), span },
            _ => Term::named(self.0.text(name).rsplit(':').next().unwrap_or_default(), span),
        }
    }

    fn declared_type(&self, ty: Node<'_>, declared: &Declared<'_>) -> Term {
        let span = self.0.span(ty);
        let element = if declared.is_pointer { Term::named("auto", span) } else { self.term(ty) };
        declared.extents.iter().fold(element, |element, size| Term {
            kind: TermKind::ArrayOf(Box::new(element), size.map(|size| Box::new(self.term(size)))),
            span,
        })
    }

    pub(super) fn declarator<'t>(&self, outermost: Node<'t>) -> Declared<'t> {
        const MAX_LAYERS: usize = 32;
        let (mut declared, mut next) = (Declared::default(), Some(outermost));
        for _ in 0..MAX_LAYERS {
            let Some(node) = next else { break };
            next = field(node, "declarator").or_else(|| parts(node).pop());
            match node.kind().trim_start_matches("abstract_") {
                "init_declarator" => declared.value = field(node, "value"),
                "reference_declarator" => declared.is_reference = true,
                // `Expr (*kernel)(Expr)` declares a pointer, and no function.
                "pointer_declarator" => (declared.is_pointer, declared.function) = (true, None),
                "array_declarator" => declared.extents.push(field(node, "size")),
                "function_declarator" => declared.function = Some(node),
                "variadic_declarator" => declared.is_pack = true,
                "parenthesized_declarator" => {}
                "attributed_declarator" => next = node.named_child(0),
                "operator_cast" => {
                    (declared.name, declared.function) = (Some(node), next);
                    break;
                }
                _ => {
                    declared.name = Some(node);
                    break;
                }
            }
        }
        declared
    }

    fn function(&self, node: Node<'_>, declarator: Node<'_>) -> Option<Function> {
        let declared = self.declarator(declarator);
        let (mut name, mut owner) = (declared.name?, None);
        while name.kind() == "qualified_identifier" {
            owner =
                field(name, "scope").map(|scope| self.0.identifier(field(scope, "name").unwrap_or(scope)));
            name = field(name, "name")?;
        }
        let specialized_for = self.specialization(name);
        let text = match name.kind() {
            "template_function" | "template_method" => self.0.text(field(name, "name")?).to_owned(),
            "operator_cast" => format!("operator {}", self.term(field(name, "type")?).last_name()?),
            _ => self.0.text(name).replace(' ', ""),
        };
        let signature = declared.function?;
        let initializer = |own: Node<'_>| {
            let name = self.0.identifier(own.named_child(0)?);
            let text = self.term(own.named_child(0)?).last_name()?.into();
            Some((Identifier { text, ..name }, self.initializer(*parts(own).last()?)))
        };
        let initializers = part_of_kind(node, "field_initializer_list").map(parts).unwrap_or_default();
        let body = field(node, "body").map_or_else(Vec::new, |body| self.steps(parts(body), true));
        let name = Identifier { text: text.into(), span: self.0.span(name) };
        Some(Function {
            owner,
            specialized_for,
            result: self
                .trailing_result(signature)
                .or_else(|| Some(self.declared_type(field(node, "type")?, &declared))),
            returns_reference: declared.is_reference,
            initializers: initializers.into_iter().filter_map(initializer).collect(),
            ..Function::new(name, self.parameters(field(signature, "parameters")?), body)
        })
    }

    pub(super) fn trailing_result(&self, signature: Node<'_>) -> Option<Term> {
        Some(self.term(part_of_kind(signature, "trailing_return_type")?.named_child(0)?))
    }

    /// Those of a function, or of a template.
    pub(super) fn parameters(&self, list: Node<'_>) -> Vec<Formal> {
        let parameter = |node: Node<'_>| {
            let mut declared = field(node, "declarator").map(|own| self.declarator(own)).unwrap_or_default();
            let is_type = node.kind().contains("type_parameter");
            let name =
                if is_type { field(node, "name").or_else(|| node.named_child(0)) } else { declared.name };
            // An array is passed as a pointer to its first element.
            declared.is_pointer |= !std::mem::take(&mut declared.extents).is_empty();
            let passing = match () {
                _ if declared.is_pack || node.kind().starts_with("variadic") => Passing::Rest,
                _ if declared.is_reference && part_of_kind(node, "type_qualifier").is_none() => {
                    Passing::Changeable
                }
                _ if declared.is_reference || declared.is_pointer => Passing::Reference,
                _ => Passing::Value,
            };
            Formal {
                name: name.map_or(Identifier { text: "".into(), span: self.0.span(node) }, |name| {
                    self.0.identifier(name)
                }),
                ty: field(node, "type").map(|ty| self.declared_type(ty, &declared)),
                default: field(node, "default_value")
                    .or_else(|| field(node, "default_type"))
                    .map(|own| self.term(own)),
                passing,
            }
        };
        parts(list).into_iter().filter(|node| self.0.text(*node) != "void").map(parameter).collect()
    }
}

/// Among statements `Func g(f)` makes a func, but `Func g(Func f)` and `Func g(const Func &f)` can only declare a function.
fn names_a_parameter(function: Node<'_>) -> bool {
    let is_named = |parameter: &Node<'_>| {
        field(*parameter, "declarator").is_some_and(|name| name.kind() == "identifier")
            || part_of_kind(*parameter, "type_qualifier").is_some()
    };
    field(function, "parameters").is_some_and(|list| parts(list).iter().any(is_named))
}
