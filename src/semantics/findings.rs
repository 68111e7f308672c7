//! The diagnostics of a whole file, and the cap on how many of one code are listed.

use super::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    /// How many findings of each code were only counted, since they are past the cap.
    pub omitted: Vec<(Code, usize)>,
    /// Whether full effort would find nothing more.
    pub complete: bool,
}

/// Counts findings by code, and lets the first of each through.
///
/// Wording a finding costs far more than counting it. With a cap of 100, a file with 5,000 unused names has 100 of them
/// worded, and `omitted` gives `(unused, 4900)`.
#[derive(Clone)]
pub(crate) struct Cap {
    most: usize,
    counts: [usize; Code::ALL.len()],
}

impl Cap {
    /// `None` lets every finding through.
    pub(crate) fn new(most_per_code: Option<usize>) -> Cap {
        Cap { most: most_per_code.unwrap_or(usize::MAX), counts: [0; Code::ALL.len()] }
    }

    /// Counts one finding, and says whether it is to be listed.
    pub(crate) fn admits(&mut self, code: Code) -> bool {
        self.admit(code, 1) == 1
    }

    /// Counts several findings of one code, and gives how many of them are to be listed.
    pub(crate) fn admit(&mut self, code: Code, count: usize) -> usize {
        let room = self.most.saturating_sub(self.counts[code as usize]);
        self.counts[code as usize] += count;
        count.min(room)
    }

    pub(crate) fn is_reached(&self, code: Code) -> bool {
        self.counts[code as usize] >= self.most
    }

    /// The codes that went past the cap, and by how many.
    pub(crate) fn omitted(&self) -> Vec<(Code, usize)> {
        let counts = Code::ALL.iter().zip(self.counts).filter(|(_, count)| *count > self.most);
        counts.map(|(code, count)| (*code, count - self.most)).collect()
    }
}
