//! Schedules that Halide accepts and that compute wrong values.
//!
//! Each question asks the prover for two iterations that meet at one element. The tests on the directives only say when
//! no such pair can exist, so that common schedules never reach the prover.

use std::cell::Cell;

use itertools::Itertools;

use super::question::{DATA, Question, Witness, all_of, any_of, is_before};
use super::{Lowered, Store};
use crate::schedule::definition::Definition;
use crate::schedule::index::{Index, VarId};
use crate::schedule::loops::{LocalVar, Reshape, Split, StageLoops};
use crate::schedule::nest::{InstanceId, LoopId, Slide};
use crate::schedule::{Buffer, Finding, FindingKind, LoopKind, Place, Remedy, Tail};
use crate::solve::{Solver, Unknown};

/// How many elements are tried that turn out to be mended by a later store, and how many later stores of one.
const MAX_TRIES: usize = 32;
/// Where the numbers of the second iteration's loops begin.
const SECOND: VarId = 1 << 28;

impl Lowered {
    /// Also says whether the prover was asked.
    pub(super) fn hazards(&self, solver: &Solver) -> (Vec<Finding>, bool) {
        let suspicions = (0..self.nest.instances.len())
            .map(|id| (id, self.suspicions(id)))
            .filter(|(_, all)| !all.is_empty())
            .collect_vec();
        let first_fault = |(id, all): &(InstanceId, Vec<Suspicion<'_>>)| {
            let findings = all.iter().filter_map(|own| self.confirm(*id, own, solver));
            findings.find_or_first(|finding| finding.kind == FindingKind::ChangesResult)
        };
        (
            suspicions.iter().filter_map(first_fault).unique_by(|finding| finding.place).collect(),
            !suspicions.is_empty(),
        )
    }

    fn suspicions(&self, id: InstanceId) -> Vec<Suspicion<'_>> {
        let instance = &self.nest.instances[id];
        let (loops, definition) =
            (self.schedule.loops(instance.stage), self.pipeline.definition(instance.stage));
        let uneven = loops.uneven_splits(&instance.steps.even);
        let mut found = Vec::from_iter(self.overcomputing_split(id).map(Suspicion::SpoiltWindow));
        let store = self.schedule.funcs[instance.stage.func].store.as_ref().and_then(|store| store.directive);
        found.extend(store.filter(|_| self.may_skip_window(id)).map(Suspicion::SkippedWindow));
        let slides = self.nest.productions[instance.production].slides.iter();
        let floored = slides.filter(|slide| slide.floor.is_some() && instance.stage.stage == 0);
        found.extend(floored.filter_map(|slide| Some(Suspicion::ColdWindow(store?, slide))));
        let later = &self.pipeline.funcs[instance.stage.func].stages[instance.stage.stage + 1..];
        if later.iter().any(Definition::replaces_all) {
            return found;
        }
        for split in uneven.clone().rev().filter(|split| !split.tail.guards()) {
            let roots = loops.family(loops.vars[split.old].roots);
            let is_kin = |var: LocalVar| loops.vars[var].roots & roots != 0;
            let mut kin = uneven.clone().filter(|other| !std::ptr::eq(*other, split) && is_kin(other.old));
            let overlaps = kin.clone().any(|other| other.tail.shifts() || other.tail.blends());
            let has_lanes =
                loops.slots.iter().any(|slot| slot.kind == LoopKind::Vectorized && is_kin(slot.var));
            let is_nested = loops.vars[split.old].made_by.is_some() || kin.next().is_some();
            found.extend(match split.tail {
                Tail::PredicateLoads if overlaps => Some(Suspicion::Junk(split)),
                Tail::RoundUp if overlaps && !definition.combination.may_repeat() => {
                    Some(Suspicion::Twice(split))
                }
                tail if tail.blends() && has_lanes && is_nested => Some(Suspicion::MaskedLane(split)),
                _ => None,
            });
        }
        found.extend(disorder(loops, definition).map(Suspicion::Swap));
        found
    }

    fn confirm(&self, id: InstanceId, suspicion: &Suspicion<'_>, solver: &Solver) -> Option<Finding> {
        let stage = self.nest.instances[id].stage;
        let loops = self.schedule.loops(stage);
        let ask = |roots, question: fn(&Pair<'_>) -> Option<String>| {
            let pair = Pair::new(self, id, loops.family(roots), solver);
            question(&pair).map_or_else(|| pair.doubt.get().map_or(Ok(None), Err), |fault| Ok(Some(fault)))
        };
        let roots = |split: &Split| loops.vars[split.old].roots;
        let (directive, fault, risk) = match *suspicion {
            Suspicion::Swap(directive) => {
                let reductions = (1 << self.pipeline.definition(stage).reductions().end) - 1;
                let swap = match ask(reductions, |pair| pair.swapped()) {
                    // Only the values could tell whether the condition comes out differently.
                    Ok(Some(_)) if self.pipeline.definition(stage).guards_itself => {
                        Err(Unknown::NoClosedForm)
                    }
                    answer => answer,
                };
                (directive, swap, "swap iterations that depend on each other")
            }
            Suspicion::Twice(split) => {
                (split.directive, ask(roots(split), |pair| pair.twice()), "apply an update twice")
            }
            Suspicion::MaskedLane(split) => (
                split.directive,
                ask(roots(split), |pair| pair.masked_lane()),
                "let a masked lane undo a good one",
            ),
            Suspicion::Junk(split) => {
                (split.directive, ask(roots(split), |pair| pair.junk()), "store junk over a good value")
            }
            Suspicion::SkippedWindow(directive) => {
                (directive, self.skipped_window(id, solver), "leave a gap in the sliding window")
            }
            Suspicion::ColdWindow(directive, slide) => {
                (directive, self.cold_window(id, slide, solver), "leave a gap in the sliding window")
            }
            Suspicion::SpoiltWindow(split) => (
                split.directive,
                self.spoilt_window(id, solver),
                "spoil a value that the sliding window keeps",
            ),
        };
        let is_unsure =
            matches!(suspicion, Suspicion::ColdWindow(_, Slide { floor: Some(floor), .. }) if !floor.is_sure);
        let (kind, message) = match fault {
            Ok(Some(message)) if is_unsure => (FindingKind::Unproved, message),
            Ok(Some(message)) => (FindingKind::ChangesResult, message),
            Err(why) if !solver.is_quick() => (
                FindingKind::Unproved,
                format!("this may {risk}, which is neither shown nor ruled out: {why}"),
            ),
            _ => return None,
        };
        let finding = Finding::new(kind, Place::Directive(directive, None), message);
        Some(match suspicion {
            Suspicion::Swap(_) => finding,
            Suspicion::SkippedWindow(_) | Suspicion::ColdWindow(..) => finding.with(Remedy::Remove),
            _ => finding.with(Remedy::UseTail(directive, Tail::GuardWithIf)),
        })
    }
}

/// What the directives of a stage do not rule out, with the one that would be to blame.
enum Suspicion<'a> {
    Junk(&'a Split),
    Twice(&'a Split),
    MaskedLane(&'a Split),
    SpoiltWindow(&'a Split),
    /// With the directive that stores the func.
    SkippedWindow(usize),
    ColdWindow(usize, &'a Slide),
    Swap(usize),
}

/// The directive after which the reduction loops may no longer run in their first order, where order matters.
fn disorder(loops: &StageLoops, definition: &Definition) -> Option<usize> {
    let may_matter = definition.combination.depends_on_order() || definition.guards_itself;
    if !may_matter || loops.vars.iter().all(|var| var.is_pure) {
        return None;
    }
    let mut order: Vec<LocalVar> = definition.reductions().collect();
    for reshape in &loops.reshapes {
        let position = |var| order.iter().position(|own| *own == var);
        let (replaced, new) = match *reshape {
            Reshape::Split(Split { old, outer, inner, .. }) => {
                (position(old).map(|at| at..=at), vec![inner, outer])
            }
            Reshape::Rename { old, new, .. } => (position(old).map(|at| at..=at), vec![new]),
            Reshape::Fuse { inner, outer, fused, directive } => match (position(inner), position(outer)) {
                (Some(inner), Some(outer)) if inner + 1 != outer => return Some(directive),
                (inner, outer) => {
                    (inner.or(outer).zip(outer.or(inner)).map(|(first, last)| first..=last), vec![fused])
                }
            },
        };
        replaced.map(|replaced| order.splice(replaced, new));
    }
    let now = loops.slots.iter().map(|slot| slot.var).filter(|var| loops.vars[*var].is_rvar);
    let last_fuse = loops.reshapes.iter().rfind(|reshape| matches!(reshape, Reshape::Fuse { .. }));
    if now.eq(order) { None } else { loops.reorders.last().copied().or(last_fuse.map(Reshape::directive)) }
}

/// Takes the free loops of a harmful store, and says which other stores would undo the harm.
type Mends<'a> = &'a dyn Fn(&[Index]) -> Index;

/// Two iterations of a stage that differ only in the loops of some of its variables.
struct Pair<'a> {
    lowered: &'a Lowered,
    solver: &'a Solver,
    instance: InstanceId,
    definition: &'a Definition,
    store: Store,
    /// The loops in which they may differ, outermost first.
    free: Vec<LoopId>,
    /// That the first one reaches its store, at an element that the outputs need.
    runs: Vec<Index>,
    /// Why a question about the two was left open, if one was.
    doubt: Cell<Option<Unknown>>,
}

impl<'a> Pair<'a> {
    fn new(lowered: &'a Lowered, instance: InstanceId, roots: u64, solver: &'a Solver) -> Pair<'a> {
        let own = &lowered.nest.instances[instance];
        let (loops, definition) = (lowered.schedule.loops(own.stage), lowered.pipeline.definition(own.stage));
        let store = lowered.store_with_data(instance);
        let slots = own.loops.clone().zip(loops.slots.iter().rev());
        let free =
            slots.filter(|(_, slot)| loops.vars[slot.var].roots & roots != 0).map(|(id, _)| id).collect();
        let conditions = store.store_conditions.iter().map(|(condition, _)| condition);
        let mut runs: Vec<Index> =
            lowered.iterations(instance).and(conditions).constraints().filter(Index::is_known).collect();
        let func = Buffer::Func(own.stage.func);
        let spreads = definition.reads_of(func).any(|read| read.index != definition.site);
        for (dimension, range) in lowered.needed(func, own.stage.stage).iter().flatten().enumerate() {
            if range.is_known() && (definition.is_pure_in(dimension) || !spreads) {
                runs.extend([&store.site[dimension] - &range.min, &range.max - &store.site[dimension]]);
            }
        }
        Pair { lowered, solver, instance, definition, store, free, runs, doubt: Cell::new(None) }
    }

    fn witness(&self, question: &Question) -> Option<Witness> {
        question.answer(self.solver).inspect_err(|why| self.doubt.set(Some(*why))).ok()?
    }

    fn second(&self, index: &Index) -> Index {
        index.substituted(&|var| (var >= DATA || self.free.contains(&var)).then(|| Index::var(var + SECOND)))
    }

    fn seconds(&self, indices: &[Index]) -> Vec<Index> {
        indices.iter().map(|index| self.second(index)).collect()
    }

    fn free_vars(&self) -> Vec<Index> {
        self.free.iter().map(|id| Index::var(*id)).collect()
    }

    /// Holds where no blend masks the first iteration.
    fn is_unmasked(&self) -> Index {
        all_of(self.store.blends.iter().map(|(mask, _)| mask.clone()))
    }

    fn is_junk(&self) -> Index {
        let spoils = |(condition, position): &(Index, usize)| {
            let blends = self.store.blends.iter().filter(|(_, blend)| blend < position);
            let loads_old = any_of(blends.map(|(mask, _)| mask.not()));
            let loads_new =
                if self.definition.reads.is_empty() { Index::from(-1) } else { self.is_unmasked() };
            condition.not().min(loads_old.max(loads_new))
        };
        any_of(self.store.load_conditions.iter().map(spoils))
    }

    /// Both run, the first before the second.
    fn in_order(&self) -> Question {
        let both = Question::default().all(self.runs.iter().cloned()).all(self.seconds(&self.runs));
        both.and(is_before(&self.free_vars(), &self.seconds(&self.free_vars())))
    }

    fn at_one_element(&self) -> Question {
        self.in_order().equal(&self.store.site, &self.seconds(&self.store.site))
    }

    /// The free loops that are not vectorized differ.
    fn in_other_vectors(&self) -> Index {
        let scalar = self.free.iter().filter(|id| self.lowered.nest.loops[**id].kind != LoopKind::Vectorized);
        any_of(scalar.map(|id| Index::var(*id).equals(&Index::var(id + SECOND)).not()))
    }

    fn junk(&self) -> Option<String> {
        let good = self.is_unmasked().min(self.is_junk().not());
        let question = self.at_one_element().and(good.clone()).and(self.second(&self.is_junk()));
        let mends = |junk: &[Index]| good.min(is_before(junk, &self.free_vars()));
        let witness = self.unmended(question, self.definition.combination.overwrites().then_some(&mends))?;
        let (element, first, second) = self.names(&witness);
        Some(format!(
            "{element} is computed at {first}, then overwritten with junk at {second}, where `PredicateLoads` skips the loads but not the store{}",
            witness.sizes_text()
        ))
    }

    fn twice(&self) -> Option<String> {
        let question = self.in_order().equal(&self.store.variables, &self.seconds(&self.store.variables));
        let question = question
            .and(self.is_unmasked())
            .and(self.second(&self.is_unmasked()))
            .and(self.in_other_vectors());
        let witness = self.witness(&question)?;
        let (element, first, second) = self.names(&witness);
        Some(format!(
            "{element} is updated twice, at {first} and again at {second}: rounding up runs the shifted last tile again{}",
            witness.sizes_text()
        ))
    }

    fn masked_lane(&self) -> Option<String> {
        let question =
            self.at_one_element().and(self.is_unmasked()).and(self.second(&self.is_unmasked()).not());
        let mends = |masked: &[Index]| {
            let elsewhere = self.in_other_vectors().substituted(&|var| {
                self.free.iter().position(|id| id + SECOND == var).map(|position| masked[position].clone())
            });
            self.is_unmasked().min(elsewhere.max(is_before(masked, &self.free_vars())))
        };
        let witness = self.unmended(question.and(self.in_other_vectors().not()), Some(&mends))?;
        let (element, first, second) = self.names(&witness);
        Some(format!(
            "{element} loses its value: the lane at {first} computes it, and the masked lane at {second} of the same vector stores the old value back{}",
            witness.sizes_text()
        ))
    }

    fn swapped(&self) -> Option<String> {
        let written: Vec<Index> =
            self.definition.reductions().rev().map(|var| self.store.variables[var].clone()).collect();
        let unmasked = [self.is_unmasked(), self.second(&self.is_unmasked())];
        let inverted = self.in_order().all(unmasked).and(is_before(&self.seconds(&written), &written));
        let (site, second_site) = (&self.store.site, self.seconds(&self.store.site));
        let same_site = inverted.clone().equal(site, &second_site);
        let (witness, element) = if self.definition.combination.overwrites() && !self.definition.guards_itself
        {
            let mends = |last: &[Index]| is_before(last, &self.free_vars());
            (self.unmended(same_site, Some(&mends))?, site.clone())
        } else {
            let func = Buffer::Func(self.lowered.nest.instances[self.instance].stage.func);
            let of_read = |index: &Vec<Index>| {
                index.iter().map(|index| self.lowered.at_loops(&self.store, index)).collect_vec()
            };
            let reads = self
                .definition
                .reads_of(func)
                .map(|read| &read.index)
                .unique()
                .filter(|index| **index != self.definition.site);
            let flows = reads.map(of_read).flat_map(|read| {
                [
                    (inverted.clone().equal(&read, &second_site), site.clone()),
                    (inverted.clone().equal(site, &self.seconds(&read)), second_site.clone()),
                ]
            });
            let mut questions = std::iter::once((same_site, site.clone())).chain(flows);
            questions.find_map(|(question, element)| Some((self.witness(&question)?, element)))?
        };
        let variables = |values: Vec<Index>| {
            let names = self.definition.reductions().rev().map(|var| &self.definition.variables[var].name);
            names.zip(values).map(|(name, value)| format!("{name} = {}", value.size_text())).join(", ")
        };
        let (early, late) = (variables(witness.at(&written)), variables(witness.at(&self.seconds(&written))));
        let element = self.element(&witness.at(&element));
        Some(format!(
            "{element} changes: `{early}` now runs before `{late}`, and the update depends on their order{}",
            witness.sizes_text()
        ))
    }

    /// A pair whose second store stands.
    fn unmended(&self, mut question: Question, mends: Option<Mends<'_>>) -> Option<Witness> {
        let (harms, second) = (question.clone(), self.seconds(&self.free_vars()));
        for _ in 0..MAX_TRIES {
            let witness = self.witness(&question)?;
            let Some(mends) = mends else { return Some(witness) };
            let (element, harm) = (witness.at(&self.store.site), witness.at(&second));
            let mending = Question::default()
                .all(self.runs.iter().cloned())
                .equal(&self.store.site, &element)
                .and(mends(&harm));
            let in_this_row =
                |index: &Index| witness.fix(index, |var| var < DATA && !self.free.contains(&var));
            if !self.has_lasting(mending.rewritten(in_this_row), &harms, &witness)? {
                return Some(witness);
            }
            // Only a later store at this element can still do harm, and a store that is mended is mended in every row.
            let same_element = all_of(
                self.store
                    .site
                    .iter()
                    .zip(&element)
                    .filter(|(index, _)| self.free.iter().any(|id| index.mentions(*id)))
                    .map(|(a, b)| a.equals(b)),
            );
            question = question.and(same_element.not().max(is_before(&harm, &second)));
        }
        self.doubt.set(Some(Unknown::Budget));
        None
    }

    /// Whether one of these stores is not itself the first of a pair that `harms`, in the witness's row.
    fn has_lasting(&self, mut stores: Question, harms: &Question, row: &Witness) -> Option<bool> {
        let note = |why: &Unknown| self.doubt.set(Some(*why));
        let harms = harms.rewritten(|index| row.fix(index, |var| var < SECOND && !self.free.contains(&var)));
        for _ in 0..MAX_TRIES {
            let Some(store) = stores.answer(self.solver).inspect_err(note).ok()? else { return Some(false) };
            let spoils = harms.rewritten(|index| store.fix(index, |var| self.free.contains(&var)));
            if spoils.is_impossible(self.solver).inspect_err(note).ok()? {
                return Some(true);
            }
            let is_same = self.free.iter().map(|id| Index::var(*id).equals(&store.var(*id).into()));
            stores = stores.and(all_of(is_same).not());
        }
        note(&Unknown::Budget);
        None
    }

    fn element(&self, index: &[Index]) -> String {
        self.lowered.element_text(Buffer::Func(self.lowered.nest.instances[self.instance].stage.func), index)
    }

    /// The element, and the two iterations.
    fn names(&self, witness: &Witness) -> (String, String, String) {
        let first = self.lowered.iteration_text(self.instance, &|id| witness.var(id).to_string());
        let second = &|id| witness.var(if self.free.contains(&id) { id + SECOND } else { id }).to_string();
        (
            self.element(&witness.at(&self.store.site)),
            first,
            self.lowered.iteration_text(self.instance, second),
        )
    }
}
