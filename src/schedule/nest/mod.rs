//! The loop nest of a whole pipeline, as Halide builds it: before the sizes of inputs and outputs are known.
//!
//! - A *site* is a loop in whose body a func is computed or stored. `None` stands for root.
//! - A *production* is one place where a func is computed, with one *instance* for each of its stages.
//! - A func's *rank* is its position, from 1, in the order in which funcs run. Producers have lower ranks than their consumers.
//! - The box that is *asked* of a func is what its consumers read in one iteration of its site.
//!
//! With `g(x, y) = f(x, y) + f(x, y + 1)` and `f.compute_at(g, y)`, the output `g` gets its loops first. Its loop `y` is
//! then the site of one production of `f`, which is asked for all `x` of `g`, and for the rows `y..y + 2`.

mod build;
mod builder;
mod demand;
mod late_rules;
mod legality;
mod place;
mod slide;
mod tree;
mod unbounded;

pub(super) use demand::Demand;
pub(super) use tree::{
    Bounds, FloorCause, Guard, InstanceId, LoopId, Nest, Production, ProductionId, ReadSource, Slide,
};
