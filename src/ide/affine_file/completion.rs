//! Completion and signature help.

use itertools::Itertools;

use super::typing::Typing;
use super::{Cursor, hover, outline};
use crate::ide::{Completion, Signature, TokenKind, halide, markdown};
use crate::semantics::affine_file::methods::{self, Group, Method};
use crate::semantics::affine_file::{Binding, Session, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::Entity;
use crate::syntax::affine_file::{Form, KEYWORDS, Token};
use crate::text::Span;

pub(super) fn completions(cursor: Cursor<'_>, session: &Session<'_>) -> Vec<Completion> {
    let typing = Typing::new(cursor);
    let offer = Offer { cursor, replaces: cursor.place(typing.word) };
    if let Some(prose) = typing.prose {
        return codes(prose, offer.replaces);
    }
    if cursor.unit.name_at(typing.word).text.starts_with('#') {
        return offer.aliases().collect();
    }
    let Some(last) =
        typing.before.len().checked_sub(1).filter(|&last| typing.token(last) != Some(Token::Semicolon))
    else {
        let scheduled = offer.bindings(|binding| outline::kind_of(binding) == TokenKind::Func);
        return keywords(offer.replaces).chain(scheduled).collect();
    };
    if let Some(found) = typing.of_funcs(session, halide::completions) {
        return found;
    }
    if let Some(start) = typing.literal_start() {
        return offer.in_literal(&typing, start);
    }
    match (typing.token(last), cursor.unit.form()) {
        (Some(Token::Dot), _) => {
            let receiver = typing.receiver(last, session);
            let is_schedule = matches!(&receiver, Value::Object(object) if object.entity == Entity::Schedule);
            let is_member = |binding: &Binding| {
                is_schedule
                    && matches!(&binding.value, Some(Value::Object(object)) if object.buffer().is_some())
            };
            offer.bindings(is_member).chain(offer.methods(Some(&receiver))).collect()
        }
        // The name of a new param.
        (Some(Token::Name | Token::Comma), Form::Param) if last == 0 || typing.open_brackets().is_empty() => {
            Vec::new()
        }
        _ if last > 0 && ends_operand(&typing, last) => offer.operators().collect(),
        (_, Form::Param | Form::Assume) => offer.bindings(|_| true).chain(offer.arithmetic()).collect(),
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
                .chain(offer.bindings(|_| true))
                .chain(literals)
                .chain(offer.methods(None))
                .chain(constants)
                .collect()
        }
    }
}

fn ends_operand(typing: &Typing<'_>, index: usize) -> bool {
    typing
        .token(index)
        .is_some_and(|token| token.is_closing() || matches!(token, Token::Name | Token::Int | Token::Alias))
}

pub(super) fn keywords(replaces: Span) -> impl Iterator<Item = Completion> {
    KEYWORDS.iter().map(move |&(keyword, form)| {
        let (detail, markdown) = match form {
            Form::Show => ("show value", "Prints the value in `eval`, and beside the line in an editor."),
            Form::Assert => {
                ("assert condition", "An error, with a counterexample, unless the condition is proved.")
            }
            Form::Assume => {
                ("assume W mod 8 == 0", "A fact about params and sizes, which every proof in the file uses.")
            }
            Form::Param => {
                ("param T = 32, W", "A named integer; without a value, an unknown size of at least 1.")
            }
            Form::Input => {
                ("input src(W, H): uint8", "A buffer that funcs read. Its shape and type may be left out.")
            }
            Form::Output => ("output f(W, H)", "The shape of a func that is wanted."),
            Form::Rdom => ("rdom r(0, 3, 0, K)", "A reduction domain, as pairs of a minimum and an extent."),
            _ => ("schedule name { ... }", "Another schedule of the same funcs."),
        };
        Completion {
            label: keyword.into(),
            kind: TokenKind::Keyword,
            detail: detail.into(),
            markdown: markdown.into(),
            replaces,
        }
    })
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
        label: code.name().into(),
        kind: TokenKind::Constant,
        detail: code.severity().name().into(),
        markdown: code.summary().into(),
        replaces,
    };
    Code::ALL.iter().map(completion).collect()
}

#[derive(Clone, Copy)]
struct Offer<'a> {
    cursor: Cursor<'a>,
    replaces: Span,
}

impl Offer<'_> {
    fn word(self, label: &str, kind: TokenKind, detail: &str) -> Completion {
        Completion {
            label: label.into(),
            kind,
            detail: detail.into(),
            markdown: String::new(),
            replaces: self.replaces,
        }
    }

    fn defined(self, index: usize, completion: Completion) -> Completion {
        let documentation = self.cursor.model.unit(index).documentation().unwrap_or_default();
        Completion { markdown: markdown::prose(&documentation), ..completion }
    }

    /// The nearest first.
    fn aliases(self) -> impl Iterator<Item = Completion> {
        let model = self.cursor.model;
        model.aliases_before(self.cursor.index).rev().filter(|(_, name)| name.text.len() > 1).map(
            move |(index, name)| {
                self.defined(
                    index,
                    self.word(name.text, TokenKind::Alias, &outline::written_value(model.unit(index))),
                )
            },
        )
    }

    fn bindings(self, is_wanted: impl Fn(&Binding) -> bool) -> impl Iterator<Item = Completion> {
        let model = self.cursor.model;
        model.bindings().iter().filter(move |binding| is_wanted(binding)).filter_map(move |binding| {
            let index = Some(model.unit_of_item(binding.item)).filter(|&index| index < self.cursor.index)?;
            Some(self.defined(
                index,
                self.word(&binding.name, outline::kind_of(binding), &outline::detail(model, binding)),
            ))
        })
    }

    fn method(self, (group, method): (&Group, &Method)) -> Completion {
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
        if ends_operand(typing, tokens.end - 1) {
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

pub(super) fn signature(cursor: Cursor<'_>, session: &Session<'_>) -> Option<Signature> {
    let typing = Typing::new(cursor);
    if let Some(found) = typing.of_funcs(session, halide::signature) {
        return Some(found);
    }
    let (open, (_, method)) = typing.open_brackets().into_iter().rev().find_map(|open| {
        let name = open.at.checked_sub(1).filter(|_| typing.token(open.at) == Some(Token::OpenParen))?;
        let dot = name.checked_sub(1).filter(|&dot| typing.token(dot) == Some(Token::Dot));
        let receiver = dot.map(|dot| typing.receiver(dot, session));
        Some((open, methods::find(receiver.as_ref(), typing.text(name))?))
    })?;
    let overloads = method.signatures().zip(method.overloads()).map(|(signature, parameters)| {
        (format!("{signature} -> {}", method.gives), parameters.map(str::to_owned).collect_vec())
    });
    let overloads = overloads.collect_vec();
    let fits = |(_, parameters): &(String, Vec<String>)| parameters.len() > open.commas;
    let active_overload = overloads.iter().position(fits).unwrap_or(overloads.len().saturating_sub(1));
    let repeats = overloads
        .get(active_overload)
        .and_then(|(_, parameters)| parameters.iter().position(|name| name == "..."));
    let active_parameter = open.commas.min(repeats.unwrap_or(usize::MAX));
    Some(Signature { overloads, markdown: method.documentation.into(), active_overload, active_parameter })
}
