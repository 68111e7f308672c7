//! C++ statements, and the preprocessor's lines.

use tree_sitter::Node;

use super::lowering::Cpp;
use crate::syntax::affine_file::UnaryOp;
use crate::syntax::host::source::{descendants, field, labelled_parts, parts};
use crate::syntax::host::tree::{Formal, Function, Identifier, Passing, Step, StepKind, Term, TermKind};

impl Cpp<'_> {
    /// `is_local` says that they stand in a function, where `RDom r(input);` declares no function.
    pub(super) fn steps(&self, nodes: Vec<Node<'_>>, is_local: bool) -> Vec<Step> {
        nodes.into_iter().map(|node| self.step(node, is_local)).collect()
    }

    pub(super) fn step(&self, node: Node<'_>, is_local: bool) -> Step {
        self.0.step_from(node, || self.step_kind(node, is_local).filter(|_| !is_spoilt(node)))
    }

    fn step_kind(&self, node: Node<'_>, is_local: bool) -> Option<StepKind> {
        let term = |name| Some(self.term(field(node, name)?));
        let step = |name| Some(Box::new(self.step(field(node, name)?, true)));
        let first = || parts(node).first().copied();
        let nothing = StepKind::Sequence(Vec::new());
        Some(match node.kind() {
            "expression_statement" => first().map_or(nothing, |own| StepKind::Evaluate(self.term(own))),
            "compound_statement" => StepKind::Block(self.steps(parts(node), true)),
            "init_statement" | "else_clause" | "attributed_statement" | "labeled_statement" => {
                self.step(*parts(node).last()?, is_local).kind
            }
            "if_statement" => self.with_clause(node, |condition| {
                Some(StepKind::If(condition, step("consequence")?, step("alternative")))
            })?,
            "switch_statement" => self.with_clause(node, |value| {
                let mut cases: Vec<(Option<Term>, Vec<Step>)> = Vec::new();
                for part in parts(field(node, "body")?) {
                    match self.case(part) {
                        Some(case) => cases.push(case),
                        // An `#if` ends a case in the grammar, though it belongs to it, unless it holds cases itself.
                        None if descendants(part, |_| true).any(|own| own.kind() == "case_statement") => {
                            return None;
                        }
                        None => cases.last_mut()?.1.push(self.step(part, true)),
                    }
                }
                Some(StepKind::Switch(value, cases))
            })?,
            "while_statement" | "do_statement" => {
                let tests_first = node.kind() == "while_statement";
                StepKind::Loop {
                    condition: term("condition")?,
                    advance: None,
                    body: step("body")?,
                    tests_first,
                }
            }
            "for_statement" => {
                let span = self.0.span(node);
                let start = field(node, "initializer").map(|own| match own.kind() {
                    "declaration" => self.step(own, true),
                    _ => Step { kind: StepKind::Evaluate(self.term(own)), span },
                });
                let keyword = self.0.span(node.child(0)?);
                let condition =
                    term("condition").unwrap_or(Term { kind: TermKind::Bool(true), span: keyword });
                let kind = StepKind::Loop {
                    condition,
                    advance: term("update"),
                    body: step("body")?,
                    tests_first: true,
                };
                StepKind::Block(start.into_iter().chain([Step { kind, span }]).collect())
            }
            "for_range_loop" => {
                let declared = self.declarator(field(node, "declarator")?);
                let target = self.target(declared.name?);
                StepKind::ForEach {
                    target,
                    is_reference: declared.is_reference,
                    sequence: term("right")?,
                    body: step("body")?,
                }
            }
            "return_statement" => StepKind::Return(first().map(|own| self.term(own))),
            "break_statement" => StepKind::Break,
            "continue_statement" => StepKind::Continue,
            "throw_statement" => StepKind::Throw,
            "try_statement" => step("body")?.kind,
            "namespace_definition" => {
                let names = field(node, "name").map_or_else(Vec::new, |name| self.0.names_in(name));
                StepKind::Namespace(names, self.steps(parts(field(node, "body")?), false))
            }
            "linkage_specification" => self.step(field(node, "body")?, false).kind,
            "declaration_list" => StepKind::Sequence(self.steps(parts(node), false)),
            "preproc_include" => {
                let path = field(node, "path")?;
                let name = Identifier {
                    text: self.0.text(path).trim_matches(['"', '<', '>']).into(),
                    span: self.0.span(path),
                };
                StepKind::Include(self.0.include(name, path.kind() != "string_literal"))
            }
            "preproc_def" | "preproc_function_def" => self.macro_definition(node)?,
            "preproc_if" | "preproc_ifdef" | "preproc_elif" | "preproc_elifdef" | "preproc_else" => {
                self.conditional_lines(node, is_local)?
            }
            "preproc_call" if self.0.text(field(node, "directive")?).ends_with("undef") => {
                let name = self.0.identifier(field(node, "argument")?);
                StepKind::Undefine(Identifier { text: name.text.split_whitespace().next()?.into(), ..name })
            }
            "preproc_call"
            | "access_specifier"
            | "static_assert_declaration"
            | "template_instantiation"
            | "concept_definition"
            | "friend_declaration" => nothing,
            _ => self.definition(node, is_local)?,
        })
    }

    /// The `if` or `switch` that `build` makes of its condition, after the `int n = 4;` of `if (int n = 4; n > 2)`.
    fn with_clause(&self, node: Node<'_>, build: impl FnOnce(Term) -> Option<StepKind>) -> Option<StepKind> {
        let clause = field(node, "condition").filter(|clause| !clause.has_error())?;
        let kind = build(self.term(clause))?;
        Some(match field(clause, "initializer") {
            Some(start) => {
                StepKind::Block(vec![self.step(start, true), Step { kind, span: self.0.span(node) }])
            }
            None => kind,
        })
    }

    fn case(&self, node: Node<'_>) -> Option<(Option<Term>, Vec<Step>)> {
        let value = field(node, "value").map(|value| self.term(value));
        (node.kind() == "case_statement").then(|| (value, self.steps(unlabelled(node), true)))
    }

    fn conditional_lines(&self, node: Node<'_>, is_local: bool) -> Option<StepKind> {
        let (span, body) = (self.0.span(node), StepKind::Sequence(self.steps(unlabelled(node), is_local)));
        let condition = match (field(node, "name"), field(node, "condition")) {
            (Some(name), _) if self.0.text(node.child(0)?).ends_with("ndef") => {
                Term { kind: TermKind::Unary(UnaryOp::Not, Box::new(self.is_defined(name))), span }
            }
            (Some(name), _) => self.is_defined(name),
            (_, Some(condition)) => with_zero_for_undefined(self.term(condition)),
            _ => return Some(body),
        };
        let otherwise = field(node, "alternative").map(|own| Box::new(self.step(own, is_local)));
        let condition = Term::intrinsic("<preprocessed>", vec![condition], span);
        Some(StepKind::If(condition, Box::new(Step { kind: body, span }), otherwise))
    }

    fn macro_definition(&self, node: Node<'_>) -> Option<StepKind> {
        let parameter = |name| Formal { name, ty: None, default: None, passing: Passing::Reference };
        let list = field(node, "parameters");
        let parameters = list.into_iter().flat_map(|list| self.0.names_in(list)).map(parameter).collect();
        let body = field(node, "value").map_or_else(Vec::new, |value| {
            let (text, span) = (self.0.text(value), self.0.span(value));
            let returning = |term| vec![Step { kind: StepKind::Return(Some(term)), span }];
            let as_term = self.term_in_text(text, span.start).filter(|_| !text.trim_end().ends_with(';'));
            as_term
                .map(returning)
                .or_else(|| self.steps_in_text(text, span.start))
                .or_else(|| self.type_in_text(text, span.start).map(returning))
                .unwrap_or_else(|| returning(Term { kind: TermKind::Unread(Vec::new()), span }))
        });
        let function = Function::new(self.0.identifier(field(node, "name")?), parameters, body);
        Some(StepKind::Macro { function, takes_arguments: list.is_some() })
    }
}

/// In an `#if`, a name that no file defines counts as 0.
fn with_zero_for_undefined(term: Term) -> Term {
    let (span, inner) = (term.span, |operand: Box<Term>| Box::new(with_zero_for_undefined(*operand)));
    let kind = match term.kind {
        TermKind::Unary(op, operand) => TermKind::Unary(op, inner(operand)),
        TermKind::Binary(op, left, right) => TermKind::Binary(op, inner(left), inner(right)),
        TermKind::Name(ref name) => {
            let is_defined =
                Term::intrinsic("<defined>", vec![Term { kind: TermKind::Text(name.clone()), span }], span);
            TermKind::Conditional(Box::new([is_defined, term, Term { kind: TermKind::Int(0), span }]))
        }
        other => other,
    };
    Term { kind, span }
}

fn unlabelled(node: Node<'_>) -> Vec<Node<'_>> {
    labelled_parts(node).into_iter().filter(|(label, _)| label.is_empty()).map(|(_, part)| part).collect()
}

/// Whether a syntax error lies in the statement itself, and not in a statement within it. A missing `;` does no harm.
fn is_spoilt(node: Node<'_>) -> bool {
    let holds_statements = |own: Node<'_>| {
        let kind = own.kind();
        matches!(
            kind,
            "compound_statement" | "declaration_list" | "field_declaration_list" | "template_declaration"
        ) || kind.starts_with("preproc_")
            || (own != node && kind.ends_with("_statement"))
    };
    node.has_error()
        && descendants(node, |own| own.has_error() && !holds_statements(own))
            .any(|own| own.is_error() || (own.is_missing() && own.kind() != ";"))
}
