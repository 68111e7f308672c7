//! The tree of a text in another notation. Spans count from the start of that text.

use crate::syntax::affine_file::{BinaryOp, Name, UnaryOp};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Notation {
    /// Python, with PyTorch Inductor's functions
    Python,
    /// C, C++ and CUDA
    C,
    /// isl's maps and sets
    Isl,
    /// XLA's indexing maps
    Xla,
}

impl Notation {
    pub const ALL: [Notation; 4] = [Notation::Python, Notation::C, Notation::Isl, Notation::Xla];

    /// The function that reads it in a `.affine` file, and its language in a Markdown block.
    pub fn name(self) -> &'static str {
        match self {
            Notation::Python => "python",
            Notation::C => "c",
            Notation::Isl => "isl",
            Notation::Xla => "xla",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Notation> {
        Notation::ALL.into_iter().find(|notation| notation.name() == name)
    }
}

/// The first place at which a text leaves its grammar.
#[derive(Debug)]
pub(crate) struct Misread {
    pub(crate) span: Span,
    pub(crate) message: String,
}

pub(crate) type Word<'a> = Name<'a>;

#[derive(Clone)]
pub(crate) struct Term<'a> {
    pub(crate) span: Span,
    pub(crate) kind: TermKind<'a>,
}

#[derive(Clone)]
pub(crate) enum TermKind<'a> {
    /// As written: what `010` and `4u` mean depends on the notation.
    Number(&'a str),
    /// With its dots: `threadIdx.x`, `tl.cdiv`.
    Name(&'a str),
    Paren(Box<Term<'a>>),
    Unary(UnaryOp, Box<Term<'a>>),
    /// Python's `//` is `FloorDiv`, and its `and` is `And`.
    Binary(BinaryOp, Box<Term<'a>>, Box<Term<'a>>),
    Power(Box<Term<'a>>, Box<Term<'a>>),
    /// The condition, then its two values.
    Conditional(Box<[Term<'a>; 3]>),
    Call(Word<'a>, Vec<Term<'a>>),
    /// The words of a C type, and the value.
    Cast(Vec<&'a str>, Box<Term<'a>>),
    /// `a[i]`, which is read only to be named in the error.
    Subscript(Box<Term<'a>>),
    /// `(a, b)`; in isl, the `i, j` of `0 <= i, j < n`.
    List(Vec<Term<'a>>),
    /// isl's `exists e : ...`
    Exists(Vec<Binder<'a>>, Box<Term<'a>>),
}

/// A place in one of isl's tuples: `i`, `i + 1`, `o = i + 1`, `0:7` or `i = 0:7`.
#[derive(Clone)]
pub(crate) struct Binder<'a> {
    pub(crate) name: Option<Word<'a>>,
    pub(crate) value: Term<'a>,
    /// The end of a range that starts at `value`, included.
    pub(crate) last: Option<Term<'a>>,
}

/// A whole text.
pub(crate) enum Formula<'a> {
    /// Python or C. Only a `lambda` declares its inputs: dims, then any symbols after a `/`.
    Code { inputs: Option<(Vec<Word<'a>>, Vec<Word<'a>>)>, results: Vec<Term<'a>> },
    /// `[params] -> { [inputs] -> [outputs] : condition }`, where a set has no outputs.
    Isl {
        params: Vec<Word<'a>>,
        inputs: Vec<Binder<'a>>,
        outputs: Option<Vec<Binder<'a>>>,
        condition: Option<Term<'a>>,
    },
    /// `(dims)[symbols] -> (results), domain: ...`, with each `term in [first, last]`.
    Xla { dims: Vec<Word<'a>>, symbols: Vec<Word<'a>>, results: Vec<Term<'a>>, ranges: Vec<[Term<'a>; 3]> },
}

impl<'a> Term<'a> {
    pub(crate) fn without_parens(&self) -> &Term<'a> {
        let mut term = self;
        while let TermKind::Paren(inner) = &term.kind {
            term = inner;
        }
        term
    }

    /// This term and all inside it, parents first and from the left.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Term<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let (term, first) = (pending.pop()?, pending.len());
            match &term.kind {
                TermKind::Number(_) | TermKind::Name(_) => {}
                TermKind::Paren(inner)
                | TermKind::Unary(_, inner)
                | TermKind::Cast(_, inner)
                | TermKind::Subscript(inner)
                | TermKind::Exists(_, inner) => pending.push(inner),
                TermKind::Binary(_, left, right) | TermKind::Power(left, right) => {
                    pending.extend([&**left, right])
                }
                TermKind::Conditional(parts) => pending.extend(parts.iter()),
                TermKind::Call(_, items) | TermKind::List(items) => pending.extend(items),
            }
            pending[first..].reverse();
            Some(term)
        })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = Word<'a>> {
        self.descendants().filter_map(|term| match term.kind {
            TermKind::Name(text) => Some(Word { text, span: term.span }),
            _ => None,
        })
    }
}

impl<'a> Formula<'a> {
    /// Each mention of a name that a param of the file would give its value to, in the order of the text.
    pub(crate) fn free_names(&self) -> Vec<Word<'a>> {
        let is_among = |name: &Word<'_>, words: &[Word<'_>]| words.iter().any(|word| word.text == name.text);
        let mut names: Vec<Word<'a>> = match self {
            Formula::Code { inputs, results } => {
                let declared = inputs.iter().flat_map(|(dims, symbols)| [&dims[..], symbols].concat());
                let declared: Vec<_> = declared.collect();
                results.iter().flat_map(Term::names).filter(|name| !is_among(name, &declared)).collect()
            }
            Formula::Isl { params, inputs, outputs, condition } => {
                let binders = inputs.iter().chain(outputs.iter().flatten());
                let terms =
                    binders.flat_map(|binder| binder.last.iter().chain([&binder.value])).chain(condition);
                terms
                    .flat_map(Term::names)
                    .filter(|name| is_among(name, params))
                    .chain(params.clone())
                    .collect()
            }
            Formula::Xla { dims, symbols, results, ranges } => {
                let names = results.iter().chain(ranges.iter().flatten()).flat_map(Term::names);
                names.filter(|name| !is_among(name, dims) && !is_among(name, symbols)).collect()
            }
        };
        names.sort_by_key(|name| name.span);
        names
    }
}
