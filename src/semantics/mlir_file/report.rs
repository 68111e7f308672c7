//! Gathers a file's diagnostics from several runs, each of which goes through the text in order.

use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::findings::{Cap, Findings};

pub(super) struct Gatherer {
    diagnostics: Vec<Diagnostic>,
    most_per_code: Option<usize>,
    in_all: Cap,
    in_run: Cap,
}

impl Gatherer {
    pub(super) fn new(most_per_code: Option<usize>) -> Gatherer {
        let cap = Cap::new(most_per_code);
        Gatherer { diagnostics: Vec::new(), most_per_code, in_all: cap.clone(), in_run: cap }
    }

    /// Only the first findings of each run can be the first of the file, so each run has the cap to itself.
    pub(super) fn start_run(&mut self) {
        self.in_run = Cap::new(self.most_per_code);
    }

    /// Counts a finding, and words it unless its run has enough of that code.
    pub(super) fn add(&mut self, code: Code, word: impl FnOnce() -> Option<Diagnostic>) {
        self.in_all.admits(code);
        if self.in_run.admits(code) {
            self.diagnostics.extend(word());
        }
    }

    /// Merges the runs, and keeps the first findings of each code.
    pub(super) fn finish(mut self, complete: bool) -> Findings {
        self.diagnostics.sort_by_key(|diagnostic| (diagnostic.span, diagnostic.code));
        let mut cap = Cap::new(self.most_per_code);
        self.diagnostics.retain(|diagnostic| cap.admits(diagnostic.code));
        Findings { diagnostics: self.diagnostics, omitted: self.in_all.omitted(), complete }
    }
}
