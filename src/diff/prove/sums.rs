//! Takes the order out of a sum, so that two sides that add the same terms in different orders can be matched.
//!
//! `for i, j { s[0] += a[i, j] }` is rewritten as `for i, j { terms[0, i, j] = a[i, j] }` and then `s[e] = total(s[e], e)`.
//! A term is filed under its element and the indices that it reads, and no two may share that place. If both sides leave
//! the same `terms`, then `total` is one function on both, whatever it is. The same goes for products, `min` and `max`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::nest::{Item, Nest, Node, NodeId, ROOT, Scope, ScopeId, Write};
use crate::diff::operation::{Arithmetic, Operation};
use crate::diff::program::{BufferId, Origin};
use crate::solve::{Answer, Fact, Linear, Relation, Workspace};

/// One statement `buffer[at] = buffer[at] op term`.
struct Update {
    scope: ScopeId,
    position: usize,
    term: NodeId,
    /// The element, and then the indices that the term reads.
    place: Vec<Linear>,
}

/// A stretch of the function in which a buffer is only added to.
struct Sum {
    buffer: BufferId,
    rank: usize,
    operation: Operation,
    updates: Vec<Update>,
    /// The position in the root scope at which it is complete.
    end: usize,
}

/// The buffer that holds the terms of a sum, with its rank, and whether reordering them changes the rounding.
pub(super) type FiledTerms = (BufferId, usize, bool);

/// Rewrites every such sum, in the order in which they end.
pub(super) fn unorder_sums(nest: &mut Nest, space: &mut Workspace) -> Answer<Vec<FiledTerms>> {
    let mut uses = vec![0_usize; nest.nodes.len()];
    for node in &nest.nodes {
        match node {
            Node::Apply { operands, .. } => operands.iter().for_each(|operand| uses[*operand] += 1),
            Node::Cases(cases) => cases.iter().for_each(|(_, case)| uses[*case] += 1),
            _ => {}
        }
    }
    let mut written = Vec::new();
    for (_, item) in nest.items_within(ROOT) {
        if let Item::Write(write) = item {
            uses[write.value] += 1;
            written.push(write.buffer);
        }
    }
    let mut sums = Vec::new();
    for buffer in written.into_iter().unique() {
        space.spend(nest.nodes.len())?;
        if let Some(sum) = sum_into(nest, buffer, &uses)
            && has_distinct_places(nest, space, &sum.updates)?
        {
            sums.push(sum);
        }
    }
    sums.sort_by_key(|sum| sum.end);
    let all = sums.iter().enumerate().map(|(number, sum)| file_terms(nest, sum, number)).collect();
    // From the last one back, so that the positions of the others stay.
    sums.iter().enumerate().rev().try_for_each(|(number, sum)| add_total(nest, sum, number))?;
    Ok(all)
}

/// The position of the root scope's item that holds an item.
fn root_position(nest: &Nest, scope: ScopeId, position: usize) -> usize {
    nest.around(scope).filter_map(|scope| scope.parent).last().map_or(position, |(_, position)| position)
}

fn sum_into(nest: &Nest, buffer: BufferId, uses: &[usize]) -> Option<Sum> {
    let scopes = nest.items_within(ROOT).into_iter().map(|(scope, _)| scope).unique();
    let items = scopes.flat_map(|scope| {
        nest.scopes[scope].items.iter().enumerate().map(move |(at, item)| (scope, at, item))
    });
    let touches = |item: &Item| {
        matches!(item, Item::Write(write) if write.buffer == buffer)
            || nest.access(item).is_some_and(|it| it.0 == buffer)
    };
    let touching = items.filter(|(.., item)| touches(item)).collect_vec();
    let updates = touching
        .iter()
        .filter_map(|&(scope, position, _)| update_at(nest, scope, position, uses))
        .collect_vec();
    let (first, last) =
        updates.iter().map(|(it, ..)| root_position(nest, it.scope, it.position)).minmax().into_option()?;
    // Each update is one read and one write, and nothing else may look at the buffer meanwhile.
    let within =
        touching.iter().filter(|(scope, at, _)| (first..=last).contains(&root_position(nest, *scope, *at)));
    let (_, operation, rank) = updates.first()?;
    let is_uniform = updates.iter().map(|(update, operation, _)| (operation, update.place.len())).all_equal();
    let (operation, rank) = ((*operation).clone(), *rank);
    (within.count() == 2 * updates.len() && is_uniform).then(|| Sum {
        buffer,
        rank,
        operation,
        updates: updates.into_iter().map(|(it, ..)| it).collect(),
        end: last + 1,
    })
}

/// The item as an update inside a loop, with its operation and its buffer's rank.
fn update_at<'n>(
    nest: &'n Nest,
    scope: ScopeId,
    position: usize,
    uses: &[usize],
) -> Option<(Update, &'n Operation, usize)> {
    let items = &nest.scopes[scope].items;
    let Item::Write(Write { buffer, at: Some(at), value, .. }) = &items[position] else { return None };
    let Node::Apply { operation, operands, .. } = &nest.nodes[*value] else { return None };
    let is_old = |node: NodeId| match &nest.nodes[node] {
        Node::Read { buffer: read, at: there, scope: own, position: earlier, .. }
            if (read, there, *own) == (buffer, at, scope) =>
        {
            let may_write = |item: &Item| {
                matches!(item, Item::Scope(_)) || matches!(item, Item::Write(it) if it.buffer == *buffer)
            };
            uses[node] == 1
                && items.get(*earlier..position).is_some_and(|between| !between.iter().any(may_write))
        }
        _ => false,
    };
    let &[a, b] = &operands[..] else { return None };
    let term = [(a, b), (b, a)].into_iter().find(|(old, _)| is_old(*old))?.1;
    let is_associative = operation.is_commutative() && operation.function != Arithmetic::Equal;
    let (mut place, mut pending) = (at.clone(), vec![term]);
    let mut seen = FxHashSet::default();
    while let Some(node) = pending.pop() {
        match &nest.nodes[node] {
            Node::Apply { operands, .. } if seen.insert(node) => pending.extend(operands),
            Node::Read { at, .. } => {
                place.extend(at.iter().filter(|index| index.as_constant().is_none()).cloned())
            }
            _ => {}
        }
    }
    let update = Update { scope, position, term, place };
    (is_associative && uses[*value] == 1 && scope != ROOT).then_some((update, operation, at.len()))
}

fn has_distinct_places(nest: &Nest, space: &mut Workspace, updates: &[Update]) -> Answer<bool> {
    for (first, second) in updates.iter().cartesian_product(updates) {
        let twins = nest.twin_loops(0..nest.scopes[second.scope].depth)?;
        let others = space.substitute_all(&second.place, &twins)?;
        let gaps = first.place.iter().zip(others).map(|(a, b)| Ok(Fact(a.minus(&b)?, Relation::Zero)));
        let Some(both) = space.and(&nest.scopes[first.scope].domain, gaps.collect::<Answer<Vec<_>>>()?)?
        else {
            continue;
        };
        let both = space.meet_substituted(&both, &nest.scopes[second.scope].domain, &twins)?;
        let Some(both) = space.inhabited(both)? else { continue };
        for (variable, twin) in &twins {
            if !space.implies(&both, &Fact(twin.minus(&Linear::atom(*variable))?, Relation::Zero))? {
                return Ok(false);
            }
        }
        if !std::ptr::eq(first, second) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn file_terms(nest: &mut Nest, sum: &Sum, number: usize) -> FiledTerms {
    let terms = nest.origins.len();
    nest.origins.push(Origin::Named(format!("the terms of sum {number}").into(), Vec::new()));
    for update in &sum.updates {
        if let Item::Write(write) = &mut nest.scopes[update.scope].items[update.position] {
            (write.buffer, write.at, write.value) = (terms, Some(update.place.clone()), update.term);
        }
    }
    let is_rounded = matches!(sum.operation.function, Arithmetic::FloatAdd | Arithmetic::FloatMul);
    (terms, sum.updates.first().map_or(0, |update| update.place.len()), is_rounded)
}

/// Adds `buffer[e] = total(buffer[e], e)` for every `e`, in loops without bounds.
fn add_total(nest: &mut Nest, sum: &Sum, number: usize) -> Answer<()> {
    let moved = |scope: ScopeId, position: &mut usize| {
        *position += usize::from(scope == ROOT && *position >= sum.end)
    };
    nest.scopes
        .iter_mut()
        .filter_map(|scope| scope.parent.as_mut())
        .for_each(|(scope, position)| moved(*scope, position));
    for node in &mut nest.nodes {
        if let Node::Read { scope, position, .. } = node {
            moved(*scope, position);
        }
    }
    let (mut scope, mut position) = (ROOT, sum.end);
    for depth in 0..=sum.rank {
        let inner = nest.scopes.len();
        nest.scopes.push(Scope {
            parent: Some((scope, position)),
            depth,
            is_loop: depth > 0,
            ..Scope::default()
        });
        nest.scopes[scope].items.insert(position, Item::Scope(inner));
        (scope, position) = (inner, 0);
    }
    let (at, old, site) = (nest.loops(sum.rank)?, nest.nodes.len(), Default::default());
    nest.nodes.push(Node::Read { buffer: sum.buffer, at: at.clone(), scope, position, site });
    nest.nodes.extend(at.iter().cloned().map(Node::Integer));
    let text = Some(format!("total {number} by {:?}", sum.operation.function).into());
    let operation = Operation { function: Arithmetic::Unknown, text, ..sum.operation.clone() };
    nest.nodes.push(Node::Apply { operation, operands: (old..nest.nodes.len()).collect(), scope, site });
    let write = Write { buffer: sum.buffer, at: Some(at), value: nest.nodes.len() - 1, site };
    nest.scopes[scope].items = vec![Item::Read(old), Item::Write(write)];
    Ok(())
}
