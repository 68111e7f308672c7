//! How hard to try, and when to stop.

use crate::semantics::effort::Effort;
use crate::solve::{Cancel, Solver};

#[derive(Clone, Copy)]
pub(crate) struct Pace<'a> {
    pub(crate) effort: Effort,
    pub(crate) cancel: &'a Cancel,
}

impl Pace<'_> {
    pub(crate) fn is_quick(self) -> bool {
        self.effort == Effort::Quick
    }

    pub(crate) fn solver(self) -> Solver {
        Solver::default().with_budget(self.effort.budget()).cancelled_by(self.cancel.clone())
    }
}
