//! Boundary conditions: `repeat_edge` and its like, as funcs that keep their indices inside a buffer.

use itertools::Itertools;

use super::expression::{apply, binary, cast, clamped};
use super::reader::{Read, Reader, flattened};
use super::{Location, Meaning};
use crate::schedule::{Buffer, Extent, FuncId, Operator, StageId, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::{BinaryOp, Kind, Node};
use crate::text::Span;

/// How a boundary condition brings an index inside.
#[derive(Clone, Copy)]
pub(crate) enum Border {
    Clamp,
    /// As `Clamp`, with a hash of how the value outside is written.
    Exterior(u32),
    Wrap,
}

impl Border {
    pub(super) fn value(self, inside: Value, span: Span) -> Read<Value> {
        let (Border::Exterior(outside), ty) = (self, inside.ty()) else { return Ok(inside) };
        cast(apply(Operator::Function("exterior"), vec![inside, Value::int(outside.into())], span)?, ty, span)
    }

    pub(super) fn index(self, index: &Value, extent: &Extent, span: Span) -> Read<Value> {
        let (min, size) = (Value::size(extent.min.clone()), Value::size(extent.extent.clone()));
        let op = |op, a: &Value, b: &Value| binary(op, a.clone(), b.clone(), span);
        match self {
            Border::Clamp | Border::Exterior(_) => clamped(
                index.clone(),
                min.clone(),
                op(BinaryOp::Sub, &op(BinaryOp::Add, &min, &size)?, &Value::int(1))?,
                span,
            ),
            Border::Wrap => {
                op(BinaryOp::Add, &op(BinaryOp::Rem, &op(BinaryOp::Sub, index, &min)?, &size)?, &min)
            }
        }
    }
}

impl Reader<'_> {
    /// What `repeat_edge(src)` or its like stands for, if the node is such a call.
    pub(super) fn bordered(&mut self, func: &str, node: Node<'_>) -> Read<Option<Meaning>> {
        let (Kind::Call { name, arguments, .. } | Kind::Method { name, arguments, .. }) = node.kind() else {
            return Ok(None);
        };
        let (border, skipped) = match name.text {
            _ if self.meaning(name.text).is_some() => return Ok(None),
            "repeat_edge" => (Border::Clamp, 1),
            "constant_exterior" => {
                let written = arguments.get(1).map_or("", Node::text).bytes();
                (Border::Exterior(written.fold(0, |hash, byte| hash.wrapping_mul(131) ^ u32::from(byte))), 2)
            }
            "repeat_image" => (Border::Wrap, 1),
            "mirror_image" | "mirror_interior" => return Err(self.skipped()),
            _ => return Ok(None),
        };
        let Some(written) = arguments.get(0) else {
            return Err(Stop::new(Code::Arity, node.span(), "name the input to read"));
        };
        let source =
            self.buffer(written).map_or_else(|| self.func(written.as_name()).map(Buffer::Func), Ok)?;
        let bounds = arguments.skip(skipped).flat_map(flattened).tuples();
        let mut extents: Vec<Extent> = bounds
            .map(|(min, extent)| Ok(Extent { min: self.size(min)?, extent: self.size(extent)? }))
            .collect::<Read<_>>()?;
        match (source, self.pipeline.dimensions(source)) {
            _ if !extents.is_empty() => {}
            (Buffer::Func(_), _) => {
                return Err(Stop::new(
                    Code::Arity,
                    node.span(),
                    "a func has no edges of its own: give them as `{{min, extent}, ...}`",
                ));
            }
            (_, None) => return Ok(Some(Meaning::Bordered(source, border))),
            (_, Some(dimensions)) => extents
                .extend((0..dimensions).map(|dimension| self.pipeline.unsized_extent(source, dimension))),
        }
        Ok(Some(Meaning::Buffer(Buffer::Func(self.border_func(
            func,
            source,
            border,
            &extents,
            node.span(),
        )?))))
    }

    /// A func that reads `source` with its indices kept inside.
    pub(super) fn border_func(
        &mut self,
        name: &str,
        source: Buffer,
        border: Border,
        extents: &[Extent],
        span: Span,
    ) -> Read<FuncId> {
        let variables: Vec<Value> =
            (0..extents.len()).map(|dimension| Value::var(&format!("_{dimension}"))).collect();
        let indices = variables
            .iter()
            .zip(extents)
            .map(|(variable, extent)| border.index(variable, extent, span))
            .try_collect()?;
        let values = self
            .read(source, indices, span)?
            .into_iter()
            .map(|value| border.value(value, span))
            .try_collect()?;
        let func =
            self.pipeline.define(name, variables, values).map_err(|finding| self.refusal(&finding, span))?;
        self.program.definitions.insert(StageId { func, stage: 0 }, Location { item: self.item, span });
        Ok(func)
    }
}
