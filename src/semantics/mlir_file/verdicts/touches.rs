//! What an op does to memory, told of the buffer behind its views.

use super::footprint::{Footprint, footprints};
use super::leaves::is_a_number;
use super::limits::indices_in_root;
use crate::accesses::Effect;
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::views::{self, Element};
use crate::syntax::mlir_file::{Body, Container, Effects, Kind, OpRef, Reading, ValueId};
use crate::text::Span;

/// One access of an op to one buffer.
#[derive(Clone)]
pub(super) struct Touch {
    pub(super) op: OpRef,
    pub(super) span: Span,
    /// The buffer and the indices that the op names, with the buffer's sizes where they are constants.
    pub(super) named: (ValueId, Vec<(Expr, Option<i64>)>),
    /// The memref behind the views. A tensor is its own root, since a slice of it is a new value.
    pub(super) root: ValueId,
    pub(super) is_tensor: bool,
    /// `None` if it may be any element.
    pub(super) element: Option<Element>,
    /// The ranges of the op's lanes.
    pub(super) lanes: Vec<Constraint>,
    pub(super) effect: Effect,
    pub(super) is_atomic: bool,
    /// If not, the op may touch fewer elements.
    pub(super) is_exact: bool,
}

pub(super) enum OpMemory {
    Touches(Vec<Touch>),
    Barrier,
    /// It may touch memory that no operand shows, or wait for other threads.
    Hidden,
}

/// The ops in the regions of an op, at any depth, in the order of the text.
pub(super) fn ops_inside(body: &Body, op: OpRef) -> impl Iterator<Item = OpRef> {
    let later = body.ops_after(op);
    // An op's parent comes before it, so the first op whose parent comes before `op` is the first one outside.
    later.take_while(move |&own| body.parent_region(own).is_some_and(|region| body.region(region).op >= op))
}

/// Whether an op that is not known may touch memory that it is not given.
pub(super) fn has_hidden_effects(body: &Body, op: OpRef) -> bool {
    body.op(op).id.effects() == Effects::Unknown
        && body.read(op).may_have_hidden_effects(body.results(op).len())
}

/// Whether an op inside writes elements that are known. Without one, no race can be shown.
pub(super) fn has_known_write(body: &Body, scope: OpRef) -> bool {
    ops_inside(body, scope).any(|op| match body.kind(op) {
        Kind::Access(access) => access.writes,
        _ => matches!(body.op(op).id.effects(), Effects::Indexed | Effects::Copies | Effects::Atomic { .. }),
    })
}

pub(super) fn memory_of(analysis: &mut Analysis, op: OpRef) -> OpMemory {
    let body = analysis.body;
    if body.op(op).id.effects() == Effects::Barrier {
        return OpMemory::Barrier;
    }
    if has_hidden_effects(body, op) {
        return OpMemory::Hidden;
    }
    let reading = body.read(op);
    OpMemory::Touches(match footprints(analysis, op, &reading) {
        Ok(footprints) => footprints.iter().map(|footprint| touch(analysis, op, footprint)).collect(),
        Err(_) => anywhere(analysis, op, &reading),
    })
}

fn touch(analysis: &mut Analysis, op: OpRef, footprint: &Footprint) -> Touch {
    let is_tensor = footprint.shape.container != Container::Memref;
    let (root, mut element) = match is_tensor {
        true => (footprint.buffer, Element::At(footprint.indices.clone())),
        false => views::root(analysis, footprint.buffer, footprint.indices.clone()),
    };
    if let Some(indices) = indices_in_root(analysis, op, footprint, root, &element) {
        element = Element::At(indices);
    }
    let lanes = footprint.lane_constraints();
    Touch {
        op,
        span: footprint.span,
        named: (
            footprint.buffer,
            footprint.indices.iter().cloned().zip(footprint.shape.sizes.clone()).collect(),
        ),
        root,
        is_tensor,
        element: Some(element),
        is_exact: footprint.is_exact && lanes.is_some(),
        lanes: lanes.unwrap_or_default(),
        effect: footprint.effect.unwrap_or(Effect::Read),
        is_atomic: matches!(analysis.body.op(op).id.effects(), Effects::Atomic { .. }),
    }
}

/// For an op whose elements are not known: it may touch any element of each buffer that it takes.
fn anywhere(analysis: &mut Analysis, op: OpRef, reading: &Reading) -> Vec<Touch> {
    let body = analysis.body;
    let only_reads = match reading.kind {
        Kind::Access(access) => !access.writes,
        _ => body.op(op).id.effects() == Effects::Scattered { writes: false },
    };
    let names_a_memref = reading.rest().words().iter().any(|word| word.text.starts_with("memref<"));
    let mut found = Vec::new();
    for &operand in reading.operands.iter().filter(|&&own| !is_a_number(body, own)) {
        let own_type = body.type_of(operand);
        let is_tensor = own_type.as_ref().is_some_and(|own| own.text.starts_with("tensor<"));
        let is_certain = own_type.as_ref().is_some_and(|own| !own.is_guess);
        // Of an operand that an unknown op defines, only this op's own text may show that it is a memref.
        let may_be_one =
            !is_certain && names_a_memref && analysis.expr(operand) == Expr::symbol(operand.number());
        if is_tensor || may_be_one || own_type.is_some_and(|own| own.is_buffer()) {
            found.push(Touch {
                op,
                span: reading.name_span(),
                named: (operand, Vec::new()),
                root: if is_tensor { operand } else { views::root(analysis, operand, Vec::new()).0 },
                is_tensor,
                element: None,
                lanes: Vec::new(),
                effect: if only_reads { Effect::Read } else { Effect::Write },
                is_atomic: false,
                is_exact: false,
            });
        }
    }
    found
}
