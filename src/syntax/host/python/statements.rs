//! Python statements.

use tree_sitter::Node;

use super::lowering::Python;
use crate::syntax::host::source::{descendants, field, fields, part_of_kind, parts};
use crate::syntax::host::tree::{Class, Function, Identifier, ModuleImport, Step, StepKind, Term, TermKind};

impl Python<'_> {
    pub(super) fn steps(&self, block: Node<'_>) -> Vec<Step> {
        parts(block).into_iter().map(|node| self.step(node)).collect()
    }

    pub(super) fn step(&self, node: Node<'_>) -> Step {
        self.0.step_from(node, || self.step_kind(node).filter(|_| !is_spoilt(node)))
    }

    fn step_kind(&self, node: Node<'_>) -> Option<StepKind> {
        let span = self.0.span(node);
        let term = |name| Some(self.term(field(node, name)?));
        let step = |name| Some(Box::new(self.step(field(node, name)?)));
        let evaluated = |term| Step { kind: StepKind::Evaluate(term), span };
        let has_else = field(node, "alternative").is_some();
        Some(match node.kind() {
            "block" => StepKind::Sequence(self.steps(node)),
            "expression_statement" => {
                StepKind::Sequence(self.terms(node).into_iter().map(evaluated).collect())
            }
            "delete_statement" => {
                let items = descendants(node, |own| own.kind() != "subscript")
                    .filter(|own| own.kind() == "subscript");
                let popped = |item: Node<'_>| {
                    let pop = Identifier { text: "pop".into(), span };
                    let method = Term {
                        kind: TermKind::Member(Box::new(self.term(field(item, "value")?)), pop),
                        span,
                    };
                    let kind = TermKind::Call(Box::new(method), vec![self.term(field(item, "subscript")?)]);
                    Some(evaluated(Term { kind, span }))
                };
                StepKind::Sequence(items.map(popped).collect::<Option<_>>()?)
            }
            "pass_statement" | "future_import_statement" | "print_statement" => {
                StepKind::Sequence(Vec::new())
            }
            "assert_statement" => {
                StepKind::Evaluate(Term::intrinsic("assert", vec![self.term(*parts(node).first()?)], span))
            }
            "if_statement" => self.branches(node, &fields(node, "alternative"))?,
            "for_statement" if !has_else => StepKind::ForEach {
                target: term("left")?,
                is_reference: false,
                sequence: term("right")?,
                body: step("body")?,
            },
            "while_statement" if !has_else => StepKind::Loop {
                condition: term("condition")?,
                advance: None,
                body: step("body")?,
                tests_first: true,
            },
            "return_statement" => StepKind::Return(self.terms(node).pop()),
            "break_statement" => StepKind::Break,
            "continue_statement" => StepKind::Continue,
            "raise_statement" => StepKind::Throw,
            "global_statement" | "nonlocal_statement" => StepKind::Outer(self.0.names_in(node)),
            "try_statement" => {
                let sequel = ["else_clause", "finally_clause"]
                    .into_iter()
                    .filter_map(|kind| parts(part_of_kind(node, kind)?).pop());
                let (body, handler) = (field(node, "body")?, part_of_kind(node, "except_clause"));
                let import = parts(body).into_iter().find(|own| own.kind().starts_with("import_"));
                let first = match (import, handler.and_then(|own| parts(own).pop())) {
                    // Whether a module is installed is not known, unless it is Halide.
                    (Some(import), Some(handler)) if !self.0.text(import).contains("halide") => {
                        let fails = Term { kind: TermKind::Unread(Vec::new()), span: self.0.span(import) };
                        Step { kind: StepKind::If(fails, Box::new(self.step(handler)), step("body")), span }
                    }
                    _ => self.step(body),
                };
                StepKind::Sequence([first].into_iter().chain(sequel.map(|block| self.step(block))).collect())
            }
            "with_statement" => {
                let items = parts(part_of_kind(node, "with_clause")?)
                    .into_iter()
                    .filter_map(|item| field(item, "value"));
                StepKind::Sequence(
                    items.map(|item| evaluated(self.term(item))).chain([*step("body")?]).collect(),
                )
            }
            "function_definition" => StepKind::Function(Function::new(
                self.0.identifier(field(node, "name")?),
                self.parameters(field(node, "parameters")),
                self.steps(field(node, "body")?),
            )),
            "class_definition" => StepKind::Class(Class {
                name: self.0.identifier(field(node, "name")?),
                generics: Vec::new(),
                specialized_for: Vec::new(),
                bases: field(node, "superclasses").map_or_else(Vec::new, |list| self.terms(list)),
                decorators: Vec::new(),
                members: self.steps(field(node, "body")?),
            }),
            "decorated_definition" => {
                let decorators = parts(node).into_iter().filter(|part| part.kind() == "decorator");
                let decorators = decorators.flat_map(|decorator| self.terms(decorator)).collect();
                match step("definition")?.kind {
                    StepKind::Function(function) => StepKind::Function(Function { decorators, ..function }),
                    StepKind::Class(class) => StepKind::Class(Class { decorators, ..class }),
                    other => other,
                }
            }
            "import_statement" | "import_from_statement" => StepKind::Sequence(
                self.imports(node)
                    .into_iter()
                    .map(|own| Step { kind: StepKind::Import(own), span })
                    .collect(),
            ),
            _ => return None,
        })
    }

    /// An `if` or an `elif`, with the clauses that follow it.
    fn branches(&self, node: Node<'_>, later: &[Node<'_>]) -> Option<StepKind> {
        let Some(condition) = field(node, "condition") else {
            return Some(self.step(field(node, "body")?).kind);
        };
        let otherwise = match later.split_first() {
            Some((next, later)) => Some(Box::new(Step {
                kind: self.0.nested(|| self.branches(*next, later))?,
                span: self.0.span(*next),
            })),
            None => None,
        };
        Some(StepKind::If(self.term(condition), Box::new(self.step(field(node, "consequence")?)), otherwise))
    }

    fn imports(&self, node: Node<'_>) -> Vec<ModuleImport> {
        let module = |name: Node<'_>| {
            let text = format!("{}.py", self.0.text(name).trim_start_matches('.').replace('.', "/")).into();
            self.0.include(Identifier { text, span: self.0.span(name) }, false)
        };
        let from = field(node, "module_name").map(module);
        let import = |item: Node<'_>| {
            let original = field(item, "name").unwrap_or(item);
            let name = self.0.identifier(field(item, "alias").unwrap_or(original));
            ModuleImport {
                module: from.unwrap_or_else(|| module(original)),
                member: from.map(|_| self.0.identifier(original)),
                name,
            }
        };
        fields(node, "name").into_iter().chain(part_of_kind(node, "wildcard_import")).map(import).collect()
    }

    /// `value as name`, in a `with`.
    pub(super) fn binding(&self, node: Node<'_>) -> Option<TermKind> {
        let target = self.term(field(node, "alias")?.named_child(0)?);
        Some(TermKind::Assign(Box::new(target), None, Box::new(self.term(node.named_child(0)?))))
    }
}

/// Whether a syntax error lies in the statement itself, and not in a block within it.
fn is_spoilt(node: Node<'_>) -> bool {
    node.has_error()
        && descendants(node, |own| own.has_error() && own.kind() != "block")
            .any(|own| own.is_error() || own.is_missing())
}
