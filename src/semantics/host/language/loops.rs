//! Loops. One that defines or schedules funcs is run in full. One that only checks the pixels of an image is left after a
//! few turns, and what it changes becomes unknown.

use super::statements::Flow;
use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{Step, Term, TermKind};
use crate::text::Span;

/// Outside a generator, a loop is left if its first so many steps have not involved Halide.
const MAX_IDLE_STEPS: u64 = 3_000;

/// What is to be done before a turn of a loop.
enum Turn {
    Run,
    Finish,
    /// The number of turns that are left is not known.
    Doubt(CauseId),
}

impl<'t> HostMachine<'t> {
    pub(super) fn run_loop(
        &mut self,
        condition: &'t Term,
        advance: Option<&'t Term>,
        body: &'t Step,
        tests_first: bool,
    ) -> Flow<'t> {
        let mut is_first = true;
        // Only its own `break` ends `while (true)`, so it is never left early: an endless one has to reach the limit.
        let may_idle = matches!(condition.kind, TermKind::Bool(true) | TermKind::Int(1));
        self.turns(condition.span, may_idle, body, |machine, _| {
            let was_first = std::mem::take(&mut is_first);
            if let Some(advance) = advance.filter(|_| !was_first) {
                machine.place(advance);
            }
            match if was_first && !tests_first { Ok(true) } else { machine.condition(condition) } {
                Ok(true) => Turn::Run,
                Ok(false) => Turn::Finish,
                Err(cause) => Turn::Doubt(cause),
            }
        })
    }

    pub(super) fn run_each(
        &mut self,
        target: &'t Term,
        is_reference: bool,
        sequence: &'t Term,
        body: &'t Step,
    ) -> Flow<'t> {
        let (whole, mut position) = (self.evaluate(sequence), 0);
        let whole = self.iterable(whole, sequence.span);
        self.in_new_scope(|machine| {
            machine.turns(sequence.span, false, body, |machine, doubt| {
                let item = match (&whole, doubt) {
                    (Thing::List(list), None) => {
                        machine.lists[*list].items.get(position).map(|slot| Thing::Reference(*slot))
                    }
                    (Thing::Library(range), None) => machine.range_item(range, position),
                    (_, doubt) => {
                        let cause = doubt
                            .unwrap_or_else(|| machine.cause_of(std::slice::from_ref(&whole), sequence.span));
                        machine.absorb(cause, &whole);
                        machine.bind_target(target, Thing::Unknown(cause), false);
                        return Turn::Doubt(cause);
                    }
                };
                position += 1;
                item.map_or(Turn::Finish, |item| {
                    machine.bind_target(target, item, is_reference);
                    Turn::Run
                })
            })
        })
    }

    /// `prepare` is called before each turn, with a cause once the turns are in doubt.
    fn turns(
        &mut self,
        span: Span,
        may_idle: bool,
        body: &'t Step,
        mut prepare: impl FnMut(&mut Self, Option<CauseId>) -> Turn,
    ) -> Flow<'t> {
        let (start, outer) = (self.steps, self.frame.may_have_left.take());
        let flow = loop {
            let is_about_halide =
                self.generator.is_some() || self.last_activity.max(self.last_expression) > start;
            let is_idle = !is_about_halide && !may_idle && self.steps - start > MAX_IDLE_STEPS;
            let turn = match self.frame.may_have_left {
                Some(cause) => Turn::Doubt(cause),
                None if is_idle => {
                    Turn::Doubt(self.new_cause(span, "runs a long loop that is not followed to its end"))
                }
                None => prepare(self, None),
            };
            match turn {
                Turn::Finish => break Flow::Next,
                Turn::Run => match self.run(body) {
                    Flow::Next | Flow::Continue => {}
                    Flow::Break => break Flow::Next,
                    returned => break returned,
                },
                Turn::Doubt(cause) => {
                    // Preparing in doubt makes the loop's variable unknown, so one turn stands for all that are left.
                    self.run_in_doubt(cause, |machine| {
                        prepare(machine, Some(cause));
                        machine.run(body)
                    });
                    break Flow::Next;
                }
            }
        };
        self.frame.may_have_left = outer;
        flow
    }
}
