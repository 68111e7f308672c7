//! Lowers a stage's splits, fuses and renames to Halide's eight kinds of step, and applies those to its store.
//!
//! Everything else about a stage (its loops, guards, boxes, stores and maps) comes from the result.

use super::Tail;
use super::definition::{Definition, VariableRole};
use super::index::{Index, Interval, LetPart, VarId, VarKind};
use super::loops::{LocalVar, Reshape, Split, StageLoops};
use super::plan::FuncPlan;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    Substitution,
    SubstitutionInCalls,
    SubstitutionInProvides,
    LetStmt,
    PredicateCalls,
    PredicateProvides,
    Predicate,
    BlendProvides,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) kind: StepKind,
    /// What is replaced or defined. The steps that hold a condition give the variable that was split.
    pub(crate) var: VarId,
    pub(crate) value: Index,
    /// The position of the split, fuse or rename that it comes from.
    pub(crate) reshape: usize,
}

/// A stage's steps, for given ranges of its variables.
#[derive(Clone, Debug)]
pub(crate) struct Steps {
    pub(crate) list: Vec<Step>,
    /// For each of the stage's variables, made ones included.
    pub(crate) ranges: Vec<Interval>,
    ids: Vec<VarId>,
    /// The splits that are known to divide evenly, by position among the reshapes.
    pub(crate) even: Vec<usize>,
}

impl Steps {
    /// The stage's loops are numbered from `first_loop`, outermost first.
    pub(super) fn new(
        definition: &Definition,
        plan: &FuncPlan,
        loops: &StageLoops,
        region: &[Interval],
        first_loop: VarId,
    ) -> Steps {
        let mut ranges = definition.ranges(region);
        ranges.resize(loops.vars.len(), Interval::new(0, 0));
        let mut ids: Vec<VarId> =
            (0..ranges.len()).map(|var| VarKind::Let(var, LetPart::Whole).id()).collect();
        for (depth, slot) in loops.slots.iter().rev().enumerate() {
            ids[slot.var] = first_loop + depth;
        }
        let own = definition.variables.iter().map(|variable| match &variable.role {
            VariableRole::Pure(dimension) => plan.known_multiple(*dimension).cloned(),
            VariableRole::Reduction { range, .. } => Some(range.extent()),
        });
        let mut multiples: Vec<Option<Index>> = own.collect();
        multiples.resize(ranges.len(), None);
        let mut steps = Steps { list: Vec::new(), ranges, ids, even: Vec::new() };
        for (position, reshape) in loops.reshapes.iter().enumerate() {
            reshape.set_ranges(&mut steps.ranges);
            let made = match *reshape {
                Reshape::Split(ref split) => steps.split(split, position, &mut multiples),
                Reshape::Fuse { inner, outer, fused, .. } => {
                    multiples[fused] =
                        multiples[inner].as_ref().zip(multiples[outer].as_ref()).map(|(a, b)| a.times(b));
                    steps.fuse(inner, outer, fused)
                }
                Reshape::Rename { old, new, .. } => [StepKind::Substitution, StepKind::LetStmt]
                    .map(|kind| (kind, steps.ids[old], steps.var(new)))
                    .into(),
            };
            steps.list.extend(made.into_iter().map(|(kind, var, value)| Step {
                kind,
                var,
                value,
                reshape: position,
            }));
        }
        steps
    }

    pub(crate) fn var(&self, var: LocalVar) -> Index {
        Index::var(self.ids[var])
    }

    fn split(
        &mut self,
        split: &Split,
        position: usize,
        multiples: &mut [Option<Index>],
    ) -> Vec<(StepKind, VarId, Index)> {
        let Split { old, outer, inner, ref factor, .. } = *split;
        let range = self.ranges[old].clone();
        multiples[inner] = Some(factor.clone());
        let divides = |known: &&Index| *known == factor || known.modulo(factor).as_const() == Some(0);
        multiples[outer] = multiples[old].as_ref().filter(divides).map(|known| known.divided(factor));
        let is_even = multiples[outer].is_some() || factor.as_const() == Some(1);
        if is_even {
            self.even.push(position);
        }
        let start = self.var(outer).times(factor) + &range.min;
        let last_start = &range.max + 1 - factor;
        let surplus = || (-range.extent()).modulo(factor);
        let (old_id, guarded) = (self.ids[old], VarKind::Let(old, LetPart::Guarded).id());
        let guard = |substitution, predicate| {
            vec![
                (substitution, old_id, Index::var(guarded)),
                (StepKind::LetStmt, guarded, self.var(old).promised_at_most(&range.max)),
                (predicate, old_id, &range.max - self.var(old)),
            ]
        };
        let blend =
            |is_whole: Index, is_kept: Index| vec![(StepKind::BlendProvides, old_id, is_whole.max(is_kept))];
        let tail = if is_even { Tail::RoundUp } else { split.tail };
        let mut steps = match tail {
            Tail::GuardWithIf | Tail::Predicate => guard(StepKind::Substitution, StepKind::Predicate),
            Tail::PredicateLoads => guard(StepKind::SubstitutionInCalls, StepKind::PredicateCalls),
            Tail::PredicateStores => guard(StepKind::SubstitutionInProvides, StepKind::PredicateProvides),
            Tail::ShiftInwardsAndBlend => blend(&last_start - &start, self.var(inner) - surplus()),
            Tail::RoundUpAndBlend => {
                blend(&self.ranges[outer].max - self.var(outer) - 1, factor - surplus() - self.var(inner) - 1)
            }
            Tail::Auto | Tail::RoundUp | Tail::ShiftInwards => Vec::new(),
        };
        let base = VarKind::Let(inner, LetPart::Base).id();
        steps.push((StepKind::LetStmt, old_id, Index::var(base) + self.var(inner)));
        steps.push((StepKind::LetStmt, base, if tail.shifts() { start.min(last_start) } else { start }));
        steps
    }

    fn fuse(&self, inner: LocalVar, outer: LocalVar, fused: LocalVar) -> Vec<(StepKind, VarId, Index)> {
        let width = self.ranges[inner].extent();
        let parts = [(inner, self.var(fused).modulo(&width)), (outer, self.var(fused).divided(&width))];
        let of_kind =
            |kind| parts.clone().map(|(var, offset)| (kind, self.ids[var], offset + &self.ranges[var].min));
        [of_kind(StepKind::Substitution), of_kind(StepKind::LetStmt)].concat()
    }
}

/// A condition, and the position of the reshape that it comes from.
pub(crate) type Condition = (Index, usize);

/// A stage's store after all its steps.
#[derive(Clone, Debug, Default)]
pub(crate) struct StoreBody {
    /// Innermost first: each may use later ones.
    pub(super) lets: Vec<(VarId, Index)>,
    /// The stage's variables as its reads see them.
    pub(super) in_calls: Vec<Index>,
    /// And as its store does.
    pub(super) in_provides: Vec<Index>,
    /// And as each blend's load of the old value does.
    pub(super) in_blends: Vec<Vec<Index>>,
    pub(super) guards: Vec<Condition>,
    pub(super) load_conditions: Vec<Condition>,
    pub(super) store_conditions: Vec<Condition>,
    pub(super) blends: Vec<Condition>,
    /// The reshapes whose `SubstitutionInProvides` found something to replace.
    pub(super) promising: Vec<usize>,
}

impl StoreBody {
    pub(super) fn new(definition: &Definition, steps: &Steps) -> StoreBody {
        let variables: Vec<Index> = (0..definition.variables.len()).map(|var| steps.var(var)).collect();
        let mut body =
            StoreBody { in_calls: variables.clone(), in_provides: variables, ..StoreBody::default() };
        steps.list.iter().for_each(|step| body.apply(step));
        body
    }

    fn apply(&mut self, step: &Step) {
        let replace = |index: &mut Index| {
            if index.mentions(step.var) {
                *index = index.with(step.var, &step.value);
            }
        };
        let condition = || (step.value.clone(), step.reshape);
        let in_calls = self.in_calls.iter_mut().chain(self.in_blends.iter_mut().flatten());
        match step.kind {
            StepKind::Substitution => {
                let conditions = [
                    &mut self.guards,
                    &mut self.load_conditions,
                    &mut self.store_conditions,
                    &mut self.blends,
                ];
                let conditions = conditions.into_iter().flatten().map(|(condition, _)| condition);
                let lets = self.lets.iter_mut().map(|(_, value)| value);
                in_calls.chain(&mut self.in_provides).chain(lets).chain(conditions).for_each(replace);
            }
            StepKind::SubstitutionInCalls => in_calls.for_each(replace),
            StepKind::SubstitutionInProvides => {
                self.promising.extend(
                    self.in_provides.iter().any(|index| index.mentions(step.var)).then_some(step.reshape),
                );
                self.in_provides.iter_mut().for_each(replace);
            }
            StepKind::LetStmt => self.lets.push((step.var, step.value.clone())),
            StepKind::PredicateCalls => self.load_conditions.push(condition()),
            StepKind::PredicateProvides => self.store_conditions.push(condition()),
            StepKind::Predicate => self.guards.push(condition()),
            StepKind::BlendProvides => {
                self.in_blends.push(self.in_provides.clone());
                self.blends.push(condition());
            }
        }
    }

    /// Works out something for each let, outermost first, from what is known of the lets around it.
    pub(super) fn through_lets<T>(&self, mut of_value: impl FnMut(&Index, &Lets<T>) -> T) -> Lets<T> {
        let mut known = Lets(Vec::with_capacity(self.lets.len()));
        for (var, value) in self.lets.iter().rev() {
            let result = of_value(value, &known);
            known.0.push((*var, result));
        }
        known
    }
}

pub(super) struct Lets<T>(Vec<(VarId, T)>);

impl<T: Clone> Lets<T> {
    pub(super) fn get(&self, var: VarId) -> Option<T> {
        self.0.iter().find(|(own, _)| *own == var).map(|(_, value)| value.clone())
    }
}
