//! What a `.mlir` file means: literals, aliases, index chains, ranges, views, and the findings about them.

mod alias_edits;
mod aliases;
mod analysis;
mod bounds;
mod chains;
mod equal_aliases;
mod findings;
mod intervals;
mod literals;
mod problem;
mod prover;
mod ranges;
mod report;
mod section;
mod signatures;
mod views;

use std::sync::Arc;

pub(crate) use analysis::{Analysis, variables};
pub(crate) use literals::Literal;
pub(crate) use problem::{Context, Numbering};
pub(crate) use report::Report;
pub(crate) use views::Element;

use self::alias_edits::Impacts;
use self::aliases::AliasFacts;
use self::literals::Literals;
use self::prover::{Proofs, Prover};
use self::section::{Checked, Slot};
use super::allow::Codes;
use super::diagnostic::{Diagnostic, Fix};
use super::equal_maps::EqualMaps;
use crate::solve::{Cancel, Solver};
use crate::syntax::mlir_file::{Body, File, Page};
use crate::text::TextEdit;

/// What all versions of a file share.
struct Shared {
    equal_maps: EqualMaps,
    literals: Literals,
    proofs: Proofs,
}

/// One version of a `.mlir` file, with what has been worked out about it.
pub(crate) struct Ir {
    pub(crate) file: File,
    shared: Arc<Shared>,
    alias_facts: Arc<AliasFacts>,
    /// One for each page. That of a section's first page holds the section's findings.
    slots: Vec<Arc<Slot>>,
}

/// How hard to try, and when to stop.
#[derive(Clone, Copy)]
pub(crate) struct Pace<'a> {
    pub(crate) is_quick: bool,
    pub(crate) cancel: &'a Cancel,
}

impl Pace<'_> {
    pub(crate) fn solver(self) -> Solver {
        let steps = if self.is_quick { Solver::QUICK_BUDGET } else { Solver::FULL_BUDGET };
        Solver::default().with_budget(steps).cancelled_by(self.cancel.clone())
    }
}

/// A section is a run of pages that no function reaches into or out of.
fn starts_section(pages: &[Arc<Page>], page: usize) -> bool {
    page == 0 || pages.get(page).is_none_or(|page| page.starts_unit)
}

impl Ir {
    pub(crate) fn new(text: &str) -> Ir {
        let file = File::new(text);
        let slots = file.pages.all().iter().map(|_| Arc::default()).collect();
        let equal_maps = EqualMaps::new(&Solver::default());
        let shared =
            Arc::new(Shared { equal_maps, literals: Literals::default(), proofs: Proofs::default() });
        Ir { file, shared, alias_facts: Arc::default(), slots }
    }

    pub(crate) fn edited(&self, edit: &TextEdit) -> Ir {
        let (file, splice) = self.file.edited(edit);
        let mut slots = self.slots.clone();
        slots.splice(splice.old, splice.new.clone().map(|_| Arc::default()));
        let (first, pages) = (splice.new.start, file.pages.all());
        if !(starts_section(self.file.pages.all(), first) && starts_section(pages, first))
            && let Some(head) = (0..first).rfind(|&page| starts_section(pages, page))
        {
            slots[head] = Arc::default();
        }
        let alias_facts = match Arc::ptr_eq(file.aliases(), self.file.aliases()) {
            true => self.alias_facts.clone(),
            false => Arc::new(self.alias_facts.successor()),
        };
        Ir { file, shared: self.shared.clone(), alias_facts, slots }
    }

    pub(crate) fn literal(&self, text: &str) -> Arc<Literal> {
        self.shared.literals.get(text)
    }

    pub(crate) fn analysis<'b, 'a>(&'b self, body: &'b Body<'a>, pace: Pace) -> Analysis<'b, 'a> {
        Analysis::new(body, &self.shared.literals, Prover::new(&self.shared.proofs, pace))
    }

    /// Each section's offset and findings.
    fn sections(&self, pace: Pace) -> Vec<(usize, Arc<Checked>)> {
        let pages = &self.file.pages;
        let ends = (1..=pages.all().len()).filter(|&page| starts_section(pages.all(), page));
        let sections = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        let sections = sections.take_while(|_| !pace.cancel.is_cancelled());
        let mut impacts = Impacts::default();
        sections
            .map(|section| (pages.base(section.start), self.checked(section, &mut impacts, pace)))
            .collect()
    }

    /// Past `most_per_code` findings of one code, the rest may be only counted.
    pub(crate) fn diagnostics(&self, pace: Pace, most_per_code: Option<usize>) -> Report {
        let sections = self.sections(pace);
        // What is only counted cannot be silenced.
        let has_directives = sections.iter().any(|(_, section)| !section.directives.is_empty());
        let mut report = Report::new(most_per_code.filter(|_| !has_directives));
        self.report_aliases(&mut report, &sections, pace);
        for run in [Checked::of_text, Checked::of_ops] {
            report.start_run();
            for (base, section) in &sections {
                for diagnostic in run(section) {
                    report.add(diagnostic.code, || Some(diagnostic.clone().shifted(*base)));
                }
            }
        }
        report.is_complete &= sections.iter().all(|(_, section)| section.is_complete());
        report.is_complete &= !pace.cancel.is_cancelled();
        report.finish();
        if has_directives {
            self.drop_allowed(&mut report.diagnostics, &sections);
        }
        report
    }

    fn drop_allowed(&self, found: &mut Vec<Diagnostic>, sections: &[(usize, Arc<Checked>)]) {
        let (pages, mut in_file, mut by_statement) = (&self.file.pages, Codes::default(), Vec::new());
        for (base, directive) in
            sections.iter().flat_map(|(base, s)| s.directives.iter().map(move |d| (base, d)))
        {
            in_file = in_file | directive.in_file;
            let holder = pages.line_at(base + directive.offset);
            let target = if directive.is_alone { holder.and_then(|line| pages.next(line)) } else { holder };
            by_statement.extend(target.map(|line| (line.place, directive.here)));
        }
        by_statement.sort_by_key(|(place, _)| *place);
        found.retain(|diagnostic| {
            let place = pages.line_at(diagnostic.span.start as usize).map(|line| line.place);
            let from = by_statement.partition_point(|(target, _)| Some(*target) < place);
            let mut here = by_statement[from..].iter().take_while(|(target, _)| Some(*target) == place);
            !in_file.contains(diagnostic.code) && !here.any(|(_, codes)| codes.contains(diagnostic.code))
        });
    }

    /// Whether an alias is part of a type, which another spelling would change.
    pub(crate) fn is_layout(&self, alias: usize, pace: Pace) -> bool {
        aliases::layouts(&self.sections(pace)).contains(&alias)
    }

    /// One change that merges every alias into the first that equals it.
    pub(crate) fn merge_all_aliases(&self, pace: Pace) -> Option<Fix> {
        self.merge_of_all(&self.sections(pace), pace)
    }
}
