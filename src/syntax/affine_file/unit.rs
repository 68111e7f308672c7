//! A unit: one statement with the comments above it and the rest of its last line. Units tile a file.

use smallvec::SmallVec;

use super::lexer::{Lexeme, Token, Tokens};
use super::tree::{NO_NODE, Name, Node, NodeId, Nodes, Stored, Tag, Tree};
use crate::syntax::notation::{self, Notation};
use crate::text::Span;

/// A literal with more dims and symbols has no value, so it does not matter which names it binds.
const MOST_BOUND: usize = 2 * crate::affine::MAX_RANK;

/// One statement, parsed. Its spans count from the start of its own text.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Unit {
    pub(super) text: Box<str>,
    pub(super) nodes: Box<[Stored]>,
    pub(super) form: Form,
    /// The first of the statement's parts, which are siblings.
    pub(super) first_part: NodeId,
    pub(super) span: Span,
    pub(super) error: Option<Box<SyntaxError>>,
}

/// The first thing that is wrong with a statement or literal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    pub(crate) span: Span,
    pub(crate) message: String,
    /// The text is well formed, but past one of the limits.
    pub(crate) is_limit: bool,
    /// What to write in place of `span`, where that is certain.
    pub(crate) replacement: Option<String>,
}

impl SyntaxError {
    pub(super) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), is_limit: false, replacement: None }
    }

    pub(super) fn replaced_by(self, text: &str) -> Self {
        Self { replacement: Some(text.to_owned()), ..self }
    }
}

/// What a statement is, or was meant to be if it is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Empty,
    Bind,
    Import,
    Param,
    Assume,
    Show,
    Assert,
    Input,
    Rdom,
    Output,
    Define(AssignOp),
    Chain,
    OpenSchedule,
    OpenScope,
    Close,
    Declare,
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AssignOp {
    Set,
    Add,
    Sub,
    Mul,
    Div,
}

#[derive(Clone, Copy)]
pub(crate) enum Statement<'a> {
    /// Only comments and blank space, or a C++ label such as `public:`.
    Empty,
    /// `#name = value`
    Bind {
        name: Name<'a>,
        value: Node<'a>,
    },
    /// `import #tile, T from "lib/tiles.affine"`. The path is without its quotes.
    Import {
        names: Declarators<'a>,
        path: Name<'a>,
    },
    /// `param T = 32, W`
    Param(Declarators<'a>),
    Assume(Node<'a>),
    Show(Node<'a>),
    Assert(Node<'a>),
    /// `input src(W, H): uint8`
    Input {
        name: Name<'a>,
        shape: Option<Nodes<'a>>,
        element: Option<Name<'a>>,
    },
    /// `rdom r(0, 3, 0, K)`
    Rdom {
        name: Name<'a>,
        bounds: Nodes<'a>,
    },
    /// `output f(W, H)`
    Output {
        name: Name<'a>,
        shape: Option<Nodes<'a>>,
    },
    /// `f(x, y) = value` and `f(x) += value`, where the target is a call, or `e = value`, where it is a name.
    /// Pasted C++ may have any other target, such as `f[0](x)`.
    Define {
        target: Node<'a>,
        op: AssignOp,
        value: Node<'a>,
    },
    /// An expression on its own: `f.split(...).parallel(...)`, `r.where(...)`. See [`Node::chain`].
    Chain(Node<'a>),
    /// `schedule name {`
    OpenSchedule(Name<'a>),
    /// C++ that only wraps statements: `class Blur : public Generator<Blur> {`, `void generate() {`.
    OpenScope,
    /// `}`
    Close,
    /// C++: `Var x, y`, `const int vec = 8`, `Input<Buffer<uint8_t, 2>> src{"src"}`. `ty` is the type's name without
    /// qualifiers (`Input`), and `types` the text between its angle brackets.
    Declare {
        ty: Name<'a>,
        types: Option<Name<'a>>,
        declarators: Declarators<'a>,
    },
    /// Any other C++, an `if` with its blocks too, and the names that it may declare. [`Unit::words`] has all it mentions.
    Foreign {
        declares: Nodes<'a>,
    },
    /// It has a syntax error, which the caller reports. `names` are those that it was meant to define, or the head of its chain.
    Broken {
        form: Form,
        names: Nodes<'a>,
    },
}

/// `name`, `name = value`, `name(arguments)` or `name{arguments}`.
#[derive(Clone, Copy)]
pub(crate) struct Declarator<'a> {
    pub(crate) name: Name<'a>,
    pub(crate) value: Option<Node<'a>>,
    pub(crate) arguments: Option<Nodes<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Declarators<'a>(Nodes<'a>);

impl Declarators<'_> {
    /// The spans of the declarator of the name at `name`, and of those before and after it.
    pub(crate) fn around(self, name: Span) -> (Option<Span>, Option<Span>, Option<Span>) {
        // Nodes are stored in the order of their ends, and a declarator after its parts.
        let tree = self.0.tree();
        let is_group =
            |id: &usize| tree.nodes[*id].tag == Tag::Group && tree.nodes[*id].span.start == name.start;
        let word = tree.nodes.partition_point(|node| node.span.end <= name.start);
        let own = (word..tree.nodes.len()).find(is_group).map(|id| &tree.nodes[id]);
        let before = word.checked_sub(1).map(|id| tree.nodes[id].span);
        (before, own.map(|own| own.span), own.and_then(|own| tree.node(own.next_sibling)).map(Node::span))
    }
}

impl<'a> Iterator for Declarators<'a> {
    type Item = Declarator<'a>;

    fn next(&mut self) -> Option<Declarator<'a>> {
        let group = self.0.next()?;
        let mut parts = group.parts();
        let name = parts.next()?.as_name();
        let initial = parts.next();
        let arguments = initial.filter(|node| node.tag() == Tag::Group).map(Node::parts);
        Some(Declarator { name, value: initial.filter(|_| arguments.is_none()), arguments })
    }
}

impl Unit {
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The statement's own tokens, without comments around them or a closing `;`.
    pub(crate) fn span(&self) -> Span {
        self.span
    }

    pub(crate) fn form(&self) -> Form {
        self.form
    }

    pub(crate) fn error(&self) -> Option<&SyntaxError> {
        self.error.as_deref()
    }

    /// Whether the two have the same form and tree, whatever their names and numbers.
    pub(crate) fn is_built_as(&self, other: &Unit) -> bool {
        (self.form, self.error.is_some()) == (other.form, other.error.is_some())
            && self.nodes.iter().map(|node| node.tag).eq(other.nodes.iter().map(|node| node.tag))
    }

    pub(crate) fn statement(&self) -> Statement<'_> {
        self.view().unwrap_or(Statement::Empty)
    }

    fn view(&self) -> Option<Statement<'_>> {
        let mut parts = self.parts();
        if self.error.is_some() {
            return Some(Statement::Broken { form: self.form, names: parts });
        }
        Some(match self.form {
            Form::Empty => Statement::Empty,
            Form::Bind => Statement::Bind { name: parts.next()?.as_name(), value: parts.next()? },
            Form::Import => Statement::Import { path: parts.next()?.string()?, names: Declarators(parts) },
            Form::Param => Statement::Param(Declarators(parts)),
            Form::Assume => Statement::Assume(parts.next()?),
            Form::Show => Statement::Show(parts.next()?),
            Form::Assert => Statement::Assert(parts.next()?),
            Form::Input => Statement::Input {
                name: parts.next()?.as_name(),
                shape: parts.next()?.present().map(Node::parts),
                element: parts.next()?.present().map(Node::as_name),
            },
            Form::Rdom => Statement::Rdom { name: parts.next()?.as_name(), bounds: parts.next()?.parts() },
            Form::Output => Statement::Output {
                name: parts.next()?.as_name(),
                shape: parts.next()?.present().map(Node::parts),
            },
            Form::Define(op) => Statement::Define { target: parts.next()?, op, value: parts.next()? },
            Form::Chain => Statement::Chain(parts.next()?),
            Form::OpenSchedule => Statement::OpenSchedule(parts.next()?.as_name()),
            Form::OpenScope => Statement::OpenScope,
            Form::Close => Statement::Close,
            Form::Declare => Statement::Declare {
                ty: parts.next()?.as_name(),
                types: parts.next()?.present().map(Node::as_name),
                declarators: Declarators(parts),
            },
            Form::Foreign => Statement::Foreign { declares: parts },
        })
    }

    /// The statement's outermost expressions, from the left.
    pub(crate) fn expressions(&self) -> Vec<Node<'_>> {
        fn collect<'a>(parts: Nodes<'a>, found: &mut Vec<Node<'a>>) {
            for part in parts {
                match part.tag() {
                    Tag::Group => collect(part.parts(), found),
                    Tag::Word | Tag::Type | Tag::Absent => {}
                    _ => found.push(part),
                }
            }
        }
        let mut found = Vec::new();
        collect(self.parts(), &mut found);
        found
    }

    /// The expressions that hold `offset`, outermost first.
    pub(crate) fn path_to(&self, offset: usize) -> Vec<Node<'_>> {
        let mut paths = self.expressions().into_iter().map(|root| root.path_to(offset).collect::<Vec<_>>());
        paths.rfind(|path| !path.is_empty()).unwrap_or_default()
    }

    /// The names that the statement looks up, in no order: aliases, variables and what it calls, but not a
    /// literal's own dims and symbols. Without a tree, it is every word.
    pub(crate) fn visit_free_names<'a>(&'a self, mut visit: impl FnMut(Name<'a>)) {
        if self.error.is_some() || self.form == Form::Foreign {
            let is_word = |lexeme: &Lexeme| lexeme.token.is_name() || lexeme.token == Token::Alias;
            let is_defined =
                |lexeme: &Lexeme| self.parts().next().is_some_and(|name| name.span() == lexeme.span);
            let words = self.tokens().filter(|lexeme| {
                is_word(lexeme)
                    && (matches!(self.form, Form::Chain | Form::Define(_) | Form::Output)
                        || !is_defined(lexeme))
            });
            return words.for_each(|word| visit(self.name_at(word.span)));
        }
        // A node is stored after all that is inside it.
        let (mut literal, mut bound) = (Span::default(), SmallVec::<[&str; 8]>::new());
        for node in (0..self.nodes.len() as NodeId).rev().filter_map(|id| self.tree().node(id)) {
            match node.tag() {
                Tag::Map | Tag::Set => {
                    literal = node.span();
                    bound =
                        node.parts().take(2).flat_map(Node::parts).take(MOST_BOUND).map(Node::text).collect();
                }
                Tag::Name if literal.touches(node.span().start as usize) && bound.contains(&node.text()) => {}
                Tag::Name | Tag::Alias => visit(node.as_name()),
                // `tiled.f` names a func. In a func, `r.x` names no `x`.
                Tag::Field if matches!(self.form, Form::Bind | Form::Show | Form::Assert | Form::Assume) => {
                    node.parts().get(1).into_iter().for_each(|member| visit(member.as_name()));
                }
                Tag::Word
                    if self.form == Form::Output
                        && self.parts().next().is_some_and(|func| func.span() == node.span()) =>
                {
                    visit(node.as_name())
                }
                // In a literal, `f.dim` is one word.
                Tag::Call => {
                    node.parts().next().into_iter().for_each(|name| visit(name.as_name().before_dot()));
                    names_in_string(node).into_iter().flatten().for_each(&mut visit);
                }
                _ => {}
            }
        }
    }

    /// Whether the statement calls a method whose name passes the test.
    pub(crate) fn calls_method(&self, test: impl Fn(&str) -> bool) -> bool {
        let mut methods = (0..).zip(&self.nodes).filter(|(_, stored)| stored.tag == Tag::Method);
        methods.any(|(id, _)| {
            self.tree().node(id).and_then(|node| node.parts().get(1)).is_some_and(|name| test(name.text()))
        })
    }

    /// Every token, with comments and line ends.
    pub(crate) fn tokens(&self) -> Tokens<'_> {
        Tokens::new(&self.text)
    }

    /// Every identifier, in a broken or foreign statement too.
    pub(crate) fn words(&self) -> impl Iterator<Item = Name<'_>> {
        self.tokens().filter(|lexeme| lexeme.token.is_name()).map(|lexeme| self.name_at(lexeme.span))
    }

    pub(crate) fn comments(&self) -> impl Iterator<Item = Name<'_>> {
        let text = if self.text.contains('/') { &*self.text } else { "" };
        let is_comment = |lexeme: &Lexeme| matches!(lexeme.token, Token::LineComment | Token::BlockComment);
        Tokens::new(text).filter(is_comment).map(|lexeme| self.name_at(lexeme.span))
    }

    /// The `///` lines above the statement, without their slashes.
    pub(crate) fn documentation(&self) -> Option<String> {
        let lines: Vec<&str> = self
            .comments()
            .take_while(|comment| comment.span.start < self.span.start)
            .filter_map(|comment| comment.text.strip_prefix("///").filter(|rest| !rest.starts_with('/')))
            .map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end())
            .collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    pub(crate) fn name_at(&self, span: Span) -> Name<'_> {
        self.tree().name(span)
    }

    fn tree(&self) -> Tree<'_> {
        Tree { text: &self.text, nodes: &self.nodes }
    }

    fn parts(&self) -> Nodes<'_> {
        self.tree().siblings(if self.nodes.is_empty() { NO_NODE } else { self.first_part })
    }
}

/// The names that may be params in the string of a call such as `python("i // T")`.
fn names_in_string(call: Node<'_>) -> Option<impl Iterator<Item = Name<'_>>> {
    let (language, string) = (Notation::named(call.parts().next()?.text())?, call.parts().get(2)?.string()?);
    let names = notation::parse(language, string.text).ok()?.free_names().into_iter();
    Some(names.map(move |name| Name { span: name.span.shifted(string.span.range().start), ..name }))
}
