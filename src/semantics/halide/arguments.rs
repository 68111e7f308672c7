//! Turns the arguments that a `.affine` file writes into the operands of directives and built-in functions.

use itertools::Itertools;

use super::builtins::{self, Builtin, TYPES, type_named};
use super::directives::{Entry, Parameter};
use super::operand::{Argument, Operand, Refusal};
use super::program::{Location, Meaning};
use super::reader::{Read, Reader, flattened};
use crate::schedule::{Buffer, OUTERMOST, StageId, Tail, Type, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::Stop;
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Kind, Link, Name, Node, Nodes};
use crate::text::Span;

/// The arguments of one directive, each with the kind of parameter that it is for.
pub(super) struct Written<'a> {
    pub(super) arguments: Vec<(Node<'a>, Parameter)>,
    /// Where a tail strategy stands, or where one would go.
    pub(super) tail: Option<Span>,
}

/// The last name of `GuardWithIf`, `TailStrategy::GuardWithIf` or `hl.TailStrategy.GuardWithIf`.
fn last_name(node: Node<'_>) -> Name<'_> {
    if let Kind::Name(name) | Kind::Path(name) | Kind::Field { name, .. } = node.kind() {
        name
    } else {
        node.as_name()
    }
}

impl Reader<'_> {
    pub(super) fn tagged(&mut self, operand: Operand, span: Span) -> Argument {
        Argument { operand, tag: self.program.tag(self.item, span) }
    }

    /// In this language a constant integer is a literal, however it came about.
    pub(super) fn of_value(&mut self, value: Value, span: Span) -> Argument {
        self.tagged(value.as_int().map_or(Operand::Value(value), Operand::Literal), span)
    }

    pub(super) fn argument(&mut self, node: Node<'_>) -> Read<Argument> {
        let value = self.value(node)?;
        // After `Expr one = 1;` the number is an `int32`, and does not take the type of what it meets.
        if value.as_int().is_some() && self.declared_types(node).any(|ty| ty == "Expr") {
            return Ok(self.tagged(Operand::Value(value), node.span()));
        }
        Ok(self.of_value(value, node.span()))
    }

    /// Calls `make` with a tag for the span. A read in a named expression lies in another statement, so a refusal of it
    /// goes to the span too.
    pub(super) fn made_at<T>(
        &mut self,
        span: Span,
        make: impl FnOnce(&mut Self, usize) -> Result<T, Refusal>,
    ) -> Read<T> {
        let tag = self.program.tag(self.item, span);
        make(self, tag).map_err(|refusal| {
            let place = self.program.tags.get(refusal.tag).filter(|place| place.item == self.item);
            Stop::new(refusal.code, place.map_or(span, |place| place.span), refusal.message)
        })
    }

    pub(super) fn builtin(
        &mut self,
        builtin: &Builtin,
        name: Name<'_>,
        types: Option<Name<'_>>,
        nodes: Nodes<'_>,
        span: Span,
    ) -> Read<Vec<Value>> {
        let ty = types.map(element_type).transpose()?;
        let takes_type = builtin.has_parameter("type")
            && ty.is_none()
            && nodes.len() == builtin.parameters.split(", ").count();
        let is_declared = |node: &Node<'_>| {
            matches!(node.name().and_then(|own| self.meaning(own.text)), Some(Meaning::Declared { .. }))
        };
        let func_name = nodes.last().filter(|last| builtin.has_parameter("name") && is_declared(last));
        let mut arguments = Vec::new();
        for (position, node) in nodes.enumerate() {
            let operand = match node.kind() {
                Kind::Str => Operand::Text(node.text().trim_matches('"').into()),
                _ if func_name.is_some() && position + 1 == nodes.len() => Operand::Text(node.text().into()),
                _ if position == 0 && takes_type => Operand::Type(self.written_type(node)?),
                _ if position == 0
                    && builtin.has_parameter("rdom")
                    && let Some(rdom) = self.rdom_named(node)? =>
                {
                    Operand::Rdom(rdom)
                }
                _ if builtin.has_parameter("what") => Operand::Word(last_name(node).text.into()),
                _ if builtins::BORDERS.contains(&name.text) => Operand::Word(name.text.into()),
                _ => {
                    let values = self.values(node)?;
                    let items =
                        values.into_iter().map(|value| self.of_value(value, node.span())).collect_vec();
                    items
                        .into_iter()
                        .exactly_one()
                        .map_or_else(|items| Operand::List(items.collect()), |only| only.operand)
                }
            };
            arguments.push(self.tagged(operand, node.span()));
        }
        let first_new = self.pipeline.funcs.len();
        let values = self.made_at(span, |reader, tag| {
            builtin.apply(&mut reader.pipeline, name.text, ty, &arguments, tag)
        })?;
        self.locate_funcs(first_new, span);
        if let Some(name) = func_name.filter(|_| self.pipeline.funcs.len() > first_new) {
            self.bind(name.as_name(), Meaning::Buffer(Buffer::Func(first_new)));
        }
        Ok(values)
    }

    /// Says that the funcs from `first` on, which a call has made, are defined at that call.
    pub(super) fn locate_funcs(&mut self, first: usize, span: Span) {
        for (func, own) in self.pipeline.funcs.iter().enumerate().skip(first) {
            let stages = (0..own.stages.len()).map(|stage| StageId { func, stage });
            self.program.definitions.extend(stages.map(|stage| (stage, Location { item: self.item, span })));
        }
    }

    /// `UInt(8)`, or `src.type()`.
    fn written_type(&self, node: Node<'_>) -> Read<Type> {
        let Kind::Method { receiver, .. } = node.kind() else { return element_type(node.as_name()) };
        match self.buffer(receiver) {
            Some(Buffer::Input(input)) => Ok(self.pipeline.inputs[input].element),
            _ => Err(self.skipped()),
        }
    }

    /// Finds the overload that the call means.
    pub(super) fn written<'a>(&self, entry: &Entry, link: &Link<'a>) -> Read<Written<'a>> {
        let mut nodes = link.arguments.collect_vec();
        nodes.pop_if(|last| last.text().contains("DeviceAPI"));
        let starts_with_list = nodes.first().is_some_and(|first| matches!(first.kind(), Kind::List(_)));
        let count = nodes.len();
        let is_tail = |node: &Node<'_>| {
            let name = last_name(*node).text;
            node.text().contains("TailStrategy")
                || (Tail::ALL.iter().any(|tail| tail.name() == name) && self.meaning(name).is_none())
        };
        let takes = |count, has_tail| entry.parameters(count, starts_with_list, has_tail);
        let is_extra = takes(count, false).is_none() && takes(count.saturating_sub(1), true).is_some();
        let tail = nodes.pop_if(|last| {
            entry.takes_tail && (flattened(*last).iter().any(is_tail) || (is_extra && last.name().is_some()))
        });
        let is_level = |node: &Node<'_>| node.text().contains("LoopLevel");
        let parameters = takes(nodes.len(), tail.is_some())
            .filter(|own| own.first() != Some(&Parameter::Level) || nodes.iter().any(is_level));
        let Some(parameters) = parameters else {
            return Err(Stop::new(Code::Arity, link.span, entry.misfit(count)));
        };
        let after_last = nodes
            .last()
            .filter(|_| entry.takes_tail && nodes.len() > 1)
            .map(|last| Span::empty_at(last.span().end as usize));
        let arguments =
            nodes.into_iter().zip(parameters).chain(tail.map(|tail| (tail, Parameter::Tail))).collect();
        Ok(Written { arguments, tail: tail.map(|tail| last_name(tail).span).or(after_last) })
    }

    /// One argument of a directive, unless it is a func or a level: those may hold chains.
    pub(super) fn operand(&mut self, node: Node<'_>, parameter: Parameter) -> Read<Operand> {
        Ok(match parameter {
            Parameter::Tail => Operand::Word(tail_name(last_name(node))?.into()),
            Parameter::Word => Operand::Word(last_name(node).text.into()),
            Parameter::Flag => Operand::Literal(matches!(node.text(), "true" | "True" | "1").into()),
            Parameter::Text => Operand::Text(node.text().trim_matches('"').into()),
            Parameter::Size | Parameter::Condition if node.text().contains("natural_vector_size") => {
                let message = "the vector size depends on the target, so the rest of this chain is skipped; write a number to have it checked";
                return Err(Stop::new(Code::UnsupportedDirective, node.span(), message));
            }
            Parameter::Size => Operand::Value(Value::size(self.size(node)?)),
            Parameter::Condition => Operand::Value(self.fixed_value(node)?),
            _ => self.loop_named(node)?,
        })
    }

    fn loop_named(&mut self, node: Node<'_>) -> Read<Operand> {
        match node.kind() {
            Kind::Call { name, .. } | Kind::Method { name, .. } if name.text == OUTERMOST => {
                Ok(Operand::Loop(OUTERMOST.into(), None))
            }
            Kind::Name(name) if self.rdom_named(node).ok().flatten().is_none() => {
                if name.text != OUTERMOST && !name.text.starts_with('_') {
                    self.program.loop_mentions.push(Location { item: self.item, span: name.span });
                }
                Ok(Operand::Loop(name.text.into(), self.loop_kinds.get(name.text).copied()))
            }
            Kind::Name(_) | Kind::Field { .. } | Kind::Index { .. }
                if let value = self.value(node)?
                    && value.as_rvar().is_some() =>
            {
                Ok(Operand::Value(value))
            }
            _ => Err(Stop::new(Code::Type, node.span(), "expected the name of a loop")),
        }
    }
}

fn tail_name(name: Name<'_>) -> Read<&str> {
    let all = Tail::ALL.map(Tail::name);
    if all.contains(&name.text) {
        return Ok(name.text);
    }
    let meant = closest(name.text, all);
    let known =
        if meant.is_some() { String::new() } else { format!("; write one of `{}`", all.join("`, `")) };
    let message = format!("`{}` is not a tail strategy{known}", name.text);
    Err(suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), meant).into())
}

pub(super) fn element_type(name: Name<'_>) -> Read<Type> {
    type_named(name.text).ok_or_else(|| {
        let message = format!("`{}` is not a type such as `uint8`, `int32` or `float`", name.text);
        suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), closest(name.text, TYPES)).into()
    })
}

pub(super) fn unsupported(link: &Link<'_>) -> Stop {
    let message = format!(
        "`{}` is not supported: the rest of this chain is skipped, and what it could change is `unknown`",
        link.name.text
    );
    Stop::new(Code::UnsupportedDirective, link.name.span, message)
}
