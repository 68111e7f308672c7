//! What the grammar misreads because it cannot know which names are types or templates.
//!
//! It takes `(n) + 1` for a cast of `+1`, and `x < 0 || x > (w)` for a call of the template `x<0 || x>`. Such a text is parsed
//! again with a byte changed, as ` n  + 1` and `x > 0 || x > (w)`. The tree's words are still read from the text as written.

use rustc_hash::FxHashSet;
use tree_sitter::{Node, Tree};

use crate::syntax::host::source::{descendants, field, parsed, parts};

/// Mending one place can bring the next to light.
const MOST_ROUNDS: usize = 4;

pub(super) fn parsed_cpp(text: &str) -> Option<Tree> {
    let language = tree_sitter_cpp::LANGUAGE.into();
    let (mut tree, mut mended) = (parsed(&language, text)?, text.to_owned());
    for _ in 0..MOST_ROUNDS {
        let changes = changes(tree.root_node(), &mended);
        if changes.is_empty() {
            break;
        }
        changes.into_iter().for_each(|(at, new)| mended.replace_range(at..=at, new));
        tree = parsed(&language, &mended)?;
    }
    Some(tree)
}

/// Each is the offset of a bracket, and what takes its place.
fn changes(root: Node<'_>, text: &str) -> Vec<(usize, &'static str)> {
    let written = |node: Node<'_>| text.get(node.byte_range()).unwrap_or_default();
    let (mut casts, mut changes, mut types) = (Vec::new(), Vec::new(), FxHashSet::default());
    for node in descendants(root, |_| true) {
        match node.kind() {
            "cast_expression" if !node.has_error() => casts.push(node),
            "type_identifier"
                if casts.last().is_none_or(|cast| cast.start_byte() + 1 != node.start_byte()) =>
            {
                types.insert(written(node));
            }
            "template_function"
                if let Some(list) = field(node, "arguments").filter(|own| !own.has_error()) =>
            {
                let is_logical = |own: &Node<'_>| {
                    field(*own, "operator").is_some_and(|op| matches!(op.kind(), "&&" | "||"))
                };
                changes.extend(parts(list).iter().any(is_logical).then_some((list.start_byte(), ">")));
            }
            _ => {}
        }
    }
    for cast in casts {
        let Some((name, value)) = field(cast, "type").zip(field(cast, "value")) else { continue };
        let is_variable = name.named_child(0).is_some_and(|own| own.kind() == "type_identifier")
            && !types.contains(written(name))
            && !written(name).ends_with("_t");
        let has_arguments = value.kind() == "parenthesized_expression"
            && value.named_child(0).is_some_and(|own| own.kind() == "comma_expression");
        if has_arguments || (is_variable && written(value).starts_with(['+', '-', '*', '&'])) {
            let brackets = [name.prev_sibling(), name.next_sibling()].into_iter().flatten();
            changes.extend(
                brackets.filter(|own| matches!(own.kind(), "(" | ")")).map(|own| (own.start_byte(), " ")),
            );
        }
    }
    changes
}
