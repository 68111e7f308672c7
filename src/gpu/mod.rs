//! The mathematics of GPU layouts: CuTe's algebra, Triton's encodings, and the banks and sectors that a warp touches.

pub(crate) mod banks;
pub(crate) mod cute;
pub(crate) mod triton;
