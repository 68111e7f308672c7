//! Reads assignments: a func's definitions and updates, named expressions, and `where`.

use itertools::Itertools;

use super::builtins;
use super::directives;
use super::operand;
use super::program::{Location, Meaning, Symbol};
use super::reader::{Read, Reader};
use crate::affine::counted;
use crate::schedule::{Buffer, Finding, Place, StageId, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::{Stop, at};
use crate::syntax::affine_file::{AssignOp, BinaryOp, Form, Kind, Name, Node, Nodes};
use crate::text::Span;

impl Reader<'_> {
    pub(super) fn assignment(&mut self, target: Node<'_>, op: AssignOp, value: Node<'_>) -> Read {
        let (name, result) = match target.kind() {
            Kind::Call { name, arguments, .. } => (name, self.definition(target, name, arguments, op, value)),
            Kind::Name(name) => (name, self.named(name, op, value)),
            _ => {
                let head = self.items[self.item].unit.words().next();
                head.into_iter().for_each(|head| self.spoil(head));
                return Err(self.skipped());
            }
        };
        result.inspect_err(|_| self.spoil(name))
    }

    /// `e = value`, which may also be `g = repeat_edge(src)` or another name for a func.
    pub(super) fn named(&mut self, name: Name<'_>, op: AssignOp, value: Node<'_>) -> Read {
        let is_pasted = |symbol: &Symbol| self.items[symbol.location.item].unit.form() == Form::Declare;
        let earlier =
            self.program.symbol(name.text).filter(|symbol| !is_pasted(symbol)).map(|symbol| &symbol.meaning);
        if earlier.is_some_and(|meaning| !matches!(meaning, Meaning::Values(_) | Meaning::Broken)) {
            self.declare(name, Meaning::Broken);
            return Ok(());
        }
        let meaning = if self.is_directive_chain(value) {
            self.made_by_schedules.insert(name.text.into());
            Meaning::Broken
        } else if let Some(bordered) = self.bordered(name.text, value)? {
            bordered
        } else if let Some(buffer) = self.buffer(value) {
            Meaning::Buffer(buffer)
        } else {
            let mut values = self.values(value)?;
            if op != AssignOp::Set {
                let old = self.name(name)?;
                values = self.combined(op, old, values, value.span())?;
            }
            match &values[..] {
                [only]
                    if let Some(size) = only.as_size()
                        && matches!(self.meaning(name.text), Some(Meaning::Size(_))) =>
                {
                    Meaning::Size(size)
                }
                _ => Meaning::Values(values),
            }
        };
        self.bind(name, meaning);
        Ok(())
    }

    /// Whether it is a chain such as `f.in(g)`, whose result has a meaning only once the schedules are read.
    pub(super) fn is_directive_chain(&self, node: Node<'_>) -> bool {
        let (head, links) = node.chain();
        let is_schedulable =
            |name: Name<'_>| self.buffer(head).is_some() || self.made_by_schedules.contains(name.text);
        head.name().is_some_and(is_schedulable)
            && links.first().is_some_and(|link| directives::find(link.name.text).is_some())
    }

    fn combined(&mut self, op: AssignOp, old: Vec<Value>, new: Vec<Value>, span: Span) -> Read<Vec<Value>> {
        let operator = match op {
            AssignOp::Set => return Ok(new),
            AssignOp::Add => BinaryOp::Add,
            AssignOp::Sub => BinaryOp::Sub,
            AssignOp::Mul => BinaryOp::Mul,
            AssignOp::Div => BinaryOp::Div,
        };
        if old.len() != new.len() {
            return Err(Stop::new(
                Code::Arity,
                span,
                format!("this has {}, but what it updates has {}", counted(new.len(), "value"), old.len()),
            ));
        }
        old.into_iter()
            .zip(new)
            .map(|(old, new)| {
                let (old, new) = (self.of_value(old, span), self.of_value(new, span));
                self.binary(operator, &old, &new, span)
            })
            .collect()
    }

    fn definition(
        &mut self,
        target: Node<'_>,
        name: Name<'_>,
        arguments: Nodes<'_>,
        op: AssignOp,
        value: Node<'_>,
    ) -> Read {
        let is_output = matches!(self.meaning(name.text), Some(Meaning::Declared { is_output: true }));
        let mut func = match self.meaning(name.text) {
            None | Some(Meaning::Declared { .. }) => None,
            Some(Meaning::Buffer(Buffer::Func(func))) => Some(*func),
            Some(Meaning::Broken) => return Err(Stop::Uses(name.text.to_owned())),
            Some(other) => {
                let message =
                    format!("`{}` is already {}: give this func another name", name.text, other.noun());
                return Err(Stop::new(Code::DuplicateName, name.span, message));
            }
        };
        let is_variable = |own: &Name<'_>| {
            matches!(
                self.meaning(own.text),
                None | Some(Meaning::Buffer(_) | Meaning::Declared { .. } | Meaning::Schedule(_))
            )
        };
        let written = arguments.filter_map(Node::name).filter(is_variable).map(|own| own.text.into());
        self.variables =
            Some(func.map_or_else(|| written.collect(), |func| self.pipeline.funcs[func].arguments.clone()));
        let left: Vec<Value> = arguments.map(|argument| self.value(argument)).try_collect()?;
        let location = Location { item: self.item, span: target.span() };
        let mut right = None;
        if func.is_none() {
            let values = self.values(value).map_err(|stop| recursion(name, value).unwrap_or(stop))?;
            let (first_left, first_values) = if op == AssignOp::Set {
                (left.clone(), values.clone())
            } else {
                let multiplies = matches!(op, AssignOp::Mul | AssignOp::Div);
                builtins::base_case(multiplies, &left, values.iter().map(Value::ty))
                    .map_err(at(target.span()))?
            };
            let id = self
                .pipeline
                .define(name.text, first_left, first_values)
                .map_err(|finding| self.refusal(&finding, target.span()))?;
            self.loop_kinds
                .extend(self.pipeline.funcs[id].arguments.iter().map(|argument| (argument.clone(), false)));
            self.program.definitions.insert(StageId { func: id, stage: 0 }, location);
            self.bind(name, Meaning::Buffer(Buffer::Func(id)));
            if is_output {
                self.pipeline.want(id, None);
            }
            (func, right) = ((op != AssignOp::Set).then_some(id), Some(values));
        }
        let Some(func) = func else { return Ok(()) };
        let right = right.map_or_else(|| self.values(value), Ok)?;
        let old = if op == AssignOp::Set {
            Vec::new()
        } else {
            self.read(Buffer::Func(func), left.clone(), target.span())?
        };
        let values = self.combined(op, old, right, value.span())?;
        for (new, ty) in values.iter().zip(self.pipeline.types(func)) {
            let new = self.of_value(new.clone(), value.span());
            // The loops and the boxes do not depend on it, so they are still checked.
            if let Err(stop) = self.made_at(value.span(), |_, _| builtins::coerce(&new, ty)) {
                self.stopped(stop);
            }
        }
        let stage = self
            .pipeline
            .update(func, left, values)
            .map_err(|finding| self.refusal(&finding, target.span()))?;
        self.program.definitions.insert(stage, location);
        Ok(())
    }

    /// A read in a named expression lies in another statement, so a finding about it goes to `whole`.
    pub(super) fn refusal(&self, finding: &Finding, whole: Span) -> Stop {
        let read = if let Place::Read(tag) = finding.place { self.program.tags.get(tag) } else { None };
        let span = read.filter(|read| read.item == self.item).map_or(whole, |read| read.span);
        Stop::new(operand::code_of(finding.kind), span, finding.message.clone())
    }

    /// `r.where(...)`, and what C++ says about the shape of a buffer. Directives are read later.
    pub(super) fn definition_chain(&mut self, chain: Node<'_>) -> Read {
        let (head, links) = chain.chain();
        match head.name().and_then(|head| self.meaning(head.text)) {
            Some(&Meaning::Rdom(rdom)) => links.iter().try_for_each(|link| {
                let (Some(condition), "where", 1) = (link.arguments.get(0), link.name.text, link.arguments.len()) else {
                    return Err(Stop::new(Code::Type, link.span, "a reduction domain has one method: `where(condition)`"));
                };
                let condition = self.value(condition).inspect_err(|_| self.bind(head.as_name(), Meaning::Broken))?;
                let message = "an update has already used this domain, so it cannot change; move the `where` above that update";
                self.pipeline.restrict(rdom, condition).then_some(()).ok_or_else(|| Stop::new(Code::BadDefinition, link.span, message))
            }),
            Some(&Meaning::Buffer(buffer)) => self.constrain(buffer, &links),
            _ => Ok(()),
        }
    }
}

/// The mistake of a first definition that reads its own func, if `value` has such a read.
fn recursion(name: Name<'_>, value: Node<'_>) -> Option<Stop> {
    let read = value
        .descendants()
        .find(|node| matches!(node.kind(), Kind::Call { name: own, .. } if own.text == name.text))?;
    let message = format!(
        "the first definition of `{0}` cannot read `{0}`; start from a plain value, and read it in an update",
        name.text
    );
    Some(Stop::new(Code::BadDefinition, read.span(), message))
}
