//! Linear relations that hold on the domain though algebra does not show them: `4 * (i floordiv 4) = i` in a
//! loop with step 4, or `min(i, j) = i` below a diagonal. Each is fitted to some points, and then proved.

use crate::solve::budget::Answer;
use crate::solve::canonical::{Atom, Fact, Id, Linear, Relation};
use crate::solve::integer::{Int, Row, integer_point};
use crate::solve::question::{Question, Values};
use crate::solve::search::Problem;

const STEPS_FOR_A_RELATION: u64 = 60_000;
const MOST_ATOMS: usize = 40;

/// Combinations that are 0 on the domain, each ending in an atom of `value`.
pub fn relations(question: &mut Question, value: &Linear) -> Answer<Vec<Linear>> {
    let terms = &question.terms;
    let atoms = terms.reachable([value]);
    let operations = atoms.iter().filter(|id| **id >= terms.variables).count();
    let is_restricted =
        !terms.facts.is_empty() || atoms.iter().any(|id| terms.atom_range(*id).size().is_some());
    if operations == 0 || (operations == 1 && !is_restricted) || atoms.len() > MOST_ATOMS {
        return Ok(Vec::new());
    }
    let mut fitter = Fitter { points: Vec::new(), atoms, question };
    fitter.sample_points()?;
    let budget = fitter.question.terms.budget;
    let mut relations = Vec::new();
    for last in fitter.atoms.len() - operations..fitter.atoms.len() {
        relations.extend(budget.attempt(STEPS_FOR_A_RELATION, || fitter.relation(last))?.flatten());
    }
    Ok(relations)
}

struct Fitter<'q, 'a> {
    question: &'q mut Question<'a>,
    atoms: Vec<Id>,
    /// Points of the domain, with the values of `atoms`.
    points: Vec<Values>,
}

impl Fitter<'_, '_> {
    fn sample_points(&mut self) -> Answer<()> {
        let domain = Problem::new(&self.question.terms, self.question.terms.facts.clone());
        for turn in 0..self.atoms.len() + 6 {
            let terms = &self.question.terms;
            let mut values = terms.sample_point(turn);
            values.resize(terms.atom_count(), 0);
            if domain.holds(terms, &mut values) == Ok(true) {
                self.add_point(values);
            }
        }
        self.question.terms.budget.spend(self.atoms.len() * self.points.len())
    }

    fn add_point(&mut self, mut values: Values) {
        values.resize(self.question.terms.atom_count(), 0);
        if self.question.terms.evaluate(&self.atoms, &mut values) == Ok(true) {
            self.points.push(values);
        }
    }

    /// For the atom at `last`, or else for its multiple by its divisor, in terms of the atoms before it.
    fn relation(&mut self, last: usize) -> Answer<Option<Linear>> {
        let terms = &self.question.terms;
        let multiple = match terms.atom(self.atoms[last]) {
            Atom::Floor(_, divisor) if !terms.facts.is_empty() => Some(*divisor),
            _ => None,
        };
        for times in [1].into_iter().chain(multiple) {
            while let Some(guess) = self.fit(last, times)? {
                match self.question.terms.find(&[Fact(guess.clone(), Relation::NonZero)])? {
                    Some(counterexample) => self.add_point(counterexample),
                    None => return Ok(Some(guess)),
                }
            }
        }
        Ok(None)
    }

    fn fit(&self, last: usize, times: i128) -> Answer<Option<Linear>> {
        let (id, earlier) = (self.atoms[last], &self.atoms[..last]);
        let row = |point: &Values| {
            let target = Some(&Int::from(point[id]) * &Int::from(-times));
            let coefficients =
                [Int::ONE].into_iter().chain(earlier.iter().map(|other| point[*other].into())).collect();
            Row { coefficients, low: target.clone(), high: target }
        };
        let rows = self.points.iter().map(row).collect();
        let Some(solution) = integer_point(last + 1, rows, self.question.terms.budget)? else {
            return Ok(None);
        };
        let narrow =
            |number: &Int| number.to_i128().and_then(|wide| i64::try_from(wide).ok()).map(i128::from);
        let Some(numbers) = solution.iter().map(narrow).collect::<Option<Vec<i128>>>() else {
            return Ok(None);
        };
        let terms = earlier.iter().copied().zip(numbers[1..].iter().copied()).filter(|(_, by)| *by != 0);
        Ok(Some(Linear { terms: terms.chain([(id, times)]).collect(), constant: numbers[0] }))
    }
}
