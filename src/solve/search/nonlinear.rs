//! Facts with symbolic multipliers and divisors, which no procedure decides in general.
//!
//! To prove that there is no point, each product is treated as one more variable, and facts are multiplied
//! by what is known to be non-negative: from `i < j` and `n >= 1` follows `i * n + n <= j * n`. To find a
//! point, the sizes are given small values, which leaves a linear problem.

use itertools::Itertools;

use super::{Problem, first_found};
use crate::affine::Op;
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::{Atom, Fact, Id, Interval, Linear, Relation, Terms};
use crate::solve::question::Values;

const QUICK_PROOF_STEPS: u64 = 100_000;
const PROOF_STEPS: u64 = 2_000_000;
const DEEPEST_CASE: usize = 3;
const SIZE_SAMPLES: usize = 24;
/// Up to this many combinations of sizes, trying them all is a proof.
const MOST_SIZE_COMBINATIONS: u128 = 4096;

/// What each atom has become in another arena.
pub struct Images(Vec<Linear>);

impl Images {
    pub fn of(&self, a: &Linear) -> Answer<Linear> {
        a.terms.iter().try_fold(Linear::constant(a.constant), |sum, (id, by)| sum.plus(&self.0[*id], *by))
    }
}

impl<'a> Terms<'a> {
    pub(super) fn solve_symbolic(&mut self, problem: Problem) -> Answer<Option<Values>> {
        let budget = self.budget;
        if budget.attempt(QUICK_PROOF_STEPS, || self.clone().refutes(&problem, 0))? == Some(true) {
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
        let hint = budget.attempt(QUICK_PROOF_STEPS, || problem.relaxed_point(self))?.flatten();
        let samples = (0..SIZE_SAMPLES).map(|turn| self.sample_point(turn));
        for values in
            samples.chain(hint).unique_by(|values: &Values| sizes.iter().map(|id| values[*id]).collect_vec())
        {
            if let Some(Some(found)) =
                budget.attempt(QUICK_PROOF_STEPS, || self.solve_fixed(&problem, &sizes, &values))?
            {
                return Ok(Some(found));
            }
        }
        let is_refuted = budget.attempt(PROOF_STEPS, || self.clone().refutes(&problem, DEEPEST_CASE))?;
        if is_refuted == Some(true) { Ok(None) } else { Err(Unknown::Symbolic) }
    }

    /// Variables that, once fixed, leave no product of unknowns. Later ones are preferred: symbols and params.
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

    /// The same question with some variables fixed.
    pub(super) fn with_fixed(&self, fixed: &[Id], values: &[i128]) -> Answer<(Terms<'a>, Images)> {
        let mut terms = Terms::new(self.variables, self.budget);
        let mut images = Images(Vec::with_capacity(self.atom_count()));
        for id in 0..self.atom_count() {
            let image = match self.atom(id) {
                Atom::Variable => {
                    let value = values.get(id).copied().filter(|_| fixed.contains(&id));
                    terms.narrow(id, self.atom_range(id).meet(value.map_or(Interval::ALL, Interval::point)));
                    value.map_or(Linear::atom(id), Linear::constant)
                }
                Atom::Floor(a, divisor) => terms.floor(images.of(a)?, *divisor)?,
                Atom::Negative(a) => terms.apply(Op::Min, images.of(a)?, Linear::default())?,
                Atom::Product(factors) => factors
                    .iter()
                    .try_fold(Linear::constant(1), |all, factor| terms.product(&all, &images.0[*factor]))?,
                Atom::Quotient(a, b) => terms.apply(Op::FloorDiv, images.of(a)?, images.of(b)?)?,
                Atom::Xor(a, b) => terms.apply(Op::Xor, images.of(a)?, images.of(b)?)?,
            };
            images.0.push(image);
        }
        terms.facts =
            self.facts.iter().map(|fact| Ok(Fact(images.of(&fact.0)?, fact.1))).collect::<Answer<_>>()?;
        Ok((terms, images))
    }

    fn solve_fixed(&self, problem: &Problem, sizes: &[Id], values: &[i128]) -> Answer<Option<Values>> {
        let (mut terms, images) = self.with_fixed(sizes, values)?;
        terms.facts =
            problem.facts.iter().map(|fact| Ok(Fact(images.of(&fact.0)?, fact.1))).collect::<Answer<_>>()?;
        if Problem::with_goal(&terms, &[]).is_symbolic(&terms) {
            Err(Unknown::Symbolic)
        } else {
            terms.find(&[])
        }
    }

    /// Whether little work shows that the fact contradicts the others.
    pub fn plainly_excludes(&self, fact: Fact) -> Answer<bool> {
        let problem = Problem::with_goal(self, &[fact]);
        if self.sample_for(&problem, SIZE_SAMPLES)?.is_some() {
            return Ok(false);
        }
        Ok(self.budget.attempt(QUICK_PROOF_STEPS, || self.clone().refutes(&problem, 0))? == Some(true))
    }

    /// Whether the problem is shown to have no point, with case splits up to the depth.
    fn refutes(&mut self, problem: &Problem, depth: usize) -> Answer<bool> {
        if let Some(cases) = problem.split_disequality()? {
            return self.refutes_all(&cases, depth);
        }
        let strengthened = self.with_products_of_facts(problem)?;
        if strengthened.relaxed_maximum(self, &Linear::default())?.is_none() {
            return Ok(true);
        }
        let relaxed = self.budget.attempt(QUICK_PROOF_STEPS, || strengthened.relaxed_point(self))?;
        if relaxed == Some(None) || depth == 0 {
            return Ok(relaxed == Some(None));
        }
        let relaxed = relaxed.flatten();
        if let Some(cases) = relaxed.map(|point| problem.split_at(self, &point)).transpose()?.flatten() {
            return self.refutes_all(&cases, depth);
        }
        for depth in 0..depth {
            for pivot in self.pivots(problem)? {
                let cases = [Fact::at_least(&pivot, 1)?, Fact::at_most(&pivot, -1)?, Fact::equal(&pivot, 0)?];
                if !cases.iter().any(|case| problem.facts.contains(case)) {
                    let cases = cases.map(|case| Problem::new(self, problem.and([case]).facts));
                    if self.refutes_all(&cases, depth)? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    fn refutes_all(&mut self, cases: &[Problem], depth: usize) -> Answer<bool> {
        let survivor = cases.iter().map(|case| Ok((!self.refutes(case, depth)?).then_some(())));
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

    /// Adds what the quotients mean, and each product of a fact and a bound that brings in no new monomial.
    fn with_products_of_facts(&mut self, problem: &Problem) -> Answer<Problem> {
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
        for part in parts.iter().unique() {
            multipliers.extend(self.bounds_as_facts(part)?.map(|fact| fact.0));
        }
        let mut premises = facts.clone();
        for &id in &atoms {
            premises.extend(self.bounds_as_facts(&Linear::atom(id))?);
        }
        for premise in &premises {
            let factors = if premise.1 == Relation::Zero { &parts } else { &multipliers };
            for factor in factors.iter().unique() {
                let product = self.product(&premise.0, factor)?;
                if product.atoms().all(|id| atoms.binary_search(&id).is_ok()) {
                    facts.push(Fact(product, premise.1));
                }
            }
        }
        Ok(Problem { facts, atoms })
    }

    fn bounds_as_facts(&self, a: &Linear) -> Answer<impl Iterator<Item = Fact> + use<>> {
        let range = self.range(a);
        let low = range.low.map(|low| Fact::at_least(a, low)).transpose()?;
        Ok(low.into_iter().chain(range.high.map(|high| Fact::at_most(a, high)).transpose()?))
    }
}
