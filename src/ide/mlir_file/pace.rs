//! How hard a request tries.

use crate::ide::{Effort, Request};
use crate::semantics::mlir_file::Pace;

/// For what a user waits for at the cursor.
pub(super) fn quick(request: &Request) -> Pace<'_> {
    Pace { effort: Effort::Quick, cancel: &request.cancel }
}

pub(super) fn full(request: &Request) -> Pace<'_> {
    Pace { effort: Effort::Full, cancel: &request.cancel }
}
