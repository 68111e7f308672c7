//! Findings about map and set aliases: those defined twice, unused, or equal to an earlier one.

use std::cell::LazyCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::equal_aliases::{EqualAliases, Twin};
use super::report::Gatherer;
use super::section::{AliasUse, Repeat, SectionFindings};
use super::source::CachedFile;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::semantics::equal_maps::Sameness;
use crate::syntax::mlir_file::Aliases;
use crate::text::{Span, TextEdit};

type Sections = [(usize, Arc<SectionFindings>)];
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
    pub(super) source: CachedFile<'a>,
    pub(super) redefined: &'a [(usize, usize)],
    pub(super) equal: Arc<EqualAliases>,
}

impl AliasReview<'_> {
    pub(super) fn report(&self, report: &mut Gatherer, sections: &Sections) {
        let equal = &self.equal;
        for &(number, earlier) in self.redefined {
            report.add(Code::DuplicateName, || self.redefinition(number, earlier));
        }
        for number in self.unused(equal, sections) {
            report.add(Code::Unused, || self.unused_hint(number));
        }
        let uses = uses_of(&equal.twins, sections);
        for twin in &equal.twins {
            report.add(twin.sameness.code(), || self.twin_diagnostic(twin, &uses));
        }
        report.start_run();
        let layouts = LazyCell::new(|| layouts(sections));
        for (base, section) in sections {
            for (_, hint) in section.alias_hints.iter().filter(|(alias, _)| !layouts.contains(alias)) {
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

    /// A broken alias has its one diagnostic already.
    fn unused(&self, equal: &EqualAliases, sections: &Sections) -> Vec<usize> {
        let mut is_unused = equal.is_sound.clone();
        self.redefined.iter().flat_map(|&(a, b)| [a, b]).for_each(|number| is_unused[number] = false);
        for (_, section) in sections {
            section.uses.iter().for_each(|one| is_unused[one.alias as usize] = false);
        }
        is_unused.iter().positions(|&is_unused| is_unused).collect()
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
        Some(diagnostic.with_related(place, format!("`{earlier}` is defined here")))
    }

    /// Removes an alias, and redirects its uses to the earlier one.
    fn merge(&self, twin: &Twin, uses: &Uses) -> Option<Vec<TextEdit>> {
        let name = self.source.alias_name(twin.earlier)?.0;
        let redirect = |one: &AliasUse| {
            let is_visible = self.source.file.alias(name, one.span.start as usize)?.0 == twin.earlier;
            let can_respell = || !one.is_in_type && self.takes_spelling_of(twin.earlier, one.span);
            (is_visible && (twin.sameness == Sameness::Structure || can_respell()))
                .then(|| TextEdit::replace(one.span, name))
        };
        let redirects = uses.get(&twin.alias).into_iter().flatten().map(redirect);
        std::iter::once(self.source.removal(twin.alias)).chain(redirects).collect()
    }

    pub(super) fn merge_of_all(&self, sections: &Sections) -> Option<Fix> {
        let twins = &self.equal.twins;
        let uses = uses_of(twins, sections);
        // An alias that is merged away cannot take in another.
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
        let can_replace =
            repeat.sameness == Sameness::Structure || self.takes_spelling_of(repeat.alias, span);
        diagnostic.fixes.extend(can_replace.then_some(fix));
        Some(diagnostic.with_related(place, format!("`{name}` is defined here")))
    }

    /// Whether an alias can stand for the equal map at `span`. Affine ops go by a map's values, but others refuse,
    /// say, a permutation that is not spelled as one.
    fn takes_spelling_of(&self, alias: usize, span: Span) -> bool {
        let (pages, offset) = (&self.source.file.pages, span.start as usize);
        let is_as_plain = || {
            let name = pages.name_at(offset)?;
            let replaced = self.source.file.alias(name.text, offset).map_or(name.text, |(_, own)| &own.value);
            Some(
                self.source
                    .literal(&self.source.file.aliases().get(alias)?.value)
                    .is_as_plain_as(&self.source.literal(replaced)),
            )
        };
        pages.line_at(offset).is_some_and(|line| line.statement().op.kind().applies_its_maps())
            || is_as_plain() == Some(true)
    }
}

/// The aliases that are part of a type.
pub(super) fn layouts(sections: &Sections) -> FxHashSet<usize> {
    let uses = sections.iter().flat_map(|(_, section)| &section.uses);
    uses.filter(|one| one.is_in_type).map(|one| one.alias as usize).collect()
}

fn uses_of(twins: &[Twin], sections: &Sections) -> Uses {
    let mut uses: Uses = twins.iter().map(|twin| (twin.alias, Vec::new())).collect();
    for (base, section) in sections.iter().take_while(|_| !twins.is_empty()) {
        for one in &section.uses {
            if let Some(list) = uses.get_mut(&(one.alias as usize)) {
                list.push(AliasUse { span: one.span.shifted(*base), ..*one });
            }
        }
    }
    uses
}
