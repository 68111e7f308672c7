//! The state of lowering C++, and the parsing of pieces that the grammar leaves as text or takes for something else.

use tree_sitter::Node;

use super::ambiguity::parsed_cpp;
use crate::syntax::host::source::{ParsedText, field, parts};
use crate::syntax::host::tree::{Step, Term};

pub(super) struct Cpp<'a>(pub(super) ParsedText<'a>);

impl Cpp<'_> {
    /// Parses `text`, which stands at `start` in the file, between `before` and `after` in a function's body.
    fn piece<T>(
        &self,
        [before, text, after]: [&str; 3],
        start: u32,
        lower: impl FnOnce(&Cpp<'_>, Vec<Node<'_>>) -> Option<T>,
    ) -> Option<T> {
        let opening = format!("void f() {{{before}");
        let whole = format!("{opening}{text}\n{after}}}");
        let tree = parsed_cpp(&whole).filter(|tree| !tree.root_node().has_error())?;
        let body = field(tree.root_node().named_child(0)?, "body")?;
        lower(&Cpp(self.0.piece(&whole, opening.len(), start)), parts(body))
    }

    pub(super) fn term_in_text(&self, text: &str, start: u32) -> Option<Term> {
        self.piece(["return ", text, ";"], start, |cpp, body| match body[..] {
            [only] => Some(cpp.term(*parts(only).first()?)),
            _ => None,
        })
    }

    /// `text` has its round brackets.
    pub(super) fn arguments_in_text(&self, text: &str, start: u32) -> Option<Vec<Term>> {
        self.piece(["return f", text, ";"], start, |cpp, body| {
            Some(cpp.terms(field(body.first()?.named_child(0)?, "arguments")?))
        })
    }

    pub(super) fn type_in_text(&self, text: &str, start: u32) -> Option<Term> {
        self.piece(["using T = ", text, ";"], start, |cpp, body| {
            Some(cpp.term(field(*body.first()?, "type")?))
        })
    }

    pub(super) fn steps_in_text(&self, text: &str, start: u32) -> Option<Vec<Step>> {
        self.piece(["", text, ";"], start, |cpp, body| Some(cpp.steps(body, true)))
    }
}
