//! `affine-ls draw`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::eval::show;
use super::files::Source;
use super::options::HalideFlags;
use super::outcome::{Outcome, Status};
use crate::ide::pictures::{self, PictureKind};
use crate::ide::{Failure, FileKind, Request, Widths};

/// Draw a map or a stage as an SVG picture
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls draw maps.affine --value '#layout' > layout.svg
  affine-ls draw maps.affine --value '#flat.on([32, 32])' --kind banks --bytes 2 --vector 8 > banks.svg
  affine-ls draw blur.affine --value tiled.blur_y > order.svg")]
pub(super) struct Arguments {
    /// A .affine or .mlir file, or a C++ or Python file that uses Halide
    file: PathBuf,
    /// Any map or stage of a .affine file, a map alias of a .mlir file, or a stage in C++ or Python
    #[arg(long)]
    value: String,
    /// Without it: the order for a stage, the threads for an encoding, the banks for a map with `xor` or widths, and else the layout
    #[arg(long, value_enum)]
    kind: Option<Picture>,
    /// For banks: the size of an element [default: 4]
    #[arg(long)]
    bytes: Option<i64>,
    /// For banks: how many elements a lane moves at once [default: 1]
    #[arg(long)]
    vector: Option<i64>,
    #[command(flatten)]
    halide: HalideFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Picture {
    /// Where each point goes
    Layout,
    /// The shared-memory bank of each point, and the worst conflict if the first dim is the lane
    Banks,
    /// The order in which the results are visited, if the dims are loops
    Order,
    /// The thread and value that hold each element, if the dims are (thread, value) or (register, lane, warp)
    Threads,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let source = Source::read(&arguments.file)?;
    let (value, request) = (&arguments.value, Request::default());
    let found = match source.kind(None) {
        FileKind::Affine => {
            let (document, shown) = show(Some(&source), value);
            shown.value.map_err(Failure::Input)?;
            let found = document.map_at(shown.span.start as usize, &request);
            let why_not =
                || shown.note.or_else(|| show(Some(&source), &format!("{value}.iterationMap()")).1.note);
            if found.is_none()
                && let Some(reason) = why_not()
            {
                return Err(Failure::Input(format!("`{value}` cannot be drawn: {reason}")));
            }
            found
        }
        kind @ (FileKind::Cpp | FileKind::Python) => {
            Some(source.open_with(kind, &arguments.halide.settings()).stage_map(value)?)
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
    if arguments.bytes.or(arguments.vector).is_some() {
        if !matches!(arguments.kind, None | Some(Picture::Banks)) {
            return Err(Failure::Call("`--bytes` and `--vector` go with `--kind banks`".into()));
        }
        let widths = Widths::new(arguments.bytes.unwrap_or(4), arguments.vector.unwrap_or(1));
        map.widths = Some(widths.map_err(Failure::Call)?);
    }
    let kind = arguments.kind.map(|kind| match kind {
        Picture::Layout => PictureKind::Layout,
        Picture::Banks => PictureKind::Banks,
        Picture::Order => PictureKind::Order,
        Picture::Threads => PictureKind::Threads,
    });
    io::stdout()
        .write_all(pictures::draw(&map, kind, &request.cancel).map_err(Failure::Input)?.as_bytes())?;
    Ok(Status::Fine)
}
