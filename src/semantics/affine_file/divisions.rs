//! Python's `//` in pasted code, which starts a comment here: `#row = i // 64` silently reads as `#row = i`.
//!
//! A comment is taken for a division if it follows an integer after at most one space, and is nothing but arithmetic on
//! numbers and params. `// 64` and `// BLOCK % 8` are; `// 64 lanes` and `// why` are not.

use super::inquiry::Inquiry;
use super::value::Value;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::syntax::affine_file::{Form, Kind, Name, Statement, is_name_char};
use crate::text::{Span, TextEdit, shortened};

impl Inquiry<'_> {
    /// The warning for a comment that reads like a division, if its names are integers and so is what it follows.
    pub(super) fn division_as_comment(&self, index: usize, span: Span) -> Option<Diagnostic> {
        let unit = self.model.unit(index);
        let comment = unit.name_at(span).text;
        let before = unit.text()[..span.range().start].trim_end().len();
        let mut names = comment.split(|character| !is_name_char(character));
        let divisor = comment[2..].trim_start();
        if !names.all(|name| self.is_integer_word(index, name))
            || !self.can_be_divided(index, before, divisor)
        {
            return None;
        }
        let word = if matches!(unit.form(), Form::Define(_) | Form::Declare) { "/" } else { "floordiv" };
        let message = format!(
            "`{}` is a comment, so nothing is divided: write `{word}`, or put two spaces before a comment that is meant",
            shortened(comment, 40)
        );
        let replaced = Span::new(before, span.range().end - divisor.len());
        let fix = Fix::on_request(
            format!("Change to `{word}`"),
            vec![TextEdit::replace(replaced, format!(" {word} "))],
        );
        Some(Diagnostic::new(Code::DivisionAsComment, span, message).with_fix(fix))
    }

    /// A number, a param from above, or in a broken statement any of its own words, such as a symbol.
    fn is_integer_word(&self, index: usize, word: &str) -> bool {
        let (model, unit) = (self.model, self.model.unit(index));
        let above = model.binding(word).filter(|binding| model.unit_of_item(binding.item) < index);
        !word.starts_with(|first: char| !first.is_ascii_digit())
            || above.is_some_and(|binding| matches!(binding.value, Some(Value::Expr(_))))
            || matches!(Value::built_in(word), Some(Value::Expr(_)))
            || unit.error().is_some() && unit.words().take(256).any(|Name { text, .. }| text == word)
    }

    /// Whether what ends at `end` is an integer. In `show 8 * 8 // 64` the comment only repeats the value.
    fn can_be_divided(&self, index: usize, end: usize, divisor: &str) -> bool {
        let unit = self.model.unit(index);
        let Some(operand) = unit.path_to(end).into_iter().rfind(|node| node.span().range().end == end) else {
            return unit.error().is_some();
        };
        let repeats_value = || matches!(self.value(index), Some(Ok(value)) if value.to_string() == divisor);
        if matches!(unit.statement(), Statement::Show(root) if root.text() != divisor) && repeats_value() {
            return false;
        }
        match (operand.kind(), unit.form()) {
            (Kind::Int(_) | Kind::Name(_), _) | (Kind::Paren(_) | Kind::Call { .. }, Form::Define(_)) => true,
            (Kind::Paren(_), _) => matches!(self.plain_value_of(index, operand), None | Some(Value::Expr(_))),
            _ => matches!(self.plain_value_of(index, operand), Some(Value::Expr(_))),
        }
    }
}
