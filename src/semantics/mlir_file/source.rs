//! A version's text together with the caches that all versions of the file share.

use std::sync::Arc;

use ropey::Rope;

use super::analysis::Analysis;
use super::literals::{Literal, Literals};
use super::pace::Pace;
use super::prover::{CachedSolver, Proofs};
use super::usage::Usage;
use crate::semantics::equal_maps::{EqualMaps, Member};
use crate::solve::Solver;
use crate::syntax::mlir_file::{Body, File};
use crate::text::{Span, TextEdit, apply};

pub(super) struct Caches {
    equal_maps: EqualMaps,
    literals: Literals,
    proofs: Proofs,
}

impl Default for Caches {
    fn default() -> Caches {
        let equal_maps = EqualMaps::new(&Solver::default());
        Caches { equal_maps, literals: Literals::default(), proofs: Proofs::default() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CachedFile<'a> {
    pub(super) file: &'a File,
    pub(super) caches: &'a Caches,
}

impl<'a> CachedFile<'a> {
    pub(super) fn literal(&self, text: &str) -> Arc<Literal> {
        self.caches.literals.get(text)
    }

    /// The most caring usage under which the literal `text` may be edited so. The edits count from its start.
    pub(super) fn usage_tolerating(&self, text: &str, edits: &[TextEdit]) -> Usage {
        Usage::tolerating(&self.literal(text), &self.literal(&apply(&Rope::from_str(text), edits)))
    }

    pub(super) fn analysis<'t>(self, body: &'a Body<'t>, pace: Pace) -> Analysis<'a, 't> {
        Analysis::new(body, &self.caches.literals, CachedSolver::new(&self.caches.proofs, pace))
    }

    /// `None` if the literal has a mistake.
    pub(super) fn member(&self, literal: &Literal, solver: &Solver) -> Option<Member> {
        let index = &self.caches.equal_maps;
        Some(index.member(literal.key(index)?, solver))
    }

    /// Whether an alias can be used before entry `before`: it comes earlier, and no other has taken its name.
    pub(super) fn is_still_named(&self, number: usize, before: usize) -> bool {
        let aliases = self.file.aliases();
        aliases
            .get(number)
            .and_then(|alias| aliases.visible(&alias.name, before))
            .is_some_and(|(n, _)| n == number)
    }

    /// The name of an alias, and where it is defined.
    pub(crate) fn alias_name(self, number: usize) -> Option<(&'a str, Span)> {
        let name = self.file.pages.entry_line(number)?.names().next()?;
        Some((name.text, name.span()))
    }

    pub(crate) fn removal(&self, alias: usize) -> Option<TextEdit> {
        Some(TextEdit::delete(self.file.pages.removal(self.file.pages.entry_line(alias)?)))
    }
}
