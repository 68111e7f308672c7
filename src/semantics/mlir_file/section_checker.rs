//! Checks a section, or takes over what an earlier version found there.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::alias_edits::{Impacts, Topics};
use super::analysis::Analysis;
use super::equal_aliases::LatestGroups;
use super::findings::{finding, is_checked};
use super::literals::Literal;
use super::pace::Pace;
use super::scan::Scan;
use super::section::{OpFindings, SectionFindings, SectionSlot};
use super::signatures::{KnownOp, SoundOps};
use super::source::CachedFile;
use super::verdicts::{self, Examiner, SecondWave};
use crate::semantics::diagnostic::Diagnostic;
use crate::syntax::mlir_file::{Body, OpId, OpRef, StatementId};

/// In a function of this many ops, an edit checks again only the ops that it can have changed.
const LONG_FUNCTION: usize = if cfg!(test) { 8 } else { 512 };

/// One pass over the sections of a version.
pub(super) struct SectionChecker<'a> {
    pub(super) source: CachedFile<'a>,
    pub(super) groups: &'a LatestGroups,
    pub(super) sound_ops: &'a Mutex<SoundOps>,
    pub(super) impacts: Impacts,
    pub(super) pace: Pace<'a>,
}

impl SectionChecker<'_> {
    pub(super) fn checked(&mut self, pages: Range<usize>, slot: &SectionSlot) -> Arc<SectionFindings> {
        let (slot, pace) = (&slot.0, self.pace);
        let suffices = |checked: &SectionFindings| pace.is_quick() || checked.is_complete();
        let known = slot.lock().clone();
        let (old, standing) = match known {
            Some((aliases, old)) if Arc::ptr_eq(&aliases, self.source.file.aliases()) => match suffices(&old)
            {
                true => return old,
                false => (None, Some(old)),
            },
            Some((aliases, old)) => {
                let (impact, first) = (
                    self.impacts.since(&aliases, self.source, pace),
                    self.source.file.pages.first_entry(pages.start),
                );
                let standing =
                    impact.spares(&old.entries, first, &old.needs).then(|| old.carried_over(impact, first));
                (Some(old), standing)
            }
            None => (None, None),
        };
        let checked = match standing {
            Some(standing) if suffices(&standing) => standing,
            _ => Arc::new(self.check(pages, standing.as_ref().or(old.as_ref()), standing.is_some(), pace)),
        };
        if !pace.cancel.is_cancelled() {
            *slot.lock() = Some((self.source.file.aliases().clone(), checked.clone()));
        }
        checked
    }

    /// Checks the pages anew. `old` holds earlier findings for the same text, of which those about ops may be reused.
    /// `is_current` says that no alias which they depend on has changed since.
    fn check(
        &self,
        pages: Range<usize>,
        old: Option<&Arc<SectionFindings>>,
        is_current: bool,
        pace: Pace,
    ) -> SectionFindings {
        let all = &self.source.file.pages;
        let (stretch, base) =
            (StatementId::start_of(pages.start)..StatementId::start_of(pages.end), all.base(pages.start));
        let mut scan = Scan {
            source: self.source,
            base,
            pace,
            equal: self.groups.get(self.source, pace),
            checked: SectionFindings {
                entries: all.first_entry(pages.start)..all.first_entry(pages.end),
                ..SectionFindings::default()
            },
            needs: Topics::default(),
            literals: Vec::new(),
            aliases: Some(Vec::new()),
        };
        all.lines(stretch.clone()).for_each(|line| scan.line(line));
        let Scan { checked, mut needs, literals, aliases, .. } = scan;
        needs.is_open_ended |= aliases.is_none();
        let stands = |old: &&Arc<SectionFindings>| {
            (is_current || aliases.is_some() && aliases == old.of_ops.aliases)
                && (pace.is_quick() || !old.of_ops.is_incomplete)
        };
        let of_ops = match old.filter(stands) {
            Some(old) => old.of_ops.clone(),
            None => Arc::new(OpFindings { aliases, ..self.op_findings(stretch, base, pace) }),
        };
        SectionFindings { of_ops, needs: Arc::new(needs), _literals: distinct(literals).into(), ..checked }
    }

    fn op_findings(&self, stretch: Range<StatementId>, base: usize, pace: Pace) -> OpFindings {
        let (pages, mut found, mut literals) = (&self.source.file.pages, OpFindings::default(), Vec::new());
        for unit in pages.units(stretch) {
            let has =
                |test: fn(OpId) -> bool| pages.lines(unit.clone()).any(|line| test(line.statement().op));
            let is_examined = has(verdicts::is_examined);
            if !is_examined && !has(|id| is_checked(id.kind())) {
                continue;
            }
            let body = Body::new(self.source.file, [unit]);
            let mut first = FirstWave::new(self, &body, pace);
            // A new analysis, so that the wording does not depend on which ops an edit let the first wave skip.
            let mut second = (is_examined && !pace.is_quick())
                .then(|| SecondWave::new(Examiner::new(self.source.analysis(&body, pace))));
            // Both in one go, while the op's words are at hand.
            for op in body.ops().take_while(|_| !pace.cancel.is_cancelled()) {
                first.check(op, pace);
                second.iter_mut().for_each(|second| second.check(op));
            }
            let FirstWave { analysis, found: mut diagnostics, sound, wording, .. } = first;
            if wording.is_some() && !pace.cancel.is_cancelled() {
                self.sound_ops.lock().remember(&sound);
            }
            found.is_incomplete |= is_examined && pace.is_quick() || !analysis.prover.is_complete();
            if let Some(second) = second {
                found.accesses += second.counts;
                diagnostics.extend(second.found);
                diagnostics.sort_by_key(|found| found.span);
                literals.extend(second.examiner.analysis.used.into_values());
            }
            found.diagnostics.extend(diagnostics.into_iter().map(|found| found.relative_to(base)));
            literals.extend(analysis.used.into_values());
        }
        OpFindings { _literals: distinct(literals), ..found }
    }
}

/// The findings about single ops that an editor shows at once.
struct FirstWave<'b, 'a> {
    analysis: Analysis<'b, 'a>,
    found: Vec<Diagnostic>,
    /// For a long function. A size is named after the first `memref.dim` that was looked at, so messages come from an
    /// analysis that has seen only ops with findings. They are then the same whichever ops were skipped.
    wording: Option<Analysis<'b, 'a>>,
    /// What is remembered of each op of a long function, and the ops that have now turned out to have no finding.
    recalled: Vec<Option<KnownOp>>,
    sound: Vec<KnownOp>,
}

impl<'b, 'a> FirstWave<'b, 'a> {
    fn new(checker: &SectionChecker<'a>, body: &'b Body<'a>, pace: Pace) -> Self {
        let (source, is_long) = (checker.source, body.ops().len() >= LONG_FUNCTION);
        let recall = || {
            let seed =
                body.ops().next().map_or(0, |op| source.file.pages.entries_before(body.head(op).start()));
            let mut memory = checker.sound_ops.lock();
            // An editor starts with a quick pass. Without one there will be no edit, and nothing is worth remembering.
            if pace.is_quick() || !memory.is_empty() { memory.recall(body, seed) } else { Vec::new() }
        };
        FirstWave {
            analysis: source.analysis(body, pace),
            found: Vec::new(),
            wording: is_long.then(|| source.analysis(body, pace)),
            recalled: if is_long { recall() } else { Vec::new() },
            sound: Vec::new(),
        }
    }

    fn check(&mut self, op: OpRef, pace: Pace) {
        let recalled = self.recalled.get(op.number()).copied().flatten();
        if !is_checked(self.analysis.body.kind(op)) || recalled.is_some_and(|op| op.is_sound) {
            return;
        }
        if let Some(first) = finding(&mut self.analysis, op) {
            self.found.push(self.wording.as_mut().and_then(|wording| finding(wording, op)).unwrap_or(first));
        } else if pace.is_quick() && self.analysis.prover.has_answered_all() {
            self.sound.extend(recalled);
        }
    }
}

fn distinct(mut literals: Vec<Arc<Literal>>) -> Vec<Arc<Literal>> {
    literals.sort_unstable_by_key(Arc::as_ptr);
    literals.dedup_by_key(|literal| Arc::as_ptr(literal));
    literals.shrink_to_fit();
    literals
}
