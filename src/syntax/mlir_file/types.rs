//! Types, as far as indices depend on them.

use smallvec::SmallVec;

use super::body::{Body, Definition, ValueId};
use super::lexer::{self, Token};
use super::ops::{Access, Flow, Kind, OpId, Width};
use super::reading::{Reading, Run, Word, Words};
use crate::affine::MAX_RANK;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    Memref,
    Tensor,
    Vector,
}

/// `None` is `?`.
pub(crate) type Sizes = SmallVec<[Option<i64>; 4]>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Layout<'a> {
    RowMajor,
    Strided {
        offset: Option<i64>,
        strides: Sizes,
    },
    /// The text of a map literal.
    Map(&'a str),
    /// A dialect's attribute, which may be a layout or a memory space.
    Unknown,
}

/// A ranked memref, tensor or vector type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Shaped<'a> {
    pub(crate) container: Container,
    pub(crate) sizes: Sizes,
    pub(crate) layout: Layout<'a>,
    pub(crate) holds_vectors: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Type<'a> {
    pub(crate) text: String,
    pub(crate) shaped: Option<Shaped<'a>>,
    /// Whether it is only the last type in the custom form of an unknown op.
    pub(crate) is_guess: bool,
}

impl<'a> Type<'a> {
    fn new(run: Run<'_, 'a>) -> Type<'a> {
        Type { text: run.printed(), shaped: Shaped::new(run), is_guess: false }
    }

    fn named(text: &str) -> Type<'a> {
        Type { text: text.to_owned(), shaped: None, is_guess: false }
    }

    pub(crate) fn is_buffer(&self) -> bool {
        self.text.starts_with("tensor<") || self.text.starts_with("memref<")
    }
}

impl<'a> Shaped<'a> {
    pub(super) fn new(run: Run<'_, 'a>) -> Option<Shaped<'a>> {
        let (name, sizes) = run.first().filter(|word| word.token == Token::Shaped)?.text.split_once('<')?;
        let container = match name {
            "memref" => Container::Memref,
            "tensor" => Container::Tensor,
            _ => Container::Vector,
        };
        let mut parts = run.inside().list();
        let is_ranked = !sizes.contains('*') && sizes.matches('x').nth(MAX_RANK).is_none();
        // Anything but a type here is more of the sizes, after a tab or a line break.
        let is_type = |word: &&Word| matches!(word.token, Token::Word | Token::Type | Token::Shaped);
        let element = parts.next()?.first().filter(|word| is_ranked && is_type(word))?;
        let layout = parts.next().filter(|_| container == Container::Memref).map_or(Layout::RowMajor, layout);
        let sizes = sizes.split_terminator('x').map(|size| lexer::integer(size.trim())).collect();
        let holds_vectors = element.text.starts_with("vector<");
        Some(Shaped { container, sizes, layout, holds_vectors })
    }

    pub(crate) fn rank(&self) -> usize {
        self.sizes.len()
    }
}

fn layout<'a>(run: Run<'_, 'a>) -> Layout<'a> {
    let strided = || {
        let inside = run.groups(Token::OpenAngle).next()?;
        let strides = inside.groups(Token::OpenSquare).next()?.list().map(Run::integer).collect();
        Some(Layout::Strided { offset: inside.after(":").map_or(Some(0), Run::integer), strides })
    };
    match run.first() {
        Some(word) if word.token == Token::Literal => Layout::Map(word.text),
        Some(word) if word.text == "strided" => strided().unwrap_or(Layout::Unknown),
        Some(word) if word.token == Token::Attribute && !word.text.contains("space") => Layout::Unknown,
        _ => Layout::RowMajor,
    }
}

/// The type that starts a run.
fn leading<'r, 'a>(run: Run<'r, 'a>) -> Run<'r, 'a> {
    let first = run.first().map(|word| word.span.start);
    let is_next = |word: &Word| {
        Some(word.span.start) != first && word.token != Token::OpenAngle || word.token == Token::OpenBrace
    };
    run.split_at(is_next).map_or(run, |(before, _)| before)
}

/// The types of `a, b` or `(a, b)`.
fn type_list<'r, 'a>(run: Run<'r, 'a>) -> impl Iterator<Item = Run<'r, 'a>> {
    if run.is(Token::OpenParen) { run.inside() } else { run }.list().map(leading)
}

impl<'a> Reading<'a> {
    /// The shaped types after the `:`, in order.
    pub(crate) fn shaped_types(&self) -> impl Iterator<Item = Option<Shaped<'a>>> {
        let items = self.rest().after(":").unwrap_or_default().items();
        let flat =
            items.flat_map(|item| if item.is(Token::OpenParen) { item.inside() } else { item }.items());
        flat.filter(|item| item.is(Token::Shaped)).map(Shaped::new)
    }

    /// The first and the last of them: a view's source and result.
    pub(crate) fn source_and_result(&self) -> (Option<Shaped<'a>>, Option<Shaped<'a>>) {
        let mut types = self.shaped_types();
        let source = types.next().flatten();
        let result = types.last().unwrap_or_else(|| source.clone());
        (source, result)
    }

    /// The types of the generic form's operands.
    pub(super) fn operand_types(&self) -> impl Iterator<Item = Run<'_, 'a>> {
        type_list(self.rest().after(":").unwrap_or_default())
    }

    /// The name of a type after the `:`, where most ops list those of their operands.
    pub(crate) fn operand_type_name(&self, position: usize) -> Option<&'a str> {
        self.operand_types().nth(position)?.first().map(|word| word.text)
    }

    /// The name of the one result's type.
    pub(crate) fn result_type_name(&self) -> Option<&'a str> {
        self.result_type(0, 1)?.first().map(|word| word.text)
    }

    /// Whether the op is of a dialect whose habits are known, or lists a type for each result after `->`.
    fn states_result_types(&self, results: usize) -> bool {
        const DIALECTS: [&str; 7] =
            ["arith.", "bufferization.", "linalg.", "math.", "memref.", "scf.", "tensor."];
        let returned = self.rest().after(":").unwrap_or(self.rest()).after("->");
        DIALECTS.iter().any(|dialect| self.name().starts_with(dialect))
            || returned.is_some_and(|list| type_list(list).count() == results)
    }

    /// The type that the op writes for an operand, if it is the buffer that the op is about.
    fn type_of_buffer(&self, value: ValueId) -> Option<Run<'_, 'a>> {
        let position = self.operands.iter().position(|&operand| operand == value)?;
        if self.is_generic() {
            return self.operand_types().nth(position);
        }
        let is_the_buffer = match self.kind {
            Kind::View(_) | Kind::Dim | Kind::Metadata => position == 0,
            Kind::Access(access) => self.accessed(access)?.buffer == value,
            _ => return self.listed_types().nth(position),
        };
        let is_buffer =
            |run: &Run| Shaped::new(*run).is_some_and(|shape| shape.container != Container::Vector);
        self.operand_types().find(is_buffer).filter(|_| is_the_buffer)
    }

    /// The types in `ins(...)` and `outs(...)`.
    pub(super) fn listed_types(&self) -> impl Iterator<Item = Run<'_, 'a>> {
        let lists = ["ins", "outs"].into_iter().filter_map(|key| self.rest().after(key)?.inside().after(":"));
        lists.flat_map(Run::list)
    }

    /// Custom forms end in their result types, nearly always; so for an unknown op this is a guess.
    fn result_type(&self, position: usize, results: usize) -> Option<Run<'_, 'a>> {
        let types = self.rest().after(":");
        let converted = types.and_then(|types| types.after("to").or_else(|| types.after("into")));
        let returned = || types.and_then(|types| types.after("->")).or_else(|| self.rest().after("->"));
        if let Some(list) = converted.or_else(returned) {
            return type_list(list).nth(position);
        }
        let outs = || self.rest().after("outs")?.inside().after(":");
        let list: SmallVec<[Run; 4]> = type_list(types.or_else(outs)?).collect();
        list.get(list.len().checked_sub(results)? + position).copied()
    }
}

impl<'a> Body<'a> {
    pub(crate) fn type_of(&self, value: ValueId) -> Option<Type<'a>> {
        let owner = self.owner(value)?;
        match self.value(value).definition {
            Definition::Result { position, .. } => {
                let reading = self.read(owner);
                let written = || reading.result_type(position, self.results(owner).len());
                match reading.kind {
                    _ if reading.is_generic() => written().map(Type::new),
                    Kind::Apply(_) | Kind::Dim | Kind::Processor { .. } => Some(Type::named("index")),
                    Kind::Compare => None,
                    Kind::Access(Access { writes: false, width: Width::Element, .. }) => {
                        written()?.inside().list().next().map(Type::new)
                    }
                    Kind::Opaque if !reading.states_result_types(self.results(owner).len()) => {
                        let guess =
                            || Some(Type { text: written()?.printed(), shaped: None, is_guess: true });
                        self.type_at_a_use(value).or_else(guess)
                    }
                    _ => written().map(Type::new),
                }
            }
            Definition::Argument { block, position } => self.annotation(value).or_else(|| {
                let reading = self.read(owner);
                let carried = self.results(owner).len();
                match (reading.kind, self.op(owner).id.flow()) {
                    (Kind::Opaque, Flow::Carried) => reading.operand_types().nth(position).map(Type::new),
                    (Kind::For | Kind::Forall | Kind::AffineFor, _) => {
                        let result = (position + carried).checked_sub(self.arguments(block).len())?;
                        reading.result_type(result, carried).map(Type::new)
                    }
                    _ => None,
                }
            }),
            Definition::Missing => None,
        }
    }

    /// Whether a value is a tensor or a memref, if only by a guess at its type.
    pub(crate) fn is_buffer(&self, value: ValueId) -> bool {
        self.type_of(value).is_some_and(|found| found.is_buffer())
    }

    fn type_at_a_use(&self, value: ValueId) -> Option<Type<'a>> {
        /// So many uses are tried, among so many names after the definition.
        const USES: usize = 4;
        const REACH: usize = 4096;
        let after =
            self.occurrences().partition_point(|one| one.span.start <= self.value(value).span().start);
        let uses = self.occurrences()[after..].iter().take(REACH).filter(|one| one.value == value).take(USES);
        let mut users = uses.filter_map(|one| self.op_at(one.span.start as usize));
        let is_known = |op| self.op(op).id != OpId::UNKNOWN;
        users.find_map(|op| {
            let reading = self.read(op);
            reading.type_of_buffer(value).filter(|_| reading.is_generic() || is_known(op)).map(Type::new)
        })
    }

    /// The type in `%name: type`.
    fn annotation(&self, argument: ValueId) -> Option<Type<'a>> {
        let end = self.value(argument).span().end as usize;
        let line = self.file.pages.line_at(end - 1)?;
        let mut words = Words::new(self.file);
        let ends = |token: Token| matches!(token, Token::Comma | Token::OpenBrace) || token.is_closer();
        words.add(line.text().get(end - line.start()..)?, end, &[], ends);
        let run = words.run();
        run.after(":").filter(|_| run.is(Token::Colon)).map(|rest| Type::new(leading(rest)))
    }
}
