//! Halide in C++ and Python files. An interpreter follows the program in order, within a budget of steps, and tells the
//! pipeline of `semantics::halide` what the program would tell Halide. Nothing is compiled, and nothing outside is run.
//!
//! An *entry* is where a run starts: `main` or a Python file's top level, a generator, or a function that nothing calls.
//! Each entry gets a machine of its own. A *pipeline* is recorded wherever the program would have Halide lower one: at a
//! `realize` or a `compile_...`, and at the end of a generator. So
//!
//! ```text
//! for (int i = 1; i < 3; i++) level[i](x) = level[i - 1](2 * x);
//! level[2].vectorize(x, natural_vector_size<float>()).realize({100});
//! ```
//!
//! defines the funcs `level[1]` and `level[2]`, splits `x` by 8 for the default target, and records a pipeline whose
//! output has 100 elements. `unknowns` says what becomes of code that cannot be followed.

mod analysis;
mod entries;
mod language;
mod library;
mod machine;
mod options;
mod outcome;
mod pasted;
mod project;
mod target;
mod thing;
mod unknowns;

pub(crate) use analysis::HostAnalysis;
pub use options::HostOptions;
pub(crate) use outcome::{HostPipeline, Mention, RunRecord};
pub(crate) use pasted::interpret_paste;
pub(crate) use project::{Project, SourceFile};
