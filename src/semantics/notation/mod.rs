//! Maps and sets from the notations of Python, C, isl and XLA, and back. Each keeps its own meaning: `-7 / 4` is -1 in C,
//! and `-7 // 4` is -2 in Python.

mod integers;
mod print;
mod read;
mod relation;
mod terms;
#[cfg(test)]
mod tests;

pub(crate) use integers::is_cuda_size;
pub use print::OutputNotation;
pub(crate) use print::{Printer, print};
pub(crate) use read::read;
