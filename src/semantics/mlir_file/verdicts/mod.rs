//! A verdict on every access and every loop of a body.
//!
//! | Files | About |
//! | --- | --- |
//! | `footprint`, `surroundings`, `leaves` | what an op touches, where it runs, and which values its indices can take |
//! | `limits`, `containment`, `breach`, `unavoidable`, `condition`, `bounds` | whether it stays in its buffer, and for which inputs |
//! | `touches`, `origins`, `model`, `meeting` | accesses as statements of `crate::accesses`, and its answers as text |
//! | `loops`, `races`, `threads`, `barriers` | dependences, legal orders and races |
//! | `coverage`, `strides`, `guards`, `redundant` | what a performance engineer asks |
//! | `examiner`, `findings` | what these share, and the second wave of diagnostics |

mod barriers;
mod bounds;
mod breach;
mod condition;
mod containment;
mod coverage;
mod examiner;
mod findings;
mod footprint;
mod guards;
mod leaves;
mod limits;
mod loops;
mod meeting;
mod model;
mod origins;
mod races;
mod redundant;
mod strides;
mod surroundings;
mod threads;
mod touches;
mod unavoidable;

pub(crate) use bounds::{BoundsVerdict, bounds, quick_finding};
pub(crate) use coverage::{Coverage, coverage};
pub(crate) use examiner::Examiner;
pub use findings::AccessCounts;
pub(crate) use findings::{SecondWave, is_examined, race};
pub(crate) use footprint::is_access;
pub(crate) use guards::{Guard, Occasion};
pub(crate) use loops::{Distance, LoopVerdict, NestVerdict, is_loop, loop_verdicts, nest_verdict};
pub(crate) use meeting::{Meeting, MeetingVerdict};
pub(crate) use model::Doubt;
pub(crate) use strides::{Stride, StrideLength, strides, tile};
