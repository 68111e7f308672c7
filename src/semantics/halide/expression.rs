//! Reads right-hand sides, indices and sizes.

use itertools::Itertools;

use super::arguments::element_type;
use super::builtins;
use super::operand::{Argument, Operand};
use super::program::{Location, Meaning};
use super::reader::{Read, Reader};
use crate::affine::{Expr, counted};
use crate::schedule::{Buffer, MAX_DIMENSIONS, RdomId, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::at;
use crate::semantics::literal::{self, Stop};
use crate::syntax::affine_file::{BinaryOp, Kind, Name, Node, Nodes};
use crate::text::Span;

impl Reader<'_> {
    pub(super) fn value(&mut self, node: Node<'_>) -> Read<Value> {
        self.values(node)?.into_iter().exactly_one().map_err(|values| {
            let message = format!(
                "this is a tuple of {}; pick one, as in `{}[0]`",
                counted(values.len(), "value"),
                node.text()
            );
            Stop::new(Code::Type, node.span(), message)
        })
    }

    /// An integer expression over params and the sizes of buffers.
    pub(super) fn size(&mut self, node: Node<'_>) -> Read<Expr> {
        let message = "expected an integer expression over params and sizes";
        self.fixed_value(node)?.as_size().ok_or_else(|| Stop::new(Code::Type, node.span(), message))
    }

    /// A value outside any definition, where a new name is no variable.
    pub(super) fn fixed_value(&mut self, node: Node<'_>) -> Read<Value> {
        let variables = self.variables.replace(Vec::new());
        let value = self.value(node);
        self.variables = variables;
        value
    }

    /// One value, or those of a tuple.
    pub(super) fn values(&mut self, node: Node<'_>) -> Read<Vec<Value>> {
        stacker::maybe_grow(1 << 20, 4 << 20, || self.values_of_kind(node))
    }

    fn values_of_kind(&mut self, node: Node<'_>) -> Read<Vec<Value>> {
        let span = node.span();
        let value = match node.kind() {
            Kind::Int(value) => Value::int(literal::integer(value, node)?),
            Kind::Float => {
                Value::float(node.text().trim_end_matches(['f', 'F', 'l', 'L']).parse().unwrap_or(0.0))
            }
            Kind::Name(name) => return self.name(name),
            Kind::Paren(inner) => return self.values(inner),
            Kind::List(items) if !items.is_empty() => return items.map(|item| self.value(item)).collect(),
            Kind::Unary(op, operand) => {
                let operand = self.argument(operand)?;
                self.made_at(span, |_, tag| builtins::unary(op, &operand, tag))?
            }
            Kind::Binary(op, left, right) => {
                let (left, right) = (self.argument(left)?, self.argument(right)?);
                self.cpp_quotient(node, op, &left, &right)
                    .map_or_else(|| self.binary(op, &left, &right, span), Ok)?
            }
            Kind::Conditional(condition, a, b) => {
                let (condition, a, b) = (self.argument(condition)?, self.argument(a)?, self.argument(b)?);
                self.made_at(span, |_, tag| builtins::selected(&condition, &a, &b, tag))?
            }
            Kind::Cast { ty, value } => cast(self.value(value)?, element_type(ty)?, span)?,
            Kind::Call { name, types, arguments, qualified } => {
                return self.call(node, name, types, arguments, qualified);
            }
            Kind::Apply { callee, arguments } => {
                let Some(meaning) = self.bordered("repeat_edge", callee)? else { return Err(self.skipped()) };
                let indices: Vec<Value> = arguments.map(|index| self.value(index)).try_collect()?;
                let buffer = self
                    .readable("repeat_edge", meaning, indices.len(), span)?
                    .ok_or_else(|| self.skipped())?;
                return self.read(buffer, indices, span);
            }
            Kind::Field { receiver, name } => match (
                self.rdom_named(receiver)?,
                ["x", "y", "z", "w"].iter().position(|own| *own == name.text),
            ) {
                (Some(rdom), Some(dimension)) => self.rvar(rdom, dimension, span)?,
                (Some(_), None) => {
                    return Err(Stop::new(
                        Code::UndefinedName,
                        name.span,
                        "a reduction domain has the variables `x`, `y`, `z` and `w`",
                    ));
                }
                (None, _) => return Err(self.unknown_member(receiver, name)),
            },
            Kind::Index { list, index } => self.element(list, index)?,
            Kind::Method { receiver, name, arguments } => {
                Value::size(self.measure(receiver, name, arguments)?)
            }
            Kind::Path(_) => return Err(self.skipped()),
            _ => {
                return Err(Stop::new(
                    Code::Type,
                    span,
                    "this cannot stand in a func, which is arithmetic over numbers, variables, params and reads",
                ));
            }
        };
        Ok(vec![value])
    }

    pub(super) fn name(&mut self, name: Name<'_>) -> Read<Vec<Value>> {
        let is_own =
            self.variables.as_ref().is_some_and(|variables| variables.iter().any(|own| **own == *name.text));
        let value = match self.meaning(name.text) {
            Some(Meaning::Size(size)) => Value::size(size.clone()),
            Some(Meaning::Values(values)) => return Ok(values.clone()),
            Some(Meaning::Broken) if !is_own => return Err(Stop::Uses(name.text.to_owned())),
            Some(&Meaning::Rdom(rdom)) if self.pipeline.rdoms[rdom].extents.len() == 1 => {
                Value::rvar(rdom, 0)
            }
            Some(Meaning::Rdom(_)) => {
                return Err(Stop::new(
                    Code::Type,
                    name.span,
                    format!("`{0}` has several dimensions: write `{0}.x` or `{0}.y`", name.text),
                ));
            }
            Some(other) if !is_own => {
                let advice = if matches!(other, Meaning::Buffer(_)) {
                    format!(": read it, as in `{}(x, y)`", name.text)
                } else {
                    String::new()
                };
                return Err(Stop::new(
                    Code::Type,
                    name.span,
                    format!("`{}` is {}, not a value{advice}", name.text, other.noun()),
                ));
            }
            _ if let Some(constant) = builtins::constant(name.text).filter(|_| !is_own) => constant,
            _ if is_own || self.variables.is_none() || self.loop_kinds.contains_key(name.text) => {
                self.program.loop_mentions.push(Location { item: self.item, span: name.span });
                Value::var(name.text)
            }
            _ => {
                let variables = self.variables.iter().flatten().map(|own| &**own).collect_vec();
                return Err(self.undefined(
                    name,
                    &format!("; declare a size with `param {}`", name.text),
                    &variables,
                ));
            }
        };
        Ok(vec![value])
    }

    pub(super) fn rdom_named(&self, node: Node<'_>) -> Read<Option<RdomId>> {
        match node.name().and_then(|name| self.meaning(name.text)) {
            Some(Meaning::Rdom(rdom)) => Ok(Some(*rdom)),
            Some(Meaning::Broken) => Err(Stop::Uses(node.text().to_owned())),
            _ => Ok(None),
        }
    }

    pub(super) fn rvar(&self, rdom: RdomId, dimension: usize, span: Span) -> Read<Value> {
        let own = &self.pipeline.rdoms[rdom];
        if dimension >= own.extents.len() {
            return Err(Stop::new(
                Code::Arity,
                span,
                format!("`{}` has only {}", own.name, counted(own.extents.len(), "dimension")),
            ));
        }
        Ok(Value::rvar(rdom, dimension))
    }

    pub(super) fn unknown_member(&self, receiver: Node<'_>, name: Name<'_>) -> Stop {
        match receiver.name().map(|own| (own, self.meaning(own.text))) {
            Some((own, None)) => self.undefined(own, "", &[]),
            Some((own, Some(Meaning::Broken))) => Stop::Uses(own.text.to_owned()),
            Some((own, Some(meaning))) => Stop::new(
                Code::Type,
                name.span,
                format!("`{}` is {}, which has no `{}` here", own.text, meaning.noun(), name.text),
            ),
            None => self.skipped(),
        }
    }

    /// `r[1]`, or one value of a tuple.
    fn element(&mut self, list: Node<'_>, index: Node<'_>) -> Read<Value> {
        let position = self
            .size(index)?
            .as_const()
            .and_then(|position| usize::try_from(position).ok())
            .unwrap_or(usize::MAX);
        if let Some(rdom) = self.rdom_named(list)? {
            return self.rvar(rdom, position, index.span());
        }
        let values = self.values(list)?;
        let message = || format!("this has {}, counted from 0", counted(values.len(), "value"));
        values.get(position).cloned().ok_or_else(|| Stop::new(Code::Precondition, index.span(), message()))
    }

    /// The input or func that a bare name stands for.
    pub(super) fn buffer(&self, node: Node<'_>) -> Option<Buffer> {
        if let Meaning::Buffer(buffer) = self.meaning(node.name()?.text)? { Some(*buffer) } else { None }
    }

    /// `src.width()`, `src.dim(0).extent()`, `r.x.min()` and their like.
    fn measure(&mut self, receiver: Node<'_>, name: Name<'_>, arguments: Nodes<'_>) -> Read<Expr> {
        let (owner, dimension, part) = match (receiver.kind(), name.text) {
            (Kind::Method { receiver, name: dim, arguments }, part)
                if dim.text == "dim" && arguments.len() == 1 =>
            {
                (
                    receiver,
                    arguments
                        .get(0)
                        .map(|dimension| self.size(dimension))
                        .transpose()?
                        .and_then(|size| size.as_const()),
                    part,
                )
            }
            (Kind::Field { receiver, name }, part) => {
                (receiver, "xyzw".find(name.text).map(|at| at as i64), part)
            }
            (_, "width") => (receiver, Some(0), "extent"),
            (_, "height") => (receiver, Some(1), "extent"),
            (_, "channels") => (receiver, Some(2), "extent"),
            (_, "left") => (receiver, Some(0), "min"),
            (_, "top") => (receiver, Some(1), "min"),
            (_, "right") => (receiver, Some(0), "max"),
            (_, "bottom") => (receiver, Some(1), "max"),
            (_, part) => (receiver, Some(0).filter(|_| self.buffer(receiver).is_none()), part),
        };
        let dimension =
            dimension.and_then(|dimension| usize::try_from(dimension).ok()).filter(|_| arguments.is_empty());
        let has_size = |buffer: &Buffer| {
            self.pipeline.dimensions(*buffer).unwrap_or(MAX_DIMENSIONS) > dimension.unwrap_or(0)
        };
        let extent = match (self.rdom_named(owner)?, self.buffer(owner).filter(has_size), dimension) {
            (Some(rdom), _, Some(dimension)) => self.pipeline.rdoms[rdom].extents.get(dimension).cloned(),
            (_, Some(buffer), Some(dimension)) if self.resolves_sizes => {
                Some(self.pipeline.extent(buffer, dimension))
            }
            (_, Some(buffer), Some(dimension)) => Some(self.pipeline.unsized_extent(buffer, dimension)),
            _ if matches!(
                owner.name().and_then(|own| self.meaning(own.text)),
                Some(Meaning::Declared { .. })
            ) =>
            {
                return Err(self.skipped());
            }
            _ => None,
        };
        match (extent, part) {
            (Some(extent), "extent") => Ok(extent.extent),
            (Some(extent), "min") => Ok(extent.min),
            (Some(extent), "max") => {
                extent.min.plus(extent.extent).and_then(|end| end.minus(1)).map_err(at(name.span))
            }
            (Some(_), "stride") if let Some((buffer, dimension)) = self.buffer(owner).zip(dimension) => {
                Ok(self.pipeline.stride(buffer, dimension))
            }
            (Some(_), _) => Err(self.skipped()),
            (None, _) => Err(self.unknown_member(owner, name)),
        }
    }

    fn call(
        &mut self,
        node: Node<'_>,
        name: Name<'_>,
        types: Option<Name<'_>>,
        arguments: Nodes<'_>,
        qualified: bool,
    ) -> Read<Vec<Value>> {
        let Some(meaning) = self.meaning(name.text).filter(|_| !qualified).cloned() else {
            return match builtins::find(name.text) {
                Some(builtin) => self.builtin(builtin, name, types, arguments, node.span()),
                None if qualified || types.is_some() => Err(self.skipped()),
                None => Err(self.undefined(
                    name,
                    &format!("; declare a buffer with `input {}`", name.text),
                    &builtins::names().collect_vec(),
                )),
            };
        };
        let indices: Vec<Value> = arguments.map(|index| self.value(index)).try_collect()?;
        let is_deferred = matches!(meaning, Meaning::Bordered(..));
        let Some(buffer) = self.readable(name.text, meaning, indices.len(), node.span())? else {
            return Err(self.func(name).err().unwrap_or_else(|| self.skipped()));
        };
        if is_deferred {
            self.bind(name, Meaning::Buffer(buffer));
        }
        self.read(buffer, indices, node.span())
    }

    fn readable(
        &mut self,
        name: &str,
        meaning: Meaning,
        dimensions: usize,
        span: Span,
    ) -> Read<Option<Buffer>> {
        Ok(match meaning {
            Meaning::Buffer(buffer) => Some(buffer),
            Meaning::Bordered(source, border) => {
                let extents = (0..dimensions)
                    .map(|dimension| self.pipeline.unsized_extent(source, dimension))
                    .collect_vec();
                Some(Buffer::Func(self.border_func(name, source, border, &extents, span)?))
            }
            _ => None,
        })
    }

    /// Every value of the buffer at those indices.
    pub(super) fn read(&mut self, buffer: Buffer, indices: Vec<Value>, span: Span) -> Read<Vec<Value>> {
        self.made_at(span, |reader, tag| {
            let indices = indices
                .into_iter()
                .map(|index| Argument { operand: Operand::Value(index), tag })
                .collect_vec();
            builtins::read(&mut reader.pipeline, buffer, &indices, tag)
        })
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: &Argument, b: &Argument, span: Span) -> Read<Value> {
        self.made_at(span, |_, tag| builtins::binary(op, a, b, tag))
    }
}

pub(super) fn cast(value: Value, ty: Type, span: Span) -> Read<Value> {
    if value.ty() == ty { Ok(value) } else { value.cast(ty).map_err(at(span)) }
}
