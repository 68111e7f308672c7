//! A `.affine` file that is nothing but pasted C++.
//!
//! The `.affine` grammar reads C++ declarations, and skips helpers, loops and branches. Where that leaves a warning or an
//! error, and the interpreter of C++ files can follow the whole text, the answers about funcs come from the interpreter.

use ropey::Rope;

use crate::ide::Document;
use crate::semantics::affine_file::Model;
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::syntax::affine_file::Form;

/// A longer text is no pasted generator.
const MAX_PASTED_BYTES: usize = 100_000;

pub(super) fn interpreted(
    text: &Rope,
    model: &Model,
    findings: impl FnOnce() -> Vec<Diagnostic>,
) -> Option<Document> {
    let forms = || (0..model.units().len()).map(|index| model.unit(index).form());
    let is_cpp = |form| {
        matches!(
            form,
            Form::Empty
                | Form::Define(_)
                | Form::Chain
                | Form::OpenScope
                | Form::Close
                | Form::Declare
                | Form::Foreign
        )
    };
    if text.len_bytes() > MAX_PASTED_BYTES
        || !forms().all(is_cpp)
        || !forms().any(|form| matches!(form, Form::Declare | Form::Foreign))
    {
        return None;
    }
    let is_trouble =
        |own: &Diagnostic| own.severity == Severity::Error || own.code == Code::UnsupportedDirective;
    findings().iter().any(is_trouble).then(|| follow(text))?
}

#[cfg(feature = "host")]
use crate::ide::host::read_pasted as follow;

#[cfg(not(feature = "host"))]
fn follow(_: &Rope) -> Option<Document> {
    None
}
