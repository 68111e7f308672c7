//! The grammar of expressions that all notations share, and each one's precedence.
//!
//! The same text can group in three ways: `-i % 4` is `(-i) % 4` in Python and C but `-(i % 4)` in isl, and `a & 3 == 0`
//! is `(a & 3) == 0` in Python but `a & (3 == 0)` in C.

use chumsky::prelude::*;

use super::lexer::{is_name, is_number};
use super::tree::{Binder, Notation, Term, TermKind, Word};
use crate::syntax::affine_file::BinaryOp::{self, *};
use crate::syntax::affine_file::{UnaryOp, is_scalar_type};
use crate::text::Span;

pub(super) type TokenTexts<'t, 'a> = &'t [&'a str];
pub(super) type Rule<'t, 'a, T> = Boxed<'t, 't, TokenTexts<'t, 'a>, T, extra::Err<Rich<'t, &'a str>>>;

/// Operators that bind equally tightly.
enum Level {
    Prefix(&'static [(&'static str, UnaryOp)]),
    Infix(&'static [(&'static str, BinaryOp)]),
    /// The commas of isl's `0 <= i, j < n`.
    Commas,
}

use Level::{Commas, Infix, Prefix};

const NEGATION: Level = Prefix(&[("-", UnaryOp::Neg)]);
const SUM: Level = Infix(&[("+", Add), ("-", Sub)]);
const SHIFT: Level = Infix(&[("<<", Shl), (">>", Shr)]);
const BIT_AND: Level = Infix(&[("&", BitAnd)]);
const BIT_XOR: Level = Infix(&[("^", BitXor)]);
const BIT_OR: Level = Infix(&[("|", BitOr)]);

/// From the tightest to the loosest.
#[rustfmt::skip]
fn levels(notation: Notation) -> &'static [Level] {
    match notation {
        Notation::Python => &[
            Prefix(&[("-", UnaryOp::Neg), ("+", UnaryOp::Plus), ("~", UnaryOp::BitNot)]),
            Infix(&[("*", Mul), ("//", FloorDiv), ("/", Div), ("%", Rem)]), SUM, SHIFT, BIT_AND, BIT_XOR, BIT_OR,
            Infix(&[("<", Lt), ("<=", Le), (">", Gt), (">=", Ge), ("==", Eq), ("!=", Ne)]),
            Prefix(&[("not", UnaryOp::Not)]), Infix(&[("and", And)]), Infix(&[("or", Or)]),
        ],
        // C's prefix operators bind as its casts do, so they are read with those.
        Notation::C => &[
            Infix(&[("*", Mul), ("/", Div), ("%", Rem)]), SUM, SHIFT,
            Infix(&[("<", Lt), ("<=", Le), (">", Gt), (">=", Ge)]), Infix(&[("==", Eq), ("!=", Ne)]),
            BIT_AND, BIT_XOR, BIT_OR, Infix(&[("&&", And)]), Infix(&[("||", Or)]),
        ],
        Notation::Isl => &[
            Infix(&[("mod", Mod), ("%", Mod), ("//", FloorDiv)]), NEGATION, Infix(&[("*", Mul), ("/", Div)]), SUM, Commas,
            Infix(&[("<", Lt), ("<=", Le), (">", Gt), (">=", Ge), ("=", Eq), ("==", Eq), ("!=", Ne)]),
            Prefix(&[("not", UnaryOp::Not), ("!", UnaryOp::Not)]),
            Infix(&[("and", And), ("&&", And), ("&", And)]), Infix(&[("or", Or), ("||", Or), ("|", Or)]),
        ],
        Notation::Xla => &[NEGATION, Infix(&[("*", Mul), ("floordiv", FloorDiv), ("ceildiv", CeilDiv), ("mod", Mod)]), SUM],
    }
}

const C_PREFIXES: &[(&str, UnaryOp)] =
    &[("-", UnaryOp::Neg), ("+", UnaryOp::Plus), ("~", UnaryOp::BitNot), ("!", UnaryOp::Not)];

#[derive(Clone, Copy)]
pub(super) struct Grammar<'t> {
    pub(super) notation: Notation,
    /// Of each token. chumsky's own spans count tokens.
    pub(super) spans: &'t [Span],
}

/// `item` is what stands between commas, and `whole` takes isl's conditions too.
pub(super) struct Expressions<'t, 'a: 't> {
    pub(super) item: Rule<'t, 'a, Term<'a>>,
    pub(super) whole: Rule<'t, 'a, Term<'a>>,
}

/// `open item, item close`, perhaps with a last comma.
pub(super) fn list<'t, 'a: 't, T: 't>(
    open: &'static str,
    item: Rule<'t, 'a, T>,
    close: &'static str,
) -> Rule<'t, 'a, Vec<T>> {
    item.separated_by(just(",")).allow_trailing().collect().delimited_by(just(open), just(close)).boxed()
}

fn sign<'t, 'a: 't, T: Copy + 't>(
    signs: &'static [(&'static str, T)],
    label: &'static str,
) -> Rule<'t, 'a, T> {
    let meaning = move |token: &str| signs.iter().find(|(sign, _)| *sign == token).map(|&(_, op)| op);
    chumsky::primitive::select(move |token, _| meaning(token)).labelled(label).boxed()
}

impl<'t> Grammar<'t> {
    fn span(self, tokens: SimpleSpan) -> Span {
        let at = |index: usize| self.spans.get(index).copied().unwrap_or_default();
        at(tokens.start).cover(at(tokens.end.saturating_sub(1).max(tokens.start)))
    }

    fn term<'a>(self, kind: TermKind<'a>, tokens: SimpleSpan) -> Term<'a> {
        Term { span: self.span(tokens), kind }
    }

    pub(super) fn word<'a: 't>(self) -> Rule<'t, 'a, Word<'a>> {
        let name = any().filter(move |token: &&str| is_name(self.notation, token)).labelled("a name");
        name.map_with(move |text, extra| Word { text, span: self.span(extra.span()) }).boxed()
    }

    pub(super) fn binder<'a: 't>(self, item: Rule<'t, 'a, Term<'a>>) -> Rule<'t, 'a, Binder<'a>> {
        let name = self.word().then_ignore(just("=")).or_not();
        name.then(item).map(|(name, value)| Binder { name, value, last: None }).boxed()
    }

    pub(super) fn expressions<'a: 't>(self) -> Expressions<'t, 'a> {
        let whole = recursive(|whole| {
            let item = recursive(|item| self.item(item.boxed(), whole.clone().boxed()));
            match levels(self.notation).iter().position(|level| matches!(level, Commas)) {
                Some(commas) => self.above(item.boxed(), &levels(self.notation)[commas..]),
                None => item.boxed(),
            }
        });
        let whole = whole.boxed();
        Expressions { item: recursive(|item| self.item(item.boxed(), whole.clone())).boxed(), whole }
    }

    fn item<'a: 't>(
        self,
        item: Rule<'t, 'a, Term<'a>>,
        whole: Rule<'t, 'a, Term<'a>>,
    ) -> Rule<'t, 'a, Term<'a>> {
        let levels = levels(self.notation).split(|level| matches!(level, Commas)).next().unwrap_or_default();
        let operand = self.above(self.operand(item.clone(), whole), levels);
        let (first, second) = match self.notation {
            Notation::Python => ("if", "else"),
            Notation::C => ("?", ":"),
            Notation::Isl | Notation::Xla => return operand,
        };
        let rest = just(first)
            .labelled("an operator")
            .ignore_then(item.clone())
            .then_ignore(just(second))
            .then(item);
        let conditional = move |left, (middle, right), tokens| {
            let parts =
                if self.notation == Notation::C { [left, middle, right] } else { [middle, left, right] };
            self.term(TermKind::Conditional(Box::new(parts)), tokens)
        };
        operand
            .foldl_with(rest.repeated().at_most(1), move |left, rest, extra| {
                conditional(left, rest, extra.span())
            })
            .boxed()
    }

    /// Adds levels of operators above an operand.
    fn above<'a: 't>(
        self,
        operand: Rule<'t, 'a, Term<'a>>,
        levels: &'static [Level],
    ) -> Rule<'t, 'a, Term<'a>> {
        levels.iter().fold(operand, |operand, level| match *level {
            Prefix(signs) => sign(signs, "a value")
                .repeated()
                .foldr_with(operand, move |op, inner, extra| {
                    self.term(TermKind::Unary(op, Box::new(inner)), extra.span())
                })
                .boxed(),
            Infix(signs) => {
                let rest = sign(signs, "an operator").then(operand.clone()).repeated();
                let binary = |left: Term<'a>, (op, right): (_, Term<'a>)| Term {
                    span: left.span.cover(right.span),
                    kind: TermKind::Binary(op, Box::new(left), Box::new(right)),
                };
                operand.foldl(rest, binary).boxed()
            }
            Commas => operand
                .separated_by(just(",").labelled("an operator"))
                .at_least(1)
                .collect::<Vec<_>>()
                .map_with(move |items, extra| match <[_; 1]>::try_from(items) {
                    Ok([only]) => only,
                    Err(items) => self.term(TermKind::List(items), extra.span()),
                })
                .boxed(),
        })
    }

    fn operand<'a: 't>(
        self,
        item: Rule<'t, 'a, Term<'a>>,
        whole: Rule<'t, 'a, Term<'a>>,
    ) -> Rule<'t, 'a, Term<'a>> {
        let number = any().filter(|token: &&str| is_number(token)).map(TermKind::Number);
        let arguments = list("(", item.clone(), ")").labelled("an operator");
        let named = self.word().then(arguments.or_not()).map(|(name, arguments)| match arguments {
            Some(arguments) => TermKind::Call(name, arguments),
            None => TermKind::Name(name.text),
        });
        let mut kinds = vec![number.boxed(), named.boxed()];
        let paren = whole
            .clone()
            .delimited_by(just("("), just(")"))
            .map(|inner| TermKind::Paren(Box::new(inner)))
            .boxed();
        match self.notation {
            Notation::Python => kinds.push(self.parens_or_tuple(item.clone())),
            Notation::C => {
                let to = type_words().delimited_by(just("<"), just(">"));
                let cast = just("static_cast").ignore_then(to).then(whole.delimited_by(just("("), just(")")));
                kinds.extend([paren, cast.map(|(to, value)| TermKind::Cast(to, Box::new(value))).boxed()]);
            }
            Notation::Isl => {
                let binders = self.binder(item.clone()).separated_by(just(",")).collect();
                let body = binders.then_ignore(just(":")).then(whole).boxed();
                let exists = just("exists").ignore_then(
                    body.clone().delimited_by(just("("), just(")")).or(just("(").not().ignore_then(body)),
                );
                kinds.extend([
                    paren,
                    exists.map(|(binders, body)| TermKind::Exists(binders, Box::new(body))).boxed(),
                ]);
            }
            Notation::Xla => kinds.push(paren),
        }
        let atom = choice(kinds)
            .labelled("a value")
            .map_with(move |kind, extra| self.term(kind, extra.span()))
            .boxed();
        match self.notation {
            Notation::Python | Notation::C => self.with_affixes(atom, item),
            Notation::Isl | Notation::Xla => atom,
        }
    }

    /// Python's `(a)`, `(a,)` and `()`, in one pass: a second try at each `(` would double the time with each level.
    fn parens_or_tuple<'a: 't>(self, item: Rule<'t, 'a, Term<'a>>) -> Rule<'t, 'a, TermKind<'a>> {
        let items = item.separated_by(just(",")).collect::<Vec<_>>().then(just(",").or_not());
        let kind = |(items, comma): (Vec<_>, Option<_>)| match (<[_; 1]>::try_from(items), comma) {
            (Ok([only]), None) => TermKind::Paren(Box::new(only)),
            (items, _) => TermKind::List(items.map_or_else(|items| items, Vec::from)),
        };
        items.delimited_by(just("("), just(")")).map(kind).boxed()
    }

    /// Subscripts, Python's `**`, and C's casts and prefix operators.
    fn with_affixes<'a: 't>(
        self,
        atom: Rule<'t, 'a, Term<'a>>,
        item: Rule<'t, 'a, Term<'a>>,
    ) -> Rule<'t, 'a, Term<'a>> {
        let index = item.ignored().or(one_of([":", ","]).ignored()).repeated();
        let subscripts = index.delimited_by(just("[").labelled("an operator"), just("]")).repeated();
        let atom = atom
            .foldl_with(subscripts, move |inner, (), extra| {
                self.term(TermKind::Subscript(Box::new(inner)), extra.span())
            })
            .boxed();
        if self.notation == Notation::Python {
            let exponent = just("**").labelled("an operator").ignore_then(atom.clone()).repeated().at_most(1);
            let power = |base, exponent| TermKind::Power(Box::new(base), Box::new(exponent));
            return atom
                .foldl_with(exponent, move |a, b, extra| self.term(power(a, b), extra.span()))
                .boxed();
        }
        let cast = type_words().delimited_by(just("("), just(")")).labelled("a value");
        let prefix = sign(C_PREFIXES, "a value").map(Ok).or(cast.map(Err));
        let prefixed = |prefix, inner| match prefix {
            Ok(op) => TermKind::Unary(op, Box::new(inner)),
            Err(to) => TermKind::Cast(to, Box::new(inner)),
        };
        prefix
            .repeated()
            .foldr_with(atom, move |prefix, inner, extra| self.term(prefixed(prefix, inner), extra.span()))
            .boxed()
    }
}

fn type_words<'t, 'a: 't>() -> Rule<'t, 'a, Vec<&'a str>> {
    let word = any().map(|word: &str| word.trim_start_matches("std::"));
    let word = word.filter(|word| is_scalar_type(word) || matches!(*word, "signed" | "uint" | "ptrdiff_t"));
    word.labelled("a value").repeated().at_least(1).collect().boxed()
}
