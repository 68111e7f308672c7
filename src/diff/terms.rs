//! Symbolic data. A term says how a number is computed from the inputs, and equal terms have one id.
//!
//! After `c[0] = a[0] * b[0] + c[0]`, the element holds the term `add(mul(a[0], b[0]), c[0])`. If the other side
//! leaves the same id there, the two agree for all data. Terms are found by hash and confirmed by comparison.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::operation::{Arithmetic, Operation};
use super::program::Origin;

/// A term's operands have lower ids than it has.
pub(super) type TermId = u32;
pub(super) type TermIds = SmallVec<[TermId; 4]>;

/// In place of a term, for a number that depends on no input. Loop indices then cost no terms.
pub(super) const NO_TERM: TermId = 0;
/// Uninitialized for all data.
pub(super) const POISON: TermId = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Head {
    Reserved(TermId),
    Constant(i64),
    /// An input's element at a row-major position.
    Input(InputId, i64),
    /// An input's element at the indices that the operands give.
    Gathered(InputId),
    /// The first operand is the position, among the others, of the one that it stands for.
    Picked,
    Apply(OperationId),
    /// A sum whose operands are pairs: a term, and the constant that it is multiplied by.
    Sum(OperationId),
}

pub(super) type InputId = u32;
pub(super) type OperationId = u32;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub(super) head: Head,
    pub(super) operands: TermIds,
}

/// Gives equal things one number.
struct Interner<T> {
    all: Vec<T>,
    ids: HashTable<u32>,
}

impl<T: std::hash::Hash + Eq + Clone> Interner<T> {
    fn new() -> Interner<T> {
        Interner { all: Vec::new(), ids: HashTable::new() }
    }

    fn id(&mut self, thing: &T) -> u32 {
        let (all, hash) = (&mut self.all, FxBuildHasher.hash_one(thing));
        if let Some(id) = self.ids.find(hash, |id| all[*id as usize] == *thing) {
            return *id;
        }
        all.push(thing.clone());
        *self
            .ids
            .insert_unique(hash, all.len() as u32 - 1, |id| FxBuildHasher.hash_one(&all[*id as usize]))
            .get()
    }
}

pub(super) struct TermTable {
    terms: Interner<Term>,
    operations: Interner<Operation>,
    inputs: Interner<Origin>,
}

impl TermTable {
    pub(super) fn new() -> TermTable {
        let mut table =
            TermTable { terms: Interner::new(), operations: Interner::new(), inputs: Interner::new() };
        for id in [NO_TERM, POISON] {
            table.intern(Head::Reserved(id), &[]);
        }
        table
    }

    pub(super) fn len(&self) -> usize {
        self.terms.all.len()
    }

    pub(super) fn get(&self, id: TermId) -> &Term {
        &self.terms.all[id as usize]
    }

    pub(super) fn operation(&self, id: OperationId) -> &Operation {
        &self.operations.all[id as usize]
    }

    pub(super) fn operation_id(&mut self, operation: &Operation) -> OperationId {
        self.operations.id(operation)
    }

    pub(super) fn input_id(&mut self, origin: &Origin) -> InputId {
        self.inputs.id(origin)
    }

    pub(super) fn intern(&mut self, head: Head, operands: &[TermId]) -> TermId {
        self.terms.id(&Term { head, operands: operands.into() })
    }

    pub(super) fn constant(&mut self, number: i64) -> TermId {
        self.intern(Head::Constant(number), &[])
    }

    pub(super) fn as_constant(&self, id: TermId) -> Option<i64> {
        if let Head::Constant(number) = self.get(id).head { Some(number) } else { None }
    }

    fn as_applied(&self, id: TermId) -> Option<(Arithmetic, &[TermId])> {
        let Term { head: Head::Apply(operation), operands } = self.get(id) else { return None };
        Some((self.operation(*operation).function, operands))
    }

    /// Uses only identities that hold for all numbers, bit for bit.
    pub(super) fn apply(&mut self, operation: &Operation, mut operands: TermIds) -> TermId {
        if let (Arithmetic::Select, &[condition, a, b]) = (operation.function, &operands[..]) {
            match self.as_constant(condition) {
                _ if condition == POISON => return POISON,
                Some(number) => return if number != 0 { a } else { b },
                None if a == b => return a,
                None => {}
            }
            match self.as_applied(condition) {
                Some((Arithmetic::Xor, &[opposite, all])) if self.as_constant(all) == Some(-1) => {
                    return self.apply(operation, [opposite, b, a][..].into());
                }
                // `if x < y { x } else { y }` is `min(x, y)`.
                Some((Arithmetic::Less(sign), &[x, y])) if [x, y] == [a, b] || [x, y] == [b, a] => {
                    let function = if x == a { Arithmetic::Min(sign) } else { Arithmetic::Max(sign) };
                    return self.apply(&Operation { function, ..operation.clone() }, [x, y][..].into());
                }
                _ => {}
            }
        } else if operands.contains(&POISON) {
            return POISON;
        }
        if operation.is_commutative() {
            operands.sort_unstable_by_key(|id| (self.as_constant(*id).is_some(), *id));
        }
        if let [a, b] = operands[..] {
            match self.as_constant(b) {
                Some(constant) if operation.is_neutral(constant) => return a,
                Some(constant) if operation.is_absorbing(constant) => return b,
                _ => {}
            }
        }
        let head = Head::Apply(self.operations.id(operation));
        self.terms.id(&Term { head, operands })
    }
}
