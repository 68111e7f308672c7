//! `affine-ls explain`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::files::Source;
use super::options::{HalideFlags, Language};
use super::outcome::{Outcome, Status};
use super::report::Region;
use super::terminal::{self, printable, write_json};
use crate::affine::counted;
use crate::ide::{self, Failure, FileKind, Request};

/// Print what an editor shows on hovering over a place
#[derive(Args)]
#[command(after_help = "Example:\n  affine-ls explain kernel.mlir:9:7")]
pub(super) struct Arguments {
    /// Lines and columns count from 1
    #[arg(value_name = "FILE:LINE:COLUMN", value_parser = parse_place, allow_hyphen_values = true)]
    place: CursorPlace,
    /// How to print the hover
    #[arg(long, value_enum, default_value = "text")]
    format: HoverFormat,
    /// Read the file as this, whatever its name
    #[arg(long, value_enum)]
    language: Option<Language>,
    #[command(flatten)]
    halide: HalideFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum HoverFormat {
    Text,
    Markdown,
    Json,
}

#[derive(Clone)]
struct CursorPlace {
    file: PathBuf,
    line: usize,
    column: usize,
}

fn parse_place(text: &str) -> Result<CursorPlace, &'static str> {
    let mut parts = text.rsplitn(3, ':');
    let mut number = || parts.next()?.parse().ok().filter(|&number| number > 0);
    match (number(), number(), parts.next()) {
        (Some(column), Some(line), Some(file)) => Ok(CursorPlace { file: file.into(), line, column }),
        _ => Err("write a file, a line and a column that count from 1, as in `kernel.mlir:9:7`"),
    }
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let place = &arguments.place;
    let source = Source::read(&place.file)?;
    let document = source.open_with(source.kind(arguments.language), &arguments.halide.settings());
    let text = document.text();
    let line = source.line_span(text, place.line)?;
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
