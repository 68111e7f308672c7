//! The `affine-ls` program.
//!
//! Each command is a module with a struct `Arguments`, whose doc comments are the text of `--help`, and a function
//! `run`. To add one, declare its module and give it a row in `commands!`.

mod analyze;
mod check;
mod completions;
mod diff;
mod draw;
mod eval;
mod explain;
mod files;
mod fmt;
mod lower;
mod options;
mod outcome;
mod report;
mod serve;
mod simplify;
mod terminal;
mod trace;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use outcome::{Outcome, Status};

use crate::ide::{Failure, STACK_BYTES};

macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(Subcommand)]
        enum Command {
            $($name($module::Arguments),)*
            Completions(completions::Arguments),
        }

        fn execute(command: &Command) -> Outcome {
            match command {
                $(Command::$name(arguments) => $module::run(arguments),)*
                Command::Completions(arguments) => completions::run(arguments, CommandLine::command()),
            }
        }
    };
}

// In the order of `--help`.
commands! {
    Serve => serve,
    Check => check,
    Analyze => analyze,
    Diff => diff,
    Eval => eval,
    Explain => explain,
    Simplify => simplify,
    Lower => lower,
    Trace => trace,
    Draw => draw,
    Fmt => fmt,
}

/// Exact answers about MLIR's affine maps and Halide's loop schedules
#[derive(Parser)]
#[command(name = "affine-ls", version, after_help = EXAMPLES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  affine-ls check .
  affine-ls diff before.mlir after.mlir
  affine-ls eval -e 'affine_map<(i) -> (i floordiv 4 * 4 + i mod 4)>.simplify()'
  affine-ls explain kernel.mlir:9:7
  affine-ls lower blur.affine --schedule tiled

A FILE of `-` is standard input.
Exit status: 0 fine, 1 the input has errors, 2 the call is wrong or a file cannot be read.";

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let command = CommandLine::parse().command;
    let status = stacker::grow(STACK_BYTES, || execute(&command)).unwrap_or_else(|failure| match failure {
        Failure::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => Status::Fine,
        failure => {
            terminal::complain(&failure);
            if matches!(failure, Failure::Input(_)) { Status::InputHasErrors } else { Status::BadCall }
        }
    });
    ExitCode::from(status as u8)
}
