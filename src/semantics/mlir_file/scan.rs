//! One pass over the names and literals of a section.

use std::cell::LazyCell;
use std::sync::Arc;

use super::alias_edits::Topics;
use super::equal_aliases::EqualAliases;
use super::literals::Literal;
use super::pace::Pace;
use super::section::{AliasUse, AllowComment, Repeat, SectionFindings};
use super::source::CachedFile;
use super::unread;
use super::usage::Usage;
use crate::semantics::allow::Allowances;
use crate::semantics::diagnostic::Code;
use crate::semantics::equal_maps::Sameness;
use crate::syntax::mlir_file::{Alias, Line, Name, Role, StatementKind};
use crate::text::Span;

/// A longer alias is not searched for other aliases, since that would be done again at each use.
const MAX_SEARCHED_BYTES: usize = 4096;
const MAX_UNREAD_IN_A_ROW: usize = 16;

pub(super) struct Scan<'a> {
    pub(super) source: CachedFile<'a>,
    pub(super) base: usize,
    pub(super) pace: Pace<'a>,
    pub(super) equal: Arc<EqualAliases>,
    pub(super) checked: SectionFindings,
    pub(super) needs: Topics,
    pub(super) literals: Vec<Arc<Literal>>,
    pub(super) aliases: Option<Vec<Arc<Alias>>>,
}

impl Scan<'_> {
    pub(super) fn line(&mut self, line: Line) {
        let usage = LazyCell::new(|| Usage::in_statement(line));
        for name in line.names() {
            match name.role {
                Role::Literal => self.literal(line, name, usage.for_name(name)),
                Role::AliasUse => self.alias_use(line, name, || usage.for_name(name)),
                Role::Directive => self.directive(line, name),
                Role::Unread => self.unread(name),
                _ => {}
            }
        }
    }

    fn unread(&mut self, name: Name) {
        // Only the file's first is shown. A few more are kept, in case that one is allowed.
        let latest = self.checked.of_text.iter().rev().take_while(|one| one.code == Code::Unread);
        if latest.take(MAX_UNREAD_IN_A_ROW).count() < MAX_UNREAD_IN_A_ROW {
            self.checked.of_text.push(unread::at(name.start - self.base));
        }
    }

    fn span(&self, name: Name) -> Span {
        Span::new(0, name.text.len()).shifted(name.start - self.base)
    }

    fn literal(&mut self, line: Line, name: Name, usage: Usage) {
        let (literal, span) = (self.source.literal(name.text), self.span(name));
        let before = self.source.file.pages.entries_before(line.start());
        let alias = (line.kind() == StatementKind::Alias).then_some(before);
        let is_whole_alias =
            alias.is_some() && self.source.file.aliases().get(before).is_some_and(|a| a.is_literal);
        if let Err(mistake) = &literal.value {
            self.checked.of_text.push(mistake.clone().shifted(span.start as usize));
        } else if usage < Usage::Type {
            self.simplifiable(&literal, name, usage, alias);
        }
        if !is_whole_alias {
            self.repeat(&literal, name, usage, before);
        }
        self.literals.push(literal);
    }

    fn simplifiable(&mut self, literal: &Literal, name: Name, usage: Usage, alias: Option<usize>) {
        if self.pace.is_quick() && !literal.is_quick_to_simplify() {
            self.checked.is_incomplete = true;
        } else if let Some(hint) = literal.hint(name.text, self.pace.cancel) {
            let edits = hint.fixes.first().map_or(&[][..], |fix| &fix.edits);
            let (tolerated, hint) = (
                self.source.usage_tolerating(name.text, edits),
                hint.clone().shifted(name.start - self.base),
            );
            match alias {
                _ if usage > tolerated => {}
                Some(alias) => self.checked.alias_hints.push((alias, tolerated, hint)),
                None => self.checked.of_text.push(hint),
            }
        }
    }

    fn repeat(&mut self, literal: &Literal, name: Name, usage: Usage, before: usize) {
        if !self.equal.has_member_around(before) {
            self.needs.is_open_ended = true;
            return;
        }
        let Some(member) = self.source.member(literal, &self.pace.solver()) else { return };
        self.needs.add_member(member);
        self.checked.is_incomplete |= !(member.is_settled() && self.equal.is_complete());
        if let Some((alias, sameness)) = self.equal.alias_equal_to(self.source, member, before)
            && (sameness == Sameness::Structure || !name.is_in_type)
        {
            self.source
                .file
                .aliases()
                .get(alias)
                .into_iter()
                .for_each(|alias| self.needs.add_name(&alias.name));
            self.checked.repeats.push(Repeat { span: self.span(name), alias, sameness, usage });
        }
    }

    fn alias_use(&mut self, line: Line, name: Name, usage: impl FnOnce() -> Usage) {
        self.needs.add_name(name.text);
        let (aliases, before) =
            (self.source.file.aliases(), self.source.file.pages.entries_before(name.start));
        let Some((number, alias)) = aliases.meant(name.text, before).and_then(|n| Some((n, aliases.get(n)?)))
        else {
            self.aliases = None;
            self.checked.strays.push(name.text.into());
            return;
        };
        if alias.value.starts_with("loc(") {
            return;
        }
        self.checked.uses.push(AliasUse {
            span: self.span(name),
            alias: number as u32,
            usage: usage(),
            is_in_alias: line.kind() == StatementKind::Alias,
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
        self.checked.directives.push(AllowComment {
            offset,
            is_alone,
            here: allowances.here,
            in_file: allowances.in_file,
        });
        self.checked.of_text.append(&mut allowances.mistakes);
    }
}
