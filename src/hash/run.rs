//! One traversal of a structure, with a stack of jobs in place of recursion.
//!
//! Starting a node asks it for its items, and pushes a job for each above one that finishes the node. Finishing it
//! combines their results. For `M + 1`, the order is: start `+`, start `M`, finish `M`, start `1`, finish `1`, finish `+`.

use rustc_hash::FxHashMap;

use super::{Identity, NodeItem, Reducer, Structural};

#[derive(Clone, Copy, Default)]
pub(super) struct Reduced {
    pub hash: u64,
    /// When comparing: a number that two nodes share exactly if their descriptions are the same.
    pub class: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Description<'a> {
    Value(u64),
    Text(&'a str),
    Node { kind: &'static str, items: Vec<usize>, graph_number: Option<u64> },
}

enum Job<'a> {
    Start(NodeItem<'a>),
    Finish { node: &'a dyn Structural, first_result: usize, is_graph_node: bool },
}

#[derive(Default)]
pub(super) struct Run<'a> {
    jobs: Vec<Job<'a>>,
    results: Vec<Reduced>,
    memo: FxHashMap<(&'static str, Identity), Reduced>,
    variables: u64,
    graph_nodes: u64,
    /// Of the node that is describing itself.
    is_graph_node: bool,
    classes: Option<FxHashMap<Description<'a>, usize>>,
}

impl<'a> Run<'a> {
    pub fn new(comparing: bool) -> Run<'a> {
        Run { classes: comparing.then(FxHashMap::default), ..Run::default() }
    }

    /// Only the classes outlive a call.
    pub fn reduce(&mut self, node: &'a dyn Structural, map_free_vars: bool) -> Reduced {
        *self = Run { classes: self.classes.take(), ..Run::default() };
        self.add(NodeItem::Child { node, map_free_vars });
        while let Some(job) = self.jobs.pop() {
            let outcome = match job {
                Job::Start(NodeItem::Value(hash)) => {
                    Reduced { hash, class: self.class(|_| Description::Value(hash)) }
                }
                Job::Start(NodeItem::Text(text)) => {
                    Reduced { hash: hash_text(text), class: self.class(|_| Description::Text(text)) }
                }
                Job::Start(NodeItem::Child { node, map_free_vars }) => match self.memoised(node) {
                    Some(outcome) => outcome,
                    None => {
                        self.expand(node, map_free_vars);
                        continue;
                    }
                },
                Job::Finish { node, first_result, is_graph_node } => {
                    self.finish(node, first_result, is_graph_node)
                }
            };
            self.results.push(outcome);
        }
        self.results.pop().unwrap_or_default()
    }

    fn expand(&mut self, node: &'a dyn Structural, map_free_vars: bool) {
        let first_job = self.jobs.len();
        node.describe(&mut Reducer { run: self, map_free_vars });
        let is_graph_node = std::mem::take(&mut self.is_graph_node);
        self.jobs.push(Job::Finish { node, first_result: self.results.len(), is_graph_node });
        self.jobs[first_job..].reverse();
    }

    fn finish(&mut self, node: &dyn Structural, first_result: usize, is_graph_node: bool) -> Reduced {
        let graph_number = is_graph_node.then_some(self.graph_nodes);
        self.graph_nodes += u64::from(is_graph_node);
        let kind = node.kind();
        let items = self.results[first_result..].iter().rev().map(|item| item.hash);
        let hash = items.chain(graph_number).fold(hash_text(kind), combine);
        let class = self.class(|results| {
            let items = results[first_result..].iter().map(|item| item.class).collect();
            Description::Node { kind, items, graph_number }
        });
        self.results.truncate(first_result);
        let outcome = Reduced { hash, class };
        if let Some(identity) = node.identity() {
            self.memo.insert((kind, identity), outcome);
        }
        outcome
    }

    fn class(&mut self, description: impl FnOnce(&[Reduced]) -> Description<'a>) -> usize {
        self.classes.as_mut().map_or(0, |classes| {
            let fresh = classes.len();
            *classes.entry(description(&self.results)).or_insert(fresh)
        })
    }

    fn memoised(&self, node: &dyn Structural) -> Option<Reduced> {
        self.memo.get(&(node.kind(), node.identity()?)).copied()
    }

    pub fn recall(&self, node: &dyn Structural) -> Option<u64> {
        self.memoised(node).map(|outcome| outcome.hash)
    }

    pub fn add(&mut self, item: NodeItem<'a>) {
        self.jobs.push(Job::Start(item));
    }

    pub fn next_variable(&mut self) -> u64 {
        self.variables += 1;
        self.variables - 1
    }

    pub fn mark_graph_node(&mut self) {
        self.is_graph_node = true;
    }
}

/// A full avalanche at each step, since the items are mostly small numbers. The constants are SplitMix64's.
fn combine(accumulated: u64, item: u64) -> u64 {
    let mut mixed = accumulated.rotate_left(5).wrapping_add(0x9e37_79b9_7f4a_7c15) ^ item;
    mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

fn hash_text(text: &str) -> u64 {
    let words = text
        .as_bytes()
        .chunks(8)
        .map(|bytes| bytes.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)));
    words.fold(text.len() as u64, combine)
}
