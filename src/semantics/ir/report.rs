//! The diagnostics of a file, as they are gathered.

use crate::semantics::diagnostic::{Code, Diagnostic};

pub(crate) struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Whether full effort would find nothing more.
    pub(crate) is_complete: bool,
    most_per_code: usize,
    counts: [usize; Code::ALL.len()],
}

impl Report {
    pub(super) fn new(most_per_code: Option<usize>) -> Report {
        let most_per_code = most_per_code.unwrap_or(usize::MAX);
        Report { diagnostics: Vec::new(), is_complete: true, most_per_code, counts: [0; Code::ALL.len()] }
    }

    /// Counts a finding, and words it unless there are enough of its code.
    pub(super) fn add(&mut self, code: Code, word: impl FnOnce() -> Option<Diagnostic>) {
        let count = &mut self.counts[code as usize];
        *count += 1;
        if *count <= self.most_per_code {
            self.diagnostics.extend(word());
        }
    }

    pub(crate) fn omitted(&self) -> Vec<(Code, usize)> {
        let over = Code::ALL
            .iter()
            .map(|&code| (code, self.counts[code as usize].saturating_sub(self.most_per_code)));
        over.filter(|&(_, count)| count > 0).collect()
    }
}
