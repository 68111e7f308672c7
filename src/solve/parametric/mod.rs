//! Sets of integer points and functions on them, for callers that ask thousands of related questions.
//!
//! A [`Workspace`] keeps one arena of canonical forms, so an expression is lowered once, and not once a question.
//! A set is a [`Conjunction`] of facts, and a function is a list of such sets, each with a formula.

mod conjunction;
mod greatest;
mod hull;
#[cfg(test)]
mod tests;

pub(crate) use conjunction::Conjunction;
pub(crate) use hull::AffineHull;
use rustc_hash::FxHashMap;

use super::Solver;
use super::budget::{Answer, Unknown, with_stack};
use super::canonical::linear::{add, floor_div, multiply};
use super::canonical::{Atom, Fact, Id, Interval, Linear, Relation, Terms};
use crate::affine::Op;

/// The variables of a workspace are the atoms `0..VARIABLES`.
pub(crate) const VARIABLES: usize = 128;
/// A set of variables, with a bit for each.
pub(crate) type VariableSet = u128;
/// Replaces some atoms, all at once.
pub(crate) type Substitution = [(Id, Linear)];

/// The variables that are not zero.
type SparsePoint = Box<[(Id, i128)]>;

pub(crate) struct Workspace<'a> {
    terms: Terms<'a>,
    /// For each atom, the variables in it.
    variables: Vec<VariableSet>,
    /// For each set that was asked about, a point of it.
    points: FxHashMap<Conjunction, Option<SparsePoint>>,
}

impl Solver {
    /// All questions in the workspace share one budget.
    pub(crate) fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let prover = self.prover();
        let variables = (0..VARIABLES).map(|id| 1 << id).collect();
        work(&mut Workspace {
            terms: Terms::new(VARIABLES, &prover.budget),
            variables,
            points: FxHashMap::default(),
        })
    }
}

impl Workspace<'_> {
    pub(crate) fn spend(&self, steps: usize) -> Answer<()> {
        self.terms.budget.spend(steps)
    }

    /// A range that holds in every question. Such a variable must never be substituted.
    pub(crate) fn restrict(&mut self, variable: Id, range: Interval) {
        self.terms.narrow(variable, range);
    }

    /// A divisor is a positive constant.
    pub(crate) fn apply(&mut self, op: Op, a: &Linear, b: &Linear) -> Answer<Linear> {
        if op == Op::Xor || (op.is_division() && b.as_constant().is_none_or(|divisor| divisor < 1)) {
            return Err(Unknown::Symbolic);
        }
        self.terms.apply(op, a.clone(), b.clone())
    }

    /// `(times, rest)` with `a = times * b + rest`: for `4 * i + j` and 4, that is `(i, j)`.
    pub(crate) fn split_multiples(&mut self, a: &Linear, b: &Linear) -> Answer<(Linear, Linear)> {
        match b.as_constant() {
            None => self.terms.long_division(a.clone(), b),
            Some(..1) => Err(Unknown::Symbolic),
            Some(divisor) => {
                let (mut multiples, mut rest) = a.partition(|_, coefficient| coefficient % divisor == 0);
                if rest.constant % divisor == 0 {
                    std::mem::swap(&mut multiples.constant, &mut rest.constant);
                }
                Ok((multiples.divided(divisor), rest))
            }
        }
    }

    fn variables_of_atom(&mut self, id: Id) -> VariableSet {
        for next in self.variables.len()..=id {
            let parts = self.terms.atom(next).parts();
            self.variables.push(parts.iter().fold(0, |all, part| all | self.variables[*part]));
        }
        self.variables[id]
    }

    pub(crate) fn variables_of(&mut self, a: &Linear) -> VariableSet {
        a.atoms().fold(0, |all, id| all | self.variables_of_atom(id))
    }

    pub(crate) fn substitute(&mut self, a: &Linear, substitution: &Substitution) -> Answer<Linear> {
        let replaced = substitution.iter().fold(0, |all, (id, _)| all | self.variables_of_atom(*id));
        self.substitute_within(a, substitution, replaced)
    }

    pub(crate) fn substitute_all(
        &mut self,
        all: &[Linear],
        substitution: &Substitution,
    ) -> Answer<Vec<Linear>> {
        all.iter().map(|a| self.substitute(a, substitution)).collect()
    }

    fn substitute_within(
        &mut self,
        a: &Linear,
        substitution: &Substitution,
        replaced: VariableSet,
    ) -> Answer<Linear> {
        self.spend(2 + a.terms.len())?;
        let mut result = Linear::constant(a.constant);
        for &(id, coefficient) in &a.terms {
            if self.variables_of_atom(id) & replaced == 0 {
                result.add_term(id, coefficient)?;
            } else if let Some((_, value)) = substitution.iter().find(|(key, _)| *key == id) {
                result.add_scaled(value, coefficient)?;
            } else {
                result.add_scaled(&with_stack(|| self.rebuilt(id, substitution, replaced))?, coefficient)?;
            }
        }
        Ok(result)
    }

    fn rebuilt(&mut self, id: Id, substitution: &Substitution, replaced: VariableSet) -> Answer<Linear> {
        match self.terms.atom(id).clone() {
            Atom::Variable => Ok(Linear::atom(id)),
            Atom::Floor(a, divisor) => {
                let a = self.substitute_within(&a, substitution, replaced)?;
                self.terms.floor(a, divisor)
            }
            Atom::Negative(a) => {
                let a = self.substitute_within(&a, substitution, replaced)?;
                self.terms.apply(Op::Min, a, Linear::default())
            }
            Atom::Product(factors) => factors.iter().try_fold(Linear::constant(1), |product, factor| {
                let factor = self.substitute_within(&Linear::atom(*factor), substitution, replaced)?;
                self.terms.product(&product, &factor)
            }),
            _ => Err(Unknown::Symbolic),
        }
    }

    /// `point` has a value for each variable.
    pub(crate) fn value(&self, a: &Linear, point: &[i128]) -> Answer<i128> {
        a.terms.iter().try_fold(a.constant, |sum, &(id, coefficient)| {
            let value = if id < VARIABLES { point[id] } else { self.value_of_atom(id, point)? };
            add(sum, multiply(value, coefficient)?)
        })
    }

    fn value_of_atom(&self, id: Id, point: &[i128]) -> Answer<i128> {
        self.spend(1)?;
        with_stack(|| match self.terms.atom(id) {
            Atom::Floor(a, divisor) => Ok(floor_div(self.value(a, point)?, *divisor)),
            Atom::Negative(a) => Ok(self.value(a, point)?.min(0)),
            Atom::Product(factors) => factors
                .iter()
                .try_fold(1, |all, factor| multiply(all, self.value(&Linear::atom(*factor), point)?)),
            _ => Err(Unknown::Symbolic),
        })
    }

    pub(crate) fn holds(&self, set: &Conjunction, point: &[i128]) -> Answer<bool> {
        for Fact(a, relation) in set.facts() {
            let value = self.value(a, point)?;
            if value < 0 || (value > 0 && *relation == Relation::Zero) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Some point of the set. Variables that it does not mention are as near to zero as they may be.
    pub(crate) fn point(&mut self, set: &Conjunction) -> Answer<Option<Vec<i128>>> {
        let dense = |sparse: &[(Id, i128)]| {
            let mut point = vec![0; VARIABLES];
            sparse.iter().for_each(|(id, value)| point[*id] = *value);
            point
        };
        if let Some(known) = self.points.get(set) {
            self.spend(20 + set.facts().len())?;
            return Ok(known.as_deref().map(dense));
        }
        self.spend(200)?;
        let found = self.terms.find_by_reasoning(set.facts())?;
        let sparse =
            |point: &Vec<i128>| point.iter().copied().enumerate().filter(|(_, value)| *value != 0).collect();
        self.points.insert(set.clone(), found.as_ref().map(sparse));
        Ok(found)
    }

    /// The set itself, unless it is empty.
    pub(crate) fn inhabited(&mut self, set: Option<Conjunction>) -> Answer<Option<Conjunction>> {
        let Some(set) = set else { return Ok(None) };
        Ok(self.point(&set)?.map(|_| set))
    }

    /// The parts of the set where the fact is false. They do not overlap, and none is empty.
    pub(crate) fn where_not(&mut self, set: &Conjunction, fact: &Fact) -> Answer<Vec<Conjunction>> {
        let above = (fact.1 == Relation::Zero).then(|| Fact::at_least(&fact.0, 1));
        let mut parts = Vec::new();
        for opposite in [Fact::at_most(&fact.0, -1)].into_iter().chain(above) {
            let part = self.and(set, [opposite?])?;
            parts.extend(self.inhabited(part)?);
        }
        Ok(parts)
    }

    pub(crate) fn implies(&mut self, set: &Conjunction, fact: &Fact) -> Answer<bool> {
        Ok(self.where_not(set, fact)?.is_empty())
    }

    /// The part of `set` inside `cut`, with only those facts of `cut` that matter, and the parts outside it.
    pub(crate) fn cut(
        &mut self,
        set: &Conjunction,
        cut: &Conjunction,
    ) -> Answer<(Option<Conjunction>, Vec<Conjunction>)> {
        let both = self.meet(set, cut)?;
        if self.inhabited(both)?.is_none() {
            return Ok((None, vec![set.clone()]));
        }
        let (mut inside, mut outside) = (set.clone(), Vec::new());
        for fact in cut.facts() {
            let parts = self.where_not(&inside, fact)?;
            if !parts.is_empty() {
                outside.extend(parts);
                inside = self.and(&inside, [fact.clone()])?.ok_or(Unknown::Unconfirmed)?;
            }
        }
        Ok((Some(inside), outside))
    }

    /// A point of the set that lies in none of the excluded ones.
    pub(crate) fn point_outside(
        &mut self,
        set: &Conjunction,
        excluded: &[Conjunction],
    ) -> Answer<Option<Vec<i128>>> {
        let mut pending = vec![set.clone()];
        'parts: while let Some(part) = pending.pop() {
            let Some(point) = self.point(&part)? else { continue };
            for other in excluded {
                if self.holds(other, &point)? {
                    pending.extend(self.cut(&part, other)?.1);
                    continue 'parts;
                }
            }
            return Ok(Some(point));
        }
        Ok(None)
    }
}
