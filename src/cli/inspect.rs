//! The commands that answer a question about one file.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use ropey::Rope;
use serde::Serialize;
use serde_json::json;

use super::arguments::{Draw, Eval, Explain, HoverFormat, Lower, LowerFormat, Picture, TextOrJson, Trace};
use super::files::Source;
use super::report::Region;
use super::terminal::{self, one_line, printable};
use super::{Outcome, Status};
use crate::affine::counted;
use crate::ide::pictures::{self, PictureKind};
use crate::ide::{
    self, Document, Failure, FileKind, LoweringForm, Request, Settings, Shown, TraceQuery, TraversalSettings,
};
use crate::text::Span;

#[derive(Serialize)]
struct Row {
    line: usize,
    #[serde(flatten)]
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Value(String),
    Error(String),
}

impl Row {
    fn of(line: usize, shown: Shown) -> Row {
        Row { line, answer: shown.value.map_or_else(Answer::Error, Answer::Value), note: shown.note }
    }
}

pub(super) fn eval(arguments: &Eval) -> Outcome {
    let source = arguments.file.as_ref().map(|file| Source::read(file)?.expect(FileKind::Affine, "eval"));
    let source = source.transpose()?;
    let (rows, name) = match &source {
        Some(source) if arguments.values.is_empty() => {
            // The process is about to end, which frees it faster.
            let document = std::mem::ManuallyDrop::new(source.open(FileKind::Affine));
            (rows_of(&document), Some(&source.name))
        }
        _ => {
            let context = source.as_ref().map_or("", |source| &source.text);
            let values = arguments.values.iter().map(|value| show(context, value).1);
            (values.enumerate().map(|(i, shown)| Row::of(i + 1, shown)).collect(), None)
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
    Ok(Status::failed_if(rows.iter().any(|row| matches!(row.answer, Answer::Error(_)))))
}

/// Only values go to standard output.
fn write_row(row: &Row, file: Option<&String>, out: &mut impl Write) -> io::Result<()> {
    let placed = |text: &str| file.map_or(text.to_owned(), |file| format!("{file}:{}: {text}", row.line));
    match &row.answer {
        Answer::Value(value) => writeln!(out, "{}", one_line(value))?,
        Answer::Error(error) => {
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
fn rows_of(document: &Document) -> Vec<Row> {
    let request = Request::default();
    let line = |span: Span| document.text().byte_to_line(span.start as usize) + 1;
    let shown = document.shown(&request);
    let is_reported = |span: Span| {
        let before = shown.partition_point(|one| one.span.start <= span.start);
        shown[..before].last().is_some_and(|one| one.value.is_err() && one.span.meets(span))
    };
    let errors = document.errors(&request).into_iter().filter(|error| !is_reported(error.span));
    let mut rows: Vec<_> = errors
        .map(|error| Row { line: line(error.span), answer: Answer::Error(error.message), note: None })
        .collect();
    rows.extend(shown.into_iter().map(|one| Row::of(line(one.span), one)));
    rows.sort_by_key(|row| row.line);
    rows
}

/// Evaluates `show value` at the end of `context`.
fn show(context: &str, value: &str) -> (Document, Shown) {
    let document = ide::open(FileKind::Affine, &format!("{context}\nshow {value}"));
    let shown =
        document.shown(&Request::default()).pop().filter(|one| one.span.start as usize > context.len());
    let missing = || Shown {
        span: Span::default(),
        note: None,
        value: Err(format!("`{value}` is not a value, or the file's last statement is unfinished")),
    };
    (document, shown.unwrap_or_else(missing))
}

pub(super) fn explain(arguments: &Explain) -> Outcome {
    let place = &arguments.place;
    let source = Source::read(&place.file)?;
    let document = source.open(source.kind(arguments.language));
    let text = document.text();
    let line = line_span(&source, text, place.line)?;
    let width = text.byte_slice(line.range()).len_chars();
    if place.column > width + 1 {
        let (line, name, columns) = (place.line, &source.name, counted(width, "column"));
        return Err(Failure::Call(format!("line {line} of {name} has only {columns}")));
    }
    let offset = text.char_to_byte(text.byte_to_char(line.start as usize) + place.column - 1);
    if source.kind(arguments.language) == FileKind::Affine {
        // A hover names the equal maps that are known by then, and an editor has checked the file.
        document.diagnostics(ide::Effort::Full, &Request::default());
    }
    let hover = document.hover(offset, &Request::default()).ok_or_else(|| {
        Failure::Input(format!(
            "there is nothing to explain at {}:{}:{}",
            source.name, place.line, place.column
        ))
    })?;
    let mut out = anstream::stdout();
    match arguments.format {
        HoverFormat::Text => write!(out, "{}", terminal::from_markdown(&hover.markdown))?,
        HoverFormat::Markdown => writeln!(out, "{}", printable(hover.markdown.trim_end()))?,
        HoverFormat::Json => {
            let mut object = json!(Region::of(text, hover.span));
            object["markdown"] = hover.markdown.into();
            write_json(&object, &mut io::stdout())?;
        }
    }
    Ok(Status::Fine)
}

pub(super) fn lower(arguments: &Lower) -> Outcome {
    let document = Source::read(&arguments.file)?.expect(FileKind::Affine, "lower")?.open(FileKind::Affine);
    let (schedule, request) = (arguments.schedule.as_deref(), Request::default());
    let form = match arguments.format {
        LowerFormat::Nest => LoweringForm::Nest,
        LowerFormat::Steps => LoweringForm::Steps,
        LowerFormat::Stores => LoweringForm::Stores,
    };
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if form == LoweringForm::Stores {
        document.lower(schedule, form, &mut out, &request)?;
    } else {
        // Unlike stores, these may quote the source.
        let mut listing = Vec::new();
        document.lower(schedule, form, &mut listing, &request)?;
        out.write_all(printable(&String::from_utf8_lossy(&listing)).as_bytes())?;
    }
    out.flush()?;
    Ok(Status::Fine)
}

pub(super) fn trace(arguments: Trace) -> Outcome {
    let source = Source::read(&arguments.file)?.expect(FileKind::Mlir, "trace")?;
    let document = source.open(FileKind::Mlir);
    let traversal = TraversalSettings {
        always_include_leaves: !arguments.no_leaves,
        follow_in_place_only: arguments.in_place_only,
        follow_equivalent_only: arguments.equivalent_only,
        follow_unknown_ops: arguments.follow_unknown_ops,
        follow_same_type_or_casts_only: arguments.same_type_only,
        revisit_already_visited_values: arguments.revisit,
    };
    let request =
        Request { settings: Arc::new(Settings { traversal, ..Settings::default() }), ..Request::default() };
    let query = TraceQuery {
        line: line_span(&source, document.text(), arguments.line)?,
        value: format!("%{}", arguments.value.trim_start_matches('%')),
        until: arguments.until,
    };
    let trace = document.trace(&query, &request)?;
    match arguments.format {
        TextOrJson::Text => writeln!(io::stdout(), "{}", printable(trace.text.trim_end()))?,
        TextOrJson::Json => write_json(&trace.source, &mut io::stdout())?,
    }
    Ok(Status::Fine)
}

pub(super) fn draw(arguments: &Draw) -> Outcome {
    let source = Source::read(&arguments.file)?;
    let (value, request) = (&arguments.value, Request::default());
    let found = match source.kind(None) {
        FileKind::Affine => {
            let (document, shown) = show(&source.text, value);
            shown.value.map_err(Failure::Input)?;
            let found = document.map_at(shown.span.start as usize, &request);
            let why_not =
                || shown.note.or_else(|| show(&source.text, &format!("{value}.iterationMap()")).1.note);
            if found.is_none()
                && let Some(reason) = why_not()
            {
                return Err(Failure::Input(format!("`{value}` cannot be drawn: {reason}")));
            }
            found
        }
        FileKind::Mlir => source
            .open(FileKind::Mlir)
            .maps(&request)
            .into_iter()
            .find(|map| map.name.as_ref() == Some(value)),
    };
    let mut map = found
        .ok_or_else(|| Failure::Call(format!("`{value}` is not a map or a stage of {}", source.name)))?;
    map.name = Some(value.clone());
    let kind = arguments.kind.map(|kind| match kind {
        Picture::Layout => PictureKind::Layout,
        Picture::Banks => PictureKind::Banks,
        Picture::Order => PictureKind::Order,
    });
    io::stdout()
        .write_all(pictures::draw(&map, kind, &request.cancel).map_err(Failure::Input)?.as_bytes())?;
    Ok(Status::Fine)
}

/// A line that counts from 1, without its line end.
fn line_span(source: &Source, text: &Rope, line: usize) -> Result<Span, Failure> {
    line.checked_sub(1).and_then(|line| Span::of_line(text, line)).ok_or_else(|| {
        Failure::Call(format!(
            "{} has no line {line}; its lines count from 1 to {}",
            source.name,
            text.len_lines()
        ))
    })
}

fn write_json(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}
