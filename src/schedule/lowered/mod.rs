//! A pipeline under a schedule, and the questions that can be asked about it.
//!
//! [`Lowered`] only holds the nest and hands each question to the file whose job it is:
//!
//! | about | files |
//! | --- | --- |
//! | the nest with its sizes, and its iterations | `variant`, `domain`, `conditions`, `loads` |
//! | boxes and buffers | `regions`, `storage`, `requirements`, `blame` |
//! | wrong results | `hazards`, `collisions`, `window` |
//! | what is shown | `lines`, `print`, `print_steps`, `stores`, `maps`, `explain`, `costs`, `equivalence` |

mod blame;
mod collisions;
mod conditions;
mod costs;
mod domain;
mod equivalence;
mod explain;
mod hazards;
mod lines;
mod loads;
mod maps;
mod print;
mod print_steps;
mod regions;
mod requirements;
mod storage;
mod stores;
mod variant;
mod window;

use std::sync::Arc;

pub(crate) use costs::Costs;
use equivalence::Outline;
use explain::Reshaping;
pub(crate) use explain::TailFacts;
pub use stores::NoStores;
use variant::Variant;

use super::loops::LocalVar;
use super::{Buffer, Finding, FindingKind, FuncId, Pipeline, Schedule, StageId};
use crate::affine::{Map, Range};
use crate::solve::Solver;

/// The loop nest of a pipeline under a schedule.
pub struct Lowered {
    variant: Variant,
}

impl Lowered {
    /// `schedule` has to be made for `pipeline`.
    pub fn new(pipeline: Arc<Pipeline>, schedule: Arc<Schedule>) -> Lowered {
        Lowered { variant: Variant::new(pipeline, schedule) }
    }

    /// What is illegal, out of bounds or wrong, beyond what [`Schedule::apply`] said.
    pub fn findings(&self, solver: &Solver) -> Vec<Finding> {
        self.checked(solver).0
    }

    /// The findings, and whether they are the same whatever the solver's budget.
    pub(crate) fn checked(&self, solver: &Solver) -> (Vec<Finding>, bool) {
        let variant = &self.variant;
        let (requirements, (hazards, has_asked)) =
            (requirements::requirements(variant, solver), hazards::hazards(variant, solver));
        let is_final = !has_asked && requirements.iter().all(|finding| finding.kind != FindingKind::Requires);
        (
            [variant.nest.findings.clone(), variant.overflow().into_iter().collect(), requirements, hazards]
                .concat(),
            is_final,
        )
    }

    /// Whether every func has its place: none is illegal, and none was given up on.
    pub fn is_complete(&self) -> bool {
        self.variant.is_complete()
    }

    /// Whether the buffer's boxes are known: no mistake or skipped statement may change them.
    pub(crate) fn is_certain(&self, buffer: Buffer) -> bool {
        self.variant.is_certain(buffer)
    }

    /// In how many places the func is computed: none if it is inlined.
    pub(crate) fn copies(&self, func: FuncId) -> usize {
        self.variant.nest.productions_of[func].len()
    }

    /// All that is computed of a func, or required of an input or an inlined func. `None` if it is not known exactly.
    pub fn region(&self, buffer: Buffer, solver: &Solver) -> Option<Vec<Range>> {
        regions::region(&self.variant, buffer, solver)
    }

    /// From the loops around the stage's store, outermost first, to its pure variables and then its reduction variables.
    /// `None` if the stage has no loops, has several copies, or is not affine in them.
    pub fn iteration_map(&self, stage: StageId) -> Option<Map> {
        maps::iteration_map(&self.variant, stage)
    }

    /// From the same loops to the element that the `n`th written read of `buffer` touches.
    pub fn access_map(&self, stage: StageId, buffer: Buffer, n: usize) -> Option<Map> {
        maps::access_map(&self.variant, stage, buffer, n)
    }

    /// The whole pipeline, with bounds and guards.
    pub fn nest_text(&self) -> String {
        print::nest_text(&self.variant)
    }

    /// The loops of one func, and those around them.
    pub(crate) fn func_nest_text(&self, func: FuncId) -> String {
        print::func_nest_text(&self.variant, func)
    }

    /// What each split, fuse and rename turns into, for every stage that has any.
    pub fn steps_text(&self) -> String {
        print_steps::steps_text(&self.variant)
    }

    /// Calls `visit` with the func and index of each store, as if every loop were serial. Stores that a guard, predicate
    /// or blend masks are left out, and so are those inside inline reductions.
    pub fn stores(&self, visit: impl FnMut(FuncId, &[i64]) -> std::io::Result<()>) -> Result<(), NoStores> {
        stores::stores(&self.variant, visit)
    }

    pub(crate) fn costs(&self, buffer: Buffer, solver: &Solver) -> Costs {
        costs::costs(&self.variant, buffer, solver)
    }

    /// What one directive does to the stage's loops. Empty if the stage has none.
    pub(crate) fn reshapings(&self, stage: StageId, directive: usize) -> Vec<Reshaping> {
        explain::reshapings(&self.variant, stage, directive)
    }

    /// The extent of one of a stage's loop variables: `8`, `W / 2` or `≤ 34`.
    pub(crate) fn extent_text(&self, stage: StageId, var: LocalVar, solver: &Solver) -> Option<String> {
        explain::extent_text(&self.variant, stage, var, solver)
    }

    /// Equal for two schedules only if they visit the same points in the same order. `None` if part of the nest is not known.
    pub(crate) fn outline(&self) -> Option<Outline> {
        equivalence::outline(&self.variant)
    }
}
