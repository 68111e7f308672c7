//! The conditions of `specialize`, as text.

use itertools::Itertools;

use super::{Form, Operator, Value};
use crate::schedule::index::Index;

/// The parts of a condition that lie deeper are not spelled out.
const MAX_LEVELS: usize = 8;

impl Value {
    /// The condition, or else its opposite: `W >= 8` or `W < 8`. `is_operand` says that it stands next to a `&&`.
    pub(in crate::schedule) fn condition_text(&self, holds: bool, is_operand: bool) -> String {
        match (&self.0.form, &self.0.operands[..]) {
            (Form::Apply(Operator::Not), [opposite]) => opposite.condition_text(!holds, is_operand),
            (Form::Apply(operator @ (Operator::Less | Operator::AtMost | Operator::Equal)), [a, b]) => {
                // `W >= 8` is kept as `8 <= W`.
                let is_turned = a.as_int().is_some();
                let signs = match operator {
                    Operator::Less => [[">=", "<"], ["<=", ">"]],
                    Operator::AtMost => [[">", "<="], ["<", ">="]],
                    _ => [["!=", "=="]; 2],
                };
                let (left, right) = if is_turned { (b, a) } else { (a, b) };
                format!(
                    "{} {} {}",
                    left.text(MAX_LEVELS),
                    signs[usize::from(is_turned)][usize::from(holds)],
                    right.text(MAX_LEVELS)
                )
            }
            (Form::Apply(operator @ (Operator::And | Operator::Or)), [a, b])
                if self.0.nodes < 1 << MAX_LEVELS =>
            {
                let is_and = *operator == Operator::And;
                let text = [a, b].map(|part| part.condition_text(true, true)).join(if is_and {
                    " && "
                } else {
                    " || "
                });
                match (holds, is_operand && !is_and) {
                    (false, _) => format!("!({text})"),
                    (true, true) => format!("({text})"),
                    (true, false) => text,
                }
            }
            _ => format!("{}{}", if holds { "" } else { "!" }, self.text(MAX_LEVELS)),
        }
    }

    fn text(&self, levels: usize) -> String {
        let operands = || self.0.operands.iter().take(3).map(|operand| operand.text(levels - 1));
        match &self.0.form {
            Form::Int(value) => value.to_string(),
            Form::Float(value) => format!("{value:?}"),
            Form::Size(size) => Index::from_expr(size).size_text(),
            Form::Scalar(name) | Form::Var(name) => name.to_string(),
            Form::Cast if levels > 0 => operands().join(""),
            Form::Apply(operator) if levels > 0 => match operator.spelling() {
                name if name.starts_with(char::is_alphabetic) => format!("{name}({})", operands().join(", ")),
                "!" => format!("!{}", operands().join("")),
                sign => format!("({})", operands().join(&format!(" {sign} "))),
            },
            _ => "...".to_owned(),
        }
    }
}
