//! The syntax tree: an arena of nodes over the text they were read from, and typed views of them.
//!
//! Spans count bytes from the start of that text, so a tree is shared as it is when an edit moves it.

use super::between;
use super::lexer::Tokens;
use crate::text::Span;

pub(super) type NodeId = u32;
pub(super) const NO_NODE: NodeId = NodeId::MAX;

/// What a stored node is. The comments give its children; [`Kind`] is the convenient view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tag {
    Int,
    Float,
    Str,
    Name,
    Alias,
    /// A name that is declared or selected here, not looked up.
    Word,
    /// The text of a C++ type, or of template arguments.
    Type,
    /// Stands where an optional child is left out.
    Absent,
    /// Any number of children, where a node has several lists.
    Group,
    /// The last segment, as a word.
    Path,
    Paren,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Conditional,
    Range,
    List,
    /// Word, type or absent, arguments.
    Call,
    /// Callee, arguments.
    Apply,
    /// Receiver, word, arguments.
    Method,
    Field,
    Index,
    /// Type, value.
    Cast,
    /// Groups of dims, symbols and results.
    Map,
    /// Groups of dims, symbols and constraints.
    Set,
    /// Shape, stride. Their tuples are lists.
    Layout,
    /// Three numbers, the bits of a pointer or absent, the offset or absent, the layout.
    Swizzled,
    /// The aliases in it.
    Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stored {
    pub(super) tag: Tag,
    pub(super) depth: u16,
    pub(super) span: Span,
    pub(super) first_child: NodeId,
    pub(super) next_sibling: NodeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UnaryOp {
    Neg,
    Plus,
    Not,
    BitNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// `/`
    Div,
    /// `%`
    Rem,
    FloorDiv,
    CeilDiv,
    Mod,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

impl BinaryOp {
    pub(crate) fn spelling(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::FloorDiv => "floordiv",
            Self::CeilDiv => "ceildiv",
            Self::Mod => "mod",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::And => "&&",
            Self::Or => "||",
        }
    }

    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

/// A name, or other piece of text, and its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name<'a> {
    pub(crate) text: &'a str,
    pub(crate) span: Span,
}

impl<'a> Name<'a> {
    /// `f` of `f.dim`, which is one word inside a literal.
    pub(crate) fn before_dot(self) -> Name<'a> {
        let text = self.text.split('.').next().unwrap_or_default();
        Name { text, span: between(self.span.start, self.span.start + text.len() as u32) }
    }
}

/// An expression. No tree is deeper than [`super::MAX_DEPTH`], so recursion over one is safe.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    tree: Tree<'a>,
    stored: &'a Stored,
}

/// What an expression is, with its parts.
#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    /// `None` if it does not fit in 64 signed bits.
    Int(Option<i64>),
    Float,
    Str,
    Name(Name<'a>),
    /// `#name`; the text includes the `#`.
    Alias(Name<'a>),
    /// `a::b::name`. The qualifiers are in the node's text.
    Path(Name<'a>),
    Paren(Node<'a>),
    Unary(UnaryOp, Node<'a>),
    Binary(BinaryOp, Node<'a>, Node<'a>),
    /// `condition ? then : otherwise`
    Conditional(Node<'a>, Node<'a>, Node<'a>),
    /// `low..high`, where either may be left out.
    Range(Option<Node<'a>>, Option<Node<'a>>),
    /// `[a, b]` or `{a, b}`.
    List(Nodes<'a>),
    /// `name(a, b)`, `Space::name(a, b)` or `name<types>(a, b)`.
    Call {
        name: Name<'a>,
        qualified: bool,
        types: Option<Name<'a>>,
        arguments: Nodes<'a>,
    },
    /// A call of what is not a name: `f[0](x)`, `f.in()(x)`.
    Apply {
        callee: Node<'a>,
        arguments: Nodes<'a>,
    },
    Method {
        receiver: Node<'a>,
        name: Name<'a>,
        arguments: Nodes<'a>,
    },
    Field {
        receiver: Node<'a>,
        name: Name<'a>,
    },
    Index {
        list: Node<'a>,
        index: Node<'a>,
    },
    /// C's `(float) value`. Halide's `cast<float>(value)` is a call.
    Cast {
        ty: Name<'a>,
        value: Node<'a>,
    },
    Literal(Literal<'a>),
    Gpu(GpuLiteral<'a>),
}

/// A layout in the words of CuTe or Triton.
#[derive(Clone, Copy)]
pub(crate) enum GpuLiteral<'a> {
    /// `(4,8):(8,1)`. A tuple is a [`Kind::List`].
    Layout { shape: Node<'a>, stride: Node<'a> },
    /// `S<3,3,3> o 0 o layout`. The first three of `numbers` are the swizzle's.
    Swizzled {
        numbers: Nodes<'a>,
        pointer_bits: Option<Node<'a>>,
        offset: Option<Node<'a>>,
        layout: Node<'a>,
    },
    /// `#ttg.blocked<{...}>`, whose fields are in its text.
    Encoding,
}

/// `affine_map<(dims)[symbols] -> (body)>` or `affine_set<(dims)[symbols] : (body)>`.
#[derive(Clone, Copy)]
pub(crate) struct Literal<'a> {
    pub(crate) is_set: bool,
    pub(crate) dims: Nodes<'a>,
    pub(crate) symbols: Nodes<'a>,
    /// Results, or constraints.
    pub(crate) body: Nodes<'a>,
}

/// Text and the nodes read from it.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub(super) text: &'a str,
    pub(super) nodes: &'a [Stored],
}

impl<'a> Tree<'a> {
    pub(super) fn node(self, id: NodeId) -> Option<Node<'a>> {
        self.nodes.get(id as usize).map(|stored| Node { tree: self, stored })
    }

    #[inline]
    pub(super) fn name(self, span: Span) -> Name<'a> {
        Name { text: self.text.get(span.range()).unwrap_or_default(), span }
    }

    /// The node `first` and its later siblings.
    pub(super) fn siblings(self, first: NodeId) -> Nodes<'a> {
        Nodes { tree: self, next: first }
    }
}

impl<'a> Node<'a> {
    pub(crate) fn span(self) -> Span {
        self.stored.span
    }

    pub(crate) fn text(self) -> &'a str {
        self.as_name().text
    }

    /// The node's whole text and span.
    #[inline]
    pub(crate) fn as_name(self) -> Name<'a> {
        self.tree.name(self.span())
    }

    /// The name, if this is a bare one.
    pub(crate) fn name(self) -> Option<Name<'a>> {
        (self.stored.tag == Tag::Name).then(|| self.as_name())
    }

    /// What stands between the quotes, if this is a string.
    pub(crate) fn string(self) -> Option<Name<'a>> {
        (self.stored.tag == Tag::Str)
            .then(|| self.tree.name(between(self.span().start + 1, self.span().end - 1)))
    }

    /// Where the operator of a binary expression is.
    pub(crate) fn operator_span(self) -> Span {
        let after_left = self.parts().next().map_or(self.span().start, |left| left.span().end);
        let sign = Tokens::starting_at(self.tree.text, after_left as usize).next_significant();
        sign.map_or(self.span(), |sign| sign.span)
    }

    pub(crate) fn without_parens(mut self) -> Self {
        while let (Tag::Paren, Some(inner)) = (self.stored.tag, self.parts().next()) {
            self = inner;
        }
        self
    }

    // Inlined, a `match` on the kind is one on the tag. In a debug build that would only widen recursive frames.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn kind(self) -> Kind<'a> {
        // The parser gives each tag its children, so the default is never taken.
        self.view().unwrap_or(Kind::Float)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn view(self) -> Option<Kind<'a>> {
        let mut parts = self.parts();
        Some(match self.stored.tag {
            Tag::Int => Kind::Int(integer(self.text())),
            Tag::Float => Kind::Float,
            Tag::Str => Kind::Str,
            Tag::Name | Tag::Word | Tag::Type | Tag::Absent => Kind::Name(self.as_name()),
            Tag::Alias => Kind::Alias(self.as_name()),
            Tag::Path => Kind::Path(parts.next()?.as_name()),
            Tag::Paren => Kind::Paren(parts.next()?),
            Tag::Unary(op) => Kind::Unary(op, parts.next()?),
            Tag::Binary(op) => Kind::Binary(op, parts.next()?, parts.next()?),
            Tag::Conditional => Kind::Conditional(parts.next()?, parts.next()?, parts.next()?),
            Tag::Range => Kind::Range(parts.next()?.present(), parts.next()?.present()),
            Tag::List | Tag::Group => Kind::List(parts),
            Tag::Call => {
                let name = parts.next()?.as_name();
                let types = parts.next()?.present().map(Node::as_name);
                Kind::Call { name, qualified: name.span.start != self.span().start, types, arguments: parts }
            }
            Tag::Apply => Kind::Apply { callee: parts.next()?, arguments: parts },
            Tag::Method => {
                Kind::Method { receiver: parts.next()?, name: parts.next()?.as_name(), arguments: parts }
            }
            Tag::Field => Kind::Field { receiver: parts.next()?, name: parts.next()?.as_name() },
            Tag::Index => Kind::Index { list: parts.next()?, index: parts.next()? },
            Tag::Cast => Kind::Cast { ty: parts.next()?.as_name(), value: parts.next()? },
            Tag::Layout => Kind::Gpu(GpuLiteral::Layout { shape: parts.next()?, stride: parts.next()? }),
            Tag::Swizzled => Kind::Gpu(GpuLiteral::Swizzled {
                numbers: parts,
                pointer_bits: parts.nth(3)?.present(),
                offset: parts.next()?.present(),
                layout: parts.next()?,
            }),
            Tag::Encoding => Kind::Gpu(GpuLiteral::Encoding),
            Tag::Map | Tag::Set => Kind::Literal(Literal {
                is_set: self.stored.tag == Tag::Set,
                dims: parts.next()?.parts(),
                symbols: parts.next()?.parts(),
                body: parts.next()?.parts(),
            }),
        })
    }

    /// The expressions directly inside this one, from the left. Names of methods, dims and types are not among them.
    pub(crate) fn children(self) -> impl Iterator<Item = Node<'a>> {
        let parts = match self.stored.tag {
            Tag::Map | Tag::Set => self.parts().last().map_or(self.parts(), Node::parts),
            _ => self.parts(),
        };
        parts.filter(|part| !matches!(part.stored.tag, Tag::Word | Tag::Type | Tag::Absent))
    }

    /// This expression and all inside it, parents first and from the left.
    pub(crate) fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            let first = pending.len();
            pending.extend(node.children());
            pending[first..].reverse();
            Some(node)
        })
    }

    /// The expressions that hold `offset`, outermost first. An offset at the end of one is in it, unless
    /// another starts there.
    pub(crate) fn path_to(self, offset: usize) -> impl Iterator<Item = Node<'a>> {
        let holds = move |node: &Node<'a>| node.span().touches(offset);
        std::iter::successors(Some(self).filter(holds), move |node| node.children().filter(holds).last())
    }

    /// Reads `f.a(..).b(..)` as `f` and the calls on it, in order.
    pub(crate) fn chain(mut self) -> (Node<'a>, Vec<Link<'a>>) {
        let mut links = Vec::new();
        while let Kind::Method { receiver, name, arguments } = self.kind() {
            links.push(Link { name, arguments, span: between(name.span.start, self.span().end) });
            self = receiver;
        }
        links.reverse();
        (self, links)
    }

    pub(super) fn parts(self) -> Nodes<'a> {
        self.tree.siblings(self.stored.first_child)
    }

    pub(super) fn tag(self) -> Tag {
        self.stored.tag
    }

    pub(super) fn present(self) -> Option<Self> {
        (self.stored.tag != Tag::Absent).then_some(self)
    }
}

/// One call of a method chain.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a> {
    pub(crate) name: Name<'a>,
    pub(crate) arguments: Nodes<'a>,
    /// From the name to the closing bracket.
    pub(crate) span: Span,
}

/// A list of expressions. It is `Copy`: iterating over a copy leaves the original whole.
#[derive(Clone, Copy)]
pub(crate) struct Nodes<'a> {
    tree: Tree<'a>,
    next: NodeId,
}

impl<'a> Nodes<'a> {
    pub(super) fn tree(self) -> Tree<'a> {
        self.tree
    }

    pub(crate) fn len(self) -> usize {
        self.count()
    }

    pub(crate) fn is_empty(self) -> bool {
        self.next == NO_NODE
    }

    pub(crate) fn get(mut self, index: usize) -> Option<Node<'a>> {
        self.nth(index)
    }
}

impl<'a> Iterator for Nodes<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        let node = self.tree.node(self.next)?;
        self.next = node.stored.next_sibling;
        Some(node)
    }
}

fn integer(text: &str) -> Option<i64> {
    if let Ok(plain) = text.parse() {
        return Some(plain);
    }
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    }
}
