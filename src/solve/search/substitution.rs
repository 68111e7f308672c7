//! Puts values or expressions in the place of variables, and builds every atom again, so that it simplifies anew.
//!
//! An equality can *define* a variable. `A == B * C` defines `A` outright. `A mod B == 0` defines it as `B * K`, where
//! the new variable `K` takes over `A`'s position. After that, `(x mod A) mod B` has the canonical form of `x mod B`.

use super::Problem;
use crate::affine::Op;
use crate::solve::budget::{Answer, Unknown, with_stack};
use crate::solve::canonical::{Atom, Fact, Id, Interval, Linear, Relation, Terms};
use crate::solve::question::Values;

/// What each atom has become in another arena.
pub struct Images(Vec<Linear>);

impl Images {
    /// Each variable is itself, and the other atoms are yet to come.
    fn unchanged(terms: &Terms) -> Images {
        Images((0..terms.atom_count()).map(Linear::atom).collect())
    }

    pub fn of(&self, a: &Linear) -> Answer<Linear> {
        a.terms.iter().try_fold(Linear::constant(a.constant), |sum, (id, by)| sum.plus(&self.0[*id], *by))
    }

    pub fn of_facts(&self, facts: &[Fact]) -> Answer<Vec<Fact>> {
        facts.iter().map(|fact| Ok(Fact(self.of(&fact.0)?, fact.1))).collect()
    }

    /// Builds an atom of `old` in `new`. Its parts have their images already.
    fn build(&mut self, id: Id, old: &Terms, new: &mut Terms) -> Answer<()> {
        self.0[id] = match old.atom(id) {
            Atom::Variable => return Ok(()),
            Atom::Floor(a, divisor) => new.floor(self.of(a)?, *divisor)?,
            Atom::Negative(a) => new.apply(Op::Min, self.of(a)?, Linear::default())?,
            Atom::Product(factors) => factors
                .iter()
                .try_fold(Linear::constant(1), |all, factor| new.product(&all, &self.0[*factor]))?,
            Atom::Quotient(a, b) => new.apply(Op::FloorDiv, self.of(a)?, self.of(b)?)?,
            Atom::Xor(a, b) => new.apply(Op::Xor, self.of(a)?, self.of(b)?)?,
        };
        Ok(())
    }
}

/// `variable = step * K + offset`, where neither `step` nor `offset` holds the variable.
struct VariableDefinition {
    variable: Id,
    step: Linear,
    offset: Linear,
    /// Where `K` lies.
    multiples: Interval,
}

impl<'a> Terms<'a> {
    /// The same question with some variables fixed.
    pub(super) fn with_fixed(&self, fixed: &[Id], values: &[i128]) -> Answer<(Terms<'a>, Images)> {
        let (mut terms, mut images) = (Terms::new(self.variables, self.budget), Images::unchanged(self));
        (0..self.variables).for_each(|id| terms.narrow(id, self.atom_range(id)));
        for &id in fixed {
            terms.narrow(id, Interval::point(values[id]));
            images.0[id] = Linear::constant(values[id]);
        }
        (self.variables..self.atom_count()).try_for_each(|id| images.build(id, self, &mut terms))?;
        terms.facts = images.of_facts(&self.facts)?;
        Ok((terms, images))
    }

    /// Solves the problem after using every definition in it. It is unknown if there is none.
    pub(super) fn solve_by_substitution(&mut self, problem: &Problem) -> Answer<Option<Values>> {
        let definition = self.definition_in(problem)?.ok_or(Unknown::Symbolic)?;
        let (mut terms, images) = self.with_defined(&definition, problem)?;
        let goal: Vec<Fact> =
            problem.facts.iter().filter(|fact| !self.facts.contains(fact)).cloned().collect();
        let goal = images.of_facts(&goal)?;
        let next = Problem::with_goal(&terms, &goal);
        let found = match terms.definition_in(&next)? {
            Some(_) => with_stack(|| terms.solve_by_substitution(&next))?,
            None => with_stack(|| terms.find(&goal))?,
        };
        let Some(mut values) = found else { return Ok(None) };
        values[definition.variable] = terms.value_at(&images.0[definition.variable], &values)?;
        Ok(Some(values))
    }

    fn definition_in(&mut self, problem: &Problem) -> Answer<Option<VariableDefinition>> {
        for Fact(zero, _) in problem.facts.iter().filter(|fact| fact.1 == Relation::Zero) {
            for &(variable, sign) in zero.terms.iter().rev() {
                if variable < self.variables && sign.abs() == 1 {
                    let value = Linear::atom(variable).plus(zero, -sign)?;
                    if let Some(definition) = self.as_definition(variable, value)? {
                        return Ok(Some(definition));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The variable equals `value`, which may hold it only as `(variable floordiv step) * step`.
    fn as_definition(&mut self, variable: Id, value: Linear) -> Answer<Option<VariableDefinition>> {
        let holds_it = |terms: &Terms, a: &Linear| terms.variables_of(a).contains(&variable);
        let factors: Vec<Id> = value.atoms().flat_map(|id| self.factors(id)).collect();
        let Some(quotient) = factors.into_iter().find(|id| holds_it(self, &Linear::atom(*id))) else {
            let (step, multiples) = (Linear::default(), Interval::point(0));
            return Ok(Some(VariableDefinition { variable, step, offset: value, multiples }));
        };
        let Some((dividend, divisor)) = self.as_division(quotient) else { return Ok(None) };
        let sign = dividend.coefficient(variable);
        let (step, offset) = self.long_division(value.clone(), &Linear::atom(quotient))?;
        let beside = dividend.plus(&Linear::atom(variable), -sign)?;
        let is_multiple = sign.abs() == 1 && step == divisor.scaled(sign)?;
        let is_solved = is_multiple && ![&step, &offset, &beside].into_iter().any(|a| holds_it(self, a));
        Ok(is_solved.then_some(VariableDefinition {
            variable,
            step,
            offset,
            multiples: self.atom_range(quotient),
        }))
    }

    fn with_defined(
        &self,
        definition: &VariableDefinition,
        problem: &Problem,
    ) -> Answer<(Terms<'a>, Images)> {
        let VariableDefinition { variable, step, offset, multiples } = definition;
        let (mut terms, mut images) = (Terms::new(self.variables, self.budget), Images::unchanged(self));
        for id in 0..self.variables {
            terms.narrow(id, if id == *variable { *multiples } else { self.atom_range(id) });
        }
        self.reachable([step, offset]).into_iter().try_for_each(|id| images.build(id, self, &mut terms))?;
        let value =
            terms.product(&images.of(step)?, &Linear::atom(*variable))?.plus(&images.of(offset)?, 1)?;
        images.0[*variable] = value;
        for bound in self.bounds_as_facts(&Linear::atom(*variable))? {
            terms.assert(Fact(images.of(&bound.0)?, bound.1))?;
        }
        // Each fact is asserted as soon as its atoms exist, so that it helps to simplify the later ones.
        let mut built = self.variables;
        let mut facts: Vec<&Fact> = self.facts.iter().collect();
        facts.sort_by_key(|fact| fact.0.atoms().last());
        for fact in facts {
            let end = fact.0.atoms().last().map_or(0, |last| last + 1).max(built);
            problem
                .atoms
                .iter()
                .filter(|id| (built..end).contains(id))
                .try_for_each(|id| images.build(*id, self, &mut terms))?;
            built = end;
            terms.assert(Fact(images.of(&fact.0)?, fact.1))?;
        }
        problem
            .atoms
            .iter()
            .filter(|id| **id >= built)
            .try_for_each(|id| images.build(*id, self, &mut terms))?;
        Ok((terms, images))
    }
}
