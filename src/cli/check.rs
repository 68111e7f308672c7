//! `affine-ls check`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::files::{self, Source};
use super::options::{HalideFlags, Language};
use super::outcome::{Outcome, Status};
use super::report::{self, NamedText, Report, ReportFormat};
use super::terminal;
use crate::affine::counted;
use crate::ide::analysis::AccessCounts;
use crate::ide::findings::{fix_all, safe_fix, with_levels};
use crate::ide::{Effort, Failure, FileKind, Request, Settings};
use crate::semantics::diagnostic::{Code, Severity};

/// With this many notes and hints, and fewer errors and warnings, the summary names `--min-severity`.
const MANY_MILD_FINDINGS: usize = 10;

/// Report the findings in .affine and .mlir files, and in Halide's C++ and Python
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls check .
  affine-ls check --deny duplicate-map --format github kernels/
  affine-ls check --min-severity warning test/
  affine-ls check --fix --allow unused maps.affine
  affine-ls check --halide --target host-cuda apps/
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
    /// Leave out the findings that are less severe than this
    #[arg(long, value_name = "SEVERITY", value_enum, default_value = "hint")]
    min_severity: MinSeverity,
    /// Apply the fixes that are proved to keep a file's meaning
    #[arg(long)]
    fix: bool,
    /// Read every file as this, whatever its name
    #[arg(long, value_enum)]
    language: Option<Language>,
    /// Search folders for C++ and Python files that use Halide too
    #[arg(long = "halide")]
    searches_hosts: bool,
    #[command(flatten)]
    halide: HalideFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum MinSeverity {
    Error,
    Warning,
    // Text reports say `note`, and JSON says `information`.
    #[value(alias = "information")]
    Note,
    Hint,
}

impl MinSeverity {
    fn admits(self, severity: Severity) -> bool {
        let mildest = match self {
            MinSeverity::Error => Severity::Error,
            MinSeverity::Warning => Severity::Warning,
            MinSeverity::Note => Severity::Information,
            MinSeverity::Hint => Severity::Hint,
        };
        severity <= mildest
    }
}

fn codes() -> PossibleValuesParser {
    PossibleValuesParser::new(
        Code::ALL.iter().map(|code| PossibleValue::new(code.name()).help(code.summary())),
    )
}

/// What the report needs of a checked file, so that the file itself can be freed.
struct CheckedFile {
    /// One for each finding, in the format asked for.
    entries: Vec<String>,
    severities: Vec<Severity>,
    /// Those of the findings that `--min-severity` leaves out.
    hidden: Vec<Severity>,
    fixable: usize,
    fixed: usize,
    accesses: AccessCounts,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let report = Report::new(arguments.format);
    let kinds = [FileKind::Affine, FileKind::Mlir, FileKind::Cpp, FileKind::Python];
    let found = files::find(&arguments.paths, &kinds[..if arguments.searches_hosts { 4 } else { 2 }]);
    let results = files::for_each(found, |source| check_file(&source, arguments, &report))?;
    let (checked, failures): (Vec<CheckedFile>, Vec<Failure>) = results.into_iter().partition_result();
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

fn check_file(source: &Source, arguments: &Arguments, report: &Report) -> Result<CheckedFile, Failure> {
    let kind = source.kind(arguments.language);
    let (mut document, mut fixed) = (source.open_with(kind, &arguments.halide.settings()), 0);
    let allowing = |allow: Vec<String>| {
        let settings = Settings { allow, deny: arguments.deny.clone(), ..Settings::default() };
        Request { settings: Arc::new(settings), ..Request::default() }
    };
    if arguments.fix {
        // What would not be reported is not fixed either.
        let too_mild = Code::ALL.iter().filter(|code| !arguments.min_severity.admits(code.severity()));
        let unfixed = too_mild.map(|code| code.name().into()).chain(arguments.allow.clone());
        (document, fixed) = fix_all(&document, &allowing(unfixed.collect()));
        source.replace(&document.text().to_string())?;
    }
    let request = allowing(arguments.allow.clone());
    let found = with_levels(document.diagnostics(Effort::Full, &request).diagnostics, &request.settings);
    let (found, hidden): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|diagnostic| arguments.min_severity.admits(diagnostic.severity));
    let file = || NamedText { name: &source.exact_name, text: document.text() };
    Ok(CheckedFile {
        entries: found.iter().map(|diagnostic| report.entry(file(), diagnostic)).collect(),
        severities: found.iter().map(|diagnostic| diagnostic.severity).collect(),
        hidden: hidden.iter().map(|diagnostic| diagnostic.severity).collect(),
        fixable: found.iter().filter_map(safe_fix).count(),
        fixed,
        accesses: document.access_counts(&request),
    })
}

fn write(
    checked: &[CheckedFile],
    format: ReportFormat,
    all_read: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut entries = checked.iter().flat_map(|file| &file.entries);
    match format {
        ReportFormat::Sarif => report::write_sarif(entries, all_read, out)?,
        _ => entries.try_for_each(|entry| writeln!(out, "{entry}"))?,
    }
    if format == ReportFormat::Text && (all_read || !checked.is_empty()) {
        writeln!(out, "{}", summary(checked))?;
        access_summary(checked).into_iter().try_for_each(|line| writeln!(out, "{line}"))?;
    }
    out.flush()
}

fn summary(checked: &[CheckedFile]) -> String {
    if checked.is_empty() {
        return "Found no .affine or .mlir file to check.".into();
    }
    let reported = || checked.iter().flat_map(|file| &file.severities);
    let hidden = tally(checked.iter().flat_map(|file| &file.hidden));
    let nothing = if hidden.is_some() { "nothing to report" } else { "no findings" };
    let found = tally(reported()).unwrap_or_else(|| nothing.into());
    let fixed: usize = checked.iter().map(|file| file.fixed).sum();
    let fixable: usize = checked.iter().map(|file| file.fixable).sum();
    let files = counted(checked.len(), "file");
    let summary = match (fixed, fixable) {
        (0, 0) => format!("Checked {files}: {found}."),
        (0, _) => format!("Checked {files}: {found}. `--fix` mends {fixable}."),
        _ => format!("Checked {files}: {fixed} fixed, {found} left."),
    };
    let severe = reported().filter(|severity| MinSeverity::Warning.admits(**severity)).count();
    let mild = reported().count() - severe;
    match hidden {
        Some(hidden) => format!("{summary} `--min-severity` hides {hidden}."),
        None if mild >= MANY_MILD_FINDINGS && (1..mild).contains(&severe) => {
            format!("{summary} `--min-severity warning` hides the notes and hints.")
        }
        None => summary,
    }
}

/// A file without findings may still have accesses of which nothing is proved.
fn access_summary(checked: &[CheckedFile]) -> Option<String> {
    let mut counts = AccessCounts::default();
    checked.iter().for_each(|file| counts += file.accesses);
    let AccessCounts { safe, conditional, out_of_bounds, unknown } = counts;
    let wrong = if out_of_bounds > 0 { format!(", {out_of_bounds} out of bounds") } else { String::new() };
    let advice = if conditional + unknown > 0 { " `affine-ls analyze FILE` lists them." } else { "" };
    (counts != AccessCounts::default()).then(|| {
        format!("Accesses: {safe} safe, {conditional} conditional, {unknown} undecided{wrong}.{advice}")
    })
}

/// Such as "1 error, 2 hints"; `None` if there is nothing to count.
fn tally<'a>(severities: impl Iterator<Item = &'a Severity>) -> Option<String> {
    let counts = severities.counts();
    let nouns = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Information, "note"),
        (Severity::Hint, "hint"),
    ];
    let mut parts = nouns.iter().filter_map(|(severity, noun)| Some(counted(*counts.get(severity)?, noun)));
    (!counts.is_empty()).then(|| parts.join(", "))
}
