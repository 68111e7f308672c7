//! The findings of one section, kept for as long as its text and the aliases that it uses stay the same.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::alias_edits::{Impact, Topics};
use super::literals::Literal;
use super::usage::Usage;
use super::verdicts::AccessCounts;
use crate::semantics::allow::Codes;
use crate::semantics::diagnostic::Diagnostic;
use crate::semantics::equal_maps::Sameness;
use crate::syntax::mlir_file::{Alias, Aliases};
use crate::text::Span;

/// A section's findings, with the version of the aliases whose numbers they use.
#[derive(Default)]
pub(super) struct SectionSlot(pub(super) Mutex<Option<(Arc<Aliases>, Arc<SectionFindings>)>>);

/// Spans count from the start of the section.
#[derive(Clone, Default)]
pub(super) struct SectionFindings {
    /// The numbers of the aliases and markers that the section itself holds.
    pub(super) entries: Range<usize>,
    /// An edit to other aliases leaves these findings standing.
    pub(super) needs: Arc<Topics>,
    pub(super) uses: Vec<AliasUse>,
    /// The literals that are written in place and equal an alias.
    pub(super) repeats: Vec<Repeat>,
    /// The `simplifiable` hints inside aliases. Each stands unless its alias has a more caring usage than the one given.
    pub(super) alias_hints: Vec<(usize, Usage, Diagnostic)>,
    /// The aliases that are used but not defined in their chunk. Unless the file is split, an earlier one is meant.
    pub(super) strays: Vec<Box<str>>,
    pub(super) directives: Vec<AllowComment>,
    /// The findings that need no scopes, such as a broken literal.
    pub(super) of_text: Vec<Diagnostic>,
    pub(super) is_incomplete: bool,
    pub(super) of_ops: Arc<OpFindings>,
    /// Held so that the table of literals keeps them.
    pub(super) _literals: Arc<[Arc<Literal>]>,
}

#[derive(Clone, Copy)]
pub(super) struct AliasUse {
    pub(super) span: Span,
    pub(super) alias: u32,
    pub(super) usage: Usage,
    /// Whether it is in the definition of another alias, whose usage it then shares.
    pub(super) is_in_alias: bool,
}

#[derive(Clone)]
pub(super) struct Repeat {
    pub(super) span: Span,
    pub(super) alias: usize,
    pub(super) sameness: Sameness,
    pub(super) usage: Usage,
}

/// An `allow` comment.
#[derive(Clone)]
pub(super) struct AllowComment {
    pub(super) offset: usize,
    /// Whether it has its line to itself, and so speaks of the next statement.
    pub(super) is_alone: bool,
    pub(super) here: Codes,
    pub(super) in_file: Codes,
}

#[derive(Default)]
pub(super) struct OpFindings {
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Only full effort counts them.
    pub(super) accesses: AccessCounts,
    pub(super) is_incomplete: bool,
    /// The definition behind each use of an alias, in order. While those stay the same, so do the findings. `None` if one
    /// is undefined or names further aliases.
    pub(super) aliases: Option<Vec<Arc<Alias>>>,
    pub(super) _literals: Vec<Arc<Literal>>,
}

impl SectionFindings {
    pub(super) fn of_text(&self) -> &[Diagnostic] {
        &self.of_text
    }

    pub(super) fn of_ops(&self) -> &[Diagnostic] {
        &self.of_ops.diagnostics
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.is_incomplete && !self.of_ops.is_incomplete
    }

    /// The same findings after a change to the aliases that spares them. The section now starts at entry `first`.
    pub(super) fn carried_over(self: &Arc<Self>, impact: &Impact, first: usize) -> Arc<SectionFindings> {
        if impact.is_settled && !impact.renumbers() {
            return self.clone();
        }
        let mut checked =
            SectionFindings { entries: first..first + self.entries.len(), ..SectionFindings::clone(self) };
        checked.is_incomplete |= !impact.is_settled;
        checked.uses.iter_mut().for_each(|one| one.alias = impact.renumbered(one.alias as usize) as u32);
        checked.repeats.iter_mut().for_each(|repeat| repeat.alias = impact.renumbered(repeat.alias));
        checked.alias_hints.iter_mut().for_each(|(alias, ..)| *alias = impact.renumbered(*alias));
        Arc::new(checked)
    }
}
