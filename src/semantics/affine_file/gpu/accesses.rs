//! The calls of `bankConflicts` and `sectors` in a statement, and the words for their answers.

use std::sync::Arc;

use itertools::Itertools;

use crate::affine::{Constraint, Map};
use crate::gpu::banks::{Widths, most_sectors, worst_conflict};
use crate::semantics::affine_file::evaluator::Evaluator;
use crate::semantics::affine_file::inquiry::Inquiry;
use crate::semantics::affine_file::value::Value;
use crate::solve::{Answer, Solver};
use crate::syntax::affine_file::{Kind, Node};

/// What `map.bankConflicts(bytes, vector)` or `map.sectors(bytes, vector)` asks about.
pub(crate) struct WarpAccess {
    pub(crate) map: Arc<Map>,
    pub(crate) widths: Widths,
    /// Whether the question is about banks.
    pub(crate) is_shared: bool,
}

impl WarpAccess {
    /// Who is in conflict with whom, or how much of the sectors is used.
    pub(crate) fn explanation(&self, solver: &Solver) -> Answer<String> {
        let lane_bytes = self.widths.lane_bytes();
        if !self.is_shared {
            let sectors = most_sectors(&self.map, self.widths, solver)?;
            return Ok(format!(
                "a warp touches up to {sectors} sectors of 32 bytes, where 32 neighbouring runs of {lane_bytes} bytes would fit in {lane_bytes}"
            ));
        }
        let conflict = worst_conflict(&self.map, self.widths, solver)?;
        if conflict.degree() <= 1 {
            return Ok(format!(
                "no bank is asked for two words by one group of {} lanes",
                self.widths.group()
            ));
        }
        let (dims, symbols) = self.map.input_names();
        let further = dims.iter().skip(1).chain(&symbols).zip(&conflict.instruction);
        let place = further.map(|(name, value)| format!("{name} = {value}")).join(", ");
        Ok(if place.is_empty() {
            conflict.culprits()
        } else {
            format!("at `{place}`, {}", conflict.culprits())
        })
    }

    /// A lane whose vector does not start at a multiple of its length, which the hardware does not allow.
    pub(crate) fn misalignment(&self, solver: &Solver) -> Option<String> {
        let (element, vector) = (self.map.results().first()?, self.widths.vector());
        let is_misaligned = Constraint::at_least(&element.modulo(vector).ok()?, 1).ok()?;
        let point = solver.sample(&self.map.domain().and([is_misaligned]).ok()?).ok()??;
        let (place, start) = (self.map.space().assignment(&point), element.evaluate(&point).ok()?);
        Some(format!(
            "at `{place}` a vector starts at element {start}, which is no multiple of {vector}: one instruction cannot move it"
        ))
    }
}

impl Evaluator<'_> {
    pub(super) fn access(&self, call: Node<'_>) -> Option<WarpAccess> {
        let Kind::Method { receiver, name, arguments } = call.without_parens().kind() else { return None };
        let is_shared = ["sectors", "bankConflicts"].iter().position(|own| *own == name.text)? == 1;
        let Value::Map(map) = self.value(receiver).ok()?.without_layout() else { return None };
        if crate::gpu::banks::misplaced_lane(&map).is_some() {
            return None;
        }
        let width = |position: usize| match arguments.get(position).map(|argument| self.value(argument)) {
            Some(Ok(Value::Expr(number))) => number.as_const(),
            None if position == 1 => Some(1),
            _ => None,
        };
        let widths = if is_shared { Widths::new } else { Widths::global }(width(0)?, width(1)?).ok()?;
        Some(WarpAccess { map, widths, is_shared })
    }

    /// Why a comparison with the cost of an access is false.
    pub(in crate::semantics::affine_file) fn access_refutation(
        &self,
        sides: [Node<'_>; 2],
    ) -> Option<String> {
        let access = sides.into_iter().find_map(|side| self.access(side))?;
        self.ask(|solver| access.explanation(solver)).ok()
    }
}

impl Inquiry<'_> {
    /// What the call at `node`, in the unit `index`, asks about.
    pub(crate) fn access(&self, index: usize, node: Node<'_>) -> Option<WarpAccess> {
        self.with_evaluator(index, |evaluator| evaluator.access(node))
    }
}
