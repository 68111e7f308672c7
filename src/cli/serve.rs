//! `affine-ls serve`.

use clap::Args;

use super::outcome::{Outcome, Status};
use crate::server::{self, Ending};

/// Run the language server, for an editor to talk to
#[derive(Args)]
pub(super) struct Arguments {
    /// Talk on standard input and output, as it always does
    #[arg(long)]
    stdio: bool,
}

pub(super) fn run(_: &Arguments) -> Outcome {
    Ok(Status::failed_if(server::serve()? == Ending::Abrupt))
}
