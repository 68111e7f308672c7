//! Branches and indices that depend on data, in a run that has to stand for all data.
//!
//! For `if x > 0 { a[1] = y }` both branches run, and `a[1]` is left as `select(x > 0, y, a[1])`. A store at an index
//! from data leaves each element `k` as `select(index == k, value, old)`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::machine::{Indices, Machine, Ran, Stop};
use super::memory::{Contents, Datum};
use crate::diff::operation::{Arithmetic, Operation};
use crate::diff::program::{Operand, Statement};
use crate::diff::scalar::Scalar;
use crate::diff::terms::{Head, NO_TERM, POISON, TermId};
use crate::diff::value::Number;
use crate::syntax::mlir_file::Sign;

/// An index from data is followed into a written buffer of at most this many elements.
const MOST_CANDIDATES: i64 = 4096;

impl<'p> Machine<'p, '_> {
    pub(super) fn depends_on_data(&self, operands: &[Operand]) -> bool {
        self.terms.is_some() && operands.iter().any(|operand| self.datum(*operand).term != NO_TERM)
    }

    fn on_indices(&mut self, function: Arithmetic, a: Datum, b: Datum) -> Ran<Datum> {
        let is_test = matches!(function, Arithmetic::Equal | Arithmetic::Less(_));
        self.compute(
            &Operation::new(function, Scalar::Index, if is_test { Scalar::BOOL } else { Scalar::Index }),
            &[a, b],
        )
    }

    /// The indices in this run. That other data keeps them within the shape becomes a need of the run.
    pub(super) fn checked_indices(&mut self, operands: &[Operand], shape: &[i64]) -> Ran<Indices> {
        let mut indices = Indices::new();
        for (operand, size) in operands.iter().zip(shape) {
            let index = self.datum(*operand);
            indices.push(self.number(index)?);
            if index.term != NO_TERM {
                let is_within =
                    self.on_indices(Arithmetic::Less(Sign::Unsigned), index, Datum::constant(*size))?;
                self.state.needs.insert((self.guard, is_within.term));
            }
        }
        Ok(indices)
    }

    /// The row-major position of the indices and the number of elements, if those are few enough to list.
    fn candidates(&mut self, storage: usize, operands: &[Operand]) -> Ran<Option<(Datum, i64)>> {
        let shape = self.state.storages[storage].shape.clone();
        let count = shape.iter().fold(1_i64, |all, size| all.saturating_mul(*size));
        // Which iterations of a parallel loop race would depend on the data.
        if count > MOST_CANDIDATES || !self.parallel.is_empty() {
            self.state.is_particular.get_or_insert(self.site);
            return Ok(None);
        }
        self.spend(4 * count.unsigned_abs())?;
        let mut position = Datum::constant(0);
        for (operand, size) in operands.iter().zip(shape) {
            let row = self.on_indices(Arithmetic::Mul, position, Datum::constant(size))?;
            position = self.on_indices(Arithmetic::Add, row, self.datum(*operand))?;
        }
        Ok(Some((position, count)))
    }

    /// The term of a load at indices from data.
    pub(super) fn gathered(&mut self, storage: usize, operands: &[Operand]) -> Ran<Option<TermId>> {
        let own = &self.state.storages[storage];
        let is_constant = own.written.is_empty()
            && (self.parallel.is_empty() || !self.program.buffers[own.buffer].may_change);
        let (head, parts) = match own.contents {
            Contents::Input(input, _) if is_constant => {
                (Head::Gathered(input), operands.iter().map(|operand| self.datum(*operand)).collect_vec())
            }
            _ => {
                let Some((position, count)) = self.candidates(storage, operands)? else { return Ok(None) };
                (
                    Head::Picked,
                    std::iter::once(position).chain((0..count).map(|at| self.element(storage, at))).collect(),
                )
            }
        };
        Ok(self.terms.as_deref_mut().map(|terms| {
            let parts = parts.into_iter().map(|part| Machine::term(terms, part)).collect_vec();
            terms.intern(head, &parts)
        }))
    }

    /// Stores at indices from data; false if that is left to the caller, as for any other indices.
    pub(super) fn scattered(&mut self, storage: usize, operands: &[Operand], value: Datum) -> Ran<bool> {
        let Some((position, count)) = self.candidates(storage, operands)? else { return Ok(false) };
        for at in 0..count {
            let is_hit = self.on_indices(Arithmetic::Equal, position, Datum::constant(at))?;
            let old = self.element(storage, at);
            self.write_either(storage, at, [is_hit, value, old])?;
        }
        Ok(true)
    }

    fn write_either(&mut self, storage: usize, position: i64, operands: [Datum; 3]) -> Ran<()> {
        let element = self.program.buffers[self.state.storages[storage].buffer].element;
        let merged = self.compute(&Operation::new(Arithmetic::Select, element, element), &operands)?;
        self.write(storage, position, merged);
        Ok(())
    }

    /// Runs each branch from the present state, and merges what they write.
    pub(super) fn run_both(&mut self, condition: Datum, branches: [&'p [Statement]; 2]) -> Ran<()> {
        let (outer, start, storages, site) =
            (self.guard, self.journal.len(), self.state.storages.len(), self.site);
        if condition.number.is_poison() {
            return self.number(condition).map(drop);
        }
        let logic = |function| Operation::new(function, Scalar::BOOL, Scalar::BOOL);
        let opposite = self.compute(&logic(Arithmetic::Xor), &[condition, Datum::constant(-1)])?;
        let mut outcomes: FxHashMap<(usize, i64), [Option<Datum>; 2]> = FxHashMap::default();
        for (which, taken) in [condition, opposite].into_iter().enumerate() {
            let around =
                outer.map_or(Datum::constant(-1), |term| Datum { term, number: Number::Opaque, ..taken });
            self.guard = Some(self.compute(&logic(Arithmetic::And), &[around, taken])?.term.max(POISON));
            // A fault in a branch says nothing of this run's data, which may take the other one.
            self.run(branches[which]).map_err(|stop| match *stop {
                Stop::Fault(_) => Box::new(Stop::Opaque(site)),
                _ => stop,
            })?;
            for (storage, position, old) in self.journal.split_off(start).into_iter().rev() {
                let written = &mut self.state.storages[storage].written;
                let new = match old {
                    Some(old) => written.insert(position, old),
                    None => written.remove(&position),
                };
                let outcome = &mut outcomes.entry((storage, position)).or_default()[which];
                *outcome = outcome.or(new);
            }
        }
        self.guard = outer;
        let outcomes = outcomes.into_iter().filter(|((storage, _), _)| *storage < storages);
        for ((storage, position), [then, otherwise]) in outcomes.sorted_by_key(|(place, _)| *place) {
            let old = self.element(storage, position);
            self.write_either(storage, position, [condition, then.unwrap_or(old), otherwise.unwrap_or(old)])?;
        }
        Ok(())
    }
}
