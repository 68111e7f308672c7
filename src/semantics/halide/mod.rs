//! Funcs and schedules, from a file's text to a [`Program`].
//!
//! A `.affine` file is read by `reader`, with `statements`, `definitions`, `expression` and `chain`. A C++ or Python file is
//! run by `semantics::host`, which fills a `Recording`, and so is the C++ in a `.affine` file (`paste`).
//! Both go through the tables in `directives` and `builtins`.

mod analysis;
mod arguments;
mod borders;
pub(crate) mod builtins;
mod call;
mod chain;
mod cpp;
mod definitions;
pub(crate) mod directives;
mod expression;
mod object;
pub(crate) mod operand;
#[cfg(feature = "host")]
mod paste;
mod program;
mod reader;
#[cfg(feature = "host")]
mod recording;
mod remedies;
mod statements;

pub(crate) use call::Call;
pub(crate) use object::{Entity, Known, Object};
#[cfg(feature = "host")]
pub(crate) use paste::{Given, Interpreted, MAX_PASTED_BYTES};
pub(crate) use program::{Change, Item, Location, Meaning, Program, Report};
#[cfg(feature = "host")]
pub(crate) use recording::{Recording, WrittenCall};
