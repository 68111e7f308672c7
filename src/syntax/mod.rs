//! From text to trees, with a folder for each kind of file. Reading never fails, and knows nothing of meaning.

pub(crate) mod affine_file;
#[cfg(feature = "host")]
pub(crate) mod host;
pub(crate) mod mlir_file;
pub(crate) mod notation;
pub(crate) mod triton;
