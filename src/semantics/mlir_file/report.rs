//! The diagnostics of a file, as they are gathered.

use crate::semantics::diagnostic::{Code, Diagnostic};

type Counts = [usize; Code::ALL.len()];

const NONE: Counts = [0; Code::ALL.len()];

pub(crate) struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Whether full effort would find nothing more.
    pub(crate) is_complete: bool,
    most_per_code: usize,
    counts: Counts,
    counts_in_run: Counts,
}

impl Report {
    pub(super) fn new(most_per_code: Option<usize>) -> Report {
        let most_per_code = most_per_code.unwrap_or(usize::MAX);
        Report {
            diagnostics: Vec::new(),
            is_complete: true,
            most_per_code,
            counts: NONE,
            counts_in_run: NONE,
        }
    }

    /// The findings of one run come in the order of the text, so only the first of each run can be the first of all.
    pub(super) fn start_run(&mut self) {
        self.counts_in_run = NONE;
    }

    /// Counts a finding, and words it unless its run has enough of that code.
    pub(super) fn add(&mut self, code: Code, word: impl FnOnce() -> Option<Diagnostic>) {
        self.counts[code as usize] += 1;
        self.counts_in_run[code as usize] += 1;
        if self.counts_in_run[code as usize] <= self.most_per_code {
            self.diagnostics.extend(word());
        }
    }

    /// Merges the runs, and keeps the first findings of each code.
    pub(super) fn finish(&mut self) {
        self.diagnostics.sort_by_key(|diagnostic| (diagnostic.span, diagnostic.code));
        let mut kept = NONE;
        self.diagnostics.retain(|diagnostic| {
            kept[diagnostic.code as usize] += 1;
            kept[diagnostic.code as usize] <= self.most_per_code
        });
    }

    pub(crate) fn omitted(&self) -> Vec<(Code, usize)> {
        let over = Code::ALL
            .iter()
            .map(|&code| (code, self.counts[code as usize].saturating_sub(self.most_per_code)));
        over.filter(|&(_, count)| count > 0).collect()
    }
}
