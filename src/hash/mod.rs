//! Structural hashing and comparison, after TVM's `SHashReducer`.
//!
//! A node describes itself once, as a list of items, and that description serves both to hash it and to
//! compare it. Nothing here recurses, and a hash is the same on every run and platform.

#![warn(missing_docs)]

mod portable;
mod run;

pub(crate) use portable::portable_hash;
use run::Run;

/// A value with structure.
pub trait Structural {
    /// Its type's name, or any text that tells it from nodes of other kinds.
    fn kind(&self) -> &'static str;

    /// What makes two visits visits of one node. A node with an identity is described once in a run, and
    /// recalled after that. Free variables and graph nodes need one.
    fn identity(&self) -> Option<Identity> {
        None
    }

    /// Lists the node's items, in order.
    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>);
}

/// What tells a node that is met again from an equal copy of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    /// Counts within one run only, and never reaches the hash.
    Address(usize),
    /// Also tells variables apart across runs.
    Name(&'static str, String),
}

impl Identity {
    /// The identity that a node has by its address.
    pub fn of<T>(node: &T) -> Identity {
        Identity::Address(std::ptr::from_ref(node).addr())
    }
}

enum NodeItem<'a> {
    Value(u64),
    Text(&'a str),
    Child { node: &'a dyn Structural, map_free_vars: bool },
}

/// What a node describes itself to.
pub struct Reducer<'a, 'run> {
    run: &'run mut Run<'a>,
    map_free_vars: bool,
}

impl<'a> Reducer<'a, '_> {
    /// Adds a ready number.
    pub fn hashed_value(&mut self, value: u64) {
        self.run.add(NodeItem::Value(value));
    }

    /// Adds a text, such as a name.
    pub fn text(&mut self, text: &'a str) {
        self.run.add(NodeItem::Text(text));
    }

    /// Adds another node, which is then asked to describe itself.
    pub fn child(&mut self, node: &'a dyn Structural) {
        self.run.add(NodeItem::Child { node, map_free_vars: self.map_free_vars });
    }

    /// Adds a child that binds the variables in it, so that they count by order whatever the run's flag.
    pub fn binding(&mut self, node: &'a dyn Structural) {
        self.run.add(NodeItem::Child { node, map_free_vars: true });
    }

    /// Adds how many there are, then each.
    pub fn children<T: Structural>(&mut self, nodes: &'a [T]) {
        self.hashed_value(nodes.len() as u64);
        nodes.iter().for_each(|node| self.child(node));
    }

    /// Says that the node is a variable. With `map_free_vars` it counts by order of first use, and
    /// otherwise by `name`.
    pub fn free_var(&mut self, name: &'a str) {
        let item =
            if self.map_free_vars { NodeItem::Value(self.run.next_variable()) } else { NodeItem::Text(name) };
        self.run.add(item);
    }

    /// The hash of a node that has an identity and is finished. Adds nothing.
    pub fn lookup(&self, node: &dyn Structural) -> Option<u64> {
        self.run.recall(node)
    }

    /// Says that sharing matters: this node used twice differs from two copies of it.
    pub fn mark_graph_node(&mut self) {
        self.run.mark_graph_node();
    }
}

/// The same for nodes that are structurally equal. With `map_free_vars`, variables count by order of first use and
/// not by name, so `M + N` and `A + B` hash alike.
pub fn structural_hash(node: &dyn Structural, map_free_vars: bool) -> u64 {
    Run::new(false).reduce(node, map_free_vars).hash
}

/// Decided by comparing descriptions, never by hashes alone.
pub fn structurally_equal(a: &dyn Structural, b: &dyn Structural, map_free_vars: bool) -> bool {
    let mut run = Run::new(true);
    let left = run.reduce(a, map_free_vars);
    run.reduce(b, map_free_vars).class == left.class
}

#[cfg(test)]
mod tests;
