//! The `affine-ls` program.

mod arguments;
mod check;
mod files;
mod format;
mod inspect;
mod report;
mod terminal;

use std::io::{self, Write};
use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};

use crate::ide::{Failure, STACK_BYTES};
use crate::server::{self, Ending};

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let command = Arguments::parse().command;
    let status = stacker::grow(STACK_BYTES, || execute(command)).unwrap_or_else(|failure| match failure {
        Failure::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => Status::Fine,
        failure => {
            terminal::complain(&failure);
            if matches!(failure, Failure::Input(_)) { Status::InputHasErrors } else { Status::BadCall }
        }
    });
    ExitCode::from(status as u8)
}

/// The exit status. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine = 0,
    InputHasErrors = 1,
    BadCall = 2,
}

impl Status {
    fn failed_if(has_errors: bool) -> Status {
        if has_errors { Status::InputHasErrors } else { Status::Fine }
    }
}

type Outcome = Result<Status, Failure>;

fn execute(command: Command) -> Outcome {
    match command {
        Command::Serve { .. } => Ok(Status::failed_if(server::serve()? == Ending::Abrupt)),
        Command::Check(arguments) => check::run(&arguments),
        Command::Eval(arguments) => inspect::eval(&arguments),
        Command::Explain(arguments) => inspect::explain(&arguments),
        Command::Lower(arguments) => inspect::lower(&arguments),
        Command::Trace(arguments) => inspect::trace(arguments),
        Command::Draw(arguments) => inspect::draw(&arguments),
        Command::Fmt(arguments) => format::run(&arguments),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe, so it does not get to see one.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "affine-ls", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Status::Fine)
        }
    }
}
