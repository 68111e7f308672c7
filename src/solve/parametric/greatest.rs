//! The greatest value of one variable in a set, as a function of the others. It is exact over the integers.
//!
//! For `t` in `{5t <= e, e < 5t + 5, t >= 0}` it is `e floordiv 5`, wherever `e >= 0`. The steps, in order:
//!
//! 1. An equation gives the variable outright.
//! 2. A stride, such as `(v - b) mod 4 == 0`, is removed by putting `4v + b` for `v`.
//! 3. A `min` that holds the variable gives two cases, and a `floordiv` one for each remainder.
//! 4. Only plain bounds are left. The answer is the least upper one, wherever it meets all lower ones.

use super::{Conjunction, Workspace};
use crate::affine::Op;
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::linear::gcd;
use crate::solve::canonical::{Atom, Fact, Id, Linear, Relation};

const MOST_REMAINDERS: i128 = 64;
const DEEPEST_SPLIT: usize = 24;

/// Sets that do not hold the variable, each with a value. Where several hold, the greatest value is the answer.
pub(crate) type Candidates = Vec<(Conjunction, Linear)>;

impl Workspace<'_> {
    /// The answer is right within `context`, which does not hold the variable.
    pub(crate) fn greatest(
        &mut self,
        set: &Conjunction,
        variable: Id,
        context: &Conjunction,
    ) -> Answer<Candidates> {
        self.greatest_at(set, variable, context, 0)
    }

    fn greatest_at(
        &mut self,
        set: &Conjunction,
        variable: Id,
        context: &Conjunction,
        depth: usize,
    ) -> Answer<Candidates> {
        let within = self.meet(context, set)?;
        if self.inhabited(within)?.is_none() {
            return Ok(Vec::new());
        }
        if depth > DEEPEST_SPLIT {
            return Err(Unknown::NoClosedForm);
        }
        let own = Linear::atom(variable);
        let mut equations: Vec<&Linear> =
            set.facts().iter().filter(|fact| fact.1 == Relation::Zero).map(|fact| &fact.0).collect();
        equations.retain(|a| a.coefficient(variable) != 0);
        equations.sort_by_key(|a| a.coefficient(variable).abs());
        let mut stride = None;
        for a in equations {
            let a = if a.coefficient(variable) < 0 { a.clone().negated() } else { a.clone() };
            let factor = a.coefficient(variable);
            let (holding, rest) =
                a.plus(&own, -factor)?.partition(|id, _| self.variables_of_atom(id) >> variable & 1 == 1);
            if holding.is_zero() {
                let value = self.terms.floor(rest.negated(), factor)?;
                let set =
                    self.meet_substituted(&Conjunction::default(), set, &[(variable, value.clone())])?;
                return Ok(set.map(|set| (set, value)).into_iter().collect());
            }
            if factor == 1 && holding.content() > 1 {
                stride = Some(rest.negated().plus(&own, holding.content())?);
            }
        }
        let cases = match (stride, self.innermost_holding(set, variable)) {
            (Some(value), _) => vec![(set.clone(), value)],
            (None, Some(atom)) => self.cases_of(atom, set, variable)?,
            (None, None) => return Ok(self.least_upper_bound(set, variable, context)?.into_iter().collect()),
        };
        let mut candidates = Vec::new();
        for (case, value) in cases {
            let Some(case) =
                self.meet_substituted(&Conjunction::default(), &case, &[(variable, value.clone())])?
            else {
                continue;
            };
            for (set, inner) in self.greatest_at(&case, variable, context, depth + 1)? {
                candidates.push((set, self.substitute(&value, &[(variable, inner)])?));
            }
        }
        Ok(candidates)
    }

    /// An atom that holds the variable, and no other atom that does.
    fn innermost_holding(&mut self, set: &Conjunction, variable: Id) -> Option<Id> {
        let mut atoms: Vec<Id> = set.facts().iter().flat_map(|fact| fact.0.atoms()).collect();
        let mut found = None;
        while let Some(id) = atoms
            .iter()
            .copied()
            .find(|id| *id != variable && self.variables_of_atom(*id) >> variable & 1 == 1)
        {
            (found, atoms) = (Some(id), self.terms.atom(id).parts().to_vec());
        }
        found
    }

    /// Sets that cover `set`, each with what to put for the variable so that the atom no longer holds it.
    fn cases_of(&mut self, atom: Id, set: &Conjunction, variable: Id) -> Answer<Candidates> {
        let own = Linear::atom(variable);
        match self.terms.atom(atom).clone() {
            Atom::Floor(a, divisor) => match divisor / gcd(a.coefficient(variable), divisor) {
                period @ 2..=MOST_REMAINDERS => (0..period)
                    .map(|rest| Ok((set.clone(), own.clone().scaled(period)?.offset(rest)?)))
                    .collect(),
                _ => Err(Unknown::NoClosedForm),
            },
            Atom::Negative(a) => {
                let mut cases = Vec::new();
                for (sign, value) in
                    [(Fact::at_least(&a, 0)?, Linear::default()), (Fact::at_most(&a, -1)?, a)]
                {
                    let Some(sign) = self.and(&Conjunction::default(), [sign])? else { continue };
                    cases.extend(
                        self.meet_substituted(&sign, set, &[(atom, value)])?.map(|case| (case, own.clone())),
                    );
                }
                Ok(cases)
            }
            _ => Err(Unknown::Symbolic),
        }
    }

    fn least_upper_bound(
        &mut self,
        set: &Conjunction,
        variable: Id,
        context: &Conjunction,
    ) -> Answer<Option<(Conjunction, Linear)>> {
        let set = self.without_idle_bounds(set, variable, context)?;
        let with_sign =
            |sign| set.facts().iter().filter(move |fact| fact.0.coefficient(variable).signum() == sign);
        let mut facts: Vec<Fact> = with_sign(0).cloned().collect();
        let mut least: Option<Linear> = None;
        for Fact(upper, _) in with_sign(-1) {
            let factor = -upper.coefficient(variable);
            let limit = self.terms.floor(upper.clone().plus(&Linear::atom(variable), factor)?, factor)?;
            for Fact(lower, _) in with_sign(1) {
                // `v >= a` and `4v <= b` have a solution if `4a <= b`, which needs no division.
                let holds = match lower.coefficient(variable) {
                    1 => upper.clone().plus(lower, factor)?,
                    _ => self.substitute(lower, &[(variable, limit.clone())])?,
                };
                facts.push(Fact(holds, Relation::NonNegative));
            }
            least = Some(match least {
                Some(least) => self.terms.apply(Op::Min, least, limit)?,
                None => limit,
            });
        }
        let least = least.ok_or(Unknown::Unbounded)?;
        Ok(self.and(&Conjunction::default(), facts)?.map(|set| (set, least)))
    }

    /// Drops the bounds on the variable that the other facts imply, where it has several on one side.
    fn without_idle_bounds(
        &mut self,
        set: &Conjunction,
        variable: Id,
        context: &Conjunction,
    ) -> Answer<Conjunction> {
        let mut set = set.clone();
        for at in (0..set.facts().len()).rev() {
            let sign = |fact: &Fact| fact.0.coefficient(variable).signum();
            let (fact, others) = (set.facts()[at].clone(), set.without(at));
            if sign(&fact) != 0
                && others.facts().iter().any(|other| sign(other) == sign(&fact))
                && let Some(within) = self.meet(context, &others)?
                && self.implies(&within, &fact)?
            {
                set = others;
            }
        }
        Ok(set)
    }
}
