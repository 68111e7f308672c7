//! Whether maps agree, and whether sets have points.

use super::bits::{BitReader, has_xor};
use super::budget::{Answer, Unknown};
use super::canonical::{Fact, Relation};
use super::prover::{Prover, WitnessSize};
use super::question::{Question, Values, defined_domain, push_divisor_conditions};
use super::search::first_found;
use crate::affine::{Constraint, Expr, Map, Point, Set};

impl Prover<'_> {
    pub fn about<'a>(&'a self, set: &'a Set) -> Answer<Question<'a>> {
        Question::new(self, set.space(), set.constraints(), [])
    }

    pub fn about_map<'a>(&'a self, map: &'a Map) -> Answer<Question<'a>> {
        Question::new(self, map.space(), map.domain().constraints(), map.results())
    }

    fn about_both<'a>(&'a self, a: &'a Map, b: &Map) -> Answer<Question<'a>> {
        a.check_same_arity(b)?;
        let constraints = a.domain().constraints().iter().chain(b.domain().constraints());
        Question::new(self, a.space(), constraints, a.results().iter().chain(b.results()))
    }

    pub fn is_empty(&self, set: &Set) -> Answer<bool> {
        Ok(self.about(set)?.find(&[])?.is_none())
    }

    pub fn sample(&self, set: &Set) -> Answer<Option<Point>> {
        let mut question = self.about(set)?;
        let Some(values) = question.find(&[])? else { return Ok(None) };
        let values = question.shrunk(&[], values)?;
        question.point(&values).map(Some)
    }

    pub fn overlap(&self, a: &Map, b: &Map) -> Answer<bool> {
        Ok(self.about_both(a, b)?.find(&[])?.is_some())
    }

    pub fn equal(&self, a: &Map, b: &Map) -> Answer<bool> {
        let mut question = self.about_both(a, b)?;
        Ok(plain_difference(&question, a, b).is_none()
            && difference(&mut question, a, b, WitnessSize::Any)?.is_none())
    }

    pub fn counterexample(&self, a: &Map, b: &Map, size: WitnessSize) -> Answer<Option<Point>> {
        let mut question = self.about_both(a, b)?;
        let found = difference(&mut question, a, b, size)
            .or_else(|why| plain_difference(&question, a, b).map(Some).ok_or(why));
        found?.map(|values| question.point(&values)).transpose()
    }

    pub fn separating_point(&self, a: &Map, b: &Map) -> Answer<Option<Point>> {
        let (ours, theirs) = (defined_domain(a)?, defined_domain(b)?);
        first_found((0..3).map(|turn| match turn {
            0 => self.counterexample(a, b, WitnessSize::Any),
            1 => self.point_outside(&ours, &theirs, WitnessSize::Any),
            _ => self.point_outside(&theirs, &ours, WitnessSize::Any),
        }))
    }

    /// Shared by most equal maps that are spelled differently. It leaves out the domain.
    pub fn canonical_hash(&self, map: &Map) -> Answer<u64> {
        let mut question = self.about_map(map)?;
        map.results().iter().try_fold(0, |hash: u64, result| {
            let form = question.lower(result)?;
            Ok(hash.rotate_left(7) ^ question.terms.hash(&form))
        })
    }

    pub fn implies(&self, set: &Set, constraint: &Constraint) -> Answer<bool> {
        self.is_subset(set, &Set::new(set.space().clone(), vec![constraint.clone()])?)
    }

    pub fn is_subset(&self, a: &Set, b: &Set) -> Answer<bool> {
        Ok(self.first_outside(a, b, WitnessSize::Any, |_, _| Ok(()))?.is_none())
    }

    pub fn point_outside(&self, a: &Set, b: &Set, size: WitnessSize) -> Answer<Option<Point>> {
        self.first_outside(a, b, size, |question, values| question.point(values))
    }

    /// A point is outside `b` if it breaks a constraint, or leaves one undefined.
    fn first_outside<T>(
        &self,
        a: &Set,
        b: &Set,
        size: WitnessSize,
        report: impl Fn(&Question, &[i128]) -> Answer<T>,
    ) -> Answer<Option<T>> {
        a.check_same_space(b)?;
        let mut conditions = Vec::new();
        for constraint in b.constraints().iter().filter(|constraint| !a.constraints().contains(constraint)) {
            push_divisor_conditions(&constraint.expr, &mut conditions)?;
            conditions.push(constraint.clone());
        }
        first_found(conditions.iter().map(|condition| {
            let mut question = Question::new(self, a.space(), a.constraints(), [&condition.expr])?;
            let value = question.lower(&condition.expr)?;
            let goal = if condition.is_equality {
                Fact(value, Relation::NonZero)
            } else {
                Fact::at_most(&value, -1)?
            };
            let Some(values) = witness(&mut question, goal, size)? else { return Ok(None) };
            if condition.accepts(question.evaluate(&condition.expr, &values)?) {
                return Err(Unknown::Unconfirmed);
            }
            report(&question, &values).map(Some)
        }))
    }
}

fn witness(question: &mut Question, goal: Fact, size: WitnessSize) -> Answer<Option<Values>> {
    let goal = [goal];
    match question.find(&goal)? {
        Some(values) if size == WitnessSize::Small => question.shrunk(&goal, values).map(Some),
        found => Ok(found),
    }
}

/// Evaluation at two points refutes most false claims, and needs no canonical form.
fn plain_difference(question: &Question, a: &Map, b: &Map) -> Option<Values> {
    let differ = |values: &Values, a, b| {
        Some(question.evaluate(a, values).ok()? != question.evaluate(b, values).ok()?)
    };
    let mut points = [2, 4].into_iter().map(|turn| question.terms.sample_point(turn));
    let values = points.find(|values| {
        a.results().iter().zip(b.results()).any(|(a, b)| a != b && differ(values, a, b) == Some(true))
    })?;
    question.confirmed(values).ok()
}

fn difference(question: &mut Question, a: &Map, b: &Map, size: WitnessSize) -> Answer<Option<Values>> {
    let pairs = a.results().iter().zip(b.results()).filter(|(a, b)| a != b);
    first_found(pairs.map(|(a, b)| {
        let found = match difference_in_bits(question, a, b)? {
            Some(settled) => settled,
            None => match question.lower(a)?.minus(&question.lower(b)?)? {
                gap if gap.is_zero() => None,
                gap => witness(question, Fact(gap, Relation::NonZero), size)?,
            },
        };
        let Some(values) = found else { return Ok(None) };
        let differs = question.evaluate(a, &values)? != question.evaluate(b, &values)?;
        if differs { Ok(Some(values)) } else { Err(Unknown::Unconfirmed) }
    }))
}

/// The smallest point at which two swizzles differ, or that there is none. The outer `None` leaves the question open.
fn difference_in_bits(question: &Question, a: &Expr, b: &Expr) -> Answer<Option<Option<Values>>> {
    let Some(reader) = (has_xor(a) || has_xor(b)).then(|| BitReader::new(question)).flatten() else {
        return Ok(None);
    };
    let Some(gap) = reader.read(a)?.zip(reader.read(b)?).and_then(|(a, b)| a.plus(&b, -1)) else {
        return Ok(None);
    };
    if gap.as_constant() == Some(0) {
        return Ok(Some(None));
    }
    Ok(reader.first_non_zero(gap).and_then(|values| question.confirmed(values).ok()).map(Some))
}
