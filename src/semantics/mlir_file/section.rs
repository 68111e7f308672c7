//! The findings of one section, kept for as long as its text and the aliases that it uses stay the same.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::alias_edits::{Impact, Impacts, Topics};
use super::equal_aliases::EqualAliases;
use super::findings::is_checked;
use super::{Analysis, Ir, Literal, Pace};
use crate::semantics::allow::{Allowances, Codes};
use crate::semantics::diagnostic::Diagnostic;
use crate::semantics::equal_maps::Sameness;
use crate::syntax::mlir_file::{Alias, Aliases, Body, Line, Name, OpRef, Role, StatementId, StatementKind};
use crate::text::Span;

/// In a function of this many ops, an edit checks again only the ops that it can have changed.
const LONG_FUNCTION: usize = if cfg!(test) { 8 } else { 512 };
/// A longer alias is not searched for other aliases, since that would be done again at each use.
const MAX_SEARCHED_BYTES: usize = 4096;

/// A section's findings, with the version of the aliases whose numbers they use.
#[derive(Default)]
pub(super) struct Slot(Mutex<Option<(Arc<Aliases>, Arc<Checked>)>>);

/// Spans count from the start of the section.
#[derive(Clone, Default)]
pub(super) struct Checked {
    /// Its own part of the table of aliases.
    entries: Range<usize>,
    needs: Arc<Topics>,
    pub(super) uses: Vec<AliasUse>,
    /// The literals that are written in place and equal an alias.
    pub(super) repeats: Vec<Repeat>,
    /// The `simplifiable` hints of aliases, which stand unless the alias is a layout.
    pub(super) alias_hints: Vec<(usize, Diagnostic)>,
    pub(super) directives: Vec<Directive>,
    of_text: Vec<Diagnostic>,
    is_incomplete: bool,
    of_ops: Arc<OpFindings>,
    /// Held so that the table of literals keeps them.
    _literals: Arc<[Arc<Literal>]>,
}

#[derive(Clone, Copy)]
pub(super) struct AliasUse {
    pub(super) span: Span,
    pub(super) alias: u32,
    pub(super) is_in_type: bool,
}

#[derive(Clone)]
pub(super) struct Repeat {
    pub(super) span: Span,
    pub(super) alias: usize,
    pub(super) sameness: Sameness,
}

/// An `allow` comment.
#[derive(Clone)]
pub(super) struct Directive {
    pub(super) offset: usize,
    /// Whether it has its line to itself, and so speaks of the next statement.
    pub(super) is_alone: bool,
    pub(super) here: Codes,
    pub(super) in_file: Codes,
}

#[derive(Default)]
struct OpFindings {
    diagnostics: Vec<Diagnostic>,
    is_incomplete: bool,
    /// What each use of an alias stood for; `None` if other aliases matter too.
    aliases: Option<Vec<Arc<Alias>>>,
    _literals: Vec<Arc<Literal>>,
}

impl Checked {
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
    fn carried_over(self: &Arc<Self>, impact: &Impact, first: usize) -> Arc<Checked> {
        if impact.is_settled && !impact.renumbers() {
            return self.clone();
        }
        let mut checked = Checked { entries: first..first + self.entries.len(), ..Checked::clone(self) };
        checked.is_incomplete |= !impact.is_settled;
        checked.uses.iter_mut().for_each(|one| one.alias = impact.renumbered(one.alias as usize) as u32);
        checked.repeats.iter_mut().for_each(|repeat| repeat.alias = impact.renumbered(repeat.alias));
        checked.alias_hints.iter_mut().for_each(|(alias, _)| *alias = impact.renumbered(*alias));
        Arc::new(checked)
    }
}

/// One pass over the names and literals of a section.
struct Scan<'a> {
    ir: &'a Ir,
    base: usize,
    pace: Pace<'a>,
    equal: Arc<EqualAliases>,
    checked: Checked,
    needs: Topics,
    literals: Vec<Arc<Literal>>,
    aliases: Option<Vec<Arc<Alias>>>,
}

impl Ir {
    pub(super) fn checked(&self, pages: Range<usize>, impacts: &mut Impacts, pace: Pace) -> Arc<Checked> {
        let slot = &self.slots[pages.start].0;
        let suffices = |checked: &Checked| pace.is_quick || checked.is_complete();
        let known = slot.lock().clone();
        let (old, standing) = match known {
            Some((aliases, old)) if Arc::ptr_eq(&aliases, self.file.aliases()) => match suffices(&old) {
                true => return old,
                false => (None, Some(old)),
            },
            Some((aliases, old)) => {
                let (impact, first) =
                    (impacts.since(&aliases, self, pace), self.file.pages.first_entry(pages.start));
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
            *slot.lock() = Some((self.file.aliases().clone(), checked.clone()));
        }
        checked
    }

    /// `old` is of the same text, and `is_current` says that it is also of the same aliases.
    fn check(
        &self,
        pages: Range<usize>,
        old: Option<&Arc<Checked>>,
        is_current: bool,
        pace: Pace,
    ) -> Checked {
        let all = &self.file.pages;
        let (stretch, base) =
            (StatementId::start_of(pages.start)..StatementId::start_of(pages.end), all.base(pages.start));
        let mut scan = Scan {
            ir: self,
            base,
            pace,
            equal: self.equal_aliases(pace),
            checked: Checked {
                entries: all.first_entry(pages.start)..all.first_entry(pages.end),
                ..Checked::default()
            },
            needs: Topics::default(),
            literals: Vec::new(),
            aliases: Some(Vec::new()),
        };
        all.lines(stretch.clone()).for_each(|line| scan.line(line));
        let Scan { checked, mut needs, literals, aliases, .. } = scan;
        needs.is_open_ended |= aliases.is_none();
        let stands = |old: &&Arc<Checked>| {
            (is_current || aliases.is_some() && aliases == old.of_ops.aliases)
                && (pace.is_quick || !old.of_ops.is_incomplete)
        };
        let of_ops = match old.filter(stands) {
            Some(old) => old.of_ops.clone(),
            None => Arc::new(OpFindings { aliases, ..self.op_findings(stretch, base, pace) }),
        };
        Checked { of_ops, needs: Arc::new(needs), _literals: distinct(literals).into(), ..checked }
    }

    fn op_findings(&self, stretch: Range<StatementId>, base: usize, pace: Pace) -> OpFindings {
        let (pages, mut found, mut literals) = (&self.file.pages, OpFindings::default(), Vec::new());
        let has_work = |unit: &Range<StatementId>| {
            pages.lines(unit.clone()).any(|line| is_checked(line.statement().op.kind()))
        };
        for unit in pages.units(stretch).filter(has_work) {
            let body = Body::new(&self.file, [unit]);
            let mut analysis = self.analysis(&body, pace);
            let diagnostics = if body.ops().len() < LONG_FUNCTION {
                checked_ops(&body, pace).filter_map(|op| analysis.finding(op)).collect()
            } else {
                self.findings_of_long(&mut analysis, pace)
            };
            found.diagnostics.extend(diagnostics.into_iter().map(|found| found.relative_to(base)));
            found.is_incomplete |= !analysis.prover.is_complete();
            literals.extend(analysis.used.into_values());
        }
        OpFindings { _literals: distinct(literals), ..found }
    }

    fn findings_of_long(&self, analysis: &mut Analysis, pace: Pace) -> Vec<Diagnostic> {
        let body = analysis.body;
        let seed = body.ops().next().map_or(0, |op| self.file.pages.entries_before(body.head(op).start()));
        let mut memory = self.alias_facts.sound_ops.lock();
        // An editor starts with a quick pass. Without one there will be no edit, and nothing is worth remembering.
        let recalled =
            if pace.is_quick || !memory.is_empty() { memory.recall(body, seed) } else { Vec::new() };
        drop(memory);
        let recalled = |op: OpRef| *recalled.get(op.number())?;
        let (mut sound, mut found) = (Vec::new(), Vec::new());
        // The wording must not depend on which ops without a finding were looked at.
        let mut wording = self.analysis(body, pace);
        for op in checked_ops(body, pace).filter(|&op| !recalled(op).is_some_and(|op| op.is_sound)) {
            if let Some(finding) = analysis.finding(op) {
                found.push(wording.finding(op).unwrap_or(finding));
            } else if analysis.prover.has_answered_all() {
                sound.extend(recalled(op));
            }
        }
        if !pace.cancel.is_cancelled() {
            self.alias_facts.sound_ops.lock().remember(&sound);
        }
        found
    }
}

fn checked_ops(body: &Body, pace: Pace) -> impl Iterator<Item = OpRef> {
    body.ops().filter(|&op| is_checked(body.kind(op))).take_while(move |_| !pace.cancel.is_cancelled())
}

fn distinct(mut literals: Vec<Arc<Literal>>) -> Vec<Arc<Literal>> {
    literals.sort_unstable_by_key(Arc::as_ptr);
    literals.dedup_by_key(|literal| Arc::as_ptr(literal));
    literals.shrink_to_fit();
    literals
}

impl Scan<'_> {
    fn line(&mut self, line: Line) {
        for name in line.names() {
            match name.role {
                Role::Literal => self.literal(line, name),
                Role::AliasUse => self.alias_use(line, name),
                Role::Directive => self.directive(line, name),
                _ => {}
            }
        }
    }

    fn span(&self, name: Name) -> Span {
        Span::new(0, name.text.len()).shifted(name.start - self.base)
    }

    fn literal(&mut self, line: Line, name: Name) {
        let (literal, span) = (self.ir.literal(name.text), self.span(name));
        let before = self.ir.file.pages.entries_before(line.start());
        let is_whole_alias = line.kind() == StatementKind::Alias
            && self.ir.file.aliases().get(before).is_some_and(|a| a.is_literal);
        if let Err(mistake) = &literal.value {
            self.checked.of_text.push(mistake.clone().shifted(span.start as usize));
        } else if !name.is_in_type {
            // Types are equal only if their layouts are written alike, so a layout is left as it is.
            self.simplifiable(&literal, name, is_whole_alias.then_some(before));
        }
        if !is_whole_alias {
            self.repeat(&literal, name, before);
        }
        self.literals.push(literal);
    }

    fn simplifiable(&mut self, literal: &Literal, name: Name, alias: Option<usize>) {
        if self.pace.is_quick && !literal.is_quick_to_simplify() {
            self.checked.is_incomplete = true;
        } else if let Some(hint) = literal.hint(name.text, self.pace.cancel) {
            let hint = hint.clone().shifted(name.start - self.base);
            match alias {
                Some(alias) => self.checked.alias_hints.push((alias, hint)),
                None => self.checked.of_text.push(hint),
            }
        }
    }

    fn repeat(&mut self, literal: &Literal, name: Name, before: usize) {
        if !self.equal.has_member_around(before) {
            self.needs.is_open_ended = true;
            return;
        }
        let Some(member) = self.ir.member(literal, &self.pace.solver()) else { return };
        self.needs.add_member(member);
        self.checked.is_incomplete |= !(member.is_settled() && self.equal.is_complete());
        if let Some((alias, sameness)) = self.ir.alias_equal_to(&self.equal, member, before)
            && (sameness == Sameness::Structure || !name.is_in_type)
        {
            self.ir.file.aliases().get(alias).into_iter().for_each(|alias| self.needs.add_name(&alias.name));
            self.checked.repeats.push(Repeat { span: self.span(name), alias, sameness });
        }
    }

    fn alias_use(&mut self, line: Line, name: Name) {
        self.needs.add_name(name.text);
        let (aliases, before) = (self.ir.file.aliases(), self.ir.file.pages.entries_before(name.start));
        let Some((number, alias)) = aliases.meant(name.text, before).and_then(|n| Some((n, aliases.get(n)?)))
        else {
            self.aliases = None;
            return;
        };
        if alias.value.starts_with("loc(") {
            return;
        }
        // After `#b = #a`, any use of `#b` may put `#a` in a type.
        let is_renamed = line.kind() == StatementKind::Alias
            && before
                .checked_sub(1)
                .and_then(|own| aliases.get(own))
                .is_some_and(|own| *own.value == *name.text);
        self.checked.uses.push(AliasUse {
            span: self.span(name),
            alias: number as u32,
            is_in_type: name.is_in_type || is_renamed,
        });
        let stands_alone = alias.value.len() <= MAX_SEARCHED_BYTES && !alias.value.contains(['#', '!']);
        match &mut self.aliases {
            Some(known) if number < before && stands_alone => known.push(alias.clone()),
            _ => self.aliases = None,
        }
    }

    fn directive(&mut self, line: Line, name: Name) {
        let (mut allowances, offset) = (Allowances::default(), name.start - self.base);
        allowances.read(name.text, offset);
        let before = line.text()[..name.start - line.start()].trim_end_matches([' ', '\t', '\u{FEFF}']);
        let is_alone = before.is_empty() || before.ends_with(['\n', '\r']);
        self.checked.directives.push(Directive {
            offset,
            is_alone,
            here: allowances.here,
            in_file: allowances.in_file,
        });
        self.checked.of_text.append(&mut allowances.mistakes);
    }
}
