//! Completion: the names that can stand at the cursor.

use itertools::Itertools;

use super::cursor::Cursor;
use super::starters::{keywords, snippets};
use super::typing::Typing;
use super::{hover, outline};
use crate::ide::{Completion, TokenKind, halide, markdown};
use crate::semantics::affine_file::methods::{self, Method, MethodGroup};
use crate::semantics::affine_file::{Binding, Inquiry, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::Entity;
use crate::syntax::affine_file::{Form, Token};
use crate::text::Span;

pub(super) fn completions(cursor: Cursor<'_>, inquiry: &Inquiry<'_>) -> Vec<Completion> {
    let typing = Typing::new(cursor);
    let offer = Offer { cursor, replaces: cursor.place(typing.word) };
    match typing.prose {
        Some(prose) => codes(prose, offer.replaces),
        None if typing.starts_statement() => Completion::listed(offer.at_start(&typing), typing.typed()),
        None if cursor.unit.form() == Form::Import || typing.is_just_after_sign() => Vec::new(),
        None if typing.is_in_number() || Value::built_in(typing.typed()).is_some() => Vec::new(),
        None => Completion::listed(within_statement(offer, &typing, inquiry), typing.typed()),
    }
}

fn within_statement(offer: Offer<'_>, typing: &Typing<'_>, inquiry: &Inquiry<'_>) -> Vec<Completion> {
    let (cursor, last) = (offer.cursor, typing.before.len().saturating_sub(1));
    if typing.typed().starts_with('#') {
        return offer.aliases().collect();
    }
    if let Some(found) = typing.of_funcs(inquiry, halide::completions) {
        return found;
    }
    if let Some(start) = typing.literal_start() {
        return offer.in_literal(typing, start);
    }
    match (typing.token(last), cursor.unit.form()) {
        (Some(Token::Dot), _) => {
            let receiver = typing.receiver(last, inquiry);
            let is_schedule = matches!(&receiver, Value::Object(object) if object.entity == Entity::Schedule);
            let is_member = |binding: &Binding| {
                is_schedule
                    && matches!(&binding.value, Some(Value::Object(object)) if object.buffer().is_some())
            };
            offer.bindings(is_member).chain(offer.methods(Some(&receiver))).collect()
        }
        (_, Form::Param | Form::Declare) if typing.is_before_value() => Vec::new(),
        _ if last > 0 && typing.ends_operand(last) => offer.operators().collect(),
        (_, Form::Param | Form::Assume) => offer.bindings(is_bare).chain(offer.arithmetic()).collect(),
        _ => {
            let literals = [
                ("affine_map", "affine_map<(d0, d1)[s0] -> (d0 + s0, d1)>"),
                ("affine_set", "affine_set<(d0)[s0] : (d0 >= 0, d0 <= s0)>"),
            ];
            let literals = literals.map(|(label, example)| offer.word(label, TokenKind::Keyword, example));
            let constants =
                ["true", "false", "none", "unknown"].map(|label| offer.word(label, TokenKind::Constant, ""));
            offer
                .aliases()
                .chain(offer.bindings(is_bare))
                .chain(literals)
                .chain(offer.methods(None))
                .chain(constants)
                .collect()
        }
    }
}

fn is_bare(binding: &Binding) -> bool {
    !binding.name.starts_with('#')
}

/// The codes, within `affine-ls: allow(`.
fn codes(comment: &str, cursor: Span) -> Vec<Completion> {
    let list = comment.split_once("affine-ls:").and_then(|(_, request)| request.split_once('('));
    let Some((_, list)) = list.filter(|(verb, list)| verb.trim().starts_with("allow") && !list.contains(')'))
    else {
        return Vec::new();
    };
    let typed = list.rsplit([',', ' ']).next().unwrap_or_default();
    let replaces = Span::new(cursor.range().end - typed.len(), cursor.range().end);
    let completion = |code: &Code| Completion {
        markdown: code.summary().into(),
        ..Completion::new(code.name(), TokenKind::Constant, code.severity().name(), replaces)
    };
    Completion::listed(Code::ALL.iter().map(completion).collect(), typed)
}

#[derive(Clone, Copy)]
struct Offer<'a> {
    cursor: Cursor<'a>,
    replaces: Span,
}

impl Offer<'_> {
    fn word(self, label: &str, kind: TokenKind, detail: &str) -> Completion {
        Completion::new(label, kind, detail, self.replaces)
    }

    fn at_start(self, typing: &Typing<'_>) -> Vec<Completion> {
        let next = typing.next_on_line();
        // The word is the name in `#name = ...` or `name(x) = ...`.
        if typing.typed().starts_with('#') || next == Some(Token::OpenParen) {
            return Vec::new();
        }
        let funcs = self.bindings(|binding| outline::kind_of(binding) == TokenKind::Func);
        let is_alone = next.is_none_or(|next| matches!(next, Token::Semicolon | Token::CloseBrace));
        keywords(self.replaces).chain(funcs).chain(snippets(self.replaces).filter(|_| is_alone)).collect()
    }

    fn defined(self, index: usize, completion: Completion) -> Completion {
        let documentation = self.cursor.model.unit(index).documentation().unwrap_or_default();
        Completion { markdown: markdown::prose(&documentation), ..completion }
    }

    /// The nearest first, and then the imported ones.
    fn aliases(self) -> impl Iterator<Item = Completion> {
        let model = self.cursor.model;
        model
            .aliases_before(self.cursor.index)
            .rev()
            .filter(|(_, name)| name.text.len() > 1)
            .map(move |(index, name)| {
                self.defined(
                    index,
                    self.word(name.text, TokenKind::Alias, &outline::written_value(model.unit(index))),
                )
            })
            .chain(self.bindings(|binding| !is_bare(binding)))
    }

    fn bindings(self, is_wanted: impl Fn(&Binding) -> bool) -> impl Iterator<Item = Completion> {
        let model = self.cursor.model;
        model.bindings().iter().filter(move |binding| is_wanted(binding)).filter_map(move |binding| {
            let index = model.unit_of_item(binding.item);
            (model.place(index, binding.span).end < self.replaces.start).then(|| {
                let detail = outline::detail(model, binding);
                self.defined(index, self.word(&binding.name, outline::kind_of(binding), &detail))
            })
        })
    }

    fn method(self, (group, method): (&MethodGroup, &Method)) -> Completion {
        let detail = format!("{} -> {}", method.signatures().last().unwrap_or_default(), method.gives);
        Completion {
            markdown: hover::documentation(group, method),
            ..self.word(method.name, TokenKind::Method, &detail)
        }
    }

    fn methods(self, receiver: Option<&Value>) -> impl Iterator<Item = Completion> {
        methods::of(receiver).unique_by(|(_, method)| method.name).map(move |entry| self.method(entry))
    }

    fn arithmetic(self) -> impl Iterator<Item = Completion> {
        methods::of(None)
            .filter(|(_, method)| method.gives == "expression")
            .map(move |entry| self.method(entry))
    }

    fn operators(self) -> impl Iterator<Item = Completion> {
        let operators =
            [("floordiv", "rounds down"), ("ceildiv", "rounds up"), ("mod", "a mod n lies in 0..n")];
        operators.into_iter().map(move |(label, detail)| self.word(label, TokenKind::Keyword, detail))
    }

    /// `start` is the index of the literal's `<`.
    fn in_literal(self, typing: &Typing<'_>, start: usize) -> Vec<Completion> {
        let tokens = start..typing.before.len();
        let Some(body) =
            tokens.clone().find(|&at| matches!(typing.token(at), Some(Token::Arrow | Token::Colon)))
        else {
            return Vec::new();
        };
        if typing.ends_operand(tokens.end - 1) {
            return self.operators().collect();
        }
        let symbols = (start..body).find(|&at| typing.token(at) == Some(Token::OpenSquare)).unwrap_or(body);
        let inputs = (start..body).filter(|&at| typing.token(at).is_some_and(Token::is_name)).map(|at| {
            let (kind, detail) =
                if at < symbols { (TokenKind::Dim, "dim") } else { (TokenKind::Symbol, "symbol") };
            self.word(typing.text(at), kind, detail)
        });
        let params = self.bindings(|binding| matches!(binding.value, Some(Value::Expr(_))));
        inputs
            .chain(params)
            .chain(self.arithmetic())
            .unique_by(|completion| completion.label.clone())
            .collect()
    }
}
