//! `affine-ls completions`.

use std::io::{self, Write};

use clap::{Args, Command};

use super::outcome::{Outcome, Status};

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "Example:\n  affine-ls completions fish > ~/.config/fish/completions/affine-ls.fish")]
pub(super) struct Arguments {
    shell: clap_complete::Shell,
}

pub(super) fn run(arguments: &Arguments, mut program: Command) -> Outcome {
    // The generator panics when it writes to a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut program, "affine-ls", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Fine)
}
