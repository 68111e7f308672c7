//! What a file means: names, values and diagnostics, for both kinds of file.

pub(crate) mod affine_file;
pub(crate) mod allow;
pub(crate) mod diagnostic;
pub(crate) mod effort;
pub(crate) mod equal_maps;
pub(crate) mod findings;
pub(crate) mod halide;
#[cfg(feature = "host")]
pub(crate) mod host;
pub(crate) mod literal;
pub(crate) mod mlir_file;
pub(crate) mod notation;
pub(crate) mod simplifiable;
pub(crate) mod spelling;
pub(crate) mod triton;
