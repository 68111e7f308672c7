//! `affine-ls lower`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::files::Source;
use super::options::HalideFlags;
use super::outcome::{Outcome, Status};
use super::terminal::printable;
use crate::ide::{FileKind, LoweringForm, Request};

/// Print the loops, the lowering steps, the stores or the costs of a schedule
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls lower blur.affine --schedule tiled
  affine-ls lower blur_generator.cpp --target host-cuda --param tile_x=16
  affine-ls lower blur.affine --format stores | head")]
pub(super) struct Arguments {
    /// A .affine file, or a C++ or Python file that uses Halide
    file: PathBuf,
    /// A `schedule` block; without it, the directives outside all blocks. In C++ or Python, a generator or an output; without it, the first
    #[arg(long, value_name = "NAME")]
    schedule: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "nest")]
    format: LowerFormat,
    #[command(flatten)]
    halide: HalideFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum LowerFormat {
    /// The loop nest, with bounds and guards
    Nest,
    /// What each split turns into
    Steps,
    /// Every store, in order
    Stores,
    /// Operations, memory and parallelism, with a row for each schedule
    Costs,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let source = Source::read(&arguments.file)?;
    let kind = Some(source.kind(None)).filter(|kind| kind.is_host()).unwrap_or(FileKind::Affine);
    let document = source.expect(kind, "lower")?.open_with(kind, &arguments.halide.settings());
    let (schedule, request) = (arguments.schedule.as_deref(), Request::default());
    let form = match arguments.format {
        LowerFormat::Nest => LoweringForm::Nest,
        LowerFormat::Steps => LoweringForm::Steps,
        LowerFormat::Stores => LoweringForm::Stores,
        LowerFormat::Costs => LoweringForm::Costs,
    };
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if form == LoweringForm::Stores {
        document.lower(schedule, form, &mut out, &request)?;
    } else {
        // A nest or a list of steps may quote the source, and so its control characters.
        let mut listing = Vec::new();
        document.lower(schedule, form, &mut listing, &request)?;
        out.write_all(printable(&String::from_utf8_lossy(&listing)).as_bytes())?;
    }
    out.flush()?;
    Ok(Status::Fine)
}
