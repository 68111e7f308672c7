//! The order in which runs and the proof are tried, and the limits on them.

use super::inputs::Inputs;
use super::outcome::{AFTER, BEFORE, Difference, Obstacle, Outcome, Symptom};
use super::pair::ProgramPair;
use super::program::{Action, Program, Statement};
use super::prove::{Proof, prove, sure_fault};
use super::run::{Keeping, Runner, Stop, Trial};
use super::search::{Choice, SizeSearch};
use crate::solve::Cancel;

/// A step is one statement of a program, run once. A function that needs fewer than this is not worth a proof.
const FEW_STEPS: u64 = 400_000;
/// For all runs of one comparison.
const ALL_STEPS: u64 = 30_000_000;
/// For each side of a run that keeps terms or history, where a step is several times as slow.
const SYMBOLIC_STEPS: u64 = 5_000_000;
const DATA_SETS: usize = 3;

/// `Err` ends the comparison with that outcome, and `Ok` goes on to the next way.
type Undecided = Result<(), Outcome>;

struct Decision<'a, 'p> {
    search: SizeSearch<'a, 'p>,
    /// Inputs with every dynamic size 1, one for each set of data.
    samples: Vec<Inputs>,
    /// Why a run with terms proved nothing.
    obstacle: Option<Obstacle>,
}

pub(crate) fn compare(before: &Program, after: &Program, cancel: &Cancel) -> Outcome {
    let pair = match ProgramPair::new([before, after]) {
        Ok(pair) => pair,
        Err(why) => {
            return Outcome::Unknown(
                Obstacle::new(format!("the signatures cannot be matched: {why}")),
                Vec::new(),
            );
        }
    };
    let search = SizeSearch::new(Runner { pair: &pair, cancel, steps_left: ALL_STEPS });
    let samples = (0..DATA_SETS).map(|data| search.inputs(&search.uniform(1, data))).collect();
    let mut decision = Decision { search, samples, obstacle: None };
    let (Ok(outcome) | Err(outcome)) = decision.decide();
    if let Outcome::Differs(difference) = &outcome
        && let Symptom::Element(wrong) = &difference.symptom
        && before.lent.contains(&wrong.buffers[BEFORE])
    {
        let name = &before.buffers[wrong.buffers[BEFORE]].name;
        let what =
            format!("`{name}` changes, which may be meant, since BEFORE makes a `writable` tensor of it");
        return Outcome::Unknown(Obstacle::new(what), Vec::new());
    }
    outcome
}

/// [`Outcome::Undefined`], if the program is so on all inputs that are tried.
pub(crate) fn always_undefined(program: &Program, cancel: &Cancel) -> Option<Outcome> {
    let pair = ProgramPair::new([program, program]).ok()?;
    let mut search = SizeSearch::new(Runner { pair: &pair, cancel, steps_left: FEW_STEPS });
    if !search.has_knobs() && least_steps(&program.body) > FEW_STEPS / 2 {
        let inputs = search.inputs(&search.uniform(1, 0));
        return sure_fault(&pair, cancel).map(|fault| Outcome::Undefined(inputs, Box::new(fault)));
    }
    for choice in [search.first_choices(), search.further_choices()].concat() {
        search.find(vec![choice]);
        if !search.agreed.is_empty() || search.has_unfinished {
            return None;
        }
    }
    search.undefined.map(|(inputs, fault)| Outcome::Undefined(inputs, Box::new(fault)))
}

impl Decision<'_, '_> {
    fn decide(&mut self) -> Result<Outcome, Outcome> {
        let (pair, has_knobs) = (self.search.runner.pair, self.search.has_knobs());
        let steps = pair.sides.iter().map(|side| least_steps(&side.body)).max().unwrap_or(0);
        if self.search.has_static_shapes() && steps <= FEW_STEPS {
            self.run_with_terms(FEW_STEPS)?;
        }
        // Without knobs, and with no obstacle, that run was too long, and these would be too.
        if steps <= FEW_STEPS && (has_knobs || self.obstacle.is_some()) {
            self.run_at(self.search.first_choices())?;
        }
        let (failure, suggestion) = match prove(pair, &self.samples, self.search.runner.cancel) {
            Proof::Holds { is_defined, is_rounded_otherwise } => {
                self.require_defined(is_defined)?;
                return Ok(self.proved(is_rounded_otherwise));
            }
            Proof::Differs(inputs, symptom) => {
                return Ok(Outcome::Differs(Box::new(Difference { inputs, symptom })));
            }
            Proof::Undefined(fault) => {
                return Ok(Outcome::Undefined(self.samples[0].clone(), Box::new(fault)));
            }
            Proof::Fails(obstacle, params) => (obstacle, params),
        };
        if has_knobs {
            // The proof's own sizes may be large, so the smallest ones go first.
            let mut choices = self.search.further_choices();
            let place = choices.len().min(24);
            choices.splice(place..place, (0..DATA_SETS).map(|data| self.search.suggested(&suggestion, data)));
            self.run_at(choices)?;
            return Ok(self.unknown(failure));
        }
        if self.obstacle.is_none() && steps <= SYMBOLIC_STEPS {
            self.run_with_terms(SYMBOLIC_STEPS)?;
        }
        if steps <= ALL_STEPS / 2 {
            self.search.steps_per_run = ALL_STEPS / 2;
            self.run_at((1..5 * DATA_SETS).map(|data| self.search.uniform(1, data)).collect())?;
        }
        let obstacle = self.obstacle.take().unwrap_or(failure);
        Ok(self.unknown(obstacle))
    }

    fn run_with_terms(&mut self, steps: u64) -> Undecided {
        let obstacle = match self.search.runner.trial(&self.samples[0], Keeping::Terms, steps) {
            Trial::Proved { is_rounded_otherwise } => return Err(self.proved(is_rounded_otherwise)),
            Trial::Differs(symptom) if !self.search.has_knobs() => {
                return Err(self.explained(self.samples[0].clone(), *symptom));
            }
            Trial::Unfinished(_, Stop::Limit) => return Ok(()),
            Trial::Unfinished(side, Stop::Opaque(site)) => {
                Obstacle::at(side, site, "the path depends on numbers that cannot be followed")
            }
            Trial::Agreed(Some(obstacle)) => obstacle,
            _ => Obstacle::new("BEFORE is undefined for some data"),
        };
        self.obstacle = Some(obstacle);
        Ok(())
    }

    fn run_at(&mut self, choices: Vec<Choice>) -> Undecided {
        self.search.find(choices).map_or(Ok(()), |(inputs, symptom)| Err(self.explained(inputs, symptom)))
    }

    /// Runs once more, to learn where the two sides part.
    fn explained(&mut self, inputs: Inputs, mut symptom: Symptom) -> Outcome {
        self.search.runner.steps_left = 2 * SYMBOLIC_STEPS;
        if matches!(symptom, Symptom::Element(_))
            && let Trial::Differs(explained) =
                self.search.runner.trial(&inputs, Keeping::History, SYMBOLIC_STEPS)
        {
            symptom = *explained;
        }
        Outcome::Differs(Box::new(Difference { inputs, symptom }))
    }

    /// A proof about the sizes at which BEFORE is defined says nothing if there are none.
    fn require_defined(&mut self, is_proved_defined: bool) -> Undecided {
        if is_proved_defined {
            return Ok(());
        }
        for choice in self.search.further_choices() {
            if self.search.agreed.is_empty() {
                self.run_at(vec![choice])?;
            }
        }
        if self.search.agreed.is_empty() {
            return Err(self.unknown(Obstacle::new("no run showed that BEFORE is defined")));
        }
        Ok(())
    }

    fn unknown(&mut self, obstacle: Obstacle) -> Outcome {
        match self.search.undefined.take().filter(|_| self.search.agreed.is_empty()) {
            Some((inputs, fault)) => Outcome::Undefined(inputs, Box::new(fault)),
            None => Outcome::Unknown(obstacle, std::mem::take(&mut self.search.agreed)),
        }
    }

    /// The outputs are proved equal. That leaves flags, and globals that one side alone has.
    fn proved(&mut self, is_rounded_otherwise: bool) -> Outcome {
        let pair = self.search.runner.pair;
        let [before, after] = pair.sides;
        let agreed = std::mem::take(&mut self.search.agreed);
        if let Some(promise) = after.promises.difference(&before.promises).next() {
            let what = format!("AFTER has {promise}, which BEFORE lacks and which may change its result");
            return Outcome::Unknown(Obstacle::new(what), agreed);
        }
        for side in [BEFORE, AFTER] {
            let mut buffers = pair.sides[side].buffers.iter().enumerate();
            if let Some((_, global)) =
                buffers.find(|(id, buffer)| buffer.may_change && pair.is_unmatched(side, *id))
            {
                let what = format!("`{}` is written, and the other side has no global like it", global.name);
                return Outcome::Unknown(Obstacle::new(what), agreed);
            }
        }
        let is_unordered = after.unordered_sums > before.unordered_sums;
        if is_rounded_otherwise || is_unordered { Outcome::Rounding } else { Outcome::Equal }
    }
}

/// How many steps the loops with constant bounds take.
fn least_steps(body: &[Statement]) -> u64 {
    let steps = body.iter().map(|statement| match &statement.action {
        Action::Loop { lower, upper, step, body, .. } => {
            let trips = || upper.constant()?.checked_sub(lower.constant()?)?.checked_div(step.constant()?);
            least_steps(body).saturating_mul(trips().unwrap_or(1).max(0).unsigned_abs())
        }
        _ => 1,
    });
    steps.fold(1, u64::saturating_add)
}
