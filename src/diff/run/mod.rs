//! Runs both programs on the same inputs, and compares what they leave.

mod machine;
mod memory;
mod on_data;

use itertools::Itertools;

pub(super) use self::machine::Stop;
use self::machine::{Machine, State};
use super::history::{History, parting};
use super::inputs::{Inputs, element_at};
use super::outcome::{AFTER, BEFORE, Fault, FaultKind, Obstacle, Symptom, WrongElement};
use super::pair::ProgramPair;
use super::program::{BufferId, Origin, element_name};
use super::reorder::Reordering;
use super::terms::{POISON, TermId, TermTable};
use super::value::Number;
use crate::solve::Cancel;

/// What is kept beside each number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeping {
    Nothing,
    /// To prove that the two agree for all data, at these sizes.
    Terms,
    /// To explain a difference.
    History,
}

pub(super) enum Trial {
    /// The terms agree, so the two do for all data.
    Proved {
        is_rounded_otherwise: bool,
    },
    /// No difference showed. With terms, the obstacle says why that proves nothing.
    Agreed(Option<Obstacle>),
    Differs(Box<Symptom>),
    /// BEFORE is undefined on these inputs.
    Undefined(Fault),
    Unfinished(usize, Stop),
}

/// Runs within a number of steps that all its trials share.
pub(super) struct Runner<'a, 'p> {
    pub(super) pair: &'a ProgramPair<'p>,
    pub(super) cancel: &'a Cancel,
    pub(super) steps_left: u64,
}

impl<'p> Runner<'_, 'p> {
    fn run(
        &mut self,
        side: usize,
        inputs: &Inputs,
        keeping: Keeping,
        terms: Option<&mut TermTable>,
        steps: u64,
    ) -> Result<State, Trial> {
        let (program, steps) = (self.pair.sides[side], steps.min(self.steps_left));
        let mut machine = Machine::new(program, inputs, terms, steps, self.cancel);
        machine.state.history = (keeping == Keeping::History).then(History::default);
        let ran = machine.run(&program.body);
        self.steps_left -= steps - machine.steps_left;
        let breach = machine.state.breach.clone().filter(|_| side == BEFORE);
        match (breach, ran.map_err(|stop| *stop)) {
            (Some(fault), _) => Err(Trial::Undefined(fault)),
            (None, Ok(())) => Ok(machine.state),
            (None, Err(Stop::Fault(fault))) if side == BEFORE => Err(Trial::Undefined(fault)),
            (None, Err(Stop::Fault(fault))) => Err(Trial::Differs(Box::new(Symptom::Fault(fault)))),
            (None, Err(stop)) => Err(Trial::Unfinished(side, stop)),
        }
    }

    /// Each side may take `steps`.
    pub(super) fn trial(&mut self, inputs: &Inputs, keeping: Keeping, steps: u64) -> Trial {
        let mut terms = (keeping == Keeping::Terms).then(TermTable::new);
        let mut both = || {
            let before = self.run(BEFORE, inputs, keeping, terms.as_mut(), steps)?;
            self.check_initialized(&before)?;
            Ok([before, self.run(AFTER, inputs, keeping, terms.as_mut(), steps)?])
        };
        match both() {
            Ok(states) => self.compare(&states, terms).unwrap_or_else(Trial::Differs),
            Err(ended) => ended,
        }
    }

    /// A result may have elements that were never written. Any other trace of uninitialized memory is a fault.
    fn check_initialized(&self, state: &State) -> Result<(), Trial> {
        for &[id, _] in &self.pair.outputs {
            let buffer = &self.pair.sides[BEFORE].buffers[id];
            let Some(storage) = state.slots[id].map(|storage| &state.storages[storage]) else { continue };
            let is_fault = |number: Number| {
                number == Number::Spoilt || (number.is_poison() && buffer.origin != Origin::Local)
            };
            let spoilt = storage.written.iter().filter(|(_, datum)| is_fault(datum.number));
            if let Some(position) = spoilt.map(|(position, _)| *position).min() {
                let element = Some((buffer.name.clone(), element_at(position, &storage.shape)));
                return Err(Trial::Undefined(Fault {
                    site: Default::default(),
                    kind: FaultKind::Uninitialized(element),
                }));
            }
        }
        Ok(())
    }

    fn compare(&self, states: &[State; 2], mut terms: Option<TermTable>) -> Result<Trial, Box<Symptom>> {
        let mut unequal: Vec<(BufferId, Vec<i64>, [TermId; 2])> = Vec::new();
        for &buffers in &self.pair.outputs {
            let [Some(old), Some(new)] = [BEFORE, AFTER].map(|side| states[side].slots[buffers[side]]) else {
                return Ok(Trial::Agreed(Some(Obstacle::new("a function ends without returning"))));
            };
            let ids = [old, new];
            let [old, new] = [BEFORE, AFTER].map(|side| &states[side].storages[ids[side]]);
            if new.is_freed && !old.is_freed {
                return Ok(Trial::Agreed(Some(Obstacle::new("AFTER frees a buffer of its caller"))));
            }
            if old.shape != new.shape {
                return Err(Box::new(Symptom::Shape {
                    buffers,
                    shapes: [old.shape.clone(), new.shape.clone()],
                }));
            }
            let element = self.pair.sides[BEFORE].buffers[buffers[BEFORE]].element;
            for &position in old.written.keys().chain(new.written.keys()).sorted_unstable().dedup() {
                let data = [BEFORE, AFTER].map(|side| {
                    states[side].element(self.pair.sides[side], terms.as_mut(), ids[side], position)
                });
                let [a, b] = data.map(|datum| datum.number);
                if a.differs_from(b, element) || (!a.is_poison() && b.is_poison()) {
                    let ends = data.map(|datum| (datum.number, datum.event));
                    let histories = states.each_ref().map(|state| state.history.as_ref());
                    let wrong =
                        wrong_element(self.pair, buffers, element_at(position, &old.shape), ends, histories);
                    return Err(Box::new(Symptom::Element(wrong)));
                }
                if let Some(terms) = &mut terms {
                    let [a, b] = data.map(|datum| Machine::term(terms, datum));
                    unequal.extend(
                        (a != b && a != POISON)
                            .then(|| (buffers[BEFORE], element_at(position, &old.shape), [a, b])),
                    );
                }
            }
        }
        let Some(mut terms) = terms else { return Ok(Trial::Agreed(None)) };
        if let Some(obstacle) = self.obstacle(states) {
            return Ok(Trial::Agreed(Some(obstacle)));
        }
        for is_rounded_otherwise in [false, true] {
            let mut reordering = Reordering::new(&mut terms, is_rounded_otherwise);
            let agreed = unequal.iter().take_while(|(_, _, [a, b])| reordering.are_equal(*a, *b)).count();
            unequal.drain(..agreed);
            if unequal.is_empty() {
                return Ok(Trial::Proved { is_rounded_otherwise });
            }
        }
        let element = unequal
            .first()
            .map(|(buffer, at, _)| element_name(&self.pair.sides[BEFORE].buffers[*buffer].name, at));
        let what = format!("the two compute `{}` by different formulas", element.unwrap_or_default());
        Ok(Trial::Agreed(Some(Obstacle::new(what))))
    }

    /// Why equal terms would not show that AFTER is right for all data.
    fn obstacle(&self, states: &[State; 2]) -> Option<Obstacle> {
        let particular = (0..).zip(states).find_map(|(side, state)| Some((side, state.is_particular?)));
        if let Some((side, site)) = particular {
            return Some(Obstacle::at(side, site, "the path through the function depends on data"));
        }
        if let Some(breach) = &states[AFTER].breach {
            return Some(Obstacle::at(
                AFTER,
                breach.site,
                "an op's conditions on its sizes or divisors do not hold",
            ));
        }
        let [old, new] = states.each_ref().map(|state| &state.needs);
        let is_new = |need: &(_, TermId)| !old.contains(need) && !old.contains(&(None, need.1));
        new.iter()
            .any(is_new)
            .then(|| Obstacle::new("AFTER divides by data, or indexes with it, where BEFORE does not"))
    }
}

/// `ends` holds each side's number, and the event that stored it.
pub(super) fn wrong_element(
    pair: &ProgramPair,
    buffers: [BufferId; 2],
    at: Vec<i64>,
    ends: [(Number, super::history::EventId); 2],
    histories: [Option<&History>; 2],
) -> WrongElement {
    let last_stores = [BEFORE, AFTER].map(|side| histories[side]?.last_store(pair.sides[side], ends[side].1));
    let element = pair.sides[BEFORE].buffers[buffers[BEFORE]].element;
    let parting = histories[BEFORE]
        .zip(histories[AFTER])
        .and_then(|(old, new)| parting([(pair.sides[BEFORE], old), (pair.sides[AFTER], new)], ends, element));
    WrongElement { buffers, at, numbers: ends.map(|(number, _)| number.known()), last_stores, parting }
}
