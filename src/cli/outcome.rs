//! How a command ends.

use crate::ide::Failure;

pub(super) type Outcome = Result<Status, Failure>;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Fine = 0,
    InputHasErrors = 1,
    BadCall = 2,
}

impl Status {
    pub(super) fn failed_if(has_errors: bool) -> Status {
        if has_errors { Status::InputHasErrors } else { Status::Fine }
    }
}
