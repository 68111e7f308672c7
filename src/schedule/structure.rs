//! How funcs and schedules describe themselves to the structural hash.
//!
//! Variables and loops count by position, params and inputs are free variables, and funcs are graph nodes.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::definition::VariableRole;
use super::index::Index;
use super::loops::{Reshape, StageLoops};
use super::plan::Level;
use super::value::Form;
use super::{Buffer, FuncId, Name, Pipeline, Schedule, StageId, Value};
use crate::affine::Expr;
use crate::hash::{self, Identity, Reducer, Structural};

/// Something with structure.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A func, with all that it reads.
    Func(FuncId),
    /// A schedule of this pipeline.
    Schedule(&'a Schedule),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Feature {
    Number(u64),
    Word(String),
    Size(Expr),
    Free(Name),
    Func(FuncId),
}

fn word(of: impl std::fmt::Debug) -> Feature {
    Feature::Word(format!("{of:?}"))
}

fn number(value: usize) -> Feature {
    Feature::Number(value as u64)
}

fn size(index: &Index) -> Feature {
    index.to_expr(&|_| None).map_or(Feature::Number(0), Feature::Size)
}

impl Pipeline {
    /// A hash that ignores the names of funcs and variables, and with `map_free_vars` those of params and inputs too.
    pub fn structural_hash(&self, subject: Subject, map_free_vars: bool) -> u64 {
        self.described(&[subject], |nodes| hash::structural_hash(&nodes[0], map_free_vars))
    }

    /// Whether the two are alike in all that [`Pipeline::structural_hash`] looks at.
    pub fn structurally_equal(&self, a: Subject, b: Subject, map_free_vars: bool) -> bool {
        self.described(&[a, b], |nodes| hash::structurally_equal(&nodes[0], &nodes[1], map_free_vars))
    }

    /// Each func that has the structure of an earlier one, with the first such.
    pub fn duplicate_funcs(&self) -> Vec<(FuncId, FuncId)> {
        // Hashing every func's whole graph would be quadratic, so a key that ignores sharing picks the candidates.
        let mut keys: Vec<u64> = Vec::new();
        let mut firsts: FxHashMap<u64, Vec<FuncId>> = FxHashMap::default();
        let mut candidates = Vec::new();
        for func in 0..self.funcs.len() {
            let mut tokens = self.tokens(func);
            for token in &mut tokens {
                if let Feature::Func(producer) = token {
                    *token = Feature::Number(keys.get(*producer).copied().unwrap_or(0));
                }
            }
            keys.push(FxBuildHasher.hash_one(tokens));
            if !self.funcs[func].is_anonymous && !self.funcs[func].is_derived {
                let earlier = firsts.entry(keys[func]).or_default();
                candidates.extend(earlier.first().map(|first| (func, *first)));
                earlier.push(func);
            }
        }
        if candidates.is_empty() {
            return candidates;
        }
        let subjects: Vec<Subject> = (0..self.funcs.len()).map(Subject::Func).collect();
        self.described(&subjects, |nodes| {
            // Consumers go first: that two are equal settles it for all that they read.
            let (mut proved, mut found) = (FxHashSet::default(), Vec::new());
            for &(func, _) in candidates.iter().rev() {
                let is_equal = |other: &&FuncId| {
                    proved.contains(&(func, **other))
                        || hash::structurally_equal(&nodes[func], &nodes[**other], false)
                };
                let mut earlier = firsts[&keys[func]].iter().take_while(|other| **other < func);
                if let Some(&first) = earlier.find(is_equal) {
                    found.push((func, first));
                    self.add_counterparts((func, first), &mut proved);
                }
            }
            found.reverse();
            found
        })
    }

    /// Adds two equal funcs, and each pair of funcs that they read in the same place. The later of a pair is first.
    fn add_counterparts(&self, equal: (FuncId, FuncId), pairs: &mut FxHashSet<(FuncId, FuncId)>) {
        let mut pending = vec![equal];
        while let Some((a, b)) = pending.pop() {
            if a != b && pairs.insert((a.max(b), a.min(b))) {
                pending.extend(self.tokens(a).into_iter().zip(self.tokens(b)).filter_map(
                    |pair| match pair {
                        (Feature::Func(a), Feature::Func(b)) => Some((a, b)),
                        _ => None,
                    },
                ));
            }
        }
    }

    fn described<T>(&self, subjects: &[Subject], then: impl FnOnce(&[Described]) -> T) -> T {
        let own = subjects.iter().map(|subject| match subject {
            Subject::Func(func) => vec![Feature::Func(*func)],
            Subject::Schedule(schedule) => self.schedule_tokens(schedule),
        });
        let tokens: Vec<Vec<Feature>> =
            (0..self.funcs.len()).map(|func| self.tokens(func)).chain(own).collect();
        let frees: Vec<Vec<Free>> =
            tokens.iter().map(|list| list.iter().filter_map(Free::of).collect()).collect();
        let funcs = Cell::new(&[][..]);
        let nodes: Vec<Described> = tokens
            .iter()
            .zip(&frees)
            .map(|(tokens, frees)| Described { tokens, frees, funcs: &funcs })
            .collect();
        funcs.set(&nodes);
        then(&nodes[self.funcs.len()..])
    }

    fn tokens(&self, func: FuncId) -> Vec<Feature> {
        let mut tokens = Vec::new();
        for definition in &self.funcs[func].stages {
            let rdom = definition.rdom.map(|rdom| &self.rdoms[rdom]);
            let extents = rdom.iter().flat_map(|rdom| &rdom.extents);
            tokens.push(Feature::Number(u64::MAX));
            tokens
                .extend(extents.flat_map(|extent| [&extent.min, &extent.extent]).cloned().map(Feature::Size));
            let position = |name: &Name| {
                definition
                    .variables
                    .iter()
                    .position(|v| v.name == *name && matches!(v.role, VariableRole::Pure(_)))
            };
            // Equal parts get one number, so that a named expression and a copy of it are alike.
            let (mut known, mut numbers) =
                (FxHashMap::default(), FxHashMap::<Vec<Feature>, usize>::default());
            for list in [&definition.left[..], &definition.values, rdom.map_or(&[], |rdom| &rdom.conditions)]
            {
                tokens.push(number(list.len()));
                for value in list {
                    let root = value.folded(&mut known, &mut |part: &Value, operands: Vec<usize>| {
                        let mut own = self.form_tokens(func, part, &position);
                        own.extend([operands.len()].into_iter().chain(operands).map(number));
                        let next = numbers.len();
                        *numbers.entry(own).or_insert_with_key(|own| {
                            tokens.extend_from_slice(own);
                            next
                        })
                    });
                    tokens.push(number(root));
                }
            }
        }
        tokens
    }

    fn form_tokens(
        &self,
        func: FuncId,
        part: &Value,
        position: &dyn Fn(&Name) -> Option<usize>,
    ) -> Vec<Feature> {
        match &part.0.form {
            Form::Int(value) => vec![number(0), Feature::Number(value.cast_unsigned())],
            Form::Float(value) => vec![number(1), Feature::Number(value.to_bits())],
            Form::Var(name) => vec![number(2), number(position(name).unwrap_or(0))],
            Form::RVar(_, dimension) => vec![number(2), number(*dimension)],
            Form::Size(size) => vec![number(3), Feature::Size(size.clone())],
            Form::Scalar(name) => vec![number(4), Feature::Free(name.clone())],
            Form::Read { buffer, element, .. } => {
                let target = match *buffer {
                    Buffer::Input(_) => Feature::Free(self.name(*buffer).clone()),
                    Buffer::Func(other) if other == func => number(0),
                    Buffer::Func(other) => Feature::Func(other),
                };
                vec![number(5), target, number(*element)]
            }
            Form::Apply(operator) => vec![word(operator)],
            Form::Cast => vec![word(part.ty())],
            Form::Undefined => vec![number(6)],
        }
    }

    fn schedule_tokens(&self, schedule: &Schedule) -> Vec<Feature> {
        let mut tokens = Vec::new();
        let is_own =
            |(func, _): &(FuncId, _)| !self.funcs[*func].is_derived || schedule.derived.contains(func);
        for (func, plan) in schedule.funcs.iter().enumerate().filter(is_own) {
            tokens.push(Feature::Func(func));
            for level in [&plan.compute.level, plan.store_level()]
                .into_iter()
                .chain(plan.hoist.as_ref().map(|own| &own.level))
            {
                tokens.push(number(matches!(level, Level::Root).into()));
                if let Level::Loop(owner, name) = level {
                    let stages = 0..self.funcs[*owner].stages.len();
                    let slots =
                        stages.map(|stage| schedule.loops(StageId { func: *owner, stage }).slot(name));
                    tokens.extend([number(2), Feature::Func(*owner), word(slots.collect::<Vec<_>>())]);
                }
            }
            tokens.push(word(&plan.storage));
            for limit in &plan.limits {
                tokens.extend([
                    word((limit.dimension, std::mem::discriminant(&limit.kind))),
                    size(&limit.amount),
                ]);
                tokens.extend(limit.kind.operand().map(size));
            }
            for (stage, loops) in
                plan.stages.iter().enumerate().chain(plan.branches.iter().map(|own| (own.stage, &own.loops)))
            {
                loop_tokens(loops, &mut tokens);
                if let Some(follows) = &loops.follows {
                    let alignments = follows
                        .alignments
                        .iter()
                        .map(|(name, own)| (loops.slot(name), *own))
                        .collect::<Vec<_>>();
                    tokens.extend([
                        Feature::Func(follows.leader.func),
                        word((stage, follows.leader.stage, loops.slot(&follows.var.name), alignments)),
                    ]);
                }
                tokens.extend(loops.prefetches.iter().flat_map(|own| {
                    [
                        word((self.name(own.buffer), loops.slot(&own.at.name), loops.slot(&own.from.name))),
                        Feature::Size(own.distance.clone()),
                    ]
                }));
            }
            tokens.extend(plan.branches.iter().map(|own| {
                word((
                    own.stage,
                    own.parent,
                    own.condition.as_ref().map(|own| own.condition_text(true, false)),
                ))
            }));
            tokens.extend(
                plan.memory
                    .map(|(memory, _)| word(memory))
                    .into_iter()
                    .chain(plan.ring.as_ref().map(|(count, _)| size(count))),
            );
            tokens.extend(
                [plan.async_by.map(|_| word("async")), plan.memoized_by.map(|_| word("memoize"))]
                    .into_iter()
                    .flatten(),
            );
            for wrapper in schedule.wrappers.iter().filter(|own| own.func == func) {
                tokens.extend(wrapper.consumers.iter().copied().map(Feature::Func));
            }
        }
        tokens
    }
}

fn loop_tokens(loops: &StageLoops, tokens: &mut Vec<Feature>) {
    for reshape in &loops.reshapes {
        match reshape {
            Reshape::Split(split) => tokens.extend([word((split.old, split.tail)), size(&split.factor)]),
            Reshape::Fuse { inner, outer, .. } => tokens.push(word((inner, outer))),
            Reshape::Rename { old, .. } => tokens.push(word(old)),
        }
    }
    tokens.extend(loops.slots.iter().map(|slot| word((slot.var, slot.kind))));
    tokens.push(word((loops.atomic, loops.allows_races)));
}

/// A func or schedule, as a list of tokens.
struct Described<'a> {
    tokens: &'a [Feature],
    /// One for each `Token::Free`, in order.
    frees: &'a [Free],
    funcs: &'a Cell<&'a [Described<'a>]>,
}

struct Free(Name);

impl Free {
    fn of(token: &Feature) -> Option<Free> {
        if let Feature::Free(name) = token { Some(Free(name.clone())) } else { None }
    }
}

impl Structural for Free {
    fn kind(&self) -> &'static str {
        "input"
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::Name("input", self.0.to_string()))
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        reducer.free_var(&self.0);
    }
}

impl Structural for Described<'_> {
    fn kind(&self) -> &'static str {
        "func"
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of(self))
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        reducer.mark_graph_node();
        let mut frees = self.frees.iter();
        for token in self.tokens {
            match token {
                Feature::Number(value) => reducer.hashed_value(*value),
                Feature::Word(word) => reducer.text(word),
                Feature::Size(size) => reducer.child(size),
                Feature::Free(_) => frees.next().into_iter().for_each(|free| reducer.child(free)),
                Feature::Func(func) => reducer.child(&self.funcs.get()[*func]),
            }
        }
    }
}
