//! Where each side is undefined: the sizes that BEFORE rules out, and any others at which AFTER goes wrong.
//!
//! A *hazard* is a set of iterations and params at which a statement goes wrong. If BEFORE reads `a[i]` for `i` in `0..n`
//! from 8 elements, its hazard `8 <= i < n` rules out `n > 8`. AFTER then has to be free of hazards for every `n <= 8`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::nest::{Hazard, HazardKind, Item, Nest, ROOT, ScopeId};
use crate::diff::outcome::{Fault, FaultKind};
use crate::diff::program::{Program, Purpose};
use crate::solve::{Answer, Conjunction, Fact, Linear, Relation, Unknown, Workspace};

/// An instance at which a side is undefined, or may be.
pub(super) struct Offence {
    pub(super) point: Vec<i128>,
    pub(super) fault: Fault,
    /// If it is not sure to happen, why it stands in the way.
    pub(super) doubt: Option<&'static str>,
}

/// Each hazard with all its instances, once.
fn distinct<'n>(nest: &'n Nest, space: &mut Workspace) -> Answer<Vec<(ScopeId, &'n Hazard, Conjunction)>> {
    let (mut seen, mut all) = (FxHashSet::default(), Vec::new());
    for (scope, item) in nest.items_within(ROOT) {
        if let Item::Hazard(hazard) = item
            && let Some(set) = space.meet(&nest.scopes[scope].domain, &hazard.set)?
            && seen.insert((set.clone(), hazard.is_certain, std::mem::discriminant(&hazard.kind)))
        {
            all.extend(space.inhabited(Some(set))?.map(|set| (scope, hazard, set)));
        }
    }
    Ok(all)
}

/// Sets of params at which the side is surely undefined. With `a: memref<?xf32>` read up to `n`, one is `n > dim(a)`.
pub(super) fn undefined_params(nest: &Nest, space: &mut Workspace) -> Answer<Vec<Conjunction>> {
    let mut all: Vec<Conjunction> = Vec::new();
    for (scope, hazard, set) in distinct(nest, space)? {
        if !hazard.is_certain || matches!(hazard.kind, HazardKind::Unmodelled(_)) {
            continue;
        }
        let mut sets = vec![set];
        for depth in (0..nest.scopes[scope].depth).rev() {
            for set in std::mem::take(&mut sets) {
                match space.greatest(&set, nest.loop_variable(depth)?, &Conjunction::default()) {
                    Ok(candidates) => sets.extend(candidates.into_iter().map(|(set, _)| set)),
                    // Leaving a set out only makes the proof harder.
                    Err(Unknown::Symbolic | Unknown::NoClosedForm) => {}
                    Err(why) => return Err(why),
                }
            }
        }
        for set in sets {
            if !all.iter().any(|wider| set.is_plainly_within(wider)) {
                all.retain(|narrower| !narrower.is_plainly_within(&set));
                all.push(set);
            }
        }
    }
    Ok(all)
}

fn numbers(space: &Workspace, formulas: &[Linear], point: &[i128]) -> Answer<Vec<i64>> {
    formulas
        .iter()
        .map(|formula| space.value(formula, point)?.try_into().map_err(|_| Unknown::TooLarge))
        .collect()
}

/// The first hazard that `matters` and has an instance at params that are not excluded.
pub(super) fn offence(
    nest: &Nest,
    space: &mut Workspace,
    excluded: &[Conjunction],
    matters: impl Fn(&Hazard) -> bool,
) -> Answer<Option<Offence>> {
    for (_, hazard, set) in distinct(nest, space)?.into_iter().filter(|(_, hazard, _)| matters(hazard)) {
        let Some(point) = space.point_outside(&set, excluded)? else { continue };
        let (kind, doubt) = match &hazard.kind {
            HazardKind::OutOfBounds { name, at, sizes } => {
                let (at, shape) = (numbers(space, at, &point)?, numbers(space, sizes, &point)?);
                let doubt =
                    (!hazard.is_certain).then_some("data decides whether an access leaves its buffer");
                (FaultKind::OutOfBounds { name: name.clone(), argument: None, at, shape }, doubt)
            }
            HazardKind::Breach => (
                FaultKind::Other("breaks its conditions"),
                Some("an op's conditions on its sizes may not hold"),
            ),
            HazardKind::Unmodelled(what) => (FaultKind::Other(what), Some(*what)),
        };
        return Ok(Some(Offence { point, fault: Fault { site: hazard.site, kind }, doubt }));
    }
    Ok(None)
}

/// Two iterations of a parallel loop that touch one element, one of them to write it.
pub(super) fn race(
    nest: &Nest,
    program: &Program,
    space: &mut Workspace,
    excluded: &[Conjunction],
) -> Answer<Option<Offence>> {
    let scopes = nest.items_within(ROOT).into_iter().filter_map(|(_, item)| item.as_scope());
    for parallel in scopes.filter(|id| nest.scopes[*id].is_parallel) {
        let (items, level) = (nest.items_within(parallel), nest.scopes[parallel].depth - 1);
        let allocated = |item: &Item| {
            if let Item::Write(write) = item { write.at.is_none().then_some(write.buffer) } else { None }
        };
        let private: FxHashSet<_> = items.iter().filter_map(|(_, item)| allocated(item)).collect();
        let accesses = items
            .iter()
            .filter_map(|(scope, item)| Some((*scope, matches!(item, Item::Write(_)), nest.access(item)?)));
        let accesses = accesses.filter(|(.., (buffer, ..))| {
            !private.contains(buffer) && program.buffers[*buffer].purpose != Purpose::Reduction
        });
        let accesses = accesses
            .unique_by(|(scope, is_write, (buffer, at, _))| (*scope, *is_write, *buffer, *at))
            .collect_vec();
        for (&(scope, _, (buffer, at, site)), &(other_scope, _, (other_buffer, other_at, other))) in
            accesses.iter().filter(|(_, is_write, _)| *is_write).cartesian_product(&accesses)
        {
            space.spend(1)?;
            if buffer != other_buffer {
                continue;
            }
            let renamed = nest.twin_loops(level..nest.scopes[other_scope].depth)?;
            let gaps = at
                .iter()
                .zip(space.substitute_all(other_at, &renamed)?)
                .map(|(a, b)| Ok(Fact(a.minus(&b)?, Relation::Zero)));
            let Some(both) = space.and(&nest.scopes[scope].domain, gaps.collect::<Answer<Vec<_>>>()?)? else {
                continue;
            };
            let Some(both) = space.meet_substituted(&both, &nest.scopes[other_scope].domain, &renamed)?
            else {
                continue;
            };
            let (variable, twin) = &renamed[0];
            let is_one_iteration = Fact(twin.minus(&Linear::atom(*variable))?, Relation::Zero);
            for apart in space.where_not(&both, &is_one_iteration)? {
                let Some(point) = space.point_outside(&apart, excluded)? else { continue };
                let kind = FaultKind::Race {
                    name: program.buffers[buffer].name.clone(),
                    at: numbers(space, at, &point)?,
                    other,
                };
                let doubt = nest.branches_on_data.then_some("data decides whether two iterations race");
                return Ok(Some(Offence { point, fault: Fault { site, kind }, doubt }));
            }
        }
    }
    Ok(None)
}
