//! The sizes at which a function with dynamic shapes is run: small ones first, then the edges of its tiles.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::inputs::{Fill, Inputs};
use super::outcome::{BEFORE, Fault, FaultKind, Symptom};
use super::program::{Action, walk};
use super::prove::Parameter;
use super::run::{Keeping, Runner, Trial};

/// What one side may take at one choice of sizes.
const TRIAL_STEPS: u64 = 1_500_000;
/// How often the sizes of the arguments are raised until BEFORE stays within them.
const MOST_REPAIRS: usize = 40;
const LARGEST_EDGE: i64 = 256;
const MIXED_TRIALS: usize = 150;

/// One number that the search chooses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Knob {
    Size {
        argument: usize,
        dim: usize,
    },
    /// The value of an integer argument, or of the elements of a buffer that steers.
    Value {
        argument: usize,
    },
}

/// A value for each knob, and the number of a set of data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Choice {
    values: Vec<i64>,
    data: usize,
}

pub(super) struct SizeSearch<'a, 'p> {
    pub(super) runner: Runner<'a, 'p>,
    pub(super) steps_per_run: u64,
    knobs: Vec<Knob>,
    tried: FxHashSet<Choice>,
    /// Inputs on which both were defined and agreed, with every knob positive.
    pub(super) agreed: Vec<Inputs>,
    /// The first inputs on which BEFORE was undefined.
    pub(super) undefined: Option<(Inputs, Fault)>,
    /// Whether some run ended before it said anything.
    pub(super) has_unfinished: bool,
}

impl<'a, 'p> SizeSearch<'a, 'p> {
    pub(super) fn new(runner: Runner<'a, 'p>) -> SizeSearch<'a, 'p> {
        let mut knobs = Vec::new();
        for (argument, own) in runner.pair.sides[BEFORE].arguments.iter().enumerate() {
            knobs.extend(runner.pair.steers[argument].then_some(Knob::Value { argument }));
            knobs.extend(own.sizes.iter().positions(Option::is_none).map(|dim| Knob::Size { argument, dim }));
        }
        SizeSearch {
            runner,
            steps_per_run: TRIAL_STEPS,
            knobs,
            tried: FxHashSet::default(),
            agreed: Vec::new(),
            undefined: None,
            has_unfinished: false,
        }
    }

    pub(super) fn has_static_shapes(&self) -> bool {
        self.knobs.iter().all(|knob| matches!(knob, Knob::Value { .. }))
    }

    pub(super) fn has_knobs(&self) -> bool {
        !self.knobs.is_empty()
    }

    pub(super) fn uniform(&self, value: i64, data: usize) -> Choice {
        self.choice(data, |_| value)
    }

    /// A size is never negative.
    fn choice(&self, data: usize, value: impl Fn(usize) -> i64) -> Choice {
        let at = |(at, knob): (usize, &Knob)| {
            if let Knob::Size { .. } = knob { value(at).max(0) } else { value(at) }
        };
        Choice { values: self.knobs.iter().enumerate().map(at).collect(), data }
    }

    pub(super) fn inputs(&self, choice: &Choice) -> Inputs {
        let arguments = &self.runner.pair.sides[BEFORE].arguments;
        let mut shapes = arguments
            .iter()
            .map(|own| own.sizes.iter().map(|size| size.unwrap_or(0)).collect_vec())
            .collect_vec();
        let mut fills = (0..arguments.len()).map(|argument| Fill::data(choice.data, argument)).collect_vec();
        for (knob, &value) in self.knobs.iter().zip(&choice.values) {
            match *knob {
                Knob::Size { argument, dim } => shapes[argument][dim] = value,
                // A buffer may hold bounds, or indices below a bound: every other set of data takes it for the latter.
                Knob::Value { argument }
                    if !arguments[argument].sizes.is_empty() && choice.data % 2 == 1 && value > 1 =>
                {
                    fills[argument] = Fill { low: 0, period: value, ..fills[argument] };
                }
                Knob::Value { argument } => fills[argument] = Fill::constant(value),
            }
        }
        Inputs { shapes, fills }
    }

    /// A few runs that find most faults, and show that BEFORE is defined somewhere.
    pub(super) fn first_choices(&self) -> Vec<Choice> {
        vec![self.uniform(2, 0), self.choice(1, |at| 3 + at as i64 % 3)]
    }

    pub(super) fn suggested(&self, params: &[(Parameter, i128)], data: usize) -> Choice {
        let value = |at: usize| {
            let is_it = |parameter: &Parameter| match (parameter, self.knobs[at]) {
                (&Parameter::Size { argument, dim }, knob) => knob == Knob::Size { argument, dim },
                (&Parameter::Element { argument, .. }, knob) => knob == Knob::Value { argument },
            };
            params
                .iter()
                .find(|(parameter, _)| is_it(parameter))
                .and_then(|(_, value)| (*value).try_into().ok())
                .unwrap_or(1)
        };
        self.choice(data, value)
    }

    /// The steps, divisors, offsets and limits that either side has.
    fn constants(&self) -> Vec<i64> {
        let mut constants = Vec::new();
        for program in self.runner.pair.sides {
            walk(&program.body, &mut |statement| match &statement.action {
                Action::Loop { lower, upper, step, .. } => {
                    constants.extend([lower, upper, step].map(|it| it.constant()))
                }
                Action::Compute { operation, operands, .. } if operation.from.is_integer() => {
                    constants.extend(operands.iter().map(|operand| operand.constant()));
                }
                _ => {}
            });
        }
        constants
            .into_iter()
            .flatten()
            .map(i64::saturating_abs)
            .filter(|it| (2..=LARGEST_EDGE).contains(it))
            .sorted()
            .dedup()
            .collect()
    }

    pub(super) fn further_choices(&self) -> Vec<Choice> {
        let constants = self.constants();
        let edges = constants.iter().flat_map(|edge| [edge - 1, *edge, edge + 1, 2 * edge + 1]);
        let sizes = (1..=7).chain(edges).sorted().dedup().collect_vec();
        let (small, large) = sizes.split_at(sizes.partition_point(|size| *size <= 12));
        let knobs = 0..self.knobs.len();
        let mixed = |turn: usize, pool: &[i64]| {
            self.choice(turn % 3, |at| {
                pool[(FxBuildHasher.hash_one((turn, at, 0x5bd1_e995_u32)) >> 20) as usize % pool.len()]
            })
        };
        let odd_one = |values: &[i64], rest: i64| {
            let pairs = values.iter().cartesian_product(knobs.clone());
            pairs
                .map(|(value, knob)| self.choice(0, |at| if at == knob { *value } else { rest }))
                .collect_vec()
        };
        let signed = [small, &[0, 0, -1, -2, -3]].concat();
        itertools::chain!(
            small.iter().flat_map(|size| [0, 1].map(|data| self.uniform(*size, data))),
            [self.uniform(3, 2)],
            (0..MIXED_TRIALS / 5).map(|turn| mixed(turn, small)),
            odd_one(&[0, 1], 3),
            odd_one(&large[..large.len().min(40)], 3),
            [0, -1, -2].map(|size| self.uniform(size, 0)),
            odd_one(&[-1, -3], 3),
            (0..MIXED_TRIALS).map(|turn| mixed(turn, &signed)),
            large.iter().map(|size| self.uniform(*size, 0)),
        )
        .collect()
    }

    /// Raises the sizes that BEFORE needs to be larger, or to be equal. False if that is not what is wrong.
    fn repair(&self, choice: &mut Choice, fault: &Fault) -> bool {
        let before = choice.values.clone();
        for (knob, value) in self.knobs.iter().zip(&mut choice.values) {
            match (&fault.kind, *knob) {
                (FaultKind::OutOfBounds { argument: Some(own), at, .. }, Knob::Size { argument, dim })
                    if *own == argument =>
                {
                    *value = at[dim].saturating_add(1).max(*value);
                }
                (&FaultKind::SizesDiffer(a, b), Knob::Size { .. }) if *value == a.min(b) => *value = a.max(b),
                _ => {}
            }
        }
        choice.values != before
    }

    /// The choice as it was run in the end, if the two differ there.
    fn attempt(&mut self, mut choice: Choice, repairs: usize) -> Option<(Choice, Symptom)> {
        for turn in 0..=repairs {
            self.has_unfinished |= self.runner.steps_left == 0;
            if self.runner.steps_left == 0
                || self.runner.cancel.is_cancelled()
                || !self.tried.insert(choice.clone())
            {
                return None;
            }
            let inputs = self.inputs(&choice);
            match self.runner.trial(&inputs, Keeping::Nothing, self.steps_per_run) {
                Trial::Differs(symptom) => return Some((choice, *symptom)),
                Trial::Undefined(fault) => {
                    let is_repaired = turn < repairs && self.repair(&mut choice, &fault);
                    if is_repaired {
                        continue;
                    }
                    self.undefined.get_or_insert((inputs, fault));
                }
                Trial::Unfinished(..) => self.has_unfinished = true,
                _ => self.agreed.extend(choice.values.iter().all(|value| *value > 0).then_some(inputs)),
            }
            break;
        }
        None
    }

    /// The first of the choices at which the two differ, made as small as it can be.
    pub(super) fn find(&mut self, choices: Vec<Choice>) -> Option<(Inputs, Symptom)> {
        let (mut choice, mut symptom) =
            choices.into_iter().find_map(|choice| self.attempt(choice, MOST_REPAIRS))?;
        while let Some(smaller) =
            self.smaller(&choice).into_iter().find_map(|smaller| self.attempt(smaller, 0))
        {
            (choice, symptom) = smaller;
        }
        Some((self.inputs(&choice), symptom))
    }

    /// Sizes that must be equal shrink only together, so first all that have one value move, then each alone.
    fn smaller(&self, choice: &Choice) -> Vec<Choice> {
        let towards_one = |value: i64| match value {
            2.. => vec![1, (value + 1) / 2, value - 1],
            ..0 => vec![1, 0, value / 2, value + 1],
            _ => vec![1],
        };
        let mut all = vec![
            Choice { data: 0, ..choice.clone() },
            self.choice(choice.data, |at| choice.values[at].min(1).max(choice.values[at] - 1)),
        ];
        for (knob, is_alone) in [false, true]
            .into_iter()
            .flat_map(|is_alone| (0..self.knobs.len()).map(move |knob| (knob, is_alone)))
        {
            let old = choice.values[knob];
            let moves = |at: usize| at == knob || (!is_alone && choice.values[at] == old);
            all.extend(
                towards_one(old).into_iter().map(|new| {
                    self.choice(choice.data, |at| if moves(at) { new } else { choice.values[at] })
                }),
            );
        }
        all
    }
}
