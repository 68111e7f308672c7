//! `affine-ls trace`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::files::Source;
use super::options::TextOrJson;
use super::outcome::{Outcome, Status};
use super::terminal::{printable, write_json};
use crate::ide::{FileKind, Request, Settings, TraceQuery, TraversalSettings};

/// Follow an index, tensor or memref of a .mlir file back to where it comes from
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls trace kernel.mlir --line 9 --value %idx
  affine-ls trace kernel.mlir --line 12 --value %tile --until tensor.empty --no-leaves")]
pub(super) struct Arguments {
    /// A .mlir file
    file: PathBuf,
    /// A line that defines or uses the value
    #[arg(long, value_name = "N")]
    line: usize,
    /// The value, such as %idx or %r#1
    #[arg(long)]
    value: String,
    /// How to print the answer
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
    /// Stop at the results of this op
    #[arg(long, value_name = "OP")]
    until: Option<String>,
    /// Leave out the values where the walk ends without meeting --until
    #[arg(long)]
    no_leaves: bool,
    /// Follow only operands that bufferize in place
    #[arg(long)]
    in_place_only: bool,
    /// Follow only operands that are the same buffer as the result
    #[arg(long)]
    equivalent_only: bool,
    /// Follow the tensor operands of unknown ops
    #[arg(long)]
    follow_unknown_ops: bool,
    /// Follow only casts, and operands of the same type
    #[arg(long)]
    same_type_only: bool,
    /// Walk on through a value that was visited before
    #[arg(long)]
    revisit: bool,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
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
        line: source.line_span(document.text(), arguments.line)?,
        value: format!("%{}", arguments.value.trim_start_matches('%')),
        until: arguments.until.clone(),
    };
    let trace = document.trace(&query, &request)?;
    match arguments.format {
        TextOrJson::Text => writeln!(io::stdout(), "{}", printable(trace.text.trim_end()))?,
        TextOrJson::Json => write_json(&trace.source, &mut io::stdout())?,
    }
    Ok(Status::Fine)
}
