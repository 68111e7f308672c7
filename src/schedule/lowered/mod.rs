//! A pipeline under a schedule, and the questions that can be asked about it.
//!
//! [`Lowered`] only holds a nest for each case of `specialize`, and hands each question to the file whose job it is:
//!
//! | about | files |
//! | --- | --- |
//! | the nest with its sizes, and its iterations | `variant`, `domain`, `conditions`, `loads` |
//! | boxes and buffers | `regions`, `storage`, `requirements`, `checker`, `blame`, `hardware` |
//! | wrong results | `hazards`, `collisions`, `window` |
//! | what is shown | `lines`, `print`, `print_steps`, `stores`, `maps`, `explain`, `equivalence`, `cases` |
//! | costs | `costs` of one func, `operations` of one stage, `figures` of the whole |

mod blame;
mod cases;
mod checker;
mod collisions;
mod conditions;
mod costs;
mod domain;
mod equivalence;
mod explain;
mod figures;
mod hardware;
mod hazards;
mod lines;
mod loads;
mod maps;
mod operations;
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
pub(crate) use figures::Figures;
pub use stores::NoStores;
use variant::Variant;

use super::index::Index;
use super::loops::LocalVar;
use super::specialize::{Case, MAX_CASES};
use super::{Buffer, Finding, FindingKind, FuncId, Pipeline, Place, Schedule, StageId};
use crate::affine::{Constraint, Expr, Map, Range};
use crate::solve::Solver;

/// The loop nest of a pipeline under a schedule.
pub struct Lowered {
    pipeline: Arc<Pipeline>,
    schedule: Arc<Schedule>,
    /// One, unless the schedule has specializations.
    cases: Vec<LoweredCase>,
    has_every_case: bool,
}

struct LoweredCase {
    case: Case,
    variant: Variant,
    /// What its conditions ask of the sizes that are not known. `None` if the known ones rule it out.
    facts: Option<Vec<Index>>,
}

impl LoweredCase {
    /// The solver that knows the facts, unless the case never runs.
    fn solver(&self, solver: &Solver) -> Option<Solver> {
        let facts = self.facts.as_ref()?;
        if facts.is_empty() {
            return Some(solver.clone());
        }
        let constraints =
            facts.iter().filter_map(|fact| fact.to_expr(&|_| None)).map(Constraint::non_negative);
        let is_impossible =
            conditions::Conditions::default().all(facts.iter().cloned()).is_impossible(solver) == Ok(true);
        (!is_impossible).then(|| solver.clone().assuming(constraints))
    }
}

impl Lowered {
    /// `schedule` has to be made for `pipeline`.
    pub fn new(pipeline: Arc<Pipeline>, mut schedule: Arc<Schedule>) -> Lowered {
        if schedule.lags_behind(&pipeline) {
            Arc::make_mut(&mut schedule).catch_up(&pipeline);
        }
        let (cases, has_every_case) = schedule.cases();
        let sizes = std::cell::LazyCell::new(|| variant::sizes(&pipeline, &schedule));
        let lower = |case: Case| {
            let sized = |fact: &Index| fact.bound(&|_| None, &|param| sizes.get(param).cloned());
            let mut facts: Vec<Index> =
                case.facts().iter().map(sized).filter(|fact| !fact.is_non_negative()).collect();
            facts.extend(pipeline.multiples().map(|fact| sized(&fact)).filter(|fact| fact.has_params()));
            let facts = facts.iter().all(|fact| fact.settled().is_none()).then_some(facts);
            LoweredCase { variant: Variant::new(pipeline.clone(), schedule.clone(), &case), case, facts }
        };
        let cases = cases.into_iter().map(lower).collect();
        drop(sizes);
        Lowered { pipeline, schedule, cases, has_every_case }
    }

    /// The cases that have a nest. One that ends in `specialize_fail` counts only if there is no other.
    fn compiled(&self) -> impl DoubleEndedIterator<Item = &LoweredCase> {
        let all_fail = self.cases.iter().all(|own| own.case.fails_by.is_some());
        self.cases.iter().filter(move |own| own.case.fails_by.is_none() || all_fail)
    }

    /// Those of them that the known sizes allow.
    fn possible(&self) -> impl DoubleEndedIterator<Item = &LoweredCase> {
        self.compiled().filter(|own| own.facts.is_some())
    }

    /// The case that the sizes choose, or else the one that is least specialized.
    fn main(&self) -> &LoweredCase {
        self.possible().next_back().or(self.compiled().next_back()).unwrap_or(&self.cases[0])
    }

    /// The nest, if the known sizes leave just one.
    fn only(&self) -> Option<&Variant> {
        (self.possible().count() <= 1).then(|| &self.main().variant)
    }

    /// A nest in which the stage takes that branch.
    fn taking(&self, stage: StageId, branch: usize) -> Option<&Variant> {
        let takes = |own: &&LoweredCase| {
            own.case.branches.iter().all(|(other, taken)| *other != stage || *taken == branch)
        };
        self.possible().rfind(takes).or_else(|| self.compiled().rfind(takes)).map(|own| &own.variant)
    }

    /// The conditions under which the nest of a hover or of the costs runs, if the sizes leave a choice.
    pub(crate) fn main_case(&self) -> Option<String> {
        self.only().is_none().then(|| self.main().case.text())
    }

    /// What is illegal, out of bounds or wrong, beyond what [`Schedule::apply`] said.
    pub fn findings(&self, solver: &Solver) -> Vec<Finding> {
        self.checked(solver).0
    }

    /// The findings, and whether they are the same whatever the solver's budget.
    pub(crate) fn checked(&self, solver: &Solver) -> (Vec<Finding>, bool) {
        let (mut is_final, mut found) = (true, Vec::new());
        for own in self.compiled().take_while(|_| !solver.is_cancelled()) {
            let variant = &own.variant;
            let mut findings = [
                variant.nest.findings.clone(),
                variant.overflow().into_iter().collect(),
                hardware::findings(variant),
            ]
            .concat();
            if let Some(solver) = own.solver(solver) {
                let (requirements, (hazards, has_asked)) =
                    (requirements::requirements(variant, &solver), hazards::hazards(variant, &solver));
                is_final &=
                    !has_asked && requirements.iter().all(|finding| finding.kind != FindingKind::Requires);
                findings.extend(requirements.into_iter().chain(hazards));
            }
            found.push((&own.case, findings));
        }
        (cases::merged_findings(found).into_iter().chain(self.findings_about_cases()).collect(), is_final)
    }

    fn findings_about_cases(&self) -> impl Iterator<Item = Finding> {
        let finding =
            |kind, directive, message: String| Finding::new(kind, Place::Directive(directive, None), message);
        let mut possible = self.cases.iter().filter(|own| own.facts.is_some());
        let fails_by = possible
            .clone()
            .find_map(|own| own.case.fails_by)
            .filter(|_| possible.all(|own| own.case.fails_by.is_some()));
        let fails = fails_by.map(|directive| {
            finding(
                FindingKind::AlwaysFails,
                directive,
                "no specialization holds for these sizes, so the pipeline always stops here".to_owned(),
            )
        });
        let sampled = self.schedule.first_specialization().filter(|_| !self.has_every_case).map(|directive| {
            finding(FindingKind::Unproved, directive, format!("the specializations combine in more than {MAX_CASES} ways, so each is checked alone, and not with those of other stages"))
        });
        fails.into_iter().chain(sampled)
    }

    /// Whether every func has its place: none is illegal, and none was given up on.
    pub fn is_complete(&self) -> bool {
        self.compiled().all(|own| own.variant.is_complete())
    }

    /// Whether the buffer's boxes are known: no mistake or skipped statement may change them.
    pub(crate) fn is_certain(&self, buffer: Buffer) -> bool {
        self.main().variant.is_certain(buffer)
    }

    /// In how many places the func is computed: none if it is inlined. Each case that may run counts.
    pub(crate) fn copies(&self, func: FuncId) -> usize {
        self.main().variant.nest.productions_of[func].len() * self.possible().count().max(1)
    }

    /// All that is computed of a func, or required of an input or an inlined func. `None` if it is not known exactly, or
    /// depends on which specialization runs.
    pub fn region(&self, buffer: Buffer, solver: &Solver) -> Option<Vec<Range>> {
        let region = regions::region(&self.main().variant, buffer, solver)?;
        let mut others =
            self.possible().filter(|own| !std::ptr::eq(*own, self.main()) && own.solver(solver).is_some());
        others
            .all(|own| regions::region(&own.variant, buffer, solver).as_ref() == Some(&region))
            .then_some(region)
    }

    /// From the loops around the stage's store, outermost first, to its pure variables and then its reduction variables.
    /// `None` if the stage has no loops, has several copies, or is not affine in them.
    pub fn iteration_map(&self, stage: StageId) -> Option<Map> {
        maps::iteration_map(self.only()?, stage)
    }

    /// From the same loops to the element that the `n`th written read of `buffer` touches.
    pub fn access_map(&self, stage: StageId, buffer: Buffer, n: usize) -> Option<Map> {
        maps::access_map(self.only()?, stage, buffer, n)
    }

    /// The whole pipeline, with bounds and guards. Specializations that the sizes rule out are left out.
    pub fn nest_text(&self) -> String {
        let listing = |own: &LoweredCase| match own.case.fails_by {
            Some(_) => vec![(0, "fail  // specialize_fail".to_owned())],
            None => print::nest_listing(&own.variant),
        };
        let none_runs = self.cases.iter().all(|own| own.facts.is_none());
        let shown: Vec<_> = self
            .cases
            .iter()
            .filter(|own| own.facts.is_some() || none_runs)
            .map(|own| (&own.case, listing(own)))
            .collect();
        let mut merged = cases::merged_listing(&shown, 0);
        merged.extend(cases::notes_on_equal_branches(&shown, &merged));
        if let ([(case, _)], true) = (&shown[..], self.cases.len() > 1) {
            merged.insert(0, (0, format!("// these sizes take the specialization for {}", case.text())));
        }
        merged.extend(
            (!self.has_every_case)
                .then(|| (0, "// not shown: most combinations of specializations".to_owned())),
        );
        print::text_of(merged)
    }

    /// The loops of one func, and those around them.
    pub(crate) fn func_nest_text(&self, func: FuncId) -> String {
        print::func_nest_text(&self.main().variant, func)
    }

    /// What each split, fuse and rename turns into, for every stage that has any.
    pub fn steps_text(&self) -> String {
        let of_case = |own: &LoweredCase| {
            format!("// where {}\n{}", own.case.text(), print_steps::steps_text(&own.variant))
        };
        self.only().map_or_else(|| self.possible().map(of_case).collect(), print_steps::steps_text)
    }

    /// Calls `visit` with the func and index of each store, as if every loop were serial. Stores that a guard, predicate
    /// or blend masks are left out, and so are those inside inline reductions.
    pub fn stores(&self, visit: impl FnMut(FuncId, &[i64]) -> std::io::Result<()>) -> Result<(), NoStores> {
        match (self.main_case(), self.possible().next()) {
            (Some(case), _) => Err(NoStores::UnknownCase(case)),
            (None, None) => Ok(()),
            (None, Some(only)) => stores::stores(&only.variant, visit),
        }
    }

    pub(crate) fn costs(&self, buffer: Buffer, solver: &Solver) -> Costs {
        costs::costs(&self.main().variant, buffer, solver)
    }

    /// With estimates for the sizes that are not known. Also gives the case that they are for, if several may run.
    pub(crate) fn figures(&self, solver: &Solver) -> (Figures, Option<String>) {
        if self.pipeline.estimates.is_empty() {
            return (figures::figures(&self.main().variant, solver), self.main_case());
        }
        let (mut pipeline, sizes) =
            (Pipeline::clone(&self.pipeline), variant::sizes(&self.pipeline, &self.schedule));
        let is_given =
            |param: &_| sizes.get(param).is_some_and(|size| !size.has_params() && size.as_const() != Some(0));
        for (param, value) in
            std::mem::take(&mut pipeline.estimates).into_iter().filter(|(param, _)| !is_given(param))
        {
            pipeline.constraints.retain(|(own, _)| *own != param);
            pipeline.constraints.push((param, Expr::Const(value)));
        }
        Lowered::new(pipeline.into(), self.schedule.clone()).figures(solver)
    }

    /// What one directive does to the loops of a stage in that branch. Empty if the stage has none.
    pub(crate) fn reshapings(&self, stage: StageId, branch: usize, directive: usize) -> Vec<Reshaping> {
        self.taking(stage, branch)
            .map_or(Vec::new(), |variant| explain::reshapings(variant, stage, directive))
    }

    /// The extent of one of a stage's loop variables: `8`, `W / 2` or `≤ 34`.
    pub(crate) fn extent_text(
        &self,
        stage: StageId,
        branch: usize,
        var: LocalVar,
        solver: &Solver,
    ) -> Option<String> {
        explain::extent_text(self.taking(stage, branch)?, stage, var, solver)
    }

    /// Equal for two schedules only if they visit the same points in the same order. `None` if that is not worked out.
    pub(crate) fn outline(&self) -> Option<Outline> {
        equivalence::outline(self.only()?)
    }
}
