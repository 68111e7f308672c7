//! `affine-ls diff`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::files::{Source, is_standard_input};
use super::options::TextOrJson;
use super::outcome::{Outcome, Status};
use super::terminal::{printable, remark, write_json};
use crate::ide::{Comparison, DiffQuery, Failure, Request, Verdict, diff, diff_log};

/// Prove that MLIR functions kept their meaning, or show the element that changed
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls diff before.mlir after.mlir
  mlir-opt kernel.mlir --affine-loop-fusion | affine-ls diff kernel.mlir - --reproducer bug.mlir
  mlir-opt kernel.mlir PASSES --mlir-print-ir-before-all 2>&1 | affine-ls diff -

Exit status: 1 if a function differs, or has a verdict that --deny names.")]
pub(super) struct Arguments {
    /// A .mlir file, or alone a log of --mlir-print-ir-before-all or --mlir-print-ir-after-all
    before: PathBuf,
    /// The file that should mean the same
    after: Option<PathBuf>,
    /// Compare only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Fail on this verdict too
    #[arg(long, value_enum, value_name = "VERDICT")]
    deny: Vec<Denied>,
    /// Write a program for mlir-runner that shows the first difference
    #[arg(long, value_name = "FILE")]
    reproducer: Option<PathBuf>,
    /// How to print the verdicts
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Denied {
    Unknown,
    Rounding,
}

/// Prints rows as they come, and keeps what the end needs.
struct Report<'r> {
    arguments: &'r Arguments,
    name: &'r str,
    verdicts: Vec<Verdict>,
    reproducer: Option<String>,
}

impl Report<'_> {
    fn add(&mut self, row: &Comparison) -> io::Result<()> {
        self.verdicts.push(row.verdict);
        self.reproducer = self.reproducer.take().or_else(|| row.reproducer.clone());
        if self.arguments.format == TextOrJson::Json {
            return write_json(row, &mut io::stdout());
        }
        let place = row.line.map_or(String::new(), |line| format!("{}:{line}: ", self.name));
        let pass = row.pass.as_ref().map_or(String::new(), |pass| format!(" after {pass}"));
        let message = row.message.as_ref().map_or(String::new(), |message| {
            format!("\n  {}", message.replace(". The cause: ", "\n  the cause: "))
        });
        writeln!(
            io::stdout(),
            "{}",
            printable(&format!("{place}@{}{pass}: {}{message}", row.function, row.verdict.name()))
        )
    }

    fn finish(self) -> Outcome {
        let has = |verdict| self.verdicts.contains(&verdict);
        match (&self.arguments.reproducer, &self.reproducer) {
            (Some(path), Some(text)) => {
                fs::write(path, text)
                    .map_err(|error| Failure::Call(format!("cannot write {}: {error}", path.display())))?;
            }
            (Some(_), None) if has(Verdict::Differs) => {
                remark("no reproducer was written: it cannot make these arguments, or show this element")
            }
            (Some(_), None) => remark("no reproducer was written, since nothing was found to differ"),
            (None, _) => {}
        }
        if self.arguments.format == TextOrJson::Text && self.verdicts.len() > 1 {
            let counts = self.verdicts.iter().sorted().rev().dedup_with_count();
            remark(&counts.map(|(count, verdict)| format!("{count} {}", verdict.name())).join(", "));
        }
        let is_denied = |denied: &Denied| {
            has(if *denied == Denied::Unknown { Verdict::Unknown } else { Verdict::Rounding })
        };
        Ok(Status::failed_if(has(Verdict::Differs) || self.arguments.deny.iter().any(is_denied)))
    }
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    if arguments.after.as_deref().is_some_and(is_standard_input) && is_standard_input(&arguments.before) {
        return Err(Failure::Call("only one of the two files can be standard input".into()));
    }
    let function = arguments.function.as_ref().map(|name| name.trim_start_matches('@').to_owned());
    let (query, request) =
        (DiffQuery { function, reproducer: arguments.reproducer.is_some() }, Request::default());
    let before = Source::read(&arguments.before)?;
    let mut report = Report { arguments, name: &before.name, verdicts: Vec::new(), reproducer: None };
    let nothing = match &arguments.after {
        Some(after) => {
            diff(&before.text, &Source::read(after)?.text, &query, &request)
                .iter()
                .try_for_each(|row| report.add(row))?;
            "neither file has"
        }
        None if diff_log(&before.text, &query, &request, |row| report.add(row))? => {
            "no two dumps of the log share"
        }
        None => {
            let advice = "give a second file, or a log of `mlir-opt --mlir-print-ir-before-all`";
            return Err(Failure::Call(format!("{} holds no dumps of passes: {advice}", before.name)));
        }
    };
    if report.verdicts.is_empty() {
        let function = query.function.as_ref().map_or("with a body".to_owned(), |name| format!("`@{name}`"));
        return Err(Failure::Call(format!("nothing was compared: {nothing} a function {function}")));
    }
    report.finish()
}
