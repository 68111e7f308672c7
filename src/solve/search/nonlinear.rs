//! Facts with symbolic multipliers and divisors, which no procedure decides in general.
//!
//! The *sizes* of a problem are variables that, once they have values, leave it linear: `N` in `i * N + j`. To find a
//! point, the sizes get small values, and then values near the constants that occur. To show that there is none, see
//! `refutation`. Equalities such as `A mod B == 0` help with both, see `substitution`.

use itertools::Itertools;

use super::Problem;
use super::refutation::{PROOF_STEPS, QUICK_PROOF_STEPS};
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::{Atom, Fact, Id, Linear, Terms};
use crate::solve::question::Values;

const SIZE_SAMPLES: usize = 24;
/// Up to this many combinations of sizes, trying them all is a proof.
const MOST_SIZE_COMBINATIONS: u128 = 4096;
/// The small samples reach past constants up to this one.
const SMALL_CONSTANT: i128 = 8;
const MOST_CONSTANTS: usize = 4;

impl Terms<'_> {
    pub(super) fn solve_symbolic(&mut self, problem: Problem) -> Answer<Option<Values>> {
        let budget = self.budget;
        if self.is_quickly_refuted(&problem)? {
            return Ok(None);
        }
        let sizes = self.sizes_in(&problem);
        if self.box_size(&sizes).is_some_and(|size| size <= MOST_SIZE_COMBINATIONS) {
            let mut found = None;
            self.any_in_box(&sizes, &mut self.origin(), |values| {
                found = self.solve_fixed(&problem, &sizes, values)?;
                Ok(found.is_some())
            })?;
            return Ok(found);
        }
        if let Some(settled) = budget.attempt(2 * PROOF_STEPS, || self.solve_by_substitution(&problem))? {
            return Ok(settled);
        }
        let hint = budget.attempt(QUICK_PROOF_STEPS, || problem.relaxed_point(self))?.flatten();
        let small = (0..SIZE_SAMPLES).map(|turn| self.sample_point(turn)).chain(hint).collect();
        if let Some(found) = self.solve_at_any(&problem, &sizes, small)? {
            return Ok(Some(found));
        }
        let large = || self.solve_at_any(&problem, &sizes, self.near_constants(&problem, &sizes));
        if let Some(Some(found)) = budget.attempt(PROOF_STEPS, large)? {
            return Ok(Some(found));
        }
        if self.is_refuted(&problem)? { Ok(None) } else { Err(Unknown::Symbolic) }
    }

    /// The variables of the divisors, and of all factors but one of each product. Later ones are preferred: symbols
    /// and params.
    pub(super) fn sizes_in(&self, problem: &Problem) -> Vec<Id> {
        let mut sizes = Vec::new();
        for &id in &problem.atoms {
            match self.atom(id) {
                Atom::Quotient(_, b) => sizes.extend(self.variables_of(b)),
                Atom::Product(factors) => {
                    let factors = factors.iter().map(|factor| self.variables_of(&Linear::atom(*factor)));
                    let open = factors.filter(|variables| variables.iter().any(|id| !sizes.contains(id)));
                    sizes.extend(open.sorted().skip(1).flatten());
                }
                _ => {}
            }
        }
        sizes.into_iter().sorted().dedup().collect()
    }

    /// Sizes at which a constant starts to matter: `(x floordiv A) mod 4096` on `[A * B]` wraps once `B` is 4097. Each
    /// size is tried alone, and then all together.
    fn near_constants(&self, problem: &Problem, sizes: &[Id]) -> Vec<Values> {
        let mut constants = Vec::new();
        let mut note = |a: &Linear| constants.extend(a.terms.iter().map(|term| term.1).chain([a.constant]));
        problem.facts.iter().for_each(|fact| note(&fact.0));
        for &id in &problem.atoms {
            match self.atom(id) {
                Atom::Floor(a, divisor) => [a, &Linear::constant(*divisor)].into_iter().for_each(&mut note),
                Atom::Quotient(a, b) | Atom::Xor(a, b) => [a, b].into_iter().for_each(&mut note),
                Atom::Negative(a) => note(a),
                Atom::Variable => note(&Linear::constant(self.atom_range(id).nearest(0))),
                Atom::Product(_) => {}
            }
        }
        let large = constants.into_iter().map(i128::abs).filter(|constant| *constant > SMALL_CONSTANT);
        let constants = large.sorted().rev().dedup().take(MOST_CONSTANTS);
        let values =
            constants.flat_map(|c| [c.saturating_add(1), c, c - 1, c.saturating_mul(2).saturating_add(1)]);
        let groups = sizes.iter().map(std::slice::from_ref).chain([sizes]);
        let point = |((value, group), others): ((i128, &[Id]), i128)| {
            let wanted = |id: Id| if group.contains(&id) { value } else { others };
            (0..self.variables).map(|id| self.atom_range(id).nearest(wanted(id))).collect()
        };
        values.cartesian_product(groups).cartesian_product([1, 2]).map(point).collect()
    }

    /// A point whose sizes are those of one of the choices.
    fn solve_at_any(&self, problem: &Problem, sizes: &[Id], choices: Vec<Values>) -> Answer<Option<Values>> {
        for values in choices.iter().unique_by(|values| sizes.iter().map(|id| values[*id]).collect_vec()) {
            let found =
                self.budget.attempt(QUICK_PROOF_STEPS, || self.solve_fixed(problem, sizes, values))?;
            if let Some(Some(found)) = found {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn solve_fixed(&self, problem: &Problem, sizes: &[Id], values: &[i128]) -> Answer<Option<Values>> {
        let (mut terms, images) = self.with_fixed(sizes, values)?;
        terms.facts = images.of_facts(&problem.facts)?;
        if Problem::with_goal(&terms, &[]).is_symbolic(&terms) {
            Err(Unknown::Symbolic)
        } else {
            terms.find(&[])
        }
    }

    /// Whether little work shows that the fact contradicts the others.
    pub fn plainly_excludes(&self, fact: Fact) -> Answer<bool> {
        let problem = Problem::with_goal(self, &[fact]);
        Ok(self.sample_for(&problem, SIZE_SAMPLES)?.is_none() && self.is_quickly_refuted(&problem)?)
    }
}
