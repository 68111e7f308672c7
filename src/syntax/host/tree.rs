//! The tree that C++ and Python are both lowered to.
//!
//! Types are terms too: `Buffer<float, 2>` is the term `Buffer` with the generic arguments `float` and `2`. `a.b`, `a->b`
//! and `A::b` are all members, and a cast is a call of its type.

use crate::syntax::affine_file::{BinaryOp, UnaryOp};
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HostLanguage {
    Cpp,
    Python,
}

#[derive(Debug, Default)]
pub(crate) struct Module {
    pub(crate) body: Vec<Step>,
    /// Its headers, or the modules that it imports.
    pub(crate) includes: Vec<Include>,
    /// The comments that start with `affine-ls:`.
    pub(crate) comments: Vec<Span>,
    /// The type and the name in each `HALIDE_REGISTER_GENERATOR`.
    pub(crate) registrations: Vec<(Term, Identifier)>,
    /// How many places the parser could not read.
    pub(crate) errors: usize,
    /// Whether it is a piece of C++ in a `.affine` file, whose unread funcs are its outputs.
    pub(crate) is_pasted: bool,
}

#[derive(Debug)]
pub(crate) struct Include {
    /// Such as `lib/filters.h` or `lib/filters.py`.
    pub(crate) path: Identifier,
    /// Whether it stands between `<` and `>`, so that only `-I` can lead to it.
    pub(crate) is_system: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Identifier {
    pub(crate) text: Box<str>,
    pub(crate) span: Span,
}

#[derive(Debug)]
pub(crate) struct Term {
    pub(crate) kind: TermKind,
    pub(crate) span: Span,
}

#[derive(Debug)]
pub(crate) enum TermKind {
    Int(i64),
    /// With whether it is a C++ `double`.
    Float(f64, bool),
    Bool(bool),
    Text(Box<str>),
    /// `None` or `nullptr`.
    Nothing,
    Name(Box<str>),
    Member(Box<Term>, Identifier),
    Generic(Box<Term>, Vec<Term>),
    /// The type `T[]`, or `T[3]`.
    ArrayOf(Box<Term>, Option<Box<Term>>),
    Call(Box<Term>, Vec<Term>),
    /// `name=value` in a Python call, or `.name = value` between C++ braces.
    Keyword(Identifier, Box<Term>),
    /// `*values` in Python, or `values...` in C++.
    Spread(Box<Term>),
    Index(Box<Term>, Vec<Term>),
    /// `[start:end:step]`
    Slice(Box<Term>, [Option<Box<Term>>; 3]),
    Unary(UnaryOp, Box<Term>),
    Binary(BinaryOp, Box<Term>, Box<Term>),
    AddressOf(Box<Term>),
    Dereference(Box<Term>),
    Conditional(Box<[Term; 3]>),
    Assign(Box<Term>, Option<BinaryOp>, Box<Term>),
    /// `i++` with 1, or `i--` with -1.
    Postfix(Box<Term>, i64),
    /// `a, b`: the value of the last.
    Comma(Vec<Term>),
    /// Braces in C++; a list or a tuple in Python.
    List(Vec<Term>),
    Lambda(Box<Function>),
    /// A construct that is not followed, with the names in it.
    Unread(Vec<Identifier>),
}

/// A statement.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) kind: StepKind,
    pub(crate) span: Span,
}

#[derive(Debug)]
pub(crate) enum StepKind {
    Evaluate(Term),
    Declare(Declaration),
    /// Statements with a scope of their own.
    Block(Vec<Step>),
    /// Statements in the scope around them.
    Sequence(Vec<Step>),
    If(Term, Box<Step>, Option<Box<Step>>),
    /// `tests_first` is false for `do ... while`.
    Loop {
        condition: Term,
        advance: Option<Term>,
        body: Box<Step>,
        tests_first: bool,
    },
    /// `target` is a name, or a list of targets.
    ForEach {
        target: Term,
        is_reference: bool,
        sequence: Term,
        body: Box<Step>,
    },
    /// A case without a value is the default. Control falls from one case into the next.
    Switch(Term, Vec<(Option<Term>, Vec<Step>)>),
    Return(Option<Term>),
    Break,
    Continue,
    /// `throw` or `raise`.
    Throw,
    Function(Function),
    /// A C++ function without its body. It gives default arguments to the definition, or says what one that is missing may do.
    Prototype(Function),
    Class(Class),
    /// The name, and the enumerators with their values.
    Enumeration(Option<Identifier>, Vec<(Identifier, Option<Term>)>),
    Namespace(Vec<Identifier>, Vec<Step>),
    /// The path of a `using namespace a::b` or a `using a::name`.
    Using(Vec<Identifier>),
    /// `#undef`
    Undefine(Identifier),
    /// Another name for a type, or for a library's function.
    Alias(Identifier, Term),
    /// Runs the header at this position of [`Module::includes`].
    Include(usize),
    Import(ModuleImport),
    /// Python's `global` and `nonlocal`.
    Outer(Vec<Identifier>),
    /// A `#define`, or a template of another name for a type. Its body runs in the scope of each use.
    Macro {
        function: Function,
        takes_arguments: bool,
    },
    /// Text with a syntax error, or a statement that is not followed, with the names in it.
    Unread(Vec<Identifier>),
}

#[derive(Debug)]
pub(crate) struct ModuleImport {
    /// The position in [`Module::includes`].
    pub(crate) module: usize,
    /// What is taken from the module: nothing for the module itself, and `*` for all its names.
    pub(crate) member: Option<Identifier>,
    pub(crate) name: Identifier,
}

/// A C++ variable or field.
#[derive(Debug)]
pub(crate) struct Declaration {
    pub(crate) ty: Term,
    /// A name, or the list of a structured binding.
    pub(crate) target: Term,
    pub(crate) is_reference: bool,
    pub(crate) is_static: bool,
    pub(crate) initializer: Initializer,
}

#[derive(Debug)]
pub(crate) enum Initializer {
    Default,
    /// `T a(1, 2)`
    Arguments(Vec<Term>),
    /// `T a = 1`, `T a{1, 2}` or `T a = {1, 2}`
    Value(Term),
}

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: Identifier,
    /// The class in `void Blur::generate() {...}`.
    pub(crate) owner: Option<Identifier>,
    pub(crate) generics: Vec<Formal>,
    /// The `float` of `template <> Func blur<float>(...)`.
    pub(crate) specialized_for: Vec<Term>,
    pub(crate) parameters: Vec<Formal>,
    pub(crate) result: Option<Term>,
    pub(crate) returns_reference: bool,
    /// What a constructor gives its bases and fields.
    pub(crate) initializers: Vec<(Identifier, Initializer)>,
    pub(crate) decorators: Vec<Term>,
    /// A C++ lambda with `[=]` sees its variables as they were when it was made.
    pub(crate) copies_captures: bool,
    pub(crate) captures: Vec<Capture>,
    pub(crate) body: Vec<Step>,
}

impl Function {
    pub(super) fn new(name: Identifier, parameters: Vec<Formal>, body: Vec<Step>) -> Function {
        Function {
            name,
            owner: None,
            generics: Vec::new(),
            specialized_for: Vec::new(),
            parameters,
            result: None,
            returns_reference: false,
            initializers: Vec::new(),
            decorators: Vec::new(),
            copies_captures: false,
            captures: Vec::new(),
            body,
        }
    }
}

/// `n`, `&f` or `n = n * 2` between the square brackets of a C++ lambda.
#[derive(Debug)]
pub(crate) struct Capture {
    pub(crate) name: Identifier,
    pub(crate) value: Term,
    pub(crate) is_reference: bool,
}

#[derive(Debug)]
pub(crate) struct Formal {
    pub(crate) name: Identifier,
    pub(crate) ty: Option<Term>,
    pub(crate) default: Option<Term>,
    pub(crate) passing: Passing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Reference,
    /// A reference that is not `const`.
    Changeable,
    /// It takes all further arguments, as a list.
    Rest,
    /// Python's `**options`.
    Keywords,
}

#[derive(Debug)]
pub(crate) struct Class {
    pub(crate) name: Identifier,
    pub(crate) generics: Vec<Formal>,
    /// The `float` of `template <> struct Wider<float>`.
    pub(crate) specialized_for: Vec<Term>,
    pub(crate) bases: Vec<Term>,
    pub(crate) decorators: Vec<Term>,
    pub(crate) members: Vec<Step>,
}

impl Term {
    pub(super) fn named(text: &str, span: Span) -> Term {
        Term { kind: TermKind::Name(text.into()), span }
    }

    /// A call of a function of the standard library that has no name in the language, such as `<in>`.
    pub(super) fn intrinsic(name: &str, arguments: Vec<Term>, span: Span) -> Term {
        Term { kind: TermKind::Call(Box::new(Term::named(name, span)), arguments), span }
    }

    /// `c` of `a::b::c<T>`.
    pub(crate) fn last_name(&self) -> Option<&str> {
        match &self.kind {
            TermKind::Name(name) => Some(name),
            TermKind::Member(_, name) => Some(&name.text),
            TermKind::Generic(base, _) => base.last_name(),
            _ => None,
        }
    }
}

/// The operator that both languages spell so, with or without a `=` after it.
pub(super) fn binary_operator(text: &str) -> Option<BinaryOp> {
    Some(match text {
        "+" | "+=" => BinaryOp::Add,
        "-" | "-=" => BinaryOp::Sub,
        "*" | "*=" => BinaryOp::Mul,
        "/" | "/=" => BinaryOp::Div,
        "//" | "//=" => BinaryOp::FloorDiv,
        "%" | "%=" => BinaryOp::Rem,
        "<<" | "<<=" => BinaryOp::Shl,
        ">>" | ">>=" => BinaryOp::Shr,
        "&" | "&=" => BinaryOp::BitAnd,
        "|" | "|=" => BinaryOp::BitOr,
        "^" | "^=" => BinaryOp::BitXor,
        "==" | "is" => BinaryOp::Eq,
        "!=" | "is not" => BinaryOp::Ne,
        "<" => BinaryOp::Lt,
        "<=" => BinaryOp::Le,
        ">" => BinaryOp::Gt,
        ">=" => BinaryOp::Ge,
        "&&" | "and" => BinaryOp::And,
        "||" | "or" => BinaryOp::Or,
        _ => return None,
    })
}

pub(super) fn unary_operator(text: &str) -> UnaryOp {
    match text {
        "-" => UnaryOp::Neg,
        "+" => UnaryOp::Plus,
        "~" | "compl" => UnaryOp::BitNot,
        _ => UnaryOp::Not,
    }
}
