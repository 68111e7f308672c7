//! Makes a loop of copies that unrolling has left without one, as when a tile of 16 is unrolled by 16.
//!
//! `a[t] = x; a[t + 4] = x; a[t + 8] = x` becomes `for v in 0..3 { a[t + v * 4] = x }`. The first two copies suggest that
//! body, the *pattern*. It is taken only if every copy is the pattern at its own value of `v`.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nest::{Hazard, Item, Nest, Node, NodeId, Scope, ScopeId, Write};
use super::reroll::Comparison;
use crate::solve::{Answer, Conjunction, Fact, Linear, Workspace, with_stack};

/// Fewer items are proved quickly as they stand. A load from a matrix is five: itself, and four ways to be out of bounds.
const FEWEST_ITEMS: usize = 128;

/// For a finished scope that has copies, and after them nothing but other scopes.
pub(super) fn roll_up(nest: &mut Nest, space: &mut Workspace, scope: ScopeId) -> Answer<()> {
    let own = &nest.scopes[scope];
    let length = own.items.iter().take_while(|item| item.as_scope().is_none()).count();
    let Ok(variable) = nest.loop_variable(own.depth) else { return Ok(()) };
    if length < FEWEST_ITEMS {
        return Ok(());
    }
    let Some(later) = own.items[length..].iter().map(Item::as_scope).collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    if uses_reads_of(nest, &later, scope) {
        return Ok(());
    }
    let (flat, inner, nodes) = (own.items[..length].to_vec(), nest.scopes.len(), nest.nodes.len());
    for copies in (2..=length).rev().filter(|copies| length % copies == 0) {
        nest.nodes.truncate(nodes);
        let parts = flat.chunks(length / copies).collect_vec();
        let mut pattern = Pattern { nest, space, variable, outer: scope, inner, nodes: FxHashMap::default() };
        let Some(items) = pattern.items(parts[0], parts[1]) else { continue };
        let mut is_copy = |(at, part): (i128, &[Item])| {
            Comparison::new(nest, space, inner, (variable, Linear::constant(at))).items(&items, part)
                == Ok(true)
        };
        if !(0..).zip(parts).all(&mut is_copy) {
            continue;
        }
        let count = Linear::atom(variable);
        let facts = [Fact::at_least(&count, 0)?, Fact::at_most(&count, copies as i128 - 1)?];
        let Some(facts) = space.and(&Conjunction::default(), facts)? else { break };
        let (parent, depth) = (Some((scope, 0)), nest.scopes[scope].depth + 1);
        nest.scopes.push(Scope { parent, depth, is_loop: true, facts, items, ..Scope::default() });
        nest.scopes[scope].items.splice(..length, [Item::Scope(inner)]);
        (1..).zip(later).for_each(|(position, id)| nest.scopes[id].parent = Some((scope, position)));
        nest.refresh_domains(space, inner)?;
        return roll_up(nest, space, inner);
    }
    nest.nodes.truncate(nodes);
    Ok(())
}

/// Whether a value that some scopes write depends on a load that `scope` itself holds.
fn uses_reads_of(nest: &Nest, scopes: &[ScopeId], scope: ScopeId) -> bool {
    let items = scopes.iter().flat_map(|id| nest.items_within(*id));
    let written =
        |(_, item): (_, &Item)| if let Item::Write(write) = item { Some(write.value) } else { None };
    let (mut pending, mut seen) = (items.filter_map(written).collect_vec(), FxHashSet::default());
    while let Some(node) = pending.pop() {
        match &nest.nodes[node] {
            _ if !seen.insert(node) => {}
            Node::Read { scope: own, .. } if *own == scope => return true,
            Node::Apply { operands, .. } => pending.extend(operands),
            Node::Cases(cases) => pending.extend(cases.iter().map(|case| case.1)),
            _ => {}
        }
    }
    false
}

/// Guesses a body for the scope `inner` from two copies in `outer`. Each method takes a part of both.
struct Pattern<'p, 'w> {
    nest: &'p mut Nest,
    space: &'p mut Workspace<'w>,
    variable: usize,
    outer: ScopeId,
    inner: ScopeId,
    nodes: FxHashMap<[NodeId; 2], NodeId>,
}

impl Pattern<'_, '_> {
    fn formula(&self, first: &Linear, second: &Linear) -> Option<Linear> {
        let step = second.minus(first).ok()?.as_constant()?;
        first.clone().plus(&Linear::atom(self.variable).scaled(step).ok()?, 1).ok()
    }

    fn items(&mut self, first: &[Item], second: &[Item]) -> Option<Vec<Item>> {
        first.iter().zip(second).enumerate().map(|(position, (a, b))| self.item(position, a, b)).collect()
    }

    fn item(&mut self, position: usize, first: &Item, second: &Item) -> Option<Item> {
        if let (Item::Hazard(a), Item::Hazard(b)) = (first, second) {
            let facts = a.set.facts().iter().zip(b.set.facts());
            let facts: Option<Vec<_>> =
                facts.map(|(a, b)| Some(Fact(self.formula(&a.0, &b.0)?, a.1))).collect();
            let set = self.space.and(&Conjunction::default(), facts?).ok()??;
            return Some(Item::Hazard(Hazard { set, ..a.clone() }));
        }
        let ((buffer, ours, site), (_, theirs, _)) = (self.nest.access(first)?, self.nest.access(second)?);
        let at = ours.iter().zip(theirs).map(|(a, b)| self.formula(a, b)).collect::<Option<Vec<_>>>()?;
        match (first, second) {
            (Item::Read(a), Item::Read(b)) => Some(Item::Read(
                self.add([*a, *b], Node::Read { buffer, at, scope: self.inner, position, site }),
            )),
            (Item::Write(a), Item::Write(b)) => {
                Some(Item::Write(Write { buffer, at: Some(at), value: self.node([a.value, b.value])?, site }))
            }
            _ => None,
        }
    }

    fn add(&mut self, pair: [NodeId; 2], node: Node) -> NodeId {
        self.nodes.insert(pair, self.nest.nodes.len());
        self.nest.nodes.push(node);
        self.nest.nodes.len() - 1
    }

    fn node(&mut self, pair: [NodeId; 2]) -> Option<NodeId> {
        if let Some(known) = self.nodes.get(&pair) {
            return Some(*known);
        }
        self.space.spend(4).ok()?;
        let node = match pair.map(|id| self.nest.nodes[id].clone()) {
            [Node::Read { scope, .. } | Node::Apply { scope, .. }, _] if scope != self.outer => {
                return Some(pair[0]);
            }
            [Node::Constant(_) | Node::Poison, _] => return Some(pair[0]),
            [Node::Integer(a), Node::Integer(b)] => Node::Integer(self.formula(&a, &b)?),
            [Node::Apply { operation, operands, site, .. }, Node::Apply { operands: others, .. }] => {
                let operands =
                    operands.into_iter().zip(others).map(|(a, b)| with_stack(|| self.node([a, b])));
                let operands = operands.collect::<Option<_>>()?;
                Node::Apply { operation, operands, scope: self.inner, site }
            }
            _ => return None,
        };
        Some(self.add(pair, node))
    }
}
