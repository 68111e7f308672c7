//! Fixtures in C++ and Python. `$0` marks the cursor.

mod features;
mod halide;
mod languages;
mod pasted;
mod unknowns;

use itertools::Itertools;

use crate::ide::{Document, Effort, FileKind, LoweringForm, Request, open};
use crate::semantics::diagnostic::Diagnostic;

/// `before` stands outside `main`, and `body` in it, where `x`, `y`, `xi`, `f` and `g` are declared.
fn cpp_with(before: &str, body: &str) -> String {
    format!(
        "#include \"Halide.h\"\nusing namespace Halide;\n{before}\nint main(int argc, char **argv) {{
        Var x(\"x\"), y(\"y\"), xi(\"xi\");\nFunc f(\"f\"), g(\"g\");\n{body}\n}}\n"
    )
}

fn cpp(body: &str) -> String {
    cpp_with("", body)
}

fn python(body: &str) -> String {
    format!("import halide as hl\nx, y, xi = hl.vars('x y xi')\nf, g = hl.funcs('f g')\n{body}\n")
}

fn document(text: &str) -> Document {
    open(if text.contains("import halide") { FileKind::Python } else { FileKind::Cpp }, text)
}

fn findings(document: &Document) -> Vec<Diagnostic> {
    document.diagnostics(Effort::Full, &Request::default()).diagnostics
}

/// Each finding's code, and the text that it is at.
fn found(text: &str) -> String {
    findings(&document(text))
        .iter()
        .map(|own| format!("{} `{}`", own.code.name(), &text[own.span.range()]))
        .join(", ")
}

fn nest(text: &str) -> String {
    let mut out = Vec::new();
    match document(text).lower(None, LoweringForm::Nest, &mut out, &Request::default()) {
        Ok(()) => String::from_utf8(out).unwrap(),
        Err(failure) => failure.to_string(),
    }
}
