//! The values of a C++ or Python program while it runs. Those that can change live in the machine's tables, and are known
//! here by their position.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::target::HalideTarget;
use crate::schedule::{Buffer, Extent, Name, RdomId, Type, Value};
use crate::semantics::halide::directives::Target;
use crate::syntax::host::tree::{Class, Function, Term};
use crate::text::Span;

pub(super) type SlotId = usize;
pub(super) type ScopeId = usize;
pub(super) type ListId = usize;
pub(super) type ClassId = usize;
pub(super) type CauseId = usize;
pub(super) type HandleId = usize;
/// A position among the modules of a run. The file itself is 0.
pub(super) type FileId = usize;

#[derive(Clone)]
pub(super) enum Thing<'t> {
    Nothing,
    Bool(bool),
    Int(i64, Type),
    Float(f64, Type),
    Text(Rc<str>),
    /// A number that is known only when the program runs, such as `atoi(argv[1])`. In a func it is as good as a param.
    Opaque(CauseId, Type),
    Unknown(CauseId),
    List(ListId),
    Iterator(ListId, i64),
    /// The variable itself, and not its value: what `a[0]` gives on the left of `=`.
    Reference(SlotId),
    Pointer(SlotId),
    /// The overloads of one name.
    Functions(Rc<[Closure<'t>]>),
    Macro(&'t Function, FileId, bool),
    /// An argument of a macro, which is evaluated at each use.
    Deferred(&'t Term, Frame),
    Class(ClassId),
    Template(&'t Class, ScopeId, FileId),
    Instance(ScopeId),
    /// A namespace, an enumeration or a Python module.
    Scope(ScopeId),
    Library(Rc<LibraryName<'t>>),
    /// `std::cout` or its like, which takes anything and changes nothing.
    Stream,

    Type(Type),
    /// An enumerator of Halide's, such as `RoundUp` or `CUDA`.
    Word(Name),
    Target(Rc<HalideTarget>),
    Expr(Value),
    /// `Expr()`
    UndefinedExpr,
    /// A `Var`, or with `true` an `RVar` that belongs to no reduction domain.
    Var(Name, bool),
    Rdom(RdomId),
    /// `RDom()`
    UndefinedRdom,
    /// A `Func`, an `ImageParam`, a `Buffer`, or a generator's input or output.
    Func(HandleId),
    Stage(HandleId, Target),
    /// `f(x, y)`, which is a read unless something is assigned to it.
    Access(Rc<FuncRef<'t>>),
    Dimension(HandleId, usize),
    /// A `LoopLevel`. All its copies share the slot, which holds `root`, `inlined`, a func and a loop, or nothing yet.
    Level(SlotId),
    /// Its outputs.
    Pipeline(Rc<[HandleId]>),
}

#[derive(Clone)]
pub(super) struct Closure<'t> {
    pub(super) function: &'t Function,
    pub(super) scope: ScopeId,
    pub(super) file: FileId,
    /// The `<float>` of `blur<float>`.
    pub(super) generics: Vec<Thing<'t>>,
    /// What a Python method gets as `self`.
    pub(super) receiver: Option<Thing<'t>>,
}

/// A name that the program does not define: `Func`, `std::vector<int>`, `hl.select`.
#[derive(Clone)]
pub(super) struct LibraryName<'t> {
    pub(super) origin: Origin,
    pub(super) name: &'t str,
    pub(super) generics: Vec<Thing<'t>>,
}

/// Whose name it is. `hl.sum` is Halide's and Python's `sum` is not; a bare `max` in C++ may be either.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Halide,
    Standard,
    Either,
}

pub(super) struct FuncRef<'t> {
    pub(super) handle: HandleId,
    pub(super) indices: Vec<Passed<'t>>,
    pub(super) span: Span,
    /// The spans count in the file of this frame.
    pub(super) frame: Frame,
}

impl FuncRef<'_> {
    /// Whether `_` is among the indices.
    pub(super) fn has_placeholder(&self) -> bool {
        self.indices.iter().any(|index| matches!(&index.thing, Thing::Var(name, _) if &**name == "_"))
    }
}

/// What a call changes, and its return restores.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub(super) scope: ScopeId,
    pub(super) file: FileId,
    /// While a header's code runs, the call or the `#include` in the file itself that led there.
    pub(super) entrance: Span,
    /// Why the function may have returned already.
    pub(super) may_have_returned: Option<CauseId>,
    /// Why this function, or one that called it, may have given up without a result, and how many funcs there were then.
    pub(super) may_have_given_up: Option<(CauseId, usize)>,
    /// Why the innermost loop may have been left already.
    pub(super) may_have_left: Option<CauseId>,
}

/// An argument of a call.
#[derive(Clone)]
pub(super) struct Passed<'t> {
    pub(super) thing: Thing<'t>,
    /// The variable that holds it, for a parameter that is a reference.
    pub(super) slot: Option<SlotId>,
    pub(super) span: Span,
    pub(super) term: Option<&'t Term>,
    pub(super) keyword: Option<Rc<str>>,
}

impl<'t> Passed<'t> {
    pub(super) fn new(thing: Thing<'t>, span: Span) -> Passed<'t> {
        Passed { thing, slot: None, span, term: None, keyword: None }
    }
}

/// A call of a library's function or method.
#[derive(Clone, Copy)]
pub(super) struct LibraryCall<'a, 't> {
    pub(super) name: &'t str,
    pub(super) generics: &'a [Thing<'t>],
    pub(super) arguments: &'a [Passed<'t>],
    /// All of it: `f.split(x, 8)`.
    pub(super) span: Span,
    pub(super) name_span: Span,
    /// Where the receiver of a method ends.
    pub(super) receiver_end: u32,
}

impl<'a, 't> LibraryCall<'a, 't> {
    pub(super) fn new(name: &'t str, arguments: &'a [Passed<'t>], span: Span) -> Self {
        LibraryCall { name, generics: &[], arguments, span, name_span: span, receiver_end: span.start }
    }

    pub(super) fn things(&self) -> Vec<Thing<'t>> {
        self.arguments.iter().map(|argument| argument.thing.clone()).collect()
    }

    pub(super) fn first(&self) -> Option<&'a Thing<'t>> {
        self.arguments.first().map(|argument| &argument.thing)
    }

    /// The name that a constructor is given, wherever it stands.
    pub(super) fn text(&self) -> Option<&'a str> {
        self.arguments
            .iter()
            .find_map(|own| if let Thing::Text(text) = &own.thing { Some(&**text) } else { None })
    }
}

#[derive(Default)]
pub(super) struct Scope<'t> {
    pub(super) names: FxHashMap<&'t str, SlotId>,
    pub(super) parent: Option<ScopeId>,
    /// For the scope of an instance's fields.
    pub(super) class: Option<ClassId>,
}

#[derive(Clone)]
pub(super) struct DefinedClass<'t> {
    pub(super) definition: &'t Class,
    /// It holds the methods, the static fields, the nested types and the template's parameters.
    pub(super) scope: ScopeId,
    pub(super) file: FileId,
    pub(super) bases: Vec<Thing<'t>>,
    pub(super) generics: Vec<Thing<'t>>,
    pub(super) is_generator: bool,
    /// Whether an instance or a subclass has been made.
    pub(super) is_used: bool,
}

pub(super) struct List<'t> {
    pub(super) items: Vec<SlotId>,
    pub(super) kind: ListKind,
    /// The C++ type that new items are converted to.
    pub(super) element: Option<Thing<'t>>,
    /// Why its length is no longer known.
    pub(super) spoilt: Option<CauseId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListKind {
    /// C++ braces, which have yet to meet a type.
    Braces,
    Sequence,
    /// Halide's `Tuple`.
    Tuple,
    /// Its items are lists of a key and a value.
    Map,
}

/// A func or a buffer as the program holds it, which is before the pipeline has it.
#[derive(Clone, Default)]
pub(super) struct Handle {
    pub(super) name: Option<Name>,
    pub(super) has_unique_name: bool,
    /// Whether Halide has no name for it, so that `name` is that of a variable.
    pub(super) is_nameless: bool,
    pub(super) role: HandleRole,
    /// Whether a generator declares it, so that a parameter can give its type.
    pub(super) is_port: bool,
    /// A func gets it with its first definition, and an input with its first use.
    pub(super) buffer: Option<Buffer>,
    pub(super) declared_type: Option<Type>,
    /// For a func that is declared with a tuple of types.
    pub(super) declared_types: Vec<Type>,
    /// Whether a pipeline has been made of it, after which it cannot change.
    pub(super) is_frozen: bool,
    pub(super) dimensions: Option<usize>,
    /// Set by `define_extern`.
    pub(super) extern_dimensions: Option<usize>,
    /// Whether it is `output_buffers()[1]` or a later one, which is as large as the first.
    pub(super) has_sizes_of_first: bool,
    /// Whether `memoize` has been given an `EvictionKey`.
    pub(super) has_eviction_key: bool,
    pub(super) shape: Option<Vec<Extent>>,
    /// In the file itself.
    pub(super) declared_at: Span,
    /// Why its values are not known, nor their type.
    pub(super) unread_values: Option<CauseId>,
    /// Why it may have more updates than the pipeline has.
    pub(super) unread_updates: Option<CauseId>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum HandleRole {
    #[default]
    Func,
    Output,
    /// An `ImageParam`, or a generator's input.
    Input,
    /// A `Buffer` in memory, whose sizes are plain numbers.
    Image,
}

impl<'t> Thing<'t> {
    pub(super) fn int(value: i64) -> Thing<'t> {
        Thing::Int(value, Type::INDEX)
    }

    pub(super) fn count(count: usize) -> Thing<'t> {
        Thing::int(count as i64)
    }

    pub(super) fn library(origin: Origin, name: &'t str, generics: Vec<Thing<'t>>) -> Thing<'t> {
        Thing::Library(Rc::new(LibraryName { origin, name, generics }))
    }

    pub(super) fn as_int(&self) -> Option<i64> {
        match *self {
            Thing::Int(value, _) => Some(value),
            Thing::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    pub(super) fn as_index(&self) -> Option<usize> {
        usize::try_from(self.as_int()?).ok()
    }

    pub(super) fn as_float(&self) -> Option<f64> {
        if let Thing::Float(value, _) = *self { Some(value) } else { self.as_int().map(|value| value as f64) }
    }

    pub(super) fn as_type(&self) -> Option<Type> {
        if let Thing::Type(ty) = *self { Some(ty) } else { None }
    }

    pub(super) fn as_library(&self) -> Option<&LibraryName<'t>> {
        if let Thing::Library(name) = self { Some(name) } else { None }
    }

    pub(super) fn is_library(&self, name: &str) -> bool {
        self.as_library().is_some_and(|own| own.name == name)
    }

    pub(super) fn cause(&self) -> Option<CauseId> {
        if let Thing::Unknown(cause) | Thing::Opaque(cause, _) = *self { Some(cause) } else { None }
    }

    /// The type of a number of the host language.
    pub(super) fn number_type(&self) -> Option<Type> {
        match *self {
            Thing::Bool(_) => Some(Type::Bool),
            Thing::Int(_, ty) | Thing::Float(_, ty) | Thing::Opaque(_, ty) => Some(ty),
            _ => None,
        }
    }

    /// Whether arithmetic on it builds a Halide expression.
    pub(super) fn is_symbolic(&self) -> bool {
        matches!(
            self,
            Thing::Expr(_) | Thing::UndefinedExpr | Thing::Var(..) | Thing::Rdom(_) | Thing::Access(_)
        )
    }

    /// `None` if it is not known.
    pub(super) fn equals(&self, other: &Thing<'t>) -> Option<bool> {
        Some(match (self, other) {
            (a, b) if a.cause().or(b.cause()).is_some() => return None,
            (a, b) if let Some((a, b)) = a.as_int().zip(b.as_int()) => a == b,
            (a, b) if let Some((a, b)) = a.as_float().zip(b.as_float()) => a == b,
            (Thing::Text(a), Thing::Text(b)) => a == b,
            (Thing::Type(a), Thing::Type(b)) => a == b,
            (Thing::Word(a), Thing::Word(b)) => super::target::plain(a) == super::target::plain(b),
            (Thing::Target(a), Thing::Target(b)) => a == b,
            (Thing::Iterator(a, at), Thing::Iterator(b, other_at)) => (a, at) == (b, other_at),
            (Thing::Pointer(a), Thing::Pointer(b))
            | (Thing::Func(a), Thing::Func(b))
            | (Thing::Class(a), Thing::Class(b))
            | (Thing::Instance(a), Thing::Instance(b)) => a == b,
            (Thing::Library(a), Thing::Library(b)) if a.generics.is_empty() && b.generics.is_empty() => {
                a.name == b.name
            }
            (Thing::Class(_), Thing::Type(_) | Thing::Library(_))
            | (Thing::Type(_) | Thing::Library(_), Thing::Class(_)) => false,
            (Thing::Type(_), Thing::Library(_)) | (Thing::Library(_), Thing::Type(_)) => false,
            (Thing::Nothing, Thing::Nothing) => true,
            (Thing::Nothing, _) | (_, Thing::Nothing) => false,
            _ => return None,
        })
    }
}
