//! The commands and their options. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};

use crate::semantics::diagnostic::Code;

/// Exact answers about MLIR's affine maps and Halide's loop schedules
#[derive(Parser)]
#[command(name = "affine-ls", version, after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
}

const EXAMPLES: &str = "\
Examples:
  affine-ls check .
  affine-ls eval -e 'affine_map<(i) -> (i floordiv 4 * 4 + i mod 4)>.simplify()'
  affine-ls explain kernel.mlir:9:7
  affine-ls lower blur.affine --schedule tiled

A FILE of `-` is standard input.
Exit status: 0 fine, 1 the input has errors, 2 the call is wrong or a file cannot be read.";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run the language server, for an editor to talk to
    Serve {
        /// Talk on standard input and output, as it always does
        #[arg(long)]
        stdio: bool,
    },

    /// Report the findings in .affine and .mlir files
    #[command(after_help = "\
Examples:
  affine-ls check .
  affine-ls check --deny duplicate-map --format github kernels/
  affine-ls check --fix --allow unused maps.affine
  mlir-opt --canonicalize kernel.mlir | affine-ls check -")]
    Check(Check),

    /// Print the value of each `show`
    #[command(after_help = "\
Examples:
  affine-ls eval maps.affine
  affine-ls eval -e 'affine_map<(i, j) -> (i * 8 + j)>.on([4, 8]).inverse()'
  affine-ls eval maps.affine -e '#layout.bounds()'")]
    Eval(Eval),

    /// Print what an editor shows on hovering over a place
    #[command(after_help = "Example:\n  affine-ls explain kernel.mlir:9:7")]
    Explain(Explain),

    /// Print the loops, the lowering steps or the stores of a schedule
    #[command(after_help = "\
Examples:
  affine-ls lower blur.affine --schedule tiled
  affine-ls lower blur.affine --format stores | head")]
    Lower(Lower),

    /// Follow an index, tensor or memref of a .mlir file back to where it comes from
    #[command(after_help = "\
Examples:
  affine-ls trace kernel.mlir --line 9 --value %idx
  affine-ls trace kernel.mlir --line 12 --value %tile --until tensor.empty --no-leaves")]
    Trace(Trace),

    /// Draw a map or a stage as an SVG picture
    #[command(after_help = "\
Examples:
  affine-ls draw maps.affine --value '#layout' > layout.svg
  affine-ls draw maps.affine --value '#flat.on([32, 32])' --kind banks > banks.svg
  affine-ls draw blur.affine --value tiled.blur_y > order.svg")]
    Draw(Draw),

    /// Format .affine files
    #[command(after_help = "Examples:\n  affine-ls fmt .\n  affine-ls fmt --check maps.affine")]
    Fmt(Format),

    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  affine-ls completions fish > ~/.config/fish/completions/affine-ls.fish"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct Check {
    /// Files, and folders to search for files that .gitignore does not exclude
    #[arg(value_name = "PATH", default_value = ".")]
    pub(super) paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    pub(super) format: ReportFormat,
    /// Leave out the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = codes(), hide_possible_values = true)]
    pub(super) allow: Vec<String>,
    /// Report the findings with this code as errors
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = codes(), hide_possible_values = true)]
    pub(super) deny: Vec<String>,
    /// Apply the fixes that are proved to keep a file's meaning
    #[arg(long)]
    pub(super) fix: bool,
    /// Read every file as this, whatever its name
    #[arg(long, value_enum)]
    pub(super) language: Option<Language>,
}

fn codes() -> PossibleValuesParser {
    PossibleValuesParser::new(
        Code::ALL.iter().map(|code| PossibleValue::new(code.name()).help(code.summary())),
    )
}

#[derive(Args)]
#[command(group(ArgGroup::new("input").required(true).multiple(true).args(["file", "values"])))]
pub(super) struct Eval {
    /// A .affine file
    pub(super) file: Option<PathBuf>,
    /// Print this value instead, with the names of FILE if there is one
    #[arg(short = 'e', long = "value", value_name = "VALUE", allow_hyphen_values = true)]
    pub(super) values: Vec<String>,
    /// How to print the values
    #[arg(long, value_enum, default_value = "text")]
    pub(super) format: TextOrJson,
}

#[derive(Args)]
pub(super) struct Explain {
    /// Lines and columns count from 1
    #[arg(value_name = "FILE:LINE:COLUMN", value_parser = parse_place, allow_hyphen_values = true)]
    pub(super) place: Place,
    /// How to print the hover
    #[arg(long, value_enum, default_value = "text")]
    pub(super) format: HoverFormat,
    /// Read the file as this, whatever its name
    #[arg(long, value_enum)]
    pub(super) language: Option<Language>,
}

#[derive(Clone)]
pub(super) struct Place {
    pub(super) file: PathBuf,
    pub(super) line: usize,
    pub(super) column: usize,
}

fn parse_place(text: &str) -> Result<Place, &'static str> {
    let mut parts = text.rsplitn(3, ':');
    let mut number = || parts.next()?.parse().ok().filter(|&number| number > 0);
    match (number(), number(), parts.next()) {
        (Some(column), Some(line), Some(file)) => Ok(Place { file: file.into(), line, column }),
        _ => Err("write a file, a line and a column that count from 1, as in `kernel.mlir:9:7`"),
    }
}

#[derive(Args)]
pub(super) struct Lower {
    /// A .affine file
    pub(super) file: PathBuf,
    /// A `schedule` block; without it, the directives outside all blocks
    #[arg(long, value_name = "NAME")]
    pub(super) schedule: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value = "nest")]
    pub(super) format: LowerFormat,
}

#[derive(Args)]
pub(super) struct Trace {
    /// A .mlir file
    pub(super) file: PathBuf,
    /// A line that defines or uses the value
    #[arg(long, value_name = "N")]
    pub(super) line: usize,
    /// The value, such as %idx or %r#1
    #[arg(long)]
    pub(super) value: String,
    /// How to print the answer
    #[arg(long, value_enum, default_value = "text")]
    pub(super) format: TextOrJson,
    /// Stop at the results of this op
    #[arg(long, value_name = "OP")]
    pub(super) until: Option<String>,
    /// Leave out the values where the walk ends without meeting --until
    #[arg(long)]
    pub(super) no_leaves: bool,
    /// Follow only operands that bufferize in place
    #[arg(long)]
    pub(super) in_place_only: bool,
    /// Follow only operands that are the same buffer as the result
    #[arg(long)]
    pub(super) equivalent_only: bool,
    /// Follow the tensor operands of unknown ops
    #[arg(long)]
    pub(super) follow_unknown_ops: bool,
    /// Follow only casts, and operands of the same type
    #[arg(long)]
    pub(super) same_type_only: bool,
    /// Walk on through a value that was visited before
    #[arg(long)]
    pub(super) revisit: bool,
}

#[derive(Args)]
pub(super) struct Draw {
    /// A .affine or .mlir file
    pub(super) file: PathBuf,
    /// Any map or stage of a .affine file, or a map alias of a .mlir file
    #[arg(long)]
    pub(super) value: String,
    /// Without it: the order for a stage, the banks for a map with `xor`, and else the layout
    #[arg(long, value_enum)]
    pub(super) kind: Option<Picture>,
}

#[derive(Args)]
pub(super) struct Format {
    /// Files, and folders to search for files that .gitignore does not exclude
    #[arg(value_name = "PATH", default_value = ".")]
    pub(super) paths: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    pub(super) check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Picture {
    /// Where each point goes
    Layout,
    /// The shared-memory bank of each point
    Banks,
    /// The order in which the results are visited, if the dims are loops
    Order,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Language {
    Affine,
    Mlir,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum ReportFormat {
    /// With the source lines
    Text,
    /// One object a line
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum TextOrJson {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum HoverFormat {
    Text,
    Markdown,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum LowerFormat {
    /// The loop nest, with bounds and guards
    Nest,
    /// What each split turns into
    Steps,
    /// Every store, in order
    Stores,
}
