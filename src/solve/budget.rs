//! Giving up: step budgets, cancellation, and the reasons for `unknown`.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// See `Solver::FULL_BUDGET`.
pub const FULL_BUDGET: u64 = 20_000_000;

/// What was proved, or why nothing was.
pub type Answer<T> = Result<T, Unknown>;

/// Why a question has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unknown {
    /// The steps ran out. A larger budget may give an answer.
    #[error("the prover's work budget ran out")]
    Budget,
    /// The [`Cancel`] flag was set.
    #[error("the question was cancelled")]
    Cancelled,
    /// Products or quotients of unknowns stood in the way.
    #[error("with a symbolic multiplier or divisor, neither a proof nor a counterexample was found")]
    Symbolic,
    /// Both operands of an `xor` are too free to be taken bit by bit.
    #[error("`xor` is decided only on a bounded domain; give one with `.on(...)`")]
    UnboundedXor,
    /// The question needs a finite domain without params.
    #[error("this needs a domain of constant size; give one with `.on(...)`")]
    Unbounded,
    /// A number or an expression on the way was too large.
    #[error("the answer does not fit in 64 signed bits, or is past the limits on expressions")]
    TooLarge,
    /// The answer exists, but no expression for it was found.
    #[error("no closed form was found")]
    NoClosedForm,
    /// The maps, sets or shapes do not fit each other.
    #[error("the numbers of dims, symbols or results do not fit")]
    Arity,
    /// A witness did not show what it should when it was evaluated.
    #[error("a witness failed its check, which is a fault of affine-ls; please report it")]
    Unconfirmed,
}

impl From<crate::affine::Error> for Unknown {
    fn from(error: crate::affine::Error) -> Unknown {
        if matches!(error, crate::affine::Error::Arity(_)) { Unknown::Arity } else { Unknown::TooLarge }
    }
}

/// A flag that its clones share, by which one thread stops the work of another.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Sets the flag, for good.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether this flag or a clone of it has been set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The work that one question may still do. Steps are counted, not time, so that answers are repeatable.
pub(super) struct Budget {
    left: Cell<u64>,
    cancel: Cancel,
}

impl Budget {
    pub fn new(steps: u64, cancel: Cancel) -> Budget {
        Budget { left: Cell::new(steps), cancel }
    }

    /// Fails once the steps are used up or the question is cancelled.
    #[inline]
    pub fn spend(&self, steps: usize) -> Answer<()> {
        if self.cancel.is_cancelled() {
            return Err(Unknown::Cancelled);
        }
        let left = self.left.get().checked_sub(steps as u64);
        self.left.set(left.unwrap_or(0));
        left.map(drop).ok_or(Unknown::Budget)
    }

    /// Whether that many steps are left.
    pub fn affords(&self, steps: u128) -> bool {
        steps <= self.left.get().into()
    }

    /// Runs work that is worth at most `steps`, and whose failure the caller can live with.
    pub fn attempt<T>(&self, steps: u64, work: impl FnOnce() -> Answer<T>) -> Answer<Option<T>> {
        let reserve = self.left.get().saturating_sub(steps);
        self.left.set(self.left.get() - reserve);
        let outcome = work();
        self.left.set(self.left.get() + reserve);
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(_) => self.spend(1).map(|()| None),
        }
    }
}

/// For recursion whose frames are large enough, in a debug build, to fill a thread's stack within the limits.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
