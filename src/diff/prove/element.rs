//! The real value of one element of a large program, from only what it depends on.
//!
//! One element of a product of 600 x 600 matrices needs 600 of the 216 million multiplications.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dataflow::Dataflow;
use super::nest::{Node, NodeId};
use crate::diff::history::{Event, EventId, History, NO_EVENT};
use crate::diff::inputs::{Inputs, position};
use crate::diff::program::{Origin, Program};
use crate::diff::value::Number;
use crate::solve::{Answer, Linear, Unknown, Workspace, with_stack};

/// How many instances of ops and loads all elements together may depend on.
pub(super) const MOST_INSTANCES: usize = 1_200_000;

/// An iteration of the loops around a node.
type Iteration = SmallVec<[i64; 6]>;

pub(super) struct Evaluation<'e, 'w> {
    pub(super) flow: &'e mut Dataflow,
    /// A copy of those of the flow, which can be read while that works out sources.
    pub(super) nodes: &'e [Node],
    pub(super) space: &'e mut Workspace<'w>,
    pub(super) program: &'e Program,
    pub(super) inputs: &'e Inputs,
    /// The values of all variables. Those of the loops change as it goes.
    pub(super) point: Vec<i128>,
    pub(super) history: History,
    pub(super) known: FxHashMap<(NodeId, Iteration), (Number, EventId)>,
    pub(super) instances_left: &'e mut usize,
}

impl Evaluation<'_, '_> {
    fn numbers<T: FromIterator<i64>>(&self, formulas: &[Linear]) -> Answer<T> {
        let number =
            |formula| self.space.value(formula, &self.point)?.try_into().map_err(|_| Unknown::TooLarge);
        formulas.iter().map(number).collect()
    }

    /// The node at the present iteration of the loops around it.
    pub(super) fn value(&mut self, node: NodeId) -> Answer<(Number, EventId)> {
        self.space.spend(1)?;
        match &self.nodes[node] {
            Node::Constant(number) => Ok((Number::exact(*number), NO_EVENT)),
            Node::Poison => Ok((Number::Blank, NO_EVENT)),
            // The node does not say whether its type has 32 bits or 64, so only a number that fits both is known.
            Node::Integer(formula) => {
                let number = i32::try_from(self.space.value(formula, &self.point)?);
                Ok((number.map_or(Number::Opaque, |number| Number::exact(number.into())), NO_EVENT))
            }
            Node::Cases(cases) => {
                for (set, node) in cases {
                    if self.space.holds(set, &self.point)? {
                        return with_stack(|| self.value(*node));
                    }
                }
                Err(Unknown::Unconfirmed)
            }
            Node::Apply { operation, operands, scope, site } => {
                let loops =
                    &self.point[self.flow.nest.loop_variable(0)?..][..self.flow.nest.scopes[*scope].depth];
                let key = (node, loops.iter().map(|index| *index as i64).collect());
                if let Some(known) = self.known.get(&key) {
                    return Ok(*known);
                }
                *self.instances_left = self.instances_left.checked_sub(1).ok_or(Unknown::Budget)?;
                let operands = with_stack(|| {
                    operands.iter().map(|it| self.value(*it)).collect::<Answer<SmallVec<_>>>()
                })?;
                let numbers: SmallVec<[Number; 3]> = operands.iter().map(|(number, _)| *number).collect();
                let number = Number::compute(operation, &numbers).ok_or(Unknown::Unconfirmed)?;
                let event =
                    self.history.record(*site, Event::Computed { operation: operation.clone(), operands });
                self.known.insert(key, (number, event));
                Ok((number, event))
            }
            &Node::Read { buffer, ref at, site, .. } => {
                *self.instances_left = self.instances_left.checked_sub(1).ok_or(Unknown::Budget)?;
                let at: SmallVec<[i64; 2]> = self.numbers(at)?;
                let (number, stored) = self.read(node, buffer, &at)?;
                // The read of an output at the end of the function is no op's.
                let load = (!site.is_empty())
                    .then(|| self.history.record(site, Event::Loaded { buffer, at, stored }));
                Ok((number, load.unwrap_or(stored)))
            }
        }
    }

    fn read(&mut self, node: NodeId, buffer: usize, at: &[i64]) -> Answer<(Number, EventId)> {
        for source in self.flow.sources(self.space, node)?.iter() {
            if !self.space.holds(&source.set, &self.point)? {
                continue;
            }
            let own = &self.program.buffers[buffer];
            let Some((value, site)) = source.write else {
                let Origin::Argument(argument) = own.origin else { return Ok((Number::Opaque, NO_EVENT)) };
                let position = position(at, &self.inputs.shapes[argument]).ok_or(Unknown::Unconfirmed)?;
                return Ok((
                    Number::input(Some(self.inputs.fills[argument]), position, own.element),
                    NO_EVENT,
                ));
            };
            let mut iteration: Iteration = self.numbers(&source.loops)?;
            self.swap_loops(&mut iteration)?;
            let (number, value) = with_stack(|| self.value(value))?;
            self.swap_loops(&mut iteration)?;
            return Ok((number, self.history.record(site, Event::Stored { buffer, value })));
        }
        Err(Unknown::Unconfirmed)
    }

    fn swap_loops(&mut self, iteration: &mut Iteration) -> Answer<()> {
        for (slot, index) in self.point[self.flow.nest.loop_variable(0)?..].iter_mut().zip(iteration) {
            *index = std::mem::replace(slot, (*index).into()) as i64;
        }
        Ok(())
    }
}
