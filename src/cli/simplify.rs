//! `affine-ls simplify`.

use std::io::{self, Write};
use std::path::Path;

use clap::Args;
use itertools::Itertools;
use ropey::Rope;
use serde_json::json;

use super::files::Source;
use super::options::TextOrJson;
use super::outcome::{Outcome, Status};
use super::report::Region;
use super::terminal::{self, printable, write_json};
use crate::ide::expression::Expression;
use crate::ide::{Failure, Notation};

/// Simplify or explain an index expression of Python, C, CUDA, isl or XLA, in its own notation
#[derive(Args)]
#[command(after_help = "\
Examples:
  affine-ls simplify --from python '(x // 8) * 8 + x % 8'
  affine-ls simplify --from c --explain '(tid / 32) * 32 + (tid & 31)'

As an editor's filter, it reads the selection from standard input.")]
pub(super) struct Arguments {
    /// The notation
    #[arg(long, value_enum)]
    from: Notation,
    /// The expression; without it, standard input
    #[arg(allow_hyphen_values = true)]
    expression: Option<String>,
    /// Take every name to be at least 0
    #[arg(long, conflicts_with = "explain")]
    non_negative: bool,
    /// Say also what it is as a map, where its values lie, and whether it is injective
    #[arg(long)]
    explain: bool,
    /// How to print the answer
    #[arg(long, value_enum, default_value = "text")]
    format: TextOrJson,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let text = match &arguments.expression {
        Some(expression) => format!("{expression}\n"),
        None => Source::read(Path::new("-"))?.text,
    };
    let expression = Expression::read(arguments.from, &text).map_err(|mistake| {
        let Region { line, column, .. } = Region::of(&Rope::from_str(&text), mistake.span);
        Failure::Input(format!("{line}:{column}: {}", mistake.message))
    })?;
    if arguments.explain {
        let markdown = expression.explained();
        match arguments.format {
            TextOrJson::Text => write!(anstream::stdout(), "{}", terminal::from_markdown(&markdown))?,
            TextOrJson::Json => write_json(&json!({"markdown": markdown}), &mut io::stdout())?,
        }
        return Ok(Status::Fine);
    }
    let simpler = expression.simplified(arguments.non_negative);
    // A filter has to give back the blank space around the selection, and the selection itself if nothing is simpler.
    let answer = simpler.as_ref().map_or(text.clone(), |simpler| text.replacen(text.trim(), simpler, 1));
    let sizes = if simpler.is_some() { expression.sizes() } else { &[] };
    if matches!(arguments.format, TextOrJson::Json) {
        write_json(
            &json!({"text": answer, "simpler": simpler.is_some(), "sizes": sizes}),
            &mut io::stdout(),
        )?;
        return Ok(Status::Fine);
    }
    // Vim and Helix would put a note into the file along with the answer.
    if arguments.expression.is_none() {
        io::stdout().write_all(answer.as_bytes())?;
        return Ok(Status::Fine);
    }
    write!(io::stdout(), "{}", printable(&answer))?;
    if simpler.is_none() {
        terminal::remark("no simpler form was found");
    } else if !sizes.is_empty() {
        terminal::remark(&format!("taken to be at least 1: `{}`", sizes.iter().format("`, `")));
    }
    Ok(Status::Fine)
}
