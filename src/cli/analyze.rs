//! `affine-ls analyze`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use serde::Serialize;

use super::files::Source;
use super::options::TextOrJson;
use super::outcome::{Outcome, Status};
use super::terminal::{self, one_line, write_json};
use crate::affine::counted;
use crate::ide::analysis::{AccessRow, AnalysisRow, Bounds, Subject};
use crate::ide::{Effort, FileKind, Request};
use crate::semantics::diagnostic::{Code, Severity};

/// Verdicts start in one column, unless what they are about is longer than this.
const MAX_COLUMN: usize = 64;
/// Deeper loops are indented no further.
const MAX_DEPTH: usize = 24;

/// Say which loops of a .mlir file are parallel, and which accesses are in bounds
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls analyze kernel.mlir
  mlir-opt --lower-affine kernel.mlir | affine-ls analyze --format json -")]
pub(super) struct Arguments {
    /// A .mlir file
    file: PathBuf,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

#[derive(Serialize)]
struct JsonRow<'a> {
    kind: &'static str,
    line: usize,
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let source = Source::read(&arguments.file)?.expect(FileKind::Mlir, "analyze")?;
    let (document, request) = (source.open(FileKind::Mlir), Request::default());
    let rows = document.analyze(&request)?;
    let mut out = BufWriter::new(io::stdout().lock());
    match arguments.format {
        TextOrJson::Json => write_rows(&rows, &mut out)?,
        TextOrJson::Text => write_nests(&rows, &mut out)?,
    }
    out.flush()?;
    // Code that is broken or was not read has no rows, and that must not pass for a clean file.
    let found = document.diagnostics(Effort::Quick, &request).diagnostics;
    let errors = found.iter().filter(|own| own.severity == Severity::Error).count();
    if errors > 0 {
        terminal::complain(&format!("{} has {}, which `check` shows", source.name, counted(errors, "error")));
    } else if found.iter().any(|own| own.code == Code::Unread) {
        terminal::remark(&format!("part of {} could not be read, which `check` shows", source.name));
    }
    Ok(Status::failed_if(errors > 0))
}

fn write_rows(rows: &[AnalysisRow], out: &mut impl Write) -> io::Result<()> {
    let mut function = None;
    for AnalysisRow { line, subject, depth } in rows {
        function = function.filter(|_| *depth > 0);
        match subject {
            Subject::Function { name, .. } => function = Some(name.as_str()),
            Subject::Launch { .. } => {}
            Subject::Loop(_) => write_json(&JsonRow { kind: "loop", line: *line, subject, function }, out)?,
            Subject::Access(_) => {
                write_json(&JsonRow { kind: "access", line: *line, subject, function }, out)?
            }
        }
    }
    Ok(())
}

fn write_nests(rows: &[AnalysisRow], out: &mut impl Write) -> io::Result<()> {
    let is_function = |row: &AnalysisRow| matches!(row.subject, Subject::Function { .. });
    let digits = rows.last().map_or(0, |row| row.line.to_string().len());
    let mut nests =
        rows.chunk_by(|_, next| !is_function(next)).filter(|nest| !nest.iter().all(is_function)).peekable();
    if nests.peek().is_none() {
        return writeln!(out, "Found no loop and no access.");
    }
    for (number, nest) in nests.enumerate() {
        let lines = nest
            .iter()
            .map(|row| (row.line, "  ".repeat(row.depth.min(MAX_DEPTH)) + &heading(row), verdict(row)));
        let lines = lines.collect_vec();
        let widths = lines.iter().filter(|line| !line.2.is_empty()).map(|line| line.1.chars().count());
        let width = widths.filter(|&width| width <= MAX_COLUMN).max().unwrap_or(0);
        write!(out, "{}", if number > 0 { "\n" } else { "" })?;
        for (line, heading, verdict) in lines {
            writeln!(out, "{}", one_line(format!("{line:digits$}  {heading:width$}  {verdict}").trim_end()))?;
        }
    }
    Ok(())
}

fn heading(row: &AnalysisRow) -> String {
    match &row.subject {
        Subject::Function { name, .. } => format!("@{name}"),
        Subject::Launch { .. } => "gpu.launch".to_owned(),
        Subject::Loop(row) => format!("for {}", row.heading),
        Subject::Access(AccessRow { op, access: Some(access), .. }) => {
            format!("{} {access}", op.split_once('.').map_or(op.as_str(), |(_, short)| short))
        }
        Subject::Access(row) => row.op.clone(),
    }
}

fn verdict(row: &AnalysisRow) -> String {
    match &row.subject {
        Subject::Function { threads, .. } | Subject::Launch { threads } => {
            threads.clone().unwrap_or_default()
        }
        Subject::Loop(row) => match (row.parallel, row.explanation.as_deref().unwrap_or_default()) {
            (Some(true), _) => "parallel".to_owned(),
            (Some(false), why) => format!("not parallel: {why}"),
            (None, why) => format!("unknown: {why}"),
        },
        Subject::Access(row) => match &row.bounds {
            Bounds::Safe => "safe".to_owned(),
            Bounds::OutOfBounds { message } => format!("out of bounds: {message}"),
            Bounds::Conditional { condition, necessary: true } => format!("in bounds only if `{condition}`"),
            Bounds::Conditional { condition, .. } => format!("in bounds if `{condition}`"),
            Bounds::Unknown { reason } => format!("unknown: {reason}"),
        },
    }
}
