//! Python expressions.

use itertools::Itertools;
use tree_sitter::Node;

use super::lowering::Python;
use crate::syntax::affine_file::{BinaryOp, UnaryOp};
use crate::syntax::host::source::{field, fields, number, parts};
use crate::syntax::host::tree::{
    Function, Identifier, Step, StepKind, Term, TermKind, binary_operator, unary_operator,
};

/// Comparisons in a chain, or clauses in a comprehension. Each nests the lowered tree one deeper.
const MAX_CLAUSES: usize = 16;

impl Python<'_> {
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
        let intrinsic = |name, arguments| Term::intrinsic(name, arguments, span).kind;
        Some(match node.kind() {
            "integer" | "float" => number(text)?,
            "true" => TermKind::Bool(true),
            "false" => TermKind::Bool(false),
            "none" | "ellipsis" => TermKind::Nothing,
            "identifier" => TermKind::Name(text.into()),
            "string_content" => TermKind::Text(text.into()),
            "interpolation" => child("expression")?.kind,
            "string" | "concatenated_string" => {
                let pieces = parts(node)
                    .into_iter()
                    .filter(|part| !matches!(part.kind(), "string_start" | "string_end"));
                intrinsic("<format>", pieces.map(|piece| self.term(piece)).collect())
            }
            "parenthesized_expression" | "type" => first()?.kind,
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern"
            | "list_pattern" | "pair" => TermKind::List(self.terms(node)),
            "dictionary" => intrinsic("dict", vec![Term { kind: TermKind::List(self.terms(node)), span }]),
            "list_splat" | "list_splat_pattern" | "dictionary_splat" => TermKind::Spread(Box::new(first()?)),
            "keyword_argument" => TermKind::Keyword(self.0.identifier(field(node, "name")?), child("value")?),
            "attribute" => TermKind::Member(child("object")?, self.0.identifier(field(node, "attribute")?)),
            "call" => match field(node, "arguments")? {
                list if list.kind() == "argument_list" => {
                    TermKind::Call(child("function")?, self.terms(list))
                }
                generator => TermKind::Call(child("function")?, vec![self.term(generator)]),
            },
            "subscript" => match &fields(node, "subscript")[..] {
                [slice] if slice.kind() == "slice" => TermKind::Slice(child("value")?, self.slice(*slice)),
                indices => {
                    TermKind::Index(child("value")?, indices.iter().map(|index| self.term(*index)).collect())
                }
            },
            "unary_operator" => TermKind::Unary(unary_operator(operator()?), child("argument")?),
            "not_operator" => TermKind::Unary(UnaryOp::Not, child("argument")?),
            "binary_operator" if operator()? == "**" => {
                intrinsic("pow", vec![*child("left")?, *child("right")?])
            }
            "binary_operator" | "boolean_operator" => {
                TermKind::Binary(binary_operator(operator()?)?, child("left")?, child("right")?)
            }
            "comparison_operator" => self.comparisons(node)?.kind,
            "conditional_expression" => {
                let (value, condition, otherwise) = self.terms(node).into_iter().collect_tuple()?;
                TermKind::Conditional(Box::new([condition, value, otherwise]))
            }
            // `size: int` without a value is a field of a data class, whose value its constructor gives.
            "assignment" => TermKind::Assign(
                child("left")?,
                None,
                child("right").unwrap_or(Box::new(Term { kind: TermKind::Nothing, span })),
            ),
            "augmented_assignment" => {
                TermKind::Assign(child("left")?, Some(binary_operator(operator()?)?), child("right")?)
            }
            "named_expression" => TermKind::Assign(child("name")?, None, child("value")?),
            "as_pattern" => self.binding(node)?,
            "lambda" => {
                let body = vec![Step { kind: StepKind::Return(Some(*child("body")?)), span }];
                let name = Identifier { text: "lambda".into(), span };
                TermKind::Lambda(Box::new(Function::new(
                    name,
                    self.parameters(field(node, "parameters")),
                    body,
                )))
            }
            "list_comprehension" | "generator_expression" | "set_comprehension" => {
                self.comprehension(node)?.kind
            }
            "dictionary_comprehension" => intrinsic("dict", vec![self.comprehension(node)?]),
            _ => return None,
        })
    }

    fn slice(&self, node: Node<'_>) -> [Option<Box<Term>>; 3] {
        let (mut ends, mut colons) = ([None, None, None], 0);
        for child in node.children(&mut node.walk()).filter(|child| !child.is_extra()) {
            match ends.get_mut(colons) {
                Some(end) if child.is_named() => *end = Some(Box::new(self.term(child))),
                _ => colons += 1,
            }
        }
        ends
    }

    fn comparisons(&self, node: Node<'_>) -> Option<Term> {
        let span = self.0.span(node);
        let term = |kind| Term { kind, span };
        let compare = |((left, right), operator): ((Node<'_>, Node<'_>), Node<'_>)| {
            let (left, right) = (self.term(left), self.term(right));
            Some(match operator.kind() {
                "in" => Term::intrinsic("<in>", vec![left, right], span),
                "not in" => term(TermKind::Unary(
                    UnaryOp::Not,
                    Box::new(Term::intrinsic("<in>", vec![left, right], span)),
                )),
                other => term(TermKind::Binary(binary_operator(other)?, Box::new(left), Box::new(right))),
            })
        };
        // `not in` and `is not` each come as two tokens with the same kind.
        let operators = fields(node, "operators")
            .into_iter()
            .dedup_by(|a, b| a.kind() == b.kind() && a.kind().contains(' '));
        // An operand in the middle is lowered twice, so it has to be short.
        let operands = parts(node);
        let is_short = |own: &Node<'_>| own.byte_range().len() < 80;
        if operands.len() > MAX_CLAUSES
            || !operands.get(1..operands.len().checked_sub(1)?)?.iter().all(is_short)
        {
            return None;
        }
        let all = operands.into_iter().tuple_windows().zip(operators).map(compare);
        all.reduce(|a, b| Some(term(TermKind::Binary(BinaryOp::And, Box::new(a?), Box::new(b?)))))?
    }

    fn comprehension(&self, node: Node<'_>) -> Option<Term> {
        let span = self.0.span(node);
        let (term, step) = (|kind| Term { kind, span }, |kind| Step { kind, span });
        let (list, named) =
            (|| Box::new(Term::named("<list>", span)), |text: &str| Identifier { text: text.into(), span });
        let append = Box::new(term(TermKind::Member(list(), named("append"))));
        let mut inner =
            step(StepKind::Evaluate(term(TermKind::Call(append, vec![self.term(field(node, "body")?)]))));
        for clause in Some(parts(node)).filter(|all| all.len() <= MAX_CLAUSES)?.into_iter().skip(1).rev() {
            let body = Box::new(inner);
            inner = step(match field(clause, "left") {
                Some(target) => {
                    let sequence = self.term(field(clause, "right")?);
                    StepKind::ForEach { target: self.term(target), is_reference: false, sequence, body }
                }
                None => StepKind::If(self.terms(clause).pop()?, body, None),
            });
        }
        let start = term(TermKind::Assign(list(), None, Box::new(term(TermKind::List(Vec::new())))));
        let body = vec![step(StepKind::Evaluate(start)), inner, step(StepKind::Return(Some(*list())))];
        let function =
            term(TermKind::Lambda(Box::new(Function::new(named("comprehension"), Vec::new(), body))));
        Some(term(TermKind::Call(Box::new(function), Vec::new())))
    }
}
