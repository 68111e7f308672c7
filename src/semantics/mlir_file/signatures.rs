//! Lets an edit in a long function skip the ops that it cannot have changed.
//!
//! Whether an op has a finding depends only on its text, on the ops behind its operands and on those around it. Its
//! signature spells all that out, with each other op as the id of that op's own signature. Signatures are compared
//! byte for byte, so two ops share an id only if they are the same in every one of those respects.
//!
//! If `affine.for %i = 0 to 4` becomes `0 to 9`, the loop gets a new id, and with it every op inside. The loops beside it
//! keep theirs, and their ops are not checked again.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::syntax::mlir_file::{Body, Definition, Kind, OpRef};

/// The signatures of the ops of the long functions that were checked last.
#[derive(Default)]
pub(super) struct SoundOps {
    bytes: Vec<u8>,
    /// In order of id.
    signatures: Vec<OpSignature>,
    /// Positions in `signatures`.
    by_hash: HashTable<usize>,
    last_id: u64,
}

#[derive(Clone)]
struct OpSignature {
    bytes: Range<usize>,
    hash: u64,
    op: KnownOp,
}

#[derive(Clone, Copy)]
pub(super) struct KnownOp {
    /// No other signature has it, nor ever will.
    id: u64,
    /// Whether it is known to have no finding.
    pub(super) is_sound: bool,
}

impl SoundOps {
    pub(super) fn is_empty(&self) -> bool {
        self.signatures.is_empty()
    }

    /// What is known of each op, in order; `None` for one that depends on ops which are not behind it. `seed` stands for the aliases in scope.
    pub(super) fn recall(&mut self, body: &Body, seed: usize) -> Vec<Option<KnownOp>> {
        let (mut known, mut bytes, mut next) = (Vec::with_capacity(body.ops().len()), Vec::new(), 0);
        // Ops that are not behind it bear on an op in a graph of blocks, or beside one of XLA's promises.
        if body.ops().any(|op| matches!(body.kind(op), Kind::Branch | Kind::ApplyIndexing)) {
            return Vec::new();
        }
        for op in body.ops() {
            bytes.clear();
            let position = spell(body, op, seed, &known, &mut bytes).map(|()| self.position(&bytes, next));
            next = position.map_or(next, |position| position + 1);
            known.push(position.map(|position| self.signatures[position].op));
        }
        if self.signatures.len() > 2 * known.len() {
            self.keep_only(&known);
        }
        known
    }

    /// Notes that these ops have no finding.
    pub(super) fn remember(&mut self, sound: &[KnownOp]) {
        for op in sound {
            if let Ok(position) = self.signatures.binary_search_by_key(&op.id, |signature| signature.op.id) {
                self.signatures[position].op.is_sound = true;
            }
        }
    }

    /// Ops mostly come in the same order as last time, so `likely` is tried before any hash.
    fn position(&mut self, bytes: &[u8], likely: usize) -> usize {
        let is_at = |&at: &usize| {
            self.signatures.get(at).is_some_and(|known| self.bytes[known.bytes.clone()] == *bytes)
        };
        if is_at(&likely) {
            return likely;
        }
        // Tests make nearly every hit a collision.
        let hash = FxBuildHasher.hash_one(if cfg!(test) { &bytes[..1] } else { bytes });
        self.by_hash.find(hash, is_at).copied().unwrap_or_else(|| {
            self.last_id += 1;
            self.push(bytes, hash, KnownOp { id: self.last_id, is_sound: false })
        })
    }

    fn push(&mut self, bytes: &[u8], hash: u64, op: KnownOp) -> usize {
        let (position, start) = (self.signatures.len(), self.bytes.len());
        self.bytes.extend_from_slice(bytes);
        self.signatures.push(OpSignature { bytes: start..self.bytes.len(), hash, op });
        self.by_hash.insert_unique(hash, position, |&other| self.signatures[other].hash);
        position
    }

    fn keep_only(&mut self, ops: &[Option<KnownOp>]) {
        let mut ids: Vec<u64> = ops.iter().flatten().map(|op| op.id).collect();
        ids.sort_unstable();
        let old = std::mem::replace(self, SoundOps { last_id: self.last_id, ..SoundOps::default() });
        for signature in old.signatures.into_iter().filter(|one| ids.binary_search(&one.op.id).is_ok()) {
            self.push(&old.bytes[signature.bytes], signature.hash, signature.op);
        }
    }
}

/// Writes the signature of an op. Each part has a tag or a length before it, so that no two ops can spell alike by chance.
fn spell(body: &Body, op: OpRef, seed: usize, known: &[Option<KnownOp>], bytes: &mut Vec<u8>) -> Option<()> {
    fn part(bytes: &mut Vec<u8>, tag: u8, number: u64) {
        let mut spelled = [tag; 9];
        spelled[1..].copy_from_slice(&number.to_le_bytes());
        bytes.extend_from_slice(&spelled);
    }
    let id = |op: OpRef| Some(known.get(op.number())?.as_ref()?.id);
    let block = |bytes: &mut Vec<u8>, block| {
        let region = body.block(block).region;
        let owner = body.region(region).op;
        let is_first = body.op(owner).regions[0] == region;
        part(bytes, b'b', id(owner)?);
        part(
            bytes,
            u8::from(is_first) << 1 | u8::from(body.is_entry(block)),
            body.arguments(block).len() as u64,
        );
        Some(())
    };
    // A GPU's id shares its variable and its bound with ops that are not behind it.
    if matches!(body.kind(op), Kind::Processor { .. }) {
        return None;
    }
    part(bytes, body.op(op).is_orphan.into(), seed as u64);
    if let Some(own) = body.op(op).block {
        block(bytes, own)?;
    }
    for (line, occurrences) in body.statements(op) {
        part(bytes, b't', line.text().len() as u64);
        bytes.extend_from_slice(line.text().as_bytes());
        for operand in occurrences.iter().filter(|one| !one.defines) {
            // What a loop carries depends on what it yields further down.
            let carries = |own| {
                matches!(body.kind(own), Kind::For | Kind::AffineFor | Kind::Masking)
                    && body.results(own).len() > 0
            };
            if body.owner(operand.value).is_some_and(carries) && body.is_buffer(operand.value) {
                return None;
            }
            let position = match body.value(operand.value).definition {
                Definition::Result { op, position } => {
                    id(op).map(|id| part(bytes, b'r', id)).map(|()| position)?
                }
                Definition::Argument { block: own, position } => block(bytes, own).map(|()| position)?,
                Definition::Missing => 0,
            };
            part(bytes, b'p', position as u64);
        }
    }
    Some(())
}
