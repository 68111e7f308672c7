//! Reads loops into a nest, in the shape that is easiest to reason about.
//!
//! A coalesced loop is taken apart again. Where the body of `for v in 0..n * m` divides `v` by `m`, the loop is read
//! once more as `for q in 0..n, r in 0..m` with `v = q * m + r`. After that no formula has a symbolic divisor.

use std::rc::Rc;

use super::cases::{Splittable, always};
use super::extract::{Extracted, Extractor, Held, Interrupt};
use super::nest::{HazardKind, Scope, ScopeId};
use super::reroll::{join_remainder, reroll};
use super::roll_up::roll_up;
use crate::affine::Op;
use crate::diff::program::{Action, Operand, Register, Statement, walk};
use crate::solve::{Conjunction, Fact, Linear, Relation, Unknown};

impl Extractor<'_, '_> {
    /// `for t in 0..n step 4 { for v in t..min(t + 4, n) }` is read as `for v in 0..n` if its body has a symbolic
    /// divisor, since only such a loop can be split.
    pub(super) fn read_loop(
        &mut self,
        variable: Register,
        bounds: &[Linear],
        is_parallel: bool,
        body: &[Statement],
    ) -> Extracted<()> {
        if let (Some((last, computed)), [lower, upper, step], false) =
            (body.split_last(), bounds, is_parallel)
            && let Action::Loop {
                variable: point,
                lower: first,
                upper: end,
                step: Operand::Constant(1),
                is_parallel: false,
                body,
            } = &last.action
            && needs_no_tile(variable, computed, body)
            && step.as_constant().is_some_and(|step| step > 0)
        {
            let tile = Linear::atom(self.nest.loop_variable(self.loops.len())?);
            let facts = [Fact::at_least(&tile.minus(lower)?, 0)?, Fact::at_most(&tile.minus(upper)?, -1)?];
            let facts = self.space.and(&Conjunction::default(), facts)?.unwrap_or_default();
            let mut is_strip = false;
            self.within(Scope { is_loop: true, facts, ..Scope::default() }, |this| {
                this.registers[variable] = Some(Held::Formula(Rc::new(always(tile.clone()))));
                this.block(computed)?;
                let strip =
                    vec![tile.clone(), this.space.apply(Op::Min, &tile.clone().plus(step, 1)?, upper)?];
                is_strip = matches!(&this.formulas(&[*first, *end])?[..], [(_, own)] if *own == strip);
                Ok(())
            })?;
            if is_strip {
                return self.repeat(
                    *point,
                    &[lower.clone(), upper.clone(), Linear::constant(1)],
                    false,
                    body,
                );
            }
        }
        self.repeat(variable, bounds, is_parallel, body)
    }

    /// `bounds` holds the lower bound, the upper one and the step.
    fn repeat(
        &mut self,
        variable: Register,
        bounds: &[Linear],
        is_parallel: bool,
        body: &[Statement],
    ) -> Extracted<()> {
        let [lower, upper, step] = bounds else { return Err(Unknown::Arity.into()) };
        if step.as_constant().is_none_or(|step| step < 1) {
            return Err(self.obstacle("a loop's step is not a positive constant"));
        }
        let is_plain = lower.is_zero() && step.as_constant() == Some(1);
        // The extent of each digit of the variable, the highest first. That one has none if `bounds` are needed.
        let mut digits = vec![is_plain.then(|| upper.clone())];
        let first = self.nest.loop_variable(self.loops.len())?;
        loop {
            let (saved, site) = (self.buffers.clone(), self.site);
            let own = LoopText { variable, bounds: [lower, upper, step], is_parallel, body };
            let (at, divisor) = match self.digit_loops(&own, &digits, Linear::default()) {
                Err(Interrupt::Split { variable, divisor }) if variable >= first => {
                    (variable - first, *divisor)
                }
                done => return done,
            };
            (self.buffers, self.site) = (saved, site);
            let split =
                digits[at].as_ref().map(|extent| self.space.split_multiples(extent, &divisor)).transpose()?;
            let high = split.filter(|(_, rest)| rest.is_zero()).map(|(times, _)| times);
            if let (Some(high), None) = (&high, divisor.as_constant()) {
                let kind = HazardKind::Unmodelled("a loop runs up to a product of two negative numbers");
                self.hazard(
                    &Conjunction::default(),
                    [Fact::at_most(high, -1)?, Fact::at_most(&divisor, -1)?],
                    kind,
                )?;
            }
            digits.splice(at..=at, [high, Some(divisor)]);
            self.nest.loop_variable(self.loops.len() + digits.len() - 1)?;
        }
    }

    /// `high` is the number that the digits before these make.
    fn digit_loops(&mut self, own: &LoopText, digits: &[Option<Linear>], high: Linear) -> Extracted<()> {
        let Some((extent, lower_digits)) = digits.split_first() else {
            self.registers[own.variable] = Some(Held::Formula(Rc::new(always(high))));
            return self.block(own.body);
        };
        let variable = self.nest.loop_variable(self.loops.len())?;
        let digit = Linear::atom(variable);
        let (mut facts, mut value) = (Vec::new(), digit.clone());
        if let Some(extent) = extent {
            facts.extend([Fact::at_least(&digit, 0)?, Fact::at_most(&digit.minus(extent)?, -1)?]);
            value = self.space.apply(Op::Mul, &high, extent)?.plus(&digit, 1)?;
        }
        let is_leading = high.is_zero();
        let leader = self.loops.iter().rfind(|outer| outer.is_leading).filter(|_| !is_leading);
        if lower_digits.is_empty() && leader.map_or(extent, |leader| &leader.extent).is_none() {
            let [lower, upper, step] = own.bounds;
            let offset = value.minus(lower)?;
            facts.extend([Fact::at_least(&offset, 0)?, Fact::at_most(&value.minus(upper)?, -1)?]);
            facts.push(Fact(self.space.apply(Op::Mod, &offset, step)?, Relation::Zero));
        }
        let Some(facts) = self.space.and(&Conjunction::default(), facts)? else { return Ok(()) };
        self.loops.push(Splittable { variable, extent: extent.clone(), is_leading });
        let scope = Scope { is_loop: true, is_parallel: own.is_parallel, facts, ..Scope::default() };
        let done = self.within(scope, |this| this.digit_loops(own, lower_digits, value));
        self.loops.pop();
        let Some(scope) = done? else { return Ok(()) };
        if is_leading && lower_digits.is_empty() && !own.is_parallel {
            reroll(&mut self.nest, self.space, scope, own.bounds)?;
        }
        self.shorten(scope)
    }

    /// Takes the copies out of a scope that has just ended. With static sizes they stay, since the proof itself then names
    /// the line of a fault, which may be in any copy.
    pub(super) fn shorten(&mut self, scope: ScopeId) -> Extracted<()> {
        if !self.params.all.is_empty() {
            roll_up(&mut self.nest, self.space, scope)?;
            join_remainder(&mut self.nest, self.space, self.scope)?;
        }
        Ok(())
    }
}

/// A loop as the program has it.
struct LoopText<'l> {
    variable: Register,
    bounds: [&'l Linear; 3],
    is_parallel: bool,
    body: &'l [Statement],
}

/// Whether a body has a symbolic divisor, and uses neither a tile's variable nor what is computed from it.
fn needs_no_tile(variable: Register, computed: &[Statement], body: &[Statement]) -> bool {
    let mut of_tile = vec![Operand::Register(variable)];
    for statement in computed {
        match &statement.action {
            Action::Compute { to, operation, .. } if !operation.is_integer_division() => {
                of_tile.push(Operand::Register(*to))
            }
            _ => return false,
        }
    }
    let (mut divides, mut uses_tile) = (false, false);
    walk(body, &mut |statement| {
        uses_tile |= statement.action.operands().iter().any(|operand| of_tile.contains(operand));
        if let Action::Compute { operation, operands, .. } = &statement.action {
            divides |= operation.is_integer_division()
                && operands.last().is_some_and(|divisor| divisor.constant().is_none());
        }
    });
    divides && !uses_tile
}
