//! Counting points and images. Groups of variables that nothing ties together are counted apart.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bits::BitLayout;
use super::budget::{Answer, Unknown};
use super::canonical::{Fact, Id, Interval, Linear, Terms};
use super::prover::Prover;
use super::question::Question;
use super::search::Problem;
use crate::affine::{Map, Set};

/// Variables with the facts and results that mention them.
struct TiedVariables {
    variables: Vec<Id>,
    facts: Vec<Fact>,
    results: Vec<Linear>,
}

/// How the points of a bounded domain fall on the images.
pub struct Tally {
    pub images: u128,
    pub fullest: u128,
}

impl Prover<'_> {
    pub fn count(&self, set: &Set) -> Answer<Option<u128>> {
        let mut question = self.about(set)?;
        let Some(start) = question.find(&[])? else { return Ok(Some(0)) };
        if !question.params.is_empty() {
            return Err(Unknown::Unbounded);
        }
        let terms = &mut question.terms;
        if !(0..terms.variables)
            .try_fold(true, |all, id| Ok::<_, Unknown>(all && bound(terms, id, &start)?))?
        {
            return Ok(None);
        }
        let mut counts = groups(terms, &[]).into_iter().map(|group| count_group(terms, &group));
        counts.try_fold(1u128, |all, count| all.checked_mul(count?).ok_or(Unknown::TooLarge)).map(Some)
    }

    /// Enumerates the domain. Symbols and params count as part of the image, as each of their values stands alone.
    pub fn tally(&self, map: &Map) -> Answer<Tally> {
        if let Some(BitLayout { matrix, .. }) = self.swizzle(map)? {
            let power = |bits: u32| 1u128.checked_shl(bits).ok_or(Unknown::TooLarge);
            let (rank, bits) = (matrix.rank(), matrix.input_bits().iter().sum::<u32>());
            return Ok(Tally { images: power(rank)?, fullest: power(bits - rank)? });
        }
        let mut question = self.about_map(map)?;
        let Some(start) = question.find(&[])? else { return Ok(Tally { images: 0, fullest: 0 }) };
        let results = lowered_results(&mut question, map)?;
        let mut total = Tally { images: 1, fullest: 1 };
        for mut group in groups(&question.terms, &results) {
            let fixed = group.variables.iter().filter(|id| **id >= map.dims());
            group.results.extend(fixed.clone().map(|id| Linear::atom(*id)));
            if fixed.count() == group.variables.len() {
                continue;
            }
            for &id in &group.variables {
                if !bound(&mut question.terms, id, &start)? {
                    return Err(Unknown::Unbounded);
                }
            }
            let tally = tally_group(&question.terms, &group)?;
            total.images = total.images.checked_mul(tally.images).ok_or(Unknown::TooLarge)?;
            total.fullest = total.fullest.checked_mul(tally.fullest).ok_or(Unknown::TooLarge)?;
        }
        Ok(total)
    }
}

pub fn lowered_results(question: &mut Question, map: &Map) -> Answer<Vec<Linear>> {
    map.results().iter().map(|result| question.lower(result)).collect()
}

/// Gives the variable a range with two ends, or says that it has none.
fn bound(terms: &mut Terms, id: Id, start: &[i128]) -> Answer<bool> {
    if terms.atom_range(id).size().is_none() {
        let high = terms.maximum(&Linear::atom(id), start)?;
        let low = terms.maximum(&Linear::atom(id).negated(), start)?.map(|low| -low);
        terms.narrow(id, Interval { low, high });
    }
    Ok(terms.atom_range(id).size().is_some())
}

fn groups(terms: &Terms, results: &[Linear]) -> Vec<TiedVariables> {
    let mut leaders = (0..terms.variables).collect_vec();
    for a in terms.facts.iter().map(|fact| &fact.0).chain(results) {
        let joined = terms.variables_of(a).into_iter().map(|id| leaders[id]).collect_vec();
        leaders.iter_mut().filter(|leader| joined.contains(leader)).for_each(|leader| *leader = joined[0]);
    }
    let leader_of = |a: &Linear| terms.variables_of(a).first().map(|id| leaders[*id]);
    let mut facts = terms.facts.iter().cloned().into_group_map_by(|fact| leader_of(&fact.0));
    let mut results = results.iter().cloned().into_group_map_by(leader_of);
    let group = |&leader: &Id| TiedVariables {
        variables: leaders.iter().positions(|other| *other == leader).collect(),
        facts: facts.remove(&Some(leader)).unwrap_or_default(),
        results: results.remove(&Some(leader)).unwrap_or_default(),
    };
    leaders.iter().unique().map(group).collect()
}

/// The widest variable that is inside no atom is not enumerated: the facts leave it an interval.
fn count_group(terms: &Terms, group: &TiedVariables) -> Answer<u128> {
    let atoms = terms.reachable(group.facts.iter().map(|fact| &fact.0));
    let is_bare = |id: &&Id| atoms.iter().all(|atom| !terms.atom(*atom).parts().contains(id));
    let inner =
        group.variables.iter().filter(is_bare).max_by_key(|id| terms.atom_range(**id).size()).copied();
    let outer = group.variables.iter().copied().filter(|id| Some(*id) != inner).collect_vec();
    let work = atoms.len() + 2 * group.facts.len() + 1;
    check_affordable(terms, &outer, work)?;

    let (mut count, mut values) = (0u128, terms.origin());
    inner.iter().for_each(|id| values[*id] = 0);
    terms.any_in_box(&outer, &mut values, |values| {
        terms.budget.spend(work)?;
        if !terms.evaluate(&atoms, values)? {
            return Ok(false);
        }
        let mut range = inner.map_or(Interval::point(0), |id| terms.atom_range(id));
        for fact in &group.facts {
            let share = fact.target().plus(Interval::point(-fact.0.value(values)?));
            match inner.map_or(0, |id| fact.0.coefficient(id)) {
                0 if share.contains(0) => {}
                0 => return Ok(false),
                coefficient => range = range.meet(share.unscaled(coefficient)),
            }
        }
        count = range.size().and_then(|size| count.checked_add(size)).ok_or(Unknown::TooLarge)?;
        Ok(false)
    })?;
    Ok(count)
}

fn tally_group(terms: &Terms, group: &TiedVariables) -> Answer<Tally> {
    if group.results.is_empty() {
        return Ok(Tally { images: 1, fullest: count_group(terms, group)? });
    }
    let problem = Problem::new(terms, group.facts.clone());
    let atoms = terms.reachable(&group.results);
    let work = atoms.len() + 4 * group.results.len() + 4;
    check_affordable(terms, &group.variables, work)?;

    let mut counts: FxHashMap<Box<[i128]>, u32> = FxHashMap::default();
    terms.any_in_box(&group.variables, &mut terms.origin(), |values| {
        terms.budget.spend(work)?;
        if problem.holds(terms, values)? && terms.evaluate(&atoms, values)? {
            *counts
                .entry(group.results.iter().map(|a| a.value(values)).collect::<Answer<_>>()?)
                .or_default() += 1;
        }
        Ok(false)
    })?;
    Ok(Tally { images: counts.len() as u128, fullest: counts.values().copied().max().unwrap_or(0).into() })
}

/// Fails at once, where the budget would run out on the way.
fn check_affordable(terms: &Terms, variables: &[Id], work: usize) -> Answer<()> {
    let steps = terms.box_size(variables).and_then(|size| size.checked_mul(work as u128));
    if steps.is_some_and(|steps| terms.budget.affords(steps)) { Ok(()) } else { Err(Unknown::Budget) }
}
