//! All the diagnostics of a program, with those that need its schedules lowered.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Location, Program, Report};
use crate::schedule::{Buffer, Place, StageId};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::solve::Solver;

/// For each question about a schedule, of which one stage may ask dozens.
const BUDGET: u64 = Solver::FULL_BUDGET / 4;

impl Program {
    /// Sorted by item, with whether a larger budget could find no more. `is_full` says that the solver has the full one.
    pub(crate) fn reports(&self, solver: &Solver, is_full: bool) -> (Cow<'_, [Report]>, bool) {
        if let Some(reports) = self.all_reports.get() {
            return (Cow::Borrowed(reports), true);
        }
        let (mut reports, mut is_final, mut seen) = (self.reports.clone(), true, FxHashSet::default());
        for schedule in
            self.used_schedules().take_while(|_| !self.pipeline.funcs.is_empty() && !solver.is_cancelled())
        {
            let (findings, needs_no_proof) = self
                .lowered(schedule)
                .checked(&solver.clone().with_budget(if is_full { BUDGET } else { Solver::QUICK_BUDGET }));
            is_final &= needs_no_proof || is_full;
            // What is wrong with a definition is the same under every schedule.
            let is_new = |finding: &&crate::schedule::Finding| match finding.place {
                Place::Directive(..) => true,
                place => !seen.contains(&(place, finding.kind)),
            };
            reports.extend(
                findings
                    .iter()
                    .filter(is_new)
                    .map(|finding| self.report_of(finding, &self.items, &self.pipeline)),
            );
            seen.extend(findings.iter().map(|finding| (finding.place, finding.kind)));
        }
        // A helper that is called twice makes the same func twice, as it is meant to, and the same mistakes twice.
        if self.is_interpreted {
            let mut places = FxHashSet::default();
            reports.retain(|own| places.insert((own.item, own.diagnostic.span, own.diagnostic.code)));
        } else {
            reports.extend(self.duplicate_funcs());
        }
        reports.extend(self.equivalent_schedules());
        reports.sort_by_key(|report| report.item);
        if is_final && !solver.is_cancelled() {
            return (Cow::Borrowed(self.all_reports.get_or_init(|| reports)), true);
        }
        (Cow::Owned(reports), false)
    }

    fn duplicate_funcs(&self) -> impl Iterator<Item = Report> {
        let head = |func| self.definitions.get(&StageId { func, stage: 0 }).copied();
        let is_whole = |func: usize| !self.pipeline.is_doubted(Buffer::Func(func));
        self.pipeline.duplicate_funcs().into_iter().filter_map(move |(func, first)| {
            let (name, other) =
                (self.pipeline.name(Buffer::Func(func)), self.pipeline.name(Buffer::Func(first)));
            let message = format!("`{name}` has the same definition as `{other}`, apart from names");
            (is_whole(func) && is_whole(first)).then_some(repeat(
                Code::DuplicateFunc,
                head(func)?,
                message,
                head(first),
            ))
        })
    }

    fn equivalent_schedules(&self) -> Vec<Report> {
        let (mut firsts, mut reports) = (FxHashMap::default(), Vec::new());
        for number in self
            .used_schedules()
            .filter(|_| self.used_schedules().len() > 1 && !self.pipeline.funcs.is_empty())
        {
            let Some(outline) = self.lowered(number).outline() else { continue };
            let (own, first) =
                (&self.schedules[number], &self.schedules[*firsts.entry(outline).or_insert(number)]);
            if let Some(location) = own.location.filter(|_| !std::ptr::eq(own, first)) {
                let message = format!(
                    "`{}` visits the same points as `{}`, in the same order and with the same kinds of loop",
                    own.name, first.name
                );
                reports.push(repeat(Code::EquivalentSchedule, location, message, first.location));
            }
        }
        reports
    }
}

fn repeat(code: Code, location: Location, message: String, first: Option<Location>) -> Report {
    let related = first.map(|first| (first, "the earlier one".to_owned()));
    Report {
        item: location.item,
        diagnostic: Diagnostic::new(code, location.span, message),
        related,
        changes: Vec::new(),
    }
}
