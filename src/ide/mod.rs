//! Editor features: plain data in, plain data out. The server and the command line both call these.

pub mod across;
mod affine_file;
pub mod analysis;
pub mod expression;
pub mod findings;
mod gpu;
mod halide;
#[cfg(feature = "host")]
mod host;
mod language;
pub mod link;
mod map_facts;
#[cfg(feature = "cli")]
pub(crate) mod map_index;
pub(crate) mod markdown;
mod mlir_file;
mod open;
pub mod pictures;
mod types;
mod unanalysed;

pub use language::{Document, Language, OtherFiles};
pub use mlir_file::diff::{Comparison, DiffQuery, Verdict, diff, diff_log};
pub use open::{FileKind, STACK_BYTES, open, open_unread};
pub use types::*;
pub use unanalysed::MAX_FILE_BYTES;
