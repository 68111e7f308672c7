//! How hard an analysis tries, for every kind of file.

use crate::solve::Solver;

/// An editor shows what `Quick` finds after each keystroke, and then what `Full` adds to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// No hard proof: what is cheap, and what earlier versions proved and the edits left standing.
    Quick,
    Full,
}

impl Effort {
    /// The most steps that the prover may spend on one question.
    pub(crate) fn budget(self) -> u64 {
        match self {
            Effort::Quick => Solver::QUICK_BUDGET,
            Effort::Full => Solver::FULL_BUDGET,
        }
    }
}
