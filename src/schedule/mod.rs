//! Funcs and schedules with the meaning that Halide 21 gives them.
//!
//! A [`Pipeline`] holds the algorithm and a [`Schedule`] the directives. [`Lowered`] builds the loop nest of the two, and
//! answers questions about it without visiting its points.
//!
//! Funcs, inputs and reduction domains are known by the numbers that their pipeline gave them. As with a slice, passing
//! any other number panics.
//!
//! ```
//! use affine_ls::affine::Expr;
//! use affine_ls::schedule::{Directive, Extent, FindingKind, LoopName, Lowered, Pipeline, Schedule, StageId};
//! use affine_ls::schedule::{Tagged, Tail, Value};
//! use affine_ls::solve::Solver;
//!
//! let mut pipeline = Pipeline::default();
//! let func = pipeline.define("f", vec![Value::var("x")], vec![Value::int(0)]).unwrap();
//! pipeline.want(func, Some(vec![Extent { min: Expr::Const(0), extent: Expr::Const(10) }]));
//!
//! let name = |name: &str| LoopName { name: name.into(), is_rvar: None, tag: 0 };
//! let (factor, tail) = (Tagged { value: Expr::Const(4), tag: 0 }, Tagged { value: Tail::RoundUp, tag: 0 });
//! let split = Directive::Split { old: name("x"), outer: name("xo"), inner: name("xi"), factor, tail };
//! let mut schedule = Schedule::new(&pipeline);
//! schedule.apply(&pipeline, StageId { func, stage: 0 }, 0, &split).unwrap();
//!
//! let findings = Lowered::new(pipeline.into(), schedule.into()).findings(&Solver::default());
//! assert_eq!(findings[0].kind, FindingKind::OutOfBounds);
//! ```

#![warn(missing_docs)]

mod apply;
mod define;
mod definition;
mod directive;
mod finding;
mod fusion;
mod ids;
mod index;
mod indexing;
mod loops;
mod lowered;
mod measures;
mod nest;
mod pipeline;
mod plan;
mod purity;
mod reshape;
mod resolve;
mod rfactor;
mod specialize;
mod steps;
mod structure;
#[cfg(test)]
mod tests;
mod types;
mod update;
mod value;
mod wrappers;

pub use directive::{Directive, LoopKind, LoopName, Site, Tagged, Tail};
pub use finding::{Finding, FindingKind, Place};
pub use ids::{Buffer, FuncId, InputId, MAX_DIMENSIONS, Name, RdomId, StageId};
pub use lowered::{Lowered, NoStores};
pub use pipeline::{Extent, Input, Pipeline};
pub use plan::Schedule;
pub use structure::Subject;
pub use types::Type;
pub use value::{Operator, Value};

pub(crate) use apply::Storing;
pub(crate) use finding::Remedy;
pub(crate) use ids::OUTERMOST;
pub(crate) use loops::{Alignment, Prefetch};
pub(crate) use lowered::{Costs, Figures, TailFacts};
pub(crate) use measures::Measure;
pub(crate) use plan::{Level, MemoryKind};
