//! The state of lowering Python, and the parameters that `def` and `lambda` share.

use tree_sitter::Node;

use crate::syntax::host::source::{ParsedText, field, parts};
use crate::syntax::host::tree::{Formal, Passing};

pub(super) struct Python<'a>(pub(super) ParsedText<'a>);

impl Python<'_> {
    pub(super) fn parameters(&self, list: Option<Node<'_>>) -> Vec<Formal> {
        let parameter = |node: Node<'_>| {
            let passing = match self.0.text(node) {
                text if text.starts_with("**") => Passing::Keywords,
                text if text.starts_with('*') => Passing::Rest,
                _ => Passing::Value,
            };
            let term = |name| field(node, name).map(|own| self.term(own));
            Some(Formal {
                name: self.0.names_in(node).into_iter().next()?,
                ty: term("type"),
                default: term("value"),
                passing,
            })
        };
        list.into_iter().flat_map(parts).filter_map(parameter).collect()
    }
}
