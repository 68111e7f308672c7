//! What all parts of the prover share while they answer one question.

use super::budget::{Answer, Budget, FULL_BUDGET};
use crate::affine::Constraint;

/// The steps that a shortcut, such as counting a small domain, may take before the general method has its turn.
pub const SHORTCUT_STEPS: u64 = 400_000;

/// One question being answered. The questions that it asks on the way share its budget.
pub struct Prover<'a> {
    pub assumptions: &'a [Constraint],
    pub budget: Budget,
}

/// Whether a witness is for a person to read, and so worth moving towards zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WitnessSize {
    Any,
    Small,
}

impl Prover<'_> {
    /// Whether a side question, of which the caller may ask many, is proved true with a small part of the budget.
    pub fn holds(&self, claim: impl FnOnce() -> Answer<bool>) -> Answer<bool> {
        Ok(self.budget.attempt(FULL_BUDGET / 40, claim)? == Some(true))
    }
}
