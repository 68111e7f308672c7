//! Lets an edit in a long function skip the ops that it cannot have changed.
//!
//! Whether an op has a finding depends only on its text, on the ops behind its operands and on those around
//! it. A signature is a hash of all that. Only ops without a finding are skipped, so a collision could hide
//! a finding but never cause one.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;

use crate::mlir::{Body, Definition, OpRef};

/// One for each op, in order; `None` for an op that depends on a later one. `seed` stands for the aliases in scope.
pub(super) fn signatures(body: &Body, seed: usize) -> Vec<Option<u64>> {
    let mut known = Vec::with_capacity(body.ops().len());
    for op in body.ops() {
        known.push(signature(body, op, seed, &known));
    }
    known
}

fn signature(body: &Body, op: OpRef, seed: usize, known: &[Option<u64>]) -> Option<u64> {
    let of_op = |op: OpRef| *known.get(op.number())?;
    let of_block = |block| {
        let region = body.block(block).region;
        let owner = body.region(region).op;
        let is_first = body.op(owner).regions[0] == region;
        Some((of_op(owner)?, is_first, body.is_entry(block), body.arguments(block).len()))
    };
    let mut hasher = FxBuildHasher.build_hasher();
    (seed, body.op(op).is_orphan).hash(&mut hasher);
    if let Some(block) = body.op(op).block {
        of_block(block)?.hash(&mut hasher);
    }
    for (line, occurrences) in body.statements(op) {
        line.text().hash(&mut hasher);
        for operand in occurrences.iter().filter(|one| !one.defines) {
            match body.value(operand.value).definition {
                Definition::Result { op, position } => (of_op(op)?, position).hash(&mut hasher),
                Definition::Argument { block, position } => (of_block(block)?, position).hash(&mut hasher),
                Definition::Missing => hasher.write_u8(0),
            }
        }
    }
    Some(hasher.finish())
}
