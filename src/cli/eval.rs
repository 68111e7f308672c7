//! `affine-ls eval`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use serde::Serialize;

use super::files::Source;
use super::options::TextOrJson;
use super::outcome::{Outcome, Status};
use super::terminal::{self, one_line, write_json};
use crate::ide::{self, Document, FileKind, OutputNotation, Request, Settings, Shown};
use crate::text::Span;

/// Print the value of each `show`
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls eval maps.affine
  affine-ls eval -e 'affine_map<(i, j) -> (i * 8 + j)>.on([4, 8]).inverse()'
  affine-ls eval maps.affine -e '#layout.bounds()'
  affine-ls eval maps.affine -e '#layout' --as c")]
#[command(group(ArgGroup::new("input").required(true).multiple(true).args(["file", "values"])))]
pub(super) struct Arguments {
    /// A .affine file
    file: Option<PathBuf>,
    /// Print this value instead, with the names of FILE if there is one
    #[arg(short = 'e', long = "value", value_name = "VALUE", allow_hyphen_values = true)]
    values: Vec<String>,
    /// Print maps and sets in this notation
    #[arg(long = "as", value_enum, value_name = "NOTATION")]
    notation: Option<OutputNotation>,
    /// How to print the values
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

#[derive(Serialize)]
struct ValueRow {
    line: usize,
    #[serde(flatten)]
    answer: ValueOrError,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ValueOrError {
    Value(String),
    Error(String),
}

impl ValueRow {
    fn of(line: usize, shown: Shown, document: &Document, notation: Option<OutputNotation>) -> ValueRow {
        let printed =
            |notation| document.printed_as(shown.span.start as usize, notation, &Request::default());
        let value = notation.filter(|_| shown.value.is_ok()).and_then(printed).unwrap_or(shown.value);
        ValueRow {
            line,
            answer: value.map_or_else(ValueOrError::Error, ValueOrError::Value),
            note: shown.note,
        }
    }
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let source = arguments.file.as_ref().map(|file| Source::read(file)?.expect(FileKind::Affine, "eval"));
    let source = source.transpose()?;
    let (rows, name) = match &source {
        Some(source) if arguments.values.is_empty() => {
            // The process is about to end, which frees it faster.
            let document = std::mem::ManuallyDrop::new(source.open(FileKind::Affine));
            (rows_of(&document, arguments.notation), Some(&source.name))
        }
        _ => {
            let values = arguments.values.iter().map(|value| show(source.as_ref(), value));
            let row = |(line, (document, shown))| ValueRow::of(line, shown, &document, arguments.notation);
            ((1..).zip(values).map(row).collect(), None)
        }
    };
    let mut out = BufWriter::new(io::stdout().lock());
    for row in &rows {
        match arguments.format {
            TextOrJson::Json => write_json(row, &mut out)?,
            TextOrJson::Text => write_row(row, name, &mut out)?,
        }
    }
    out.flush()?;
    Ok(Status::failed_if(rows.iter().any(|row| matches!(row.answer, ValueOrError::Error(_)))))
}

/// Only values go to standard output.
fn write_row(row: &ValueRow, file: Option<&String>, out: &mut impl Write) -> io::Result<()> {
    let placed = |text: &str| file.map_or(text.to_owned(), |file| format!("{file}:{}: {text}", row.line));
    match &row.answer {
        ValueOrError::Value(value) => writeln!(out, "{}", one_line(value))?,
        ValueOrError::Error(error) => {
            out.flush()?;
            terminal::complain(&placed(error));
        }
    }
    if let Some(note) = &row.note {
        out.flush()?;
        terminal::remark(&placed(note));
    }
    Ok(())
}

/// The value of each `show`, and the errors of the other statements, by line.
fn rows_of(document: &Document, notation: Option<OutputNotation>) -> Vec<ValueRow> {
    let request = Request::default();
    let line = |span: Span| document.text().byte_to_line(span.start as usize) + 1;
    let shown = document.shown(&request);
    let is_reported = |span: Span| {
        let before = shown.partition_point(|one| one.span.start <= span.start);
        shown[..before].last().is_some_and(|one| one.value.is_err() && one.span.meets(span))
    };
    let errors = document.errors(&request).into_iter().filter(|error| !is_reported(error.span));
    let mut rows: Vec<_> = errors
        .map(|error| ValueRow {
            line: line(error.span),
            answer: ValueOrError::Error(error.message),
            note: None,
        })
        .collect();
    rows.extend(shown.into_iter().map(|one| ValueRow::of(line(one.span), one, document, notation)));
    rows.sort_by_key(|row| row.line);
    rows
}

/// Evaluates `show value` at the end of a file, or on its own.
pub(super) fn show(source: Option<&Source>, value: &str) -> (Document, Shown) {
    let (context, settings) = (source.map_or("", |source| &source.text), Settings::default());
    let document = ide::open(FileKind::Affine, &format!("{context}\nshow {value}"));
    let document = match source {
        Some(source) => source.linked(document, &settings),
        None => document,
    };
    let shown =
        document.shown(&Request::default()).pop().filter(|one| one.span.start as usize > context.len());
    let missing = || Shown {
        span: Span::default(),
        note: None,
        value: Err(format!("`{value}` is not a value, or the file's last statement is unfinished")),
    };
    (document, shown.unwrap_or_else(missing))
}
