//! Rolls an unrolled loop up again, so that the work of a proof does not grow with the factor.
//!
//! `for i in 0..n step 2 { a[i] = x; a[i + 1] = x }` becomes `for i in 0..2 * (n ceildiv 2) { a[i] = x }`. The copies
//! are compared as formulas, so how their indices are spelled makes no difference. A loop over `2 * (n ceildiv 2)..m` that
//! follows with the same body is then joined to it, which leaves `for i in 0..m`.

use rustc_hash::FxHashMap;

use super::nest::{Item, Nest, Node, NodeId, ScopeId};
use crate::affine::Op;
use crate::solve::{Answer, Conjunction, Fact, Linear, Relation, Workspace, with_stack};

/// `bounds` holds the loop's lower bound, its upper bound and its step.
pub(super) fn reroll(
    nest: &mut Nest,
    space: &mut Workspace,
    scope: ScopeId,
    bounds: [&Linear; 3],
) -> Answer<()> {
    let ([lower, upper, step], items) = (bounds, nest.scopes[scope].items.len());
    let whole_step = step.as_constant().unwrap_or(1);
    let variable = nest.loop_variable(nest.scopes[scope].depth - 1)?;
    nest.scopes[scope].range = (step.as_constant() == Some(1)).then(|| [lower.clone(), upper.clone()]);
    for copies in (2..=items).rev().filter(|copies| items % copies == 0 && whole_step % *copies as i128 == 0)
    {
        let (size, small_step) = (items / copies, whole_step / copies as i128);
        let mut is_copy = |copy: usize| {
            let shift = (variable, Linear::atom(variable).offset(small_step * copy as i128)?);
            let items = &nest.scopes[scope].items;
            Comparison::new(nest, space, scope, shift).items(&items[..size], &items[copy * size..][..size])
        };
        if !(1..copies).try_fold(true, |all, copy| Answer::Ok(all && is_copy(copy)?))? {
            continue;
        }
        let offset = Linear::atom(variable).minus(lower)?;
        let length = space.apply(Op::CeilDiv, &upper.minus(lower)?, step)?.scaled(whole_step)?;
        let stride = Fact(space.apply(Op::Mod, &offset, &Linear::constant(small_step))?, Relation::Zero);
        let facts = [Fact::at_least(&offset, 0)?, Fact::at_most(&offset.minus(&length)?, -1)?, stride];
        if let Some(facts) = space.and(&Conjunction::default(), facts)? {
            nest.scopes[scope].items.truncate(size);
            nest.scopes[scope].facts = facts;
            if small_step == 1 {
                nest.scopes[scope].range = Some([lower.clone(), lower.clone().plus(&length, 1)?]);
            }
            return nest.refresh_domains(space, scope);
        }
    }
    Ok(())
}

/// Joins the last two items of a scope, if they are loops with the same body and the second starts where the first ends.
pub(super) fn join_remainder(nest: &mut Nest, space: &mut Workspace, parent: ScopeId) -> Answer<()> {
    let [.., Item::Scope(main), Item::Scope(rest)] = nest.scopes[parent].items[..] else { return Ok(()) };
    let (Some([start, middle]), Some([resumed, end])) =
        (nest.scopes[main].range.clone(), nest.scopes[rest].range.clone())
    else {
        return Ok(());
    };
    let variable = nest.loop_variable(nest.scopes[main].depth - 1)?;
    let own = Linear::atom(variable);
    let mut comparison = Comparison::new(nest, space, main, (variable, own.clone()));
    if !comparison.items(&nest.scopes[main].items, &nest.scopes[rest].items)? {
        return Ok(());
    }
    // With `n = -1`, `0..n floordiv 2 * 2` is empty, but the remainder runs from -2: the ranges have to be in order.
    let in_order = [
        Fact(resumed.minus(&middle)?, Relation::Zero),
        Fact::at_least(&middle.minus(&start)?, 0)?,
        Fact::at_least(&end.minus(&resumed)?, 0)?,
    ];
    if !in_order.iter().all(|fact| space.implies(&nest.scopes[parent].domain, fact) == Ok(true)) {
        return Ok(());
    }
    let facts = [Fact::at_least(&own.minus(&start)?, 0)?, Fact::at_most(&own.minus(&end)?, -1)?];
    let Some(facts) = space.and(&Conjunction::default(), facts)? else { return Ok(()) };
    nest.scopes[parent].items.pop();
    nest.scopes[main].facts = facts;
    nest.scopes[main].range = Some([start, end]);
    nest.refresh_domains(space, main)
}

/// Whether a later part of a loop's body is its first part, at a later value of the variable.
pub(super) struct Comparison<'c, 'w> {
    nest: &'c Nest,
    space: &'c mut Workspace<'w>,
    shift: [(usize, Linear); 1],
    scope: ScopeId,
    /// For nodes of the later part, their originals.
    copies: FxHashMap<NodeId, NodeId>,
}

impl<'c, 'w> Comparison<'c, 'w> {
    /// `scope` holds the first part, and `shift` gives its variable the later value.
    pub(super) fn new(
        nest: &'c Nest,
        space: &'c mut Workspace<'w>,
        scope: ScopeId,
        shift: (usize, Linear),
    ) -> Self {
        Comparison { nest, space, shift: [shift], scope, copies: FxHashMap::default() }
    }

    fn formulas(&mut self, first: &[Linear], later: &[Linear]) -> Answer<bool> {
        Ok(self.space.substitute_all(first, &self.shift)? == later)
    }

    fn sets(&mut self, first: &Conjunction, later: &Conjunction) -> Answer<bool> {
        let shifted = self.space.meet_substituted(&Conjunction::default(), first, &self.shift)?;
        Ok(shifted.is_some_and(|first| first.is_plainly_within(later) && later.is_plainly_within(&first)))
    }

    pub(super) fn items(&mut self, first: &[Item], later: &[Item]) -> Answer<bool> {
        for pair in first.iter().zip(later) {
            let is_same = match pair {
                (Item::Scope(a), Item::Scope(b)) => {
                    let (a, b) = (&self.nest.scopes[*a], &self.nest.scopes[*b]);
                    (a.is_loop, a.is_parallel) == (b.is_loop, b.is_parallel)
                        && self.sets(&a.facts, &b.facts)?
                        && with_stack(|| self.items(&a.items, &b.items))?
                }
                (a @ Item::Read(original), b @ Item::Read(copy)) => {
                    self.copies.insert(*copy, *original);
                    self.accesses(a, b)?
                }
                (a @ Item::Write(original), b @ Item::Write(copy)) => {
                    (original.buffer, original.at.is_some()) == (copy.buffer, copy.at.is_some())
                        && (copy.at.is_none() || self.accesses(a, b)?)
                        && self.nodes(original.value, copy.value)?
                }
                (Item::Hazard(a), Item::Hazard(b)) => {
                    (a.is_certain, std::mem::discriminant(&a.kind))
                        == (b.is_certain, std::mem::discriminant(&b.kind))
                        && self.sets(&a.set, &b.set)?
                }
                _ => false,
            };
            if !is_same {
                return Ok(false);
            }
        }
        Ok(first.len() == later.len())
    }

    fn accesses(&mut self, first: &Item, later: &Item) -> Answer<bool> {
        let (Some(a), Some(b)) = (self.nest.access(first), self.nest.access(later)) else { return Ok(false) };
        Ok(a.0 == b.0 && self.formulas(a.1, b.1)?)
    }

    fn nodes(&mut self, first: NodeId, later: NodeId) -> Answer<bool> {
        self.space.spend(4)?;
        if let Some(original) = self.copies.get(&later) {
            return Ok(*original == first);
        }
        let is_same = match (&self.nest.nodes[first], &self.nest.nodes[later]) {
            // Scopes are numbered as they open, so a lower number is one around the loop.
            (Node::Read { scope, .. } | Node::Apply { scope, .. }, _) if *scope < self.scope => {
                first == later
            }
            (
                Node::Apply { operation: a, operands: ours, .. },
                Node::Apply { operation: b, operands: theirs, .. },
            ) => {
                let mut pairs = ours.iter().zip(theirs);
                (a, ours.len()) == (b, theirs.len())
                    && pairs
                        .try_fold(true, |all, (a, b)| Answer::Ok(all && with_stack(|| self.nodes(*a, *b))?))?
            }
            (Node::Integer(a), Node::Integer(b)) => self.space.substitute(a, &self.shift)? == *b,
            (Node::Constant(a), Node::Constant(b)) => a == b,
            (Node::Poison, Node::Poison) => true,
            (Node::Cases(ours), Node::Cases(theirs)) => {
                let mut pairs = ours.iter().zip(theirs);
                ours.len() == theirs.len()
                    && pairs.try_fold(true, |all, (a, b)| {
                        Answer::Ok(all && self.sets(&a.0, &b.0)? && self.nodes(a.1, b.1)?)
                    })?
            }
            _ => false,
        };
        if is_same {
            self.copies.insert(later, first);
        }
        Ok(is_same)
    }
}
