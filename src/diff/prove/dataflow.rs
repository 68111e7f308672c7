//! Which write each read sees, as a function of the read's loops and the sizes.
//!
//! In `for i in 0..n { for k in 0..m { s[i] = s[i] + a[i, k] } }`, the read of `s[i]` at `(i, k)` sees the write at
//! `(i, k - 1)` where `k >= 1`, and the function's input elsewhere.
//!
//! A *summary* of a scope says, for an element, which write in that scope is the last to reach it. That of a loop
//! comes from that of its body, by taking the greatest iteration. A read then looks back through the items before it,
//! through the earlier iterations of its loop, and on outwards, until all its instances have found a write.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::nest::{Item, Nest, Node, NodeId, ScopeId, Variable};
use crate::diff::program::BufferId;
use crate::solve::{
    Answer, Conjunction, Fact, Linear, Relation, Substitution, Unknown, Workspace, with_stack,
};
use crate::text::Span;

/// Some instances, and the write that they see.
#[derive(Clone)]
pub(super) struct Source {
    pub(super) set: Conjunction,
    /// `None` is the function's input.
    pub(super) write: Option<(NodeId, Span)>,
    /// The iteration of each loop around the write.
    pub(super) loops: Vec<Linear>,
}

/// The sets may overlap, and the first that holds counts.
type Summary = Rc<[Source]>;

pub(super) struct Dataflow {
    pub(super) nest: Nest,
    summaries: FxHashMap<(ScopeId, BufferId), Summary>,
    sources: FxHashMap<NodeId, Rc<[Source]>>,
}

fn elements(at: &[Linear]) -> Answer<Vec<(usize, Linear)>> {
    at.iter().enumerate().map(|(dim, index)| Ok((Variable::Element(dim).id()?, index.clone()))).collect()
}

impl Source {
    fn substituted(
        &self,
        space: &mut Workspace,
        with: &Conjunction,
        substitution: &Substitution,
    ) -> Answer<Option<Source>> {
        let Some(set) = space.meet_substituted(with, &self.set, substitution)? else { return Ok(None) };
        Ok(Some(Source { set, write: self.write, loops: space.substitute_all(&self.loops, substitution)? }))
    }
}

impl Dataflow {
    pub(super) fn new(nest: Nest) -> Dataflow {
        Dataflow { nest, summaries: FxHashMap::default(), sources: FxHashMap::default() }
    }

    fn item_summary(
        &mut self,
        space: &mut Workspace,
        scope: ScopeId,
        position: usize,
        buffer: BufferId,
    ) -> Answer<Option<Summary>> {
        space.spend(1)?;
        match &self.nest.scopes[scope].items[position] {
            Item::Write(write) if write.buffer == buffer => {
                let facts = elements(write.at.as_deref().unwrap_or_default())?.into_iter();
                let facts = facts
                    .map(|(element, index)| Ok(Fact(Linear::atom(element).minus(&index)?, Relation::Zero)));
                let set = space.and(&Conjunction::default(), facts.collect::<Answer<Vec<_>>>()?)?;
                let (write, loops) =
                    (Some((write.value, write.site)), self.nest.loops(self.nest.scopes[scope].depth)?);
                Ok(set.map(|set| Rc::from([Source { set, write, loops }])))
            }
            &Item::Scope(inner) => with_stack(|| self.scope_summary(space, inner, buffer)).map(Some),
            _ => Ok(None),
        }
    }

    /// For one iteration of a scope, with the scope's own facts.
    fn body_summary(
        &mut self,
        space: &mut Workspace,
        scope: ScopeId,
        buffer: BufferId,
    ) -> Answer<Vec<Source>> {
        let mut all: Vec<Source> = Vec::new();
        for position in (0..self.nest.scopes[scope].items.len()).rev() {
            for source in self.item_summary(space, scope, position, buffer)?.as_deref().unwrap_or_default() {
                space.spend(all.len())?;
                if let Some(set) = space.meet(&source.set, &self.nest.scopes[scope].facts)?
                    && !all.iter().any(|later| set.is_plainly_within(&later.set))
                {
                    all.push(Source { set, ..source.clone() });
                }
            }
        }
        Ok(all)
    }

    fn scope_summary(&mut self, space: &mut Workspace, scope: ScopeId, buffer: BufferId) -> Answer<Summary> {
        if let Some(known) = self.summaries.get(&(scope, buffer)) {
            return Ok(known.clone());
        }
        let mut summary = self.body_summary(space, scope, buffer)?;
        let own = &self.nest.scopes[scope];
        if let (true, Some((parent, _))) = (own.is_loop, own.parent) {
            let level = own.depth - 1;
            summary = latest(
                space,
                summary,
                self.nest.loop_variable(level)?,
                level,
                &self.nest.scopes[parent].domain,
            )?;
        }
        Ok(self.summaries.entry((scope, buffer)).or_insert(summary.into()).clone())
    }

    /// The last writes of `buffer[at]` in the iterations of a loop before the present one.
    fn in_earlier_iterations(
        &mut self,
        space: &mut Workspace,
        scope: ScopeId,
        (buffer, at): (BufferId, &[Linear]),
        context: &Conjunction,
    ) -> Answer<Vec<Source>> {
        let level = self.nest.scopes[scope].depth - 1;
        let (variable, earlier) = (self.nest.loop_variable(level)?, Variable::Earlier.linear()?);
        let is_earlier = Fact::at_most(&earlier.minus(&Linear::atom(variable))?, -1)?;
        let is_earlier = space.and(&Conjunction::default(), [is_earlier])?.ok_or(Unknown::Unconfirmed)?;
        let substitution = [elements(at)?, vec![(variable, earlier)]].concat();
        let mut writes = Vec::new();
        for source in self.body_summary(space, scope, buffer)? {
            writes.extend(source.substituted(space, &is_earlier, &substitution)?);
        }
        latest(space, writes, Variable::Earlier.id()?, level, context)
    }

    /// For a [`Node::Read`]. The sets do not overlap, and cover its domain.
    pub(super) fn sources(&mut self, space: &mut Workspace, read: NodeId) -> Answer<Rc<[Source]>> {
        if let Some(known) = self.sources.get(&read) {
            return Ok(known.clone());
        }
        let Node::Read { buffer, at, scope, position, .. } = self.nest.nodes[read].clone() else {
            return Err(Unknown::Arity);
        };
        let (domain, element) = (self.nest.scopes[scope].domain.clone(), elements(&at)?);
        let mut search = Search { open: vec![domain.clone()], found: Vec::new() };
        let mut place = Some((scope, position));
        while let Some((scope, end)) = place {
            for position in (0..end).rev() {
                if search.open.is_empty() {
                    break;
                }
                for source in
                    self.item_summary(space, scope, position, buffer)?.as_deref().unwrap_or_default()
                {
                    source
                        .substituted(space, &Conjunction::default(), &element)?
                        .map_or(Ok(()), |it| search.offer(space, it))?;
                }
            }
            if self.nest.scopes[scope].is_loop && !search.open.is_empty() {
                let context = if let [only] = &search.open[..] { only } else { &domain };
                for source in self.in_earlier_iterations(space, scope, (buffer, &at), context)? {
                    search.offer(space, source)?;
                }
            }
            place = self.nest.scopes[scope].parent.filter(|_| !search.open.is_empty());
        }
        search.found.extend(search.open.into_iter().map(|set| Source {
            set,
            write: None,
            loops: Vec::new(),
        }));
        Ok(self.sources.entry(read).or_insert(search.found.into()).clone())
    }
}

/// The instances of a read that have found no write yet, and those that have.
struct Search {
    open: Vec<Conjunction>,
    found: Vec<Source>,
}

impl Search {
    fn offer(&mut self, space: &mut Workspace, source: Source) -> Answer<()> {
        for set in std::mem::take(&mut self.open) {
            let (inside, outside) = space.cut(&set, &source.set)?;
            self.found.extend(inside.map(|set| Source { set, ..source.clone() }));
            self.open.extend(outside);
        }
        Ok(())
    }
}

/// From the summary of one iteration, that of all. `variable` stands for the iteration, and `level` is its loop's.
fn latest(
    space: &mut Workspace,
    writes: Vec<Source>,
    variable: usize,
    level: usize,
    context: &Conjunction,
) -> Answer<Vec<Source>> {
    let mut summary: Vec<Source> = Vec::new();
    for write in writes {
        for (set, iteration) in space.greatest(&write.set, variable, context)? {
            let new = Source {
                set,
                write: write.write,
                loops: space.substitute_all(&write.loops, &[(variable, iteration)])?,
            };
            // It goes last, and also before each write that it overtakes, for the instances where it does.
            let (mut merged, mut ever_loses) = (Vec::new(), false);
            for old in &summary {
                let lead = new.loops[level].minus(&old.loops[level])?;
                if let Some(both) = space.meet(&old.set, &new.set)?
                    && let Some(within) = space.meet(context, &both)?
                    && space.point(&within)?.is_some()
                {
                    let overtakes = Fact::at_least(&lead, 1)?;
                    ever_loses = ever_loses || !space.implies(&within, &overtakes)?;
                    if !space.implies(&within, &Fact::at_most(&lead, 0)?)? {
                        merged
                            .extend(space.and(&both, [overtakes])?.map(|set| Source { set, ..new.clone() }));
                    }
                }
                merged.push(old.clone());
            }
            if ever_loses {
                summary = merged;
                summary.push(new);
            } else {
                summary.insert(0, new);
            }
        }
    }
    Ok(summary)
}
