//! What the comments so far say about a file: whether it is a test, how it is split, and where in a log it is.
//!
//! This is all that the reader carries from one statement to the next. Each page keeps the state that it ends in, so
//! an edit reads on only until the state is again what it was.

/// How far the reader is into a dump of `--mlir-print-ir-after-all`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum DumpProgress {
    #[default]
    Outside,
    /// Among the aliases between the header and the op.
    BeforeOp,
    /// A dump is one op, so a further module or alias in the first column starts the final output.
    AfterOp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Preamble {
    /// Whether there is a `RUN:` or `CHECK` line, so that spellings are matched as text.
    pub(crate) is_test: bool,
    /// Whether a `RUN:` line names the file itself, and not only a macro that may hide any flag.
    shows_command: bool,
    has_split_input_file: bool,
    has_split_file: bool,
    dump: DumpProgress,
}

/// What a comment does to the scope of aliases.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Divider {
    /// It starts a chunk.
    Marker,
    /// It ends no scope, but may be meant to: an alias may be defined again after it.
    Ruler,
}

/// Whether a comment is `// -----`, or the header of a dump.
pub(super) fn is_marker(comment: &str) -> bool {
    comment.strip_prefix("// -----").is_some_and(|rest| rest.trim_end().is_empty() || rest.starts_with("//"))
}

impl Preamble {
    pub(super) fn divider(self, comment: &str) -> Option<Divider> {
        let splits = if is_marker(comment) {
            comment.starts_with("// -----//") || self.has_split_input_file || !self.shows_command
        } else if comment.starts_with("//--- ") {
            self.has_split_file
        } else {
            return (comment.starts_with("// -----") || comment.starts_with("//-----"))
                .then_some(Divider::Ruler);
        };
        Some(if splits { Divider::Marker } else { Divider::Ruler })
    }

    /// `words` is a comment without its slashes and the space after them.
    pub(super) fn note_comment(&mut self, words: &str) {
        if words.starts_with("CHECK") {
            self.is_test = true;
        } else if ["RUN:", "DEFINE:", "REDEFINE:"].iter().any(|key| words.starts_with(key)) {
            self.is_test = true;
            self.shows_command |= words.contains("%s");
            self.has_split_input_file |= words.contains("split-input-file");
            self.has_split_file |= words.contains("split-file");
        }
    }

    pub(super) fn note_marker(&mut self, marker: &str) {
        let is_header = marker.starts_with("// -----//");
        self.dump = if is_header { DumpProgress::BeforeOp } else { DumpProgress::Outside };
    }

    pub(super) fn note_op(&mut self) {
        if self.dump == DumpProgress::BeforeOp {
            self.dump = DumpProgress::AfterOp;
        }
    }

    /// Whether a line is the first of the output that `mlir-opt` prints after its last dump, with no header.
    pub(super) fn starts_output(self, line: &str) -> bool {
        let is_alias = || {
            let after_name = line.trim_start_matches(|c: char| c.is_ascii_graphic());
            // A dump's own locations are defined after its op.
            line.starts_with(['#', '!']) && after_name.starts_with(" = ") && !line.starts_with("#loc")
        };
        self.dump == DumpProgress::AfterOp
            && (line.starts_with("module ") || line.starts_with("\"builtin.module\"") || is_alias())
    }
}
