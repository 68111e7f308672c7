//! The finding for a map that repeats an earlier one, and the fixes that leave one of the two.

use itertools::Itertools;

use super::inquiry::Inquiry;
use super::lints::RestrictedLiteral;
use super::model::Model;
use super::repeats::Repetition;
use super::value::Value;
use crate::semantics::diagnostic::{Diagnostic, Fix};
use crate::semantics::equal_maps::Sameness;
use crate::syntax::affine_file::Statement;
use crate::text::{Span, TextEdit};

/// A finding carries a merge only if it redirects at most this many uses: a thousand repetitions of one map would each
/// list all its uses. Beyond that, the merge is a refactoring.
const MOST_USES_IN_FINDING: usize = 64;

impl Inquiry<'_> {
    /// `None` only if the repetition is of another version of the file.
    pub(crate) fn repetition_diagnostic(&self, repetition: Repetition) -> Option<Diagnostic> {
        let Repetition { index, inline, earlier, original, sameness } = repetition;
        let (model, original) = (self.model, self.model.unit(earlier).name_at(original));
        let is_set = matches!(self.alias_value(original.text)?, Value::Set(_));
        let (place, subject) = match (inline, model.alias_name(index)) {
            (Some(span), _) => (span, format!("this {}", if is_set { "set" } else { "map" })),
            (None, name) => (name?.span, format!("`{}`", name?.text)),
        };
        let message = format!("{subject} {} `{}`", sameness.relation(), original.text);
        let related = format!("`{}` is defined here", original.text);
        let mut diagnostic = Diagnostic::new(sameness.code(), model.place(index, place), message);
        diagnostic.fixes = self.repetition_fixes(repetition, MOST_USES_IN_FINDING);
        Some(diagnostic.with_related(model.place(earlier, original.span), related))
    }

    /// The best first: where the later map is the simpler, that is to keep the later one.
    pub(crate) fn repetition_fixes(&self, repetition: Repetition, most_uses: usize) -> Vec<Fix> {
        let Repetition { index, inline, earlier, original, sameness } = repetition;
        let (model, mut fixes) = (self.model, Vec::new());
        // Another spelling could change the answer of `isIdentity` and its like.
        let can_go = |at: usize| sameness == Sameness::Structure || !model.is_spelling_asked(at);
        let cost =
            |at: usize| if let Ok(Value::Map(map)) = self.value(at)? { Some(map.cost()) } else { None };
        if inline.is_none() && can_go(earlier) && (cost(index) < cost(earlier) || !can_go(index)) {
            fixes.extend(
                model.alias_name(index).and_then(|own| model.merge(earlier, (index, own.span), most_uses)),
            );
        }
        if can_go(index) {
            fixes.extend(model.use_of_earlier(repetition));
            fixes.extend(
                inline.is_none().then(|| model.merge(index, (earlier, original), most_uses)).flatten(),
            );
        }
        fixes
    }
}

impl Model {
    fn use_of_earlier(&self, Repetition { index, inline, earlier, original, .. }: Repetition) -> Option<Fix> {
        let original = self.unit(earlier).name_at(original).text;
        let (replaced, is_literal) = match (inline, self.unit(index).statement()) {
            (Some(span), _) => (span, true),
            (None, Statement::Bind { value, .. }) => (value.span(), RestrictedLiteral::of(value).is_some()),
            _ => return None,
        };
        Some(Fix {
            title: format!("Use `{original}`"),
            edits: self.replacement(index, replaced, original.to_owned()),
            // What is computed, or follows a param, is equal only for now.
            keeps_meaning: is_literal
                && self.memos[earlier].uses.is_empty()
                && self.memos[index].uses.iter().all(|used| !used.span.meets(replaced)),
        })
    }

    /// Removes the definition `gone`, and redirects its uses to `kept`. If one of them is above `kept`, that moves up.
    fn merge(&self, gone: usize, (kept, name): (usize, Span), most_uses: usize) -> Option<Fix> {
        let (old, new) = (self.alias_name(gone)?.text, self.unit(kept).name_at(name).text);
        let uses = self.uses_of(old).take(most_uses.saturating_add(1)).collect_vec();
        let mut edits = Vec::new();
        if uses.len() > most_uses {
            return None;
        } else if gone > kept || uses.iter().all(|&(user, _)| user > kept) {
            edits.push(TextEdit::delete(self.statement_removal(gone)));
        } else if self.can_move_up(kept, gone) {
            let moved = self.unit(kept).name_at(self.documented_statement(kept)).text;
            edits.push(TextEdit::replace(self.place(gone, self.documented_statement(gone)), moved));
            edits.push(TextEdit::delete(self.statement_removal(kept)));
        } else {
            return None;
        }
        edits.extend(uses.into_iter().map(|(user, span)| TextEdit::replace(self.place(user, span), new)));
        edits.sort_by_key(|edit| edit.span);
        Some(Fix::on_request(format!("Merge `{old}` into `{new}`"), edits))
    }

    /// Whether all that a statement uses is defined above the unit `to`.
    fn can_move_up(&self, index: usize, to: usize) -> bool {
        let memo = &self.memos[index];
        memo.uses
            .iter()
            .map(|used| memo.name(used).text)
            .all(|name| self.definition(name).is_none_or(|(definition, _)| definition < to))
    }
}
