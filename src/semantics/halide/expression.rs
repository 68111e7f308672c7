//! Reads right-hand sides, indices and sizes.

use itertools::Itertools;

use super::builtins;
use super::reader::{Read, Reader};
use super::{Location, Meaning};
use crate::affine::{self, Expr, Op, counted};
use crate::schedule::{Buffer, MAX_DIMENSIONS, Operator, RdomId, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::at;
use crate::semantics::literal::{self, Stop};
use crate::syntax::affine_file::{BinaryOp, Kind, Name, Node, Nodes, UnaryOp};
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
        let variables = self.variables.replace(Vec::new());
        let value = self.value(node);
        self.variables = variables;
        let message = "expected an integer expression over params and sizes";
        value?.as_size().ok_or_else(|| Stop::new(Code::Type, node.span(), message))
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
            Kind::Unary(op, operand) => unary(op, self.value(operand)?, span)?,
            Kind::Binary(op, left, right) => binary(op, self.value(left)?, self.value(right)?, span)?,
            Kind::Conditional(condition, a, b) => {
                apply(Operator::Select, vec![self.value(condition)?, self.value(a)?, self.value(b)?], span)?
            }
            Kind::Cast { ty, value } => cast(self.value(value)?, builtins::element_type(ty)?, span)?,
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
                Some(builtin) => {
                    builtin.call(self, &builtins::Call { name, types, arguments, span: node.span() })
                }
                None if qualified || types.is_some() || builtins::UNSUPPORTED.contains(&name.text) => {
                    Err(self.skipped())
                }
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
        let dimensions = self.pipeline.dimensions(buffer).unwrap_or(indices.len().min(MAX_DIMENSIONS));
        let name = self.pipeline.name(buffer);
        if dimensions != indices.len() {
            let message = format!(
                "`{name}` has {}, but this gives it {}",
                counted(dimensions, "dimension"),
                indices.len()
            );
            return Err(Stop::new(Code::Arity, span, message));
        }
        if indices.iter().any(|index| index.ty() == Type::Float) {
            return Err(Stop::new(
                Code::Type,
                span,
                format!("an index of `{name}` is a float; convert it with `cast<int>(...)`"),
            ));
        }
        let (tag, elements) = (
            self.program.tag(self.item, span),
            if let Buffer::Func(func) = buffer { self.pipeline.elements(func) } else { 1 },
        );
        (0..elements)
            .map(|element| self.pipeline.read(buffer, element, indices.clone(), tag).map_err(at(span)))
            .collect()
    }
}

/// Arithmetic on sizes alone gives a size.
pub(super) fn apply(operator: Operator, operands: Vec<Value>, span: Span) -> Read<Value> {
    let sizes = if let [a, b] = &operands[..] { a.as_size().zip(b.as_size()) } else { None };
    let power = |bits: &Expr| bits.as_const().filter(|bits| (0..63).contains(bits)).map(|bits| 1i64 << bits);
    let size = sizes.and_then(|(a, b)| match operator {
        Operator::Add => Some(a.plus(b)),
        Operator::Sub => Some(a.minus(b)),
        Operator::Mul => Some(a.times(b)),
        Operator::Div | Operator::Mod if b.as_const().is_some_and(|divisor| divisor < 0) => None,
        Operator::Div => Some(a.floordiv(b)),
        Operator::Mod => Some(a.modulo(b)),
        Operator::Min => Some(Expr::binary(Op::Min, a, b)),
        Operator::Max => Some(Expr::binary(Op::Max, a, b)),
        Operator::ShiftLeft => Some(a.times(power(&b)?)),
        Operator::ShiftRight => Some(a.floordiv(power(&b)?)),
        _ => None,
    });
    if let (Operator::Div | Operator::Mod, Some(0)) = (operator, operands.get(1).and_then(Value::as_int)) {
        return Err(at(span)(affine::Error::BadDivisor(0)));
    }
    size.map_or_else(|| Value::apply(operator, operands), |size| size.map(Value::size)).map_err(at(span))
}

pub(super) fn cast(value: Value, ty: Type, span: Span) -> Read<Value> {
    if value.ty() == ty { Ok(value) } else { value.cast(ty).map_err(at(span)) }
}

fn unary(op: UnaryOp, operand: Value, span: Span) -> Read<Value> {
    match op {
        UnaryOp::Plus => Ok(operand),
        UnaryOp::Neg => apply(Operator::Sub, vec![Value::int(0), operand], span),
        UnaryOp::BitNot => apply(Operator::Sub, vec![Value::int(-1), operand], span),
        UnaryOp::Not => apply(Operator::Not, vec![operand], span),
    }
}

pub(super) fn binary(op: BinaryOp, a: Value, b: Value, span: Span) -> Read<Value> {
    let operator = match op {
        BinaryOp::Gt => return binary(BinaryOp::Lt, b, a, span),
        BinaryOp::Ge => return binary(BinaryOp::Le, b, a, span),
        BinaryOp::Ne => return unary(UnaryOp::Not, binary(BinaryOp::Eq, a, b, span)?, span),
        BinaryOp::CeilDiv => {
            let dividend =
                binary(BinaryOp::Sub, binary(BinaryOp::Add, a, b.clone(), span)?, Value::int(1), span)?;
            return binary(BinaryOp::Div, dividend, b, span);
        }
        BinaryOp::Add => Operator::Add,
        BinaryOp::Sub => Operator::Sub,
        BinaryOp::Mul => Operator::Mul,
        BinaryOp::Div | BinaryOp::FloorDiv => Operator::Div,
        BinaryOp::Rem | BinaryOp::Mod => Operator::Mod,
        BinaryOp::Shl => Operator::ShiftLeft,
        BinaryOp::Shr => Operator::ShiftRight,
        BinaryOp::BitAnd if a.ty() == Type::Bool => Operator::And,
        BinaryOp::BitOr if a.ty() == Type::Bool => Operator::Or,
        BinaryOp::BitAnd => Operator::BitAnd,
        BinaryOp::BitOr => Operator::BitOr,
        BinaryOp::BitXor => Operator::BitXor,
        BinaryOp::Eq => Operator::Equal,
        BinaryOp::Lt => Operator::Less,
        BinaryOp::Le => Operator::AtMost,
        BinaryOp::And => Operator::And,
        BinaryOp::Or => Operator::Or,
    };
    apply(operator, vec![a, b], span)
}

pub(super) fn clamped(value: Value, low: Value, high: Value, span: Span) -> Read<Value> {
    apply(Operator::Max, vec![apply(Operator::Min, vec![value, high], span)?, low], span)
}
