//! The answers to requests about one file: each asks `ide`, and puts the result in the protocol's terms.

pub(super) mod across;
pub(super) mod actions;
pub(super) mod assistance;
pub(super) mod comparison;
pub(super) mod navigation;
pub(super) mod structure;

pub(super) use actions::{APPLY_ACTION, FIX_ALL};
pub(super) use structure::token_legend;
