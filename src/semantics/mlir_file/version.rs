//! One version of a `.mlir` file, with what has been worked out about it.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::alias_edits::Impacts;
use super::aliases::{self, AliasReview};
use super::analysis::Analysis;
use super::equal_aliases::LatestGroups;
use super::literals::Literal;
use super::pace::Pace;
use super::report::Gatherer;
use super::section::{SectionFindings, SectionSlot};
use super::section_checker::SectionChecker;
use super::signatures::SoundOps;
use super::source::{CachedFile, Caches};
use super::unread;
use super::usage::Usage;
use super::verdicts::AccessCounts;
use crate::semantics::allow::Codes;
use crate::semantics::diagnostic::{Diagnostic, Fix};
use crate::semantics::findings::Findings;
use crate::syntax::mlir_file::{Body, File, Name, Page};
use crate::text::TextEdit;

/// What stands for as long as the definitions of the aliases do.
#[derive(Default)]
struct AliasFacts {
    redefined: OnceLock<Vec<(usize, usize)>>,
    sound_ops: Mutex<SoundOps>,
    groups: LatestGroups,
}

pub(crate) struct Ir {
    pub(crate) file: File,
    caches: Arc<Caches>,
    alias_facts: Arc<AliasFacts>,
    /// One for each page. That of a section's first page holds the section's findings.
    slots: Vec<Arc<SectionSlot>>,
}

/// A section is a run of pages that no function reaches into or out of.
fn starts_section(pages: &[Arc<Page>], page: usize) -> bool {
    page == 0 || pages.get(page).is_none_or(|page| page.starts_unit)
}

impl Ir {
    pub(crate) fn new(text: &str) -> Ir {
        let file = File::new(text);
        let slots = file.pages.all().iter().map(|_| Arc::default()).collect();
        Ir { file, caches: Arc::default(), alias_facts: Arc::default(), slots }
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
            false => {
                Arc::new(AliasFacts { groups: self.alias_facts.groups.successor(), ..AliasFacts::default() })
            }
        };
        Ir { file, caches: self.caches.clone(), alias_facts, slots }
    }

    pub(crate) fn literal(&self, text: &str) -> Arc<Literal> {
        self.source().literal(text)
    }

    pub(crate) fn source(&self) -> CachedFile<'_> {
        CachedFile { file: &self.file, caches: &self.caches }
    }

    pub(crate) fn analysis<'b, 'a>(&'b self, body: &'b Body<'a>, pace: Pace) -> Analysis<'b, 'a> {
        self.source().analysis(body, pace)
    }

    /// The aliases in the chunk around `offset` that equal a literal.
    pub(crate) fn aliases_equal_to(&self, literal: &Literal, offset: usize, pace: Pace) -> Vec<usize> {
        self.alias_facts.groups.get(self.source(), pace).aliases_equal_to(
            self.source(),
            literal,
            offset,
            pace,
        )
    }

    fn alias_review(&self, pace: Pace) -> AliasReview<'_> {
        let redefined = self.alias_facts.redefined.get_or_init(|| aliases::redefined(self.file.aliases()));
        let sections = self.sections(pace);
        AliasReview::new(self.source(), redefined, self.alias_facts.groups.get(self.source(), pace), sections)
    }

    /// Each section's offset and findings.
    fn sections(&self, pace: Pace) -> Vec<(usize, Arc<SectionFindings>)> {
        let pages = &self.file.pages;
        let ends = (1..=pages.all().len()).filter(|&page| starts_section(pages.all(), page));
        let sections = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        let sections = sections.take_while(|_| !pace.cancel.is_cancelled());
        let AliasFacts { groups, sound_ops, .. } = &*self.alias_facts;
        let mut checker =
            SectionChecker { source: self.source(), groups, sound_ops, impacts: Impacts::default(), pace };
        sections
            .map(|section| {
                (pages.base(section.start), checker.checked(section.clone(), &self.slots[section.start]))
            })
            .collect()
    }

    /// Past `most_per_code` findings of one code, the rest may be only counted.
    pub(crate) fn diagnostics(&self, pace: Pace, most_per_code: Option<usize>) -> Findings {
        let review = self.alias_review(pace);
        let sections = &review.sections;
        // What is only counted cannot be silenced.
        let has_directives = sections.iter().any(|(_, section)| !section.directives.is_empty());
        let mut report = Gatherer::new(most_per_code.filter(|_| !has_directives));
        review.report(&mut report);
        for run in [SectionFindings::of_text, SectionFindings::of_ops] {
            report.start_run();
            for (base, section) in sections {
                for diagnostic in run(section) {
                    report.add(diagnostic.code, || Some(diagnostic.clone().shifted(*base)));
                }
            }
        }
        report.start_run();
        for finding in super::triton::findings(&self.file, pace.cancel) {
            report.add(finding.code, || Some(finding));
        }
        let is_complete =
            review.equal.is_complete() && sections.iter().all(|(_, section)| section.is_complete());
        let mut report = report.finish(is_complete && !pace.cancel.is_cancelled());
        if has_directives {
            self.drop_allowed(&mut report.diagnostics, sections);
        }
        unread::keep_first(&mut report, &self.file);
        if self.file.pages.is_test() {
            // FileCheck matches the spelling, so no fix is applied unasked.
            report
                .diagnostics
                .iter_mut()
                .flat_map(|one| &mut one.fixes)
                .for_each(|fix| fix.keeps_meaning = false);
        }
        report
    }

    /// How many accesses have each verdict, if the effort is full.
    pub(crate) fn access_counts(&self, pace: Pace) -> AccessCounts {
        let mut counts = AccessCounts::default();
        self.sections(pace).iter().for_each(|(_, section)| counts += section.of_ops.accesses);
        counts
    }

    fn drop_allowed(&self, found: &mut Vec<Diagnostic>, sections: &[(usize, Arc<SectionFindings>)]) {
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

    /// Whether all that uses a literal takes it with these edits, which count from its start and keep it equal.
    pub(crate) fn can_respell(&self, literal: Name, edits: &[TextEdit], pace: Pace) -> bool {
        let own =
            self.file.pages.line_at(literal.start).map_or(Usage::Type, Usage::in_statement).for_name(literal);
        self.alias_review(pace).usage_at(literal.span(), own)
            <= self.source().usage_tolerating(literal.text, edits)
    }

    /// One change that merges every alias into the first that equals it.
    pub(crate) fn merge_all_aliases(&self, pace: Pace) -> Option<Fix> {
        self.alias_review(pace).merge_of_all()
    }
}
