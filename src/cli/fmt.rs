//! `affine-ls fmt`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use ropey::Rope;

use super::files::{self, Source};
use super::outcome::{Outcome, Status};
use super::report::Region;
use super::terminal;
use crate::affine::counted;
use crate::ide::findings::apply;
use crate::ide::{Failure, FileKind};
use crate::syntax::affine_file;

/// Format .affine files
#[derive(Args)]
#[command(after_help = "Examples:\n  affine-ls fmt .\n  affine-ls fmt --check maps.affine")]
pub(super) struct Arguments {
    /// Files, and folders to search for files that .gitignore does not exclude
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

struct Formatted {
    name: String,
    differs: bool,
    /// The first syntax error, with its place.
    error: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let found = files::find(&arguments.paths, &[FileKind::Affine]);
    let results = files::for_each(found, |source| format_file(source, arguments.check))?;
    let (formatted, failures): (Vec<Formatted>, Vec<Failure>) = results.into_iter().partition_result();
    let errors = formatted.iter().filter_map(|file| file.error.as_ref()).collect_vec();
    failures.iter().for_each(terminal::complain);
    errors.iter().for_each(terminal::complain);

    let differing = formatted.iter().filter(|file| file.differs).collect_vec();
    if arguments.check {
        for file in &differing {
            writeln!(io::stdout(), "Would reformat {}", file.name)?;
        }
    } else if !arguments.paths.iter().any(|path| files::is_standard_input(path)) {
        writeln!(io::stdout(), "Reformatted {} of {}.", differing.len(), counted(formatted.len(), "file"))?;
    }
    let has_failed = !errors.is_empty() || (arguments.check && !differing.is_empty());
    Ok(if failures.is_empty() { Status::failed_if(has_failed) } else { Status::BadCall })
}

fn format_file(source: Source, only_check: bool) -> Result<Formatted, Failure> {
    let source = source.expect(FileKind::Affine, "fmt")?;
    let text = apply(&Rope::from_str(&source.text), &affine_file::format(&source.text));
    if !only_check {
        source.replace(&text)?;
    }
    let on_disk = if only_check { &source.text } else { &text };
    let error = affine_file::File::parse(on_disk).units().find_map(|placed| {
        let error = placed.unit.error()?;
        let Region { line, column, .. } =
            Region::of(&Rope::from_str(on_disk), error.span.shifted(placed.start()));
        Some(format!("{}:{line}:{column}: {}; the statement is left as it is", source.name, error.message))
    });
    Ok(Formatted { differs: text != source.text, name: source.name, error })
}
