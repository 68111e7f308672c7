//! Runs one program on real inputs. Beside each number it can keep a term, or the history of how it came to be.

use std::ops::Range;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::memory::{Contents, Datum, Storage};
use crate::diff::history::{Event, EventId, History, NO_EVENT};
use crate::diff::inputs::{Inputs, position};
use crate::diff::operation::Operation;
use crate::diff::outcome::{Fault, FaultKind};
use crate::diff::program::*;
use crate::diff::terms::{Head, NO_TERM, POISON, TermId, TermTable};
use crate::diff::value::Number;
use crate::solve::Cancel;
use crate::text::Span;

/// With their tables, these take about 600 MB at most.
const MOST_ELEMENTS: usize = 2_500_000;
const MOST_TERMS: usize = 4_000_000;
/// The limits on memory, and whether the run is still wanted, are looked at after this many steps.
const STEPS_BETWEEN_CHECKS: u64 = 1 << 14;

/// Why a run ended early.
#[derive(Debug)]
pub(in crate::diff) enum Stop {
    Fault(Fault),
    /// A number that we do not know steers the program.
    Opaque(Span),
    Limit,
}

pub(super) type Ran<T> = Result<T, Box<Stop>>;
pub(super) type Indices = SmallVec<[i64; 4]>;

pub(super) struct Machine<'p, 'r> {
    pub(super) program: &'p Program,
    /// `None` in a run of numbers alone.
    pub(super) terms: Option<&'r mut TermTable>,
    pub(super) state: State,
    registers: Vec<Datum>,
    inputs: &'r Inputs,
    cancel: &'r Cancel,
    pub(super) steps_left: u64,
    /// For each open parallel loop, the times of its earlier iterations.
    pub(super) parallel: Vec<Range<u64>>,
    pub(super) clock: u64,
    /// The condition under which the present statement runs, where that depends on data.
    pub(super) guard: Option<TermId>,
    /// While there is a guard, each element that was written, with what it held before.
    pub(super) journal: Vec<(usize, i64, Option<Datum>)>,
    pub(super) site: Span,
    has_bound: bool,
}

/// What a run leaves.
#[derive(Default)]
pub(super) struct State {
    pub(super) storages: Vec<Storage>,
    /// For each buffer, the position of its storage.
    pub(super) slots: Vec<Option<usize>>,
    pub(super) history: Option<History>,
    /// Why its terms do not stand for all data: the run took a path that other data would not take.
    pub(super) is_particular: Option<Span>,
    /// A rule that it broke, though real hardware would go on.
    pub(super) breach: Option<Fault>,
    /// What has to be true of the data, each under its guard, for the run to be defined: say, a divisor is not 0.
    pub(super) needs: FxHashSet<(Option<TermId>, TermId)>,
}

impl<'p, 'r> Machine<'p, 'r> {
    pub(super) fn new(
        program: &'p Program,
        inputs: &'r Inputs,
        mut terms: Option<&'r mut TermTable>,
        steps: u64,
        cancel: &'r Cancel,
    ) -> Machine<'p, 'r> {
        let mut state = State { slots: vec![None; program.buffers.len()], ..State::default() };
        for (id, buffer) in program.buffers.iter().enumerate() {
            let (shape, fill) = match &buffer.origin {
                Origin::Argument(position) => (&inputs.shapes[*position], Some(inputs.fills[*position])),
                Origin::Named(_, shape) => (shape, None),
                Origin::Local => continue,
            };
            let input = terms.as_mut().map_or(0, |terms| terms.input_id(&buffer.origin));
            state.slots[id] = Some(state.storages.len());
            state.storages.push(Storage::new(id, shape.clone(), Contents::Input(input, fill)));
        }
        Machine {
            program,
            terms,
            state,
            registers: vec![Datum::BLANK; program.registers],
            inputs,
            cancel,
            steps_left: steps,
            parallel: Vec::new(),
            clock: 0,
            guard: None,
            journal: Vec::new(),
            site: Span::default(),
            has_bound: false,
        }
    }

    pub(super) fn fault(&self, kind: FaultKind) -> Box<Stop> {
        Box::new(Stop::Fault(Fault { site: self.site, kind }))
    }

    pub(super) fn spend(&mut self, steps: u64) -> Ran<()> {
        let before = self.steps_left;
        self.steps_left = before.checked_sub(steps).ok_or_else(|| Box::new(Stop::Limit))?;
        if before / STEPS_BETWEEN_CHECKS != self.steps_left / STEPS_BETWEEN_CHECKS {
            let storages = &self.state.storages;
            let is_large = storages.iter().map(|storage| 4 + storage.footprint()).sum::<usize>()
                > MOST_ELEMENTS
                || self.terms.as_ref().is_some_and(|terms| terms.len() > MOST_TERMS);
            self.steps_left = self.steps_left.saturating_sub(storages.len() as u64);
            if is_large || self.cancel.is_cancelled() {
                return Err(Box::new(Stop::Limit));
            }
        }
        Ok(())
    }

    pub(super) fn datum(&self, operand: Operand) -> Datum {
        match operand {
            Operand::Register(register) => self.registers[register],
            Operand::Constant(number) => Datum::constant(number),
            Operand::Poison => Datum::BLANK,
        }
    }

    pub(super) fn term(terms: &mut TermTable, datum: Datum) -> TermId {
        match (datum.term, datum.number.known()) {
            (NO_TERM, Some(number)) => terms.constant(number),
            (term, _) => term,
        }
    }

    /// The number in this run, whatever other data would give.
    pub(super) fn number(&self, datum: Datum) -> Ran<i64> {
        match datum.number {
            Number::Known { number, .. } => Ok(number),
            Number::Opaque => Err(Box::new(Stop::Opaque(self.site))),
            Number::Blank | Number::Spoilt => Err(self.fault(FaultKind::Uninitialized(None))),
        }
    }

    /// A number that decides the path.
    fn steer(&mut self, operand: Operand) -> Ran<i64> {
        let datum = self.datum(operand);
        if datum.term != NO_TERM {
            self.state.is_particular.get_or_insert(self.site);
        }
        self.number(datum)
    }

    fn steer_all(&mut self, operands: &[Operand]) -> Ran<Indices> {
        operands.iter().map(|operand| self.steer(*operand)).collect()
    }

    fn record(&mut self, event: impl FnOnce() -> Event) -> EventId {
        self.state.history.as_mut().map_or(NO_EVENT, |history| history.record(self.site, event()))
    }

    pub(super) fn run(&mut self, body: &'p [Statement]) -> Ran<()> {
        self.spend(1 + body.len() as u64)?;
        for statement in body {
            self.site = statement.site;
            match &statement.action {
                Action::Compute { to, operation, operands } => {
                    let operands: SmallVec<[Datum; 3]> = operands.iter().map(|it| self.datum(*it)).collect();
                    let mut result = self.compute(operation, &operands)?;
                    if operands.iter().any(|operand| operand.event != NO_EVENT) {
                        let operands = || operands.iter().map(|it| (it.number, it.event)).collect();
                        result.event = self.record(|| Event::Computed {
                            operation: operation.clone(),
                            operands: operands(),
                        });
                    }
                    self.registers[*to] = result;
                }
                Action::Size { to, argument, dim } => {
                    self.registers[*to] = Datum::constant(self.inputs.shapes[*argument][*dim]);
                }
                Action::Load { to, buffer, at } => self.registers[*to] = self.load(*buffer, at)?,
                Action::Store { value, buffer, at } => self.store(self.datum(*value), *buffer, at)?,
                Action::Allocate { buffer, sizes } => self.allocate(*buffer, sizes)?,
                Action::Free(buffer) => {
                    let storage = self.storage(*buffer)?;
                    self.state.storages[storage].is_freed = true;
                    self.state.is_particular = self.state.is_particular.or(self.guard.map(|_| self.site));
                }
                Action::Require(requirement) => self.require(requirement)?,
                Action::Loop { variable, lower, upper, step, is_parallel, body } => {
                    let bounds = [self.steer(*lower)?, self.steer(*upper)?, self.steer(*step)?];
                    self.repeat(*variable, bounds, *is_parallel, body)?;
                }
                Action::If { condition, then, otherwise } => match self.datum(*condition) {
                    datum if datum.term > POISON => self.run_both(datum, [then, otherwise])?,
                    datum => self.run(if self.number(datum)? != 0 { then } else { otherwise })?,
                },
                Action::Graph(blocks) => {
                    let mut next = 0;
                    while let Some(block) = usize::try_from(next).ok().and_then(|next| blocks.get(next)) {
                        self.run(&block.body)?;
                        self.site = block.site;
                        next = self.steer(block.next)?;
                    }
                }
                Action::Bind(pairs) => {
                    let bound: Vec<_> =
                        pairs.iter().map(|(to, from)| (*to, self.state.slots[*from])).collect();
                    bound.into_iter().for_each(|(to, storage)| self.state.slots[to] = storage);
                    self.state.is_particular = self.state.is_particular.or(self.guard.map(|_| self.site));
                    self.has_bound = true;
                }
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        variable: Register,
        bounds: [i64; 3],
        is_parallel: bool,
        body: &'p [Statement],
    ) -> Ran<()> {
        let [lower, upper, step] = bounds;
        let step = usize::try_from(step).ok().filter(|step| *step > 0);
        let step = step.ok_or_else(|| self.fault(FaultKind::Other("has a step that is not positive")))?;
        let (start, depth) = (self.clock + 1, self.parallel.len());
        for index in (lower..upper).step_by(step) {
            self.clock += 1;
            if is_parallel {
                self.parallel.truncate(depth);
                self.parallel.push(start..self.clock);
            }
            self.registers[variable] = Datum::constant(index);
            self.run(body)?;
        }
        self.parallel.truncate(depth);
        Ok(())
    }

    pub(super) fn compute(&mut self, operation: &Operation, operands: &[Datum]) -> Ran<Datum> {
        let numbers: SmallVec<[Number; 3]> = operands.iter().map(|operand| operand.number).collect();
        let number = Number::compute(operation, &numbers);
        let number = number
            .ok_or_else(|| self.fault(FaultKind::Other("divides by zero, or overflows in a division")))?;
        let is_constant = number.known().is_some() && operands.iter().all(|operand| operand.term == NO_TERM);
        let Some(terms) = self.terms.as_deref_mut().filter(|_| !is_constant) else {
            return Ok(Datum { number, term: NO_TERM, event: NO_EVENT });
        };
        let term = operands.iter().map(|operand| Machine::term(terms, *operand)).collect();
        let term = terms.apply(operation, term);
        if operation.is_integer_division()
            && operands
                .last()
                .is_some_and(|divisor| divisor.term != NO_TERM || divisor.number.known() == Some(-1))
        {
            self.state.needs.insert((self.guard, term));
        }
        let is_constant = terms.as_constant(term).is_some() && number.known().is_some();
        Ok(Datum { number, term: if is_constant { NO_TERM } else { term }, event: NO_EVENT })
    }

    fn require(&mut self, requirement: &Requirement) -> Ran<()> {
        let breach = match requirement {
            Requirement::InView { name, at, sizes } => {
                let shape = self.steer_all(sizes)?;
                let at = self.checked_indices(at, &shape)?;
                if at.iter().zip(&shape).all(|(index, size)| (0..*size).contains(index)) {
                    return Ok(());
                }
                let (name, at, shape) = (name.to_string(), at.to_vec(), shape.to_vec());
                return Err(self.fault(FaultKind::OutOfBounds { name, argument: None, at, shape }));
            }
            Requirement::Assertion(condition) if self.steer(*condition)? == 0 => {
                return Err(self.fault(FaultKind::Other("fails its assertion")));
            }
            Requirement::Assertion(_) => None,
            Requirement::SameSize(a, b) => {
                let (a, b) = (self.steer(*a)?, self.steer(*b)?);
                (a != b).then_some(FaultKind::SizesDiffer(a, b))
            }
            Requirement::Positive(divisor) => {
                (self.steer(*divisor)? <= 0).then_some(FaultKind::Other("has a divisor that is not positive"))
            }
        };
        if self.state.breach.is_none() {
            self.state.breach = breach.map(|kind| Fault { site: self.site, kind });
        }
        Ok(())
    }

    fn allocate(&mut self, buffer: BufferId, sizes: &[Operand]) -> Ran<()> {
        let shape = self.steer_all(sizes)?.to_vec();
        if shape.iter().any(|size| *size < 0) {
            return Err(self.fault(FaultKind::Other("allocates a negative size")));
        }
        shape
            .iter()
            .try_fold(1_i64, |all, size| all.checked_mul(*size))
            .ok_or_else(|| Box::new(Stop::Limit))?;
        let storage = Storage::new(buffer, shape, Contents::Blank);
        // The last iteration's storage is dead, unless another buffer was bound to it or the journal names it.
        match self.state.slots[buffer].filter(|_| !self.has_bound && self.guard.is_none()) {
            Some(old) => self.state.storages[old] = storage,
            None => {
                self.state.slots[buffer] = Some(self.state.storages.len());
                self.state.storages.push(storage);
            }
        }
        Ok(())
    }

    fn storage(&self, buffer: BufferId) -> Ran<usize> {
        let live = self.state.slots[buffer].filter(|storage| !self.state.storages[*storage].is_freed);
        live.ok_or_else(|| self.fault(FaultKind::Freed { name: self.program.buffers[buffer].name.clone() }))
    }

    /// The storage and the position of an element, after the checks of bounds and races.
    fn locate(&mut self, buffer: BufferId, at: &[Operand], is_write: bool) -> Ran<(usize, i64, Indices)> {
        let id = self.storage(buffer)?;
        let shape: Indices = self.state.storages[id].shape[..].into();
        let at = self.checked_indices(at, &shape)?;
        let own = &self.program.buffers[self.state.storages[id].buffer];
        let Some(position) = position(&at, &shape) else {
            let argument = if let Origin::Argument(position) = own.origin { Some(position) } else { None };
            let (name, at, shape) = (own.name.clone(), at.to_vec(), shape.to_vec());
            return Err(self.fault(FaultKind::OutOfBounds { name, argument, at, shape }));
        };
        if !self.parallel.is_empty()
            && own.purpose != Purpose::Reduction
            && let Some(other) =
                self.state.storages[id].touch(position, is_write, (self.clock, self.site), &self.parallel)
        {
            return Err(self.fault(FaultKind::Race { name: own.name.clone(), at: at.to_vec(), other }));
        }
        Ok((id, position, at))
    }

    pub(super) fn element(&mut self, storage: usize, position: i64) -> Datum {
        self.state.element(self.program, self.terms.as_deref_mut(), storage, position)
    }

    pub(super) fn write(&mut self, storage: usize, position: i64, datum: Datum) {
        let old = self.state.storages[storage].written.insert(position, datum);
        if self.guard.is_some() {
            self.journal.push((storage, position, old));
        }
    }

    fn load(&mut self, buffer: BufferId, operands: &[Operand]) -> Ran<Datum> {
        let (storage, position, at) = self.locate(buffer, operands, false)?;
        let mut datum = self.element(storage, position);
        if self.depends_on_data(operands) {
            datum.term = self.gathered(storage, operands)?.unwrap_or(datum.term);
        }
        let (buffer, stored) = (self.state.storages[storage].buffer, datum.event);
        if stored != NO_EVENT || self.program.buffers[buffer].purpose == Purpose::Written {
            datum.event = self.record(|| Event::Loaded { buffer, at: at[..].into(), stored });
        }
        Ok(datum)
    }

    fn store(&mut self, mut datum: Datum, buffer: BufferId, operands: &[Operand]) -> Ran<()> {
        let (storage, position, _) = self.locate(buffer, operands, true)?;
        let value = datum.event;
        datum.event = self.record(|| Event::Stored { buffer, value });
        if !(self.depends_on_data(operands) && self.scattered(storage, operands, datum)?) {
            self.write(storage, position, datum);
        }
        Ok(())
    }
}

impl State {
    pub(super) fn element(
        &self,
        program: &Program,
        terms: Option<&mut TermTable>,
        storage: usize,
        position: i64,
    ) -> Datum {
        let storage = &self.storages[storage];
        match (storage.written.get(&position), storage.contents) {
            (Some(datum), _) => *datum,
            (None, Contents::Blank) => Datum::BLANK,
            (None, Contents::Input(input, fill)) => {
                let number = Number::input(fill, position, program.buffers[storage.buffer].element);
                let term = terms.map_or(NO_TERM, |terms| terms.intern(Head::Input(input, position), &[]));
                Datum { number, term, event: NO_EVENT }
            }
        }
    }
}
