//! Refactorings. Each leaves the file's comments and layout as they are.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use crate::affine::{Cost, Map, Range, Set};
use crate::semantics::affine_file::{Inquiry, Model, RestrictedLiteral, Value};
use crate::semantics::diagnostic::Fix;
use crate::solve::Solver;
use crate::syntax::affine_file::{Form, Kind, Name, Node, Statement, Token, is_name_char};
use crate::text::{Span, TextEdit};

/// A longer value is not offered for writing into the file.
const MOST_WRITTEN_BYTES: usize = 4000;

pub(super) fn refactorings(cursor: Cursor<'_>, selection: Span, inquiry: &Inquiry<'_>) -> Vec<Fix> {
    let (Statement::Bind { value: root, .. } | Statement::Show(root) | Statement::Assert(root)) =
        cursor.unit.statement()
    else {
        return Vec::new();
    };
    if !cursor.unit.span().touches(cursor.offset) {
        return Vec::new();
    }
    // On the name or the keyword, the subject is the whole value.
    let path = Some(cursor.path()).filter(|path| !path.is_empty()).unwrap_or(vec![root]);
    let actions = Actions { cursor, selection, inquiry, model: cursor.model, root, path };
    let mut found = Vec::new();
    found.extend(inquiry.bank_remedies(cursor.index));
    found.extend(actions.deduplicate());
    found.extend(actions.simplify());
    found.extend(actions.evaluate());
    found.extend(actions.extract());
    found.extend(actions.inline());
    found.extend(actions.record_facts());
    found.extend(actions.record_shown());
    found
}

struct Actions<'a> {
    cursor: Cursor<'a>,
    /// Its span counts from the start of the file, where the cursor's offset counts from its unit.
    selection: Span,
    inquiry: &'a Inquiry<'a>,
    model: &'a Model,
    root: Node<'a>,
    path: Vec<Node<'a>>,
}

impl<'a> Actions<'a> {
    /// The literal at the cursor, with its domain.
    fn written(&self) -> Option<RestrictedLiteral<'a>> {
        self.path.iter().copied().find_map(RestrictedLiteral::of)
    }

    /// The merges and the assertion on offer for a map that repeats an earlier one.
    fn deduplicate(&self) -> Vec<Fix> {
        let (model, index, inquiry) = (self.model, self.cursor.index, self.inquiry.in_haste());
        let mut fixes = Vec::new();
        for repetition in inquiry.repetitions(index) {
            let Some(finding) = inquiry.repetition_diagnostic(repetition) else { continue };
            // On the finding itself, its quick fixes are offered already.
            let is_at_finding = finding.span.meets(self.selection) && !model.silences(index, finding.code);
            let is_offered =
                |fix: &Fix| is_at_finding && finding.fixes.iter().any(|own| own.title == fix.title);
            if repetition.inline.is_none_or(|literal| literal.touches(self.cursor.offset)) {
                fixes.extend(
                    inquiry
                        .repetition_fixes(repetition, usize::MAX)
                        .into_iter()
                        .filter(|fix| !is_offered(fix)),
                );
            }
            let (None, Some(own)) = (repetition.inline, model.alias_name(index)) else { continue };
            let kept = model.unit(repetition.earlier).name_at(repetition.original);
            fixes.extend(self.assertion(index, own.text, &format!("{} == {}", own.text, kept.text)));
        }
        fixes
    }

    fn simplify(&self) -> Option<Fix> {
        let (written, index) = (self.written()?, self.cursor.index);
        if self.model.is_spelling_asked(index) {
            return None;
        }
        if written.literal.is_set {
            let Value::Set(set) = self.inquiry.symbolic_value_of(index, written.node)? else { return None };
            let simplest = self.inquiry.solver().simplify_set(&set);
            let size = |set: &Set| {
                (set.constraints().len(), set.constraints().iter().map(|c| c.expr.cost()).sum::<Cost>())
            };
            let edits = (size(&simplest) < size(&set))
                .then(|| self.replacement(written.node, simplest.to_string()))??;
            return Some(Fix::on_request("Simplify the set", edits));
        }
        let simpler = self.inquiry.simplification(index, written)?;
        // On the hint itself, this is offered already as its quick fix.
        let at_hint = simpler.diagnostic().is_some_and(|hint| {
            self.cursor.place(hint.span).meets(self.selection) && self.inquiry.offers(index, &hint)
        });
        let edits = simpler
            .fix()
            .edits
            .into_iter()
            .map(|edit| TextEdit { span: self.cursor.place(edit.span), ..edit });
        (!at_hint).then(|| Fix::on_request(simpler.fix().title, edits.collect()))
    }

    /// Replaces a composition, or any other chain that makes a map or a set, by its result.
    fn evaluate(&self) -> Vec<Fix> {
        let is_call = |node: &&Node<'_>| matches!(node.kind(), Kind::Method { .. } | Kind::Call { .. });
        let calls =
            self.path.iter().take_while(|node| !matches!(node.kind(), Kind::Literal(_))).filter(is_call);
        let calls = calls.filter(|node| RestrictedLiteral::of(**node).is_none()).collect_vec();
        let value_of = |node: Node<'_>| {
            let value = self.inquiry.symbolic_value_of(self.cursor.index, node);
            value.filter(|value| matches!(value, Value::Map(_) | Value::Set(_) | Value::Layout(_)))
        };
        // On the head of a chain, the subject is the whole of it; on a step, the chain up to there.
        let on_step = self.path.last().is_some_and(|last| is_call(&last));
        let mut results = calls.iter().filter_map(|node| Some((**node, value_of(**node)?)));
        let Some((node, value)) = (if on_step { results.next_back() } else { results.next() }) else {
            return Vec::new();
        };
        let what = if node.chain().1.iter().any(|link| link.name.text == "compose") {
            "composition"
        } else {
            "call"
        };
        let replace = |title: String, value: &Value| {
            Some(Fix::on_request(title, self.replacement(node, value.to_string())?))
        };
        let mut fixes = Vec::from_iter(replace(format!("Replace the {what} by its result"), &value));
        if let Value::Map(map) = &value {
            let simplest = self.inquiry.solver().simplify(map);
            if simplest.cost() < map.cost() {
                fixes.extend(replace(
                    format!("Replace the {what} by its simplified result"),
                    &simplest.into(),
                ));
            }
        }
        fixes
    }

    fn extract(&self) -> Option<Fix> {
        let RestrictedLiteral { node, literal, .. } =
            self.written().filter(|written| written.node.span().touches(self.cursor.offset))?;
        if self.cursor.unit.form() == Form::Bind && node.span() == self.root.span() {
            return None;
        }
        let name = self.fresh_name(if literal.is_set { "#set" } else { "#map" });
        let edits = vec![
            self.above(&format!("{name} = {}", node.text())),
            TextEdit::replace(self.cursor.place(node.span()), &name),
        ];
        Some(Fix::on_request(format!("Extract into `{name}`"), edits))
    }

    /// The `#name` that the cursor is on or in the definition of, and the unit that defines it.
    fn alias(&self) -> Option<(usize, Name<'a>)> {
        let name = match self.path.last().map(|node| (node.kind(), node.span().touches(self.cursor.offset))) {
            Some((Kind::Alias(name), true)) => name,
            _ => self
                .model
                .alias_name(self.cursor.index)
                .filter(|name| self.model.alias(name.text) == Some(self.cursor.index))?,
        };
        Some((self.model.alias(name.text).filter(|&index| index <= self.cursor.index)?, name))
    }

    fn inline(&self) -> Vec<Fix> {
        let Some((definition, name)) = self.alias().filter(|(_, name)| name.span.touches(self.cursor.offset))
        else {
            return Vec::new();
        };
        let Statement::Bind { value, .. } = self.model.unit(definition).statement() else {
            return Vec::new();
        };
        // Further down, a name that is defined below this one would mean something else.
        let mut is_captured = false;
        self.model.unit(definition).visit_free_names(|free| {
            is_captured |= self
                .model
                .binding(free.text)
                .is_some_and(|own| self.model.unit_of_item(own.item) > definition);
        });
        if is_captured {
            return Vec::new();
        }
        let uses = self.model.uses_of(name.text).collect_vec();
        let is_loose = matches!(
            value.kind(),
            Kind::Binary(..) | Kind::Unary(..) | Kind::Conditional(..) | Kind::Range(..)
        );
        let users = uses.iter().map(|&(index, _)| index).dedup().filter(|_| is_loose);
        let bracketed: FxHashSet<(usize, Span)> = users
            .flat_map(|index| {
                let nodes = self.model.unit(index).expressions().into_iter().flat_map(Node::descendants);
                nodes.flat_map(operands).map(move |operand| (index, operand.span()))
            })
            .collect();
        let inlined = |(index, span): (usize, Span)| {
            let before = self.model.unit(index).name_at(Span { start: 0, end: span.start }).text;
            let text = match value.text() {
                text if bracketed.contains(&(index, span)) => format!("({text})"),
                text if before.ends_with(is_name_char) => format!(" {text}"),
                text => text.to_owned(),
            };
            TextEdit::replace(self.model.place(index, span), text)
        };
        let mut fixes = Vec::new();
        if definition != self.cursor.index && uses.len() > 1 {
            fixes.push(Fix::on_request(
                format!("Inline `{}` here", name.text),
                vec![inlined((self.cursor.index, name.span))],
            ));
        }
        if uses.first().is_some_and(|&(first, _)| first > definition) {
            let removal = TextEdit::delete(self.model.statement_removal(definition));
            let everywhere = if uses.len() > 1 { " everywhere" } else { "" };
            let edits = std::iter::once(removal).chain(uses.into_iter().map(inlined)).collect();
            fixes.push(Fix::on_request(format!("Inline `{}`{everywhere}", name.text), edits));
        }
        fixes
    }

    /// Writes down the inverse of a named map, or an assertion of what is proved about it.
    fn record_facts(&self) -> Vec<Fix> {
        let Some((definition, Name { text: name, .. })) = self.alias() else { return Vec::new() };
        let Some(Ok(Value::Map(map))) = self.inquiry.value(definition) else { return Vec::new() };
        let mut fixes = Vec::new();
        if let Ok(Some(inverse)) = self.impatient_solver().inverse(map) {
            let statement = format!("{} = {inverse}", self.fresh_name(&format!("{name}_inverse")));
            fixes.extend(
                self.below(&statement)
                    .map(|edit| Fix::on_request(format!("Insert the inverse of `{name}`"), vec![edit])),
            );
        }
        fixes.extend(
            self.proved_facts(map)
                .into_iter()
                .filter_map(|fact| self.assertion(definition, name, &format!("{name}{fact}"))),
        );
        fixes
    }

    /// An editor asks for actions whenever the cursor moves, and shows none until it has all.
    fn impatient_solver(&self) -> Solver {
        self.inquiry.solver().clone().with_budget(20 * Solver::QUICK_BUDGET)
    }

    fn proved_facts(&self, map: &Map) -> Vec<String> {
        let solver = self.impatient_solver();
        let is_closed = |range: &Range| range.start.is_some() && range.end.is_some();
        let bounds = solver
            .bounds(map)
            .ok()
            .flatten()
            .filter(|bounds| !bounds.is_empty() && bounds.iter().all(is_closed));
        let shape = bounds.clone().map(Value::from);
        match (solver.is_injective(map) == Ok(true), bounds.zip(shape)) {
            (true, Some((bounds, shape))) if solver.is_surjective(map, &bounds) == Ok(true) => {
                vec![format!(".isBijective({shape})")]
            }
            (is_injective, bounds) => {
                let injective = is_injective.then(|| ".isInjective()".to_owned());
                injective
                    .into_iter()
                    .chain(bounds.map(|(_, shape)| format!(".bounds() == {shape}")))
                    .collect()
            }
        }
    }

    /// An `assert` about the alias `name`, unless the file has it already.
    fn assertion(&self, definition: usize, name: &str, condition: &str) -> Option<Fix> {
        let statement = format!("assert {condition}");
        let has_it = |(index, _)| index > definition && self.model.unit(index).text().contains(&statement);
        if self.model.uses_of(name).any(has_it) {
            return None;
        }
        Some(Fix::on_request(format!("Insert `{statement}`"), vec![self.below(&statement)?]))
    }

    /// Turns what a `show` gives into an assertion below it.
    fn record_shown(&self) -> Option<Fix> {
        let Statement::Show(node) = self.cursor.unit.statement() else { return None };
        let is_loose = matches!(node.kind(), Kind::Binary(..) | Kind::Conditional(..));
        let operand = if is_loose { format!("({})", node.text()) } else { node.text().to_owned() };
        let condition = match self.inquiry.value(self.cursor.index)?.as_ref().ok()? {
            Value::Bool(true) => node.text().to_owned(),
            _ if !self.inquiry.equals_what_it_shows(self.cursor.index, node) => return None,
            Value::Bool(false) => format!("!{operand}"),
            value if value.to_string() != node.text() && !self.shadows_part_of(value) => {
                format!("{operand} == {value}")
            }
            _ => return None,
        };
        Some(Fix::on_request(
            "Insert an `assert` of this value",
            vec![self.below(&format!("assert {condition}"))?],
        ))
    }

    /// Whether a name of the user's hides a built-in one, such as `d0`, that the value is printed with.
    fn shadows_part_of(&self, value: &Value) -> bool {
        let is_shadowed = |word| Value::built_in(word).is_some() && self.model.binding(word).is_some();
        value.to_string().split(|character| !is_name_char(character)).any(is_shadowed)
    }

    fn fresh_name(&self, stem: &str) -> String {
        let is_free =
            |name: &String| self.model.alias(name).is_none() && self.model.uses_of(name).next().is_none();
        let numbered = (1..).map(|number| format!("{stem}{number}"));
        std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
    }

    /// Writes `text` in the place of a map or set, if that changes no answer. Comments inside move above the statement.
    fn replacement(&self, node: Node<'_>, text: String) -> Option<Vec<TextEdit>> {
        let index = self.cursor.index;
        (text.len() <= MOST_WRITTEN_BYTES && self.inquiry.can_rewrite(index, node, &text))
            .then(|| self.model.replacement(index, node.span(), text))
    }

    /// A new statement before this one and the comments that belong to it.
    fn above(&self, statement: &str) -> TextEdit {
        let (index, unit) = (self.cursor.index, self.cursor.unit);
        let mut start = unit.span().start;
        let above = unit.tokens().take_while(|lexeme| lexeme.span.end <= unit.span().start).collect_vec();
        for (later, earlier) in above.iter().rev().tuple_windows() {
            match (earlier.token, later.token) {
                (Token::Newline, Token::Newline) => break,
                (Token::Newline, _) => {}
                _ => start = earlier.span.start,
            }
        }
        let start = above
            .last()
            .filter(|last| last.token != Token::Newline)
            .map_or(start, |last| start.min(last.span.start));
        let separator = self
            .model
            .indentation(index, start as usize)
            .map_or("; ".to_owned(), |indent| format!("\n{indent}"));
        TextEdit::replace(
            self.cursor.place(Span::empty_at(start as usize)),
            format!("{statement}{separator}"),
        )
    }

    /// A new statement after this one and its comment.
    fn below(&self, statement: &str) -> Option<TextEdit> {
        let (index, unit) = (self.cursor.index, self.cursor.unit);
        let indent = self.model.indentation(index, unit.span().range().start).unwrap_or_default();
        let end = Span::empty_at(unit.text().trim_end_matches(['\n', '\r']).len());
        let is_last_on_line = end.range().end < unit.text().len() || index + 1 == self.model.units().len();
        let text = format!("\n{indent}{statement}{}", if is_last_on_line { "" } else { ";" });
        (text.len() <= MOST_WRITTEN_BYTES).then(|| TextEdit::replace(self.cursor.place(end), text))
    }
}

/// The parts of an expression that its own brackets do not enclose.
fn operands(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let count = match node.kind() {
        Kind::Paren(_) | Kind::List(_) | Kind::Call { .. } => 0,
        Kind::Method { .. } | Kind::Index { .. } => 1,
        _ => usize::MAX,
    };
    node.children().take(count)
}
