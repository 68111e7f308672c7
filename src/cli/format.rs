//! `affine-ls fmt`.

use std::io::{self, Write};

use itertools::Itertools;
use ropey::Rope;

use super::arguments::Format;
use super::files::{self, Source};
use super::report::Region;
use super::{Outcome, Status, terminal};
use crate::affine::counted;
use crate::ide::findings::apply;
use crate::ide::{Failure, FileKind};
use crate::syntax::affine_file;

struct Formatted {
    name: String,
    differs: bool,
    /// The first syntax error, with its place.
    error: Option<String>,
}

pub(super) fn run(arguments: &Format) -> Outcome {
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
