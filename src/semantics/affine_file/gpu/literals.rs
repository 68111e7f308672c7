//! The values of `(4,8):(8,1)`, `S<3,3,3> o 0 o ...` and `#ttg.blocked<{...}>`.

use std::cell::RefCell;

use itertools::Itertools;

use super::no_layout;
use crate::affine::{Expr, counted};
use crate::gpu::cute::{CuteLayout, Mode, Swizzle};
use crate::semantics::affine_file::assertion::quoted;
use crate::semantics::affine_file::evaluator::{Evaluated, Evaluator, mismatch};
use crate::semantics::affine_file::value::Value;
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::{Stop, at};
use crate::semantics::triton::{self, NoEncoding};
use crate::syntax::affine_file::{GpuLiteral, Kind, Name, Node};
use crate::syntax::triton::Attribute;

/// The inner error is the `unknown` that a part is worth.
type Known<T> = Evaluated<Result<T, Value>>;

macro_rules! known {
    ($part:expr) => {
        match $part? {
            Ok(value) => value,
            Err(unknown) => return Ok(Err(unknown)),
        }
    };
}

impl Evaluator<'_> {
    pub(in crate::semantics::affine_file) fn gpu_literal(
        &self,
        node: Node<'_>,
        literal: GpuLiteral<'_>,
    ) -> Evaluated {
        let layout = match literal {
            GpuLiteral::Encoding => return self.encoding(node),
            GpuLiteral::Layout { shape, stride } => self.mode(shape, stride)?.map(CuteLayout::plain),
            GpuLiteral::Swizzled { numbers, pointer_bits, offset, layout } => {
                self.swizzled(node, numbers.take(3).collect_vec(), pointer_bits, offset, layout)?
            }
        };
        layout.map_or_else(Ok, |layout| Value::layout(layout).map_err(at(node.span())))
    }

    fn mode(&self, shape: Node<'_>, stride: Node<'_>) -> Known<Mode> {
        let differing = |what: String| {
            Err(Stop::new(
                Code::BadLayout,
                stride.span(),
                format!("{what}; a shape and its stride need the same structure"),
            ))
        };
        let (own, other) = (quoted(stride.text()), quoted(shape.text()));
        match (shape.kind(), stride.kind()) {
            (Kind::List(sizes), Kind::List(strides)) if sizes.len() == strides.len() => {
                let modes: Vec<_> =
                    sizes.zip(strides).map(|(size, stride)| self.mode(size, stride)).try_collect()?;
                Ok(modes.into_iter().try_collect().map(Mode::Tuple))
            }
            (Kind::List(sizes), Kind::List(strides)) => differing(format!(
                "the stride `{own}` has {}, but the shape `{other}` has {}",
                counted(strides.len(), "mode"),
                sizes.len()
            )),
            _ => match (unbracketed(shape), unbracketed(stride)) {
                (Some(shape), Some(stride)) => {
                    let size = known!(self.number(shape));
                    if let Some(size @ ..1) = size.as_const() {
                        return Err(Stop::new(
                            Code::BadLayout,
                            shape.span(),
                            format!("this size is {size}, but a mode has at least 1 element"),
                        ));
                    }
                    Ok(Ok(Mode::leaf(size, known!(self.number(stride)))))
                }
                (None, _) => {
                    differing(format!("the stride `{own}` is one number, but the shape `{other}` is a tuple"))
                }
                (_, None) => {
                    differing(format!("the stride `{own}` is a tuple, but the shape `{other}` is one number"))
                }
            },
        }
    }

    fn number(&self, node: Node<'_>) -> Known<Expr> {
        match self.value(node)? {
            Value::Expr(number) if number.is_fixed() => Ok(Ok(number)),
            unknown @ Value::Unknown(_) => Ok(Err(unknown)),
            other => Err(mismatch(node, "an integer or a param", &other)),
        }
    }

    fn constant(&self, node: Node<'_>) -> Known<i64> {
        let number = known!(self.number(node));
        number.as_const().map(Ok).ok_or_else(|| mismatch(node, "an integer", &number.into()))
    }

    fn swizzled(
        &self,
        node: Node<'_>,
        numbers: Vec<Node<'_>>,
        pointer_bits: Option<Node<'_>>,
        offset: Option<Node<'_>>,
        inner: Node<'_>,
    ) -> Known<CuteLayout> {
        let mut values = [0; 3];
        for (value, number) in values.iter_mut().zip(numbers) {
            *value = known!(self.constant(number));
        }
        let [bits, mut base, shift] = values;
        // Before an `smem_ptr` the swizzle acts on bytes, and the layout counts elements.
        if let Some(written) = pointer_bits {
            let width = known!(self.constant(written));
            if width.count_ones() != 1 || base.saturating_add(3) < width.ilog2().into() {
                let message = format!("the swizzle does not keep elements of {width} bits whole");
                return Err(Stop::new(Code::BadLayout, written.span(), message));
            }
            base = base.saturating_add(3) - i64::from(width.ilog2());
        }
        let swizzle = match Swizzle::new(bits, base, shift) {
            Ok(swizzle) => swizzle,
            Err(reason) => return no_layout(reason, node.span()).map(Err),
        };
        let offset = match offset {
            Some(offset) => known!(self.number(unbracketed(offset).unwrap_or(offset))),
            None => Expr::Const(0),
        };
        match self.value(inner)? {
            Value::Layout(value) if value.layout.swizzle.is_none() => {
                Ok(Ok(CuteLayout { swizzle: Some((swizzle, offset)), mode: value.layout.mode.clone() }))
            }
            unknown @ Value::Unknown(_) => Ok(Err(unknown)),
            other => Err(mismatch(inner, "a layout without a swizzle", &other)),
        }
    }

    fn encoding(&self, node: Node<'_>) -> Evaluated {
        let Some(attribute) = Attribute::read(node.text(), node.span().range().start) else {
            return Err(Stop::new(Code::Syntax, node.span(), "an encoding has no space in its name"));
        };
        let inherited = RefCell::new(None);
        let alias = |text: &str, span| match self.scope.alias(Name { text, span }) {
            Ok(Value::Encoding(encoding)) => Ok(encoding),
            outcome @ (Err(_) | Ok(Value::Unknown(_))) => {
                inherited.replace(Some(outcome));
                Err(NoEncoding::Inherited(text.to_owned()))
            }
            Ok(other) => {
                Err(NoEncoding::Invalid(span, format!("expected an encoding, but this is {}", other.kind())))
            }
        };
        let reason = match triton::encoding(&attribute, &alias) {
            Ok(encoding) => return Ok(Value::Encoding(encoding)),
            Err(reason) => reason,
        };
        inherited.take().unwrap_or_else(|| self.no_encoding(&reason))
    }

    /// An error, or `unknown` with a note.
    pub(in crate::semantics::affine_file) fn no_encoding(&self, reason: &NoEncoding) -> Evaluated {
        match (reason, reason.diagnostic()) {
            (NoEncoding::Invalid(..), Some(error)) => return Err(error.into()),
            (_, Some(note)) => self.note(note),
            _ => {}
        }
        Ok(Value::unknown(reason.reason()))
    }
}

/// One number, which may stand in brackets as in `(M * N):1`. `None` for any other tuple.
fn unbracketed(node: Node<'_>) -> Option<Node<'_>> {
    let Kind::List(items) = node.kind() else { return Some(node) };
    let is_arithmetic =
        |item: &Node<'_>| matches!(item.kind(), Kind::Binary(..) | Kind::Unary(..) | Kind::Call { .. });
    items.exactly_one().ok().filter(is_arithmetic)
}
