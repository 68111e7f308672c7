//! `affine-ls check`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use itertools::Itertools;

use super::files::{self, Source};
use super::options::Language;
use super::outcome::{Outcome, Status};
use super::report::{self, NamedText, Report, ReportFormat};
use super::terminal;
use crate::affine::counted;
use crate::ide::findings::{fix_all, safe_fix, with_levels};
use crate::ide::{Effort, Failure, FileKind, Request, Settings};
use crate::semantics::diagnostic::{Code, Severity};

/// Report the findings in .affine and .mlir files
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls check .
  affine-ls check --deny duplicate-map --format github kernels/
  affine-ls check --fix --allow unused maps.affine
  mlir-opt --canonicalize kernel.mlir | affine-ls check -")]
pub(super) struct Arguments {
    /// Files, and folders to search for files that .gitignore does not exclude
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: ReportFormat,
    /// Leave out the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = codes(), hide_possible_values = true)]
    allow: Vec<String>,
    /// Report the findings with this code as errors
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = codes(), hide_possible_values = true)]
    deny: Vec<String>,
    /// Apply the fixes that are proved to keep a file's meaning
    #[arg(long)]
    fix: bool,
    /// Read every file as this, whatever its name
    #[arg(long, value_enum)]
    language: Option<Language>,
}

fn codes() -> PossibleValuesParser {
    PossibleValuesParser::new(
        Code::ALL.iter().map(|code| PossibleValue::new(code.name()).help(code.summary())),
    )
}

/// What is left of a file once it is checked.
struct Checked {
    /// One for each finding, in the format asked for.
    entries: Vec<String>,
    severities: Vec<Severity>,
    fixable: usize,
    fixed: usize,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let (allow, deny) = (arguments.allow.clone(), arguments.deny.clone());
    let request =
        Request { settings: Arc::new(Settings { allow, deny, ..Settings::default() }), ..Request::default() };
    let report = Report::new(arguments.format);
    let found = files::find(&arguments.paths, &[FileKind::Affine, FileKind::Mlir]);
    let results = files::for_each(found, |source| check_file(&source, arguments, &report, &request))?;
    let (checked, failures): (Vec<Checked>, Vec<Failure>) = results.into_iter().partition_result();
    failures.iter().for_each(terminal::complain);

    // With `--fix -`, standard output is for the fixed text.
    let fixes_input = arguments.fix && arguments.paths.iter().any(|path| files::is_standard_input(path));
    let out: Box<dyn Write> = if fixes_input { Box::new(anstream::stderr()) } else { report.output() };
    let written = write(&checked, arguments.format, failures.is_empty(), &mut BufWriter::new(out));
    // A reader that has seen enough does not turn errors into success.
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;

    let has_errors = checked.iter().any(|file| file.severities.contains(&Severity::Error));
    Ok(if failures.is_empty() { Status::failed_if(has_errors) } else { Status::BadCall })
}

fn check_file(
    source: &Source,
    arguments: &Arguments,
    report: &Report,
    request: &Request,
) -> Result<Checked, Failure> {
    let kind = source.kind(arguments.language);
    let (mut document, mut fixed) = (source.open(kind), 0);
    if arguments.fix {
        (document, fixed) = fix_all(kind, &document, request);
        source.replace(&document.text().to_string())?;
    }
    let found = with_levels(document.diagnostics(Effort::Full, request).diagnostics, &request.settings);
    let file = || NamedText { name: &source.exact_name, text: document.text() };
    Ok(Checked {
        entries: found.iter().map(|diagnostic| report.entry(file(), diagnostic)).collect(),
        severities: found.iter().map(|diagnostic| diagnostic.severity).collect(),
        fixable: found.iter().filter_map(safe_fix).count(),
        fixed,
    })
}

fn write(checked: &[Checked], format: ReportFormat, all_read: bool, out: &mut impl Write) -> io::Result<()> {
    let mut entries = checked.iter().flat_map(|file| &file.entries);
    match format {
        ReportFormat::Sarif => report::write_sarif(entries, all_read, out)?,
        _ => entries.try_for_each(|entry| writeln!(out, "{entry}"))?,
    }
    if format == ReportFormat::Text && (all_read || !checked.is_empty()) {
        writeln!(out, "{}", summary(checked))?;
    }
    out.flush()
}

fn summary(checked: &[Checked]) -> String {
    if checked.is_empty() {
        return "Found no .affine or .mlir file to check.".into();
    }
    let counts = checked.iter().flat_map(|file| &file.severities).counts();
    let nouns = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Information, "note"),
        (Severity::Hint, "hint"),
    ];
    let found =
        nouns.iter().filter_map(|(severity, noun)| Some(counted(*counts.get(severity)?, noun))).join(", ");
    let found = if found.is_empty() { "no findings" } else { &found };
    let fixed: usize = checked.iter().map(|file| file.fixed).sum();
    let fixable: usize = checked.iter().map(|file| file.fixable).sum();
    let files = counted(checked.len(), "file");
    match (fixed, fixable) {
        (0, 0) => format!("Checked {files}: {found}."),
        (0, _) => format!("Checked {files}: {found}. `--fix` mends {fixable}."),
        _ => format!("Checked {files}: {fixed} fixed, {found} left."),
    }
}
