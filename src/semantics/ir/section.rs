//! The findings of one section, kept for as long as its text and the aliases that it uses stay the same.

use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::aliases::AliasFacts;
use super::findings::is_checked;
use super::signatures::signatures;
use super::{Analysis, Ir, Literal, Pace};
use crate::mlir::{Alias, Body, Line, Name, OpRef, Place, Role, Shape};
use crate::semantics::allow::{Allowances, Codes};
use crate::semantics::diagnostic::Diagnostic;
use crate::semantics::equal_maps::Sameness;
use crate::text::Span;

/// In a function of this many ops, an edit checks again only the ops that it can have changed.
const LONG_FUNCTION: usize = if cfg!(test) { 8 } else { 512 };

#[derive(Default)]
pub(super) struct Slot(Mutex<Option<Arc<Checked>>>);

/// Spans count from the start of the section.
#[derive(Default)]
pub(super) struct Checked {
    /// The version of the aliases whose numbers this uses.
    aliases: Weak<AliasFacts>,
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
    literals: Vec<Arc<Literal>>,
}

#[derive(Clone, Copy)]
pub(super) struct AliasUse {
    pub(super) span: Span,
    pub(super) alias: u32,
    pub(super) is_in_type: bool,
}

pub(super) struct Repeat {
    pub(super) span: Span,
    pub(super) alias: usize,
    pub(super) sameness: Sameness,
}

/// An `allow` comment.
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
    pub(super) fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.of_text.iter().chain(&self.of_ops.diagnostics)
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.is_incomplete && !self.of_ops.is_incomplete
    }
}

/// One pass over the names and literals of a section.
struct Scan<'a> {
    ir: &'a Ir,
    base: usize,
    pace: Pace<'a>,
    checked: Checked,
    aliases: Option<Vec<Arc<Alias>>>,
}

impl Ir {
    pub(super) fn checked(&self, pages: Range<usize>, pace: Pace) -> Arc<Checked> {
        let slot = || self.slots[pages.start].0.lock();
        let old = slot().clone();
        let is_current = |old: &Checked| old.aliases.as_ptr() == Arc::as_ptr(&self.alias_facts);
        let old = match old {
            Some(old) if is_current(&old) && (pace.is_quick || old.is_complete()) => return old,
            other => other,
        };
        let (stretch, base) =
            (Place::start_of(pages.start)..Place::start_of(pages.end), self.file.pages.base(pages.start));
        let checked = Checked { aliases: Arc::downgrade(&self.alias_facts), ..Checked::default() };
        let mut scan = Scan { ir: self, base, pace, checked, aliases: Some(Vec::new()) };
        self.file.pages.lines(stretch.clone()).for_each(|line| scan.line(line));
        let Scan { mut checked, aliases, .. } = scan;
        let stands = |old: &Arc<Checked>| {
            (is_current(old) || aliases.is_some() && aliases == old.of_ops.aliases)
                && (pace.is_quick || !old.of_ops.is_incomplete)
        };
        checked.of_ops = match old.filter(stands) {
            Some(old) => old.of_ops.clone(),
            None => Arc::new(OpFindings { aliases, ..self.op_findings(stretch, base, pace) }),
        };
        checked.literals = distinct(checked.literals);
        let checked = Arc::new(checked);
        if !pace.cancel.is_cancelled() {
            *slot() = Some(checked.clone());
        }
        checked
    }

    fn op_findings(&self, stretch: Range<Place>, base: usize, pace: Pace) -> OpFindings {
        let (pages, mut found, mut literals) = (&self.file.pages, OpFindings::default(), Vec::new());
        let has_work = |unit: &Range<Place>| {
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
        let memory = || self.alias_facts.sound_ops.lock();
        let (was_sound, mut is_sound, mut found) = (memory().clone(), FxHashSet::default(), Vec::new());
        is_sound.reserve(was_sound.len());
        let seed = body.ops().next().map_or(0, |op| self.file.pages.entries_before(body.head(op).start()));
        let signatures = signatures(body, seed);
        // The wording must not depend on which ops without a finding were looked at.
        let mut wording = self.analysis(body, pace);
        for op in checked_ops(body, pace) {
            let signature = signatures[op.number()];
            if signature.is_some_and(|signature| was_sound.contains(&signature)) {
                is_sound.extend(signature);
            } else if let Some(finding) = analysis.finding(op) {
                found.push(wording.finding(op).unwrap_or(finding));
            } else if analysis.prover.has_answered_all() {
                is_sound.extend(signature);
            }
        }
        if !pace.cancel.is_cancelled() {
            *memory() = Arc::new(is_sound);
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
        let is_whole_alias =
            line.shape() == Shape::Alias && self.ir.file.aliases().get(before).is_some_and(|a| a.is_literal);
        if let Err(mistake) = &literal.value {
            self.checked.of_text.push(mistake.clone().shifted(span.start as usize));
        } else if !name.is_in_type {
            // Types are equal only if their layouts are written alike, so a layout is left as it is.
            self.simplifiable(&literal, name, is_whole_alias.then_some(before));
        }
        if !is_whole_alias {
            let (equal, is_complete) = self.ir.alias_equal_to(&literal, before, self.pace);
            self.checked.is_incomplete |= !is_complete;
            let equal = equal.filter(|&(_, sameness)| sameness == Sameness::Structure || !name.is_in_type);
            self.checked.repeats.extend(equal.map(|(alias, sameness)| Repeat { span, alias, sameness }));
        }
        self.checked.literals.push(literal);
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

    fn alias_use(&mut self, line: Line, name: Name) {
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
        let is_renamed = line.shape() == Shape::Alias
            && before
                .checked_sub(1)
                .and_then(|own| aliases.get(own))
                .is_some_and(|own| *own.value == *name.text);
        self.checked.uses.push(AliasUse {
            span: self.span(name),
            alias: number as u32,
            is_in_type: name.is_in_type || is_renamed,
        });
        match &mut self.aliases {
            Some(known) if number < before && !alias.value.contains(['#', '!']) => known.push(alias.clone()),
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
