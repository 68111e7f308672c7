//! Editor features for C++ and Python files that use Halide. They add to what the language's own server gives, so there
//! is no outline, completion or renaming here.

mod answers;
mod document;
mod pipelines;
#[cfg(test)]
mod tests;
mod version;

pub(super) use document::{read_cpp, read_pasted, read_python};
