//! The values that loops carry from one iteration to the next, and the buffers that they stay in.

use smallvec::SmallVec;

use super::body::{Body, Definition};
use super::ids::{OpRef, ValueId};
use super::ops::{Flow, Kind, ViewKind};

/// How many ops and loops are looked through to tell that a loop yields the buffer that it was given.
const MAX_STEPS: usize = 1024;

/// One `iter_args` or `shared_outs` entry.
struct Carried {
    initial: ValueId,
    argument: ValueId,
    /// `None` in `scf.forall`, whose iterations write into the argument.
    yielded: Option<ValueId>,
}

impl Body<'_> {
    /// What the last op of one region of `op` hands on.
    fn yielded_by(&self, op: OpRef, region: usize) -> Option<SmallVec<[ValueId; 8]>> {
        let &[block] = &self.region(*self.op(op).regions.get(region)?).blocks[..] else { return None };
        Some(self.operands(self.block(block).last.filter(|&end| self.kind(end) == Kind::Yield)?))
    }

    /// The entry that a value is the argument or the result of.
    fn carried(&self, value: ValueId) -> Option<Carried> {
        let op = self
            .owner(value)
            .filter(|&op| matches!(self.kind(op), Kind::For | Kind::AffineFor | Kind::Forall))?;
        let (count, arguments, operands) =
            (self.results(op).len(), self.entry_arguments(op), self.operands(op));
        let position = match self.value(value).definition {
            Definition::Argument { block, position } if self.is_entry(block) => {
                (position + count).checked_sub(arguments.len())?
            }
            Definition::Result { position, .. } => position,
            _ => return None,
        };
        let last = |list: &[ValueId]| list.get((list.len() + position).checked_sub(count)?).copied();
        let yielded =
            if self.kind(op) == Kind::Forall { None } else { Some(last(&self.yielded_by(op, 0)?)?) };
        Some(Carried { initial: last(&operands)?, argument: last(&arguments)?, yielded })
    }

    /// For an argument or a result of a loop, each value that it may be.
    pub(super) fn incoming(&self, value: ValueId) -> Option<Vec<ValueId>> {
        if let Some(Carried { initial, yielded, .. }) = self.carried(value) {
            return Some([initial].into_iter().chain(yielded).collect());
        }
        // `scf.while` tests in its first region, and `scf.condition` passes on what follows its first operand.
        let op = self
            .owner(value)
            .filter(|&op| (self.kind(op), self.op(op).id.flow()) == (Kind::Opaque, Flow::Carried))?;
        match self.value(value).definition {
            Definition::Argument { block, position }
                if self.block(block).region == self.op(op).regions[0] =>
            {
                Some(vec![*self.operands(op).get(position)?, *self.yielded_by(op, 1)?.get(position)?])
            }
            Definition::Argument { position, .. } | Definition::Result { position, .. } => {
                Some(vec![*self.yielded_by(op, 0)?.get(position + 1)?])
            }
            Definition::Missing => None,
        }
    }

    /// The initial value of an argument or a result of a loop, if it is that memref, or has the shape of that tensor,
    /// in every iteration.
    pub(crate) fn unchanged_from(&self, value: ValueId) -> Option<ValueId> {
        self.unchanged_within(value, &mut { MAX_STEPS })
    }

    fn unchanged_within(&self, value: ValueId, steps: &mut usize) -> Option<ValueId> {
        let Carried { initial, argument, yielded } = self.carried(value)?;
        yielded.is_none_or(|yielded| self.leads_to(yielded, argument, steps) == Some(true)).then_some(initial)
    }

    fn leads_to(&self, start: ValueId, argument: ValueId, steps: &mut usize) -> Option<bool> {
        let mut pending = vec![start];
        while let Some(value) = pending.pop() {
            *steps = steps.checked_sub(1)?;
            let Definition::Result { op, position } = self.value(value).definition else {
                if value == argument {
                    continue;
                }
                return Some(false);
            };
            match self.kind(op) {
                Kind::If | Kind::AffineIf => {
                    pending.extend([
                        *self.yielded_by(op, 0)?.get(position)?,
                        *self.yielded_by(op, 1)?.get(position)?,
                    ]);
                }
                Kind::View(ViewKind::Same) => pending.push(*self.operands(op).first()?),
                _ => pending.push(self.written_into(value).or_else(|| self.unchanged_within(value, steps))?),
            }
        }
        Some(true)
    }

    /// For the result of an op that writes into an operand, as into `outs`, that operand.
    pub(crate) fn written_into(&self, value: ValueId) -> Option<ValueId> {
        let Definition::Result { op, position } = self.value(value).definition else { return None };
        match (self.kind(op), self.op(op).id.flow()) {
            (Kind::Masking, _) => self.results(self.masked_op(op)?).nth(position),
            (_, Flow::Destination) => self.read(op).destination(),
            (_, Flow::Outs) => self.read(op).destinations(self.results(op).len()).get(position).copied(),
            _ => None,
        }
    }

    /// For the result of an op that only moves the elements of one tensor, that tensor.
    pub(crate) fn moved_from(&self, value: ValueId) -> Option<ValueId> {
        let op = self.defining_op(value)?;
        let moves = match self.kind(op) {
            Kind::Relayout(_) => self.op(op).id.flow() == Flow::Destination,
            Kind::Structured => {
                ["linalg.copy", "linalg.transpose", "linalg.broadcast"].contains(&self.read(op).name())
            }
            _ => false,
        };
        self.operands(op).first().copied().filter(|&source| moves && self.is_buffer(source))
    }
}
