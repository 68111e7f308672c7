//! The formats in which findings are printed.

mod github;
mod json;
mod place;
mod sarif;
mod snippet;

use std::io::{self, Write};

use clap::ValueEnum;
pub(super) use place::{NamedText, Region};
pub(super) use sarif::write_sarif;

use super::terminal;
use crate::semantics::diagnostic::Diagnostic;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum ReportFormat {
    /// With the source lines
    Text,
    /// One object a line
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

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
    pub(super) fn entry(&self, file: NamedText, diagnostic: &Diagnostic) -> String {
        match self.format {
            ReportFormat::Text => snippet::render(file, diagnostic, self.has_colours),
            ReportFormat::Json => json::render(file, diagnostic),
            ReportFormat::Sarif => sarif::result(file, diagnostic).to_string(),
            ReportFormat::Github => github::render(file, diagnostic),
        }
    }
}
