//! Reads `repeat_edge(src)` and the other boundary conditions.

use itertools::Itertools;

use super::builtins::{self, BORDERS};
use super::operand::Operand;
use super::program::{Border, Meaning};
use super::reader::{Read, Reader, flattened};
use crate::schedule::{Buffer, Extent, FuncId};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::{Kind, Node};
use crate::text::Span;

impl Reader<'_> {
    /// What `repeat_edge(src)` or its like stands for, if the node is such a call.
    pub(super) fn bordered(&mut self, func: &str, node: Node<'_>) -> Read<Option<Meaning>> {
        let (Kind::Call { name, arguments, .. } | Kind::Method { name, arguments, .. }) = node.kind() else {
            return Ok(None);
        };
        let Some(kind) = BORDERS.iter().find(|kind| **kind == name.text && self.meaning(kind).is_none())
        else {
            return Ok(None);
        };
        let outside = arguments.get(1).filter(|_| *kind == "constant_exterior");
        let exterior = outside
            .map(|node| self.values(node).map(|values| self.tagged(Operand::Tuple(values), node.span())));
        let (border, skipped) =
            (Border { kind, exterior: exterior.transpose()? }, 1 + usize::from(outside.is_some()));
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
        let (bounds, Border { kind, exterior }) = (extents.iter().cloned().map(Some).collect_vec(), border);
        let func = self.made_at(span, |reader, tag| {
            builtins::border(&mut reader.pipeline, kind, name, source, exterior.as_ref(), &bounds, tag)
        })?;
        self.locate_funcs(func, span);
        Ok(func)
    }
}
