//! Editor features for funcs and schedules. Offsets and spans count from the start of an item.

mod actions;
mod blocks;
mod completion;
mod costs;
mod figures;
mod hover;
mod lower;
mod spot;
#[cfg(test)]
mod tests;

pub(super) use actions::{inlay_hints, refactorings};
pub(super) use completion::{Typed, completions, signature};
pub(super) use hover::{hover, of_object};
pub(super) use lower::{lower, view};
pub(super) use spot::{Spot, kind_of};
#[cfg(feature = "host")]
pub(super) use {
    actions::{hints_of, other_tails},
    costs::of_buffer,
    hover::{of_builtin, of_directive, of_loop, of_schedule},
};
