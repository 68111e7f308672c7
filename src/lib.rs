//! Exact answers about affine maps and loop schedules.
//!
//! [`affine`] holds the values, [`solve`] answers questions about them, [`schedule`] gives funcs and their
//! directives a meaning, and [`hash`] compares structure.

mod text;

pub mod hash;

pub mod affine;

pub mod solve;

mod accesses;

mod gpu;

pub mod schedule;

mod syntax;

mod diff;

mod semantics;

mod ide;

#[cfg(feature = "cli")]
mod server;

#[cfg(feature = "cli")]
pub mod cli;

/// For this package's own benchmarks, fuzz targets and playground. Not part of the stable interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::gpu::banks::conflict_degree;
    pub use crate::ide::*;
    pub use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
    pub use crate::syntax::affine_file::format;
    pub use crate::text::{FilePath, FileSpan, FileText, Span, TextEdit};
}
