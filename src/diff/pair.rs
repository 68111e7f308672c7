//! Two programs with matching signatures, and what a caller can see of them.

use itertools::Itertools;

use super::outcome::{AFTER, BEFORE};
use super::program::{BufferId, Origin, Passing, Program};
use super::slice::{Steered, Steering};

pub(super) struct ProgramPair<'p> {
    pub(super) sides: [&'p Program; 2],
    /// The buffers whose last contents are compared: memref arguments, globals and results.
    pub(super) outputs: Vec<[BufferId; 2]>,
    /// For each argument, whether its integers decide sizes or indices, or it is one integer that decides a branch.
    pub(super) steers: Vec<bool>,
    pub(super) steering: [Steering; 2],
}

impl<'p> ProgramPair<'p> {
    /// The error says how the signatures differ.
    pub(super) fn new(sides: [&'p Program; 2]) -> Result<ProgramPair<'p>, String> {
        let [before, after] = sides;
        let counts = [
            ("arguments", sides.map(|it| it.arguments.len())),
            ("results", sides.map(|it| it.results.len())),
        ];
        if let Some((what, [old, new])) = counts.into_iter().find(|(_, [old, new])| old != new) {
            return Err(format!("the number of {what} is {old} before and {new} after"));
        }
        let kind = |side: usize, buffer: BufferId| {
            let buffer = &sides[side].buffers[buffer];
            (buffer.element, buffer.rank)
        };
        let mut outputs = Vec::new();
        for (old, new) in before.arguments.iter().zip(&after.arguments) {
            let steps = old.steps.iter().zip(&new.steps).filter(|_| old.passing == Passing::Memref);
            let takes_all =
                old.sizes.iter().zip(&new.sizes).chain(steps).all(|(old, new)| new.is_none() || old == new);
            let passes_alike =
                old.passing == new.passing || (old.passing, new.passing) == (Passing::Value, Passing::Memref);
            if kind(BEFORE, old.buffer) != kind(AFTER, new.buffer)
                || old.element_name != new.element_name
                || !takes_all
                || !passes_alike
            {
                return Err(format!("`{}` has another type after", before.buffers[old.buffer].name));
            }
            outputs.extend((old.passing == Passing::Memref).then_some([old.buffer, new.buffer]));
        }
        let named = |side: usize| {
            let buffers = sides[side].buffers.iter().enumerate();
            buffers
                .filter(|(_, buffer)| matches!(buffer.origin, Origin::Named(..)))
                .map(|(id, it)| (id, &it.origin))
        };
        let shared =
            named(BEFORE).cartesian_product(named(AFTER).collect_vec()).filter(|(old, new)| old.1 == new.1);
        outputs.extend(shared.map(|(old, new)| [old.0, new.0]));
        for (&old, &new) in before.results.iter().zip(&after.results) {
            if kind(BEFORE, old) != kind(AFTER, new) {
                return Err(format!("`{}` has another type after", before.buffers[old].name));
            }
            outputs.push([old, new]);
        }
        let sizing = sides.map(|program| Steering::of(program, Steered::Sizes));
        let steering = sides.map(|program| Steering::of(program, Steered::SizesAndBranches));
        let steers = |position: usize| {
            [BEFORE, AFTER].into_iter().any(|side| {
                let id = sides[side].arguments[position].buffer;
                let buffer = &sides[side].buffers[id];
                buffer.element.is_integer()
                    && if buffer.rank == 0 { &steering } else { &sizing }[side].has_buffer(id)
            })
        };
        let steers = (0..before.arguments.len()).map(steers).collect();
        Ok(ProgramPair { sides, outputs, steers, steering })
    }

    /// Whether the buffer is a global that only this side has. A write to it would be compared with nothing.
    pub(super) fn is_unmatched(&self, side: usize, buffer: BufferId) -> bool {
        matches!(self.sides[side].buffers[buffer].origin, Origin::Named(..))
            && self.outputs.iter().all(|output| output[side] != buffer)
    }
}
