//! Lists of facts that are kept free of repeats and of plain contradictions, so that most never reach the search.

use super::{Substitution, Workspace};
use crate::solve::budget::Answer;
use crate::solve::canonical::{Atom, Fact, Linear, Relation};

/// The points at which all of some facts hold. Each is `a >= 0` or `a == 0`, with no common factor in `a`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Conjunction(Vec<Fact>);

impl Conjunction {
    pub(crate) fn facts(&self) -> &[Fact] {
        &self.0
    }

    /// Whether each fact of `other` is one of its own.
    pub(crate) fn is_plainly_within(&self, other: &Conjunction) -> bool {
        other.0.iter().all(|fact| self.0.contains(fact))
    }

    pub(super) fn without(&self, at: usize) -> Conjunction {
        Conjunction([&self.0[..at], &self.0[at + 1..]].concat())
    }

    /// False on a contradiction. `x >= 2` replaces `x >= 0`, and with `x <= 2` it becomes `x == 2`.
    fn push(&mut self, Fact(a, mut relation): Fact) -> bool {
        let mut at = 0;
        while let Some(Fact(old, old_relation)) = self.0.get(at) {
            let pairs = || old.terms.iter().zip(&a.terms);
            let is = |sign: i128| {
                old.terms.len() == a.terms.len() && pairs().all(|(x, y)| (x.0, x.1) == (y.0, sign * y.1))
            };
            let sign = if is(1) {
                1
            } else if is(-1) {
                -1
            } else {
                at += 1;
                continue;
            };
            // The value of the old left side where the new one is 0.
            let gap = old.constant.saturating_sub(sign * a.constant);
            match (*old_relation, relation) {
                (Relation::Zero, Relation::Zero) => return gap == 0,
                (Relation::Zero, _) => return sign * gap <= 0,
                (_, Relation::Zero) if gap < 0 => return false,
                (_, Relation::Zero) => {}
                _ if sign > 0 && gap <= 0 => return true,
                _ if sign > 0 => {}
                _ if gap < 0 => return false,
                _ if gap == 0 => {
                    (relation, at) = (Relation::Zero, 0);
                    continue;
                }
                _ => {
                    at += 1;
                    continue;
                }
            }
            self.0.remove(at);
        }
        let is_flipped = relation == Relation::Zero && a.terms.first().is_some_and(|(_, first)| *first < 0);
        self.0.push(Fact(if is_flipped { a.negated() } else { a }, relation));
        true
    }
}

impl Workspace<'_> {
    /// `None` if the result is plainly empty.
    pub(crate) fn and(
        &mut self,
        set: &Conjunction,
        facts: impl IntoIterator<Item = Fact>,
    ) -> Answer<Option<Conjunction>> {
        let mut set = set.clone();
        for fact in facts {
            if !self.add(&mut set, fact)? {
                return Ok(None);
            }
        }
        Ok(Some(set))
    }

    pub(crate) fn meet(&mut self, set: &Conjunction, other: &Conjunction) -> Answer<Option<Conjunction>> {
        self.spend((1 + set.0.len()) * (1 + other.0.len()))?;
        let mut set = set.clone();
        Ok(other.0.iter().all(|fact| set.push(fact.clone())).then_some(set))
    }

    /// `set`, and `other` after the substitution.
    pub(crate) fn meet_substituted(
        &mut self,
        set: &Conjunction,
        other: &Conjunction,
        substitution: &Substitution,
    ) -> Answer<Option<Conjunction>> {
        let mut set = set.clone();
        for Fact(a, relation) in &other.0 {
            let fact = Fact(self.substitute(a, substitution)?, *relation);
            if !self.add(&mut set, fact)? {
                return Ok(None);
            }
        }
        Ok(Some(set))
    }

    fn add(&mut self, set: &mut Conjunction, Fact(a, relation): Fact) -> Answer<bool> {
        self.spend(4 + set.0.len())?;
        if let Some(holds) = self.terms.verdict(&Fact(a.clone(), relation)) {
            return Ok(holds);
        }
        // `i < min(a, b)` is `i < a` and `i < b`.
        let minimum = a.terms.iter().find_map(|&(id, factor)| match self.terms.atom(id) {
            Atom::Negative(inner) if factor > 0 && relation == Relation::NonNegative => {
                Some((id, factor, inner.clone()))
            }
            _ => None,
        });
        if let Some((id, factor, inner)) = minimum {
            let without = a.plus(&Linear::atom(id), -factor)?;
            let with = without.clone().plus(&inner, factor)?;
            return Ok(self.add(set, Fact(without, relation))? && self.add(set, Fact(with, relation))?);
        }
        let content = a.content().max(1);
        if relation == Relation::Zero && a.constant % content != 0 {
            return Ok(false);
        }
        Ok(set.push(Fact(a.divided(content), relation)))
    }
}
