//! What `convert_layout`, `local_load`, `local_store` and `local_alloc` move, by their two types.

use itertools::Itertools;

use super::encodings::used_shape;
use crate::gpu::triton::{Movement, Placement, SharedAccess};
use crate::semantics::triton::{NoEncoding, encoding};
use crate::syntax::mlir_file::{Body, OpRef, TritonOp, TritonType};
use crate::syntax::triton::Attribute;
use crate::text::{Span, shortened};

pub(crate) enum Move {
    Conversion(Movement),
    Shared(SharedAccess),
    /// With the reason.
    Unknown(String),
}

/// `None` for another op, or one that moves nothing between two encodings.
pub(crate) fn move_of(body: &Body, op: OpRef) -> Option<Move> {
    body.op(op).id.triton().filter(|own| matches!(own, TritonOp::ConvertLayout | TritonOp::Local))?;
    let signature = body.read(op).signature();
    let types = TritonType::all_in(&signature).take(2).collect_array::<2>()?;
    let (from, to) = match types.each_ref().map(|found| placement(found, &signature)) {
        [Ok(from), Ok(to)] => (from, to),
        [Err(reason), _] | [_, Err(reason)] => return Some(Move::Unknown(reason.reason())),
    };
    let unknown = |reason: &str| Move::Unknown(reason.to_owned());
    if !from.is_shared() && !to.is_shared() {
        let unfit =
            || unknown("the two sides differ in their shape, or in their numbers of lanes, warps or blocks");
        return Some(Movement::between(&from, &to).map_or_else(unfit, Move::Conversion));
    }
    let (registers, buffer) = if to.is_shared() { (&from, &to) } else { (&to, &from) };
    let Some(bytes) = element_bytes(&signature[types[0].element.clone()]) else {
        return Some(unknown("the size of an element in shared memory is not known"));
    };
    Some(
        SharedAccess::new(registers, buffer, bytes)
            .map_or_else(|| unknown("the tensor does not fit the buffer"), Move::Shared),
    )
}

/// `text` has its aliases written in.
pub(super) fn placement(found: &TritonType, text: &str) -> Result<Placement, NoEncoding> {
    let written = found.encoding.clone().map_or("", |place| &text[place]);
    let unknown = |name: &str| {
        NoEncoding::NotModelled(
            Span::default(),
            format!("`{}` is no encoding that is known here", shortened(name, 40)),
        )
    };
    if written.is_empty() {
        return Err(NoEncoding::NotModelled(Span::default(), "a type has no encoding".into()));
    }
    let own = encoding(&Attribute::read(written, 0).ok_or_else(|| unknown(written))?, &|name, _| {
        Err(unknown(name))
    })?;
    own.on(used_shape(&own, &found.shape)).map_err(|fault| NoEncoding::of_fault(fault, Span::default()))
}

/// Of `f16`, `bf16`, `f8E4M3FN`, `i32` or a pointer.
fn element_bytes(element: &str) -> Option<i64> {
    if element.starts_with("!tt.ptr") {
        return Some(8);
    }
    let width = ["bf", "f", "i", "si", "ui"].iter().find_map(|kind| element.strip_prefix(kind))?;
    let bits: i64 = width.split('E').next()?.parse().ok()?;
    matches!(bits, 8 | 16 | 32 | 64).then_some(bits / 8)
}
