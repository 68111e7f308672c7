//! One pass over a file that gathers its diagnostics, in order.
//!
//! To *word* a finding is to build its message and fixes, which costs far more than counting it. An editor lists only the
//! first 100 of a code, so each page of statements keeps a summary of its counts. Once 100 `unused` hints are worded, a
//! page whose summary says "256 `unused`" adds that to the count, and none of its statements is visited.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evaluator::defined_below;
use super::globals::Binding;
use super::imports::bad_name;
use super::inquiry::Inquiry;
use super::memo::{Evaluation, is_free_standing};
use super::memos::{MemoPage, PageSummary};
use super::model::Model;
use super::repeats::Repeats;
use super::value::Value;
use crate::semantics::allow::Codes;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix, Severity};
use crate::semantics::effort::Effort;
use crate::semantics::equal_maps::Sameness;
use crate::semantics::findings::{Cap, Findings};
use crate::semantics::halide::Report;
use crate::semantics::literal::Stop;
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Form, Kind, Name};
use crate::text::{Span, TextEdit};

/// How many names one pass may compare with misspelt ones.
const SUGGESTION_BUDGET: usize = 8_000;

#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub(crate) only_errors: bool,
    /// Findings of one code beyond so many are counted, but not worded.
    pub(crate) most_per_code: Option<usize>,
}

impl Inquiry<'_> {
    pub(crate) fn findings(&self, wanted: Wanted) -> Findings {
        let model = self.model;
        let mut pass = Pass {
            inquiry: self,
            model,
            wanted,
            diagnostics: Vec::new(),
            cap: Cap::new(wanted.most_per_code),
            complete: true,
            allowed: Codes::default(),
            tally: Vec::new(),
            suggester: AliasSuggester::new(model),
        };
        let mut of_globals = model.globals.diagnostics.iter().peekable();
        let mut bindings = model.bindings().iter().sorted_by_key(|binding| binding.item).peekable();
        let repeats = (!wanted.only_errors).then(|| self.repeats());
        let (reports, is_final) = model.program().reports(self.solver(), self.effort == Effort::Full);
        let mut reports = reports.iter().peekable();
        let mut item = 0;
        let mut visit = |pass: &mut Pass<'_>, index: usize| {
            let form = model.memos[index].form;
            pass.start(index);
            if is_free_standing(form) {
                return pass.statement(index);
            }
            let mut is_sound = true;
            while let Some((_, diagnostic)) = of_globals.next_if(|(at, _)| *at == item) {
                is_sound &= diagnostic.severity != Severity::Error;
                pass.add_cached(index, diagnostic);
            }
            while let Some(report) = reports.next_if(|report| report.item == item) {
                is_sound &= report.diagnostic.severity != Severity::Error;
                pass.report(index, report);
            }
            while let Some(binding) = bindings.next_if(|binding| binding.item == item) {
                let is_declared_here = matches!(form, Form::Import | Form::Param | Form::Input | Form::Rdom);
                // An imported map may be there only for the assumptions that it brings.
                let assumes = || {
                    binding.name.starts_with('#')
                        && binding.imported.iter().any(|own| !own.assumptions().is_empty())
                };
                let is_used = || {
                    binding.is_used
                        || assumes()
                        || model.uses_of(&binding.name).any(|(user, _)| user != index)
                };
                if pass.imported_name(index, binding) && is_sound && is_declared_here && !is_used() {
                    pass.unused(index, Name { text: &binding.name, span: binding.span });
                }
            }
            item += 1;
        };
        model.memos.pages().for_each(|(first, page)| pass.page(first, page, &mut visit));
        if let Some(repeats) = repeats {
            pass.repetitions(&repeats, Sameness::Structure);
            pass.repetitions(&repeats, Sameness::Function);
            pass.complete &= repeats.is_complete();
        }
        pass.complete &= is_final;
        pass.finish()
    }

    /// The printed value of a `show`, or why it has none.
    pub(crate) fn shown(&self, index: usize) -> Option<Result<&Value, String>> {
        let unresolved = self.model.unresolved_aliases(index).next();
        Some(match (self.value(index)?, unresolved) {
            (_, Some(name)) => Err(AliasSuggester::new(self.model).undefined(index, name).message),
            (Ok(value), _) => Ok(value),
            (Err(Stop::Mistake(diagnostic)), _) => {
                Err(self.model.missing_hash(index, diagnostic).as_ref().unwrap_or(diagnostic).message.clone())
            }
            (Err(Stop::Uses(name)), _) => {
                Err(format!("`{name}` has no value, since its definition has an error"))
            }
        })
    }
}

impl Model {
    /// Better words for an undefined `m` where `#m` is defined.
    fn missing_hash(&self, index: usize, mistake: &Diagnostic) -> Option<Diagnostic> {
        let name = self.unit(index).name_at(mistake.span).text;
        let is_bare = mistake.code == Code::UndefinedName
            && self.memos[index].uses.iter().any(|used| used.span == mistake.span);
        let alias = is_bare
            .then(|| format!("#{name}"))
            .filter(|alias| self.definition(alias).is_some_and(|(at, _)| at < index))?;
        let is_in_literal = self
            .unit(index)
            .path_to(mistake.span.start as usize)
            .iter()
            .any(|node| matches!(node.kind(), Kind::Literal(_) | Kind::Str));
        let diagnostic =
            Diagnostic::new(Code::UndefinedName, mistake.span, format!("`{name}` is not defined"));
        (!is_in_literal).then(|| suggesting(diagnostic, Some(&alias)))
    }

    /// The first use in a statement of each `#name` that has no definition above it.
    fn unresolved_aliases(&self, index: usize) -> impl Iterator<Item = Name<'_>> {
        let memo = &self.memos[index];
        let is_read = self.memos.status(index).has_unresolved_alias && memo.unit.error().is_none();
        let names = memo
            .uses
            .iter()
            .filter(move |mention| is_read && mention.is_alias)
            .map(|mention| memo.name(mention));
        names
            .filter(move |name| self.definition(name.text).is_none_or(|(at, _)| at >= index))
            .unique_by(|name| name.text)
    }
}

struct Pass<'a> {
    inquiry: &'a Inquiry<'a>,
    model: &'a Model,
    wanted: Wanted,
    diagnostics: Vec<Diagnostic>,
    cap: Cap,
    complete: bool,
    /// What the current statement silences.
    allowed: Codes,
    /// The code of each finding on the current page, unless its statement silences it.
    tally: Vec<Code>,
    suggester: AliasSuggester<'a>,
}

impl Pass<'_> {
    fn page(&mut self, first: usize, page: &MemoPage, visit: &mut impl FnMut(&mut Self, usize)) {
        self.tally.clear();
        if let Some(summary) = page.summary.get() {
            let is_unworded =
                |&(code, _): &(Code, usize)| self.model.allowed.contains(code) || self.cap.is_reached(code);
            if page.items.is_empty() && !page.has_divisions && summary.counts.iter().all(is_unworded) {
                for &(code, count) in &summary.counts {
                    self.count(code, count);
                }
            } else {
                summary.notable.iter().for_each(|position| visit(self, first + position));
            }
            return;
        }
        let was_complete = std::mem::replace(&mut self.complete, true);
        let is_notable = |&position: &usize| {
            let before = self.tally.len();
            visit(self, first + position);
            let memo = &page.slots[position].memo;
            self.tally.len() > before || !is_free_standing(memo.form) || !memo.divisions.is_empty()
        };
        let notable = (0..page.slots.len()).filter(is_notable).collect();
        if self.complete && !self.wanted.only_errors {
            let counts = self.tally.iter().sorted().dedup_with_count().map(|(count, &code)| (code, count));
            page.summary.get_or_init(|| PageSummary { notable, counts: counts.collect() });
        }
        self.complete &= was_complete;
    }

    fn start(&mut self, index: usize) {
        let (model, only_errors) = (self.model, self.wanted.only_errors);
        self.allowed = Codes::default();
        if let Some(allowances) = &model.memos[index].allowances {
            allowances.mistakes.iter().for_each(|mistake| self.add_cached(index, mistake));
            self.allowed = allowances.here;
        }
        for &comment in model.memos[index].divisions.iter().filter(|_| !only_errors) {
            self.inquiry
                .division_as_comment(index, comment)
                .inspect(|warning| self.add_cached(index, warning));
        }
    }

    /// Counts a finding, and says whether to word it.
    fn admits(&mut self, code: Code, severity: Severity) -> bool {
        if self.allowed.contains(code) || (self.wanted.only_errors && severity != Severity::Error) {
            return false;
        }
        self.tally.push(code);
        self.count(code, 1) == 1
    }

    /// Counts findings of one code, and gives how many of them to word.
    fn count(&mut self, code: Code, more: usize) -> usize {
        if self.model.allowed.contains(code) { 0 } else { self.cap.admit(code, more) }
    }

    fn add_cached(&mut self, index: usize, diagnostic: &Diagnostic) {
        if self.admits(diagnostic.code, diagnostic.severity) {
            let mut diagnostic = diagnostic.clone().shifted(self.model.file.placed(index).start());
            if diagnostic.code == Code::Simplifiable && self.model.is_spelling_asked(index) {
                diagnostic.fixes.clear();
            }
            self.push(diagnostic);
        }
    }

    fn report(&mut self, index: usize, report: &Report) {
        let model = self.model;
        if self.admits(report.diagnostic.code, report.diagnostic.severity) {
            let mut diagnostic = report.diagnostic.clone().shifted(model.file.placed(index).start());
            diagnostic.related.extend(
                report.related.iter().map(|(location, note)| (model.locate(*location), note.clone())),
            );
            diagnostic.fixes.extend(report.changes.iter().map(|change| model.fix(change)));
            self.push(diagnostic);
        }
    }

    fn push(&mut self, mut diagnostic: Diagnostic) {
        let respells =
            matches!(diagnostic.code, Code::Simplifiable | Code::DuplicateMap | Code::EquivalentMap);
        if respells && self.model.sees_structure {
            diagnostic.fixes.iter_mut().for_each(|fix| fix.keeps_meaning = false);
        }
        self.diagnostics.push(diagnostic);
    }

    fn statement(&mut self, index: usize) {
        let (model, memo, status) = (self.model, &self.model.memos[index], self.model.memos.status(index));
        if status.has_unresolved_alias {
            for name in model.unresolved_aliases(index) {
                if self.admits(Code::UndefinedName, Severity::Error) {
                    let diagnostic = self.suggester.undefined(index, name);
                    self.push(diagnostic);
                }
            }
        }
        let is_sound = self.own_findings(index);
        if status.is_redefinition && memo.unit.error().is_none() {
            self.redefinition(index);
        }
        let is_unused = memo.defines.is_some() && is_sound && !status.is_redefinition && !status.is_used;
        if is_unused && self.admits(Code::Unused, Severity::Hint) {
            self.diagnostics.extend(model.alias_name(index).map(|name| unused(model, index, name)));
        }
    }

    /// Adds what the statement's memo holds, and says whether it is free of errors.
    fn own_findings(&mut self, index: usize) -> bool {
        let (model, memo) = (self.model, &self.model.memos[index]);
        let meaning = self.inquiry.meaning(index);
        if let Some(Evaluation { value: Err(Stop::Mistake(mistake)), is_symbolic, .. }) = meaning {
            // The assumption that is broken may be the one that proves it.
            let is_excused = matches!(mistake.code, Code::AssertFailed | Code::AssertUnproved)
                && *is_symbolic
                && model.globals.has_broken_assumption;
            if !is_excused {
                self.add_cached(index, model.missing_hash(index, mistake).as_ref().unwrap_or(mistake));
            }
        }
        let is_sound = meaning.is_none_or(|meaning| meaning.value.is_ok());
        if !self.wanted.only_errors {
            let lints = self.inquiry.lints(index);
            lints
                .iter()
                .flat_map(|lints| &lints.diagnostics)
                .for_each(|finding| self.add_cached(index, finding));
            // Another request may have settled more meanwhile, but only what was read here has been reported.
            self.complete &= memo.meaning.has_settled_on(meaning) && memo.lints.has_settled_on(lints);
        }
        is_sound
    }

    /// Reports an imported name that has no value, since its users say nothing. Gives whether there is no such report.
    fn imported_name(&mut self, index: usize, binding: &Binding) -> bool {
        let imported = self.inquiry.imported_value(binding);
        self.complete &= imported.as_ref().is_some_and(|imported| imported.is_settled);
        let Some(Err(Some(reason))) = imported.map(|imported| imported.value) else { return true };
        self.add_cached(index, &bad_name(Name { text: &binding.name, span: binding.span }, &reason));
        false
    }

    fn repetitions(&mut self, repeats: &Repeats, sameness: Sameness) {
        let (count, found) = repeats.reported(self.model, sameness);
        for repetition in found.take(self.count(sameness.code(), count)) {
            if let Some(diagnostic) = self.inquiry.repetition_diagnostic(repetition) {
                self.push(diagnostic);
            }
        }
    }

    fn redefinition(&mut self, index: usize) {
        let model = self.model;
        let Some(name) =
            model.alias_name(index).filter(|_| self.admits(Code::DuplicateName, Severity::Error))
        else {
            return;
        };
        let message = format!("`{}` is already defined: give this one another name", name.text);
        let mut diagnostic = Diagnostic::new(Code::DuplicateName, model.place(index, name.span), message);
        diagnostic
            .related
            .extend(definition_of(model, name.text).map(|span| (span, "first defined here".to_owned())));
        self.push(diagnostic);
    }

    fn unused(&mut self, index: usize, name: Name<'_>) {
        if self.admits(Code::Unused, Severity::Hint) {
            self.push(unused(self.model, index, name));
        }
    }

    fn finish(mut self) -> Findings {
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        Findings {
            diagnostics: self.diagnostics,
            omitted: self.cap.omitted(),
            complete: self.complete || self.inquiry.effort == Effort::Full,
        }
    }
}

fn definition_of(model: &Model, alias: &str) -> Option<Span> {
    model.definition(alias).map(|(index, span)| model.place(index, span))
}

fn unused(model: &Model, index: usize, name: Name<'_>) -> Diagnostic {
    let edits = vec![TextEdit::delete(model.definition_removal(index, name.span))];
    // A file may be a list of maps that nothing in it uses, so nothing removes one unasked.
    let fix = Fix { title: format!("Remove `{}`", name.text), edits, keeps_meaning: false };
    Diagnostic::new(Code::Unused, model.place(index, name.span), format!("`{}` is never used", name.text))
        .with_fix(fix)
}

/// Words the use of an undefined `#name`.
struct AliasSuggester<'a> {
    model: &'a Model,
    suggestions: FxHashMap<&'a str, Option<&'a str>>,
    budget: usize,
}

impl<'a> AliasSuggester<'a> {
    fn new(model: &'a Model) -> Self {
        AliasSuggester { model, suggestions: FxHashMap::default(), budget: SUGGESTION_BUDGET }
    }

    fn undefined(&mut self, index: usize, name: Name<'a>) -> Diagnostic {
        let (model, span) = (self.model, self.model.place(index, name.span));
        if model.alias(name.text) == Some(index) {
            return Diagnostic::new(
                Code::UndefinedName,
                span,
                format!("`{}` is used in its own definition", name.text),
            );
        }
        if let Some(definition) = definition_of(model, name.text) {
            return defined_below(Name { span, ..name }).with_related(definition, "defined here");
        }
        let meant = *self.suggestions.entry(name.text).or_insert_with(|| {
            let nearest_first =
                model.aliases_before(index).rev().take(self.budget / 2).map(|(_, name)| name.text);
            self.budget -= index.min(self.budget / 2);
            let bare = name.text.get(1..).and_then(|bare| model.binding(bare)).map(|binding| &*binding.name);
            let imported = model
                .bindings()
                .iter()
                .take_while(|binding| model.unit_of_item(binding.item) < index)
                .take(500)
                .map(|binding| &*binding.name)
                .filter(|name| name.starts_with('#'));
            bare.or_else(|| closest(name.text, nearest_first.chain(imported)))
        });
        suggesting(
            Diagnostic::new(Code::UndefinedName, span, format!("`{}` is not defined", name.text)),
            meant,
        )
    }
}
