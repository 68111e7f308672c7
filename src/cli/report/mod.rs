//! The formats in which findings are printed.

mod sarif;
mod snippet;

use std::io::{self, Write};

use ropey::Rope;
pub(super) use sarif::write_sarif;
use serde::Serialize;

use super::arguments::ReportFormat;
use super::terminal;
use crate::semantics::diagnostic::{Diagnostic, Severity};
use crate::text::Span;

pub(super) struct Report {
    format: ReportFormat,
    has_colours: bool,
}

impl Report {
    pub(super) fn new(format: ReportFormat) -> Report {
        Report { format, has_colours: format == ReportFormat::Text && terminal::has_colours() }
    }

    pub(super) fn output(&self) -> Box<dyn Write> {
        if self.has_colours { Box::new(anstream::stdout().lock()) } else { Box::new(io::stdout().lock()) }
    }

    /// One finding, without a line end.
    pub(super) fn entry(&self, file: File, diagnostic: &Diagnostic) -> String {
        match self.format {
            ReportFormat::Text => snippet::render(file, diagnostic, self.has_colours),
            ReportFormat::Json => json(file, diagnostic),
            ReportFormat::Sarif => sarif::result(file, diagnostic).to_string(),
            ReportFormat::Github => github(file, diagnostic),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a Rope,
}

/// Lines and columns count from 1, columns in characters. The end is just after the last character.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Region {
    pub(super) line: usize,
    pub(super) column: usize,
    end_line: usize,
    end_column: usize,
}

impl Region {
    pub(super) fn of(text: &Rope, span: Span) -> Region {
        let place = |offset: u32| {
            let character = text.byte_to_char((offset as usize).min(text.len_bytes()));
            let line = text.char_to_line(character);
            (line + 1, character - text.line_to_char(line) + 1)
        };
        let ((line, column), (end_line, end_column)) = (place(span.start), place(span.end));
        Region { line, column, end_line, end_column }
    }
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    file: &'a str,
    #[serde(flatten)]
    region: Region,
    severity: &'a str,
    code: &'a str,
    message: &'a str,
    related: Vec<JsonRelated<'a>>,
    fixes: Vec<JsonFix<'a>>,
}

#[derive(Serialize)]
struct JsonRelated<'a> {
    #[serde(flatten)]
    region: Region,
    message: &'a str,
}

#[derive(Serialize)]
struct JsonFix<'a> {
    title: &'a str,
    keeps_meaning: bool,
    edits: Vec<JsonEdit<'a>>,
}

#[derive(Serialize)]
struct JsonEdit<'a> {
    #[serde(flatten)]
    region: Region,
    text: &'a str,
}

fn json(file: File, diagnostic: &Diagnostic) -> String {
    let region = |span| Region::of(file.text, span);
    let related =
        diagnostic.related.iter().map(|(span, message)| JsonRelated { region: region(*span), message });
    let fixes = diagnostic.fixes.iter().map(|fix| JsonFix {
        title: &fix.title,
        keeps_meaning: fix.keeps_meaning,
        edits: fix
            .edits
            .iter()
            .map(|edit| JsonEdit { region: region(edit.span), text: &edit.text })
            .collect(),
    });
    let finding = JsonFinding {
        file: file.name,
        region: region(diagnostic.span),
        severity: diagnostic.severity.name(),
        code: diagnostic.code.name(),
        message: &diagnostic.message,
        related: related.collect(),
        fixes: fixes.collect(),
    };
    serde_json::to_string(&finding).unwrap_or_default()
}

fn github(file: File, diagnostic: &Diagnostic) -> String {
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
