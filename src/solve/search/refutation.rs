//! Shows that facts with symbolic multipliers and divisors have no point.
//!
//! A *monomial* is a product of atoms, such as `i * n`. Each is treated as one more variable, which leaves a linear
//! problem that has forgotten what products mean. Some of that is put back by multiplying facts with each other:
//! `i < j` and `n >= 1` give `(j - i - 1) * (n - 1) >= 0`, and with it `i * n < j * n`. What needs the variables to be
//! integers takes a case split on the sign of a *pivot*: `q * n < m * n` is impossible both where `q - m` is 0 and where
//! it is more, so `q <= m - 1`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Problem, first_found};
use crate::solve::budget::Answer;
use crate::solve::canonical::{Atom, Fact, Id, Linear, Relation, Terms};

pub const QUICK_PROOF_STEPS: u64 = 100_000;
pub const PROOF_STEPS: u64 = 2_000_000;
const DEEPEST_CASE: usize = 3;

/// Which products of facts are added.
#[derive(Clone, Copy, PartialEq)]
enum Products {
    /// Those whose monomials the problem has already.
    Familiar,
    /// Also those with new monomials that can cancel. `x < B` gives `x * A < A * B`, and `q >= A` gives
    /// `q * B >= A * B`, which together bound `(x * A) floordiv B`.
    Cancelling,
}

impl Terms<'_> {
    pub(super) fn is_quickly_refuted(&self, problem: &Problem) -> Answer<bool> {
        let proof = || self.clone().refutes(problem, 0, Products::Familiar);
        Ok(self.budget.attempt(QUICK_PROOF_STEPS, proof)? == Some(true))
    }

    pub(super) fn is_refuted(&self, problem: &Problem) -> Answer<bool> {
        let by_cases = || self.clone().refutes(problem, DEEPEST_CASE, Products::Familiar);
        let by_more_products = || {
            let mut terms = self.clone();
            let bounded = terms.with_bounds_of_quotients(problem)?;
            Ok(terms.refutes(&bounded, 0, Products::Familiar)?
                || terms.refutes(&bounded, 1, Products::Cancelling)?)
        };
        Ok(self.budget.attempt(PROOF_STEPS / 4, by_cases)? == Some(true)
            || self.budget.attempt(PROOF_STEPS, by_more_products)? == Some(true)
            || self.budget.attempt(PROOF_STEPS, by_cases)? == Some(true))
    }

    /// A fact that holds a multiple of a divisor suggests a bound: from `x < A * B` follows `x floordiv B < A`.
    fn with_bounds_of_quotients(&mut self, problem: &Problem) -> Answer<Problem> {
        let given: Vec<Fact> =
            problem.facts.iter().filter(|fact| fact.1 != Relation::NonZero).cloned().collect();
        let mut proved = Vec::new();
        for &id in &problem.atoms {
            let Some((_, divisor)) = self.as_division(id).filter(|(_, by)| by.as_constant().is_none()) else {
                continue;
            };
            for fact in &given {
                let (multiple, _) = self.long_division(fact.0.clone(), &divisor)?;
                if multiple.terms.is_empty() || self.reachable([&multiple]).contains(&id) {
                    continue;
                }
                let gap = multiple.minus(&Linear::atom(id))?;
                let (below, otherwise) = (Fact::at_least(&gap, 1)?, Fact::at_most(&gap, 0)?);
                let opposite = Problem::new(self, [&given[..], &proved, &[otherwise]].concat());
                if !proved.contains(&below) && self.is_quickly_refuted(&opposite)? {
                    proved.push(below);
                }
            }
        }
        Ok(Problem::new(self, problem.and(proved).facts))
    }

    /// Whether the problem is shown to have no point, with case splits up to the depth.
    fn refutes(&mut self, problem: &Problem, depth: usize, products: Products) -> Answer<bool> {
        if let Some(cases) = problem.split_disequality()? {
            return self.refutes_all(&cases, depth, products);
        }
        let strengthened = self.with_products_of_facts(problem, products)?;
        if strengthened.relaxed_maximum(self, &Linear::default())?.is_none() {
            return Ok(true);
        }
        let relaxed = self.budget.attempt(QUICK_PROOF_STEPS, || strengthened.relaxed_point(self))?;
        if relaxed == Some(None) || depth == 0 {
            return Ok(relaxed == Some(None));
        }
        let relaxed = relaxed.flatten();
        if let Some(cases) =
            relaxed.map(|point| problem.split_at(self, &problem.atoms, &point)).transpose()?.flatten()
        {
            return self.refutes_all(&cases, depth, products);
        }
        for depth in 0..depth {
            for pivot in self.pivots(problem)? {
                let cases = [Fact::at_least(&pivot, 1)?, Fact::at_most(&pivot, -1)?, Fact::equal(&pivot, 0)?];
                if !cases.iter().any(|case| problem.facts.contains(case)) {
                    let cases = cases.map(|case| Problem::new(self, problem.and([case]).facts));
                    if self.refutes_all(&cases, depth, products)? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    fn refutes_all(&mut self, cases: &[Problem], depth: usize, products: Products) -> Answer<bool> {
        let survivor = cases.iter().map(|case| Ok((!self.refutes(case, depth, products)?).then_some(())));
        Ok(first_found(survivor)?.is_none())
    }

    /// Expressions whose sign is worth a case split: what multiplies a size in a fact, and the quotients.
    fn pivots(&mut self, problem: &Problem) -> Answer<Vec<Linear>> {
        let quotients = problem
            .atoms
            .iter()
            .copied()
            .filter(|id| matches!(self.atom(*id), Atom::Quotient(..)))
            .collect_vec();
        let mut pivots = Vec::new();
        for size in self.sizes_in(problem) {
            for fact in &problem.facts {
                let (times, _) = self.long_division(fact.0.clone(), &Linear::atom(size))?;
                pivots.extend(Some(times).filter(|times| !times.terms.is_empty()));
            }
        }
        for (a, b) in quotients.iter().tuple_combinations() {
            pivots.push(Linear::atom(*a).minus(&Linear::atom(*b))?);
        }
        pivots.extend(quotients.into_iter().map(Linear::atom));
        Ok(pivots.into_iter().unique().collect())
    }

    /// Adds what the quotients mean, and products of a fact and a bound.
    fn with_products_of_facts(&mut self, problem: &Problem, products: Products) -> Answer<Problem> {
        let mut facts = problem.facts.clone();
        let mut multipliers = Vec::new();
        for &id in &problem.atoms {
            if let Some((a, b)) = self.as_division(id) {
                let remainder = a.plus(&self.product(&Linear::atom(id), &b)?, -1)?;
                facts.extend([Fact::at_least(&remainder, 0)?, Fact::at_least(&b.minus(&remainder)?, 1)?]);
                multipliers.extend(Some(b.offset(-1)?).filter(|b| !b.terms.is_empty()));
            }
        }
        let mut parts = Vec::new();
        for id in self.reachable(facts.iter().map(|fact| &fact.0)) {
            let factors = self.factors(id);
            self.budget.spend(10 << factors.len())?;
            let proper =
                factors.iter().copied().powerset().filter(|part| (1..factors.len()).contains(&part.len()));
            parts.extend(proper.map(|part| self.monomial(part.into())));
        }
        let atoms = self.reachable(facts.iter().map(|fact| &fact.0).chain(&parts));
        let parts = parts.into_iter().unique().collect_vec();
        for part in &parts {
            multipliers.extend(self.bounds_as_facts(part)?.map(|fact| fact.0));
        }
        let mut premises = facts.clone();
        for &id in &atoms {
            premises.extend(self.bounds_as_facts(&Linear::atom(id))?);
        }
        let degree =
            |terms: &Terms, a: &Linear| a.atoms().map(|id| terms.factors(id).len()).max().unwrap_or(0);
        let highest = atoms.iter().map(|id| self.factors(*id).len()).max().unwrap_or(0);
        if products == Products::Cancelling {
            let simple =
                premises.iter().filter(|fact| fact.1 == Relation::NonNegative && degree(self, &fact.0) == 1);
            multipliers.extend(simple.map(|fact| fact.0.clone()));
        }
        let (multipliers, mut novel) = (multipliers.into_iter().unique().collect_vec(), Vec::new());
        for premise in &premises {
            let factors = if premise.1 == Relation::Zero { &parts } else { &multipliers };
            for factor in factors {
                // The highest monomial of such a product is new, and too high to be of use.
                if degree(self, &premise.0) + degree(self, factor) > highest {
                    continue;
                }
                let product = Fact(self.product(&premise.0, factor)?, premise.1);
                if product.0.atoms().all(|id| atoms.binary_search(&id).is_ok()) {
                    facts.push(product);
                } else if products == Products::Cancelling {
                    novel.push(product);
                }
            }
        }
        if novel.is_empty() {
            return Ok(Problem { facts, atoms });
        }
        facts.extend(self.that_can_cancel(novel, &atoms)?);
        let old = Linear { terms: atoms.into_iter().map(|id| (id, 1)).collect(), constant: 0 };
        Ok(Problem { atoms: self.reachable(facts.iter().map(|fact| &fact.0).chain([&old])), facts })
    }

    /// Leaves out each fact with a new monomial that no other has with the opposite sign: it could be met whatever
    /// the other atoms are.
    fn that_can_cancel(&self, mut facts: Vec<Fact>, familiar: &[Id]) -> Answer<Vec<Fact>> {
        loop {
            let count = facts.len();
            self.budget.spend(10 * count)?;
            let mut signs = FxHashSet::default();
            for Fact(a, relation) in &facts {
                signs.extend(a.terms.iter().map(|(id, by)| (*id, *by > 0)));
                signs.extend(
                    a.terms.iter().filter(|_| *relation == Relation::Zero).map(|(id, by)| (*id, *by < 0)),
                );
            }
            let can_cancel =
                |(id, by): &(Id, i128)| familiar.binary_search(id).is_ok() || signs.contains(&(*id, *by < 0));
            facts.retain(|fact| fact.0.terms.iter().all(can_cancel));
            if facts.len() == count {
                return Ok(facts);
            }
        }
    }

    pub(super) fn bounds_as_facts(&self, a: &Linear) -> Answer<impl Iterator<Item = Fact> + use<>> {
        let range = self.range(a);
        let low = range.low.map(|low| Fact::at_least(a, low)).transpose()?;
        Ok(low.into_iter().chain(range.high.map(|high| Fact::at_most(a, high)).transpose()?))
    }
}
