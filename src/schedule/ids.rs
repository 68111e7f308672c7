//! How the parts of a pipeline are referred to.

use std::sync::Arc;

/// The name of a func, an input, a variable or a loop.
pub type Name = Arc<str>;
/// The number that a pipeline gave a func.
pub type FuncId = usize;
/// The number that a pipeline gave an input.
pub type InputId = usize;
/// The number that a pipeline gave a reduction domain.
pub type RdomId = usize;

/// The most dimensions of a buffer or reduction domain.
pub const MAX_DIMENSIONS: usize = 16;

/// The name of the loop of one trip that Halide puts around every stage.
pub(crate) const OUTERMOST: &str = "outermost";

/// Something that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Buffer {
    /// A buffer that the pipeline is given.
    Input(InputId),
    /// The values of a func, whether they are stored or not.
    Func(FuncId),
}

/// One definition of a func.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StageId {
    /// The func that it defines.
    pub func: FuncId,
    /// 0 for the pure definition, and `i + 1` for `update(i)`.
    pub stage: usize,
}
