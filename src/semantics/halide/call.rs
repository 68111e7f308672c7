//! One directive as it was written, and what it did to the loops of its stage.

use super::directives::{Applied, Entry, Target};
use super::operand::{Argument, Refusal};
use crate::schedule::{Finding, LoopKind, Name, Pipeline, Schedule, StageId};
use crate::text::Span;

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) item: usize,
    pub(crate) name: Span,
    /// From the dot before it to its closing bracket.
    pub(crate) span: Span,
    /// Its statement, if that has no other call.
    pub(super) statement: Option<Span>,
    pub(crate) entry: &'static Entry,
    pub(crate) schedule: usize,
    pub(crate) stage: StageId,
    /// The specialization of the stage that it schedules, or 0.
    pub(crate) branch: usize,
    /// Where a tail strategy stands, or where one would go. `None` if it takes none.
    pub(crate) tail: Option<Span>,
    /// The stage's loops before and after, outermost first. `None` if it was not applied.
    pub(crate) loops: Option<[Vec<(Name, LoopKind)>; 2]>,
    /// The arguments that name new loops, each with its variable in the stage.
    pub(crate) new_loops: Vec<(Span, usize)>,
}

impl Call {
    pub(super) fn new(
        item: usize,
        [name, span]: [Span; 2],
        entry: &'static Entry,
        schedule: usize,
        target: Target,
    ) -> Call {
        // An input has no stage, so a call on one is listed under the first func until it has made its own.
        let (stage, branch) = (target.stage_id().unwrap_or(StageId { func: 0, stage: 0 }), target.branch);
        Call {
            item,
            name,
            span,
            statement: None,
            entry,
            schedule,
            stage,
            branch,
            tail: None,
            loops: None,
            new_loops: Vec::new(),
        }
    }

    /// Applies the directive, which findings know by `number`. `place_of` finds the argument that names a loop.
    pub(super) fn apply(
        &mut self,
        pipeline: &mut Pipeline,
        schedule: &mut Schedule,
        (target, number): (Target, usize),
        arguments: &[Argument],
        tag: usize,
        place_of: impl Fn(&str) -> Option<Span>,
    ) -> Result<Applied, Refusal> {
        let (stage, branch) = (self.stage, self.branch);
        let loops = |schedule: &Schedule| {
            schedule.loops_in(stage, branch).visible().map(|(name, kind)| (name.clone(), kind)).collect()
        };
        let before = target.stage_id().map(|stage| {
            schedule.cover(pipeline, stage);
            loops(schedule)
        });
        let applied = self.entry.apply(pipeline, schedule, target, number, arguments, tag)?;
        match (before, applied.next.stage_id()) {
            _ if applied.findings.iter().any(Finding::is_illegal) => {}
            (Some(before), next) if next.is_none_or(|next| next == stage) => {
                let made = schedule.loops_in(stage, branch).made_by(number);
                self.new_loops = made.filter_map(|(var, name)| Some((place_of(name)?, var))).collect();
                self.loops = Some([before, loops(schedule)]).filter(|_| !self.entry.is_hint());
            }
            (_, Some(next)) => (self.stage, self.branch) = (next, applied.next.branch),
            (_, None) => {}
        }
        Ok(applied)
    }
}
