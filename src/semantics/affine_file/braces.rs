//! Pairs the statements that open and close a block.

use std::sync::Arc;

use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::syntax::affine_file::{Form, Unit};

pub(super) struct Braces {
    /// The items that open and close each block.
    pub(super) pairs: Vec<(usize, usize)>,
    /// For each item, the one that opens the schedule which it is in.
    pub(super) schedules: Vec<Option<usize>>,
}

impl Braces {
    pub(super) fn new(units: &[Arc<Unit>], diagnostics: &mut Vec<(usize, Diagnostic)>) -> Braces {
        let mut braces = Braces { pairs: Vec::new(), schedules: Vec::with_capacity(units.len()) };
        let (mut open, mut schedule) = (Vec::new(), None);
        // A broken statement has its one diagnostic already.
        let unclosed = |item: usize| {
            let diagnostic =
                Diagnostic::new(Code::Syntax, units[item].span(), "this block is never closed: add `}`");
            units[item].error().is_none().then_some((item, diagnostic))
        };
        for (item, unit) in units.iter().enumerate() {
            // Schedules do not nest, so the next one ends any that is open.
            if let Some(earlier) = schedule.take_if(|_| unit.form() == Form::OpenSchedule) {
                diagnostics.extend(unclosed(earlier));
                open.truncate(open.partition_point(|&opener| opener < earlier));
            }
            braces.schedules.push(schedule);
            match unit.form() {
                Form::OpenSchedule | Form::OpenScope => {
                    open.push(item);
                    schedule = if unit.form() == Form::OpenSchedule { Some(item) } else { schedule };
                }
                Form::Close => match open.pop() {
                    Some(opener) => {
                        braces.pairs.push((opener, item));
                        schedule = schedule.filter(|&schedule| schedule != opener);
                    }
                    None => {
                        diagnostics.push((
                            item,
                            Diagnostic::new(Code::Syntax, unit.span(), "this `}` closes nothing: remove it"),
                        ));
                    }
                },
                _ => {}
            }
        }
        // The head of a C++ class often comes along in a paste without its end.
        diagnostics.extend(schedule.and_then(unclosed));
        braces
    }
}
