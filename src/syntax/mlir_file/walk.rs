//! The reverse use-def walk of MLIR's `findValueInReverseUseDefChain`, for tensors and for memrefs.
//!
//! An *edge* leads from a value to an operand whose buffer it may share. It is *equivalent* if the two are the same whole
//! buffer, and *in place* unless the op needs a copy. An *origin* is a value at which the walk stops. For
//!
//! ```text
//! %f = linalg.fill ins(%zero) outs(%t)
//! %s = tensor.extract_slice %f[0] [4] [1]
//! ```
//!
//! the walk from `%s` ends at `%t`. With `follow_equivalent_only` it ends at `%s` itself, which is only a part of `%f`.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::body::{Body, Definition};
use super::ids::{OpRef, RegionRef, ValueId};
use super::ops::{Flow, Kind, ViewKind};

/// How many calls and loops deep the walk looks to tell what a result aliases.
const MAX_NESTING: usize = 32;

/// The fields of MLIR's `TraversalConfig`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TraversalSettings {
    pub always_include_leaves: bool,
    pub follow_in_place_only: bool,
    pub follow_equivalent_only: bool,
    pub follow_unknown_ops: bool,
    pub follow_same_type_or_casts_only: bool,
    pub revisit_already_visited_values: bool,
}

impl Default for TraversalSettings {
    fn default() -> TraversalSettings {
        TraversalSettings {
            always_include_leaves: true,
            follow_in_place_only: false,
            follow_equivalent_only: false,
            follow_unknown_ops: false,
            follow_same_type_or_casts_only: false,
            revisit_already_visited_values: false,
        }
    }
}

/// An operand that a value may share its buffer with.
#[derive(Debug, Clone, Copy)]
struct Edge {
    value: ValueId,
    is_equivalent: bool,
    is_in_place: bool,
    /// Whether an analysis has decided on a copy.
    is_copied: bool,
}

#[derive(Debug, Default)]
pub(crate) struct UseDefWalk {
    pub(crate) origins: Vec<ValueId>,
    /// Each step taken, once: from a value to its operand, and whether the two are the same buffer.
    pub(crate) steps: Vec<(ValueId, ValueId, bool)>,
    /// A value that revisiting would come back to without end.
    pub(crate) endless: Option<ValueId>,
}

impl UseDefWalk {
    pub(crate) fn new(
        body: &Body,
        start: ValueId,
        flags: TraversalSettings,
        until: Option<&str>,
    ) -> UseDefWalk {
        let graph = Graph::new(body);
        let is_wanted = |value| {
            let name = |op| body.read(op).name();
            until.zip(body.defining_op(value).map(name)).is_some_and(|(until, name)| {
                until == name || until.split_once('.').is_some_and(|parts| parts == ("func", name))
            })
        };
        let (mut walk, mut visited, mut found) =
            (UseDefWalk::default(), FxHashSet::default(), FxHashSet::default());
        // The stack ignores a value that is on it already.
        let (mut pending, mut on_stack) = (vec![start], FxHashSet::default());
        while let Some(value) = pending.pop() {
            on_stack.remove(&value);
            let is_new = visited.insert(value);
            let is_result = if !is_new && !flags.revisit_already_visited_values {
                flags.always_include_leaves
            } else if is_new && is_wanted(value) {
                true
            } else if is_new {
                let (edges, is_blocked) = graph.open_edges(value, flags);
                walk.steps.extend(edges.iter().map(|edge| (value, edge.value, edge.is_equivalent)));
                pending.extend(edges.iter().map(|edge| edge.value).filter(|&value| on_stack.insert(value)));
                (is_blocked || edges.is_empty()) && flags.always_include_leaves
            } else {
                // Going behind it again finds what the first time did, unless there is a cycle.
                false
            };
            if is_result && found.insert(value) {
                walk.origins.push(value);
            }
        }
        if flags.revisit_already_visited_values {
            walk.endless = walk.cycle();
        }
        walk
    }

    /// Where the data of `start` may come from. MLIR's walk stops at a loop's arguments, takes a loop's result to be
    /// its initial value even where the loop swaps buffers, and leads from a transpose to the `tensor.empty` that it fills.
    pub(crate) fn of_data(body: &Body, start: ValueId) -> UseDefWalk {
        let (graph, mut walk) = (Graph::new(body), UseDefWalk::default());
        let (mut pending, mut seen) = (vec![start], FxHashSet::from_iter([start]));
        let is_empty =
            |value| body.defining_op(value).is_some_and(|op| body.read(op).name() == "tensor.empty");
        while let Some(value) = pending.pop() {
            let fills_empty = || {
                body.defining_op(value).is_some_and(|op| body.op(op).id.flow() == Flow::Outs)
                    && body.written_into(value).is_some_and(is_empty)
            };
            let behind = match (body.incoming(value), body.moved_from(value)) {
                (Some(incoming), _) => incoming.into_iter().map(|own| (own, true)).collect(),
                (_, Some(source)) => vec![(source, false)],
                _ if fills_empty() => Vec::new(),
                _ => graph
                    .open_edges(value, TraversalSettings::default())
                    .0
                    .iter()
                    .map(|edge| (edge.value, edge.is_equivalent))
                    .collect_vec(),
            };
            walk.origins.extend(behind.is_empty().then_some(value));
            walk.steps.extend(behind.iter().map(|&(operand, is_equivalent)| (value, operand, is_equivalent)));
            pending.extend(
                behind.into_iter().map(|(operand, _)| operand).filter(|&operand| seen.insert(operand)),
            );
        }
        walk.origins.sort();
        walk
    }

    /// A value on a cycle of steps.
    fn cycle(&self) -> Option<ValueId> {
        let mut users: FxHashMap<ValueId, Vec<ValueId>> = FxHashMap::default();
        let mut operands_left: FxHashMap<ValueId, usize> = FxHashMap::default();
        for &(from, to, _) in &self.steps {
            users.entry(to).or_default().push(from);
            *operands_left.entry(from).or_default() += 1;
        }
        let mut done: Vec<ValueId> =
            users.keys().copied().filter(|v| !operands_left.contains_key(v)).collect();
        while let Some(value) = done.pop() {
            for user in users.remove(&value).unwrap_or_default() {
                let left = operands_left.entry(user).or_default();
                *left -= 1;
                if *left == 0 {
                    done.push(user);
                }
            }
        }
        users.into_keys().min()
    }
}

struct Graph<'b, 'a> {
    body: &'b Body<'a>,
    edges: RefCell<FxHashMap<ValueId, Vec<Edge>>>,
    /// For each label in a region, the branches to it and the operands that they pass, the latest first.
    branches: OnceCell<Branches<'a>>,
    /// The functions that have a body.
    functions: OnceCell<FxHashMap<&'a str, OpRef>>,
}

type Branches<'a> = FxHashMap<(RegionRef, &'a str), Vec<(OpRef, Range<usize>)>>;

impl<'b, 'a> Graph<'b, 'a> {
    fn new(body: &'b Body<'a>) -> Self {
        Graph { body, edges: RefCell::default(), branches: OnceCell::new(), functions: OnceCell::new() }
    }

    /// The edges that the flags let through, and whether they block one.
    fn open_edges(&self, value: ValueId, flags: TraversalSettings) -> (Vec<Edge>, bool) {
        let id = self.body.owner(value).map(|op| self.body.op(op).id);
        if id.is_none_or(|id| id.flow() == Flow::Unknown) && !flags.follow_unknown_ops {
            return (Vec::new(), false);
        }
        let is_cast =
            id.is_some_and(|id| id.flow() != Flow::Whole && id.kind() == Kind::View(ViewKind::Same));
        let text_of = |value| self.body.type_of(value).map(|found| found.text);
        let is_blocked = |edge: &Edge| {
            flags.follow_equivalent_only && !edge.is_equivalent
                || flags.follow_in_place_only && !edge.is_in_place
                || flags.follow_same_type_or_casts_only && !is_cast && text_of(edge.value) != text_of(value)
        };
        let (blocked, open): (Vec<Edge>, Vec<Edge>) = self.edges(value, 0).into_iter().partition(is_blocked);
        (open, !blocked.is_empty())
    }

    fn edges(&self, value: ValueId, nesting: usize) -> Vec<Edge> {
        if let Some(known) = self.edges.borrow().get(&value) {
            return known.clone();
        }
        // A recursive call meets this entry, and ends there.
        self.edges.borrow_mut().insert(value, Vec::new());
        let edges = match self.body.value(value).definition {
            Definition::Result { op, position } => self.result_edges(op, position, nesting),
            Definition::Argument { block, position } if !self.body.is_entry(block) => {
                let target = (self.body.block(block).region, self.body.block(block).label);
                let passed = self.branches().get(&target).into_iter().flatten();
                let by_branch = passed.chunk_by(|(op, _)| *op);
                let edges = by_branch.into_iter().flat_map(|(op, lists)| {
                    self.edges_to(op, lists.filter_map(|(_, list)| list.clone().nth(position)), true, false)
                });
                edges.collect()
            }
            Definition::Argument { .. } | Definition::Missing => Vec::new(),
        };
        self.edges.borrow_mut().insert(value, edges.clone());
        edges
    }

    fn branches(&self) -> &Branches<'a> {
        self.branches.get_or_init(|| {
            let mut branches = Branches::default();
            for op in self.body.ops().rev().filter(|&op| self.body.kind(op) == Kind::Branch) {
                let Some(region) = self.body.parent_region(op) else { continue };
                for (label, operands) in self.body.read(op).successors() {
                    branches.entry((region, label)).or_default().push((op, operands));
                }
            }
            branches
        })
    }

    fn edge(&self, op: OpRef, operand: usize, is_equivalent: bool, is_written: bool) -> Option<Edge> {
        self.edges_to(op, [operand], is_equivalent, is_written).pop()
    }

    /// The edges to the operands of `op` at these positions.
    fn edges_to(
        &self,
        op: OpRef,
        positions: impl IntoIterator<Item = usize>,
        is_equivalent: bool,
        is_written: bool,
    ) -> Vec<Edge> {
        let reading = self.body.read(op);
        let marks = reading.in_place_marks().unwrap_or_default();
        let edge = |position: usize| {
            let (value, mark) = (*reading.operands.get(position)?, marks.get(position).copied());
            // Without a mark, a tensor is in place exactly when it is not written.
            let is_in_place = mark.unwrap_or_else(|| !is_written || self.is_memref(value));
            Some(Edge { value, is_equivalent, is_in_place, is_copied: mark == Some(false) })
        };
        positions.into_iter().filter_map(edge).collect()
    }

    fn is_memref(&self, value: ValueId) -> bool {
        self.body.type_of(value).is_some_and(|found| found.text.starts_with("memref<"))
    }

    fn result_edges(&self, op: OpRef, position: usize, nesting: usize) -> Vec<Edge> {
        let body = self.body;
        let (operands, results) = (body.operands(op), body.results(op).len());
        let one = |operand: Option<usize>, is_equivalent, is_written| {
            self.edges_to(op, operand, is_equivalent, is_written)
        };
        let from_end = |count: usize| (operands.len() + position).checked_sub(count);
        match body.op(op).id.flow() {
            Flow::Fresh => Vec::new(),
            Flow::Unknown => self.every_buffer(op),
            Flow::Part => one((position == 0).then_some(0), false, false),
            Flow::Whole | Flow::Cast => one(Some(0), true, false),
            Flow::Destination => self.destination(op).into_iter().collect(),
            Flow::Outs => one(from_end(body.read(op).destinations(results).len()), true, true),
            Flow::Shared => one(from_end(results), true, true),
            Flow::Either => self.edges_to(op, [1, 2], true, false),
            // The custom form of `vector.mask` leaves out its `vector.yield`.
            Flow::Yielded if body.kind(op) == Kind::Masking && self.yields(op).next().is_none() => {
                let result = body.masked_op(op).and_then(|masked| body.results(masked).nth(position));
                Vec::from_iter(result.map(|value| Edge {
                    value,
                    is_equivalent: true,
                    is_in_place: true,
                    is_copied: false,
                }))
            }
            Flow::Yielded => {
                self.yields(op).filter_map(|end| self.edge(end, position, true, false)).collect()
            }
            Flow::Carried if body.kind(op) == Kind::For => {
                one(from_end(results), self.is_carried_through(op, position, nesting), true)
            }
            Flow::Carried => one(Some(position), self.is_carried_through(op, position, nesting), true),
            Flow::Returned => self.call_edges(op, position, nesting),
        }
    }

    fn destination(&self, op: OpRef) -> Option<Edge> {
        Some(Edge { value: self.body.read(op).destination()?, ..self.edge(op, 1, true, true)? })
    }

    fn every_buffer(&self, op: OpRef) -> Vec<Edge> {
        let operands = self.body.operands(op);
        self.edges_to(op, operands.iter().positions(|&value| self.body.is_buffer(value)), false, true)
    }

    /// The ops by which the regions of `op` hand back values.
    fn yields(&self, op: OpRef) -> impl Iterator<Item = OpRef> {
        let blocks = self.body.op(op).regions.iter().flat_map(|&region| &self.body.region(region).blocks);
        blocks
            .filter_map(|&block| self.body.block(block).last)
            .filter(|&end| self.body.kind(end) == Kind::Yield)
    }

    /// Whether each region of a loop yields, in this position, the buffer that it was given there.
    fn is_carried_through(&self, op: OpRef, position: usize, nesting: usize) -> bool {
        let (body, results) = (self.body, self.body.results(op).len());
        let keeps = |end: OpRef| {
            let (arguments, operands) = (body.arguments(body.op(end).block?), body.operands(end));
            let given = (arguments.len() + position).checked_sub(results)?;
            let yielded = *operands.get((operands.len() + position).checked_sub(results)?)?;
            Some(self.is_equivalent(yielded, { arguments }.nth(given)?, nesting + 1))
        };
        self.yields(op).all(|end| keeps(end) == Some(true))
    }

    /// The values behind `start` by the edges that `follows` accepts, each with whether it has no other edges.
    fn behind(&self, start: ValueId, nesting: usize, follows: fn(&Edge) -> bool) -> Vec<(ValueId, bool)> {
        let (mut pending, mut seen, mut found) = (vec![start], FxHashSet::from_iter([start]), Vec::new());
        while let Some(value) = pending.pop() {
            let edges = if nesting < MAX_NESTING { self.edges(value, nesting) } else { Vec::new() };
            found.push((value, !edges.is_empty() && edges.iter().all(follows)));
            pending
                .extend(edges.into_iter().filter(follows).map(|edge| edge.value).filter(|&v| seen.insert(v)));
        }
        found
    }

    fn is_equivalent(&self, value: ValueId, argument: ValueId, nesting: usize) -> bool {
        let behind = self.behind(value, nesting, |edge| edge.is_equivalent && !edge.is_copied);
        behind.into_iter().all(|(value, leads_on)| leads_on || value == argument)
    }

    fn callee(&self, call: OpRef) -> Option<OpRef> {
        let functions = self.functions.get_or_init(|| {
            let has_body =
                |&op: &OpRef| self.body.kind(op) == Kind::Function && self.yields(op).next().is_some();
            self.body
                .ops()
                .rev()
                .filter(has_body)
                .filter_map(|op| Some((self.body.symbol(op)?, op)))
                .collect()
        });
        functions.get(self.body.symbol(call)?).copied()
    }

    fn call_edges(&self, call: OpRef, position: usize, nesting: usize) -> Vec<Edge> {
        let (body, Some(callee)) = (self.body, self.callee(call)) else { return self.every_buffer(call) };
        let returned: Vec<ValueId> =
            self.yields(callee).filter_map(|end| body.operands(end).get(position).copied()).collect();
        let behind = |follows| {
            let values = returned.iter().flat_map(|&value| self.behind(value, nesting + 1, follows));
            values.map(|(value, _)| value).collect::<FxHashSet<_>>()
        };
        let (aliased, unwritten) = (behind(|edge| !edge.is_copied), behind(|edge| edge.is_in_place));
        let arguments = body.entry_arguments(callee).into_iter().enumerate();
        let edge = |(operand, argument)| {
            let is_equivalent =
                returned.iter().all(|&value| self.is_equivalent(value, argument, nesting + 1));
            self.edge(call, operand, is_equivalent, !unwritten.contains(&argument))
        };
        arguments.filter(|(_, argument)| aliased.contains(argument)).filter_map(edge).collect()
    }
}
