//! Lowers Python. A comprehension becomes a function that is called at once, and `a < b < c` becomes `a < b and b < c`.

mod lowering;
mod statements;
mod terms;

use lowering::Python;

use super::source::{ParsedText, parsed, without_lone_returns};
use super::tree::Module;

pub(super) fn parse(text: &str) -> Option<Module> {
    let plain = without_lone_returns(text);
    let tree = parsed(&tree_sitter_python::LANGUAGE.into(), &plain)?;
    let (python, root) = (Python(ParsedText::new(&plain)), tree.root_node());
    let body = if root.is_error() { vec![python.step(root)] } else { python.steps(root) };
    Some(python.0.into_module(root, body))
}
