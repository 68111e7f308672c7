//! Finds the loops that `compute_at` and `store_at` name, and refuses those that do not enclose every use.

use itertools::Itertools;

use super::builder::NestBuilder;
use super::tree::{InstanceId, LoopId};
use crate::schedule::plan::Placement;
use crate::schedule::{Buffer, Finding, FindingKind, FuncId, Level, Name, Place, Remedy, StageId};

/// The most places that a message lists.
const MAX_LISTED: usize = 12;

/// Where a copy is computed, and where it is stored.
type Sites = (Option<LoopId>, Option<LoopId>);

impl NestBuilder<'_> {
    /// Each place where the func is computed, earlier stages first, with the place where that copy is stored.
    pub(super) fn sites(&self, func: FuncId) -> Result<Vec<Sites>, Finding> {
        let plan = &self.schedule.funcs[func];
        let uses = self.nest.readers(Buffer::Func(func)).iter();
        let innermost = |reader: &InstanceId| Some(self.nest.instances[*reader].innermost());
        let sites: Vec<Option<LoopId>> = match &plan.compute.level {
            Level::Root => vec![None],
            Level::Inline => uses.map(innermost).collect(),
            Level::Loop(owner, name) => {
                let site = |reader| {
                    let found = self.enclosing(innermost(reader), *owner, name);
                    found.map(Some).ok_or_else(|| self.misplaced(func, &plan.compute, "computed", *reader))
                };
                uses.map(site).try_collect()?
            }
        };
        sites.into_iter().sorted().dedup().map(|site| Ok((site, self.store_site(func, site)?))).collect()
    }

    fn enclosing(&self, from: Option<LoopId>, owner: FuncId, name: &Name) -> Option<LoopId> {
        self.nest.outwards(from).find(|id| self.nest.answers_to(*id, owner, name))
    }

    fn store_site(&self, func: FuncId, site: Option<LoopId>) -> Result<Option<LoopId>, Finding> {
        let Some(store) = &self.schedule.funcs[func].store else { return Ok(site) };
        match &store.level {
            Level::Inline => Ok(site),
            Level::Root => Ok(None),
            Level::Loop(owner, name) => self
                .enclosing(site, *owner, name)
                .map(Some)
                .ok_or_else(|| self.stored_inside(func, store, *owner, name)),
        }
    }

    pub(super) fn hoist_site(
        &self,
        func: FuncId,
        store_site: Option<LoopId>,
    ) -> Result<Option<LoopId>, Finding> {
        let (name, plan) = (&self.pipeline.funcs[func].name, &self.schedule.funcs[func]);
        let Some(hoist) = &plan.hoist else { return Ok(store_site) };
        let refusal =
            |kind, message: String| Finding::new(kind, place(func, hoist), message).with(Remedy::Remove);
        let site = match &hoist.level {
Level::Loop(owner, var) => Some(self.enclosing(store_site, *owner, var).ok_or_else(|| {
let owner = &self.pipeline.funcs[*owner].name;
refusal(FindingKind::BadPlacement, format!("the memory of `{name}` cannot be hoisted to `{owner}.{var}`, which is no loop around where it is stored"))
})?),
_ => None,
};
        match self
            .nest
            .between(site, store_site)
            .into_iter()
            .map(|id| &self.nest.loops[id])
            .find(|own| !own.kind.is_in_order())
        {
            None => Ok(site),
            Some(racing) => Err(refusal(
                FindingKind::Race,
                format!(
                    "the memory of `{name}` is hoisted out of the {} loop `{}`, whose iterations would race on it; hoist it to that loop at most",
                    racing.kind.name(),
                    racing.name
                ),
            )),
        }
    }

    /// Refuses a loop whose iterations would share the buffer at once. Halide looks only at the last copy, and there
    /// only at loops that every copy has, so any other is a warning.
    pub(super) fn check_races(&self, func: FuncId, sites: &[Sites]) -> Result<Option<Finding>, Finding> {
        let Some(store) = &self.schedule.funcs[func].store else { return Ok(None) };
        let between = |(site, store_site): &Sites| self.nest.between(*store_site, *site);
        let finding = |kind, id: LoopId| {
            let (name, racing) = (&self.pipeline.funcs[func].name, &self.nest.loops[id]);
            let message = format!(
                "`{name}` is stored outside the {} loop `{}` but computed inside it, so its iterations would race on one buffer; store it at that loop or inside",
                racing.kind.name(),
                racing.name
            );
            Finding::new(kind, place(func, store), message).with(Remedy::Remove)
        };
        let is_refused = |id: &LoopId| {
            let (own, owner) = (&self.nest.loops[*id], self.nest.owner(*id));
            !own.kind.is_in_order()
                && sites.iter().all(|(site, _)| self.enclosing(*site, owner, &own.name).is_some())
        };
        if let Some(id) = sites.last().into_iter().flat_map(between).find(is_refused) {
            return Err(finding(FindingKind::Race, id));
        }
        let missed = sites.iter().flat_map(between).find(|id| !self.nest.loops[*id].kind.is_in_order());
        Ok(missed.map(|id| finding(FindingKind::PossibleRace, id)))
    }

    fn stored_inside(&self, func: FuncId, store: &Placement, owner: FuncId, name: &Name) -> Finding {
        let mut uses = self.nest.readers(Buffer::Func(func)).iter();
        if let Some(outside) =
            uses.find(|id| self.enclosing(Some(self.nest.instances[**id].innermost()), owner, name).is_none())
        {
            return self.misplaced(func, store, "stored", *outside);
        }
        let func_name = &self.pipeline.funcs[func].name;
        let message = format!(
            "`{func_name}` is stored at `{name}`, inside the level where it is computed; store it at that level or outside"
        );
        Finding::new(FindingKind::BadPlacement, place(func, store), message).with(Remedy::Remove)
    }

    /// `reader` is a use that the named loop does not enclose.
    fn misplaced(&self, func: FuncId, placement: &Placement, verb: &str, reader: InstanceId) -> Finding {
        let name_of = |func: FuncId| &self.pipeline.funcs[func].name;
        let Level::Loop(owner, name) = &placement.level else {
            return Finding::new(FindingKind::BadPlacement, place(func, placement), "");
        };
        let (own, theirs) = (name_of(func), name_of(*owner));
        let reason = if *owner == func {
            "that loop is its own".to_owned()
        } else if self.nest.is_inlined[*owner] {
            format!("`{theirs}` is inlined, so it has no loops")
        } else if self.schedule.funcs[*owner].stages.iter().all(|loops| loops.slot(name).is_none()) {
            format!("`{theirs}` has no loop `{name}`")
        } else {
            format!(
                "`{}` reads it outside that loop",
                self.pipeline.stage_name(self.nest.instances[reader].stage)
            )
        };
        let legal = self.legal_sites(func);
        let listed = legal
            .iter()
            .take(MAX_LISTED)
            .map(|id| format!("`{}.{}`", name_of(self.nest.owner(*id)), self.nest.loops[*id].name));
        let places = std::iter::once("root".to_owned()).chain(listed).join(", ");
        let message = format!(
            "`{own}` cannot be {verb} at `{theirs}.{name}`: {reason}; the places around all its uses are {places}"
        );
        let mut finding = Finding::new(FindingKind::BadPlacement, place(func, placement), message);
        let writable = |id: &LoopId| {
            let own = &self.nest.loops[*id];
            own.is_writable.then(|| (self.nest.owner(*id), own.name.clone()))
        };
        let same_owner =
            legal.iter().filter_map(writable).filter(|(other, _)| other == owner).map(|(_, name)| name);
        finding.remedies.push(Remedy::UseLoop(same_owner.collect()));
        if verb == "computed" {
            finding.remedies.extend(
                legal
                    .last()
                    .and_then(writable)
                    .filter(|(owner, _)| !self.pipeline.funcs[*owner].is_derived)
                    .map(|site| Remedy::ComputeAt(Some(site))),
            );
            finding.remedies.push(Remedy::ComputeAt(None));
        }
        finding
    }

    /// The loops around every use of the func, outermost first.
    fn legal_sites(&self, func: FuncId) -> Vec<LoopId> {
        let uses =
            self.nest.readers(Buffer::Func(func)).iter().map(|id| Some(self.nest.instances[*id].innermost()));
        let around_first = uses.clone().take(1).flat_map(|first| self.nest.outwards(first));
        let is_legal = |id: &LoopId| {
            let (own, owner) = (&self.nest.loops[*id], self.nest.owner(*id));
            !own.is_hidden()
                && !self.pipeline.funcs[owner].is_anonymous
                && uses.clone().all(|from| self.enclosing(from, owner, &own.name).is_some())
        };
        let mut legal: Vec<LoopId> = around_first.filter(is_legal).collect();
        legal.reverse();
        legal
    }
}

pub(super) fn place(func: FuncId, placement: &Placement) -> Place {
    let definition = Place::Definition(StageId { func, stage: 0 });
    placement.directive.map_or(definition, |directive| Place::Directive(directive, placement.loop_tag))
}
