//! The dumps in a log of `mlir-opt --mlir-print-ir-after-all` or `--mlir-print-ir-before-all`.

use std::ops::Range;

use itertools::Itertools;

use super::file::File;
use super::pages::{Line, StatementId};
use crate::text::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DumpMoment {
    Before,
    After,
    /// After a pass that failed, so the IR need not be valid.
    AfterFailure,
    /// What `mlir-opt` prints after its last dump. It has no header and no pass.
    Output,
}

#[derive(Debug, Clone)]
pub(crate) struct Dump<'a> {
    pub(crate) moment: DumpMoment,
    /// The pass's flag, as `affine-loop-tile`, or else its name.
    pub(crate) pass: &'a str,
    /// The header's line; for the output, the place where it starts.
    pub(crate) header: Span,
    /// A module or one function, with its aliases. Diagnostics among them are statements without an op.
    pub(crate) statements: Range<StatementId>,
}

impl File {
    /// In the order of the text; none if the file is no log.
    pub(crate) fn dumps(&self) -> Vec<Dump<'_>> {
        let all = self.pages.everything();
        let markers =
            self.aliases().markers().iter().filter_map(|entry| self.pages.entry_line(*entry)).collect_vec();
        let ends = markers.iter().skip(1).map(|line| line.place).chain([all.end]);
        markers.iter().zip(ends).filter_map(|(marker, end)| dump(*marker, end)).collect()
    }
}

/// A header reads `// -----// IR Dump After CSE (cse) ('func.func' operation: @f) //----- //`.
fn dump(marker: Line<'_>, end: StatementId) -> Option<Dump<'_>> {
    let (line, statements) = (marker.text().split(['\n', '\r']).next()?, marker.place..end);
    if line.is_empty() {
        let header = Span::empty_at(marker.start() + marker.text().len());
        return Some(Dump { moment: DumpMoment::Output, pass: "", header, statements });
    }
    let (when, rest) = line.split_once("IR Dump ")?.1.split_once(' ')?;
    let title = rest.split(" //-----").next()?.split(" ('").next()?.trim_end();
    let flagged = title.strip_suffix(')').and_then(|title| title.rsplit_once(" ("));
    let (name, pass) = flagged.or_else(|| title.split_once(": ")).unwrap_or((title, title));
    let moment = match when {
        "Before" => DumpMoment::Before,
        _ if name.ends_with(" Failed") => DumpMoment::AfterFailure,
        _ => DumpMoment::After,
    };
    let pass = pass.split('{').next()?.trim_end_matches(" Failed");
    Some(Dump { moment, pass, header: Span::new(0, line.len()).shifted(marker.start()), statements })
}
