//! A program as the prover sees it: nested scopes whose indices and conditions are formulas, and a graph of data.

use crate::diff::operation::Operation;
use crate::diff::program::{BufferId, Origin};
use crate::solve::{Answer, Conjunction, Linear, Unknown, VARIABLES, Workspace};
use crate::text::Span;

/// The variables of the workspace, by what they stand for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Variable {
    /// A size or an integer argument.
    Param(usize),
    /// The loop of one side at one depth.
    Loop { side: usize, depth: usize },
    /// An index of the element whose last write is sought.
    Element(usize),
    /// An earlier iteration of some loop.
    Earlier,
}

pub(super) const MOST_LOOPS: usize = 24;
const MOST_DIMS: usize = 12;
const MOST_PARAMS: usize = VARIABLES - 2 * MOST_LOOPS - MOST_DIMS - 1;

impl Variable {
    pub(super) fn id(self) -> Answer<usize> {
        let (first, count, at) = match self {
            Variable::Param(at) => (0, MOST_PARAMS, at),
            Variable::Loop { side, depth } => (MOST_PARAMS + side * MOST_LOOPS, MOST_LOOPS, depth),
            Variable::Element(dim) => (MOST_PARAMS + 2 * MOST_LOOPS, MOST_DIMS, dim),
            Variable::Earlier => (VARIABLES - 1, 1, 0),
        };
        if at < count { Ok(first + at) } else { Err(Unknown::TooLarge) }
    }

    pub(super) fn linear(self) -> Answer<Linear> {
        self.id().map(Linear::atom)
    }
}

pub(super) fn is_param(id: usize) -> bool {
    id < MOST_PARAMS
}

pub(super) type ScopeId = usize;
pub(super) type NodeId = usize;
pub(super) const ROOT: ScopeId = 0;

#[derive(Clone)]
pub(super) struct Nest {
    pub(super) side: usize,
    pub(super) scopes: Vec<Scope>,
    pub(super) nodes: Vec<Node>,
    /// For each buffer.
    pub(super) origins: Vec<Origin>,
    /// For each buffer, its sizes where they hold in the root scope.
    pub(super) sizes: Vec<Option<Vec<Linear>>>,
    /// If so, some of its accesses may never happen.
    pub(super) branches_on_data: bool,
}

/// The body of a loop or of a condition.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// The scope around it, and its own position among the items there.
    pub(super) parent: Option<(ScopeId, usize)>,
    /// How many loops are around its items.
    pub(super) depth: usize,
    pub(super) is_loop: bool,
    pub(super) is_parallel: bool,
    /// The bounds of the loop, or the condition.
    pub(super) facts: Conjunction,
    /// For a serial loop of step 1, its first value and the one after its last.
    pub(super) range: Option<[Linear; 2]>,
    /// Its facts, and those of all scopes around it.
    pub(super) domain: Conjunction,
    pub(super) items: Vec<Item>,
}

#[derive(Clone)]
pub(super) enum Item {
    Scope(ScopeId),
    /// A [`Node::Read`].
    Read(NodeId),
    Write(Write),
    Hazard(Hazard),
}

impl Item {
    pub(super) fn as_scope(&self) -> Option<ScopeId> {
        if let Item::Scope(id) = self { Some(*id) } else { None }
    }
}

#[derive(Clone)]
pub(super) struct Write {
    pub(super) buffer: BufferId,
    /// `None` for an allocation, which makes every element uninitialized.
    pub(super) at: Option<Vec<Linear>>,
    pub(super) value: NodeId,
    pub(super) site: Span,
}

/// The instances of a statement at which the program is undefined.
#[derive(Clone)]
pub(super) struct Hazard {
    pub(super) set: Conjunction,
    pub(super) site: Span,
    pub(super) kind: HazardKind,
    /// If not, a branch on data stands before it, so it may never be reached.
    pub(super) is_certain: bool,
}

#[derive(Clone)]
pub(super) enum HazardKind {
    OutOfBounds {
        name: String,
        at: Vec<Linear>,
        sizes: Vec<Linear>,
    },
    Breach,
    /// The program may be defined there, but the nest does not describe it.
    Unmodelled(&'static str),
}

/// A number, as a function of the loops around it.
#[derive(Clone)]
pub(super) enum Node {
    Apply {
        operation: Operation,
        operands: Vec<NodeId>,
        scope: ScopeId,
        site: Span,
    },
    /// `position` is how many items of the scope come before it.
    Read {
        buffer: BufferId,
        at: Vec<Linear>,
        scope: ScopeId,
        position: usize,
        site: Span,
    },
    /// The low bits of a formula.
    Integer(Linear),
    /// A constant that is no integer.
    Constant(i64),
    Poison,
    /// The sets do not overlap, and cover the domain.
    Cases(Vec<(Conjunction, NodeId)>),
}

impl Nest {
    pub(super) fn loop_variable(&self, depth: usize) -> Answer<usize> {
        Variable::Loop { side: self.side, depth }.id()
    }

    /// The variables of the first `depth` loops.
    pub(super) fn loops(&self, depth: usize) -> Answer<Vec<Linear>> {
        (0..depth).map(|depth| self.loop_variable(depth).map(Linear::atom)).collect()
    }

    /// Puts `values` for the variables of the first loops.
    pub(super) fn at(&self, values: &[Linear]) -> Answer<Vec<(usize, Linear)>> {
        values
            .iter()
            .enumerate()
            .map(|(depth, value)| Ok((self.loop_variable(depth)?, value.clone())))
            .collect()
    }

    /// Renames some loops to those of the other side, for a second instance in one question.
    pub(super) fn twin_loops(&self, depths: std::ops::Range<usize>) -> Answer<Vec<(usize, Linear)>> {
        depths
            .map(|depth| {
                Ok((self.loop_variable(depth)?, Variable::Loop { side: 1 - self.side, depth }.linear()?))
            })
            .collect()
    }

    /// The scope itself, then those around it.
    pub(super) fn around(&self, scope: ScopeId) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(&self.scopes[scope]), |scope| Some(&self.scopes[scope.parent?.0]))
    }

    /// The items in a scope at every depth, each with the scope that holds it.
    pub(super) fn items_within(&self, scope: ScopeId) -> Vec<(ScopeId, &Item)> {
        let (mut found, mut pending) = (Vec::new(), vec![scope]);
        while let Some(scope) = pending.pop() {
            for item in &self.scopes[scope].items {
                found.push((scope, item));
                pending.extend(item.as_scope());
            }
        }
        found
    }

    /// The buffer and the indices of a load or a store.
    pub(super) fn access<'n>(&'n self, item: &'n Item) -> Option<(BufferId, &'n [Linear], Span)> {
        match item {
            Item::Write(Write { buffer, at: Some(at), site, .. }) => Some((*buffer, at, *site)),
            Item::Read(node) => match &self.nodes[*node] {
                Node::Read { buffer, at, site, .. } => Some((*buffer, at, *site)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Works out the domains of a scope and of those inside it again, after its facts have changed.
    pub(super) fn refresh_domains(&mut self, space: &mut Workspace, scope: ScopeId) -> Answer<()> {
        let mut pending = vec![scope];
        while let Some(scope) = pending.pop() {
            let own = &self.scopes[scope];
            let outer = &self.scopes[own.parent.map_or(ROOT, |(parent, _)| parent)].domain;
            pending.extend(own.items.iter().filter_map(Item::as_scope));
            self.scopes[scope].domain = space.meet(outer, &own.facts)?.ok_or(Unknown::Unconfirmed)?;
        }
        Ok(())
    }
}
