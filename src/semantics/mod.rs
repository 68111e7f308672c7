//! What a file means: names, values and diagnostics, for both kinds of file.

pub(crate) mod allow;
pub(crate) mod diagnostic;
pub(crate) mod equal_maps;
pub(crate) mod funcs;
pub(crate) mod ir;
pub(crate) mod literal;
pub(crate) mod script;
pub(crate) mod simplifiable;
pub(crate) mod spelling;
