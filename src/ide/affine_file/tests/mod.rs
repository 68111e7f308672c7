//! Fixtures in the language itself. `$0` marks the cursor.

mod actions;
mod diagnostics;
mod edits;
mod features;
mod imports;
mod rewrites;
mod typing;
mod values;

use crate::ide::{Document, Effort, FileKind, Request, open};
use crate::semantics::diagnostic::Diagnostic;
use crate::text::Span;

/// Lines lose their indentation, so that a fixture can follow the code's.
fn unindented(fixture: &str) -> String {
    fixture.trim_start_matches('\n').lines().map(|line| format!("{}\n", line.trim_start())).collect()
}

fn document(fixture: &str) -> Document {
    open(FileKind::Affine, &unindented(fixture))
}

fn with_cursor(fixture: &str) -> (Document, usize) {
    let text = unindented(fixture);
    (open(FileKind::Affine, &text.replace("$0", "")), text.find("$0").unwrap())
}

fn findings(document: &Document) -> Vec<Diagnostic> {
    document.diagnostics(Effort::Full, &Request::default()).diagnostics
}

fn text_at(document: &Document, span: Span) -> String {
    document.text().byte_slice(span.range()).to_string()
}
