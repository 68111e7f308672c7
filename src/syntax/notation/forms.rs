//! What stands around the expressions in each notation, and the wording of a mistake.

use chumsky::error::RichPattern;
use chumsky::prelude::*;
use itertools::Itertools;

use super::expression::{Expressions, Grammar, Rule, list};
use super::lexer::lex;
use super::tree::{Binder, Formula, Misread, Notation, Term, TermKind};
use crate::text::shortened;

pub(crate) fn parse(notation: Notation, text: &str) -> Result<Formula<'_>, Misread> {
    let lexed = lex(notation, text)?;
    let grammar = Grammar { notation, spans: &lexed.spans };
    let rule = match notation {
        Notation::Python => python(grammar),
        Notation::C => c(grammar),
        Notation::Isl => isl(grammar),
        Notation::Xla => xla(grammar),
    };
    let errors = match rule.parse(&lexed.tokens[..]).into_result() {
        Ok(formula) => return Ok(formula),
        Err(errors) => errors,
    };
    let at = errors.first().map_or(0, |error| error.span().start).min(lexed.tokens.len());
    let message = match (notation, lexed.tokens.get(at).copied()) {
        (Notation::Isl, Some(";")) => {
            "this is a union of pieces, and a map has one: give each its own `isl(...)`".to_owned()
        }
        (Notation::Xla, Some("/" | "//" | "%")) => "XLA writes `floordiv` and `mod`".to_owned(),
        (_, found) => {
            let wanted = errors.iter().flat_map(Rich::expected).filter_map(|pattern| match pattern {
                RichPattern::Token(token) => Some(format!("`{}`", **token)),
                RichPattern::Label(label) => Some(label.to_string()),
                RichPattern::EndOfInput => Some("the end".to_owned()),
                _ => None,
            });
            let found =
                found.map_or("the end of the text".to_owned(), |token| format!("`{}`", shortened(token, 40)));
            format!("expected {}, found {found}", wanted.unique().join(" or "))
        }
    };
    // At the end, the mark goes on the last token.
    Err(Misread { span: lexed.spans[at.min(lexed.tokens.len().saturating_sub(1))], message })
}

/// `a, b`, or the same between `open` and `close`.
fn results<'t, 'a: 't>(
    item: Rule<'t, 'a, Term<'a>>,
    open: &'static str,
    close: &'static str,
) -> Rule<'t, 'a, Vec<Term<'a>>> {
    let bare = item.clone().separated_by(just(",")).allow_trailing().at_least(1).collect();
    list(open, item, close).labelled("a value").or(bare).boxed()
}

fn python<'t, 'a: 't>(grammar: Grammar<'t>) -> Rule<'t, 'a, Formula<'a>> {
    let names = grammar.word().separated_by(just(",")).allow_trailing().collect::<Vec<_>>().boxed();
    let symbols = just("/").ignore_then(just(",").or_not()).ignore_then(names.clone()).or_not();
    let inputs = just("lambda").labelled("a value").ignore_then(names.then(symbols)).then_ignore(just(":"));
    let formula = |(inputs, mut results): (Option<(_, Option<_>)>, Vec<Term<'a>>)| {
        if let [only] = &results[..]
            && let TermKind::List(items) = &only.without_parens().kind
        {
            results = items.clone();
        }
        Formula::Code { inputs: inputs.map(|(dims, symbols)| (dims, symbols.unwrap_or_default())), results }
    };
    inputs.or_not().then(results(grammar.expressions().item, "[", "]")).map(formula).boxed()
}

fn c<'t, 'a: 't>(grammar: Grammar<'t>) -> Rule<'t, 'a, Formula<'a>> {
    let results =
        results(grammar.expressions().item, "{", "}").then_ignore(just(";").labelled("the end").or_not());
    results.map(|results| Formula::Code { inputs: None, results }).boxed()
}

fn isl<'t, 'a: 't>(grammar: Grammar<'t>) -> Rule<'t, 'a, Formula<'a>> {
    let Expressions { item, whole } = grammar.expressions();
    let last = just(":").ignore_then(item.clone()).or_not();
    let binder = grammar.binder(item).then(last).map(|(binder, last)| Binder { last, ..binder });
    // A tuple's own name, as in `S[i, j]`, says nothing about the map.
    let tuple = grammar.word().or_not().ignore_then(list("[", binder.boxed(), "]")).boxed();
    let params = list("[", grammar.word(), "]").then_ignore(just("->")).or_not();
    let condition = just(":").ignore_then(whole.or_not()).or_not();
    let body = tuple.clone().or_not().then(just("->").ignore_then(tuple).or_not()).then(condition);
    let formula =
        |(params, ((inputs, outputs), condition)): (Option<_>, ((Option<_>, _), Option<Option<_>>))| {
            // isl prints an empty set as `{ }`.
            let is_empty = inputs.is_none() && Option::is_none(&outputs) && condition.is_none();
            let never =
                is_empty.then(|| Term { span: crate::text::Span::default(), kind: TermKind::Name("false") });
            Formula::Isl {
                params: params.unwrap_or_default(),
                inputs: inputs.unwrap_or_default(),
                outputs,
                condition: condition.flatten().or(never),
            }
        };
    params.then(body.delimited_by(just("{"), just("}"))).map(formula).boxed()
}

fn xla<'t, 'a: 't>(grammar: Grammar<'t>) -> Rule<'t, 'a, Formula<'a>> {
    let item = grammar.expressions().item;
    // Range variables stand in `[]`, and those that come from data in `{}`. Both are symbols.
    let symbols = list("[", grammar.word(), "]").or_not().then(list("{", grammar.word(), "}").or_not());
    let symbols = symbols.map(|(ranging, from_data)| [ranging, from_data].into_iter().flatten().concat());
    let ends = item.clone().then_ignore(just(",")).then(item.clone()).delimited_by(just("["), just("]"));
    let range =
        item.clone().then_ignore(just("in")).then(ends).map(|(term, (first, last))| [term, first, last]);
    // Older versions print line ends where newer ones print commas.
    let comma = just(",").or_not();
    let ranges =
        comma.then(just("domain")).then(just(":")).ignore_then(range.then_ignore(comma).repeated().collect());
    let flag = just("is_simplified").then(just(":")).then(grammar.word()).labelled("the end").or_not();
    let head =
        list("(", grammar.word(), ")").then(symbols).then_ignore(just("->")).then(list("(", item, ")"));
    let formula = |(((dims, symbols), results), ranges): (_, Option<_>)| Formula::Xla {
        dims,
        symbols,
        results,
        ranges: ranges.unwrap_or_default(),
    };
    head.then(ranges.or_not()).then_ignore(flag).map(formula).boxed()
}
