//! Proves by induction that the two sides compute each output by the same formula.
//!
//! A *pairing* is an op of each side, with linear equations between their loops, and claims that the two ops have one
//! value wherever those hold. That is so if they are the same operation, and their operands lead, through loads and
//! the writes that those see, to equal inputs, equal constants or other pairings.
//!
//! Nothing is guessed. For a sum over `k in 0..n` that is tiled by 4, the outputs first pair the two additions at
//! `k = k' = n - 1`. Their operands pair them at `k = k' = n - 2` too, so the equations are widened to `k = k'`. Those
//! lead only back to themselves, and the proof is done, whatever `n` is.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dataflow::Dataflow;
use super::nest::{Nest, Node, NodeId, ScopeId, Variable, is_param};
use crate::diff::outcome::{AFTER, BEFORE};
use crate::diff::program::{BufferId, Origin};
use crate::solve::{
    AffineHull, Answer, Conjunction, Fact, Linear, Relation, Unknown, VARIABLES, Workspace, with_stack,
};
use crate::text::Span;

/// A node at some iteration of the loops around it.
#[derive(Clone)]
pub(super) struct Instance {
    pub(super) node: NodeId,
    pub(super) loops: Vec<Linear>,
}

/// Where a number comes from, past all loads and stores that only move it.
#[derive(Clone)]
enum End {
    /// An operation, or a load in a cycle of copies.
    Inner(Instance),
    Input(BufferId, Vec<Linear>),
    Integer(Linear),
    Constant(i64),
    Poison,
}

pub(super) enum NoMatch {
    /// At this point the two sides take different ways, after these ops.
    Parted {
        point: Vec<i128>,
        sites: [Option<Span>; 2],
    },
    Unknown(Unknown),
}

impl From<Unknown> for NoMatch {
    fn from(why: Unknown) -> NoMatch {
        NoMatch::Unknown(why)
    }
}

/// A set of elements of an output, the reads of it at the end of each side, and whether it may be left uninitialized.
pub(super) type Claim = (Conjunction, [NodeId; 2], bool);

type Matched = Result<(), NoMatch>;

pub(super) struct Matching<'m, 'w> {
    flows: &'m mut [Dataflow; 2],
    space: &'m mut Workspace<'w>,
    params: usize,
    /// The params at which BEFORE is undefined.
    excluded: &'m [Conjunction],
    /// Whether equations need not hold at those params. That is slower, and seldom needed.
    is_thorough: bool,
    pairings: FxHashMap<[NodeId; 2], AffineHull>,
    pending: VecDeque<[NodeId; 2]>,
    sites: [Option<Span>; 2],
    uses_poison: bool,
}

fn scope_of(nest: &Nest, node: NodeId) -> ScopeId {
    match nest.nodes[node] {
        Node::Apply { scope, .. } | Node::Read { scope, .. } => scope,
        _ => super::nest::ROOT,
    }
}

/// The divisions and minima in the indices around a node. A cleanup loop reaches `a[4 * (n floordiv 4) + i]`, and only
/// with `n floordiv 4` as a coordinate is that linear.
fn features(nest: &Nest, scope: ScopeId) -> Vec<Linear> {
    let accesses = nest.around(scope).flat_map(|scope| &scope.items).filter_map(|item| nest.access(item));
    let atoms = accesses.flat_map(|(_, at, _)| at).flat_map(Linear::atoms).filter(|id| *id >= VARIABLES);
    atoms.unique().map(Linear::atom).collect()
}

impl<'m, 'w> Matching<'m, 'w> {
    pub(super) fn new(
        flows: &'m mut [Dataflow; 2],
        space: &'m mut Workspace<'w>,
        params: usize,
        (excluded, is_thorough): (&'m [Conjunction], bool),
    ) -> Matching<'m, 'w> {
        let (pairings, pending) = (FxHashMap::default(), VecDeque::new());
        Matching {
            flows,
            space,
            params,
            excluded,
            is_thorough,
            pairings,
            pending,
            sites: [None; 2],
            uses_poison: false,
        }
    }

    /// Proves that each pair of nodes of the root scope is equal within its set. True if both sides may compute with
    /// something uninitialized on the way.
    pub(super) fn prove(&mut self, claims: &[Claim]) -> Result<bool, NoMatch> {
        for (set, nodes, may_be_blank) in claims {
            self.sites = [None; 2];
            self.through_memory(set, nodes.map(|node| Instance { node, loops: Vec::new() }), *may_be_blank)?;
        }
        while let Some(nodes) = self.pending.pop_front() {
            self.check_pairing(nodes)?;
        }
        Ok(self.uses_poison)
    }

    /// The coordinates of a pairing: the loops of each side, then its features, then the params.
    fn coordinates(&mut self, instances: &[Instance; 2]) -> Answer<Vec<Linear>> {
        let (mut loops, mut others) = (Vec::new(), Vec::new());
        for (flow, instance) in self.flows.iter().zip(instances) {
            let scope = scope_of(&flow.nest, instance.node);
            let own = &instance.loops[..flow.nest.scopes[scope].depth];
            loops.extend_from_slice(own);
            others.extend(self.space.substitute_all(&features(&flow.nest, scope), &flow.nest.at(own)?)?);
        }
        let params = (0..self.params).map(|at| Variable::Param(at).linear());
        loops.into_iter().chain(others).map(Ok).chain(params).collect()
    }

    fn equation_at(equation: &Linear, coordinates: &[Linear]) -> Answer<Linear> {
        let mut terms = equation.terms.iter();
        terms.try_fold(Linear::constant(equation.constant), |sum, (at, factor)| {
            sum.plus(&coordinates[*at], *factor)
        })
    }

    fn check_pairing(&mut self, nodes: [NodeId; 2]) -> Matched {
        let scopes = [BEFORE, AFTER].map(|side| scope_of(&self.flows[side].nest, nodes[side]));
        let instance = |side: usize| {
            let nest = &self.flows[side].nest;
            Answer::Ok(Instance { node: nodes[side], loops: nest.loops(nest.scopes[scopes[side]].depth)? })
        };
        let mut instances = [instance(BEFORE)?, instance(AFTER)?];
        let coordinates = self.coordinates(&instances)?;
        // With one side's loops written in those of the other, most questions are settled by their spelling.
        let (mut solved, mut others): (Vec<(usize, Linear)>, Vec<Linear>) = (Vec::new(), Vec::new());
        for equation in self.pairings[&nodes].clone().equations() {
            let equation = self.space.substitute(&Self::equation_at(equation, &coordinates)?, &solved)?;
            match self.solve_for_a_loop(&equation)? {
                Some(solution) => {
                    for (_, value) in &mut solved {
                        *value = self.space.substitute(value, std::slice::from_ref(&solution))?;
                    }
                    solved.push(solution);
                }
                None => others.push(equation),
            }
        }
        let others =
            self.space.substitute_all(&others, &solved)?.into_iter().map(|it| Fact(it, Relation::Zero));
        let mut set = self.space.and(&Conjunction::default(), others)?;
        for side in [BEFORE, AFTER] {
            let Some(so_far) = set else { return Ok(()) };
            set = self.space.meet_substituted(
                &so_far,
                &self.flows[side].nest.scopes[scopes[side]].domain,
                &solved,
            )?;
            instances[side].loops = self.space.substitute_all(&instances[side].loops, &solved)?;
        }
        set.map_or(Ok(()), |set| self.compare(&set, &instances, &mut FxHashSet::default()))
    }

    fn solve_for_a_loop(&mut self, equation: &Linear) -> Answer<Option<(usize, Linear)>> {
        let (plain, divisions) = equation.partition(|id, _| id < VARIABLES);
        let divided = self.space.variables_of(&divisions);
        let found = plain
            .terms
            .iter()
            .find(|&&(id, factor)| !is_param(id) && factor.abs() == 1 && divided >> id & 1 == 0);
        found.map(|&(id, factor)| Ok((id, Linear::atom(id).plus(equation, -factor)?))).transpose()
    }

    /// A point of the set at which BEFORE is defined is where the proof fails.
    fn fail_within(&mut self, set: &Conjunction) -> Matched {
        match self.space.point_outside(set, self.excluded)? {
            Some(point) => Err(NoMatch::Parted { point, sites: self.sites }),
            None => Ok(()),
        }
    }

    /// Goes down the two expressions together, as far as their loads.
    fn compare(
        &mut self,
        set: &Conjunction,
        instances: &[Instance; 2],
        seen: &mut FxHashSet<[NodeId; 2]>,
    ) -> Matched {
        self.space.spend(10)?;
        if !seen.insert(instances.each_ref().map(|instance| instance.node)) {
            return Ok(());
        }
        let [
            Node::Apply { operation, operands: ours, site, .. },
            Node::Apply { operation: other, operands: theirs, site: other_site, .. },
        ] = [BEFORE, AFTER].map(|side| self.flows[side].nest.nodes[instances[side].node].clone())
        else {
            return self.through_memory(set, instances.clone(), false);
        };
        let sites = [Some(site), Some(other_site)];
        self.sites = sites;
        if operation != other || ours.len() != theirs.len() {
            return self.fail_within(set);
        }
        let mut theirs = theirs;
        if operation.is_commutative() && self.look_swapped(&ours, &theirs) {
            theirs.reverse();
        }
        for (a, b) in ours.into_iter().zip(theirs) {
            let operands = [(BEFORE, a), (AFTER, b)]
                .map(|(side, node)| Instance { node, loops: instances[side].loops.clone() });
            self.sites = sites;
            with_stack(|| self.compare(set, &operands, seen))?;
        }
        Ok(())
    }

    /// Whether `a + b` on one side is likelier to be `b + a` than `a + b` on the other.
    fn look_swapped(&self, ours: &[NodeId], theirs: &[NodeId]) -> bool {
        let is_alike = |a: NodeId, b: NodeId| match (
            &self.flows[BEFORE].nest.nodes[a],
            &self.flows[AFTER].nest.nodes[b],
        ) {
            (Node::Apply { operation: a, .. }, Node::Apply { operation: b, .. }) => a == b,
            (Node::Read { buffer: a, .. }, Node::Read { buffer: b, .. }) => {
                let origin = &self.flows[BEFORE].nest.origins[*a];
                *origin != Origin::Local && *origin == self.flows[AFTER].nest.origins[*b]
            }
            (Node::Constant(_), Node::Constant(_)) | (Node::Integer(_), Node::Integer(_)) => true,
            _ => false,
        };
        let (&[a, b], &[c, d]) = (ours, theirs) else { return false };
        !is_alike(a, c) && !is_alike(b, d) && is_alike(a, d) && is_alike(b, c)
    }

    fn through_memory(
        &mut self,
        set: &Conjunction,
        [before, after]: [Instance; 2],
        may_be_blank: bool,
    ) -> Matched {
        let mut ours = Vec::new();
        self.resolve(BEFORE, set.clone(), before, &mut Vec::new(), &mut ours)?;
        for (set, our) in ours {
            let mut theirs = Vec::new();
            self.resolve(AFTER, set, after.clone(), &mut Vec::new(), &mut theirs)?;
            for (set, their) in theirs {
                match (&our, their) {
                    (End::Poison, _) if may_be_blank => {}
                    (End::Poison, End::Poison) => self.uses_poison = true,
                    (End::Inner(our), End::Inner(their)) => self.widen(&set, &[our.clone(), their])?,
                    (End::Constant(a), End::Constant(b)) if *a == b => {}
                    (End::Integer(a), End::Integer(b)) => {
                        self.require_equal(&set, std::slice::from_ref(a), &[b])?
                    }
                    (End::Input(a, ours), End::Input(b, theirs))
                        if self.flows[BEFORE].nest.origins[*a] == self.flows[AFTER].nest.origins[b] =>
                    {
                        self.require_equal(&set, ours, &theirs)?;
                    }
                    _ => self.fail_within(&set)?,
                }
            }
        }
        Ok(())
    }

    fn require_equal(&mut self, set: &Conjunction, ours: &[Linear], theirs: &[Linear]) -> Matched {
        for (a, b) in ours.iter().zip(theirs).filter(|(a, b)| a != b) {
            let apart = self.space.where_not(set, &Fact(a.minus(b)?, Relation::Zero))?;
            apart.iter().try_for_each(|part| self.fail_within(part))?;
        }
        Ok(())
    }

    /// Adds the ends of an instance, each with the part of `set` that leads to it. `path` holds the loads on the way.
    fn resolve(
        &mut self,
        side: usize,
        set: Conjunction,
        instance: Instance,
        path: &mut Vec<NodeId>,
        ends: &mut Vec<(Conjunction, End)>,
    ) -> Answer<()> {
        let substitution = self.flows[side].nest.at(&instance.loops)?;
        let part = |space: &mut Workspace, own: &Conjunction, is_only: bool| {
            if is_only {
                return Ok(Some(set.clone()));
            }
            let part = space.meet_substituted(&set, own, &substitution)?;
            space.inhabited(part)
        };
        let end = match self.flows[side].nest.nodes[instance.node].clone() {
            Node::Apply { .. } => End::Inner(instance),
            Node::Read { .. } if path.contains(&instance.node) => End::Inner(instance),
            Node::Integer(formula) => End::Integer(self.space.substitute(&formula, &substitution)?),
            Node::Constant(number) => End::Constant(number),
            Node::Poison => End::Poison,
            Node::Cases(cases) => {
                for (own, node) in cases {
                    let Some(set) = part(self.space, &own, false)? else { continue };
                    with_stack(|| {
                        self.resolve(side, set, Instance { node, loops: instance.loops.clone() }, path, ends)
                    })?;
                }
                return Ok(());
            }
            Node::Read { buffer, at, .. } => {
                path.push(instance.node);
                let sources = self.flows[side].sources(self.space, instance.node)?;
                for source in sources.iter() {
                    let Some(set) = part(self.space, &source.set, sources.len() == 1)? else { continue };
                    match source.write {
                        Some((node, _)) => {
                            let loops = self.space.substitute_all(&source.loops, &substitution)?;
                            with_stack(|| self.resolve(side, set, Instance { node, loops }, path, ends))?;
                        }
                        None if self.flows[side].nest.origins[buffer] == Origin::Local => {
                            return Err(Unknown::Unconfirmed);
                        }
                        None => ends
                            .push((set, End::Input(buffer, self.space.substitute_all(&at, &substitution)?))),
                    }
                }
                path.pop();
                return Ok(());
            }
        };
        ends.push((set, end));
        Ok(())
    }

    /// Makes the equations of a pairing hold for these instances too. If that changes them, it is checked again.
    fn widen(&mut self, set: &Conjunction, instances: &[Instance; 2]) -> Answer<()> {
        let (nodes, coordinates) =
            (instances.each_ref().map(|instance| instance.node), self.coordinates(instances)?);
        let excluded = if self.is_thorough { self.excluded } else { &[] };
        let mut settled = FxHashSet::default();
        loop {
            let point = match self.pairings.get(&nodes) {
                None => self.space.point_outside(set, excluded)?,
                Some(hull) => Self::point_off(self.space, hull, (set, excluded), &coordinates, &mut settled)?,
            };
            let Some(point) = point else { return Ok(()) };
            let values =
                coordinates.iter().map(|it| self.space.value(it, &point)).collect::<Answer<Vec<_>>>()?;
            match self.pairings.get_mut(&nodes) {
                Some(hull) => hull.include(&values)?,
                None => drop(self.pairings.insert(nodes, AffineHull::of_point(&values)?)),
            }
            if !self.pending.contains(&nodes) {
                self.pending.push_back(nodes);
            }
        }
    }

    /// A point of the set that breaks an equation. `settled` holds those that are known to hold on all of it.
    fn point_off(
        space: &mut Workspace,
        hull: &AffineHull,
        (set, excluded): (&Conjunction, &[Conjunction]),
        coordinates: &[Linear],
        settled: &mut FxHashSet<Linear>,
    ) -> Answer<Option<Vec<i128>>> {
        for equation in hull.equations().iter().rev() {
            let gap = Self::equation_at(equation, coordinates)?;
            if gap.is_zero() || settled.contains(&gap) {
                continue;
            }
            for apart in [Fact::at_least(&gap, 1)?, Fact::at_most(&gap, -1)?] {
                if let Some(apart) = space.and(set, [apart])?
                    && let Some(point) = space.point_outside(&apart, excluded)?
                {
                    return Ok(Some(point));
                }
            }
            settled.insert(gap);
        }
        Ok(None)
    }
}
