//! The type of a value: from the op that defines it, or else from an op that uses it.

use super::body::{Body, Definition};
use super::forms::DataType;
use super::ids::ValueId;
use super::lexer::Token;
use super::ops::{AccessKind, Flow, Kind, OpId, Width};
use super::reading::Reading;
use super::types::{Container, Shaped, leading, type_list};
use super::words::{Run, Words};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ValueType<'a> {
    pub(crate) text: String,
    pub(crate) shaped: Option<Shaped<'a>>,
    /// Whether it is only the last type in the custom form of an unknown op.
    pub(crate) is_guess: bool,
}

impl<'a> ValueType<'a> {
    fn new(run: Run<'_, 'a>) -> ValueType<'a> {
        ValueType { text: run.printed(), shaped: Shaped::new(run), is_guess: false }
    }

    fn named(text: &str) -> ValueType<'a> {
        ValueType { text: text.to_owned(), shaped: None, is_guess: false }
    }

    pub(crate) fn is_buffer(&self) -> bool {
        self.text.starts_with("tensor<")
            || self.text.starts_with("memref<")
            || self.shaped.as_ref().is_some_and(|own| own.container == Container::Tensor)
    }
}

impl<'a> Body<'a> {
    pub(crate) fn type_of(&self, value: ValueId) -> Option<ValueType<'a>> {
        let owner = self.owner(value)?;
        match self.value(value).definition {
            Definition::Result { position, .. } => {
                let reading = self.read(owner);
                let written = || reading.result_type(position, self.results(owner).len());
                match reading.kind {
                    _ if reading.is_generic() => written().map(ValueType::new),
                    Kind::Apply(_) | Kind::ApplyIndexing | Kind::Dim | Kind::Processor { .. } => {
                        Some(ValueType::named("index"))
                    }
                    Kind::Compare => None,
                    Kind::Access(AccessKind { writes: false, width: Width::Element, .. }) => {
                        written()?.inside().list().next().map(ValueType::new)
                    }
                    Kind::Opaque if !reading.states_result_types(self.results(owner).len()) => {
                        let guess =
                            || Some(ValueType { text: written()?.printed(), shaped: None, is_guess: true });
                        self.type_at_a_use(value).or_else(guess)
                    }
                    _ => written().map(ValueType::new),
                }
            }
            Definition::Argument { block, position } => self.annotation(value).or_else(|| {
                let reading = self.read(owner);
                let carried = self.results(owner).len();
                match (reading.kind, self.op(owner).id.flow()) {
                    (Kind::Opaque, Flow::Carried) => {
                        reading.operand_types().nth(position).map(ValueType::new)
                    }
                    (Kind::For | Kind::Forall | Kind::AffineFor, _) => {
                        let result = (position + carried).checked_sub(self.arguments(block).len())?;
                        reading.result_type(result, carried).map(ValueType::new)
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

    fn type_at_a_use(&self, value: ValueId) -> Option<ValueType<'a>> {
        const USES_TRIED: usize = 4;
        let users =
            self.uses_of(value).take(USES_TRIED).filter_map(|one| self.op_at(one.span.start as usize));
        let is_known = |op| self.op(op).id != OpId::UNKNOWN;
        let may_be_generic = |op| self.head(op).text().contains('"');
        users.filter(|&op| is_known(op) || may_be_generic(op)).find_map(|op| {
            let reading = self.read(op);
            reading.type_of_buffer(value).filter(|_| reading.is_generic() || is_known(op)).map(ValueType::new)
        })
    }

    /// The type in `%name: type`.
    fn annotation(&self, argument: ValueId) -> Option<ValueType<'a>> {
        self.read_annotation(argument, ValueType::new)
    }

    pub(crate) fn argument_type(&self, argument: ValueId) -> Option<DataType<'a>> {
        self.read_annotation(argument, DataType::new)?
    }

    fn read_annotation<T>(&self, argument: ValueId, read: impl FnOnce(Run<'_, 'a>) -> T) -> Option<T> {
        let end = self.value(argument).span().end as usize;
        let line = self.file.pages.line_at(end - 1)?;
        let mut words = Words::new(self.file);
        let ends = |token: Token| matches!(token, Token::Comma | Token::OpenBrace) || token.is_closer();
        words.add(line.text().get(end - line.start()..)?, end, &[], ends);
        let run = words.run();
        run.after(":").filter(|_| run.is(Token::Colon)).map(|rest| read(leading(rest)))
    }
}

impl<'a> Reading<'a> {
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
            Kind::InsertSlice if position == 1 => return self.rest().after(":")?.after("->").map(leading),
            Kind::Access(access) => self.accessed(access)?.buffer == value,
            _ => return self.listed_types().nth(position),
        };
        let is_buffer =
            |run: &Run| Shaped::new(*run).is_some_and(|shape| shape.container != Container::Vector);
        self.operand_types().find(is_buffer).filter(|_| is_the_buffer)
    }
}
