//! Which numbers steer a program, as opposed to being its data.

use super::program::{Action, BufferId, Operand, Program, Register, Requirement, walk};

/// The registers and buffers that some operands depend on. It does not look behind floats.
pub(super) struct Steering {
    /// Registers first, then buffers.
    reached: Vec<bool>,
    registers: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Steered {
    /// Bounds of loops, sizes and indices.
    Sizes,
    SizesAndBranches,
}

impl Steering {
    pub(super) fn of(program: &Program, steered: Steered) -> Steering {
        let registers = program.registers;
        let mut sources = vec![Vec::new(); registers + program.buffers.len()];
        let mut pending = Vec::new();
        let register = |operand: &Operand| if let Operand::Register(it) = operand { Some(*it) } else { None };
        let has_branches = steered == Steered::SizesAndBranches;
        walk(&program.body, &mut |statement| match &statement.action {
            Action::Compute { to, operation, operands } if operation.from.is_integer() => {
                sources[*to].extend(operands.iter().filter_map(register));
            }
            Action::Load { to, buffer, at } => {
                sources[*to].push(registers + buffer);
                pending.extend(at.iter().filter_map(register));
            }
            Action::Store { value, buffer, at } => {
                sources[registers + buffer].extend(register(value));
                pending.extend(at.iter().filter_map(register));
            }
            Action::Allocate { sizes, .. } => pending.extend(sizes.iter().filter_map(register)),
            Action::Require(Requirement::InView { at, sizes, .. }) => {
                pending.extend(at.iter().chain(sizes).filter_map(register));
            }
            Action::Require(Requirement::SameSize(a, b)) => {
                pending.extend([a, b].into_iter().filter_map(register))
            }
            Action::Require(Requirement::Positive(divisor)) => pending.extend(register(divisor)),
            Action::Loop { lower, upper, step, .. } => {
                pending.extend([lower, upper, step].into_iter().filter_map(register));
            }
            Action::If { condition, .. } | Action::Require(Requirement::Assertion(condition))
                if has_branches =>
            {
                pending.extend(register(condition));
            }
            Action::Graph(blocks) => pending.extend(blocks.iter().filter_map(|block| register(&block.next))),
            Action::Bind(pairs) => {
                pairs.iter().for_each(|(to, from)| sources[registers + to].push(registers + from))
            }
            _ => {}
        });
        let mut reached = vec![false; sources.len()];
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut reached[next], true) {
                pending.append(&mut sources[next]);
            }
        }
        Steering { reached, registers }
    }

    pub(super) fn has_register(&self, register: Register) -> bool {
        self.reached[register]
    }

    pub(super) fn has_buffer(&self, buffer: BufferId) -> bool {
        self.reached[self.registers + buffer]
    }
}
