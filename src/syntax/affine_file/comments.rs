//! Comments that read like the rest of a division in Python, such as the `// 64` of `i // 64`.

use itertools::Itertools;

use super::file::File;
use super::lexer::Token;
use super::tree::{Kind, Node};
use super::unit::{Form, Statement, Unit};
use crate::text::Span;

impl Unit {
    /// From the `//` to the end of the arithmetic, for each comment that may be a division by its text alone.
    pub(crate) fn division_like_comments(&self) -> Box<[Span]> {
        if !self.text().contains("//") || self.form() == Form::Foreign {
            return Box::default();
        }
        let suspects = self.tokens().tuple_windows().filter_map(|(operand, comment)| {
            let follows_operand = comment.token == Token::LineComment
                && comment.span.start - operand.span.end <= 1
                && matches!(
                    operand.token,
                    Token::Name | Token::Int | Token::Alias | Token::CloseParen | Token::CloseSquare
                );
            let rest = self.name_at(comment.span).text.get(2..).filter(|_| follows_operand)?;
            // In `(i // 4, j)` the comment has taken the closing bracket, which is what broke the statement.
            let divisor = if self.error().is_some() { first_item(rest) } else { rest }.trim_end();
            let start = comment.span.range().start;
            is_arithmetic(divisor).then(|| Span::new(start, start + 2 + divisor.len()))
        });
        suspects.collect()
    }
}

/// Up to a comma or a closing bracket that is outside the text's own brackets.
fn first_item(text: &str) -> &str {
    let mut depth = 0_isize;
    let is_end = |character: char| {
        depth += isize::from(character == '(') - isize::from(matches!(character, ')' | ']'));
        depth < 0 || (depth == 0 && character == ',')
    };
    text.split(is_end).next().unwrap_or(text)
}

fn is_arithmetic(text: &str) -> bool {
    let is_step = |node: Node<'_>| match node.kind() {
        Kind::Binary(op, ..) => !op.is_comparison(),
        kind => matches!(kind, Kind::Int(_) | Kind::Name(_) | Kind::Paren(_) | Kind::Unary(..)),
    };
    let file = File::parse(&format!("show ({})", text.replace("//", "/")));
    let statement = file.units().exactly_one().ok().map(|placed| placed.unit.statement());
    matches!(statement, Some(Statement::Show(root)) if root.descendants().all(is_step))
}
