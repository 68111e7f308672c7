//! What a `.mlir` file means: literals, aliases, index chains, ranges, views, and the findings about them.
//!
//! | Files | About |
//! | --- | --- |
//! | `analysis`, `variables`, `chains`, `sizes`, `ranges`, `intervals` | what is known of one function's values |
//! | `integers`, `selects`, `conditions`, `leaf_facts`, `kernel`, `gpu_ids`, `blocks`, `xla` | what single ops add to that |
//! | `problem`, `prover`, `numbering` | questions to the solver at a place in that function |
//! | `views`, `unflatten`, `relayouts`, `view_types`, `overlap`, `lanes`, `findings`, `verdicts` | what its ops touch, and what is wrong with them |
//! | `meaning`, `comparison` | what a whole function computes, and whether two versions of it agree |
//! | `triton` | Triton's encodings, and the elements of its pointer and index tensors |
//! | `version`, `section*`, `scan`, `signatures`, `usage`, `unread`, `*alias*` | a whole file's findings, and what an edit leaves standing |

mod alias_edits;
mod aliases;
mod analysis;
pub(crate) mod blocks;
mod chains;
pub(crate) mod comparison;
mod conditions;
mod equal_aliases;
mod findings;
mod frame;
pub(crate) mod gpu_ids;
mod integers;
mod intervals;
mod kernel;
pub(crate) mod lanes;
mod leaf_facts;
mod literals;
mod meaning;
mod numbering;
mod overlap;
mod pace;
mod problem;
mod prover;
mod ranges;
pub(crate) mod relayouts;
mod report;
mod row_major;
mod scan;
mod section;
mod section_checker;
mod selects;
mod signatures;
mod sizes;
mod source;
pub(crate) mod triton;
mod unflatten;
mod unread;
mod usage;
mod variables;
pub(crate) mod verdicts;
mod version;
mod view_types;
pub(crate) mod views;
mod xla;

pub(crate) use analysis::Analysis;
pub(crate) use findings::is_taken;
pub(crate) use numbering::{Numbering, variables};
pub(crate) use pace::Pace;
pub(crate) use problem::Site;
pub(crate) use version::Ir;
pub(crate) use views::Element;
