//! Findings about map and set aliases: those defined twice, unused, or equal to an earlier one.

use std::cell::OnceCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::equal_aliases::{EqualAliases, Twin};
use super::report::Gatherer;
use super::section::{AliasUse, Repeat, SectionFindings};
use super::source::CachedFile;
use super::usage::Usage;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::semantics::equal_maps::Sameness;
use crate::syntax::mlir_file::{Alias, Aliases, StatementKind};
use crate::text::{Span, TextEdit};

type Sections = Vec<(usize, Arc<SectionFindings>)>;
/// The uses of some aliases, with spans that count from the start of the file.
type Uses = FxHashMap<usize, Vec<AliasUse>>;

/// Each map or set alias that takes the name of an earlier one, with that one.
pub(super) fn redefined(aliases: &Aliases) -> Vec<(usize, usize)> {
    let is_mistake = |&(number, earlier): &(usize, usize)| {
        aliases.get(number).is_some_and(|alias| alias.is_literal) && !aliases.are_ruled_apart(earlier, number)
    };
    aliases.retaken().iter().copied().filter(is_mistake).collect()
}

pub(super) struct AliasReview<'a> {
    source: CachedFile<'a>,
    redefined: &'a [(usize, usize)],
    pub(super) equal: Arc<EqualAliases>,
    /// Each with its offset.
    pub(super) sections: Sections,
    usages: OnceCell<Vec<Usage>>,
    strays: OnceCell<FxHashSet<Box<str>>>,
}

impl<'a> AliasReview<'a> {
    pub(super) fn new(
        source: CachedFile<'a>,
        redefined: &'a [(usize, usize)],
        equal: Arc<EqualAliases>,
        sections: Sections,
    ) -> Self {
        AliasReview { source, redefined, equal, sections, usages: OnceCell::new(), strays: OnceCell::new() }
    }

    pub(super) fn report(&self, report: &mut Gatherer) {
        let (equal, sections) = (&self.equal, &self.sections);
        for &(number, earlier) in self.redefined {
            report.add(Code::DuplicateName, || self.redefinition(number, earlier));
        }
        for number in self.unused() {
            report.add(Code::Unused, || self.unused_hint(number));
        }
        let uses = uses_of(&equal.twins, sections);
        for twin in &equal.twins {
            report.add(twin.sameness.code(), || self.twin_diagnostic(twin, &uses));
        }
        report.start_run();
        for (base, section) in sections {
            for (.., hint) in
                section.alias_hints.iter().filter(|(alias, most, _)| self.usages()[*alias] <= *most)
            {
                report.add(hint.code, || Some(hint.clone().shifted(*base)));
            }
            for repeat in &section.repeats {
                report.add(repeat.sameness.code(), || self.repeat_diagnostic(repeat, *base));
            }
        }
    }

    fn redefinition(&self, number: usize, earlier: usize) -> Option<Diagnostic> {
        let (name, span) = self.source.alias_name(number)?;
        let message =
            format!("`{name}` is already defined: rename one of them, or put `// -----` between them");
        Some(
            Diagnostic::new(Code::DuplicateName, span, message)
                .with_related(self.source.alias_name(earlier)?.1, "defined here"),
        )
    }

    /// The aliases that nothing uses. One that is broken or defined twice has its diagnostic already, and is left out.
    fn unused(&self) -> Vec<usize> {
        let mut is_unused = self.equal.is_sound.clone();
        self.redefined.iter().flat_map(|&(a, b)| [a, b]).for_each(|number| is_unused[number] = false);
        for (_, section) in &self.sections {
            section.uses.iter().for_each(|one| is_unused[one.alias as usize] = false);
        }
        is_unused
            .iter()
            .positions(|&is_unused| is_unused)
            .filter(|&alias| !self.may_be_meant_elsewhere(alias))
            .collect()
    }

    /// Whether a chunk uses the alias's name without defining it.
    fn may_be_meant_elsewhere(&self, alias: usize) -> bool {
        let all = || self.sections.iter().flat_map(|(_, section)| section.strays.iter().cloned()).collect();
        self.source
            .file
            .aliases()
            .get(alias)
            .is_some_and(|alias| self.strays.get_or_init(all).contains(&*alias.name))
    }

    /// For each alias, the most caring of its usages. An alias is used only below its definition, so from the last
    /// use up, that of `#list` in `#list = [#map]` is known before it passes to `#map`.
    fn usages(&self) -> &[Usage] {
        self.usages.get_or_init(|| {
            let mut usages = vec![Usage::Applied; self.source.file.aliases().len()];
            for (base, section) in self.sections.iter().rev() {
                for one in section.uses.iter().rev() {
                    let owner = one.is_in_alias.then(|| self.alias_around(one.span.shifted(*base))).flatten();
                    let usage = owner.map_or(one.usage, |owner| usages[owner].max(one.usage));
                    usages[one.alias as usize] = usages[one.alias as usize].max(usage);
                }
            }
            usages
        })
    }

    fn alias_around(&self, span: Span) -> Option<usize> {
        let pages = &self.source.file.pages;
        let line = pages.line_at(span.start as usize).filter(|line| line.kind() == StatementKind::Alias)?;
        Some(pages.entries_before(line.start()))
    }

    /// The usage of the literal at `span`, whose own statement has the usage `own`.
    pub(super) fn usage_at(&self, span: Span, own: Usage) -> Usage {
        self.alias_around(span).map_or(own, |alias| self.usages()[alias].max(own))
    }

    /// Whether the alias `new` can stand for the equal literal `old` where that has this usage.
    fn can_respell(&self, old: &str, new: usize, usage: Usage) -> bool {
        let tolerated =
            |new: &Arc<Alias>| Usage::tolerating(&self.source.literal(old), &self.source.literal(&new.value));
        self.source.file.aliases().get(new).is_some_and(|new| usage <= tolerated(new))
    }

    fn unused_hint(&self, number: usize) -> Option<Diagnostic> {
        let (name, span) = self.source.alias_name(number)?;
        let fix = Fix {
            title: format!("Remove `{name}`"),
            edits: vec![self.source.removal(number)?],
            keeps_meaning: false,
        };
        Some(Diagnostic::new(Code::Unused, span, format!("`{name}` is never used")).with_fix(fix))
    }

    fn twin_diagnostic(&self, twin: &Twin, uses: &Uses) -> Option<Diagnostic> {
        let ((name, span), (earlier, place)) =
            (self.source.alias_name(twin.alias)?, self.source.alias_name(twin.earlier)?);
        let message = format!("`{name}` {} `{earlier}`", twin.sameness.relation());
        let mut diagnostic = Diagnostic::new(twin.sameness.code(), span, message);
        diagnostic.fixes.extend(self.merge(twin, uses).map(|edits| Fix {
            title: format!("Merge `{name}` into `{earlier}`"),
            edits,
            keeps_meaning: !self.source.file.aliases().are_ruled_apart(twin.earlier, twin.alias),
        }));
        if diagnostic.fixes.is_empty() {
            let title = format!("Merge `{earlier}` into `{name}`");
            diagnostic
                .fixes
                .extend(self.merge_forwards(twin, uses).map(|edits| Fix::on_request(title, edits)));
        }
        Some(diagnostic.with_related(place, format!("`{earlier}` is defined here")))
    }

    /// Removes an alias, and redirects its uses to the earlier one.
    fn merge(&self, twin: &Twin, uses: &Uses) -> Option<Vec<TextEdit>> {
        let name = self.source.alias_name(twin.earlier)?.0;
        let redirect = |one: &AliasUse| {
            let is_visible = self.source.file.alias(name, one.span.start as usize)?.0 == twin.earlier;
            is_visible.then(|| TextEdit::replace(one.span, name))
        };
        let removal = self
            .source
            .removal(twin.alias)
            .filter(|_| self.can_give_way(twin.alias, twin.earlier, twin.sameness));
        std::iter::once(removal).chain(uses.get(&twin.alias).into_iter().flatten().map(redirect)).collect()
    }

    /// The other way round, for an earlier alias that is dearer: the later definition takes its place.
    fn merge_forwards(&self, twin: &Twin, uses: &Uses) -> Option<Vec<TextEdit>> {
        let (file, later) = (self.source.file, self.source.file.aliases().get(twin.alias)?);
        let is_name_free = file.aliases().named(&later.name, file.aliases().chunk(twin.alias)).count() == 1;
        if !(is_name_free && self.can_give_way(twin.earlier, twin.alias, twin.sameness)) {
            return None;
        }
        let moved = TextEdit::replace(
            file.pages.entry_line(twin.earlier)?.span(),
            format!("{} = {}", later.name, later.value),
        );
        let redirects = uses.get(&twin.earlier)?.iter().map(|one| TextEdit::replace(one.span, &*later.name));
        Some([moved, self.source.removal(twin.alias)?].into_iter().chain(redirects).collect())
    }

    /// Whether every use of the alias `old` is known, and takes the spelling of `new`.
    fn can_give_way(&self, old: usize, new: usize, sameness: Sameness) -> bool {
        let is_respelled = |alias: &Arc<Alias>| self.can_respell(&alias.value, new, self.usages()[old]);
        !self.may_be_meant_elsewhere(old)
            && (sameness == Sameness::Structure
                || self.source.file.aliases().get(old).is_some_and(is_respelled))
    }

    pub(super) fn merge_of_all(&self) -> Option<Fix> {
        let twins = &self.equal.twins;
        let uses = uses_of(twins, &self.sections);
        // If `#c` equals `#b` and `#b` equals `#a`, `#c` has to go to `#a`, since `#b` is merged away.
        let first = |twin: &Twin| match twins.binary_search_by_key(&twin.earlier, |other| other.alias) {
            Ok(at) => Twin { alias: twin.alias, ..twins[at] },
            Err(_) => *twin,
        };
        let edits = twins.iter().filter_map(|twin| self.merge(&first(twin), &uses)).concat();
        (!edits.is_empty()).then(|| Fix {
            title: "Merge all equal aliases in the file".into(),
            edits,
            keeps_meaning: false,
        })
    }

    fn repeat_diagnostic(&self, repeat: &Repeat, base: usize) -> Option<Diagnostic> {
        let (span, (name, place)) = (repeat.span.shifted(base), self.source.alias_name(repeat.alias)?);
        let before = self.source.file.pages.entries_before(span.start as usize);
        let keeps_meaning = !self.source.file.aliases().are_ruled_apart(repeat.alias, before);
        let fix =
            Fix { title: format!("Use `{name}`"), edits: vec![TextEdit::replace(span, name)], keeps_meaning };
        let message = format!("this literal {} `{name}`", repeat.sameness.relation());
        let mut diagnostic = Diagnostic::new(repeat.sameness.code(), span, message);
        let written = self.source.file.pages.name_at(span.start as usize)?.text;
        let can_replace = repeat.sameness == Sameness::Structure
            || self.can_respell(written, repeat.alias, self.usage_at(span, repeat.usage));
        diagnostic.fixes.extend(can_replace.then_some(fix));
        Some(diagnostic.with_related(place, format!("`{name}` is defined here")))
    }
}

fn uses_of(twins: &[Twin], sections: &[(usize, Arc<SectionFindings>)]) -> Uses {
    let mut uses: Uses =
        twins.iter().flat_map(|twin| [twin.alias, twin.earlier]).map(|alias| (alias, Vec::new())).collect();
    for (base, section) in sections.iter().take_while(|_| !twins.is_empty()) {
        for one in &section.uses {
            if let Some(list) = uses.get_mut(&(one.alias as usize)) {
                list.push(AliasUse { span: one.span.shifted(*base), ..*one });
            }
        }
    }
    uses
}
