//! A `.affine` file that is nothing but pasted C++.
//!
//! If it needs the interpreter, and that can follow all of it, it is served as a C++ file is. So it may hold several
//! generators, which the one pipeline of a `.affine` file could not.

use ropey::Rope;

use crate::ide::Document;
use crate::ide::host::read_pasted;
use crate::semantics::affine_file::Model;
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::semantics::halide::MAX_PASTED_BYTES;
use crate::syntax::affine_file::Form;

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
    (model.program().is_interpreted || findings().iter().any(is_trouble)).then(|| read_pasted(text))?
}
