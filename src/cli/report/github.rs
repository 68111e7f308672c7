//! A finding as an annotation for GitHub Actions.

use super::place::{NamedText, Region};
use crate::cli::terminal;
use crate::semantics::diagnostic::{Diagnostic, Severity};

pub(super) fn render(file: NamedText, diagnostic: &Diagnostic) -> String {
    let data = |text: &str| terminal::printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Information | Severity::Hint => "notice",
    };
    let Region { line, column, end_line, end_column } = Region::of(file.text, diagnostic.span);
    // GitHub refuses columns on an annotation of several lines.
    let columns =
        if line == end_line { format!(",col={column},endColumn={end_column}") } else { String::new() };
    let (name, code) = (property(file.name), diagnostic.code.name());
    // The log shows only the message, so it repeats the place.
    let message = data(&format!("{}:{line}:{column}: {}", file.name, diagnostic.message));
    format!(
        "::{level} title=affine-ls ({code}),file={name},line={line},endLine={end_line}{columns}::{message}"
    )
}
