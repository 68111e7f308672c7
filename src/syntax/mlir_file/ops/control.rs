//! Functions, branches and structured control flow: `builtin`, `func`, `cf` and `scf`.

use super::kinds::{Flow, Kind};
use super::row::{OpRow, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    row("*.func func", Kind::Function, Flow::Fresh, ""),
    index("builtin.module module", Kind::Module, ""),
    row("scf.execute_region", Kind::Scope, Flow::Yielded, ""),
    row("scf.forall.in_parallel", Kind::Scope, Flow::Fresh, ""),
    row("func.call call", Kind::Call, Flow::Returned, ""),
    row("func.return return scf.yield scf.condition", Kind::Yield, Flow::Fresh, ""),
    row("cf.br cf.cond_br cf.switch", Kind::Branch, Flow::Fresh, ""),

    row("scf.for", Kind::For, Flow::Carried, "A loop from the lower bound up to the upper bound."),
    row("scf.forall", Kind::Forall, Flow::Shared, "A band of parallel loops."),
    index("scf.parallel", Kind::Parallel, "A band of parallel loops."),
    row("scf.if", Kind::If, Flow::Yielded, ""),
    row("scf.index_switch", Kind::Opaque, Flow::Yielded, ""),
    row("scf.while", Kind::Opaque, Flow::Carried, ""),
];
