//! What lowering either language needs of tree-sitter: a parse within a budget, and the text and children of nodes.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use itertools::Itertools;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use super::tree::{Identifier, Include, Module, Step, StepKind, Term, TermKind};
use crate::text::Span;

/// Deeper nodes are left unread, so that recursion over a lowered tree is safe.
const MAX_NESTING: usize = 400;

/// `None` if recovering from errors takes far more work than a text of that length should.
pub(super) fn parsed(language: &Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    // The parser reports after every 100 operations, and takes about one for each byte.
    let mut reports_left = 1000 + text.len() / 4;
    let mut on_progress = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut on_progress);
    parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
}

/// The grammars end a line only at `\n`. Offsets stay as they are.
pub(super) fn without_lone_returns(text: &str) -> String {
    let mut characters = text.chars().peekable();
    let next = || {
        let character = characters.next()?;
        Some(if character == '\r' && characters.peek() != Some(&'\n') { '\n' } else { character })
    };
    if text.contains('\r') { std::iter::from_fn(next).collect() } else { text.to_owned() }
}

/// A text whose tree is being lowered.
pub(super) struct ParsedText<'a> {
    text: &'a str,
    /// What turns an offset in `text` into one in the file. It is not 0 for a piece that is parsed on its own.
    shift: isize,
    nesting: Cell<usize>,
    includes: RefCell<Vec<Include>>,
}

impl<'a> ParsedText<'a> {
    pub(super) fn new(text: &'a str) -> ParsedText<'a> {
        ParsedText { text, shift: 0, nesting: Cell::new(0), includes: RefCell::default() }
    }

    /// For `text`, whose byte `inner` is the file's byte `outer`.
    pub(super) fn piece<'b>(&self, text: &'b str, inner: usize, outer: u32) -> ParsedText<'b> {
        // Pieces within pieces are each parsed again, so they may not nest deeply.
        let nesting = Cell::new(self.nesting.get() + MAX_NESTING / 8);
        ParsedText { text, shift: outer as isize - inner as isize, nesting, includes: RefCell::default() }
    }

    pub(super) fn text(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn span(&self, node: Node<'_>) -> Span {
        let moved = |offset: usize| offset.saturating_add_signed(self.shift);
        Span::new(moved(node.start_byte()), moved(node.end_byte()))
    }

    pub(super) fn identifier(&self, node: Node<'_>) -> Identifier {
        Identifier { text: self.text(node).into(), span: self.span(node) }
    }

    pub(super) fn names_in(&self, node: Node<'_>) -> Vec<Identifier> {
        let names = descendants(node, |_| true)
            .filter(|own| own.child_count() == 0 && own.kind().ends_with("identifier"));
        names.map(|name| self.identifier(name)).collect()
    }

    /// The node as `lower` makes it, or else unread.
    pub(super) fn term_from(&self, node: Node<'_>, lower: impl FnOnce() -> Option<TermKind>) -> Term {
        let kind = self.nested(lower).unwrap_or_else(|| TermKind::Unread(self.names_in(node)));
        Term { kind, span: self.span(node) }
    }

    pub(super) fn step_from(&self, node: Node<'_>, lower: impl FnOnce() -> Option<StepKind>) -> Step {
        let kind = self.nested(lower).unwrap_or_else(|| StepKind::Unread(self.names_in(node)));
        Step { kind, span: self.span(node) }
    }

    pub(super) fn nested<T>(&self, lower: impl FnOnce() -> Option<T>) -> Option<T> {
        let nesting = self.nesting.get();
        if nesting >= MAX_NESTING {
            return None;
        }
        self.nesting.set(nesting + 1);
        let lowered = stacker::maybe_grow(256 << 10, 4 << 20, lower);
        self.nesting.set(nesting);
        lowered
    }

    /// Gives its position in [`Module::includes`].
    pub(super) fn include(&self, path: Identifier, is_system: bool) -> usize {
        self.includes.borrow_mut().push(Include { path, is_system });
        self.includes.borrow().len() - 1
    }

    /// `f.` above `g.split(...)` parses as `f.g.split(...)`. A chain that is meant to go on is indented further.
    fn dangling_dots(&self, root: Node<'_>) -> usize {
        let indentation = |line: &str| line.len() - line.trim_start().len();
        let start_of = |line: &str| line.as_ptr().addr() - self.text.as_ptr().addr();
        let lines = self.text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        let ends = lines
            .tuple_windows()
            .filter(|(line, next)| line.ends_with('.') && indentation(next) <= indentation(line));
        let dots = ends.map(|(line, _)| start_of(line) + line.len());
        dots.filter(|end| {
            root.descendant_for_byte_range(end - 1, *end).is_some_and(|node| node.kind() == ".")
        })
        .count()
    }

    pub(super) fn into_module(self, root: Node<'_>, body: Vec<Step>) -> Module {
        let comment_at =
            |at: usize| root.descendant_for_byte_range(at, at + 1).filter(|node| node.kind() == "comment");
        let comments = self.text.match_indices("affine-ls:").filter_map(|(at, _)| comment_at(at));
        let mut comments: Vec<Span> = comments.map(|node| self.span(node)).collect();
        comments.dedup();
        let errors = descendants(root, |node| node.has_error())
            .filter(|node| node.is_error() || node.is_missing())
            .count();
        let errors = errors + self.dangling_dots(root);
        Module {
            body,
            includes: self.includes.into_inner(),
            comments,
            registrations: Vec::new(),
            errors,
            is_pasted: false,
        }
    }
}

/// The named children, without comments.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    let is_noise = |child: &Node<'_>| child.is_extra() && !child.is_error();
    node.named_children(&mut node.walk()).filter(|child| !is_noise(child)).collect()
}

/// As [`parts`], each with the name of its field, or an empty one.
pub(super) fn labelled_parts(node: Node<'_>) -> Vec<(&str, Node<'_>)> {
    let (mut cursor, mut found) = (node.walk(), Vec::new());
    let mut has_child = cursor.goto_first_child();
    while has_child {
        let child = cursor.node();
        if child.is_named() && (child.is_error() || !child.is_extra()) {
            found.push((cursor.field_name().unwrap_or_default(), child));
        }
        has_child = cursor.goto_next_sibling();
    }
    found
}

pub(super) fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub(super) fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

pub(super) fn part_of_kind<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.named_children(&mut node.walk()).find(|child| child.kind() == kind)
}

/// The node, and what lies below the nodes that `enters` accepts, in the order of the text.
pub(super) fn descendants<'t>(
    node: Node<'t>,
    enters: impl Fn(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let (mut cursor, mut is_done) = (node.walk(), false);
    std::iter::from_fn(move || {
        let current = Some(cursor.node()).filter(|_| !is_done)?;
        if !(enters(current) && cursor.goto_first_child()) {
            while !is_done && !cursor.goto_next_sibling() {
                is_done = !cursor.goto_parent();
            }
        }
        Some(current)
    })
}

/// `1'000u`, `0x1f`, `1_000`, `2.5e3f` and their like. In C++ a leading 0 means octal.
pub(super) fn number(text: &str) -> Option<TermKind> {
    let text = text.replace(['\'', '_'], "").to_ascii_lowercase();
    let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8)];
    let prefixed = prefixes.into_iter().find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    if prefixed.is_none() && text.contains(['.', 'e']) {
        let magnitude: f64 = text.trim_end_matches(['f', 'l']).parse().ok()?;
        return Some(TermKind::Float(sign as f64 * magnitude, !text.ends_with('f')));
    }
    let (digits, radix) = prefixed.unwrap_or((text, if text.starts_with('0') { 8 } else { 10 }));
    Some(TermKind::Int(sign * i64::from_str_radix(digits.trim_end_matches(['u', 'l', 'z']), radix).ok()?))
}
