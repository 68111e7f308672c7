//! `specialize`: other loops for a stage, which run where a condition on the params and sizes holds.
//!
//! - A *branch* is the loops that one `specialize` gives a stage. Halide takes the first whose condition holds.
//! - A *case* is one way for all conditions to come out. It picks a branch of each stage, and so has one plain nest.
//!
//! `f.specialize(W >= 8).vectorize(x, 8)` makes two cases: `W >= 8` with the vector loop, and `W < 8` without.
//! Each case is lowered on its own, and is checked only for the sizes at which it runs.

use std::sync::Arc;

use super::index::Index;
use super::indexing::fixed_condition;
use super::plan::Branch;
use super::value::Form;
use super::{Finding, FindingKind, Operator, Pipeline, Place, Schedule, StageId, Type, Value};
use crate::affine::{Expr, Param};

/// With more cases than this, each branch is lowered once, and not with every branch of the other stages.
pub(super) const MAX_CASES: usize = 32;
/// The most branches of one func.
const MAX_BRANCHES: usize = 128;

/// A condition, and whether it holds.
pub(super) type Choice = (Value, bool);

#[derive(Clone, Default)]
pub(super) struct Case {
    /// In the order in which they are tested.
    pub(super) choices: Vec<Choice>,
    /// The branch that each stage takes, if it has any.
    pub(super) branches: Vec<(StageId, usize)>,
    /// The `specialize_fail` that it runs into.
    pub(super) fails_by: Option<usize>,
}

impl Schedule {
    /// Gives the branch for the condition, which starts as a copy of its parent. `None` stands for `specialize_fail`.
    pub(crate) fn specialize(
        &mut self,
        (stage, parent): (StageId, usize),
        condition: Option<Value>,
        directive: usize,
    ) -> Result<usize, Finding> {
        let refuse =
            |kind, message: &str| Err(Finding::new(kind, Place::Directive(directive, None), message));
        match &condition {
            Some(own) if own.ty() != Type::Bool => {
                return refuse(FindingKind::Type, "`specialize` takes a condition, such as `W >= 8`");
            }
            Some(own) if !own.is_fixed() => {
                return refuse(
                    FindingKind::Type,
                    "`specialize` is decided before any loop runs, so its condition can use only params and sizes",
                );
            }
            _ => {}
        }
        for (number, branch) in self.children(stage, parent) {
            match (&branch.condition, &condition) {
                (Some(known), Some(new)) if known.is_same(new) => return Ok(number),
                (None, _) => {
                    return refuse(
                        FindingKind::BadPlacement,
                        "nothing can follow `specialize_fail`; move this above it",
                    );
                }
                _ => {}
            }
        }
        if self.funcs[stage.func].branches.len() >= MAX_BRANCHES {
            return refuse(
                FindingKind::Limit,
                &format!("this is past the limit of {MAX_BRANCHES} specializations of one func"),
            );
        }
        self.loops_in_mut(stage, parent).scheduled_by.get_or_insert(directive);
        let loops = self.loops_in(stage, parent).clone();
        let branches = &mut self.funcs[stage.func].branches;
        branches.push(Branch { stage: stage.stage, parent, condition, directive, loops });
        Ok(branches.len())
    }

    fn children(&self, stage: StageId, parent: usize) -> impl Iterator<Item = (usize, &Branch)> {
        (1..)
            .zip(&self.funcs[stage.func].branches)
            .filter(move |(_, own)| own.stage == stage.stage && own.parent == parent)
    }

    fn specialized_stages(&self) -> Vec<StageId> {
        let of_funcs = self.funcs.iter().enumerate().rev();
        let mut stages: Vec<StageId> = of_funcs
            .flat_map(|(func, plan)| {
                plan.branches
                    .iter()
                    .filter(|own| own.parent == 0)
                    .map(move |own| StageId { func, stage: own.stage })
            })
            .collect();
        stages.sort_by_key(|stage| (std::cmp::Reverse(stage.func), stage.stage));
        stages.dedup();
        stages
    }

    /// Runs the tests of every stage. `decide` is asked about each condition that is not yet among the choices.
    fn case(&self, stages: &[StageId], mut decide: impl FnMut(&Value) -> bool) -> Case {
        let mut case = Case::default();
        for &stage in stages {
            let mut taken = 0;
            while let Some((number, branch)) = self.children(stage, taken).find(|(_, branch)| {
                let Some(condition) = &branch.condition else { return true };
                let known =
                    case.choices.iter().find(|(own, _)| own.is_same(condition)).map(|(_, holds)| *holds);
                known.unwrap_or_else(|| {
                    case.choices.push((condition.clone(), decide(condition)));
                    case.choices.last().is_some_and(|(_, holds)| *holds)
                })
            }) {
                if branch.condition.is_none() {
                    case.fails_by = Some(branch.directive);
                    return case;
                }
                taken = number;
            }
            case.branches.push((stage, taken));
        }
        case
    }

    /// The cases, with "holds" before "does not hold" at each test, and whether those are all.
    pub(super) fn cases(&self) -> (Vec<Case>, bool) {
        let (stages, mut cases, mut answers) = (self.specialized_stages(), Vec::new(), Vec::new());
        while cases.len() < MAX_CASES {
            let mut given = answers.iter().copied();
            let case = self.case(&stages, |_| given.next().unwrap_or(true));
            answers = case.choices.iter().map(|(_, holds)| *holds).collect();
            cases.push(case);
            // The next case turns the last test that held.
            let Some(last) = answers.iter().rposition(|holds| *holds) else { return (cases, true) };
            answers.splice(last.., [false]);
        }
        (self.covering_cases(&stages), false)
    }

    /// One case for each branch, in which only the conditions that lead to it hold, and one in which none does.
    fn covering_cases(&self, stages: &[StageId]) -> Vec<Case> {
        let paths = self.funcs.iter().flat_map(|plan| {
            let parent = |own: &&Branch| plan.branches.get(own.parent.checked_sub(1)?);
            plan.branches.iter().map(move |own| {
                std::iter::successors(Some(own), parent).filter_map(|own| own.condition.as_ref()).collect()
            })
        });
        let of_path =
            |path: Vec<&Value>| self.case(stages, |condition| path.iter().any(|own| own.is_same(condition)));
        let mut cases: Vec<Case> = paths.take(MAX_BRANCHES).chain([Vec::new()]).map(of_path).collect();
        let key = |case: &Case| case.choices.iter().map(|(_, holds)| !holds).collect::<Vec<_>>();
        cases.sort_by_key(key);
        cases.dedup_by_key(|case| key(case));
        cases
    }

    /// The directive of the first branch of any func.
    pub(super) fn first_specialization(&self) -> Option<usize> {
        self.funcs.iter().flat_map(|plan| &plan.branches).map(|branch| branch.directive).min()
    }
}

impl Case {
    /// Puts the chosen branches in the place of their stages, and what the conditions fix among the constraints.
    pub(super) fn apply(&self, pipeline: &mut Arc<Pipeline>, schedule: &mut Arc<Schedule>) {
        for &(stage, branch) in self.branches.iter().filter(|(_, branch)| *branch > 0) {
            let loops = schedule.loops_in(stage, branch).clone();
            *Arc::make_mut(schedule).loops_in_mut(stage, 0) = loops;
        }
        for (param, value) in self.fixed_params() {
            if pipeline.constraint(&param).is_none() {
                Arc::make_mut(pipeline).constraints.push((param, Expr::Const(value)));
            }
        }
    }

    /// The params that a condition such as `K == 4 && W > 8` sets to a number.
    fn fixed_params(&self) -> Vec<(Param, i64)> {
        let mut pending: Vec<&Value> =
            self.choices.iter().filter(|(_, holds)| *holds).map(|(condition, _)| condition).collect();
        let mut fixed = Vec::new();
        while let Some(condition) = pending.pop().filter(|_| fixed.len() + pending.len() < MAX_BRANCHES) {
            match (&condition.0.form, &condition.0.operands[..]) {
                (Form::Apply(Operator::And), both) if condition.0.nodes < MAX_BRANCHES => {
                    pending.extend(both)
                }
                (Form::Apply(Operator::Equal), [a, b]) => {
                    fixed.extend([(a, b), (b, a)].into_iter().find_map(|(name, number)| {
                        match name.as_size()? {
                            Expr::Param(param) => Some((param, number.as_int()?)),
                            _ => None,
                        }
                    }))
                }
                _ => {}
            }
        }
        fixed
    }

    /// What the choices say about the sizes, as far as they are integer arithmetic.
    pub(super) fn facts(&self) -> Vec<Index> {
        let of_choice = |(condition, holds): &Choice| {
            if *holds { fixed_condition(condition) } else { fixed_condition(condition).not() }
        };
        self.choices.iter().flat_map(|choice| of_choice(choice).conjuncts()).filter(Index::is_known).collect()
    }

    /// Whether a condition holds in this case, if Halide sees that.
    pub(super) fn decides(&self, condition: &Value) -> Option<bool> {
        if let (Form::Apply(Operator::Not), [opposite]) = (&condition.0.form, &condition.0.operands[..])
            && let Some((_, holds)) = self.choices.iter().find(|(own, _)| own.is_same(opposite))
        {
            return Some(!holds);
        }
        let chosen = self.choices.iter().find(|(own, _)| own.is_same(condition)).map(|(_, holds)| *holds);
        chosen.or_else(|| {
            let (fixed, index) =
                (self.fixed_params(), Some(condition).filter(|own| own.is_fixed()).map(fixed_condition)?);
            let value = |param: &Param| {
                fixed.iter().find(|(own, _)| own == param).map(|(_, value)| Index::from(*value))
            };
            Some(index.bound(&|_| None, &value).as_const().filter(|_| index.has_params())? >= 0)
        })
    }

    /// `W >= 8 && !(K == 4)`
    pub(super) fn text(&self) -> String {
        let texts: Vec<String> = self
            .choices
            .iter()
            .map(|(condition, holds)| condition.condition_text(*holds, self.choices.len() > 1))
            .collect();
        texts.join(" && ")
    }
}
